//! R's entry to the readers.

mod cells;
mod export;

use std::mem::take;
use std::path::PathBuf;

use extendr_api::prelude::*;
use fstbayes_core::counts::{Selection, Tallied};
use fstbayes_core::formats::table::{format_of, read_map, read_sheet};
use fstbayes_core::formats::{
    Assignment, Counted, Event, Files, Haploid, Options, Sex, TableOptions, TextFile,
    encoding_named, recognise,
};
use fstbayes_core::{Error, Monitor, Result};

use self::cells::{sheet_from_r, source_from_r};
use crate::altrep::{collect_garbage_if_due, share_labels};
use crate::convert::{Fields, known, texts_to_r};
use crate::job::{guard, share, spawn, spawn_on};
use crate::tally::tables_to_r;

fn pairs(settings: &Fields, name: &str) -> Result<Vec<(String, String)>> {
    let pair = |texts: &[String]| (texts[0].clone(), texts[1].clone());
    Ok(settings.texts(name)?.chunks_exact(2).map(pair).collect())
}

fn options_from_r(settings: &Fields) -> Result<Options> {
    let bands = |codes: Vec<String>| {
        codes.try_into().map_err(|_| Error::internal("Dominant markers need two codes."))
    };
    let flag = |name| settings.optional(name, Fields::flag);
    let encoding = settings.optional("encoding", Fields::text)?;
    Ok(Options {
        encoding: encoding.as_deref().map(encoding_named).transpose()?,
        ploidy: settings.optional("ploidy", Fields::size)?,
        missing: settings.optional("missing", Fields::texts)?,
        missing_is_complete: flag("missing_is_complete")?.unwrap_or(false),
        dominant: settings.optional("bands", Fields::texts)?.map(bands).transpose()?,
        codominant: settings.has("dominant") && !settings.has("bands"),
        one_row: flag("one_row")?,
        id_column: flag("id_column")?,
        population_column: flag("population_column")?,
        extra_columns: settings.optional("extra_columns", Fields::size)?,
        pass_only: flag("pass_only")?.unwrap_or(false),
        min_depth: settings.optional("min_depth", Fields::number)?,
        min_quality: settings.optional("min_quality", Fields::number)?,
        names_sex_chromosomes: settings.has("sex_chromosomes"),
        pooled: settings.has("pool_size"),
        table: TableOptions {
            layout: settings.optional("layout", Fields::text)?,
            levels: settings.optional("levels", Fields::texts)?.unwrap_or_default(),
            roles: settings.optional("roles", pairs)?.unwrap_or_default(),
            columns: settings.optional("columns", Fields::texts)?,
            digits: settings.optional("digits", Fields::size)?,
            mapped: settings.optional("mapped", Fields::texts)?,
            ignore: settings.optional("ignore", Fields::texts)?.unwrap_or_default(),
            alleles: settings.optional("alleles", pairs)?,
        },
    })
}

fn text_file(settings: &Fields) -> Result<TextFile> {
    Ok(TextFile {
        path: settings.text("file")?.into(),
        encoding: options_from_r(settings)?.encoding,
    })
}

fn strings(texts: &[String]) -> Robj {
    texts_to_r(texts.iter().map(String::as_str))
}

fn columns_to_r(columns: &[(String, Vec<String>)]) -> Robj {
    let values = List::from_values(columns.iter().map(|(_, cells)| strings(cells)));
    list!(names = columns.iter().map(|column| column.0.as_str()).collect_robj(), values = values)
        .into()
}

fn files_to_r(files: Files) -> Result<Robj> {
    let samples = files.samples.clone();
    Ok(list!(
        individuals = strings(&samples.individuals),
        populations = strings(&samples.populations),
        regions = strings(&samples.regions),
        columns = columns_to_r(&samples.columns),
        rows = strings(&samples.rows),
        are_individuals = samples.are_individuals,
        pool_copies = samples.pool_copies,
        headings = samples.layout.iter().map(|line| line.0).collect_robj(),
        layout = samples.layout.iter().map(|line| line.1.as_str()).collect_robj(),
        unused = samples.unused,
        notes = samples.notes,
        files = share(files)
    )
    .into())
}

fn set_aside_to_r(counted: &Counted, selection: &Selection) -> Robj {
    let name = |locus| counted.names.get(locus);
    let empty = selection.empty.iter().map(|&locus| ("locus", name(locus).to_owned(), "no data"));
    let unseen = selection.unseen.iter().map(|&(locus, allele)| {
        let name = format!("{}: {}", name(locus), counted.alleles.get(allele));
        ("allele", name, "no copies in any population")
    });
    let calls = counted.events.iter().filter_map(|&(event, times)| match event {
        Event::Dropped(reason) => Some(("group of calls", format!("{times} calls"), reason)),
        _ => None,
    });
    let rows: Vec<_> =
        counted.set_aside.iter().cloned().chain(calls).chain(empty).chain(unseen).collect();
    list!(
        what = texts_to_r(rows.iter().map(|row| row.0)),
        name = texts_to_r(rows.iter().map(|row| row.1.as_str())),
        reason = texts_to_r(rows.iter().map(|row| row.2))
    )
    .into()
}

fn counted_to_r(
    (counted, selection, tallied, assignment): (Counted, Selection, Tallied, Assignment),
) -> Result<Robj> {
    let loci = || selection.loci.iter().copied();
    let chromosomes = (!counted.chromosomes.is_blank())
        .then(|| texts_to_r(loci().map(|locus| counted.chromosomes.get(locus))));
    let is_placed = loci().any(|locus| !counted.positions[locus].is_nan());
    let is_dominant = |locus: usize| counted.dominant[locus];
    let has_bands = loci().any(is_dominant);
    let ends = [counted.names.iter().next(), counted.names.iter().next_back()];
    Ok(list!(
        tables = tables_to_r(tallied),
        set_aside = set_aside_to_r(&counted, &selection),
        ends = ends.into_iter().flatten().collect::<Vec<_>>(),
        failed = counted.times(Event::FailedButKept) as f64,
        sex_chromosomes = assignment
            .sex_chromosomes
            .iter()
            .map(|(name, haploid)| format!("{name} {}", haploid.describe()))
            .collect_robj(),
        sizes = selection.sizes.iter().map(|&size| size as i32).collect_robj(),
        position = if is_placed {
            loci().map(|locus| known(counted.positions[locus]).0).collect_robj()
        } else {
            ().into()
        },
        dominant = if has_bands { loci().map(is_dominant).collect_robj() } else { ().into() },
        alleles = share_labels(counted.alleles, selection.alleles),
        chromosome = chromosomes.unwrap_or_default(),
        tag = if counted.tags.is_blank() {
            ().into()
        } else {
            share_labels(counted.tags, selection.loci.clone())
        },
        locus = share_labels(counted.names, selection.loci)
    )
    .into())
}

#[extendr]
fn rs_recognise(settings: Robj) -> Robj {
    guard(|| {
        let settings = Fields::new(&settings)?;
        if settings.has("cells") {
            let sheet = sheet_from_r(&settings)?;
            return spawn(&settings, move |_| Ok(format_of(&sheet)), |format| Ok(format.into()));
        }
        let file = text_file(&settings)?;
        spawn(&settings, move |monitor| recognise(&file, monitor), |format| Ok(format.into()))
    })
}

// Starts a job whose value names the samples and holds the opened files.
#[extendr]
fn rs_open_files(settings: Robj) -> Robj {
    guard(|| {
        let settings = Fields::new(&settings)?;
        let (format, options) = (settings.text("format")?, options_from_r(&settings)?);
        if let Some(source) = source_from_r(&settings, &format)? {
            return spawn(&settings, move |_| Files::of(source, &options), files_to_r);
        }
        let paths: Vec<_> = settings.texts("files")?.into_iter().map(PathBuf::from).collect();
        let work = move |monitor: &Monitor| Files::open(&format, &paths, &options, monitor);
        spawn(&settings, work, files_to_r)
    })
}

// Starts a job that reads a population map, from a `file` or from a workbook's `cells`.
#[extendr]
fn rs_read_map(settings: Robj) -> Robj {
    guard(|| {
        let settings = Fields::new(&settings)?;
        let (file, known) = (text_file(&settings)?, settings.texts("known")?);
        let sheet = settings.has("cells").then(|| sheet_from_r(&settings)).transpose()?;
        let work = move |monitor: &Monitor| {
            read_map(sheet.map_or_else(|| read_sheet(&file, usize::MAX, monitor), Ok)?, &known)
        };
        spawn(&settings, work, |map| {
            let (columns, rows): (Vec<_>, Vec<_>) =
                ((0..map.width()).collect(), (0..map.rows()).collect());
            Ok(columns_to_r(&map.excerpt(&columns, &rows)))
        })
    })
}

// Whether a file is valid UTF-8 that the stated encoding would read as other text.
#[extendr]
fn rs_has_two_readings(settings: Robj) -> Robj {
    guard(|| {
        let stated = text_file(&Fields::new(&settings)?)?;
        let read = |file: &TextFile| read_sheet(file, usize::MAX, &Monitor::default());
        let Ok(plain) = read(&TextFile { encoding: None, ..stated.clone() }) else {
            return Ok(false.into());
        };
        Ok((!read(&stated).is_ok_and(|other| other.texts.iter().eq(plain.texts.iter()))).into())
    })
}

fn assignment_from_r(settings: &Fields) -> Result<Assignment> {
    let of_sample =
        settings.sizes("assignment")?.iter().map(|population| population.checked_sub(1)).collect();
    let mut assignment = Assignment::new(of_sample, settings.size("populations")?)?;
    assignment.most_bytes = settings.number("most_bytes")? as usize;
    let sexes = settings.optional("sexes", Fields::texts)?.unwrap_or_default();
    assignment.sexes = sexes.iter().map(|label| Sex::of(label)).collect();
    for (kind, name) in settings.optional("sex_chromosomes", pairs)?.unwrap_or_default() {
        let haploid = Haploid::of(&kind).ok_or_else(|| {
            Error::input("The names of `sex_chromosomes` must be X, Y, Z, W or MT.")
                .hint("Write it as in `sex_chromosomes = c(X = 30, Y = 31, MT = 33)`.")
        })?;
        if haploid != Haploid::Everybody && assignment.sexes.iter().all(|&sex| sex == Sex::Unknown)
        {
            return Err(Error::input(format!(
                "Chromosome {name} is {}, but no one's sex is known.",
                haploid.describe()
            ))
            .hint("Give the population map a column `sex`, of male and female."));
        }
        assignment.sex_chromosomes.push((name, haploid));
    }
    Ok(assignment)
}

// Starts a job that counts opened files. `assignment` is each sample's population, or 0 for none.
#[extendr]
fn rs_count_files(files: Robj, settings: Robj) -> Robj {
    guard(|| {
        let settings = Fields::new(&settings)?;
        let (mut assignment, keep_unseen) =
            (assignment_from_r(&settings)?, settings.flag("keep_unseen")?);
        let work = move |files: &mut Files, monitor: &Monitor| {
            assignment.sex_chromosomes.extend(files.samples.sex_chromosomes.iter().cloned());
            let mut counted = files.count(&assignment, monitor)?;
            let selection = counted.arrange(keep_unseen)?;
            let (calls, tally) = (take(&mut counted.calls), take(&mut counted.tally));
            let tallied = Tallied::new(calls, tally, &assignment.groups, monitor)?;
            Ok((counted, selection, tallied, assignment))
        };
        collect_garbage_if_due();
        spawn_on(&files, &settings, work, counted_to_r)
    })
}

extendr_module! {
    mod formats;
    use cells;
    use export;
    fn rs_read_map;
    fn rs_has_two_readings;
    fn rs_recognise;
    fn rs_open_files;
    fn rs_count_files;
}
