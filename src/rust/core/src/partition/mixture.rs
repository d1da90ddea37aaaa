//! A posterior that is a sum of targets, one for each value of a parameter that groups share.

use super::labels::{Labels, members_of};
use super::posterior::{Partition, ln_sum_exp};
use super::target::{Evidence, Target};

pub(super) struct Mixture<E> {
    /// Their priors include the parameter's. The published models have one.
    pub targets: Vec<Target<E>>,
    /// Sets of populations that groups seldom straddle, from fine to coarse, if the model has any.
    pub clusterings: Vec<Labels>,
    /// For each population, those with which it may well share a group; empty if all may.
    pub neighbours: Vec<Vec<u16>>,
}

/// A partition with its log weight under each target.
#[derive(Default)]
pub(super) struct Weighed {
    pub labels: Labels,
    pub log_weights: Vec<f64>,
}

impl Weighed {
    /// Becomes another partition, which costs nothing if it is the same.
    pub fn update<E: Evidence>(&mut self, mixture: &Mixture<E>, labels: Labels) {
        if labels != self.labels {
            *self = Self { log_weights: mixture.log_weights(&labels), labels };
        }
    }

    pub fn partition(&self) -> Partition {
        let log_weight = ln_sum_exp(self.log_weights.iter().copied());
        Partition { labels: self.labels.clone(), log_weight }
    }
}

impl<E: Evidence> Mixture<E> {
    pub fn of(targets: Vec<Target<E>>) -> Self {
        Self { targets, clusterings: Vec::new(), neighbours: Vec::new() }
    }

    /// Any of the targets, for what they have in common.
    pub fn first(&self) -> &Target<E> {
        &self.targets[0]
    }

    /// The rough number of operations in a sweep, with the draw of the target that follows it.
    pub fn sweep_cost(&self, groups: usize) -> f64 {
        let pairs = self.first().populations().pow(2) / groups;
        self.first().sweep_cost(groups) * self.near_share()
            + (pairs * (self.targets.len() - 1)) as f64
    }

    /// The share of the pairs that are neighbours.
    pub fn near_share(&self) -> f64 {
        let pairs: usize = self.neighbours.iter().map(|others| others.len() + 1).sum();
        if pairs == 0 { 1.0 } else { pairs as f64 / self.neighbours.len().pow(2) as f64 }
    }

    /// A partition's log weight under each target, worked out afresh so that it is the same to the
    /// last bit however the partition was reached.
    pub fn log_weights(&self, labels: &[u16]) -> Vec<f64> {
        let (mut sums, groups) = (vec![0.0; self.targets.len()], members_of(labels));
        groups.iter().for_each(|members| E::add_weights(&self.targets, members, &mut sums));
        self.add_count(sums, groups.len())
    }

    /// A group's log weight under each target.
    pub fn group_weights(&self, members: &[usize]) -> Vec<f64> {
        let mut weights = vec![0.0; self.targets.len()];
        E::add_weights(&self.targets, members, &mut weights);
        weights
    }

    /// Adds each target's log prior for so many groups.
    pub fn add_count(&self, mut sums: Vec<f64>, groups: usize) -> Vec<f64> {
        for (sum, target) in sums.iter_mut().zip(&self.targets) {
            *sum += target.prior.by_count[groups];
        }
        sums
    }

    pub fn partition(&self, labels: Labels) -> Partition {
        Weighed { log_weights: self.log_weights(&labels), labels }.partition()
    }

    /// The number of the target that gives a partition the most weight.
    pub fn likeliest_target(&self, labels: &[u16]) -> usize {
        if self.targets.len() == 1 {
            return 0;
        }
        let weights = self.log_weights(labels).into_iter().enumerate();
        weights.max_by(|one, other| one.1.total_cmp(&other.1)).map_or(0, |best| best.0)
    }
}
