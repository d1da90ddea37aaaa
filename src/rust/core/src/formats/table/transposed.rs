//! Genotypes in a table with a column of loci. It is transposed, so that each individual has a row.

use rustc_hash::FxHashSet;

use super::by_individual;
use super::coded::Facts;
use super::frame::{Frame, first_repeat, nests_in};
use super::headings::{Heading, is_unnamed, key_of, role_of};
use super::kinds::{Kind, Kinds};
use super::layout::Layout;
use super::roles::{Parts, Roles, usual_kind};
use super::texts::{BLANK, Cell, is_digits, loosely, number_in};
use crate::formats::source::{Opened, Options, Samples};
use crate::formats::wording::listed;
use crate::{Error, Result};

/// A table whose first columns label the individuals, and whose others hold their calls.
pub struct Transposed {
    frame: Frame,
    labels: usize,
    facts: Vec<Facts>,
    /// The columns of a locus, where each holds one gene copy.
    copies: Option<usize>,
    unused: Vec<String>,
}

/// Where the map names the columns and not the rows, the rows are loci. Without a column headed so,
/// they get one from their chromosomes and positions, or else from a column of names or their own.
pub fn find_locus_names(frame: &mut Frame, options: &Options) {
    let Some(mapped) = &options.table.mapped else { return };
    let mapped: FxHashSet<_> = mapped.iter().map(|name| loosely(name)).collect();
    let is_mapped = |text: &str| mapped.contains(&loosely(text));
    let others: Vec<_> = (0..frame.width()).filter(|&at| !is_mapped(&frame.headings[at])).collect();
    let with_role =
        |role| others.iter().copied().find(|&at| role_of(&frame.headings[at]) == Some(role));
    let names_samples = |cells: &Vec<Cell>| {
        2 * cells.iter().filter(|&&cell| is_mapped(frame.texts.get(cell))).count() > frame.rows()
    };
    let labels = others.iter().filter(|&&at| role_of(&frame.headings[at]).is_none());
    if 2 * others.len() >= frame.width()
        || with_role("locus").or(with_role("allele")).is_some()
        || !options.table.roles.is_empty()
        || labels.map(|&at| &frame.columns[at]).chain([&frame.row_names]).any(names_samples)
    {
        return;
    }
    let is_names = |at: &&usize| {
        is_unnamed(&frame.headings[**at])
            || Heading::of(&frame.headings[**at]) == Heading::Individual
    };
    let names = if let (Some(chromosome), Some(position)) =
        (with_role("chromosome"), with_role("position"))
    {
        let place = |row| format!("{}:{}", frame.text(row, chromosome), frame.text(row, position));
        let places: Vec<_> = (0..frame.rows()).map(place).collect();
        places.iter().map(|place| frame.texts.cell(place.as_bytes())).collect()
    } else if let Some(&column) = others.iter().find(is_names) {
        frame.headings.remove(column);
        frame.columns.remove(column)
    } else {
        std::mem::take(&mut frame.row_names)
    };
    if !names.is_empty() {
        frame.headings.insert(0, "locus".into());
        frame.columns.insert(0, names);
    }
}

/// `None` if the table holds no genotypes.
pub fn transpose(
    frame: &mut Frame,
    roles: &Roles,
    kinds: &Kinds,
    options: &Options,
) -> Result<Option<Transposed>> {
    let is_counts = matches!(options.table.layout.as_deref(), Some("long" | "wide"));
    let Some(locus) =
        roles.get("locus").filter(|_| !is_counts && !roles.has("count") && !roles.has("total"))
    else {
        return Ok(None);
    };
    let calls = listed_calls(frame, roles, options)?;
    if let Some(individual) = listed_individual(frame, roles, &calls, options)? {
        return from_listing(frame, roles, [locus, individual], &calls).map(Some);
    }
    match &options.table.mapped {
        Some(mapped) if !roles.has("allele") || frame.width() > 6 => {
            from_matrix(frame, (roles, kinds), locus, mapped, options)
        }
        _ => Ok(None),
    }
}

/// The columns that would hold a row's call: one for each gene copy, one of genotypes, or one of
/// alleles with a row for each gene copy.
fn listed_calls(frame: &Frame, roles: &Roles, options: &Options) -> Result<Vec<usize>> {
    if let Some(names) = &options.table.columns {
        return frame.find_columns(if roles.has("individual") { names } else { &[] }, "columns");
    }
    // Illumina's reports may give the same call on several strands.
    let copies_on = |strand: &str| -> Vec<_> {
        let is_copy = |&column: &usize| {
            let key = key_of(&frame.headings[column]);
            let copy = key.strip_prefix("allele").and_then(|rest| rest.strip_suffix(strand));
            copy.is_some_and(|copy| is_digits(copy) || matches!(copy.as_bytes(), [b'a'..=b'h']))
        };
        roles.rest().into_iter().filter(is_copy).collect()
    };
    let mut strands = ["", "top", "forward", "plus", "ab"].into_iter().map(copies_on);
    let mut copies = strands.find(|copies| copies.len() > 1).unwrap_or_default();
    // GeneMapper exports as many columns of alleles as it is told to, filled or not.
    while copies.len() > 2
        && frame.columns[copies[copies.len() - 1]].iter().all(|&cell| cell == BLANK)
    {
        copies.pop();
    }
    let is_whole = |&column: &usize| {
        matches!(
            &key_of(&frame.headings[column])[..],
            "genotype" | "geno" | "gt" | "call" | "dosage"
        )
    };
    let whole = roles.rest().into_iter().find(is_whole).or(roles.get("allele"));
    Ok(if copies.len() > 1 { copies } else { whole.into_iter().collect() })
}

/// The column of individuals, if the rows are their calls. Numbers headed "Allele 1" and
/// "Allele 2" may also be a sample's counts of two alleles, and those are seldom equal.
fn listed_individual(
    frame: &Frame,
    roles: &Roles,
    calls: &[usize],
    options: &Options,
) -> Result<Option<usize>> {
    if calls.is_empty() || roles.has("individual") {
        return Ok(roles.get("individual").filter(|_| !calls.is_empty()));
    }
    let is_label = |column: &usize| {
        !calls.contains(column) && !roles.is_place(*column) && !frame.headings[*column].is_empty()
    };
    let labels: Vec<_> = roles.rest().into_iter().filter(is_label).collect();
    let individual =
        labels.iter().copied().find(|&column| roles.headings[column] == Heading::Individual);
    if calls.len() == 1
        || options.table.layout.is_some()
        || !calls.iter().all(|&column| frame.holds_numbers(column))
    {
        return Ok(individual);
    }
    let typed = (0..frame.rows()).filter(|&row| number_in(frame.text(row, calls[0])) > Some(0.0));
    let is_homozygous = |&row: &usize| {
        [BLANK, frame.columns[calls[0]][row]].contains(&frame.columns[calls[1]][row])
    };
    let has_homozygotes = 10 * typed.clone().filter(is_homozygous).count() >= typed.count().max(1);
    if has_homozygotes != individual.is_some()
        && labels.iter().any(|&column| !roles.headings[column].is_fact())
    {
        let names = listed(frame.headings_of(calls));
        return Err(Error::input(format!("It is not clear whether {names} hold genotypes or counts."))
            .hint("For genotypes, name the column of the `individual`. For counts, give `layout = \"wide\"`."));
    }
    Ok(individual)
}

fn with_columns(frame: &mut Frame, headings: Vec<String>, columns: Vec<Vec<u32>>) -> Frame {
    let (texts, notes) = (std::mem::take(&mut frame.texts), std::mem::take(&mut frame.notes));
    Frame {
        numbers: vec![0; columns[0].len()],
        texts,
        notes,
        headings,
        columns,
        ..Frame::default()
    }
}

/// From a row for each individual at each locus.
fn from_listing(
    frame: &mut Frame,
    roles: &Roles,
    [locus, individual]: [usize; 2],
    calls: &[usize],
) -> Result<Transposed> {
    frame.labelled = vec![individual, locus];
    frame.labels_in(individual)?;
    let loci = frame.labels_in(locus)?;
    let others = [roles.rest(), roles.levels.clone(), roles.ignored.clone()].concat().into_iter();
    let mut others: Vec<_> =
        others.filter(|column| *column != individual && !calls.contains(column)).collect();
    others.sort_unstable();
    let key: Vec<_> = [individual]
        .into_iter()
        .chain(others.iter().copied().filter(|&column| roles.is_place(column)))
        .collect();
    let samples = frame.number_rows(&key);
    let cells = samples.with(loci.codes.iter().copied());
    let by_copy = roles.get("allele").is_some_and(|column| calls == [column]);
    if let Some(rows) = first_repeat(&cells, |_| !by_copy) {
        return Err(Error::input(
            "Each individual must have a single row for each locus, but one is repeated.",
        )
        .at(format!("{}.", frame.describe_repeat(rows))));
    }
    let mut filled = vec![0; cells.firsts.len()];
    cells.codes.iter().for_each(|&cell| filled[cell as usize] += calls.len());
    let copies = filled.iter().copied().max().unwrap_or(1);
    Frame::check_size(samples.firsts.len(), copies * loci.firsts.len())?;
    let facts = Facts::in_rows(frame, roles, locus, &loci)?;
    let (constant, varying): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|&column| nests_in(&samples, &frame.columns[column]));
    let labels = [vec![individual], constant].concat();
    let mut columns: Vec<Vec<_>> = labels
        .iter()
        .map(|&column| samples.firsts.iter().map(|&row| frame.columns[column][row]).collect())
        .collect();
    columns.resize(labels.len() + copies * facts.len(), vec![BLANK; samples.firsts.len()]);
    filled.fill(0);
    for row in 0..frame.rows() {
        for &column in calls {
            let copy = &mut filled[cells.codes[row] as usize];
            let target = labels.len() + copies * loci.codes[row] as usize + *copy;
            columns[target][samples.codes[row] as usize] = frame.columns[column][row];
            *copy += 1;
        }
    }
    let names = facts.iter().flat_map(|facts| std::iter::repeat_n(facts.name.clone(), copies));
    let headings = frame.headings_of(&labels).into_iter().chain(names).collect();
    let (unused, copies) = (frame.headings_of(&varying), (by_copy || copies > 1).then_some(copies));
    Ok(Transposed {
        frame: with_columns(frame, headings, columns),
        labels: labels.len(),
        facts,
        copies,
        unused,
    })
}

/// From a row for each locus and a column for each individual, which the population map names.
fn from_matrix(
    frame: &mut Frame,
    (roles, kinds): (&Roles, &Kinds),
    locus: usize,
    mapped: &[String],
    options: &Options,
) -> Result<Option<Transposed>> {
    let mapped: FxHashSet<_> = mapped.iter().map(|name| loosely(name)).collect();
    let rest = roles.rest();
    let is_mapped = |&&column: &&usize| {
        roles.headings[column] == Heading::Other
            && mapped.contains(&loosely(&frame.headings[column]))
    };
    let named: Vec<_> = rest.iter().filter(is_mapped).copied().collect();
    let loci = frame.number_rows(&[locus]);
    // With a row for each allele, the columns are populations.
    if named.len() < 2 || (roles.has("allele") && loci.firsts.len() < frame.rows()) {
        return Ok(None);
    }
    frame.labelled = vec![locus];
    frame.labels_in(locus)?;
    if let Some(rows) = first_repeat(&loci, |_| true) {
        return Err(Error::input("Each locus must have a single row, but one is repeated.")
            .at(format!("{}.", frame.describe_repeat(rows))));
    }
    // What the map lacks describes the loci, if it does not look like a call.
    let usual = usual_kind(frame, kinds, &named);
    let is_call = |&column: &usize| {
        let key = key_of(&frame.headings[column]);
        named.binary_search(&column).is_ok()
            || ([usual, Kind::Blank].contains(&kinds.of_column(frame, column))
                && !matches!(&key[..], "ref" | "alt" | "cm"))
    };
    let calls = match &options.table.columns {
        Some(names) => frame.find_columns(names, "columns")?,
        None => rest.iter().copied().filter(is_call).collect(),
    };
    let facts = Facts::in_rows(frame, roles, locus, &loci)?;
    let chosen: FxHashSet<_> = calls.iter().collect();
    let unused = frame.headings_of(
        &rest.iter().copied().filter(|column| !chosen.contains(column)).collect::<Vec<_>>(),
    );
    let names =
        frame.headings_of(&calls).iter().map(|name| frame.texts.cell(name.as_bytes())).collect();
    let rows = (0..frame.rows())
        .map(|row| calls.iter().map(|&column| frame.columns[column][row]).collect());
    let columns = [names].into_iter().chain(rows).collect();
    let headings = ["individual".to_owned()]
        .into_iter()
        .chain(facts.iter().map(|facts| facts.name.clone()))
        .collect();
    Ok(Some(Transposed {
        frame: with_columns(frame, headings, columns),
        labels: 1,
        facts,
        copies: None,
        unused,
    }))
}

impl Transposed {
    pub fn open(self, kinds: &Kinds, options: &Options) -> Result<Opened> {
        let Self { frame, labels, facts, copies, unused } = self;
        let roles = Roles::of_transposed(&frame, options, labels);
        let loci: Vec<_> = (labels..frame.width()).collect();
        let kind = usual_kind(&frame, kinds, &loci);
        let parts = Parts {
            loci,
            labels: (0..labels).collect(),
            individual: Some(0),
            kind,
            is_given: true,
        };
        let options = &Options {
            ploidy: options.ploidy.or(copies.filter(|&copies| copies == 1)),
            ..options.clone()
        };
        let is_numeric = matches!(kind, Kind::Number | Kind::Blank)
            && options.dominant.is_none()
            && options.table.digits.is_none();
        let layout = match &options.table.layout {
            _ if copies > Some(1) => Layout::AlleleColumns(copies),
            Some(name) => Layout::named(name),
            None if is_numeric => Layout::of_numbers(&frame, &parts, options)?,
            None => Layout::Genotypes,
        };
        let (mut samples, counter) =
            by_individual::open(frame, (&roles, &parts), layout, Some(facts), options)?;
        samples.layout[0].1 =
            samples.layout[0].1.replacen("columns of loci", "columns once transposed", 1);
        Ok((Samples { unused, ..samples }, counter))
    }
}
