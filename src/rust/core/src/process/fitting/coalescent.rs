//! The branches of the structured coalescent, summed by the frequency that a mutation on them has.

use ndarray::{Array1, Array2};
use rand::RngExt;

use super::network::Demography;
use crate::kernels::{Stream, vectorised};
use crate::process::choice::Choice;
use crate::{Monitor, Result};

/// A lineage's rate on one link, beyond which populations are as good as one.
const FASTEST_RATE: f64 = 2000.0;
/// The populations whose rates are updated by one vector instruction or two.
const WIDTH: usize = 8;

/// The class of an allele with so many copies: two classes to each doubling.
pub fn class_of(copies: f64) -> usize {
    (2.0 * copies.round().max(1.0).log2()) as usize
}

/// The structured coalescent of a sample, in continuous time.
pub struct Coalescent {
    sample: Array1<f64>,
    pub copies: usize,
    demes: Vec<Deme>,
    /// The class of each number of copies, and how many are rare: up to about a quarter of all.
    classes: Vec<usize>,
    rare_classes: usize,
}

struct Deme {
    /// The rates at which a lineage leaves, and at which a pair coalesces.
    leaving: f64,
    coalescing: f64,
    sources: Choice,
}

/// The copies that descend from a lineage, in all and by population, and the time at which it began.
#[derive(Clone, Default)]
struct Lineage {
    copies: usize,
    descendants: Vec<(usize, f64)>,
    since: f64,
}

/// The sums over the genealogies so far, and memory that the next one reuses.
pub struct Branches {
    /// For each class and population i, the sums over branches of length × cᵢ cⱼ for each j, and then
    /// of length × cᵢ, where c counts the minor allele in each population.
    sums: Vec<f64>,
    lineages: Vec<Lineage>,
    /// The lineages in each population.
    residents: Vec<Vec<usize>>,
}

impl Coalescent {
    pub fn new(demography: &Demography, sample: Array1<f64>) -> Self {
        let rates = demography.rates.mapv(|rate| rate.min(FASTEST_RATE));
        let demes = rates.outer_iter().zip(&demography.sizes).map(|(rates, size)| Deme {
            leaving: rates.sum(),
            coalescing: size.recip(),
            sources: Choice::new(rates).expect("every population has a link"),
        });
        let copies = sample.sum() as usize;
        let classes = (0..=copies).map(|copies| class_of(copies as f64)).collect();
        let rare_classes = class_of(copies as f64 / 4.0) + 1;
        Self { sample, copies, demes: demes.collect(), classes, rare_classes }
    }

    pub fn no_branches(&self) -> Branches {
        let populations = self.demes.len();
        Branches {
            sums: vec![0.0; self.rare_classes * populations * (populations + 1)],
            lineages: vec![Lineage::default(); self.copies],
            residents: vec![Vec::new(); populations],
        }
    }

    /// Each class's sums of length × the chance that two copies differ.
    pub fn differing(&self, branches: &Branches) -> Array2<f64> {
        let (n, populations) = (&self.sample, self.demes.len());
        Array2::from_shape_fn((self.rare_classes, populations * populations), |(class, pair)| {
            let sum = |i, j| branches.sums[(class * populations + i) * (populations + 1) + j];
            let (i, j) = (pair / populations, pair % populations);
            let (product, count) = (sum(i, j), |population| sum(population, populations));
            if i == j {
                2.0 * (n[i] * count(i) - product) / (n[i] * (n[i] - 1.0))
            } else {
                count(i) / n[i] + count(j) / n[j] - 2.0 * product / (n[i] * n[j])
            }
        })
    }

    /// Either allele may be counted, since two copies differ just as often.
    fn add_branch(&self, sums: &mut [f64], lineage: &Lineage, time: f64) {
        let (class, populations) =
            (self.classes[lineage.copies.min(self.copies - lineage.copies)], self.demes.len());
        if class < self.rare_classes {
            for &(first, copies) in &lineage.descendants {
                let sums = &mut sums[(class * populations + first) * (populations + 1)..];
                let weight = (time - lineage.since) * copies;
                sums[populations] += weight;
                lineage.descendants.iter().for_each(|&(second, n)| sums[second] += weight * n);
            }
        }
    }

    /// Ends two lineages' branches, and returns the lineage that goes on.
    fn merge(&self, branches: &mut Branches, pair: [usize; 2], time: f64) -> usize {
        let Branches { sums, lineages, .. } = branches;
        pair.iter().for_each(|&lineage| self.add_branch(sums, &lineages[lineage], time));
        let larger = usize::from(lineages[pair[1]].copies > lineages[pair[0]].copies);
        let (kept, ended) = (pair[larger], pair[1 - larger]);
        for part in 0..lineages[ended].descendants.len() {
            let (population, copies) = lineages[ended].descendants[part];
            match lineages[kept].descendants.iter_mut().find(|part| part.0 == population) {
                Some(part) => part.1 += copies,
                None => lineages[kept].descendants.push((population, copies)),
            }
        }
        lineages[kept].copies += lineages[ended].copies;
        lineages[kept].since = time;
        kept
    }

    /// Gives each gene copy a lineage, and returns the running sum of the populations' rates.
    fn start(&self, branches: &mut Branches) -> Vec<[f64; WIDTH]> {
        let mut rates = vec![[0.0; WIDTH]; self.demes.len().div_ceil(WIDTH)];
        let mut lineages = branches.lineages.iter_mut().enumerate();
        for (population, (deme, &copies)) in self.demes.iter().zip(&self.sample).enumerate() {
            branches.residents[population].clear();
            for (number, lineage) in lineages.by_ref().take(copies as usize) {
                (lineage.copies, lineage.since) = (1, 0.0);
                lineage.descendants.clear();
                lineage.descendants.push((population, 1.0));
                branches.residents[population].push(number);
            }
            let rate = copies * (deme.leaving + (copies - 1.0) / 2.0 * deme.coalescing);
            rates.as_flattened_mut()[population..].iter_mut().for_each(|sum| *sum += rate);
        }
        rates
    }

    /// Each wait is taken at its mean, as only the branches' expected lengths matter. It ends
    /// with the last rare branch, and returns the number of events.
    pub fn add_genealogy(
        &self,
        branches: &mut Branches,
        rng: &mut Stream,
        monitor: &Monitor,
    ) -> Result<u64> {
        let mut rates = self.start(branches);
        let is_rare =
            |lineage: &Lineage| usize::from(self.classes[lineage.copies] < self.rare_classes);
        let (mut time, mut events, mut rare) = (0.0, 0_u64, self.copies);
        let mut changes = [(0, 0.0); 2];
        vectorised(
            #[inline(always)]
            || {
                while rare > 0 {
                    if events % 65_536 == 0 {
                        monitor.check()?;
                    }
                    events += 1;
                    let (total, population) = update_and_choose(&mut rates, changes, rng.random());
                    changes = [(0, 0.0); 2];
                    // Rounding can leave an empty population a trace of a rate.
                    let here = branches.residents.get_mut(population);
                    let Some(here) = here.filter(|here| !here.is_empty()) else { continue };
                    time += total.recip();
                    let lineage = here.swap_remove(rng.random_range(0..here.len() as u32) as usize);
                    let deme = &self.demes[population];
                    let meeting = here.len() as f64 * deme.coalescing;
                    changes[0] = (population, -deme.leaving - meeting);
                    if rng.random::<f64>() * (deme.leaving + meeting / 2.0) >= meeting / 2.0 {
                        let source = deme.sources.draw(rng);
                        let (deme, there) = (&self.demes[source], &mut branches.residents[source]);
                        changes[1] = (source, deme.leaving + there.len() as f64 * deme.coalescing);
                        there.push(lineage);
                    } else {
                        let place = rng.random_range(0..here.len() as u32) as usize;
                        let pair = [lineage, here[place]];
                        pair.iter().for_each(|&ended| rare -= is_rare(&branches.lineages[ended]));
                        let parent = self.merge(branches, pair, time);
                        branches.residents[population][place] = parent;
                        rare += is_rare(&branches.lineages[parent]);
                    }
                }
                Ok(events)
            },
        )
    }
}

/// Changes two populations' rates in their running sum. Returns the total, and the population that
/// the `uniform` number then picks.
#[inline(always)]
fn update_and_choose(
    rates: &mut [[f64; WIDTH]],
    [(first, change), (second, other)]: [(usize, f64); 2],
    uniform: f64,
) -> (f64, usize) {
    let total = rates[rates.len() - 1][WIDTH - 1] + (change + other);
    let (point, mut passed) = (uniform * total, [0; WIDTH]);
    for (chunk, sums) in rates.iter_mut().enumerate() {
        for lane in 0..WIDTH {
            let from = |population: usize, change: f64| {
                if (chunk * WIDTH + lane) as i64 >= population as i64 { change } else { 0.0 }
            };
            sums[lane] += from(first, change) + from(second, other);
            passed[lane] += usize::from(sums[lane] <= point);
        }
    }
    (total, passed.iter().sum())
}
