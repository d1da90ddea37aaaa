//! The exact posterior of a mixture: that of each target, weighted by its marginal likelihood.

use std::collections::BTreeMap;

use ndarray::Array2;
use rand::RngExt;

use super::exact::Exact;
use super::labels::{Labels, members_of};
use super::mixture::Mixture;
use super::posterior::{LIKELIEST, Partition, Posterior, ln_sum_exp};
use super::target::Evidence;
use crate::kernels::stream;
use crate::{Monitor, Result};

const STREAM: u64 = 8;

impl<E: Evidence> Mixture<E> {
    /// The rough number of operations.
    pub fn exact_cost(&self) -> f64 {
        Exact::cost(self.first()) * self.targets.len() as f64
    }

    /// Solves the targets one at a time, since each may take hundreds of megabytes. `visit` gets
    /// each with its share of the weight so far. Returns the log of the whole weight.
    fn solve_each(
        &self,
        monitor: &Monitor,
        progress: &Monitor,
        mut visit: impl FnMut(&Exact, f64) -> Result<()>,
    ) -> Result<f64> {
        progress.begin(self.exact_cost() as u64);
        self.targets.iter().try_fold(f64::NEG_INFINITY, |before, target| {
            let exact = Exact::new(target, monitor, progress)?;
            let total = ln_sum_exp([before, exact.log_marginal()].into_iter());
            visit(&exact, (exact.log_marginal() - total).exp()).map(|()| total)
        })
    }

    pub fn exact_coassignment(&self, monitor: &Monitor) -> Result<Array2<f64>> {
        let populations = self.first().populations();
        let mut together = Array2::zeros((populations, populations));
        self.solve_each(monitor, &Monitor::default(), |exact, share| {
            blend(&mut together, &exact.coassignment(&exact.groups()), share);
            Ok(())
        })?;
        Ok(together)
    }

    /// With every group that may occur, as bits, and its probability.
    pub fn exact_posterior(
        &self,
        draws: usize,
        seed: u64,
        monitor: &Monitor,
    ) -> Result<(Posterior, Vec<(u32, f64)>)> {
        let populations = self.first().populations();
        let mut coassignment = Array2::zeros((populations, populations));
        let (mut group_counts, mut groups) = (vec![0.0; populations], vec![0.0; 1 << populations]);
        let (mut drawn, mut candidates) = (vec![Vec::new(); draws], Vec::new());
        let (mut rng, mut draw_seed) = (stream(seed, &[STREAM]), seed);
        let log_marginal = self.solve_each(monitor, monitor, |exact, share| {
            let own_groups = exact.groups();
            // Replacing each draw with this chance leaves it a draw from the targets so far.
            let places: Vec<_> = (0..draws).filter(|_| rng.random::<f64>() < share).collect();
            let own = exact.posterior(&own_groups, places.len(), draw_seed, monitor)?;
            draw_seed = rng.random();
            blend(&mut coassignment, &own.coassignment, share);
            blend(&mut group_counts, &own.group_counts, share);
            groups.iter_mut().for_each(|probability| *probability *= 1.0 - share);
            own_groups.iter().for_each(|&(group, own)| groups[group as usize] += share * own);
            places.into_iter().zip(own.draws).for_each(|(place, draw)| drawn[place] = draw.labels);
            candidates.extend(own.likeliest.into_iter().map(|partition| partition.labels));
            Ok(())
        })?;
        coassignment.diag_mut().fill(1.0);

        let (mut weighed, mut by_group) = (BTreeMap::new(), BTreeMap::new());
        let mut weigh = |labels: &Labels| {
            let (mut sums, groups) = (vec![0.0; self.targets.len()], members_of(labels));
            let count = groups.len();
            for members in groups {
                let own = by_group.entry(members).or_insert_with_key(|own| self.group_weights(own));
                sums.iter_mut().zip(&*own).for_each(|(sum, weight)| *sum += weight);
            }
            let log_weight = ln_sum_exp(self.add_count(sums, count).into_iter());
            Partition { labels: labels.clone(), log_weight }
        };
        for labels in candidates.iter().chain(&drawn) {
            monitor.check()?;
            weighed.entry(labels).or_insert_with(|| weigh(labels));
        }
        let draws = drawn.iter().map(|labels| weighed[labels].clone()).collect();
        let mut likeliest: Vec<Partition> = weighed.into_values().collect();
        likeliest.sort_by(|one, other| other.log_weight.total_cmp(&one.log_weight));
        likeliest.truncate(LIKELIEST);
        let log_marginal = Some(log_marginal);
        Ok((
            Posterior { coassignment, group_counts, likeliest, log_marginal, draws },
            (0..).zip(groups).filter(|&(_, probability)| probability > 0.0).collect(),
        ))
    }
}

fn blend<'a>(
    means: impl IntoIterator<Item = &'a mut f64>,
    values: impl IntoIterator<Item = &'a f64>,
    share: f64,
) {
    for (mean, value) in means.into_iter().zip(values) {
        *mean = ((1.0 - share) * *mean + share * value).min(1.0);
    }
}
