//! The search for the best partition: climbs from starts far apart, reheats and cools again.

use rand::RngExt;
use rayon::prelude::*;

use super::labels::{Labels, renumbered};
use super::mixture::Mixture;
use super::moves::{LEAST_GAIN, Options, Reach, Swap, Walker};
use super::posterior::Partition;
use super::state::State;
use super::target::Evidence;
use crate::kernels::stream;
use crate::{Monitor, Result};

const STREAM: u64 = 1;
const SWEEPS_PER_COOLING: usize = 20;
const COLDEST: f64 = 0.3;
/// The targets of a mixture under which the best partition is climbed again.
const FINAL_CLIMBS: usize = 8;

/// How hard to look.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// The rough number of operations that each start may spend on annealing.
    operations: f64,
    least_coolings: usize,
}

impl Effort {
    /// For starting chains.
    pub const QUICK: Self = Self { operations: 2e8, least_coolings: 0 };
    /// Where the best partition is the result.
    pub const THOROUGH: Self = Self { operations: 2e9, least_coolings: 1 };
}

pub(super) struct Optima {
    /// The best that each start reached.
    pub by_start: Vec<Partition>,
    /// The best parts of them all, put together.
    pub best: Partition,
}

pub(super) fn search<E: Evidence>(
    mixture: &Mixture<E>,
    effort: Effort,
    seed: u64,
    monitor: &Monitor,
) -> Result<Optima> {
    let populations = mixture.first().populations();
    let starts = match effort.operations / mixture.first().sweep_cost(4) {
        _ if populations < 8 => 4,
        sweeps if sweeps < 10.0 => 2,
        sweeps if sweeps < 40.0 => 4,
        _ => 8,
    };
    // Each climb is under one target, but partitions are judged by their weight under all.
    let better = |one: Partition, other: Partition| {
        if other.log_weight > one.log_weight { other } else { one }
    };
    let clusters =
        mixture.clusterings.iter().map(|own| mixture.partition(own.clone())).reduce(better);
    monitor.begin(starts as u64);
    let explore = |start: usize| {
        let mut rng = stream(seed, &[STREAM, start as u64]);
        let groups = match start {
            0 => 1,
            _ => rng.random_range(2..=populations.isqrt() + 2).min(populations),
        };
        let labels: Labels = match (start, &clusters) {
            (0, Some(clusters)) => clusters.labels.clone(),
            (1 | 5, _) => (0..populations as u16).collect(),
            _ => {
                let dealt: Vec<_> = (0..populations).map(|_| rng.random_range(0..groups)).collect();
                renumbered(&dealt)
            }
        };
        let target = &mixture.targets[mixture.likeliest_target(&labels)];
        let state = &mut State::new(target, &labels);
        let mut walker = Walker { target, state, rng: &mut rng, monitor, temperature: 0.0 };
        let best = walker.anneal(mixture, effort)?;
        monitor.advance(1).map(|()| best)
    };
    let mut by_start: Vec<_> = (0..starts).into_par_iter().map(explore).collect::<Result<_>>()?;

    // A start that ends with every cluster in many pieces can hold a chain there for good.
    if let Some(clusters) = clusters {
        by_start = by_start.into_iter().map(|own| better(own, clusters.clone())).collect();
    }
    let mut best = by_start.iter().cloned().reduce(better).expect("there are starts");
    let rng = &mut stream(seed, &[STREAM]);
    for target in mixture.targets.iter().rev().step_by(mixture.targets.len().div_ceil(FINAL_CLIMBS))
    {
        let state = &mut State::new(target, &best.labels);
        let mut walker = Walker { target, state, rng, monitor, temperature: 0.0 };
        by_start.iter().for_each(|optimum| walker.take_better_parts(optimum));
        walker.climb()?;
        best = better(best, mixture.partition(walker.state.labels()));
    }
    Ok(Optima { best, by_start })
}

impl<E: Evidence> Walker<'_, E> {
    fn anneal(&mut self, mixture: &Mixture<E>, effort: Effort) -> Result<Partition> {
        self.climb()?;
        let mut best = mixture.partition(self.state.labels());
        let cost = self.target.sweep_cost(self.state.groups.len()) * SWEEPS_PER_COOLING as f64;
        let affordable = (effort.operations / cost) as usize;
        for _ in 0..affordable.min(self.target.populations() / 2).max(effort.least_coolings) {
            let hottest = (self.typical_margin() * self.rng.random_range(0.1..0.7)).max(1.0);
            for sweep in 0..SWEEPS_PER_COOLING {
                let cooled = sweep as f64 / (SWEEPS_PER_COOLING - 1) as f64;
                self.temperature = hottest * (COLDEST / hottest).powf(cooled);
                self.gibbs_sweep(Reach::All)?;
                self.split_or_merge(1, Reach::All)?;
            }
            self.temperature = 0.0;
            self.climb()?;
            self.take_better_parts(&best);
            let found = mixture.partition(self.state.labels());
            if found.log_weight > best.log_weight {
                best = found;
            } else {
                *self.state = State::new(self.target, &best.labels);
            }
        }
        Ok(best)
    }

    /// The median of what a population loses by its next best group.
    fn typical_margin(&mut self) -> f64 {
        let mut options = Options::default();
        let populations = self.target.populations();
        let margin = |population: usize| {
            self.weigh_options(population, Reach::All, &mut options);
            -options.gains[1..].iter().copied().fold(f64::NEG_INFINITY, f64::max)
        };
        let mut margins: Vec<_> =
            (0..populations).step_by(1 + populations / 50).map(margin).collect();
        margins.sort_by(f64::total_cmp);
        margins[margins.len() / 2]
    }

    fn take_better_parts(&mut self, other: &Partition) {
        Swap::between(&self.state.labels(), &other.labels).iter().for_each(|swap| self.swap(swap));
    }

    /// Goes uphill until no move of one population, no merge and no split that is tried helps.
    fn climb(&mut self) -> Result<()> {
        let mut indivisible = Vec::new();
        loop {
            while self.gibbs_sweep(Reach::All)? > 0 {}
            if !(self.merge_best_pairs()? | self.split_groups(&mut indivisible)?) {
                return Ok(());
            }
        }
    }

    fn merge_best_pairs(&mut self) -> Result<bool> {
        let mut merges = Vec::new();
        for one in 0..self.state.groups.len() {
            self.monitor.check()?;
            for other in 0..one {
                let pair = [one, other];
                let members = pair.map(|group| &self.state.groups[group].members);
                // The move of one population has covered the rest.
                if members.iter().all(|members| members.len() > 1) {
                    let merged = [self.state.union(self.target, pair)];
                    let gain = self.state.gain(self.target, &pair, &merged);
                    if gain > LEAST_GAIN {
                        merges.push((gain, members.map(|members| members[0])));
                    }
                }
            }
        }
        merges.sort_by(|one, other| other.0.total_cmp(&one.0));
        for (_, members) in &merges {
            let pair = members.map(|member| self.state.group_of[member]);
            if pair[0] != pair[1] {
                let merged = [self.state.union(self.target, pair)];
                if self.state.gain(self.target, &pair, &merged) > LEAST_GAIN {
                    self.state.replace(&pair, merged);
                }
            }
        }
        Ok(!merges.is_empty())
    }

    /// Tries to halve each group whose key is not yet in `indivisible`.
    fn split_groups(&mut self, indivisible: &mut Vec<u64>) -> Result<bool> {
        let mut improved = false;
        for group in (0..self.state.groups.len()).rev() {
            let (size, key) =
                (self.state.groups[group].members.len(), self.state.groups[group].key);
            if size < 4 || indivisible.contains(&key) {
                continue;
            }
            let tries = if self.target.evidence.cost(size as f64) > 1e5 { 1 } else { 3 };
            indivisible.push(key);
            for _ in 0..tries {
                let places = self.pick_two(size);
                let anchors = places.map(|place| self.state.groups[group].members[place]);
                let (halves, _) = self.divide(anchors, 2, false)?;
                if self.state.gain(self.target, &[group], &halves) > LEAST_GAIN {
                    self.state.replace(&[group], halves);
                    improved = true;
                    break;
                }
            }
        }
        Ok(improved)
    }
}
