//! R's entry to the checks of the data.

use extendr_api::prelude::*;
use fstbayes_core::statistics::genotypes::Individuals;
use fstbayes_core::statistics::quality::{
    IndividualsCheck, Kinship, LociCheck, LocusMeasures, check_individuals, check_loci,
    count_repeats, measure_loci, missing_shares,
};
use fstbayes_core::statistics::survey::Survey;
use fstbayes_core::{Error, Monitor};

use super::survey::{flags, individuals_from_r, integers, numbers, spawn_survey};
use crate::convert::{Fields, known};
use crate::job::{guard, spawn};

fn measures_to_r(measures: &[LocusMeasures]) -> List {
    list!(
        missing = numbers(measures, |locus| locus.missing),
        maf = numbers(measures, |locus| locus.minor_copies / locus.copies),
        mac = integers(measures, |locus| locus.minor_copies as usize)
    )
}

/// A table that is stored by rows, in the order of R's matrices.
fn by_column(table: &[f32], rows: usize) -> Robj {
    let (columns, mut cells) = (table.len() / rows, Doubles::new(table.len()));
    let places = &mut cells[..];
    for (row, values) in table.chunks_exact(columns.max(1)).enumerate() {
        for (column, &value) in values.iter().enumerate() {
            places[column * rows + row] = known(f64::from(value));
        }
    }
    cells.into()
}

fn loci_to_r(check: &LociCheck) -> List {
    let loci = &check.loci;
    list!(
        measures = measures_to_r(&check.measures),
        missing_limit = check.missing_limit,
        within_chance = flags(&check.are_within_chance(), |&within| within),
        by_chance = check.flagged_by_chance(),
        most_missing = numbers(loci, |locus| locus.most_missing),
        fis = numbers(loci, |locus| locus.fis),
        expected_fis = numbers(loci, |locus| locus.expected_fis),
        p_fis = numbers(loci, |locus| (2.0 * locus.p_fis).clamp(0.0, 1.0)),
        p_hardy_weinberg = numbers(loci, |locus| locus.p_hardy_weinberg),
        uneven_missing = flags(loci, |locus| locus.uneven_missing),
        excess = flags(loci, |locus| locus.has_excess()),
        deficit = flags(loci, |locus| locus.has_deficit()),
        out_of_proportion = flags(loci, |locus| locus.out_of_proportion),
        hardy_weinberg = by_column(&check.hardy_weinberg, loci.len())
    )
}

fn individuals_to_r(check: &IndividualsCheck) -> List {
    let pairs = &check.pairs;
    list!(
        missing = check.missing.clone(),
        missing_limit = check.missing_limit,
        heterozygosity = numbers(&check.sums, |sums| sums.heterozygous / sums.paired),
        inbreeding = numbers(&check.heterozygosity, |own| own.inbreeding),
        low = flags(&check.heterozygosity, |own| own.low),
        high = flags(&check.heterozygosity, |own| own.high),
        better = integers(&check.better_population, |better| better.map_or(0, |at| at + 1)),
        clone = integers(&check.clones, |first| first + 1),
        compared_loci = check.compared_loci,
        pairs = list!(
            first = integers(pairs, |pair| pair.first as usize + 1),
            second = integers(pairs, |pair| pair.second as usize + 1),
            loci = integers(pairs, |pair| pair.loci as usize),
            relatedness = numbers(pairs, |pair| f64::from(pair.relatedness)),
            king = numbers(pairs, |pair| f64::from(pair.king)),
            lod = numbers(pairs, |pair| f64::from(pair.lod)),
            same = flags(pairs, |pair| pair.kinship == Kinship::Identical),
            related = flags(pairs, |pair| pair.kinship == Kinship::Relatives)
        )
    )
}

#[extendr]
fn rs_check_data(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let (sizes, pairs) =
            (settings.optional("sizes", Fields::numbers)?, settings.flag("pairs")?);
        Ok(move |survey: &Survey, individuals: Option<&Individuals>, monitor: &Monitor| {
            let loci = check_loci(survey, sizes, monitor)?;
            let individuals = individuals.map(|all| check_individuals(all, &loci, pairs, monitor));
            let individuals = individuals.transpose()?;
            Ok((loci, individuals))
        })
    };
    spawn_survey(&object, &settings, plan, |(loci, individuals)| {
        let individuals =
            individuals.as_ref().map_or(Robj::from(()), |all| individuals_to_r(all).into());
        list!(loci = loci_to_r(&loci), individuals = individuals)
    })
}

#[extendr]
fn rs_measure_loci(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let sizes = settings.optional("sizes", Fields::numbers)?;
        Ok(move |survey: &Survey, _: Option<&Individuals>, _: &Monitor| {
            Ok(measure_loci(survey, sizes).0)
        })
    };
    spawn_survey(&object, &settings, plan, |measures| measures_to_r(&measures))
}

// Each individual's missing share and, given the number of `populations`, the repeated genotypes.
#[extendr]
fn rs_measure_individuals(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let settings = Fields::new(&settings)?;
        let individuals = individuals_from_r(&Fields::new(&object)?)?;
        let individuals = individuals.ok_or_else(|| Error::internal("Genotypes are needed."))?;
        let populations = settings.optional("populations", Fields::size)?;
        let work = move |monitor: &Monitor| {
            let repeats =
                populations.map_or(Ok(0), |all| count_repeats(&individuals, all, monitor));
            Ok((
                missing_shares(&individuals.call_sums(monitor)?, individuals.calls.loci()),
                repeats?,
            ))
        };
        spawn(&settings, work, |(missing, repeats)| {
            Ok(list!(missing = missing, repeats = repeats).into())
        })
    })
}

extendr_module! {
    mod quality;
    fn rs_check_data;
    fn rs_measure_loci;
    fn rs_measure_individuals;
}
