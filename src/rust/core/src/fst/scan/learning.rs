//! Learns the neutral model by EM, from the loci that the mixture holds neutral.

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::batch::{Batch, Panel};
use super::covariance::{Part, declared_covariance, update_corrections, update_covariance};
use super::kinds::{Kinds, prior};
use super::mixture::{Dependence, Mixture, posterior_mean};
use super::neutral::{Neutral, Squares};
use super::shifts::{self, Test, chi_square};
use crate::kernels::{LANES, Lanes, lanes, ln, vectorised};
use crate::statistics::blocks::Blocks;
use crate::statistics::spread::Spread;
use crate::{Monitor, Result};

/// So many loci, or twenty for each population, fix a variance to about 2%.
const LEARNING_LOCI: usize = 8000;
const MOST_ROUNDS: usize = 25;
/// The scale of the gamma prior, of shape 2, on the SD of the logarithm of neutral loci's drift.
const SCATTER_SCALE: f64 = 0.15;

/// Also returns the dependence among all the `loci`, which is greater than in a sample of them.
pub fn learn_neutral(
    panel: &Panel,
    loci: &[usize],
    monitor: &Monitor,
) -> Result<(Neutral, Dependence)> {
    let populations = panel.counts.populations();
    let sample = panel.sample(loci, LEARNING_LOCI.max(20 * populations));
    let blocks = Blocks::from_labels(&panel.blocks_of(&sample));
    let batches = panel.map_batches(&sample, monitor, |batch| batch)?;
    let mut sizes = Array1::<f64>::ones(populations);
    for locus in batches.iter().flat_map(|batch| batch.sizes.rows()) {
        sizes.zip_mut_with(&locus, |most, &size| *most = most.max(size));
    }
    let mut model = Neutral::new(sizes, panel.counts.loci());
    let declared = declared_covariance(panel);
    let noise = Array2::from_diag(&model.sampling_variances());
    model.set_covariance(&model.contrasts(&(&declared + &noise)));

    let start = |batch: Batch| {
        let ones = Array1::ones(batch.loci.len());
        Part { neutral: ones.clone(), weights: ones, projection: model.project(&batch), batch }
    };
    let mut parts: Vec<_> = batches.into_par_iter().map(start).collect();
    model.design_effect = design_effect(&model, &parts, &blocks);
    update_corrections(&mut model, &parts, 1e12);

    monitor.begin(MOST_ROUNDS as u64);
    let mut before = [0.0; 2];
    for _ in 0..MOST_ROUNDS {
        monitor.advance(1)?;
        let prior_alleles = update_covariance(&mut model, &parts, &declared, &noise);
        parts.par_iter_mut().for_each(|part| part.projection = model.project(&part.batch));
        update_corrections(&mut model, &parts, prior_alleles);
        let outliers = update_weights(&mut model, &mut parts, &blocks.of_locus);
        model.design_effect = design_effect(&model, &parts, &blocks);
        let state = [0.1 * outliers.ln_1p(), model.central_variances().ln().mean().unwrap_or(0.0)];
        if state.iter().zip(before).all(|(now, before)| (now - before).abs() < 1e-3) {
            break;
        }
        before = state;
    }
    let design_effect = 1.0 + (model.design_effect - 1.0) * loci.len() as f64 / sample.len() as f64;
    Ok((model, Dependence { blocks: panel.blocks_of(loci), design_effect }))
}

/// Kish's design effect for the variances along the axes: their own variance over the blocks, divided
/// by what it would be if the loci were independent.
fn design_effect(model: &Neutral, parts: &[Part], blocks: &Blocks) -> f64 {
    if !blocks.linked {
        return 1.0;
    }
    let excess = |Part { batch, projection, neutral, weights }: &Part| {
        let Squares { values, freedom } = projection.squares(&projection.variances(model), batch);
        (&values.t() * weights - &freedom.t() * neutral).reversed_axes()
    };
    let by_part: Vec<_> = parts.par_iter().map(excess).collect();
    let by_part: Vec<_> = by_part.iter().map(|part| part.view()).collect();
    let by_locus = ndarray::concatenate(Axis(0), &by_part).expect("every part has every axis");
    let (mut sums, mut sizes) =
        (Array2::zeros((blocks.count, by_locus.ncols())), vec![0.0; blocks.count]);
    for (excess, &block) in by_locus.outer_iter().zip(&blocks.of_locus) {
        sums.row_mut(block).scaled_add(1.0, &excess);
        sizes[block] += 1.0;
    }
    let independent = by_locus.var_axis(Axis(0), 1.0).sum() * by_locus.nrows() as f64;
    let effect = Spread::new(sums.view(), &sizes).covariance.diag().sum() / independent;
    effect.min(sizes.iter().copied().fold(1.0, f64::max)).max(1.0)
}

/// A part's loci under the present model.
struct Judged {
    /// Rows × axes: the standard scores.
    scores: Array2<f64>,
    /// By locus: the squared distance, its degrees of freedom, and the number of alleles less one
    /// with and without the discount on rare ones.
    distances: Array1<f64>,
    freedom: Array1<f64>,
    alleles: Array2<f64>,
    /// How far the distance is above its expectation, relatively, from 0 to 1.
    excess: Array1<f64>,
}

/// Finds each locus's chance of being neutral, and then the neutral scatter. Returns how many
/// independent loci are expected to be outliers.
fn update_weights(model: &mut Neutral, parts: &mut [Part], blocks: &[usize]) -> f64 {
    let kinds = Kinds::new(model);
    let judge = |Part { batch, projection, .. }: &Part| {
        let variances = projection.variances(model);
        let squares = projection.squares(&variances, batch);
        let mut alleles = Array2::ones((batch.rows.len(), 2));
        alleles.column_mut(0).assign(&projection.mean_room());
        let [distances, freedom] = [&squares.values, &squares.freedom].map(|x| x.sum_axis(Axis(1)));
        let judged = Judged {
            scores: (&projection.room / variances).sqrt() * &projection.scores,
            excess: (&distances / &freedom - 1.0).clamp(0.0, 1.0),
            distances,
            freedom,
            alleles: batch.sum_by_locus(alleles.view()),
        };
        (kinds.likelihoods(&squares), judged)
    };
    let (likelihoods, judged): (Vec<_>, Vec<_>) = parts.par_iter().map(judge).unzip();
    let dependence = Dependence { blocks: blocks.to_vec(), design_effect: model.design_effect };
    let by_kind = Mixture::new(likelihoods.concat(), &dependence, prior, 1.0);

    // Loci that one agent selects share a pattern, which the covariance would learn as structure.
    // So they are also sought along the direction in which the loci have the heaviest tails.
    let ((direction, strength), mut tests) = (heaviest_direction(parts, &judged), Vec::new());
    for (part, judged) in parts.iter().zip(&judged) {
        let squares = judged.scores.dot(&direction).pow2().insert_axis(Axis(1));
        for (locus, &explained) in part.batch.sum_by_locus(squares.view()).iter().enumerate() {
            let freedom = judged.alleles[[locus, 0]];
            // To first order, the pull of a locus and its linked copies on the direction is taken out.
            let own = judged.excess[locus] * judged.distances[locus] / freedom.max(1.0) / strength;
            let explained = explained * (1.0 - model.design_effect * own).max(0.0).powi(2);
            let residual = model.freedom + (judged.distances[locus] - explained).max(0.0);
            let left = model.freedom + (judged.freedom[locus] - freedom).max(0.0);
            tests.push(Test {
                chi_square: [chi_square(explained, freedom, residual, left) as f32; 2],
                freedom: freedom as f32,
                unusual: by_kind.contrast(tests.len(), 1).1.ln() as f32,
            });
        }
    }
    let by_shift = Mixture::new(shifts::likelihoods(&tests), &dependence, shifts::prior, 1.0);
    let counted = |outliers: f64| outliers / model.design_effect + 1.0;
    model.recount = counted(by_shift.outliers()) / counted(by_kind.outliers());

    let mut chances = (0..tests.len()).map(|locus| by_shift.posterior(locus)[0]);
    let (mut plain, mut weighted) = (1e-9, 1e-9);
    for (part, Judged { distances, freedom, .. }) in parts.iter_mut().zip(&judged) {
        part.neutral = chances.by_ref().take(distances.len()).collect();
        part.weights = &part.neutral * (freedom + model.freedom) / (distances + model.freedom);
        plain += part.neutral.dot(freedom);
        weighted += part.weights.dot(freedom);
    }
    // Weights that average 1 let EM find the scale in one step.
    parts.iter_mut().for_each(|part| part.weights *= plain / weighted);
    let drifted = (&kinds.drift / &model.central_variances()).mean().unwrap_or(1.0);
    model.freedom = scatter_freedom(parts, &judged, SCATTER_SCALE * drifted, model.design_effect);
    by_shift.outliers() / model.design_effect
}

/// The leading eigenvector and eigenvalue of the scores' products, weighted by each locus's excess:
/// fourth-order blind identification, with weights that are bounded.
fn heaviest_direction(parts: &[Part], judged: &[Judged]) -> (Array1<f64>, f64) {
    let axes = judged[0].scores.ncols();
    let mut products = Array2::<f64>::eye(axes);
    for (part, Judged { scores, excess, .. }) in parts.iter().zip(judged) {
        products += &(&scores.t() * &part.batch.weighted(excess.view())).dot(scores);
    }
    let step = |direction: Array1<f64>, _| {
        let next = products.dot(&direction);
        &next / next.dot(&next).sqrt()
    };
    let direction = (0..100).fold(Array1::ones(axes), step);
    let strength = products.dot(&direction).dot(&direction);
    (direction, strength)
}

/// The t distribution's degrees of freedom, from the posterior mean of the squared scatter. A
/// locus counts for the square of its chance of being neutral, so that a doubtful one cannot widen
/// the scatter until it fits.
fn scatter_freedom(parts: &[Part], judged: &[Judged], prior_scale: f64, design_effect: f64) -> f64 {
    let scatters: Lanes = lanes(|lane| 0.04 * 1.22f64.powi(lane as i32));
    let mut logs = scatters.map(|scatter| 2.0 * scatter.ln() - scatter / prior_scale);
    let freedoms = scatters.map(|scatter| 2.0 / scatter.powi(2));
    for (part, Judged { distances, freedom, alleles, .. }) in parts.iter().zip(judged) {
        let weights = part.neutral.pow2() * alleles.column(0) / alleles.column(1) / design_effect;
        vectorised(
            #[inline(always)]
            || {
                for locus in 0..weights.len() {
                    let (weight, distance, freedom) =
                        (weights[locus], distances[locus], freedom[locus]);
                    for lane in 0..LANES {
                        logs[lane] += weight * log_t(distance, freedom, freedoms[lane]);
                    }
                }
            },
        );
    }
    2.0 / posterior_mean(&scatters.map(|scatter| scatter.powi(2)), &logs)
}

/// The log density of a t variable in so many dimensions, by Stirling's series, less a constant.
#[inline(always)]
pub(super) fn log_t(distance: f64, dimensions: f64, freedom: f64) -> f64 {
    let total = freedom + dimensions;
    total / 2.0 * ln(total / (freedom + distance))
        - 0.5 * ln(total / freedom)
        - dimensions / (6.0 * total * freedom)
}
