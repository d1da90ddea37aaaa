//! Heterozygosity, inbreeding, allelic richness and private alleles, by population or by locus.

use rayon::prelude::*;
use statrs::function::factorial::ln_factorial;

use super::blocks::Blocks;
use super::genotypes::Individuals;
use super::spread::{Ratio, multiplier, shifted};
use super::survey::{Reader, Survey, Units, indicator};
use crate::{Monitor, Result};

/// The ratios of a table's row, in the order of [`Terms::ratios`].
pub const MEASURES: [&str; 5] = ["ho", "he", "fis", "allelic_richness", "private_richness"];

/// What one population has at one locus. Those of several loci or populations add up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    /// The numerator and the denominator of each of the [`MEASURES`].
    pub ratios: [[f64; 2]; 5],
    /// The typed individuals, and 1 if there are any.
    pub typed: f64,
    pub typed_loci: f64,
    pub alleles: f64,
    pub private_alleles: f64,
    /// The variance of the observed heterozygosity, if individuals are alike.
    sampling_variance: f64,
    paired_calls: f64,
}

impl Terms {
    fn add(&mut self, other: &Self) {
        let ratios = self.ratios.as_flattened_mut().iter_mut();
        ratios.zip(other.ratios.as_flattened()).for_each(|(sum, term)| *sum += term);
        self.typed += other.typed;
        self.typed_loci += other.typed_loci;
        self.alleles += other.alleles;
        self.paired_calls += other.paired_calls;
        self.private_alleles += other.private_alleles;
        self.sampling_variance += other.sampling_variance;
    }

    fn sum<'a>(terms: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        terms.for_each(|terms| sum.add(terms));
        sum
    }
}

/// The chance that a draw of `size` gene copies from a sample misses an allele.
pub struct Rarefaction {
    pub size: usize,
    /// ln n!/(n − size)!, for the usual n.
    ways: Vec<f64>,
}

impl Rarefaction {
    /// The default size is the smallest sample, of two copies or more, at a codominant locus. So that
    /// one badly typed locus cannot set it, it is at least half the smallest population's mean.
    pub fn new(survey: &Survey, size: Option<usize>) -> Self {
        let (mut least, mut most, mut reader) = (f64::INFINITY, 0.0_f64, survey.reader());
        let mut sums = vec![[0.0; 2]; survey.counts.populations()];
        for locus in (0..survey.counts.loci()).filter(|&locus| !survey.is_dominant(locus)) {
            let samples = reader.populations(locus).copies.iter().zip(&mut sums);
            for (&copies, [sum, loci]) in samples.filter(|(copies, _)| **copies >= 2.0) {
                (least, most) = (least.min(copies), most.max(copies));
                (*sum, *loci) = (*sum + copies, *loci + 1.0);
            }
        }
        let smallest = sums.iter().map(|[sum, loci]| sum / loci).fold(most, f64::min);
        let size = size.unwrap_or(least.max(smallest / 2.0).min(most).max(2.0) as usize);
        let empty = Self { size, ways: Vec::new() };
        Self { size, ways: (0..=most.min(1e5) as usize).map(|n| empty.ln_ways(n)).collect() }
    }

    fn ln_ways(&self, copies: usize) -> f64 {
        self.ways.get(copies).copied().unwrap_or_else(|| match copies.checked_sub(self.size) {
            Some(left) => ln_factorial(copies as u64) - ln_factorial(left as u64),
            None => f64::NEG_INFINITY,
        })
    }

    /// A sample below the size is taken whole.
    fn misses(&self, copies: usize, carriers: usize) -> f64 {
        if carriers == 0 || copies - carriers < self.size {
            return indicator(carriers == 0);
        }
        (self.ln_ways(copies - carriers) - self.ln_ways(copies)).exp()
    }
}

/// The work space of one thread.
struct Describer<'a> {
    survey: &'a Survey,
    rarefaction: &'a Rarefaction,
    reader: Reader<'a>,
    terms: Vec<Terms>,
    /// By population: the chance of missing an allele, and that of all earlier ones missing it.
    misses: Vec<[f64; 2]>,
}

impl<'a> Describer<'a> {
    fn new(survey: &'a Survey, rarefaction: &'a Rarefaction) -> Self {
        let populations = survey.counts.populations();
        let (terms, misses) = (vec![Terms::default(); populations], vec![[0.0; 2]; populations]);
        Self { survey, rarefaction, reader: survey.reader(), terms, misses }
    }

    fn describe(&mut self, locus: usize) -> (&[Terms], &Units) {
        let units = self.reader.populations(locus);
        if self.survey.is_dominant(locus) {
            self.terms.fill(Terms::default());
            return (&self.terms, units);
        }
        let compared = units.copies.iter().filter(|&&copies| copies > 0.0).count() > 1;
        for (population, terms) in self.terms.iter_mut().enumerate() {
            let typed = self.survey.typed(locus, units, population);
            let (observed, within) = (units.observed[population], units.within[population]);
            let (paired, known) =
                (indicator(units.observed_pairs[population] > 0.0), units.known[population]);
            let rarefied = indicator(units.copies[population] >= self.rarefaction.size as f64);
            *terms = Terms {
                ratios: [
                    [observed, paired],
                    [within, known],
                    [paired * known * (within - observed), paired * within],
                    [0.0, rarefied],
                    [0.0, rarefied * indicator(compared)],
                ],
                typed,
                typed_loci: indicator(typed > 0.0),
                paired_calls: paired * typed,
                sampling_variance: observed * (1.0 - observed) / (typed - 1.0).max(1.0),
                ..Terms::default()
            };
        }
        for carriers in self.survey.counts.locus(locus).rows() {
            let private = compared && carriers.iter().filter(|&&copies| copies > 0).count() == 1;
            let mut earlier = 1.0;
            for ((misses, &carriers), &copies) in
                self.misses.iter_mut().zip(carriers).zip(&units.copies)
            {
                *misses = [self.rarefaction.misses(copies as usize, carriers as usize), earlier];
                earlier *= misses[0];
            }
            let mut later = 1.0;
            let populations = self.terms.iter_mut().zip(&self.misses).zip(carriers);
            for ((terms, &[misses, earlier]), &carriers) in populations.rev() {
                terms.alleles += indicator(carriers > 0);
                terms.private_alleles += indicator(private && carriers > 0);
                terms.ratios[3][0] += terms.ratios[3][1] * (1.0 - misses);
                terms.ratios[4][0] += terms.ratios[4][1] * (1.0 - misses) * earlier * later;
                later *= misses;
            }
        }
        (&self.terms, units)
    }
}

/// Each locus's sums over the populations, or with `apart` a row for each locus and population.
pub fn by_locus(
    survey: &Survey,
    rarefaction: &Rarefaction,
    apart: bool,
    monitor: &Monitor,
) -> Result<Vec<Terms>> {
    monitor.begin(survey.counts.loci() as u64);
    let describe = |describer: &mut Describer, locus| {
        let (terms, units) = describer.describe(locus);
        monitor.advance(1)?;
        if apart {
            return Ok(terms.to_vec());
        }
        let mut sum = Terms::sum(terms.iter());
        // Nei and Chesser's H_S, at the harmonic mean of the samples' sizes.
        let typed = || (0..units.count()).filter(|&unit| terms[unit].typed > 0.0);
        let mean =
            |value: &dyn Fn(usize) -> f64| typed().map(value).sum::<f64>() / typed().count() as f64;
        let same = mean(&|unit| units.same_part[unit]);
        if same < 1.0 - 1e-9 {
            let inside = mean(&|unit| units.inside[unit] / units.same_part[unit]);
            let within = (mean(&|unit| units.gross[unit]) - same * inside) / (1.0 - same);
            let [observed, paired] = sum.ratios[0];
            sum.ratios[1] = [within, 1.0];
            sum.ratios[2] = [within - observed / paired, within];
        }
        Ok(vec![sum])
    };
    let start = || Describer::new(survey, rarefaction);
    let loci = (0..survey.counts.loci()).into_par_iter().map_init(start, describe);
    Ok(loci.collect::<Result<Vec<_>>>()?.concat())
}

pub struct PopulationDiversity {
    pub sums: Terms,
    /// The most individuals that are typed at a locus.
    pub most_typed: f64,
    /// The lower and upper limits of each of the [`MEASURES`].
    pub limits: [[f64; 2]; 5],
}

/// By population, the variance of the observed heterozygosity that the spread among individuals
/// gives, and its degrees of freedom. Individuals differ in inbreeding at all loci at once, which
/// the spread among loci cannot show.
fn variance_among_individuals(
    survey: &Survey,
    individuals: &Individuals,
    totals: &[Terms],
    monitor: &Monitor,
) -> Result<Vec<[f64; 2]>> {
    let membership = &individuals.membership;
    let mut expected: Vec<_> = membership.iter().map(|&own| totals[own].ratios[0][0]).collect();
    let (mut reader, mut slots) = (survey.reader(), Vec::new());
    for locus in 0..survey.counts.loci() {
        let observed = &reader.populations(locus).observed;
        individuals.each_unpaired(locus, &mut slots, |at| expected[at] -= observed[membership[at]]);
        monitor.check()?;
    }
    let mut sums = vec![[0.0; 3]; totals.len()];
    for ((own, expected), &population) in
        individuals.call_sums(monitor)?.iter().zip(expected).zip(membership)
    {
        let terms =
            [(own.heterozygous - expected).powi(2), own.paired, indicator(own.paired > 0.0)];
        sums[population].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    let variance = |[squares, calls, count]: [f64; 3]| {
        if count < 2.0 {
            [0.0; 2]
        } else {
            [squares / (calls * calls) * count / (count - 1.0), count - 1.0]
        }
    };
    Ok(sums.into_iter().map(variance).collect())
}

/// The ends of an interval that reaches so far to either side, on a scale that keeps it in range.
fn limits_of(measure: usize, estimate: f64, reach: f64) -> [f64; 2] {
    [-reach, reach].map(|step| match measure {
        _ if !(estimate + step).is_finite() => f64::NAN,
        _ if reach < 1e-12 => estimate,
        0 | 1 if estimate < 1.0 => shifted(estimate, step, 0.0),
        2 if estimate > -1.0 => shifted(estimate, step, -1.0),
        0..=2 => (estimate + step).min(1.0),
        3 => (estimate + step).max(1.0),
        _ => (estimate + step).max(0.0),
    })
}

pub fn by_population(
    survey: &Survey,
    individuals: Option<&Individuals>,
    rarefaction: &Rarefaction,
    blocks: &Blocks,
    prob: f64,
    monitor: &Monitor,
) -> Result<Vec<PopulationDiversity>> {
    let populations = survey.counts.populations();
    monitor.begin(survey.counts.loci() as u64);
    let sum_block = |describer: &mut Describer, loci: &Vec<usize>| {
        let mut sums = vec![(Terms::default(), 0.0_f64); populations];
        for &locus in loci {
            for ((sum, most), terms) in sums.iter_mut().zip(describer.describe(locus).0) {
                sum.add(terms);
                *most = most.max(terms.typed);
            }
            monitor.advance(1)?;
        }
        Ok(sums)
    };
    let (start, members) = (|| Describer::new(survey, rarefaction), blocks.members());
    let sums = members.par_iter().map_init(start, sum_block).collect::<Result<Vec<_>>>()?;
    let of = |population: usize| sums.iter().map(move |block| &block[population].0);
    let totals: Vec<_> = (0..populations).map(|population| Terms::sum(of(population))).collect();
    let among_individuals = match individuals {
        Some(individuals) => variance_among_individuals(survey, individuals, &totals, monitor)?,
        None => vec![[0.0; 2]; populations],
    };

    let describe = |population: usize| {
        let (total, [variance, freedom]) = (totals[population], among_individuals[population]);
        let [_, paired] = total.ratios[0];
        let excess = (variance - total.sampling_variance / (paired * paired)).max(0.0);
        let excess = [excess, 0.0, excess * (paired / total.ratios[2][1]).powi(2), 0.0, 0.0];
        let mut limits = std::array::from_fn(|measure| {
            let column = |part: usize| {
                of(population).map(|terms| terms.ratios[measure][part]).collect::<Vec<_>>()
            };
            let ratio = Ratio::new(&column(0), &column(1));
            let over_loci = ratio.standard_error * multiplier(ratio.freedom, prob);
            let over_individuals = excess[measure].sqrt() * multiplier(freedom.max(1.0), prob);
            limits_of(measure, ratio.estimate, over_loci.hypot(over_individuals))
        });
        // Without heterozygotes there is no spread, but the calls still only bound their share.
        if total.paired_calls > 0.0 {
            let most = 1.0 - ((1.0 - prob) / 2.0).powf(total.paired_calls.recip());
            let [ho, _, fis, ..]: &mut [[f64; 2]; 5] = &mut limits;
            if ho[1] < most {
                ho[1] = most;
                if total.ratios[2][1] > 0.0 {
                    let least = 1.0 - most * paired / total.ratios[2][1];
                    *fis = [fis[0].min(least).max(-1.0), fis[1].min(1.0)];
                }
            }
        }
        let most_typed = sums.iter().map(|block| block[population].1).fold(0.0, f64::max);
        PopulationDiversity { sums: total, most_typed, limits }
    };
    Ok((0..populations).into_par_iter().map(describe).collect())
}
