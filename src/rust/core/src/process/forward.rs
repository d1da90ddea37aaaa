//! The Wright–Fisher process forward in time. Spells in which every population is fixed are
//! crossed in one step, with their exact geometric length.

use ndarray::Array1;

use super::binomial::{Drift, exponential, hazard, uniform};
use super::choice::{Choice, nonzero};
use super::migration::{Mixer, add_scaled};
use super::model::Model;
use crate::kernels::Stream;
use crate::{Monitor, Result};

/// What the loci of one model share.
pub struct Forward {
    copies: Vec<f64>,
    mixer: Mixer,
    /// The two parts of [`super::Mutation::split`].
    fresh: Array1<f64>,
    inherited: Vec<Vec<(usize, f64)>>,
    drift: Drift,
}

impl Forward {
    pub fn new(model: &Model) -> Self {
        let (fresh, inherited) = model.mutation.split();
        let copies = model.whole_copies();
        let mut sorted = copies.clone();
        sorted.sort_unstable();
        let commonest = sorted.chunk_by(usize::eq).max_by_key(|run| run.len()).map(|run| run[0]);
        Self {
            mixer: Mixer::new(&model.migration),
            fresh,
            inherited: inherited.rows().into_iter().map(nonzero).collect(),
            drift: Drift::new(commonest.unwrap_or(0)),
            copies: copies.iter().map(|&size| size as f64).collect(),
        }
    }

    /// A locus with these frequencies, allele by allele and within that by population.
    pub fn locus(&self, frequencies: Vec<f64>) -> Locus<'_> {
        let (cells, populations) = (frequencies.len(), self.copies.len());
        Locus {
            process: self,
            frequencies,
            expected: vec![0.0; cells],
            later: vec![0.0; cells],
            counts: vec![0.0; cells],
            undrawn: vec![0.0; populations],
            mixed: vec![0.0; populations],
            unchecked: 0,
        }
    }
}

pub struct Locus<'a> {
    process: &'a Forward,
    frequencies: Vec<f64>,
    /// The frequencies after migration and mutation.
    expected: Vec<f64>,
    /// The expected frequency of all later alleles together.
    later: Vec<f64>,
    counts: Vec<f64>,
    undrawn: Vec<f64>,
    mixed: Vec<f64>,
    /// Draws since the last look for an interrupt.
    unchecked: usize,
}

impl Locus<'_> {
    pub fn frequencies(&self) -> &[f64] {
        &self.frequencies
    }

    pub fn run(&mut self, mut generations: u64, rng: &mut Stream, monitor: &Monitor) -> Result<()> {
        while generations > 0 {
            generations -= self.step(generations, rng, monitor)?;
        }
        Ok(())
    }

    /// Moves on by one generation, or by more (`at_most`) if nothing changes before the last of
    /// them. Returns how many.
    pub fn step(&mut self, at_most: u64, rng: &mut Stream, monitor: &Monitor) -> Result<u64> {
        self.unchecked += self.counts.len();
        if self.unchecked > 10_000 {
            self.unchecked = 0;
            monitor.check()?;
        }
        self.expect();
        self.counts.fill(0.0);
        self.undrawn.copy_from_slice(&self.process.copies);
        let mut generations = 1;
        if self.frequencies.iter().all(|&frequency| frequency == 0.0 || frequency == 1.0) {
            let total: f64 = (0..self.undrawn.len())
                .map(|population| self.undrawn[population] * self.change(population).1)
                .sum();
            if total < 1.0 {
                let spell = exponential(rng) / total;
                if spell >= at_most as f64 {
                    return Ok(at_most);
                }
                generations += spell as u64;
                self.force_change(rng, total);
            }
        }
        self.draw(rng);
        Ok(generations)
    }

    fn expect(&mut self) {
        let Forward { mixer, fresh, inherited, copies, .. } = self.process;
        let populations = copies.len();
        for (expected, &fresh) in self.expected.chunks_mut(populations).zip(fresh) {
            expected.fill(fresh);
        }
        for (frequencies, outcomes) in self.frequencies.chunks(populations).zip(inherited) {
            if frequencies.iter().any(|&frequency| frequency > 0.0) {
                mixer.mix(frequencies, &mut self.mixed);
                for &(allele, rate) in outcomes {
                    add_scaled(&mut self.expected[allele * populations..], rate, &self.mixed);
                }
            }
        }
    }

    /// The places of one population's alleles.
    fn cells(&self, population: usize) -> impl Iterator<Item = usize> + use<> {
        (population..self.counts.len()).step_by(self.undrawn.len())
    }

    /// The place of a fixed population's allele, and the hazard that a new gene copy has another.
    fn change(&self, population: usize) -> (usize, f64) {
        let (mut own, mut chance) = (population, 0.0);
        for cell in self.cells(population) {
            if self.frequencies[cell] == 1.0 {
                own = cell;
            } else {
                chance += self.expected[cell];
            }
        }
        (own, hazard(chance))
    }

    /// Given that some gene copy differs from its population's allele, settles the first that does
    /// and all before it. Those after it are unconstrained.
    fn force_change(&mut self, rng: &mut Stream, total: f64) {
        let mut budget = hazard(uniform(rng) * -(-total).exp_m1());
        for population in 0..self.undrawn.len() {
            let (own, hazard) = self.change(population);
            let copies = self.undrawn[population];
            let unchanged =
                if hazard > 0.0 { copies.min((budget.max(0.0) / hazard).floor()) } else { copies };
            self.counts[own] = unchanged;
            self.undrawn[population] -= unchanged;
            if unchanged < copies {
                let other = |cell| if cell == own { 0.0 } else { self.expected[cell] };
                let others: Array1<f64> = self.cells(population).map(other).collect();
                let allele = Choice::new(others.view()).expect("the hazard is positive").draw(rng);
                self.counts[allele * self.undrawn.len() + population] = 1.0;
                self.undrawn[population] -= 1.0;
                return;
            }
            budget -= copies * hazard;
        }
    }

    /// Multinomial draws of the undrawn copies: a binomial for each allele against the later ones.
    fn draw(&mut self, rng: &mut Stream) {
        let populations = self.undrawn.len();
        let last = self.counts.len() - populations;
        for start in (0..last).step_by(populations).rev() {
            let (row, next) = self.later[start..].split_at_mut(populations);
            row.copy_from_slice(&next[..populations]);
            add_scaled(row, 1.0, &self.expected[start + populations..]);
        }
        let drift = &self.process.drift;
        let odds = self.expected.chunks(populations).zip(self.later.chunks(populations));
        for (counts, (expected, later)) in self.counts[..last].chunks_mut(populations).zip(odds) {
            for (population, undrawn) in self.undrawn.iter_mut().enumerate() {
                let count = drift.draw(*undrawn, expected[population], later[population], rng);
                counts[population] += count;
                *undrawn -= count;
            }
        }
        self.counts[last..].iter_mut().zip(&self.undrawn).for_each(|(count, rest)| *count += rest);
        let rows = self.frequencies.chunks_mut(populations).zip(self.counts.chunks(populations));
        for (frequencies, counts) in rows {
            for ((frequency, &count), &copies) in
                frequencies.iter_mut().zip(counts).zip(&self.process.copies)
            {
                *frequency = count / copies;
            }
        }
    }
}
