//! The weights of a mixture whose first component is neutral, and each locus's posterior.

use std::array::from_fn;

use rustc_hash::FxHashMap;

use crate::kernels::{exp, vectorised};

/// The prior holds this many independent neutral loci.
const NEUTRAL_LOCI: f64 = 49.0;

/// What is assumed of a component.
#[derive(Clone, Copy)]
pub struct Prior {
    /// The number of its loci that the prior holds.
    pub loci: f64,
    /// What each of its loci in the data counts for. Below 1, this empties a component that can
    /// hardly be told from the neutral one.
    pub credit: f64,
}

/// Rows of log-likelihoods as likelihoods over the row's largest. None is 0.
pub fn scaled_likelihoods<const N: usize>(mut logs: Vec<f64>) -> Vec<[f64; N]> {
    for row in logs.chunks_exact_mut(N) {
        let largest = row.iter().fold(f64::MIN, |most, &log| if log > most { log } else { most });
        row.iter_mut().for_each(|log| *log = (*log - largest).max(-650.0));
    }
    vectorised(
        #[inline(always)]
        || logs.iter_mut().for_each(|log| *log = exp(*log)),
    );
    logs.chunks_exact(N).map(|row| from_fn(|kind| row[kind])).collect()
}

#[inline(always)]
fn chances<const N: usize>(weights: &[f64; N], likelihoods: &[f64; N]) -> [f64; N] {
    let joint: [f64; N] = from_fn(|kind| weights[kind] * likelihoods[kind]);
    let scale = joint.iter().sum::<f64>().recip();
    joint.map(|joint| joint * scale)
}

/// How the loci depend on each other.
pub struct Dependence {
    /// Each locus's block.
    pub blocks: Vec<usize>,
    /// The number of loci that are worth one independent locus.
    pub design_effect: f64,
}

pub struct Mixture<'a, const N: usize> {
    /// The expected number of loci in each component.
    pub members: [f64; N],
    likelihoods: Vec<[f64; N]>,
    blocks: &'a [usize],
    weights: [f64; N],
    /// For each block that has a notable locus, the weights that the other blocks give it.
    held_out: FxHashMap<usize, [f64; N]>,
}

impl<'a, const N: usize> Mixture<'a, N> {
    /// By EM, given the prior of each component but the neutral one. Each outlier counts `recount`
    /// times. A rise is kept out of EM, where it would feed on itself.
    pub fn new(
        likelihoods: Vec<[f64; N]>,
        Dependence { blocks, design_effect }: &'a Dependence,
        prior: fn(usize) -> Prior,
        recount: f64,
    ) -> Self {
        let [mut held, mut credits] = [[NEUTRAL_LOCI * design_effect; N], [1.0; N]];
        for kind in 1..N {
            held[kind] = prior(kind).loci * design_effect;
            credits[kind] = prior(kind).credit * recount.min(1.0);
        }
        // Where no Bayes factor is large the chances are linear in them, so such loci are averaged.
        let (mut notable, mut plain) = (Vec::new(), [1e-9; N]);
        for (row, &block) in likelihoods.iter().zip(blocks) {
            if row[0] < 0.25 {
                notable.push((row, block));
            } else {
                let scale = row[0].recip();
                plain = from_fn(|kind| plain[kind] + row[kind] * scale);
            }
        }
        let mut members = held;
        members[0] = likelihoods.len() as f64;
        for _ in 0..500 {
            let weights = from_fn(|kind| held[kind] + credits[kind] * members[kind]);
            let mut next = chances(&weights, &plain).map(|chance| chance * plain[0]);
            for (row, _) in &notable {
                next.iter_mut().zip(chances(&weights, row)).for_each(|(sum, one)| *sum += one);
            }
            let before = std::mem::replace(&mut members, next);
            if next.iter().zip(before).all(|(a, b)| (a - b).abs() < 2e-3 * (a + design_effect)) {
                break;
            }
        }

        // A block's own outliers are taken from its weights, so that it cannot vouch for itself.
        credits[1..].iter_mut().for_each(|credit| *credit *= recount.max(1.0));
        let weights = from_fn(|kind| held[kind] + credits[kind] * members[kind]);
        let mut held_out = FxHashMap::default();
        for (row, block) in notable {
            let (own, rest) = (chances(&weights, row), held_out.entry(block).or_insert(weights));
            (1..N).for_each(|k| rest[k] = (rest[k] - credits[k] * own[k]).max(held[k]));
        }
        Self { members, likelihoods, blocks, weights, held_out }
    }

    pub fn outliers(&self) -> f64 {
        self.members[1..].iter().sum()
    }

    fn weights_for(&self, locus: usize) -> &[f64; N] {
        self.held_out.get(&self.blocks[locus]).unwrap_or(&self.weights)
    }

    /// Of the locus at this place among the likelihoods.
    pub fn posterior(&self, locus: usize) -> [f64; N] {
        chances(self.weights_for(locus), &self.likelihoods[locus])
    }

    /// The posterior odds and the Bayes factor of the components from `first` on, against the rest.
    pub fn contrast(&self, locus: usize, first: usize) -> (f64, f64) {
        let weights = self.weights_for(locus);
        let ratio = |terms: [f64; N]| {
            terms[first..].iter().sum::<f64>() / terms[..first].iter().sum::<f64>()
        };
        let odds = ratio(from_fn(|kind| weights[kind] * self.likelihoods[locus][kind]));
        (odds, odds / ratio(*weights))
    }
}

/// For each locus, the mean chance of a false call among those that are at least as good.
pub fn q_values(false_chances: &[f64]) -> Vec<f64> {
    // Numbers that are not negative are ordered as their bits are.
    let mut ranked: Vec<_> = false_chances.iter().map(|x| x.to_bits()).zip(0usize..).collect();
    ranked.sort_unstable_by_key(|entry| entry.0);
    let (mut q, mut sum, mut count) = (vec![0.0; ranked.len()], 0.0, 0.0);
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        sum += tied.len() as f64 * f64::from_bits(tied[0].0);
        count += tied.len() as f64;
        tied.iter().for_each(|&(_, locus)| q[locus] = (sum / count).min(1.0));
    }
    q
}

/// The mean of some values, given the logarithms of their weights.
pub fn posterior_mean(values: &[f64], logs: &[f64]) -> f64 {
    let largest = logs.iter().copied().fold(f64::MIN, f64::max);
    let chances = logs.iter().map(|log| (log - largest).exp());
    chances.clone().zip(values).map(|(chance, value)| chance * value).sum::<f64>()
        / chances.sum::<f64>()
}
