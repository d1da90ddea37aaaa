//! Every individual's genotype at every locus, packed into bits.
//!
//! A locus is a row of whole bytes, filled from the lowest bit. A diploid locus of at most two
//! alleles takes two bits a call, in PLINK's coding. Any other has the same number of slots for
//! each individual, one a gene copy, of 2, 4, 8 or 16 bits. The two largest values of a slot are
//! [`NO_COPY`] and [`MISSING`].

use std::sync::Arc;

use super::groups::{Groups, TwoBitCounter};
use super::memory::reserve_mapped;
use super::selection::Selection;
use super::tally::{Allele, MAX_ALLELES, MAX_PLOIDY, MISSING, Tally};
use crate::kernels::vectorised;
use crate::{Error, Monitor, Result};

/// Pads the call of an individual that has fewer gene copies than others at the locus.
pub const NO_COPY: Allele = MISSING - 1;

/// The call that each two-bit code stands for.
pub const TWO_BIT_CALLS: [[Allele; 2]; 4] = [[0, 0], [MISSING; 2], [0, 1], [1, 1]];

/// The two-bit code of a missing call, which also pads a row.
pub const UNCALLED: u8 = 0b01;

const LOW_BITS: u8 = 0b0101_0101;

/// How a locus is packed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub alleles: u16,
    /// The slots of a call, or 0 for two bits a call.
    pub copies: u16,
    /// The one slot holds a phenotype: 0 for an absent band and 1 for a present one.
    pub dominant: bool,
}

impl Shape {
    fn slot_bits(self) -> usize {
        match self.alleles {
            0..=2 => 2,
            3..=14 => 4,
            15..=254 => 8,
            _ => 16,
        }
    }

    fn bytes(self, individuals: usize) -> usize {
        (individuals * usize::from(self.copies.max(1)) * self.slot_bits()).div_ceil(8)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Calls {
    individuals: usize,
    /// Each locus's shape and the first byte of its row. Rows may lie in any order.
    rows: Vec<(Shape, usize)>,
    /// Shared with clones, and with R, until it is changed.
    bits: Arc<Vec<u8>>,
}

/// A call without the padding beyond its ploidy.
pub fn without_padding(call: &[Allele]) -> &[Allele] {
    &call[..call.iter().position(|&allele| allele == NO_COPY).unwrap_or(call.len())]
}

/// The two-bit code of an individual in a row.
#[inline(always)]
pub fn code_at(row: &[u8], individual: usize) -> u8 {
    (row[individual / 4] >> (2 * (individual % 4))) & 3
}

/// Appends two-bit codes, given one to a byte, as a row.
#[inline(always)]
pub fn pack_codes(codes: &[u8], row: &mut Vec<u8>) {
    // The product gathers the four codes of a word in its highest byte.
    let gather = |four: [u8; 4]| (u32::from_le_bytes(four).wrapping_mul(0x0104_1040) >> 24) as u8;
    let fours = codes.chunks_exact(4);
    let rest = fours.remainder();
    row.extend(fours.map(|four| gather([four[0], four[1], four[2], four[3]])));
    if !rest.is_empty() {
        row.push(gather(std::array::from_fn(|at| rest.get(at).copied().unwrap_or(UNCALLED))));
    }
}

impl Calls {
    pub fn new(individuals: usize) -> Self {
        Self { individuals, ..Self::default() }
    }

    /// From rows that lie end to end, as [`Calls::bits`] gives them. Their content is checked.
    pub fn from_rows(individuals: usize, shapes: &[Shape], bits: Arc<Vec<u8>>) -> Result<Self> {
        let mismatch = || Error::input("The genotypes do not match their loci and individuals.");
        let mut calls = Self { individuals, rows: Vec::with_capacity(shapes.len()), bits };
        let mut end = 0;
        for &shape in shapes {
            let is_snp = shape.alleles <= 2 && !shape.dominant;
            if usize::from(shape.copies) > MAX_PLOIDY || (shape.copies == 0 && !is_snp) {
                return Err(mismatch());
            }
            calls.rows.push((shape, end));
            end += shape.bytes(individuals);
        }
        let mut slots = Vec::new();
        let has_strays = |locus| {
            calls.two_bit(locus).is_none_or(|_| calls.alleles(locus) < 2) && {
                calls.unpack(locus, &mut slots);
                slots.iter().any(|slot| (calls.rows[locus].0.alleles..NO_COPY).contains(slot))
            }
        };
        if end != calls.bits.len() || (0..calls.loci()).any(has_strays) {
            return Err(mismatch());
        }
        Ok(calls)
    }

    pub fn individuals(&self) -> usize {
        self.individuals
    }

    pub fn loci(&self) -> usize {
        self.rows.len()
    }

    pub fn alleles(&self, locus: usize) -> usize {
        self.rows[locus].0.alleles.into()
    }

    pub fn is_dominant(&self, locus: usize) -> bool {
        self.rows[locus].0.dominant
    }

    /// Makes room for so many more loci and bytes.
    pub fn reserve(&mut self, loci: usize, bytes: usize) {
        reserve_mapped(&mut self.rows, loci);
        reserve_mapped(Arc::make_mut(&mut self.bits), bytes);
    }

    /// The memory that the rows take.
    pub fn bytes(&self) -> usize {
        self.bits.len()
    }

    #[inline(always)]
    fn row(&self, locus: usize) -> &[u8] {
        let (shape, start) = self.rows[locus];
        &self.bits[start..start + shape.bytes(self.individuals)]
    }

    pub fn shapes(&self) -> impl ExactSizeIterator<Item = Shape> {
        self.rows.iter().map(|row| row.0)
    }

    /// All the rows, which lie end to end after [`Calls::compact`].
    pub fn bits(&self) -> Arc<Vec<u8>> {
        Arc::clone(&self.bits)
    }

    /// Lays the rows end to end, in place unless their order has changed.
    pub fn compact(&mut self) {
        if !self.rows.is_sorted_by_key(|row| row.1) {
            let mut bits = Vec::new();
            reserve_mapped(&mut bits, self.bits.len());
            for locus in 0..self.loci() {
                let start = bits.len();
                bits.extend_from_slice(self.row(locus));
                self.rows[locus].1 = start;
            }
            self.bits = bits.into();
        }
        let (bits, mut end) = (Arc::make_mut(&mut self.bits), 0);
        for (shape, start) in &mut self.rows {
            let bytes = shape.bytes(self.individuals);
            if *start != end {
                bits.copy_within(*start..*start + bytes, end);
            }
            (*start, end) = (end, end + bytes);
        }
        bits.truncate(end);
        bits.shrink_to_fit();
    }

    /// The row of a locus that has two bits a call.
    #[inline(always)]
    pub fn two_bit(&self, locus: usize) -> Option<&[u8]> {
        (self.rows[locus].0.copies == 0).then(|| self.row(locus))
    }

    /// Fills `slots` with the individuals' calls, and returns the slots of one. A call is sorted:
    /// its alleles, then [`MISSING`], then [`NO_COPY`]. An uncalled individual is all [`MISSING`].
    pub fn unpack(&self, locus: usize, slots: &mut Vec<Allele>) -> usize {
        let (shape, row) = (self.rows[locus].0, self.row(locus));
        slots.clear();
        if shape.copies == 0 {
            let call = |individual| TWO_BIT_CALLS[usize::from(code_at(row, individual))];
            slots.extend((0..self.individuals).flat_map(call));
            return 2;
        }
        let bits = shape.slot_bits();
        let largest = Allele::MAX >> (16 - bits);
        slots.extend((0..self.individuals * usize::from(shape.copies)).map(|slot| {
            let (byte, shift) = (slot * bits / 8, slot * bits % 8);
            let high = if bits == 16 { row[byte + 1] } else { 0 };
            let value = (Allele::from_le_bytes([row[byte], high]) >> shift) & largest;
            if value >= largest - 1 { value | !largest } else { value }
        }));
        shape.copies.into()
    }

    /// Adds a locus from a row of two-bit codes.
    pub fn push_two_bit(&mut self, alleles: usize, row: &[u8]) {
        let shape = Shape { alleles: alleles as u16, copies: 0, dominant: false };
        self.rows.push((shape, self.bits.len()));
        let bits = Arc::make_mut(&mut self.bits);
        bits.extend_from_slice(&row[..shape.bytes(self.individuals)]);
        if let (used @ 1.., Some(last)) = (2 * (self.individuals % 4), bits.last_mut()) {
            *last = *last & ((1 << used) - 1) | LOW_BITS << used;
        }
    }

    /// Adds a locus from `copies` slots for each individual, which are sorted in place.
    pub fn push(
        &mut self,
        alleles: usize,
        dominant: bool,
        slots: &mut [Allele],
        copies: usize,
    ) -> Result<()> {
        if alleles > MAX_ALLELES {
            return Err(Error::limit("A locus has more than 10,000 alleles."));
        } else if copies > MAX_PLOIDY {
            return Err(Error::limit("A genotype has more than 1,000 gene copies."));
        }
        let (mut ploidy, mut is_diploid) = (1, true);
        for call in slots.chunks_exact_mut(copies) {
            // With its lowest bit flipped, MISSING comes before NO_COPY.
            let rank = |&allele: &Allele| if allele >= NO_COPY { allele ^ 1 } else { allele };
            match call {
                [one, other] if *one < NO_COPY && *other < NO_COPY => {
                    (*one, *other) = ((*one).min(*other), (*one).max(*other));
                    ploidy = 2;
                    continue;
                }
                _ => call.sort_unstable_by_key(rank),
            }
            if call[0] >= NO_COPY {
                call.fill(MISSING);
            } else {
                let call = without_padding(call);
                ploidy = ploidy.max(call.len());
                is_diploid &= call.len() == 2 && call[1] != MISSING;
            }
        }
        let is_snp = is_diploid && alleles <= 2 && !dominant;
        let shape = Shape {
            alleles: alleles as u16,
            copies: if is_snp { 0 } else { ploidy as u16 },
            dominant,
        };
        self.rows.push((shape, self.bits.len()));
        let (calls, rows) = (slots.chunks_exact(copies), Arc::make_mut(&mut self.bits));
        if is_snp {
            let code = |call: &[Allele]| match call[0] {
                MISSING => UNCALLED,
                first => (call[1] << 1 | first) as u8,
            };
            pack_codes(&calls.map(code).collect::<Vec<_>>(), rows);
            return Ok(());
        }
        let (bits, start) = (shape.slot_bits(), rows.len());
        rows.resize(start + shape.bytes(self.individuals), 0);
        let row = &mut rows[start..];
        for (slot, allele) in calls.flat_map(|call| &call[..ploidy]).enumerate() {
            let [low, high] =
                ((allele & (Allele::MAX >> (16 - bits))) << (slot * bits % 8)).to_le_bytes();
            row[slot * bits / 8] |= low;
            if bits == 16 {
                row[2 * slot + 1] = high;
            }
        }
        Ok(())
    }

    /// Adds the loci of the same individuals after these.
    pub fn append(&mut self, later: &Self) {
        let shift = self.bits.len();
        self.rows.extend(later.rows.iter().map(|&(shape, start)| (shape, start + shift)));
        Arc::make_mut(&mut self.bits).extend_from_slice(&later.bits);
    }

    /// The given individuals at the given loci, in those orders.
    pub fn select(&self, individuals: &[usize], loci: &[usize]) -> Result<Self> {
        let mut selected = Self::new(individuals.len());
        let everyone = individuals.iter().copied().eq(0..self.individuals);
        let (mut codes, mut row, mut all, mut slots) = (vec![], vec![], vec![], vec![]);
        for &locus in loci {
            let (shape, old) = (self.rows[locus].0, self.row(locus));
            if everyone {
                selected.rows.push((shape, selected.bits.len()));
                Arc::make_mut(&mut selected.bits).extend_from_slice(old);
            } else if shape.copies == 0 {
                codes.clear();
                codes.extend(individuals.iter().map(|&individual| code_at(old, individual)));
                row.clear();
                pack_codes(&codes, &mut row);
                selected.push_two_bit(shape.alleles.into(), &row);
            } else {
                let copies = self.unpack(locus, &mut all);
                slots.clear();
                slots.extend(individuals.iter().flat_map(|at| &all[at * copies..][..copies]));
                selected.push(shape.alleles.into(), shape.dominant, &mut slots, copies)?;
            }
        }
        Ok(selected)
    }

    pub fn alleles_per_locus(&self) -> Vec<usize> {
        (0..self.loci()).map(|locus| self.alleles(locus)).collect()
    }

    /// Whether anyone carries each allele of each locus.
    pub fn seen_alleles(&self) -> Vec<bool> {
        let (mut seen, mut slots) = (Vec::with_capacity(2 * self.loci()), Vec::new());
        for locus in 0..self.loci() {
            if let Some(row) = self.two_bit(locus) {
                let first = row.iter().any(|byte| !byte & LOW_BITS != 0);
                let second = row.iter().any(|byte| byte & !LOW_BITS != 0);
                seen.extend(&[first, second][..self.alleles(locus)]);
            } else {
                let start = seen.len();
                seen.resize(start + self.alleles(locus), false);
                self.unpack(locus, &mut slots);
                for &allele in slots.iter().filter(|&&allele| allele < NO_COPY) {
                    seen[start + usize::from(allele)] = true;
                }
            }
        }
        seen
    }

    /// Keeps the selected loci and alleles, in their order. No carried allele may be lost.
    pub fn rearrange(&mut self, selection: &Selection) -> Result<()> {
        let starts = &selection.starts;
        let mut rows = Vec::new();
        reserve_mapped(&mut rows, selection.loci.len());
        let (mut alleles, mut slots, mut numbers) = (&selection.alleles[..], vec![], vec![]);
        for (&locus, &size) in selection.loci.iter().zip(&selection.sizes) {
            let (kept, (shape, start)) = (&alleles[..size], self.rows[locus]);
            alleles = &alleles[size..];
            let end = start + shape.bytes(self.individuals);
            if shape.copies == 0 {
                // Exchanging the alleles flips both bits of each code whose bits are equal.
                if kept[0] != starts[locus] {
                    for byte in &mut Arc::make_mut(&mut self.bits)[start..end] {
                        let equal = !(*byte ^ *byte >> 1) & LOW_BITS;
                        *byte ^= equal | equal << 1;
                    }
                }
                rows.push((Shape { alleles: size as u16, ..shape }, start));
                continue;
            }
            numbers.clear();
            numbers.resize(shape.alleles.into(), MISSING);
            kept.iter().zip(0..).for_each(|(old, new)| numbers[old - starts[locus]] = new);
            let copies = self.unpack(locus, &mut slots);
            for slot in slots.iter_mut().filter(|slot| **slot < NO_COPY) {
                *slot = numbers[usize::from(*slot)];
            }
            // With no more alleles than before, the new row fits in the old one's place.
            let mut recoded = Self::new(self.individuals);
            recoded.push(size, shape.dominant, &mut slots, copies)?;
            Arc::make_mut(&mut self.bits)[start..end][..recoded.bits.len()]
                .copy_from_slice(&recoded.bits);
            rows.push((recoded.rows[0].0, start));
        }
        self.rows = rows;
        Ok(())
    }

    /// Adds the counts of every locus to `tally`.
    pub fn tally(&self, groups: &Groups, tally: &mut Tally, monitor: &Monitor) -> Result<()> {
        if self.loci() > 0 && groups.membership().len() != self.individuals {
            return Err(Error::input("The genotypes do not match their individuals."));
        }
        let alleles = |shape: Shape| usize::from(shape.alleles);
        let two_bit = self.shapes().filter(|shape| shape.copies == 0);
        tally.reserve(self.shapes().map(alleles).sum(), two_bit.map(alleles).sum())?;
        let (mut counter, mut slots) = (TwoBitCounter::new(groups), Vec::new());
        vectorised(
            #[inline(always)]
            || {
                for locus in 0..self.loci() {
                    if let Some(row) = self.two_bit(locus) {
                        let (homozygotes, heterozygotes) = counter.count(row);
                        tally.add_two_alleles(self.alleles(locus), homozygotes, heterozygotes)?;
                    } else {
                        self.tally_slots(locus, groups, &mut slots, tally)?;
                    }
                    monitor.check()?;
                }
                Ok(())
            },
        )
    }

    fn tally_slots(
        &self,
        locus: usize,
        groups: &Groups,
        slots: &mut Vec<Allele>,
        tally: &mut Tally,
    ) -> Result<()> {
        tally.begin_locus(self.alleles(locus))?;
        let copies = self.unpack(locus, slots);
        for (call, &population) in slots.chunks_exact(copies).zip(groups.membership()) {
            if !self.is_dominant(locus) {
                tally.add(population, without_padding(call), 1);
            } else if call[0] < NO_COPY {
                tally.add_copies(population, call[0], 1);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// Random loci of every width and ploidy, packed, and tallied call by call.
    fn random_calls(individuals: usize, chosen: &[usize]) -> (Calls, Groups, Tally) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(individuals as u64);
        let membership: Vec<usize> = (0..individuals).map(|_| rng.random_range(0..3)).collect();
        let (mut calls, mut tally) = (Calls::new(individuals), Tally::new(3).unwrap());
        for alleles in [1, 2, 2, 3, 14, 15, 254, 255, 700] {
            for (copies, ragged) in [(1, false), (2, false), (2, true), (4, true)] {
                tally.begin_locus(alleles.into()).unwrap();
                let mut slots = Vec::new();
                for (individual, &population) in membership.iter().enumerate() {
                    let mut call: Vec<_> =
                        (0..copies).map(|_| rng.random_range(0..alleles)).collect();
                    match rng.random_range(0..8) {
                        0 => call.fill(MISSING),
                        1 if ragged => call[0] = MISSING,
                        2 if ragged => call[copies - 1] = NO_COPY,
                        _ => {}
                    }
                    tally.add(
                        population,
                        without_padding(&call),
                        chosen.contains(&individual).into(),
                    );
                    slots.extend(call);
                }
                calls.push(alleles.into(), false, &mut slots, copies).unwrap();
            }
        }
        let groups = Groups::new(chosen.iter().map(|&at| membership[at]).collect(), 3).unwrap();
        (calls, groups, tally)
    }

    #[test]
    fn packed_calls_tally_as_plain_ones_after_any_selection() {
        for individuals in [1, 2, 7, 63, 64, 65, 130] {
            for step in [1, 3] {
                let chosen: Vec<_> = (0..individuals).step_by(step).collect();
                let (calls, groups, mut expected) = random_calls(individuals, &chosen);
                let loci: Vec<_> = (0..calls.loci()).collect();
                let mut calls = calls.select(&chosen, &loci).unwrap();
                assert_eq!(calls.seen_alleles(), expected.seen_alleles());
                let selection = Selection::new(
                    loci.into_iter().rev().collect(),
                    &calls.alleles_per_locus(),
                    &calls.seen_alleles(),
                    |_| false,
                    <[usize]>::reverse,
                );
                calls.rearrange(&selection).unwrap();
                expected.rearrange(&selection.alleles, selection.sizes);
                calls.compact();
                let shapes: Vec<_> = calls.shapes().collect();
                let calls = Calls::from_rows(chosen.len(), &shapes, calls.bits()).unwrap();
                let mut found = Tally::new(3).unwrap();
                calls.tally(&groups, &mut found, &Monitor::default()).unwrap();
                assert_eq!(found.finish(), expected.finish());
            }
        }
    }

    #[test]
    fn a_snp_takes_two_bits_a_call() {
        let mut calls = Calls::new(5);
        calls.push(2, false, &mut [0, 0, MISSING, MISSING, 1, 0, 1, 1, 0, 0], 2).unwrap();
        assert_eq!(calls.two_bit(0), Some(&[0b1110_0100, 0b0101_0100][..]));
    }

    #[test]
    fn rows_that_do_not_fit_their_shapes_are_refused() {
        let shape = Shape { alleles: 3, copies: 1, dominant: false };
        assert!(Calls::from_rows(2, &[shape], vec![0x21].into()).is_ok());
        assert!(Calls::from_rows(2, &[shape], vec![0x31].into()).is_err());
        assert!(Calls::from_rows(3, &[shape], vec![0x21].into()).is_err());
    }
}
