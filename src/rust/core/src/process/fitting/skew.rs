//! The marginal posterior of a common rate's log, which is skewed where differentiation is slight.
//!
//! The variance among samples is the sum of drift, in proportion to 1/Nm, and of sampling. It is the
//! log of that sum that has a nearly normal likelihood. Where drift is most of it, so has log Nm.
//! Where sampling is, the data bound Nm only from below, and the prior ends the upper tail.

use ndarray::Array1;
use statrs::distribution::{ContinuousCDF, Normal};

use super::prior::{USUAL_RATE, VAGUE};
use crate::statistics::spread::upper_tail;

const NODES: usize = 801;
/// The normal quantile at 0.975.
const REACH: f64 = 1.959964;

/// A quantity's log follows Student's t, with one scale below its median and another above.
#[derive(Clone, Copy, Debug)]
pub struct LogEstimate {
    pub centre: f64,
    pub below: f64,
    pub above: f64,
}

impl LogEstimate {
    pub fn symmetric(centre: f64, variance: f64) -> Self {
        Self { centre, below: variance.sqrt(), above: variance.sqrt() }
    }

    /// The quantity's mean. It is that of two normal halves, since Student's tails have none.
    pub fn mean(&self) -> f64 {
        let half =
            |scale: f64| (self.centre + scale * scale / 2.0).exp() * Normal::standard().cdf(scale);
        half(-self.below) + half(self.above)
    }

    /// The quantity's limits, where Student's t is `reach` from 0.
    pub fn limits(&self, reach: f64) -> [f64; 2] {
        [-self.below, self.above].map(|scale| (self.centre + reach * scale).exp())
    }

    /// The probability that the quantity is above 1.
    pub fn above_one(&self, freedom: f64) -> f64 {
        upper_tail(freedom, -self.centre / if self.centre > 0.0 { self.below } else { self.above })
    }

    /// From the `mode` and `variance` of the normal approximation, and the share of `drift` there.
    /// The scales match the exact 2.5% and 97.5% quantiles.
    pub fn of_common_rate(mode: f64, variance: f64, drift: f64) -> Self {
        let prior = VAGUE.powi(2).max(variance);
        let (information, pull) = (1.0 / variance - 1.0 / prior, (mode - USUAL_RATE.ln()) / prior);
        let end = (6.0 * (prior / variance).sqrt()).asinh();
        let edges = Array1::linspace(-end, end, NODES).mapv(|x| x.sinh() * variance.sqrt());
        let mass = |cell: usize| {
            let step = (edges[cell] + edges[cell + 1]) / 2.0;
            let rise = (drift * (-step).exp_m1()).ln_1p() / drift;
            let squares = information * rise * rise + step * step / prior;
            (edges[cell + 1] - edges[cell])
                * (-squares / 2.0 - pull * (rise + step)).min(300.0).exp()
        };
        let mut sums = Array1::from_iter([0.0].into_iter().chain((0..NODES - 1).map(mass)));
        sums.accumulate_axis_inplace(ndarray::Axis(0), |before, sum| *sum += before);
        let [lower, median, upper] = [0.025, 0.5, 0.975].map(|chance| {
            let wanted = chance * sums[NODES - 1];
            let cell = sums.iter().rposition(|&sum| sum < wanted).unwrap_or(0);
            let part = (wanted - sums[cell]) / (sums[cell + 1] - sums[cell]);
            edges[cell] + part * (edges[cell + 1] - edges[cell])
        });
        Self {
            centre: mode + median,
            below: (median - lower) / REACH,
            above: (upper - median) / REACH,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::spread::multiplier;

    #[test]
    fn summaries_are_those_of_the_two_halves() {
        let lognormal = LogEstimate::symmetric(0.3, 0.5);
        assert!((lognormal.mean() - 0.55_f64.exp()).abs() < 1e-9);
        // Student's t with 4 degrees of freedom has 2.5% above 2.776445.
        for (centre, above_one) in [(0.5 * 2.776445, 0.975), (-2.0 * 2.776445, 0.025)] {
            let skewed = LogEstimate { centre, below: 0.5, above: 2.0 };
            let limit = skewed.limits(multiplier(4.0, 0.95))[usize::from(centre < 0.0)];
            assert!((limit - 1.0).abs() < 1e-3 && (skewed.above_one(4.0) - above_one).abs() < 1e-6);
        }
    }
}
