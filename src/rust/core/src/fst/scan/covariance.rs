//! The neutral covariance and its dependence on frequency, from weighted loci.

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;
use statrs::function::gamma::ln_gamma;

use super::batch::{Batch, Panel};
use super::mixture::posterior_mean;
use super::neutral::{KNOTS, Neutral, Projection};
use crate::kernels::matrix::Cholesky;

/// The number of independent alleles that theory is worth in a correction of the variances.
const THEORY_ALLELES: f64 = 30.0;

/// A batch, with each locus's chance of being neutral and that times its expected precision.
pub struct Part {
    pub batch: Batch,
    pub projection: Projection,
    pub neutral: Array1<f64>,
    pub weights: Array1<f64>,
}

impl Part {
    /// The degrees of freedom that each row adds to the covariance.
    fn evidence(&self) -> Array1<f64> {
        self.batch.weighted(self.neutral.view()) * self.projection.mean_room()
    }
}

/// The covariance that the hierarchy and the fitted θs imply.
pub fn declared_covariance(panel: &Panel) -> Array2<f64> {
    let populations = panel.counts.populations();
    let (mut covariance, mut left) = (Array2::zeros((populations, populations)), 1.0);
    for (level, theta) in panel.thetas.iter().map(|theta| theta.clamp(1e-6, 0.99)).enumerate() {
        let unit = panel.hierarchy.membership(level);
        for ((first, second), entry) in covariance.indexed_iter_mut() {
            *entry += f64::from(unit[first] == unit[second]) * left * theta;
        }
        left *= 1.0 - theta;
    }
    covariance
}

/// Sets the covariance to its posterior mean under an inverse Wishart prior about the declared
/// one. The prior's weight, in alleles, is averaged over its own posterior, and returned.
pub fn update_covariance(
    model: &mut Neutral,
    parts: &[Part],
    declared: &Array2<f64>,
    noise: &Array2<f64>,
) -> f64 {
    let sums = |part: &Part| {
        let (angles, evidence) = (&part.projection.angles, part.evidence());
        let weights = part.batch.weighted(part.weights.view());
        let mut products = (&angles.t() * &weights).dot(angles);
        if let Some(lost) = model.lost_variance(&part.projection) {
            products.diag_mut().scaled_add(1.0, &evidence.dot(&lost));
        }
        (products, evidence.sum())
    };
    let (mut products, mut alleles) = (Array2::zeros(declared.dim()), 1e-9);
    for group in parts.chunks(16) {
        for (more, count) in group.par_iter().map(sums).collect::<Vec<_>>() {
            products.scaled_add(model.design_effect.recip(), &more);
            alleles += count / model.design_effect;
        }
    }
    let [products, declared, noise] = [&products, declared, noise].map(|m| model.contrasts(m));
    let drift = (products.diag().sum() / alleles - noise.diag().sum()).max(0.0);
    let prior = &declared * (drift / declared.diag().sum()) + noise;

    let axes = prior.nrows() as f64;
    let log_determinant = |matrix: &Array2<f64>| {
        Cholesky::new(matrix.view()).map_or(f64::MAX, |factor| factor.log_determinant())
    };
    let of_prior = log_determinant(&prior);
    let log_evidence = |&weight: &f64| {
        let freedom = weight + axes + 1.0;
        let gamma = |axis| {
            ln_gamma((freedom + alleles - axis as f64) / 2.0)
                - ln_gamma((freedom - axis as f64) / 2.0)
        };
        (0..prior.nrows()).map(gamma).sum::<f64>() + freedom / 2.0 * (of_prior + axes * weight.ln())
            - (freedom + alleles) / 2.0 * log_determinant(&(&prior * weight + &products))
    };
    let weights: Vec<_> = (0..10).map(|power| 3f64.powi(power)).collect();
    let logs: Vec<_> = weights.par_iter().map(log_evidence).collect();
    let shares: Vec<_> = weights.iter().map(|weight| alleles / (alleles + weight)).collect();
    let share = posterior_mean(&shares, &logs);
    model.set_covariance(&(products * (share / alleles) + prior * (1.0 - share)));
    for part in parts {
        for (&locus, weight) in part.batch.loci.iter().zip(&part.weights) {
            model.influence[locus] = weight * share / (alleles * model.design_effect);
        }
    }
    alleles / share - alleles
}

/// Compares the variances with theory's at each knot: first over all axes, then along each.
pub fn update_corrections(model: &mut Neutral, parts: &[Part], prior_alleles: f64) {
    let sums = |Part { batch, projection, neutral, weights }: &Part| {
        let mut basis = Array2::zeros((KNOTS.len(), batch.rows.len()));
        for (row, &(knot, beyond)) in projection.knots.iter().enumerate() {
            (basis[[knot, row]], basis[[knot + 1, row]]) = (1.0 - beyond, beyond);
        }
        let room = &projection.room;
        let seen = projection.scores.pow2() / projection.expected_variances(model) * room;
        let due = room * &projection.information;
        let (weights, neutral) = (batch.weighted(weights.view()), batch.weighted(neutral.view()));
        ((&basis * &weights).dot(&seen), (&basis * &neutral).dot(&due), basis.dot(&neutral))
    };
    let sums: Vec<_> = parts.par_iter().map(sums).collect();
    let totals = sums.into_iter().reduce(|a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2));
    let (seen, due, alleles) = totals.unwrap_or_default();
    // Each knot's sums are put in units of its own alleles.
    let unit =
        (alleles * due.ncols() as f64 / (due.sum_axis(Axis(1)) + 1e-300)).insert_axis(Axis(1));
    let theory = THEORY_ALLELES * model.design_effect;
    let overall = (seen.sum() + theory) / (due.sum() + theory);
    let (seen, due) = (seen * &unit, due * &unit);
    let pooled = (seen.sum_axis(Axis(1)) + theory * overall) / (due.sum_axis(Axis(1)) + theory);
    let prior = theory + prior_alleles * model.design_effect;
    model.corrections = (seen + prior * pooled.insert_axis(Axis(1))) / (due + prior);
}
