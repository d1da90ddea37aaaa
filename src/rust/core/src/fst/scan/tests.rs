//! The scan's approximations against exact answers.

use ndarray::{Array1, Array2, array};
use statrs::function::gamma::ln_gamma;

use super::batch::Panel;
use super::learning::log_t;
use super::mixture::{Dependence, Mixture, Prior, q_values};
use super::neutral::{Neutral, arcsine};
use super::shifts::log_shift_factor;
use crate::Monitor;
use crate::counts::{AlleleCounts, Hierarchy};
use crate::kernels::matrix::Cholesky;
use crate::statistics::blocks::Blocks;
use crate::statistics::components::Sampling;

#[test]
fn the_arcsine_has_four_digits() {
    for sine in (-100..=100).map(|step| f64::from(step) / 100.0) {
        assert!((arcsine(sine) - sine.asin()).abs() < 1e-4, "{sine}");
    }
}

#[test]
fn the_t_density_is_the_exact_one_less_a_constant() {
    for (distance, dimensions) in [(0.3, 1.0), (40.0, 19.0), (700.0, 450.5)] {
        for freedom in [3.0, 20.0, 1250.0f64] {
            let exact = ln_gamma((freedom + dimensions) / 2.0)
                - ln_gamma(freedom / 2.0)
                - dimensions / 2.0 * (freedom / 2.0).ln()
                - (freedom + dimensions) / 2.0 * (distance / freedom).ln_1p();
            assert!((log_t(distance, dimensions, freedom) - dimensions / 2.0 - exact).abs() < 2e-3);
        }
    }
}

#[test]
fn the_shift_factor_is_just_below_the_poisson_series() {
    for (chi_square, freedom, shift) in [(0.5, 1.0, 3.5), (20.0, 1.0, 5.0), (60.0, 7.0, 3.5f64)] {
        let log_density =
            |x: f64, k: f64| (k / 2.0 - 1.0) * (x / 2.0).ln() - x / 2.0 - ln_gamma(k / 2.0);
        let variance = 1.0 + shift * shift / 25.0;
        let mean = shift * shift * f64::sqrt(freedom) / variance / 2.0;
        let term = |j: f64| {
            let poisson = j * mean.ln() - mean - ln_gamma(j + 1.0);
            (poisson + log_density(chi_square / variance, freedom + 2.0 * j)).exp() / variance
        };
        let exact =
            (0..200).map(f64::from).map(term).sum::<f64>().ln() - log_density(chi_square, freedom);
        let shortfall = exact - log_shift_factor(chi_square, freedom, shift);
        assert!((0.0..0.31).contains(&shortfall), "{shortfall}");
    }
}

#[test]
fn a_q_value_is_the_mean_chance_down_to_its_locus() {
    let gaps =
        Array1::from(q_values(&[0.5, 0.1, 0.9, 0.5])) - array![1.1 / 3.0, 0.1, 0.5, 1.1 / 3.0];
    assert!(gaps.abs().sum() < 1e-12);
}

#[test]
fn a_lone_block_of_outliers_cannot_vouch_for_itself() {
    for size in [1, 30] {
        let likelihoods = [vec![[1.0, 1e-12]; 99 * size], vec![[1e-3, 1.0]; size]].concat();
        let blocks = (0..100 * size).map(|locus| locus / size).collect();
        let dependence = Dependence { blocks, design_effect: size as f64 };
        let mixture =
            Mixture::new(likelihoods, &dependence, |_| Prior { loci: 1.0, credit: 1.0 }, 1.0);
        let (odds, factor) = mixture.contrast(99 * size, 1);
        assert!((factor / 1e3 - 1.0).abs() < 1e-9);
        assert!((odds / (1e3 / (49.0 + 99.0)) - 1.0).abs() < 0.01, "{odds}");
    }
}

#[test]
fn a_small_or_missing_sample_gives_the_exact_distance() {
    let full = 1e6f64;
    let drift = Array2::from_shape_fn((5, 5), |(a, b)| 1e-5 * (1 + a.min(b)) as f64);
    let gaps: Array1<f64> = array![0.001, -0.002, 0.004, 0.003, 0.0];
    for size in [full, 1e5, 0.0] {
        let sizes = array![full, full, size, full, full];
        let copies =
            ndarray::stack![ndarray::Axis(0), &sizes * (0.5 - &gaps), &sizes * (0.5 + &gaps)];
        let panel = Panel {
            counts: AlleleCounts::new(copies.mapv(|y: f64| y.round() as u32), &[2]).unwrap(),
            hierarchy: Hierarchy::from_memberships(&[(0..5).collect()]).unwrap(),
            sampling: Sampling { pool_sizes: None, dominant: vec![], ploidy: 2, inbreeding: 0.0 },
            thetas: vec![0.0],
            blocks: Blocks::from_labels(&[0]),
        };
        let mut neutral = Neutral::new(Array1::from_elem(5, full), 1);
        neutral.set_covariance(&neutral.contrasts(&(&drift + Array2::<f64>::eye(5) / full)));
        let batch = panel.map_batches(&[0], &Monitor::default(), |batch| batch).unwrap().remove(0);
        let projection = neutral.project(&batch);
        // The distance is the product of the filled and the seen values under the full precision.
        let found =
            (&projection.scores.row(0) / &neutral.variances).dot(&(2.0 * &gaps).dot(&neutral.axes));

        // A large common variance stands for the unknown mean.
        let covariance = &drift + Array2::from_diag(&(&sizes + 1e-2).recip()) + 10.0;
        let exact =
            Cholesky::new(covariance.view()).unwrap().whiten((2.0 * &gaps).view()).pow2().sum();
        assert!((found / exact - 1.0).abs() < 1e-3, "{found} for {exact}");
    }
}
