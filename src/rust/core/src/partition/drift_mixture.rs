//! The drift model's posterior as a mixture over θ and over the clustering.
//!
//! Each group descends from one of an unknown number of roots, and those of one root are a cluster.
//! The sum over clusterings is taken over the likeliest cuts of Ward's tree. Each contrast above a
//! cut has a drift of its own, so that no large difference bears on θ.

use std::f64::consts::PI;
use std::sync::Arc;

use super::detection::{decisive_excess, ln_likelihood_ratio};
use super::distances::Distances;
use super::drift::{Drift, Grid, MOST_THETAS};
use super::labels::{Labels, count_groups, members_of};
use super::mixture::Mixture;
use super::prior::{LogPrior, PartitionPrior, SMALL_STUDY};
use super::target::Target;
use super::ward::{Contrast, Ward, clusters};
use crate::{Monitor, Result};

/// A group's drift is log-uniform on this range, and reaches lower where the data can show less.
const THETA_RANGE: [f64; 2] = [0.001, 0.5];
/// The width in ln θ of the prior of a contrast between clusters, which are of like size in a study.
const OWN_DRIFT_WIDTH: f64 = 2.0;
/// The widest step in ln θ.
const WIDEST_STEP: f64 = 0.35;
/// A contrast is tried as a cut from the first of these log likelihood ratios, less the log of the
/// ways to divide its members. Its weight is then next to none, and rises to half at the second.
const FINEST_CUT: f64 = 2.0;
const HALF_CUT: f64 = 7.0;
/// Above this many clusters, the cuts that are tried lie one part in so many apart.
const CUT_SPACING: usize = 16;
/// The search up the tree ends this far below the best cut's log weight.
const SEARCH_DEPTH: f64 = 30.0;
/// The cuts that are kept: at most so many, and at most so far below the best.
const MOST_CUTS: usize = 4;
const NEGLIGIBLE: f64 = 6.0;

pub(super) fn drift_mixture(
    distances: Distances,
    prior: PartitionPrior,
    monitor: &Monitor,
) -> Result<Mixture<Drift>> {
    let finest = clusters(&distances, |ln_ways| FINEST_CUT + ln_ways, monitor)?;
    let mut ward = Ward::of_clusters(&distances, &finest);
    let dimensions = distances.dimensions;
    let model = Hierarchy::new(distances, &finest, prior);
    let apart: Labels = (0..finest.len() as u16).collect();
    // The likelihood of the finest cut's clusters as groups is taken as 1.
    let (mut cuts, mut ln_likelihood) = (Vec::<Cut>::new(), 0.0);
    loop {
        let labels = ward.labels();
        let mixture = Mixture::of(model.targets(&labels, ln_likelihood));
        let typical = [&labels, &finest, &apart].map(|own| mixture.partition(own.clone()));
        let score = typical.iter().map(|own| own.log_weight).fold(f64::MIN, f64::max);
        let count = count_groups(&labels);
        cuts.push(Cut { labels, score, targets: mixture.targets });
        cuts.sort_by(|one, other| other.score.total_cmp(&one.score));
        let best = cuts[0].score;
        cuts.truncate(MOST_CUTS);
        cuts.retain(|cut| cut.score >= best - NEGLIGIBLE);
        if count == 1 || score < best - SEARCH_DEPTH {
            break;
        }
        for _ in 0..(count / CUT_SPACING).max(1) {
            let joined = ward.join_closest(|_| true, monitor)?;
            ln_likelihood -= joined.map_or(0.0, |contrast| ln_weight_as_cut(contrast, dimensions));
        }
    }
    cuts.sort_by_key(|cut| std::cmp::Reverse(count_groups(&cut.labels)));
    let clusterings: Vec<_> = cuts.iter().map(|cut| cut.labels.clone()).collect();
    let neighbours = neighbours(&model.grid.distances, &clusterings[clusterings.len() - 1]);
    let targets = cuts.into_iter().flat_map(|cut| cut.targets).collect();
    Ok(Mixture { targets, clusterings, neighbours })
}

struct Cut {
    labels: Labels,
    /// The log weight of the best of a few partitions, which stands in for that of all.
    score: f64,
    targets: Vec<Target<Drift>>,
}

/// What all cuts share.
pub(super) struct Hierarchy {
    grid: Arc<Grid>,
    /// The harmonic mean of the sampling variances.
    variance: f64,
    /// The values of θ, each with its width in ln θ. The last stands for all above it.
    thetas: Vec<(f64, f64)>,
    prior: LogPrior,
    /// [`LogPrior::ln_ways`] of all populations.
    ln_ways: Vec<f64>,
}

impl Hierarchy {
    pub fn new(distances: Distances, finest: &[u16], prior: PartitionPrior) -> Self {
        let (populations, ceilings) = (finest.len(), ceilings(&distances, finest));
        let precision: f64 = distances.variances.iter().map(|variance| 1.0 / variance).sum();
        let variance = populations as f64 / precision;
        let shown = variance * decisive_excess(distances.dimensions * (populations - 1) as f64);
        let least = shown.min(THETA_RANGE[0]);
        let most = THETA_RANGE[1].min(ceilings.iter().copied().fold(0.0, f64::max));
        let range = (most / least).ln().max(1e-6);
        let steps = (range / WIDEST_STEP.min(2.0 / (populations as f64).sqrt())).ceil();
        let steps = (steps as usize).min(MOST_THETAS - 1);
        let width = range / steps as f64;
        let inner = (0..steps).map(|step| (least * (width * (step as f64 + 0.5)).exp(), width));
        let thetas: Vec<_> =
            inner.chain([(most, (THETA_RANGE[1] / most).ln().max(width))]).collect();
        let values: Vec<_> = thetas.iter().map(|cell| cell.0).collect();
        let grid = Grid::new(distances, &values, &ceilings);
        let prior = prior.tabulate(populations);
        Self { grid, variance, thetas, ln_ways: prior.ln_ways(populations), prior }
    }

    /// A target for each θ. `ln_likelihood` is that of the clusters as groups.
    pub fn targets(&self, clusters: &[u16], ln_likelihood: f64) -> Vec<Target<Drift>> {
        let (models, members) = (Drift::by_theta(&self.grid, clusters), members_of(clusters));
        let mut all_distinct = [ln_likelihood; MOST_THETAS];
        for members in members.iter().filter(|members| members.len() > 1) {
            let weights = models[0].weigh_by_theta(members);
            all_distinct.iter_mut().zip(weights).for_each(|(sum, weight)| *sum -= weight);
        }
        let count = members.len();
        // Given their numbers, the clusters and the groups within them follow the partition prior.
        let of_clusters = members.iter().map(|members| self.prior.by_size[members.len()]);
        let of_clusters = of_clusters.sum::<f64>() - self.ln_ways[count];
        let ln_ways_within = self.prior.ln_ways_within(&members);
        let mut priors = vec![self.prior.clone(); models.len()];
        for groups in 0..=clusters.len() {
            // Groups that straddle clusters can be fewer than those, and are then the clusters.
            let ln_clustering = groups.checked_sub(count).map_or_else(
                || ln_clusters_given_groups(groups.max(1), groups.max(1)),
                |further| {
                    ln_clusters_given_groups(count, groups) + of_clusters + self.ln_ways[groups]
                        - ln_ways_within[further]
                },
            );
            // The prior of θ fades below its end, so that chains meet no wall.
            let least = self.least_theta(count, groups);
            let mass = |&(theta, width): &(f64, f64)| width * (theta / least).min(1.0).powi(8);
            let total: f64 = self.thetas.iter().map(mass).sum();
            for ((prior, cell), likelihood) in priors.iter_mut().zip(&self.thetas).zip(all_distinct)
            {
                prior.by_count[groups] += ln_clustering + (mass(cell) / total).ln() + likelihood;
            }
        }
        models.into_iter().zip(priors).map(|(model, prior)| Target::new(model, prior)).collect()
    }

    /// The lower end of the prior of θ. Where no two groups share a root θ has no bearing, and every
    /// value stays open to the next split.
    fn least_theta(&self, clusters: usize, groups: usize) -> f64 {
        if groups <= clusters {
            return 0.0;
        }
        let (populations, dimensions) = (self.ln_ways.len() - 1, self.grid.distances.dimensions);
        let contrasts = (populations - clusters) as f64;
        // What the further groups would just show decisively in a test of homogeneity.
        let shown = self.variance * decisive_excess(dimensions * contrasts) * contrasts
            / (groups - clusters) as f64;
        // A group's mean drifts by θ over its size, of which only a large study takes account.
        let size = populations.saturating_sub(SMALL_STUDY) as f64 / groups as f64;
        if size <= 1.0 {
            return shown.min(THETA_RANGE[0]);
        }
        // Large groups must differ by enough for their members to be told apart. The log likelihood
        // ratio asked of them grows as the square of their size, and outruns the ways to form them.
        let separable = decisive_excess(dimensions * (SMALL_STUDY as f64 / (size - 1.0)).powi(2));
        shown.min(THETA_RANGE[0] * size).max(self.variance * separable)
    }
}

/// The most that each population drifts: what would be decisive for a pair like it, or for groups
/// of a large cluster's size. So no large θ can make a clear difference look like none.
fn ceilings(distances: &Distances, clusters: &[u16]) -> Vec<f64> {
    let (mut ceilings, excess) =
        (distances.variances.clone(), decisive_excess(distances.dimensions));
    for members in members_of(clusters) {
        let size = (members.len() as f64 / SMALL_STUDY as f64).max(1.0);
        members.iter().for_each(|&one| ceilings[one] *= excess * size);
    }
    ceilings
}

/// The log probability of so many clusters. There are at least m roots with probability m^−1.5, and
/// where those are as many as the groups, each group has its own.
fn ln_clusters_given_groups(clusters: usize, groups: usize) -> f64 {
    let at_least = |roots: usize| (roots as f64).powf(-1.5);
    (at_least(clusters) - if clusters < groups { at_least(clusters + 1) } else { 0.0 }).ln()
}

/// The log Bayes factor for a log-uniform drift of a contrast's own, by Laplace's method. It fades
/// towards [`FINEST_CUT`], so that no probability steps where a cut is first tried.
fn ln_weight_as_cut(contrast: Contrast, dimensions: f64) -> f64 {
    let ratio = contrast.ratio.max(1.0);
    let per_width = (dimensions / (4.0 * PI)).sqrt() * (ratio - 1.0) / ratio;
    let evidence = ln_likelihood_ratio(ratio - 1.0, dimensions);
    let faded = (HALF_CUT - (evidence - contrast.ln_ways()).max(FINEST_CUT)).exp().ln_1p();
    evidence - (per_width * OWN_DRIFT_WIDTH).ln_1p() - faded
}

/// For each population, the others that are in its cluster or not decisively different from it.
fn neighbours(distances: &Distances, clusters: &[u16]) -> Vec<Vec<u16>> {
    let Distances { squared, variances, dimensions, .. } = distances;
    let decisive = 1.0 + decisive_excess(*dimensions);
    let of = |one: usize| {
        let is_near = |&other: &usize| {
            clusters[one] == clusters[other]
                || squared[(one, other)] < decisive * (variances[one] + variances[other])
        };
        let others = (0..clusters.len()).filter(|&other| other != one);
        others.filter(is_near).map(|other| other as u16).collect()
    };
    (0..clusters.len()).map(of).collect()
}
