//! What every reader produces: named loci and alleles, with their genotypes or their counts.

use super::assignment::Assignment;
use super::labels::Labels;
use super::sex::Haploid;
use crate::counts::calls::{NO_COPY, TWO_BIT_CALLS, code_at, pack_codes};
use crate::counts::tally::{Allele, MISSING, Tally};
use crate::counts::{Calls, NaturalSorter, Selection, reserve_mapped, tag_in_name};
use crate::{Monitor, Result};

/// What a file says of a locus. An empty text is one that it does not give.
#[derive(Clone, Copy, Default)]
pub struct Locus<'a> {
    pub name: &'a [u8],
    pub chromosome: &'a [u8],
    pub position: Option<f64>,
    /// Shared by loci that were sequenced together.
    pub tag: &'a [u8],
    pub dominant: bool,
    /// Whether everyone is haploid, though written as a homozygote.
    pub haploid: bool,
}

/// The "alleles" of a dominant locus.
pub const PHENOTYPES: [&str; 2] = ["absent", "present"];

/// A reader adds either genotypes or counts. Genotypes that grow too large become counts.
#[derive(Debug, Default)]
pub struct Counted {
    pub names: Labels,
    pub chromosomes: Labels,
    /// NaN where it is not known.
    pub positions: Vec<f64>,
    pub tags: Labels,
    pub dominant: Vec<bool>,
    pub alleles: Labels,
    pub calls: Calls,
    pub tally: Tally,
    /// What was not read: "locus" or "allele", its name, and why.
    pub set_aside: Vec<(&'static str, String, &'static str)>,
    /// How many calls or records there were of each kind that the audit reports.
    pub events: Vec<(Event, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// Calls that count as missing, and why.
    Dropped(&'static str),
    /// VCF records that failed a filter and were kept.
    FailedButKept,
    /// VCF records that have this key of FORMAT.
    Has(&'static str),
}

impl Counted {
    pub fn new(assignment: &Assignment) -> Result<Self> {
        let (calls, tally) =
            (Calls::new(assignment.kept.len()), Tally::new(assignment.populations)?);
        Ok(Self { calls, tally, ..Self::default() })
    }

    /// Makes room for so many SNPs.
    pub fn reserve(&mut self, snps: usize, assignment: &Assignment) {
        self.names.reserve(snps);
        self.chromosomes.reserve(snps);
        self.alleles.reserve(2 * snps);
        reserve_mapped(&mut self.positions, snps);
        let bytes = snps * assignment.kept.len().div_ceil(4);
        self.calls.reserve(snps, if bytes > assignment.most_bytes { 0 } else { bytes });
    }

    pub fn note(&mut self, event: Event, times: u64) {
        match self.events.iter_mut().find(|pair| pair.0 == event) {
            Some(pair) => pair.1 += times,
            None if times > 0 => self.events.push((event, times)),
            None => {}
        }
    }

    pub fn times(&self, event: Event) -> u64 {
        self.events.iter().find(|pair| pair.0 == event).map_or(0, |pair| pair.1)
    }

    /// Records a locus, and returns the number of its alleles.
    fn describe(&mut self, locus: Locus, alleles: impl IntoIterator<Item: AsRef<[u8]>>) -> usize {
        self.names.push(locus.name);
        self.chromosomes.push(locus.chromosome);
        self.positions.push(locus.position.unwrap_or(f64::NAN));
        self.tags.push(locus.tag);
        self.dominant.push(locus.dominant);
        let before = self.alleles.count();
        alleles.into_iter().for_each(|allele| self.alleles.push(allele.as_ref()));
        self.alleles.count() - before
    }

    /// Begins a locus of counts, which [`Counted::add_copies`] fills.
    pub fn begin_locus(
        &mut self,
        locus: Locus,
        alleles: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Result<()> {
        let alleles = self.describe(locus, alleles);
        self.tally.begin_locus(alleles)
    }

    /// Adds a sample's copies of each allele of the present locus.
    pub fn add_copies(&mut self, population: Option<usize>, copies: &[u32]) {
        if let Some(population) = population {
            for (allele, &copies) in copies.iter().enumerate() {
                self.tally.add_copies(population, allele as Allele, copies);
            }
        }
    }

    /// Adds a locus of genotypes, from `copies` slots for each of the file's samples.
    pub fn add_calls(
        &mut self,
        assignment: &Assignment,
        locus: Locus,
        alleles: impl IntoIterator<Item: AsRef<[u8]>>,
        (slots, copies): (&mut [Allele], usize),
    ) -> Result<()> {
        let alleles = self.describe(locus, alleles);
        let mut chosen: Vec<_>;
        let slots = if assignment.keeps_all {
            slots
        } else {
            chosen = assignment
                .kept
                .iter()
                .flat_map(|at| &slots[at * copies..][..copies])
                .copied()
                .collect();
            &mut chosen
        };
        if let Some(haploid) = haploid_at(assignment, locus) {
            let mut heterozygotes = 0;
            for (individual, call) in slots.chunks_exact_mut(copies).enumerate() {
                if haploid.includes(assignment.sexes.get(individual).copied().unwrap_or_default()) {
                    let first = call.iter().copied().min().unwrap_or(MISSING);
                    let is_mixed = call.iter().any(|&allele| allele != first && allele < NO_COPY);
                    heterozygotes += u64::from(is_mixed);
                    call.fill(NO_COPY);
                    call[0] = if is_mixed { MISSING } else { first };
                }
            }
            self.note(Event::Dropped("heterozygous on a haploid chromosome"), heterozygotes);
        }
        self.calls.push(alleles, locus.dominant, slots, copies)
    }

    /// Adds a diploid locus of one or two alleles, from a row of the samples' two-bit codes.
    pub fn add_two_bit(
        &mut self,
        assignment: &Assignment,
        locus: Locus,
        alleles: impl IntoIterator<Item: AsRef<[u8]>>,
        row: &[u8],
    ) -> Result<()> {
        if haploid_at(assignment, locus).is_some() {
            let call = |sample| TWO_BIT_CALLS[usize::from(code_at(row, sample))];
            let mut slots: Vec<_> = (0..assignment.of_sample.len()).flat_map(call).collect();
            return self.add_calls(assignment, locus, alleles, (&mut slots, 2));
        }
        let alleles = self.describe(locus, alleles);
        if assignment.keeps_all {
            self.calls.push_two_bit(alleles, row);
        } else {
            let codes: Vec<_> =
                assignment.kept.iter().map(|&sample| code_at(row, sample)).collect();
            let mut chosen = Vec::with_capacity(row.len());
            pack_codes(&codes, &mut chosen);
            self.calls.push_two_bit(alleles, &chosen);
        }
        Ok(())
    }

    /// Turns the genotypes into counts if they are too large, or if earlier ones were.
    pub fn settle(&mut self, assignment: &Assignment) -> Result<()> {
        if self.calls.bytes() > assignment.most_bytes || !self.tally.alleles_per_locus().is_empty()
        {
            self.tally_calls(assignment)?;
        }
        Ok(())
    }

    fn tally_calls(&mut self, assignment: &Assignment) -> Result<()> {
        let calls = std::mem::replace(&mut self.calls, Calls::new(assignment.kept.len()));
        calls.tally(&assignment.groups, &mut self.tally, &Monitor::default())
    }

    pub fn append(&mut self, later: Self, assignment: &Assignment) -> Result<()> {
        self.names.append(&later.names);
        self.chromosomes.append(&later.chromosomes);
        self.positions.extend(later.positions);
        self.tags.append(&later.tags);
        self.dominant.extend(later.dominant);
        self.alleles.append(&later.alleles);
        self.set_aside.extend(later.set_aside);
        later.events.into_iter().for_each(|(event, times)| self.note(event, times));
        if !later.tally.alleles_per_locus().is_empty() {
            self.tally_calls(assignment)?;
            self.tally.append(later.tally)?;
        }
        self.calls.append(&later.calls);
        self.settle(assignment)
    }

    /// Puts the genotypes or the counts in the order of R's class, without what has no data.
    /// The labels stay as they are, and the result points into them.
    pub fn arrange(&mut self, keep_unseen: bool) -> Result<Selection> {
        self.find_tags();
        let order = self.order_of_names();
        let has_calls = self.calls.loci() > 0;
        let (sizes, mut wanted) = if has_calls {
            (self.calls.alleles_per_locus(), self.calls.seen_alleles())
        } else {
            (self.tally.alleles_per_locus().to_vec(), self.tally.seen_alleles())
        };
        wanted.iter_mut().for_each(|seen| *seen |= keep_unseen);
        let mut sorter = NaturalSorter::default();
        let label = |allele| self.alleles.get(allele).as_bytes();
        let sort = |alleles: &mut [usize]| match *alleles {
            [one, other] => match (label(one), label(other)) {
                ([first @ b'A'..=b'Z'], [second @ b'A'..=b'Z']) if first < second => {}
                ([b'A'..=b'Z'], [b'A'..=b'Z']) => alleles.swap(0, 1),
                _ => _ = sorter.sort(alleles, label),
            },
            _ => _ = sorter.sort(alleles, label),
        };
        let selection = Selection::new(order, &sizes, &wanted, |locus| self.dominant[locus], sort);
        if has_calls {
            self.calls.rearrange(&selection)?;
        } else {
            self.tally.rearrange(&selection.alleles, selection.sizes.clone());
        }
        Ok(selection)
    }

    /// The loci by name, once each has a name of its own.
    fn order_of_names(&mut self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.names.count()).collect();
        let mut sorter = NaturalSorter::default();
        if !sorter.sort(&mut order, |locus| self.names.get(locus).as_bytes()) {
            self.names = self.names.made_distinct();
            sorter.sort(&mut order, |locus| self.names.get(locus).as_bytes());
        }
        order
    }

    /// Takes the tags from the names, if every name has one and there are several.
    fn find_tags(&mut self) {
        if self.tags.is_blank() {
            let tags: Option<Labels> = self.names.iter().map(tag_in_name).collect();
            if let Some(tags) = tags.filter(|tags| tags.iter().any(|tag| tag != tags.get(0))) {
                self.tags = tags;
            }
        }
    }
}

fn haploid_at(assignment: &Assignment, locus: Locus) -> Option<Haploid> {
    if locus.haploid { Some(Haploid::Everybody) } else { assignment.haploid_on(locus.chromosome) }
}
