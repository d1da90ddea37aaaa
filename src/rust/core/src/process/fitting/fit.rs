//! Migration rates from data: iteratively reweighted least squares on the moments.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::expected::{Expected, Markers};
use super::linearised::{Check, Linearised};
use super::metric::Metric;
use super::network::{Layout, Network, Role};
use super::observed::{Observed, square};
use super::prior::Prior;
use super::rates::Rates;
use super::spectrum::spectrum_effect;
use crate::process::linear::{largest, product};
use crate::statistics::blocks::Blocks;
use crate::statistics::survey::Survey;
use crate::{Error, ErrorKind, Monitor, Result};

/// Each block holds P² sums, and this many give their covariance to a tenth.
const MOST_BLOCKS: usize = 200;
const MOST_STEPS: usize = 200;
/// No parameter, all of which are logs, moves further in one step.
const LONGEST_STEP: f64 = 2.0;
const LEAST_DAMPING: f64 = 0.01;
/// For each stage, the effort with which it first allows for the spectrum of SNPs, and the squared
/// length in posterior standard deviations of a step that ends it.
const STAGES: [(f64, f64); 3] = [(0.0, 1.0), (0.2, 0.1), (1.0, 1e-3)];

pub struct Settings {
    pub layout: Layout,
    pub markers: Markers,
    /// The populations', for messages.
    pub names: Vec<String>,
    pub seed: u64,
}

pub struct Fit {
    pub rates: Rates,
    /// The P × P chances that two genes differ.
    pub observed: Array2<f64>,
    pub expected: Array2<f64>,
    /// The part of `expected` that is due to the panel's frequency spectrum.
    pub spectrum_effect: Array2<f64>,
    pub check: Check,
    /// Each block's share of the heterozygosity, and its loss when the fit is made without it.
    pub shares: Array1<f64>,
    pub held_out: Array1<f64>,
    pub converged: bool,
    /// The objective at the end is the sum of the squares that `metric` gives, over `dispersion`,
    /// plus the penalty of `prior`. Its minimum is at `parameters`.
    pub metric: Metric,
    pub dispersion: f64,
    pub prior: Prior,
    pub parameters: Array1<f64>,
}

pub fn fit_migration(
    survey: &Survey,
    blocks: Blocks,
    settings: &Settings,
    monitor: &Monitor,
) -> Result<Fit> {
    let mutates = settings.markers != Markers::InfiniteSites;
    let network = Network::new(&settings.layout, survey.counts.populations(), mutates)?;
    let blocks = blocks.joined(MOST_BLOCKS).members();
    let observed = Observed::new(survey, &blocks, &settings.names, monitor)?;
    let mut search = Search::new(&network, observed.clone(), settings.markers, monitor)?;

    monitor.begin(STAGES.len() as u64);
    let mut converged = false;
    for (stage, (effort, tolerance)) in STAGES.into_iter().enumerate() {
        if stage > 0 && !mutates {
            let mut effect =
                spectrum_effect(&search.expected, &observed, (effort, settings.seed), monitor)?;
            if network.roles.contains(&Role::Direction) {
                effect.add_errors_of_place(&search.expected);
            }
            search.observed = observed.with_errors(effect.errors.view());
            search.effect = effect.shift;
        }
        converged = search.run(tolerance, stage > 0)?;
        monitor.advance(1)?;
    }

    let (local, derivatives) = search.linearise()?;
    let (spread, moves) = local.posterior(&search.prior)?;
    let fitted = &search.expected.moments + &search.effect;
    let moved = product(moves.slice(s![..blocks.len(), ..]), derivatives.view(), monitor)?;
    let level = if mutates { fitted[fitted.len() - 1].exp() } else { observed.heterozygosity() };
    // What the model fails to explain grows with the drift, and so counts as drift.
    let drift = |at| {
        let share = local.metric.drift_share(search.expected.moments.view(), derivatives.row(at));
        1.0 - (1.0 - share) / local.dispersion()
    };
    let drift: Vec<_> = network.with_role(Role::Common).into_iter().map(drift).collect();
    Ok(Fit {
        rates: Rates::new(&network, search.parameters.view(), &spread, &drift),
        observed: &square(observed.moments.view()) * observed.heterozygosity(),
        expected: &square(fitted.view()) * level,
        spectrum_effect: &square(search.effect.view()) * level,
        check: local.check(monitor)?,
        held_out: held_out_losses(&observed, fitted.view(), moved)?,
        shares: observed.shares.clone(),
        converged,
        dispersion: local.dispersion(),
        metric: local.metric,
        prior: search.prior,
        parameters: search.parameters,
    })
}

struct Search<'a> {
    network: &'a Network,
    observed: Observed,
    monitor: &'a Monitor,
    modes: Vec<(f64, f64)>,
    broad: Prior,
    prior: Prior,
    parameters: Array1<f64>,
    expected: Expected,
    /// Of the frequency spectrum on the moments.
    effect: Array1<f64>,
    damping: f64,
}

impl<'a> Search<'a> {
    /// Starts from the island model's rate, and from the mutation rate of one mixed population.
    fn new(
        network: &'a Network,
        observed: Observed,
        markers: Markers,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let populations = network.populations as f64;
        let identity = (1.0 - observed.heterozygosity()).clamp(0.02, 0.99);
        let power = if markers == Markers::Stepwise { 2 } else { 1 };
        let mutation = (identity.powi(-power) - 1.0) / (2.0 * f64::from(power) * populations);
        let broad = Prior::broad(&network.roles, mutation);

        let fst = 1.0 - square(observed.moments.view()).diag().sum() / populations;
        let immigration = (1.0 / fst.clamp(1e-3, 0.99) - 1.0) / 2.0;
        let mut parameters = broad.centre.clone();
        let present = network.demography(parameters.view()).rates.sum() / populations;
        for common in network.with_role(Role::Common) {
            parameters[common] += (immigration / present).ln();
        }
        let modes = markers.modes(observed.heterozygosity());
        let expected = Expected::new(network.demography(parameters.view()), &modes, monitor)?;
        let (prior, effect) = (broad.clone(), Array1::zeros(observed.moments.len()));
        Ok(Self {
            network,
            observed,
            monitor,
            modes,
            broad,
            prior,
            parameters,
            expected,
            effect,
            damping: LEAST_DAMPING,
        })
    }

    fn residual(&self, expected: &Expected) -> Array1<f64> {
        &self.observed.moments - &self.effect - &expected.moments
    }

    /// With the derivatives of the moments themselves.
    fn linearise(&self) -> Result<(Linearised, Array2<f64>)> {
        let with_level = self.network.roles.contains(&Role::Mutation);
        let derivatives = self.expected.derivatives(self.network, &self.modes, self.monitor)?;
        let local = Linearised::new(
            Metric::new(self.expected.moments.view(), &self.observed, 0.0, with_level)?,
            self.parameters.view(),
            (self.residual(&self.expected).view(), &derivatives),
            &self.broad,
            &self.observed,
            self.monitor,
        )?;
        Ok((local, derivatives))
    }

    /// Steps until one is shorter than `tolerance`, or none helps. Returns whether the mode is then
    /// within a posterior standard deviation.
    fn run(&mut self, tolerance: f64, learns: bool) -> Result<bool> {
        for _ in 0..MOST_STEPS {
            let local = self.linearise()?.0;
            if learns {
                let covariance = local.covariance(&self.prior)?;
                self.prior.learn(&self.network.roles, self.parameters.view(), covariance.diag());
            }
            let fall = local.step(&self.prior, 0.0)?.1;
            let moved = self.advance(&local)?;
            if fall < tolerance || !moved {
                return Ok(fall < 1.0);
            }
        }
        Ok(false)
    }

    /// Raises the damping until a step lowers the objective, and then adapts it to how well that
    /// fall was predicted (Levenberg and Marquardt). Returns whether any step did.
    fn advance(&mut self, local: &Linearised) -> Result<bool> {
        let objective = |residual: &Array1<f64>, parameters: ArrayView1<f64>| {
            residual.dot(residual) / local.dispersion() + self.prior.penalty(parameters)
        };
        let before = objective(&local.residual, self.parameters.view());
        for damping in (0..16).map(|tries| self.damping * 4_f64.powi(tries)) {
            let (step, fall) = local.step(&self.prior, damping)?;
            if largest(&step) > LONGEST_STEP {
                continue;
            }
            let parameters = &self.parameters + &step;
            let demography = self.network.demography(parameters.view());
            let expected = match Expected::new(demography, &self.modes, self.monitor) {
                Err(Error { kind: ErrorKind::Numerical, .. }) => continue,
                expected => expected?,
            };
            let residual = local.metric.whiten(self.residual(&expected).view());
            let gain = (before - objective(&residual, parameters.view())) / fall;
            if gain > 0.0 {
                let change = (1.0 - (2.0 * gain - 1.0).powi(3)).max(1.0 / 3.0);
                self.damping = (damping * change).max(LEAST_DAMPING);
                (self.parameters, self.expected) = (parameters, expected);
                return Ok(true);
            }
        }
        self.damping = LEAST_DAMPING;
        Ok(false)
    }
}

/// Each block's squared error, less a constant, under the fit to the other blocks. That fit is one
/// Newton step away: the block `moved` the `fitted` moments by its row. The weights come from the
/// data alone, so that they are the same for every model.
fn held_out_losses(
    observed: &Observed,
    fitted: ArrayView1<f64>,
    mut moved: Array2<f64>,
) -> Result<Array1<f64>> {
    let populations = observed.populations() as f64;
    let shrinkage = populations / (populations + observed.spectrum.len() as f64);
    let (metric, influence) = reference_metric(observed, shrinkage)?;
    let shares = observed.shares.view().insert_axis(Axis(1));
    moved /= &(&shares - 1.0);
    moved += &(&fitted - &observed.moments);
    let errors = metric.whiten_rows(moved.view());
    Ok(((&errors * &shares - 2.0 * influence) * errors).sum_axis(Axis(1)))
}

/// Missing data can leave the observed covariance indefinite, and more shrinkage then mends it.
fn reference_metric(observed: &Observed, shrinkage: f64) -> Result<(Metric, Array2<f64>)> {
    Metric::new(observed.moments.view(), observed, shrinkage, false).or_else(|error| {
        if shrinkage < 1.0 {
            reference_metric(observed, (2.0 * shrinkage).min(1.0))
        } else {
            Err(error)
        }
    })
}
