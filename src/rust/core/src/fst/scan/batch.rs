//! The data of a scan, and its loci as rows of sample frequencies.

use std::hash::BuildHasher;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use rand::Rng;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::counts::{AlleleCounts, Hierarchy};
use crate::kernels::stream;
use crate::statistics::blocks::Blocks;
use crate::statistics::components::{Sampling, dominance_factor};
use crate::{Error, Monitor, Result};

const FEWEST_LOCI: usize = 3;
const LOCI_IN_BATCH: usize = 128;

/// The counts, with what the scan needs of their fit.
pub struct Panel {
    pub counts: AlleleCounts,
    pub hierarchy: Hierarchy,
    pub sampling: Sampling,
    /// Each level's fitted θ.
    pub thetas: Vec<f64>,
    pub blocks: Blocks,
}

impl Panel {
    /// The loci at which two alleles were seen.
    pub(super) fn variable_loci(&self) -> Result<Vec<usize>> {
        let loci: Vec<_> = (0..self.counts.loci())
            .filter(|&locus| self.seen_alleles(locus).nth(1).is_some())
            .collect();
        if loci.len() < FEWEST_LOCI {
            let rule = "A locus is judged against the others, so it takes";
            return Err(Error::input(format!("{rule} {FEWEST_LOCI} variable loci."))
                .at(format!("The data have {}.", loci.len())));
        }
        Ok(loci)
    }

    /// The block of each of the loci. Loci that are not linked have one each.
    pub(super) fn blocks_of(&self, loci: &[usize]) -> Vec<usize> {
        let Blocks { of_locus, linked, .. } = &self.blocks;
        loci.iter().map(|&locus| if *linked { of_locus[locus] } else { locus }).collect()
    }

    /// A sample of the loci, in order. It is chosen by a hash of their counts, and of how many had
    /// the same counts before, so that a further locus displaces at most one.
    pub(super) fn sample(&self, loci: &[usize], count: usize) -> Vec<usize> {
        let mut repeats = FxHashMap::default();
        let rank = |&locus: &usize| {
            let hash = FxBuildHasher.hash_one(self.copies(self.counts.alleles(locus).start));
            let repeat = *repeats.entry(hash).and_modify(|repeat| *repeat += 1).or_insert(0);
            (stream(hash, &[repeat]).next_u64(), locus)
        };
        let mut ranked: Vec<_> = loci.iter().map(rank).collect();
        if count < ranked.len() {
            ranked.select_nth_unstable(count);
        }
        let mut sample: Vec<_> = ranked.iter().take(count).map(|entry| entry.1).collect();
        sample.sort_unstable();
        sample
    }

    fn copies(&self, allele: usize) -> &[u32] {
        let table = self.counts.copies().to_slice().expect("the counts are in standard layout");
        &table[allele * self.counts.populations()..][..self.counts.populations()]
    }

    fn seen_alleles(&self, locus: usize) -> impl Iterator<Item = usize> {
        self.counts.alleles(locus).filter(|&allele| self.copies(allele).iter().any(|&n| n > 0))
    }

    /// Does some work on each batch of the loci, and keeps the results in order.
    pub(super) fn map_batches<T: Send>(
        &self,
        loci: &[usize],
        monitor: &Monitor,
        work: impl Fn(Batch) -> T + Sync,
    ) -> Result<Vec<T>> {
        monitor.begin(loci.len() as u64);
        let one = |loci: &[usize]| {
            monitor.advance(loci.len() as u64)?;
            Ok(work(Batch::new(self, loci)))
        };
        loci.par_chunks(LOCI_IN_BATCH).map(one).collect()
    }
}

/// One allele of a locus. A locus of two alleles has one row, for its second allele.
pub struct Row {
    /// The locus's place in the batch.
    pub locus: usize,
    /// The allele's row in the counts.
    pub allele: usize,
    /// Its share of the locus's degrees of freedom, 1 − p as in Pearson's X².
    pub weight: f64,
    /// How many times more a dominant phenotype drifts than its alleles; otherwise 1.
    pub dominance: f64,
}

/// A locus's gene copies in all, and the sums of its alleles' squared and cubed frequencies.
pub struct Spectrum {
    pub copies: f64,
    pub squares: f64,
    pub cubes: f64,
}

pub struct Batch {
    pub loci: Vec<usize>,
    pub spectra: Vec<Spectrum>,
    pub rows: Vec<Row>,
    /// Rows × populations. A population that was not typed has the frequency of the rest.
    pub frequencies: Array2<f64>,
    /// Loci × populations: p (1 − p) over the sampling variance of a frequency.
    pub sizes: Array2<f64>,
}

impl Batch {
    fn new(panel: &Panel, loci: &[usize]) -> Self {
        let Sampling { pool_sizes, dominant, ploidy, inbreeding } = &panel.sampling;
        let populations = panel.counts.populations();
        let identical = 1.0 + (ploidy - 1) as f64 * inbreeding;
        let mut sizes = vec![0.0; loci.len() * populations];
        let (mut rows, mut spectra) = (Vec::new(), Vec::new());
        let mut frequencies = Vec::with_capacity(sizes.len());
        for (place, (&locus, sizes)) in loci.iter().zip(sizes.chunks_mut(populations)).enumerate() {
            for allele in panel.counts.alleles(locus) {
                sizes.iter_mut().zip(panel.copies(allele)).for_each(|(n, &y)| *n += f64::from(y));
            }
            let mut spectrum = Spectrum { copies: sizes.iter().sum(), squares: 0.0, cubes: 0.0 };
            let two_alleles = panel.seen_alleles(locus).count() == 2;
            let mut dominance = None;
            for (rank, allele) in panel.seen_alleles(locus).enumerate() {
                let copies = panel.copies(allele);
                let pooled = copies.iter().map(|&y| u64::from(y)).sum::<u64>() as f64;
                let pooled = pooled / spectrum.copies;
                spectrum.squares += pooled.powi(2);
                spectrum.cubes += pooled.powi(3);
                if two_alleles && rank == 0 {
                    dominance = (dominant.get(locus) == Some(&true))
                        .then(|| dominance_factor(pooled, *ploidy as i32, *inbreeding));
                    continue;
                }
                let weight = if two_alleles { 1.0 } else { 1.0 - pooled };
                rows.push(Row {
                    locus: place,
                    allele,
                    weight,
                    dominance: dominance.unwrap_or(1.0),
                });
                let frequency = |(&y, &n)| if n > 0.0 { f64::from(y) / n } else { pooled };
                frequencies.extend(copies.iter().zip(&*sizes).map(frequency));
            }
            spectra.push(spectrum);
            for (population, n) in sizes.iter_mut().enumerate() {
                let pairs = match (dominance, pool_sizes) {
                    (Some(dominance), _) => 1.0 / dominance,
                    (None, Some(pools)) => 1.0 + (*n - 1.0) * identical / pools[population],
                    (None, None) => identical,
                };
                *n = if *n > 0.0 { (*n / pairs).max(1.0) } else { 0.0 };
            }
        }
        let table = |entries: Vec<f64>| {
            Array2::from_shape_vec((entries.len() / populations, populations), entries)
                .expect("every row is whole")
        };
        let (frequencies, sizes) = (table(frequencies), table(sizes));
        Self { loci: loci.to_vec(), spectra, rows, frequencies, sizes }
    }

    /// Each row's weight times its locus's value.
    pub fn weighted(&self, by_locus: ArrayView1<f64>) -> Array1<f64> {
        self.rows.iter().map(|row| row.weight * by_locus[row.locus]).collect()
    }

    /// The weighted sum of each locus's rows.
    pub fn sum_by_locus(&self, values: ArrayView2<f64>) -> Array2<f64> {
        if self.rows.len() == self.loci.len() {
            return values.to_owned();
        }
        let mut sums = Array2::zeros((self.loci.len(), values.ncols()));
        for (row, values) in self.rows.iter().zip(values.rows()) {
            sums.row_mut(row.locus).scaled_add(row.weight, &values);
        }
        sums
    }
}
