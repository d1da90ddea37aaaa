//! Nei's G_ST for each draw of the partition, from its unbiased estimate and that estimate's spread
//! over blocks of loci. It assumes no distribution for the groups' frequencies.

use ndarray::{Axis, arr2};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::estimates::LocusEstimates;
use super::frequencies::informative_loci;
use super::gst::{MOST_COUNTS, assign_draws};
use super::labels::{Labels, count_groups, group_shares};
use super::sampled_counts::SampledCounts;
use crate::kernels::{Stream, stream};
use crate::statistics::blocks::{Blocks, Linkage};
use crate::statistics::spread::{Spread, draw_stretch, ratio_influence, shifted};
use crate::{Monitor, Result};

const STREAM: u64 = 9;
const MOST_PARTITIONS: f64 = 1000.0;

/// The variance among populations, their total diversity, and what sampling would add to the first.
type Sums = [f64; 3];

pub fn gst_by_moments(
    samples: &SampledCounts,
    linkage: &Linkage,
    partitions: &[Labels],
    seed: u64,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let mut gst = vec![0.0; partitions.len()];
    let affordable = MOST_COUNTS / samples.counts.copies().len() as f64;
    let mut tasks = assign_draws(partitions, affordable.clamp(4.0, MOST_PARTITIONS));
    tasks.retain(|(labels, _)| count_groups(labels) > 1);
    if tasks.is_empty() {
        return Ok(gst);
    }
    let (loci, blocks) = (informative_loci(samples), Blocks::new(&samples.counts, linkage));
    let mut members = vec![Vec::new(); blocks.count];
    loci.iter().for_each(|&locus| members[blocks.of_locus[locus]].push(locus));
    let shares: Vec<_> = tasks.iter().map(|(labels, _)| group_shares(labels)).collect();

    monitor.begin(loci.len() as u64);
    let sum_block = |loci: &Vec<usize>| {
        let mut sums = vec![Sums::default(); tasks.len()];
        let mut locus_room = PooledLocus::default();
        for &locus in loci {
            locus_room.fill(samples, locus);
            for ((sums, (labels, _)), shares) in sums.iter_mut().zip(&tasks).zip(&shares) {
                let terms = locus_room.terms(labels, shares);
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
            monitor.advance(1)?;
        }
        Ok(sums)
    };
    let by_block: Vec<_> = members.par_iter().map(sum_block).collect::<Result<_>>()?;
    let rng = &mut stream(seed, &[STREAM]);
    for (task, (labels, draws)) in tasks.iter().enumerate() {
        let sums = [0, 1, 2].map(|term| by_block.iter().map(|sums| sums[task][term]).collect());
        let contrasts = blocks.count.min(loci.len()) * (count_groups(labels) - 1);
        if let Some(estimate) = Estimate::new(&sums, contrasts) {
            draws.iter().for_each(|&draw| gst[draw] = estimate.draw(rng));
        }
    }
    Ok(gst)
}

struct Estimate {
    value: f64,
    /// What sampling alone would pass for.
    noise: f64,
    spread: Spread,
}

impl Estimate {
    /// `None` if no two groups share a variable locus.
    fn new([among, total, noise]: &[Vec<f64>; 3], contrasts: usize) -> Option<Self> {
        let (ratio, influence) = ratio_influence(among, total);
        let value = Some(ratio).filter(|ratio| ratio.is_finite())?.clamp(0.0, 1.0);
        let noise = (noise.iter().sum::<f64>() / total.iter().sum::<f64>()).max(0.0);
        let of_chi_squared = 2.0 * ((value + noise) * (1.0 - value)).powi(2) / contrasts as f64;
        let spread = Spread::new(influence.insert_axis(Axis(1)).view(), total)
            .moderated(arr2(&[[of_chi_squared]]).view());
        Some(Self { value, noise, spread })
    }

    /// Groups differ, so negative values are drawn again. At least half are not negative.
    fn draw(&self, rng: &mut Stream) -> f64 {
        let candidate = || {
            let deviation = rng.sample::<f64, _>(StandardNormal)
                * draw_stretch(self.spread.freedom, rng)
                * self.spread.standard_error(0);
            shifted(self.value, deviation, -self.noise)
        };
        std::iter::repeat_with(candidate).take(64).find(|&gst| gst > 0.0).unwrap_or(self.value)
    }
}

/// One locus, and room to pool it by any partition.
#[derive(Default)]
struct PooledLocus {
    estimates: LocusEstimates,
    /// The sampling variance of each population's frequencies, summed over alleles.
    variances: Vec<f64>,
    groups: Vec<PooledGroup>,
}

/// Sums over a group's members, weighted by their sizes or by the squares of those.
#[derive(Clone, Copy, Default)]
struct PooledGroup {
    size: f64,
    variance: f64,
    copies: f64,
    squares: f64,
}

impl PooledLocus {
    fn fill(&mut self, samples: &SampledCounts, locus: usize) {
        self.estimates.fill(samples, locus);
        let LocusEstimates { frequencies, squares, sizes, .. } = &self.estimates;
        self.variances.clear();
        self.variances.resize(sizes.len(), 0.0);
        for (row, squares) in frequencies.chunks(sizes.len()).zip(squares.chunks(sizes.len())) {
            for ((variance, frequency), square) in self.variances.iter_mut().zip(row).zip(squares) {
                *variance += frequency * frequency - square;
            }
        }
    }

    /// A locus counts by the share of the pairs of groups at which it was typed.
    fn terms(&mut self, labels: &[u16], shares: &[f64]) -> Sums {
        let Self { estimates: LocusEstimates { frequencies, sizes, .. }, variances, groups } = self;
        groups.clear();
        groups.resize(shares.len(), PooledGroup::default());
        for ((&group, size), variance) in labels.iter().zip(&*sizes).zip(&*variances) {
            groups[usize::from(group)].size += size;
            groups[usize::from(group)].variance += size * size * variance;
        }
        let mut square_of_mean = 0.0;
        for row in frequencies.chunks(sizes.len()) {
            for ((&group, size), frequency) in labels.iter().zip(&*sizes).zip(row) {
                groups[usize::from(group)].copies += size * frequency;
            }
            let mut mean = 0.0;
            for (group, share) in groups.iter_mut().zip(shares).filter(|pair| pair.0.size > 0.0) {
                let frequency = std::mem::take(&mut group.copies) / group.size;
                group.squares += frequency * frequency;
                mean += share * frequency;
            }
            square_of_mean += mean * mean;
        }
        let [mut typed, mut alike, mut squares, mut variance, mut variance_of_mean] = [0.0; 5];
        for (group, share) in groups.iter().zip(shares).filter(|pair| pair.0.size > 0.0) {
            let own_variance = group.variance / (group.size * group.size);
            typed += share;
            alike += share * share;
            squares += share * (group.squares - own_variance);
            variance += share * own_variance;
            variance_of_mean += share * share * own_variance;
        }
        let all_pairs = 1.0 - shares.iter().map(|share| share * share).sum::<f64>();
        let coverage = (typed * typed - alike) / all_pairs;
        if coverage <= 0.0 {
            return Sums::default();
        }
        let among = typed * squares - square_of_mean + variance_of_mean;
        [among, among + coverage * (1.0 - squares / typed), typed * variance - variance_of_mean]
    }
}
