//! Priors on partitions that factor into a term for each group and one for their number.

use super::posterior::ln_sum_exp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartitionPrior {
    /// Every partition is equally likely, as published.
    Flat,
    /// Every number of groups is equally likely, and so is every partition with that number.
    UniformGroups,
    /// Ewens's distribution with concentration log₂ N. Under the flat prior the 2ⁿ⁻¹ ways to split
    /// n identical populations outweigh any Bayes factor; here their odds add up to about ln n.
    Ewens,
    /// Up to [`SMALL_STUDY`] every number of groups is equally likely, and beyond it the probability
    /// falls as the square of the number. The groups' shares of the populations are Dirichlet.
    Decreasing,
}

/// Past this many populations, the ways to split them are so many that the priors must allow for
/// their number. Otherwise they would favour splits that no data could show.
pub(super) const SMALL_STUDY: usize = 8;
/// The Dirichlet weight of each group's share. Were it infinite, as under the flat prior, a group
/// of one beside a group of n would be 2ⁿ times less probable than none.
const SHARE_WEIGHT: f64 = 3.0;

/// The log prior of a partition is `by_count[groups]` plus `by_size[members]` for each group.
#[derive(Clone)]
pub(super) struct LogPrior {
    pub by_size: Vec<f64>,
    pub by_count: Vec<f64>,
    kind: PartitionPrior,
}

impl LogPrior {
    /// The log of the summed products of `by_size` over the partitions of so many populations into
    /// 0, 1, … groups.
    pub fn ln_ways(&self, populations: usize) -> Vec<f64> {
        let joins = |items: f64, groups: f64| match self.kind {
            PartitionPrior::Flat | PartitionPrior::UniformGroups => groups,
            PartitionPrior::Ewens => items,
            PartitionPrior::Decreasing => items + SHARE_WEIGHT * groups,
        };
        let ways = ln_stirling(populations, joins).into_iter().enumerate();
        ways.map(|(groups, ways)| ways + groups as f64 * self.by_size[1]).collect()
    }

    /// The same over the partitions that keep within `clusters`, by the groups beyond one in each.
    pub fn ln_ways_within(&self, clusters: &[Vec<usize>]) -> Vec<f64> {
        clusters.iter().fold(vec![0.0], |ways, members| {
            let own = &self.ln_ways(members.len())[1..];
            let convolve = |further: usize| {
                let here = (further + 1).saturating_sub(ways.len())..own.len().min(further + 1);
                ln_sum_exp(here.map(|here| own[here] + ways[further - here]))
            };
            (0..ways.len() + own.len() - 1).map(convolve).collect()
        })
    }
}

impl PartitionPrior {
    pub(super) fn tabulate(self, populations: usize) -> LogPrior {
        let total = populations as f64;
        let mut by_size = vec![0.0; populations + 1];
        let mut by_count = match self {
            Self::Flat => vec![-ln_bell(populations); populations + 1],
            Self::UniformGroups => ln_stirling(populations, |_, groups| groups)
                .iter()
                .map(|ways| -ways - total.ln())
                .collect(),
            Self::Ewens => {
                let concentration = total.log2().max(1.0);
                by_size[1] = concentration.ln();
                for size in 2..=populations {
                    by_size[size] = by_size[size - 1] + ((size - 1) as f64).ln();
                }
                let rising = (0..populations).map(|step| (concentration + step as f64).ln());
                vec![-rising.sum::<f64>(); populations + 1]
            }
            Self::Decreasing => {
                for size in 2..=populations {
                    by_size[size] = by_size[size - 1] + ((size - 1) as f64 + SHARE_WEIGHT).ln();
                }
                let ways = ln_stirling(populations, |items, groups| items + SHARE_WEIGHT * groups);
                let ln_odds = |groups: usize| -2.0 * (groups.max(SMALL_STUDY) as f64).ln();
                let all = ln_sum_exp((1..=populations).map(ln_odds));
                (0..=populations).map(|groups| ln_odds(groups) - all - ways[groups]).collect()
            }
        };
        // No partition has no group; a finite entry keeps differences finite.
        by_count[0] = by_count[1];
        LogPrior { by_size, by_count, kind: self }
    }
}

/// The log of the number of partitions, by Dobiński's series Σ kⁿ / (e k!).
fn ln_bell(items: usize) -> f64 {
    let terms = (1..items + 40).scan(0.0, |ln_factorial, step| {
        let ln_step = (step as f64).ln();
        *ln_factorial += ln_step;
        Some(items as f64 * ln_step - *ln_factorial)
    });
    ln_sum_exp(terms) - 1.0
}

/// The log of the summed weights of the partitions into 0, 1, … groups, where `joins` gives the
/// weight of the ways for one more item to join so many items in so many groups.
fn ln_stirling(items: usize, joins: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut row = vec![f64::NEG_INFINITY; items + 1];
    row[1] = 0.0;
    for item in 2..=items {
        for groups in (1..=item).rev() {
            let ways =
                [row[groups] + joins((item - 1) as f64, groups as f64).ln(), row[groups - 1]];
            row[groups] = ln_sum_exp(ways.into_iter());
        }
    }
    row
}
