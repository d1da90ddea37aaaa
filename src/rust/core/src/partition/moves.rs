//! Moves that each leave the posterior invariant, or its power 1 / temperature.

use std::f64::consts::LN_2;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::labels::{members_of, renumbered};
use super::mixture::{Mixture, Weighed};
use super::posterior::ln_sum_exp;
use super::state::State;
use super::target::{Change, Evidence, Group, Target};
use crate::kernels::{Stream, exp, vectorised};
use crate::{Monitor, Result};

/// Which moves the sampler makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moves {
    All,
    /// Only the split or merge of Corander et al. (2003).
    Published,
}

/// The groups that a population is offered to.
#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    All,
    /// Those that hold one of its neighbours. A population in any other group stays there.
    Near(&'a [Vec<u16>]),
}

/// Two ways to group the same populations, between which a chain may jump.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Swap(pub [Vec<Vec<usize>>; 2]);

impl Swap {
    /// The smallest swaps that together turn one partition into the other.
    pub fn between(from: &[u16], to: &[u16]) -> Vec<Self> {
        let labels = [from, to];
        let mut unvisited = labels.map(members_of);
        let mut swaps = Vec::new();
        for population in 0..from.len() {
            let mut sides = [Vec::new(), Vec::new()];
            let mut reached = vec![population];
            while let Some(member) = reached.pop() {
                for side in 0..2 {
                    let group =
                        std::mem::take(&mut unvisited[side][usize::from(labels[side][member])]);
                    if !group.is_empty() {
                        reached.extend(&group);
                        sides[side].push(group);
                    }
                }
            }
            if sides[0].len() + sides[1].len() > 2 {
                sides.iter_mut().for_each(|side| side.sort_unstable());
                swaps.push(Self(sides));
            }
        }
        swaps
    }
}

/// A partition on the move. At temperature 0 every choice is the best one.
pub(super) struct Walker<'a, E: Evidence> {
    pub target: &'a Target<E>,
    pub state: &'a mut State<E>,
    pub rng: &'a mut Stream,
    pub monitor: &'a Monitor,
    pub temperature: f64,
}

/// Where a walker is in a mixture.
#[derive(Default)]
pub(super) struct Place {
    /// The number of its target.
    pub target: usize,
    /// The partition that was weighed last.
    pub weighed: Weighed,
}

impl Place {
    pub fn suiting<E: Evidence>(mixture: &Mixture<E>, labels: &[u16]) -> Self {
        Self { target: mixture.likeliest_target(labels), weighed: Weighed::default() }
    }
}

/// A gain below this is rounding error.
pub(super) const LEAST_GAIN: f64 = 1e-7;

/// Where one population could go: its own group, others, and then a new one unless it is alone.
#[derive(Default)]
pub(super) struct Options {
    groups: Vec<usize>,
    /// The partition's gain in log weight.
    pub gains: Vec<f64>,
    /// The group's log weight with the population; for its own group, without.
    log_weights: Vec<f64>,
    /// Whether each group is among `groups`, while they are being listed.
    listed: Vec<bool>,
}

impl<'a, E: Evidence> Walker<'a, E> {
    /// Draws the target given the partition.
    pub fn draw_target(&mut self, mixture: &'a Mixture<E>, place: &mut Place) {
        if mixture.targets.len() == 1 {
            return;
        }
        place.weighed.update(mixture, self.state.labels());
        let drawn = self.choose(&mut place.weighed.log_weights.clone(), place.target);
        if drawn != std::mem::replace(&mut place.target, drawn) {
            self.target = &mixture.targets[drawn];
            *self.state = State::new(self.target, &place.weighed.labels);
        }
    }

    /// Updates each population's group given all the others. Returns how many moved.
    pub fn gibbs_sweep(&mut self, reach: Reach) -> Result<usize> {
        let mut options = Options::default();
        let mut moved = 0;
        for population in 0..self.target.populations() {
            self.monitor.check()?;
            self.weigh_options(population, reach, &mut options);
            let chosen = self.choose(&mut options.gains, 0);
            if chosen != 0 {
                let log_weights = [options.log_weights[0], options.log_weights[chosen]];
                self.state.relocate(self.target, population, options.groups[chosen], log_weights);
                moved += 1;
            }
        }
        Ok(moved)
    }

    /// Lists the existing groups within reach. Returns whether the population may move.
    fn list_groups(&self, population: usize, reach: Reach, options: &mut Options) -> bool {
        let (State { groups: all, group_of }, Options { groups, listed, .. }) =
            (&*self.state, options);
        let from = group_of[population];
        groups.clear();
        groups.push(from);
        let Reach::Near(neighbours) = reach else {
            groups.extend((0..all.len()).filter(|&group| group != from));
            return true;
        };
        listed.resize(group_of.len(), false);
        for &neighbour in &neighbours[population] {
            let group = group_of[usize::from(neighbour)];
            if !std::mem::replace(&mut listed[group], true) && group != from {
                groups.push(group);
            }
        }
        let may_move = listed[from] || all[from].members.len() == 1;
        groups.iter().for_each(|&group| listed[group] = false);
        may_move
    }

    pub fn weigh_options(&mut self, population: usize, reach: Reach, options: &mut Options) {
        let may_move = self.list_groups(population, reach, options);
        let (target, Options { groups, gains, log_weights, .. }) = (self.target, options);
        gains.clear();
        gains.push(0.0);
        if !may_move {
            return;
        }
        let (all, by_count) = (&mut self.state.groups, &target.prior.by_count);
        let (count, own) = (all.len(), &mut all[groups[0]]);
        let alone = own.members.len() == 1;
        log_weights.clear();
        log_weights.push(target.weigh(own, Change::Leave(population)));
        let leaving = log_weights[0] - own.log_weight - by_count[count];
        let moving = leaving + by_count[count - usize::from(alone)];
        for &group in &groups[1..] {
            let with = target.weigh(&mut all[group], Change::Join(population));
            gains.push(moving + with - all[group].log_weight);
            log_weights.push(with);
        }
        if !alone {
            let single = target.weigh(&mut Group::default(), Change::Join(population));
            groups.push(count);
            gains.push(leaving + single + by_count[count + 1]);
            log_weights.push(single);
        }
    }

    /// Draws an option in proportion to exp(gain / temperature), using up `gains`.
    fn choose(&mut self, gains: &mut [f64], stay: usize) -> usize {
        if self.temperature == 0.0 || gains.len() == 1 {
            return (0..gains.len()).fold(stay, |best, option| {
                if gains[option] > gains[best] + LEAST_GAIN { option } else { best }
            });
        }
        let coldness = 1.0 / self.temperature;
        let total = vectorised(
            #[inline(always)]
            || {
                let top =
                    fold_lanes(gains, f64::MIN, |top, gain| if gain > top { gain } else { top });
                for gain in gains.iter_mut() {
                    *gain = exp((*gain - top) * coldness);
                }
                fold_lanes(gains, 0.0, |total, odds| total + odds)
            },
        );
        // Most populations stay, so that option is tried first.
        let mut point = total * self.rng.random::<f64>() - std::mem::take(&mut gains[stay]);
        if point < 0.0 {
            return stay;
        }
        let passes = |odds: &f64| {
            point -= odds;
            point < 0.0
        };
        gains.iter().position(passes).unwrap_or(stay)
    }

    /// The least log acceptance ratio that passes.
    pub fn threshold(&mut self) -> f64 {
        self.rng.random::<f64>().ln()
    }

    /// Two different numbers below `count`.
    pub fn pick_two(&mut self, count: usize) -> [usize; 2] {
        let first = self.rng.random_range(0..count);
        [first, (first + self.rng.random_range(1..count)) % count]
    }

    /// The paper's move: one of all possible splits and merges, each as likely as any other.
    pub fn published_move(&mut self) {
        let mut sizes: Vec<_> = self.state.groups.iter().map(|group| group.members.len()).collect();
        let ln_before = ln_sum_exp(ln_ways(&sizes));
        let mut point = self.rng.random::<f64>();
        let chosen = ln_ways(&sizes).position(|ways| {
            point -= (ways - ln_before).exp();
            point < 0.0
        });
        let (old, new) = match chosen {
            None => return,
            Some(merge) if merge == sizes.len() => {
                let pair = self.pick_two(sizes.len());
                (pair.to_vec(), vec![self.state.union(self.target, pair)])
            }
            Some(group) => {
                let members = &self.state.groups[group].members;
                let halves = loop {
                    let (one, other): (Vec<usize>, Vec<usize>) =
                        members.iter().partition(|_| self.rng.random());
                    if !one.is_empty() && !other.is_empty() {
                        break [one, other];
                    }
                };
                (vec![group], halves.map(|half| self.target.group(half)).into())
            }
        };
        old.iter().for_each(|&group| sizes[group] = 0);
        sizes.retain(|&size| size > 0);
        sizes.extend(new.iter().map(|group| group.members.len()));
        let gain = self.state.gain(self.target, &old, &new) / self.temperature;
        if gain + ln_before - ln_sum_exp(ln_ways(&sizes)) > self.threshold() {
            self.state.replace(&old, new);
        }
    }

    /// Picks two populations. Splits their group, one to each side, or merges their two groups.
    /// The split is allocated in sequence (Dahl 2003) and refined by `scans` restricted Gibbs
    /// scans (Jain and Neal 2004).
    pub fn split_or_merge(&mut self, scans: usize, reach: Reach) -> Result<()> {
        let mut anchors = self.pick_two(self.target.populations());
        if let Reach::Near(neighbours) = reach {
            let Some(&neighbour) = neighbours[anchors[0]].choose(self.rng) else { return Ok(()) };
            anchors[1] = usize::from(neighbour);
        }
        let pair = anchors.map(|anchor| self.state.group_of[anchor]);
        let threshold = self.threshold();
        if pair[0] == pair[1] {
            let (halves, ln_proposal) = self.divide(anchors, scans, false)?;
            let gain = self.state.gain(self.target, &pair[..1], &halves) / self.temperature;
            if gain - ln_proposal > threshold {
                self.state.replace(&pair[..1], halves);
            }
        } else {
            let merged = [self.state.union(self.target, pair)];
            let gain = self.state.gain(self.target, &pair, &merged) / self.temperature;
            // The chance of the reverse split is at most 1, so most merges fail without it.
            if gain > threshold && gain + self.divide(anchors, scans, true)?.1 > threshold {
                self.state.replace(&pair, merged);
            }
        }
        Ok(())
    }

    /// Divides the anchors' groups in two, one anchor to each side, and gives the log chance of
    /// the last pass. With `retrace` that pass is made to end in the present groups.
    pub fn divide(
        &mut self,
        anchors: [usize; 2],
        scans: usize,
        retrace: bool,
    ) -> Result<([Group<E>; 2], f64)> {
        let (target, group_of) = (self.target, &self.state.group_of);
        let pair = anchors.map(|anchor| group_of[anchor]);
        let mut rest: Vec<(usize, Option<usize>)> = (0..group_of.len())
            .filter(|member| pair.contains(&group_of[*member]) && !anchors.contains(member))
            .map(|member| (member, None))
            .collect();
        rest.shuffle(self.rng);
        let mut halves = anchors.map(|anchor| target.group([anchor]));
        let mut ln_chance = 0.0;
        for pass in 0..=scans {
            let last = pass == scans;
            for (member, side) in &mut rest {
                self.monitor.check()?;
                let change = |half| {
                    if *side == Some(half) { Change::Leave(*member) } else { Change::Join(*member) }
                };
                let changes = [0, 1].map(change);
                let changed = [0, 1].map(|half| target.weigh(&mut halves[half], changes[half]));
                let worth = |half: usize| {
                    let rise = changed[half] - halves[half].log_weight;
                    if *side == Some(half) { -rise } else { rise }
                };
                let log_odds = (worth(1) - worth(0)) / self.temperature.max(LEAST_GAIN);
                let to = if last && retrace {
                    usize::from(group_of[*member] == pair[1])
                } else {
                    usize::from(self.rng.random::<f64>() * (1.0 + (-log_odds).exp()) < 1.0)
                };
                if last {
                    ln_chance += ln_logistic(if to == 1 { log_odds } else { -log_odds });
                }
                if *side != Some(to) {
                    for half in side.iter().copied().chain([to]) {
                        target.apply(&mut halves[half], changes[half], changed[half]);
                    }
                    *side = Some(to);
                }
            }
        }
        Ok((halves, ln_chance))
    }

    /// The side of a swap that the partition has, if any, and the numbers of its groups.
    fn present_side(&self, Swap(sides): &Swap) -> Option<(usize, Vec<usize>)> {
        let find = |members: &Vec<usize>| {
            let group = self.state.group_of[members[0]];
            let held = &self.state.groups[group];
            (held.members.len() == members.len() && held.key == self.target.key_of(members))
                .then_some(group)
        };
        let present = |side: usize| {
            sides[side].iter().map(find).collect::<Option<Vec<_>>>().map(|old| (side, old))
        };
        present(0).or_else(|| present(1))
    }

    /// A Metropolis step to the other side of a swap with the targets summed over, for sides that
    /// favour different ones. The target must be drawn next.
    pub fn swap_in_mixture(&mut self, swap: &Swap, mixture: &Mixture<E>, place: &mut Place) {
        let Some((side, _)) = self.present_side(swap) else { return };
        place.weighed.update(mixture, self.state.labels());
        // Each group is numbered by one of its members.
        let first = |&group: &usize| self.state.groups[group].members[0];
        let mut group_of: Vec<_> = self.state.group_of.iter().map(first).collect();
        for members in &swap.0[1 - side] {
            members.iter().for_each(|&member| group_of[member] = members[0]);
        }
        let mut proposed = Weighed::default();
        proposed.update(mixture, renumbered(&group_of));
        if proposed.partition().log_weight - place.weighed.partition().log_weight > self.threshold()
        {
            *self.state = State::new(self.target, &proposed.labels);
            place.weighed = proposed;
        }
    }

    /// If the partition has one side of the swap, draws between that and the other.
    pub fn swap(&mut self, swap: &Swap) {
        let Some((side, old)) = self.present_side(swap) else { return };
        let groups = swap.0[1 - side].iter();
        let new: Vec<_> =
            groups.map(|members| self.target.group(members.iter().copied())).collect();
        let gain = self.state.gain(self.target, &old, &new);
        if self.choose(&mut [0.0, gain], 0) == 1 {
            self.state.replace(&old, new);
        }
    }
}

/// A fold in four strands, which need not wait for each other.
#[inline(always)]
fn fold_lanes(values: &[f64], start: f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (mut strands, runs) = ([start; 4], values.chunks_exact(4));
    let rest = runs.remainder();
    for run in runs {
        for (strand, &value) in strands.iter_mut().zip(run) {
            *strand = combine(*strand, value);
        }
    }
    strands.iter().chain(rest).fold(start, |folded, &value| combine(folded, value))
}

fn ln_logistic(log_odds: f64) -> f64 {
    log_odds.min(0.0) - (-log_odds.abs()).exp().ln_1p()
}

/// The log of the number of splits of each group, 2ⁿ⁻¹ − 1, and then of the number of merges.
fn ln_ways(sizes: &[usize]) -> impl Iterator<Item = f64> + Clone {
    let splits = |&size: &usize| match size {
        0..=60 => (((1_u64 << (size - 1)) - 1) as f64).ln(),
        _ => (size - 1) as f64 * LN_2,
    };
    let merges = sizes.len() * (sizes.len() - 1) / 2;
    sizes.iter().map(splits).chain([(merges as f64).ln()])
}
