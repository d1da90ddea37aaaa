//! One chain's unobserved counts and frequencies at a tile, and the way up the hierarchy.

use std::borrow::Cow;

use super::layout::{batches, gather, gather_all, scatter_add};
use super::root::{ByComponent, RootTable};
use super::tile::Tile;
use crate::fst::model::{of_unit, sample_precision};
use crate::fst::spectrum::Weights as Spectrum;
use crate::fst::{Model, Parameter};
use crate::kernels::{
    LANES, LaneStream, Lanes, RisingProduct, Stream, lanes, ln_rising, vectorised,
};

/// The distinct sample sizes of a tier, and how many samples have each.
#[derive(Default)]
pub struct Totals {
    copies: Vec<Lanes>,
    correlation: Vec<Lanes>,
    samples: Vec<Lanes>,
}

impl Totals {
    /// From each sample's total and its sampling correlation.
    pub fn new(samples: impl Iterator<Item = (f64, f64)>) -> Self {
        const SMALL: usize = 1024;
        let mut small = [0u32; SMALL];
        let mut others = Vec::new();
        for (total, correlation) in samples {
            if correlation == 0.0 && total < SMALL as f64 {
                small[total as u16 as usize] += 1;
            } else {
                others.push([total, correlation, 1.0]);
            }
        }
        let small = (1..SMALL)
            .filter(|&total| small[total] > 0)
            .map(|total| [total as f64, 0.0, small[total].into()]);
        others.extend(small);
        let column = |field: usize| batches(others.iter().map(|entry| entry[field]));
        Self { copies: column(0), correlation: column(1), samples: column(2) }
    }

    /// The logarithm of the Dirichlet-multinomials' divisors.
    #[inline(always)]
    pub fn log_divisor(&self, precision: f64) -> f64 {
        let mut divisor = [0.0; LANES];
        for ((copies, correlation), samples) in
            self.copies.iter().zip(&self.correlation).zip(&self.samples)
        {
            for lane in 0..LANES {
                let precision = sample_precision(precision, correlation[lane]);
                divisor[lane] += samples[lane] * ln_rising(precision, copies[lane]);
            }
        }
        divisor.iter().sum()
    }
}

#[derive(Default)]
pub struct Tier {
    /// By cell. Empty for populations whose counts are the data themselves.
    pub counts: Vec<Lanes>,
    /// By cell. Empty for populations whose frequencies no later step needs.
    pub frequency: Vec<Lanes>,
    /// By cell: its parent's frequency, copied for quick reading. Empty at the root.
    pub parent_frequency: Vec<Lanes>,
    totals: Totals,
}

pub struct Latent {
    pub tiers: Vec<Tier>,
    pub rng: LaneStream,
    /// Each locus's likelihood under each component of the spectrum, and how many loci drew each.
    pub root_likelihoods: Vec<ByComponent>,
    pub members: Spectrum,
}

impl Latent {
    /// Gives each unit the counts of its pooled populations, from which to draw its first frequencies.
    pub fn new(tile: &Tile, model: &Model, rng: Stream) -> Self {
        let mut tiers: Vec<_> = tile.tiers.iter().map(|_| Tier::default()).collect();
        let latent_tiers = model.population_tier() + usize::from(tile.pairing.is_some());
        for (tier, cells) in tiers.iter_mut().zip(&tile.tiers).take(latent_tiers) {
            tier.counts = cells.copies.clone();
            tier.frequency = vec![[0.0; LANES]; cells.copies.len()];
        }
        if tile.has_unseen_copies() {
            let counts = &mut tiers[model.population_tier()].counts;
            counts.clone_from(&tile.populations().copies);
            tile.pools.iter().for_each(|pool| pool.start(counts.as_flattened_mut()));
            tile.inbred.iter().for_each(|sample| sample.start(counts.as_flattened_mut()));
        }
        let mut latent = Self {
            tiers,
            rng: LaneStream::new(rng),
            root_likelihoods: Vec::new(),
            members: Spectrum::default(),
        };
        latent.tally_totals(tile, model, model.population_tier());
        latent
    }

    pub fn counts<'a>(&'a self, tile: &'a Tile, tier: usize) -> &'a [Lanes] {
        let drawn = &self.tiers[tier].counts;
        if drawn.is_empty() { &tile.tiers[tier].copies } else { drawn }
    }

    /// Each sample's counts, summed over alleles.
    pub fn sample_totals(&self, tile: &Tile, model: &Model, tier: usize) -> Vec<f64> {
        let mut totals = vec![0.0; model.parents(tier).len() * tile.loci.len()];
        for (samples, counts) in tile.tiers[tier].sample.iter().zip(self.counts(tile, tier)) {
            scatter_add(&mut totals, samples, counts);
        }
        totals
    }

    pub fn tally_totals(&mut self, tile: &Tile, model: &Model, tier: usize) {
        let correlations = tile.correlation_at(tier).iter().copied().chain(std::iter::repeat(0.0));
        let totals = self.sample_totals(tile, model, tier);
        self.tiers[tier].totals = Totals::new(totals.into_iter().zip(correlations));
    }

    fn weights<'a>(
        &'a self,
        tile: &'a Tile,
        model: &Model,
        tier: usize,
        values: &[f64],
    ) -> Weights<'a> {
        let cells = &tile.tiers[tier];
        let parent_frequency = if tier == 0 {
            let mut means = Vec::new();
            gather_all(
                &tile.root_means(model.root, values[values.len() - 2]),
                &cells.parent,
                &mut means,
            );
            Cow::Owned(means)
        } else {
            Cow::Borrowed(&self.tiers[tier].parent_frequency[..])
        };
        let (precisions, correlation) = (model.precisions(tier, values), tile.correlation_at(tier));
        let mut by_sample = Vec::new();
        if precisions.len() > 1 || !correlation.is_empty() {
            for unit in 0..model.parents(tier).len() {
                by_sample.resize((unit + 1) * tile.loci.len(), *of_unit(&precisions, unit));
            }
            for (precision, &correlation) in by_sample.iter_mut().zip(correlation) {
                *precision = sample_precision(*precision, correlation);
            }
        }
        Weights { precision: precisions[0], parent_frequency, by_sample, sample: &cells.sample }
    }

    /// The terms of the log-likelihood that hold `parameter`: for a θ, the Dirichlet-multinomial of
    /// its tier's counts given their parents' frequencies. The tier's θs must be tied.
    pub fn log_likelihood(
        &self,
        tile: &Tile,
        model: &Model,
        parameter: Parameter,
        values: &[f64],
    ) -> f64 {
        let Some(tier) = tier_of(tile, model, parameter) else {
            return self.pairing_log_likelihood(tile, parameter, values, None);
        };
        let weights = self.weights(tile, model, tier, values);
        let (counts, totals) = (self.counts(tile, tier), &self.tiers[tier].totals);
        vectorised(
            #[inline(always)]
            || {
                let mut product = RisingProduct::default();
                for (batch, counts) in counts.iter().enumerate() {
                    product.multiply(&weights.of(batch), counts);
                }
                product.ln() - totals.log_divisor(weights.precision)
            },
        )
    }

    /// The same for any θs, by unit and then by locus.
    pub fn log_likelihood_by_sample(
        &self,
        tile: &Tile,
        model: &Model,
        parameter: Parameter,
        values: &[f64],
    ) -> Vec<f64> {
        let Some(tier) = tier_of(tile, model, parameter) else {
            let mut by_sample = vec![0.0; model.hierarchy.populations() * tile.loci.len()];
            self.pairing_log_likelihood(tile, parameter, values, Some(&mut by_sample));
            return by_sample;
        };
        let mut by_sample = self.sample_totals(tile, model, tier);
        let weights = self.weights(tile, model, tier, values);
        let mut precisions = weights.by_sample.clone();
        precisions.resize(by_sample.len(), weights.precision);
        vectorised(
            #[inline(always)]
            || {
                for (total, &precision) in by_sample.iter_mut().zip(&precisions) {
                    *total = -ln_rising(precision, *total);
                }
                for (batch, counts) in self.counts(tile, tier).iter().enumerate() {
                    let mut product = RisingProduct::default();
                    product.multiply(&weights.of(batch), counts);
                    scatter_add(&mut by_sample, &tile.tiers[tier].sample[batch], &product.logs());
                }
            },
        );
        by_sample
    }

    fn pairing_log_likelihood(
        &self,
        tile: &Tile,
        parameter: Parameter,
        values: &[f64],
        by_sample: Option<&mut [f64]>,
    ) -> f64 {
        let (Some(pairing), Parameter::Inbreeding) = (&tile.pairing, parameter) else { return 0.0 };
        let frequency = &self.tiers[self.tiers.len() - 1].frequency;
        pairing.log_likelihood(tile, frequency, values[values.len() - 1], by_sample)
    }

    pub fn weigh_components(&mut self, tile: &Tile, table: &RootTable) {
        let mut counts = vec![0.0; tile.slab()];
        for (slots, drawn) in tile.tiers[0].slot.iter().zip(&self.tiers[0].counts) {
            scatter_add(&mut counts, slots, drawn);
        }
        self.root_likelihoods = table.likelihoods(&counts);
    }

    /// Draws the populations' counts of independent gene copies from their genotypes.
    pub fn unpair(&mut self, tile: &Tile, model: &Model, f: f64) {
        if let Some(pairing) = &tile.pairing {
            let tier = &mut self.tiers[model.population_tier()];
            pairing.unpair(tile, &tier.frequency, f, &mut tier.counts, &mut self.rng);
            self.tally_totals(tile, model, model.population_tier());
        }
    }

    /// Draws a tier's tables, and sums them over siblings into the counts of the tier above.
    pub fn ascend(&mut self, tile: &Tile, model: &Model, tier: usize, values: &[f64]) {
        if tier == model.population_tier() && tile.has_unseen_copies() {
            let weights = self.weights(tile, model, tier, values);
            let weights: Vec<_> =
                (0..weights.sample.len()).map(|batch| weights.of(batch)).collect();
            let counts = self.tiers[tier].counts.as_flattened_mut();
            for pool in &tile.pools {
                pool.update(counts, weights.as_flattened(), &mut self.rng.scalar);
            }
            let precisions = model.precisions(tier, values);
            for sample in &tile.inbred {
                sample.update(counts, weights.as_flattened(), &precisions, &mut self.rng.scalar);
            }
            if !tile.inbred.is_empty() {
                self.tally_totals(tile, model, tier);
            }
        }
        let mut above = std::mem::take(&mut self.tiers[tier - 1].counts);
        above.fill([0.0; LANES]);
        let mut rng = self.rng.clone();
        let weights = self.weights(tile, model, tier, values);
        vectorised(
            #[inline(always)]
            || {
                for (batch, counts) in self.counts(tile, tier).iter().enumerate() {
                    let tables = rng.draw_tables(&weights.of(batch), counts);
                    scatter_add(above.as_flattened_mut(), &tile.tiers[tier].parent[batch], &tables);
                }
            },
        );
        (self.rng, self.tiers[tier - 1].counts) = (rng, above);
        self.tally_totals(tile, model, tier - 1);
    }
}

/// The tier whose counts depend on a parameter at this tile.
fn tier_of(tile: &Tile, model: &Model, parameter: Parameter) -> Option<usize> {
    match parameter {
        Parameter::Theta(0) | Parameter::FocalMean => (!tile.has_spectrum(model)).then_some(0),
        Parameter::Theta(tier) => Some(tier),
        Parameter::Inbreeding => None,
    }
}

/// Each cell's Dirichlet weight: the precision times its parent's frequency.
struct Weights<'a> {
    precision: f64,
    parent_frequency: Cow<'a, [Lanes]>,
    /// Each sample's own precision. Empty if they are all alike.
    by_sample: Vec<f64>,
    sample: &'a [Lanes<u32>],
}

impl Weights<'_> {
    #[inline(always)]
    fn of(&self, batch: usize) -> Lanes {
        let frequency = &self.parent_frequency[batch];
        if self.by_sample.is_empty() {
            return lanes(
                #[inline(always)]
                |lane| self.precision * frequency[lane],
            );
        }
        let precision = gather(&self.by_sample, &self.sample[batch]);
        lanes(
            #[inline(always)]
            |lane| precision[lane] * frequency[lane],
        )
    }
}
