//! Logarithms and exponentials that vectorise, which the system's do not.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this rounds a small number to a whole one and leaves that in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
pub(super) const ROUNDER_SINGLE: f32 = (3u32 << 22) as f32;

/// ln 2 in two parts, the first so short that its products with exponents are exact.
const LN_2_HEAD: f64 = f64::from_bits(LN_2.to_bits() & !0xffff_ffff);
const LN_2_TAIL: f64 = (LN_2 - LN_2_HEAD) + 2.319_046_813_846_299_6e-17;

/// 1/1, 1/3, 1/5, ...: the series of atanh(s)/s in s².
const ODD_RECIPROCALS: [f64; 10] = {
    let mut terms = [0.0; 10];
    let mut power = 0;
    while power < terms.len() {
        terms[power] = 1.0 / (2 * power + 1) as f64;
        power += 1;
    }
    terms
};

const RECIPROCAL_FACTORIALS: [f64; 13] = {
    let mut terms = [1.0; 13];
    let mut power = 1;
    while power < terms.len() {
        terms[power] = terms[power - 1] / power as f64;
        power += 1;
    }
    terms
};

/// The coefficients go from the constant term up. Horner's rule takes them in pairs, which halves
/// the chain of operations that must wait for each other.
#[inline(always)]
pub(super) fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    let last = (coefficients.len() - 1) / 2 * 2;
    let mut sum = coefficients[last];
    if last + 1 < coefficients.len() {
        sum += x * coefficients[last + 1];
    }
    for pair in (0..last / 2).rev() {
        sum = sum * (x * x) + (coefficients[2 * pair] + x * coefficients[2 * pair + 1]);
    }
    sum
}

#[inline(always)]
fn polynomial_single(x: f32, coefficients: &[f64]) -> f32 {
    let mut sum = coefficients[coefficients.len() - 1] as f32;
    for power in (0..coefficients.len() - 1).rev() {
        sum = sum * x + coefficients[power] as f32;
    }
    sum
}

/// The largest multiple of `unit`, a small power of two, in a whole number.
#[inline(always)]
pub(super) fn round_down(whole: f64, unit: f64) -> f64 {
    (whole - (unit - 1.0) / 2.0 + unit * ROUNDER) - unit * ROUNDER
}

/// Splits x into m × 2ᵉ with m within a factor √2 of 1, and returns (m, e).
#[inline(always)]
pub(super) fn split_exponent(x: f64) -> (f64, f64) {
    let shifted = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let mantissa = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(ROUNDER.to_bits() + (shifted >> 52)) - (ROUNDER + 1023.0);
    (mantissa, exponent)
}

/// The logarithm of a finite number that is not negative. Zero gives about −709.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let (mantissa, exponent) = split_exponent(x);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    2.0 * ratio * polynomial(ratio * ratio, &ODD_RECIPROCALS) + exponent * LN_2
}

/// ln(1 + x), accurate for small x.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let rounded = 1.0 + x;
    ln(rounded) + (x - (rounded - 1.0)) / rounded
}

/// The exponential of a number up to 709. Below −708 it is 0.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let rounded = x * LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let rest = (x - exponent * LN_2_HEAD) - exponent * LN_2_TAIL;
    let scale = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    if x < -708.0 { 0.0 } else { polynomial(rest, &RECIPROCAL_FACTORIALS) * scale }
}

/// [`ln`] in single precision, for random draws.
#[inline(always)]
pub(super) fn ln_single(x: f32) -> f32 {
    let lowest = (FRAC_1_SQRT_2 as f32).to_bits();
    let shifted = x.to_bits() + (1f32.to_bits() - lowest);
    let mantissa = f32::from_bits((shifted & ((1 << 23) - 1)) + lowest);
    let exponent = ((shifted >> 23) as i32 - 127) as f32;
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    2.0 * ratio * polynomial_single(ratio * ratio, &ODD_RECIPROCALS[..4]) + exponent * LN_2 as f32
}

/// [`exp`] in single precision, for random draws. Below −60 it is 0.
#[inline(always)]
pub(super) fn exp_single(x: f32) -> f32 {
    let rounded = x * LOG2_E as f32 + ROUNDER_SINGLE;
    let rest = x - (rounded - ROUNDER_SINGLE) * LN_2 as f32;
    let scale = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    if x < -60.0 { 0.0 } else { polynomial_single(rest, &RECIPROCAL_FACTORIALS[..7]) * scale }
}

/// The sine and cosine of an angle within ±π/2, in single precision.
#[inline(always)]
pub(super) fn sin_cos_single(angle: f32) -> (f32, f32) {
    let terms = &RECIPROCAL_FACTORIALS;
    let odd = [terms[1], terms[3], terms[5], terms[7], terms[9], terms[11]];
    let even = [terms[0], terms[2], terms[4], terms[6], terms[8], terms[10]];
    let square = -angle * angle;
    (angle * polynomial_single(square, &odd), polynomial_single(square, &even))
}

/// The largest entry of a row of whole batches.
#[inline(always)]
pub fn row_maximum(row: &[f64]) -> f64 {
    let mut tops = [f64::MIN; 8];
    for batch in row.chunks_exact(tops.len()) {
        for (top, &entry) in tops.iter_mut().zip(batch) {
            *top = if entry > *top { entry } else { *top };
        }
    }
    tops.into_iter().fold(
        f64::MIN,
        #[inline(always)]
        |top, entry| if entry > top { entry } else { top },
    )
}

pub fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernels::stream;

    #[test]
    fn they_agree_with_the_standard_library() {
        let mut rng = stream(1, &[]);
        for _ in 0..100_000 {
            let power = rng.random_range(-700.0..700.0) * rng.random::<f64>().powi(8);
            let x = f64::exp(power);
            assert!((exp(power) / x - 1.0).abs() < 1e-15, "exp({power})");
            assert!((ln(x) - x.ln()).abs() <= 1e-15 * x.ln().abs(), "ln({x})");
            assert!((ln_1p(x) / x.ln_1p() - 1.0).abs() < 1e-15, "ln_1p({x})");

            let power = rng.random_range(-50f32..5.0);
            assert!((exp_single(power) / power.exp() - 1.0).abs() < 5e-6, "exp({power})");
            let x = power.exp();
            assert!((ln_single(x) - x.ln()).abs() <= 1e-6 * x.ln().abs(), "ln({x})");
            let angle = rng.random_range(-1.57f32..1.57);
            let (sine, cosine) = sin_cos_single(angle);
            assert!((sine - angle.sin()).abs() + (cosine - angle.cos()).abs() < 2e-6);
        }
    }

    #[test]
    fn underflow_gives_zero() {
        assert_eq!([exp(-709.0), exp(-1e300), exp(f64::NEG_INFINITY)], [0.0; 3]);
        assert_eq!([exp_single(-61.0), exp_single(f32::NEG_INFINITY)], [0.0; 2]);
        assert!(ln(0.0) < -708.0);
    }
}
