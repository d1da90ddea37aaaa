//! TreeMix and BayPass: a line for each SNP, with two counts for each population.

use std::collections::HashSet;

use super::assignment::Assignment;
use super::counted::{Counted, Locus};
use super::labels::label;
use super::source::{Opened, Options, Samples};
use super::text::{Text, TextFile, file_name};
use super::wording::{quoted, wrong_number};
use super::words::{bare, count, split_once, words};
use crate::{Error, Monitor, Result};

/// TreeMix names its populations in a header, and joins each pair of counts with a comma.
pub fn open_treemix(path: &TextFile, _: &Options, monitor: &Monitor) -> Result<Opened> {
    let populations = Text::read(path, monitor, treemix_header)?;
    let read_pairs = |line: &[u8], counts: &mut Vec<u32>| {
        for pair in words(line) {
            let malformed = || Error::file(format!("{} is not two counts.", quoted(pair)));
            let (first, second) = split_once(bare(pair), b',').ok_or_else(malformed)?;
            counts.extend([count(first)?, count(second)?]);
        }
        Ok(())
    };
    Ok(opened(path, populations, |text| treemix_header(text).map(drop), read_pairs))
}

fn treemix_header(text: &mut Text) -> Result<Vec<String>> {
    loop {
        let line = text.require_line("the names of its populations")?.bytes;
        if line.starts_with(b"#") {
            continue;
        }
        let mut seen = HashSet::new();
        return match words(line).map(bare).find(|&name| name.contains(&b',') || !seen.insert(name))
        {
            Some(name) => Err(Error::file(format!(
                "The header must name each population once, but it has {}.",
                quoted(name)
            ))),
            None => Ok(words(line).map(bare).map(label).collect()),
        };
    }
}

/// BayPass's counts have no header, so its users keep names in lists of the same stem.
pub fn open_baypass(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let columns = Text::read(path, monitor, |text| {
        match words(text.require_line("its first SNP")?.bytes).count() {
            odd if odd % 2 == 1 => Err(Error::file(format!(
                "There must be two counts for each population, but the line has {odd}."
            ))),
            even => Ok(even),
        }
    })?;
    let of_populations = |endings: &[&str]| {
        let Some((name, lines)) = list_beside(path, endings, monitor)? else { return Ok(None) };
        let entries: Vec<_> = match &lines[..] {
            [line] => words(line).map(bare).map(label).collect(),
            _ => lines.iter().filter_map(|line| words(line).next()).map(bare).map(label).collect(),
        };
        check_list(&name, entries.len(), columns / 2, "populations").map(|()| Some(entries))
    };
    let numbered = || (1..=columns / 2).map(|number| number.to_string()).collect();
    let populations = of_populations(&["pop", "popnames", "poolnames"])?.unwrap_or_else(numbered);
    let read_counts = |line: &[u8], counts: &mut Vec<u32>| {
        words(line).try_for_each(|word| count(word).map(|copies| counts.push(copies)))
    };
    let (mut samples, counter) = opened(path, populations, |_| Ok(()), read_counts);
    for size in of_populations(&["poolsize"])?.into_iter().flatten().filter(|_| !options.pooled) {
        let copies = count(size.as_bytes()).ok().filter(|&copies| copies > 0);
        let wrong =
            || Error::file(format!("{} is not the size of a pool.", quoted(size.as_bytes())));
        samples.pool_copies.push(copies.ok_or_else(wrong)?.into());
    }
    let snps = list_beside(path, &["snp", "snpdet"], monitor)?;
    let named = move |assignment: &Assignment, monitor: &Monitor| {
        let mut counted = counter(assignment, monitor)?;
        if let Some((name, lines)) = &snps {
            check_list(name, lines.len(), counted.names.count(), "SNPs")?;
            name_snps(&mut counted, lines);
        }
        Ok(counted)
    };
    Ok((samples, Box::new(named)))
}

/// poolfstat exports both reads and gene copies under this name, and only reads have pools' sizes.
pub fn open_poolfstat(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let opened = open_baypass(path, options, monitor)?;
    if opened.0.pool_copies.is_empty() && !options.pooled {
        return Err(Error::input("It is not clear whether the file holds reads or gene copies: no poolsize file is beside it.")
            .hint("For reads, give `pool_size`. For gene copies, give `format = \"baypass\"`."));
    }
    Ok(opened)
}

/// The name and the lines of the list that has one of the `endings` in place of the file's own.
/// poolfstat's parts, such as `genobaypass.sub1`, share one list of pools.
fn list_beside(
    path: &TextFile,
    endings: &[&str],
    monitor: &Monitor,
) -> Result<Option<(String, Vec<Vec<u8>>)>> {
    let name = path.plain_name();
    let names = endings.iter().map(|ending| match name.rsplit_once("genobaypass") {
        Some((start, part)) if ending.starts_with("snp") => format!("{start}{ending}{part}"),
        Some((start, _)) => format!("{start}{ending}"),
        None => format!("{}.{ending}", name.rsplit_once('.').map_or(&name[..], |pair| pair.0)),
    });
    let Some(list) = names.filter(|other| *other != name).find_map(|name| path.companion(&name))
    else {
        return Ok(None);
    };
    Text::read(&list, monitor, |text| {
        let mut lines = Vec::new();
        while let Some(line) = text.next_line()? {
            lines.push(line.bytes.to_vec());
        }
        Ok(Some((file_name(&list), lines)))
    })
}

fn check_list(name: &str, found: usize, wanted: usize, things: &str) -> Result<()> {
    if found != wanted {
        return Err(Error::file(format!(
            "'{name}' must have an entry for each of the {wanted} {things}, not {found}."
        )));
    }
    Ok(())
}

/// A line is a name, or a chromosome and a position, which the two alleles may follow.
fn name_snps(counted: &mut Counted, lines: &[Vec<u8>]) {
    let rows: Vec<Vec<_>> = lines
        .iter()
        .map(|line| {
            line.split(|byte| b" \t,;".contains(byte))
                .map(bare)
                .filter(|word| !word.is_empty())
                .collect()
        })
        .collect();
    let Some(positions) = rows.iter().map(|row| count(row.get(1)?).ok().map(f64::from)).collect()
    else {
        counted.names = rows.iter().map(|row| row.first().copied().unwrap_or_default()).collect();
        return;
    };
    counted.positions = positions;
    counted.chromosomes = rows.iter().map(|row| row[0]).collect();
    counted.names = rows.iter().map(|row| [row[0], b":", row[1]].concat()).collect();
    if rows.iter().all(|row| row.len() == 4 && row[2] != row[3]) {
        counted.alleles = rows.iter().flat_map(|row| &row[2..]).collect();
    }
}

fn opened(
    path: &TextFile,
    populations: Vec<String>,
    skip_header: fn(&mut Text) -> Result<()>,
    read_counts: fn(&[u8], &mut Vec<u32>) -> Result<()>,
) -> Opened {
    let path = path.to_owned();
    let counter = move |assignment: &Assignment, monitor: &Monitor| {
        let mut counted = Counted::new(assignment)?;
        Text::read(&path, monitor, |text| {
            skip_header(text)?;
            text.parse_rest(
                || Ok((Counted::new(assignment)?, Vec::new())),
                |(part, counts), line| {
                    counts.clear();
                    read_counts(line.bytes, counts)?;
                    if counts.len() != 2 * assignment.of_sample.len() {
                        return Err(wrong_number(
                            counts.len(),
                            2 * assignment.of_sample.len(),
                            "counts",
                        ));
                    }
                    part.begin_locus(Locus::default(), ["1", "2"])?;
                    for (&population, copies) in
                        assignment.of_sample.iter().zip(counts.chunks_exact(2))
                    {
                        part.add_copies(population, copies);
                    }
                    Ok(())
                },
                |(part, _)| counted.append(part, assignment),
            )
        })?;
        Ok(counted)
    };
    (Samples::of_populations(populations), Box::new(counter))
}
