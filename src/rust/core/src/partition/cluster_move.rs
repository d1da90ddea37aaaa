//! A Metropolis–Hastings move between a cluster as one group and a partition of it.
//!
//! Where the data say little, the posterior holds both, and small steps take thousands of sweeps
//! to get from one to the other. The move extends the sequential allocation of Dahl (2003) to any
//! number of groups.

use std::collections::BTreeSet;

use rand::RngExt;
use rand::seq::SliceRandom;
use statrs::function::factorial::ln_binomial;

use super::labels::members_of;
use super::mixture::Mixture;
use super::moves::Walker;
use super::posterior::ln_sum_exp;
use super::target::{Change, Evidence, Group};
use crate::Result;

pub(super) struct Cluster {
    members: Vec<usize>,
    /// The log of the summed prior weights of its partitions into 0, 1, … groups.
    ln_ways: Vec<f64>,
}

impl Cluster {
    /// Those of a mixture that are too large for one split to take apart.
    pub fn all<E: Evidence>(mixture: &Mixture<E>) -> Vec<Self> {
        let clusters: BTreeSet<_> =
            mixture.clusterings.iter().flat_map(|labels| members_of(labels)).collect();
        let of = |members: Vec<usize>| Self {
            ln_ways: mixture.first().prior.ln_ways(members.len()),
            members,
        };
        clusters.into_iter().filter(|members| members.len() > 2).map(of).collect()
    }
}

impl<E: Evidence> Walker<'_, E> {
    /// A cluster that shares a group with other populations is left alone.
    pub fn divide_or_unite(&mut self, Cluster { members, ln_ways }: &Cluster) -> Result<()> {
        let mut own: Vec<_> = members.iter().map(|&member| self.state.group_of[member]).collect();
        own.sort_unstable();
        own.dedup();
        let sizes = own.iter().map(|&group| self.state.groups[group].members.len());
        if sizes.sum::<usize>() != members.len() {
            return Ok(());
        }
        // The number of groups is proposed by its prior probability.
        let by_count = &self.target.prior.by_count[self.state.groups.len() - own.len()..];
        let ln_odds = |groups: usize| by_count[groups] + ln_ways[groups];
        let ln_total = ln_sum_exp((2..=members.len()).map(ln_odds));
        let ln_start = |groups: usize| {
            ln_odds(groups) - ln_total - ln_binomial(members.len() as u64, groups as u64)
        };
        let (threshold, mut order) = (self.threshold(), members.clone());
        order.shuffle(self.rng);
        if own.len() == 1 {
            let mut point = self.rng.random::<f64>();
            let passes = |&groups: &usize| {
                point -= (ln_odds(groups) - ln_total).exp();
                point < 0.0
            };
            let count = (2..members.len()).find(passes).unwrap_or(members.len());
            let (groups, ln_chance) = self.allocate(&order[..count], &order[count..], false)?;
            let gain = self.state.gain(self.target, &own, &groups);
            if gain + ln_anchors(groups.iter()) - ln_start(count) - ln_chance > threshold {
                self.state.replace(&own, groups);
            }
        } else {
            let whole = [self.target.group(members.iter().copied())];
            let bound = self.state.gain(self.target, &own, &whole) + ln_start(own.len())
                - ln_anchors(own.iter().map(|&group| &self.state.groups[group]));
            // The chance of the allocation is at most 1, so many tries fail without it.
            if bound > threshold {
                let pick = |&group: &usize| {
                    let members = &self.state.groups[group].members;
                    members[self.rng.random_range(0..members.len())]
                };
                let anchors: Vec<_> = own.iter().map(pick).collect();
                order.retain(|member| !anchors.contains(member));
                if bound + self.allocate(&anchors, &order, true)?.1 > threshold {
                    self.state.replace(&own, whole);
                }
            }
        }
        Ok(())
    }

    /// Starts a group at each anchor, adds the rest in order, and gives the log chance of the
    /// result. With `retrace` the result is made to be the present groups.
    fn allocate(
        &mut self,
        anchors: &[usize],
        rest: &[usize],
        retrace: bool,
    ) -> Result<(Vec<Group<E>>, f64)> {
        let target = self.target;
        let mut groups: Vec<_> = anchors.iter().map(|&anchor| target.group([anchor])).collect();
        let (mut ln_chance, mut log_weights, mut odds) = (0.0, Vec::new(), Vec::new());
        for &member in rest {
            self.monitor.check()?;
            let change = Change::Join(member);
            log_weights.clear();
            log_weights.extend(groups.iter_mut().map(|group| target.weigh(group, change)));
            let gain = |number: usize| log_weights[number] - groups[number].log_weight;
            let top = (0..groups.len()).map(gain).fold(f64::MIN, f64::max);
            // The last factor anticipates the chance that the way back picks the same anchor.
            let odds_of = |number: usize| {
                let size = groups[number].members.len() as f64;
                (gain(number) - top).exp() * size / (size + 1.0)
            };
            odds.clear();
            odds.extend((0..groups.len()).map(odds_of));
            let total: f64 = odds.iter().sum();
            let to = if retrace {
                let group_of = &self.state.group_of;
                anchors.iter().position(|&anchor| group_of[anchor] == group_of[member])
            } else {
                let mut point = total * self.rng.random::<f64>();
                odds.iter().position(|odds| {
                    point -= odds;
                    point < 0.0
                })
            };
            let to = to.unwrap_or(0);
            ln_chance += (odds[to] / total).ln();
            target.apply(&mut groups[to], change, log_weights[to]);
        }
        Ok((groups, ln_chance))
    }
}

/// The log chance of picking one given member from each group.
fn ln_anchors<'a, E: Evidence>(groups: impl Iterator<Item = &'a Group<E>>) -> f64 {
    groups.map(|group| -(group.members.len() as f64).ln()).sum()
}
