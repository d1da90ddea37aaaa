//! Each locus's likelihood and scores, by passing messages up the hierarchy and down again.
//!
//! The pass down gives each parent's posterior over the nodes. A unit's θ enters only the step from
//! its parent, so its score is that step's derivative, averaged over the nodes.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, aview1, s};
use rayon::prelude::*;

use super::grid::NEGLIGIBLE;
use super::table::{exponentiate, tabulate};
use super::terms::{DistinctSamples, Term};
use super::transitions::{Resolution, Transitions};
use crate::fst::scale::Scale;
use crate::fst::spectrum::{self, COMPONENTS};
use crate::fst::{Model, Parameter, Parameters, Root};
use crate::kernels::{LANES, Lanes, lanes, ln, row_maximum, vectorised};
use crate::{Monitor, Result};

/// Units × loci that go through a matrix product together.
const MESSAGES_PER_BATCH: usize = 256;

/// Of the differences that stand for derivatives, as a [`Scale::nudge`].
const STEP: f64 = 2e-5;

/// A row for each locus, or for each block with its loci's rows added up.
#[derive(Clone, Debug)]
pub struct Evaluation(pub Array2<f64>);

impl Evaluation {
    pub fn zeros(rows: usize, values: usize) -> Self {
        Self(Array2::zeros((rows, SCORES + values)))
    }

    /// Up to terms without parameters.
    pub fn logs(&self) -> ArrayView1<'_, f64> {
        self.0.column(0)
    }

    /// Loci so unlikely that their likelihood fell out of range.
    pub fn underflows(&self) -> f64 {
        self.0.column(1).sum()
    }

    /// The likelihood under each component of the spectrum, over that under their mixture.
    pub fn ratios(&self) -> ArrayView2<'_, f64> {
        self.0.slice(s![.., 2..SCORES])
    }

    /// The derivative in each of the parameters' values, on the scale.
    pub fn scores(&self) -> ArrayView2<'_, f64> {
        self.0.slice(s![.., SCORES..])
    }
}

const SCORES: usize = 2 + COMPONENTS;

/// The likelihood at one value of the parameters.
pub struct Likelihood<'a> {
    here: Transitions<'a>,
    /// The prior weight of each of the root's nodes.
    root: Array1<f64>,
    /// Nodes × other roots: the spectrum's components, or the roots with θ_v and with π nudged.
    other_roots: Array2<f64>,
    nudged: Option<Nudged<'a>>,
}

struct Nudged<'a> {
    /// With the changes in place of the matrices between tiers.
    transitions: Transitions<'a>,
    downwards: Vec<Vec<Array2<f64>>>,
    /// Each value's step on the scale.
    steps: Array1<f64>,
}

/// Each term's logarithm, and its changes with its population's θ and with f.
struct Tables {
    logs: Array2<f64>,
    changes: Vec<(Parameter, Array2<f64>)>,
}

impl<'a> Likelihood<'a> {
    /// Without a `scale` the scores are left at 0.
    pub fn new(
        model: &'a Model,
        parameters: &Parameters,
        resolution: Resolution,
        scale: Option<&Scale>,
    ) -> Self {
        let here = Transitions::new(model, parameters.values.clone(), resolution);
        let nudged = scale.map(|scale| {
            let values = || here.values.iter().copied().enumerate();
            let moved: Vec<_> =
                values().map(|(at, value)| value + scale.nudge(at, value, STEP)).collect();
            let steps =
                values().map(|(at, value)| scale.to(at, moved[at]) - scale.to(at, value)).collect();
            let (mut transitions, mut downwards) =
                (Transitions::new(model, moved, resolution), here.tiers.clone());
            for (change, chances) in
                transitions.tiers.iter_mut().flatten().zip(downwards.iter_mut().flatten())
            {
                *change -= &*chances;
                chances.swap_axes(0, 1);
            }
            Nudged { transitions, downwards, steps }
        });

        let beta = |mean, theta| Array1::from(here.grid.beta(mean, theta));
        let mut other_roots = Array2::zeros((here.grid.width(), COMPONENTS));
        let root = if model.root == Root::Free {
            for (component, mut column) in other_roots.columns_mut().into_iter().enumerate() {
                let (mean, theta) = (spectrum::mean(component), 1.0 / (1.0 + spectrum::PRECISION));
                column.assign(&((beta(mean, theta) + beta(1.0 - mean, theta)) / 2.0));
            }
            other_roots.dot(&aview1(&parameters.spectrum))
        } else {
            let moved = nudged.as_ref().map_or(&here.values, |nudged| &nudged.transitions.values);
            other_roots.column_mut(0).assign(&beta(parameters.focal_mean(), moved[0]));
            other_roots.column_mut(1).assign(&beta(moved[moved.len() - 2], here.values[0]));
            beta(parameters.focal_mean(), here.values[0])
        };
        Self { here, root, other_roots, nudged }
    }

    pub fn evaluate(&self, samples: &DistinctSamples, monitor: &Monitor) -> Result<Evaluation> {
        let (model, last) = (self.here.model, self.here.values.len() - 1);
        let table = |at, f: &Transitions| tabulate(&samples.terms, at, f.values[last], monitor);
        let mut tables = Tables { logs: table(&self.here, &self.here)?, changes: Vec::new() };
        if let Some(Nudged { transitions, .. }) = &self.nudged {
            let theta = Parameter::Theta(model.population_tier());
            tables.changes.push((theta, table(transitions, &self.here)? - &tables.logs));
            if model.inbreeding.is_none()
                && samples.terms.iter().any(|term| matches!(term.1, Term::Genotypes { .. }))
            {
                tables
                    .changes
                    .push((Parameter::Inbreeding, table(&self.here, transitions)? - &tables.logs));
            }
        }
        let (populations, columns) = (samples.order.len(), SCORES + last + 1);
        let batch = MESSAGES_PER_BATCH.div_ceil(samples.families.len()).max(32);
        let mut rows = vec![0.0; samples.numbers.len() / populations * columns];
        let batches = rows
            .par_chunks_mut(batch * columns)
            .zip(samples.numbers.par_chunks(batch * populations));
        batches.try_for_each(|(rows, numbers)| {
            rows.copy_from_slice(
                self.evaluate_batch(samples, &tables, numbers).as_slice().expect("whole rows"),
            );
            monitor.check()
        })?;
        Ok(Evaluation(
            Array2::from_shape_vec((rows.len() / columns, columns), rows).expect("whole rows"),
        ))
    }

    fn evaluate_batch(
        &self,
        samples: &DistinctSamples,
        tables: &Tables,
        numbers: &[u32],
    ) -> Array2<f64> {
        let (model, loci) = (self.here.model, numbers.len() / samples.order.len());
        let mut logs = vec![0.0; loci];
        // For each tier above the populations: (units × loci) × nodes.
        let mut messages = vec![gather(samples, &tables.logs, numbers, &mut logs)];
        for (above, chances) in self.here.tiers.iter().enumerate().rev() {
            messages.insert(
                0,
                multiply_siblings(&times(&messages[0], chances), model, above, &mut logs),
            );
        }
        let totals = messages[0].dot(&self.root);
        let Evaluation(mut rows) = Evaluation::zeros(loci, self.here.values.len());
        rows.slice_mut(s![.., 2..SCORES]).assign(&messages[0].dot(&self.other_roots));
        for ((mut row, &total), log) in rows.rows_mut().into_iter().zip(&totals).zip(logs) {
            let lost = total < 1e10 * NEGLIGIBLE;
            row.slice_mut(s![2..SCORES])
                .mapv_inplace(|other| if lost { 1.0 } else { other / total });
            (row[0], row[1]) = (log + ln(total), f64::from(lost));
            if model.root != Root::Free {
                let focal_mean = SCORES + model.span(Parameter::FocalMean).start;
                (row[SCORES], row[focal_mean]) = (row[2] - 1.0, row[3] - 1.0);
            }
        }
        let Some(nudged) = &self.nudged else { return rows };

        let mut posterior = &messages[0]
            * &self.root
            * totals.mapv(|total| total.max(NEGLIGIBLE).recip()).insert_axis(Axis(1));
        for (tier, inside) in messages.iter().enumerate().skip(1) {
            // What the rest of the data say of each unit's parent.
            let mut outside = times(inside, &self.here.tiers[tier - 1]);
            for (passed, &parent) in
                outside.axis_chunks_iter_mut(Axis(0), loci).zip(model.parents(tier))
            {
                Zip::from(passed)
                    .and(posterior.slice(s![parent * loci..(parent + 1) * loci, ..]))
                    .for_each(|passed, all| {
                        *passed = if *passed > 0.0 && *all > 1e-14 { all / *passed } else { 0.0 };
                    });
            }
            let (changes, span) = (
                times(inside, &nudged.transitions.tiers[tier - 1]),
                model.span(Parameter::Theta(tier)),
            );
            for (row, (outside, change)) in
                outside.outer_iter().zip(changes.outer_iter()).enumerate()
            {
                rows[[row % loci, SCORES + (span.start + row / loci).min(span.end - 1)]] +=
                    outside.dot(&change);
            }
            posterior = times(&outside, &nudged.downwards[tier - 1]) * inside;
        }
        self.add_population_scores(samples, tables, numbers, &posterior, &mut rows);
        let mut scores = rows.slice_mut(s![.., SCORES..]);
        scores /= &nudged.steps;
        rows
    }

    fn add_population_scores(
        &self,
        samples: &DistinctSamples,
        tables: &Tables,
        numbers: &[u32],
        posterior: &Array2<f64>,
        rows: &mut Array2<f64>,
    ) {
        let (loci, width) = (rows.nrows(), posterior.ncols());
        let spans: Vec<_> =
            tables.changes.iter().map(|change| self.here.model.span(change.0)).collect();
        vectorised(
            #[inline(always)]
            || {
                for (row, chances) in
                    posterior.as_slice().expect("whole rows").chunks(width).enumerate()
                {
                    let (locus, family) = (row % loci, &samples.families[row / loci]);
                    // Only a few neighbouring nodes matter.
                    let matters = |chance: &f64| *chance > 1e-10;
                    let from = chances.iter().position(matters).unwrap_or(0) / 4 * 4;
                    let chances = &chances[from..(chances.iter().rposition(matters).unwrap_or(0)
                        + 1)
                    .next_multiple_of(4)];
                    let numbers = &numbers[locus * samples.order.len()..][family.clone()];
                    for ((_, changes), span) in tables.changes.iter().zip(&spans) {
                        let changes = &changes.as_slice().expect("whole rows")[from..];
                        let per_value = if span.len() == 1 { numbers.len() } else { 1 };
                        for (numbers, population) in
                            numbers.chunks(per_value).zip(&samples.order[family.clone()])
                        {
                            let score = expected_sum(chances, changes, width, numbers);
                            rows[[locus, SCORES + (span.start + population).min(span.end - 1)]] +=
                                score;
                        }
                    }
                }
            },
        );
    }
}

/// The mean over `chances` of the sum of some rows of a table.
#[inline(always)]
fn expected_sum(chances: &[f64], table: &[f64], width: usize, numbers: &[u32]) -> f64 {
    let mut sums = [0.0; 4];
    for &number in numbers {
        let (mut own, row) = ([0.0; 4], &table[number as usize * width..][..chances.len()]);
        for (chances, entries) in chances.chunks_exact(4).zip(row.chunks_exact(4)) {
            (0..4).for_each(|lane| own[lane] += chances[lane] * entries[lane]);
        }
        (0..4).for_each(|lane| sums[lane] += own[lane]);
    }
    sums.iter().sum()
}

/// The messages of the populations' parents. Their scales are added to `logs`.
fn gather(
    samples: &DistinctSamples,
    table: &Array2<f64>,
    numbers: &[u32],
    logs: &mut [f64],
) -> Array2<f64> {
    let (loci, width) = (logs.len(), table.ncols());
    let table = table.as_slice().expect("whole rows");
    let mut values = Array2::zeros((samples.families.len() * loci, width));
    vectorised(
        #[inline(always)]
        || {
            for (rows, family) in values
                .as_slice_mut()
                .expect("whole rows")
                .chunks_mut(loci * width)
                .zip(&samples.families)
            {
                let by_locus = numbers.chunks(samples.order.len()).zip(logs.iter_mut());
                for (row, (numbers, log)) in rows.chunks_mut(width).zip(by_locus) {
                    for (batch, sums) in row.chunks_exact_mut(LANES).enumerate() {
                        let mut total = [0.0; LANES];
                        for &number in &numbers[family.clone()] {
                            let start = number as usize * width + batch * LANES;
                            let term: &Lanes =
                                table[start..start + LANES].try_into().expect("a batch");
                            total = lanes(
                                #[inline(always)]
                                |lane| total[lane] + term[lane],
                            );
                        }
                        sums.copy_from_slice(&total);
                    }
                    *log += exponentiate(row);
                }
            }
        },
    );
    values
}

/// The product of each unit's messages with its matrix, or with the one that all share.
fn times(messages: &Array2<f64>, matrices: &[Array2<f64>]) -> Array2<f64> {
    let (mut products, rows) = (Array2::zeros(messages.dim()), messages.nrows() / matrices.len());
    let units = messages.axis_chunks_iter(Axis(0), rows).zip(matrices);
    for (mut product, (values, matrix)) in products.axis_chunks_iter_mut(Axis(0), rows).zip(units) {
        general_mat_mul(1.0, &values, matrix, 0.0, &mut product);
    }
    products
}

/// The messages of the tier `above`, from what its children `passed` up. Their scales are added to `logs`.
fn multiply_siblings(
    passed: &Array2<f64>,
    model: &Model,
    above: usize,
    logs: &mut [f64],
) -> Array2<f64> {
    let (loci, width) = (logs.len(), passed.ncols());
    let mut messages = Array2::ones((model.parents(above).len() * loci, width));
    let (values, mut tops) = (messages.as_slice_mut().expect("whole rows"), vec![0.0; loci]);
    vectorised(
        #[inline(always)]
        || {
            for (child, &parent) in passed
                .as_slice()
                .expect("whole rows")
                .chunks(loci * width)
                .zip(model.parents(above + 1))
            {
                let products = values[parent * loci * width..].chunks_mut(width);
                for ((product, factors), top) in products.zip(child.chunks(width)).zip(&mut tops) {
                    product.iter_mut().zip(factors).for_each(
                        #[inline(always)]
                        |(entry, factor)| *entry *= factor,
                    );
                    *top = row_maximum(product);
                    // Where all is lost, the root's value is 0 and shows it.
                    let scale = if *top > NEGLIGIBLE { top.recip() } else { 0.0 };
                    for entry in product {
                        *entry = if *entry * scale < NEGLIGIBLE { 0.0 } else { *entry * scale };
                    }
                }
                logs.iter_mut().zip(&tops).for_each(
                    #[inline(always)]
                    |(log, &top)| *log += ln(top),
                );
            }
        },
    );
    messages
}
