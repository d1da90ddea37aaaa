//! A partition as the group of each population.

/// Each population's group, numbered from 0 in order of first appearance.
pub type Labels = Vec<u16>;

pub(super) fn count_groups(labels: &[u16]) -> usize {
    labels.iter().max().map_or(0, |&last| usize::from(last) + 1)
}

/// Each group's members, in order.
pub(super) fn members_of(labels: &[u16]) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::new(); count_groups(labels)];
    for (population, &group) in labels.iter().enumerate() {
        groups[usize::from(group)].push(population);
    }
    groups
}

/// The share of the populations that each group holds.
pub(super) fn group_shares(labels: &[u16]) -> Vec<f64> {
    let mut shares = vec![0.0; count_groups(labels)];
    labels.iter().for_each(|&group| shares[usize::from(group)] += 1.0 / labels.len() as f64);
    shares
}

/// Numbers groups in order of first appearance, given any numbers below that of the populations.
pub(super) fn renumbered(groups: &[usize]) -> Labels {
    let (mut numbers, mut seen) = (vec![None; groups.len()], 0);
    let number = |&group: &usize| {
        *numbers[group].get_or_insert_with(|| {
            seen += 1;
            seen - 1
        })
    };
    groups.iter().map(number).collect()
}
