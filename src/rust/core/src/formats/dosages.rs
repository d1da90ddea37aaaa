//! Matrices of dosages with a row for each individual: vcftools' 012 files, bare matrices such as
//! BayeScan's, and adegenet's genlight.

use super::assignment::Assignment;
use super::counted::{Counted, Locus, PHENOTYPES};
use super::individuals::check_calls;
use super::labels::{Labels, label};
use super::missing::{self, MissingCodes};
use super::source::{Opened, Options, Samples};
use super::text::{Text, TextFile, file_name};
use super::wording::{quoted, wrong_number};
use super::words::{bare, count, words};
use crate::counts::calls::NO_COPY;
use crate::counts::tally::{Allele, MISSING};
use crate::{Error, Monitor, Result};

/// The lists of the loci may be empty.
#[derive(Default)]
pub struct Dosages {
    pub samples: Samples,
    /// The copies of the second allele, by individual and then locus. [`Self::UNKNOWN`] is missing.
    pub matrix: Vec<u8>,
    pub ploidies: Vec<usize>,
    pub names: Labels,
    pub chromosomes: Labels,
    pub positions: Vec<f64>,
    /// Two for each locus.
    pub alleles: Labels,
    pub dominant: bool,
}

impl Dosages {
    pub const UNKNOWN: u8 = u8::MAX;

    pub(super) fn opened(mut self) -> Result<Opened> {
        let loci = self.matrix.len().checked_div(self.ploidies.len()).filter(|&loci| loci > 0);
        let loci = loci.ok_or_else(|| Error::file("The data hold no genotypes."))?;
        for (individual, (row, &ploidy)) in self.matrix.chunks(loci).zip(&self.ploidies).enumerate()
        {
            if row.iter().any(|&dosage| dosage != Self::UNKNOWN && usize::from(dosage) > ploidy) {
                return Err(Error::input(format!(
                    "Individual {} has more copies than its ploidy, {ploidy}.",
                    individual + 1
                )));
            }
        }
        let samples = Samples { are_individuals: true, ..std::mem::take(&mut self.samples) };
        Ok((samples, Box::new(move |assignment, monitor| self.count(loci, assignment, monitor))))
    }

    fn count(&self, loci: usize, assignment: &Assignment, monitor: &Monitor) -> Result<Counted> {
        monitor.begin(loci as u64);
        let copies = self.ploidies.iter().copied().max().unwrap_or(1);
        let (mut counted, mut slots) = (Counted::new(assignment)?, Vec::new());
        for locus in 0..loci {
            slots.clear();
            for (&dosage, &ploidy) in self.matrix[locus..].iter().step_by(loci).zip(&self.ploidies)
            {
                slots.extend((0..copies).map(|copy| match dosage {
                    Self::UNKNOWN => MISSING,
                    _ if copy >= ploidy => NO_COPY,
                    _ => Allele::from(copy < dosage.into()),
                }));
            }
            let about = Locus {
                name: self.names.or_empty(locus),
                chromosome: self.chromosomes.or_empty(locus),
                position: self.positions.get(locus).copied(),
                dominant: self.dominant,
                ..Locus::default()
            };
            let alleles = match [0, 1].map(|allele| self.alleles.or_empty(2 * locus + allele)) {
                _ if self.dominant => PHENOTYPES.map(str::as_bytes),
                [first, second] if first == second || first.is_empty() || second.is_empty() => {
                    [&b"0"[..], b"1"]
                }
                alleles => alleles,
            };
            counted.add_calls(assignment, about, alleles, (&mut slots, copies))?;
            counted.settle(assignment)?;
            monitor.advance(1)?;
        }
        Ok(counted)
    }

    /// Reads the rows, and returns the first `leading` words of each.
    fn read(
        &mut self,
        text: &mut Text,
        leading: usize,
        options: &Options,
    ) -> Result<Vec<Vec<String>>> {
        let (ploidy, missing) = (options.ploidy.unwrap_or(2).min(100), MissingCodes::of(options));
        let (mut labels, mut width, mut codes) = (Vec::new(), None, Vec::new());
        while let Some(line) = text.next_line()? {
            let mut words = words(line.bytes).map(bare);
            labels.push(words.by_ref().take(leading).map(label).collect::<Vec<_>>());
            let before = self.matrix.len();
            for word in words {
                self.matrix.push(match word {
                    &[digit @ b'0'..=b'8'] if usize::from(digit - b'0') <= ploidy => digit - b'0',
                    _ if codes.iter().any(|code| code == word) => Self::UNKNOWN,
                    _ if missing.includes(&label(word)) || (word == b"9" && ploidy < 9) => {
                        codes.push(word.to_vec());
                        Self::UNKNOWN
                    }
                    _ => count(word).ok().filter(|&dosage| dosage as usize <= ploidy).ok_or_else(
                        || {
                            Error::file(format!(
                                "{} is not a number of copies from 0 to {ploidy}.",
                                quoted(word)
                            ))
                            .hint("Give the `ploidy`, or the code as `missing`.")
                        },
                    )? as u8,
                });
            }
            let found = labels[labels.len() - 1].len() + self.matrix.len() - before;
            let wanted = *width.get_or_insert(found.max(leading + 1));
            if found != wanted {
                return Err(wrong_number(found, wanted, "columns"));
            }
            check_calls(self.matrix.len())?;
            self.ploidies.push(ploidy);
        }
        if labels.is_empty() {
            return Err(Error::file("The file holds no individuals."));
        }
        self.samples.layout.push(missing::describe(codes));
        Ok(labels)
    }
}

/// A row is an individual's name, its population, and its dosages.
pub fn open_matrix(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let (has_names, mut data) = (options.id_column.unwrap_or(true), Dosages::default());
    let has_populations = options.population_column.unwrap_or(true);
    let leading =
        usize::from(has_names) + usize::from(has_populations) + options.extra_columns.unwrap_or(0);
    let labels = Text::read(path, monitor, |text| data.read(text, leading, options))?;
    let column = |at: usize| labels.iter().map(|row| row[at].clone()).collect::<Vec<_>>();
    data.samples.individuals =
        if has_names { column(0) } else { (1..=labels.len()).map(|row| row.to_string()).collect() };
    if has_populations {
        let populations = column(usize::from(has_names));
        let could_be_dosages = populations
            .iter()
            .all(|name| matches!(&name[..], "0" | "1" | "2" | "9" | "-9" | "-1" | "NA"));
        if options.population_column.is_none()
            && could_be_dosages
            && (!populations.is_sorted() || populations[0] != "1")
        {
            return Err(Error::input(
                "It is not clear whether the first column of numbers holds populations or dosages.",
            )
            .hint("Give `population_column`, TRUE or FALSE."));
        }
        data.samples.populations = populations;
    }
    data.opened()
}

/// A row is its number from 0 and its dosages. Two lists beside the file name its rows and columns.
pub fn open_012(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let mut data = Dosages::default();
    let rows = Text::read(path, monitor, |text| data.read(text, 1, options))?.len();
    let mut read_list = |ending: &str, wanted: usize, things: &str| {
        let name = format!("{}.{ending}", path.plain_name());
        let list = path.companion(&name).ok_or_else(|| {
            Error::file(format!(
                "'{name}' must be beside '{}', as vcftools writes it.",
                file_name(path)
            ))
        })?;
        Text::read(&list, monitor, |text| {
            let mut lines = 0;
            while let Some(line) = text.next_line()? {
                match (ending, &words(line.bytes).collect::<Vec<_>>()[..]) {
                    ("indv", _) => data.samples.individuals.push(label(line.bytes)),
                    (_, &[chromosome, position]) => {
                        data.names.push(&[chromosome, b":", position].concat());
                        data.chromosomes.push(chromosome);
                        data.positions.push(count(position)?.into());
                    }
                    (_, columns) => return Err(wrong_number(columns.len(), 2, "columns")),
                }
                lines += 1;
            }
            if lines == wanted { Ok(()) } else { Err(wrong_number(lines, wanted, things)) }
        })
    };
    let loci = data.matrix.len() / rows;
    read_list("indv", rows, "individuals")?;
    read_list("pos", loci, "positions")?;
    data.opened()
}
