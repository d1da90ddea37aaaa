//! Arlequin projects: `Key=value` settings, and blocks of data in braces.
//!
//! A line of a sample holds a name, a frequency and a haplotype. A genotype has its second
//! haplotype on the next line. A haplotype may be only named, and spelt out in a `HaplList`.

use std::collections::{HashMap, HashSet};

use super::individuals::{Code, Individuals, check_calls, interleave};
use super::labels::label;
use super::source::{Opened, Options};
use super::text::{Text, TextFile};
use super::wording::quoted;
use super::wording::wrong_number;
use super::words::{bare, count, integer, is_space, real, split_once};
use super::words::{starts_with_word, words};
use crate::counts::tally::MISSING;
use crate::{Error, Monitor, Result};

/// A frequency stands for that many individuals, so a short file could ask for any memory.
const MAX_INDIVIDUALS: usize = 1_000_000;

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    Text::read(path, monitor, |text| {
        let mut project = Project::default();
        project.profile.missing = b"?".to_vec();
        project.read(text, path, monitor)?;
        project.finish(text)?.opened(options)
    })
}

#[derive(Default)]
struct Profile {
    samples: Option<usize>,
    data_type: Vec<u8>,
    is_genotypic: bool,
    /// Besides white space. `NONE` makes each character a locus.
    separator: Vec<u8>,
    missing: Vec<u8>,
    is_relative: bool,
    has_recessive: bool,
    recessive: Option<Vec<u8>>,
}

#[derive(Default)]
struct Sample {
    name: String,
    line: u64,
    size: Option<u32>,
    rows: Vec<Row>,
}

struct Row {
    name: Vec<u8>,
    frequency: f64,
    /// None where the haplotype is only named.
    haplotypes: Vec<Vec<Code>>,
}

#[derive(Default)]
struct Project {
    profile: Profile,
    data: Individuals,
    samples: Vec<Sample>,
    listed: HashMap<Vec<u8>, Vec<Code>>,
    /// The samples of each group of the first structure.
    groups: Vec<Vec<String>>,
    structures: usize,
}

fn without_comment(line: &[u8]) -> &[u8] {
    let mut in_quotes = false;
    let opens_comment = |&byte: &u8| {
        in_quotes ^= byte == b'"';
        byte == b'#' && !in_quotes
    };
    line[..line.iter().position(opens_comment).unwrap_or(line.len())].trim_ascii()
}

fn first_word(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = bytes.split_at(bytes.iter().take_while(|&&byte| !is_space(byte)).count());
    (word, rest.trim_ascii())
}

/// Hands over each line of the block that `value` opens, or of the file that it names.
fn read_block(
    text: &mut Text,
    value: &[u8],
    (path, monitor): (&TextFile, &Monitor),
    mut read: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut read_filled = |line: &[u8]| if line.is_empty() { Ok(()) } else { read(line) };
    if starts_with_word(value, "extern") {
        // The manual has such a file beside the project.
        let name = label(bare(&value["extern".len()..]));
        let beside = path.beside(name.rsplit(['/', '\\']).next().unwrap_or_default());
        return Text::read(&beside, monitor, |text| {
            while let Some(line) = text.next_line()? {
                read_filled(without_comment(line.bytes))?;
            }
            Ok(())
        });
    }
    let mut line = value;
    while line.is_empty() {
        line = without_comment(text.require_line("an opening brace")?.bytes);
    }
    line = line.strip_prefix(b"{").ok_or_else(|| Error::file("An opening brace is missing."))?;
    loop {
        if let Some(last) = line.strip_suffix(b"}") {
            return read_filled(last.trim_ascii());
        } else if line.contains(&b'=') {
            return Err(Error::file("A closing brace is missing above this line."));
        }
        read_filled(line.trim_ascii())?;
        line = without_comment(text.require_line("a closing brace")?.bytes);
    }
}

impl Project {
    fn read(&mut self, text: &mut Text, path: &TextFile, monitor: &Monitor) -> Result<()> {
        let mut in_samples = false;
        while let Some(line) = text.next_line()? {
            let (number, line) = (line.number, without_comment(line.bytes).to_vec());
            if line.starts_with(b"[") {
                in_samples = starts_with_word(&line, "[[samples]]");
                continue;
            }
            let Some((key, value)) = split_once(&line, b'=') else {
                if in_samples && !line.is_empty() {
                    return Err(Error::file("The line is outside the braces of any sample."));
                }
                continue;
            };
            let (key, value) = (key.trim_ascii().to_ascii_lowercase(), value.trim_ascii());
            match &key[..] {
                b"samplename" => {
                    let name = label(bare(value));
                    self.samples.push(Sample { name, line: number, ..Sample::default() });
                }
                b"samplesize" => self.sample()?.size = Some(count(bare(value))?),
                b"sampledata" => {
                    read_block(text, value, (path, monitor), |line| self.add_line(line))?
                }
                b"hapllist" => read_block(text, value, (path, monitor), |line| {
                    let (name, alleles) = first_word(line);
                    let haplotype = self.haplotype(alleles)?;
                    self.listed.insert(name.to_vec(), haplotype);
                    Ok(())
                })?,
                b"structurename" => self.structures += 1,
                b"group" => {
                    let mut members = Vec::new();
                    read_block(text, value, (path, monitor), |line| {
                        let names = line.split(|&byte| byte == b'"').map(bare);
                        members.extend(names.filter(|name| !name.is_empty()).map(label));
                        Ok(())
                    })?;
                    if self.structures <= 1 {
                        self.groups.push(members);
                    }
                }
                _ if self.data.loci == 0 => self.profile.set(&key, value)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn sample(&mut self) -> Result<&mut Sample> {
        self.samples.last_mut().ok_or_else(|| Error::file("A sample must begin with SampleName."))
    }

    fn add_line(&mut self, line: &[u8]) -> Result<()> {
        let is_half = |row: &Row| row.haplotypes.len() == 1;
        if self.profile.is_diploid() && self.sample()?.rows.last().is_some_and(is_half) {
            let second = self.haplotype(line)?;
            self.sample()?.rows.last_mut().expect("it was just seen").haplotypes.push(second);
            return Ok(());
        }
        let (name, rest) = first_word(line);
        let (frequency, alleles) = first_word(rest);
        let frequency = if self.profile.is_relative {
            let share = real(frequency).filter(|share| (0.0..=1.0).contains(share));
            share
                .ok_or_else(|| Error::file(format!("{} is not a frequency.", quoted(frequency))))?
        } else {
            f64::from(count(frequency)?)
        };
        let haplotypes = if self.profile.data_type == b"FREQUENCY" {
            self.data.loci = 1;
            vec![vec![self.data.codes.of(name)?]]
        } else if alleles.is_empty() && !self.profile.is_genotypic {
            Vec::new()
        } else {
            vec![self.haplotype(alleles)?]
        };
        self.sample()?.rows.push(Row { name: name.to_vec(), frequency, haplotypes });
        Ok(())
    }

    fn haplotype(&mut self, alleles: &[u8]) -> Result<Vec<Code>> {
        let Profile { data_type, separator, missing, .. } = &self.profile;
        let by_character = separator == b"NONE" || data_type == b"DNA" || data_type == b"RFLP";
        let fields = words(alleles).flat_map(|word| word.split(|&byte| [byte] == separator[..]));
        let fields = fields.filter(|field| !field.is_empty());
        let alleles = fields.flat_map(|field| {
            field.chunks(if by_character && field != missing { 1 } else { field.len() })
        });
        let mut haplotype = Vec::new();
        for allele in alleles {
            haplotype.push(match (&data_type[..], allele[0].to_ascii_uppercase()) {
                _ if self.profile.is_missing(allele) => MISSING,
                (b"DNA", base @ (b'A' | b'C' | b'G' | b'T' | b'U' | b'-' | b'0'..=b'9')) => {
                    self.data.codes.of(&[base])?
                }
                // The IUPAC codes of a base that is not known.
                (b"DNA", base) if b"NRYMWSKBDHV".contains(&base) => MISSING,
                (b"MICROSAT", _) if real(allele).is_some() => self.data.codes.of(allele)?,
                (b"DNA" | b"MICROSAT", _) if !self.profile.has_recessive => {
                    return Err(Error::file(format!(
                        "{} is neither an allele of this DataType nor the MissingData.",
                        quoted(allele)
                    )));
                }
                _ => self.data.codes.of(allele)?,
            });
        }
        if self.data.loci == 0 {
            self.data.loci = haplotype.len();
        }
        if haplotype.len() != self.data.loci || haplotype.is_empty() {
            return Err(wrong_number(haplotype.len(), self.data.loci.max(1), "loci"));
        }
        Ok(haplotype)
    }

    fn finish(mut self, text: &Text) -> Result<Individuals> {
        let (found, stated) = (self.samples.len(), self.profile.samples);
        if let Some(stated) = stated.filter(|&stated| stated != found) {
            return Err(wrong_number(found, stated, "samples"));
        }
        self.data.ploidy = 1 + usize::from(self.profile.is_diploid());
        let mut names = HashSet::new();
        for sample in std::mem::take(&mut self.samples) {
            let (place, name) = (text.place(sample.line), quoted(sample.name.as_bytes()));
            if sample.name.is_empty() || !names.insert(sample.name.clone()) {
                return Err(place.error(format!("The SampleName {name} is empty or repeated.")));
            }
            self.add_sample(sample).map_err(|error| {
                place
                    .locate(Error { message: format!("Sample {name}: {}", error.message), ..error })
            })?;
        }
        if self.profile.has_recessive {
            let code = self.data.codes.of(self.profile.recessive.as_deref().unwrap_or(b"null"))?;
            self.data.recessive = vec![code; self.data.loci];
        }
        if matches!(&self.profile.data_type[..], b"DNA" | b"RFLP") {
            self.data.tags = std::iter::repeat_n("haplotype", self.data.loci).collect();
        }
        self.add_regions();
        Ok(self.data)
    }

    fn add_sample(&mut self, sample: Sample) -> Result<()> {
        let size = sample.size.ok_or_else(|| Error::file("SampleSize is missing."))?;
        let scale = if self.profile.is_relative { f64::from(size) } else { 1.0 };
        let mut total = 0;
        for Row { name, frequency, haplotypes } in sample.rows {
            let listed = self.listed.get(&name).filter(|_| haplotypes.is_empty());
            let rows: Vec<_> = haplotypes.iter().chain(listed).map(Vec::as_slice).collect();
            if rows.len() != self.data.ploidy {
                return Err(Error::file(format!("{} lacks a haplotype.", quoted(&name))));
            }
            let carriers = (frequency * scale).round() as usize;
            total += carriers;
            if self.data.samples.count() + carriers > MAX_INDIVIDUALS {
                return Err(Error::limit("The file has more than a million individuals."));
            }
            check_calls(self.data.calls.len() + carriers * rows.len() * self.data.loci)?;
            for _ in 0..carriers {
                interleave(&mut self.data.calls, &rows);
                self.data.samples.individuals.push(label(&name));
                self.data.samples.populations.push(sample.name.clone());
            }
            if let Ok([haplotype]) = <[_; 1]>::try_from(haplotypes) {
                self.listed.entry(name).or_insert(haplotype);
            }
        }
        if total != size as usize {
            return Err(Error::file(format!("SampleSize is {size}, but the data hold {total}.")));
        }
        Ok(())
    }

    fn add_regions(&mut self) {
        if self.groups.len() < 2 {
            return;
        }
        let numbered = self.groups.iter().zip(1_usize..);
        let members =
            numbered.flat_map(|(names, group)| names.iter().map(move |name| (name, group)));
        let groups: HashMap<_, _> = members.collect();
        let samples = &mut self.data.samples;
        let region = |name| groups.get(name).map(|group| format!("group {group}"));
        match samples.populations.iter().map(region).collect() {
            Some(regions) => samples.regions = regions,
            None => samples.notes.push("The groups were not read: they omit a sample.".into()),
        }
    }
}

impl Profile {
    fn set(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (value, capitals) = (bare(value), bare(value).to_ascii_uppercase());
        match key {
            b"nbsamples" => self.samples = Some(count(value)? as usize),
            b"datatype" => self.data_type = capitals,
            b"genotypicdata" => self.is_genotypic = count(value)? > 0,
            b"locusseparator" => self.separator = capitals,
            b"missingdata" => self.missing = value.to_vec(),
            b"frequency" => self.is_relative = capitals == b"REL",
            b"recessivedata" => self.has_recessive = count(value)? > 0,
            b"recessiveallele" => self.recessive = Some(value.to_vec()),
            _ => {}
        }
        Ok(())
    }

    fn is_diploid(&self) -> bool {
        self.is_genotypic && self.data_type != b"FREQUENCY"
    }

    fn is_missing(&self, allele: &[u8]) -> bool {
        allele == self.missing
            || allele.iter().all(|&byte| byte == b'?')
            || integer(&self.missing).is_some_and(|code| integer(allele) == Some(code))
    }
}
