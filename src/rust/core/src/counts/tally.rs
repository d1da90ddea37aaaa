//! Turns genotype calls of any ploidy into counts, one locus after another.

use super::memory::reserve_mapped;
use super::table::{AlleleCounts, Genotypes, Heterozygote, Table};
use crate::{Error, Result};

/// An allele's number within its locus, from 0.
pub type Allele = u16;

/// A gene copy that was not called.
pub const MISSING: Allele = Allele::MAX;

/// The most gene copies in one call.
pub const MAX_PLOIDY: usize = 1000;

/// The most alleles at one locus.
pub const MAX_ALLELES: usize = 10_000;

/// The most populations.
pub const MAX_POPULATIONS: usize = 100_000;

/// The most cells in a table of alleles by populations, which then takes 4 GB.
pub const MAX_CELLS: usize = 1_000_000_000;

/// Counts under construction. Calls go to the locus that was begun last.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    populations: usize,
    alleles_per_locus: Vec<usize>,
    /// The first row of the present locus.
    first_row: usize,
    copies: Vec<u32>,
    /// These two grow only as far as their last entry, so that an unused table costs nothing.
    homozygotes: Vec<u32>,
    unpaired: Vec<u32>,
    heterozygotes: Vec<Heterozygote>,
    /// How many heterozygotes belong to earlier loci, and so are sorted and merged.
    settled: usize,
    ploidies: Vec<usize>,
    has_diploids: bool,
}

impl Tally {
    pub fn new(populations: usize) -> Result<Self> {
        if populations > MAX_POPULATIONS {
            return Err(Error::limit("There are more than 100,000 populations."));
        }
        Ok(Self { populations, ..Self::default() })
    }

    pub fn alleles_per_locus(&self) -> &[usize] {
        &self.alleles_per_locus
    }

    /// Whether any population has each allele.
    pub fn seen_alleles(&self) -> Vec<bool> {
        let rows = self.copies.chunks(self.populations.max(1));
        rows.map(|row| row.iter().any(|&copies| copies > 0)).collect()
    }

    /// The ploidies of the calls so far, in rising order.
    pub fn ploidies(&self) -> &[usize] {
        &self.ploidies
    }

    /// Makes room for so many more alleles, of which some are sure to be counted in diploids.
    pub fn reserve(&mut self, alleles: usize, in_diploids: usize) -> Result<()> {
        self.cells_with(alleles * self.populations)?;
        reserve_mapped(&mut self.copies, alleles * self.populations);
        reserve_mapped(&mut self.homozygotes, in_diploids * self.populations);
        Ok(())
    }

    pub fn begin_locus(&mut self, alleles: usize) -> Result<()> {
        if alleles > MAX_ALLELES {
            return Err(Error::limit("A locus has more than 10,000 alleles."));
        }
        self.end_locus();
        let cells = self.cells_with(alleles * self.populations)?;
        self.copies.resize(cells, 0);
        self.alleles_per_locus.push(alleles);
        Ok(())
    }

    /// Adds individuals with the same call. Every allele is [`MISSING`] or one of the locus's.
    pub fn add(&mut self, population: usize, call: &[Allele], individuals: u32) {
        if individuals == 0 || call.iter().all(|&allele| allele == MISSING) {
            return;
        }
        self.note_ploidy(call.len());
        match *call {
            [first, second] if first != MISSING && second != MISSING => {
                self.add_diploids(population, first.min(second), first.max(second), individuals);
            }
            _ => {
                for &allele in call.iter().filter(|&&allele| allele != MISSING) {
                    let cell = self.add_copies(population, allele, individuals);
                    add_at(&mut self.unpaired, cell, individuals, self.copies.len());
                }
            }
        }
    }

    fn note_ploidy(&mut self, ploidy: usize) {
        if let Err(rank) = self.ploidies.binary_search(&ploidy) {
            self.ploidies.insert(rank, ploidy);
        }
    }

    /// Adds a whole diploid locus of at most two alleles, from the homozygotes of each allele and
    /// the heterozygotes in each population.
    #[inline(always)]
    pub fn add_two_alleles(
        &mut self,
        alleles: usize,
        homozygotes: [&[u32]; 2],
        heterozygotes: &[u32],
    ) -> Result<()> {
        self.end_locus();
        self.cells_with(alleles * self.populations)?;
        self.homozygotes.resize(self.copies.len(), 0);
        let before = self.copies.len();
        for own in &homozygotes[..alleles] {
            self.copies.extend(own.iter().zip(heterozygotes).map(|(own, mixed)| 2 * own + mixed));
            self.homozygotes.extend_from_slice(own);
        }
        self.alleles_per_locus.push(alleles);
        if !self.has_diploids && self.copies[before..].iter().any(|&copies| copies > 0) {
            self.has_diploids = true;
            self.note_ploidy(2);
        }
        Ok(())
    }

    /// Adds gene copies alone, for sources without genotypes, and returns their cell.
    pub fn add_copies(&mut self, population: usize, allele: Allele, copies: u32) -> usize {
        let cell = (self.first_row + usize::from(allele)) * self.populations + population;
        self.copies[cell] = self.copies[cell].saturating_add(copies);
        cell
    }

    fn add_diploids(&mut self, population: usize, first: Allele, second: Allele, individuals: u32) {
        self.has_diploids = true;
        let cell = self.add_copies(population, first, individuals);
        self.add_copies(population, second, individuals);
        if first == second {
            add_at(&mut self.homozygotes, cell, individuals, self.copies.len());
        } else if self.alleles_per_locus.last().is_some_and(|&alleles| alleles > 2) {
            let row = |allele| self.first_row as u32 + u32::from(allele);
            let (first, second, population) = (row(first), row(second), population as u32);
            self.heterozygotes.push(Heterozygote { first, second, population, individuals });
        }
    }

    /// Adds the loci of another tally of the same populations after this one's.
    pub fn append(&mut self, mut later: Self) -> Result<()> {
        self.end_locus();
        later.end_locus();
        let cells = self.copies.len();
        self.cells_with(later.copies.len())?;
        for (table, more) in [
            (&mut self.copies, later.copies),
            (&mut self.homozygotes, later.homozygotes),
            (&mut self.unpaired, later.unpaired),
        ] {
            if !more.is_empty() {
                table.resize(cells, 0);
                table.extend(more);
            }
        }
        let shift = self.first_row as u32;
        self.heterozygotes.extend(later.heterozygotes.into_iter().map(|pair| Heterozygote {
            first: pair.first + shift,
            second: pair.second + shift,
            ..pair
        }));
        self.settled = self.heterozygotes.len();
        self.alleles_per_locus.extend(later.alleles_per_locus);
        self.has_diploids |= later.has_diploids;
        self.ploidies.extend(later.ploidies);
        self.ploidies.sort_unstable();
        self.ploidies.dedup();
        Ok(())
    }

    /// Keeps the given rows, in that order, as loci of the given sizes. No seen row may be lost.
    pub fn rearrange(&mut self, rows: &[usize], alleles_per_locus: Vec<usize>) {
        self.end_locus();
        let (width, cells) = (self.populations, self.copies.len());
        for table in [&mut self.copies, &mut self.homozygotes, &mut self.unpaired] {
            if !table.is_empty() {
                table.resize(cells, 0);
                let mut moved = Vec::with_capacity(rows.len() * width);
                rows.iter().for_each(|row| moved.extend_from_slice(&table[row * width..][..width]));
                *table = moved;
            }
        }
        // Each old row's new row and locus.
        let mut places = vec![(0, 0); self.first_row];
        let loci = alleles_per_locus.iter().zip(0..).flat_map(|(&size, locus)| vec![locus; size]);
        rows.iter().zip((0..).zip(loci)).for_each(|(&row, place)| places[row] = place);
        let locus_of = |pair: &Heterozygote| -> usize { places[pair.first as usize].1 };
        self.heterozygotes.retain(|pair| alleles_per_locus[locus_of(pair)] > 2);
        for pairs in self.heterozygotes.chunk_by_mut(|one, other| locus_of(one) == locus_of(other))
        {
            for pair in pairs.iter_mut() {
                let [first, second] = [pair.first, pair.second].map(|row| places[row as usize].0);
                (pair.first, pair.second) = (u32::min(first, second), u32::max(first, second));
            }
            pairs.sort_by_key(sort_key);
        }
        if !self.heterozygotes.is_sorted_by_key(|pair| pair.first) {
            self.heterozygotes.sort_by_key(|pair| pair.first);
        }
        self.settled = self.heterozygotes.len();
        self.alleles_per_locus = alleles_per_locus;
    }

    /// The counts, which have genotypes if any complete diploid call was added.
    pub fn finish(mut self) -> Result<AlleleCounts> {
        self.end_locus();
        let shape = (self.alleles_per_locus.iter().sum::<usize>(), self.populations);
        let table = |mut cells: Vec<u32>| {
            cells.resize(shape.0 * shape.1, 0);
            Table::from_shape_vec(shape, cells).expect("the length is that of the shape")
        };
        let mut counts = AlleleCounts::new(table(self.copies), &self.alleles_per_locus)?;
        counts.genotypes = self.has_diploids.then(|| Genotypes {
            homozygotes: table(self.homozygotes),
            unpaired: (!self.unpaired.is_empty()).then(|| table(self.unpaired)),
            heterozygotes: self.heterozygotes,
        });
        Ok(counts)
    }

    fn cells_with(&self, more: usize) -> Result<usize> {
        let cells = self.copies.len() + more;
        if cells > MAX_CELLS {
            return Err(Error::limit("Alleles times populations come to more than a billion."));
        }
        Ok(cells)
    }

    fn end_locus(&mut self) {
        self.first_row = self.copies.len() / self.populations.max(1);
        if self.heterozygotes.len() == self.settled {
            return;
        }
        let mut pairs = self.heterozygotes.split_off(self.settled);
        pairs.sort_unstable_by_key(sort_key);
        for same in pairs.chunk_by(|one, other| sort_key(one) == sort_key(other)) {
            let individuals = same.iter().map(|pair| pair.individuals).sum();
            self.heterozygotes.push(Heterozygote { individuals, ..same[0] });
        }
        self.settled = self.heterozygotes.len();
    }
}

/// The order of R's class as one number, which compares without branches.
fn sort_key(pair: &Heterozygote) -> u64 {
    const { assert!(MAX_ALLELES < 1 << 15 && MAX_POPULATIONS < 1 << 17) };
    u64::from(pair.first) << 32 | u64::from((pair.second - pair.first) << 17 | pair.population)
}

fn add_at(table: &mut Vec<u32>, cell: usize, amount: u32, cells: usize) {
    if table.len() < cells {
        table.resize(cells, 0);
    }
    table[cell] = table[cell].saturating_add(amount);
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn three_alleles(tally: &mut Tally) {
        tally.begin_locus(3).unwrap();
        for call in [&[2, 0][..], &[0, 2], &[1, 1], &[1, MISSING], &[MISSING; 3], &[0, 0, 1, 2]] {
            tally.add(1, call, 1);
        }
    }

    fn two_alleles(tally: &mut Tally) {
        tally.begin_locus(2).unwrap();
        tally.add(0, &[0, 1], 3);
        tally.add(0, &[1, 1], 2);
    }

    #[test]
    fn calls_of_every_ploidy_count_their_true_copies() {
        let mut tally = Tally::new(2).unwrap();
        two_alleles(&mut tally);
        three_alleles(&mut tally);
        assert_eq!(tally.ploidies(), [2, 4]);
        let counts = tally.finish().unwrap();
        assert_eq!(counts.copies(), array![[3, 0], [7, 0], [0, 4], [0, 4], [0, 3]]);
        let genotypes = counts.genotypes.unwrap();
        assert_eq!(genotypes.homozygotes, array![[0, 0], [2, 0], [0, 0], [0, 1], [0, 0]]);
        assert_eq!(genotypes.unpaired.unwrap(), array![[0, 0], [0, 0], [0, 2], [0, 2], [0, 1]]);
        let pair = Heterozygote { first: 2, second: 4, population: 1, individuals: 2 };
        assert_eq!(genotypes.heterozygotes, [pair]);
    }

    #[test]
    fn appending_equals_tallying_in_one_go() {
        let (mut whole, mut joined) = (Tally::new(2).unwrap(), Tally::new(2).unwrap());
        for locus in [two_alleles, three_alleles, two_alleles, three_alleles] {
            let mut part = Tally::new(2).unwrap();
            locus(&mut part);
            joined.append(part).unwrap();
            locus(&mut whole);
        }
        assert_eq!(joined.finish(), whole.finish());
    }

    #[test]
    fn rearranging_keeps_the_heterozygotes_in_order() {
        let mut tally = Tally::new(1).unwrap();
        for calls in [&[[0, 1], [0, 2], [1, 2]][..], &[[0, 1]], &[[0, 1], [1, 2]]] {
            tally.begin_locus(3).unwrap();
            calls.iter().for_each(|call| tally.add(0, call, 1));
        }
        tally.rearrange(&[8, 7, 6, 3, 4, 2, 0, 1], vec![3, 2, 3]);
        let pairs = tally.finish().unwrap().genotypes.unwrap().heterozygotes;
        let pairs: Vec<_> = pairs.iter().map(|pair| (pair.first, pair.second)).collect();
        assert_eq!(pairs, [(0, 1), (1, 2), (5, 6), (5, 7), (6, 7)]);
    }

    #[test]
    fn haploids_have_no_genotypes() {
        let mut tally = Tally::new(1).unwrap();
        tally.begin_locus(2).unwrap();
        tally.add(0, &[1], 5);
        assert_eq!(tally.finish().unwrap().genotypes, None);
    }
}
