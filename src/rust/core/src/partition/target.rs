//! The distribution to explore: a weight for each group, and the prior.

use rand::Rng;

use super::prior::LogPrior;
use crate::kernels::stream;

/// What happens to a group.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Stay,
    Join(usize),
    Leave(usize),
}

impl Change {
    pub fn size_after(self, size: usize) -> usize {
        match self {
            Self::Stay => size,
            Self::Join(_) => size + 1,
            Self::Leave(_) => size - 1,
        }
    }
}

/// What the data say of a group of populations.
pub(super) trait Evidence: Sized + Send + Sync + 'static {
    /// What is kept of a group so that a change to it is quick to weigh.
    type Tally: Clone + Default + Send + Sync;

    fn populations(&self) -> usize;

    /// The rough number of operations to weigh a group of this size.
    fn cost(&self, size: f64) -> f64;

    /// The log weight that `members` would have after a change, which leaves at least one.
    /// `key` identifies that set.
    fn weigh(&self, members: &[usize], tally: &mut Self::Tally, change: Change, key: u64) -> f64;

    /// Notes a change that is about to be made to `members`.
    fn record(&self, members: &[usize], tally: &mut Self::Tally, change: Change);

    /// Adds the log weight of a group under each of a mixture's targets to `sums`.
    fn add_weights(targets: &[Target<Self>], members: &[usize], sums: &mut [f64]) {
        for (sum, target) in sums.iter_mut().zip(targets) {
            *sum += target.group(members.iter().copied()).log_weight;
        }
    }
}

pub(super) struct Group<E: Evidence> {
    pub members: Vec<usize>,
    /// The exclusive or of the members' random keys.
    pub key: u64,
    /// The evidence and the group's share of the prior; 0 for an empty group.
    pub log_weight: f64,
    pub tally: E::Tally,
}

impl<E: Evidence> Default for Group<E> {
    fn default() -> Self {
        Self { members: Vec::new(), key: 0, log_weight: 0.0, tally: E::Tally::default() }
    }
}

pub(super) struct Target<E> {
    pub evidence: E,
    pub prior: LogPrior,
    keys: Vec<u64>,
}

impl<E: Evidence> Target<E> {
    pub fn new(evidence: E, prior: LogPrior) -> Self {
        let mut rng = stream(0, &[]);
        let keys = (0..evidence.populations()).map(|_| rng.next_u64()).collect();
        Self { evidence, prior, keys }
    }

    pub fn populations(&self) -> usize {
        self.keys.len()
    }

    /// The rough number of operations to offer every population to each of so many groups.
    pub fn sweep_cost(&self, groups: usize) -> f64 {
        let (populations, groups) = (self.populations() as f64, groups as f64);
        populations * (groups + 1.0) * (self.evidence.cost(populations / groups) + 20.0)
    }

    pub fn key_of(&self, members: &[usize]) -> u64 {
        members.iter().fold(0, |key, &member| key ^ self.keys[member])
    }

    fn key_after(&self, group: &Group<E>, change: Change) -> u64 {
        match change {
            Change::Stay => group.key,
            Change::Join(member) | Change::Leave(member) => group.key ^ self.keys[member],
        }
    }

    pub fn group(&self, members: impl IntoIterator<Item = usize>) -> Group<E> {
        let mut group = Group::default();
        for member in members {
            self.apply(&mut group, Change::Join(member), f64::NAN);
        }
        group.log_weight = self.weigh(&mut group, Change::Stay);
        group
    }

    /// The log weight that the group would have after a change.
    pub fn weigh(&self, group: &mut Group<E>, change: Change) -> f64 {
        let size = change.size_after(group.members.len());
        if size == 0 {
            return 0.0;
        }
        let key = self.key_after(group, change);
        self.prior.by_size[size]
            + self.evidence.weigh(&group.members, &mut group.tally, change, key)
    }

    /// Makes a change, to which [`Self::weigh`] gave `log_weight`.
    pub fn apply(&self, group: &mut Group<E>, change: Change, log_weight: f64) {
        self.evidence.record(&group.members, &mut group.tally, change);
        group.key = self.key_after(group, change);
        group.log_weight = log_weight;
        match change {
            Change::Stay => {}
            Change::Join(member) => group.members.push(member),
            Change::Leave(member) => group.members.retain(|&other| other != member),
        }
    }
}
