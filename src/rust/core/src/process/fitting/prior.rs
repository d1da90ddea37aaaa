//! The priors, and the shrinkage that the data choose for them.
//!
//! Links' log rates and log sizes each follow Student's t, whose tails let a barrier stand apart.
//! Each group's scale is found by MacKay's update for the marginal likelihood, and each member's
//! share of it by EM. Directions and sizes can stand in for each other, and shrinking either would
//! settle what the data leave open. So where a model has both, both keep a broad normal prior.

use ndarray::{Array1, ArrayView1};

use super::network::Role;

const SHRUNK: [Role; 2] = [Role::Link, Role::Size];
const TAIL_FREEDOM: f64 = 4.0;
/// A group's scale is at most this, at which a factor of 100 is in the tail but within reach. The
/// value also counts as one well-measured member, so that the scale cannot fall to 0.
const WIDEST_SCALE: f64 = 1.0;
/// The standard deviation of the log of a common rate, or of the mutation rate.
pub const VAGUE: f64 = 3.0;
/// The centre of a common rate: two diploid migrants a generation.
pub const USUAL_RATE: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Prior {
    pub centre: Array1<f64>,
    pub precision: Array1<f64>,
    scales: [f64; 2],
}

impl Prior {
    /// Before any shrinkage is learnt.
    pub fn broad(roles: &[Role], mutation: f64) -> Self {
        let (centre, sd): (Vec<_>, Vec<_>) = (roles.iter())
            .map(|role| match role {
                Role::Common => (USUAL_RATE.ln(), VAGUE),
                Role::Mutation => (mutation.ln(), VAGUE),
                Role::Link | Role::Size => (0.0, WIDEST_SCALE),
                // A river has one direction on every link, which narrower priors would rule out.
                Role::Direction => (0.0, 4.0 * WIDEST_SCALE),
            })
            .unzip();
        Self {
            centre: centre.into(),
            precision: Array1::from(sd).powi(-2),
            scales: [WIDEST_SCALE; 2],
        }
    }

    /// Minus half the gradient of [`Self::penalty`].
    pub fn pull(&self, parameters: ArrayView1<f64>) -> Array1<f64> {
        (&self.centre - &parameters) * &self.precision
    }

    /// Minus twice the log density.
    pub fn penalty(&self, parameters: ArrayView1<f64>) -> f64 {
        self.pull(parameters).dot(&(&self.centre - &parameters))
    }

    /// One update, from the posterior's means and variances under the present prior.
    pub fn learn(&mut self, roles: &[Role], means: ArrayView1<f64>, variances: ArrayView1<f64>) {
        let groups = if roles.contains(&Role::Direction) { 1 } else { 2 };
        for (role, scale) in SHRUNK.into_iter().zip(&mut self.scales).take(groups) {
            let members = || (0..roles.len()).filter(|&at| roles[at] == role);
            let weight = |at: usize, scale: f64| {
                let square = means[at].powi(2) + variances[at];
                (TAIL_FREEDOM + 1.0) / (TAIL_FREEDOM + square / scale.powi(2))
            };
            let squares: f64 = members().map(|at| weight(at, *scale) * means[at].powi(2)).sum();
            let measured: f64 = members().map(|at| 1.0 - self.precision[at] * variances[at]).sum();
            *scale = ((WIDEST_SCALE.powi(2) + squares) / (1.0 + measured.max(0.0)))
                .sqrt()
                .min(WIDEST_SCALE);
            members().for_each(|at| self.precision[at] = weight(at, *scale) / scale.powi(2));
        }
    }
}
