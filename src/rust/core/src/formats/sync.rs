//! PoPoolation's sync files. A line has a chromosome, a position and the reference base, then each
//! pool's reads of A, T, C, G, N and a deletion. The last two are no alleles.

use super::assignment::Assignment;
use super::counted::{Counted, Locus};
use super::labels::label;
use super::source::{Opened, Options, Samples};
use super::text::{Text, TextFile};
use super::wording::{quoted, wrong_number};
use super::words::{count, words};
use crate::{Error, Monitor, Result};

const BASES: [&str; 4] = ["A", "T", "C", "G"];

pub fn is_pool(word: &[u8]) -> bool {
    word.split(|&byte| byte == b':').count() == 6
        && word.iter().all(|byte| b"0123456789.:".contains(byte))
}

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    if !options.pooled {
        return Err(Error::input("A sync file holds reads, so the pools' sizes are needed.")
            .hint("Give `pool_size`, the number of individuals in each pool."));
    }
    let pools = Text::read(path, monitor, read_names)?;
    let mut samples = Samples::of_populations(pools);
    samples.layout.push((
        "Layout",
        "reads of A, T, C and G; those of N and of deletions are left out".into(),
    ));
    let (path, least) = (path.clone(), options.min_depth.unwrap_or(0.0));
    let counter = move |assignment: &Assignment, monitor: &Monitor| {
        let mut counted = Counted::new(assignment)?;
        Text::read(&path, monitor, |text| {
            let parse = |part: &mut Counted, line: super::text::Line| {
                read_site(line.bytes, least, assignment, part)
            };
            text.parse_rest(
                || Counted::new(assignment),
                parse,
                |part| counted.append(part, assignment),
            )
        })?;
        Ok(counted)
    };
    Ok((samples, Box::new(counter)))
}

fn is_header(line: &[u8]) -> bool {
    line.starts_with(b"#") || words(line).nth(1).is_some_and(|word| word.starts_with(b"pos"))
}

/// Some programs add a header that names the pools. Otherwise they are numbered.
fn read_names(text: &mut Text) -> Result<Vec<String>> {
    let mut names = Vec::new();
    loop {
        let line = text.require_line("its first site")?.bytes;
        let columns = words(line).skip(3);
        if is_header(line) {
            names = columns.map(label).collect();
        } else if columns.clone().count() == names.len() && !names.is_empty() {
            return Ok(names);
        } else {
            return Ok((1..=columns.count().max(1)).map(|number| number.to_string()).collect());
        }
    }
}

fn read_site(line: &[u8], least: f64, assignment: &Assignment, part: &mut Counted) -> Result<()> {
    let columns: Vec<_> = words(line).collect();
    if is_header(line) {
        return Ok(());
    } else if columns.len() != 3 + assignment.of_sample.len() {
        return Err(wrong_number(columns.len(), 3 + assignment.of_sample.len(), "columns"));
    }
    let mut pools = Vec::with_capacity(assignment.of_sample.len());
    for (&word, population) in columns[3..].iter().zip(&assignment.of_sample) {
        if !is_pool(word) || word.ends_with(b":") {
            return Err(Error::file(format!("{} is not six counts of reads.", quoted(word))));
        }
        let mut reads = [0; BASES.len()];
        for (reads, word) in reads.iter_mut().zip(word.split(|&byte| byte == b':')) {
            *reads = if word == b"." { 0 } else { count(word)? };
        }
        let depth: f64 = reads.iter().copied().map(f64::from).sum();
        if depth < least && depth > 0.0 && population.is_some() {
            part.note(super::variants::TOO_SHALLOW, 1);
        }
        pools.push(if depth < least || population.is_none() { [0; BASES.len()] } else { reads });
    }
    let seen: Vec<_> =
        (0..BASES.len()).filter(|&base| pools.iter().any(|reads| reads[base] > 0)).collect();
    let (name, position) =
        ([columns[0], b":", columns[1]].concat(), Some(count(columns[1])?.into()));
    let locus = Locus { name: &name, chromosome: columns[0], position, ..Locus::default() };
    part.begin_locus(locus, seen.iter().map(|&base| BASES[base]))?;
    for (reads, &population) in pools.iter().zip(&assignment.of_sample) {
        part.add_copies(population, &seen.iter().map(|&base| reads[base]).collect::<Vec<_>>());
    }
    Ok(())
}
