//! The working covariance of the moments, which weights them.
//!
//! There are often more moments than blocks of loci, so their sample covariance has no inverse. If
//! the samples' frequencies deviate from their mean with covariance Σ, the moments have three parts:
//! products of two deviations, whose covariance is Wishart's, Σ ⊗ Σ; differences in heterozygosity,
//! with covariance Σ; and the overall level. The blocks give each part's scale. The weights decide
//! only how precise a fit is, since its errors come from the blocks themselves.

use std::f64::consts::SQRT_2;
use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::observed::{Observed, square};
use crate::kernels::matrix::Cholesky;
use crate::{Error, Result};

pub struct Metric {
    /// Contrasts among the populations that have unit variance, and then their mean.
    pub basis: Array2<f64>,
    /// One over the standard error of each part.
    pub scales: [f64; 3],
}

impl Metric {
    /// The weights that suit `moments`, and the blocks' influence in their terms. Σ is drawn
    /// towards equal variances by the share `shrinkage`. The level counts only if `with_level`.
    pub fn new(
        moments: ArrayView1<f64>,
        observed: &Observed,
        shrinkage: f64,
        with_level: bool,
    ) -> Result<(Self, Array2<f64>)> {
        let (differing, populations) = (square(moments), observed.populations());
        let contrasts = helmert(populations);
        let sampling = Array2::from_diag(&(&differing.diag() * &observed.same_individual));
        let mut covariance = contrasts.dot(&(sampling - differing)).dot(&contrasts.t());
        let mean = covariance.diag().sum() / (populations - 1) as f64;
        covariance *= 1.0 - shrinkage;
        covariance.diag_mut().mapv_inplace(|variance| variance + (shrinkage + 1e-9) * mean);
        let factor = Cholesky::new(covariance.view())
            .ok_or_else(|| Error::numerical("The moments have no valid covariance."))?;
        let mut basis = Array2::from_elem((populations, populations), 1.0 / populations as f64);
        basis.slice_mut(s![..-1, ..]).assign(&factor.inverse_factor().dot(&contrasts));

        let mut metric = Self { basis, scales: [1.0; 3] };
        let mut influence = metric.whiten_rows(observed.influence.view());
        influence /= &(1.0 - &observed.shares).sqrt().insert_axis(Axis(1));
        for (part, entries) in metric.parts().into_iter().enumerate() {
            let mut part_of_blocks = influence.slice_mut(s![.., entries.clone()]);
            let variance = part_of_blocks.iter().map(|x| x * x).sum::<f64>() / entries.len() as f64;
            // A part in which no block differs, as with the heterozygosity of pure lines, is void.
            let counts = variance > 1e-20 && (part < 2 || with_level);
            metric.scales[part] = if counts { variance.sqrt().recip() } else { 0.0 };
            part_of_blocks *= metric.scales[part];
        }
        influence *= &(1.0 - &observed.shares).sqrt().insert_axis(Axis(1));
        Ok((metric, influence))
    }

    fn parts(&self) -> [Range<usize>; 3] {
        let contrasts = self.basis.nrows() - 1;
        let products = contrasts * (contrasts + 1) / 2;
        let level = products + contrasts;
        [0..products, products..level, level..level + 1]
    }

    /// The number of independent moments that count.
    pub fn dimension(&self) -> usize {
        let counted = self.parts().into_iter().zip(self.scales).filter(|(_, scale)| *scale > 0.0);
        counted.map(|(entries, _)| entries.len()).sum()
    }

    /// Moments, or changes in them, as entries that have about unit variance and no correlation.
    pub fn whiten(&self, moments: ArrayView1<f64>) -> Array1<f64> {
        let projected = self.basis.dot(&square(moments)).dot(&self.basis.t());
        let (contrasts, [products, differences, level]) = (self.basis.nrows() - 1, self.scales);
        let mut entries = Vec::with_capacity(self.parts()[2].end);
        for row in 0..contrasts {
            entries.extend((0..row).map(|column| SQRT_2 * products * projected[[row, column]]));
            entries.push(products * projected[[row, row]]);
        }
        entries.extend((0..contrasts).map(|column| differences * projected[[contrasts, column]]));
        entries.push(level * moments[moments.len() - 1]);
        entries.into()
    }

    /// The share of drift in the contrasts' variance, from the `derivative` of the `moments` by a log
    /// rate. It is the variance's elasticity along the contrasts that respond, over 1 − F_ST.
    pub fn drift_share(&self, moments: ArrayView1<f64>, derivative: ArrayView1<f64>) -> f64 {
        let contrasts = self.basis.slice(s![..-1, ..]);
        let elasticities = contrasts.dot(&square(derivative)).dot(&contrasts.t());
        let within = square(moments).diag().mean().unwrap_or(1.0);
        (elasticities.pow2().sum() / elasticities.diag().sum().abs() / within).clamp(1e-6, 1.0)
    }

    pub fn whiten_rows(&self, rows: ArrayView2<f64>) -> Array2<f64> {
        let mut whitened = Array2::zeros((rows.nrows(), self.parts()[2].end));
        let pairs: Vec<_> = whitened.outer_iter_mut().zip(rows.outer_iter()).collect();
        pairs.into_par_iter().for_each(|(mut target, row)| target.assign(&self.whiten(row)));
        whitened
    }
}

/// Helmert's orthonormal contrasts, as rows.
fn helmert(populations: usize) -> Array2<f64> {
    Array2::from_shape_fn((populations - 1, populations), |(row, column)| {
        let earlier = (row + 1) as f64;
        let entry = if column <= row {
            1.0
        } else if column == row + 1 {
            -earlier
        } else {
            0.0
        };
        entry / (earlier * (earlier + 1.0)).sqrt()
    })
}
