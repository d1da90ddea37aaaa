//! The θs of one level's units, shrunk towards each other.
//!
//! logit θ_u = μ + σ t_u, where t_u is Student's t with four degrees of freedom, so that one unit
//! may stand far from the rest. logistic(μ) is uniform, and σ is half-normal with scale 1.

use ndarray::Array1;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::sweep::State;
use crate::Result;
use crate::fst::Parameter;
use crate::fst::normal::NormalForm;
use crate::fst::scale::Scale;
use crate::kernels::{SliceSampler, Stream, logistic, logit};

/// Logits stay within this of 0, where the kernels keep their accuracy.
pub const LOGIT_LIMIT: f64 = 27.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Still on the way from the start.
    Wandering,
    Learning,
    Sampling,
}

/// The log density of the logit of a uniform draw.
pub fn log_logistic(x: f64) -> f64 {
    if x.abs() > LOGIT_LIMIT {
        f64::NEG_INFINITY
    } else {
        -x.abs() - 2.0 * (-x.abs()).exp().ln_1p()
    }
}

fn log_hyperprior([centre, log_spread]: [f64; 2]) -> f64 {
    let within = log_spread > -LOGIT_LIMIT;
    if within {
        log_logistic(centre) + log_spread - (2.0 * log_spread).exp() / 2.0
    } else {
        f64::NEG_INFINITY
    }
}

fn log_prior(x: f64, [centre, log_spread]: [f64; 2]) -> f64 {
    -2.5 * (((x - centre) * (-log_spread).exp()).powi(2) / 4.0).ln_1p() - log_spread
}

/// The two proposals for one value: an independent draw, and a random walk.
#[derive(Clone)]
struct Proposals {
    independent: SliceSampler,
    step: f64,
}

impl Proposals {
    fn new(centre: f64, spread: f64) -> Self {
        Self { independent: SliceSampler::new(centre, spread), step: spread }
    }

    /// During warm-up, steers the walk towards accepting two steps in five.
    fn tune(&mut self, value: f64, accepted: bool, phase: Phase) {
        if phase != Phase::Sampling {
            let gain = if phase == Phase::Wandering { 0.8 } else { 0.2 };
            self.step = (self.step * (gain * (f64::from(accepted) - 0.4)).exp()).min(10.0);
            self.independent.observe(value, phase == Phase::Learning);
            self.independent.adapt();
        }
    }
}

pub struct Shrinkage {
    parameter: Parameter,
    /// The positions of the units that have a θ of their own.
    units: Vec<usize>,
    proposals: Vec<Proposals>,
    /// μ and ln σ.
    pub hyperparameters: [f64; 2],
    joint: [Proposals; 2],
    /// For each unit, a parabola that warm-up fits to its log-likelihood in the logit: the
    /// curvature with its sign reversed, and the slope at 0.
    parabolas: Vec<[f64; 2]>,
    fitted: f64,
    turns: usize,
}

fn accept(log_ratio: f64, rng: &mut Stream) -> bool {
    rng.random::<f64>().ln() < log_ratio
}

impl Shrinkage {
    /// `spread` is about the SD of each value's logit.
    pub fn new(parameter: Parameter, units: Vec<usize>, values: &[f64], spread: &[f64]) -> Self {
        let centre =
            units.iter().map(|&unit| logit(values[unit])).sum::<f64>() / units.len() as f64;
        let proposals =
            units.iter().map(|&unit| Proposals::new(logit(values[unit]), spread[unit])).collect();
        let joint = [Proposals::new(centre, 0.5), Proposals::new(-0.5, 0.5)];
        let (hyperparameters, parabolas) = ([centre, -0.5], vec![[0.0; 2]; units.len()]);
        Self {
            parameter,
            units,
            proposals,
            hyperparameters,
            joint,
            parabolas,
            fitted: 0.0,
            turns: 0,
        }
    }

    /// Shaped as the values: the sampled loci's log-likelihood of each unit.
    fn by_unit(&self, state: &mut State, values: &[f64]) -> Result<Array1<f64>> {
        let mut logs = Array1::zeros(values.len());
        state.for_terms(self.parameter, values, |_, position, term| logs[position] += term)?;
        Ok(logs)
    }

    pub fn update(
        &mut self,
        state: &mut State,
        form: Option<&NormalForm>,
        scale: &Scale,
        phase: Phase,
    ) -> Result<()> {
        let mut logs = self.by_unit(state, &state.parameters.values.clone())?;
        for walk in [true, false] {
            self.move_each(state, &mut logs, form, scale, walk.then_some(phase))?;
        }
        let logits: Vec<_> =
            self.units.iter().map(|&unit| logit(state.parameters.values[unit])).collect();
        for which in 0..2 {
            let log_density = |x: f64| {
                let mut moved = self.hyperparameters;
                moved[which] = x;
                Ok(log_hyperprior(moved) + logits.iter().map(|&x| log_prior(x, moved)).sum::<f64>())
            };
            let target = self.joint[which].independent.pseudo_target;
            self.hyperparameters[which] =
                target.update(self.hyperparameters[which], log_density, &mut state.rng)?;
        }
        self.turns += 1;
        if phase == Phase::Learning && self.turns % 4 == 0 {
            self.fit_parabolas(state, &logs, form, scale)?;
        }

        let (which, mut log_here) = (self.turns % 2, logs.sum());
        let mut to = self.hyperparameters;
        to[which] += self.joint[which].step * state.rng.sample::<f64, _>(StandardNormal);
        let accepted = self.move_together(state, &mut log_here, (to, 0.0), form, scale)?;
        self.joint[which].tune(self.hyperparameters[which], accepted, phase);

        let targets = self.joint.each_ref().map(|joint| joint.independent.pseudo_target);
        let density = |at: [f64; 2]| targets[0].log_density(at[0]) + targets[1].log_density(at[1]);
        let to = targets.map(|target| target.draw(&mut state.rng));
        let correction = density(self.hyperparameters) - density(to);
        self.move_together(state, &mut log_here, (to, correction), form, scale).map(drop)
    }

    /// Averages in the parabolas through each unit's present logit and a step to either side.
    fn fit_parabolas(
        &mut self,
        state: &mut State,
        logs: &Array1<f64>,
        form: Option<&NormalForm>,
        scale: &Scale,
    ) -> Result<()> {
        const STEP: f64 = 0.2;
        let values = state.parameters.values.clone();
        let offsets = form.map(|form| form.offsets(scale, &values)).unwrap_or_default();
        let mut gains = |step: f64| {
            let mut moved = values.clone();
            self.units.iter().for_each(|&unit| moved[unit] = logistic(logit(moved[unit]) + step));
            let mut gains = self.by_unit(state, &moved)? - logs;
            if let Some(form) = form {
                for (at, &unit) in form.positions.iter().enumerate() {
                    let step = scale.to(unit, moved[unit]) - scale.to(unit, values[unit]);
                    gains[unit] += form.gain(&offsets, at, step);
                }
            }
            Ok::<_, crate::Error>(gains)
        };
        let (down, up) = (gains(-STEP)?, gains(STEP)?);
        self.fitted += 1.0;
        for (parabola, &unit) in self.parabolas.iter_mut().zip(&self.units) {
            let curvature = (-(up[unit] + down[unit]) / (STEP * STEP)).max(0.0);
            let slope = (up[unit] - down[unit]) / (2.0 * STEP) + curvature * logit(values[unit]);
            for (mean, seen) in parabola.iter_mut().zip([curvature, slope]) {
                *mean += (seen - *mean) / self.fitted;
            }
        }
        Ok(())
    }

    /// A Metropolis–Hastings step for every unit. Given their parents' frequencies the units are
    /// independent, so one pass over the sampled loci judges all the proposals.
    fn move_each(
        &mut self,
        state: &mut State,
        logs: &mut Array1<f64>,
        form: Option<&NormalForm>,
        scale: &Scale,
        walk: Option<Phase>,
    ) -> Result<()> {
        let (mut proposed, mut log_ratios) = (state.parameters.values.clone(), Vec::new());
        for (&unit, proposals) in self.units.iter().zip(&self.proposals) {
            let (from, target) = (logit(proposed[unit]), proposals.independent.pseudo_target);
            // Where σ is small, the prior holds a unit closer than its data do.
            let step = proposals.step.recip().hypot((-self.hyperparameters[1]).exp() / 3.0).recip();
            let (to, correction) = if walk.is_some() {
                (from + step * state.rng.sample::<f64, _>(StandardNormal), 0.0)
            } else {
                let to = target.draw(&mut state.rng);
                (to, target.log_density(from) - target.log_density(to))
            };
            let to = if to.abs() < LOGIT_LIMIT { to } else { from };
            let prior = log_prior(to, self.hyperparameters) - log_prior(from, self.hyperparameters);
            log_ratios.push(if to == from { f64::NEG_INFINITY } else { correction + prior });
            proposed[unit] = logistic(to);
        }
        let proposed_logs = self.by_unit(state, &proposed)?;
        let values = &mut state.parameters.values;
        let mut offsets = form.map(|form| form.offsets(scale, values)).unwrap_or_default();
        for ((&unit, proposals), log_ratio) in
            self.units.iter().zip(&mut self.proposals).zip(log_ratios)
        {
            let step = scale.to(unit, proposed[unit]) - scale.to(unit, values[unit]);
            let place =
                form.and_then(|form| Some((form, form.positions.binary_search(&unit).ok()?)));
            let gain = place.map_or(0.0, |(form, at)| form.gain(&offsets, at, step));
            let accepted =
                accept(log_ratio + gain + proposed_logs[unit] - logs[unit], &mut state.rng);
            if accepted {
                (values[unit], logs[unit]) = (proposed[unit], proposed_logs[unit]);
                place.inspect(|&(_, at)| offsets[at] += step);
            }
            proposals.tune(logit(values[unit]), accepted, walk.unwrap_or(Phase::Sampling));
        }
        Ok(())
    }

    /// A Metropolis–Hastings step of μ and ln σ, given the proposal and its log Hastings ratio.
    /// Each logit keeps its standard score in a normal approximation of its conditional posterior
    /// (partial non-centring), so the step is nearly one with the units integrated out.
    fn move_together(
        &mut self,
        state: &mut State,
        log_here: &mut f64,
        (to, mut log_ratio): ([f64; 2], f64),
        form: Option<&NormalForm>,
        scale: &Scale,
    ) -> Result<bool> {
        let (from, mut values) = (self.hyperparameters, state.parameters.values.clone());
        // The t distribution's information about its centre is 5/7.
        let priors =
            [from, to].map(|[centre, log_spread]| (centre, 5.0 / 7.0 * (-2.0 * log_spread).exp()));
        for (&unit, [curvature, slope]) in self.units.iter().zip(&self.parabolas) {
            let [before, after] = priors.map(|(centre, precision)| {
                ((centre * precision + slope) / (precision + curvature), precision + curvature)
            });
            let (x, stretch) = (logit(values[unit]), (before.1 / after.1).sqrt());
            let moved = after.0 + stretch * (x - before.0);
            if moved.is_nan() || moved.abs() >= LOGIT_LIMIT {
                return Ok(false);
            }
            log_ratio += stretch.ln() + log_prior(moved, to) - log_prior(x, from);
            values[unit] = logistic(moved);
        }
        let rest = |values: &[f64], hyperparameters| {
            log_hyperprior(hyperparameters)
                + form.map_or(0.0, |form| form.log_likelihood(scale, values))
        };
        log_ratio += rest(&values, to) - rest(&state.parameters.values, from);
        let log_there = self.by_unit(state, &values)?.sum();
        let accepted = accept(log_ratio + log_there - *log_here, &mut state.rng);
        if accepted {
            (state.parameters.values, self.hyperparameters, *log_here) = (values, to, log_there);
        }
        Ok(accepted)
    }
}
