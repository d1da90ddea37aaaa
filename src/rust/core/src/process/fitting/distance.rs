//! Isolation by distance: Rousset's regression of F_ST / (1 − F_ST) on a measure of distance.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::kernels::stream;
use crate::statistics::blocks::Blocks;
use crate::statistics::pair_sums::{PairTerms, pairs_of, sums_by_block};
use crate::statistics::spread::{Spread, multiplier, ratio_influence};
use crate::statistics::survey::{Survey, Units};
use crate::{Error, Monitor, Result};

/// Pairs times blocks whose sums are held at once.
const HELD_SUMS: usize = 10_000_000;

pub struct Regression {
    /// F_ST / (1 − F_ST) of each pair, in the order of R's `dist`. NaN where nothing informs it.
    pub ratios: Array1<f64>,
    /// The intercept and the slope, with their standard errors and degrees of freedom.
    pub estimates: [f64; 2],
    pub errors: [f64; 2],
    pub freedom: [f64; 2],
    /// Of Mantel's test for a rise with distance.
    pub p_value: f64,
}

impl Regression {
    /// The lower limits of the intercept and the slope, then the upper ones.
    pub fn limits(&self, prob: f64) -> [[f64; 2]; 2] {
        let reach = [0, 1].map(|at| multiplier(self.freedom[at], prob) * self.errors[at]);
        [-1.0, 1.0].map(|side| [0, 1].map(|at| self.estimates[at] + side * reach[at]))
    }
}

/// H_B − H_W, and H_W.
struct Odds;

impl PairTerms<2, 2> for Odds {
    #[inline(always)]
    fn features(units: &Units, [used, within]: [&mut [f64]; 2]) {
        used.copy_from_slice(&units.known);
        within.copy_from_slice(&units.within);
    }

    #[inline(always)]
    fn terms(first: [f64; 2], second: [f64; 2], identity: f64, dominance: f64) -> [f64; 2] {
        let within = (first[1] * second[0] + second[1]) / 2.0;
        [second[0] - identity - within, dominance * within]
    }
}

/// The sums of 1, x, y, x² and x y over the points.
#[derive(Clone, Copy, Default)]
struct Sums([f64; 5]);

impl Sums {
    fn add(&mut self, weight: f64, x: f64, y: f64) {
        self.0
            .iter_mut()
            .zip([1.0, x, y, x * x, x * y])
            .for_each(|(sum, term)| *sum += weight * term);
    }

    /// The intercept and the slope, which are NaN where x does not vary.
    fn line(self) -> [f64; 2] {
        let [count, x, y, xx, xy] = self.0;
        let spread = xx - x * x / count;
        let slope = if spread > 1e-10 * xx { (xy - x * y / count) / spread } else { f64::NAN };
        [(y - slope * x) / count, slope]
    }
}

/// `distances` are the pairs' values on the horizontal axis, and NaN for pairs to leave out. The
/// errors add the spread over blocks of loci to that of a jackknife over populations.
pub fn regress_on_distance(
    survey: &Survey,
    blocks: Blocks,
    distances: ArrayView1<f64>,
    (permutations, seed): (usize, u64),
    monitor: &Monitor,
) -> Result<Regression> {
    let (populations, level) = (survey.counts.populations(), survey.hierarchy.depth() - 1);
    let blocks = blocks.joined((HELD_SUMS / distances.len()).max(20)).members();
    monitor.begin((distances.len() * (survey.counts.loci() + permutations)) as u64);
    let sums = sums_by_block::<Odds, 2, 2>(survey, level, 0..populations, &blocks, monitor)?;

    let mut ratios = Array1::zeros(distances.len());
    let (mut all, mut by_block) = (Sums::default(), vec![Sums::default(); blocks.len()]);
    let (mut points, mut weights) = (Vec::new(), vec![0.0; blocks.len()]);
    for (pair, ends) in pairs_of(0..populations, populations).enumerate() {
        let [among, within] =
            [0, 1].map(|term| sums.iter().map(|block| block[pair][term]).collect::<Vec<_>>());
        let (ratio, influence) = ratio_influence(&among, &within);
        ratios[pair] = if within.iter().sum::<f64>() > 1e-9 { ratio } else { f64::NAN };
        if ratios[pair].is_finite() && distances[pair].is_finite() {
            all.add(1.0, distances[pair], ratio);
            by_block
                .iter_mut()
                .zip(influence)
                .for_each(|(sums, y)| sums.add(1.0, distances[pair], y));
            weights.iter_mut().zip(within).for_each(|(weight, within)| *weight += within);
            points.push((ends, distances[pair], ratio));
        }
    }
    let estimates = all.line();
    if estimates[1].is_nan() {
        return Err(Error::input("A slope needs pairs of populations at different distances.")
            .at(format!("{} pairs have both a distance and an F_ST.", points.len())));
    }

    let over_loci = Array2::from(by_block.into_iter().map(Sums::line).collect::<Vec<_>>());
    let over_loci = Spread::new(over_loci.view(), &weights);
    let mut without = vec![all; populations];
    for &((first, second), x, y) in &points {
        without[first].add(-1.0, x, y);
        without[second].add(-1.0, x, y);
    }
    let lines = without.into_iter().map(Sums::line).filter(|line| line[1].is_finite());
    let lines = Array2::from(lines.collect::<Vec<_>>());
    let spare = lines.nrows() as f64 - 1.0;
    let over_places = lines.var_axis(Axis(0), 0.0) * spare;
    let variances = [0, 1].map(|at| [over_loci.covariance[[at, at]], over_places[at]]);
    // A single block has no spread, and a perfect line no error at all.
    let welch = |[loci, places]: [f64; 2]| {
        let squares = loci * loci / over_loci.freedom.max(1.0) + places * places / spare;
        ((loci + places).powi(2) / squares).max(1.0)
    };
    Ok(Regression {
        p_value: mantel(&ratios, distances, populations, (permutations, seed), monitor)?,
        ratios,
        estimates,
        errors: variances.map(|[loci, places]| (loci + places).sqrt()),
        freedom: variances.map(welch),
    })
}

/// The share of random assignments of populations to places, the true one among them, whose slope
/// is at least the true one.
fn mantel(
    ratios: &Array1<f64>,
    distances: ArrayView1<f64>,
    populations: usize,
    (permutations, seed): (usize, u64),
    monitor: &Monitor,
) -> Result<f64> {
    let mut matrix = Array2::zeros((populations, populations));
    for ((first, second), &ratio) in pairs_of(0..populations, populations).zip(ratios) {
        (matrix[[first, second]], matrix[[second, first]]) = (ratio, ratio);
    }
    let slope = |order: &[usize]| {
        let mut sums = Sums::default();
        for ((first, second), &x) in pairs_of(0..populations, populations).zip(distances) {
            let y = matrix[[order[first], order[second]]];
            if (x + y).is_finite() {
                sums.add(1.0, x, y);
            }
        }
        sums.line()[1]
    };
    let places: Vec<_> = (0..populations).collect();
    let observed = slope(&places);
    let reaches = |permutation: usize| {
        let mut order = places.clone();
        order.shuffle(&mut stream(seed, &[permutation as u64]));
        monitor.advance(distances.len() as u64)?;
        Ok(usize::from(slope(&order) >= observed - 1e-9 * observed.abs()))
    };
    let reached: usize = (0..permutations).into_par_iter().map(reaches).sum::<Result<_>>()?;
    Ok((reached + 1) as f64 / (permutations + 1) as f64)
}
