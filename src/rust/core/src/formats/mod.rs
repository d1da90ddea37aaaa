//! The readers of files and tables, which produce genotypes or counts.
//!
//! Reading takes two steps, so that a population map can be joined by name in between:
//! [`Files::open`] finds the samples, and [`Files::count`] gathers their data by population.

mod arlequin;
mod assignment;
mod baps;
mod bayescan;
mod bcf;
mod counted;
mod dosages;
mod fasta;
mod foreign;
mod fstat;
mod genepop;
mod individuals;
mod inflate;
mod labels;
mod missing;
mod plink;
mod plink_bed;
mod plink_ped;
mod plink_strat;
mod recognise;
mod sex;
mod snp_counts;
mod source;
mod structure;
mod structure_layout;
mod sync;
pub mod table;
mod text;
mod variants;
mod vcf;
mod wording;
mod words;
pub mod write;

use std::collections::HashMap;
use std::path::PathBuf;

pub use assignment::Assignment;
pub use counted::{Counted, Event};
pub use dosages::Dosages;
pub use labels::{Labels, clean};
pub use recognise::recognise;
pub use sex::{Haploid, Sex};
use source::{Counter, Opened};
pub use source::{Options, Samples, TableOptions};
pub use text::{TextFile, encoding_named};

use crate::{Error, Monitor, Result};

fn open(format: &str, path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let open = match format {
        "dart" | "genalex" | "stacks" | "table" => {
            return table::open_sheet(
                format,
                table::read_sheet(path, usize::MAX, monitor)?,
                options,
            );
        }
        "012" => dosages::open_012,
        "bcf" => bcf::open,
        "dosages" => dosages::open_matrix,
        "fasta" => fasta::open,
        "ped" => plink_ped::open,
        "poolfstat" => snp_counts::open_poolfstat,
        "sync" => sync::open,
        "arlequin" => arlequin::open,
        "baps" => baps::open,
        "bayescan" => bayescan::open,
        "baypass" => snp_counts::open_baypass,
        "frq.strat" => plink_strat::open,
        "fstat" => fstat::open,
        "genepop" => genepop::open,
        "plink" => plink_bed::open,
        "structure" => structure::open,
        "treemix" => snp_counts::open_treemix,
        "vcf" => vcf::open,
        _ => return Err(Error::internal(format!("There is no reader of {format}."))),
    };
    open(path, options, monitor)
}

/// Files of one format that hold different loci of the same samples.
pub struct Files {
    pub samples: Samples,
    /// Each file's counter, with the place in `samples` of each of its own.
    counters: Vec<(Counter, Vec<usize>)>,
    bytes: u64,
}

/// Data that are already in memory.
pub enum Source {
    /// A workbook's cells, and their format.
    Sheet(String, table::Sheet),
    Frame(table::Frame),
    Dosages(Box<Dosages>),
}

impl Files {
    pub fn of(source: Source, options: &Options) -> Result<Self> {
        let (samples, counter) = match source {
            Source::Sheet(format, sheet) => table::open_sheet(&format, sheet, options)?,
            Source::Frame(frame) => table::open_frame(frame, options)?,
            Source::Dosages(dosages) => dosages.opened()?,
        };
        let places = (0..samples.count()).collect();
        Ok(Self { samples, counters: vec![(counter, places)], bytes: 0 })
    }

    pub fn open(
        format: &str,
        paths: &[PathBuf],
        options: &Options,
        monitor: &Monitor,
    ) -> Result<Self> {
        let bytes = paths.iter().flat_map(|path| path.metadata()).map(|file| file.len()).sum();
        monitor.begin(bytes);
        let mut files = Self { samples: Samples::default(), counters: Vec::new(), bytes };
        for path in paths {
            let file = TextFile { path: path.clone(), encoding: options.encoding };
            let (samples, counter) = open(format, &file, options, monitor)?;
            if files.counters.is_empty() {
                files.samples = samples.clone();
            } else {
                files.samples.sex_chromosomes.extend(samples.sex_chromosomes.iter().cloned());
                files.samples.notes.extend(samples.notes.iter().cloned());
            }
            let places = places_among(&samples, &files.samples).map_err(|strays| {
                let [first, other] = [&paths[0], path].map(|path| text::file_name(path));
                Error::file(format!("'{first}' and '{other}' do not hold the same samples."))
                    .at(format!("Only in one of them, or repeated: {strays}."))
            })?;
            files.counters.push((counter, places));
        }
        Ok(files)
    }

    pub fn count(&self, assignment: &Assignment, monitor: &Monitor) -> Result<Counted> {
        if assignment.of_sample.len() != self.samples.count() {
            return Err(Error::internal("The populations do not match the samples."));
        }
        monitor.begin(self.bytes);
        let mut count_file = |(counter, places): &(Counter, Vec<usize>)| {
            counter(&assignment.reordered(places), monitor)
        };
        let mut parts = self.counters.iter().map(&mut count_file);
        let mut counted = parts.next().unwrap_or_else(|| Counted::new(assignment))?;
        parts.try_for_each(|part| counted.append(part?, assignment))?;
        Ok(counted)
    }
}

fn key(samples: &Samples, sample: usize) -> (Option<&String>, Option<&String>) {
    (samples.individuals.get(sample), samples.populations.get(sample))
}

/// Where each of `samples` is in `all`, or else the names of some that do not pair off.
fn places_among(samples: &Samples, all: &Samples) -> std::result::Result<Vec<usize>, String> {
    let mut unmatched: HashMap<_, Vec<usize>> = HashMap::new();
    for sample in (0..all.count()).rev() {
        unmatched.entry(key(all, sample)).or_default().push(sample);
    }
    let (mut places, mut strays) = (Vec::new(), Vec::new());
    for key in (0..samples.count()).map(|sample| key(samples, sample)) {
        match unmatched.get_mut(&key).and_then(Vec::pop) {
            Some(place) => places.push(place),
            None => strays.push(key),
        }
    }
    strays.extend(unmatched.iter().filter(|(_, left)| !left.is_empty()).map(|(key, _)| *key));
    if strays.is_empty() {
        return Ok(places);
    }
    strays.sort_unstable();
    let names =
        strays.iter().take(20).filter_map(|(individual, population)| individual.or(*population));
    Err(names.map(|name| wording::quoted(name.as_bytes())).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests;
