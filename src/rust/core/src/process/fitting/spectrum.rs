//! What a panel's allele frequency spectrum does to the moments of SNPs.
//!
//! Rare alleles are less differentiated than common ones, so a panel that was filtered for minor
//! allele frequency has a higher F_ST than the genome. No threshold is guessed. Each class of
//! frequencies is taken to have been kept with a chance that does not fall as alleles get commoner,
//! and those chances are estimated by isotonic regression. An excess of rare alleles is thus never
//! put down to a filter: populations downstream of a one-way flow have one.
//!
//! The rare classes' moments come from the structured coalescent. The common alleles' are what is
//! left of the exact ones, so a panel with the model's own spectrum is not adjusted at all.

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use super::coalescent::{Coalescent, class_of};
use super::expected::{Expected, mean_between};
use super::observed::{Observed, square};
use crate::kernels::matrix::Eigen;
use crate::kernels::stream;
use crate::{Monitor, Result};

/// Larger samples are simulated at this size, at which a singleton hardly matters.
const MOST_COPIES: f64 = 2000.0;
/// A genealogy has many rare branches, so one for this many SNPs makes the simulation's error small
/// beside the data's.
const SNPS_PER_GENEALOGY: f64 = 30.0;
const TASKS: usize = 16;
/// Migrations after which a task starts no further genealogy.
const MOST_EVENTS: f64 = 2e6;

pub struct SpectrumEffect {
    /// What to add to the exact moments.
    pub shift: Array1<f64>,
    /// Rows whose squares and products sum to its Monte Carlo covariance (a jackknife over tasks).
    pub errors: Array2<f64>,
    /// The share of the heterozygosity that the filter removed.
    removed: f64,
}

impl SpectrumEffect {
    /// Adds errors to the populations' heterozygosities, as large as the share removed and correlated
    /// as the populations are. A one-way flow keeps new alleles downstream, so a model that leaves
    /// direction open also leaves open where the removed alleles were.
    pub fn add_errors_of_place(&mut self, expected: &Expected) {
        let differing = square(expected.moments.view());
        let populations = differing.nrows();
        let centring = Array2::<f64>::eye(populations) - 1.0 / populations as f64;
        let covariance = -centring.dot(&differing).dot(&centring);
        let scale = self.removed * (populations as f64 / covariance.diag().sum()).sqrt();
        let root = Eigen::new(covariance.view()).map(|value| scale * value.max(0.0).sqrt());
        for errors in root.outer_iter() {
            let pairs = &errors + &errors.insert_axis(Axis(1));
            let row: Array1<f64> = pairs.iter().copied().chain([0.0]).collect();
            self.errors.push_row(row.view()).expect("rows of moments");
        }
    }
}

/// `effort` is the share of the full simulation to make.
pub fn spectrum_effect(
    expected: &Expected,
    observed: &Observed,
    (effort, seed): (f64, u64),
    monitor: &Monitor,
) -> Result<SpectrumEffect> {
    let shrink = (MOST_COPIES / observed.copies.sum()).min(1.0);
    let sample = observed.copies.mapv(|copies| (copies * shrink).round().max(2.0));
    let coalescent = Coalescent::new(&expected.demography, sample);
    let wanted = (observed.spectrum.len() as f64 / SNPS_PER_GENEALOGY).clamp(160.0, 20_000.0);
    let task = |task: usize| {
        let (mut rng, mut branches) = (stream(seed, &[task as u64]), coalescent.no_branches());
        let (mut genealogies, mut events) = (0.0, 0.0);
        while genealogies < effort * wanted / TASKS as f64 && events < effort * MOST_EVENTS {
            events += coalescent.add_genealogy(&mut branches, &mut rng, monitor)? as f64;
            genealogies += 1.0;
        }
        Ok((coalescent.differing(&branches), genealogies))
    };
    let tasks = (0..TASKS).into_par_iter().map(task).collect::<Result<Vec<_>>>()?;
    let mut classes = Array2::zeros(tasks[0].0.dim());
    tasks.iter().for_each(|task| classes += &task.0);
    let genealogies: f64 = tasks.iter().map(|task| task.1).sum();

    let mut in_panel = vec![0.0; classes.nrows()];
    for &[frequency, share] in &observed.spectrum {
        if let Some(sum) = in_panel.get_mut(class_of(frequency * coalescent.copies as f64)) {
            *sum += share;
        }
    }
    let mut errors = Array2::zeros((TASKS, expected.moments.len()));
    for (mut row, (own, count)) in errors.outer_iter_mut().zip(&tasks) {
        row.assign(&reweighted(expected, (&classes - own) / (genealogies - count), &in_panel).0);
    }
    errors -= &(errors.sum_axis(Axis(0)) / TASKS as f64);
    errors *= (1.0 - 1.0 / TASKS as f64).sqrt();
    let (shift, removed) = reweighted(expected, classes / genealogies, &in_panel);
    Ok(SpectrumEffect { shift, errors, removed })
}

/// The change in the moments when each class, as one genealogy has it on average, is thinned to its
/// share `in_panel`, and the share removed. The classes that hold the upper half of the
/// heterozygosity count as common.
fn reweighted(expected: &Expected, classes: Array2<f64>, in_panel: &[f64]) -> (Array1<f64>, f64) {
    let exact = expected.moments.slice(s![..-1]);
    // Two genes differ if a mutation falls on either branch to their ancestor.
    let classes = classes / (2.0 * expected.moments[exact.len()].exp());
    let (mut shares, mut common) = (Vec::new(), [1.0; 2]);
    for (class, &in_panel) in classes.outer_iter().zip(in_panel) {
        let share = mean_between(class, expected.demography.sizes.len());
        if common[1] - share < 0.5 {
            break;
        }
        shares.push([in_panel, share]);
        common = [common[0] - in_panel, common[1] - share];
    }
    shares.push(common);
    let kept = isotonic_ratios(&shares);
    let (rare, common) = (&kept[..kept.len() - 1], kept[kept.len() - 1]);
    let mut shift = &exact * (common - 1.0);
    classes
        .outer_iter()
        .zip(rare)
        .for_each(|(class, kept)| shift.scaled_add(kept - common, &class));
    (shift.into_iter().chain([0.0]).collect(), 1.0 - 1.0 / common)
}

/// The ratios of the pairs, with adjacent violators pooled until none is below the one before it.
pub(super) fn isotonic_ratios(pairs: &[[f64; 2]]) -> Vec<f64> {
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for &[numerator, denominator] in pairs {
        let mut pool = (numerator, denominator, 1);
        while let Some(&last) = pools.last().filter(|last| last.0 * pool.1 >= pool.0 * last.1) {
            pool = (last.0 + pool.0, last.1 + pool.1, last.2 + pool.2);
            pools.pop();
        }
        pools.push(pool);
    }
    pools.iter().flat_map(|pool| vec![pool.0 / pool.1; pool.2]).collect()
}
