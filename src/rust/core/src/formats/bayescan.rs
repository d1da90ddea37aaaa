//! BayeScan and GESTE: a block for each population, with a line for each locus.
//!
//! A codominant line holds the locus's number, its gene copies, its number of alleles and their
//! counts. A dominant line holds the number, the individuals and how many of them show the band.

use std::collections::HashSet;

use super::assignment::Assignment;
use super::counted::{Counted, Locus, PHENOTYPES};
use super::labels::label;
use super::source::{Opened, Options, Samples};
use super::text::{Text, TextFile};
use super::wording::{quoted, wrong_number};
use super::words::{bare, count, split_once, words};
use crate::{Error, Monitor, Result};

#[derive(Clone, Copy, PartialEq)]
struct Shape {
    alleles: usize,
    dominant: bool,
}

#[derive(Default)]
struct Table {
    populations: Vec<String>,
    shapes: Vec<Shape>,
    /// By population, then locus, then allele.
    copies: Vec<u32>,
}

pub fn open(path: &TextFile, _: &Options, monitor: &Monitor) -> Result<Opened> {
    let table = Text::read(path, monitor, Table::read)?;
    let samples = Samples::of_populations(table.populations.clone());
    Ok((samples, Box::new(move |assignment, monitor| table.count(assignment, monitor))))
}

impl Table {
    fn read(text: &mut Text) -> Result<Self> {
        let (mut table, mut seen) = (Self::default(), HashSet::new());
        let (mut loci, mut populations) = (None, None);
        while let Some(line) = text.next_line()? {
            let (key, value) = split_once(line.bytes, b'=').unwrap_or((line.bytes, b""));
            let value = bare(value);
            match &key.trim_ascii().to_ascii_lowercase()[..] {
                b"[loci]" if loci.is_none() => loci = Some(count(value)? as usize),
                b"[populations]" => populations = Some(count(value)? as usize),
                b"[pop]" => {
                    if !seen.insert(value.to_vec()) || value.is_empty() {
                        return Err(Error::file("Each [pop] must have a number of its own."));
                    }
                    table.populations.push(label(value));
                    let loci = loci.ok_or_else(|| Error::file("[loci] must come before [pop]."))?;
                    (0..loci).try_for_each(|locus| table.read_locus(text, locus))?;
                }
                // BayeScan allows comments between the blocks.
                [first, ..] if !first.is_ascii_digit() && *first != b'[' => {}
                _ => return Err(Error::file("The line is in no block of as many loci as [loci].")),
            }
        }
        match populations {
            Some(stated) if stated != table.populations.len() => {
                Err(wrong_number(table.populations.len(), stated, "populations"))
            }
            Some(1..) if !table.shapes.is_empty() => Ok(table),
            _ => Err(Error::file("The file does not state its [loci] and [populations].")),
        }
    }

    fn read_locus(&mut self, text: &mut Text, locus: usize) -> Result<()> {
        let line = text.require_line("the last locus of its last population")?.bytes;
        let mut words = words(line);
        if words.next().and_then(|number| count(number).ok()) != Some(locus as u32 + 1) {
            let found = quoted(line.trim_ascii());
            return Err(Error::file(format!("Locus {} is expected, not {found}.", locus + 1)));
        }
        let shape = match words.map(count).collect::<Result<Vec<_>>>()?[..] {
            [individuals, present] if present <= individuals => {
                self.copies.extend([individuals - present, present]);
                Shape { alleles: 2, dominant: true }
            }
            [total, alleles, ref copies @ ..] if copies.len() == alleles as usize => {
                let sum: u64 = copies.iter().map(|&copies| u64::from(copies)).sum();
                if sum != u64::from(total) {
                    return Err(Error::file(format!("The counts add up to {sum}, not {total}.")));
                }
                self.copies.extend(copies);
                Shape { alleles: copies.len(), dominant: false }
            }
            [_, alleles, ref copies @ ..] => {
                return Err(wrong_number(copies.len(), alleles as usize, "counts"));
            }
            _ => return Err(Error::file("The line has no counts.")),
        };
        if self.populations.len() == 1 {
            self.shapes.push(shape);
        } else if self.shapes[locus] != shape {
            return Err(Error::file("The locus has other alleles than in the first population."));
        }
        Ok(())
    }

    fn count(&self, assignment: &Assignment, monitor: &Monitor) -> Result<Counted> {
        let mut counted = Counted::new(assignment)?;
        let (stride, mut first) = (self.copies.len() / self.populations.len(), 0);
        for &Shape { alleles, dominant } in &self.shapes {
            monitor.check()?;
            let locus = Locus { dominant, ..Locus::default() };
            if dominant {
                counted.begin_locus(locus, PHENOTYPES)?;
            } else {
                counted.begin_locus(locus, (1..=alleles).map(|allele| allele.to_string()))?;
            }
            for (sample, &population) in assignment.of_sample.iter().enumerate() {
                counted.add_copies(population, &self.copies[sample * stride + first..][..alleles]);
            }
            first += alleles;
        }
        Ok(counted)
    }
}
