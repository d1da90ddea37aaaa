//! The model's structure and its parameters.

use std::ops::Range;

use super::spectrum::{COMPONENTS, Weights};
use crate::counts::Hierarchy;

const LARGEST_CORRELATION: f64 = 1.0 - 1e-6;

/// In gene copies. The error of a correlation between reads falls as one over this.
pub const LARGEST_RESOLVED_POOL: f64 = 300.0;

/// In gene copies. The cost of summing over a sample's genotypes grows as the square of this.
const LARGEST_RESOLVED_SAMPLE: f64 = 2000.0;

/// The distribution of a locus's root frequencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// The learnt spectrum for two alleles, and a symmetric Dirichlet for more.
    Free,
    /// A Beta about π for the first of two alleles.
    Focal,
    /// That Beta, held at the uniform distribution.
    Uniform,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub hierarchy: Hierarchy,
    pub root: Root,
    /// The inbreeding coefficient, where it is stated.
    pub inbreeding: Option<f64>,
    /// Gene copies in an individual, which a stated f needs where there are no genotypes.
    pub ploidy: f64,
    /// Gene copies in each population's pool, where the counts are reads.
    pub pool_size: Option<Vec<f64>>,
    /// Whether each unit has a θ of its own. Otherwise those of a level are tied together.
    pub untied: bool,
}

/// One kind of the [`Parameters`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The θs of a tier; the root's is θ_v.
    Theta(usize),
    FocalMean,
    Inbreeding,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// θ_v, the θs of each level, π and f, in that order; see [`Model::span`].
    pub values: Vec<f64>,
    pub spectrum: Weights,
}

impl Parameters {
    pub fn new(values: Vec<f64>) -> Self {
        Self { values, spectrum: [1.0 / COMPONENTS as f64; COMPONENTS] }
    }

    pub fn focal_mean(&self) -> f64 {
        self.values[self.values.len() - 2]
    }

    pub fn inbreeding(&self) -> f64 {
        self.values[self.values.len() - 1]
    }
}

impl Model {
    /// Tier 0 is the root, and tier l is level l of the hierarchy, counted from 1.
    pub fn population_tier(&self) -> usize {
        self.hierarchy.depth()
    }

    /// Each unit's parent in the tier above. The root counts as its own.
    pub fn parents(&self, tier: usize) -> &[usize] {
        if tier == 0 { &[0] } else { self.hierarchy.parents(tier - 1) }
    }

    /// Where a parameter's values are in [`Parameters::values`].
    pub fn span(&self, parameter: Parameter) -> Range<usize> {
        let width = |tier| if self.untied { self.parents(tier).len() } else { 1 };
        let before = |tier| (0..tier).map(width).sum::<usize>();
        let thetas = before(self.population_tier() + 1);
        match parameter {
            Parameter::Theta(tier) => before(tier)..before(tier + 1),
            Parameter::FocalMean => thetas..thetas + 1,
            Parameter::Inbreeding => thetas + 1..thetas + 2,
        }
    }

    /// The precision, (1 − θ)/θ, of each of a tier's units, or the one that they share.
    pub fn precisions(&self, tier: usize, values: &[f64]) -> Vec<f64> {
        values[self.span(Parameter::Theta(tier))]
            .iter()
            .map(|theta| (1.0 - theta) / theta)
            .collect()
    }

    /// The model with a θ for each unit, and its values where each unit has its level's.
    pub fn untie(&self, values: &[f64]) -> (Self, Vec<f64>) {
        let repeat = |(tier, &value): (usize, &f64)| {
            vec![value; if tier > self.population_tier() { 1 } else { self.parents(tier).len() }]
        };
        (
            Self { untied: true, ..self.clone() },
            values.iter().enumerate().flat_map(repeat).collect(),
        )
    }

    /// The correlation that sampling adds between two of a sample's `copies`: two reads may come
    /// from one gene copy, and two gene copies from one inbred individual. Genotypes, where
    /// `paired`, carry the inbreeding themselves.
    pub fn sampling_correlation(&self, population: usize, copies: f64, paired: bool) -> f64 {
        let pool = self.pool_size.as_ref().map(|sizes| sizes[population]);
        let inbred = if paired { 0.0 } else { self.inbred_correlation(pool.unwrap_or(copies)) };
        let same_copy = pool.map_or(0.0, f64::recip);
        (same_copy + (1.0 - same_copy) * inbred).min(LARGEST_CORRELATION)
    }

    fn inbred_correlation(&self, copies: f64) -> f64 {
        let f = self.inbreeding.unwrap_or(0.0);
        (f * ((self.ploidy - 1.0) / (copies - 1.0).max(1.0)).min(1.0)).min(LARGEST_CORRELATION)
    }

    /// The stated f, if the genotypes behind a bare count of so many `copies` are summed over. A
    /// correlation between the copies would give too few doubletons, and θ would rise for that.
    pub fn resolved_inbreeding(&self, copies: f64) -> Option<f64> {
        let f = self.inbreeding?;
        let resolved = f > 0.0 && self.ploidy > 1.0 && copies <= LARGEST_RESOLVED_SAMPLE;
        (resolved && self.pool_size.is_none()).then(|| f.min(LARGEST_CORRELATION))
    }

    /// A small pool's gene copies and their correlation, if it has so many reads that those copies
    /// are modelled themselves. A correlation between the reads would then give too few samples
    /// that lack an allele, and θ would rise to make up for it. The copies must suffice for the
    /// `alleles` that were read in this pool.
    pub fn resolved_pool(
        &self,
        population: usize,
        reads: f64,
        alleles: usize,
    ) -> Option<(u32, f64)> {
        let size = self.pool_size.as_ref()?[population].round();
        let resolved = size <= LARGEST_RESOLVED_POOL
            && reads >= size * (size / 240.0).max(0.5)
            && alleles <= size as usize;
        resolved.then(|| (size as u32, self.inbred_correlation(size)))
    }
}

/// A unit's entry in a list that has one for each unit, or one for all.
#[inline(always)]
pub fn of_unit<T>(entries: &[T], unit: usize) -> &T {
    &entries[unit.min(entries.len() - 1)]
}

/// The precision of a sample whose copies have a further correlation r: 1 − θ′ = (1 − θ)(1 − r).
#[inline(always)]
pub fn sample_precision(precision: f64, correlation: f64) -> f64 {
    precision * (1.0 - correlation) / (1.0 + precision * correlation)
}
