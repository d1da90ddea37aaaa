//! Genepop: a title, the names of the loci, then `Pop` before each population's individuals.
//!
//! An individual is a name, a comma and its genotypes, which may run on over further lines.
//! An allele has two or three digits, and zeros where it is missing.

use std::collections::HashSet;

use super::individuals::{Code, Individuals, check_calls};
use super::labels::Labels;
use super::labels::label;
use super::source::{Opened, Options};
use super::text::{Line, Text, TextFile};
use super::wording::{cut_off, quoted};
use super::words::{bare, is_space, split_once, starts_with_word};
use super::words::{whole, words};
use crate::counts::calls::NO_COPY;
use crate::counts::tally::MISSING;
use crate::{Error, Monitor, Result};

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    Text::read(path, monitor, |text| {
        let mut reader = Reader::default();
        while let Some(line) = text.next_line()? {
            let number = line.number;
            // A line that begins an individual or a population ends the individual before it.
            if reader.in_header(line) {
                continue;
            } else if line.bytes.contains(&b',') || starts_with_word(line.bytes, "pop") {
                let bytes = line.bytes.to_vec();
                let line = Line { bytes: &bytes, number, unfinished: line.unfinished };
                reader.end_individual(text)?;
                reader.begin(line)?;
            } else if words(line.bytes).next().and_then(whole).is_none() {
                return Err(no_comma());
            } else {
                reader.add_genotypes(line.bytes, line.unfinished)?;
            }
        }
        reader.end_individual(text)?;
        reader.finish()?.opened(options)
    })
}

fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    bytes
        .split(|&byte| is_space(byte) || byte == b',' || byte == b'"')
        .filter(|field| !field.is_empty())
}

/// Whether a line is `Pop` alone.
pub fn is_bare_pop(line: &[u8]) -> bool {
    fields(line).map(<[u8]>::to_ascii_lowercase).eq([b"pop"])
}

/// Whether a line is an individual that follows `Pop` with a name, as in `Pop north`.
pub fn follows_named_pop(line: &[u8], before: &[u8]) -> bool {
    let is_genotype = |field| whole(field).is_some() && matches!(field.len(), 2..=4 | 6);
    starts_with_word(before, "pop")
        && !before.iter().any(|byte| b",;".contains(byte))
        && !line.ends_with(b",")
        && split_once(line, b',').is_some_and(|(_, rest)| words(rest).all(is_genotype))
}

#[derive(Default)]
struct Reader {
    data: Individuals,
    /// The lines above the first `Pop`, with their numbers.
    header: Vec<(Vec<u8>, u64)>,
    /// The name that follows each `Pop`, and the number of individuals before it.
    populations: Vec<(String, usize)>,
    /// The line on which the present individual began, and its genotypes so far.
    open: Option<(u64, usize)>,
    /// The width of each locus's widest genotype so far, or 0.
    widths: Vec<usize>,
}

impl Reader {
    fn in_header(&mut self, line: Line) -> bool {
        if !self.populations.is_empty() || (line.number > 1 && is_bare_pop(line.bytes)) {
            return false;
        }
        match &self.header[..] {
            [_, .., (before, _)] if follows_named_pop(line.bytes, before) => {
                let (before, _) = self.header.pop().unwrap_or_default();
                self.begin_population(&before);
                false
            }
            _ => {
                self.header.push((line.bytes.to_vec(), line.number));
                true
            }
        }
    }

    fn begin_population(&mut self, line: &[u8]) {
        let line = line.trim_ascii();
        let name = match line.get(3) {
            _ if is_bare_pop(line) => b"",
            Some(&byte) if is_space(byte) => bare(&line[3..]),
            _ => line,
        };
        self.populations.push((label(name), self.data.samples.individuals.len()));
    }

    fn begin(&mut self, line: Line) -> Result<()> {
        match split_once(line.bytes, b',').filter(|_| !is_bare_pop(line.bytes)) {
            // A spreadsheet saves an empty row as bare commas.
            Some(_) if fields(line.bytes).next().is_none() => {}
            Some((name, genotypes)) => {
                let name = bare(name);
                self.data.samples.individuals.push(label(name.strip_prefix(b"\"").unwrap_or(name)));
                self.open = Some((line.number, 0));
                self.add_genotypes(genotypes, line.unfinished)?;
            }
            None if words(line.bytes).skip(1).filter_map(whole).nth(1).is_some() => {
                return Err(no_comma());
            }
            None => self.begin_population(line.bytes),
        }
        Ok(())
    }

    fn add_genotypes(&mut self, bytes: &[u8], unfinished: bool) -> Result<()> {
        let loci = self.data.loci;
        let open = self.open.as_mut().filter(|(_, locus)| loci == 0 || *locus < loci);
        let (_, locus) = open.ok_or_else(no_comma)?;
        let mut is_narrow = false;
        for genotype in fields(bytes) {
            if *locus == self.widths.len() {
                self.widths.push(0);
            }
            let widest = &mut self.widths[*locus];
            self.data.calls.extend(read_genotype(genotype, widest)?);
            is_narrow = genotype.len() < *widest;
            *locus += 1;
        }
        if unfinished && is_narrow {
            return Err(cut_off());
        }
        check_calls(self.data.calls.len())
    }

    fn end_individual(&mut self, text: &Text) -> Result<()> {
        let Some((line, genotypes)) = self.open.take() else { return Ok(()) };
        if self.data.loci == 0 {
            self.data.names = locus_names(&self.header, genotypes);
            self.data.loci = self.data.names.count();
        }
        if genotypes != self.data.loci || genotypes == 0 {
            return Err(text.place(line).error(format!(
                "The number of genotypes is {genotypes}, but the number of loci named below the \
                 title is {}.",
                self.data.loci
            )));
        }
        Ok(())
    }

    /// Genepop calls a population by its last individual. Where that fails, they are numbered.
    fn finish(mut self) -> Result<Individuals> {
        if self.populations.is_empty() {
            return Err(Error::file("The file ends before its first `Pop` line."));
        }
        let individuals = &self.data.samples.individuals;
        let ends = self.populations.iter().skip(1).map(|next| next.1).chain([individuals.len()]);
        let mut named = Vec::new();
        for ((name, start), end) in self.populations.iter().zip(ends) {
            if end > *start {
                named.push((if name.is_empty() { &individuals[end - 1] } else { name }, end));
            }
        }
        let names: HashSet<_> =
            named.iter().map(|pair| pair.0).filter(|name| !name.is_empty()).collect();
        let mut assignment = Vec::new();
        for (index, &(name, end)) in named.iter().enumerate() {
            let distinct = names.len() == named.len();
            assignment.resize(end, if distinct { name.clone() } else { (index + 1).to_string() });
        }
        if self.populations.last().is_some_and(|last| last.1 == individuals.len()) {
            self.data.samples.notes.push("No individual follows the last `Pop` line.".into());
        }
        self.data.samples.populations = assignment;
        self.data.ploidy = 2;
        Ok(self.data)
    }
}

fn no_comma() -> Error {
    Error::file("An individual must have a comma between its name and its genotypes.")
}

/// Names are one to a line or separated by commas; some programs use spaces. The first line is the
/// title, even if blank. Other readings are taken only if they give as many names as `genotypes`.
fn locus_names(header: &[(Vec<u8>, u64)], genotypes: usize) -> Labels {
    let read = |titles: usize, by_spaces: bool| {
        let mut names = Labels::default();
        let ends_name = |&byte: &u8| byte == b',' || byte == b'\t' || (by_spaces && byte == b' ');
        let parts = header.iter().skip(titles).flat_map(|(line, _)| bare(line).split(ends_name));
        parts.map(bare).filter(|name| !name.is_empty()).for_each(|name| names.push(name));
        names
    };
    let titles = usize::from(header.first().is_some_and(|&(_, number)| number == 1));
    let readings = [(titles, false), (1, false), (titles, header.len() <= 2)];
    let mut readings = readings.into_iter().map(|(titles, by_spaces)| read(titles, by_spaces));
    readings.find(|names| names.count() == genotypes).unwrap_or_else(|| read(titles, false))
}

fn read_genotype(genotype: &[u8], widest: &mut usize) -> Result<[Code; 2]> {
    let (width, number) = (genotype.len(), whole(genotype));
    let (Some(number), 2..=4 | 6) = (number, width) else {
        return match number {
            Some(0) => Ok([MISSING; 2]),
            _ => Err(Error::file(format!(
                "{} is not a genotype of one or two alleles of 2 or 3 digits.",
                quoted(genotype)
            ))),
        };
    };
    if number > 0 && width != *widest {
        if *widest > 0 && (*widest % 3 == 0) != (width % 3 == 0) {
            let message =
                format!("{} has other digits than its locus has above.", quoted(genotype));
            return Err(Error::file(message).hint("A spreadsheet may have dropped leading zeros."));
        }
        *widest = width.max(*widest);
    }
    let allele = |number: u64| if number == 0 { MISSING } else { number as Code };
    Ok(match width {
        4 => [allele(number / 100), allele(number % 100)],
        6 => [allele(number / 1000), allele(number % 1000)],
        _ => [allele(number), NO_COPY],
    })
}
