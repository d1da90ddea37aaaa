//! R's entry to the partition posterior.

use extendr_api::prelude::*;
use fstbayes_core::partition::{
    self, Convergence, Design, DriftRecord, Fit, GroupFrequencies, Labels, Method, Model, Moves,
    Outcome, Partition, PartitionPrior, Polyploids, Posterior, SampledCounts, Settings, Stopping,
};
use fstbayes_core::statistics::genotypes::Individuals;
use fstbayes_core::statistics::survey::Survey;
use fstbayes_core::{Error, Monitor, Result};

use crate::convert::{Fields, matrix_to_r};
use crate::counts::counts_from_r;
use crate::job::{guard, spawn};
use crate::linkage::linkage_from_r;
use crate::statistics::survey::spawn_survey;

const MODELS: [(&str, Model); 3] =
    [("drift", Model::Drift), ("baps", Model::Baps), ("genotype", Model::Genotype)];
const PRIORS: [(&str, PartitionPrior); 4] = [
    ("decreasing_k", PartitionPrior::Decreasing),
    ("flat", PartitionPrior::Flat),
    ("uniform_k", PartitionPrior::UniformGroups),
    ("ewens", PartitionPrior::Ewens),
];
const METHODS: [(&str, Method); 3] =
    [("exact", Method::Exact), ("mcmc", Method::Mcmc), ("anneal", Method::Anneal)];

/// The choice that a field names; `None` for "auto".
fn chosen<T: Copy>(settings: &Fields, field: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let name = settings.text(field)?;
    Ok(choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1))
}

fn settings_from_r(settings: &Fields) -> Result<Settings> {
    let unknown = || Error::input("The fit names no model or prior that fstbayes has.");
    Ok(Settings {
        model: chosen(settings, "model", &MODELS)?.ok_or_else(unknown)?,
        method: chosen(settings, "method", &METHODS)?,
        allele_prior: settings.optional("prior", Fields::numbers)?,
        partition_prior: chosen(settings, "partition_prior", &PRIORS)?.ok_or_else(unknown)?,
        linkage: settings.has("linkage").then(|| linkage_from_r(settings)).transpose()?,
        moves: chosen(settings, "moves", &[("published", Moves::Published)])?.unwrap_or(Moves::All),
        chains: settings.size("chains")?,
        stopping: Stopping {
            ess: settings.optional("ess", Fields::number)?.unwrap_or_default(),
            max_draws: settings.optional("max_draws", Fields::size)?,
        },
        draws: settings.size("draws")?,
        seed: settings.seed()?,
    })
}

/// Starts a job on the counts and their design.
fn spawn_with_samples<T: Send + 'static>(
    counts: &Robj,
    settings: &Fields,
    work: impl FnOnce(&SampledCounts, &Monitor) -> Result<T> + Send + 'static,
    finish: impl FnOnce(T) -> Result<Robj> + Send + 'static,
) -> Result<Robj> {
    let object = Fields::new(counts)?;
    let counts = counts_from_r(&object)?;
    // One ploidy stands for every population's.
    let for_each =
        |ploidies: Vec<f64>| ploidies.into_iter().cycle().take(counts.populations()).collect();
    let design = Design {
        dominant: settings.sizes("dominant")?.iter().map(|&flag| flag > 0).collect(),
        pool_size: object.optional("pool_size", Fields::numbers)?,
        inbreeding: settings.optional("inbreeding", Fields::number)?,
        polyploid: settings.optional("polyploid", Fields::numbers)?.map(for_each),
        heterozygotes: settings.optional("heterozygotes", Fields::matrix)?,
    };
    spawn(settings, move |monitor| work(&SampledCounts::new(counts, design)?, monitor), finish)
}

/// The rows of a matrix of partitions, whose groups are numbered from 1.
fn partitions_from_r(settings: &Fields, field: &str) -> Result<Vec<Labels>> {
    let table = settings.count_table(field)?;
    let labels = |column: ndarray::ArrayView1<u32>| {
        column.iter().map(|&group| u16::try_from(group.checked_sub(1)?).ok()).collect::<Option<_>>()
    };
    let partitions: Option<_> = table.columns().into_iter().map(labels).collect();
    partitions.ok_or_else(|| Error::input("The groups of a partition must be numbered from 1."))
}

fn frequencies_from_r(settings: &Fields) -> Result<GroupFrequencies> {
    if settings.flag("shrunk")? {
        return Ok(GroupFrequencies::Shrunk);
    }
    Ok(GroupFrequencies::Independent(settings.optional("prior", Fields::numbers)?))
}

/// A partitions × populations matrix of groups, with the number of groups and the log weights.
fn partitions_to_r(partitions: &[Partition]) -> Robj {
    let populations = partitions[0].labels.len();
    let labels = RMatrix::new_matrix(partitions.len(), populations, |partition, population| {
        i32::from(partitions[partition].labels[population]) + 1
    });
    let groups = |one: &Partition| one.labels.iter().max().map_or(0, |&last| i32::from(last) + 1);
    list!(
        partitions = labels,
        groups = partitions.iter().map(groups).collect_robj(),
        log_weight = partitions.iter().map(|one| one.log_weight).collect_robj()
    )
    .into()
}

fn posterior_to_r(posterior: &Posterior) -> Robj {
    list!(
        coassignment = matrix_to_r(posterior.coassignment.view()),
        group_counts = posterior.group_counts.clone(),
        likeliest = partitions_to_r(&posterior.likeliest),
        log_marginal = posterior.log_marginal,
        draws = partitions_to_r(&posterior.draws)
    )
    .into()
}

fn fit_to_r(fit: Fit) -> Result<Robj> {
    let (method, outcome) = match fit.outcome {
        Outcome::Exact(posterior, groups) => {
            let members = groups.iter().map(|group| group.0 as i32).collect_robj();
            let probability = groups.iter().map(|group| group.1).collect_robj();
            let groups = list!(members = members, probability = probability);
            let record = list!(groups = groups, converged = true);
            ("exact", list!(posterior = posterior_to_r(&posterior), record = record).into())
        }
        Outcome::Sampled(posterior, Convergence { largest_error, sweeps, shortfalls }) => {
            let record = list!(
                largest_error = largest_error,
                sweeps = sweeps as f64,
                converged = shortfalls.is_empty(),
                shortfall = shortfalls.iter().map(ToString::to_string).collect::<Vec<_>>()
            );
            ("mcmc", list!(posterior = posterior_to_r(&posterior), record = record).into())
        }
        Outcome::Best(best) => ("anneal", partitions_to_r(&[best])),
    };
    let drift = fit.drift.map_or_else(Robj::default, drift_to_r);
    Ok(list!(method = method, inbreeding = fit.inbreeding, drift = drift, outcome = outcome).into())
}

fn drift_to_r(record: DriftRecord) -> Robj {
    list!(
        detectable_fst = record.detectable_fst,
        linkage = record.linkage,
        unshared = record.unshared.iter().flatten().map(|&one| one as i32 + 1).collect::<Vec<_>>()
    )
    .into()
}

#[extendr]
fn rs_partition_fit(counts: Robj, settings: Robj) -> Robj {
    guard(|| {
        let fields = Fields::new(&settings)?;
        let settings = settings_from_r(&fields)?;
        let work = move |samples: &SampledCounts, monitor: &Monitor| {
            partition::fit(samples, &settings, monitor)
        };
        spawn_with_samples(&counts, &fields, work, fit_to_r)
    })
}

#[extendr]
fn rs_partition_gst(counts: Robj, settings: Robj) -> Robj {
    guard(|| {
        let fields = Fields::new(&settings)?;
        let (prior, partitions) =
            (frequencies_from_r(&fields)?, partitions_from_r(&fields, "partitions")?);
        let (seed, drift) =
            (fields.seed()?, chosen(&fields, "model", &MODELS)? == Some(Model::Drift));
        let linkage = drift.then(|| linkage_from_r(&fields)).transpose()?;
        let work = move |samples: &SampledCounts, monitor: &Monitor| match linkage {
            Some(linkage) => {
                partition::gst_by_moments(samples, &linkage, &partitions, seed, monitor)
            }
            None => partition::gst_draws(samples, &prior, &partitions, seed, monitor),
        };
        spawn_with_samples(&counts, &fields, work, |draws| Ok(draws.into()))
    })
}

#[extendr]
fn rs_partition_divergence(counts: Robj, settings: Robj) -> Robj {
    guard(|| {
        let fields = Fields::new(&settings)?;
        let prior = frequencies_from_r(&fields)?;
        let draws = partitions_from_r(&fields, "partitions")?;
        let known = fields.optional("known", partitions_from_r)?.into_iter().flatten();
        let probabilities = fields.optional("probability", Fields::numbers)?.unwrap_or_default();
        let known = known.zip(probabilities).collect();
        let work = move |samples: &SampledCounts, monitor: &Monitor| {
            partition::divergence(samples, &prior, known, draws, monitor)
        };
        spawn_with_samples(&counts, &fields, work, |mean| Ok(matrix_to_r(mean.view())))
    })
}

#[extendr]
fn rs_partition_locus_support(counts: Robj, settings: Robj) -> Robj {
    guard(|| {
        let fields = Fields::new(&settings)?;
        let (settings, loci) = (settings_from_r(&fields)?, fields.indices("loci")?);
        let work = move |samples: &SampledCounts, monitor: &Monitor| {
            partition::locus_support(samples, &loci, &settings, monitor)
        };
        spawn_with_samples(&counts, &fields, work, |loci| {
            crate::convert::count_table_to_r(loci.view())
        })
    })
}

// The settings of a partition that come from the genotypes of polyploids.
#[extendr]
fn rs_polyploids(object: Robj, settings: Robj) -> Robj {
    let plan = |_: &Fields| {
        Ok(|survey: &Survey, _: Option<&Individuals>, monitor: &Monitor| {
            Polyploids::new(survey, monitor)
        })
    };
    spawn_survey(&object, &settings, plan, |found: Polyploids| {
        list!(polyploid = found.ploidies, heterozygotes = matrix_to_r(found.heterozygotes.view()))
    })
}

extendr_module! {
    mod partition;
    fn rs_polyploids;
    fn rs_partition_fit;
    fn rs_partition_gst;
    fn rs_partition_divergence;
    fn rs_partition_locus_support;
}
