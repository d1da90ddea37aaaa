//! R's entry to the sums that need no model.

mod quality;
pub mod survey;

use extendr_api::prelude::*;
use fstbayes_core::Monitor;
use fstbayes_core::statistics::amova::amova;
use fstbayes_core::statistics::blocks::{Blocks, Linkage};
use fstbayes_core::statistics::diversity::{MEASURES, Rarefaction, Terms, by_locus, by_population};
use fstbayes_core::statistics::genotypes::Individuals;
use fstbayes_core::statistics::pair_table::{PairSettings, pair_table};
use fstbayes_core::statistics::pairs::Statistic;
use fstbayes_core::statistics::permutation::{PermutationSettings, test_populations, test_units};
use fstbayes_core::statistics::survey::Survey;
use fstbayes_core::statistics::windows::{WindowSettings, window_estimates};

use crate::convert::Fields;
use crate::linkage::linkage_from_r;
use survey::{integers, numbers, spawn_survey};

#[extendr]
fn rs_compare_pairs(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let (level, linkage) = (settings.size("level")? - 1, linkage_from_r(settings)?);
        let statistic = match settings.text("statistic")?.as_str() {
            "weir_cockerham" => Statistic::WeirCockerham,
            "jost_d" => Statistic::JostD,
            "gst_hedrick" => Statistic::Hedrick,
            _ => Statistic::Hudson,
        };
        let (prob, inbreeding_is_unknown) = (settings.number("prob")?, settings.flag("unknown")?);
        let pairs = PairSettings { level, statistic, prob, inbreeding_is_unknown };
        Ok(move |survey: &Survey, _: Option<&Individuals>, monitor: &Monitor| {
            pair_table(survey, &Blocks::new(&survey.counts, &linkage), pairs, monitor)
        })
    };
    spawn_survey(&object, &settings, plan, |pairs| {
        list!(
            estimate = numbers(&pairs, |pair| pair.estimate),
            sd = numbers(&pairs, |pair| pair.sd),
            lower = numbers(&pairs, |pair| pair.lower),
            upper = numbers(&pairs, |pair| pair.upper),
            loci = integers(&pairs, |pair| pair.loci.round() as usize),
            p_value = numbers(&pairs, |pair| pair.p_value),
            q_value = numbers(&pairs, |pair| pair.q_value)
        )
    })
}

#[extendr]
fn rs_window_estimates(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let windows = WindowSettings {
            size: settings.number("size")?,
            step: settings.number("step")?,
            hudson: settings.flag("hudson")?,
        };
        let places = match linkage_from_r(settings)? {
            Linkage::Places(places) => places,
            Linkage::Stated(_) => Vec::new(),
        };
        Ok(move |survey: &Survey, _: Option<&Individuals>, monitor: &Monitor| {
            window_estimates(survey, &places, windows, monitor)
        })
    };
    spawn_survey(&object, &settings, plan, |(windows, overall)| {
        list!(
            chromosome = integers(&windows, |window| window.chromosome as usize + 1),
            start = numbers(&windows, |window| window.start),
            loci = integers(&windows, |window| window.loci),
            estimate = numbers(&windows, |window| window.estimate),
            overall = overall
        )
    })
}

/// A column for each measure, from its number among them.
fn by_measure(column: impl Fn(usize) -> Robj) -> List {
    List::from_pairs(
        MEASURES.iter().enumerate().map(|(at, &name)| (name, column(at))).collect::<Vec<_>>(),
    )
}

fn terms_to_r(rows: &[Terms], rarefied_to: usize) -> List {
    let ratio = |[sum, weight]: [f64; 2]| if weight > 1e-12 { sum / weight } else { f64::NAN };
    list!(
        estimates = by_measure(|at| numbers(rows, |terms| ratio(terms.ratios[at]))),
        typed = numbers(rows, |terms| terms.typed),
        typed_loci = integers(rows, |terms| terms.typed_loci as usize),
        alleles = numbers(rows, |terms| terms.alleles / terms.typed_loci),
        private_alleles = integers(rows, |terms| terms.private_alleles as usize),
        rarefied_to = rarefied_to
    )
}

#[extendr]
fn rs_population_diversity(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let (size, prob) = (settings.optional("rarefy", Fields::size)?, settings.number("prob")?);
        let linkage = linkage_from_r(settings)?;
        Ok(move |survey: &Survey, individuals: Option<&Individuals>, monitor: &Monitor| {
            let (rarefaction, blocks) =
                (Rarefaction::new(survey, size), Blocks::new(&survey.counts, &linkage));
            Ok((
                by_population(survey, individuals, &rarefaction, &blocks, prob, monitor)?,
                rarefaction.size,
            ))
        })
    };
    spawn_survey(&object, &settings, plan, |(rows, size)| {
        list!(
            terms = terms_to_r(&rows.iter().map(|row| row.sums).collect::<Vec<_>>(), size),
            most_typed = numbers(&rows, |row| row.most_typed),
            lower = by_measure(|at| numbers(&rows, |row| row.limits[at][0])),
            upper = by_measure(|at| numbers(&rows, |row| row.limits[at][1]))
        )
    })
}

#[extendr]
fn rs_locus_diversity(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let (size, apart) = (settings.optional("rarefy", Fields::size)?, settings.flag("apart")?);
        Ok(move |survey: &Survey, _: Option<&Individuals>, monitor: &Monitor| {
            let rarefaction = Rarefaction::new(survey, size);
            Ok((by_locus(survey, &rarefaction, apart, monitor)?, rarefaction.size))
        })
    };
    spawn_survey(&object, &settings, plan, |(rows, size)| list!(terms = terms_to_r(&rows, size)))
}

// Without individuals there is no test of the last level.
#[extendr]
fn rs_test_differentiation(object: Robj, settings: Robj) -> Robj {
    let plan = |settings: &Fields| {
        let shuffles = PermutationSettings {
            permutations: settings.size("permutations")?,
            seed: settings.seed()?,
        };
        let order = settings.optional("order", Fields::indices)?.unwrap_or_default();
        Ok(move |survey: &Survey, individuals: Option<&Individuals>, monitor: &Monitor| {
            let innermost =
                individuals.map(|all| test_populations(survey, all, &order, shuffles, monitor));
            let innermost = innermost.transpose()?;
            let mut tests = Vec::new();
            for level in 0..survey.hierarchy.depth() - 1 {
                tests.push(test_units(survey, level, shuffles, monitor)?);
            }
            tests.extend(innermost);
            Ok((tests, amova(survey, monitor)?))
        })
    };
    spawn_survey(&object, &settings, plan, |(tests, table)| {
        list!(
            p_value = numbers(&tests, |test| test.p_value),
            arrangements = numbers(&tests, |test| test.arrangements),
            squares = table.squares,
            phi = numbers(&table.components.estimates(), |&phi| phi),
            among = table.components.among,
            total = table.components.total,
            most_typed = table.most_typed
        )
    })
}

extendr_module! {
    mod statistics;
    use quality;
    fn rs_compare_pairs;
    fn rs_window_estimates;
    fn rs_population_diversity;
    fn rs_locus_diversity;
    fn rs_test_differentiation;
}
