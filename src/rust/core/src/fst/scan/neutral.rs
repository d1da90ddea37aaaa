//! The distribution of a neutral locus, and a batch's coordinates along its principal axes.

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip, azip};

use super::batch::Batch;
use crate::kernels::matrix::{Cholesky, Eigen};
use crate::kernels::vectorised;

/// The values of p (1 − p) between which the variances are interpolated.
pub const KNOTS: [f64; 8] = [0.25, 0.18, 0.1, 0.05, 0.02, 0.008, 0.003, 0.0];

#[derive(Default)]
pub struct Neutral {
    /// Each population's largest effective sample, which the covariance describes.
    pub sizes: Array1<f64>,
    /// Populations × axes: contrasts of length 1 that are uncorrelated under both drift and
    /// sampling, and the patterns of frequencies that they measure.
    pub axes: Array2<f64>,
    pub patterns: Array2<f64>,
    /// The variance along each axis at p = 1/2, and the part of it that is due to sampling.
    pub variances: Array1<f64>,
    pub noise: Array1<f64>,
    /// The inverse of the covariance.
    precision: Array2<f64>,
    /// Knots × axes: the variance seen at a frequency, over the one that theory gives.
    pub corrections: Array2<f64>,
    /// The degrees of freedom of the t distribution. Loci's log variances have SD √(2 / freedom).
    pub freedom: f64,
    /// The number of outliers when their shared pattern is allowed for, over that when it is not.
    pub recount: f64,
    /// How many of the loci that it was learnt from are worth one independent locus.
    pub design_effect: f64,
    /// Each locus's weight in the covariance, which is taken out when that locus is judged.
    pub influence: Vec<f64>,
}

/// A batch in the neutral model's terms. Every table has a row for each of the batch's rows.
pub struct Projection {
    /// By population: the transformed frequency, and the share of a full sample's information
    /// about it that the locus has. There are no shares if all samples are full.
    pub angles: Array2<f64>,
    kept: Option<Array2<f64>>,
    /// p (1 − p) of the mean frequency, and its place among the knots.
    pub diversity: Array1<f64>,
    pub knots: Vec<(usize, f64)>,
    /// The share of its variance that the row keeps when it is left out of the covariance.
    held_out: Array1<f64>,
    /// By axis: the coordinate, the share of information about it, and how far the bounds of the
    /// frequency shrink its variance.
    pub scores: Array2<f64>,
    pub information: Array2<f64>,
    pub room: Array2<f64>,
}

/// Loci × axes: squared standard scores, and their degrees of freedom.
pub struct Squares {
    pub values: Array2<f64>,
    pub freedom: Array2<f64>,
}

impl Neutral {
    /// A model that awaits its covariance.
    pub fn new(sizes: Array1<f64>, loci: usize) -> Self {
        let helmert = |(population, axis): (usize, usize)| {
            let before = (axis + 1) as f64;
            let entry =
                if population == axis + 1 { -before } else { f64::from(population <= axis) };
            entry / (before * (before + 1.0)).sqrt()
        };
        let mut neutral = Self {
            axes: Array2::from_shape_fn((sizes.len(), sizes.len() - 1), helmert),
            noise: Array1::ones(sizes.len() - 1),
            corrections: Array2::ones((KNOTS.len(), sizes.len() - 1)),
            sizes,
            freedom: 400.0,
            recount: 1.0,
            design_effect: 1.0,
            influence: vec![0.0; loci],
            ..Self::default()
        };
        let noise = neutral.contrasts(&Array2::from_diag(&neutral.sampling_variances()));
        let factor = Cholesky::new(noise.view()).expect("sampling variances are positive");
        neutral.axes = neutral.axes.dot(&factor.inverse_factor().t());
        neutral
    }

    /// Anscombe's 3/8 of a count at either end pulls 2p − 1 in by this factor.
    fn pull(&self) -> f64 {
        1.0 / (1.0 + 0.75 * self.mean_noise())
    }

    fn mean_noise(&self) -> f64 {
        self.sizes.recip().sum() / self.sizes.len() as f64
    }

    /// The slope of the transformed frequency on the log odds.
    pub fn slopes(&self, diversity: &Array1<f64>) -> Array1<f64> {
        2.0 * diversity / (self.pull().powi(-2) - 1.0 + 4.0 * diversity).sqrt()
    }

    /// Each population's sampling variance on the transformed scale, to second order.
    pub fn sampling_variances(&self) -> Array1<f64> {
        (self.pull().powi(2) / &self.sizes).mapv(|variance| variance * (1.0 + variance))
    }

    /// A covariance of populations as one of the present axes, in units of their sampling variance.
    pub fn contrasts(&self, covariance: &Array2<f64>) -> Array2<f64> {
        let axes = &self.axes / &self.noise.sqrt();
        axes.t().dot(covariance).dot(&axes)
    }

    /// Turns to the principal axes of such a covariance. None varies less than by sampling.
    pub fn set_covariance(&mut self, contrasts: &Array2<f64>) {
        let eigen = Eigen::new(contrasts.view());
        let axes = (&self.axes / &self.noise.sqrt()).dot(&eigen.vectors.t());
        self.noise = axes.pow2().sum_axis(Axis(0)).recip();
        self.axes = axes * &self.noise.sqrt();
        let patterns = &self.axes / &self.noise * self.sampling_variances().insert_axis(Axis(1));
        self.patterns = &patterns - &patterns.sum_axis(Axis(0)) / patterns.nrows() as f64;
        self.variances = eigen.values.clamp(1.0, f64::MAX) * &self.noise;
        self.precision = (&self.axes / &self.variances).dot(&self.axes.t());
    }

    /// The variance along each axis at p = 1/2, as the loci of that frequency show it.
    pub fn central_variances(&self) -> Array1<f64> {
        &self.variances * &self.corrections.row(0)
    }

    /// The covariance among populations that has the given variance along each axis.
    pub fn covariance(&self, variances: &Array1<f64>) -> Array2<f64> {
        (&self.patterns * variances).dot(&self.patterns.t())
    }

    pub fn project(&self, batch: &Batch) -> Projection {
        let mut angles = batch.frequencies.clone();
        let kept = self.fill_small_samples(batch, &mut angles);
        let mean = angles.sum_axis(Axis(1)) / angles.ncols() as f64;
        let diversity = mean.mapv(|p| (p * (1.0 - p)).clamp(1e-9, 0.25));
        let (pull, room) = (self.pull(), self.room(&angles, &diversity));
        let entries = angles.as_slice_memory_order_mut().expect("it is new");
        vectorised(
            #[inline(always)]
            || entries.iter_mut().for_each(|p| *p = arcsine(pull * (2.0 * *p - 1.0))),
        );
        for (at, row) in batch.rows.iter().enumerate().filter(|(_, row)| row.dominance != 1.0) {
            angles.row_mut(at).mapv_inplace(|angle| angle / row.dominance.sqrt());
        }
        let scores = angles.dot(&self.axes);
        let information = self.information(&kept, self.axes.view());
        let distances = scores.pow2().dot(&self.variances.recip());
        let held_out = batch.rows.iter().zip(distances).map(|(row, distance)| {
            (1.0 - self.influence[batch.loci[row.locus]] * row.weight * distance).max(0.05)
        });
        let place = |&diversity: &f64| {
            let knot = KNOTS[1..].partition_point(|&knot| knot > diversity);
            (knot, (KNOTS[knot] - diversity) / (KNOTS[knot] - KNOTS[knot + 1]))
        };
        let (knots, held_out) = (diversity.iter().map(place).collect(), held_out.collect());
        Projection { angles, kept, diversity, knots, held_out, scores, information, room }
    }

    /// Rows × axes: each variance over that at p = 1/2. It cannot pass what the frequency allows,
    /// so 1/v = 1/λ + 1/(4 p (1 − p)). For an axis that parts distant populations p is the mean.
    /// For one that parts neighbours it lies between each population and what the rest predict.
    fn room(&self, frequencies: &Array2<f64>, diversity: &Array1<f64>) -> Array2<f64> {
        let noise = self.mean_noise();
        let room = |diversity: f64, variance: f64| {
            diversity * (1.0 + variance + noise) / (diversity + (variance + noise) / 4.0)
        };
        let (conditional, squares) = (self.precision.diag().recip(), self.axes.pow2());
        let mut local = frequencies.dot(&self.precision);
        Zip::from(&mut local).and(frequencies).and_broadcast(&conditional).for_each(|x, p, &v| {
            let between = (p - 0.5 * *x * v).clamp(0.0, 1.0);
            *x = room(between * (1.0 - between), v);
        });
        let near = (conditional.dot(&squares) / &self.variances).clamp(0.0, 1.0);
        let mut rooms = local.dot(&(squares * &near));
        for (rooms, &diversity) in rooms.rows_mut().into_iter().zip(diversity) {
            azip!((x in rooms, near in &near, &v in &self.variances) {
                *x += (1.0 - near) * room(diversity, v) + 1e-6;
            });
        }
        rooms
    }

    /// Draws each frequency from a sample that is not full towards what the other populations
    /// predict, by Gauss–Seidel sweeps, and returns the weight that it keeps.
    fn fill_small_samples(&self, batch: &Batch, filled: &mut Array2<f64>) -> Option<Array2<f64>> {
        if Zip::from(&batch.sizes).and_broadcast(&self.sizes).all(|size, full| size >= full) {
            return None;
        }
        let (mut kept, precisions) = (Array2::ones(filled.dim()), self.precision.diag());
        let scaled = &self.precision / &precisions.insert_axis(Axis(1));
        let pulled = &precisions * self.pull().powi(2);
        for (mut kept, row) in kept.rows_mut().into_iter().zip(&batch.rows) {
            let sizes = batch.sizes.row(row.locus);
            azip!((kept in &mut kept, &size in sizes, &full in &self.sizes, precision in &pulled) {
                *kept = size / (size + precision * (1.0 - size / full).max(0.0));
            });
        }
        for _sweep in 0..8 {
            for (population, predictor) in scaled.rows().into_iter().enumerate() {
                let residuals = filled.dot(&predictor);
                let (seen, kept) = (batch.frequencies.column(population), kept.column(population));
                let filled = filled.column_mut(population);
                azip!((filled in filled, seen in seen, kept in kept, residual in &residuals) {
                    *filled = (kept * seen + (1.0 - kept) * (*filled - residual)).clamp(0.0, 1.0);
                });
            }
        }
        Some(kept)
    }

    /// Rows × populations: the variance that filling took from each frequency.
    pub fn lost_variance(&self, projection: &Projection) -> Option<Array2<f64>> {
        projection.kept.as_ref().map(|kept| (1.0 - kept) / self.precision.diag())
    }

    /// Rows × contrasts: the variance of a contrast of filled frequencies, over that of full
    /// samples. It is exact if one sample is small, or if all are equally so among islands.
    fn information(&self, kept: &Option<Array2<f64>>, contrasts: ArrayView2<f64>) -> Array2<f64> {
        let Some(kept) = kept else {
            return Array2::ones((1, contrasts.ncols()));
        };
        let squares = contrasts.pow2();
        let variances = self.variances.dot(&self.patterns.t().dot(&contrasts).pow2());
        let held = kept.dot(&squares) / squares.sum_axis(Axis(0)) + 1e-9;
        let lost = ((1.0 - kept) / self.precision.diag()).dot(&squares) / variances;
        &held / (lost + &held)
    }
}

/// The arcsine to four digits, by the series of the half angle, which vectorises.
#[inline(always)]
pub(super) fn arcsine(sine: f64) -> f64 {
    const TERMS: [f64; 9] = [
        1.0,
        1.0 / 6.0,
        3.0 / 40.0,
        5.0 / 112.0,
        35.0 / 1152.0,
        63.0 / 2816.0,
        231.0 / 13312.0,
        143.0 / 10240.0,
        6435.0 / 557056.0,
    ];
    let half = ((1.0 + sine).sqrt() - (1.0 - sine).sqrt()) / 2.0;
    2.0 * half * TERMS.iter().rev().fold(0.0, |sum, term| sum * (half * half) + term)
}

impl Projection {
    pub fn mean_room(&self) -> Array1<f64> {
        self.room.sum_axis(Axis(1)) / self.room.ncols() as f64
    }

    /// The share of information about further contrasts, which are columns.
    pub fn information_about(&self, neutral: &Neutral, contrasts: ArrayView2<f64>) -> Array2<f64> {
        neutral.information(&self.kept, contrasts)
    }

    /// The variance of each score in full samples, by theory alone.
    pub fn expected_variances(&self, neutral: &Neutral) -> Array2<f64> {
        &self.room * &neutral.variances * self.held_out.view().insert_axis(Axis(1))
    }

    /// The variance of each score in full samples.
    pub fn variances(&self, neutral: &Neutral) -> Array2<f64> {
        let mut variances = self.expected_variances(neutral);
        for (variances, &(knot, beyond)) in variances.rows_mut().into_iter().zip(&self.knots) {
            let (above, below) = (neutral.corrections.row(knot), neutral.corrections.row(knot + 1));
            azip!((v in variances, a in above, b in below) *v *= a + beyond * (b - a));
        }
        variances
    }

    /// A rare allele counts for only its `room`, and unequal samples for Satterthwaite's number.
    pub fn squares(&self, variances: &Array2<f64>, batch: &Batch) -> Squares {
        let mut weights = self.room.clone();
        if let Some(kept) = &self.kept {
            let scale = kept.sum_axis(Axis(1)) / kept.pow2().sum_axis(Axis(1));
            let scale = scale.insert_axis(Axis(1));
            Zip::from(&mut weights)
                .and_broadcast(&scale)
                .and(&self.information)
                .for_each(|weight, scale, information| *weight *= scale.min(information.recip()));
        }
        Squares {
            values: batch.sum_by_locus((self.scores.pow2() / variances * &weights).view()),
            freedom: batch.sum_by_locus((weights * &self.information).view()),
        }
    }
}
