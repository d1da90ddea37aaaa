//! FSTAT: a header, the names of the loci, then each individual's population and genotypes.
//!
//! The header gives the numbers of populations and loci, the highest allele and the digits of an
//! allele. A genotype is one number, with or without its leading zeros, and 0 is missing.

use std::collections::BTreeSet;

use super::individuals::{Code, Individuals, check_calls};
use super::source::{Opened, Options};
use super::text::{Text, TextFile};
use super::wording::{cut_off, quoted, wrong_number};
use super::words::{bare, real, whole, words};
use crate::counts::calls::NO_COPY;
use crate::counts::tally::MISSING;
use crate::{Error, Monitor, Result};

/// The populations, the loci and the digits of an allele.
pub fn read_header(line: &[u8]) -> Option<(u64, usize, usize)> {
    match words(line).take(5).map(whole).collect::<Option<Vec<_>>>()?[..] {
        [populations @ (1..), loci @ (1..), _, digits @ 1..=4] => {
            Some((populations, loci as usize, digits as usize))
        }
        _ => None,
    }
}

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    Text::read(path, monitor, |text| read(text)?.opened(options))
}

fn read(text: &mut Text) -> Result<Individuals> {
    let header = read_header(text.require_line("its header")?.bytes);
    let (populations, loci, digits) = header.ok_or_else(|| {
        Error::file(
            "The header must be four numbers: populations, loci, highest allele and digits.",
        )
    })?;
    let mut data = Individuals { loci, ploidy: 2, ..Individuals::default() };
    for _ in 0..loci {
        let name = text.require_line("the name of its last locus")?.bytes;
        if words(name).count() > 1 && words(name).all(|word| whole(word).is_some()) {
            return Err(wrong_number(data.names.count(), loci, "names of loci"));
        }
        data.names.push(bare(name));
    }
    let (mut numbers, mut extra_columns) = (BTreeSet::new(), None);
    let mut is_diploid = vec![false; loci];
    // The width of the last locus's narrowest genotype.
    let mut narrowest = None;
    while let Some(line) = text.next_line()? {
        let mut words = words(line.bytes);
        let first = words.next().unwrap_or_default();
        let population = whole(first).ok_or_else(|| {
            Error::file(format!("{} is not the number of a population.", quoted(first)))
        })?;
        numbers.insert(population);
        data.samples.populations.push(population.to_string());
        let (mut found, mut width) = (0, 0);
        for (is_diploid, genotype) in is_diploid.iter_mut().zip(&mut words) {
            let call = read_genotype(genotype, digits)?;
            *is_diploid |= call[0] != MISSING;
            data.calls.extend(call);
            (found, width) = (found + 1, genotype.len());
        }
        // Simulators such as quantiNemo add an individual's sex and parents after its genotypes.
        let extra = *extra_columns.get_or_insert_with(|| {
            if words.clone().any(|word| real(word).is_none()) { words.clone().count() } else { 0 }
        });
        found += words.count();
        if found != loci + extra {
            return Err(wrong_number(found, loci + extra, "genotypes"));
        }
        if data.calls.last() != Some(&MISSING) {
            if line.unfinished && extra == 0 && narrowest.is_some_and(|least| width < least) {
                return Err(cut_off());
            }
            narrowest = Some(narrowest.unwrap_or(width).min(width));
        }
        check_calls(data.calls.len())?;
    }
    // Samples may be numbered with gaps, or not from 1.
    if numbers.len() as u64 != populations && numbers.last() != Some(&populations) {
        return Err(wrong_number(numbers.len(), populations as usize, "populations"));
    }
    if let Some(extra @ 1..) = extra_columns {
        data.samples.notes.push(format!("The {extra} columns after the last locus were not read."));
    }
    for (call, &is_diploid) in data.calls.chunks_exact_mut(2).zip(is_diploid.iter().cycle()) {
        if !is_diploid {
            call[0] = NO_COPY;
        }
    }
    Ok(data)
}

fn read_genotype(genotype: &[u8], digits: usize) -> Result<[Code; 2]> {
    let (base, width) = (10_u64.pow(digits as u32), genotype.len());
    let is_padded_wrongly = genotype[0] == b'0' && width != digits && width != 2 * digits;
    let allele = |number: u64| if number == 0 { MISSING } else { number as Code };
    match whole(genotype) {
        Some(0) => Ok([MISSING; 2]),
        None if genotype == b"NA" => Ok([MISSING; 2]),
        Some(number) if width <= 2 * digits && !is_padded_wrongly => {
            Ok([allele(number / base), allele(number % base)])
        }
        _ => Err(Error::file(format!(
            "{} is not a genotype of {digits}-digit alleles, which the header promises.",
            quoted(genotype)
        ))),
    }
}
