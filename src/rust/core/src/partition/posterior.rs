//! Partitions with their log weights, and the posterior over them.

use ndarray::Array2;

use super::labels::Labels;

/// How many of the likeliest partitions are reported.
pub(super) const LIKELIEST: usize = 100;

/// A partition with the log of its prior times its likelihood.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub labels: Labels,
    pub log_weight: f64,
}

/// The posterior, whether exact or sampled.
#[derive(Clone, Debug, PartialEq)]
pub struct Posterior {
    /// The probability that each pair is in one group.
    pub coassignment: Array2<f64>,
    /// The probability of 1, 2, … groups.
    pub group_counts: Vec<f64>,
    /// Best first.
    pub likeliest: Vec<Partition>,
    /// The log of the sum of all weights, where it is known.
    pub log_marginal: Option<f64>,
    /// One chain after another.
    pub draws: Vec<Partition>,
}

pub(super) fn ln_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}
