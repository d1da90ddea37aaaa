//! The engine: it chooses how to take the loci, and runs chains until they have converged.
//!
//! Convergence is tested at numbers of draws that depend on the draws alone, so one seed gives one
//! result.

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

pub use super::integrate::Accuracy;
use super::integrate::{Integration, Integrator, TOLERANCE};
use super::sampler::{Chains, Target, Tiles};
use super::scale::Scale;
use super::source::{Design, Method, Overview, Source};
use super::spectrum::COMPONENTS;
use super::widen::Widening;
use super::{Model, Panel, Parameter, Parameters, Root};
use crate::kernels::diagnostics::{Diagnostics, RHAT_LIMIT, quantile, sorted};
use crate::kernels::stream;
use crate::statistics::f_statistics::{FStatistics, INBREEDING_NODES, inbreeding_node};
use crate::{Error, Monitor, Result};

/// The fewest loci in the pilot, where the data have as many.
pub const LEAST_PILOT: usize = 4000;

/// The spectrum's weights count as parameters. With fewer loci than this, sampling is cheap, and a
/// profile likelihood is no guide to the posterior, whatever its shape near the peak.
const LOCI_PER_PARAMETER: usize = 10;

#[derive(Clone, Copy, Debug)]
pub struct Control {
    /// The bulk and tail effective sample size that every variable must reach.
    pub ess: f64,
    pub chains: usize,
    /// Of each chain.
    pub max_draws: usize,
    pub seed: u64,
}

/// How the inbreeding coefficient is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inbreeding {
    Stated,
    /// From diploid genotypes.
    Estimated,
    /// Dominant markers alone say nothing of it.
    Unknown,
}

/// The data and the model, ready to be fitted.
pub struct Problem<'a> {
    source: &'a Source<'a>,
    pub design: &'a Design,
    pub overview: Overview,
    pub statistics: FStatistics,
    pub inbreeding: Inbreeding,
    pub model: Model,
    /// Rough values of the free parameters, and those of the fixed ones.
    pub start: Vec<f64>,
    pub free: Vec<bool>,
    monitor: &'a Monitor,
}

/// What was decided, and the draws.
pub struct Posterior {
    /// Whether the two-allele loci were integrated out.
    pub integrated: bool,
    /// Where quadrature was tried.
    pub accuracy: Option<Accuracy>,
    /// Draws × values, one chain after another, before any widening.
    pub parameters: Array2<f64>,
    /// Draws × variables. One that the data cannot inform is NaN.
    pub variables: Array2<f64>,
    pub diagnostics: Vec<Diagnostics>,
    /// How many times wider each variable's interval is than the plain posterior's.
    pub widening: Option<Vec<f64>>,
    pub converged: bool,
}

/// Turns the chains' rows into draws × variables.
pub type Variables<'a> = &'a dyn Fn(ArrayView2<f64>) -> Array2<f64>;

impl<'a> Problem<'a> {
    /// `levels` are the names of the design's.
    pub fn new(
        source: &'a Source<'a>,
        design: &'a Design,
        levels: &[String],
        least_pilot: usize,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let overview = source.overview(least_pilot)?;
        check_informative(&overview, design, levels)?;
        let (model, panels) = (design.model.clone(), [&overview.pilot, &overview.others]);
        let inbreeding =
            if model.inbreeding.is_none() && panels.iter().any(|panel| panel.is_genotyped()) {
                Inbreeding::Estimated
            } else if model.inbreeding.is_none() && overview.pilot.dominant.contains(&true) {
                Inbreeding::Unknown
            } else {
                Inbreeding::Stated
            };

        let (statistics, depth) =
            (FStatistics::new(&overview.components, &design.hierarchy), design.hierarchy.depth());
        let least = (0.1 / overview.components.sizes.fold(0.0, |most: f64, &size| most.max(size)))
            .min(0.002);
        let rough = |candidates: &[usize]| {
            candidates
                .iter()
                .map(|&at| statistics.estimates[at])
                .find(|estimate| !estimate.is_nan())
                .unwrap_or(0.05)
                .clamp(least, 0.9)
        };
        // θ_v = 1/3 with π = 1/2 is the uniform root.
        let mut start = vec![1.0 / 3.0];
        start.extend(
            (1..=model.population_tier())
                .map(|tier| rough(&[design.tiers.partition_point(|&own| own < tier), depth])),
        );
        let f = match inbreeding {
            Inbreeding::Estimated => rough(&[depth + 1]),
            Inbreeding::Unknown => 0.5,
            Inbreeding::Stated => model.inbreeding.unwrap_or(0.0),
        };
        start.extend([0.5, f]);
        let mut free = vec![model.root == Root::Focal || overview.others.loci() > 0];
        free.extend(vec![true; model.population_tier()]);
        free.extend([model.root == Root::Focal, inbreeding == Inbreeding::Estimated]);
        Ok(Self { source, design, overview, statistics, inbreeding, model, start, free, monitor })
    }

    pub fn scale(&self) -> Scale {
        Scale::new(&self.model, &self.overview.components.sizes.to_vec(), &self.start)
    }

    /// The positions of the free values.
    pub fn positions(&self) -> Vec<usize> {
        (0..self.free.len()).filter(|&position| self.free[position]).collect()
    }

    fn unknown_inbreeding(&self) -> bool {
        self.inbreeding == Inbreeding::Unknown && !self.model.untied
    }

    /// Integrates the two-allele loci out where they are enough for it. If a check of that
    /// fails, they are sampled like the others.
    pub fn sample(&self, control: &Control, variables: Variables) -> Result<Posterior> {
        let (overview, scale) = (&self.overview, self.scale());
        let parameters = self.positions().len() + COMPONENTS;
        let enough = overview.two_allele_loci >= LOCI_PER_PARAMETER * parameters;
        let mut accuracy = match self.design.method {
            Method::Quadrature if overview.two_allele_loci == 0 => {
                return Err(Error::input(
                    "Quadrature needs loci of two alleles, and the data have none.",
                )
                .hint("Use `method = \"mcmc\"`, or `model = \"beta\"` for one focal allele."));
            }
            Method::Quadrature => Some(Accuracy::default()),
            Method::Auto => enough.then(Accuracy::default),
            Method::Mcmc => None,
        };
        if let Some(accuracy) = accuracy.as_mut().filter(|_| enough) {
            if let Some(parts) = self.integrate(&scale, control.seed, accuracy)? {
                let posterior =
                    self.converge(&overview.others, &parts, &scale, control, variables)?;
                // The other loci, or the prior, may have drawn the posterior away from the peak.
                let middle = &parts[parts.len() / 2];
                let means = posterior.parameters.mean_axis(Axis(0)).expect("draws").to_vec();
                let distances =
                    (scale.of(&middle.form.positions, &means) - &middle.peak) / &middle.spread;
                let distances = distances * f64::from(!self.unknown_inbreeding());
                accuracy.shape = (distances.pow2() * &middle.skew / 2.0)
                    .fold(accuracy.shape, |most, &error| most.max(error));
                if accuracy.shape <= TOLERANCE {
                    return Ok(Posterior { accuracy: Some(*accuracy), ..posterior });
                }
            }
        }
        let whole = (overview.pilot.loci() < overview.two_allele_loci)
            .then(|| self.source.overview(usize::MAX))
            .transpose()?;
        let panel = Panel::join(&[&whole.as_ref().unwrap_or(overview).pilot, &overview.others]);
        Ok(Posterior { accuracy, ..self.converge(&panel, &[], &scale, control, variables)? })
    }

    /// One integration, or one for each node of an unknown f.
    fn integrate(
        &self,
        scale: &Scale,
        seed: u64,
        accuracy: &mut Accuracy,
    ) -> Result<Option<Vec<Integration>>> {
        let Self { source, overview, model, monitor, .. } = self;
        let integrator = Integrator { source, overview, model, scale, seed, monitor };
        let (mut start, inbreeding) =
            (Parameters::new(self.start.clone()), model.span(Parameter::Inbreeding).start);
        let mut positions = self.positions();
        positions.retain(|&at| {
            (at > 0 || model.root != Root::Free)
                && (at != inbreeding
                    || overview.pilot.is_genotyped()
                    || overview.pilot.dominant.contains(&true))
        });
        let nodes = if self.unknown_inbreeding() {
            (0..INBREEDING_NODES).map(inbreeding_node).collect()
        } else {
            vec![self.start[inbreeding]]
        };
        let integrate = |f: f64| {
            start.values[inbreeding] = f.min(1.0 - 1e-6);
            integrator.integrate(start.clone(), &positions, accuracy).transpose()
        };
        nodes.into_iter().map(integrate).collect::<Option<Result<_>>>().transpose()
    }

    fn converge(
        &self,
        sampled: &Panel,
        parts: &[Integration],
        scale: &Scale,
        control: &Control,
        variables: Variables,
    ) -> Result<Posterior> {
        let (data, blocks) =
            (Tiles::new(sampled, &self.model, self.monitor)?, self.statistics.weights.len());
        let mut target = Target {
            data: &data,
            forms: parts.iter().map(|part| part.form.clone()).collect(),
            scale,
            start: self.start.clone(),
            spread: self
                .free
                .iter()
                .map(|&free| f64::from(free) * if self.model.untied { 1.0 } else { 2.0 })
                .collect(),
            unknown_inbreeding: self.unknown_inbreeding(),
            scored_blocks: self.design.robust.then_some(blocks),
        };
        let mut integrated_scores = Array2::zeros((blocks, self.start.len()));
        if let Some(part) = parts.get(parts.len() / 2) {
            for (at, &position) in part.form.positions.iter().enumerate() {
                let (sd, value) =
                    (part.spread[at] * part.peak[at].exp(), scale.from(position, part.peak[at]));
                let value = value.clamp(sd.min(0.5), 1.0 - sd.min(0.5));
                (target.start[position], target.spread[position]) =
                    (value, (2.0 * sd / value / (1.0 - value)).min(2.0));
                integrated_scores.column_mut(position).assign(&part.scores.column(at));
            }
        }
        let loci = self.overview.two_allele_loci + self.overview.others.loci();
        let widening = Widening {
            scale,
            positions: self.positions(),
            weights: &self.statistics.weights,
            linked_loci: if self.overview.linked {
                (loci as f64 / blocks as f64).max(1.0)
            } else {
                1.0
            },
            singly: self.model.untied,
            unknown_inbreeding: self.unknown_inbreeding(),
        };

        let warm_up = if self.model.untied { 150 } else { 80 };
        let mut chains = Chains::new(&target, control.chains, warm_up, control.seed)?;
        // Cheap chains run longer than they must, which steadies the ends of the intervals.
        let cells = sampled.counts.copies().len() + 20 * self.start.len();
        let first = (control.ess * (2e4 / cells as f64).clamp(2.0, 10.0))
            .min(control.ess.max(2e3) * 2.0)
            .max(400.0);
        let mut wanted = (first as usize).div_ceil(control.chains).min(control.max_draws);
        let mut drawn = vec![Vec::new(); control.chains];
        loop {
            let more = chains.run(wanted - drawn[0].len())?;
            drawn.iter_mut().zip(more).for_each(|(rows, more)| rows.extend(more));
            // Chains that mix slowly need a longer warm-up too: about ten times their memory.
            let dropped =
                (wanted as f64 * (10.0 * control.chains as f64 / control.ess).min(0.2)) as usize;
            let kept: Vec<_> = drawn
                .iter()
                .flat_map(|rows| &rows[dropped.saturating_sub(warm_up)..])
                .map(|row| row.view())
                .collect();
            let mut rows = ndarray::stack(Axis(0), &kept).expect("equal rows");
            let (parameters, mut reported) =
                (rows.slice(s![.., ..self.start.len()]).to_owned(), variables(rows.view()));
            let widening = self.design.robust.then(|| {
                let scores = chains.scores() + &integrated_scores;
                widening.apply(
                    rows.slice_mut(s![.., ..self.start.len()]),
                    scores.view(),
                    &mut stream(control.seed, &[u64::MAX, 0]),
                );
                let plain = std::mem::replace(&mut reported, variables(rows.view()));
                widths(&reported).zip(widths(&plain)).map(|(wide, plain)| wide / plain).collect()
            });
            let diagnose = |variable| {
                let draws = reported.column(variable).to_owned();
                Diagnostics::new(
                    draws
                        .into_shape_with_order((control.chains, kept.len() / control.chains))
                        .expect("equal chains")
                        .view(),
                )
            };
            let diagnostics: Vec<_> = (0..reported.ncols()).into_par_iter().map(diagnose).collect();
            let shortfall =
                diagnostics.iter().map(|each| shortfall(each, control.ess)).fold(0.0, f64::max);
            if shortfall <= 1.0 || wanted >= control.max_draws {
                let (integrated, converged) = (!parts.is_empty(), shortfall <= 1.0);
                return Ok(Posterior {
                    integrated,
                    accuracy: None,
                    parameters,
                    variables: reported,
                    diagnostics,
                    widening,
                    converged,
                });
            }
            wanted = ((wanted as f64 * (1.15 * shortfall).clamp(1.3, 4.0)).ceil() as usize)
                .min(control.max_draws);
        }
    }
}

fn widths(variables: &Array2<f64>) -> impl Iterator<Item = f64> {
    variables
        .columns()
        .into_iter()
        .map(sorted)
        .map(|draws| quantile(&draws, 0.975) - quantile(&draws, 0.025))
}

/// About how many times longer the chains must be. R-hat's excess over 1 falls as 1 / draws.
fn shortfall(diagnostics: &Diagnostics, ess: f64) -> f64 {
    let excess = (diagnostics.rhat - 1.0) / (RHAT_LIMIT - 1.0) * (1.0 + 1e-9);
    excess.max(ess / diagnostics.ess_bulk).max(ess / diagnostics.ess_tail)
}

fn check_informative(overview: &Overview, design: &Design, levels: &[String]) -> Result<()> {
    let refusal = Error::input("The data cannot inform differentiation.");
    if let Some(tier) = overview.uncompared {
        let level = design.tiers.partition_point(|&own| own < tier);
        let within = if tier > 1 {
            format!(" that share their \"{}\"", levels[level - 1])
        } else {
            String::new()
        };
        return Err(refusal
            .at(format!("No variable locus was typed in two units of \"{}\"{within}.", levels[level]))
            .hint("Check that each locus has the same name in every sample, or leave that level out of `strata`."));
    }
    let has_pairs = |panel: &Panel| {
        (0..panel.loci()).any(|locus| {
            panel.counts.locus(locus).sum_axis(Axis(0)).iter().any(|&copies| copies > 1)
        })
    };
    if !has_pairs(&overview.pilot) && !has_pairs(&overview.others) {
        return Err(refusal.at("No population has more than one gene copy at any locus."));
    }
    Ok(())
}
