//! The table of pairs of units: each estimate with its interval, its p-value and its q-value.

use std::f64::consts::LN_2;

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, FisherSnedecor, Normal};
use statrs::function::beta::ln_beta;

use super::blocks::Blocks;
use super::pairs::{DistanceTest, Pair, Statistic, compare_pairs};
use super::spread::{multiplier, upper_tail};
use super::survey::Survey;
use crate::{Monitor, Result};

/// The spread that drift alone would give counts as this many blocks of loci.
const DRIFT_BLOCKS: f64 = 10.0;

/// Student's t is normal by here, and its tail loses digits further on.
const MOST_FREEDOM: f64 = 1e7;

#[derive(Clone, Copy, Debug)]
pub struct PairSettings {
    pub level: usize,
    pub statistic: Statistic,
    /// The probability of the intervals.
    pub prob: f64,
    /// Dominant markers alone cannot show f. The estimate then takes it as a half, and the interval
    /// spans those at the quantiles of a uniform f.
    pub inbreeding_is_unknown: bool,
}

/// Every number is NaN where no locus informs the pair.
#[derive(Clone, Copy, Debug)]
pub struct PairRow {
    pub estimate: f64,
    pub sd: f64,
    pub lower: f64,
    pub upper: f64,
    pub loci: f64,
    pub p_value: f64,
    pub q_value: f64,
}

/// Every pair of units, in the order of R's `dist`.
pub fn pair_table(
    survey: &Survey,
    blocks: &Blocks,
    settings: PairSettings,
    monitor: &Monitor,
) -> Result<Vec<PairRow>> {
    let PairSettings { level, statistic, prob, inbreeding_is_unknown } = settings;
    let rows_of = |survey: &Survey| -> Result<Vec<PairRow>> {
        let pairs = compare_pairs(survey, level, statistic, blocks.clone(), monitor)?;
        pairs.par_iter().map(|pair| monitor.check().map(|()| PairRow::new(pair, prob))).collect()
    };
    let mut rows;
    if inbreeding_is_unknown {
        rows = rows_of(&survey.with_inbreeding(0.5))?;
        for inbreeding in [(1.0 - prob) / 2.0, (1.0 + prob) / 2.0] {
            for (row, other) in rows.iter_mut().zip(rows_of(&survey.with_inbreeding(inbreeding))?) {
                (row.lower, row.upper) = (row.lower.min(other.lower), row.upper.max(other.upper));
            }
        }
    } else {
        rows = rows_of(survey)?;
    }
    set_q_values(&mut rows);
    Ok(rows)
}

impl PairRow {
    /// In odds, the samples' distance is the true odds plus the noise, times a chi-squared over its
    /// degrees of freedom. Its cube root is close to normal (Wilson and Hilferty), or to Student's
    /// t since its variance is estimated.
    fn new(&Pair { ratio, noise, loci, test }: &Pair, prob: f64) -> Self {
        let (estimate, none) = (ratio.estimate, f64::NAN);
        if estimate.is_nan() {
            let (sd, lower, upper, p_value, q_value) = (none, none, none, none, none);
            return Self { estimate, sd, lower, upper, loci, p_value, q_value };
        }
        let rest = (1.0 - estimate).max(1e-12);
        let (odds, noise) = (estimate / rest, noise.max(0.0) / rest);
        let distance = odds.max(0.0) + noise + 1e-12;
        let observed = (ratio.standard_error / (rest * rest) / distance).powi(2);
        let freedom = DRIFT_BLOCKS + ratio.freedom;
        let variance = (DRIFT_BLOCKS * 2.0 / test.freedom + ratio.freedom * observed) / freedom;
        let reach = multiplier(freedom.min(test.linkage_freedom), prob) * variance.sqrt() / 3.0;
        let limit = |distance: f64, step: f64| {
            let quantile = (1.0 - variance / 9.0 + step).max(1e-12).powi(3);
            1.0 - 1.0 / (1.0 + (distance / quantile - noise).max(-0.5))
        };
        Self {
            estimate,
            sd: variance.sqrt() * distance * rest * rest,
            lower: limit(odds + noise, reach).min(estimate),
            upper: limit(distance, -reach).max(estimate),
            loci,
            p_value: p_value(&test),
            q_value: none,
        }
    }
}

/// The F test, softened as Student's t is for the uncertain effect of linkage. No p-value is below
/// the least that shuffling the parts at each block of loci could give, nor is any 0.
fn p_value(test: &DistanceTest) -> f64 {
    let law = FisherSnedecor::new(test.freedom, test.freedom * test.residual_freedom);
    let (Ok(law), false) = (law, test.statistic.is_nan()) else { return f64::NAN };
    let score = -Normal::standard().inverse_cdf(law.sf(test.statistic).clamp(0.0, 1.0));
    let [first, second] = test.parts;
    let ln_ways = -(first + second + 1.0).ln() - ln_beta(first + 1.0, second + 1.0) - LN_2;
    let least = (-ln_ways.max(0.0) * test.blocks).exp().max(f64::MIN_POSITIVE);
    upper_tail(test.linkage_freedom.min(MOST_FREEDOM), score).max(least)
}

/// Benjamini and Hochberg's, over the pairs that have a p-value.
fn set_q_values(rows: &mut [PairRow]) {
    let mut tested: Vec<_> = rows.iter_mut().filter(|row| !row.p_value.is_nan()).collect();
    tested.sort_by(|one, other| one.p_value.total_cmp(&other.p_value));
    let (tests, mut least) = (tested.len() as f64, 1.0_f64);
    for (rank, row) in tested.into_iter().enumerate().rev() {
        least = least.min(row.p_value * tests / (rank + 1) as f64);
        row.q_value = least;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::spread::Ratio;

    fn unlinked(statistic: f64, freedom: f64) -> DistanceTest {
        let (residual_freedom, linkage_freedom) = (40.0, f64::INFINITY);
        let (parts, blocks) = ([20.0; 2], 1000.0);
        DistanceTest { statistic, freedom, residual_freedom, linkage_freedom, parts, blocks }
    }

    #[test]
    fn p_values_are_those_of_the_f_distribution_from_one_locus_to_a_genome() {
        // From R's pf(). With millions of degrees of freedom, statrs keeps only two digits near 0.5.
        for (statistic, freedom, expected) in [
            (4.0000, 1.0, 5.23223e-02),
            (3.0000, 10.0, 1.14994e-03),
            (1.5000, 2000.0, 4.64851e-42),
            (1.0005, 1000000.0, 3.63316e-01),
            (1.0040, 1000000.0, 2.63241e-03),
            (0.9999, 5000000.0, 5.61974e-01),
        ] {
            let found = p_value(&unlinked(statistic, freedom));
            let tolerance = if expected > 0.5 { 1e-2 } else { 1e-3 };
            assert!((found / expected - 1.0).abs() < tolerance, "{found} is not {expected}");
        }
        assert_eq!(p_value(&unlinked(9.0, 1e6)), f64::MIN_POSITIVE);
        assert_eq!(p_value(&unlinked(0.0, 10.0)), 1.0);
    }

    #[test]
    fn without_noise_the_odds_have_the_interval_of_a_variance() {
        // A chi-squared of 2,000 degrees of freedom has the quantiles 1877.946 and 2125.842.
        let ratio = Ratio { estimate: 0.2, standard_error: 0.16 * 0.001_f64.sqrt(), freedom: 1e3 };
        let row =
            PairRow::new(&Pair { ratio, noise: 0.0, loci: 2e3, test: unlinked(9.0, 2e3) }, 0.95);
        for (limit, quantile) in [(row.lower, 2125.842), (row.upper, 1877.946)] {
            assert!((limit / (1.0 - limit) / (0.25 * 2e3 / quantile) - 1.0).abs() < 2e-4);
        }
    }
}
