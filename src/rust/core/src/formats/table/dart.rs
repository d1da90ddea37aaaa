//! The reports of Diversity Arrays Technology: a row or two for each marker, and after the markers'
//! descriptions a column for each sample. Above the header, a `*` marks each column of descriptions.
//!
//! With two rows for a SNP, each tells whether an allele is present. With one, 0 and 1 are the
//! homozygotes of the reference and of the other allele, and 2 is the heterozygote. SilicoDArT
//! scores the presence of a fragment. A dash is missing.

use super::headings::key_of;
use super::sheet::Sheet;
use super::texts::{BLANK, number_in};
use crate::counts::calls::TWO_BIT_CALLS;
use crate::counts::tally::{Allele, MISSING};
use crate::formats::assignment::Assignment;
use crate::formats::counted::{Counted, Locus, PHENOTYPES};
use crate::formats::missing;
use crate::formats::source::{Opened, Samples};
use crate::formats::wording::quoted;
use crate::{Monitor, Result};

fn header_of(sheet: &Sheet) -> Option<usize> {
    let is_header = |&row: &usize| {
        let has = |key: &str| (0..40).any(|column| key_of(sheet.text(row, column)) == key);
        let is_starred = row > 0 && sheet.text(row - 1, 0) == "*" && sheet.text(row, 0) != "*";
        let signs = [is_starred, has("callrate"), has("alleleid") || has("cloneid")];
        signs.into_iter().filter(|&sign| sign).count() >= 2
    };
    (0..sheet.rows.len().min(20)).find(is_header)
}

pub fn is_dart(sheet: &Sheet) -> bool {
    header_of(sheet).is_some()
}

fn tag_of(sheet: &Sheet, row: usize) -> &str {
    sheet.text(row, 0).split('|').next().unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq)]
enum Coding {
    TwoRows,
    OneRow,
    Presence,
}

struct Report {
    sheet: Sheet,
    header: usize,
    /// The first column of samples.
    first: usize,
    coding: Coding,
    /// The columns of the SNP, and of the chromosome and the position in a reference genome.
    snp: Option<usize>,
    place: Option<(usize, usize)>,
}

pub fn open(mut sheet: Sheet) -> Result<Opened> {
    let header = header_of(&sheet).ok_or_else(|| {
        sheet
            .place(0)
            .error("A DArT report must have a header that begins with AlleleID or CloneID.")
    })?;
    let keys: Vec<_> =
        sheet.rows[header].cells.iter().map(|&cell| key_of(sheet.texts.get(cell))).collect();
    let last_known = keys.iter().rposition(|key| matches!(&key[..], "repavg" | "reproducibility"));
    let last_starred = header
        .checked_sub(1)
        .and_then(|row| (0..keys.len()).rposition(|column| sheet.text(row, column) == "*"));
    let first =
        last_known.max(last_starred).map(|last| last + 1).filter(|&first| first < keys.len());
    let first = first.ok_or_else(|| {
        sheet
            .place(header)
            .error("The samples must follow RepAvg, Reproducibility or the columns marked with *.")
    })?;
    sheet.tidy_body(header + 1)?;
    sheet.check_fields(header + 1, keys.len(), keys.len())?;
    let find = |fits: fn(&str) -> bool| keys[..first].iter().position(|key| fits(key));
    let snp = find(|key| key == "snp");
    let position =
        find(|key| key.starts_with("chrompossnp")).or(find(|key| key.starts_with("chrompos")));
    let place = find(|key| key.starts_with("chrom") && !key.starts_with("chrompos")).zip(position);
    // The reference allele's row has no SNP.
    let coding = match snp {
        Some(snp) if sheet.rows.get(header + 1).is_some_and(|row| row.get(snp) == BLANK) => {
            Coding::TwoRows
        }
        None if find(|key| key == "snpposition").is_none() => Coding::Presence,
        _ => Coding::OneRow,
    };
    let body = header + 1..sheet.rows.len();
    let is_paired = |row: usize| tag_of(&sheet, row) == tag_of(&sheet, row + 1);
    let has_heterozygote =
        |row: usize| (first..keys.len()).any(|column| sheet.text(row, column) == "2");
    if coding != Coding::TwoRows
        && !body.is_empty()
        && body.len() % 2 == 0
        && body.clone().step_by(2).all(is_paired)
        && !body.clone().any(has_heterozygote)
    {
        return Err(sheet.place(body.start).error(
            "The rows come in pairs, as in a report with two rows for each SNP. Such a report must \
             have the column SNP, which is empty in the first row of a pair.",
        ));
    }
    let mut samples = Samples::of_individuals(
        (first..keys.len()).map(|column| sheet.text(header, column).to_owned()).collect(),
    );
    let layout =
        ["SNPs in two rows each", "SNPs in one row each", "SilicoDArT presence and absence"]
            [coding as usize];
    samples.layout = vec![("Layout", layout.into()), missing::describe(["-"])];
    let report = Report { sheet, header, first, coding, snp, place };
    Ok((samples, Box::new(move |assignment, monitor| report.count(assignment, monitor))))
}

impl Report {
    /// A row's scores, from 0 to `most`, or [`MISSING`].
    fn scores(&self, row: usize, most: Allele) -> Result<Vec<Allele>> {
        let score = |column| {
            match self.sheet.text(row, column).as_bytes() {
            b"" | b"-" | b"NA" => Ok(MISSING),
            &[digit @ b'0'..=b'2'] if Allele::from(digit - b'0') <= most => Ok(Allele::from(digit - b'0')),
            other => Err(self
                .sheet
                .place(row)
                .error(format!("{} is not a score from 0 to {most}.", quoted(other)))
                .hint("Reports of read counts are not read. Give the report of SNPs or of SilicoDArT.")),
        }
        };
        (self.first..self.sheet.rows[self.header].cells.len()).map(score).collect()
    }

    fn count(&self, assignment: &Assignment, monitor: &Monitor) -> Result<Counted> {
        let (sheet, mut counted) = (&self.sheet, Counted::new(assignment)?);
        let step = 1 + usize::from(self.coding == Coding::TwoRows);
        let tag_of = |row| tag_of(sheet, row);
        for row in (self.header + 1..sheet.rows.len()).step_by(step) {
            monitor.check()?;
            let last = row + step - 1;
            let snp = self.snp.map_or("", |column| sheet.text(last, column));
            if step == 2
                && (tag_of(row) != tag_of(last)
                    || snp.is_empty()
                    || self.snp.is_some_and(|column| !sheet.text(row, column).is_empty()))
            {
                return Err(sheet.place(row).error(
                    "A SNP must have a row for its reference allele, and then one for the other.",
                ));
            }
            // A marker that was not aligned has position 0.
            let place = self.place.map(|(chromosome, position)| {
                (sheet.text(row, chromosome), number_in(sheet.text(row, position)))
            });
            let (chromosome, position) = place
                .filter(|place| !place.0.is_empty() && place.1 > Some(0.0))
                .unwrap_or_default();
            let [name, chromosome, tag] =
                [sheet.text(last, 0), chromosome, tag_of(row)].map(str::as_bytes);
            let locus = Locus {
                name,
                chromosome,
                position,
                tag,
                dominant: self.coding == Coding::Presence,
                haploid: false,
            };
            let bases = snp.rsplit(':').next().and_then(|bases| bases.split_once('>'));
            let alleles = bases
                .filter(|pair| pair.0 != pair.1 && !pair.0.is_empty() && !pair.1.is_empty())
                .map_or(["0", "1"], Into::into);
            let call = |code: usize| TWO_BIT_CALLS[code];
            let mut slots: Vec<_> = match self.coding {
                Coding::Presence => self.scores(row, 1)?,
                Coding::OneRow => self
                    .scores(row, 2)?
                    .into_iter()
                    .flat_map(|score| call([0, 3, 2].get(usize::from(score)).copied().unwrap_or(1)))
                    .collect(),
                Coding::TwoRows => {
                    let code = |pair| match pair {
                        (1, 0) => 0,
                        (1, 1) => 2,
                        (0, 1) => 3,
                        _ => 1,
                    };
                    self.scores(row, 1)?
                        .into_iter()
                        .zip(self.scores(last, 1)?)
                        .map(code)
                        .flat_map(call)
                        .collect()
                }
            };
            let (alleles, copies) = if locus.dominant { (PHENOTYPES, 1) } else { (alleles, 2) };
            counted.add_calls(assignment, locus, alleles, (&mut slots, copies))?;
            counted.settle(assignment)?;
        }
        Ok(counted)
    }
}
