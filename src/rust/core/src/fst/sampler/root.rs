//! The root of two-allele loci: each locus's component of the spectrum, and the components' weights.

use rand::RngExt;
use rand_distr::{Exp1, Gamma};

use super::layout::batches;
use crate::fst::spectrum::{self, COMPONENTS, PRIOR, Weights};
use crate::kernels::{LANES, Lanes, Stream, exp, lanes, ln, ln_rising, row_maximum, vectorised};

/// A value for each component of the spectrum and each mirror image.
pub type ByComponent = [f64; 2 * COMPONENTS];

const LAST: usize = 2 * COMPONENTS - 1;

/// For each count of an allele at the root, the log of its rising factorial in each component.
pub struct RootTable {
    means: ByComponent,
    rows: Vec<ByComponent>,
}

impl RootTable {
    /// Larger counts are rare, and computed as they come.
    const ROWS: usize = 1024;

    pub fn new() -> Self {
        let mut table = Self { means: std::array::from_fn(spectrum::mean), rows: Vec::new() };
        table.rows = (0..Self::ROWS).map(|count| table.row(count as f64)).collect();
        table
    }

    #[inline(always)]
    fn row(&self, count: f64) -> ByComponent {
        let computed = || self.means.map(|mean| ln_rising(spectrum::PRECISION * mean, count));
        self.rows.get(count as usize).copied().unwrap_or_else(computed)
    }

    /// Each locus's likelihood under each component, given the root's counts by slot.
    pub fn likelihoods(&self, counts: &[f64]) -> Vec<ByComponent> {
        let (first, second) = counts.split_at(counts.len() / 2);
        let mut likelihoods = vec![[0.0; 2 * COMPONENTS]; first.len()];
        vectorised(
            #[inline(always)]
            || {
                for (row, (&first, &second)) in likelihoods.iter_mut().zip(first.iter().zip(second))
                {
                    let (first, second) = (self.row(first), self.row(second));
                    (0..=LAST).for_each(|at| row[at] = first[at] + second[LAST - at]);
                    let top = row_maximum(row);
                    for entry in row {
                        *entry = exp((*entry - top).max(-100.0));
                    }
                }
            },
        );
        likelihoods
    }

    /// Draws each locus's component, counts it among `members`, and returns the means by slot.
    pub fn draw_means(
        &self,
        likelihoods: &[ByComponent],
        weights: &Weights,
        members: &mut Weights,
        rng: &mut Stream,
    ) -> Vec<f32> {
        let weights: ByComponent = std::array::from_fn(|at| weights[at.min(LAST - at)]);
        let mut means = vec![0.0; 2 * likelihoods.len()];
        members.fill(0.0);
        for (locus, row) in likelihoods.iter().enumerate() {
            let mut total = 0.0;
            let cumulative: ByComponent = std::array::from_fn(|at| {
                total += row[at] * weights[at];
                total
            });
            let point = rng.random::<f64>() * total;
            let drawn = cumulative[..LAST].iter().filter(|&&sum| sum <= point).count();
            members[drawn.min(LAST - drawn)] += 1.0;
            means[locus] = self.means[drawn] as f32;
            means[likelihoods.len() + locus] = self.means[LAST - drawn] as f32;
        }
        means
    }
}

/// The weights given each component's number of loci.
pub fn draw_weights(members: impl Fn(usize) -> f64, rng: &mut Stream) -> Weights {
    let draw = |component| {
        rng.sample(Gamma::new(PRIOR + members(component), 1.0).expect("a positive shape"))
    };
    let weights: Weights = std::array::from_fn(draw);
    weights.map(|weight| weight / weights.iter().sum::<f64>())
}

/// Slice-samples the weights with the loci's components summed out. Neighbouring components are so
/// alike that given their members the weights would only creep. Most moves shift weight among
/// three of them and keep the spectrum's variance, which is what the data fix best.
pub fn shift_weights<'a>(
    likelihoods: impl Iterator<Item = &'a ByComponent> + Clone,
    weights: &mut Weights,
    rng: &mut Stream,
) {
    let columns: [Vec<Lanes>; COMPONENTS] =
        std::array::from_fn(|at| batches(likelihoods.clone().map(|row| row[at] + row[LAST - at])));
    let (variances, mut slopes) = (spectrum::scaled_variances(), columns[0].clone());
    // A batch's padding has no slope, and any mixture above 0 will do for it.
    let mut mixtures = vec![[f64::MIN_POSITIVE; LANES]; slopes.len()];
    vectorised(
        #[inline(always)]
        || {
            for (column, weight) in columns.iter().zip(*weights) {
                let terms = mixtures.as_flattened_mut().iter_mut().zip(column.as_flattened());
                terms.for_each(|(mixture, likelihood)| *mixture += weight * likelihood);
            }
            for number in 0..COMPONENTS {
                let gaps = [0; 2].map(|_| rng.random_range(1..=4));
                let first = rng.random_range(0..COMPONENTS - gaps[0] - gaps[1]);
                let three = [first, first + gaps[0], first + gaps[0] + gaps[1]];
                let [low, middle, high] = three.map(|at| variances[at]);
                let direction = match number % 8 {
                    0 => [1.0, -1.0, 0.0],
                    4 => [0.0, 1.0, -1.0],
                    _ => [middle - high, high - low, low - middle],
                };
                for (batch, slopes) in slopes.iter_mut().enumerate() {
                    let [low, middle, high] = three.map(|at| &columns[at][batch]);
                    *slopes = lanes(
                        #[inline(always)]
                        |lane| {
                            (direction[0] * low[lane]
                                + direction[1] * middle[lane]
                                + direction[2] * high[lane])
                                / mixtures[batch][lane]
                        },
                    );
                }
                let rates = [0, 1, 2].map(|at| direction[at] / weights[three[at]].max(1e-100));
                let step = slice_step(&slopes, rates, rng);
                (0..3).for_each(|at| weights[three[at]] += step * direction[at]);
                let terms = mixtures.as_flattened_mut().iter_mut().zip(slopes.as_flattened());
                terms.for_each(|(mixture, slope)| *mixture *= 1.0 + step * slope);
            }
        },
    );
}

/// A step along a line on which each locus's likelihood, and three weights, change at the given
/// relative rates. The slice is shrunk from the whole range in which the weights stay positive.
#[inline(always)]
fn slice_step(slopes: &[Lanes], rates: [f64; 3], rng: &mut Stream) -> f64 {
    let mut ends = [rates.into_iter().fold(0.0, f64::max), rates.into_iter().fold(0.0, f64::min)]
        .map(|rate| -1.0 / rate);
    let level = -rng.sample::<f64, _>(Exp1);
    for _ in 0..60 {
        let (step, mut logs) = (ends[0] + (ends[1] - ends[0]) * rng.random::<f64>(), [0.0; LANES]);
        for run in slopes.chunks(8) {
            let mut product = [1.0; LANES];
            for slopes in run {
                (0..LANES).for_each(|lane| product[lane] *= (1.0 + step * slopes[lane]).min(1e30));
            }
            (0..LANES).for_each(|lane| logs[lane] += ln(product[lane].max(0.0)));
        }
        let prior =
            (PRIOR - 1.0) * rates.iter().map(|rate| 1.0 + step * rate).product::<f64>().ln();
        if prior.is_finite() && prior + logs.iter().sum::<f64>() > level {
            return step;
        }
        ends[usize::from(step > 0.0)] = step;
    }
    0.0
}
