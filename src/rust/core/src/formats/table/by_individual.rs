//! Tables with a row for each sample: how their loci are coded, and whether they all are loci.

use super::coded::{self, Coded, Facts, check_alleles, check_homozygotes, resolve_alleles};
use super::codings::{Decoder, ploidy_column, row_ploidies, size_in};
use super::frame::{Frame, first_repeat};
use super::headings::{Heading, allele_groups, split_headings};
use super::kinds::Kind;
use super::packed::recurrence;
use super::roles::{Parts, Roles, oddly_named, unclear_columns};
use super::sheet::median;
use super::texts::{BLANK, Cell, number_in};
use crate::counts::Numbering;
use crate::formats::missing::{self, MissingCodes};
use crate::formats::source::{Opened, Options, Samples};
use crate::formats::text::{cut_off, listed, seems_cut};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// One column for each locus.
    Genotypes,
    /// One for each gene copy, with the number of those if the headings need not tell.
    AlleleColumns(Option<usize>),
    Dosages,
    /// One for each allele, of an individual's copies.
    Copies,
    /// One for each allele, of a population's copies.
    Wide,
}

impl Layout {
    pub fn named(name: &str) -> Self {
        match name {
            "allele_columns" => Self::AlleleColumns(None),
            "dosages" => Self::Dosages,
            "copies" => Self::Copies,
            "wide" => Self::Wide,
            _ => Self::Genotypes,
        }
    }

    pub fn recognise(
        frame: &Frame,
        roles: &Roles,
        parts: &Parts,
        options: &Options,
    ) -> Result<Self> {
        if matches!(parts.kind, Kind::Separated(_) | Kind::Words) || options.table.digits.is_some()
        {
            return Ok(Self::Genotypes);
        }
        let is_numeric = matches!(parts.kind, Kind::Number | Kind::Decimal | Kind::Blank);
        if let Some(layout) = is_numeric.then(|| Self::by_allele(frame, roles, parts)).flatten() {
            return Ok(layout);
        }
        let headings = parts.loci.iter().map(|&column| &frame.headings[column][..]);
        let is_grouped = allele_groups(headings, options.ploidy).is_some();
        if options.dominant.is_some() {
            Ok(Self::Genotypes)
        } else if is_grouped && (parts.loci.len() > 2 || parts.kind != Kind::Number) {
            Ok(Self::AlleleColumns(None))
        } else if !is_numeric {
            Ok(Self::Genotypes)
        } else {
            // Two columns alone, such as loc.1 and loc.2, are two loci if they can be.
            let layout = Self::of_numbers(frame, parts, options)?;
            let packs = || {
                Decoder { frame: &mut frame.clone(), parts, options, codes: vec![] }
                    .packed()
                    .is_ok()
            };
            Ok(if layout == Self::Genotypes && is_grouped && !packs() {
                Self::AlleleColumns(None)
            } else {
                layout
            })
        }
    }

    /// Where the headings are a locus and an allele, the rows are populations or individuals.
    fn by_allele(frame: &Frame, roles: &Roles, parts: &Parts) -> Option<Self> {
        let split = split_headings(parts.loci.iter().map(|&column| &frame.headings[column][..]));
        let mut loci = rustc_hash::FxHashMap::<_, Vec<usize>>::default();
        split.iter().zip(&parts.loci).for_each(|(pair, &column)| {
            loci.entry(pair.map(|pair| pair.0)).or_default().push(column)
        });
        let shared = loci.iter().filter(|(locus, columns)| locus.is_some() && columns.len() > 1);
        if 2 * shared.map(|(_, columns)| columns.len()).sum::<usize>() <= split.len() {
            return None;
        }
        let mut places: Vec<_> =
            parts.labels.iter().copied().filter(|&column| roles.is_place(column)).collect();
        if places.is_empty() {
            places.clone_from(&parts.labels);
        }
        let is_named = parts.individual.is_some_and(|column| {
            roles.headings[column] == Heading::Individual && !places.contains(&column)
        });
        let by_population = !is_named
            && !places.is_empty()
            && 2 * frame.number_rows(&places).firsts.len() > frame.rows();
        // Do the columns of each locus share out an individual's gene copies, as adegenet's do?
        let holds_copies = || {
            let sizes: Vec<_> = frame.texts.iter().map(size_in).collect();
            let total = |columns: &Vec<usize>, row: usize| {
                columns
                    .iter()
                    .map(|&column| {
                        sizes[frame.columns[column][row] as usize].map(|size| size.min(99))
                    })
                    .sum::<Option<usize>>()
            };
            let mut totals = loci
                .values()
                .flat_map(|columns| (0..frame.rows()).filter_map(move |row| total(columns, row)))
                .filter(|&total| total > 0);
            let has_zero = parts
                .loci
                .iter()
                .flat_map(|&column| &frame.columns[column])
                .any(|&cell| sizes[cell as usize] == Some(0));
            has_zero
                && totals
                    .next()
                    .is_some_and(|first| first <= 12 && totals.all(|total| total == first))
        };
        if !by_population && !loci.contains_key(&None) && holds_copies() {
            Some(Self::Copies)
        } else {
            (by_population || (places.is_empty() && loci.len() > 1)).then_some(Self::Wide)
        }
    }

    /// Numbers are dosages if most columns keep within the ploidy, and otherwise alleles joined.
    pub fn of_numbers(frame: &Frame, parts: &Parts, options: &Options) -> Result<Self> {
        let ploidy = row_ploidies(frame, parts, options)?.into_iter().max().unwrap_or(2);
        if parts.kind == Kind::Decimal && ploidy > 1 {
            return Err(Error::input("The loci hold numbers with fractions, which are not genotypes.")
                .hint("Round imputed dosages, and write two alleles as 120/124. For the sizes of haploids' fragments, give `ploidy = 1`."));
        }
        let missing = MissingCodes::of(options);
        let sizes: Vec<_> = frame
            .texts
            .iter()
            .map(|text| size_in(text).filter(|&size| size != 9 && !missing.includes(text)))
            .collect();
        let mut is_seen = [false; 3];
        let mut exceeds = |&&column: &&usize| {
            let sizes = frame.columns[column].iter().filter_map(|&cell| sizes[cell as usize]);
            let (mut above, mut all) = (0, 0);
            for size in sizes {
                (above, all) = (above + usize::from(size > ploidy), all + 1);
                is_seen[size.min(2)] |= size <= 2;
            }
            above > 0 && 10 * above >= all
        };
        let misfits: Vec<_> = parts.loci.iter().filter(&mut exceeds).copied().collect();
        let is_binary = || {
            parts
                .loci
                .iter()
                .flat_map(|&column| &frame.columns[column])
                .all(|&cell| matches!(sizes[cell as usize], None | Some(0 | 1 | 10 | 11)))
        };
        if ploidy == 1
            || 2 * misfits.len() >= parts.loci.len()
            || (!misfits.is_empty() && is_binary())
        {
            Ok(Self::Genotypes)
        } else if !misfits.is_empty() && !parts.is_given {
            Err(unclear_columns(
                frame,
                &misfits,
                format!("The other columns hold dosages, from 0 to {ploidy}."),
            ))
        } else if options.ploidy.is_none()
            && ploidy_column(frame, parts, options).is_none()
            && !(is_seen[0] && is_seen[2])
        {
            let values: Vec<_> =
                (0..3).filter(|&size| is_seen[size]).map(|size| size.to_string()).collect();
            Err(Error::input(format!(
                "It is not clear what the values {} stand for.",
                values.join(" and ")
            ))
            .hint(
                "Give `dominant = TRUE` for bands, `ploidy = 1` for haploid alleles, or \
                 `layout = \"dosages\"` for copies of an allele.",
            ))
        } else {
            Ok(Self::Dosages)
        }
    }
}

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
        let hint = "For two rows an individual, read the file with `format = \"structure\"`.";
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
        let is_constant_pair = has_slashes && distinct == 1;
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
