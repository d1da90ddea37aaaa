//! What a fit reports: the products and ratios that the moments determine.

use ndarray::{Array2, ArrayView1, Axis};

use super::network::{Flow, Form, Network, Role};
use super::skew::LogEstimate;
use crate::kernels::matrix::Eigen;
use crate::kernels::stream;
use crate::statistics::spread::Spread;

/// A barrier's rate and its number of migrants are both less than this share of the other links'
/// geometric mean. Either alone would also mark a link between large, or small, populations.
const BARRIER: f64 = 0.5;
const BARRIER_DRAWS: usize = 4000;

pub struct Rates {
    /// Each flow's source and recipient, and the gene copies that it carries in a generation.
    pub ends: Vec<[usize; 2]>,
    pub migrants: Vec<LogEstimate>,
    /// The same over all sources at each of `levels` of islands, or else for a typical link.
    pub common: Vec<LogEstimate>,
    pub levels: Vec<usize>,
    /// Over their geometric mean.
    pub sizes: Vec<LogEstimate>,
    /// For each link that has a rate of its own, the probability that it is a barrier.
    pub barriers: Vec<f64>,
    /// For each link that has two rates, the first over the second.
    pub directions: Vec<LogEstimate>,
    /// New mutations in a generation, in a population of the mean size.
    pub mutations: Vec<LogEstimate>,
    pub freedom: f64,
}

impl Rates {
    /// `drift` is the share of drift in the variance that each common rate governs.
    pub fn new(
        network: &Network,
        parameters: ArrayView1<f64>,
        spread: &Spread,
        drift: &[f64],
    ) -> Self {
        let covariance = spread.covariance.view();
        let estimate =
            |form: Form| LogEstimate::symmetric(form.at(parameters), form.variance(covariance));
        let (sizes, mean_size) = (network.log_sizes(), network.mean_of(Role::Size));
        let each = |role, shift: &Form| -> Vec<_> {
            let shifted = |at| Form::of([(at, 1.0)]).plus(1.0, shift);
            network.with_role(role).into_iter().map(shifted).collect()
        };
        let typical = each(Role::Common, &network.mean_of(Role::Link).plus(1.0, &mean_size));
        let skewed = |(form, &drift): (&Form, &f64)| {
            LogEstimate::of_common_rate(form.at(parameters), form.variance(covariance), drift)
        };
        let common: Vec<_> = typical.iter().zip(drift).map(skewed).collect();
        // A flow is its regression on its common rate, which is skewed, plus a normal remainder.
        let migrants = |flow: &Flow| {
            let form = flow.log_rate.clone().plus(1.0, &sizes[flow.to]);
            let (typical, common) = (&typical[flow.common], common[flow.common]);
            let variance = typical.variance(covariance);
            let slope = form.covariance(typical, covariance) / variance;
            let rest = (form.variance(covariance) - slope * slope * variance).max(0.0).sqrt();
            LogEstimate {
                centre: form.at(parameters) + slope * (common.centre - typical.at(parameters)),
                below: rest.hypot(slope * common.below),
                above: rest.hypot(slope * common.above),
            }
        };

        Self {
            ends: network.flows.iter().map(|flow| [flow.from, flow.to]).collect(),
            migrants: network.flows.iter().map(migrants).collect(),
            common,
            levels: network.levels.clone(),
            sizes: sizes.iter().map(|size| estimate(size.clone().plus(-1.0, &mean_size))).collect(),
            barriers: barriers(network, parameters, spread),
            directions: each(Role::Direction, &Form::default()).into_iter().map(estimate).collect(),
            mutations: each(Role::Mutation, &mean_size).into_iter().map(estimate).collect(),
            freedom: spread.freedom,
        }
    }
}

fn barriers(network: &Network, parameters: ArrayView1<f64>, spread: &Spread) -> Vec<f64> {
    let (links, sizes) = (network.with_role(Role::Link), network.with_role(Role::Size));
    // For each link, the weights of the parameters in its log rate and in its mean log Nm.
    let mut logs = ndarray::Array3::<f64>::zeros((links.len(), 2, parameters.len()));
    for (link, (&parameter, flows)) in links.iter().zip(network.flows.chunks(2)).enumerate() {
        (logs[[link, 0, parameter]], logs[[link, 1, parameter]]) = (1.0, 1.0);
        flows.iter().for_each(|flow| logs[[link, 1, sizes[flow.to]]] = 0.5);
    }
    let total = logs.sum_axis(Axis(0));
    let standard = Spread { covariance: Array2::eye(2), freedom: spread.freedom };
    let standard = standard.draws(BARRIER_DRAWS, &mut stream(0, &[]));
    let probability = |own: ndarray::ArrayView2<f64>| {
        let excess: Array2<f64> = &own - (&total - &own) / (links.len() as f64 - 1.0).max(1.0);
        let covariance = excess.dot(&spread.covariance).dot(&excess.t());
        let root = Eigen::new(covariance.view()).map(|value| value.max(0.0).sqrt());
        let (draws, limits) = (root.dot(&standard.t()), BARRIER.ln() - excess.dot(&parameters));
        let low = draws.row(0).into_iter().zip(draws.row(1));
        let low = low.filter(|&(&rate, &migrants)| (rate < limits[0]) & (migrants < limits[1]));
        low.count() as f64 / BARRIER_DRAWS as f64
    };
    logs.outer_iter().map(probability).collect()
}
