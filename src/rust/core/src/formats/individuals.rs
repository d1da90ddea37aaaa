//! Genotypes that a file lists by individual, held until their populations are known.

use std::collections::HashMap;

use rayon::prelude::*;

use super::assignment::Assignment;
use super::counted::{Counted, Locus, PHENOTYPES};
use super::labels::{Labels, label};
use super::source::{Opened, Options, Samples};
use super::wording::quoted;
use super::words::integer;
use crate::counts::calls::NO_COPY;
use crate::counts::tally::{Allele, MISSING};
use crate::{Error, Monitor, Result};

/// An allele's label as a number that is the same at every locus, or [`MISSING`], or [`NO_COPY`].
pub type Code = u16;

/// Whole numbers below this are their own codes.
const PLAIN: Code = 10_000;

/// The most gene copies in all, which then take 4 GB.
const MAX_CALLS: usize = 2_000_000_000;

/// The loci that one thread packs at a time.
const RUN: usize = 256;

#[derive(Default)]
pub struct Codes {
    others: Vec<Vec<u8>>,
    known: HashMap<Vec<u8>, Code>,
}

impl Codes {
    /// The code of a label. Leading zeros mean nothing: `093` is `93`.
    pub fn of(&mut self, word: &[u8]) -> Result<Code> {
        match integer(word) {
            Some(number) if (0..i64::from(PLAIN)).contains(&number) => Ok(number as Code),
            _ => match self.known.get(word) {
                Some(&code) => Ok(code),
                None => self.add(word),
            },
        }
    }

    fn add(&mut self, word: &[u8]) -> Result<Code> {
        let plain = integer(word).map(|number| number.to_string().into_bytes());
        let code = match plain.filter(|plain| plain != word) {
            Some(plain) => self.of(&plain)?,
            None if self.others.len() >= 50_000 => {
                return Err(Error::limit("The file has more than 50,000 different allele labels."));
            }
            None => {
                self.others.push(word.to_vec());
                PLAIN + self.others.len() as Code - 1
            }
        };
        self.known.insert(word.to_vec(), code);
        Ok(code)
    }

    /// One more than the largest code.
    pub fn bound(&self) -> usize {
        usize::from(PLAIN) + self.others.len()
    }

    pub fn label(&self, code: Code) -> String {
        match code.checked_sub(PLAIN) {
            Some(other) => label(&self.others[usize::from(other)]),
            None => code.to_string(),
        }
    }
}

#[derive(Default)]
pub struct Individuals {
    pub samples: Samples,
    pub codes: Codes,
    /// Empty where the file does not name its loci.
    pub names: Labels,
    pub loci: usize,
    pub ploidy: usize,
    /// By individual, then locus, then gene copy.
    pub calls: Vec<Code>,
    /// These three are empty where the file does not give them.
    pub chromosomes: Labels,
    pub positions: Vec<Option<f64>>,
    pub tags: Labels,
    /// What was not read, as [`Counted`] lists it.
    pub set_aside: Vec<(&'static str, String, &'static str)>,
    /// Whether everyone is haploid, though written as a homozygote.
    pub haploid: bool,
    /// Each locus's recessive allele, or [`MISSING`]; empty if no locus has one.
    pub recessive: Vec<Code>,
}

pub fn check_calls(calls: usize) -> Result<()> {
    if calls > MAX_CALLS {
        return Err(Error::limit("The file has more than two billion gene copies.")
            .hint("VCF, BCF and PLINK .bed files have no such limit."));
    }
    Ok(())
}

impl Individuals {
    pub fn opened(mut self, options: &Options) -> Result<Opened> {
        if self.calls.is_empty() {
            return Err(Error::file("The file holds no genotypes."));
        }
        if let Some([absent, present]) = &options.dominant {
            let bands = [self.codes.of(absent.as_bytes())?, self.codes.of(present.as_bytes())?];
            let is_stray = |&&code: &&Code| code < NO_COPY && !bands.contains(&code);
            if let Some(&code) = self.calls.iter().find(is_stray) {
                let stray = quoted(self.codes.label(code).as_bytes());
                return Err(Error::input("Dominant markers can only be absent or present.")
                    .at(format!("The file has {stray}, which is not {absent} or {present}."))
                    .hint("Give their codes, as in `dominant = c(absent = 1, present = 2)`."));
            }
            self.recessive = vec![bands[0]; self.loci];
        }
        let samples = Samples { are_individuals: true, ..std::mem::take(&mut self.samples) };
        Ok((samples, Box::new(move |assignment, monitor| self.count(assignment, monitor))))
    }

    fn count(&self, assignment: &Assignment, monitor: &Monitor) -> Result<Counted> {
        monitor.begin(self.loci as u64);
        let count_run = |first: usize| {
            let mut part = Counted::new(assignment)?;
            let mut numbers = vec![MISSING; self.codes.bound()];
            for locus in first..self.loci.min(first + RUN) {
                self.count_locus(locus, assignment, &mut numbers, &mut part)?;
                monitor.advance(1)?;
            }
            Ok(part)
        };
        let mut counted =
            Counted { set_aside: self.set_aside.clone(), ..Counted::new(assignment)? };
        let firsts: Vec<_> = (0..self.loci).step_by(RUN).collect();
        for batch in firsts.chunks(4 * rayon::current_num_threads()) {
            let parts: Vec<Result<_>> = batch.par_iter().copied().map(count_run).collect();
            parts.into_iter().try_for_each(|part| counted.append(part?, assignment))?;
        }
        Ok(counted)
    }

    /// `numbers` is scratch, all [`MISSING`] between calls, for each code's number at this locus.
    fn count_locus(
        &self,
        locus: usize,
        assignment: &Assignment,
        numbers: &mut [Allele],
        part: &mut Counted,
    ) -> Result<()> {
        let mut slots = Vec::with_capacity(assignment.of_sample.len() * self.ploidy);
        for row in self.calls.chunks_exact(self.loci * self.ploidy) {
            slots.extend_from_slice(&row[locus * self.ploidy..][..self.ploidy]);
        }
        let mut seen = Vec::new();
        for &code in slots.iter().filter(|&&code| code < NO_COPY) {
            if numbers[usize::from(code)] == MISSING {
                numbers[usize::from(code)] = seen.len() as Allele;
                seen.push(code);
            }
        }
        // Among several visible alleles a recessive one is a null allele, and no band's absence.
        let recessive = self.recessive.get(locus).copied().unwrap_or(MISSING);
        let visible = seen.iter().filter(|&&code| code != recessive).count();
        let dominant = recessive != MISSING && visible <= 1;
        let about = Locus {
            name: self.names.or_empty(locus),
            chromosome: self.chromosomes.or_empty(locus),
            position: self.positions.get(locus).copied().flatten(),
            tag: self.tags.or_empty(locus),
            dominant,
            haploid: self.haploid,
        };
        if dominant {
            let phenotype = |call: &[Code]| {
                let called = call.iter().filter(|&&code| code < NO_COPY);
                called.map(|&code| Allele::from(code != recessive)).max().unwrap_or(MISSING)
            };
            let mut bands: Vec<_> = slots.chunks(self.ploidy).map(phenotype).collect();
            part.add_calls(assignment, about, PHENOTYPES, (&mut bands, 1))?;
        } else {
            for slot in slots.iter_mut().filter(|slot| **slot < NO_COPY) {
                *slot = numbers[usize::from(*slot)];
            }
            let labels = seen.iter().map(|&code| self.codes.label(code));
            part.add_calls(assignment, about, labels, (&mut slots, self.ploidy))?;
        }
        seen.iter().for_each(|&code| numbers[usize::from(code)] = MISSING);
        Ok(())
    }
}

/// Appends the calls of an individual that has one row for each gene copy.
pub fn interleave(calls: &mut Vec<Code>, rows: &[&[Code]]) {
    for locus in 0..rows[0].len() {
        calls.extend(rows.iter().map(|row| row[locus]));
    }
}
