//! The analysis repeated on each locus alone.

use ndarray::Array2;
use rayon::prelude::*;

use super::distances::Distances;
use super::drift_mixture::drift_mixture;
use super::fit::{AFFORDABLE_EXACT, Model, Settings};
use super::mixture::Mixture;
use super::moves::{Place, Reach, Walker};
use super::sampled_counts::SampledCounts;
use super::sampler::Tallies;
use super::state::State;
use super::target::Evidence;
use crate::kernels::stream;
use crate::{Monitor, Result};

const STREAM: u64 = 7;
/// A locus supports a pair whose co-assignment at that locus alone is above this.
const SUPPORT: f64 = 0.75;
/// The operations below which the exact method is as quick as a chain: those of 12 populations
/// under the published model.
const ALWAYS_EXACT: f64 = 5e6;
const WARM_UP_SWEEPS: usize = 30;
/// The sweeps after which a chain may stop.
const STAGES: [usize; 5] = [64, 128, 256, 512, 1024];
/// Sweeps that make one independent draw, generously.
const MEMORY: f64 = 3.0;

/// For each pair, at how many of `loci` the analysis of that locus alone puts the two together.
pub fn locus_support(
    samples: &SampledCounts,
    loci: &[usize],
    settings: &Settings,
    monitor: &Monitor,
) -> Result<Array2<u32>> {
    let populations = samples.populations();
    monitor.begin(loci.len() as u64);
    let support = |&locus: &usize| {
        let seed = settings.seed.wrapping_add(locus as u64);
        let together = if settings.model == Model::Drift {
            let distances = Distances::new(samples, &[locus], monitor, &Monitor::default())?;
            let mixture = drift_mixture(distances, settings.partition_prior, monitor)?;
            coassign(&mixture, loci.len(), seed, monitor)
        } else {
            coassign(&settings.published(samples, &[locus], monitor)?, loci.len(), seed, monitor)
        }?;
        monitor.advance(1)?;
        Ok(together.mapv(|probability| u32::from(probability > SUPPORT)))
    };
    let none = || Array2::zeros((populations, populations));
    loci.par_iter().map(support).try_reduce(none, |total, more| Ok(total + more))
}

/// Co-assignment for one of many analyses: exact if that is quick, or else from a short chain.
fn coassign<E: Evidence>(
    mixture: &Mixture<E>,
    analyses: usize,
    seed: u64,
    monitor: &Monitor,
) -> Result<Array2<f64>> {
    let cost = mixture.exact_cost();
    if cost <= ALWAYS_EXACT || cost * analyses as f64 <= 4.0 * AFFORDABLE_EXACT {
        return mixture.exact_coassignment(monitor);
    }
    brief_chain(mixture, seed, monitor)
}

/// Runs until every pair is three Monte Carlo errors from [`SUPPORT`], or to the last stage.
fn brief_chain<E: Evidence>(
    mixture: &Mixture<E>,
    seed: u64,
    monitor: &Monitor,
) -> Result<Array2<f64>> {
    let populations = mixture.first().populations();
    let apart: Vec<_> = (0..populations as u16).collect();
    let place = &mut Place::suiting(mixture, &apart);
    let target = &mixture.targets[place.target];
    let state = &mut State::new(target, &apart);
    let rng = &mut stream(seed, &[STREAM]);
    let mut walker = Walker { target, state, rng, monitor, temperature: 1.0 };
    let mut tallies = Tallies::new(populations);
    let mut sweep = 0;
    loop {
        if sweep % 4 == 0 {
            walker.split_or_merge(0, Reach::All)?;
        }
        walker.gibbs_sweep(Reach::All)?;
        walker.draw_target(mixture, place);
        sweep += 1;
        let Some(kept @ 1..) = usize::checked_sub(sweep, WARM_UP_SWEEPS) else { continue };
        tallies.add(walker.state);
        if STAGES.contains(&kept) {
            let together =
                Tallies::by_pair(populations, |slot| f64::from(tallies.counts[slot]) / kept as f64);
            let error = (MEMORY * SUPPORT * (1.0 - SUPPORT) / kept as f64).sqrt();
            let is_clear = |(cell, share): ((usize, usize), &f64)| {
                cell.0 == cell.1 || (share - SUPPORT).abs() > 3.0 * error
            };
            if STAGES.last() == Some(&kept) || together.indexed_iter().all(is_clear) {
                return Ok(together);
            }
        }
    }
}
