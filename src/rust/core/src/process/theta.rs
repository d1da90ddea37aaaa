//! θ⁽ᴵᴵᴵ⁾: the mean of one generation's F_ST, given that the locus is polymorphic.
//!
//! Each replicate starts in the stationary state and is followed for the same number of
//! generations, so its sums are unbiased. The error comes from the spread among replicates, which
//! are independent, and so allows for any autocorrelation within them.

use rayon::prelude::*;

use super::model::Model;
use super::simulate::Starter;
use crate::kernels::stream;
use crate::{Monitor, Result};

const PILOTS: u64 = 7;
const LEAST_REPLICATES: usize = 100;
/// Binomial draws in the first round: a fraction of a second.
const FIRST_ROUND_DRAWS: u64 = 10_000_000;

#[derive(Debug)]
pub struct ThetaEstimate {
    pub theta: f64,
    /// The standard deviation of one polymorphic generation's F_ST.
    pub sd: f64,
    /// The share of generations that are polymorphic.
    pub efficiency: f64,
    pub mcse: f64,
    pub efficiency_mcse: f64,
    pub replicates: usize,
    /// In each replicate.
    pub generations: u64,
    /// The share of polymorphic generations in each of equal bins of F_ST from 0 to 1.
    pub histogram: Vec<f64>,
}

const BINS: usize = 10_000;

/// Sums over the polymorphic generations of one replicate.
#[derive(Clone, Copy, Default)]
struct Sums {
    generations: f64,
    theta: f64,
    square: f64,
}

/// The variance among populations over p̄(1 − p̄), each summed over alleles, unless that is 0/0.
fn fst(frequencies: &[f64], populations: usize) -> Option<f64> {
    let (mut variance, mut diversity) = (0.0, 0.0);
    for allele in frequencies.chunks(populations) {
        let mean = allele.iter().sum::<f64>() / populations as f64;
        variance += allele.iter().map(|frequency| (frequency - mean).powi(2)).sum::<f64>();
        diversity += mean * (1.0 - mean);
    }
    (diversity > 0.0).then(|| variance / (populations as f64 * diversity))
}

/// Adds replicates until the Monte Carlo error is at most `tolerance` times the estimate, or there
/// are `most_replicates`.
pub fn simulate_theta(
    model: &Model,
    tolerance: f64,
    most_replicates: usize,
    seed: u64,
    monitor: &Monitor,
) -> Result<ThetaEstimate> {
    let starter = Starter::new(model, monitor)?;
    // Spending as much on following a replicate as on starting it is never far from the best split.
    let steps = starter.cost().max(100);
    let generations = span_of_steps(&starter, steps, seed, monitor)?;
    let draws = steps * (model.populations() * (model.alleles() - 1)) as u64;
    let mut wanted = LEAST_REPLICATES.max((FIRST_ROUND_DRAWS / draws).min(2000) as usize);

    let mut replicates: Vec<Sums> = Vec::new();
    let mut histogram = vec![0; BINS];
    loop {
        let done = replicates.len();
        replicates.resize(wanted.min(most_replicates), Sums::default());
        monitor.begin(replicates.len() as u64);
        monitor.advance(done as u64)?;
        let follow = |mut bins: Vec<u128>, (index, sums): (usize, &mut Sums)| {
            let mut rng = stream(seed, &[1, (done + index) as u64]);
            let mut locus = starter.start(&mut rng, monitor)?;
            let mut left = generations;
            while left > 0 {
                let theta = fst(locus.frequencies(), model.populations());
                let lasted = locus.step(left, &mut rng, monitor)?;
                left -= lasted;
                if let Some(theta) = theta {
                    sums.generations += lasted as f64;
                    sums.theta += lasted as f64 * theta;
                    sums.square += lasted as f64 * theta * theta;
                    bins[((theta * BINS as f64) as usize).min(BINS - 1)] += u128::from(lasted);
                }
            }
            monitor.advance(1).map(|()| bins)
        };
        // The bins hold whole numbers, so the order of adding them cannot matter.
        let add = |mut sum: Vec<u128>, bins: Vec<u128>| {
            sum.iter_mut().zip(bins).for_each(|(sum, count)| *sum += count);
            Ok(sum)
        };
        let empty = || vec![0; BINS];
        let round = replicates[done..].par_iter_mut().enumerate().try_fold(empty, follow);
        histogram = add(histogram, round.try_reduce(empty, add)?)?;

        let estimate = summarise(&replicates, generations, &histogram);
        if estimate.mcse <= tolerance * estimate.theta || replicates.len() >= most_replicates {
            return Ok(estimate);
        }
        let shortfall = (estimate.mcse / (tolerance * estimate.theta)).powi(2);
        // With no polymorphic generation yet the shortfall is NaN, which `min` passes over.
        wanted = (replicates.len() as f64 * (1.1 * shortfall).min(4.0)) as usize;
    }
}

/// The generations that `steps` steps usually cover: far more than `steps` where fixed spells are
/// long. It comes from separate loci, so that the choice cannot bias the estimate.
fn span_of_steps(starter: &Starter, steps: u64, seed: u64, monitor: &Monitor) -> Result<u64> {
    const LONGEST: u64 = 1 << 62;
    let pilot = |index: u64| {
        let mut rng = stream(seed, &[0, index]);
        let mut locus = starter.start(&mut rng, monitor)?;
        let mut span = 0;
        for _ in 0..steps {
            span = LONGEST.min(span + locus.step(LONGEST, &mut rng, monitor)?);
        }
        Ok(span)
    };
    let mut spans: Vec<u64> = (0..PILOTS).into_par_iter().map(pilot).collect::<Result<_>>()?;
    spans.sort_unstable();
    Ok(spans[spans.len() / 2])
}

fn summarise(replicates: &[Sums], generations: u64, histogram: &[u128]) -> ThetaEstimate {
    let count = replicates.len() as f64;
    let mean = |value: &dyn Fn(&Sums) -> f64| replicates.iter().map(value).sum::<f64>() / count;
    let error =
        |gap: &dyn Fn(&Sums) -> f64| (mean(&|sums| gap(sums).powi(2)) / (count - 1.0)).sqrt();
    let polymorphic = mean(&|sums| sums.generations);
    let theta = mean(&|sums| sums.theta) / polymorphic;
    ThetaEstimate {
        theta,
        sd: (mean(&|sums| sums.square) / polymorphic - theta * theta).max(0.0).sqrt(),
        efficiency: polymorphic / generations as f64,
        // The delta method for a ratio of means.
        mcse: error(&|sums| sums.theta - theta * sums.generations) / polymorphic,
        efficiency_mcse: error(&|sums| sums.generations - polymorphic) / generations as f64,
        replicates: replicates.len(),
        generations,
        histogram: histogram.iter().map(|&bin| bin as f64 / (polymorphic * count)).collect(),
    }
}
