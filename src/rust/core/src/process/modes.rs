//! The directions in which allele frequencies depart from their mean, grouped so that mutation
//! never carries one group into another. Each group is then a problem of its own.

use ndarray::{Array1, Array2, Axis, array, s};

use super::mutation::Mutation;
use crate::kernels::matrix::Eigen;
use crate::{Monitor, Result};

pub struct Mode {
    /// I − W, where W is what a generation of mutation does to the mode's coordinates. Holding
    /// the complement keeps the digits of small rates.
    pub decay: Array2<f64>,
    /// Diag(u) − u u′ in those coordinates.
    pub spread: Array2<f64>,
    /// Alleles × directions. A mode of one coordinate may stand for many directions that decay
    /// at the same rate.
    pub loadings: Array2<f64>,
}

impl Mode {
    pub fn coordinates(&self) -> usize {
        self.decay.nrows()
    }

    /// The weights that turn a covariance of the coordinates into a sum of the alleles' variances.
    pub fn trace_weights(&self) -> Array1<f64> {
        let gram = self.loadings.t().dot(&self.loadings);
        if self.coordinates() == 1 { array![gram.diag().sum()] } else { gram.into_iter().collect() }
    }
}

/// One mode for each distinct eigenvalue of reversible mutation, or else one mode for everything.
pub fn modes(mutation: &Mutation, monitor: &Monitor) -> Result<Vec<Mode>> {
    let lasting = &mutation.lasting;
    let mut rates = mutation.matrix.select(Axis(0), lasting).select(Axis(1), lasting);
    rates.diag_mut().fill(0.0);
    let mean = mutation.stationary().select(Axis(0), lasting);
    let mut modes = if mutation.is_reversible() {
        reversible_modes(&rates, &mean, monitor)?
    } else {
        vec![joint_mode(&rates, &mean)]
    };
    for mode in &mut modes {
        let mut loadings = Array2::zeros((mutation.matrix.nrows(), mode.loadings.ncols()));
        for (&allele, row) in lasting.iter().zip(mode.loadings.rows()) {
            loadings.row_mut(allele).assign(&row);
        }
        mode.loadings = loadings;
    }
    Ok(modes)
}

fn outer(vector: &Array1<f64>) -> Array2<f64> {
    &vector.view().insert_axis(Axis(1)) * vector
}

/// Scaled by √u, I − V is symmetric, and Diag(u) − u u′ is the identity on the complement of √u.
fn reversible_modes(
    rates: &Array2<f64>,
    mean: &Array1<f64>,
    monitor: &Monitor,
) -> Result<Vec<Mode>> {
    let (root_mean, root_rates) = (mean.sqrt(), rates.sqrt());
    let symmetric = Array2::from_diag(&rates.sum_axis(Axis(1))) - &root_rates * &root_rates.t();
    // All but the first row of this Householder reflection span that complement.
    let mut normal = root_mean.clone();
    normal[0] += 1.0;
    let reflection = Array2::<f64>::eye(mean.len()) - outer(&normal) / normal[0];
    let basis = reflection.slice(s![1.., ..]);
    let vectors = Eigen::new(basis.dot(&symmetric).dot(&basis.t()).view()).vectors.dot(&basis);

    let mut groups: Vec<(f64, Vec<usize>)> = Vec::new();
    for (index, vector) in vectors.rows().into_iter().enumerate() {
        // The Rayleigh quotient as a sum of squares, which is accurate for slow modes too.
        let flow = &root_rates.t() * &vector;
        let decay = (&flow - &flow.t()).pow2().sum() / 2.0;
        match groups.iter_mut().find(|(known, _)| (known - decay).abs() <= 1e-12 * decay) {
            Some((_, members)) => members.push(index),
            None => groups.push((decay, vec![index])),
        }
        monitor.check()?;
    }
    let mode = |(decay, members): (f64, Vec<usize>)| Mode {
        decay: array![[decay]],
        spread: array![[1.0]],
        loadings: (vectors.select(Axis(0), &members) * &root_mean).reversed_axes(),
    };
    Ok(groups.into_iter().map(mode).collect())
}

/// The coordinates are the frequencies of all alleles but the commonest, which the rest imply.
fn joint_mode(rates: &Array2<f64>, mean: &Array1<f64>) -> Mode {
    let implied = (0..mean.len()).max_by(|&a, &b| mean[a].total_cmp(&mean[b])).unwrap_or(0);
    let kept: Vec<usize> = (0..mean.len()).filter(|&allele| allele != implied).collect();
    let mut loadings = Array2::eye(mean.len()).select(Axis(1), &kept);
    loadings.row_mut(implied).fill(-1.0);
    let loss = Array2::from_diag(&rates.sum_axis(Axis(1))) - rates.t();
    let mean = mean.select(Axis(0), &kept);
    Mode {
        decay: loss.select(Axis(0), &kept).dot(&loadings),
        spread: Array2::from_diag(&mean) - outer(&mean),
        loadings,
    }
}
