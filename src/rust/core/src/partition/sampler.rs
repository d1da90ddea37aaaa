//! Chains over partitions, which run on in rounds until they have converged.

use std::collections::HashMap;

use ndarray::Array2;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::cluster_move::Cluster;
use super::convergence::{Convergence, Stopping};
use super::labels::{Labels, count_groups};
use super::mixture::Mixture;
use super::moves::{Moves, Place, Reach, Swap, Walker};
use super::posterior::{LIKELIEST, Partition, Posterior, ln_sum_exp};
use super::search::Optima;
use super::state::State;
use super::target::Evidence;
use crate::kernels::{Stream, stream};
use crate::{Monitor, Result};

const STREAM: u64 = 2;
const WARM_UP_SWEEPS: usize = 200;
const DRAWS_PER_BATCH: usize = 125;
/// The batches that a chain has after each round. On reaching the last, it drops its first two as
/// further warm-up and joins the rest in pairs, so that memory stays level.
const BATCHES_AFTER_ROUND: [usize; 3] = [8, 12, 18];
/// Splits and merges are made rarer where weighing a group costs more operations than this.
const AFFORDABLE_WEIGHING: f64 = 500.0;
/// The share of the work that goes to sweeps that offer every population to every group.
const FAR_SWEEPS: f64 = 0.1;

/// The clusters that a sweep tries to divide or to unite, and the swaps of clusters that it tries.
const CLUSTER_MOVES: usize = 4;
/// A partition is worth a swap of its own if one in so many sweeps of the warm-up ended in it.
const SWEEPS_PER_VISIT: usize = 50;

/// How often a chain was in each kind of state.
pub(super) struct Tallies {
    /// The sweeps with 1, 2, … groups, and then those in which each pair was together.
    pub counts: Vec<u32>,
    members: Vec<usize>,
}

fn pair_slot(populations: usize, later: usize, earlier: usize) -> usize {
    populations + later * (later - 1) / 2 + earlier
}

impl Tallies {
    pub fn new(populations: usize) -> Self {
        Self { counts: vec![0; pair_slot(populations, populations, 0)], members: Vec::new() }
    }

    pub fn add<E: Evidence>(&mut self, state: &State<E>) {
        self.counts[state.groups.len() - 1] += 1;
        for group in &state.groups {
            self.members.clone_from(&group.members);
            self.members.sort_unstable();
            for (place, &later) in self.members.iter().enumerate().skip(1) {
                let row = &mut self.counts[pair_slot(state.group_of.len(), later, 0)..];
                self.members[..place].iter().for_each(|&earlier| row[earlier] += 1);
            }
        }
    }

    /// The co-assignment matrix, from the probability that goes with each of the counts.
    pub fn by_pair(populations: usize, probability: impl Fn(usize) -> f64) -> Array2<f64> {
        Array2::from_shape_fn((populations, populations), |(one, other)| {
            let slot = || pair_slot(populations, one.max(other), one.min(other));
            if one == other { 1.0 } else { probability(slot()) }
        })
    }
}

/// A run of sweeps. The scatter among batches gives the Monte Carlo error.
struct Batch {
    tallies: Vec<u32>,
    draws: Vec<Partition>,
}

impl Batch {
    fn join(mut self, next: Self) -> Self {
        self.tallies.iter_mut().zip(next.tallies).for_each(|(tally, more)| *tally += more);
        let draws = self.draws.into_iter().chain(next.draws).skip(1).step_by(2).collect();
        Self { tallies: self.tallies, draws }
    }
}

struct Chain<E: Evidence> {
    place: Place,
    state: State<E>,
    rng: Stream,
    batches: Vec<Batch>,
}

/// What a sweep does. It never depends on the state, which would bias the chain.
pub(super) struct Schedule {
    moves: Moves,
    /// Tries at a split or merge per sweep, on average.
    splits: f64,
    /// The chance that a sweep reaches beyond neighbours.
    far: f64,
    swaps: Vec<Swap>,
    /// Those between one clustering and the next, and between the partitions that the warm-up kept
    /// coming back to.
    cluster_swaps: Vec<Swap>,
    clusters: Vec<Cluster>,
}

impl Schedule {
    fn new<E: Evidence>(mixture: &Mixture<E>, optima: &Optima, moves: Moves) -> Self {
        let target = mixture.first();
        let groups = count_groups(&optima.best.labels) as f64;
        let cost = target.evidence.cost(target.populations() as f64 / groups);
        let splits = (groups * mixture.near_share()).clamp(2.0, 20.0)
            * (AFFORDABLE_WEIGHING / cost).min(1.0);
        let to_best = |optimum: &Partition| Swap::between(&optimum.labels, &optima.best.labels);
        let mut swaps: Vec<_> = optima.by_start.iter().flat_map(to_best).collect();
        swaps.sort_unstable();
        swaps.dedup();
        let clusters = if moves == Moves::All { Cluster::all(mixture) } else { Vec::new() };
        let far = if mixture.near_share() < 1.0 { FAR_SWEEPS * mixture.near_share() } else { 1.0 };
        let steps = mixture.clusterings.windows(2).filter(|_| moves == Moves::All);
        let cluster_swaps = steps.flat_map(|pair| Swap::between(&pair[0], &pair[1])).collect();
        Self { moves, splits, far, swaps, cluster_swaps, clusters }
    }

    /// Adds the swaps from the commonest of the `visited` partitions to the other common ones.
    fn learn(&mut self, mut visited: Vec<Labels>) {
        visited.sort_unstable();
        let is_common = |visits: &&[Labels]| SWEEPS_PER_VISIT * visits.len() >= visited.len();
        let common: Vec<_> =
            visited.chunk_by(|one, other| one == other).filter(is_common).collect();
        let Some(commonest) = common.iter().max_by_key(|visits| visits.len()) else { return };
        let swaps = common.iter().flat_map(|visits| Swap::between(&visits[0], &commonest[0]));
        self.cluster_swaps.extend(swaps);
        self.cluster_swaps.sort_unstable();
        self.cluster_swaps.dedup();
    }

    fn sweep<'a, E: Evidence>(
        &self,
        walker: &mut Walker<'a, E>,
        mixture: &'a Mixture<E>,
        place: &mut Place,
    ) -> Result<()> {
        self.move_within_target(walker, &mixture.neighbours)?;
        for cluster in self.clusters.sample(walker.rng, CLUSTER_MOVES) {
            walker.divide_or_unite(cluster)?;
        }
        for swap in self.cluster_swaps.sample(walker.rng, CLUSTER_MOVES) {
            walker.swap_in_mixture(swap, mixture, place);
        }
        walker.draw_target(mixture, place);
        Ok(())
    }

    fn move_within_target<E: Evidence>(
        &self,
        walker: &mut Walker<E>,
        neighbours: &[Vec<u16>],
    ) -> Result<()> {
        if self.moves == Moves::Published {
            return (0..walker.target.populations()).try_for_each(|_| {
                walker.published_move();
                walker.monitor.check()
            });
        }
        self.swaps.iter().for_each(|swap| walker.swap(swap));
        if walker.rng.random::<f64>() < self.splits / 4.0 {
            walker.published_move();
        }
        let reach =
            if walker.rng.random_bool(self.far) { Reach::All } else { Reach::Near(neighbours) };
        for _ in 0..(self.splits + walker.rng.random::<f64>()) as usize {
            let scans = walker.rng.random_range(0..2);
            walker.split_or_merge(scans, reach)?;
        }
        walker.gibbs_sweep(reach).map(drop)
    }
}

pub(super) struct Sampler<E: Evidence> {
    mixture: Mixture<E>,
    schedule: Schedule,
    best: Partition,
    chains: Vec<Chain<E>>,
    /// Sweeps from one kept draw to the next.
    thinning: usize,
    sweeps: usize,
}

impl<E: Evidence> Sampler<E> {
    /// Each chain starts where a search from its own start ended.
    pub fn new(
        mixture: Mixture<E>,
        optima: Optima,
        chains: usize,
        moves: Moves,
        seed: u64,
    ) -> Self {
        let start = |(number, optimum): (usize, &Partition)| {
            let place = Place::suiting(&mixture, &optimum.labels);
            Chain {
                state: State::new(&mixture.targets[place.target], &optimum.labels),
                place,
                rng: stream(seed, &[STREAM, number as u64]),
                batches: Vec::new(),
            }
        };
        let chains = optima.by_start.iter().cycle().take(chains).enumerate().map(start).collect();
        let schedule = Schedule::new(&mixture, &optima, moves);
        Self { mixture, schedule, best: optima.best, chains, thinning: 1, sweeps: 0 }
    }

    /// Runs rounds until the chains have converged or have reached their limit.
    pub fn run(
        mut self,
        stopping: Stopping,
        monitor: &Monitor,
    ) -> Result<(Posterior, Convergence)> {
        let sweep_cost = self.mixture.sweep_cost(count_groups(&self.best.labels));
        let most_sweeps = stopping.most_sweeps(sweep_cost * self.chains.len() as f64);
        self.warm_up(monitor)?;
        loop {
            self.run_round(monitor)?;
            let (posterior, largest_error) = self.sum_up();
            let shortfalls =
                stopping.shortfalls(&posterior.draws, self.chains.len(), largest_error);
            if shortfalls.is_empty() || self.sweeps >= most_sweeps {
                return Ok((
                    posterior,
                    Convergence { largest_error, sweeps: self.sweeps, shortfalls },
                ));
            }
        }
    }

    fn warm_up(&mut self, monitor: &Monitor) -> Result<()> {
        monitor.begin((WARM_UP_SWEEPS * self.chains.len()) as u64);
        let (mixture, schedule) = (&self.mixture, &self.schedule);
        let walk = |Chain { place, state, rng, .. }: &mut Chain<E>| {
            let target = &mixture.targets[place.target];
            let mut walker = Walker { target, state, rng, monitor, temperature: 1.0 };
            let visit = |_| {
                schedule.sweep(&mut walker, mixture, place)?;
                monitor.advance(1).map(|()| walker.state.labels())
            };
            (0..WARM_UP_SWEEPS).map(visit).collect()
        };
        let visited: Vec<Vec<_>> = self.chains.par_iter_mut().map(walk).collect::<Result<_>>()?;
        if mixture.targets.len() > 1 && schedule.moves == Moves::All {
            self.schedule.learn(visited.concat());
        }
        self.sweeps = WARM_UP_SWEEPS;
        Ok(())
    }

    fn run_round(&mut self, monitor: &Monitor) -> Result<()> {
        let held = self.chains[0].batches.len();
        let wanted = BATCHES_AFTER_ROUND.into_iter().find(|&batches| batches > held);
        let wanted = wanted.expect("the last size is never kept");
        let sweeps = (wanted - held) * DRAWS_PER_BATCH * self.thinning;
        monitor.begin((sweeps * self.chains.len()) as u64);
        let (mixture, schedule, thinning) = (&self.mixture, &self.schedule, self.thinning);
        self.chains.par_iter_mut().try_for_each(|Chain { place, state, rng, batches }| {
            let target = &mixture.targets[place.target];
            let mut walker = Walker { target, state, rng, monitor, temperature: 1.0 };
            while batches.len() < wanted {
                batches.push(run_batch(&mut walker, mixture, place, schedule, thinning)?);
            }
            Ok(())
        })?;
        self.sweeps += sweeps;
        if BATCHES_AFTER_ROUND.last() == Some(&wanted) {
            self.thinning *= 2;
            for chain in &mut self.chains {
                let mut kept = std::mem::take(&mut chain.batches).into_iter().skip(2);
                while let (Some(first), Some(second)) = (kept.next(), kept.next()) {
                    chain.batches.push(first.join(second));
                }
            }
        }
        Ok(())
    }

    /// The posterior so far, and the largest Monte Carlo error of a probability.
    fn sum_up(&mut self) -> (Posterior, f64) {
        let populations = self.mixture.first().populations();
        let batches: Vec<_> = self.chains.iter().flat_map(|chain| &chain.batches).collect();
        let (count, length) = (batches.len() as f64, (DRAWS_PER_BATCH * self.thinning) as f64);
        let mut moments = vec![(0.0, 0.0); batches[0].tallies.len()];
        for batch in &batches {
            for (moment, &tally) in moments.iter_mut().zip(&batch.tallies) {
                let share = f64::from(tally) / length;
                *moment = (moment.0 + share, moment.1 + share * share);
            }
        }
        let scatter = moments.iter().map(|(sum, squares)| squares - sum * sum / count);
        let largest_error = (scatter.fold(0.0, f64::max) / (count * (count - 1.0))).sqrt();
        let probability = |slot: usize| moments[slot].0 / count;
        let coassignment = Tallies::by_pair(populations, probability);
        let draws: Vec<_> = batches.iter().flat_map(|batch| batch.draws.iter().cloned()).collect();
        let (likeliest, log_marginal) = rank_draws(&draws, &self.best);
        self.best = likeliest[0].clone();
        let group_counts = (0..populations).map(probability).collect();
        (Posterior { coassignment, group_counts, likeliest, log_marginal, draws }, largest_error)
    }
}

fn run_batch<'a, E: Evidence>(
    walker: &mut Walker<'a, E>,
    mixture: &'a Mixture<E>,
    place: &mut Place,
    schedule: &Schedule,
    thinning: usize,
) -> Result<Batch> {
    let (mut tallies, mut draws) = (Tallies::new(walker.target.populations()), Vec::new());
    for _ in 0..DRAWS_PER_BATCH {
        for _ in 0..thinning {
            schedule.sweep(walker, mixture, place)?;
            tallies.add(walker.state);
        }
        place.weighed.update(mixture, walker.state.labels());
        draws.push(place.weighed.partition());
        walker.monitor.advance(thinning as u64)?;
    }
    Ok(Batch { tallies: tallies.counts, draws })
}

/// The best partitions seen, and the log of the sum of all weights. That is the sum of theirs over
/// their share of the draws, which holds only if the chains came back to them again and again.
fn rank_draws(draws: &[Partition], best: &Partition) -> (Vec<Partition>, Option<f64>) {
    let mut visits: HashMap<&Labels, (&Partition, usize)> =
        HashMap::from([(&best.labels, (best, 0))]);
    draws.iter().for_each(|draw| visits.entry(&draw.labels).or_insert((draw, 0)).1 += 1);
    let mut ranked: Vec<_> = visits.into_values().collect();
    ranked.sort_by(|(one, _), (other, _)| {
        other.log_weight.total_cmp(&one.log_weight).then_with(|| one.labels.cmp(&other.labels))
    });
    ranked.truncate(LIKELIEST);
    let returns: usize = ranked.iter().map(|(_, visits)| visits).sum();
    let log_marginal = (returns >= 4 * ranked.len()).then(|| {
        ln_sum_exp(ranked.iter().map(|(partition, _)| partition.log_weight))
            - (returns as f64 / draws.len() as f64).ln()
    });
    (ranked.into_iter().map(|(partition, _)| partition.clone()).collect(), log_marginal)
}
