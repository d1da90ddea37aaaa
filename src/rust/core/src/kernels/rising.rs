//! Rising factorials, x (x + 1) ⋯ (x + n − 1) = Γ(x + n) / Γ(x): the Dirichlet-multinomial's terms.

use std::f64::consts::LN_2;

use super::elementary::{ln, ln_1p, polynomial, round_down, split_exponent};
use super::{LANES, Lanes, lanes};

/// Fours of factors multiplied at a time. With three more they stay in range for starts up to 1e15.
const RUN: f64 = 4.0;

/// Up to this count, multiplying is quicker than Stirling's series.
const LONGEST_PRODUCT: f64 = 80.0;

/// What Stirling's formula leaves of ln Γ(x), from 1 / x; accurate to 2e-13 from x = 8.
#[inline(always)]
fn stirling_remainder(reciprocal: f64) -> f64 {
    const SERIES: [f64; 5] = [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0];
    reciprocal * polynomial(reciprocal * reciprocal, &SERIES)
}

/// The product of a rising factorial's first eight factors, and the logarithm of the others'.
#[inline(always)]
fn head_and_ln_tail(start: f64, count: f64) -> (f64, f64) {
    const SHIFT: usize = 8;
    let mut head = 1.0;
    for step in 0..SHIFT {
        head *= if (step as f64) < count { start + step as f64 } else { 1.0 };
    }
    let from = start + SHIFT as f64;
    let rest = if count > SHIFT as f64 { count - SHIFT as f64 } else { 0.0 };
    let to = from + rest;
    let both = 1.0 / (from * to);
    let remainders = stirling_remainder(from * both) - stirling_remainder(to * both);
    (head, (from - 0.5) * ln_1p(rest * to * both) - rest + rest * ln(to) + remainders)
}

/// ln Γ(start + count) − ln Γ(start) for a whole count, without cancellation at large starts.
#[inline(always)]
pub fn ln_rising(start: f64, count: f64) -> f64 {
    let (head, tail) = head_and_ln_tail(start, count);
    ln(head) + tail
}

/// The largest of a batch of counts.
#[inline(always)]
pub(super) fn largest(counts: &Lanes) -> f64 {
    let larger = |one: f64, other: f64| if one > other { one } else { other };
    let eight: [f64; 8] = std::array::from_fn(|lane| larger(counts[lane], counts[lane + 8]));
    let four: [f64; 4] = std::array::from_fn(|lane| larger(eight[lane], eight[lane + 4]));
    larger(larger(four[0], four[2]), larger(four[1], four[3]))
}

/// A product of many rising factorials, which takes one logarithm at the end.
/// It is quickest when a batch holds similar counts.
pub struct RisingProduct {
    mantissa: Lanes,
    logarithm: Lanes,
}

impl Default for RisingProduct {
    #[inline(always)]
    fn default() -> Self {
        Self { mantissa: [1.0; LANES], logarithm: [0.0; LANES] }
    }
}

impl RisingProduct {
    #[inline(always)]
    pub fn multiply(&mut self, starts: &Lanes, counts: &Lanes) {
        let longest = largest(counts);
        if longest > LONGEST_PRODUCT {
            for lane in 0..LANES {
                let (head, tail) = head_and_ln_tail(starts[lane], counts[lane]);
                let (mantissa, exponent) = split_exponent(self.mantissa[lane] * head);
                self.mantissa[lane] = mantissa;
                self.logarithm[lane] += tail + exponent * LN_2;
            }
            return;
        }
        // The last factors, which make no whole four.
        let in_fours = lanes(
            #[inline(always)]
            |lane| round_down(counts[lane], 4.0),
        );
        let mut product = self.mantissa;
        for step in [0.0, 1.0, 2.0] {
            product = lanes(
                #[inline(always)]
                |lane| {
                    let longer = product[lane] * (starts[lane] + (in_fours[lane] + step));
                    if in_fours[lane] + step < counts[lane] { longer } else { product[lane] }
                },
            );
        }
        let mut step = 0.0;
        loop {
            let end = (longest - 3.0).min(step + 4.0 * RUN);
            while step < end {
                product = lanes(
                    #[inline(always)]
                    |lane| {
                        let first = starts[lane] + step;
                        let outer = first * (first + 3.0);
                        let longer = product[lane] * (outer * (outer + 2.0));
                        if step < in_fours[lane] { longer } else { product[lane] }
                    },
                );
                step += 4.0;
            }
            self.mantissa = lanes(
                #[inline(always)]
                |lane| split_exponent(product[lane]).0,
            );
            self.logarithm = lanes(
                #[inline(always)]
                |lane| self.logarithm[lane] + split_exponent(product[lane]).1 * LN_2,
            );
            product = self.mantissa;
            if step >= longest - 3.0 {
                return;
            }
        }
    }

    /// The logarithm of each lane's product.
    #[inline(always)]
    pub fn logs(&self) -> Lanes {
        lanes(
            #[inline(always)]
            |lane| ln(self.mantissa[lane]) + self.logarithm[lane],
        )
    }

    #[inline(always)]
    pub fn ln(&self) -> f64 {
        ln(self.mantissa.iter().product()) + self.logarithm.iter().sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernels::dispatch::testing::assert_same_everywhere;
    use crate::kernels::{stream, vectorised};

    fn by_terms(start: f64, count: f64) -> f64 {
        (0..count as usize).map(|step| (start + step as f64).ln()).sum()
    }

    #[test]
    fn both_forms_equal_the_sum_of_logarithms() {
        let mut rng = stream(2, &[]);
        for longest in (0..2000).map(|case| [1, 5, 19, 80, 81, 900][case % 6]) {
            let starts = lanes(|_| 10f64.powf(rng.random_range(-30.0..15.0)));
            let counts = lanes(|_| f64::from(rng.random_range(0..=longest)));
            let expected = lanes(|lane| by_terms(starts[lane], counts[lane]));
            for lane in 0..LANES {
                let error = ln_rising(starts[lane], counts[lane]) - expected[lane];
                assert!(error.abs() < 1e-12 * (1.0 + expected[lane].abs()));
            }
            let product = || {
                vectorised(
                    #[inline(always)]
                    || {
                        let mut product = RisingProduct::default();
                        product.multiply(&starts, &counts);
                        product.multiply(&starts, &counts);
                        product.ln()
                    },
                )
            };
            assert!((product() - 2.0 * expected.iter().sum::<f64>()).abs() < 1e-8);
            assert_same_everywhere(product);
        }
    }

    #[test]
    fn huge_counts_match_log_gamma() {
        use statrs::function::gamma::ln_gamma;
        for (start, count) in [(0.3, 1e6), (50.0, 2e9), (1e7, 1e7)] {
            let expected = ln_gamma(start + count) - ln_gamma(start);
            assert!((ln_rising(start, count) / expected - 1.0).abs() < 1e-13);
        }
    }
}
