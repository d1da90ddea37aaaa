//! How far linkage widens the sampling variance of the distances between populations.

use ndarray::{Array1, Array2, Axis, arr2};
use rayon::prelude::*;

use super::distances::Distances;
use super::locus_terms::LocusTerms;
use super::sampled_counts::SampledCounts;
use crate::statistics::blocks::Blocks;
use crate::statistics::spread::{Spread, ratio_influence};
use crate::{Monitor, Result};

/// Averaging over pairs makes up for few blocks, and long ones miss less of the linkage.
const MOST_BLOCKS: usize = 40;
/// The share of the effect that is added for linkage across the ends of blocks, whose neighbours
/// may keep some correlation.
const PAST_BLOCKS: f64 = 0.15;
/// The pairs on which the effect is measured: so many for each population, and so many in all.
const NEIGHBOURS: usize = 4;
const MOST_PAIRS: usize = 128;

/// The variance of a distance over blocks, relative to that over single loci, and at least 1.
/// It is averaged over close pairs, whose distances are mostly sampling error.
pub(super) fn design_effect(
    samples: &SampledCounts,
    distances: &Distances,
    blocks: Blocks,
    monitor: &Monitor,
) -> Result<f64> {
    let Distances { squared, variances, .. } = distances;
    let ratio = |one: usize, other: usize| {
        (squared[(one, other)] / (variances[one] + variances[other])).max(1.0)
    };
    let with_neighbours = |one: usize| {
        let mut others: Vec<_> = (0..variances.len()).filter(|&other| other != one).collect();
        others.sort_by(|&first, &second| ratio(one, first).total_cmp(&ratio(one, second)));
        others.into_iter().take(NEIGHBOURS).map(move |other| (one, other))
    };
    let stride = (variances.len() * NEIGHBOURS).div_ceil(MOST_PAIRS);
    let pairs: Vec<_> = (0..variances.len()).step_by(stride).flat_map(with_neighbours).collect();

    let sum_block = |loci: &Vec<usize>| {
        let (mut terms, mut sums) = (LocusTerms::default(), Array2::zeros((pairs.len(), 5)));
        for &locus in loci {
            monitor.check()?;
            terms.fill(samples, locus);
            for (&(one, other), mut sums) in pairs.iter().zip(sums.rows_mut()) {
                let [x, h] = terms.of_pair(one, other);
                sums.iter_mut().zip([x, h, x * x, x * h, h * h]).for_each(|(sum, add)| *sum += add);
            }
        }
        Ok(sums)
    };
    let members = blocks.joined(MOST_BLOCKS).members();
    let sums: Vec<Array2<f64>> = members.par_iter().map(sum_block).collect::<Result<_>>()?;
    let (mut effects, mut weights) = (0.0, 0.0);
    for (pair, &(one, other)) in pairs.iter().enumerate() {
        let by_block = |term: usize| sums.iter().map(|sums| sums[(pair, term)]).collect();
        if let Some(effect) = effect_on_pair([0, 1, 2, 3, 4].map(by_block)) {
            let weight = ratio(one, other).powi(-4);
            (effects, weights) = (effects + weight * effect, weights + weight);
        }
    }
    let excess = if effects > weights { effects / weights - 1.0 } else { 0.0 };
    Ok(1.0 + excess * (1.0 + PAST_BLOCKS))
}

/// From each block's Σx, Σh, Σx², Σxh and Σh², for distances x and diversities h. As far as the
/// blocks are too few to show their spread, each counts as one locus.
fn effect_on_pair([x, h, xx, xh, hh]: [Array1<f64>; 5]) -> Option<f64> {
    let (ratio, influence) = ratio_influence(x.as_slice()?, h.as_slice()?);
    let over_loci = (xx.sum() - 2.0 * ratio * xh.sum() + ratio * ratio * hh.sum())
        / (h.sum().powi(2) - hh.sum());
    let loci_per_block = h.pow2().sum() / hh.sum();
    let over_blocks = Spread::new(influence.insert_axis(Axis(1)).view(), h.as_slice()?)
        .moderated(arr2(&[[over_loci * loci_per_block]]).view());
    // The spread is itself uncertain, as in Student's t.
    let effect = over_blocks.covariance[(0, 0)] / over_loci * (1.0 + 2.0 / over_blocks.freedom);
    // Loci that all agree leave no scatter to compare.
    let effect = if over_loci > 1e-12 * ratio * ratio { effect } else { loci_per_block };
    effect.is_finite().then(|| effect.min(loci_per_block))
}
