//! BCF 2, the binary form of VCF. Section 6 of the VCF specification describes it.

use std::collections::HashMap;
use std::fs::File;

use super::assignment::Assignment;
use super::counted::{Counted, Event};
use super::inflate::Inflater;
use super::source::{Opened, Options};
use super::text::{MAX_LINE, TextFile, file_name, unreadable};
use super::variants::{KEYS, RaggedCalls, Site, Variant};
use super::variants::{check_keys, depth_lists, depth_of, rejection, sample_names, samples_of};
use super::words::whole;
use crate::counts::tally::{MAX_PLOIDY, MISSING};
use crate::{Error, Monitor, Result};

pub const MAGIC: &[u8] = b"BCF\x02";

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let header = Stream::open(path, monitor)?.header()?;
    let (samples, path, options) =
        (samples_of(&header.samples, options)?, path.clone(), options.clone());
    let counter = move |assignment: &Assignment, monitor: &Monitor| {
        let mut stream = Stream::open(&path, monitor)?;
        stream.header()?;
        let mut reader = Reader {
            header: &header,
            assignment,
            options: &options,
            counted: Counted::new(assignment)?,
            calls: RaggedCalls::default(),
        };
        for record in 1.. {
            let locate =
                |error: Error| error.at(format!("Record {record} of '{}'.", file_name(&path)));
            monitor.check()?;
            if !stream.has(1).map_err(locate)? {
                break;
            }
            stream
                .record()
                .and_then(|(site, samples)| reader.read(site, samples))
                .map_err(locate)?;
        }
        check_keys(&reader.counted, &options).map(|()| reader.counted)
    };
    Ok((samples, Box::new(counter)))
}

fn corrupt() -> Error {
    Error::file("The BCF file is truncated or corrupt.")
}

struct Header {
    samples: Vec<String>,
    contigs: HashMap<i64, Vec<u8>>,
    /// The number that stands for each of [`KEYS`].
    keys: [Option<i64>; KEYS.len()],
}

struct Stream<'m> {
    inflater: Inflater<'m>,
    bytes: Vec<u8>,
    at: usize,
}

impl<'m> Stream<'m> {
    fn open(path: &TextFile, monitor: &'m Monitor) -> Result<Self> {
        let inflater = File::open(&path.path).and_then(|file| Inflater::new(file, monitor));
        Ok(Self {
            inflater: inflater.map_err(|cause| unreadable(path, cause))?,
            bytes: Vec::new(),
            at: 0,
        })
    }

    /// Whether so many more bytes could be read.
    fn has(&mut self, wanted: usize) -> Result<bool> {
        if wanted > MAX_LINE {
            return Err(Error::limit("A record is longer than 256 MB."));
        }
        while self.bytes.len() - self.at < wanted {
            self.bytes.drain(..std::mem::take(&mut self.at));
            if self.inflater.read(&mut self.bytes, 1 << 20).map_err(|_| corrupt())? == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn take(&mut self, length: usize) -> Result<Bytes<'_>> {
        self.has(length)?.then_some(()).ok_or_else(corrupt)?;
        self.at += length;
        Ok(Bytes(&self.bytes[self.at - length..self.at]))
    }

    /// A record's part on the site, and its part on the samples.
    fn record(&mut self) -> Result<(Bytes<'_>, Bytes<'_>)> {
        let mut lengths = self.take(8)?;
        let (shared, own) = (lengths.unsigned(4)?, lengths.unsigned(4)?);
        let (site, samples) = self.take(shared + own)?.0.split_at(shared);
        Ok((Bytes(site), Bytes(samples)))
    }

    /// Contigs and keys are numbered as they come, unless `IDX` says otherwise. PASS is key 0.
    fn header(&mut self) -> Result<Header> {
        if !self.take(5)?.0.starts_with(MAGIC) {
            return Err(Error::file("The file does not begin as a BCF 2 file does."));
        }
        let length = self.take(4)?.unsigned(4)?;
        let (mut contigs, mut keys) = (HashMap::new(), HashMap::from([(&b"PASS"[..], 0)]));
        for line in self.take(length)?.0.split(|&byte| byte == b'\n' || byte == 0) {
            let fields = || line.split(|byte| b"<,>".contains(byte));
            let id = fields().find_map(|field| field.strip_prefix(b"ID=")).unwrap_or_default();
            let index = fields()
                .rev()
                .take(2)
                .find_map(|field| whole(field.strip_prefix(b"IDX=")?))
                .map(|index| index as i64);
            if line.starts_with(b"##contig=") {
                contigs.insert(index.unwrap_or(contigs.len() as i64), id.to_vec());
            } else if [&b"##FILTER="[..], b"##INFO=", b"##FORMAT="]
                .iter()
                .any(|kind| line.starts_with(kind))
            {
                let next = keys.len() as i64;
                keys.entry(id).or_insert(index.unwrap_or(next));
            } else if line.starts_with(b"#CHROM") {
                let keys = KEYS.map(|key| keys.get(key.as_bytes()).copied());
                return Ok(Header { samples: sample_names(line)?, contigs, keys });
            }
        }
        Err(corrupt())
    }
}

struct Bytes<'a>(&'a [u8]);

/// Typed values, `length` for each sample.
#[derive(Clone, Copy)]
struct Values<'a> {
    bytes: &'a [u8],
    width: usize,
    is_float: bool,
    length: usize,
}

impl<'a> Bytes<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(length).ok_or_else(corrupt)?;
        self.0 = rest;
        Ok(taken)
    }

    fn unsigned(&mut self, width: usize) -> Result<usize> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// A byte gives the type and the length. A length of 15 or more follows as a typed integer.
    fn values(&mut self, samples: usize) -> Result<Values<'a>> {
        let widths = |descriptor: usize| match descriptor & 15 {
            0 | 1 | 7 => Ok(1),
            2 => Ok(2),
            3 | 5 => Ok(4),
            _ => Err(corrupt()),
        };
        let descriptor = self.unsigned(1)?;
        let (width, mut length) = (widths(descriptor)?, descriptor >> 4);
        if length == 15 {
            let width = widths(self.unsigned(1)?)?;
            length = self.unsigned(width)?;
        }
        let bytes = self.take(length.saturating_mul(width * samples))?;
        Ok(Values { bytes, width, is_float: descriptor & 15 == 5, length })
    }
}

impl Values<'_> {
    /// A sample's numbers, with `None` for a missing one. The least integer is a missing value, and
    /// the next ends a short vector.
    #[inline]
    fn of(self, sample: usize) -> impl Iterator<Item = Option<f64>> {
        let least = -1_i32 << (8 * self.width - 1);
        let cells = self.bytes[sample * self.length * self.width..][..self.length * self.width]
            .chunks_exact(self.width);
        let numbers = cells.map(|cell| match *cell {
            [byte] => i32::from(byte as i8),
            [low, high] => i16::from_le_bytes([low, high]).into(),
            _ => i32::from_le_bytes([cell[0], cell[1], cell[2], cell[3]]),
        });
        numbers.take_while(move |&number| number != least + 1).map(move |number| {
            match self.is_float {
                true => {
                    Some(f64::from(f32::from_bits(number as u32))).filter(|number| !number.is_nan())
                }
                false => (number != least).then_some(number.into()),
            }
        })
    }
}

struct Reader<'a> {
    header: &'a Header,
    assignment: &'a Assignment,
    options: &'a Options,
    counted: Counted,
    calls: RaggedCalls,
}

type Fields<'a> = [Option<Values<'a>>; KEYS.len()];

impl Reader<'_> {
    fn read(&mut self, mut site: Bytes, mut samples: Bytes) -> Result<()> {
        let chromosome =
            self.header.contigs.get(&(site.unsigned(4)? as i64)).ok_or_else(corrupt)?;
        let position = u64::from((site.unsigned(4)? as u32).wrapping_add(1));
        // The length of REF, QUAL, and the number of INFO fields.
        site.take(10)?;
        let (listed, individuals, formats) =
            (site.unsigned(2)?, site.unsigned(3)?, site.unsigned(1)?);
        if individuals != self.header.samples.len() {
            return Err(corrupt());
        }
        let id = site.values(1)?.bytes;
        let alleles: Vec<_> =
            (0..listed).map(|_| Ok(site.values(1)?.bytes)).collect::<Result<_>>()?;
        if alleles.iter().chain([&id]).any(|text| text.contains(&0)) {
            return Err(corrupt());
        }
        let failed = site.values(1)?.of(0).any(|filter| filter != Some(0.0));
        let mut fields: Fields = [None; KEYS.len()];
        for _ in 0..formats {
            let key = samples.values(1)?.of(0).next().flatten().ok_or_else(corrupt)? as i64;
            let values = samples.values(individuals)?;
            if let Some(known) = self.header.keys.iter().position(|&known| known == Some(key)) {
                fields[known] = Some(values);
                self.counted.note(Event::Has(KEYS[known]), 1);
            }
        }
        let (site, mut name) = (Site { chromosome, position, id, alleles, failed }, Vec::new());
        match site.admit(&mut name, self.options, &mut self.counted)? {
            Some(variant) if self.options.pooled => self.read_pools(&variant, fields)?,
            Some(variant) => self.read_genotypes(&variant, fields)?,
            None => {}
        }
        self.counted.settle(self.assignment)
    }

    /// An allele is stored as twice one more than its number, plus 1 if it is phased.
    fn read_genotypes(&mut self, variant: &Variant, fields: Fields) -> Result<()> {
        let [genotypes, _, qualities, ..] = fields;
        if genotypes.is_some_and(|genotypes| genotypes.length > MAX_PLOIDY) {
            return Err(Error::limit("A genotype has more than 1,000 gene copies."));
        }
        for (sample, population) in self.assignment.of_sample.iter().enumerate() {
            for code in genotypes.iter().flat_map(|genotypes| genotypes.of(sample)) {
                self.calls.alleles.push(match (code.unwrap_or(0.0) as u64 / 2).checked_sub(1) {
                    Some(listed) => variant.allele(listed)?,
                    None => MISSING,
                });
            }
            let depth = depth_of(&fields, |values| Some(values.of(sample)));
            let quality = qualities.and_then(|values| values.of(sample).next()?);
            let rejection = rejection(self.options, depth, quality);
            self.calls.end_call(rejection.filter(|_| population.is_some()), &mut self.counted);
        }
        self.counted.add_calls(
            self.assignment,
            variant.locus,
            &variant.alleles,
            self.calls.take_slots(),
        )
    }

    fn read_pools(&mut self, variant: &Variant, fields: Fields) -> Result<()> {
        let Some(lists) = depth_lists(fields, variant, &mut self.counted)? else { return Ok(()) };
        for (sample, &population) in self.assignment.of_sample.iter().enumerate() {
            let reads = lists
                .iter()
                .flatten()
                .flat_map(|list| list.of(sample))
                .map(|reads| reads.unwrap_or(0.0) as u32);
            variant.add_reads(population, reads.collect(), self.options, &mut self.counted)?;
        }
        Ok(())
    }
}
