//! The cells of a table of counts, in any layout, as checked counts of each sample.

use rustc_hash::FxHashMap;

use super::coded::Facts;
use super::frame::Frame;
use super::headings::{Heading, key_of};
use super::kinds::{is_bases, phenotype_of};
use super::texts::{Cell, loosely, number_in};
use crate::counts::Numbering;
use crate::formats::assignment::Assignment;
use crate::formats::counted::{Counted, PHENOTYPES};
use crate::formats::missing::{self, MissingCodes};
use crate::formats::source::{Counter, Options, Samples};
use crate::formats::wording::{in_r, quoted};
use crate::{Error, ErrorKind, Monitor, Result};

/// A blank cell.
const NO_COUNT: u32 = u32::MAX;

/// The label of the gene copies that a total leaves over.
const REST: &str = "(rest)";

/// The cells run down the `columns` of counts, one column after another.
pub struct Entries {
    pub columns: Vec<usize>,
    pub sample: Vec<u32>,
    pub locus: Vec<u32>,
    pub allele: Vec<Cell>,
    pub facts: Vec<Facts>,
    pub counts: Vec<u32>,
}

/// The cells of some columns as counts, one column after another.
pub fn counts_in(frame: &Frame, columns: &[usize]) -> Result<Vec<u32>> {
    // The tolerance lets a frequency times its sample size pass.
    let count_of = |text: &str| match number_in(text) {
        _ if matches!(text, "" | "NA") => Some(NO_COUNT),
        Some(number)
            if (number - number.round()).abs() <= 1e-6
                && (0.0..=f64::from(i32::MAX)).contains(&number.round()) =>
        {
            Some(number.round() as u32)
        }
        _ => None,
    };
    let known: Vec<_> = frame.texts.iter().map(count_of).collect();
    let mut counts = Vec::with_capacity(frame.rows() * columns.len());
    for &column in columns {
        for (row, &cell) in frame.columns[column].iter().enumerate() {
            counts.push(known[cell as usize].ok_or_else(|| refuse_count(frame, row, column))?);
        }
    }
    Ok(counts)
}

fn refuse_count(frame: &Frame, row: usize, column: usize) -> Error {
    let number = |row| number_in(frame.text(row, column));
    if number(row).is_some_and(|number| number > f64::from(i32::MAX)) {
        return Error {
            kind: ErrorKind::Limit,
            ..frame.refuse(row, column, "hold counts of at most 2,147,483,647")
        };
    }
    let error = frame.refuse(row, column, "hold whole numbers that are not negative");
    if number(row).is_some()
        && (0..frame.rows()).filter_map(number).all(|share| (0.0..=1.0).contains(&share))
    {
        return error
            .hint("These look like frequencies. Multiply each by its number of gene copies.");
    }
    error
}

/// Which of the alleles' labels mean missing data. With no genotypes to judge by, `0`, `N`, `-` and
/// `*` do where they are unlike the other alleles. A label of totals is refused.
fn codes_among(labels: &[&str], has_bands: bool, options: &Options) -> Result<Vec<bool>> {
    let missing = MissingCodes::of(options);
    let is_doubtful = |label: &str| matches!(label, "0" | "000" | "N" | "n" | "-" | "*");
    let mut others: Vec<_> = labels.to_vec();
    others.retain(|&label| !is_doubtful(label) && label != REST && !missing.includes(label));
    let is_total = |label: &&&str| {
        let key = key_of(label);
        matches!(&key[..], "sum" | "overall")
            || (key.len() > 2 && Heading::of(label) == Heading::Size)
    };
    if let Some(label) = others.iter().find(is_total).filter(|_| !missing.is_complete) {
        let shown = quoted(label.as_bytes());
        return Err(Error::input(format!(
            "{shown} stands among the alleles, but seems to be a total."
        ))
        .hint(format!(
            "To leave it out, give `missing = {}`. If it is an allele, give `missing = NA`.",
            in_r(&[label])
        )));
    }
    let are_all = |fits: &dyn Fn(&str) -> bool| {
        !has_bands && !others.is_empty() && others.iter().all(|label| fits(label))
    };
    let (are_bases, are_lengths) =
        (are_all(&is_bases), are_all(&|label| number_in(label) >= Some(10.0)));
    let is_code = |&label: &&str| {
        missing.includes(label)
            || !missing.is_complete
                && match label {
                    "000" => true,
                    "0" | "N" | "n" => are_bases || are_lengths,
                    "-" | "*" => are_lengths,
                    _ => false,
                }
    };
    Ok(labels.iter().map(is_code).collect())
}

impl Entries {
    fn numbered_with(&self, others: &[u32]) -> Numbering {
        Numbering::new(
            self.locus
                .iter()
                .zip(others)
                .map(|(&locus, &other)| u64::from(locus) << 32 | u64::from(other)),
        )
    }

    /// A blank may only mean that nothing was there to count: in a wide table, a locus that is
    /// blank throughout a sample, or an allele that is blank throughout the samples.
    pub fn check_blanks(&self, frame: &Frame, is_wide: bool, options: &Options) -> Result<()> {
        if options.missing_is_complete || !self.counts.contains(&NO_COUNT) {
            return Ok(());
        }
        let mut is_unexplained: Vec<_> =
            self.counts.iter().map(|&count| count == NO_COUNT).collect();
        for others in [&self.sample, &self.allele].into_iter().filter(|_| is_wide) {
            let groups = self.numbered_with(others);
            let mut is_counted = vec![false; groups.firsts.len()];
            groups
                .codes
                .iter()
                .zip(&self.counts)
                .for_each(|(&group, &count)| is_counted[group as usize] |= count != NO_COUNT);
            is_unexplained
                .iter_mut()
                .zip(&groups.codes)
                .for_each(|(entry, &group)| *entry &= is_counted[group as usize]);
        }
        let Some(entry) = is_unexplained.iter().position(|&is_unexplained| is_unexplained) else {
            return Ok(());
        };
        Err(frame
            .refuse(
                entry % frame.rows(),
                self.columns[entry / frame.rows()],
                "have no missing counts",
            )
            .hint("If a blank means no copies, write 0, or give `missing = NA`."))
    }

    /// Where each locus lists one allele, adds the gene copies that each row's total leaves over.
    /// Beside every allele's count a total says nothing new, but the counts must come near it.
    pub fn use_totals(&mut self, frame: &mut Frame, total: usize) -> Result<()> {
        if self.numbered_with(&self.allele).firsts.len() > self.facts.len() {
            let cells = self.numbered_with(&self.sample);
            let mut sums = vec![0.0; cells.firsts.len()];
            let counts = cells.codes.iter().zip(&self.counts);
            counts.for_each(|(&cell, &count)| sums[cell as usize] += f64::from(count));
            let is_short = |&(&row, &sum): &(&usize, &f64)| {
                number_in(frame.text(row, total)).is_some_and(|all| sum <= all / 2.0)
            };
            let short: Vec<_> = cells.firsts.iter().zip(&sums).filter(is_short).collect();
            if 2 * short.len() > sums.len() {
                return Err(frame
                    .refuse(*short[0].0, total, "be the sum of the counts of a locus")
                    .hint(
                        "List every allele, or the same one allele of a locus in all populations.",
                    ));
            }
            return Ok(());
        }
        for (row, all) in counts_in(frame, &[total])?.into_iter().enumerate() {
            self.counts.push(match self.counts[row] {
                NO_COUNT => NO_COUNT,
                count if count <= all && all != NO_COUNT => all - count,
                _ => return Err(frame.refuse(row, total, "be at least the count")),
            });
        }
        self.allele.resize(self.counts.len(), frame.texts.cell(REST.as_bytes()));
        self.sample.extend_from_within(..);
        self.locus.extend_from_within(..);
        Ok(())
    }

    /// The entries in the order of their loci, and where each locus's begin.
    fn by_locus(&self) -> (Vec<u32>, Vec<usize>) {
        let mut starts = vec![0; self.facts.len() + 1];
        self.locus.iter().for_each(|&locus| starts[locus as usize + 1] += 1);
        (1..starts.len()).for_each(|locus| starts[locus] += starts[locus - 1]);
        let (mut order, mut next) = (vec![0; self.locus.len()], starts.clone());
        for (entry, &locus) in self.locus.iter().enumerate() {
            order[next[locus as usize]] = entry as u32;
            next[locus as usize] += 1;
        }
        (order, starts)
    }

    /// The first entry whose sample, locus and allele an earlier one has, and that earlier one.
    pub fn first_repeat(&self) -> Option<(usize, usize)> {
        let (order, starts) = self.by_locus();
        let mut keys = Vec::new();
        let repeat_in = |range: &[usize]| {
            keys.clear();
            keys.extend(order[range[0]..range[1]].iter().map(|&entry| {
                (self.sample[entry as usize], self.allele[entry as usize], entry as usize)
            }));
            keys.sort_unstable();
            keys.windows(2)
                .filter(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1))
                .map(|pair| (pair[1].2, pair[0].2))
                .min()
        };
        starts.windows(2).filter_map(repeat_in).min()
    }

    /// Makes one allele of 098 and 98, or of a and A, unless some sample lists both.
    fn join_spellings(&mut self, frame: &Frame, alleles: &[Cell]) {
        let (mut firsts, mut changes) = (FxHashMap::default(), FxHashMap::default());
        for &allele in alleles {
            let first = *firsts.entry(loosely(frame.texts.get(allele))).or_insert(allele);
            changes.extend((first != allele).then_some((allele, first)));
        }
        let joined = |allele: &Cell| *changes.get(allele).unwrap_or(allele);
        if changes.is_empty() {
            return;
        }
        // A locus that has only one of the spellings keeps it.
        let mut spellings = FxHashMap::default();
        let spell = |(&locus, allele): (&u32, &Cell)| {
            *spellings.entry((locus, joined(allele))).or_insert(*allele)
        };
        let respelt = self.locus.iter().zip(&self.allele).map(spell).collect();
        let written = std::mem::replace(&mut self.allele, respelt);
        if self.first_repeat().is_some() {
            self.allele = written;
        }
    }

    /// Adds the codes for missing data to the audit, and gives the second step of reading.
    pub fn into_counter(
        mut self,
        frame: Frame,
        samples: &mut Samples,
        options: &Options,
    ) -> Result<Counter> {
        let mut is_allele = vec![false; frame.texts.iter().len()];
        self.allele.iter().for_each(|&allele| is_allele[allele as usize] = true);
        let alleles: Vec<_> =
            (0..).zip(&is_allele).filter(|pair| *pair.1).map(|pair| pair.0).collect();
        let labels: Vec<_> = alleles.iter().map(|&allele| frame.texts.get(allele)).collect();
        let has_bands = self.facts.iter().any(|facts| facts.dominant);
        let mut is_code = vec![false; is_allele.len()];
        for (&allele, code) in alleles.iter().zip(codes_among(&labels, has_bands, options)?) {
            is_code[allele as usize] = code;
        }
        let called: Vec<_> = alleles.into_iter().filter(|&own| !is_code[own as usize]).collect();
        self.join_spellings(&frame, &called);
        let codes: Vec<_> =
            frame.texts.iter().zip(&is_code).filter(|pair| *pair.1).map(|pair| pair.0).collect();
        if !codes.is_empty() {
            samples.layout.push(missing::describe(codes));
        }
        let labels: Vec<_> = frame
            .texts
            .iter()
            .zip(is_code)
            .map(|(label, is_code)| (label.to_owned(), is_code))
            .collect();
        Ok(Box::new(move |assignment, monitor| self.count(&labels, assignment, monitor)))
    }

    /// `labels` has each allele's text, and whether that means missing data.
    fn count(
        &self,
        labels: &[(String, bool)],
        assignment: &Assignment,
        monitor: &Monitor,
    ) -> Result<Counted> {
        let (order, starts) = self.by_locus();
        // The alleles are counted beforehand only if the entries could be too many.
        Frame::check_size(order.len(), assignment.populations).or_else(|_| {
            Frame::check_size(self.numbered_with(&self.allele).firsts.len(), assignment.populations)
        })?;
        let (mut counted, mut numbers, mut alleles) =
            (Counted::new(assignment)?, vec![None; labels.len()], Vec::new());
        for (facts, range) in self.facts.iter().zip(starts.windows(2)) {
            monitor.check()?;
            // An allele of only blanks is none.
            let entries = order[range[0]..range[1]]
                .iter()
                .map(|&entry| entry as usize)
                .filter(|&entry| self.counts[entry] != NO_COUNT);
            let mut kept = Vec::new();
            for allele in entries.clone().map(|entry| self.allele[entry] as usize) {
                if numbers[allele].is_some() {
                    continue;
                }
                let (label, is_code) = &labels[allele];
                alleles.push(allele);
                numbers[allele] = Some(if *is_code {
                    counted.set_aside.push((
                        "allele",
                        format!("{}: {label}", facts.name),
                        "a code for missing data",
                    ));
                    None
                } else if facts.dominant {
                    Some(self.phenotype(facts, label, labels)?)
                } else {
                    kept.push(label);
                    Some(kept.len() - 1)
                });
            }
            if facts.dominant {
                counted.begin_locus(facts.locus(), PHENOTYPES)?;
            } else {
                counted.begin_locus(facts.locus(), kept)?;
            }
            let mut total = 0;
            for entry in entries {
                let (allele, population) = (
                    numbers[self.allele[entry] as usize].flatten(),
                    assignment.of_sample[self.sample[entry] as usize],
                );
                if let (Some(allele), Some(population)) = (allele, population) {
                    counted.tally.add_copies(population, allele as u16, self.counts[entry]);
                    total += u64::from(self.counts[entry]);
                }
            }
            if total > i32::MAX as u64 {
                return Err(Error::limit(
                    "The counts of a locus may add up to at most 2,147,483,647.",
                )
                .at(format!("Locus {} has more.", quoted(facts.name.as_bytes()))));
            }
            alleles.drain(..).for_each(|allele| numbers[allele] = None);
        }
        Ok(counted)
    }

    /// A count out of a total is of the bands that are present, unless its label says otherwise.
    fn phenotype(&self, facts: &Facts, label: &str, labels: &[(String, bool)]) -> Result<usize> {
        let label_of =
            |allele: Option<&Cell>| allele.map_or("", |&allele| &labels[allele as usize].0);
        let counted = phenotype_of(label_of(self.allele.first())).unwrap_or(1);
        match phenotype_of(label) {
            _ if label == REST => Ok(1 - counted),
            None if label_of(self.allele.last()) == REST && label == label_of(self.allele.first()) => Ok(counted),
            phenotype => phenotype.ok_or_else(|| {
                let [name, label] = [&facts.name[..], label].map(|text| quoted(text.as_bytes()));
                Error::input("The alleles of a dominant locus must be \"absent\" and \"present\", or 0 and 1.")
                    .at(format!("Locus {name} has {label}."))
            }),
        }
    }
}
