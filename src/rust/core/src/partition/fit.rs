//! Builds the model, chooses the method and runs it.

use super::baps::{Baps, Categories};
use super::convergence::{Convergence, Stopping};
use super::design_effect::design_effect;
use super::detection::detectable_fst;
use super::distances::Distances;
use super::drift_mixture::drift_mixture;
use super::local_scale::rescale_large_clusters;
use super::mixture::Mixture;
use super::moves::Moves;
use super::posterior::{Partition, Posterior};
use super::prior::PartitionPrior;
use super::sampled_counts::SampledCounts;
use super::sampler::Sampler;
use super::search::{Effort, search};
use super::target::{Evidence, Target};
use crate::statistics::blocks::{Blocks, Linkage};
use crate::{Monitor, Result};

/// The operations that the exact method may take unasked: a second or two.
pub(super) const AFFORDABLE_EXACT: f64 = 2.5e9;
/// Above this many populations the default is to look for the best partition only.
const MOST_SAMPLED_BY_DEFAULT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Drift,
    /// As published.
    Baps,
    /// The published model on genotype frequencies.
    Genotype,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Exact,
    Mcmc,
    Anneal,
}

/// The caller keeps the populations within a method's limit.
#[derive(Clone, Debug)]
pub struct Settings {
    pub model: Model,
    /// `None` leaves the choice to the size of the problem.
    pub method: Option<Method>,
    /// The Dirichlet weight of each allele under the published model.
    pub allele_prior: Option<Vec<f64>>,
    pub partition_prior: PartitionPrior,
    /// For the drift model.
    pub linkage: Option<Linkage>,
    pub moves: Moves,
    pub chains: usize,
    pub stopping: Stopping,
    /// How many independent draws the exact method makes.
    pub draws: usize,
    pub seed: u64,
}

pub enum Outcome {
    /// With every group that may occur, as bits, and its probability.
    Exact(Posterior, Vec<(u32, f64)>),
    Sampled(Posterior, Convergence),
    Best(Partition),
}

/// What the drift model found before it weighed any partition.
pub struct DriftRecord {
    /// For each population, the F_ST that two samples like its own would show.
    pub detectable_fst: Vec<f64>,
    /// The factor by which linkage widened the variances, where blocks are known.
    pub linkage: Option<f64>,
    /// A pair that has no variable locus in common, if there is one.
    pub unshared: Option<[usize; 2]>,
}

pub struct Fit {
    /// The inbreeding coefficient, stated or estimated.
    pub inbreeding: f64,
    pub drift: Option<DriftRecord>,
    pub outcome: Outcome,
}

impl Settings {
    pub(super) fn published(
        &self,
        samples: &SampledCounts,
        loci: &[usize],
        monitor: &Monitor,
    ) -> Result<Mixture<Baps>> {
        let categories = match self.model {
            Model::Genotype => Categories::Genotypes,
            _ => Categories::Alleles { prior: self.allele_prior.as_deref() },
        };
        let prior = self.partition_prior.tabulate(samples.populations());
        Ok(Mixture::of(vec![Target::new(Baps::new(samples, loci, categories, monitor)?, prior)]))
    }

    fn solve<E: Evidence>(&self, mixture: Mixture<E>, monitor: &Monitor) -> Result<Outcome> {
        let method = self.method.unwrap_or(match mixture.first().populations() {
            few if few <= 8 || mixture.exact_cost() <= AFFORDABLE_EXACT => Method::Exact,
            many if many > MOST_SAMPLED_BY_DEFAULT => Method::Anneal,
            _ => Method::Mcmc,
        });
        Ok(match method {
            Method::Exact => {
                let (posterior, groups) =
                    mixture.exact_posterior(self.draws, self.seed, monitor)?;
                Outcome::Exact(posterior, groups)
            }
            Method::Mcmc => {
                let optima = search(&mixture, Effort::QUICK, self.seed, monitor)?;
                let sampler = Sampler::new(mixture, optima, self.chains, self.moves, self.seed);
                let (posterior, convergence) = sampler.run(self.stopping, monitor)?;
                Outcome::Sampled(posterior, convergence)
            }
            Method::Anneal => {
                Outcome::Best(search(&mixture, Effort::THOROUGH, self.seed, monitor)?.best)
            }
        })
    }
}

pub fn fit(samples: &SampledCounts, settings: &Settings, monitor: &Monitor) -> Result<Fit> {
    let loci: Vec<_> = (0..samples.counts.loci()).collect();
    let inbreeding = samples.overall_inbreeding;
    if settings.model != Model::Drift {
        let outcome = settings.solve(settings.published(samples, &loci, monitor)?, monitor)?;
        return Ok(Fit { inbreeding, drift: None, outcome });
    }
    let blocks = settings.linkage.as_ref().map(|linkage| Blocks::new(&samples.counts, linkage));
    let mut distances = Distances::new(samples, &loci, monitor, monitor)?;
    let linked = blocks.filter(|blocks| blocks.linked);
    let linkage =
        linked.map(|blocks| design_effect(samples, &distances, blocks, monitor)).transpose()?;
    distances.dimensions /= linkage.unwrap_or(1.0);
    rescale_large_clusters(&mut distances, samples, &loci, linkage.unwrap_or(1.0), monitor)?;
    let record = DriftRecord {
        detectable_fst: detectable_fst(&distances),
        linkage,
        unshared: distances.unshared,
    };
    let mixture = drift_mixture(distances, settings.partition_prior, monitor)?;
    Ok(Fit { inbreeding, drift: Some(record), outcome: settings.solve(mixture, monitor)? })
}
