//! A table's loci as distinct genotypes, whose labels are then told from codes for missing data.

use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::kinds::{is_bases, phenotype_of};
use super::roles::Roles;
use super::texts::{BLANK, Cell, Texts, number_in, without_padding};
use crate::counts::Numbering;
use crate::counts::calls::NO_COPY;
use crate::counts::tally::{Allele, MISSING};
use crate::formats::assignment::Assignment;
use crate::formats::counted::{Counted, Locus, PHENOTYPES};
use crate::formats::missing::{MissingCodes, ZeroEvidence, is_nines, stray_hint};
use crate::formats::wording::quoted;
use crate::formats::words::integer;
use crate::{Error, Monitor, Result};

/// What a table says of a locus beside its data.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub name: String,
    pub chromosome: String,
    pub position: Option<f64>,
    pub tag: String,
    pub dominant: bool,
}

impl Facts {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// The facts of each of the `loci` in a table with a column of them.
    pub fn in_rows(
        frame: &Frame,
        roles: &Roles,
        column: usize,
        loci: &Numbering,
    ) -> Result<Vec<Self>> {
        let mut facts: Vec<_> =
            loci.firsts.iter().map(|&row| Self::named(frame.text(row, column))).collect();
        for role in ["chromosome", "position", "tag", "dominant"] {
            let Some(column) = roles.get(role) else { continue };
            // A column of this name may as well hold the individuals' tags.
            let cells = match frame.constant_within(column, loci, "locus") {
                Err(_) if role == "tag" => continue,
                cells => cells?,
            };
            for ((fact, cell), &row) in facts.iter_mut().zip(cells).zip(&loci.firsts) {
                let text = frame.texts.get(cell);
                let refuse = |wanted| frame.refuse(row, column, wanted);
                match role {
                    "chromosome" => fact.chromosome = text.to_owned(),
                    "tag" => fact.tag = text.to_owned(),
                    "position" if matches!(text, "" | "NA") => {}
                    "position" => {
                        fact.position = Some(number_in(text).ok_or_else(|| refuse("hold numbers"))?)
                    }
                    _ => {
                        fact.dominant =
                            phenotype_of(text).ok_or_else(|| refuse("be TRUE or FALSE"))? == 1
                    }
                }
            }
        }
        Ok(facts)
    }

    pub fn locus(&self) -> Locus<'_> {
        let [name, chromosome, tag] =
            [&self.name, &self.chromosome, &self.tag].map(String::as_bytes);
        Locus {
            name,
            chromosome,
            tag,
            position: self.position,
            dominant: self.dominant,
            haploid: false,
        }
    }
}

/// One locus of a table of genotypes.
pub struct Coded {
    pub facts: Facts,
    /// The first of its columns.
    pub column: usize,
    /// Each row's genotype.
    pub rows: Numbering,
    /// The labels of each genotype's alleles, as they were written. [`BLANK`] is a missing one.
    pub genotypes: Vec<Vec<Cell>>,
}

impl Coded {
    /// Each genotype with the number of its carriers.
    pub fn carried(&self) -> impl Iterator<Item = (&[Cell], u64)> {
        let mut carriers = vec![0; self.genotypes.len()];
        self.rows.codes.iter().for_each(|&code| carriers[code as usize] += 1);
        self.genotypes.iter().map(Vec::as_slice).zip(carriers)
    }
}

fn is_heterozygous(genotype: &[Cell]) -> bool {
    let mut called = genotype.iter().filter(|&&allele| allele != BLANK);
    called.next().is_some_and(|first| called.any(|allele| allele != first))
}

/// The distinct alleles of all the loci, apart from [`BLANK`].
fn alleles_of(loci: &[Coded], texts: &Texts) -> Vec<Cell> {
    let mut is_seen = vec![false; texts.iter().len()];
    loci.iter()
        .flat_map(|locus| &locus.genotypes)
        .flatten()
        .for_each(|&allele| is_seen[allele as usize] = true);
    (1..is_seen.len() as Cell).filter(|&allele| is_seen[allele as usize]).collect()
}

fn relabel(loci: &mut [Coded], changes: &FxHashMap<Cell, Cell>) {
    for allele in loci.iter_mut().flat_map(|locus| &mut locus.genotypes).flatten() {
        *allele = changes.get(allele).copied().unwrap_or(*allele);
    }
}

/// The heterozygotes that have an allele, and those that lack it.
fn heterozygotes_of(loci: &[Coded], allele: Cell) -> (u64, u64) {
    let carried = loci.iter().flat_map(Coded::carried).filter(|pair| is_heterozygous(pair.0));
    carried.fold((0, 0), |(with, without), (genotype, carriers)| {
        if genotype.contains(&allele) {
            (with + carriers, without)
        } else {
            (with, without + carriers)
        }
    })
}

/// Blanks the alleles that mean missing data, and adds their labels to `codes`. Those that are
/// written in two ways, as 098 and 98 or as a and A among bases, become one.
pub fn resolve_alleles(
    loci: &mut [Coded],
    texts: &mut Texts,
    missing: MissingCodes,
    codes: &mut Vec<String>,
) -> Result<()> {
    let written = alleles_of(loci, texts);
    let are_bases = |alleles: &[Cell], texts: &Texts| {
        let labels = alleles.iter().map(|&allele| texts.get(allele));
        labels
            .filter(|label| !missing.includes(label))
            .all(|label| is_bases(label) || "Nn*-0".contains(label))
    };
    let has = |label: &str| written.iter().any(|&allele| texts.get(allele) == label);
    let mixes_case = are_bases(&written, texts)
        && ["A", "C", "G", "T"].into_iter().filter(|base| has(base)).count() > 1;
    let mut changes = FxHashMap::default();
    let mut has_missing_code = false;
    for &allele in &written {
        let label = texts.get(allele).to_owned();
        if missing.includes(&label) {
            has_missing_code |= label == "." || label.starts_with('-');
            changes.insert(allele, BLANK);
            codes.push(label);
        } else {
            let label = if mixes_case { label.to_ascii_uppercase() } else { label };
            changes.insert(allele, texts.cell(without_padding(&label).as_bytes()));
        }
    }
    relabel(loci, &changes);
    let alleles = alleles_of(loci, texts);
    let are_bases = are_bases(&alleles, texts);
    changes.clear();
    for &allele in alleles.iter().filter(|_| !missing.is_complete) {
        let is_missing = match texts.get(allele) {
            "0" => {
                let others =
                    alleles.iter().filter(|&&other| other != allele).map(|&other| texts.get(other));
                let (heterozygotes_with, heterozygotes_without) = heterozygotes_of(loci, allele);
                let is_padded = !written.contains(&allele)
                    && written.iter().any(|&other| texts.get(other) == "000");
                is_padded
                    || missing.includes_zero(&ZeroEvidence {
                        others: others.clone().count(),
                        least_other: others.filter_map(|other| integer(other.as_bytes())).min(),
                        has_missing_code,
                        heterozygotes_with,
                        heterozygotes_without,
                    })?
            }
            "N" | "n" => are_bases,
            "-" | "*" => !are_bases || heterozygotes_of(loci, allele).0 == 0,
            _ => false,
        };
        if is_missing {
            changes.insert(allele, BLANK);
            codes.push(texts.get(allele).to_owned());
        }
    }
    relabel(loci, &changes);
    Ok(())
}

/// Refuses an allele that is more likely a remark or a code: a word at a locus of numbers, or one
/// that is unlike the other alleles and never in a genotype with them.
pub fn check_alleles(loci: &[Coded], frame: &Frame) -> Result<()> {
    let texts = &frame.texts;
    let is_numbered =
        |allele: Cell| texts.get(allele).starts_with(|first: char| first.is_ascii_digit());
    let bases: Vec<_> =
        texts.iter().map(|text| is_bases(text) || matches!(text, "B" | "-" | "*")).collect();
    let is_base = |allele: Cell| bases[allele as usize];
    let [mut is_paired, mut is_beside_base] = [(); 2].map(|()| vec![false; bases.len()]);
    let mut spread = vec![0; bases.len()];
    for genotype in loci.iter().flat_map(|locus| &locus.genotypes) {
        let has_base = genotype.iter().copied().any(is_base);
        for &allele in genotype {
            is_paired[allele as usize] |= is_heterozygous(genotype);
            is_beside_base[allele as usize] |= has_base;
            spread[allele as usize] += 1;
        }
    }
    let alleles = alleles_of(loci, texts);
    let share_of_bases = |wanted| {
        alleles
            .iter()
            .filter(|&&allele| is_base(allele) == wanted)
            .map(|&allele| spread[allele as usize])
            .sum::<usize>()
    };
    let is_of_bases = share_of_bases(true) > 2 * share_of_bases(false)
        && alleles.iter().any(|&allele| matches!(texts.get(allele), "G" | "T" | "g" | "t" | "B"));
    let has_heterozygotes = is_paired.contains(&true);
    for locus in loci {
        let called = || locus.genotypes.iter().flatten().copied().filter(|&allele| allele != BLANK);
        let (has_numbers, has_bases) = (called().any(is_numbered), called().any(is_base));
        let is_stray = |&allele: &Cell| {
            (has_numbers && !is_numbered(allele))
                || (has_bases && is_of_bases && !is_beside_base[allele as usize])
                || (is_nines(texts.get(allele))
                    && !is_paired[allele as usize]
                    && has_heterozygotes
                    && spread[allele as usize] > 2 * locus.genotypes[0].len().max(1))
        };
        if let Some(stray) = called().find(is_stray) {
            let genotype =
                locus.genotypes.iter().position(|genotype| genotype.contains(&stray)).unwrap_or(0);
            // A code of two letters, such as MD, is named whole.
            let cell = frame.text(locus.rows.firsts[genotype], locus.column);
            let is_code = locus.genotypes[genotype].iter().all(is_stray)
                && is_heterozygous(&locus.genotypes[genotype])
                && cell.len() == 2;
            let stray = if is_code { cell } else { texts.get(stray) };
            let [name, label] = [&locus.facts.name[..], stray].map(|text| quoted(text.as_bytes()));
            let kind = if has_numbers { "numbered alleles" } else { "bases" };
            return Err(Error::input(format!("Locus {name} has {kind}, and also {label}."))
                .at(format!("{} has it.", frame.describe(locus.rows.firsts[genotype])))
                .hint(stray_hint(stray)));
        }
    }
    Ok(())
}

/// Fragment-analysis programs leave a homozygote's second allele empty. People fill in a few.
pub fn check_homozygotes(loci: &[Coded]) -> Result<()> {
    let (mut singles, mut homozygotes, mut heterozygotes) = (0, 0, 0);
    let mut called = Vec::<Cell>::new();
    for (genotype, carriers) in loci.iter().flat_map(Coded::carried) {
        called.clear();
        called.extend(genotype.iter().filter(|&&allele| allele != BLANK));
        called.sort_unstable();
        match called.len() {
            _ if called.windows(2).any(|pair| pair[0] == pair[1]) => homozygotes += carriers,
            0 => {}
            1 => singles += carriers,
            _ => heterozygotes += carriers,
        }
    }
    if singles >= 5 + 15 * homozygotes && heterozygotes > 0 {
        return Err(Error::input(
            "Few genotypes or none are homozygous, and many have a single allele.",
        )
        .hint("If those are homozygotes, write the allele twice."));
    }
    Ok(())
}

pub fn count(
    loci: &[Coded],
    texts: &Texts,
    assignment: &Assignment,
    monitor: &Monitor,
) -> Result<Counted> {
    monitor.begin(loci.len() as u64);
    let (mut counted, mut numbers) = (Counted::new(assignment)?, vec![MISSING; texts.iter().len()]);
    let (mut alleles, mut calls, mut slots) = (Vec::new(), Vec::new(), Vec::new());
    for locus in loci {
        let copies = locus.genotypes.iter().map(Vec::len).max().unwrap_or(0).max(1);
        calls.clear();
        for genotype in &locus.genotypes {
            for &allele in genotype {
                if locus.facts.dominant {
                    calls.push(
                        phenotype_of(texts.get(allele)).map_or(MISSING, |band| band as Allele),
                    );
                    continue;
                } else if allele != BLANK && numbers[allele as usize] == MISSING {
                    // Past the limit on alleles, the locus is refused below.
                    numbers[allele as usize] = alleles.len().min(50_000) as Allele;
                    alleles.push(allele);
                }
                calls.push(numbers[allele as usize]);
            }
            calls.resize(calls.len() + copies - genotype.len(), NO_COPY);
        }
        slots.clear();
        for &code in &locus.rows.codes {
            slots.extend(calls[code as usize * copies..][..copies].iter().copied());
        }
        if locus.facts.dominant {
            counted.add_calls(assignment, locus.facts.locus(), PHENOTYPES, (&mut slots, copies))?;
        } else {
            let labels = alleles.iter().map(|&allele| texts.get(allele));
            counted.add_calls(assignment, locus.facts.locus(), labels, (&mut slots, copies))?;
        }
        alleles.drain(..).for_each(|allele| numbers[allele as usize] = MISSING);
        counted.settle(assignment)?;
        monitor.advance(1)?;
    }
    Ok(counted)
}
