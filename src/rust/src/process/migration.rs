//! R's entry to the analyses that read migration from data.

use extendr_api::prelude::*;
use fstbayes_core::process::fitting::{
    Fit, Layout, LogEstimate, Markers, Regression, Settings, fit_migration, regress_on_distance,
};
use fstbayes_core::statistics::blocks::Blocks;
use fstbayes_core::statistics::genotypes::Individuals;
use fstbayes_core::statistics::spread::{Spread, multiplier};
use fstbayes_core::statistics::survey::Survey;
use fstbayes_core::{Error, Monitor, Result};
use ndarray::aview1;

use crate::convert::{Fields, matrix_to_r};
use crate::job::guard;
use crate::linkage::linkage_from_r;
use crate::statistics::survey::{numbers, spawn_survey};

fn layout_from_r(settings: &Fields, populations: usize) -> Result<Layout> {
    let links = || -> Result<Vec<_>> {
        let ends = settings.indices("from")?.into_iter().zip(settings.indices("to")?);
        Ok(ends.map(<[usize; 2]>::from).collect())
    };
    Ok(match settings.text("model")?.as_str() {
        "islands" => {
            let units = settings.indices("hierarchy")?;
            Layout::Islands(units.chunks(populations).map(<[_]>::to_vec).collect())
        }
        "stepping_stone" => Layout::SteppingStone(links()?),
        "links" => Layout::Links(links()?),
        "directional" => Layout::Directional(links()?),
        _ => return Err(Error::internal("The model is unknown.")),
    })
}

fn markers_from_r(settings: &Fields) -> Result<Markers> {
    Ok(match settings.text("mutation")?.as_str() {
        "infinite_sites" => Markers::InfiniteSites,
        "infinite_alleles" => Markers::InfiniteAlleles,
        "stepwise" => Markers::Stepwise,
        _ => return Err(Error::internal("The kind of mutation is unknown.")),
    })
}

fn estimates_to_r(estimates: &[LogEstimate]) -> Robj {
    let column = |field: fn(&LogEstimate) -> f64| numbers(estimates, field);
    list!(centre = column(|x| x.centre), below = column(|x| x.below), above = column(|x| x.above))
        .into()
}

fn fit_to_r(fit: Fit) -> List {
    let rates = fit.rates;
    let end = |at: usize| rates.ends.iter().map(|ends| ends[at] as i32 + 1).collect_robj();
    let objective = list!(
        basis = matrix_to_r(fit.metric.basis.view()),
        scales = fit.metric.scales.to_vec(),
        dispersion = fit.dispersion,
        spectrum_effect = matrix_to_r(fit.spectrum_effect.view()),
        prior_centre = fit.prior.centre.to_vec(),
        prior_precision = fit.prior.precision.to_vec(),
        parameters = fit.parameters.to_vec()
    );
    list!(
        from = end(0),
        to = end(1),
        migrants = estimates_to_r(&rates.migrants),
        common = estimates_to_r(&rates.common),
        levels = rates.levels.iter().map(|&level| level as i32 + 1).collect_robj(),
        sizes = estimates_to_r(&rates.sizes),
        barriers = rates.barriers,
        directions = estimates_to_r(&rates.directions),
        mutations = estimates_to_r(&rates.mutations),
        freedom = rates.freedom,
        observed = matrix_to_r(fit.observed.view()),
        expected = matrix_to_r(fit.expected.view()),
        check = list!(ratio = fit.check.ratio, df = fit.check.freedom, p_value = fit.check.p_value),
        held_out = list!(share = fit.shares.to_vec(), loss = fit.held_out.to_vec()),
        converged = fit.converged,
        objective = objective
    )
}

#[extendr]
fn rs_fit_migration(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let (linkage, names) = (linkage_from_r(settings)?, settings.texts("names")?);
        let (layout, markers) = (layout_from_r(settings, names.len())?, markers_from_r(settings)?);
        let wanted = Settings { layout, markers, names, seed: settings.seed()? };
        Ok(move |survey: &Survey, _: Option<&Individuals>, monitor: &Monitor| {
            fit_migration(survey, Blocks::new(&survey.counts, &linkage), &wanted, monitor)
        })
    };
    spawn_survey(&object, &settings, plan, fit_to_r)
}

#[extendr]
fn rs_regress_on_distance(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let (linkage, distances) = (linkage_from_r(settings)?, settings.numbers("distances")?);
        let test = (settings.size("permutations")?, settings.seed()?);
        let prob = settings.number("prob")?;
        Ok(move |survey: &Survey, _: Option<&Individuals>, monitor: &Monitor| {
            let blocks = Blocks::new(&survey.counts, &linkage);
            let line = regress_on_distance(survey, blocks, aview1(&distances), test, monitor)?;
            Ok((line.limits(prob), line))
        })
    };
    spawn_survey(&object, &settings, plan, |([lower, upper], line): ([[f64; 2]; 2], Regression)| {
        list!(
            ratios = line.ratios.to_vec(),
            estimate = line.estimates.to_vec(),
            sd = line.errors.to_vec(),
            lower = lower.to_vec(),
            upper = upper.to_vec(),
            p_value = line.p_value
        )
    })
}

// Summaries of quantities from their `logs`, a table as `estimates_to_r()` makes.
#[extendr]
fn rs_summarise_logs(logs: Robj, settings: Robj) -> Robj {
    guard(|| {
        let (logs, settings) = (Fields::new(&logs)?, Fields::new(&settings)?);
        let scales = logs.numbers("below")?.into_iter().zip(logs.numbers("above")?);
        let estimate = |(centre, (below, above))| LogEstimate { centre, below, above };
        let logs: Vec<_> = logs.numbers("centre")?.into_iter().zip(scales).map(estimate).collect();
        let freedom = settings.number("freedom")?;
        let reach = multiplier(freedom, settings.number("prob")?);
        Ok(list!(
            mean = numbers(&logs, LogEstimate::mean),
            lower = numbers(&logs, |log| log.limits(reach)[0]),
            upper = numbers(&logs, |log| log.limits(reach)[1]),
            above_one = numbers(&logs, |log| log.above_one(freedom))
        )
        .into())
    })
}

// The standard error of each column's sum over the rows of `blocks`.
#[extendr]
fn rs_errors_of_sums(settings: Robj) -> Robj {
    guard(|| {
        let settings = Fields::new(&settings)?;
        let spread = Spread::new(settings.matrix("blocks")?.view(), &settings.numbers("weights")?);
        Ok(spread.covariance.diag().sqrt().to_vec().into())
    })
}

extendr_module! {
    mod migration;
    fn rs_fit_migration;
    fn rs_summarise_logs;
    fn rs_errors_of_sums;
    fn rs_regress_on_distance;
}
