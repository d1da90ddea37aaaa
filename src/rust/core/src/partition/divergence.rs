//! The posterior mean Kullback–Leibler divergence of each population from each other.

use std::collections::BTreeMap;

use ndarray::Array2;
use rayon::prelude::*;
use statrs::function::gamma::digamma;

use super::frequencies::{GroupFrequencies, Grouping, LocusTable, informative_loci};
use super::labels::{Labels, count_groups};
use super::sampled_counts::SampledCounts;
use crate::{Monitor, Result};

/// The rough number of operations to spend, and the fewest partitions to average over.
const AFFORDABLE: f64 = 3e9;
const FEWEST_PARTITIONS: f64 = 4.0;
const LOCI_PER_TASK: usize = 128;

/// Row i, column j is Σ p_i ln(p_i / p_j) over loci and alleles, averaged over partitions. The
/// `known` ones have their own probabilities, and the `draws` of other ones share what is left.
pub fn divergence(
    samples: &SampledCounts,
    prior: &GroupFrequencies,
    known: Vec<(Labels, f64)>,
    mut draws: Vec<Labels>,
    monitor: &Monitor,
) -> Result<Array2<f64>> {
    draws.retain(|draw| known.iter().all(|(labels, _)| labels != draw));
    let left = (1.0 - known.iter().map(|known| known.1).sum::<f64>()).max(0.0);
    let each = left / draws.len() as f64;
    let partitions: Vec<_> =
        known.into_iter().chain(draws.into_iter().map(|draw| (draw, each))).collect();
    let loci = informative_loci(samples);
    let populations = samples.populations();
    let groups = partitions.first().map_or(1, |(labels, _)| count_groups(labels)) as f64;
    let per_allele = 5.0 * populations as f64 + groups * (100.0 + groups / 4.0);
    let cost = samples.counts.copies().nrows() as f64 * per_allele + populations.pow(2) as f64;
    let partitions = thin(&partitions, (AFFORDABLE / cost).max(FEWEST_PARTITIONS));

    monitor.begin(partitions.len() as u64);
    let mut mean = Array2::zeros((populations, populations));
    for batch in partitions.chunks(8) {
        let among_groups = |(labels, _): &(&Labels, f64)| {
            let among = Grouping::new(samples, prior, labels).divergences(&loci, monitor)?;
            monitor.advance(1).map(|()| among)
        };
        let results: Vec<_> = batch.par_iter().map(among_groups).collect::<Result<_>>()?;
        for ((labels, probability), among) in batch.iter().zip(results) {
            for ((one, other), mean) in mean.indexed_iter_mut() {
                *mean +=
                    probability * among[(usize::from(labels[one]), usize::from(labels[other]))];
            }
        }
    }
    Ok(mean)
}

/// The distinct partitions, or if there are more than `most`, a systematic sample of them.
fn thin(partitions: &[(Labels, f64)], most: f64) -> Vec<(&Labels, f64)> {
    let mut distinct = BTreeMap::new();
    partitions.iter().for_each(|(labels, p)| *distinct.entry(labels).or_insert(0.0) += p);
    let total: f64 = distinct.values().sum();
    let (most, whole) = (most.floor(), distinct.len() as f64 <= most);
    let mut passed = 0.5;
    let share = |(labels, probability): (_, f64)| {
        let before = f64::floor(passed);
        passed += most * probability / total;
        (labels, if whole { probability / total } else { (f64::floor(passed) - before) / most })
    };
    distinct.into_iter().map(share).filter(|&(_, share)| share > 0.0).collect()
}

impl Grouping<'_> {
    /// For Dirichlet weights α with sum s, E[ln p] = ψ(α) − ψ(s) and
    /// E[p ln p] = (α/s)(E[ln p] + 1/α − 1/s); two groups' frequencies are independent.
    fn divergences(&self, loci: &[usize], monitor: &Monitor) -> Result<Array2<f64>> {
        let groups = self.shares.len();
        let mut total = Array2::zeros((groups, groups));
        if groups == 1 {
            return Ok(total);
        }
        let theta = self.theta(loci, monitor)?.quantile(0.5);
        let part = |loci: &[usize]| {
            let (mut means, mut mean_logs, mut own) = (Vec::new(), Vec::new(), vec![0.0; groups]);
            let (mut table, mut of_totals) = (LocusTable::default(), Vec::new());
            for &locus in loci {
                self.posterior(locus, theta, &mut table);
                of_totals.clear();
                of_totals.extend(table.totals.iter().map(|&total| digamma(total)));
                // An allele that no population has gets no weight from the common mean.
                for allele in (0..table.alleles()).filter(|&allele| table.cells[allele] > 0.0) {
                    for (group, (row, total)) in table.groups().enumerate() {
                        let (mean, mean_log) =
                            (row[allele] / total, digamma(row[allele]) - of_totals[group]);
                        own[group] += mean * mean_log + (1.0 - mean) / total;
                        means.push(mean);
                        mean_logs.push(mean_log);
                    }
                }
            }
            let shaped = |cells: Vec<f64>| {
                Array2::from_shape_vec((cells.len() / groups, groups), cells)
                    .expect("rows are whole")
            };
            let cross = shaped(means).t().dot(&shaped(mean_logs));
            monitor
                .check()
                .map(|()| Array2::from_shape_fn(cross.dim(), |cell| own[cell.0] - cross[cell]))
        };
        for batch in loci.chunks(8 * LOCI_PER_TASK) {
            let parts: Vec<_> = batch.par_chunks(LOCI_PER_TASK).map(part).collect::<Result<_>>()?;
            parts.iter().for_each(|part| total += part);
        }
        total.diag_mut().fill(0.0);
        Ok(total)
    }
}
