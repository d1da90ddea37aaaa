//! The gene copies in small pools, drawn in each sweep from the reads.
//!
//! Given the parent's frequencies, a pool's copies x are Dirichlet-multinomial, and its reads n
//! have the likelihood Π xⁿ. The copies then stand where the data would.

use std::sync::LazyLock;

use rand::RngExt;

use super::layout::Layout;
use crate::fst::Model;
use crate::fst::model::LARGEST_RESOLVED_POOL;
use crate::kernels::Stream;

/// Moves of one gene copy that a sweep tries in a pool, at the most.
const MOST_MOVES: f64 = 40.0;

/// ln((x + 1) / x) for x copies. An allele without copies has no reads, so any number does for it.
static LOG_STEPS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    (0..=LARGEST_RESOLVED_POOL as u32).map(|x| f64::from(x.max(1)).recip().ln_1p()).collect()
});

/// One population's pool at one locus.
pub struct Pool {
    /// For each allele its slot, and later its cell.
    pub cells: Vec<usize>,
    reads: Vec<f64>,
    /// Copies in about the shares of the reads, with at least one of each allele that was read.
    start: Vec<f64>,
    moves: usize,
}

impl Pool {
    /// Finds the samples that are [`Model::resolved_pool`]s. Their reads are replaced by copies,
    /// of which every allele gets one so that it has a cell, and their correlation by the copies'.
    pub fn resolve(layout: &mut Layout, model: &Model, copies: &mut [f64]) -> Vec<Self> {
        let (mut pools, loci) = (Vec::new(), layout.loci.len());
        for sample in 0..if model.pool_size.is_some() { layout.correlation.len() } else { 0 } {
            let (population, locus) = (sample / loci, sample % loci);
            let slot = |allele| population * layout.slab() + allele * loci + locus;
            let cells: Vec<_> = (0..layout.alleles[locus]).map(slot).collect();
            let reads: Vec<_> = cells.iter().map(|&slot| copies[slot]).collect();
            let depth: f64 = reads.iter().sum();
            let read = reads.iter().filter(|&&reads| reads > 0.0).count();
            let Some((size, correlation)) = model.resolved_pool(population, depth, read) else {
                continue;
            };
            let mut start: Vec<_> = reads.iter().map(|&reads| reads.min(1.0)).collect();
            for _ in start.iter().sum::<f64>() as u32..size {
                let claim = |allele: usize| reads[allele] / (start[allele] + 0.5);
                let neediest =
                    (0..reads.len()).max_by(|&one, &other| claim(one).total_cmp(&claim(other)));
                start[neediest.unwrap_or_default()] += 1.0;
            }
            cells.iter().zip(&start).for_each(|(&slot, start)| copies[slot] = start.max(1.0));
            layout.correlation[sample] = correlation;
            // A walk needs about as many steps as the copies' variance, given the reads.
            let variance = f64::from(size).powi(2) / (f64::from(size) + depth) / 4.0;
            let moves = ((2.0 + variance) * (cells.len() - 1) as f64).min(MOST_MOVES) as usize;
            pools.push(Self { cells, reads, start, moves });
        }
        pools
    }

    pub fn start(&self, counts: &mut [f64]) {
        self.cells.iter().zip(&self.start).for_each(|(&cell, &start)| counts[cell] = start);
    }

    /// Metropolis moves of one copy from an allele to another. `weights` are the Dirichlet's.
    pub fn update(&self, counts: &mut [f64], weights: &[f64], rng: &mut Stream) {
        let alleles = self.cells.len() as u32;
        // One more copy multiplies the chance of the reads by the exponential of this.
        let gain = |allele: usize, copies: f64| self.reads[allele] * LOG_STEPS[copies as usize];
        for _ in 0..self.moves {
            let from = rng.random_range(0..alleles);
            let to = if alleles > 2 { from + rng.random_range(1..alleles) } else { from + 1 };
            let (from, to) = (from as usize, if to < alleles { to } else { to - alleles } as usize);
            let (left, taken) = (counts[self.cells[from]] - 1.0, counts[self.cells[to]]);
            if left < self.reads[from].min(1.0) {
                continue;
            }
            let above = (weights[self.cells[to]] + taken) * (left + 1.0);
            let below = (weights[self.cells[from]] + left) * (taken + 1.0);
            if rng.random::<f64>() * below < above * (gain(to, taken) - gain(from, left)).exp() {
                (counts[self.cells[from]], counts[self.cells[to]]) = (left, taken + 1.0);
            }
        }
    }
}
