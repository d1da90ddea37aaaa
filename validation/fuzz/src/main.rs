//! Feeds one reader, named in `FUZZ_FORMAT`, with arbitrary files. It may refuse them, but may not
//! panic, hang or return tables that disagree with each other.
//!
//! The first three bytes choose the options. Where a format has several files, a record separator
//! (0x1e) follows each but the last.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use fstbayes_core::counts::Tallied;
use fstbayes_core::formats::table::{read_map, read_sheet};
use fstbayes_core::formats::{
    Assignment, Files, Haploid, Options, Sex, TableOptions, TextFile, recognise,
};
use fstbayes_core::{ErrorKind, Monitor, Result};

static TARGET: LazyLock<(String, PathBuf)> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    (env::var("FUZZ_FORMAT").unwrap(), PathBuf::from(env::var("FUZZ_FOLDER").unwrap()))
});

fn options([first, second, third]: [u8; 3]) -> Options {
    let choice = |bits: u8| (bits & 2 != 0).then_some(bits & 1 != 0);
    let codes = |first: &str, second: &str| [first.to_owned(), second.to_owned()];
    let layouts = ["long", "wide", "genotypes", "allele_columns", "dosages"];
    Options {
        ploidy: [None, Some(1), Some(2), Some(4)][usize::from(first & 3)],
        extra_columns: [None, Some(0), Some(1), Some(5)][usize::from((first >> 2) & 3)],
        missing: (first & 16 != 0).then(|| codes("0", "x").into()),
        dominant: (first & 32 != 0).then(|| codes("1", "2")),
        pass_only: first & 64 != 0,
        pooled: first & 128 != 0,
        one_row: choice(second),
        id_column: choice(second >> 2),
        population_column: choice(second >> 4),
        missing_is_complete: second & 64 != 0,
        min_depth: (second & 128 != 0).then_some(5.0),
        encoding: (third & 128 != 0)
            .then(|| fstbayes_core::formats::encoding_named("latin1").unwrap()),
        table: TableOptions {
            layout: layouts.get(usize::from(7 - (third & 7))).map(|&layout| layout.to_owned()),
            levels: if third & 8 != 0 { vec!["population".into()] } else { Vec::new() },
            mapped: (third & 16 != 0).then(|| codes("ind01", "ind02").into()),
            digits: (third & 32 != 0).then_some(2),
            ..TableOptions::default()
        },
        ..Options::default()
    }
}

fn read(format: &str, path: PathBuf, options: &Options, keeps_calls: bool) -> Result<()> {
    let (monitor, file) = (Monitor::default(), TextFile { path, encoding: options.encoding });
    let format = match format {
        "map" => {
            return read_map(read_sheet(&file, usize::MAX, &monitor)?, &["ind01".into()]).map(drop);
        }
        "recognise" => recognise(&file, &monitor)?,
        _ => format,
    };
    let files = Files::open(format, &[file.path], options, &monitor)?;
    let population = |sample| (sample % 5 != 4).then_some(sample % 3);
    let assignment = Assignment {
        sexes: vec![Sex::Male, Sex::Female],
        sex_chromosomes: vec![("23".into(), Haploid::Males)],
        most_bytes: if keeps_calls { usize::MAX } else { 4 },
        ..Assignment::new((0..files.samples.count()).map(population).collect(), 3)?
    };
    let mut counted = files.count(&assignment, &monitor)?;
    let selection = counted.arrange(false)?;
    let counts = Tallied::new(counted.calls, counted.tally, &assignment.groups, &monitor)?.counts;
    assert_eq!(
        (counts.loci(), counts.copies().nrows()),
        (selection.loci.len(), selection.alleles.len())
    );
    assert_eq!(selection.loci.len() + selection.empty.len(), counted.names.count());
    assert!(counted.names.iter().chain(counted.alleles.iter()).all(|label| !label.contains('\0')));
    if let Some(genotypes) = &counts.genotypes {
        let mut pairs = genotypes.homozygotes.iter().zip(counts.copies());
        assert!(pairs.all(|(homozygotes, &copies)| homozygotes.saturating_mul(2) <= copies));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (format, folder) = &*TARGET;
    let [first, second, third, ref content @ ..] = *input else { return };
    let endings: &[_] = match &format[..] {
        "plink" => &["fam", "bim", "bed"],
        "ped" => &["map", "ped"],
        "012" => &["012.indv", "012.pos", "012"],
        "poolfstat" => &["poolsize", "snpdet", "genobaypass"],
        _ => &["txt"],
    };
    let path_of = |ending: &str| folder.join(format!("{format}.{ending}"));
    let mut parts = content.splitn(endings.len(), |&byte| byte == 0x1e);
    for ending in endings {
        fs::write(path_of(ending), parts.next().unwrap_or_default()).unwrap();
    }
    let path = path_of(endings[endings.len() - 1]);
    if let Err(error) = read(format, path, &options([first, second, third]), third & 64 == 0) {
        assert_ne!(error.kind, ErrorKind::Internal, "{error}");
    }
});
