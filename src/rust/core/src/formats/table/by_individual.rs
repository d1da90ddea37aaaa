//! Tables with a row for each sample: their genotypes, and whether all their loci are loci.

use super::coded::{self, Coded, Facts, check_alleles, check_homozygotes, resolve_alleles};
use super::codings::Decoder;
use super::frame::{Frame, first_repeat};
use super::headings::split_headings;
use super::kinds::Kind;
use super::layout::Layout;
use super::packed::recurrence;
use super::roles::{Parts, Roles, oddly_named, unclear_columns};
use super::sheet::median;
use super::texts::{BLANK, Cell, number_in};
use crate::counts::Numbering;
use crate::formats::missing::{self, MissingCodes};
use crate::formats::source::{Opened, Options, Samples};
use crate::formats::wording::{cut_off, listed};
use crate::formats::words::seems_cut;
use crate::{Error, Result};

/// The locus and the allele of each column, from an object's lists or from the headings.
pub fn alleles_of_columns(
    frame: &Frame,
    parts: &Parts,
    options: &Options,
) -> Result<Vec<(String, String)>> {
    if let Some(alleles) =
        options.table.alleles.as_ref().filter(|alleles| alleles.len() == parts.loci.len())
    {
        return Ok(alleles.clone());
    }
    frame.check_distinct_headings(&parts.loci)?;
    let headings = parts.loci.iter().map(|&column| &frame.headings[column][..]);
    let split = split_headings(headings.clone());
    let owned = |pair: &Option<(&str, &str)>| {
        pair.map(|(locus, allele)| (locus.to_owned(), allele.to_owned()))
    };
    split.iter().map(owned).collect::<Option<_>>().ok_or_else(|| {
        let others = headings.zip(&split).filter(|pair| pair.1.is_none()).map(|pair| pair.0);
        Error::input("A column of counts must be named by locus and allele, as in fca8.135.")
            .at(format!("These are not: {}.", listed(others)))
            .hint("Name the columns to `ignore`, the `columns` of counts, or the `layout`.")
    })
}

/// `facts` are those of each locus, if the table had a column of loci.
pub fn open(
    mut frame: Frame,
    (roles, parts): (&Roles, &Parts),
    layout: Layout,
    facts: Option<Vec<Facts>>,
    options: &Options,
) -> Result<Opened> {
    let mut samples = samples_of(&mut frame, roles, parts)?;
    if options.dominant.is_some() && layout != Layout::Genotypes {
        return Err(Error::input(
            "`dominant` applies only to a table with one column for each locus.",
        ));
    }
    let alleles = (layout == Layout::Copies)
        .then(|| alleles_of_columns(&frame, parts, options))
        .transpose()?;
    let mut decoder = Decoder { frame: &mut frame, parts, options, codes: Vec::new() };
    let (coding, decoded) = match (layout, parts.kind, &options.dominant) {
        (Layout::Dosages, ..) => ("dosages of an allele", decoder.dosages()),
        (Layout::Copies, ..) => {
            ("copies of each allele", decoder.copies(&alleles.unwrap_or_default()))
        }
        (Layout::AlleleColumns(size), ..) => {
            ("one allele in each cell", decoder.allele_columns(size))
        }
        (_, _, Some(codes)) => ("bands", decoder.bands(codes)),
        _ if options.table.digits.is_some() => ("alleles joined in one number", decoder.packed()),
        (_, Kind::Separated(mark), _) => ("alleles with a separator", decoder.separated(mark)),
        (_, Kind::Words, _) => ("alleles with a separator", decoder.separated('/')),
        _ if options.ploidy == Some(1) => ("haploid alleles", decoder.haploids()),
        (_, Kind::Number | Kind::Decimal | Kind::Blank, _) => {
            ("alleles joined in one number", decoder.packed())
        }
        _ => ("letters", decoder.letters()),
    };
    let (mut loci, mut codes) = (decoded?, decoder.codes);
    let missing = MissingCodes::of(options);
    let has_labels = layout != Layout::Dosages && options.dominant.is_none();
    if has_labels {
        resolve_alleles(&mut loci, &mut frame.texts, missing, &mut codes)?;
        check_last_cell(&frame, &loci, parts)?;
    }
    if !parts.is_given && matches!(layout, Layout::Genotypes | Layout::Dosages) {
        check_all_are_loci(&frame, &loci, has_labels && options.ploidy != Some(1))?;
    }
    if has_labels && !missing.is_complete {
        check_alleles(&loci, &frame)?;
    }
    if has_labels {
        check_homozygotes(&loci)?;
    }
    for (locus, facts) in loci.iter_mut().zip(facts.unwrap_or_default()) {
        locus.facts = Facts { dominant: locus.facts.dominant, ..facts };
    }
    let individual = parts
        .individual
        .map(|column| format!("; individuals in {}", listed([&frame.headings[column]])));
    let columns = format!("{} columns of loci", parts.loci.len());
    samples
        .layout
        .push(("Layout", format!("{coding}; {columns}{}", individual.unwrap_or_default())));
    codes.retain(|code| code != "NA");
    codes.sort_unstable();
    codes.dedup();
    samples.layout.push(missing::describe(codes));
    let texts = frame.texts;
    Ok((
        samples,
        Box::new(move |assignment, monitor| coded::count(&loci, &texts, assignment, monitor)),
    ))
}

fn samples_of(frame: &mut Frame, roles: &Roles, parts: &Parts) -> Result<Samples> {
    frame.labelled = parts.individual.into_iter().collect();
    let others: Vec<_> =
        parts.labels.iter().copied().filter(|&column| Some(column) != parts.individual).collect();
    let names = parts.individual.map_or(&frame.row_names, |column| &frame.columns[column]);
    let individuals = names.iter().map(|&name| frame.texts.get(name).to_owned()).collect();
    let rows: Vec<_> = (0..frame.rows()).collect();
    let samples = Samples {
        columns: frame.excerpt(&others, &rows),
        rows: rows.iter().map(|&row| frame.describe(row)).collect(),
        notes: std::mem::take(&mut frame.notes),
        ..Samples::of_individuals(individuals)
    };
    let Some(individual) = parts.individual else { return Ok(samples) };
    let key: Vec<_> = [individual]
        .into_iter()
        .chain(others.into_iter().filter(|&column| roles.is_place(column)))
        .collect();
    let distinct = frame.number_rows(&key);
    if let Some(rows) = first_repeat(&distinct, |row| frame.columns[individual][row] != BLANK) {
        frame.labelled = key;
        let error = Error::input("Each individual must have a single row, but one is repeated.")
            .at(format!("{}.", frame.describe_repeat(rows)));
        let hint = "For two rows an individual, save the table with tabs between its cells, and \
                    read it with `format = \"structure\"`.";
        return Err(if 2 * distinct.firsts.len() == frame.rows() {
            error.hint(hint)
        } else {
            error
        });
    }
    Ok(samples)
}

/// A file that was cut within its last cell would gain an allele, or lose a gene copy.
fn check_last_cell(frame: &Frame, loci: &[Coded], parts: &Parts) -> Result<()> {
    let Some(locus) =
        loci.last().filter(|_| frame.unfinished && parts.loci.last() == Some(&(frame.width() - 1)))
    else {
        return Ok(());
    };
    let (row, column) = (frame.rows() - 1, frame.width() - 1);
    let above = || {
        (0..row).flat_map(|row| (locus.column..=column).map(move |column| frame.text(row, column)))
    };
    let ending = |text: &'_ str| {
        text.rsplit(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default().to_owned()
    };
    let (last, endings) = (frame.text(row, column), above().map(ending).collect::<Vec<_>>());
    let is_called =
        locus.genotypes[locus.rows.codes[row] as usize].iter().any(|&allele| allele != BLANK);
    if is_called
        && (seems_cut(last, above())
            || seems_cut(&ending(last), endings.iter().map(String::as_str)))
    {
        return Err(cut_off().at(format!("{} ends with \"{last}\".", frame.describe(row))));
    }
    Ok(())
}

/// Refuses the columns that could be years, dates or codes. Where the cells are `pairs` of alleles,
/// those of a locus recur in both places. Otherwise only the heading can tell.
fn check_all_are_loci(frame: &Frame, loci: &[Coded], pairs: bool) -> Result<()> {
    let odd_names = oddly_named(frame, &loci.iter().map(|locus| locus.column).collect::<Vec<_>>());
    let called = |locus: &'_ Coded| -> Vec<Vec<Cell>> {
        locus
            .genotypes
            .iter()
            .filter(|genotype| !genotype.is_empty() && !genotype.contains(&BLANK))
            .cloned()
            .collect()
    };
    let most_copies =
        median(loci.iter().filter_map(|locus| locus.genotypes.iter().map(Vec::len).max()));
    let score_of = |genotypes: &[Vec<Cell>]| {
        recurrence(
            genotypes.iter().map(|genotype| (genotype[0], genotype[genotype.len().min(2) - 1])),
        )
    };
    let usual_score =
        median(loci.iter().take(200).map(|locus| (100.0 * score_of(&called(locus))) as usize));
    let is_doubtful = |&(locus, &is_odd): &(&Coded, &bool)| {
        let genotypes = if pairs || is_odd { called(locus) } else { return false };
        if genotypes.is_empty() || !pairs {
            return !genotypes.is_empty();
        }
        let is_year =
            |text: &str| number_in(text).is_some_and(|year| (1900.0..2100.0).contains(&year));
        let texts = locus
            .rows
            .firsts
            .iter()
            .map(|&row| frame.text(row, locus.column))
            .filter(|text| !text.is_empty());
        let are_years = texts.clone().all(|text| {
            text.get(..4).is_some_and(is_year)
                && !text[4..].starts_with(|next: char| next.is_ascii_digit())
        });
        let has_slashes = texts.clone().any(|text| text.contains('/'));
        let is_numbered =
            texts.clone().any(|text| text.starts_with(|first: char| first.is_ascii_digit()));
        let (score, distinct) = (score_of(&genotypes), genotypes.len());
        // As in 12/05.
        let is_day = is_numbered && texts.clone().all(|text| (4..=5).contains(&text.len()));
        let is_constant_pair = has_slashes && distinct == 1 && !is_day;
        let has_homozygotes =
            genotypes.iter().any(|genotype| genotype.iter().all(|&allele| allele == genotype[0]));
        let is_poor =
            usual_score >= 50 && is_numbered && distinct > 3 && score < 0.25 && !has_homozygotes;
        genotypes.iter().all(|genotype| genotype.len() > most_copies)
            || is_poor
            || (is_odd && (are_years || (!is_constant_pair && (score < 0.5 || !has_homozygotes))))
    };
    let doubtful: Vec<_> =
        loci.iter().zip(&odd_names).filter(is_doubtful).map(|pair| pair.0.column).collect();
    if doubtful.is_empty() {
        return Ok(());
    }
    Err(unclear_columns(
        frame,
        &doubtful,
        "The headings or the cells there are unlike those of the other loci.",
    ))
}

/// Each row as a sample of its own.
pub fn each_row(frame: &Frame) -> Numbering {
    Numbering::new((0..frame.rows()).map(|row| row as u64))
}
