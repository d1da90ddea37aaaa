//! Differentiation between pairs of units: four statistics, their spread, and a test of none.
//!
//! H_B is the chance that a gene copy from each of two units differ, and H_W that for two copies
//! from different parts of one unit. Every statistic has the numerator H_B − H_W in some form.

use std::ops::Range;

use rayon::prelude::*;

use super::blocks::{Blocks, MOST_BLOCKS};
use super::pair_sums::{PairTerms, pairs_of, sums_by_block};
use super::spread::{LEAST_FREEDOM, Ratio};
use super::survey::{Survey, Units, indicator, larger};
use crate::{Monitor, Result};

/// Pairs times blocks whose sums are held at once.
const HELD_SUMS: usize = 2_000_000;

/// With very many pairs, blocks are joined down to this number.
const ENOUGH_BLOCKS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    Hudson,
    WeirCockerham,
    JostD,
    /// Meirmans and Hedrick's G''_ST.
    Hedrick,
}

#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// NaN where no locus informs it.
    pub ratio: Ratio,
    /// What sampling adds to half the samples' squared distance, over the ratio's denominator.
    pub noise: f64,
    pub loci: f64,
    pub test: DistanceTest,
}

/// The samples' squared distance over what sampling alone would give it. Without differentiation
/// it is close to an F variable (Box's approximation for a quadratic form).
#[derive(Clone, Copy, Debug)]
pub struct DistanceTest {
    pub statistic: f64,
    /// The numerator's degrees of freedom, given the linkage.
    pub freedom: f64,
    /// The denominator's, for each of the numerator's, by Welch and Satterthwaite.
    pub residual_freedom: f64,
    /// Those of the design effect of linkage; infinite without linkage.
    pub linkage_freedom: f64,
    /// The parts of each unit, and the blocks of loci, which bound how small a p-value can be.
    pub parts: [f64; 2],
    pub blocks: f64,
}

/// Hudson's estimator, with what the test needs.
struct Hudson;

impl PairTerms<7, 11> for Hudson {
    const LINEAR: [bool; 11] =
        [false, false, true, true, true, false, false, false, false, true, true];

    #[inline(always)]
    fn features(units: &Units, rows: [&mut [f64]; 7]) {
        let count = units.count();
        let [used, within, noise, same, trace, square, cubes] = rows.map(|row| &mut row[..count]);
        let (copies, gross) = (&units.copies[..count], &units.gross[..count]);
        let (known, unbiased) = (&units.known[..count], &units.within[..count]);
        let same_part = &units.same_part[..count];
        cubes.fill(0.0);
        for shares in units.alleles() {
            cubes.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share * share * share);
        }
        for unit in 0..count {
            used[unit] = known[unit];
            within[unit] = unbiased[unit] / 2.0;
            noise[unit] = known[unit] * (unbiased[unit] - gross[unit]) / 2.0;
            same[unit] = known[unit] * same_part[unit];
            let [first, second] = traces(copies[unit], gross[unit], cubes[unit]);
            trace[unit] = same[unit] * first;
            square[unit] = same[unit] * second;
        }
    }

    #[inline(always)]
    fn terms(first: [f64; 7], second: [f64; 7], identity: f64, dominance: f64) -> [f64; 11] {
        let used = second[0];
        let sum = |feature: usize| first[feature] * used + second[feature];
        let among = used - identity - sum(1);
        let total = among + dominance * sum(1);
        let (squares, scale) = (first[5] + second[5], first[3] * used + second[3]);
        [
            among,
            total,
            used,
            sum(2),
            sum(4),
            squares * scale,
            among * among,
            among * total,
            total * total,
            scale,
            second[3],
        ]
    }
}

/// Unbiased estimates of the traces of Σ and Σ², where Σ = diag(p) − pp′, from a sample's
/// 1 − Σ p² and Σ p³. Under four copies the second has none, and gets its upper bound.
#[inline(always)]
fn traces(copies: f64, gross: f64, cubes: f64) -> [f64; 2] {
    let n = larger(copies, 2.0);
    // Ordered pairs, triples, and pairs of disjoint pairs of like copies.
    let pairs = n * (n * (1.0 - gross) - 1.0);
    let triples = n * n * n * cubes - 3.0 * pairs - n;
    let two_pairs = pairs * pairs - 4.0 * triples - 2.0 * pairs;
    let (third, fourth) = (larger(n - 2.0, 1.0), larger(n - 3.0, 1.0));
    let scale = 1.0 / (n * (n - 1.0) * third * fourth);
    let first = 1.0 - pairs * third * fourth * scale;
    let second = ((pairs * third - 2.0 * triples) * fourth + two_pairs) * scale;
    [first, if copies > 3.5 { larger(second, 0.0) } else { first / 2.0 }]
}

/// Fills the features that the statistics with pooled sample sizes share.
#[inline(always)]
fn sample_features(units: &Units, [used, gross, same, inside]: [&mut [f64]; 4]) {
    used.iter_mut().zip(&units.copies).for_each(|(used, &copies)| *used = indicator(copies > 0.0));
    gross.copy_from_slice(&units.gross);
    same.copy_from_slice(&units.same_part);
    inside.copy_from_slice(&units.inside);
}

/// The analysis of variance of two samples, in closed form.
struct WeirCockerham;

impl PairTerms<5, 3> for WeirCockerham {
    #[inline(always)]
    fn features(units: &Units, [used, gross, same, inside, parts]: [&mut [f64]; 5]) {
        sample_features(units, [used, gross, same, inside]);
        for unit in 0..units.count() {
            parts[unit] = used[unit] / larger(same[unit], 1e-300);
            inside[unit] *= parts[unit] * parts[unit];
        }
    }

    #[inline(always)]
    fn terms(first: [f64; 5], second: [f64; 5], identity: f64, dominance: f64) -> [f64; 3] {
        let sum = |feature: usize| first[feature] + second[feature];
        let (parts, inside) = (sum(4), sum(3));
        let used = second[0] * indicator(parts > 2.001);
        let squares = first[4] * first[1] + second[4] * second[1] - inside;
        let among_parts = squares / larger(parts - 2.0, 1e-3);
        let among = 1.0 - identity - (sum(1) + among_parts * sum(2)) / 2.0;
        [used * among, used * (among + dominance * (among_parts + inside / parts)), used]
    }
}

/// H_B − H_S and H_B, with Nei and Chesser's H_S at the harmonic mean of the samples' sizes.
struct NeiChesser;

impl PairTerms<4, 3> for NeiChesser {
    #[inline(always)]
    fn features(units: &Units, [used, gross, same, inside]: [&mut [f64]; 4]) {
        sample_features(units, [used, gross, same, inside]);
        inside.iter_mut().zip(same).for_each(|(inside, same)| *inside /= larger(*same, 1e-300));
    }

    #[inline(always)]
    fn terms(first: [f64; 4], second: [f64; 4], identity: f64, _: f64) -> [f64; 3] {
        let mean = |feature: usize| (first[feature] + second[feature]) / 2.0;
        let used = second[0] * indicator(mean(2) < 0.999);
        let within = (mean(1) - mean(2) * mean(3)) / larger(1.0 - mean(2), 1e-3);
        [used * (1.0 - identity - within), used * (1.0 - identity), used]
    }
}

/// One pair's numerators, denominators and loci, by block.
fn columns<const T: usize>(blocks: &[Vec<[f64; T]>], pair: usize) -> [Vec<f64>; 3] {
    [0, 1, 2].map(|term| blocks.iter().map(|pairs| pairs[pair][term]).collect())
}

impl Statistic {
    /// Turns sums of H_B into the statistic's denominators. That of G''_ST is a product of two
    /// sums, and each block gets its share to first order.
    fn denominators(self, [among, totals, loci]: &mut [Vec<f64>; 3]) {
        let [all_among, between, all_loci] =
            [&*among, &*totals, &*loci].map(|sums| sums.iter().sum::<f64>());
        let (between, within) = (between / all_loci, (between - all_among) / all_loci);
        for ((total, among), loci) in totals.iter_mut().zip(&*among).zip(&*loci) {
            let own_within = *total - among;
            match self {
                Self::Hudson | Self::WeirCockerham => {}
                Self::JostD => *total = loci - own_within,
                Self::Hedrick => {
                    *total = *total * (1.0 - within) + between * (within * loci - own_within);
                }
            }
        }
    }
}

/// The ratio, or NaN where the denominators are only rounding errors.
fn informed_ratio(among: &[f64], totals: &[f64]) -> Ratio {
    let ratio = Ratio::new(among, totals);
    if totals.iter().sum::<f64>() > 1e-9 { ratio } else { Ratio { estimate: f64::NAN, ..ratio } }
}

/// `sums` are [`Hudson`]'s over all loci, and `hudson` is their ratio.
fn distance_test(sums: [f64; 11], hudson: Ratio, linked: bool) -> DistanceTest {
    let [
        among,
        total,
        loci,
        noise,
        trace,
        square,
        among_squared,
        crossed,
        total_squared,
        both,
        second,
    ] = sums;
    // The design effect: the variance over blocks, against that over single loci.
    let (estimate, blocks) = (hudson.estimate, hudson.freedom + 1.0);
    let effective_loci = (total * total / total_squared).max(blocks);
    let scatter = among_squared - 2.0 * estimate * crossed + estimate * estimate * total_squared;
    let (design_effect, linkage_freedom) = if linked && scatter > 1e-12 * total_squared {
        let observed = (hudson.standard_error * total).powi(2) / scatter;
        // Very few blocks cannot show it, and their loci are then taken as completely linked.
        let seen = (hudson.freedom / LEAST_FREEDOM).min(1.0);
        let effect =
            seen * observed * (1.0 - 1.0 / effective_loci) + (1.0 - seen) * effective_loci / blocks;
        (effect, hudson.freedom.max(LEAST_FREEDOM) / (1.0 - blocks / effective_loci))
    } else {
        (if linked { effective_loci / blocks } else { 1.0 }, f64::INFINITY)
    };
    let shares = [(both - second) / loci, second / loci];
    let uncertainty = shares.map(|share| share * share / (1.0 / share - 1.0).max(1.0));
    DistanceTest {
        statistic: (among + noise) / noise.max(1e-12),
        freedom: (trace * trace / square.max(trace * trace / (1e3 * loci)) / design_effect)
            .max(1.0),
        residual_freedom: (both / loci).powi(2) / (uncertainty[0] + uncertainty[1]),
        linkage_freedom,
        parts: shares.map(f64::recip),
        blocks,
    }
}

type BlockSums =
    fn(&Survey, usize, Range<usize>, &[Vec<usize>], &Monitor) -> Result<Vec<Vec<[f64; 3]>>>;

/// Every pair of the units of `level`, in the order of R's `dist`.
pub fn compare_pairs(
    survey: &Survey,
    level: usize,
    statistic: Statistic,
    blocks: Blocks,
    monitor: &Monitor,
) -> Result<Vec<Pair>> {
    let units = survey.hierarchy.units(level);
    let pairs = units * (units - 1) / 2;
    let blocks = blocks.joined((HELD_SUMS / pairs.max(1)).clamp(ENOUGH_BLOCKS, MOST_BLOCKS));
    let (members, passes) = (blocks.members(), 1 + usize::from(statistic != Statistic::Hudson));
    monitor.begin((passes * pairs * survey.counts.loci()) as u64);

    let compare = |firsts: Range<usize>| {
        let hudson =
            sums_by_block::<Hudson, 7, 11>(survey, level, firsts.clone(), &members, monitor)?;
        let sum: Option<BlockSums> = match statistic {
            Statistic::Hudson => None,
            Statistic::WeirCockerham => Some(sums_by_block::<WeirCockerham, 5, 3>),
            Statistic::JostD | Statistic::Hedrick => Some(sums_by_block::<NeiChesser, 4, 3>),
        };
        let chosen =
            sum.map(|sum| sum(survey, level, firsts.clone(), &members, monitor)).transpose()?;
        let pair = |pair: usize| {
            let mut sums = [0.0; 11];
            for block in &hudson {
                sums.iter_mut().zip(block[pair]).for_each(|(sum, term)| *sum += term);
            }
            let mut own = columns(&hudson, pair);
            let mut ratio = informed_ratio(&own[0], &own[1]);
            let test = distance_test(sums, ratio, blocks.linked);
            if let Some(chosen) = &chosen {
                own = columns(chosen, pair);
                statistic.denominators(&mut own);
                ratio = informed_ratio(&own[0], &own[1]);
            }
            let noise = sums[3] / own[1].iter().sum::<f64>();
            Pair { ratio, noise, loci: own[2].iter().sum(), test }
        };
        Ok((0..pairs_of(firsts, units).count()).into_par_iter().map(pair).collect::<Vec<_>>())
    };
    let step = (2 * HELD_SUMS / (units * blocks.count)).clamp(1, units);
    let parts = (0..units).step_by(step).map(|first| compare(first..(first + step).min(units)));
    Ok(parts.collect::<Result<Vec<_>>>()?.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_traces_are_unbiased() {
        // Every sample of five copies from three alleles, weighted by its chance.
        let p = [0.5_f64, 0.3, 0.2];
        let mut means = [0.0; 2];
        for sample in 0..3_usize.pow(5) {
            let alleles = [0, 1, 2, 3, 4].map(|copy| sample / 3_usize.pow(copy) % 3);
            let share = |allele| alleles.iter().filter(|&&own| own == allele).count() as f64 / 5.0;
            let moment = |power| (0..3).map(|allele| share(allele).powi(power)).sum::<f64>();
            let chance: f64 = alleles.iter().map(|&allele| p[allele]).product();
            let estimates = traces(5.0, 1.0 - moment(2), moment(3));
            means.iter_mut().zip(estimates).for_each(|(mean, value)| *mean += chance * value);
        }
        let moment = |power| p.iter().map(|share| share.powi(power)).sum::<f64>();
        assert!((means[0] - (1.0 - moment(2))).abs() < 1e-12);
        assert!((means[1] - (moment(2) - 2.0 * moment(3) + moment(2).powi(2))).abs() < 1e-12);
    }
}
