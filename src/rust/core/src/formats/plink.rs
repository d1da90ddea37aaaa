//! What PLINK's binary and text files have in common: the pedigree, the map, and sex chromosomes.

use std::collections::{BTreeMap, HashSet};

use super::counted::Locus;
use super::labels::label;
use super::sex::{Haploid, Sex, without_chr};
use super::source::{Options, Samples};
use super::wording::{quoted, wrong_number};
use super::words::{integer, real, whole, words};
use crate::{Error, Result};

/// The first columns of a `.fam` or `.ped` file.
#[derive(Default)]
pub struct Pedigree {
    samples: Samples,
    pub sexes: Vec<Sex>,
}

impl Pedigree {
    pub fn add(&mut self, family: &[u8], individual: &[u8], sex: &[u8]) {
        self.samples.populations.push(label(family));
        self.samples.individuals.push(label(individual));
        self.sexes.push(Sex::of(&label(sex)));
    }

    pub fn has_sexes(&self) -> bool {
        self.sexes.iter().any(|&sex| sex != Sex::Unknown)
    }

    pub fn samples(&self) -> Result<Samples> {
        if self.sexes.is_empty() {
            return Err(Error::file("The file lists no individuals."));
        }
        let mut samples = Samples { are_individuals: true, ..self.samples.clone() };
        // Families of one, or one family named 0, are PLINK's ways to have no populations.
        let families: HashSet<_> = samples.populations.iter().map(String::as_str).collect();
        let distinct: HashSet<_> = samples.individuals.iter().collect();
        let everyone = self.sexes.len();
        if distinct.len() == everyone && (families.len() == everyone || families == ["0"].into()) {
            samples.populations.clear();
        }
        if self.has_sexes() {
            let word = |sex: &Sex| ["", "male", "female"][*sex as usize].to_owned();
            samples.columns.push(("sex".into(), self.sexes.iter().map(word).collect()));
        }
        Ok(samples)
    }
}

/// Whether `ploidy` makes everyone haploid.
pub fn is_haploid(options: &Options) -> Result<bool> {
    match options.ploidy {
        Some(3..) => Err(Error::input("The `ploidy` of a PLINK file can only be 1 or 2.")),
        ploidy => Ok(ploidy == Some(1)),
    }
}

/// Why PLINK skips a variant.
pub const EXCLUDED: &str = "a negative position, which excludes it in PLINK";

/// A line of a `.map` file, or of a `.bim` file, which adds two alleles. The centimorgans may be
/// left out. `by_place` is space for a name made of the place.
#[inline]
pub fn read_variant<'a, const ALLELES: usize>(
    line: &'a [u8],
    by_place: &'a mut Vec<u8>,
) -> Result<(Locus<'a>, [&'a [u8]; ALLELES])> {
    let (mut columns, mut found): ([&[u8]; 6], _) = ([b""; 6], 0);
    for word in words(line) {
        columns[found.min(5)] = word;
        found += 1;
    }
    if !(3 + ALLELES..=4 + ALLELES).contains(&found) {
        return Err(wrong_number(found, 4 + ALLELES, "columns"));
    }
    let (chromosome, mut name, place) = (columns[0], columns[1], columns[found - ALLELES - 1]);
    let position = integer(place).map(|position| position as f64).or_else(|| real(place));
    let position =
        position.ok_or_else(|| Error::file(format!("{} is not a position.", quoted(place))))?;
    if name == b"." {
        *by_place = [chromosome, b":", place].concat();
        name = by_place;
    }
    // Zero stands for an unknown chromosome or position.
    let chromosome = if chromosome == b"0" { b"" } else { chromosome };
    let position = (position != 0.0).then_some(position);
    let alleles = std::array::from_fn(|allele| columns[found - ALLELES + allele]);
    Ok((Locus { name, chromosome, position, ..Locus::default() }, alleles))
}

pub fn is_excluded(locus: &Locus) -> bool {
    locus.position.is_some_and(|position| position < 0.0)
}

/// The variants of each chromosome that could be a sex chromosome, by its name or number.
#[derive(Default)]
pub struct Chromosomes(BTreeMap<String, Vec<usize>>);

/// The calls and the heterozygotes of the unknown, the males and the females.
#[derive(Clone, Copy, Default)]
struct Evidence([[f64; 2]; 3]);

impl Evidence {
    /// Whether the `haploid` sex has under a fifth of the heterozygotes that the other's rate
    /// predicts, which leaves room for a pseudoautosomal region. `None` if it predicts too few.
    fn contrast(self, haploid: Sex, other: Sex) -> Option<bool> {
        let ([calls, seen], [others, theirs]) = (self.0[haploid as usize], self.0[other as usize]);
        let expected = calls * theirs / others;
        (expected >= 40.0 && theirs >= 40.0).then_some(5.0 * seen < expected)
    }

    /// Whether at most 5% of the calls that would be haploid are heterozygous.
    fn allows(self, haploid: Haploid) -> bool {
        let sexes =
            [Sex::Unknown, Sex::Male, Sex::Female].into_iter().filter(|&sex| haploid.includes(sex));
        sexes.map(|sex| self.0[sex as usize]).map(|[calls, seen]| calls - 20.0 * seen).sum::<f64>()
            >= 0.0
    }
}

impl Chromosomes {
    /// The variants of a chromosome that are looked at.
    const SAMPLED: usize = 300;

    pub fn add(&mut self, chromosome: &[u8], variant: usize, has_sexes: bool) {
        if !has_sexes && chromosome.last().is_none_or(u8::is_ascii_digit) {
            return;
        }
        let name = without_chr(std::str::from_utf8(chromosome).unwrap_or_default());
        if let Some(variants) = self.0.get_mut(name) {
            variants.push(variant);
        } else if Haploid::of(name).is_some() || whole(name.as_bytes()).is_some_and(|n| n < 100) {
            self.0.insert(name.to_owned(), vec![variant]);
        }
    }

    /// Finds the sex chromosomes. X, Y and MT are those by name. PLINK's numbers for them depend on
    /// the species, so a number is an X or a Z if one sex lacks heterozygotes there. Where the
    /// data cannot tell, a file that fits the human numbers has them.
    ///
    /// `heterozygous` tells of each individual at a variant whether it is, if it was called.
    pub fn find_haploid(
        &self,
        sexes: &[Sex],
        samples: &mut Samples,
        mut heterozygous: impl FnMut(usize) -> Result<Vec<Option<bool>>>,
    ) -> Result<()> {
        let mut may_be_human = self.0.keys().all(|name| whole(name.as_bytes()) <= Some(26));
        for (name, variants) in &self.0 {
            let mut evidence = Evidence::default();
            for &variant in variants.iter().step_by(variants.len().div_ceil(Self::SAMPLED)) {
                for (call, &sex) in heterozygous(variant)?.into_iter().zip(sexes) {
                    evidence.0[sex as usize][0] += f64::from(call.is_some());
                    evidence.0[sex as usize][1] += f64::from(call == Some(true));
                }
            }
            let is_x = evidence.contrast(Sex::Male, Sex::Female);
            let haploid = match (Haploid::of(name), &name[..]) {
                _ if is_x == Some(true) => Some(Haploid::Males),
                _ if evidence.contrast(Sex::Female, Sex::Male) == Some(true) => {
                    Some(Haploid::Females)
                }
                (Some(haploid), _) if !evidence.allows(haploid) => {
                    return Err(Error::file(format!(
                        "Chromosome {name} should be {}, but over 5% of those calls are heterozygous.",
                        haploid.describe()
                    ))
                    .hint("Name the `sex_chromosomes`, or give `ploidy = 2` if there are none."));
                }
                (None, "23") if may_be_human => {
                    may_be_human = is_x.is_none() && evidence.allows(Haploid::Males);
                    may_be_human.then_some(Haploid::Males)
                }
                (None, "24" | "26") if may_be_human => {
                    evidence.allows(Haploid::Everybody).then_some(Haploid::Everybody)
                }
                (named, _) => named,
            };
            if let Some(haploid) = haploid {
                samples.sex_chromosomes.push((name.clone(), haploid));
                if Haploid::of(name) != Some(haploid) {
                    samples.notes.push(format!(
                        "Chromosome {name} is {}, unless `sex_chromosomes` says otherwise.",
                        haploid.describe()
                    ));
                }
            }
        }
        Ok(())
    }
}
