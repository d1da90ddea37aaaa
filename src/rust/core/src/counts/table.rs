//! The table of counts that every analysis starts from.

use std::ops::Range;

use ndarray::{ArcArray2, ArrayView2, s};

use super::memory::reserve_mapped;
use crate::{Error, Result};

/// Alleles × populations. A clone shares the cells until either is changed.
pub type Table = ArcArray2<u32>;

/// Gene copies by allele (rows, grouped by locus) and population (columns).
#[derive(Clone, Debug, PartialEq)]
pub struct AlleleCounts {
    copies: Table,
    /// The first row of each locus, then the number of rows.
    locus_starts: Vec<usize>,
    pub genotypes: Option<Genotypes>,
}

/// How the gene copies pair up in diploid individuals. Tables are shaped as the copies are.
#[derive(Clone, Debug, PartialEq)]
pub struct Genotypes {
    /// Diploid individuals with two copies of the allele.
    pub homozygotes: Table,
    /// Copies outside complete diploid calls: haploids, polyploids and half-calls.
    pub unpaired: Option<Table>,
    /// Heterozygotes at loci of more than two alleles, where the tables leave the pairing open.
    pub heterozygotes: Vec<Heterozygote>,
}

/// The individuals of a population that carry the alleles of rows `first < second`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Heterozygote {
    pub first: u32,
    pub second: u32,
    pub population: u32,
    pub individuals: u32,
}

impl AlleleCounts {
    pub fn new(copies: impl Into<Table>, alleles_per_locus: &[usize]) -> Result<Self> {
        let (copies, locus_starts) = (copies.into(), starts_of(alleles_per_locus));
        if locus_starts[alleles_per_locus.len()] != copies.nrows() {
            return Err(Error::input("The counts do not match their list of loci and alleles."));
        }
        let copies = if copies.is_standard_layout() {
            copies
        } else {
            copies.as_standard_layout().into_owned().into()
        };
        Ok(Self { copies, locus_starts, genotypes: None })
    }

    pub fn populations(&self) -> usize {
        self.copies.ncols()
    }

    pub fn loci(&self) -> usize {
        self.locus_starts.len() - 1
    }

    /// The rows that hold a locus's alleles.
    pub fn alleles(&self, locus: usize) -> Range<usize> {
        self.locus_starts[locus]..self.locus_starts[locus + 1]
    }

    /// All alleles by populations.
    pub fn copies(&self) -> ArrayView2<'_, u32> {
        self.copies.view()
    }

    /// Brings some loci's rows of a table into the processor's cache. Loci are kept by name, so those
    /// of a region may lie far apart, and memory serves many requests at once far sooner than in turn.
    pub fn prefetch(&self, table: ArrayView2<u32>, loci: &[usize]) {
        /// The counts in a line of the cache. The processor itself follows a longer run.
        const LINE: usize = 16;
        if loci.windows(2).all(|pair| pair[1] == pair[0] + 1) {
            return;
        }
        let (cells, width) = (table.to_slice().unwrap_or_default(), table.ncols());
        let first_lines = |&locus: &usize| {
            let rows = self.alleles(locus);
            let (start, last) = (rows.start * width, (rows.end * width).wrapping_sub(1));
            let cell =
                |line: usize| cells.get((start + line * LINE).min(last)).copied().unwrap_or(0);
            cell(0) ^ cell(1) ^ cell(2) ^ cell(3)
        };
        std::hint::black_box(loci.iter().map(first_lines).fold(0, |bits, more| bits ^ more));
    }

    /// The rows of each of the loci, which are brought into the cache a few at a time.
    #[inline(always)]
    pub fn alleles_of(&self, loci: &[usize]) -> impl Iterator<Item = Range<usize>> {
        let runs = loci.chunks(64).inspect(|run| self.prefetch(self.copies(), run));
        runs.flatten().map(|&locus| self.alleles(locus))
    }

    /// Loci × populations: the gene copies of all alleles.
    pub fn sample_sizes(&self) -> Table {
        let mut sizes = ndarray::Array2::<u32>::zeros((self.loci(), self.populations()));
        for (locus, mut sizes) in sizes.rows_mut().into_iter().enumerate() {
            for row in self.locus(locus).rows() {
                sizes.zip_mut_with(&row, |size, &more| {
                    *size = size.saturating_add(more).min(i32::MAX as u32)
                });
            }
        }
        sizes.into()
    }

    pub fn into_tables(self) -> (Table, Option<Genotypes>) {
        (self.copies, self.genotypes)
    }

    /// One locus's alleles by populations.
    pub fn locus(&self, locus: usize) -> ArrayView2<'_, u32> {
        self.copies.slice(s![self.alleles(locus), ..])
    }
}

/// The first allele of each locus, then the number of alleles.
pub(super) fn starts_of(alleles_per_locus: &[usize]) -> Vec<usize> {
    let mut starts = Vec::new();
    reserve_mapped(&mut starts, alleles_per_locus.len() + 1);
    starts.push(0);
    alleles_per_locus.iter().for_each(|size| starts.push(starts[starts.len() - 1] + size));
    starts
}
