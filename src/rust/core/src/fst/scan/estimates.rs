//! Each locus's θ at each level: Weir and Cockerham's ratio, shrunk as its kind calls for.
//!
//! With s the share of sampling in a level's variance, X = F̂ + (1 − F̂) s has the mean
//! μ = θ + (1 − θ) s and nearly the variance 2 μ² (1 − μ) / ν. Its quasi-likelihood is used.

use std::array::from_fn;

use ndarray::{Array1, Array2, Array3, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::batch::{Batch, Panel, Spectrum};
use super::neutral::Neutral;
use crate::kernels::{LANES, Lanes, exp, ln, logistic, logit, vectorised};
use crate::statistics::components::{Anova, VarianceComponents};
use crate::{Monitor, Result};

const CELLS: usize = 3 * LANES;
/// A locus's sampling variance is known only to about this share, which is added to the variance of
/// the neutral log odds of θ.
const SAMPLING_ERROR: f64 = 0.2;
/// An outlier's log odds of θ lie this far from the neutral ones, with this scale.
const OUTLIER_SHIFT: f64 = 2.3;
const OUTLIER_SCALE: f64 = 1.0;

/// Every list has an entry for each locus.
pub struct Estimates {
    pub heterozygosity: Vec<f64>,
    /// NaN without genotypes.
    pub fis: Vec<f64>,
    /// Whether F_IS is two standard errors below both 0 and that of the neutral loci.
    pub heterozygote_excess: Vec<bool>,
    /// Loci × (each level, then all together) × (mean, lower, upper).
    pub thetas: Array3<f64>,
    /// For each level, the neutral loci's mean θ.
    pub neutral: Vec<f64>,
}

/// What one locus shows of one statistic. F_IS has no noise.
#[derive(Clone, Copy, Default)]
struct Ratio {
    among: f64,
    total: f64,
    noise: f64,
    /// The degrees of freedom at the neutral θ, and the share left if the locus's own is larger.
    freedom: f64,
    discount: f64,
}

impl Ratio {
    fn statistic(&self) -> f64 {
        let estimate = if self.total > 0.0 { self.among / self.total } else { 0.0 };
        (estimate + (1.0 - estimate) * self.noise).clamp(0.0, 1.0)
    }
}

/// A batch's heterozygosities, and for each locus the ratio of each level and of F_IS.
pub struct Observed(Vec<f64>, Array2<Ratio>);

pub struct Observer<'a> {
    panel: &'a Panel,
    /// Each level's degrees of freedom for a common allele that was typed everywhere.
    freedom: Vec<f64>,
}

impl<'a> Observer<'a> {
    /// Satterthwaite's degrees of freedom of each level's sum of squares, given the covariance.
    pub fn new(panel: &'a Panel, neutral: &Neutral) -> Self {
        let (sizes, covariance) =
            (&neutral.sizes, neutral.covariance(&neutral.central_variances()));
        let squares_of_means = |unit: Vec<usize>| {
            let mut totals = vec![0.0; unit.len()];
            unit.iter().zip(sizes).for_each(|(&unit, size)| totals[unit] += size);
            Array2::from_shape_fn(covariance.dim(), |(a, b)| {
                f64::from(unit[a] == unit[b]) * sizes[a] * sizes[b] / totals[unit[a]]
            })
        };
        let mut above = squares_of_means(vec![0; sizes.len()]);
        let level = |level| {
            let own = squares_of_means(panel.hierarchy.membership(level));
            let product = (&own - &above).dot(&covariance);
            above = own;
            product.diag().sum().powi(2) / ((&product * &product.t()).sum() + 1e-300)
        };
        Self { panel, freedom: (0..panel.hierarchy.depth()).map(level).collect() }
    }

    pub fn observe(&self, batch: &Batch) -> Observed {
        let Panel { counts, hierarchy, sampling, thetas, .. } = self.panel;
        let (depth, mut anova) = (hierarchy.depth(), Anova::new(counts, hierarchy, sampling));
        let mut ratios = Array2::<Ratio>::default((batch.loci.len(), depth + 1));
        let mut parts = VarianceComponents::zero(depth);
        for (place, mut ratios) in ratios.rows_mut().into_iter().enumerate() {
            parts.among.fill(0.0);
            parts.total.fill(0.0);
            anova.add_locus(batch.loci[place], &mut parts);
            let Spectrum { copies, squares, cubes } = batch.spectra[place];
            // With Σ = diag(p) − p p′, a normal locus is worth (tr Σ)² / tr Σ² common alleles.
            // Drift gives a rare allele heavy tails, which lower that.
            let (trace, spread) = (1.0 - squares, squares - 2.0 * cubes + squares * squares);
            let tails = 2.0 * (trace - 2.0 * spread).max(0.0);
            let sizes = batch.sizes.row(place);
            let typed = sizes.iter().filter(|&&size| size > 0.0).count() as f64;
            let coverage = (typed - 1.0) / (sizes.len() - 1) as f64;
            let (mut noise, mut inner) = (typed / sizes.sum(), f64::INFINITY);
            for level in (0..depth).rev() {
                let (among, total) = (parts.among[level], parts.total[level]);
                let mut ratio =
                    Ratio { among, total, noise: noise.clamp(1e-9, 0.99), ..Ratio::default() };
                let usual = thetas[level] + (1.0 - thetas[level]) * ratio.noise;
                let own = self.freedom[level] * coverage * trace * trace / (spread + tails * usual)
                    + 1e-9;
                if total > 0.0 {
                    ratio.freedom = 1.0 / (1.0 / own + (ratio.noise / usual).powi(2) / inner);
                    ratio.discount =
                        (spread + tails * usual) / (spread + tails * usual.max(ratio.statistic()));
                    (noise, inner) = (ratio.statistic(), own);
                }
                noise *= hierarchy.units(level.max(1) - 1) as f64 / hierarchy.units(level) as f64;
                ratios[level] = ratio;
            }
            let (among, total) = (parts.among[depth + 1], parts.total[depth + 1]);
            let freedom = copies / 2.0 * trace * trace / spread;
            ratios[depth] = Ratio { among, total, freedom, ..Ratio::default() };
        }
        Observed(batch.spectra.iter().map(|spectrum| 1.0 - spectrum.squares).collect(), ratios)
    }
}

/// `chances` are each locus's of being neutral, low and high.
pub fn estimate(
    observed: Vec<Observed>,
    chances: &[[f64; 3]],
    prob: f64,
    monitor: &Monitor,
) -> Result<Estimates> {
    let depth = observed[0].1.ncols() - 1;
    let ratios: Vec<_> = observed.iter().map(|batch| batch.1.view()).collect();
    let ratios = ndarray::concatenate(Axis(0), &ratios).expect("every batch has every level");
    let neutral =
        |column: usize| ratios.column(column).into_iter().zip(chances.iter().map(|c| c[0]));
    let grids: Vec<_> = (0..depth).map(|level| Grid::new(neutral(level), depth)).collect();

    let mut thetas = Array3::zeros((chances.len(), depth + 1, 3));
    let ends = [(1.0 - prob) / 2.0, 0.5, (1.0 + prob) / 2.0];
    let one = |locus: usize, row: &mut [f64]| {
        let mut table = ArrayViewMut2::from_shape((depth + 1, 3), row).expect("the shape fits");
        // The levels' losses of diversity, −ln(1 − θ), add. So do their squared reaches (MOVER).
        let (mut kept, mut loss, mut reach) = (1.0, 0.0, [0.0; 2]);
        for (level, grid) in grids.iter().enumerate() {
            let (mean, limits) = grid.posterior(&ratios[[locus, level]], &chances[locus], ends);
            (table[[level, 0]], table[[level, 1]], table[[level, 2]]) =
                (mean, limits[0], limits[2]);
            let [lower, median, upper] = limits.map(|theta| -ln(1.0 - theta));
            (kept, loss) = (kept * (1.0 - mean), loss + median);
            reach = [reach[0] + (median - lower).powi(2), reach[1] + (upper - median).powi(2)];
        }
        table[[depth, 0]] = 1.0 - kept;
        table[[depth, 1]] = (1.0 - exp(reach[0].sqrt() - loss)).max(0.0);
        table[[depth, 2]] = 1.0 - exp(-reach[1].sqrt() - loss);
    };
    let rows = thetas.as_slice_mut().expect("it is new").par_chunks_mut(3 * (depth + 1));
    rows.enumerate().try_for_each(|(locus, row)| monitor.check().map(|()| one(locus, row)))?;

    let usual_fis = pooled(neutral(depth)).min(0.0);
    let fis = |ratio: &Ratio| ratio.among / ratio.total;
    let excess = |ratio: &Ratio| (fis(ratio) - usual_fis) * ratio.freedom.sqrt() < -2.0;
    Ok(Estimates {
        heterozygosity: observed.iter().flat_map(|batch| batch.0.iter().copied()).collect(),
        fis: ratios.column(depth).iter().map(fis).collect(),
        heterozygote_excess: ratios.column(depth).iter().map(excess).collect(),
        thetas,
        neutral: grids.iter().map(|grid| grid.neutral).collect(),
    })
}

/// Weir and Cockerham's estimate from weighted loci.
fn pooled<'a>(loci: impl Iterator<Item = (&'a Ratio, f64)>) -> f64 {
    let add = |(among, total), (ratio, weight): (&Ratio, f64)| {
        (among + weight * ratio.among, total + weight * ratio.total)
    };
    let (among, total) = loci.fold((0.0, 1e-300), add);
    among / total
}

/// One level's θ in cells, which are narrowest about the neutral value.
struct Grid {
    neutral: f64,
    odds: [f64; CELLS],
    thetas: [f64; CELLS],
    edges: [f64; CELLS + 1],
    /// The cells' masses for a neutral, a low and a high locus.
    priors: [[f64; CELLS]; 3],
}

impl Grid {
    fn new<'a>(loci: impl Iterator<Item = (&'a Ratio, f64)> + Clone, depth: usize) -> Self {
        let estimate = pooled(loci.clone()).min(0.99);
        let variance = |ratio: &Ratio, theta: f64| {
            let mean = theta + (1.0 - theta) * ratio.noise;
            2.0 * mean * mean * (1.0 - mean) / (1.0 - ratio.noise).powi(2) / ratio.freedom
        };
        let loci = loci.filter(|(ratio, _)| ratio.freedom > 0.0);
        let precision =
            |(ratio, weight): (&Ratio, f64)| weight / variance(ratio, estimate.max(0.0));
        let error = (loci.clone().map(precision).sum::<f64>() + 10.0).sqrt().recip();
        // Nearly the mean of a normal posterior that is cut at 0.
        let theta = ((estimate + estimate.hypot(1.6 * error)) / 2.0).clamp(1e-7, 0.99);
        let slope = theta * (1.0 - theta);

        // The variance of the loci's log odds, by DerSimonian and Laird's moments, from a prior
        // of 0.1 ± 0.2. One standard error is added, and the uncertainty of the centre.
        let (mut excess, mut information, mut sampling, mut count) = (2.5, 25.0, 0.0, 1.0);
        for (ratio, weight) in loci {
            let (variance, residual) = (variance(ratio, theta), ratio.among / ratio.total - theta);
            let leverage = slope * slope / (variance + 0.1 * slope * slope).powi(2) * weight / 2.0;
            excess += leverage * (residual * residual - variance);
            information += leverage * slope * slope;
            sampling += leverage * variance;
            count += weight;
        }
        let scatter = (excess / information).max(0.0).ln_1p();
        let doubt = information.sqrt().recip() + SAMPLING_ERROR * (sampling / information).min(2.0);
        let width =
            ((scatter + doubt) * (1.0 + 1.0 / count) + (error / slope).powi(2).min(4.0)).sqrt();
        let centre = logit(theta) - (0.5 - theta) * scatter;

        let (from, to) = ((-6.0 / width).asinh(), ((8.0 - centre) / width).asinh());
        let effect = |cell: f64| width * (from + (to - from) * cell / CELLS as f64).sinh();
        let student = |shift: f64, scale: f64| {
            let masses = Array1::from_shape_fn(CELLS, |cell| {
                let [low, middle, high] = [0.0, 0.5, 1.0].map(|part| effect(cell as f64 + part));
                (high - low) * (1.0 + ((middle - shift) / scale).powi(2) / 8.0).powf(-4.5)
            });
            &masses / masses.sum()
        };
        // An outlier departs at some of the levels, and every choice of them is as likely.
        let departs = 0.5 / (1.0 - 0.5f64.powi(depth as i32));
        let (usual, scale) = (student(0.0, width), OUTLIER_SCALE.hypot(width));
        let outlier =
            |sign: f64| student(sign * OUTLIER_SHIFT, scale) * departs + &usual * (1.0 - departs);
        Self {
            neutral: theta,
            odds: from_fn(|cell| (centre + effect(cell as f64 + 0.5)).exp()),
            thetas: from_fn(|cell| logistic(centre + effect(cell as f64 + 0.5))),
            edges: from_fn(|cell| logistic(centre + effect(cell as f64))),
            priors: [&usual, &outlier(-1.0), &outlier(1.0)]
                .map(|prior| from_fn(|cell| prior[cell])),
        }
    }

    /// The mean and some quantiles of a locus's θ.
    fn posterior(&self, ratio: &Ratio, chances: &[f64; 3], ends: [f64; 3]) -> (f64, [f64; 3]) {
        let (statistic, mut masses) = (ratio.statistic(), [0.0; CELLS]);
        let mean = vectorised(
            #[inline(always)]
            || {
                for (log, odds) in masses.iter_mut().zip(self.odds) {
                    let widened = odds + ratio.noise;
                    let deviance =
                        statistic * (1.0 + odds) / widened + (1.0 - statistic) * ln(widened);
                    *log = -0.5 * ratio.freedom * ratio.discount * deviance;
                }
                let largest = masses.iter().fold(f64::MIN, |a, &b| if b > a { b } else { a });
                masses.iter_mut().for_each(|mass| *mass = exp(*mass - largest));
                let [usual, low, high] = &self.priors;
                let shares = [
                    chances[0] / dot(&masses, usual),
                    chances[1] / dot(&masses, low),
                    chances[2] / dot(&masses, high),
                ];
                for (cell, mass) in masses.iter_mut().enumerate() {
                    *mass *=
                        shares[0] * usual[cell] + shares[1] * low[cell] + shares[2] * high[cell];
                }
                dot(&masses, &self.thetas)
            },
        );
        let (mut cell, mut below) = (0, 0.0);
        let quantile = |end: f64| {
            while cell + 1 < CELLS && below + masses[cell] < end {
                (cell, below) = (cell + 1, below + masses[cell]);
            }
            let part = ((end - below) / masses[cell]).min(1.0);
            self.edges[cell] + part * (self.edges[cell + 1] - self.edges[cell])
        };
        (mean, ends.map(quantile))
    }
}

#[inline(always)]
fn dot(first: &[f64; CELLS], second: &[f64; CELLS]) -> f64 {
    let mut sums: Lanes = [0.0; LANES];
    for (first, second) in first.chunks_exact(LANES).zip(second.chunks_exact(LANES)) {
        (0..LANES).for_each(|lane| sums[lane] += first[lane] * second[lane]);
    }
    sums.iter().sum()
}
