//! The exact posterior, by recursion over subsets.
//!
//! The weights of all partitions of a set S add up to Z(S) = Σ w(T) Z(S ∖ T), over the groups T
//! that hold S's first member. That is 3ᴺ/2 terms in place of a Bell number.

use std::collections::BTreeMap;

use ndarray::Array2;
use rand::RngExt;
use rayon::prelude::*;

use super::posterior::{LIKELIEST, Partition, Posterior};
use super::target::{Change, Evidence, Target};
use crate::kernels::{exp, stream, vectorised};
use crate::{Monitor, Result};

const STREAM: u64 = 3;
/// Up to this many populations no term is left out, so tiny probabilities are right too.
const UNPRUNED: usize = 14;
/// Groups less probable than this are not listed.
const LEAST_LISTED: f64 = 1e-16;

/// Populations as bits.
type Set = usize;

fn size(set: Set) -> usize {
    set.count_ones() as usize
}

fn members(set: Set) -> impl Iterator<Item = usize> {
    let sets = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    sets.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// Every group that holds the first member of a set.
fn first_groups(set: Set) -> impl Iterator<Item = Set> {
    let others = set & (set - 1);
    let subsets = std::iter::successors(Some(others), move |&subset| {
        (subset != 0).then(|| (subset - 1) & others)
    });
    subsets.map(move |subset| subset | (set ^ others))
}

/// A value for 0, 1, … groups, in vectors of eight.
type ByCount = [f64; 24];
const NO_PARTITION: ByCount = [f64::NEG_INFINITY; 24];

/// What is known of the partitions of one set; see the fields of [`Exact`].
struct Sums {
    best: f64,
    by_count: ByCount,
    best_by_count: ByCount,
}

/// Room for the terms of one set: each group and the log weight of the best partition with it.
#[derive(Default)]
struct Terms {
    groups: Vec<Set>,
    weights: Vec<f64>,
}

pub(super) struct Exact {
    populations: usize,
    /// The log weight of each set as one group.
    group: Vec<f64>,
    /// The log weight of each set's best partition.
    best: Vec<f64>,
    /// The sum of the weights of each set's partitions, over the best one's.
    by_count: Vec<ByCount>,
    /// The log weight of each set's best partitions; empty if the prior ignores the count.
    best_by_count: Vec<ByCount>,
    /// The prior of each number of groups, over the largest such prior, and that one's log.
    count_prior: Vec<f64>,
    ln_largest_prior: f64,
    /// A term whose best partition is this far below the set's best adds nothing.
    negligible: f64,
}

impl Exact {
    /// The rough number of operations.
    pub fn cost<E: Evidence>(target: &Target<E>) -> f64 {
        let populations = target.populations() as f64;
        5.0 * 3_f64.powf(populations) + populations.exp2() * target.evidence.cost(populations / 2.0)
    }

    /// Counts its operations on `progress` and heeds `monitor`'s interrupt.
    pub fn new<E: Evidence>(
        target: &Target<E>,
        monitor: &Monitor,
        progress: &Monitor,
    ) -> Result<Self> {
        let populations = target.populations();
        assert!(populations < NO_PARTITION.len(), "too many populations for the exact method");
        let by_count = &target.prior.by_count;
        let ln_largest_prior = by_count.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let prior_range = ln_largest_prior - by_count.iter().copied().fold(f64::INFINITY, f64::min);
        // There are fewer than e^(1.7 N) partitions.
        let pruned = 30.0 + 1.7 * populations as f64 + prior_range;
        let mut exact = Self {
            populations,
            group: weigh_every_group(target, monitor, progress)?,
            best: vec![0.0; 1 << populations],
            by_count: vec![[0.0; 24]; 1 << populations],
            best_by_count: vec![NO_PARTITION; usize::from(prior_range > 0.0) << populations],
            count_prior: by_count.iter().map(|prior| (prior - ln_largest_prior).exp()).collect(),
            ln_largest_prior,
            negligible: if populations <= UNPRUNED { 600.0 } else { pruned },
        };
        exact.by_count[0][0] = 1.0;
        if let Some(of_nobody) = exact.best_by_count.first_mut() {
            of_nobody[0] = 0.0;
        }
        let mut by_size = vec![Vec::new(); populations + 1];
        (0..1 << populations).for_each(|set| by_size[size(set)].push(set));
        for sets in &by_size[1..] {
            let terms = 1_usize << (size(sets[0]) - 1);
            // A batch takes a fraction of a second.
            for batch in sets.chunks((1 + (1 << 23) / terms).min(1 << 14)) {
                let solve = |room: &mut Terms, &set: &Set| {
                    vectorised(
                        #[inline(always)]
                        || exact.sum_over(set, room),
                    )
                };
                let tasks = batch.par_iter().with_min_len(1 + 16384 / terms);
                let solved: Vec<_> = tasks.map_init(Terms::default, solve).collect();
                for (&set, sums) in batch.iter().zip(solved) {
                    (exact.best[set], exact.by_count[set]) = (sums.best, sums.by_count);
                    if let Some(best) = exact.best_by_count.get_mut(set) {
                        *best = sums.best_by_count;
                    }
                }
                monitor.check()?;
                progress.advance((10 * terms * batch.len()) as u64)?;
            }
        }
        Ok(exact)
    }

    #[inline(always)]
    fn sum_over(&self, set: Set, Terms { groups, weights }: &mut Terms) -> Sums {
        let larger = |best: f64, other: f64| if other > best { other } else { best };
        groups.resize(1 << (size(set) - 1), 0);
        weights.resize(groups.len(), 0.0);
        // A term is kept by moving on from its place, which needs no branch.
        let (mut best, mut kept) = (f64::NEG_INFINITY, 0);
        for group in first_groups(set) {
            let weight = self.group[group] + self.best[set ^ group];
            best = larger(best, weight);
            (groups[kept], weights[kept]) = (group, weight);
            kept += usize::from(weight > best - self.negligible);
        }
        for weight in &mut weights[..kept] {
            *weight = exp(*weight - best);
        }

        let (mut sums, mut bests) = ([0.0; 24], NO_PARTITION);
        for (&group, &scale) in groups[..kept].iter().zip(&*weights) {
            let rest = set ^ group;
            for start in [0, 8, 16] {
                if start <= size(rest) {
                    let terms = &self.by_count[rest][start..start + 8];
                    for (sum, term) in sums[start..start + 8].iter_mut().zip(terms) {
                        *sum += scale * term;
                    }
                }
            }
            if let Some(of_rest) = self.best_by_count.get(rest) {
                for (best, of_rest) in bests.iter_mut().zip(of_rest) {
                    *best = larger(*best, self.group[group] + of_rest);
                }
            }
        }
        let (mut by_count, mut best_by_count) = ([0.0; 24], NO_PARTITION);
        by_count[1..].copy_from_slice(&sums[..23]);
        best_by_count[1..].copy_from_slice(&bests[..23]);
        Sums { best, by_count, best_by_count }
    }

    fn everyone(&self) -> Set {
        (1 << self.populations) - 1
    }

    /// The weight of all ways to go on with `set` after so many groups, over its best partition's.
    fn completions(&self, set: Set, groups: usize) -> f64 {
        let counts = &self.by_count[set][..=size(set)];
        counts.iter().zip(&self.count_prior[groups..]).map(|(z, p)| z * p).sum()
    }

    /// The weight of the ways to go on with `set` that start with `group`, on the same scale.
    fn completions_with(&self, set: Set, group: Set, groups: usize) -> f64 {
        let gap = self.group[group] + self.best[set ^ group] - self.best[set];
        if gap > -self.negligible {
            gap.exp() * self.completions(set ^ group, groups + 1)
        } else {
            0.0
        }
    }

    /// The log of the sum of all weights.
    pub fn log_marginal(&self) -> f64 {
        let everyone = self.everyone();
        self.best[everyone] + self.completions(everyone, 0).ln() + self.ln_largest_prior
    }

    /// Every group that may occur, with its probability.
    pub fn groups(&self) -> Vec<(u32, f64)> {
        let everyone = self.everyone();
        let total = self.completions(everyone, 0);
        let probability = |group: Set| self.completions_with(everyone, group, 0) / total;
        let all = (1..=everyone).map(|group| (group as u32, probability(group)));
        all.filter(|&(_, p)| p > if self.populations <= UNPRUNED { 0.0 } else { LEAST_LISTED })
            .collect()
    }

    pub fn coassignment(&self, groups: &[(u32, f64)]) -> Array2<f64> {
        let mut together = Array2::<f64>::zeros((self.populations, self.populations));
        for &(group, probability) in groups {
            for one in members(group as Set) {
                let earlier = group as Set & ((1 << one) - 1);
                members(earlier).for_each(|other| together[(one, other)] += probability);
            }
        }
        (&together + &together.t() + Array2::<f64>::eye(self.populations)).mapv(|p| p.min(1.0))
    }

    pub fn posterior(
        &self,
        groups: &[(u32, f64)],
        draws: usize,
        seed: u64,
        monitor: &Monitor,
    ) -> Result<Posterior> {
        let everyone = self.everyone();
        let total = self.completions(everyone, 0);
        let by_count = self.by_count[everyone].iter().zip(&self.count_prior).skip(1);
        let mut likeliest = Vec::new();
        self.rank(everyone, &mut Vec::new(), 0.0, &mut likeliest, monitor)?;
        Ok(Posterior {
            coassignment: self.coassignment(groups),
            group_counts: by_count.map(|(z, prior)| z * prior / total).collect(),
            likeliest,
            log_marginal: Some(self.log_marginal()),
            draws: self.draw(draws, seed, monitor)?,
        })
    }

    /// `groups` come in the order of their first members.
    fn partition(&self, groups: &[Set]) -> Partition {
        let mut labels = vec![0; self.populations];
        for (number, &group) in groups.iter().enumerate() {
            members(group).for_each(|member| labels[member] = number as u16);
        }
        let weights = groups.iter().map(|&group| self.group[group]).sum::<f64>();
        Partition { labels, log_weight: weights + self.ln_count_prior(groups.len()) }
    }

    fn ln_count_prior(&self, groups: usize) -> f64 {
        self.count_prior[groups].ln() + self.ln_largest_prior
    }

    /// The log weight of the best way to go on with `set` after so many groups.
    fn best_completion(&self, set: Set, groups: usize) -> f64 {
        let Some(by_count) = self.best_by_count.get(set) else {
            return self.best[set] + self.ln_largest_prior;
        };
        let with_prior = |more: usize| by_count[more] + self.ln_count_prior(groups + more);
        (0..=size(set)).map(with_prior).fold(f64::NEG_INFINITY, f64::max)
    }

    /// Adds to `found` those ways to go on from the groups `chosen` that rank among the likeliest.
    fn rank(
        &self,
        set: Set,
        chosen: &mut Vec<Set>,
        log_weight: f64,
        found: &mut Vec<Partition>,
        monitor: &Monitor,
    ) -> Result<()> {
        if set == 0 {
            let partition = self.partition(chosen);
            let place = found.partition_point(|other| other.log_weight >= partition.log_weight);
            found.insert(place, partition);
            found.truncate(LIKELIEST);
            return Ok(());
        }
        monitor.check()?;
        let to_beat = |found: &[Partition]| {
            let last = found.get(LIKELIEST - 1);
            last.map_or(f64::NEG_INFINITY, |last| last.log_weight + 1e-12 * last.log_weight.abs())
        };
        let bound = |group: Set| {
            log_weight + self.group[group] + self.best_completion(set ^ group, chosen.len() + 1)
        };
        let floor = to_beat(found);
        let options = first_groups(set).map(|group| (bound(group), group));
        let mut options: Vec<_> = options.filter(|option| option.0 > floor).collect();
        let best_first = |one: &(f64, Set), other: &(f64, Set)| other.0.total_cmp(&one.0);
        if options.len() > LIKELIEST {
            options.select_nth_unstable_by(LIKELIEST, best_first);
            options.truncate(LIKELIEST);
        }
        options.sort_by(best_first);
        for (bound, group) in options {
            if bound <= to_beat(found) {
                break;
            }
            chosen.push(group);
            self.rank(set ^ group, chosen, log_weight + self.group[group], found, monitor)?;
            chosen.pop();
        }
        Ok(())
    }

    /// Independent draws, a group at a time. Draws that are left with the same set share one pass
    /// over its groups.
    fn draw(&self, draws: usize, seed: u64, monitor: &Monitor) -> Result<Vec<Partition>> {
        let mut rng = stream(seed, &[STREAM]);
        let blank = Partition { labels: vec![0; self.populations], log_weight: 0.0 };
        let mut drawn = vec![blank; draws];
        let mut waiting = BTreeMap::from([((self.everyone(), 0), (0..draws).collect::<Vec<_>>())]);
        while let Some(((set, groups), here)) = waiting.pop_last().filter(|entry| entry.0.0 != 0) {
            monitor.check()?;
            let mut total = 0.0;
            let mut cumulative = Vec::new();
            for group in first_groups(set) {
                let more = total + self.completions_with(set, group, groups);
                if more > total {
                    total = more;
                    cumulative.push((total, group));
                }
            }
            let mut takers = vec![Vec::new(); cumulative.len()];
            for draw in here {
                let point = total * rng.random::<f64>();
                let place = cumulative.partition_point(|&(sum, _)| sum <= point);
                takers[place.min(cumulative.len() - 1)].push(draw);
            }
            for ((_, group), takers) in cumulative.into_iter().zip(takers) {
                let ending = if group == set { self.ln_count_prior(groups + 1) } else { 0.0 };
                for &draw in &takers {
                    let Partition { labels, log_weight } = &mut drawn[draw];
                    members(group).for_each(|member| labels[member] = groups as u16);
                    *log_weight += self.group[group] + ending;
                }
                if !takers.is_empty() {
                    waiting.entry((set ^ group, groups + 1)).or_default().extend(takers);
                }
            }
        }
        Ok(drawn)
    }
}

/// Walks through the sets in Gray code, so that each step adds or removes one population.
fn weigh_every_group<E: Evidence>(
    target: &Target<E>,
    monitor: &Monitor,
    progress: &Monitor,
) -> Result<Vec<f64>> {
    let populations = target.populations();
    let low_bits = populations.min(8);
    let cost = target.evidence.cost(populations as f64 / 2.0) as u64;
    let mut log_weights = vec![0.0; 1 << populations];
    log_weights.par_chunks_mut(1 << low_bits).enumerate().try_for_each(|(high, chunk)| {
        let mut group = target.group(members(high << low_bits));
        chunk[0] = group.log_weight;
        let mut low = 0;
        for step in 1..chunk.len() {
            let member = step.trailing_zeros() as usize;
            low ^= 1 << member;
            let joins = low >> member & 1 == 1;
            let change = if joins { Change::Join(member) } else { Change::Leave(member) };
            chunk[low] = target.weigh(&mut group, change);
            target.apply(&mut group, change, chunk[low]);
            monitor.check()?;
        }
        progress.advance(cost << low_bits)
    })?;
    Ok(log_weights)
}
