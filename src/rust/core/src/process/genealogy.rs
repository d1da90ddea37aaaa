//! Draws from the stationary state with no run-in, by tracing gene copies back in time.
//!
//! This is the genealogy of the discrete Wright–Fisher model itself, multiple mergers included,
//! and not the coalescent approximation. In each generation a lineage may migrate, and then picks a
//! parent. It ends when it meets another, or at a mutation whose outcome does not depend on the
//! parent. Alleles then pass down the genealogy, with the remaining kind of mutation on the way.
//! Generations in which nothing happens cost nothing.

use rand::RngExt;

use super::binomial::{exponential, hazard, uniform};
use super::choice::Choice;
use super::migration::Mover;
use super::model::Model;
use crate::kernels::Stream;
use crate::{Monitor, Result};

/// Stands for the infinite hazard of finding a free parent when every one is taken.
const CERTAIN: f64 = 60.0;

/// What the loci of one model share.
pub struct Backward {
    copies: Vec<usize>,
    mover: Mover,
    /// Generations between a lineage's events (a fresh allele or an offer to move), as 1 / hazard.
    event_spacing: f64,
    /// The share of those events that are fresh alleles.
    fresh_share: f64,
    fresh: Option<Choice>,
    /// For each allele, the hazard and outcome of mutation that depends on the parent.
    steps: Vec<Option<(f64, Choice)>>,
    stationary: Choice,
    pub horizon: u64,
}

impl Backward {
    pub fn new(model: &Model, monitor: &Monitor) -> Result<Self> {
        let (fresh, inherited) = model.mutation.split();
        let mover = Mover::new(&model.migration);
        let event = fresh.sum() + (1.0 - fresh.sum()) * mover.chance;
        let step = |allele: usize| {
            let mut outcomes = inherited.row(allele).to_owned();
            let total = outcomes.sum();
            outcomes[allele] = 0.0;
            Choice::new(outcomes.view()).map(|choice| (hazard(outcomes.sum() / total), choice))
        };
        Ok(Self {
            copies: model.whole_copies(),
            mover,
            event_spacing: 1.0 / hazard(event),
            fresh_share: fresh.sum() / event,
            fresh: Choice::new(fresh.view()),
            steps: (0..model.alleles()).map(step).collect(),
            stationary: Choice::new(model.mutation.stationary().view()).expect("u sums to 1"),
            horizon: model.mutation.horizon(monitor)?,
        })
    }

    pub fn genealogy(&self) -> Genealogy<'_> {
        let deme = |&copies| Deme { copies, members: Vec::new(), hazards: vec![0.0] };
        Genealogy {
            process: self,
            demes: self.copies.iter().map(deme).collect(),
            lineages: Vec::new(),
            endings: Vec::new(),
            genes: Vec::new(),
            hazard: 0.0,
            budget: 0.0,
        }
    }

    /// Brings a gene forward to `time` generations ago.
    fn descend(
        &self,
        gene: &mut Gene,
        time: u64,
        rng: &mut Stream,
        monitor: &Monitor,
    ) -> Result<()> {
        while let Some((hazard, outcome)) = &self.steps[gene.allele] {
            let unchanged = (exponential(rng) / hazard) as u64;
            if unchanged >= gene.time - time {
                break;
            }
            *gene = Gene { allele: outcome.draw(rng), time: gene.time - unchanged - 1 };
            monitor.check()?;
        }
        gene.time = time;
        Ok(())
    }
}

/// The lineages now in one population.
struct Deme {
    copies: usize,
    members: Vec<u32>,
    /// Entry k is minus the log of the chance that k lineages pick k different parents.
    hazards: Vec<f64>,
}

impl Deme {
    fn hazard(&self) -> f64 {
        self.hazards[self.members.len()]
    }
}

#[derive(Clone, Copy)]
struct Lineage {
    /// One of the gene copies that descend from it.
    gene: u32,
    deme: u32,
    /// Its place among the deme's members.
    seat: u32,
}

/// Where a lineage ended: in the lineage of another gene copy, or else in a fresh allele.
struct Ending {
    gene: u32,
    joined: Option<u32>,
    time: u64,
}

#[derive(Clone, Copy, Default)]
struct Gene {
    allele: usize,
    time: u64,
}

/// Room for one locus, to be used again for the next.
pub struct Genealogy<'a> {
    process: &'a Backward,
    demes: Vec<Deme>,
    lineages: Vec<Lineage>,
    endings: Vec<Ending>,
    genes: Vec<Gene>,
    /// The hazard that some lineages share a parent in one generation.
    hazard: f64,
    /// An Exp(1) draw less the hazard survived since; lineages merge when it runs out.
    budget: f64,
}

impl Genealogy<'_> {
    /// Counts, allele by allele and within that by population, in a multinomial sample of `sample`
    /// gene copies from each population's frequencies, or with `None` in the whole populations.
    pub fn draw(
        &mut self,
        sample: Option<&[usize]>,
        counts: &mut [u32],
        rng: &mut Stream,
        monitor: &Monitor,
    ) -> Result<()> {
        let process = self.process;
        let sizes = sample.unwrap_or(&process.copies);
        self.demes.iter_mut().for_each(|deme| deme.members.clear());
        self.lineages.clear();
        self.endings.clear();
        (self.hazard, self.budget) = (0.0, exponential(rng));
        for (deme, &size) in sizes.iter().enumerate() {
            for _ in 0..size {
                let gene = self.lineages.len();
                self.lineages.push(Lineage { gene: gene as u32, deme: 0, seat: 0 });
                self.enter(gene, deme);
            }
        }
        self.genes.resize(self.lineages.len(), Gene::default());
        // Sampling with replacement is one more choice of parents.
        if sample.is_some() {
            self.choose_parents(0, rng);
        }
        let oldest = self.trace(rng, monitor)?;

        for lineage in &self.lineages {
            let allele = process.stationary.draw(rng);
            self.genes[lineage.gene as usize] = Gene { allele, time: oldest };
        }
        for &Ending { gene, joined, time } in self.endings.iter().rev() {
            self.genes[gene as usize] = if let Some(joined) = joined {
                process.descend(&mut self.genes[joined as usize], time, rng, monitor)?;
                self.genes[joined as usize]
            } else {
                Gene { allele: process.fresh.as_ref().expect("it happened").draw(rng), time }
            };
        }
        counts.fill(0);
        let mut genes = self.genes.iter_mut();
        for (deme, &size) in sizes.iter().enumerate() {
            for gene in genes.by_ref().take(size) {
                process.descend(gene, 0, rng, monitor)?;
                counts[gene.allele * sizes.len() + deme] += 1;
            }
        }
        Ok(())
    }

    /// Goes back until one lineage is left or mutation has erased the past, and returns that time.
    fn trace(&mut self, rng: &mut Stream, monitor: &Monitor) -> Result<u64> {
        let process = self.process;
        let next_event = |rng: &mut Stream| (exponential(rng) * process.event_spacing) as u64;
        // Lineages take their turns in order, generation after generation; this many pass quietly.
        let mut turns = next_event(rng);
        let mut time = 0;
        while self.lineages.len() > 1 && time < process.horizon {
            let lineages = self.lineages.len() as u64;
            let mut quiet = turns / lineages;
            let merges_first = self.budget < self.hazard * quiet as f64;
            if merges_first {
                quiet = ((self.budget / self.hazard) as u64).min(quiet - 1);
            }
            self.budget -= self.hazard * quiet as f64;
            turns -= quiet * lineages;
            time += quiet;
            if time >= process.horizon {
                return Ok(process.horizon);
            }
            while turns < self.lineages.len() as u64 {
                let lineage = turns as usize;
                if uniform(rng) < process.fresh_share {
                    // Another lineage takes its place in the order, and has its turn next.
                    self.end(lineage, None, time);
                } else {
                    let home = self.leave(lineage);
                    self.enter(lineage, process.mover.source(home, rng));
                    turns += 1;
                }
                turns += next_event(rng);
            }
            turns -= self.lineages.len() as u64;
            time += 1;
            if self.budget < self.hazard {
                self.choose_parents(time, rng);
            } else {
                self.budget -= self.hazard;
            }
            monitor.check()?;
        }
        Ok(time)
    }

    /// Members choose in order; one that finds k parents taken picks one of them with chance k/n.
    fn choose_parents(&mut self, time: u64, rng: &mut Stream) {
        self.budget = self.budget.max(0.0);
        let mut total = 0.0;
        for index in 0..self.demes.len() {
            let mut taken = 0;
            loop {
                let deme = &self.demes[index];
                let survived = deme.hazards[taken];
                if deme.hazard() - survived <= self.budget {
                    self.budget -= deme.hazard() - survived;
                    total += deme.hazard();
                    break;
                }
                while deme.hazards[taken + 1] - survived <= self.budget {
                    taken += 1;
                }
                let sibling = deme.members[rng.random_range(0..taken as u32) as usize];
                let joined = self.lineages[sibling as usize].gene;
                self.end(deme.members[taken] as usize, Some(joined), time);
                self.budget = exponential(rng);
            }
        }
        self.hazard = total;
    }

    fn enter(&mut self, lineage: usize, index: usize) {
        let deme = &mut self.demes[index];
        let (seat, before) = (deme.members.len(), deme.hazard());
        if deme.hazards.len() == seat + 1 {
            deme.hazards.push(before + hazard(seat as f64 / deme.copies as f64).min(CERTAIN));
        }
        deme.members.push(lineage as u32);
        self.hazard += deme.hazard() - before;
        let lineage = &mut self.lineages[lineage];
        (lineage.deme, lineage.seat) = (index as u32, seat as u32);
    }

    /// Takes a lineage out of its population, and says which that was.
    fn leave(&mut self, lineage: usize) -> usize {
        let Lineage { deme: index, seat, .. } = self.lineages[lineage];
        let deme = &mut self.demes[index as usize];
        let before = deme.hazard();
        self.lineages[deme.members[deme.members.len() - 1] as usize].seat = seat;
        deme.members.swap_remove(seat as usize);
        self.hazard += deme.hazard() - before;
        index as usize
    }

    fn end(&mut self, lineage: usize, joined: Option<u32>, time: u64) {
        self.leave(lineage);
        self.endings.push(Ending { gene: self.lineages.swap_remove(lineage).gene, joined, time });
        if let Some(moved) = self.lineages.get(lineage) {
            self.demes[moved.deme as usize].members[moved.seat as usize] = lineage as u32;
        }
    }
}
