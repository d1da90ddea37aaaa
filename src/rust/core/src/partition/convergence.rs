//! When the chains over partitions may stop.

use ndarray::Array2;

use super::labels::count_groups;
use super::posterior::Partition;
use crate::kernels::diagnostics::{Diagnostics, RHAT_LIMIT};

/// The Monte Carlo error that every co-assignment and every probability of a group count must beat.
const ERROR_LIMIT: f64 = 0.005;
/// The operations that all chains may take together by default: a few minutes.
const WORK_LIMIT: f64 = 1.5e11;

#[derive(Clone, Copy, Debug)]
pub struct Stopping {
    /// The effective sample size to reach.
    pub ess: f64,
    /// The chains stop after the round in which each passes this many sweeps.
    pub max_draws: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub struct Convergence {
    /// The largest Monte Carlo error of a co-assignment or of the probability of a group count.
    pub largest_error: f64,
    /// Sweeps per chain, warm-up included.
    pub sweeps: usize,
    /// Empty if the chains have converged.
    pub shortfalls: Vec<Shortfall>,
}

/// A test of convergence that fails, with the variable that it is of and its figure.
#[derive(Debug, PartialEq)]
pub enum Shortfall {
    Error(f64),
    Rhat(&'static str, f64),
    EffectiveSize(&'static str, f64),
}

impl std::fmt::Display for Shortfall {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Error(error) => {
                write!(out, "The largest Monte Carlo error of a probability is {error:.4}.")
            }
            Self::Rhat(of, rhat) => write!(out, "R-hat of {of} is {rhat:.3}."),
            Self::EffectiveSize(of, size) => {
                write!(out, "The effective sample size of {of} is {size:.0}.")
            }
        }
    }
}

impl Stopping {
    /// `cost` is the operations in one sweep of all chains.
    pub(super) fn most_sweeps(self, cost: f64) -> usize {
        self.max_draws.unwrap_or((WORK_LIMIT / cost).clamp(4e3, 1e6) as usize)
    }

    /// `draws` hold one chain after another. A variable or a tail that has a single value in chains
    /// whose searches started apart has no diagnostics, and needs none.
    pub(super) fn shortfalls(
        self,
        draws: &[Partition],
        chains: usize,
        error: f64,
    ) -> Vec<Shortfall> {
        let mut shortfalls =
            Vec::from_iter((error >= ERROR_LIMIT).then_some(Shortfall::Error(error)));
        let mut test = |name, value: fn(&Partition) -> f64| {
            let values = draws.iter().map(value).collect();
            let values = Array2::from_shape_vec((chains, draws.len() / chains), values);
            let Diagnostics { rhat, ess_bulk, ess_tail } =
                Diagnostics::new(values.expect("the chains are equally long").view());
            let size = ess_bulk.min(ess_tail);
            shortfalls.extend((rhat >= RHAT_LIMIT).then_some(Shortfall::Rhat(name, rhat)));
            shortfalls.extend((size < self.ess).then_some(Shortfall::EffectiveSize(name, size)));
        };
        test("the number of groups", |draw| count_groups(&draw.labels) as f64);
        test("the log weight", |draw| draw.log_weight);
        shortfalls
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_that_never_move_have_converged_only_if_they_agree() {
        let stopping = Stopping { ess: 400.0, max_draws: None };
        let stuck = |labels: [[u16; 2]; 2]| {
            let chain =
                |own: [u16; 2]| vec![Partition { labels: own.into(), log_weight: -1.0 }; 100];
            stopping.shortfalls(&labels.map(chain).concat(), 2, 0.0)
        };
        assert_eq!(stuck([[0, 1], [0, 1]]), []);
        assert!(matches!(stuck([[0, 0], [0, 1]])[0], Shortfall::Rhat("the number of groups", _)));
    }
}
