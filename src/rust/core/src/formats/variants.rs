//! What VCF and BCF have in common: their samples, their sites, and which calls count.

use std::collections::HashSet;

use super::counted::{Counted, Event, Locus};
use super::labels::label;
use super::source::{Options, Samples};
use super::wording::{quoted, wrong_number};
use crate::counts::calls::NO_COPY;
use crate::counts::tally::{Allele, MAX_ALLELES, MISSING};
use crate::{Error, Result};

/// CHROM, POS, ID, REF, ALT, QUAL, FILTER, INFO and FORMAT.
pub const FIXED: usize = 9;

pub fn sample_names(line: &[u8]) -> Result<Vec<String>> {
    let mut fields = line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii);
    if !line.contains(&b'\t') {
        return Err(Error::file("The columns of a VCF must be separated by tabs."));
    } else if fields.nth(FIXED - 1) != Some(b"FORMAT") || fields.clone().next().is_none() {
        return Err(Error::file("The VCF has no samples: they follow FORMAT, its ninth column."));
    }
    let mut seen = HashSet::new();
    match fields.clone().find(|&name| name.is_empty() || !seen.insert(name)) {
        Some(name) => Err(Error::file(format!("The name {} is empty or repeated.", quoted(name)))),
        None => Ok(fields.map(label).collect()),
    }
}

pub fn samples_of(names: &[String], options: &Options) -> Result<Samples> {
    if !options.pooled {
        return Ok(Samples::of_individuals(names.to_vec()));
    } else if options.min_quality.is_some() {
        return Err(Error::input("`min_quality` applies to genotypes, not to the reads of pools."));
    }
    Ok(Samples::of_populations(names.to_vec()))
}

/// A record's first columns.
pub struct Site<'a> {
    pub chromosome: &'a [u8],
    pub position: u64,
    pub id: &'a [u8],
    /// REF, then ALT.
    pub alleles: Vec<&'a [u8]>,
    pub failed: bool,
}

/// A site that is to be read.
pub struct Variant<'a> {
    pub locus: Locus<'a>,
    /// Without the placeholders for alleles that were not seen.
    pub alleles: Vec<&'a [u8]>,
    /// Each listed allele's place in `alleles`, or [`MISSING`]; empty if they are the same.
    numbers: Vec<Allele>,
}

impl<'a> Site<'a> {
    /// `None` if the site is set aside. `name` is space for a name made of its place.
    pub fn admit(
        self,
        name: &'a mut Vec<u8>,
        options: &Options,
        counted: &mut Counted,
    ) -> Result<Option<Variant<'a>>> {
        let Self { chromosome, position, id, mut alleles, failed } = self;
        let name = if matches!(id, b"." | b"") {
            name.clear();
            name.extend([chromosome, b":", position.to_string().as_bytes()].into_iter().flatten());
            &name[..]
        } else {
            id
        };
        if failed && options.pass_only {
            counted.set_aside.push(("locus", label(name), "failed a filter"));
            return Ok(None);
        }
        counted.note(Event::FailedButKept, failed.into());
        check_alleles(&alleles)?;
        let is_allele = |allele: &&[u8]| !matches!(*allele, b"<NON_REF>" | b"<*>" | b"<X>");
        let mut numbers = Vec::new();
        if !alleles.iter().all(is_allele) {
            let mut next = 0..;
            let number = |allele| if is_allele(allele) { next.next() } else { None };
            numbers = alleles.iter().map(number).map(|number| number.unwrap_or(MISSING)).collect();
            alleles.retain(is_allele);
        }
        let locus = Locus { name, chromosome, position: Some(position as f64), ..Locus::default() };
        Ok(Some(Variant { locus, alleles, numbers }))
    }
}

fn check_alleles(alleles: &[&[u8]]) -> Result<()> {
    let are_distinct = match alleles {
        _ if alleles.len() > MAX_ALLELES => {
            return Err(Error::limit("A locus has more than 10,000 alleles."));
        }
        [one, other] => one != other,
        _ => alleles.iter().collect::<HashSet<_>>().len() == alleles.len(),
    };
    if !are_distinct || alleles.is_empty() || alleles.iter().any(|allele| allele.is_empty()) {
        return Err(Error::file("An allele of REF and ALT is empty or repeated."));
    }
    Ok(())
}

impl Variant<'_> {
    /// The number of alleles in REF and ALT.
    pub fn listed(&self) -> usize {
        self.alleles.len().max(self.numbers.len())
    }

    /// Whether 0 and 1 in a call are the only two alleles.
    pub fn is_biallelic(&self) -> bool {
        self.alleles.len() == 2 && self.numbers.get(..2).is_none_or(|first| first == [0, 1])
    }

    /// The allele that a call gives by its place in REF and ALT.
    pub fn allele(&self, listed: u64) -> Result<Allele> {
        if listed >= self.listed() as u64 {
            return Err(Error::file(format!("ALT does not list the allele {listed}.")));
        }
        Ok(self.numbers.get(listed as usize).copied().unwrap_or(listed as Allele))
    }

    /// Adds a pool's reads of each listed allele, unless they are fewer than `min_depth`.
    pub fn add_reads(
        &self,
        population: Option<usize>,
        mut reads: Vec<u32>,
        options: &Options,
        counted: &mut Counted,
    ) -> Result<()> {
        // A site without ALT may still have a field for its reads.
        if self.listed() == 1 && reads.get(1) == Some(&0) {
            reads.pop();
        }
        let depth: f64 = reads.iter().copied().map(f64::from).sum();
        if depth == 0.0 {
            return Ok(());
        } else if reads.len() != self.listed() {
            return Err(wrong_number(reads.len(), self.listed(), "depths of alleles"));
        } else if options.min_depth.is_some_and(|least| depth < least) {
            counted.note(TOO_SHALLOW, population.is_some().into());
            return Ok(());
        }
        let mut numbers = self.numbers.iter();
        reads.retain(|_| numbers.next() != Some(&MISSING));
        counted.add_copies(population, &reads);
        Ok(())
    }
}

pub const TOO_SHALLOW: Event = Event::Dropped("fewer reads than `min_depth`");

/// Why a call does not count, if it does not. A depth or quality that is not given passes.
#[inline]
pub fn rejection(options: &Options, depth: Option<f64>, quality: Option<f64>) -> Option<Event> {
    let is_below = |value: Option<f64>, least| value.is_some_and(|value| value < least);
    if is_below(depth, options.min_depth.unwrap_or(1.0)) {
        Some(if depth == Some(0.0) { Event::Dropped("no reads") } else { TOO_SHALLOW })
    } else if is_below(quality, options.min_quality.unwrap_or(0.0)) {
        Some(Event::Dropped("quality below `min_quality`"))
    } else {
        None
    }
}

/// The keys of FORMAT that are read. NR and NV are Platypus's, RD is VarScan's, and RO and AO are
/// freebayes'.
pub const KEYS: [&str; 11] = ["GT", "DP", "GQ", "PL", "GL", "NR", "NV", "AD", "RD", "RO", "AO"];

/// A call's reads, if a record's `fields` tell them. `numbers` gives the call's list in a field.
///
/// They are DP, or else the sum of AD unless that is VarScan's, which leaves out the reference
/// allele. Otherwise only their absence shows: in likelihoods of zeros, or in NR and NV of zeros.
/// Callers differ on whether NR counts all reads or the reference allele's.
#[inline]
pub fn depth_of<Field: Copy, List: Iterator<Item = Option<f64>>>(
    fields: &[Option<Field>; KEYS.len()],
    numbers: impl Fn(Field) -> Option<List>,
) -> Option<f64> {
    let [_, depth, _, phred, log, covering, varying, reads, reference_reads, ..] = *fields;
    let list = |field: Option<Field>| numbers(field?);
    let has_zeros = |field, least: usize| {
        let count = |mut list: List| list.try_fold(0, |n, one| (one? == 0.0).then_some(n + 1));
        list(field).and_then(count).is_some_and(|zeros: usize| zeros >= least)
    };
    let has_none = || {
        has_zeros(phred, 2) || has_zeros(log, 2) || has_zeros(covering, 1) && has_zeros(varying, 1)
    };
    list(depth)
        .and_then(|mut depth| depth.next()?)
        .or_else(|| list(reads.filter(|_| reference_reads.is_none()))?.sum())
        .or_else(|| has_none().then_some(0.0))
}

/// Begins a locus of pools, and chooses among a record's `fields` those that together list the
/// reads of each allele. `None` if the locus is set aside.
pub fn depth_lists<Field>(
    fields: [Option<Field>; KEYS.len()],
    variant: &Variant,
    counted: &mut Counted,
) -> Result<Option<[Option<Field>; 2]>> {
    let lists = match fields {
        [.., reads @ Some(_), None, _, _] => [None, reads],
        [.., reference @ Some(_), others @ Some(_)] => [reference, others],
        [.., Some(_), Some(_), _, _] if variant.listed() > 2 => {
            let reason = "VarScan gives the reads of only one of its ALT alleles";
            counted.set_aside.push(("locus", label(variant.locus.name), reason));
            return Ok(None);
        }
        [.., others, reference, _, _] => [reference, others],
    };
    counted.begin_locus(variant.locus, &variant.alleles).map(|()| Some(lists))
}

/// Refuses a file in which no record has the keys that the options need.
pub fn check_keys(counted: &Counted, options: &Options) -> Result<()> {
    let has = |keys: &[&'static str]| keys.iter().any(|key| counted.times(Event::Has(key)) > 0);
    let has_reads = has(&["AD", "AO"]);
    if counted.names.count() == 0 {
        Ok(())
    } else if options.pooled && !has_reads {
        Err(Error::input("No record gives the reads of each allele, in AD, RD or RO and AO.")
            .hint("If the samples are individuals, leave `pool_size` out."))
    } else if !options.pooled && !has(&["GT"]) {
        Err(Error::input("No record has genotypes (GT).").hint(if has_reads {
            "If the samples are pools, give `pool_size` to count their reads. Otherwise call \
             genotypes first, as with `bcftools call -m`."
        } else {
            "Call genotypes from the likelihoods first, as with `bcftools call -m`."
        }))
    } else if options.min_depth.is_some_and(|least| least > 0.0) && !has_reads && !has(&["DP"]) {
        Err(Error::input("`min_depth` cannot be applied: no record has DP or AD."))
    } else if options.min_quality.is_some_and(|least| least > 0.0) && !has(&["GQ"]) {
        Err(Error::input("`min_quality` cannot be applied: no record has GQ."))
    } else {
        Ok(())
    }
}

/// Calls of any ploidy, one sample after another.
#[derive(Default)]
pub struct RaggedCalls {
    pub alleles: Vec<Allele>,
    /// Where each sample's call ends.
    pub ends: Vec<usize>,
    slots: Vec<Allele>,
}

impl RaggedCalls {
    /// Ends a sample's call, which a `rejection` empties.
    pub fn end_call(&mut self, rejection: Option<Event>, counted: &mut Counted) {
        let start = self.ends.last().copied().unwrap_or(0);
        if let Some(event) = rejection {
            counted
                .note(event, self.alleles[start..].iter().any(|&allele| allele != MISSING).into());
            self.alleles.truncate(start);
        }
        self.ends.push(self.alleles.len());
    }

    /// Hands the calls over with equal slots for each, and starts afresh.
    pub fn take_slots(&mut self) -> (&mut [Allele], usize) {
        let starts = || [0].into_iter().chain(self.ends.iter().copied()).zip(&self.ends);
        let copies = starts().map(|(start, end)| end - start).max().unwrap_or(0).max(1);
        self.slots.clear();
        for (start, &end) in starts() {
            self.slots.extend_from_slice(&self.alleles[start..end]);
            self.slots.resize(self.slots.len() + copies - (end - start), NO_COPY);
        }
        self.alleles.clear();
        self.ends.clear();
        (&mut self.slots, copies)
    }
}
