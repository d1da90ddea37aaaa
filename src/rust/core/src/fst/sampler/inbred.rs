//! The inbred individuals behind bare counts, drawn in each sweep.
//!
//! With chance f, an individual's m gene copies are one. If z of those carry an allele that has x
//! copies, the allele was drawn x − (m − 1) z times. These draws then stand where the data would.

use rand::RngExt;

use super::layout::Layout;
use crate::fst::Model;
use crate::fst::model::of_unit;
use crate::kernels::Stream;

/// Changes of one individual that a sweep tries for an allele, at the most.
const MOST_MOVES: f64 = 10.0;

/// One population's sample at one locus.
pub struct InbredSample {
    /// For each allele that could fill an individual: its slot, and later its cell.
    pub cells: Vec<usize>,
    copies: Vec<f64>,
    /// Of all alleles.
    total: f64,
    population: usize,
    ploidy: f64,
    f: f64,
}

impl InbredSample {
    /// Finds the samples of a [`Model::resolved_inbreeding`], whose correlation then becomes 0.
    pub fn resolve(layout: &mut Layout, model: &Model, copies: &[f64]) -> Vec<Self> {
        let (mut samples, loci, ploidy) = (Vec::new(), layout.loci.len(), model.ploidy);
        for sample in 0..layout.correlation.len() {
            let (population, locus) = (sample / loci, sample % loci);
            let slot = |allele| population * layout.slab() + allele * loci + locus;
            let mut cells: Vec<_> = (0..layout.alleles[locus]).map(slot).collect();
            let total = cells.iter().map(|&slot| copies[slot]).sum();
            if let Some(f) = model.resolved_inbreeding(total) {
                cells.retain(|&slot| copies[slot] >= ploidy);
                let copies = cells.iter().map(|&slot| copies[slot]).collect();
                layout.correlation[sample] = 0.0;
                samples.push(Self { cells, copies, total, population, ploidy, f });
            }
        }
        if layout.correlation.iter().all(|&correlation| correlation == 0.0) {
            layout.correlation.clear();
        }
        samples
    }

    pub fn start(&self, draws: &mut [f64]) {
        for (&cell, copies) in self.cells.iter().zip(&self.copies) {
            let identical = (self.f * (copies / self.ploidy).floor()).round();
            draws[cell] = copies - (self.ploidy - 1.0) * identical;
        }
    }

    /// Metropolis moves of one individual. `weights` are the Dirichlet's, and each population's
    /// sum to its entry of `precisions`.
    pub fn update(&self, draws: &mut [f64], weights: &[f64], precisions: &[f64], rng: &mut Stream) {
        let (ploidy, precision) = (self.ploidy, *of_unit(precisions, self.population));
        let identical = |draws: f64, copies: f64| (copies - draws) / (ploidy - 1.0);
        let alleles = || self.cells.iter().zip(&self.copies);
        let mut all: f64 = alleles().map(|(&cell, &copies)| identical(draws[cell], copies)).sum();
        let (individuals, odds) = ((self.total / ploidy).floor(), self.f / (1.0 - self.f));
        for (&cell, &copies) in alleles() {
            // The factor by which one more identical individual of this allele raises the chance.
            let gain = |own: f64, all: f64| {
                let (single, singles) = (copies - ploidy * own, self.total - ploidy * all);
                let (mut above, mut below) =
                    (odds * (individuals - all) * single, (own + 1.0) * singles);
                for copy in (1..ploidy as u32).map(f64::from) {
                    above *= (single - copy) * (precision + (singles + all - copy));
                    below *= (singles - copy) * (weights[cell] + (single + own - copy));
                    if above > 1e100 {
                        (above, below) = (above / below, 1.0);
                    }
                }
                (above, below)
            };
            let mut own = identical(draws[cell], copies);
            // A walk needs about as many steps as its variance.
            let variance = copies / ploidy * self.f * (1.0 - self.f);
            for _ in 0..(2.0 + variance).min(MOST_MOVES) as u32 {
                let point = 2.0 * rng.random::<f64>() - 1.0;
                let step = 1f64.copysign(point);
                let lower = step.min(0.0);
                if own + step >= 0.0 && ploidy * (own + step) <= copies {
                    let (above, below) = gain(own + lower, all + lower);
                    let (to, from) = if step > 0.0 { (above, below) } else { (below, above) };
                    if point.abs() * from < to {
                        (own, all) = (own + step, all + step);
                    }
                }
            }
            draws[cell] = copies - (ploidy - 1.0) * own;
        }
    }
}
