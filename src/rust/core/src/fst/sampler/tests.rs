use ndarray::{Array1, s};
use rand::RngExt;
use rand_distr::{Gamma, StandardNormal, StudentT};

use super::{Chains, Target, Tiles, walk_from_panmixia};
use crate::Monitor;
use crate::fst::oracle::{self, Sample};
use crate::fst::scale::Scale;
use crate::fst::{Model, Parameter, Parameters, Root, spectrum};
use crate::kernels::{Stream, logistic, logit, stream};

fn loci<const N: usize>(
    kind: fn([u32; N]) -> Sample,
    counts: &[[[u32; N]; 4]],
) -> Vec<Vec<Sample>> {
    counts.iter().map(|locus| locus.map(kind).to_vec()).collect()
}

fn copies() -> Vec<Vec<Sample>> {
    let counts = [[[4, 0], [1, 3], [0, 4], [2, 2]], [[0, 3], [0, 0], [1, 4], [0, 4]], [[3, 0]; 4]];
    loci(Sample::Copies, &counts)
}

fn draw_from_prior(model: &Model, start: &[f64], free: &[usize], rng: &mut Stream) -> Parameters {
    let weights =
        [0; spectrum::COMPONENTS].map(|_| rng.sample(Gamma::new(spectrum::PRIOR, 1.0).unwrap()));
    let mut values = start.to_vec();
    free.iter().for_each(|&position| values[position] = rng.random());
    for tier in (1..=model.population_tier()).filter(|_| model.untied) {
        let (centre, spread): (_, f64) = (logit(rng.random()), rng.sample(StandardNormal));
        for position in
            model.span(Parameter::Theta(tier)).filter(|position| free.contains(position))
        {
            let own: f64 = centre + spread * rng.sample(StudentT::new(4.0).unwrap());
            values[position] = logistic(own.clamp(-20.0, 20.0));
        }
    }
    Parameters { values, spectrum: weights.map(|weight| weight / weights.iter().sum::<f64>()) }
}

/// Compares the `free` values' posterior means, and a locus's scores, with those of importance
/// sampling from the prior on the exact likelihood.
fn assert_exact(loci: &[Vec<Sample>], model: &Model, start: &[f64], free: &[usize]) {
    let (scale, mut rng) = (Scale::new(model, &[4.0; 4], start), stream(2, &[]));
    let (mut weights, mut means, mut score) = ([0.0_f64; 2], vec![0.0; start.len()], [0.0; 2]);
    // Until the weights are worth 600 independent draws.
    while weights[0] * weights[0] <= 600.0 * weights[1] {
        let mut drawn = draw_from_prior(model, start, free, &mut rng);
        let logs: Vec<_> =
            loci.iter().map(|locus| oracle::log_likelihood(locus, model, &drawn)).collect();
        let weight = logs.iter().sum::<f64>().exp().max(0.0);
        weights = [weights[0] + weight, weights[1] + weight * weight];
        means.iter_mut().zip(&drawn.values).for_each(|(sum, value)| *sum += weight * value);
        let from = drawn.values[free[0]];
        drawn.values[free[0]] += scale.nudge(free[0], from, 1e-3);
        let step = scale.to(free[0], drawn.values[free[0]]) - scale.to(free[0], from);
        let slope = (oracle::log_likelihood(&loci[1], model, &drawn) - logs[1]) / step;
        // The Stein kernel, on the scale.
        let kernel = weight * from * (1.0 - from) / (from + scale.floors[free[0]]);
        if slope.is_finite() {
            score = [score[0] + kernel * slope, score[1] + kernel];
        }
    }

    let (panel, monitor) = (oracle::panel_of(loci), Monitor::default());
    let target = Target {
        data: &Tiles::new(&panel, model, &monitor).unwrap(),
        forms: Vec::new(),
        scale: &scale,
        start: start.to_vec(),
        spread: (0..start.len()).map(|position| f64::from(free.contains(&position))).collect(),
        unknown_inbreeding: false,
        scored_blocks: Some(loci.len()),
    };
    let mut chains = Chains::new(&target, 20, 150, 10).unwrap();
    let rows = chains.run(1000).unwrap();
    for &position in free {
        let by_chain: Array1<_> = rows
            .iter()
            .map(|rows| rows.iter().map(|row| row[position]).sum::<f64>() / 1000.0)
            .collect();
        // A posterior's SD is below 0.29, the uniform prior's.
        let error = (by_chain.var(1.0) / 20.0 + 0.08 * weights[1] / weights[0].powi(2)).sqrt();
        let gap = by_chain.mean().unwrap() - means[position] / weights[0];
        assert!(gap.abs() < 3.5 * error && error < 0.015, "{gap} ± {error} at {position}");
    }
    let (found, expected) = (chains.scores()[[1, free[0]]], score[0] / score[1]);
    assert!(
        (found - expected).abs() < 0.25 + 0.15 * expected.abs(),
        "score {found} for {expected}"
    );
}

#[test]
fn counts_give_the_exact_posterior_at_any_depth() {
    assert_exact(&copies(), &oracle::model_of(1, Root::Focal), &[0.3, 0.3, 0.5, 0.0], &[0, 1]);
    assert_exact(&copies(), &oracle::model_of(2, Root::Focal), &[0.3, 0.3, 0.1, 0.5, 0.0], &[1, 3]);
    assert_exact(
        &copies(),
        &oracle::model_of(3, Root::Free),
        &[0.3, 0.3, 0.1, 0.2, 0.5, 0.0],
        &[1, 2],
    );
}

#[test]
fn genotypes_give_the_exact_posterior_of_theta_and_inbreeding() {
    let counts = [
        [[2, 0, 0], [1, 0, 1], [0, 1, 1], [0, 0, 2]],
        [[1, 1, 0], [0, 0, 0], [1, 0, 2], [2, 0, 0]],
    ];
    let model = oracle::model_of(2, Root::Free);
    assert_exact(&loci(Sample::Diploids, &counts), &model, &[0.3, 0.1, 0.2, 0.5, 0.3], &[2, 4]);
}

#[test]
fn dominant_markers_give_the_exact_posterior() {
    let counts = [[[2, 0], [1, 1], [0, 3], [0, 2]], [[1, 2], [0, 0], [2, 0], [1, 1]]];
    for (root, free) in [(Root::Focal, [1, 2]), (Root::Free, [1, 3])] {
        assert_exact(
            &loci(Sample::Bands, &counts),
            &oracle::model_of(1, root),
            &[0.3, 0.2, 0.5, 0.3],
            &free,
        );
    }
}

#[test]
fn small_pools_give_the_exact_posterior() {
    let counts = [[[9, 0], [1, 3], [0, 40], [20, 22]], [[0, 3], [2, 0], [1, 1], [0, 7]]];
    let pool_size = Some(vec![oracle::POOL.into(); 4]);
    let model = Model { pool_size, ..oracle::model_of(2, Root::Free) };
    assert_exact(&loci(Sample::Reads, &counts), &model, &[0.3, 0.1, 0.2, 0.5, 0.0], &[1, 2]);
}

#[test]
fn bare_counts_with_stated_inbreeding_give_the_exact_posterior() {
    let counts = [[[4, 0], [2, 4], [0, 5], [3, 3]], [[1, 3], [0, 0], [1, 0], [2, 4]]];
    for ploidy in [2, 3] {
        let mut loci = counts
            .map(|locus| locus.map(|copies| Sample::Inbred(copies, ploidy)).to_vec())
            .to_vec();
        loci.extend((ploidy == 2).then(|| vec![Sample::Bands([1, 1]); 4]));
        let (inbreeding, model) = (Some(0.7), oracle::model_of(2, Root::Free));
        let model = Model { inbreeding, ploidy: ploidy.into(), ..model };
        assert_exact(&loci, &model, &[0.3, 0.1, 0.2, 0.5, 0.7], &[1, 2]);
    }
}

#[test]
fn untied_thetas_have_the_exact_posterior() {
    let (model, start) = oracle::model_of(2, Root::Free).untie(&[0.3, 0.2, 0.1, 0.5, 0.4]);
    assert_exact(&copies(), &model, &start, &[1, 2, 3, 5, 7]);
}

#[test]
fn a_path_gives_the_exact_change_in_likelihood() {
    let (model, monitor) = (oracle::model_of(2, Root::Focal), Monitor::default());
    let (start, end) = ([0.3, 1e-9, 1e-9, 0.5, 0.0], [0.5, 0.6, 0.02, 0.4, 0.0]);
    let many: Vec<_> = copies().into_iter().cycle().take(600).collect();
    let (panel, scale) = (oracle::panel_of(&many), Scale::new(&model, &[4.0; 4], &end));
    let tiles = Tiles::new(&panel, &model, &monitor).unwrap();
    let (logs, _) = walk_from_panmixia(&tiles, [&start, &end], &scale, (600, 200), 1).unwrap();
    for (number, locus) in copies().iter().enumerate() {
        let exact = |values: [f64; 5]| {
            oracle::log_likelihood(locus, &model, &Parameters::new(values.to_vec()))
        };
        let found = logs.slice(s![number..;3]);
        let error = found.mean().unwrap() - (exact(end) - exact(start));
        assert!(error.abs() < 4.0 * found.std(1.0) / 200f64.sqrt(), "{error}");
    }
}
