//! Chains that can be run on until they have converged.

use std::borrow::Cow;

use ndarray::{Array1, Array2, aview1, s};
use rand::RngExt;
use rayon::prelude::*;

use super::shrinkage::{LOGIT_LIMIT, Phase, Shrinkage, log_logistic};
use super::sweep::{Scores, State, Tiles};
use crate::Result;
use crate::fst::normal::{NormalForm, SUMMARIES};
use crate::fst::scale::Scale;
use crate::fst::{Parameter, Parameters, spectrum};
use crate::kernels::{ScalarUpdate, logistic, logit, stream};

/// Draws between two that add to the scores.
const SCORE_INTERVAL: usize = 8;

/// Sweeps in which the frequencies catch up with an f that was drawn from its prior.
const CATCH_UP_SWEEPS: usize = 12;

/// Sweeps for each draw where no locus is sampled, which makes them almost free.
const BARE_SWEEPS: usize = 4;

/// The posterior that all chains share.
pub struct Target<'a> {
    pub data: &'a Tiles<'a>,
    /// The likelihood of the integrated loci: none, one, or one for each node of an unknown f.
    pub forms: Vec<NormalForm>,
    pub scale: &'a Scale,
    /// The values of fixed parameters, and the middle of the others' starting ranges.
    pub start: Vec<f64>,
    /// Half of each starting range on the logit scale; 0 fixes the value.
    pub spread: Vec<f64>,
    /// Whether f is drawn from its prior and never updated, as dominant markers need.
    pub unknown_inbreeding: bool,
    /// The number of blocks, if their scores are wanted.
    pub scored_blocks: Option<usize>,
}

struct Chain<'a> {
    state: State<'a>,
    updates: Updates,
    draws: usize,
}

struct Updates {
    scalars: Vec<ScalarUpdate>,
    /// For each level, where the θs are untied.
    levels: Vec<Shrinkage>,
    scores: Scores,
}

pub struct Chains<'a> {
    target: &'a Target<'a>,
    chains: Vec<Chain<'a>>,
}

impl<'a> Chains<'a> {
    /// Starts chains apart, and warms them up.
    pub fn new(target: &'a Target<'a>, chains: usize, warm_up: usize, seed: u64) -> Result<Self> {
        target.data.monitor.begin((chains * warm_up) as u64);
        let start = |number| {
            let mut chain = Chain::new(target, seed, (number, chains))?;
            for draw in 0..warm_up {
                chain.draw(
                    target,
                    if 3 * draw < warm_up { Phase::Wandering } else { Phase::Learning },
                )?;
            }
            Ok(chain)
        };
        let chains =
            (0..chains).into_par_iter().with_max_len(1).map(start).collect::<Result<_>>()?;
        Ok(Self { target, chains })
    }

    /// Runs every chain on. A row of a chain's result holds the parameters' values, and then the
    /// [`SUMMARIES`] of tied θs, or each level's σ of untied ones.
    pub fn run(&mut self, draws: usize) -> Result<Vec<Vec<Array1<f64>>>> {
        self.target.data.monitor.begin((self.chains.len() * draws) as u64);
        let run = |chain: &mut Chain| {
            chain.updates.scalars.iter_mut().for_each(|update| update.slice.adapt());
            (0..draws).map(|_| chain.draw(self.target, Phase::Sampling)).collect()
        };
        self.chains.par_iter_mut().with_max_len(1).map(run).collect()
    }

    /// Blocks × values: the sampled loci's scores on the scale, averaged over the posterior.
    pub fn scores(&self) -> Array2<f64> {
        let mut all = self.chains[0].updates.scores.clone();
        for Scores { sums, weights } in self.chains[1..].iter().map(|chain| &chain.updates.scores) {
            all.sums += sums;
            all.weights += weights;
        }
        all.means()
    }
}

impl<'a> Chain<'a> {
    fn new(target: &Target<'a>, seed: u64, place: (usize, usize)) -> Result<Self> {
        let (model, mut rng) = (target.data.model, stream(seed, &[place.0 as u64, u64::MAX]));
        let (mut values, mut scalars) = (target.start.clone(), Vec::new());
        for (value, &spread) in values.iter_mut().zip(&target.spread) {
            scalars.push(ScalarUpdate::new(logit(*value), spread));
            if spread > 0.0 {
                let start = logit(*value) + spread * rng.random_range(-1.0..1.0);
                *value = logistic(start.clamp(1.0 - LOGIT_LIMIT, LOGIT_LIMIT - 1.0));
            }
        }
        let level = |parameter| {
            let free = model.span(parameter).filter(|&unit| target.spread[unit] > 0.0);
            Shrinkage::new(parameter, free.collect(), &values, &target.spread)
        };
        let untied = (1..=model.population_tier()).filter(|_| model.untied);
        let levels = untied.map(Parameter::Theta).map(level).collect();
        let scores = Scores::zeros(target.scored_blocks.unwrap_or(0), values.len());
        let mut state = State::new(target.data, Parameters::new(values), seed, place)?;
        // The frequencies should start apart too.
        (0..2).try_for_each(|_| state.sweep_held(false).map(drop))?;
        Ok(Self { state, updates: Updates { scalars, levels, scores }, draws: 0 })
    }

    fn draw(&mut self, target: &Target, phase: Phase) -> Result<Array1<f64>> {
        let mut sweeps = if target.data.is_empty() { BARE_SWEEPS } else { 1 };
        let mut form = target.forms.first().map(Cow::Borrowed);
        if target.unknown_inbreeding {
            let f = self.state.rng.random();
            *self.state.parameters.values.last_mut().expect("f") = f;
            form = form.map(|_| Cow::Owned(NormalForm::at_inbreeding(&target.forms, f)));
            sweeps = CATCH_UP_SWEEPS;
        }
        let (form, sampling) = (form.as_deref(), phase == Phase::Sampling);
        let scored = sampling && target.scored_blocks.is_some() && self.draws % SCORE_INTERVAL == 0;
        let mut sums = Vec::new();
        for left in (0..sweeps).rev() {
            let summarise = sampling && left == 0 && !target.data.model.untied;
            sums = self.state.sweep(summarise, &mut |state, parameter, first| {
                self.updates.visit(
                    state,
                    parameter,
                    target,
                    form,
                    phase,
                    scored && first && left == 0,
                )
            })?;
        }
        let Parameters { values, spectrum } = &self.state.parameters;
        for (update, &value) in self.updates.scalars.iter_mut().zip(values) {
            update.slice.observe(logit(value), phase != Phase::Wandering);
            if !sampling {
                update.slice.adapt();
            }
        }
        self.draws += usize::from(sampling);
        target.data.monitor.advance(1)?;

        let mut summaries = Array1::zeros(SUMMARIES);
        summaries[SUMMARIES - 1] = spectrum::scaled_variances().dot(&aview1(spectrum));
        if target.data.model.untied {
            summaries =
                self.updates.levels.iter().map(|level| level.hyperparameters[1].exp()).collect();
        } else if let Some(form) = form {
            summaries = form.draw_summaries(target.scale, values, &mut self.state.rng);
        }
        sums.iter().for_each(|sums| summaries.slice_mut(s![..4]).scaled_add(1.0, sums));
        Ok(values.iter().chain(&summaries).copied().collect())
    }
}

impl Updates {
    fn visit(
        &mut self,
        state: &mut State,
        parameter: Parameter,
        target: &Target,
        form: Option<&NormalForm>,
        phase: Phase,
        score: bool,
    ) -> Result<()> {
        let position = target.data.model.span(parameter).start;
        match parameter {
            Parameter::Theta(tier @ 1..) if target.data.model.untied => {
                self.levels[tier - 1].update(state, form, target.scale, phase)?;
            }
            _ if target.spread[position] == 0.0 => return Ok(()),
            _ => {
                let (mut values, mut rng) = (state.parameters.values.clone(), state.rng.clone());
                let current = logit(values[position]).clamp(-LOGIT_LIMIT, LOGIT_LIMIT);
                let log_posterior = |x: f64| {
                    if x.abs() > LOGIT_LIMIT {
                        return Ok(f64::NEG_INFINITY);
                    }
                    values[position] = logistic(x);
                    let integrated =
                        form.map_or(0.0, |form| form.log_likelihood(target.scale, &values));
                    Ok(log_logistic(x) + integrated + state.log_likelihood(parameter, &values)?)
                };
                let next = self.scalars[position].update(
                    current,
                    log_posterior,
                    phase == Phase::Learning,
                    &mut rng,
                )?;
                (state.parameters.values[position], state.rng) = (logistic(next), rng);
            }
        }
        if score { state.add_scores(parameter, target.scale, &mut self.scores) } else { Ok(()) }
    }
}
