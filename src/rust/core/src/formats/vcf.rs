//! The Variant Call Format, 4.0 to 4.5. Records are packed as they stream by.

use memchr::memchr;

use super::assignment::Assignment;
use super::counted::{Counted, Event};
use super::source::{Opened, Options};
use super::text::{Line, Text, TextFile};
use super::variants::{FIXED, KEYS, RaggedCalls, Site, Variant};
use super::variants::{check_keys, depth_lists, depth_of, rejection, sample_names, samples_of};
use super::wording::{cut_off, quoted, wrong_number};
use super::words::{count, real, whole};
use crate::counts::calls::{UNCALLED, pack_codes};
use crate::counts::tally::{Allele, MAX_ALLELES, MAX_PLOIDY, MISSING};
use crate::kernels::vectorised;
use crate::{Error, Monitor, Result};

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let names = Text::read(path, monitor, read_header)?;
    let samples = samples_of(&names, options)?;
    let (path, options) = (path.clone(), options.clone());
    let counter = move |assignment: &Assignment, monitor: &Monitor| {
        let counted = Text::read(&path, monitor, |text| {
            if read_header(text)? != names {
                return Err(Error::file("The file changed while it was being read."));
            }
            Records { names: &names, assignment, options: &options }.read(text)
        })?;
        check_keys(&counted, &options).map(|()| counted)
    };
    Ok((samples, Box::new(counter)))
}

fn read_header(text: &mut Text) -> Result<Vec<String>> {
    loop {
        let line = text.require_line("its #CHROM line")?.bytes;
        if line.starts_with(b"#CHROM") {
            return sample_names(line);
        } else if !line.starts_with(b"#") && !line.starts_with(b"\"#") {
            return Err(Error::file("A VCF must have a #CHROM line before its first record."));
        }
    }
}

struct Records<'a> {
    names: &'a [String],
    assignment: &'a Assignment,
    options: &'a Options,
}

/// A run of records, with its scratch space.
#[derive(Default)]
struct Part {
    counted: Counted,
    name: Vec<u8>,
    codes: Vec<u8>,
    row: Vec<u8>,
    rejections: Vec<Event>,
    calls: RaggedCalls,
    /// The last FORMAT, and the place in it of each of [`KEYS`].
    format: Vec<u8>,
    keys: Keys,
}

type Keys = [Option<usize>; KEYS.len()];

/// Takes the field up to the next tab off the front of `rest`, which is `None` after the last.
#[inline]
fn take_field<'a>(rest: &mut Option<&'a [u8]>) -> Option<&'a [u8]> {
    let bytes = (*rest)?;
    let end = memchr(b'\t', bytes);
    *rest = end.map(|end| &bytes[end + 1..]);
    Some(&bytes[..end.unwrap_or(bytes.len())])
}

fn subfields(field: &[u8]) -> impl Iterator<Item = &[u8]> {
    field.split(|&byte| byte == b':')
}

#[inline]
fn subfield(field: &[u8], key: Option<usize>) -> Option<&[u8]> {
    subfields(field).nth(key?)
}

#[inline]
fn number(word: &[u8]) -> Option<f64> {
    whole(word).map(|number| number as f64).or_else(|| real(word))
}

/// A code above those of two bits.
const UNUSUAL: u8 = 4;

/// The two-bit code of `0/0`, `0/1`, `1/0`, `1/1` or `./.`, phased or not, as the low three bytes
/// of a word. It has no branches, so that loops over it are vectorised.
#[inline(always)]
fn code_of(call: u32) -> u8 {
    let (first, second, mark) = (call & 1, call >> 16 & 1, call >> 8 & 0xff);
    let code = if call & 0xfe_00fe == 0x30_0030 {
        (first | second) << 1 | first & second
    } else if call & 0xff_00ff == 0x2e_002e {
        UNCALLED.into()
    } else {
        UNUSUAL.into()
    };
    (if (mark == u32::from(b'/')) | (mark == u32::from(b'|')) { code } else { UNUSUAL.into() })
        as u8
}

/// Writes the codes of calls that are three bytes each, and tells whether all are usual.
#[inline(always)]
fn read_bare_calls(calls: &[u8], codes: &mut [u8]) -> bool {
    let [ref others @ .., first, mark, second] = *calls else { return false };
    let mut seen = code_of(u32::from_le_bytes([first, mark, second, 0]));
    codes[codes.len() - 1] = seen;
    for (code, call) in codes.iter_mut().zip(others.chunks_exact(4)) {
        let call = u32::from_le_bytes([call[0], call[1], call[2], call[3]]);
        *code = code_of(call) | if call >> 24 == u32::from(b'\t') { 0 } else { UNUSUAL };
        seen |= *code;
    }
    seen < UNUSUAL
}

impl Records<'_> {
    fn read(&self, text: &mut Text) -> Result<Counted> {
        let mut counted = Counted::new(self.assignment)?;
        let new_part = || {
            let codes = vec![0; self.names.len()];
            Ok(Part { counted: Counted::new(self.assignment)?, codes, ..Part::default() })
        };
        text.parse_rest(
            new_part,
            |part, line| self.read_record(part, line),
            |part| counted.append(part.counted, self.assignment),
        )?;
        Ok(counted)
    }

    fn wrong_width(&self, line: Line) -> Error {
        let fields = line.bytes.split(|&byte| byte == b'\t').count();
        wrong_number(fields, FIXED + self.names.len(), "columns")
    }

    fn read_record(&self, part: &mut Part, line: Line) -> Result<()> {
        let mut rest = Some(line.bytes);
        let fixed = [(); FIXED].map(|()| take_field(&mut rest).unwrap_or_default());
        let [chromosome, place, id, reference, others, _, filter, _, format] = fixed;
        let calls = rest.ok_or_else(|| self.wrong_width(line))?;
        if chromosome == b"#CHROM" {
            return Err(Error::file("A second header begins here.")
                .hint("Give the files as a vector, without joining them."));
        }
        // R writes position 100000 as 1e+05.
        let position = whole(place).or_else(|| real(place).and(count(place).ok()).map(u64::from));
        let position =
            position.ok_or_else(|| Error::file(format!("{} is not a position.", quoted(place))))?;
        let others = others.split(|&byte| byte == b',').filter(|_| others != b".");
        let alleles = [reference].into_iter().chain(others).take(MAX_ALLELES + 1).collect();
        let failed = !matches!(filter, b"PASS" | b"." | b"");
        let site = Site { chromosome, position, id, alleles, failed };
        if part.format != format {
            part.format = format.to_vec();
            part.keys = KEYS.map(|key| subfields(format).position(|name| name == key.as_bytes()));
            for (key, place) in KEYS.into_iter().zip(part.keys) {
                part.counted.note(Event::Has(key), place.is_some().into());
            }
        }
        let mut name = std::mem::take(&mut part.name);
        match site.admit(&mut name, self.options, &mut part.counted)? {
            None => {}
            Some(variant) if self.options.pooled => self.read_pools(part, &variant, calls, line)?,
            Some(variant) => self.read_genotypes(part, &variant, calls, line)?,
        }
        part.name = name;
        Ok(())
    }

    /// Hands over each sample's field.
    fn each_field(
        &self,
        (calls, line): (&[u8], Line),
        mut read: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut rest = Some(calls);
        for (sample, name) in self.names.iter().enumerate() {
            let field = take_field(&mut rest).ok_or_else(|| self.wrong_width(line))?;
            read(sample, field).map_err(|error| {
                let message = format!("Sample {}: {}", quoted(name.as_bytes()), error.message);
                Error { message, ..error }
            })?;
        }
        rest.map_or(Ok(()), |_| Err(self.wrong_width(line)))
    }

    #[inline]
    fn rejection_of(&self, sample: usize, field: &[u8], keys: &Keys) -> Option<Event> {
        let list = |key| Some(subfield(field, Some(key))?.split(|&byte| byte == b',').map(number));
        let ([_, _, quality, ..], depth) = (*keys, depth_of(keys, list));
        let quality = self.options.min_quality.and_then(|_| number(subfield(field, quality)?));
        rejection(self.options, depth, quality)
            .filter(|_| self.assignment.of_sample[sample].is_some())
    }

    fn read_genotypes(
        &self,
        part: &mut Part,
        variant: &Variant,
        calls: &[u8],
        line: Line,
    ) -> Result<()> {
        let (locus, alleles) = (variant.locus, &variant.alleles);
        if part.keys[0] == Some(0) && variant.is_biallelic() && self.read_usual_calls(part, calls) {
            part.rejections.iter().for_each(|&event| part.counted.note(event, 1));
            return part.counted.add_two_bit(self.assignment, locus, alleles, &part.row);
        }
        self.each_field((calls, line), |sample, field| {
            if let Some(genotype) = subfield(field, part.keys[0]) {
                read_call(genotype, variant, &mut part.calls.alleles)?;
            }
            part.calls.end_call(self.rejection_of(sample, field, &part.keys), &mut part.counted);
            Ok(())
        })?;
        if line.unfinished {
            check_last_call(calls)?;
        }
        part.counted.add_calls(self.assignment, locus, alleles, part.calls.take_slots())
    }

    /// Packs a record of whole diploid calls of two alleles, or tells that it is not one.
    fn read_usual_calls(&self, part: &mut Part, calls: &[u8]) -> bool {
        let Part { codes, row, rejections, keys, .. } = part;
        rejections.clear();
        row.clear();
        let is_bare = calls.len() + 1 == 4 * codes.len()
            && vectorised(
                #[inline(always)]
                || read_bare_calls(calls, codes),
            );
        if !is_bare {
            let mut rest = Some(calls);
            for (sample, code) in codes.iter_mut().enumerate() {
                let Some(field) = take_field(&mut rest) else { return false };
                *code = match *field {
                    [first, mark, second] | [first, mark, second, b':', ..] => {
                        code_of(u32::from_le_bytes([first, mark, second, 0]))
                    }
                    _ => UNUSUAL,
                };
                if matches!(field, [b'.'] | [b'.', b':', ..]) {
                    *code = UNCALLED;
                } else if *code == UNUSUAL {
                    return false;
                } else if *code != UNCALLED {
                    if let Some(event) = self.rejection_of(sample, field, keys) {
                        rejections.push(event);
                        *code = UNCALLED;
                    }
                }
            }
            if rest.is_some() {
                return false;
            }
        }
        vectorised(
            #[inline(always)]
            || pack_codes(codes, row),
        );
        true
    }

    fn read_pools(
        &self,
        part: &mut Part,
        variant: &Variant,
        calls: &[u8],
        line: Line,
    ) -> Result<()> {
        let Some(lists) = depth_lists(part.keys, variant, &mut part.counted)? else {
            return Ok(());
        };
        self.each_field((calls, line), |sample, field| {
            let lists = lists.iter().filter_map(|&key| subfield(field, key));
            let words = lists.flat_map(|list| list.split(|&byte| byte == b','));
            let depth = |word: &[u8]| if word == b"." { Ok(0) } else { count(word) };
            let reads = words.map(depth).collect::<Result<Vec<_>>>()?;
            variant.add_reads(
                self.assignment.of_sample[sample],
                reads,
                self.options,
                &mut part.counted,
            )
        })
    }
}

fn copies_of(genotype: &[u8]) -> impl Iterator<Item = &[u8]> {
    // From version 4.4 the first allele may have a mark of its phase too.
    let marked = matches!(genotype.first(), Some(b'/' | b'|'));
    genotype[usize::from(marked)..].split(|byte| matches!(byte, b'/' | b'|'))
}

fn read_call(genotype: &[u8], variant: &Variant, alleles: &mut Vec<Allele>) -> Result<()> {
    for (number, copy) in copies_of(genotype).enumerate() {
        alleles.push(match whole(copy) {
            _ if number == MAX_PLOIDY => {
                return Err(Error::limit("A genotype has more than 1,000 gene copies."));
            }
            Some(listed) => variant.allele(listed)?,
            None if copy == b"." => MISSING,
            None => return Err(Error::file(format!("{} is not a genotype.", quoted(genotype)))),
        });
    }
    Ok(())
}

/// A file cut within its last genotype would pass for one that ends with a haploid.
fn check_last_call(calls: &[u8]) -> Result<()> {
    let ploidy = |field| copies_of(subfields(field).next().unwrap_or_default()).count();
    let mut fields = calls.rsplit(|&byte| byte == b'\t');
    let last = fields.next().filter(|last| !last.contains(&b':') && *last != b".").map(ploidy);
    match (last, fields.map(ploidy).max()) {
        (Some(last), Some(others)) if last < others => Err(cut_off()),
        _ => Ok(()),
    }
}
