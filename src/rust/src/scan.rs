//! R's entry to the scan for selected loci.

use extendr_api::prelude::*;
use fstbayes_core::fst::scan::{Association, Panel, associate, find_outliers};
use fstbayes_core::statistics::blocks::Blocks;
use fstbayes_core::{Error, Monitor, Result};

use crate::convert::{Fields, matrix_to_r, positions_to_r};
use crate::counts::{counts_from_r, hierarchy_from_r, sampling_from_r};
use crate::job::{guard, spawn};
use crate::linkage::linkage_from_r;

/// The blocks are found when the result is called, on the job's threads.
fn panel_from_r(object: &Robj, settings: &Fields) -> Result<impl FnOnce() -> Panel + use<>> {
    let object = Fields::new(object)?;
    let counts = counts_from_r(&object)?;
    let hierarchy = hierarchy_from_r(settings, &counts)?;
    let thetas = settings.numbers("thetas")?;
    if thetas.len() != hierarchy.depth() || counts.populations() < 2 {
        return Err(Error::input("The fit does not match its counts."));
    }
    let sampling = sampling_from_r(&object, settings.number("inbreeding")?)?;
    let linkage = linkage_from_r(settings)?;
    Ok(move || Panel {
        blocks: Blocks::new(&counts, &linkage),
        counts,
        hierarchy,
        sampling,
        thetas,
    })
}

/// The rows of a result: all the loci, once or more, of which the core gives the `variable` ones.
struct Rows {
    variable: Vec<usize>,
    loci: usize,
    repeats: usize,
}

impl Rows {
    fn fill<T: Copy>(&self, column: &mut [T], absent: T, mut values: impl Iterator<Item = T>) {
        for part in column.chunks_mut(self.loci) {
            part.fill(absent);
            self.variable.iter().zip(&mut values).for_each(|(&locus, value)| part[locus] = value);
        }
    }

    fn numbers(&self, absent: Option<f64>, values: impl IntoIterator<Item = f64>) -> Doubles {
        let mut column = Doubles::new(self.loci * self.repeats);
        self.fill(&mut column, absent.into(), values.into_iter().map(Rfloat::from));
        column
    }

    fn flags(&self, absent: Rbool, values: Vec<bool>) -> Logicals {
        let mut column = Logicals::new(self.loci * self.repeats);
        self.fill(&mut column, absent, values.into_iter().map(Rbool::from));
        column
    }
}

// `thetas` is a list of each level's and then the overall mean, lower and upper limit.
#[extendr]
fn rs_find_outliers(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let settings = Fields::new(&settings)?;
        let (panel, prob) = (panel_from_r(&object, &settings)?, settings.number("prob")?);
        let loci = settings.size("loci")?;
        let work = move |monitor: &Monitor| find_outliers(&panel(), prob, monitor);
        spawn(&settings, work, move |found| {
            let rows = Rows { variable: found.loci, loci, repeats: 1 };
            let (candidates, populations): (Vec<_>, Vec<_>) = found.standouts.into_iter().unzip();
            let thetas = found.estimates.thetas.lanes(ndarray::Axis(0)).into_iter();
            Ok(list!(
                heterozygosity = rows.numbers(Some(0.0), found.estimates.heterozygosity),
                fis = rows.numbers(None, found.estimates.fis),
                thetas =
                    List::from_values(thetas.map(|column| rows.numbers(None, column.to_vec()))),
                probability = rows.numbers(None, found.probability),
                high = rows.flags(Rbool::na(), found.high),
                q_value = rows.numbers(Some(1.0), found.q_value),
                artefact = rows.flags(false.into(), found.artefact),
                candidates = positions_to_r(candidates),
                populations = List::from_values(populations.into_iter().map(positions_to_r)),
                theta = found.estimates.neutral,
                covariance = matrix_to_r(found.covariance.view())
            )
            .into())
        })
    })
}

// The covariates' results follow one another in each column.
#[extendr]
fn rs_associate(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let settings = Fields::new(&settings)?;
        let (panel, prob) = (panel_from_r(&object, &settings)?, settings.number("prob")?);
        let (loci, covariates) = (settings.size("loci")?, settings.matrix("covariates")?);
        let work = move |monitor: &Monitor| associate(&panel(), covariates.view(), prob, monitor);
        spawn(&settings, work, move |(variable, results)| {
            let rows = Rows { variable, loci, repeats: results.len() };
            let joined = |absent, column: fn(&Association) -> &[f64]| {
                rows.numbers(absent, results.iter().flat_map(column).copied())
            };
            let limit = |side: f64| {
                let both =
                    results.iter().flat_map(|result| result.effect.iter().zip(&result.margin));
                rows.numbers(None, both.map(|(effect, margin)| effect + side * margin))
            };
            let mut allele = Integers::new(loci * results.len());
            let alleles = results.iter().flat_map(|result| &result.allele);
            rows.fill(&mut allele, Rint::na(), alleles.map(|&row| Rint::from(row as i32 + 1)));
            Ok(list!(
                confounding = results.iter().map(|result| result.confounding).collect_robj(),
                allele = allele,
                estimate = joined(None, |result| &result.effect),
                lower = limit(-1.0),
                upper = limit(1.0),
                log10_bayes_factor = joined(None, |result| &result.log10_bayes_factor),
                probability = joined(None, |result| &result.probability),
                q_value = joined(Some(1.0), |result| &result.q_value)
            )
            .into())
        })
    })
}

extendr_module! {
    mod scan;
    fn rs_find_outliers;
    fn rs_associate;
}
