//! R's `allele_counts` as a survey, and results as columns of R's tables.

use extendr_api::prelude::*;
use fstbayes_core::statistics::genotypes::Individuals;
use fstbayes_core::statistics::survey::Survey;
use fstbayes_core::{Monitor, Result};

use crate::convert::{Fields, known};
use crate::counts::{counts_from_r, hierarchy_from_r, sampling_from_r};
use crate::job::{guard, spawn};
use crate::tally::{calls_from_r, membership_from_r};

/// The genotypes, if the object has them.
pub fn individuals_from_r(object: &Fields) -> Result<Option<Individuals>> {
    let read =
        || Ok(Individuals { calls: calls_from_r(object)?, membership: membership_from_r(object)? });
    object.has("calls").then(read).transpose()
}

/// The genotypes, if the settings say that some are of polyploids.
pub fn polyploids_from_r(object: &Fields, settings: &Fields) -> Result<Option<Individuals>> {
    if settings.flag("polyploid")? { individuals_from_r(object) } else { Ok(None) }
}

/// Starts a job on the data of `object`, with the fields of R's `await_survey()` in `settings`.
/// `plan` reads any other settings and returns the work.
pub fn spawn_survey<T, W>(
    object: &Robj,
    settings: &Robj,
    plan: impl FnOnce(&Fields) -> Result<W>,
    finish: impl FnOnce(T) -> List + Send + 'static,
) -> Robj
where
    T: Send + 'static,
    W: FnOnce(&Survey, Option<&Individuals>, &Monitor) -> Result<T> + Send + 'static,
{
    guard(|| {
        let (object, settings) = (Fields::new(object)?, Fields::new(settings)?);
        let counts = counts_from_r(&object)?;
        let hierarchy = hierarchy_from_r(&settings, &counts)?;
        let sampling = sampling_from_r(&object, settings.number("inbreeding")?)?;
        let (individuals, polyploid) = (individuals_from_r(&object)?, settings.flag("polyploid")?);
        let work = plan(&settings)?;
        let survey_work = move |monitor: &Monitor| {
            let polyploids = individuals.as_ref().filter(|_| polyploid);
            let pairs = polyploids.map(|all| all.copy_pairs(counts.populations(), monitor));
            let survey = Survey::new(counts, hierarchy, sampling, pairs.transpose()?);
            work(&survey, individuals.as_ref(), monitor)
        };
        spawn(&settings, survey_work, |value| Ok(finish(value).into()))
    })
}

pub fn numbers<T>(rows: &[T], value: impl Fn(&T) -> f64) -> Robj {
    rows.iter().map(|row| known(value(row)).0).collect_robj()
}

pub fn integers<T>(rows: &[T], value: impl Fn(&T) -> usize) -> Robj {
    rows.iter().map(|row| value(row) as i32).collect_robj()
}

pub fn flags<T>(rows: &[T], value: impl Fn(&T) -> bool) -> Robj {
    rows.iter().map(value).collect_robj()
}
