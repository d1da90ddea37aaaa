//! The posterior of the groups' allele frequencies, given a partition.

use rand::RngExt;
use rayon::prelude::*;

use super::labels::{Labels, group_shares};
use super::overdispersion::Overdispersion;
use super::sampled_counts::SampledCounts;
use crate::kernels::Stream;
use crate::{Monitor, Result};

const LOCI_PER_TASK: usize = 512;
/// The cells of the grid on which the posterior of θ is held.
const THETA_CELLS: usize = 128;
const LARGEST_ODDS: f64 = 999.0;

/// The prior of a group's frequencies.
pub enum GroupFrequencies {
    /// Dirichlet and independent among groups, as published: with these weights, or 1/A.
    Independent(Option<Vec<f64>>),
    /// Dirichlet about the locus's mean over groups, with precision (1 − θ)/θ and θ uniform.
    Shrunk,
}

/// One partition of the data.
pub(super) struct Grouping<'a> {
    pub samples: &'a SampledCounts,
    prior: &'a GroupFrequencies,
    pub labels: &'a Labels,
    /// The share of the populations that each group holds.
    pub shares: Vec<f64>,
}

/// One locus as groups by alleles: first pooled counts, and then Dirichlet weights.
#[derive(Default)]
pub(super) struct LocusTable {
    pub cells: Vec<f64>,
    /// The sum of each row.
    pub totals: Vec<f64>,
    /// Room for a value per allele.
    pub by_allele: Vec<f64>,
}

impl LocusTable {
    pub fn alleles(&self) -> usize {
        self.by_allele.len()
    }

    pub fn groups(&self) -> impl Iterator<Item = (&[f64], f64)> {
        self.cells.chunks(self.alleles()).zip(self.totals.iter().copied())
    }
}

impl<'a> Grouping<'a> {
    pub fn new(
        samples: &'a SampledCounts,
        prior: &'a GroupFrequencies,
        labels: &'a Labels,
    ) -> Self {
        Self { samples, prior, labels, shares: group_shares(labels) }
    }

    fn pool(&self, locus: usize, table: &mut LocusTable) {
        let counts = self.samples.counts.locus(locus);
        let alleles = counts.nrows();
        for (buffer, length) in [
            (&mut table.cells, alleles * self.shares.len()),
            (&mut table.totals, self.shares.len()),
            (&mut table.by_allele, alleles),
        ] {
            buffer.clear();
            buffer.resize(length, 0.0);
        }
        let worth = self.samples.worth(locus, matches!(self.prior, GroupFrequencies::Shrunk));
        let counts = counts.to_slice().expect("tables are in standard layout");
        for (allele, row) in counts.chunks(worth.len()).enumerate() {
            for ((&count, worth), &group) in row.iter().zip(&worth).zip(self.labels) {
                table.cells[usize::from(group) * alleles + allele] += f64::from(count) * worth;
            }
        }
        for (total, row) in table.totals.iter_mut().zip(table.cells.chunks(alleles)) {
            *total = row.iter().sum();
        }
    }

    /// Fills `table` with each group's posterior Dirichlet weights at a locus that has data.
    pub fn posterior(&self, locus: usize, theta: f64, table: &mut LocusTable) {
        self.pool(locus, table);
        let alleles = table.alleles();
        let LocusTable { cells, totals, by_allele: prior } = table;
        match self.prior {
            GroupFrequencies::Independent(None) => prior.fill(1.0 / alleles as f64),
            GroupFrequencies::Independent(Some(weights)) => {
                prior.copy_from_slice(&weights[self.samples.counts.alleles(locus)]);
            }
            GroupFrequencies::Shrunk => {
                // Each group counts by the inverse of its frequencies' variance about the mean.
                let precision = (1.0 - theta) / theta;
                for (row, total) in cells.chunks(alleles).zip(totals.iter()) {
                    let weight = 1.0 / (total + precision);
                    prior.iter_mut().zip(row).for_each(|(mean, count)| *mean += weight * count);
                }
                let scale = precision / prior.iter().sum::<f64>();
                prior.iter_mut().for_each(|mean| *mean *= scale);
            }
        }
        let added: f64 = prior.iter().sum();
        for (row, total) in cells.chunks_mut(alleles).zip(totals) {
            row.iter_mut().zip(prior.iter()).for_each(|(count, weight)| *count += weight);
            *total += added;
        }
    }

    /// Sums what `terms` gives over loci, in an order that does not depend on the threads.
    pub fn sum_over<const N: usize>(
        loci: &[usize],
        monitor: &Monitor,
        terms: impl Fn(usize, &mut LocusTable) -> [f64; N] + Sync,
    ) -> Result<[f64; N]> {
        let add =
            |sum: [f64; N], more: [f64; N]| std::array::from_fn(|term| sum[term] + more[term]);
        let part = |loci: &[usize]| {
            let mut table = LocusTable::default();
            monitor.check()?;
            Ok(loci.iter().map(|&locus| terms(locus, &mut table)).fold([0.0; N], add))
        };
        let parts: Vec<_> = loci.par_chunks(LOCI_PER_TASK).map(part).collect::<Result<_>>()?;
        Ok(parts.into_iter().fold([0.0; N], add))
    }

    /// The posterior of θ among the groups, from an analysis of variance of their frequencies:
    /// the mean square among groups over that within is (1 + n θ/(1 − θ)) χ²_ν / ν.
    pub fn theta(&self, loci: &[usize], monitor: &Monitor) -> Result<Theta> {
        let unused = Theta { size: 1.0, start: 2_f64.ln(), step: 0.0, cumulative: vec![1.0] };
        if !matches!(self.prior, GroupFrequencies::Shrunk) {
            return Ok(unused);
        }
        let [among, within, spread, mean, variance] =
            Self::sum_over(loci, monitor, |locus, table| self.analyse_variance(locus, table))?;
        if variance <= 0.0 {
            return Ok(unused);
        }
        let size = spread / mean;
        let largest = 1.0 + size * LARGEST_ODDS;
        let ratio = (among / within).min(largest);
        let likelihood = Overdispersion { ratio, shape: mean * mean / (2.0 * variance) };
        let [start, mode, end] = likelihood.bulk(largest.ln());
        let (step, peak) = ((end - start) / THETA_CELLS as f64, likelihood.ln_density(mode));
        let cumulative = (0..THETA_CELLS).scan(0.0, |sum, cell| {
            let ln_factor = start + step * (cell as f64 + 0.5);
            *sum += (likelihood.ln_density(ln_factor) - peak).exp()
                / (size + ln_factor.exp_m1()).powi(2);
            Some(*sum)
        });
        Ok(Theta { size, start, step, cumulative: cumulative.collect() })
    }

    /// The sum of squares among groups, what those within predict for it, and the terms of n and ν.
    fn analyse_variance(&self, locus: usize, table: &mut LocusTable) -> [f64; 5] {
        self.pool(locus, table);
        let (mut groups, mut total, mut total_squares, mut purity) = (0.0, 0.0, 0.0, 0.0);
        let alleles = table.alleles();
        for (row, &size) in
            table.cells.chunks(alleles).zip(&table.totals).filter(|row| *row.1 > 0.0)
        {
            groups += 1.0;
            total += size;
            total_squares += size * size;
            purity += row.iter().map(|count| count * count).sum::<f64>() / size;
            table.by_allele.iter_mut().zip(row).for_each(|(sum, count)| *sum += count);
        }
        if groups < 2.0 || total < groups + 0.5 {
            return [0.0; 5];
        }
        let moment =
            |power| table.by_allele.iter().map(|sum| (sum / total).powi(power)).sum::<f64>();
        let (squares, cubes, freedom) = (moment(2), moment(3), groups - 1.0);
        [
            (purity - total * squares).max(0.0),
            freedom * (total - purity).max(0.0) / (total - groups),
            (1.0 - squares) * (total - total_squares / total),
            freedom * (1.0 - squares),
            freedom * (squares - 2.0 * cubes + squares * squares),
        ]
    }
}

/// A distribution of θ, held as a histogram of ln(1 + `size` θ/(1 − θ)).
pub(super) struct Theta {
    size: f64,
    start: f64,
    step: f64,
    cumulative: Vec<f64>,
}

impl Theta {
    pub fn quantile(&self, probability: f64) -> f64 {
        let point = probability * self.cumulative[self.cumulative.len() - 1];
        let cell = self.cumulative.partition_point(|&sum| sum < point);
        let before = if cell == 0 { 0.0 } else { self.cumulative[cell - 1] };
        let place = cell as f64 + (point - before) / (self.cumulative[cell] - before);
        let excess = (self.start + self.step * place).exp_m1();
        (excess / (self.size + excess)).max(1e-12)
    }

    pub fn draw(&self, rng: &mut Stream) -> f64 {
        self.quantile(1.0 - rng.random::<f64>())
    }
}

/// The loci that have data and more than one allele. Dominant loci, whose frequencies are those of
/// phenotypes, are used only if there are no others.
pub(super) fn informative_loci(samples: &SampledCounts) -> Vec<usize> {
    let counts = &samples.counts;
    let informative = |&locus: &usize| {
        counts.alleles(locus).len() > 1 && counts.locus(locus).iter().any(|&count| count > 0)
    };
    let (dominant, codominant): (Vec<_>, Vec<_>) =
        (0..counts.loci()).filter(informative).partition(|&locus| samples.is_dominant(locus));
    if codominant.is_empty() { dominant } else { codominant }
}
