use rand::RngExt;

use super::grid::Grid;
use super::{DistinctSamples, Likelihood, Resolution};
use crate::Monitor;
use crate::fst::oracle::{self, Sample};
use crate::fst::scale::Scale;
use crate::fst::{Model, Parameter, Parameters, Root};
use crate::kernels::{Stream, logistic, stream};

#[test]
fn a_beta_on_the_grid_has_its_total_mean_and_variance() {
    for grid in [Grid::new(0.25), Grid::new(0.04), Grid::new(0.1).refined(0.03)] {
        for theta in [1e-12, 1e-6, 1e-3, 0.02, 0.3, 0.9, 1.0 - 1e-9] {
            for &mean in &grid.frequency[6..grid.nodes - 6] {
                let row = grid.beta(mean, theta);
                let moment = |power| -> f64 {
                    row.iter()
                        .zip(&grid.frequency)
                        .map(|(weight, z)| weight * (z - mean).powi(power))
                        .sum()
                };
                let variance = theta * mean * (1.0 - mean);
                assert!(row.iter().all(|&weight| weight >= 0.0) && (moment(0) - 1.0).abs() < 1e-12);
                assert!(moment(1).abs() < 2e-3 * variance.sqrt(), "{mean} {theta}");
                assert!((moment(2) / variance - 1.0).abs() < 5e-3, "{mean} {theta}");
            }
        }
    }
}

/// Compares random loci's likelihoods and scores with the exact ones, at any depth, with either
/// root, and with tied and untied θs.
fn assert_exact(adapt: impl Fn(&mut Model, f64), sample: impl Fn(&mut Stream) -> Sample) {
    let mut rng = stream(8, &[]);
    for case in 0..36 {
        let mut model = oracle::model_of(case % 3 + 1, [Root::Free, Root::Focal][case / 3 % 2]);
        model.untied = case / 6 % 2 == 1;
        let thetas = 0..model.span(Parameter::FocalMean).start;
        let mut values: Vec<_> = thetas.map(|_| logistic(rng.random_range(-10.0..4.0))).collect();
        values[0] = values[0].max(0.01);
        values.extend([rng.random_range(0.1..0.9), rng.random_range(0.0..0.95)]);
        let parameters =
            Parameters { values, spectrum: [0; 16].map(|_| rng.random_range(0.0..0.125)) };
        adapt(&mut model, parameters.inbreeding());
        let scale = Scale::new(&model, &[4.0; 4], &parameters.values);

        let loci: Vec<Vec<_>> =
            (0..5).map(|_| (0..4).map(|_| sample(&mut rng)).collect()).collect();
        let samples = DistinctSamples::new(&oracle::panel_of(&loci), &model, &[0, 1, 2, 3, 4]);
        let likelihood = Likelihood::new(
            &model,
            &parameters,
            Resolution { step: 0.05, copies: 30.0 },
            Some(&scale),
        );
        let found = likelihood.evaluate(&samples, &Monitor::default()).unwrap();
        for (number, locus) in loci.iter().enumerate() {
            let exact = oracle::log_likelihood(locus, &model, &parameters);
            assert!(
                (found.logs()[number] - exact).abs() < 2e-3,
                "{exact} {locus:?} {parameters:?}"
            );
            for (at, &value) in parameters
                .values
                .iter()
                .enumerate()
                .take(scale.floors.len() - usize::from(model.inbreeding.is_some()))
            {
                let mut moved = parameters.clone();
                moved.values[at] += scale.nudge(at, value, 1e-4);
                let change = oracle::log_likelihood(locus, &model, &moved) - exact;
                let (score, found) = (
                    change / (scale.to(at, moved.values[at]) - scale.to(at, value)),
                    found.scores()[[number, at]],
                );
                assert!(
                    (found - score).abs() < 0.02 + 0.01 * score.abs(),
                    "{found} for {score} at {at} of {parameters:?}"
                );
            }
        }
    }
}

fn pair(rng: &mut Stream) -> [u32; 2] {
    [0; 2].map(|_| rng.random_range(0..3))
}

#[test]
fn counts_genotypes_and_bands_have_their_exact_likelihood_and_scores() {
    assert_exact(|_, _| (), |rng| Sample::Copies(pair(rng)));
    assert_exact(|_, _| (), |rng| Sample::Diploids([0; 3].map(|_| rng.random_range(0..2))));
    assert_exact(|_, _| (), |rng| Sample::Bands([0; 2].map(|_| rng.random_range(0..2))));
}

#[test]
fn small_pools_have_their_exact_likelihood_and_scores() {
    let pooled = |model: &mut Model, _| model.pool_size = Some(vec![oracle::POOL.into(); 4]);
    assert_exact(pooled, |rng| Sample::Reads([rng.random_range(2..30), rng.random_range(0..3)]));
}

#[test]
fn bare_inbred_counts_have_their_exact_likelihood_and_scores() {
    for ploidy in [2, 3] {
        let inbred =
            |model: &mut Model, f| (model.inbreeding, model.ploidy) = (Some(f), ploidy.into());
        assert_exact(inbred, |rng| Sample::Inbred(pair(rng), ploidy));
    }
}
