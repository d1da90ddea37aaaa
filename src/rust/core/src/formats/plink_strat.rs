//! PLINK's `.frq.strat`: a line of counts for each SNP and cluster.

use std::collections::HashMap;

use super::assignment::Assignment;
use super::counted::{Counted, Locus};
use super::labels::label;
use super::source::{Opened, Options, Samples};
use super::text::{Text, TextFile};
use super::wording::{quoted, wrong_number};
use super::words::{count, words};
use crate::{Error, Monitor, Result};

pub const HEADER: [&str; 8] = ["CHR", "SNP", "CLST", "A1", "A2", "MAF", "MAC", "NCHROBS"];

struct Entry {
    variant: u32,
    cluster: u32,
    copies: [u32; 2],
}

#[derive(Default)]
struct Table {
    /// The chromosome, name and alleles of each variant, joined by spaces, and its first line.
    variants: Vec<(Vec<u8>, u64)>,
    clusters: Vec<String>,
    entries: Vec<Entry>,
}

pub fn open(path: &TextFile, _: &Options, monitor: &Monitor) -> Result<Opened> {
    let table = Text::read(path, monitor, |text| {
        let mut table = Table::read(text)?;
        table.sort_and_check(text)?;
        Ok(table)
    })?;
    let samples = Samples::of_populations(table.clusters.clone());
    Ok((samples, Box::new(move |assignment, monitor| table.count(assignment, monitor))))
}

pub fn is_header(line: &[u8]) -> bool {
    words(line).map(<[u8]>::to_ascii_uppercase).eq(HEADER.map(str::as_bytes))
}

impl Table {
    fn read(text: &mut Text) -> Result<Self> {
        if !is_header(text.require_line("its header")?.bytes) {
            return Err(Error::file(format!("The header must be {}.", HEADER.join(" "))));
        }
        let mut table = Self::default();
        let (mut variants, mut clusters) = (HashMap::new(), HashMap::new());
        let mut key = Vec::new();
        while let Some(line) = text.next_line()? {
            let columns: Vec<_> = words(line.bytes).collect();
            let [chromosome, name, cluster, first, second, _, minor, total] = columns[..] else {
                return Err(wrong_number(columns.len(), HEADER.len(), "columns"));
            };
            let (minor, total) = (count(minor)?, count(total)?);
            let major = total.checked_sub(minor);
            let copies = [minor, major.ok_or_else(|| Error::file("MAC is above NCHROBS."))?];
            if !clusters.contains_key(cluster) {
                clusters.insert(cluster.to_vec(), table.clusters.len() as u32);
                table.clusters.push(label(cluster));
            }
            let cluster = clusters[cluster];
            key.clear();
            key.extend(
                [chromosome, name, first, second].iter().flat_map(|&word| [word, b" "]).flatten(),
            );
            // Variants named "." share a key: each ends when its first cluster comes again.
            let variant = match variants.get(&key) {
                Some(&(variant, opener)) if opener != cluster => variant,
                _ => {
                    variants.insert(key.clone(), (table.variants.len() as u32, cluster));
                    table.variants.push((key.clone(), line.number));
                    table.variants.len() as u32 - 1
                }
            };
            table.entries.push(Entry { variant, cluster, copies });
        }
        Ok(table)
    }

    fn by_variant(&self) -> impl Iterator<Item = (&[Entry], &(Vec<u8>, u64))> {
        self.entries.chunk_by(|one, other| one.variant == other.variant).zip(&self.variants)
    }

    fn sort_and_check(&mut self, text: &Text) -> Result<()> {
        if self.entries.is_empty() {
            return Err(Error::file("The file ends before its first SNP."));
        }
        self.entries.sort_unstable_by_key(|entry| (entry.variant, entry.cluster));
        for (entries, (key, line)) in self.by_variant() {
            if !entries.iter().map(|entry| entry.cluster as usize).eq(0..self.clusters.len()) {
                return Err(text.place(*line).error(format!(
                    "SNP {} does not have one line for each of the {} clusters.",
                    quoted(words(key).nth(1).unwrap_or_default()),
                    self.clusters.len()
                )));
            }
        }
        Ok(())
    }

    fn count(&self, assignment: &Assignment, monitor: &Monitor) -> Result<Counted> {
        let mut counted = Counted::new(assignment)?;
        for (entries, (key, _)) in self.by_variant() {
            monitor.check()?;
            let mut words = words(key);
            let [chromosome, name, first, second] =
                [(); 4].map(|()| words.next().unwrap_or_default());
            let name = if name == b"." { b"" } else { name };
            let chromosome = if chromosome == b"0" { b"" } else { chromosome };
            let alleles = if first == second { &[first][..] } else { &[first, second] };
            counted.begin_locus(Locus { name, chromosome, ..Locus::default() }, alleles)?;
            for (entry, &population) in entries.iter().zip(&assignment.of_sample) {
                match entry.copies {
                    [minor, major] if first == second => {
                        counted.add_copies(population, &[minor + major])
                    }
                    copies => counted.add_copies(population, &copies),
                }
            }
        }
        Ok(counted)
    }
}
