//! The layouts of a table of counts.

use std::cell::LazyCell;

use super::by_individual::{alleles_of_columns, each_row};
use super::coded::Facts;
use super::count_columns::{count_columns, counts_of_genotypes, lacks};
use super::entries::{Entries, counts_in};
use super::frame::{Frame, nests_in};
use super::headings::{Heading, are_genotypes, is_unnamed};
use super::roles::{Parts, Roles};
use super::texts::{Cell, number_in};
use crate::counts::Numbering;
use crate::formats::source::{Opened, Options, Samples};
use crate::formats::wording::{listed, quoted};
use crate::{Error, Result};

/// A value for each column, given to all its cells.
fn spread(values: impl Iterator<Item = u32>, rows: usize) -> Vec<u32> {
    values.flat_map(|value| std::iter::repeat_n(value, rows)).collect()
}

fn heading_cells(frame: &mut Frame, columns: &[usize]) -> Result<Vec<Cell>> {
    frame.check_distinct_headings(columns)?;
    if let Some(column) = columns.iter().find(|&&column| frame.headings[column].is_empty()) {
        return Err(Error::input(format!(
            "Column {} holds counts but has no heading.",
            column + 1
        )));
    }
    Ok(columns.iter().map(|&column| frame.texts.cell(frame.headings[column].as_bytes())).collect())
}

/// A table with a column of loci. `check` refuses the arguments that a layout cannot use.
pub fn by_locus(
    mut frame: Frame,
    roles: &Roles,
    options: &Options,
    check: impl Fn(&str) -> Result<()>,
) -> Result<Opened> {
    let locus = roles.get("locus").ok_or_else(|| lacks(&frame, "locus"))?;
    let (columns, is_long) = count_columns(&frame, roles, options)?;
    check(if is_long { "long" } else { "wide" })?;
    let rest: Vec<_> =
        roles.rest().into_iter().filter(|column| !columns.contains(column)).collect();
    let by_population = !is_long && roles.has("allele");
    let is_label = |column: &&usize| {
        !roles.headings[**column].is_fact() && !is_unnamed(&frame.headings[**column])
    };
    let population =
        rest.iter().rev().find(|&&column| roles.headings[column] == Heading::Population);
    let population = roles
        .levels
        .last()
        .or(population)
        .or(rest.iter().rfind(is_label))
        .filter(|_| !by_population);
    frame.labelled = population.into_iter().copied().chain([locus]).collect();
    let (loci, rows) = (frame.labels_in(locus)?, frame.rows());
    let mut facts = Facts::in_rows(&frame, roles, locus, &loci)?;
    facts.iter_mut().for_each(|facts| facts.dominant |= options.dominant.is_some());
    let allele = match roles.get("allele") {
        Some(column) => {
            let distinct = frame.labels_in(column)?.firsts;
            let labels = distinct.iter().map(|&row| frame.text(row, column));
            let pairs: Vec<_> = labels.filter(|label| label.contains(['/', '|'])).collect();
            if are_genotypes(&pairs) {
                return Err(counts_of_genotypes(&pairs, "write them without a slash"));
            }
            frame.columns[column].repeat(columns.len())
        }
        None => spread(heading_cells(&mut frame, &columns)?.into_iter(), rows),
    };
    let (mut locus, counts) = (loci.codes, counts_in(&frame, &columns)?);
    (1..columns.len()).for_each(|_| locus.extend_from_within(..rows));
    let mut entries = Entries { sample: Vec::new(), locus, allele, facts, counts, columns };
    let mut samples = if by_population {
        heading_cells(&mut frame, &entries.columns)?;
        entries.sample = spread(0..entries.columns.len() as u32, rows);
        check_repeats(&frame, &entries)?;
        Samples {
            unused: frame.headings_of(&rest),
            ..Samples::of_populations(frame.headings_of(&entries.columns))
        }
    } else if !is_long && options.table.columns.is_none() && loci.firsts.len() == rows && rows > 1 {
        // A table of loci by individuals has the shape of one with a column for each allele.
        return Err(Error::input("No locus has a row in more than one population.")
            .hint("If the columns are individuals, give a map of them as `populations`."));
    } else {
        samples_of(&frame, roles, &rest, &mut entries, options)?
    };
    entries.check_blanks(&frame, !is_long, options)?;
    if let Some(total) = roles.get("total").filter(|_| is_long) {
        entries.use_totals(&mut frame, total)?;
    }
    let found = ["locus", "allele", "count", "total"].into_iter().filter_map(|role| {
        Some(format!("{role} in {}", listed([&frame.headings[roles.get(role)?]])))
    });
    let shape = if is_long {
        "long"
    } else if by_population {
        "a column of counts for each population"
    } else {
        "a column of counts for each allele"
    };
    samples.layout.push(("Layout", format!("{shape}; {}", found.collect::<Vec<_>>().join(", "))));
    samples.notes = std::mem::take(&mut frame.notes);
    let counter = entries.into_counter(frame, &mut samples, options)?;
    Ok((samples, counter))
}

/// A table with a row for each population, and a column for each allele of each locus.
pub fn by_population(
    mut frame: Frame,
    roles: &Roles,
    parts: &Parts,
    options: &Options,
) -> Result<Opened> {
    let alleles = alleles_of_columns(&frame, parts, options)?;
    let cells: Vec<_> = alleles
        .iter()
        .map(|(locus, allele)| [locus, allele].map(|text| frame.texts.cell(text.as_bytes())))
        .collect();
    let (loci, rows) = (Numbering::new(cells.iter().map(|pair| pair[0].into())), frame.rows());
    let facts = |&first: &usize| Facts {
        dominant: options.dominant.is_some(),
        ..Facts::named(&alleles[first].0)
    };
    frame.labelled = roles
        .levels
        .last()
        .or(parts.labels.iter().rfind(|&&column| roles.is_place(column)))
        .into_iter()
        .copied()
        .collect();
    let mut entries = Entries {
        sample: each_row(&frame).codes.repeat(cells.len()),
        locus: spread(loci.codes.iter().copied(), rows),
        allele: spread(cells.iter().map(|pair| pair[1]), rows),
        facts: loci.firsts.iter().map(facts).collect(),
        counts: counts_in(&frame, &parts.loci)?,
        columns: parts.loci.clone(),
    };
    let mut samples = if parts.labels.is_empty() && !frame.row_names.is_empty() {
        Samples::of_populations(
            frame.row_names.iter().map(|&name| frame.texts.get(name).to_owned()).collect(),
        )
    } else {
        let rest: Vec<_> = parts
            .labels
            .iter()
            .copied()
            .filter(|column| !roles.levels.contains(column) && !roles.ignored.contains(column))
            .collect();
        samples_of(&frame, roles, &rest, &mut entries, options)?
    };
    entries.check_blanks(&frame, true, options)?;
    samples
        .layout
        .push(("Layout", format!("a row for each population; {} columns of counts", cells.len())));
    samples.notes = std::mem::take(&mut frame.notes);
    let counter = entries.into_counter(frame, &mut samples, options)?;
    Ok((samples, counter))
}

/// Finds the samples: the distinct rows of the formula's levels if those tell the entries apart,
/// and otherwise of every column that could be a level. R then chooses the strata among those.
fn samples_of(
    frame: &Frame,
    roles: &Roles,
    rest: &[usize],
    entries: &mut Entries,
    options: &Options,
) -> Result<Samples> {
    let loci = LazyCell::new(|| roles.get("locus").map(|locus| frame.number_rows(&[locus])));
    // Row numbers and measurements tell any two rows apart, so they excuse no repeat.
    let may_be_level = |&column: &usize| {
        if roles.is_place(column) || (rest.len() == 1 && roles.levels.is_empty()) {
            return true;
        }
        let distinct = frame.number_rows(&[column]).firsts;
        let is_measure = |&row: &usize| {
            number_in(frame.text(row, column)).is_some_and(|number| number.fract() != 0.0)
        };
        let is_of_locus = loci
            .as_ref()
            .is_some_and(|loci| distinct.len() > 1 && nests_in(loci, &frame.columns[column]));
        !(roles.headings[column].is_fact()
            || is_of_locus
            || distinct.iter().any(is_measure)
            || (distinct.len() == frame.rows()
                && (loci.is_some()
                    || !roles.levels.is_empty()
                    || is_unnamed(&frame.headings[column]))))
    };
    let mut number = |key: &[usize]| {
        let samples = frame.number_rows(key);
        entries.sample = samples.codes.repeat(entries.columns.len());
        check_repeats(frame, entries).map(|()| samples)
    };
    let has_all_levels =
        !roles.levels.is_empty() && roles.levels.len() == options.table.levels.len();
    let samples = match has_all_levels.then(|| number(&roles.levels)) {
        Some(Ok(samples)) => samples,
        _ => number(
            &roles
                .levels
                .iter()
                .copied()
                .chain(rest.iter().copied().filter(may_be_level))
                .collect::<Vec<_>>(),
        )?,
    };
    let mut labels = [rest, &roles.levels].concat();
    labels.sort_unstable();
    let (constant, varying): (Vec<_>, Vec<_>) =
        labels.into_iter().partition(|&column| nests_in(&samples, &frame.columns[column]));
    let mut pool_sizes = Vec::new();
    if let Some(column) = roles.get("pool_size") {
        for (cell, &row) in
            frame.constant_within(column, &samples, "population")?.into_iter().zip(&samples.firsts)
        {
            let size =
                number_in(frame.texts.get(cell)).filter(|size| *size >= 1.0 && size.fract() == 0.0);
            pool_sizes.push(
                size.ok_or_else(|| frame.refuse(row, column, "hold whole numbers of individuals"))?,
            );
        }
    }
    Ok(Samples {
        columns: frame.excerpt(&constant, &samples.firsts),
        rows: samples.firsts.iter().map(|&row| frame.describe(row)).collect(),
        unused: frame.headings_of(&varying),
        pool_copies: pool_sizes
            .iter()
            .map(|size| size * options.ploidy.unwrap_or(2) as f64)
            .collect(),
        ..Samples::default()
    })
}

fn check_repeats(frame: &Frame, entries: &Entries) -> Result<()> {
    let Some((entry, first)) = entries.first_repeat() else { return Ok(()) };
    let rows = frame.describe_repeat((entry % frame.rows(), first % frame.rows()));
    let allele = quoted(frame.texts.get(entries.allele[entry]).as_bytes());
    Err(Error::input(
        "Each population, locus and allele must have a single count, but a row is repeated.",
    )
    .at(format!("{rows}, for allele {allele}."))
    .hint(
        "Remove the repeat, add the counts up, or put the level that tells them apart in `strata`.",
    ))
}
