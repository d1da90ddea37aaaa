//! BAPS: a row for each gene copy of each individual, ending with the number of its group.
//! A negative allele is missing.

use std::collections::BTreeMap;

use super::individuals::{Code, Individuals, check_calls, interleave};
use super::source::{Opened, Options};
use super::text::{Text, TextFile};
use super::wording::{quoted, wrong_number};
use super::words::{integer, whole, words};
use crate::counts::tally::MISSING;
use crate::{Error, Monitor, Result};

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    Text::read(path, monitor, |text| read(text, options.ploidy)?.opened(options))
}

fn read(text: &mut Text, ploidy: Option<usize>) -> Result<Individuals> {
    let mut data = Individuals::default();
    // Each group's rows, end to end, and its last line.
    let mut groups: BTreeMap<u64, (Vec<Code>, u64)> = BTreeMap::new();
    let mut copies = 0;
    while let Some(line) = text.next_line()? {
        let mut words = words(line.bytes);
        let last = words.next_back().unwrap_or_default();
        let group = whole(last).filter(|&group| group > 0).ok_or_else(|| {
            Error::file(format!("A row must end with its group's number, not {}.", quoted(last)))
        })?;
        let (rows, last_line) = groups.entry(group).or_default();
        let before = rows.len();
        for word in words {
            rows.push(match integer(word) {
                Some(..0) => MISSING,
                Some(_) => data.codes.of(word)?,
                None => return Err(Error::file(format!("{} is not an allele.", quoted(word)))),
            });
        }
        let loci = rows.len() - before;
        if copies == 0 {
            data.loci = loci.max(1);
        }
        if loci != data.loci {
            return Err(wrong_number(loci + 1, data.loci + 1, "columns"));
        }
        (*last_line, copies) = (line.number, copies + loci);
        check_calls(copies)?;
    }
    // Haploids that are paired by mistake show no inbreeding, which does no harm. Inbred diploids
    // that are left unpaired inflate F_ST.
    let pair_up = groups.values().all(|(rows, _)| rows.len() % (2 * data.loci) == 0);
    data.ploidy = ploidy.unwrap_or(1 + usize::from(pair_up));
    if ploidy.is_none() {
        let rows = if pair_up { "pair of rows is a diploid" } else { "row is a haploid" };
        data.samples.notes.push(format!("Each {rows} individual, unless `ploidy` says otherwise."));
    }
    for (group, (rows, last_line)) in groups {
        if rows.len() % (data.ploidy * data.loci) != 0 {
            let message = format!("The rows of group {group} are no multiple of `ploidy`.");
            return Err(text.place(last_line).error(message));
        }
        for individual in rows.chunks(data.ploidy * data.loci) {
            interleave(&mut data.calls, &individual.chunks(data.loci).collect::<Vec<_>>());
            data.samples.populations.push(group.to_string());
        }
    }
    Ok(data)
}
