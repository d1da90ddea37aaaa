//! Aligned FASTA. A sequence is a haploid individual, and each site is a locus. The sites of a file
//! are inherited together, so they share a tag.

use std::collections::HashSet;

use super::individuals::{Individuals, check_calls};
use super::labels::label;
use super::missing;
use super::source::{Opened, Options};
use super::text::{Text, TextFile};
use super::wording::quoted;
use super::words::words;
use crate::counts::tally::MISSING;
use crate::{Error, Monitor, Result};

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let mut data = Individuals { ploidy: 1, ..Individuals::default() };
    let mut titles = Text::read(path, monitor, |text| read(text, &mut data))?;
    // A name ends at the first space, unless the map or the other names need the rest.
    let name_in = |title: &String| title.split_whitespace().next().unwrap_or_default().to_owned();
    let names: Vec<_> = titles.iter().map(name_in).collect();
    let is_mapped = options.table.mapped.as_ref().is_some_and(|mapped| mapped.contains(&titles[0]));
    if !is_mapped && names.iter().collect::<HashSet<_>>().len() == names.len() {
        titles = names;
    }
    data.samples.individuals = titles;
    data.samples.layout.push(missing::describe(["-", "?", "N", "other IUPAC codes"]));
    data.tags = std::iter::repeat_n(path.plain_name(), data.loci).collect();
    data.opened(options)
}

/// Returns the sequences' titles.
fn read(text: &mut Text, data: &mut Individuals) -> Result<Vec<String>> {
    let mut codes = [None; 256];
    for (letters, base) in
        [("Aa", "A"), ("Cc", "C"), ("Gg", "G"), ("TtUu", "T"), ("NRYMWSKBDHVXnrymwskbdhvx-?", "")]
    {
        let code = if base.is_empty() { MISSING } else { data.codes.of(base.as_bytes())? };
        letters.bytes().for_each(|letter| codes[usize::from(letter)] = Some(code));
    }
    // Each sequence's title, line and first site.
    let mut sequences = Vec::new();
    while let Some(line) = text.next_line()? {
        match line.bytes {
            [b'>', title @ ..] => sequences.push((label(title), line.number, data.calls.len())),
            [b';', ..] => {}
            _ if sequences.is_empty() => {
                return Err(Error::file("A FASTA file must begin with a line of > and a name."));
            }
            bases => {
                for &letter in words(bases).flatten() {
                    data.calls.push(codes[usize::from(letter)].ok_or_else(|| {
                        Error::file(format!("{} is not a base or a gap.", quoted(&[letter])))
                    })?);
                }
                check_calls(data.calls.len())?;
            }
        }
    }
    let ends = sequences.iter().skip(1).map(|next| next.2).chain([data.calls.len()]);
    data.loci = ends.clone().next().unwrap_or(0);
    for ((title, line, start), end) in sequences.iter().zip(ends) {
        if end - start != data.loci {
            let message = format!(
                "Sequence {} has {} sites, where the first has {}.",
                quoted(title.as_bytes()),
                end - start,
                data.loci
            );
            return Err(text.place(*line).error(message).hint("The sequences must be aligned."));
        }
    }
    if data.loci == 0 {
        return Err(Error::file("The file holds no sequence."));
    }
    Ok(sequences.into_iter().map(|sequence| sequence.0).collect())
}
