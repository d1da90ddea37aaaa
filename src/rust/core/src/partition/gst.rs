//! Nei's G_ST of the sampled populations, each with its group's frequencies, for each draw of the
//! partition, where the frequencies have Dirichlet posteriors.

use std::collections::BTreeMap;

use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::frequencies::{GroupFrequencies, Grouping, LocusTable, Theta, informative_loci};
use super::labels::{Labels, count_groups};
use super::sampled_counts::SampledCounts;
use crate::kernels::{LaneStream, Stream, stream};
use crate::{Monitor, Result};

const STREAM: u64 = 4;
/// Up to this many frequencies are drawn in all. Beyond it each G_ST sums so many that it is normal.
const MOST_FREQUENCIES: f64 = 1e7;
/// The counts that may be read in all, and the partitions for which moments are worked out.
pub(super) const MOST_COUNTS: f64 = 1e8;
const MOST_PARTITIONS: f64 = 200.0;

pub fn gst_draws(
    samples: &SampledCounts,
    prior: &GroupFrequencies,
    partitions: &[Labels],
    seed: u64,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let loci = informative_loci(samples);
    let alleles = loci.iter().map(|&locus| samples.counts.alleles(locus).len() as f64).sum::<f64>();
    let frequencies =
        alleles * partitions.iter().map(|labels| count_groups(labels) as f64).sum::<f64>();
    let counts = alleles * samples.populations() as f64;
    let draw_all =
        frequencies <= MOST_FREQUENCIES && counts * partitions.len() as f64 <= 10.0 * MOST_COUNTS;
    let affordable =
        if draw_all { f64::INFINITY } else { (MOST_COUNTS / counts).clamp(4.0, MOST_PARTITIONS) };
    let tasks = assign_draws(partitions, affordable);
    let frequencies_per_task = MOST_FREQUENCIES / (tasks.len() as f64).max(10.0);

    monitor.begin(tasks.len() as u64);
    let run = |(labels, draws): &(&Labels, Vec<usize>)| {
        let grouping = Grouping::new(samples, prior, labels);
        let mut streams = Streams::new(seed, draws[0] as u64);
        let values = if grouping.shares.len() == 1 {
            vec![0.0; draws.len()]
        } else if draw_all {
            let theta = grouping.theta(&loci, monitor)?;
            let draw = |_| monitor.check().map(|()| grouping.draw_gst(&loci, &theta, &mut streams));
            draws.iter().map(draw).collect::<Result<_>>()?
        } else {
            let passes = frequencies_per_task / (alleles * grouping.shares.len() as f64);
            let normal = grouping.approximate_gst(&loci, passes, &mut streams, monitor)?;
            draws.iter().map(|_| normal.draw(&mut streams.scalar)).collect()
        };
        monitor.advance(1).map(|()| values)
    };
    let values: Vec<Vec<f64>> = tasks.par_iter().map(run).collect::<Result<_>>()?;
    let mut gst = vec![0.0; partitions.len()];
    for ((_, draws), values) in tasks.iter().zip(values) {
        draws.iter().zip(values).for_each(|(&draw, value)| gst[draw] = value);
    }
    Ok(gst)
}

/// The distinct partitions, each with its draws. If there are more than `most`, a draw is given to
/// a nearby one that has as many groups, so that the partitions kept are a stratified sample.
pub(super) fn assign_draws(partitions: &[Labels], most: f64) -> Vec<(&Labels, Vec<usize>)> {
    let mut tasks: BTreeMap<&Labels, Vec<usize>> = BTreeMap::new();
    let mut by_count: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (draw, labels) in partitions.iter().enumerate() {
        tasks.entry(labels).or_default().push(draw);
        by_count.entry(count_groups(labels)).or_default().push(draw);
    }
    if tasks.len() as f64 > most {
        tasks.clear();
        let stride = (partitions.len() as f64 / most).ceil() as usize;
        for run in by_count.values().flat_map(|draws| draws.chunks(stride)) {
            tasks.entry(&partitions[run[run.len() / 2]]).or_default().extend(run);
        }
    }
    tasks.into_iter().collect()
}

/// G_ST given a partition: linear in θ about its median, and normal given θ.
struct NormalGst {
    theta: Theta,
    median: f64,
    mean: f64,
    /// Of G_ST over its mean.
    relative_slope: f64,
    relative_sd: f64,
}

impl NormalGst {
    fn draw(&self, rng: &mut Stream) -> f64 {
        let shift = 1.0 + self.relative_slope * (self.theta.draw(rng) - self.median);
        let noise = 1.0 + self.relative_sd * rng.sample::<f64, _>(StandardNormal);
        (self.mean * shift * noise).clamp(0.0, 1.0)
    }
}

fn ratio([among, total]: [f64; 2]) -> f64 {
    if total > 0.0 { (among / total).clamp(0.0, 1.0) } else { 0.0 }
}

impl Grouping<'_> {
    fn draw_gst(&self, loci: &[usize], theta: &Theta, streams: &mut Streams) -> f64 {
        let (theta, mut table) = (theta.draw(&mut streams.scalar), LocusTable::default());
        ratio(loci.iter().fold([0.0; 2], |[among, total], &locus| {
            self.posterior(locus, theta, &mut table);
            let terms = self.drawn_terms(&mut table, streams);
            [among + terms[0], total + terms[1]]
        }))
    }

    /// The mean comes from all loci. The slope and the variance come from `passes` passes over the
    /// loci, which may be a fraction of one.
    fn approximate_gst(
        &self,
        loci: &[usize],
        passes: f64,
        streams: &mut Streams,
        monitor: &Monitor,
    ) -> Result<NormalGst> {
        let theta = self.theta(loci, monitor)?;
        let (median, higher) = (theta.quantile(0.5), theta.quantile(0.9));
        let expect = |loci: &[usize], theta: f64| {
            Self::sum_over(loci, monitor, |locus, table| {
                self.posterior(locus, theta, table);
                self.expected_terms(table)
            })
        };
        let sums = expect(loci, median)?;
        let mean = ratio(sums);

        let passes = passes.max(50.0 / loci.len() as f64);
        let some: Vec<_> = loci.iter().copied().step_by((1.0 / passes).ceil() as usize).collect();
        let rise = ratio(expect(&some, higher)?) / ratio(expect(&some, median)?) - 1.0;
        let (passes, mut squares, mut table) = (passes.ceil(), 0.0, LocusTable::default());
        for &locus in some.iter().cycle().take(some.len() * passes as usize) {
            self.posterior(locus, median, &mut table);
            let (expected, drawn) =
                (self.expected_terms(&mut table), self.drawn_terms(&mut table, streams));
            squares += (drawn[0] - expected[0] - mean * (drawn[1] - expected[1])).powi(2);
        }
        let sd = (squares * loci.len() as f64 / (some.len() as f64 * passes)).sqrt();
        let finite = |value: f64| if value.is_finite() { value } else { 0.0 };
        let (relative_slope, relative_sd) =
            (finite(rise / (higher - median)), finite(sd / sums[0]));
        Ok(NormalGst { theta, median, mean, relative_slope, relative_sd })
    }

    /// The posterior means of a locus's variance among populations and of its total diversity.
    fn expected_terms(&self, table: &mut LocusTable) -> [f64; 2] {
        self.terms(table, |squares, total| (1.0 - squares) / (total + 1.0))
    }

    /// The same for one draw of the frequencies, which takes the place of the table's weights.
    fn drawn_terms(&self, table: &mut LocusTable, streams: &mut Streams) -> [f64; 2] {
        streams.draw(table);
        self.terms(table, |_, _| 0.0)
    }

    /// `variance` gives the summed variance of a group's frequencies from their sum of squares
    /// and the row's total.
    fn terms(&self, table: &mut LocusTable, variance: impl Fn(f64, f64) -> f64) -> [f64; 2] {
        let (mut mean_of_squares, mut square_of_mean) = (0.0, 0.0);
        let rows = table.cells.chunks(table.by_allele.len()).zip(&table.totals);
        table.by_allele.fill(0.0);
        for ((row, &total), share) in rows.zip(&self.shares) {
            let (per_total, mut squares) = (1.0 / total, 0.0);
            for (cell, mean) in row.iter().zip(&mut table.by_allele) {
                let frequency = cell * per_total;
                *mean += share * frequency;
                squares += frequency * frequency;
            }
            let variance = variance(squares, total);
            mean_of_squares += share * (squares + variance);
            square_of_mean += share * share * variance;
        }
        square_of_mean += table.by_allele.iter().map(|mean| mean * mean).sum::<f64>();
        [mean_of_squares - square_of_mean, 1.0 - square_of_mean]
    }
}

/// Draws the frequencies of a table of Dirichlet weights.
struct Streams {
    scalar: Stream,
    wide: LaneStream,
    gammas: Vec<f32>,
}

impl Streams {
    fn new(seed: u64, task: u64) -> Self {
        let wide = LaneStream::new(stream(seed, &[STREAM, task, 1]));
        Self { scalar: stream(seed, &[STREAM, task]), wide, gammas: Vec::new() }
    }

    /// Turns each row into a draw that is yet to be divided by the row's total.
    fn draw(&mut self, table: &mut LocusTable) {
        let alleles = table.alleles();
        self.gammas.clear();
        self.gammas.extend(table.cells.iter().map(|&weight| weight as f32));
        self.wide.draw_gammas(&mut self.gammas);
        let rows = table.cells.chunks_mut(alleles).zip(&mut table.totals);
        for ((row, total), gammas) in rows.zip(self.gammas.chunks_mut(alleles)) {
            // Draws from tiny weights can all underflow. One allele is then all but fixed.
            if gammas.iter().all(|&gamma| gamma == 0.0) {
                let mut point = *total * self.scalar.random::<f64>();
                let fixed = row.iter().position(|weight| {
                    point -= weight;
                    point < 0.0
                });
                gammas[fixed.unwrap_or(0)] = 1.0;
            }
            row.iter_mut().zip(gammas).for_each(|(cell, gamma)| *cell = f64::from(*gamma));
            *total = row.iter().sum();
        }
    }
}
