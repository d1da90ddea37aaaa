use ndarray::{Array1, Array2, s};
use rand::RngExt;

use super::coalescent::Coalescent;
use super::expected::{Expected, Markers, mean_between};
use super::network::{Demography, Layout, Network};
use super::observed::Observed;
use super::skew::LogEstimate;
use super::spectrum::{isotonic_ratios, spectrum_effect};
use crate::Monitor;
use crate::kernels::stream;
use crate::process::{Migration, Model, Mutation, stationary_moments};

fn ring(populations: usize) -> Vec<[usize; 2]> {
    (0..populations).map(|at| [at, (at + 1) % populations]).collect()
}

fn random_parameters(network: &Network, seed: u64) -> Array1<f64> {
    let mut rng = stream(seed, &[]);
    Array1::from_shape_simple_fn(network.roles.len(), || rng.random_range(-1.5..1.5))
}

/// The chances of differing in a Wright–Fisher model of ten million gene copies a population, whose
/// alleles mutate by `steps` times the rate.
fn by_generations(demography: &Demography, steps: Array2<f64>, rate: f64) -> Array1<f64> {
    const COPIES: f64 = 1e7;
    let chances = |rates: Array2<f64>| {
        let leaving = rates.sum_axis(ndarray::Axis(1));
        rates / COPIES + Array2::from_diag(&(1.0 - leaving / COPIES))
    };
    let alleles: Vec<_> = (0..steps.nrows()).map(|allele| allele.to_string()).collect();
    let model = Model::new(
        Migration::from_matrix(chances(demography.rates.clone())).unwrap(),
        (&demography.sizes * COPIES).to_vec(),
        Mutation::new(chances(steps * rate), &alleles).unwrap(),
    );
    let identity = stationary_moments(&model.unwrap(), &Monitor::default()).unwrap().identity;
    (identity.diversity - identity.deviation).flatten().into_owned()
        * (1.0 - 1.0 / alleles.len() as f64)
}

fn assert_same_shape(expected: &Expected, differing: &Array1<f64>, tolerance: f64) {
    let level = mean_between(differing.view(), expected.demography.sizes.len());
    let errors = (differing / level - expected.moments.slice(s![..-1])).abs();
    assert!(errors.iter().all(|&error| error < tolerance), "{errors}");
}

#[test]
fn snps_have_the_stationary_moments_of_rare_mutation() {
    let (modes, monitor) = (Markers::InfiniteSites.modes(0.3), Monitor::default());
    let network = Network::new(&Layout::Directional(ring(7)), 7, false).unwrap();
    let mut cases: Vec<_> =
        (0..5).map(|seed| network.demography(random_parameters(&network, seed).view())).collect();
    // A current round a ring makes the lineages' chances oscillate.
    let current = |(to, from): (usize, usize)| if (from + 1) % 24 == to { 5.0 } else { 0.0 };
    let rates = Array2::from_shape_fn((24, 24), current);
    cases.push(Demography { rates, sizes: Array1::ones(24), mutation: 0.0 });
    for demography in cases {
        let differing = by_generations(&demography, 1.0 - Array2::eye(2), 1e-8);
        assert_same_shape(&Expected::new(demography, &modes, &monitor).unwrap(), &differing, 1e-4);
    }
}

#[test]
fn microsatellites_have_the_stationary_moments_of_stepwise_mutation() {
    // On a circle of alleles there is no shortest or longest one.
    let step = |(a, b): (usize, usize)| if [1, 59].contains(&a.abs_diff(b)) { 0.5 } else { 0.0 };
    let network = Network::new(&Layout::Links(ring(4)), 4, true).unwrap();
    for mutation in [0.05, 2.0] {
        let demography =
            Demography { mutation, ..network.demography(random_parameters(&network, 1).view()) };
        let differing =
            by_generations(&demography, Array2::from_shape_fn((60, 60), step), mutation);
        let level = mean_between(differing.view(), 4);
        let modes = Markers::Stepwise.modes(level);
        let expected = Expected::new(demography, &modes, &Monitor::default()).unwrap();
        assert_same_shape(&expected, &differing, 1e-4);
        assert!((expected.moments[16] - level.ln()).abs() < 1e-4);
    }
}

#[test]
fn derivatives_agree_with_differences() {
    let islands = Layout::Islands(vec![vec![0, 0, 0, 1, 1, 2], (0..6).collect()]);
    for layout in [islands, Layout::SteppingStone(ring(6)), Layout::Directional(ring(6))] {
        for markers in [Markers::InfiniteSites, Markers::InfiniteAlleles, Markers::Stepwise] {
            let network = Network::new(&layout, 6, markers != Markers::InfiniteSites).unwrap();
            let (modes, monitor) = (markers.modes(0.7), Monitor::default());
            let at = |parameters: Array1<f64>| {
                Expected::new(network.demography(parameters.view()), &modes, &monitor).unwrap()
            };
            let parameters = random_parameters(&network, 2);
            let derivatives =
                at(parameters.clone()).derivatives(&network, &modes, &monitor).unwrap();
            let steps = Array2::<f64>::eye(parameters.len()) * 0.01;
            for (step, derivative) in steps.outer_iter().zip(derivatives.outer_iter()) {
                let change = at(&parameters + &step).moments - at(&parameters - &step).moments;
                let error = (change / 0.02 - derivative).abs().sum();
                assert!(error < 3e-3 * derivative.abs().sum(), "{layout:?} {markers:?} {error}");
            }
        }
    }
}

#[test]
fn one_mixed_population_has_wattersons_spectrum() {
    // Branches above i of n copies have the length 2/i, in units of the total size.
    let rates = 300.0 * (1.0 - Array2::eye(3));
    let demography = Demography { rates, sizes: Array1::from_elem(3, 1.0 / 3.0), mutation: 0.0 };
    let coalescent = Coalescent::new(&demography, Array1::from_elem(3, 4.0));
    let (mut branches, mut rng) = (coalescent.no_branches(), stream(1, &[]));
    for _ in 0..2000 {
        coalescent.add_genealogy(&mut branches, &mut rng, &Monitor::default()).unwrap();
    }
    // Each of these classes has one number of copies, and a share 2 / (n − 1) of 2 E[T].
    for class in [0, 2, 3] {
        let errors = &coalescent.differing(&branches).row(class) / 2000.0 * 11.0 / 4.0 - 1.0;
        assert!(errors.iter().all(|error| error.abs() < 0.08), "{errors}");
    }
}

#[test]
fn only_a_lack_of_rare_alleles_is_put_down_to_a_filter() {
    let pairs = [[0.0, 1.0], [3.0, 1.0], [0.0, 0.0], [1.0, 1.0], [5.0, 2.0]];
    assert_eq!(isotonic_ratios(&pairs), [0.0, 2.0, 2.0, 2.0, 2.5]);

    let network = Network::new(&Layout::SteppingStone(ring(4)), 4, false).unwrap();
    let (modes, monitor) = (Markers::InfiniteSites.modes(0.3), Monitor::default());
    let expected =
        Expected::new(network.demography(Array1::from_elem(1, 2.0).view()), &modes, &monitor)
            .unwrap();
    let shift_within = |frequency: f64| {
        let observed = Observed {
            moments: expected.moments.clone(),
            influence: Array2::zeros((0, 17)),
            shares: Array1::zeros(0),
            same_individual: Array1::from_elem(4, 0.1),
            copies: Array1::from_elem(4, 10.0),
            spectrum: vec![[frequency, 1e-3]; 1000],
        };
        spectrum_effect(&expected, &observed, (1.0, 1), &monitor).unwrap().shift[0]
    };
    assert!(shift_within(1.0 / 40.0).abs() < 1e-12);
    assert!(shift_within(0.5) < -0.1 * (1.0 - expected.moments[0]));
}

#[test]
fn a_common_rate_is_skewed_only_where_sampling_outweighs_drift() {
    let normal = LogEstimate::of_common_rate(3.0, 0.25, 1.0);
    let errors = [normal.centre - 3.0, normal.below - 0.5, normal.above - 0.5];
    assert!(errors.iter().all(|error| error.abs() < 1e-3), "{normal:?}");

    // 1 / rate is seen to be 0 ± 0.001. The quantiles are those of a fine grid.
    let logs = Array1::linspace(0.0, 25.0, 25_001);
    let squares = |log: f64| (1e3 * (-log).exp()).powi(2) + (log - 4_f64.ln()).powi(2) / 9.0;
    let mode = logs.iter().copied().min_by(|&a, &b| squares(a).total_cmp(&squares(b))).unwrap();
    let variance = 1.0 / ((1e3 * (-mode).exp()).powi(2) + 1.0 / 9.0);
    let found = LogEstimate::of_common_rate(mode, variance, 1e-6);
    let mass = |end: f64| logs.mapv(|log| f64::from(log < end) * (-squares(log) / 2.0).exp()).sum();
    assert!((mass(found.centre - 1.96 * found.below) / mass(26.0) - 0.025).abs() < 1e-3);
    assert!((mass(found.centre + 1.96 * found.above) / mass(26.0) - 0.975).abs() < 1e-3);
}
