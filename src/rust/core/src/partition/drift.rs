//! The drift model's likelihood: within a cluster, populations drift from a common root by an
//! unknown θ, on the condition that the members of a group are equal.
//!
//! Given θ, a partition's likelihood is that of all populations being distinct, with the roots
//! integrated out, times a ratio for each group: the density of the contrasts among its members
//! without drift, over that with drift. So the posterior is a mixture, over θ, of products.

use std::sync::Arc;

use super::distances::Distances;
use super::labels::members_of;
use super::target::{Change, Evidence, Target};
use crate::kernels::{ln, vectorised};

pub(super) const MOST_THETAS: usize = 32;

type ByTheta = [f64; MOST_THETAS];

/// The data and the values of θ, which all clusterings share.
pub(super) struct Grid {
    pub distances: Distances,
    thetas: usize,
    /// Each population's precision with drift, and the log of its precision without over that.
    drifted: Vec<ByTheta>,
    ln_ratios: Vec<ByTheta>,
}

impl Grid {
    /// No population drifts by more than its ceiling.
    pub fn new(distances: Distances, thetas: &[f64], ceilings: &[f64]) -> Arc<Self> {
        let by_theta = |(variance, &ceiling): (&f64, &f64)| -> (ByTheta, ByTheta) {
            let drift = |step: usize| thetas.get(step).map_or(0.0, |theta| theta.min(ceiling));
            let drifts: ByTheta = std::array::from_fn(drift);
            let precisions = drifts.map(|drift| 1.0 / (variance + drift));
            (precisions, drifts.map(|drift| (drift / variance).ln_1p()))
        };
        let (drifted, ln_ratios) = distances.variances.iter().zip(ceilings).map(by_theta).unzip();
        Arc::new(Self { distances, thetas: thetas.len(), drifted, ln_ratios })
    }
}

#[derive(Clone, Copy)]
struct Population {
    /// One over the sampling variance.
    precision: f64,
    /// One over that plus the drift.
    drifted: f64,
    /// The log of the first over the second.
    ln_ratio: f64,
    cluster: u16,
    /// The squared distance from its cluster's mean, plus the sampling variance of that mean.
    residual: f64,
    /// The root of the share of loci at which it was typed.
    typed: f64,
}

impl Population {
    /// The squared distance that drift has to explain. Across clusters, that is what is left once
    /// each population is measured from its own root, and never more than it would be within one.
    /// Missing loci leave fewer dimensions in which to tell the roots apart.
    #[inline(always)]
    fn unexplained(&self, other: &Self, squared: f64) -> f64 {
        if self.cluster == other.cluster {
            return squared;
        }
        let between_roots = squared - self.residual - other.residual;
        squared - if between_roots > 0.0 { self.typed * other.typed * between_roots } else { 0.0 }
    }
}

/// The model for one clustering and one value of θ.
pub(super) struct Drift {
    grid: Arc<Grid>,
    populations: Vec<Population>,
}

/// Sums over a group, without drift and with it.
#[derive(Clone, Copy, Default)]
pub(super) struct Scatter {
    precisions: [f64; 2],
    /// The squared distances of its pairs, each times the two precisions.
    pairs: [f64; 2],
    ln_ratios: f64,
}

impl Scatter {
    /// Adds or removes a population, given its weighted distances from the other members.
    fn change(&mut self, sign: f64, population: &Population, distances: [f64; 2]) {
        for (kind, precision) in [population.precision, population.drifted].into_iter().enumerate()
        {
            self.precisions[kind] += sign * precision;
            self.pairs[kind] += sign * precision * distances[kind];
        }
        self.ln_ratios += sign * population.ln_ratio;
    }

    #[inline(always)]
    fn log_weight(&self, dimensions: f64) -> f64 {
        let [plain, drifted] = self.precisions;
        let squares = self.pairs[0] / plain - self.pairs[1] / drifted;
        dimensions / 2.0 * (self.ln_ratios - ln(plain / drifted) - squares)
    }
}

impl Drift {
    /// The model at each value of θ.
    pub fn by_theta(grid: &Arc<Grid>, clusters: &[u16]) -> Vec<Self> {
        let Distances { variances, typed, .. } = &grid.distances;
        let residuals = residuals(&grid.distances, &members_of(clusters));
        let at = |step: usize| {
            let population = |one: usize| Population {
                precision: 1.0 / variances[one],
                drifted: grid.drifted[one][step],
                ln_ratio: grid.ln_ratios[one][step],
                cluster: clusters[one],
                residual: residuals[one],
                typed: typed[one].sqrt(),
            };
            Self { grid: grid.clone(), populations: (0..clusters.len()).map(population).collect() }
        };
        (0..grid.thetas).map(at).collect()
    }

    fn row(&self, population: usize) -> &[f64] {
        self.grid.distances.squared.row(population).to_slice().expect("rows are contiguous")
    }

    /// A group's log weight under this clustering at every θ, from one pass over its pairs.
    pub fn weigh_by_theta(&self, members: &[usize]) -> ByTheta {
        let Grid { distances, drifted, ln_ratios, .. } = &*self.grid;
        vectorised(
            #[inline(always)]
            || {
                let (mut precision, mut pairs) = (0.0, 0.0);
                let [mut precisions, mut drifted_pairs, mut ratios] = [[0.0; MOST_THETAS]; 3];
                for (place, &one) in members.iter().enumerate() {
                    let (population, row) = (&self.populations[one], self.row(one));
                    let (mut plain, mut sums) = (0.0, [0.0; MOST_THETAS]);
                    for &member in &members[..place] {
                        let other = &self.populations[member];
                        let distance = population.unexplained(other, row[member]);
                        plain += other.precision * row[member];
                        for (sum, precision) in sums.iter_mut().zip(&drifted[member]) {
                            *sum += precision * distance;
                        }
                    }
                    precision += population.precision;
                    pairs += population.precision * plain;
                    for step in 0..MOST_THETAS {
                        precisions[step] += drifted[one][step];
                        drifted_pairs[step] += drifted[one][step] * sums[step];
                        ratios[step] += ln_ratios[one][step];
                    }
                }
                for step in 0..MOST_THETAS {
                    let scatter = Scatter {
                        precisions: [precision, precisions[step]],
                        pairs: [pairs, drifted_pairs[step]],
                        ln_ratios: ratios[step],
                    };
                    ratios[step] = scatter.log_weight(distances.dimensions);
                }
                ratios
            },
        )
    }

    fn scatter_after(&self, members: &[usize], mut scatter: Scatter, change: Change) -> Scatter {
        let (sign, one) = match change {
            Change::Stay => return scatter,
            Change::Join(one) => (1.0, one),
            // Starting afresh leaves no rounding error behind.
            Change::Leave(one) if members.len() <= 2 => {
                let others = members.iter().filter(|&&member| member != one);
                scatter = Scatter::default();
                others.for_each(|&other| scatter.change(1.0, &self.populations[other], [0.0; 2]));
                return scatter;
            }
            Change::Leave(one) => (-1.0, one),
        };
        let (population, row) = (&self.populations[one], self.row(one));
        let mut distances = [0.0; 2];
        for &member in members {
            let other = &self.populations[member];
            distances[0] += other.precision * row[member];
            distances[1] += other.drifted * population.unexplained(other, row[member]);
        }
        scatter.change(sign, population, distances);
        scatter
    }
}

impl Evidence for Drift {
    type Tally = Scatter;

    fn populations(&self) -> usize {
        self.populations.len()
    }

    fn cost(&self, size: f64) -> f64 {
        4.0 * size + 20.0
    }

    fn weigh(&self, members: &[usize], scatter: &mut Scatter, change: Change, _key: u64) -> f64 {
        if change.size_after(members.len()) == 1 {
            return 0.0;
        }
        self.scatter_after(members, *scatter, change).log_weight(self.grid.distances.dimensions)
    }

    fn record(&self, members: &[usize], scatter: &mut Scatter, change: Change) {
        *scatter = self.scatter_after(members, *scatter, change);
    }

    /// The targets are the values of θ under each of some clusterings, from fine to coarse. Only a
    /// group that straddles clusters has a weight that depends on them.
    fn add_weights(targets: &[Target<Self>], members: &[usize], sums: &mut [f64]) {
        let (prior, thetas) =
            (targets[0].prior.by_size[members.len()], targets[0].evidence.grid.thetas);
        let (mut weights, mut known) = ([0.0; MOST_THETAS], members.len() == 1);
        for (targets, sums) in targets.chunks(thetas).zip(sums.chunks_mut(thetas)) {
            if !known {
                let model = &targets[0].evidence;
                let cluster = |member: usize| model.populations[member].cluster;
                weights = model.weigh_by_theta(members);
                known = members.iter().all(|&member| cluster(member) == cluster(members[0]));
            }
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += prior + weight);
        }
    }
}

/// See [`Population::residual`].
fn residuals(
    Distances { squared, variances, .. }: &Distances,
    clusters: &[Vec<usize>],
) -> Vec<f64> {
    let mut residuals = vec![0.0; variances.len()];
    for members in clusters {
        let precision: f64 = members.iter().map(|&one| 1.0 / variances[one]).sum();
        let mean_of = |value: &dyn Fn(usize) -> f64| {
            members.iter().map(|&one| value(one) / variances[one]).sum::<f64>() / precision
        };
        members.iter().for_each(|&one| residuals[one] = mean_of(&|other| squared[(one, other)]));
        let spread = mean_of(&|one| residuals[one]) / 2.0;
        members.iter().for_each(|&one| residuals[one] += 1.0 / precision - spread);
    }
    residuals
}
