//! The ways in which a table's cells write genotypes.

use super::coded::{Coded, Facts};
use super::frame::Frame;
use super::headings::{allele_groups, key_of};
use super::kinds::{Kind, alleles_in, is_bases, is_date, phenotype_of};
use super::packed::{allele_digits, unpack};
use super::roles::{Parts, unclear_columns};
use super::texts::{BLANK, Cell, number_in};
use crate::counts::Numbering;
use crate::formats::missing::MissingCodes;
use crate::formats::missing::stray_hint;
use crate::formats::source::Options;
use crate::formats::wording::listed;
use crate::formats::words::whole;
use crate::{Error, Result};

/// The most gene copies in a table's genotype.
const MAX_PLOIDY: usize = 100;

pub struct Decoder<'a> {
    pub frame: &'a mut Frame,
    pub parts: &'a Parts,
    pub options: &'a Options,
    /// The codes for missing data that have been met.
    pub codes: Vec<String>,
}

fn check_ploidy(copies: usize) -> Result<()> {
    if copies > MAX_PLOIDY {
        return Err(Error::limit("A genotype may have at most 100 gene copies."));
    }
    Ok(())
}

/// A whole number that is not negative, however it is written.
pub fn size_in(text: &str) -> Option<usize> {
    number_in(text)
        .filter(|number| *number >= 0.0 && number.fract() == 0.0)
        .map(|number| number as usize)
}

/// The column that gives each individual's ploidy, unless the argument does.
pub fn ploidy_column(frame: &Frame, parts: &Parts, options: &Options) -> Option<usize> {
    let mut labels = parts.labels.iter().copied().filter(|_| options.ploidy.is_none());
    labels.find(|&column| key_of(&frame.headings[column]) == "ploidy")
}

pub fn row_ploidies(frame: &Frame, parts: &Parts, options: &Options) -> Result<Vec<usize>> {
    let Some(column) = ploidy_column(frame, parts, options) else {
        return Ok(vec![options.ploidy.unwrap_or(2); frame.rows()]);
    };
    let ploidy = |row| {
        let ploidy =
            size_in(frame.text(row, column)).filter(|ploidy| (1..=MAX_PLOIDY).contains(ploidy));
        ploidy.ok_or_else(|| frame.refuse(row, column, "hold whole numbers from 1 to 100"))
    };
    (0..frame.rows()).map(ploidy).collect()
}

/// The bases of an IUPAC letter, where one letter stands for a diploid's genotype.
fn bases_of(letter: &str) -> Option<&'static str> {
    const GENOTYPES: [&str; 10] =
        ["AAA", "CCC", "GGG", "TTT", "RAG", "YCT", "SCG", "WAT", "KGT", "MAC"];
    GENOTYPES.iter().find(|entry| entry[..1].eq_ignore_ascii_case(letter)).map(|entry| &entry[1..])
}

impl Decoder<'_> {
    fn missing(&self) -> MissingCodes<'_> {
        MissingCodes::of(self.options)
    }

    fn note_code(&mut self, text: &str) {
        if !matches!(text, "" | "NA") && !self.codes.iter().any(|code| code == text) {
            self.codes.push(text.to_owned());
        }
    }

    fn refuse_stray(&self, row: usize, column: usize, wanted: &str) -> Error {
        self.frame.refuse(row, column, wanted).hint(stray_hint(self.frame.text(row, column)))
    }

    /// Decodes each locus's one column. `split` gives the labels of the alleles in a cell that is
    /// not missing, from the locus's number, the cell's text and its first row.
    fn by_cell(
        &mut self,
        ploidies: Option<&[usize]>,
        split: impl Fn(&Self, usize, &str, usize) -> Result<Vec<String>>,
    ) -> Result<Vec<Coded>> {
        self.frame.check_distinct_headings(&self.parts.loci)?;
        let mut loci = Vec::with_capacity(self.parts.loci.len());
        for (locus, &column) in self.parts.loci.iter().enumerate() {
            let mut rows = self.frame.number_rows(&[column]);
            if let Some(ploidies) = ploidies {
                rows = rows.with(ploidies.iter().map(|&ploidy| ploidy as u32));
            }
            let mut genotypes = Vec::with_capacity(rows.firsts.len());
            for &row in &rows.firsts {
                let text = self.frame.text(row, column).to_owned();
                let alleles = if self.missing().includes(&text) {
                    vec![]
                } else {
                    split(self, locus, &text, row)?
                };
                check_ploidy(alleles.len())?;
                if alleles.is_empty() {
                    self.note_code(&text);
                }
                genotypes.push(
                    alleles.iter().map(|allele| self.frame.texts.cell(allele.as_bytes())).collect(),
                );
            }
            loci.push(Coded {
                facts: Facts::named(&self.frame.headings[column]),
                column,
                rows,
                genotypes,
            });
        }
        Ok(loci)
    }

    pub fn bands(&mut self, codes: &[String; 2]) -> Result<Vec<Coded>> {
        let mut loci = self.by_cell(None, |this, locus, text, row| {
            let band = match codes.iter().position(|code| code == text) {
                None if *codes == ["0", "1"] => phenotype_of(text),
                band => band,
            };
            let wanted = || format!("hold {} for no band and {} for a band", codes[0], codes[1]);
            let band =
                band.ok_or_else(|| this.refuse_stray(row, this.parts.loci[locus], &wanted()))?;
            Ok(vec![band.to_string()])
        })?;
        // A dash is an absent band beside a plus, and a missing score beside digits.
        let has = |wanted: &str| {
            self.parts.loci.iter().any(|&column| {
                (0..self.frame.rows()).any(|row| self.frame.text(row, column) == wanted)
            })
        };
        if has("-") && has("0") {
            for locus in &mut loci {
                let dashes =
                    locus.rows.firsts.iter().map(|&row| self.frame.text(row, locus.column) == "-");
                locus
                    .genotypes
                    .iter_mut()
                    .zip(dashes)
                    .filter(|pair| pair.1)
                    .for_each(|pair| pair.0.clear());
            }
            self.note_code("-");
        }
        loci.iter_mut().for_each(|locus| locus.facts.dominant = true);
        Ok(loci)
    }

    pub fn dosages(&mut self) -> Result<Vec<Coded>> {
        let ploidies = row_ploidies(self.frame, self.parts, self.options)?;
        let most = ploidies.iter().copied().max().unwrap_or(2);
        let varies = ploidies.iter().any(|&ploidy| ploidy != most);
        self.by_cell(varies.then_some(&ploidies), |this, locus, text, row| {
            let ploidy = ploidies[row];
            match size_in(text) {
                Some(dosage) if dosage <= ploidy => {
                    Ok((0..ploidy).map(|copy| u8::from(copy < dosage).to_string()).collect())
                }
                _ if !this.missing().is_complete
                    && (matches!(text, "-" | "N") || text == "9" && most < 9) =>
                {
                    Ok(vec![])
                }
                _ => Err(this.refuse_stray(
                    row,
                    this.parts.loci[locus],
                    "hold numbers of copies from 0 to the ploidy",
                )),
            }
        })
    }

    /// One allele in each cell.
    pub fn haploids(&mut self) -> Result<Vec<Coded>> {
        self.by_cell(None, |_, _, text, _| Ok(vec![text.to_owned()]))
    }

    pub fn separated(&mut self, mark: char) -> Result<Vec<Coded>> {
        let has_words = self.parts.kind == Kind::Words;
        self.by_cell(None, |this, locus, text, row| {
            let (column, alleles) = (this.parts.loci[locus], alleles_in(text, mark));
            let is_allele = has_words
                || matches!(text.as_bytes(), [letter] if letter.is_ascii_alphanumeric() || b"+-".contains(letter))
                || is_bases(text)
                || number_in(text).is_some();
            match alleles[..] {
                _ if is_date(text) => {
                    Err(this.frame.refuse(row, column, "hold genotypes, not dates"))
                }
                // A lone 0 is a haploid's call wherever 0 is an allele.
                [_] if text != "0" && Kind::of(text, this.missing()) == Kind::Blank => Ok(vec![]),
                [_] if !is_allele && !this.missing().is_complete => Err(this.refuse_stray(
                    row,
                    column,
                    "hold genotypes like those of the other rows",
                )),
                _ => Ok(alleles.into_iter().map(str::to_owned).collect()),
            }
        })
    }

    /// A letter for each gene copy, or one of IUPAC's for both.
    pub fn letters(&mut self) -> Result<Vec<Coded>> {
        let is_mixed_base = |text: &str| bases_of(text).is_some() && !is_bases(text);
        let cells = || self.parts.loci.iter().flat_map(|&column| &self.frame.columns[column]);
        let is_iupac = self.parts.kind == Kind::Letters(1)
            && cells().any(|&cell| is_mixed_base(self.frame.texts.get(cell)));
        let ploidy = self.options.ploidy.unwrap_or(2);
        self.by_cell(None, |this, locus, text, row| {
            let letters = if is_iupac { bases_of(text).unwrap_or(text) } else { text };
            let is_letter = |letter: u8| letter.is_ascii_alphabetic() || b"-0?".contains(&letter);
            match letters {
                "-" | "0" | "N" => Ok(vec![]),
                _ if letters.len() == ploidy && letters.bytes().all(is_letter) => Ok(letters.chars().map(String::from).collect()),
                _ => Err(this
                    .frame
                    .refuse(row, this.parts.loci[locus], "hold genotypes such as \"120/124\", 120124 or \"AG\"")
                    .hint(match this.parts.kind {
                        Kind::Letters(2) => stray_hint(text),
                        _ => "Give the `ploidy` if it is not 2, the `missing` codes, the loci's `columns`, or the `layout` \
                              \"allele_columns\" if each gene copy has a column.".into(),
                    })),
            }
        })
    }

    pub fn packed(&mut self) -> Result<Vec<Coded>> {
        let (ploidy, digits) = (self.options.ploidy.unwrap_or(2) as u32, self.options.table.digits);
        let numbers_of = |&column: &usize| {
            let rows = self.frame.number_rows(&[column]).firsts.into_iter();
            let texts = rows
                .map(|row| self.frame.text(row, column))
                .filter(|text| !self.missing().includes(text));
            texts.filter_map(|text| whole(text.as_bytes())).filter(|&number| number > 0).collect()
        };
        let numbers: Vec<Vec<_>> = self.parts.loci.iter().map(numbers_of).collect();
        let is_stated = digits.is_some() || self.options.ploidy.is_some();
        let widths = allele_digits(&numbers, digits.map(|digits| digits as u32), ploidy, is_stated);
        let unclear: Vec<_> = (0..widths.len()).filter(|&locus| widths[locus].is_none()).collect();
        if let Some(&first) = unclear.first() {
            let columns: Vec<_> = unclear.iter().map(|&locus| self.parts.loci[locus]).collect();
            let largest = numbers[first].iter().max().unwrap_or(&0);
            let cause = format!("{largest} does not seem to be {ploidy} alleles joined.");
            if 2 * unclear.len() < widths.len() && !self.parts.is_given {
                return Err(unclear_columns(self.frame, &columns, cause));
            }
            let names = listed(self.frame.headings_of(&columns));
            return Err(Error::input(format!("It is not clear how to read the numbers in {names}.")).at(cause).hint(
                "Give `ploidy = 1` for haploids, `layout = \"allele_columns\"` for a column to each \
                 gene copy, the `digits` of an allele, or the columns to `ignore`.",
            ));
        }
        // Only among alleles of one digit can 0 be an allele, and then only beside another.
        let has_zero = |(numbers, width): (&Vec<u64>, &Option<u32>)| {
            *width == Some(1)
                && numbers.iter().any(|&number| unpack(number, 1, ploidy).any(|allele| allele == 0))
        };
        let zero_may_count =
            self.missing().is_complete || numbers.iter().zip(&widths).any(has_zero);
        self.by_cell(None, |this, locus, text, row| match whole(text.as_bytes()) {
            None if Kind::of(text, this.missing()) == Kind::Blank => Ok(vec![]),
            None => Err(this.refuse_stray(row, this.parts.loci[locus], "hold whole numbers")),
            Some(0) if !zero_may_count => Ok(vec![]),
            Some(number) => {
                let label = |allele: u64| {
                    if allele > 0 || zero_may_count { allele.to_string() } else { String::new() }
                };
                Ok(unpack(number, widths[locus].unwrap_or(1), ploidy).map(label).collect())
            }
        })
    }

    /// A column for each gene copy. `size` is the columns of a locus where the headings need not tell.
    pub fn allele_columns(&mut self, size: Option<usize>) -> Result<Vec<Coded>> {
        let (frame, columns) = (&*self.frame, &self.parts.loci);
        let groups = allele_groups(
            columns.iter().map(|&column| &frame.headings[column][..]),
            self.options.ploidy,
        );
        let groups = match groups.filter(|_| size.is_none()) {
            Some(groups) if !groups.misfits.is_empty() && self.options.table.layout.is_none() => {
                let misfits: Vec<_> = groups.misfits.iter().map(|&at| columns[at]).collect();
                return Err(unclear_columns(
                    frame,
                    &misfits,
                    format!("Most loci have {} columns.", groups.size),
                ));
            }
            groups => groups.filter(|groups| groups.misfits.is_empty()),
        };
        let size =
            size.or(groups.as_ref().map(|groups| groups.size)).or(self.options.ploidy).unwrap_or(2);
        check_ploidy(size)?;
        if columns.len() % size != 0 {
            return Err(Error::input(format!(
                "{} columns cannot be loci of {size} each.",
                columns.len()
            )));
        }
        let ploidies = ploidy_column(frame, self.parts, self.options)
            .map(|_| row_ploidies(frame, self.parts, self.options))
            .transpose()?;
        let decode = |(locus, columns): (usize, &[usize])| {
            let mut rows = frame.number_rows(columns);
            if let Some(ploidies) = &ploidies {
                rows = rows.with(ploidies.iter().map(|&ploidy| ploidy as u32));
            }
            let genotype = |&row: &usize| {
                let mut alleles: Vec<Cell> = Vec::new();
                for (copy, &column) in columns.iter().enumerate() {
                    let text = frame.text(row, column);
                    let is_padding =
                        self.missing().includes(text) || text.trim_matches('0').is_empty();
                    if text.contains(['/', '|']) && !is_padding {
                        return Err(frame.refuse(row, column, "hold one allele in each cell"));
                    } else if !is_padding
                        || ploidies.as_ref().is_none_or(|ploidies| copy < ploidies[row])
                    {
                        alleles.push(frame.columns[column][row]);
                    }
                }
                Ok(alleles)
            };
            let genotypes = rows.firsts.iter().map(genotype).collect::<Result<_>>()?;
            let name = groups
                .as_ref()
                .map_or(&frame.headings[columns[0]][..], |groups| groups.loci[locus]);
            Ok(Coded { facts: Facts::named(name), column: columns[0], rows, genotypes })
        };
        columns.chunks(size).enumerate().map(decode).collect()
    }

    /// A column for each allele, with the copies of it that an individual has.
    pub fn copies(&mut self, alleles: &[(String, String)]) -> Result<Vec<Coded>> {
        let cells: Vec<_> = alleles
            .iter()
            .map(|(locus, allele)| {
                [locus, allele].map(|text| self.frame.texts.cell(text.as_bytes()))
            })
            .collect();
        let loci = Numbering::new(cells.iter().map(|pair| pair[0].into()));
        let mut members = vec![Vec::new(); loci.firsts.len()];
        loci.codes.iter().enumerate().for_each(|(at, &locus)| members[locus as usize].push(at));
        let frame = &*self.frame;
        let decode = |members: &Vec<usize>| {
            let columns: Vec<_> = members.iter().map(|&at| self.parts.loci[at]).collect();
            let rows = frame.number_rows(&columns);
            let genotype = |&row: &usize| {
                let mut genotype = Vec::new();
                for (&at, &column) in
                    members.iter().zip(&columns).filter(|pair| frame.columns[*pair.1][row] != BLANK)
                {
                    let copies = size_in(frame.text(row, column));
                    let copies = copies.ok_or_else(|| {
                        frame.refuse(row, column, "hold whole numbers that are not negative")
                    })?;
                    check_ploidy(copies.saturating_add(genotype.len()))?;
                    genotype.resize(genotype.len() + copies, cells[at][1]);
                }
                Ok(genotype)
            };
            let genotypes = rows.firsts.iter().map(genotype).collect::<Result<_>>()?;
            Ok(Coded {
                facts: Facts::named(&alleles[members[0]].0),
                column: columns[0],
                rows,
                genotypes,
            })
        };
        members.iter().map(decode).collect()
    }
}
