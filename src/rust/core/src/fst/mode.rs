//! The peak of the two-allele loci's likelihood, found on a pilot sample of them.
//!
//! The spectrum is profiled out. The search is BFGS within the parameters' bounds, on the scale,
//! and starts from the outer product of the loci's exact scores.

use ndarray::{Array1, Array2, Axis, aview1};

use super::quadrature::{DistinctSamples, Evaluation, Likelihood, Resolution};
use super::scale::Scale;
use super::{Model, Panel, Parameters, Root, spectrum};
use crate::{Monitor, Result};

/// The range in which quadrature evaluates a parameter.
const BOUNDS: [f64; 2] = [1e-12, 1.0 - 1e-6];

/// The first grid's spacing, in SDs of the best known frequency.
const SPACING: f64 = 1.5;

/// The grid that is expected to suffice.
pub fn first_resolution(scale: &Scale, panel: &Panel) -> Resolution {
    let largest = |locus| {
        panel.counts.locus(locus).sum_axis(Axis(0)).fold(0, |most, &copies| copies.max(most))
    };
    let copies = |locus| largest(locus) << u32::from(panel.dominant[locus]);
    let copies = (0..panel.loci()).map(copies).max().unwrap_or(0).max(1);
    Resolution { step: (SPACING * scale.sharpest.sqrt()).min(0.1), copies: copies.into() }
}

pub struct Pilot<'a> {
    model: &'a Model,
    scale: &'a Scale,
    /// Of the parameters that are searched over.
    pub positions: Vec<usize>,
    pub resolution: Resolution,
    chunks: Vec<DistinctSamples>,
    monitor: &'a Monitor,
}

/// The profile likelihood at one value of the parameters.
pub struct Point {
    pub parameters: Parameters,
    pub x: Array1<f64>,
    log: f64,
    pub gradient: Array1<f64>,
    /// By locus.
    pub evaluation: Evaluation,
}

impl<'a> Pilot<'a> {
    pub fn new(
        panel: &Panel,
        model: &'a Model,
        scale: &'a Scale,
        positions: Vec<usize>,
        resolution: Resolution,
        monitor: &'a Monitor,
    ) -> Self {
        let loci: Vec<_> = (0..panel.loci()).collect();
        let chunks = DistinctSamples::chunks(&loci, model, resolution)
            .map(|loci| DistinctSamples::new(panel, model, loci))
            .collect();
        Self { model, scale, positions, resolution, chunks, monitor }
    }

    fn evaluate(&self, parameters: &Parameters, scale: Option<&Scale>) -> Result<Evaluation> {
        let likelihood = Likelihood::new(self.model, parameters, self.resolution, scale);
        let mut all = Evaluation::zeros(0, parameters.values.len());
        for samples in &self.chunks {
            all.0
                .append(Axis(0), likelihood.evaluate(samples, self.monitor)?.0.view())
                .expect("the same columns");
        }
        Ok(all)
    }

    /// The parameters with the spectrum that suits their values best.
    pub fn with_spectrum(&self, mut parameters: Parameters) -> Result<Parameters> {
        if self.model.root == Root::Free {
            parameters.spectrum = spectrum::fit_weights(
                self.evaluate(&parameters, None)?.ratios(),
                parameters.spectrum,
            );
        }
        Ok(parameters)
    }

    /// At `x`, and otherwise as `near`.
    pub fn profile(&self, near: &Parameters, x: Array1<f64>) -> Result<Point> {
        let mut parameters = near.clone();
        for (&position, &x) in self.positions.iter().zip(&x) {
            parameters.values[position] = self.scale.from(position, x).clamp(BOUNDS[0], BOUNDS[1]);
        }
        let parameters = self.with_spectrum(parameters)?;
        let evaluation = self.evaluate(&parameters, Some(self.scale))?;
        let log = evaluation.logs().sum() + spectrum::log_prior(&parameters.spectrum);
        let gradient = evaluation.scores().sum_axis(Axis(0)).select(Axis(0), &self.positions);
        Ok(Point { parameters, x, log, gradient, evaluation })
    }

    /// The least and the greatest x.
    pub fn bounds(&self) -> [Array1<f64>; 2] {
        BOUNDS.map(|bound| {
            self.positions.iter().map(|&position| self.scale.to(position, bound)).collect()
        })
    }

    /// The outer product of the scores of so many `times` the pilot's loci. It has the information
    /// of the uniform prior too, so that it can always be inverted.
    pub fn information(&self, point: &Point, times: f64) -> Array2<f64> {
        let (scores, [least, most]) =
            (point.evaluation.scores().select(Axis(1), &self.positions), self.bounds());
        scores.t().dot(&scores) * times + Array2::from_diag(&(12.0 / (most - least).pow2()))
    }

    /// The peak of a quadratic about `x` within the bounds, by coordinate ascent.
    pub fn peak(
        &self,
        x: &Array1<f64>,
        gradient: &Array1<f64>,
        curvature: &Array2<f64>,
    ) -> Array1<f64> {
        let ([least, most], mut peak, mut slopes) = (self.bounds(), x.clone(), gradient.clone());
        for _ in 0..2000 {
            let mut gain = 0.0;
            for at in 0..x.len() {
                let to = (peak[at] + slopes[at] / curvature[[at, at]].max(1e-100))
                    .clamp(least[at], most[at]);
                gain += slopes[at] * (to - peak[at]);
                slopes.scaled_add(peak[at] - to, &curvature.row(at));
                peak[at] = to;
            }
            if gain < 1e-9 {
                break;
            }
        }
        peak
    }

    /// Goes as near to the peak as it can. Whoever uses the point checks how near that is.
    pub fn climb(&self, mut point: Point) -> Result<Point> {
        let mut curvature = self.information(&point, 1.0);
        for _ in 0..100 {
            let mut step = self.peak(&point.x, &point.gradient, &curvature) - &point.x;
            let next = loop {
                let promised = point.gradient.dot(&step);
                if promised.is_nan() || promised < 0.01 {
                    return Ok(point);
                }
                let next = self.profile(&point.parameters, &point.x + &step)?;
                if next.log > point.log + 1e-3 * promised {
                    break next;
                }
                step /= 3.0;
            };
            let (fall, expected) = (&point.gradient - &next.gradient, curvature.dot(&step));
            // Powell's damping keeps the curvature positive where the likelihood is convex.
            let (seen, assumed) = (fall.dot(&step), expected.dot(&step));
            let trust = if seen < 0.2 * assumed { 0.8 * assumed / (assumed - seen) } else { 1.0 };
            let fall = fall * trust + &expected * (1.0 - trust);
            let outer = |vector: &Array1<f64>| {
                vector * &vector.view().insert_axis(Axis(1)) / vector.dot(&step)
            };
            curvature += &(outer(&fall) - outer(&expected));
            point = next;
        }
        Ok(point)
    }
}

impl Point {
    pub fn spectrum(&self) -> Array1<f64> {
        aview1(&self.parameters.spectrum).to_owned()
    }
}
