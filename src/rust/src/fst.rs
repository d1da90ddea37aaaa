//! R's entry to the hierarchical model. Each analysis is one job.

use extendr_api::prelude::*;
use fstbayes_core::counts::Hierarchy;
use fstbayes_core::fst::compare::{Candidate, compare};
use fstbayes_core::fst::fit::{Fit, fit};
use fstbayes_core::fst::posterior::{Control, Posterior};
use fstbayes_core::fst::source::{Census, Data, Design, Method, Shard, Source, in_memory};
use fstbayes_core::fst::units::fit_units;
use fstbayes_core::fst::{Panel, Root, predictive};
use fstbayes_core::kernels::diagnostics::Diagnostics;
use fstbayes_core::{Error, Monitor, Result};

use crate::convert::{Fields, count_table_to_r, matrix_to_r};
use crate::counts::{counts_from_r, sampling_from_r};
use crate::job::{guard, spawn};
use crate::linkage::linkage_from_r;
use crate::relay::{Relay, message_from_r, message_to_r};
use crate::statistics::survey::polyploids_from_r;

/// `settings` is the value of R's `engine_settings()`.
fn design_from_r(object: &Fields, settings: &Fields) -> Result<Design> {
    let (units, depth) = (settings.indices("hierarchy")?, settings.texts("levels")?.len());
    let memberships: Vec<_> = units.chunks(units.len() / depth).map(<[_]>::to_vec).collect();
    let root = match settings.text("model")?.as_str() {
        "beta" => Root::Focal,
        "reduced" => Root::Uniform,
        _ => Root::Free,
    };
    let method = match settings.text("method")?.as_str() {
        "mcmc" => Method::Mcmc,
        "quadrature" => Method::Quadrature,
        _ => Method::Auto,
    };
    let (sampling, inbreeding) =
        (sampling_from_r(object, 0.0)?, settings.optional("inbreeding", Fields::number)?);
    let design =
        Design::new(Hierarchy::from_memberships(&memberships)?, root, &sampling, inbreeding)?;
    let census = match settings.optional("census", Fields::sizes)?.as_deref() {
        Some(&[loci, of_two_alleles, of_more]) => Some(Census { loci, of_two_alleles, of_more }),
        _ => None,
    };
    Ok(Design { method, robust: settings.flag("robust")?, census, ..design })
}

fn focal_from_r(settings: &Fields) -> Result<Vec<Option<usize>>> {
    let columns = settings.optional("focal_columns", Fields::sizes)?.unwrap_or_default();
    Ok(columns.into_iter().map(|column| column.checked_sub(1)).collect())
}

fn data_from_r(object: &Fields, settings: &Fields) -> Result<Data> {
    Ok(Data {
        counts: counts_from_r(object)?,
        sampling: sampling_from_r(
            object,
            settings.optional("inbreeding", Fields::number)?.unwrap_or(0.0),
        )?,
        polyploids: polyploids_from_r(object, settings)?,
        linkage: linkage_from_r(settings)?,
        focal: focal_from_r(settings)?,
    })
}

fn control_from_r(settings: &Fields) -> Result<Control> {
    Ok(Control {
        ess: settings.number("ess")?,
        chains: settings.size("chains")?,
        max_draws: settings.size("max_draws")?,
        seed: settings.seed()?,
    })
}

fn posterior_to_r(posterior: Posterior) -> Robj {
    let column =
        |field: fn(&Diagnostics) -> f64| posterior.diagnostics.iter().map(field).collect_robj();
    let diagnostics = list!(
        rhat = column(|each| each.rhat),
        ess_bulk = column(|each| each.ess_bulk),
        ess_tail = column(|each| each.ess_tail)
    );
    let accuracy = posterior.accuracy.map(|accuracy| {
        list!(nodes = accuracy.nodes as f64, grid = accuracy.grid, shape = accuracy.shape)
    });
    list!(
        integrated = posterior.integrated,
        accuracy = accuracy.map_or_else(|| ().into(), Robj::from),
        parameters = matrix_to_r(posterior.parameters.view()),
        variables = matrix_to_r(posterior.variables.view()),
        diagnostics = diagnostics,
        widening = posterior.widening.map_or_else(|| ().into(), Robj::from),
        converged = posterior.converged
    )
    .into()
}

fn fit_to_r(fit: Fit) -> Result<Robj> {
    Ok(list!(
        names = fit.names,
        posterior = posterior_to_r(fit.posterior),
        moments = fit.moments,
        inbreeding = format!("{:?}", fit.inbreeding).to_lowercase(),
        loci = fit.loci.map(|loci| loci as i32).to_vec(),
        spread = list!(
            blocks = fit.blocks as f64,
            effective = fit.effective_blocks,
            linked = fit.linked
        )
    )
    .into())
}

#[extendr]
fn rs_fit_fst(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let (object, settings) = (Fields::new(&object)?, Fields::new(&settings)?);
        let (design, levels, control) = (
            design_from_r(&object, &settings)?,
            settings.texts("levels")?,
            control_from_r(&settings)?,
        );
        if settings.has("relay") {
            let relay = Relay::from_r(settings.get("relay")?)?;
            let work = move |monitor: &Monitor| {
                fit(
                    &Source { ask: &|request| relay.ask(request, monitor) },
                    &design,
                    &levels,
                    &control,
                    monitor,
                )
            };
            return spawn(&settings, work, fit_to_r);
        }
        let data = data_from_r(&object, &settings)?;
        let work = move |monitor: &Monitor| {
            in_memory(&Shard::new(data, &design)?, monitor, |source| {
                fit(source, &design, &levels, &control, monitor)
            })
        };
        spawn(&settings, work, fit_to_r)
    })
}

#[extendr]
fn rs_shard_reply(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let (object, settings) = (Fields::new(&object)?, Fields::new(&settings)?);
        let (design, data) = (design_from_r(&object, &settings)?, data_from_r(&object, &settings)?);
        let request = message_from_r(settings.get("request")?)?;
        let work = move |monitor: &Monitor| Shard::new(data, &design)?.reply(&request, monitor);
        spawn(&settings, work, |reply| Ok(message_to_r(&reply)))
    })
}

#[extendr]
fn rs_fit_units(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let (object, settings) = (Fields::new(&object)?, Fields::new(&settings)?);
        let (design, data) = (design_from_r(&object, &settings)?, data_from_r(&object, &settings)?);
        let (levels, fitted, control) =
            (settings.texts("levels")?, settings.numbers("fitted")?, control_from_r(&settings)?);
        let work = move |monitor: &Monitor| {
            in_memory(&Shard::new(data, &design)?, monitor, |source| {
                fit_units(source, &design, &levels, &fitted, &control, monitor)
            })
        };
        spawn(&settings, work, |posterior| Ok(posterior_to_r(posterior)))
    })
}

// Each of `fits` is a list of its `counts` and its `settings`.
#[extendr]
fn rs_compare_strata(fits: Robj, settings: Robj) -> Robj {
    guard(|| {
        let candidate = |fit: Robj| {
            let (object, settings) =
                (Fields::new(&fit)?.list("counts")?, Fields::new(&fit)?.list("settings")?);
            Ok(Candidate {
                data: data_from_r(&object, &settings)?,
                design: design_from_r(&object, &settings)?,
                levels: settings.texts("levels")?,
                parameters: settings.matrix("parameters")?,
                ess: settings.number("ess")?,
            })
        };
        let fits = fits.as_list().ok_or_else(|| Error::internal("The fits are malformed."))?;
        let (candidates, settings) =
            (fits.values().map(candidate).collect::<Result<_>>()?, Fields::new(&settings)?);
        let seed = settings.seed()?;
        spawn(
            &settings,
            move |monitor| compare(candidates, seed, monitor),
            |found| {
                let (loci, blocks) = (found.loci as f64, found.blocks as f64);
                Ok(list!(
                    elpd = found.elpd,
                    se_diff = found.standard_errors,
                    mcse = found.monte_carlo_errors,
                    loci = loci,
                    blocks = blocks
                )
                .into())
            },
        )
    })
}

#[extendr]
fn rs_predictive_check(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let (object, settings) = (Fields::new(&object)?, Fields::new(&settings)?);
        let (design, data) = (design_from_r(&object, &settings)?, data_from_r(&object, &settings)?);
        let (draws, seed) = (settings.matrix("parameters")?, settings.seed()?);
        let work = move |monitor: &Monitor| {
            predictive::check(
                &Shard::new(data, &design)?,
                &design.model,
                draws.view(),
                seed,
                monitor,
            )
        };
        spawn(&settings, work, |check| {
            Ok(list!(
                loci = check.loci as f64,
                observed = check.observed.to_vec(),
                replicates = check.replicates.concat()
            )
            .into())
        })
    })
}

// The tables of the counts, with each locus as its focal allele against the rest.
#[extendr]
fn rs_collapse(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let (object, focal) = (Fields::new(&object)?, focal_from_r(&Fields::new(&settings)?)?);
        let (counts, sampling) = (counts_from_r(&object)?, sampling_from_r(&object, 0.0)?);
        let blocks = vec![0; counts.loci()];
        let collapsed =
            Panel::new(counts, sampling.dominant, blocks).collapse(|locus| focal[locus]);
        let tables: Result<Vec<_>> = collapsed.tables().into_iter().map(count_table_to_r).collect();
        Ok(List::from_values(tables?).into())
    })
}

extendr_module! {
    mod fst;
    fn rs_fit_fst;
    fn rs_shard_reply;
    fn rs_collapse;
    fn rs_fit_units;
    fn rs_compare_strata;
    fn rs_predictive_check;
}
