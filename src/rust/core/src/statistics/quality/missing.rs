//! How much missing data is usual in a study.

use super::order::median;

/// Takes the median absolute deviation of a normal distribution to its standard deviation.
const MAD_TO_SD: f64 = 1.4826;

/// The largest missing share that is no problem: five robust standard deviations above the median,
/// in steps of 0.05 from 0.3 to 0.5. Each of the `shares` is of so many `calls`.
pub fn missing_limit(shares: &[f64], calls: f64) -> f64 {
    let (centre, mean) =
        (median(shares.to_vec()), shares.iter().sum::<f64>() / shares.len() as f64);
    let deviation = MAD_TO_SD * median(shares.iter().map(|share| (share - centre).abs()));
    let spread = deviation.max((mean * (1.0 - mean) / calls).sqrt());
    ((20.0 * (centre + 5.0 * spread)).ceil() / 20.0).clamp(0.3, 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_follows_the_study_within_its_bounds() {
        assert_eq!(missing_limit(&[0.0, 0.0, 0.0, 0.9], 1e3), 0.3);
        assert_eq!(missing_limit(&[0.18, 0.2, 0.22], 1e6), 0.35);
        assert_eq!(missing_limit(&[0.2, 0.2, 0.2], 90.0), 0.45);
        assert_eq!(missing_limit(&[0.3, 0.5, 0.7], 1e3), 0.5);
    }
}
