//! Stacks' table of haplotypes: a row for each locus, its number of samples, and their calls.
//!
//! A call is two haplotypes with a slash between them. Stacks 1 writes a homozygote's only once,
//! and `consensus` at a locus without SNPs. A haplotype with an `N` is not known, and more than two
//! cannot be a diploid's.

use rustc_hash::FxHashMap;

use super::headings::key_of;
use super::sheet::Sheet;
use crate::counts::tally::{Allele, MISSING};
use crate::formats::assignment::Assignment;
use crate::formats::counted::{Counted, Event, Locus};
use crate::formats::missing;
use crate::formats::source::{Opened, Samples};
use crate::formats::wording::quoted;
use crate::{Monitor, Result};

fn header_of(sheet: &Sheet) -> Option<usize> {
    let is_header = |&row: &usize| {
        key_of(sheet.text(row, 0)).starts_with("catalog") && key_of(sheet.text(row, 1)) == "cnt"
    };
    (0..sheet.rows.len().min(20)).find(is_header)
}

pub fn is_stacks(sheet: &Sheet) -> bool {
    header_of(sheet).is_some()
}

pub fn open(mut sheet: Sheet) -> Result<Opened> {
    let header = header_of(&sheet).ok_or_else(|| {
        sheet
            .place(0)
            .error("Stacks' table must have a header of Catalog Locus ID, Cnt and the samples.")
    })?;
    let width = sheet.rows[header].cells.len();
    sheet.tidy_body(header + 1)?;
    sheet.check_fields(header + 1, width, width)?;
    let mut samples = Samples::of_individuals(
        (2..width).map(|column| sheet.text(header, column).to_owned()).collect(),
    );
    samples.layout.push(missing::describe(["-", "N"]));
    Ok((samples, Box::new(move |assignment, monitor| count(&sheet, header, assignment, monitor))))
}

fn count(
    sheet: &Sheet,
    header: usize,
    assignment: &Assignment,
    monitor: &Monitor,
) -> Result<Counted> {
    let mut counted = Counted::new(assignment)?;
    for row in header + 1..sheet.rows.len() {
        monitor.check()?;
        if sheet.text(row, 0).is_empty() {
            return Err(sheet.place(row).error("The row has no Catalog Locus ID."));
        }
        let (mut alleles, mut numbers, mut slots) = (Vec::new(), FxHashMap::default(), Vec::new());
        for (sample, population) in assignment.of_sample.iter().enumerate() {
            let text = sheet.text(row, 2 + sample);
            let haplotypes: Vec<_> = text.split('/').collect();
            let is_known =
                |haplotype: &str| !matches!(haplotype, "" | "-") && !haplotype.contains('N');
            let is_sequence = |haplotype: &&str| {
                *haplotype == "consensus" || haplotype.bytes().all(|base| b"ACGTN-".contains(&base))
            };
            if !haplotypes.iter().all(is_sequence) {
                return Err(sheet
                    .place(row)
                    .error(format!("{} is not a call of haplotypes.", quoted(text.as_bytes()))));
            }
            let is_usable =
                haplotypes.len() <= 2 && haplotypes.iter().all(|haplotype| is_known(haplotype));
            if !is_usable && population.is_some() && text.contains(['A', 'C', 'G', 'T']) {
                let reason = if haplotypes.len() > 2 {
                    "more than two haplotypes"
                } else {
                    "a haplotype with an unknown base"
                };
                counted.note(Event::Dropped(reason), 1);
            }
            for haplotype in [haplotypes[0], haplotypes[haplotypes.len() - 1]] {
                slots.push(match is_usable {
                    true => *numbers.entry(haplotype).or_insert_with(|| {
                        alleles.push(haplotype);
                        (alleles.len() - 1).min(50_000) as Allele
                    }),
                    false => MISSING,
                });
            }
        }
        let locus = Locus { name: sheet.text(row, 0).as_bytes(), ..Locus::default() };
        counted.add_calls(assignment, locus, alleles, (&mut slots, 2))?;
        counted.settle(assignment)?;
    }
    Ok(counted)
}
