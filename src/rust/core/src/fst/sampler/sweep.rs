//! The sweep over all loci. Whoever runs it decides what happens to the parameters on the way.

use ndarray::{Array1, Array2, s};
use rand::RngExt;
use rayon::prelude::*;

use super::diversity::{FrequencySums, frequency_sums};
use super::latent::Latent;
use super::layout::group_loci;
use super::root::{RootTable, draw_weights, shift_weights};
use super::tile::Tile;
use crate::fst::scale::Scale;
use crate::fst::{Model, Panel, Parameter, Parameters};
use crate::kernels::{LANES, Stream, stream};
use crate::{Monitor, Result};

/// Sweeps that bring the frequencies to their posterior at given parameters.
const SETTLING_SWEEPS: usize = 12;

/// Updates of the root in each sweep. It mixes worst, and is cheap where its children are not the
/// populations themselves.
const ROOT_ROUNDS: usize = 3;

/// A panel's variable loci, laid out for sweeping.
pub struct Tiles<'a> {
    pub model: &'a Model,
    panel: &'a Panel,
    tiles: Vec<Tile>,
    root_table: RootTable,
    pub monitor: &'a Monitor,
}

/// The parameters and all that is unobserved.
pub struct State<'a> {
    pub data: &'a Tiles<'a>,
    pub parameters: Parameters,
    latents: Vec<Latent>,
    pub rng: Stream,
    /// Whether tiles go to other threads, which pays only if those have no chain of their own.
    parallel: bool,
}

/// Sums over draws of each block's scores. By Fisher's identity, their posterior means are those of
/// the marginal likelihood. A draw is weighted by θ (1 − θ), the Stein kernel of a Beta
/// distribution, because next to a bound the plain scores have no finite variance.
#[derive(Clone)]
pub struct Scores {
    /// Blocks × values.
    pub sums: Array2<f64>,
    pub weights: Array1<f64>,
}

impl Scores {
    pub fn zeros(blocks: usize, values: usize) -> Self {
        Self { sums: Array2::zeros((blocks, values)), weights: Array1::zeros(values) }
    }

    pub fn means(self) -> Array2<f64> {
        self.sums / (self.weights + f64::MIN_POSITIVE)
    }
}

/// Is called where a parameter can be updated, and told whether that is its first turn in the sweep.
pub type Visitor<'v, 'a> = &'v mut dyn FnMut(&mut State<'a>, Parameter, bool) -> Result<()>;

impl<'a> Tiles<'a> {
    pub fn new(panel: &'a Panel, model: &'a Model, monitor: &'a Monitor) -> Result<Self> {
        let tile = |loci| monitor.check().map(|()| Tile::new(panel, model, loci));
        let tiles = group_loci(panel).into_par_iter().map(tile).collect::<Result<_>>()?;
        Ok(Self { model, panel, tiles, root_table: RootTable::new(), monitor })
    }

    pub fn len(&self) -> usize {
        self.tiles.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tiles.is_empty()
    }
}

impl<'a> State<'a> {
    /// State `number` of so many that run side by side.
    pub fn new(
        data: &'a Tiles<'a>,
        parameters: Parameters,
        seed: u64,
        (number, of): (usize, usize),
    ) -> Result<Self> {
        let latent =
            |(at, tile)| Latent::new(tile, data.model, stream(seed, &[number as u64, at as u64]));
        let latents = data.tiles.iter().enumerate().map(latent).collect();
        let parallel = rayon::current_num_threads() > of && data.tiles.len() > 4;
        let mut state =
            Self { data, parameters, latents, rng: stream(seed, &[number as u64]), parallel };
        state.descend(state.drawn_tiers(false))?;
        Ok(state)
    }

    pub fn settle(&mut self) -> Result<()> {
        (0..SETTLING_SWEEPS).try_for_each(|_| self.sweep_held(false).map(drop))
    }

    fn for_tiles<T: Send>(
        &mut self,
        step: impl Fn(&mut Latent, &Tile, &Parameters) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (data, parameters) = (self.data, &self.parameters);
        let step = |(latent, tile)| data.monitor.check().map(|()| step(latent, tile, parameters));
        if self.parallel {
            return self
                .latents
                .par_iter_mut()
                .zip(&data.tiles)
                .with_min_len(2)
                .map(step)
                .collect();
        }
        self.latents.iter_mut().zip(&data.tiles).map(step).collect()
    }

    /// The terms of the log-likelihood that hold a parameter with one value.
    pub fn log_likelihood(&mut self, parameter: Parameter, values: &[f64]) -> Result<f64> {
        let model = self.data.model;
        Ok(self
            .for_tiles(|latent, tile, _| latent.log_likelihood(tile, model, parameter, values))?
            .iter()
            .sum())
    }

    /// Gives `add` the same terms one by one, with their block and the position of their value.
    pub fn for_terms(
        &mut self,
        parameter: Parameter,
        values: &[f64],
        mut add: impl FnMut(usize, usize, f64),
    ) -> Result<()> {
        let (data, span) = (self.data, self.data.model.span(parameter));
        let terms = self.for_tiles(|latent, tile, _| {
            latent.log_likelihood_by_sample(tile, data.model, parameter, values)
        })?;
        for (terms, tile) in terms.iter().zip(&data.tiles) {
            for (unit, terms) in terms.chunks(tile.loci.len()).enumerate() {
                let position = span.start + unit.min(span.len() - 1);
                tile.loci
                    .iter()
                    .zip(terms)
                    .for_each(|(&locus, &term)| add(data.panel.blocks[locus], position, term));
            }
        }
        Ok(())
    }

    /// Adds to `scores` the derivatives on the scale, given all that is unobserved.
    pub fn add_scores(
        &mut self,
        parameter: Parameter,
        scale: &Scale,
        scores: &mut Scores,
    ) -> Result<()> {
        let (mut low, mut high) = (self.parameters.values.clone(), self.parameters.values.clone());
        let mut factors = low.clone();
        for at in self.data.model.span(parameter) {
            let (step, weight) = (scale.nudge(at, low[at], 0.02), low[at] * (1.0 - low[at]));
            (low[at], high[at]) = ((low[at] - step).max(low[at] / 2.0), high[at] + step);
            factors[at] = weight / (high[at] - low[at]);
            scores.weights[at] += weight / ((high[at] + low[at]) / 2.0 + scale.floors[at]);
        }
        for (values, sign) in [(low, -1.0), (high, 1.0)] {
            self.for_terms(parameter, &values, |block, at, term| {
                scores.sums[[block, at]] += sign * term * factors[at]
            })?;
        }
        Ok(())
    }

    /// The populations' frequencies are needed only for their sums, or for genotypes.
    fn drawn_tiers(&self, summarise: bool) -> impl Fn(&Tile) -> usize + Sync + use<> {
        let above = self.data.model.population_tier();
        move |tile| above + usize::from(summarise || tile.pairing.is_some())
    }

    /// Draws the frequencies of each tile's first few tiers, and the spectrum.
    fn descend(&mut self, tiers: impl Fn(&Tile) -> usize + Sync) -> Result<Vec<Vec<f32>>> {
        let data = self.data;
        let has_spectrum = data.tiles.iter().any(|tile| tile.has_spectrum(data.model));
        if has_spectrum {
            self.for_tiles(|latent, tile, _| {
                tile.has_spectrum(data.model)
                    .then(|| latent.weigh_components(tile, &data.root_table))
            })?;
            let likelihoods = self.latents.iter().flat_map(|latent| &latent.root_likelihoods);
            shift_weights(likelihoods, &mut self.parameters.spectrum, &mut self.rng);
        }
        let frequencies = self.for_tiles(|latent, tile, parameters| {
            latent.draw_tiers(tile, data.model, &data.root_table, parameters, tiers(tile))
        })?;
        if has_spectrum {
            let members =
                |component| self.latents.iter().map(|latent| latent.members[component]).sum();
            self.parameters.spectrum = draw_weights(members, &mut self.rng);
        }
        Ok(frequencies)
    }

    /// Returns each tile's sums if asked to `summarise`.
    pub fn sweep(&mut self, summarise: bool, visit: Visitor<'_, 'a>) -> Result<Vec<FrequencySums>> {
        let (model, lowest) = (self.data.model, self.data.model.population_tier());
        let ascend = |state: &mut Self, tier: usize| {
            state.for_tiles(|latent, tile, parameters| {
                latent.ascend(tile, model, tier, &parameters.values)
            })
        };
        visit(self, Parameter::Inbreeding, true)?;
        self.for_tiles(|latent, tile, parameters| {
            latent.unpair(tile, model, parameters.inbreeding())
        })?;
        for tier in (1..=lowest).rev() {
            visit(self, Parameter::Theta(tier), true)?;
            ascend(self, tier)?;
        }
        for round in 0..if lowest > 1 { ROOT_ROUNDS } else { 1 } {
            if round > 0 {
                self.descend(|_| 1)?;
                ascend(self, 1)?;
            }
            visit(self, Parameter::Theta(0), round == 0)?;
            visit(self, Parameter::FocalMean, round == 0)?;
        }
        let frequencies = self.descend(self.drawn_tiers(summarise))?;
        let sums = |(frequency, tile): (&Vec<f32>, &Tile)| {
            frequency_sums(frequency, tile.slab(), tile.loci.len())
        };
        Ok(frequencies.iter().zip(&self.data.tiles).filter(|_| summarise).map(sums).collect())
    }

    pub fn sweep_held(&mut self, summarise: bool) -> Result<Vec<FrequencySums>> {
        self.sweep(summarise, &mut |_, _, _| Ok(()))
    }

    /// Alleles × populations: frequencies that drift afresh from a draw of the root, by `model`.
    pub fn drift(&mut self, model: &Model, parameters: &Parameters) -> Result<Array2<f64>> {
        let (data, counts) = (self.data, &self.data.panel.counts);
        let drawn = self.for_tiles(|latent, tile, _| {
            let mut fresh = Latent::new(tile, model, stream(latent.rng.scalar.random(), &[]));
            for (tier, cells) in fresh.tiers.iter_mut().zip(&tile.tiers) {
                tier.counts = vec![[0.0; LANES]; cells.copies.len()];
            }
            fresh.tiers[0].counts.clone_from(&latent.tiers[0].counts);
            fresh.root_likelihoods.clone_from(&latent.root_likelihoods);
            fresh.draw_tiers(tile, model, &data.root_table, parameters, model.population_tier() + 1)
        })?;
        let mut frequencies = Array2::zeros(counts.copies().dim());
        for (drawn, tile) in drawn.iter().zip(&data.tiles) {
            for (at, &locus) in tile.loci.iter().enumerate() {
                for ((allele, population), frequency) in
                    frequencies.slice_mut(s![counts.alleles(locus), ..]).indexed_iter_mut()
                {
                    *frequency =
                        drawn[population * tile.slab() + allele * tile.loci.len() + at].into();
                }
            }
        }
        Ok(frequencies)
    }
}
