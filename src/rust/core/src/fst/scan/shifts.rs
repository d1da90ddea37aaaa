//! The mixture in which some loci are shifted along one of two given directions.

use super::mixture::{Prior, scaled_likelihoods};
use crate::kernels::{ln, vectorised};

/// A shifted locus lies this many standard errors along its direction, give or take a fifth.
pub const SHIFTS: [f64; 6] = [3.5, 5.0, 7.0, 11.0, 20.0, 40.0];
/// The components are neutral loci, other outliers, and then each direction's shifts.
pub const FIRST_SHIFT: usize = 2;
pub const COMPONENTS: usize = FIRST_SHIFT + 2 * SHIFTS.len();

/// The prior holds one shifted locus and one other outlier.
pub fn prior(component: usize) -> Prior {
    let loci = if component < FIRST_SHIFT { 1.0 } else { 0.5 / SHIFTS.len() as f64 };
    Prior { loci, credit: 0.9 }
}

/// One locus's evidence.
#[derive(Clone, Copy, Default)]
pub struct Test {
    /// Along each direction.
    pub chi_square: [f32; 2],
    pub freedom: f32,
    /// Its log Bayes factor for being an outlier of any kind.
    pub unusual: f32,
}

/// Bartlett's χ² for sums of squares, given the degrees of freedom of each.
#[inline(always)]
pub fn chi_square(explained: f64, freedom: f64, residual: f64, left: f64) -> f64 {
    (left + freedom / 2.0 - 1.0) * ln(1.0 + explained / residual)
}

pub fn likelihoods(tests: &[Test]) -> Vec<[f64; COMPONENTS]> {
    let mut all = Vec::with_capacity(tests.len());
    for tests in tests.chunks(256) {
        let mut logs = vec![0.0; tests.len() * COMPONENTS];
        let freedom: Vec<_> = tests.iter().map(|test| f64::from(test.freedom).max(1.0)).collect();
        let (mut factors, only_snps) = (vec![0.0; tests.len()], freedom.iter().all(|&f| f == 1.0));
        for direction in 0..2 {
            let squares: Vec<_> =
                tests.iter().map(|test| f64::from(test.chi_square[direction])).collect();
            for (size, shift) in SHIFTS.into_iter().enumerate() {
                vectorised(
                    #[inline(always)]
                    || {
                        let loci = factors.iter_mut().zip(&squares);
                        if only_snps {
                            // With a constant, the logarithms are compiled away.
                            loci.for_each(|(log, &x)| *log = log_shift_factor(x, 1.0, shift));
                        } else {
                            for ((log, &x), &freedom) in loci.zip(&freedom) {
                                *log = log_shift_factor(x, freedom, shift);
                            }
                        }
                    },
                );
                let column = logs[FIRST_SHIFT + direction * SHIFTS.len() + size..].iter_mut();
                column.step_by(COMPONENTS).zip(&factors).for_each(|(log, factor)| *log = *factor);
            }
        }
        for (logs, test) in logs.chunks_exact_mut(COMPONENTS).zip(tests) {
            logs[1] = f64::from(test.unusual);
        }
        all.extend(scaled_likelihoods::<COMPONENTS>(logs));
    }
    all
}

/// The log ratio of a scaled noncentral χ² density to the central one. The ratio of Bessel
/// functions is taken at Amos's bound, whose integral is elementary.
#[inline(always)]
pub(super) fn log_shift_factor(chi_square: f64, freedom: f64, shift: f64) -> f64 {
    let (noncentrality, precision) =
        (shift * shift * freedom.sqrt(), 25.0 / (25.0 + shift * shift));
    let (below, above) = ((freedom - 1.0) / 2.0, (freedom + 1.0) / 2.0);
    let root = (noncentrality * precision * precision * chi_square + above * above).sqrt();
    let bessel =
        root - above - if below > 0.0 { below * ln((below + root) / freedom) } else { 0.0 };
    bessel + (chi_square - (chi_square + noncentrality) * precision + freedom * ln(precision)) / 2.0
}
