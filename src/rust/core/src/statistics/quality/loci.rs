//! Loci whose missing calls or heterozygotes are not like those of the other loci.

use rayon::prelude::*;
use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_ur;

use super::hardy_weinberg::{ExactTest, Sample};
use super::missing::missing_limit;
use super::order::{evenly_spaced, median};
use crate::statistics::survey::{Reader, Survey, Units};
use crate::{Monitor, Result};

/// The share of sound loci that each test may flag.
const SIGNIFICANCE: f64 = 0.002;

/// A smaller departure in F_IS is harmless, however certain.
const LEAST_DEPARTURE: f64 = 0.1;

/// What is usual for a population is found from at most so many evenly spaced loci.
const BACKGROUND_LOCI: usize = 20_000;

const LOCI_PER_TASK: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocusCheck {
    /// The largest missing share of a population.
    pub most_missing: f64,
    pub uneven_missing: bool,
    /// F_IS within populations, and the value that the other loci lead one to expect.
    pub fis: f64,
    pub expected_fis: f64,
    /// The chance of so great a departure from that, in its direction.
    pub p_fis: f64,
    /// Of Hardy–Weinberg proportions in every population, by Bonferroni's correction.
    pub p_hardy_weinberg: f64,
    /// Whether some population departs both from them and from its own inbreeding.
    pub out_of_proportion: bool,
}

impl LocusCheck {
    pub fn has_excess(&self) -> bool {
        self.p_fis < SIGNIFICANCE && self.fis < self.expected_fis - LEAST_DEPARTURE
    }

    pub fn has_deficit(&self) -> bool {
        self.p_fis < SIGNIFICANCE && self.fis > self.expected_fis.max(0.0) + LEAST_DEPARTURE
    }
}

/// What filters go by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocusMeasures {
    pub missing: f64,
    /// The copies of all alleles but the commonest, and those of all.
    pub minor_copies: f64,
    pub copies: f64,
}

pub struct LociCheck {
    pub measures: Vec<LocusMeasures>,
    /// The largest missing share that is no problem.
    pub missing_limit: f64,
    pub loci: Vec<LocusCheck>,
    /// Loci × populations: the p-value of Hardy–Weinberg proportions. Empty without diploids.
    pub hardy_weinberg: Vec<f32>,
    /// Each population's F_IS at the loci that are not flagged for theirs.
    pub inbreeding: Vec<f64>,
}

impl LociCheck {
    /// The most sound loci that each test of heterozygotes is expected to flag.
    pub fn flagged_by_chance(&self) -> f64 {
        SIGNIFICANCE * self.loci.iter().filter(|locus| !locus.fis.is_nan()).count() as f64
    }

    /// Whether chance may explain every locus that is flagged for an excess, for a deficit, and for
    /// its proportions: they are no more than it gives, and none passes Bonferroni's correction.
    pub fn are_within_chance(&self) -> [bool; 3] {
        let expected = self.flagged_by_chance();
        let tests: [fn(&LocusCheck) -> Option<f64>; 3] = [
            |locus| locus.has_excess().then_some(locus.p_fis),
            |locus| locus.has_deficit().then_some(locus.p_fis),
            |locus| locus.out_of_proportion.then_some(locus.p_hardy_weinberg),
        ];
        tests.map(|test| {
            let mut flagged = self.loci.iter().filter_map(test);
            flagged.clone().count() as f64 <= expected.ceil()
                && flagged.all(|p_value| p_value * expected / SIGNIFICANCE > 0.05)
        })
    }
}

/// What is usual for each population.
struct Background {
    sizes: Vec<f64>,
    typed_shares: Vec<f64>,
    inbreeding: Vec<f64>,
}

/// A pool counts as one individual, which is typed if it has a read.
fn typed(survey: &Survey, locus: usize, units: &Units, population: usize) -> f64 {
    let typed = survey.typed(locus, units, population);
    if survey.sampling.pool_sizes.is_some() { typed.ceil().min(1.0) } else { typed }
}

impl Background {
    /// The inbreeding comes from those `loci` whose places in the list are `trusted`.
    fn new(
        survey: &Survey,
        sizes: &[f64],
        loci: &[usize],
        trusted: impl Fn(usize) -> bool,
    ) -> Self {
        let mut reader = survey.reader();
        let mut sums = vec![[0.0; 3]; survey.counts.populations()];
        for (at, &locus) in loci.iter().enumerate() {
            let (units, weight) = (reader.populations(locus), f64::from(trusted(at)));
            for (population, [all, observed, within]) in sums.iter_mut().enumerate() {
                *all += typed(survey, locus, units, population);
                let pairs = weight * units.known[population] * units.observed_pairs[population];
                *observed += pairs * units.observed[population];
                *within += pairs * units.within[population];
            }
        }
        let loci = loci.len() as f64;
        Self {
            typed_shares: sums
                .iter()
                .zip(sizes)
                .map(|(sums, size)| sums[0] / (size * loci))
                .collect(),
            inbreeding: sums
                .iter()
                .map(|sums| if sums[2] > 0.0 { 1.0 - sums[1] / sums[2] } else { 0.0 })
                .collect(),
            sizes: sizes.to_vec(),
        }
    }

    /// A G test of the missing calls against each population's usual share of typed ones, scaled
    /// to the locus's total.
    fn missing_is_uneven(&self, typed: &[f64]) -> bool {
        let usual = || self.sizes.iter().zip(&self.typed_shares).map(|(size, share)| size * share);
        let scale = typed.iter().sum::<f64>() / usual().sum::<f64>();
        let term =
            |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
        let half_g = typed.iter().zip(&self.sizes).zip(usual()).map(|((&typed, &size), usual)| {
            let expected = (scale * usual).min(size * (1.0 - 0.5 / self.sizes.iter().sum::<f64>()));
            term(typed, expected) + term(size - typed, size - expected)
        });
        let chance = checked_gamma_ur((typed.len() - 1) as f64 / 2.0, half_g.sum());
        chance.is_ok_and(|chance| chance < SIGNIFICANCE / 2.0)
    }
}

/// A locus's heterozygotes in all populations: those seen, those of random mating, and the mean
/// and variance under each population's inbreeding.
struct Heterozygotes {
    seen: f64,
    random: f64,
    expected: f64,
    variance: f64,
}

impl Heterozygotes {
    fn new(survey: &Survey, locus: usize, units: &Units, inbreeding: &[f64]) -> Self {
        let (mut seen, mut random, mut expected, mut variance) = (0.0, 0.0, 0.0, 0.0);
        for population in (0..units.count()).filter(|&at| units.within[at] > 1e-12) {
            let pairs = units.observed_pairs[population] / 2.0;
            seen += pairs * units.observed[population];
            random += pairs * units.within[population];
            expected += pairs * units.within[population] * (1.0 - inbreeding[population]);
            // The variance of an individual's influence on H_O − (1 − f) H_S, by the delta method.
            let (f, squares) = (inbreeding[population].max(0.0), 1.0 - units.gross[population]);
            let cubes: f64 = units.alleles().map(|shares| shares[population].powi(3)).sum();
            let homozygous = 4.0 * f * cubes + 2.0 * (1.0 - f) * (cubes + squares * squares);
            let rest = 4.0 * (squares - cubes) + homozygous - (1.0 + squares).powi(2);
            let own = (1.0 - f) * (1.0 - squares + (1.0 - f) * rest);
            // A polyploid's pairs of copies are inbred together.
            let shared = (pairs / survey.typed(locus, units, population) - 1.0).max(0.0);
            variance += pairs * own * (1.0 + f * shared);
        }
        Self { seen, random, expected, variance }
    }

    /// The departure in F_IS if it is of three standard errors, and otherwise 0.
    fn evident_departure(&self) -> f64 {
        let departure = (self.seen - self.expected).abs();
        if departure > 3.0 * self.variance.sqrt() { departure / self.random } else { 0.0 }
    }

    /// Given the alleles, heterozygotes come and go in twos. Their half is taken as binomial.
    fn p_value(&self) -> f64 {
        let (half, mean) = (self.seen / 2.0, self.expected / 2.0);
        let chance = (1.0 - self.variance / 4.0 / mean).clamp(1e-3, 1.0 - 1e-9);
        let trials = mean / chance;
        let tail = if half < mean {
            checked_beta_reg(trials - half, half + 1.0, 1.0 - chance)
        } else {
            checked_beta_reg(half, (trials - half).max(0.0) + 1.0, chance)
        };
        if self.random > 0.0 { tail.unwrap_or(1.0) } else { f64::NAN }
    }
}

/// A population's smallest p-value among the alleles, times the number of those tested.
fn proportion_test(survey: &Survey, locus: usize, population: usize, test: &mut ExactTest) -> f64 {
    let Some(genotypes) = &survey.counts.genotypes else { return f64::NAN };
    let copies = survey.counts.copies();
    let paired = |allele: usize| {
        let unpaired = genotypes.unpaired.as_ref().map_or(0, |table| table[[allele, population]]);
        copies[[allele, population]] - unpaired
    };
    let alleles = || survey.counts.alleles(locus).filter(|&allele| paired(allele) > 0);
    let (all, seen) =
        alleles().fold((0, 0), |(all, seen), allele| (all + paired(allele), seen + 1));
    if seen < 2 || survey.is_dominant(locus) {
        return f64::NAN;
    }
    let p_value = |allele: usize| {
        let carried = paired(allele);
        let heterozygotes = carried - 2 * genotypes.homozygotes[[allele, population]];
        test.p_value(Sample {
            individuals: all / 2,
            rarer: carried.min(all - carried),
            heterozygotes,
        })
    };
    let tests = if seen == 2 { 1 } else { seen };
    (alleles().take(tests).map(p_value).fold(1.0, f64::min) * tests as f64).min(1.0)
}

/// The work space of one task.
struct Checker<'a> {
    survey: &'a Survey,
    background: &'a Background,
    reader: Reader<'a>,
    random_mating: ExactTest,
    inbred: Vec<ExactTest>,
    typed: Vec<f64>,
    hardy_weinberg: Vec<f32>,
}

impl Checker<'_> {
    fn check(&mut self, locus: usize) -> LocusCheck {
        let (survey, background) = (self.survey, self.background);
        let units = self.reader.populations(locus);
        self.typed.clear();
        self.typed.extend((0..units.count()).map(|at| typed(survey, locus, units, at)));
        let shares = self.typed.iter().zip(&background.sizes).map(|(typed, size)| typed / size);
        let most_missing = 1.0 - shares.fold(1.0, f64::min);
        let heterozygotes = Heterozygotes::new(survey, locus, units, &background.inbreeding);

        let start = self.hardy_weinberg.len();
        if survey.counts.genotypes.is_some() {
            let test = |at| proportion_test(survey, locus, at, &mut self.random_mating) as f32;
            self.hardy_weinberg.extend((0..units.count()).map(test));
        }
        let p_values = &self.hardy_weinberg[start..];
        let tests = p_values.iter().filter(|p_value| !p_value.is_nan()).count() as f64;
        // Exact tests reject less often than their level says, so theirs is higher.
        let departs = |p_value: f64| p_value * tests < 2.5 * SIGNIFICANCE;
        let out_of_proportion =
            p_values.iter().zip(&mut self.inbred).enumerate().any(|(at, (&p, test))| {
                departs(f64::from(p)) && departs(proportion_test(survey, locus, at, test))
            });
        let smallest = f64::from(p_values.iter().copied().fold(f32::NAN, f32::min)) * tests;

        LocusCheck {
            most_missing,
            uneven_missing: most_missing > 0.5 && background.missing_is_uneven(&self.typed),
            fis: 1.0 - heterozygotes.seen / heterozygotes.random,
            expected_fis: 1.0 - heterozygotes.expected / heterozygotes.random,
            p_fis: heterozygotes.p_value(),
            p_hardy_weinberg: if smallest > 1.0 { 1.0 } else { smallest },
            out_of_proportion,
        }
    }
}

/// Each locus's measures, and the individuals of each population: the given `sizes`, or else the
/// most that are typed at a locus.
pub fn measure_loci(survey: &Survey, sizes: Option<Vec<f64>>) -> (Vec<LocusMeasures>, Vec<f64>) {
    let (mut reader, mut most) = (survey.reader(), vec![0.0_f64; survey.counts.populations()]);
    let count = |locus: usize| {
        let (units, mut all) = (reader.populations(locus), 0.0);
        for (population, most) in most.iter_mut().enumerate() {
            let typed = typed(survey, locus, units, population);
            (*most, all) = (most.max(typed), all + typed);
        }
        let table = survey.counts.locus(locus);
        let totals = table.rows().into_iter().map(|row| f64::from(row.sum()));
        let (commonest, copies) = totals.fold((0.0, 0.0), |(most, sum), n| (n.max(most), sum + n));
        (all, commonest, copies)
    };
    let counted: Vec<_> = (0..survey.counts.loci()).map(count).collect();
    let sizes = sizes.unwrap_or(most);
    let individuals: f64 = sizes.iter().sum();
    let measures = |(typed, commonest, copies): (f64, f64, f64)| LocusMeasures {
        missing: (individuals - typed) / individuals,
        minor_copies: copies - commonest,
        copies,
    };
    (counted.into_iter().map(measures).collect(), sizes)
}

/// `sizes` are as in [`measure_loci`].
pub fn check_loci(
    survey: &Survey,
    sizes: Option<Vec<f64>>,
    monitor: &Monitor,
) -> Result<LociCheck> {
    let individuals = sizes.as_ref().map_or(f64::INFINITY, |sizes| sizes.iter().sum());
    let (loci, (measures, sizes)) = (survey.counts.loci(), measure_loci(survey, sizes));
    // Faulty loci would pull the populations' inbreeding towards their own, so it is found again
    // without those that stand out.
    let some: Vec<_> = evenly_spaced(loci, BACKGROUND_LOCI).collect();
    let rough = Background::new(survey, &sizes, &some, |_| true);
    let departure = |reader: &mut Reader, locus| {
        let heterozygotes =
            Heterozygotes::new(survey, locus, reader.populations(locus), &rough.inbreeding);
        monitor.check().map(|()| heterozygotes.evident_departure())
    };
    let departures = some.par_iter().copied().map_init(|| survey.reader(), departure);
    let departures = departures.collect::<Result<Vec<_>>>()?;
    // A faulty locus makes the sound ones stand out too, but by less: the closer half always stays.
    let most = median(departures.clone()).max(LEAST_DEPARTURE);
    let background = Background::new(survey, &sizes, &some, |at| departures[at] <= most);

    monitor.begin(loci as u64);
    let check_task = |first: usize| {
        let mut checker = Checker {
            survey,
            background: &background,
            reader: survey.reader(),
            random_mating: ExactTest::new(0.0),
            inbred: background.inbreeding.iter().map(|&f| ExactTest::new(f)).collect(),
            typed: Vec::new(),
            hardy_weinberg: Vec::new(),
        };
        let check = |locus| monitor.advance(1).map(|()| checker.check(locus));
        let checks =
            (first..(first + LOCI_PER_TASK).min(loci)).map(check).collect::<Result<Vec<_>>>()?;
        Ok((checks, checker.hardy_weinberg))
    };
    let tasks = (0..loci).into_par_iter().step_by(LOCI_PER_TASK).map(check_task);
    let (checks, p_values): (Vec<_>, Vec<_>) =
        tasks.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let missing: Vec<_> = measures.iter().map(|locus| locus.missing).collect();
    Ok(LociCheck {
        missing_limit: missing_limit(&missing, individuals),
        measures,
        loci: checks.concat(),
        hardy_weinberg: p_values.concat(),
        inbreeding: background.inbreeding,
    })
}
