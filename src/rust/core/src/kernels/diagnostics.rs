//! Rank-normalised split R-hat, and bulk and tail effective sample sizes (Vehtari et al. 2021).

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use statrs::distribution::{ContinuousCDF, Normal};

/// Chains have converged only with an R-hat below this.
pub const RHAT_LIMIT: f64 = 1.01;

/// Each is NaN for a constant, and for draws with a NaN.
#[derive(Clone, Copy, Debug)]
pub struct Diagnostics {
    pub rhat: f64,
    pub ess_bulk: f64,
    pub ess_tail: f64,
}

/// The quantile of sorted values, interpolated as R does by default.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + place.fract() * (above - below)
}

pub fn sorted<'a>(values: impl IntoIterator<Item = &'a f64>) -> Vec<f64> {
    // Valgrind takes the code that `collect()` gives for a strided view to read unset memory.
    let mut order = Vec::new();
    values.into_iter().for_each(|&value| order.push(value));
    order.sort_unstable_by(f64::total_cmp);
    order
}

impl Diagnostics {
    /// From chains × draws.
    pub fn new(draws: ArrayView2<f64>) -> Self {
        if draws.iter().any(|draw| draw.is_nan()) {
            return Self { rhat: f64::NAN, ess_bulk: f64::NAN, ess_tail: f64::NAN };
        }
        let (order, half) = (sorted(draws), draws.ncols() / 2);
        let halves = Array2::from_shape_fn((2 * draws.nrows(), half), |(chain, draw)| {
            draws[[chain / 2, draw + chain % 2 * (draws.ncols() - half)]]
        });
        let scores = normal_scores(&halves);
        let folded = normal_scores(&(&halves - quantile(&order, 0.5)).abs());
        let tail = |share| {
            let end = quantile(&order, share);
            effective_size(&halves.mapv(|draw| f64::from(draw <= end)))
        };
        let rhat = |scores| {
            let (within, total) = variances(scores);
            (total / within).sqrt()
        };
        Self {
            rhat: rhat(&scores).max(rhat(&folded)),
            ess_bulk: effective_size(&scores),
            ess_tail: tail(0.05).min(tail(0.95)),
        }
    }
}

/// The normal quantiles of the ranks. Ties share their mean rank.
fn normal_scores(draws: &Array2<f64>) -> Array2<f64> {
    let mut order: Vec<_> = draws.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|one, other| one.0.total_cmp(&other.0));
    let (mut scores, mut before) = (Array1::zeros(order.len()), 0.0);
    for ties in order.chunk_by(|one, other| one.0 == other.0) {
        let rank = before + (ties.len() + 1) as f64 / 2.0;
        let score = Normal::standard().inverse_cdf((rank - 0.375) / (order.len() as f64 + 0.25));
        ties.iter().for_each(|&(_, at): &(f64, usize)| scores[at] = score);
        before += ties.len() as f64;
    }
    scores.into_shape_with_order(draws.dim()).expect("as many scores")
}

/// The mean variance within chains, and the variance of all draws.
fn variances(chains: &Array2<f64>) -> (f64, f64) {
    let length = chains.ncols() as f64;
    let within = chains.var_axis(Axis(1), 1.0).sum() / chains.nrows() as f64;
    (within, within * (length - 1.0) / length + (chains.sum_axis(Axis(1)) / length).var(1.0))
}

/// By Geyer's initial monotone sequence.
fn effective_size(chains: &Array2<f64>) -> f64 {
    let ((within, total), length) = (variances(chains), chains.ncols());
    if total.is_nan() || total <= 0.0 {
        return f64::NAN;
    }
    let centred = chains - &(chains.sum_axis(Axis(1)) / length as f64).insert_axis(Axis(1));
    let correlation = |lag: usize| {
        let products = centred
            .rows()
            .into_iter()
            .map(|row| row.slice(s![lag..]).dot(&row.slice(s![..length - lag])));
        1.0 - (within - products.sum::<f64>() / chains.len() as f64) / total
    };
    let (mut lag, mut even, mut pair) = (0, 1.0, 1.0 + correlation(1));
    let (mut time, mut least) = (-1.0, f64::INFINITY);
    while lag + 5 < length && pair > 0.0 {
        least = least.min(pair);
        (time, lag) = (time + 2.0 * least, lag + 2);
        even = correlation(lag);
        pair = even + correlation(lag + 1);
    }
    time += if pair >= 0.0 { even } else { even.max(0.0) };
    chains.len() as f64 / time.max(1.0 / (chains.len() as f64).log10())
}
