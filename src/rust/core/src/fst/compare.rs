//! Hierarchies ranked by how well they predict held-out blocks of loci.
//!
//! Leaving a block out moves the posterior mean by minus the posterior covariance times the block's
//! scores, so nothing is fitted twice.

use ndarray::{Array1, Array2, Axis};

use super::Parameters;
use super::integrate::MOST_NODES;
use super::mode::{Pilot, first_resolution};
use super::posterior::{LEAST_PILOT, Problem};
use super::quadrature::Resolution;
use super::sampler::{Tiles, walk_from_panmixia};
use super::source::{Data, Design, Shard, Source};
use crate::statistics::blocks::{Blocks, Linkage};
use crate::statistics::spread::{Spread, multiplier};
use crate::{Error, Monitor, Result};

/// A finished fit.
pub struct Candidate {
    pub data: Data,
    pub design: Design,
    pub levels: Vec<String>,
    /// Draws × values.
    pub parameters: Array2<f64>,
    pub ess: f64,
}

pub struct Comparison {
    pub elpd: Vec<f64>,
    /// Of each difference from the best. Two of them reach as far as Student's 95% interval.
    pub standard_errors: Vec<f64>,
    pub monte_carlo_errors: Vec<f64>,
    pub loci: usize,
    pub blocks: usize,
}

pub fn compare(candidates: Vec<Candidate>, seed: u64, monitor: &Monitor) -> Result<Comparison> {
    let blocks = Blocks::new(&candidates[0].data.counts, &candidates[0].data.linkage);
    let (data, fits): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .map(|fit| (fit.data, (fit.design, fit.levels, fit.parameters, fit.ess)))
        .unzip();
    let shard = |(data, fit): (Data, _)| {
        Shard::new(Data { linkage: Linkage::Stated(blocks.of_locus.clone()), ..data }, fit)
    };
    let shards: Vec<_> =
        data.into_iter().zip(fits.iter().map(|fit| &fit.0)).map(shard).collect::<Result<_>>()?;
    let askers: Vec<_> = shards
        .iter()
        .map(|shard| move |request| Ok(vec![shard.reply(&request, monitor)?]))
        .collect();
    let sources: Vec<_> = askers.iter().map(|ask| Source { ask }).collect();
    let mut problems = Vec::new();
    for (source, (design, levels, parameters, _)) in sources.iter().zip(&fits) {
        let mut problem = Problem::new(source, design, levels, LEAST_PILOT, monitor)?;
        let means = parameters.mean_axis(Axis(0)).expect("draws");
        problem
            .positions()
            .into_iter()
            .for_each(|position| problem.start[position] = means[position]);
        problems.push(problem);
    }
    let weights = &problems[0].statistics.weights;
    let informative = problems[0].statistics.blocks();
    if informative < 2 {
        return Err(Error::input("Holding loci out takes at least two variable, unlinked loci."));
    }

    // One grid, whose errors then cancel, and one panmictic population at the start of every path.
    let resolutions =
        problems.iter().map(|problem| first_resolution(&problem.scale(), &problem.overview.pilot));
    let finest = resolutions.reduce(|one, other| Resolution {
        step: one.step.min(other.step),
        copies: one.copies.max(other.copies),
    });
    let resolution = finest.expect("a candidate").finer();
    if problems[0].overview.two_allele_loci > 0 && resolution.nodes() > 4 * MOST_NODES {
        return Err(Error::limit(
            "The samples are too large to integrate their allele frequencies out.",
        ));
    }
    let shared = |position: &dyn Fn(usize) -> usize| {
        problems.iter().map(|problem| problem.start[position(problem.start.len())]).sum::<f64>()
            / problems.len() as f64
    };
    let [root, focal_mean, f] =
        [shared(&|_| 0), shared(&|values| values - 2), shared(&|values| values - 1)];

    let mut held_out = Vec::new();
    for ((problem, source), (_, _, parameters, ess)) in problems.iter().zip(&sources).zip(&fits) {
        let Problem { overview, model, start: centre, .. } = problem;
        let (scale, positions) = (problem.scale(), problem.positions());
        let (mut logs, mut scores) =
            (Array1::zeros(blocks.count), Array2::zeros((blocks.count, centre.len())));
        if overview.two_allele_loci > 0 {
            let pilot = Pilot::new(&overview.pilot, model, &scale, Vec::new(), resolution, monitor);
            let exact = source.evaluate(
                model,
                &pilot.with_spectrum(Parameters::new(centre.clone()))?,
                resolution,
                &scale,
            )?;
            if exact.underflows() > 0.0 {
                return Err(Error::limit("Some loci are too unlike the rest to be scored.")
                    .at("Under one of the hierarchies, their probability is too small to compute.")
                    .hint("Leave out the outliers that `locus_fst()` finds, and compare again."));
            }
            (logs, scores) = (exact.logs().to_owned(), exact.scores().to_owned());
        }
        let tiles = Tiles::new(&overview.others, model, monitor)?;
        let effort = (1e5 / overview.others.counts.copies().len() as f64).clamp(1.0, 6.0)
            * (ess / 400.0).max(0.25);
        let panmictic = [&[root], &centre[1..centre.len() - 2], &[focal_mean, f]].concat();
        let walk = |replicate: u64| {
            let steps = (blocks.count, (120.0 * effort) as usize);
            let (own_logs, own_scores) = walk_from_panmixia(
                &tiles,
                [&panmictic, centre],
                &scale,
                steps,
                seed.wrapping_add(replicate),
            )?;
            let scores = (own_scores + &scores).select(Axis(1), &positions);
            let shares =
                Array1::from(weights.clone()).insert_axis(Axis(1)) / weights.iter().sum::<f64>();
            Ok((own_logs + &logs, &scores - shares * scores.sum_axis(Axis(0))))
        };
        let (first, second): (Result<_>, Result<_>) = rayon::join(|| walk(0), || walk(1));
        let (first, second) = (first?, second?);
        let x = Array2::from_shape_fn((parameters.nrows(), positions.len()), |(draw, at)| {
            scale.to(positions[at], parameters[[draw, positions[at]]])
        });
        let x = &x - x.mean_axis(Axis(0)).expect("draws");
        // The product of two independent walks' scores has no bias from their noise.
        let optimism =
            (first.1.dot(&x.t().dot(&x)) * second.1).sum_axis(Axis(1)) / x.nrows() as f64;
        held_out.push([first.0 - &optimism, second.0 - optimism]);
    }

    let elpd: Vec<_> = held_out.iter().map(|logs| (logs[0].sum() + logs[1].sum()) / 2.0).collect();
    let best = &held_out[(0..elpd.len())
        .rev()
        .max_by(|&one, &other| elpd[one].total_cmp(&elpd[other]))
        .expect("a candidate")];
    let errors = |logs: &[Array1<f64>; 2]| {
        let [first, second] = [0, 1].map(|walk| (&logs[walk] - &best[walk]) / 2.0);
        let spread = Spread::new((&first + &second).insert_axis(Axis(1)).view(), weights);
        let small_sample = multiplier(spread.freedom.max(1.0), 0.95) / multiplier(1e6, 0.95);
        (spread.standard_error(0) * small_sample, (first - second).pow2().sum().sqrt())
    };
    let (standard_errors, monte_carlo_errors) = held_out.iter().map(errors).unzip();
    let loci = problems[0].overview.two_allele_loci + problems[0].overview.others.loci();
    Ok(Comparison { elpd, standard_errors, monte_carlo_errors, loci, blocks: informative })
}
