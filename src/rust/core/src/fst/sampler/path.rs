//! The marginal likelihood of loci that quadrature cannot take, by path sampling.
//!
//! By Fisher's identity, a small step of the parameters changes the log-likelihood by the posterior
//! mean of the change given the unobserved quantities. A chain that moves lags behind, which biases
//! that sum, so it goes out and comes back, and the two biases cancel.

use ndarray::{Array1, Array2};

use super::sweep::{Scores, State, Tiles};
use crate::Result;
use crate::fst::scale::Scale;
use crate::fst::{Parameter, Parameters};
use crate::kernels::{logistic, logit};

/// Each block's log-likelihood at `end` less that of one panmictic population, and its scores at
/// `end`. The path has so many `steps`, and starts with the other parameters as in `start`.
pub fn walk_from_panmixia(
    data: &Tiles,
    [start, end]: [&[f64]; 2],
    scale: &Scale,
    (blocks, steps): (usize, usize),
    seed: u64,
) -> Result<(Array1<f64>, Array2<f64>)> {
    let thetas = 1..=data.model.population_tier();
    // Steps are even on the scale, and shorten as a θ nears 1.
    let at = |step: f64| -> Vec<f64> {
        let share = step / steps as f64;
        let value = |position: usize| {
            if !thetas.contains(&position) {
                return start[position] + share * (end[position] - start[position]);
            }
            let floor = scale.floors[position] / 4.0;
            let [from, to] =
                [1e-12, end[position]].map(|theta| logit((theta + floor) / (1.0 + floor)));
            logistic(from + share * (to - from)) * (1.0 + floor) - floor
        };
        (0..end.len()).map(value).collect()
    };
    let mut state = State::new(data, Parameters::new(at(0.0)), seed, (0, 1))?;
    state.settle()?;
    let (mut logs, mut scores) = (Array1::zeros(blocks), Scores::zeros(blocks, end.len()));
    let mut take_step = |state: &mut State, step: usize| {
        let [from, middle, to] = [0.0, 0.5, 1.0].map(|part| at(step as f64 + part));
        state.parameters.values.clone_from(&middle);
        state.sweep(false, &mut |state, parameter: Parameter, first| {
            let position = data.model.span(parameter).start;
            for (side, weight) in [(&from, -0.5), (&to, 0.5)] {
                let mut moved = middle.clone();
                moved[position] = side[position];
                if first && from[position] != to[position] {
                    state.for_terms(parameter, &moved, |block, _, term| {
                        logs[block] += weight * term
                    })?;
                }
            }
            Ok(())
        })?;
        data.monitor.advance(1)
    };
    data.monitor.begin(2 * steps as u64);
    (0..steps).try_for_each(|step| take_step(&mut state, step))?;
    state.parameters.values = end.to_vec();
    for _ in 0..steps.div_ceil(4) {
        state.sweep(false, &mut |state, parameter, first| {
            if first { state.add_scores(parameter, scale, &mut scores) } else { Ok(()) }
        })?;
    }
    (0..steps).rev().try_for_each(|step| take_step(&mut state, step))?;
    Ok((logs, scores.means()))
}
