//! The loci whose frequencies follow a covariate of the populations.
//!
//! Selection moves the frequencies along the covariate itself, or along the covariate as gene flow
//! smooths it. Both directions are tested.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};
use rayon::prelude::*;

use super::batch::{Batch, Panel};
use super::kinds::{Kinds, prior};
use super::learning::learn_neutral;
use super::mixture::{Mixture, q_values};
use super::neutral::{Neutral, Projection, Squares};
use super::shifts::{self, COMPONENTS, FIRST_SHIFT, SHIFTS, Test, chi_square};
use crate::kernels::vectorised;
use crate::statistics::spread::multiplier;
use crate::{Monitor, Result};

/// Selection is as strong as the gene flow along an axis of this many times the mean drift.
const SMOOTHING: f64 = 2.0;
/// No response is exactly linear in a covariate, so the evidence that a locus is an outlier for
/// another reason is taken to this power. It then wins where the covariate explains under about half.
const OTHER_CAUSES: f64 = 0.7;

/// The results for one covariate. Every list has an entry for each variable locus.
pub struct Association {
    /// The share of the covariate's information that the neutral structure takes away.
    pub confounding: f64,
    /// The row in the counts of the allele that follows the covariate most closely.
    pub allele: Vec<usize>,
    /// The slope of that allele's log odds on the covariate, and the half-width of its interval.
    pub effect: Vec<f64>,
    pub margin: Vec<f64>,
    pub log10_bayes_factor: Vec<f64>,
    pub probability: Vec<f64>,
    pub q_value: Vec<f64>,
}

/// One locus against one covariate, along each direction.
#[derive(Clone, Copy, Default)]
struct Regression {
    test: Test,
    slope: [f32; 2],
    error: [f32; 2],
    allele: u32,
}

/// Tests the variable loci, which are returned, against each column of populations × covariates.
pub fn associate(
    panel: &Panel,
    covariates: ArrayView2<f64>,
    prob: f64,
    monitor: &Monitor,
) -> Result<(Vec<usize>, Vec<Association>)> {
    let loci = panel.variable_loci()?;
    let (neutral, dependence) = learn_neutral(panel, &loci, monitor)?;
    let kinds = Kinds::new(&neutral);
    // Both directions have a slope of 1 on the covariate.
    let direct = neutral.axes.t().dot(&covariates);
    let along = neutral.patterns.t().dot(&covariates);
    let lengths = (&direct * &along).sum_axis(Axis(0));
    // Gene flow that damps an axis at the rate m leaves it drift in proportion to 1/m, and a
    // response to selection s in proportion to 1/(s + m).
    let usual = SMOOTHING * kinds.drift.mean().unwrap_or(1.0);
    let spread = &along * &(&kinds.drift / (&kinds.drift + usual)).insert_axis(Axis(1));
    let spread = &spread * (&lengths / (&spread * &along).sum_axis(Axis(0)));
    let directions = concatenate![Axis(1), direct, spread];

    let judge = |batch: Batch| {
        let projection = neutral.project(&batch);
        let variances = projection.variances(&neutral);
        let squares = projection.squares(&variances, &batch);
        let regressions = regress(&neutral, &batch, &projection, &variances, &squares, &directions);
        (kinds.likelihoods(&squares), regressions)
    };
    let (likelihoods, regressions): (Vec<_>, Vec<_>) =
        panel.map_batches(&loci, monitor, judge)?.into_iter().unzip();
    let mixture = Mixture::new(likelihoods.concat(), &dependence, prior, 1.0);
    let unusual = |place| (OTHER_CAUSES * mixture.contrast(place, 1).1.ln()) as f32;
    let unusual: Vec<_> = (0..loci.len()).map(unusual).collect();
    drop((likelihoods, mixture));

    let precisions = neutral.central_variances().recip();
    let reach = multiplier(neutral.freedom + precisions.len() as f64 - 1.0, prob);
    monitor.begin(covariates.ncols() as u64);
    let one = |covariate: usize| {
        monitor.advance(1)?;
        // The covariate's precision, over its mean precision if it were dealt out at random.
        let precision = direct.column(covariate).pow2().dot(&precisions) / lengths[covariate];
        let kept = precision / precisions.mean().unwrap_or(1.0);
        let regressions: Vec<_> =
            regressions.iter().flat_map(|batch| batch.row(covariate)).collect();
        let tests =
            regressions.iter().zip(&unusual).map(|(one, &unusual)| Test { unusual, ..one.test });
        let likelihoods = shifts::likelihoods(&tests.collect::<Vec<_>>());
        let mixture = Mixture::new(likelihoods, &dependence, shifts::prior, 1.0);
        Ok(classify(&mixture, &regressions, reach, (1.0 - kept).max(0.0)))
    };
    Ok((loci, (0..covariates.ncols()).into_par_iter().map(one).collect::<Result<_>>()?))
}

/// Covariates × loci: generalised least squares, with a locus's scale judged by its residuals.
fn regress(
    neutral: &Neutral,
    batch: &Batch,
    projection: &Projection,
    variances: &Array2<f64>,
    squares: &Squares,
    directions: &Array2<f64>,
) -> Array2<Regression> {
    let contrasts = (&neutral.axes / &neutral.variances).dot(directions);
    let scores = (&projection.scores / variances).dot(directions);
    let precisions = variances.recip().dot(&directions.pow2())
        * projection.information_about(neutral, contrasts.view());
    let room = projection.mean_room().insert_axis(Axis(1));
    let by_allele = scores.pow2() / &precisions * &room;
    let (explained, freedom) =
        (batch.sum_by_locus(by_allele.view()), batch.sum_by_locus(room.view()));
    let (distances, dimensions) =
        (squares.values.sum_axis(Axis(1)), squares.freedom.sum_axis(Axis(1)));
    let mut scales = Vec::with_capacity(explained.len());
    for (locus, explained) in explained.rows().into_iter().enumerate() {
        let left = neutral.freedom + (dimensions[locus] - freedom[[locus, 0]]).max(0.0);
        let sums = |&explained: &f64| {
            let residual = neutral.freedom + (distances[locus] - explained).max(0.0);
            [explained, freedom[[locus, 0]], residual, left]
        };
        scales.extend(explained.iter().map(sums));
    }
    let mut chi_squares = vec![0.0; scales.len()];
    vectorised(
        #[inline(always)]
        || {
            for (statistic, &[explained, freedom, residual, left]) in
                chi_squares.iter_mut().zip(&scales)
            {
                *statistic = chi_square(explained, freedom, residual, left) as f32;
            }
        },
    );

    let covariates = directions.ncols() / 2;
    let mut regressions = Array2::default((covariates, batch.loci.len()));
    let mut best = Array1::<f64>::zeros(covariates);
    let slopes = neutral.slopes(&projection.diversity);
    for (at, row) in batch.rows.iter().enumerate() {
        if at == 0 || batch.rows[at - 1].locus != row.locus {
            best.fill(-1.0);
        }
        for covariate in 0..covariates {
            let both = [covariate, covariates + covariate];
            let strength = by_allele[[at, both[0]]] + by_allele[[at, both[1]]];
            if strength > best[covariate] {
                best[covariate] = strength;
                let place = |direction| row.locus * directions.ncols() + direction;
                let slope = |direction| {
                    scores[[at, direction]] / (precisions[[at, direction]] * slopes[at])
                };
                let error = |direction| {
                    let [_, _, residual, left] = scales[place(direction)];
                    (residual / (left * precisions[[at, direction]] * slopes[at].powi(2))) as f32
                };
                let chi_square = both.map(|direction| chi_squares[place(direction)]);
                regressions[[covariate, row.locus]] = Regression {
                    test: Test {
                        chi_square,
                        freedom: freedom[[row.locus, 0]] as f32,
                        unusual: 0.0,
                    },
                    slope: both.map(|direction| slope(direction) as f32),
                    error: both.map(|direction| error(direction).sqrt()),
                    allele: row.allele as u32,
                };
            }
        }
    }
    regressions
}

/// `reach` is the half-width of an interval in standard errors.
fn classify(
    mixture: &Mixture<COMPONENTS>,
    regressions: &[&Regression],
    reach: f64,
    confounding: f64,
) -> Association {
    let judge = |locus| mixture.contrast(locus, FIRST_SHIFT);
    let (odds, factors): (Vec<f64>, Vec<f64>) = (0..regressions.len()).map(judge).unzip();
    // The effect is measured along the two directions as the associated loci are shared by them.
    let associated = &mixture.members[FIRST_SHIFT..];
    let spread =
        associated[SHIFTS.len()..].iter().sum::<f64>() / (associated.iter().sum::<f64>() + 1.0);
    let blend =
        |values: [f32; 2]| (1.0 - spread) * f64::from(values[0]) + spread * f64::from(values[1]);
    Association {
        confounding,
        allele: regressions.iter().map(|one| one.allele as usize).collect(),
        effect: regressions.iter().map(|one| blend(one.slope)).collect(),
        margin: regressions.iter().map(|one| reach * blend(one.error)).collect(),
        log10_bayes_factor: factors.into_iter().map(f64::log10).collect(),
        probability: odds.iter().map(|odds| odds / (1.0 + odds)).collect(),
        q_value: q_values(&odds.iter().map(|odds| 1.0 / (1.0 + odds)).collect::<Vec<_>>()),
    }
}
