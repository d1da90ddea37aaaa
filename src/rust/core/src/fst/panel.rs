//! The loci that the model is fitted to.

use ndarray::{Array2, ArrayView2, Axis, concatenate};

use crate::counts::{AlleleCounts, Genotypes};

/// Counts, with what the model must know of each locus.
#[derive(Clone, Debug)]
pub struct Panel {
    pub counts: AlleleCounts,
    /// Whether the locus's two rows count diploids without a band and with one.
    pub dominant: Vec<bool>,
    /// The locus's block of linked loci.
    pub blocks: Vec<usize>,
}

impl Panel {
    /// `dominant` may be empty if no locus is.
    pub fn new(counts: AlleleCounts, mut dominant: Vec<bool>, blocks: Vec<usize>) -> Self {
        dominant.resize(counts.loci(), false);
        Self { counts, dominant, blocks }
    }

    /// `tables` are the copies and, with genotypes, the homozygotes and perhaps the unpaired copies.
    pub fn from_tables(
        tables: Vec<Array2<u32>>,
        alleles: &[usize],
        dominant: Vec<bool>,
        blocks: Vec<usize>,
    ) -> Self {
        let mut tables = tables.into_iter().map(Array2::into_shared);
        let mut counts = AlleleCounts::new(tables.next().expect("copies"), alleles)
            .expect("a row for each allele");
        counts.genotypes = tables.next().map(|homozygotes| Genotypes {
            homozygotes,
            unpaired: tables.next(),
            heterozygotes: Vec::new(),
        });
        Self { counts, dominant, blocks }
    }

    pub fn tables(&self) -> Vec<ArrayView2<'_, u32>> {
        let genotypes = self.counts.genotypes.iter();
        let paired = genotypes
            .flat_map(|genotypes| [&genotypes.homozygotes].into_iter().chain(&genotypes.unpaired));
        [self.counts.copies()].into_iter().chain(paired.map(|table| table.view())).collect()
    }

    pub fn loci(&self) -> usize {
        self.blocks.len()
    }

    pub fn alleles(&self, locus: usize) -> usize {
        self.counts.alleles(locus).len()
    }

    /// The loci whose number of alleles is `wanted`.
    pub fn loci_with(&self, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.loci()).filter(|&locus| wanted(self.alleles(locus))).collect()
    }

    /// Whether any gene copies are known to be paired in diploids.
    pub fn is_genotyped(&self) -> bool {
        let paired = |genotypes: &Genotypes| {
            genotypes.unpaired.as_ref().is_none_or(|unpaired| unpaired != self.counts.copies())
        };
        self.loci() > 0 && self.counts.genotypes.as_ref().is_some_and(paired)
    }

    pub fn select(&self, loci: &[usize]) -> Self {
        let rows: Vec<_> = loci.iter().flat_map(|&locus| self.counts.alleles(locus)).collect();
        let select = |table: ArrayView2<u32>| {
            Array2::from_shape_fn((rows.len(), table.ncols()), |(row, at)| table[[rows[row], at]])
        };
        let alleles: Vec<_> = loci.iter().map(|&locus| self.alleles(locus)).collect();
        let (dominant, blocks) =
            loci.iter().map(|&locus| (self.dominant[locus], self.blocks[locus])).unzip();
        Self::from_tables(
            self.tables().into_iter().map(select).collect(),
            &alleles,
            dominant,
            blocks,
        )
    }

    /// The loci of several panels of the same populations. Copies without genotypes are unpaired.
    pub fn join(parts: &[&Self]) -> Self {
        let table_of = |part: &Self, number: usize| match (
            part.tables().get(number),
            &part.counts.genotypes,
        ) {
            (Some(table), _) => table.to_owned(),
            (None, None) if number == 2 => part.counts.copies().to_owned(),
            (None, _) => Array2::zeros(part.counts.copies().dim()),
        };
        let table = |number| {
            let tables: Vec<_> = parts.iter().map(|part| table_of(part, number)).collect();
            concatenate(Axis(0), &tables.iter().map(|table| table.view()).collect::<Vec<_>>())
                .expect("the same populations")
        };
        let genotyped = parts.iter().any(|part| part.counts.genotypes.is_some());
        let alleles: Vec<_> = parts
            .iter()
            .flat_map(|part| (0..part.loci()).map(|locus| part.alleles(locus)))
            .collect();
        Self::from_tables(
            (0..if genotyped { 3 } else { 1 }).map(table).collect(),
            &alleles,
            parts.iter().flat_map(|part| part.dominant.clone()).collect(),
            parts.iter().flat_map(|part| part.blocks.clone()).collect(),
        )
    }

    /// The row of a locus's commonest allele.
    pub fn commonest(&self, locus: usize) -> Option<usize> {
        self.counts.alleles(locus).rev().max_by_key(|&row| self.counts.copies().row(row).sum())
    }

    /// With each locus as its `focal` row against the rest. A Dirichlet's sums are Dirichlet, so
    /// the θs keep their meaning. A dominant locus stays as it is.
    pub fn collapse(&self, focal: impl Fn(usize) -> Option<usize>) -> Self {
        let from = self.tables();
        let mut to = vec![Array2::zeros((2 * self.loci(), self.counts.populations())); from.len()];
        for locus in 0..self.loci() {
            let rows = self.counts.alleles(locus);
            let focal = if self.dominant[locus] { Some(rows.start) } else { focal(locus) };
            for (to, from) in to.iter_mut().zip(&from) {
                for row in rows.clone() {
                    let mut sums = to.row_mut(2 * locus + usize::from(Some(row) != focal));
                    sums += &from.row(row);
                }
            }
            // Heterozygotes of two of the rest become its homozygotes.
            for at in (0..self.counts.populations()).filter(|_| from.len() > 1 && rows.len() > 1) {
                let paired =
                    |row| to[0][[row, at]] - to.get(2).map_or(0, |unpaired| unpaired[[row, at]]);
                let heterozygotes = paired(2 * locus).saturating_sub(2 * to[1][[2 * locus, at]]);
                to[1][[2 * locus + 1, at]] =
                    paired(2 * locus + 1).saturating_sub(heterozygotes) / 2;
            }
        }
        Self::from_tables(to, &vec![2; self.loci()], self.dominant.clone(), self.blocks.clone())
    }
}

/// About `wanted` of the loci.
pub fn spread_out(loci: &[usize], wanted: usize) -> Vec<usize> {
    take_share(loci, wanted as f64 / loci.len() as f64)
}

/// A share of the loci, spread evenly but in step with no pattern of theirs.
pub fn take_share(loci: &[usize], share: f64) -> Vec<usize> {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    (0..loci.len())
        .filter(|&at| (at as f64 * GOLDEN_RATIO).fract() < share)
        .map(|at| loci[at])
        .collect()
}
