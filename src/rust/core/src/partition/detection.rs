//! How large a difference the data can show. A contrast's excess is its drift over its sampling
//! variance.

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::distances::Distances;

/// A log likelihood ratio that leaves no doubt of a difference; p is then about 5 × 10⁻⁷.
const DECISIVE: f64 = 12.0;
/// The level of the test, and one less its power, behind [`detectable_fst`].
const ERROR_RATE: f64 = 0.05;

/// The log likelihood ratio for drift of a contrast that shows this excess.
pub(super) fn ln_likelihood_ratio(excess: f64, dimensions: f64) -> f64 {
    let excess = excess.max(0.0);
    dimensions / 2.0 * (excess - excess.ln_1p())
}

/// The excess that is just decisive, by Newton's method from above.
pub(super) fn decisive_excess(dimensions: f64) -> f64 {
    let start = 2.0 * (DECISIVE / dimensions).sqrt() + 2.0 * DECISIVE / dimensions;
    (0..8).fold(start, |excess, _| {
        let slope = dimensions / 2.0 * excess / (1.0 + excess);
        excess - (ln_likelihood_ratio(excess, dimensions) - DECISIVE) / slope
    })
}

/// For each population, the F_ST between two samples like its own that a test at the 5% level
/// finds 95 times in 100.
pub(super) fn detectable_fst(distances: &Distances) -> Vec<f64> {
    let squares = ChiSquared::new(distances.dimensions.max(1.0)).expect("there is a dimension");
    let excess = squares.inverse_cdf(1.0 - ERROR_RATE) / squares.inverse_cdf(ERROR_RATE) - 1.0;
    distances.variances.iter().map(|variance| (excess * variance).min(1.0)).collect()
}
