//! The stationary covariance of allele frequencies, for any migration, mutation and sizes.
//!
//! With U = Diag(u) − u u′, drift adds Dᵢ = sᵢ / nᵢ to population i in each generation, where nᵢ
//! counts its gene copies and sᵢ = U − (B Σ B′)ᵢᵢ. Given D, Σᵢⱼ = C + Yᵢⱼ solves a Stein equation.
//! That leaves P + 1 unknown blocks, s and the diversity h = U − C:
//!
//! ```text
//! (1 − 1/nᵢ) sᵢ + Yᵢᵢ − h = 0        h + C = U
//! ```
//!
//! Solving for h, which is tiny when mutation is rare, keeps the digits that U − C would lose.

use std::f64::consts::LN_2;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, array, azip, s};
use rayon::prelude::*;

use super::gmres::{gmres, norm};
use super::island::Identity;
use super::linear::{Lu, largest};
use super::migration::Migration;
use super::model::Model;
use super::modes::{Mode, modes};
use super::stein::{
    Centred, MigrationPowers, Stein, lost_to_mutation, mutation_powers, sandwich, transform,
};
use crate::{Error, Monitor, Result};

const MOST_BYTES: f64 = 4e9;
const KRYLOV_STEPS: usize = 300;

/// Σ is the sum over terms of `covariance` ⊗ (`loadings` `loadings`′).
pub struct Term {
    pub covariance: Array2<f64>,
    pub loadings: Array2<f64>,
}

pub struct Moments {
    pub identity: Identity,
    pub terms: Vec<Term>,
    /// The largest relative error left in the stationary equations; `None` for closed forms.
    pub residual: Option<f64>,
}

pub fn stationary_moments(model: &Model, monitor: &Monitor) -> Result<Moments> {
    let modes = modes(&model.mutation, monitor)?;
    let parts = match &model.migration {
        Migration::Matrix(matrix) => solve_modes(matrix, &model.copies, &modes, monitor)?,
        Migration::Islands(_) if !model.mutation.is_reversible() => {
            return Err(Error::input("The closed forms need reversible mutation."));
        }
        Migration::Islands(islands) => {
            let closed_form = |mode: &Mode| {
                let identity = islands.identity(model.copies[0], mode.decay[[0, 0]]);
                let covariance = &identity.deviation + identity.common;
                let terms = vec![Term { covariance, loadings: mode.loadings.clone() }];
                Moments { identity, terms, residual: None }
            };
            modes.iter().map(closed_form).collect()
        }
    };

    let variance = |mode: &Mode| mode.trace_weights().dot(&mode.spread.flatten());
    let total: f64 = modes.iter().map(variance).sum();
    let deviation = Array2::zeros(parts[0].identity.deviation.dim());
    let identity = Identity { common: 0.0, diversity: 0.0, deviation };
    let mut sum = Moments { identity, terms: Vec::new(), residual: None };
    for (part, mode) in parts.into_iter().zip(&modes) {
        let share = variance(mode) / total;
        sum.identity.common += share * part.identity.common;
        sum.identity.diversity += share * part.identity.diversity;
        sum.identity.deviation.scaled_add(share, &part.identity.deviation);
        sum.terms.extend(part.terms);
        sum.residual = part.residual.map(|residual| residual.max(sum.residual.unwrap_or(0.0)));
    }
    Ok(sum)
}

fn solve_modes(
    migration: &Array2<f64>,
    copies: &[f64],
    modes: &[Mode],
    monitor: &Monitor,
) -> Result<Vec<Moments>> {
    let mutation: Vec<_> =
        modes.iter().map(|mode| mutation_powers(&mode.decay)).collect::<Result<_>>()?;
    let levels = mutation.iter().map(Vec::len).max().unwrap_or(1);
    check_memory(copies.len(), levels, modes)?;
    // Four Stein equations for each mode is usual.
    monitor.begin(4 * mutation.iter().map(|powers| powers.len() as u64).sum::<u64>());
    let migration = MigrationPowers::new(migration, levels, monitor)?;
    let drift_rate: Array1<f64> = copies.iter().map(|copies| 1.0 / copies).collect();
    let solve = |(mode, mutation): (&Mode, &Vec<Array2<f64>>)| {
        let stein = Stein { migration: &migration, mutation, monitor };
        Equations { stein, mode, drift_rate: &drift_rate }.solve()
    };
    modes.par_iter().zip(&mutation).map(solve).collect()
}

fn check_memory(populations: usize, levels: usize, modes: &[Mode]) -> Result<()> {
    let entries: f64 = modes.iter().map(|mode| mode.decay.len() as f64).sum();
    let matrices = levels as f64 + 4.0 * entries + 2.0 * modes.len() as f64;
    let size = populations as f64;
    let bytes = 8.0 * (matrices * size * size + KRYLOV_STEPS as f64 * entries * size);
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    let alleles = modes[0].loadings.nrows();
    Err(Error::limit("The covariance is too large to hold.")
        .at(format!(
            "{populations} populations and {alleles} alleles need {:.1} GB; the limit is {} GB.",
            bytes / 1e9,
            MOST_BYTES / 1e9
        ))
        .hint("Use fewer populations or alleles."))
}

/// The equations of one mode. The unknowns are k² rows of s₁ … s_P and then h, laid end to end.
struct Equations<'a> {
    stein: Stein<'a>,
    mode: &'a Mode,
    /// 1 / nᵢ.
    drift_rate: &'a Array1<f64>,
}

impl Equations<'_> {
    fn unpack<'v>(&self, vector: &'v Array1<f64>) -> (ArrayView2<'v, f64>, ArrayView1<'v, f64>) {
        let populations = self.drift_rate.len();
        let shape = (self.mode.decay.len(), populations + 1);
        let table = vector.view().into_shape_with_order(shape).expect("k² rows of P + 1");
        (table.slice_move(s![.., ..populations]), table.slice_move(s![.., populations]))
    }

    fn pack(local: &Array2<f64>, whole: &Array1<f64>) -> Array1<f64> {
        let rows = local.rows().into_iter().zip(whole);
        rows.flat_map(|(row, last)| row.into_iter().chain([last])).copied().collect()
    }

    /// For each unknown, the size of its block. Isolated populations can be less diverse than the
    /// whole by many digits, so each block's error is judged against itself.
    fn magnitudes(&self, unknowns: &Array1<f64>) -> Array1<f64> {
        let (local, diversity) = self.unpack(unknowns);
        let blocks = local.columns().into_iter().chain([diversity]);
        let sizes: Vec<f64> = blocks.map(|block| largest(block).max(f64::MIN_POSITIVE)).collect();
        sizes.repeat(diversity.len()).into()
    }

    /// The left-hand sides, and the covariance behind them.
    fn apply(&self, unknowns: &Array1<f64>) -> Result<(Array1<f64>, Centred)> {
        let (local, diversity) = self.unpack(unknowns);
        let drift = &local * self.drift_rate;
        let covariance = self.stein.solve(&drift)?;
        let first = &local - &drift + covariance.diagonal(self.drift_rate.len())
            - diversity.insert_axis(Axis(1));
        Ok((Self::pack(&first, &(&diversity + &covariance.common)), covariance))
    }

    fn solve(&self) -> Result<Moments> {
        let guide = Preconditioner::new(self)?;
        let no_error = Array2::zeros((self.mode.decay.len(), self.drift_rate.len()));
        let right = Self::pack(&no_error, &self.mode.spread.flatten().into_owned());

        let mut unknowns = guide.solve(self, &right);
        let mut before = f64::INFINITY;
        let mut krylov = false;
        loop {
            let (left, covariance) = self.apply(&unknowns)?;
            let scale = self.magnitudes(&unknowns);
            let correction = guide.solve(self, &(&right - &left)) / &scale;
            let unit = norm(&(&unknowns / &scale));
            let error = norm(&correction) / unit;
            // Rounding sets a floor, which is higher where groups of populations are isolated.
            let stalled = krylov && error > 0.1 * before || error.is_nan();
            if error <= 1e-12 || stalled && error <= 1e-6 {
                return self.finish(&unknowns, &(right - left), covariance);
            } else if stalled {
                return Err(Error::numerical("The stationary equations could not be solved.")
                    .at(format!("The relative error stopped falling at {error:.1e}."))
                    .hint(
                        "Where groups of populations exchange no genes, solve each on its own.",
                    ));
            }
            drop(covariance);
            // Plain refinement is cheaper for as long as each step gains three digits.
            krylov |= error > 1e-3 * before.min(1.0);
            let map =
                |x: &Array1<f64>| Ok(guide.solve(self, &self.apply(&(x * &scale))?.0) / &scale);
            let step = if krylov {
                gmres(map, &correction, 1e-13 * unit, KRYLOV_STEPS)?
            } else {
                correction
            };
            unknowns += &(step * &scale);
            before = error;
        }
    }

    /// How far one generation moves the solution, relative to the differences among populations.
    fn residual(&self, unknowns: &Array1<f64>, misfit: &Array1<f64>, x: &Centred) -> Result<f64> {
        let (local, _) = self.unpack(unknowns);
        let drift = &local * self.drift_rate;
        let mut change = self.stein.image(&x.deviation, 0)?
            - &x.deviation
            - lost_to_mutation(&self.mode.decay, x.common.view()).insert_axis(Axis(1));
        change.slice_mut(s![.., ..;self.drift_rate.len() + 1]).scaled_add(1.0, &drift);
        let (local_misfit, whole_misfit) = self.unpack(misfit);
        let moved = largest(&change) + largest(&(&local_misfit * self.drift_rate));
        let scale = largest(&x.deviation) + largest(&drift);
        Ok((moved / scale).max(largest(whole_misfit) / largest(&self.mode.spread)))
    }

    fn finish(&self, unknowns: &Array1<f64>, misfit: &Array1<f64>, x: Centred) -> Result<Moments> {
        let residual = Some(self.residual(unknowns, misfit, &x)?);
        let populations = self.drift_rate.len();
        let square = |pairs: Array1<f64>| {
            pairs.into_shape_with_order((populations, populations)).expect("P² pairs")
        };
        let mut weights = self.mode.trace_weights();
        weights /= weights.dot(&self.mode.spread.flatten());
        let mut deviation = Array1::zeros(populations * populations);
        azip!((row in x.deviation.rows(), &weight in &weights) deviation.scaled_add(weight, &row));
        let deviation = square(deviation);
        let identity = Identity {
            common: weights.dot(&x.common),
            diversity: weights.dot(&self.unpack(unknowns).1),
            deviation: (&deviation + &deviation.t()) / 2.0,
        };

        let loadings = &self.mode.loadings;
        let term = if self.mode.coordinates() == 1 {
            Term { covariance: &identity.deviation + identity.common, loadings: loadings.clone() }
        } else {
            let blocks = x.deviation + x.common.insert_axis(Axis(1));
            let by_pair = transform(blocks.view(), &[loadings.view(); 2], self.stein.monitor)?;
            let alleles = loadings.nrows();
            let by_pair = by_pair
                .into_shape_with_order((populations, populations, alleles, alleles))
                .expect("A² entries for each pair");
            let entry = |(row, column): (usize, usize)| {
                let (row, column) = (row.min(column), row.max(column));
                by_pair[[row / alleles, column / alleles, row % alleles, column % alleles]]
            };
            let size = populations * alleles;
            Term { covariance: Array2::from_shape_fn((size, size), entry), loadings: array![[1.0]] }
        };
        Ok(Moments { identity, terms: vec![term], residual })
    }
}

/// The equations with Σₜ replaced by a quadrature on the powers at hand. For one coordinate,
/// Σᵢᵢ = Σⱼ Dⱼ Σₜ W²ᵗ (Mᵗ)ᵢⱼ², so that gives an explicit P × P matrix, often right to four digits.
struct Preconditioner {
    local: Lu,
    /// The s that goes with h = 1.
    response: Array1<f64>,
    /// C − W C W′ is about the sum of s with these weights.
    pooling: Array1<f64>,
}

/// The weight of t = 2^`level` in a sum over t ≥ 1: the trapezoid rule in log t, whose first two
/// weights make the sum of e^(−at) right to first order in a.
fn quadrature_weight(level: usize) -> f64 {
    match level {
        0 => 8.0 / 3.0 * LN_2 - 11.0 / 12.0,
        1 => 4.0 / 3.0 * LN_2 + 5.0 / 12.0,
        _ => LN_2 * (level as f64).exp2(),
    }
}

impl Preconditioner {
    fn new(equations: &Equations) -> Result<Self> {
        let Stein { migration, mutation, monitor } = equations.stein;
        let populations = equations.drift_rate.len();
        // The term for t = 0.
        let mut pooling = Array1::from_elem(populations, (populations as f64).powi(-2));
        let mut local = Array2::<f64>::eye(populations).reversed_axes() - &pooling;
        let mut total_weight = 1.0;
        let mut origin = Array1::zeros(populations);
        for (level, power) in mutation.iter().enumerate() {
            let survival = power.diag().sum() / power.nrows() as f64;
            let weight = quadrature_weight(level) * survival * survival;
            if level == 0 || !migration.is_mixed_at(level - 1) {
                let power = migration.at(level);
                origin = (power.sum_axis(Axis(0)) / populations as f64).pow2();
                Zip::from(&mut local)
                    .and(power)
                    .and_broadcast(&origin)
                    .for_each(|sum, entry, origin| *sum += weight * (entry * entry - origin));
            }
            pooling.scaled_add(weight, &origin);
            total_weight += weight;
            monitor.check()?;
        }
        local *= equations.drift_rate;
        local.diag_mut().scaled_add(1.0, &(1.0 - equations.drift_rate));
        let local = Lu::new(local.as_standard_layout().into_owned(), monitor)?;
        let response = local.solve(Array1::ones(populations).view());
        Ok(Self { local, response, pooling: pooling * equations.drift_rate / total_weight })
    }

    fn solve(&self, equations: &Equations, right: &Array1<f64>) -> Array1<f64> {
        let (first, second) = equations.unpack(right);
        let mut local = first.to_owned();
        for mut row in local.rows_mut() {
            self.local.solve(row.view()).assign_to(&mut row);
        }
        // What remains is (1 + β) h − W h W′ = known, a Stein equation of one block.
        let coalescence = self.pooling.dot(&self.response).abs();
        let known = lost_to_mutation(&equations.mode.decay, second) - local.dot(&self.pooling);
        let mut diversity = known / (1.0 + coalescence);
        for (level, power) in equations.stein.mutation.iter().enumerate() {
            let discount = (-(level as f64).exp2() * coalescence.ln_1p()).exp();
            diversity += &(discount * sandwich(power, diversity.view()));
        }
        local += &(&diversity.view().insert_axis(Axis(1)) * &self.response);
        Equations::pack(&local, &diversity)
    }
}
