//! A partition that is being changed.

use super::labels::{Labels, members_of, renumbered};
use super::target::{Change, Evidence, Group, Target};

pub(super) struct State<E: Evidence> {
    /// None is empty.
    pub groups: Vec<Group<E>>,
    pub group_of: Vec<usize>,
}

impl<E: Evidence> State<E> {
    /// `labels` may be in any order and have gaps.
    pub fn new(target: &Target<E>, labels: &[u16]) -> Self {
        let mut state = Self { groups: Vec::new(), group_of: vec![0; labels.len()] };
        let groups = members_of(labels).into_iter().filter(|members| !members.is_empty());
        state.replace(&[], groups.map(|members| target.group(members)));
        state
    }

    pub fn labels(&self) -> Labels {
        renumbered(&self.group_of)
    }

    /// The rise in log weight if the groups numbered `old` gave way to `new`.
    pub fn gain(&self, target: &Target<E>, old: &[usize], new: &[Group<E>]) -> f64 {
        let (by_count, count) = (&target.prior.by_count, self.groups.len());
        by_count[count + new.len() - old.len()] - by_count[count]
            + new.iter().map(|group| group.log_weight).sum::<f64>()
            - old.iter().map(|&group| self.groups[group].log_weight).sum::<f64>()
    }

    /// Puts `new` in place of the groups numbered `old`. Other groups may get new numbers.
    pub fn replace(&mut self, old: &[usize], new: impl IntoIterator<Item = Group<E>>) {
        let mut old = old.to_vec();
        old.sort_unstable();
        old.iter().rev().for_each(|&group| self.remove(group));
        for group in new {
            self.groups.push(group);
            self.point_at(self.groups.len() - 1);
        }
    }

    /// The members of two groups as one.
    pub fn union(&self, target: &Target<E>, pair: [usize; 2]) -> Group<E> {
        target.group(pair.iter().flat_map(|&group| self.groups[group].members.iter().copied()))
    }

    /// Moves a population to a group, or to a new one if `to` is the number of groups.
    /// `log_weights` are those of the group that it leaves and of the one that it joins.
    pub fn relocate(
        &mut self,
        target: &Target<E>,
        population: usize,
        to: usize,
        log_weights: [f64; 2],
    ) {
        let from = self.group_of[population];
        if to == self.groups.len() {
            self.groups.push(Group::default());
        }
        target.apply(&mut self.groups[from], Change::Leave(population), log_weights[0]);
        target.apply(&mut self.groups[to], Change::Join(population), log_weights[1]);
        self.group_of[population] = to;
        if self.groups[from].members.is_empty() {
            self.remove(from);
        }
    }

    fn remove(&mut self, group: usize) {
        self.groups.swap_remove(group);
        if group < self.groups.len() {
            self.point_at(group);
        }
    }

    fn point_at(&mut self, group: usize) {
        self.groups[group].members.iter().for_each(|&member| self.group_of[member] = group);
    }
}
