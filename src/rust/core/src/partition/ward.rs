//! Ward's agglomeration of the populations, and Hartigan's k-means.

use ndarray::Array2;
use statrs::function::factorial::ln_binomial;

use super::detection::ln_likelihood_ratio;
use super::distances::Distances;
use super::labels::{Labels, members_of, renumbered};
use crate::{Monitor, Result};

const MOST_PASSES: usize = 20;

/// The difference between two clusters.
#[derive(Clone, Copy)]
pub(super) struct Contrast {
    /// Its variance over its sampling variance.
    pub ratio: f64,
    sizes: [u64; 2],
}

impl Contrast {
    /// The log of the number of ways in which the members could have been divided.
    pub fn ln_ways(self) -> f64 {
        ln_binomial(self.sizes[0] + self.sizes[1], self.sizes[0]) - std::f64::consts::LN_2
    }
}

/// Joins clusters until every contrast has a log likelihood ratio above `threshold`, given its
/// [`Contrast::ln_ways`]. Then refines them.
pub(super) fn clusters(
    distances: &Distances,
    threshold: impl Fn(f64) -> f64,
    monitor: &Monitor,
) -> Result<Labels> {
    let may_join = |contrast: Contrast| {
        ln_likelihood_ratio(contrast.ratio - 1.0, distances.dimensions)
            < threshold(contrast.ln_ways())
    };
    let mut ward = Ward::of_populations(distances);
    while ward.join_closest(may_join, monitor)?.is_some() {}
    reassign(distances, &mut ward.cluster_of, monitor)?;
    Ok(ward.labels())
}

/// An agglomeration under way. A cluster has the number of one of its members.
pub(super) struct Ward {
    /// The variance of each contrast over its sampling variance.
    ratios: Array2<f64>,
    precisions: Vec<f64>,
    sizes: Vec<u64>,
    cluster_of: Vec<usize>,
    /// Each cluster's nearest; `None` once it must be looked for again.
    nearest: Vec<Option<(f64, usize)>>,
}

impl Ward {
    fn of_populations(Distances { squared, variances, .. }: &Distances) -> Self {
        let ratio = |(one, other)| squared[(one, other)] / (variances[one] + variances[other]);
        Self {
            ratios: Array2::from_shape_fn(squared.dim(), ratio),
            precisions: variances.iter().map(|variance| 1.0 / variance).collect(),
            sizes: vec![1; variances.len()],
            cluster_of: (0..variances.len()).collect(),
            nearest: vec![None; variances.len()],
        }
    }

    pub fn of_clusters(distances: &Distances, clusters: &[u16]) -> Self {
        let mut ward = Self::of_populations(distances);
        for members in members_of(clusters) {
            members[1..].iter().for_each(|&member| ward.join(members[0], member));
        }
        ward
    }

    pub fn labels(&self) -> Labels {
        renumbered(&self.cluster_of)
    }

    /// Joins the closest two that `may_join` allows, and returns their contrast. The rule must be
    /// the same at every call.
    pub fn join_closest(
        &mut self,
        may_join: impl Fn(Contrast) -> bool,
        monitor: &Monitor,
    ) -> Result<Option<Contrast>> {
        let Self { ratios, sizes, nearest, .. } = self;
        let mut closest = (f64::INFINITY, 0, 0);
        for one in (0..sizes.len()).filter(|&one| sizes[one] > 0) {
            monitor.check()?;
            let nearer = |best: (f64, usize), (other, &ratio): (usize, &f64)| {
                let open = other != one && sizes[other] > 0 && ratio < best.0;
                if open && may_join(Contrast { ratio, sizes: [sizes[one], sizes[other]] }) {
                    (ratio, other)
                } else {
                    best
                }
            };
            let search = || ratios.row(one).iter().enumerate().fold((f64::INFINITY, one), nearer);
            let (ratio, other) = *nearest[one].get_or_insert_with(search);
            if ratio < closest.0 {
                closest = (ratio, one, other);
            }
        }
        let (ratio, kept, joined) = closest;
        let contrast = Contrast { ratio, sizes: [sizes[kept], sizes[joined]] };
        Ok((ratio < f64::INFINITY).then(|| self.join(kept, joined)).map(|()| contrast))
    }

    /// Lance and Williams's update. The new cluster's own search finds any pair that it is in.
    fn join(&mut self, kept: usize, joined: usize) {
        let Self { ratios, precisions, sizes, cluster_of, nearest } = self;
        let ratio = ratios[(kept, joined)];
        for third in (0..sizes.len()).filter(|&third| sizes[third] > 0) {
            let part = |one: usize| (precisions[one] + precisions[third]) * ratios[(one, third)];
            let updated = (part(kept) + part(joined) - precisions[third] * ratio)
                / (precisions[kept] + precisions[joined] + precisions[third]);
            (ratios[(kept, third)], ratios[(third, kept)]) = (updated, updated);
            nearest[third].take_if(|(_, other)| [kept, joined].contains(other));
        }
        precisions[kept] += precisions[joined];
        sizes[kept] += std::mem::take(&mut sizes[joined]);
        cluster_of.iter_mut().filter(|cluster| **cluster == joined).for_each(|own| *own = kept);
    }
}

/// Hartigan's k-means: moves each population to the cluster whose sum of squares it raises least.
fn reassign(distances: &Distances, cluster_of: &mut [usize], monitor: &Monitor) -> Result<()> {
    let Distances { squared, variances, .. } = distances;
    let populations = variances.len();
    // For each cluster: its members, their precision, and their pairs' weighted distances.
    let mut sums = vec![(0, 0.0, 0.0); populations];
    for (one, &cluster) in cluster_of.iter().enumerate() {
        let earlier = (0..one).filter(|&other| cluster_of[other] == cluster);
        let pairs: f64 = earlier.map(|other| squared[(one, other)] / variances[other]).sum();
        let (members, precision, sum) = sums[cluster];
        sums[cluster] =
            (members + 1, precision + 1.0 / variances[one], sum + pairs / variances[one]);
    }
    for _ in 0..MOST_PASSES {
        let mut moved = false;
        for one in 0..populations {
            monitor.check()?;
            let (from, own) = (cluster_of[one], 1.0 / variances[one]);
            if sums[from].0 == 1 {
                continue;
            }
            let mut with = vec![0.0; populations];
            for (other, &cluster) in cluster_of.iter().enumerate() {
                with[cluster] += own * squared[(one, other)] / variances[other];
            }
            sums[from] = (sums[from].0 - 1, sums[from].1 - own, sums[from].2 - with[from]);
            let rise = |cluster: usize| {
                let (_, precision, pairs) = sums[cluster];
                (pairs + with[cluster]) / (precision + own) - pairs / precision
            };
            let open = (0..populations).filter(|&cluster| sums[cluster].0 > 0);
            let to =
                open.fold(from, |best, next| if rise(next) < rise(best) { next } else { best });
            sums[to] = (sums[to].0 + 1, sums[to].1 + own, sums[to].2 + with[to]);
            moved |= to != from;
            cluster_of[one] = to;
        }
        if !moved {
            break;
        }
    }
    Ok(())
}
