//! The loci that the neutral model does not explain.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::batch::{Batch, Panel};
use super::estimates::{Estimates, Observer, estimate};
use super::kinds::{FIRST_HIGH, KINDS, Kinds, prior};
use super::learning::learn_neutral;
use super::mixture::{Mixture, q_values};
use super::neutral::Neutral;
use crate::{Monitor, Result};

/// Loci below this q-value are looked at more closely.
const CANDIDATE_Q: f64 = 0.5;

/// Linked neutral loci share a pattern too, so one raises the number of outliers at most so much.
const MOST_RECOUNT: f64 = 2.0;

/// Every list has an entry for each of the `loci` that are variable.
pub struct Outliers {
    pub loci: Vec<usize>,
    pub probability: Vec<f64>,
    /// Whether it is likelier to be a high outlier than a low one.
    pub high: Vec<bool>,
    pub q_value: Vec<f64>,
    /// Whether it is a low candidate with an excess of heterozygotes.
    pub artefact: Vec<bool>,
    /// For each high candidate, the locus and the populations that make it stand out.
    pub standouts: Vec<(usize, Vec<usize>)>,
    pub estimates: Estimates,
    /// The neutral covariance among populations, without their sampling variance.
    pub covariance: Array2<f64>,
}

/// Scans the panel. Intervals hold the probability `prob`.
pub fn find_outliers(panel: &Panel, prob: f64, monitor: &Monitor) -> Result<Outliers> {
    let loci = panel.variable_loci()?;
    let (neutral, dependence) = learn_neutral(panel, &loci, monitor)?;
    let (kinds, observer) = (Kinds::new(&neutral), Observer::new(panel, &neutral));
    let judge = |batch: Batch| {
        let projection = neutral.project(&batch);
        let squares = projection.squares(&projection.variances(&neutral), &batch);
        (kinds.likelihoods(&squares), observer.observe(&batch))
    };
    let (likelihoods, observed): (Vec<_>, Vec<_>) =
        panel.map_batches(&loci, monitor, judge)?.into_iter().unzip();
    // The kinds miscount outliers that share a pattern.
    let recount = neutral.recount.min(MOST_RECOUNT);
    let mixture = Mixture::new(likelihoods.concat(), &dependence, prior, recount);
    drop(likelihoods);
    let by_direction = |place| {
        let chances = mixture.posterior(place);
        [chances[0], chances[1..FIRST_HIGH].iter().sum(), chances[FIRST_HIGH..].iter().sum()]
    };
    let chances: Vec<[f64; 3]> = (0..loci.len()).map(by_direction).collect();
    let q_value = q_values(&chances.iter().map(|chances| chances[0]).collect::<Vec<_>>());
    let high: Vec<_> = chances.iter().map(|[_, low, high]| high >= low).collect();
    let estimates = estimate(observed, &chances, prob, monitor)?;

    let candidate = |place: usize, up: bool| q_value[place] < CANDIDATE_Q && high[place] == up;
    let excess = estimates.heterozygote_excess.iter().enumerate();
    let artefact = excess.map(|(place, &excess)| excess && candidate(place, false)).collect();
    let places = (0..loci.len()).filter(|&place| candidate(place, true));
    let posterior = |locus| mixture.posterior(loci.partition_point(|&l| l < locus));
    let candidates: Vec<_> = places.map(|place| loci[place]).collect();
    let standouts = panel.map_batches(&candidates, monitor, |batch| {
        standouts(&neutral, &kinds, &batch, posterior)
    })?;
    let drift = (neutral.central_variances() - &neutral.noise).clamp(0.0, f64::MAX);
    Ok(Outliers {
        probability: chances.iter().map(|[_, low, high]| (low + high).min(1.0)).collect(),
        standouts: candidates.into_iter().zip(standouts.into_iter().flatten()).collect(),
        covariance: neutral.covariance(&drift),
        loci,
        high,
        q_value,
        artefact,
        estimates,
    })
}

/// For each locus, the populations that its departure from neutrality moves at least half as far
/// as it moves any, in their own neutral SDs. The furthest comes first.
fn standouts(
    neutral: &Neutral,
    kinds: &Kinds,
    batch: &Batch,
    posterior: impl Fn(usize) -> [f64; KINDS],
) -> Vec<Vec<usize>> {
    let mut scores = neutral.project(batch).scores;
    for (mut scores, row) in scores.rows_mut().into_iter().zip(&batch.rows) {
        let mut chances = posterior(batch.loci[row.locus]);
        chances[..FIRST_HIGH].fill(0.0);
        let chances = Array1::from(chances.to_vec());
        scores *= &(chances.sum() - kinds.precisions.dot(&chances));
    }
    let variances = neutral.patterns.pow2().dot(&neutral.central_variances());
    let squares = batch.sum_by_locus(scores.dot(&neutral.patterns.t()).pow2().view()) / variances;
    let furthest = |squares: ArrayView1<f64>| {
        let least = squares.fold(0.0, |most: f64, &square| most.max(square)) / 4.0;
        let mut found: Vec<_> = (0..squares.len()).filter(|&at| squares[at] >= least).collect();
        found.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        found
    };
    squares.axis_iter(Axis(0)).map(furthest).collect()
}
