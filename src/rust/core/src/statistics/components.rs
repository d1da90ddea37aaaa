//! Weir and Cockerham's moment estimates: a nested analysis of variance of allele indicators.
//!
//! Levels are numbered from the root, 0, through the strata, 1 to D, to the individuals, D + 1.
//! With y the copies of an allele in a unit and n the unit's size, T_l = Σ y²/n over the units of
//! level l and the alleles. Then E[T_l − T_{l−1}] = Σ_{j ≥ l} (K_{l,j} − K_{l−1,j}) σ²_j, where
//! K_{l,j} sums n² of each unit of level j over the size of its ancestor at level l.

use std::ops::{AddAssign, Range};

use ndarray::Array2;

use super::genotypes::CopyPairs;
use crate::counts::{AlleleCounts, Hierarchy};

/// What the counts are counts of.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// The gene copies in each population's pool, if the counts are reads.
    pub pool_sizes: Option<Vec<f64>>,
    /// For each locus, whether it counts the phenotypes absent and present. Empty if none does.
    pub dominant: Vec<bool>,
    pub ploidy: usize,
    /// The inbreeding coefficient that is assumed where there are no genotypes.
    pub inbreeding: f64,
}

/// Variance components, summed over alleles and loci. Those of disjoint sets of loci add up.
///
/// Each vector has an entry for each statistic: θ of every level, outermost first, then the θ of
/// all levels together, then F_IS. A locus adds only to the statistics that it can inform.
#[derive(Clone, Debug, PartialEq)]
pub struct VarianceComponents {
    /// The variance among the units that the statistic compares.
    pub among: Vec<f64>,
    /// That and all the variance within them.
    pub total: Vec<f64>,
}

impl VarianceComponents {
    pub fn zero(depth: usize) -> Self {
        Self { among: vec![0.0; depth + 2], total: vec![0.0; depth + 2] }
    }

    /// The statistics, NaN where no locus informs one.
    pub fn estimates(&self) -> Vec<f64> {
        let ratio = |(among, &total)| if total > 0.0 { among / total } else { f64::NAN };
        self.among.iter().zip(&self.total).map(ratio).collect()
    }

    fn record(&mut self, statistic: usize, among: f64, within: f64) {
        self.among[statistic] += among;
        self.total[statistic] += among + within;
    }
}

impl AddAssign<&Self> for VarianceComponents {
    fn add_assign(&mut self, other: &Self) {
        self.among.iter_mut().zip(&other.among).for_each(|(sum, term)| *sum += term);
        self.total.iter_mut().zip(&other.total).for_each(|(sum, term)| *sum += term);
    }
}

/// The analysis of one locus at a time, with its work space.
#[derive(Clone)]
pub struct Anova<'a> {
    counts: &'a AlleleCounts,
    sampling: &'a Sampling,
    copy_pairs: Option<&'a CopyPairs>,
    /// The overall θ that dominant loci are rescaled for.
    theta: f64,
    /// The units of all levels in one list, the root first: each level's range, each one's parent.
    levels: Vec<Range<usize>>,
    parents: Vec<usize>,
    /// By unit: one allele's copies, n, Σ y² over alleles, and Σ n² over a lower level's units.
    copies: Vec<f64>,
    sizes: Vec<f64>,
    squares: Vec<f64>,
    pairs: Vec<f64>,
    /// By level: T, the number of units with data, K, σ², and whether σ² could be estimated.
    sums: Vec<f64>,
    units: Vec<f64>,
    coefficients: Array2<f64>,
    variances: Vec<f64>,
    informed: Vec<bool>,
}

impl<'a> Anova<'a> {
    pub fn new(counts: &'a AlleleCounts, hierarchy: &Hierarchy, sampling: &'a Sampling) -> Self {
        let (mut levels, mut parents) = (Vec::new(), vec![0]);
        levels.push(0..1);
        for level in 0..hierarchy.depth() {
            let above = levels[level].clone();
            parents.extend(hierarchy.parents(level).iter().map(|parent| above.start + parent));
            levels.push(above.end..parents.len());
        }
        let (by_unit, by_level) = (vec![0.0; parents.len()], vec![0.0; levels.len() + 1]);
        Self {
            counts,
            sampling,
            copy_pairs: None,
            theta: 0.0,
            levels,
            parents,
            copies: by_unit.clone(),
            sizes: by_unit.clone(),
            squares: by_unit.clone(),
            pairs: by_unit,
            coefficients: Array2::zeros((by_level.len(), by_level.len())),
            informed: vec![false; by_level.len()],
            sums: by_level.clone(),
            units: by_level.clone(),
            variances: by_level,
        }
    }

    /// Takes the individuals from `copy_pairs`, if given, in place of the tallies of diploids.
    #[must_use]
    pub fn of_polyploids(self, copy_pairs: Option<&'a CopyPairs>) -> Self {
        Self { copy_pairs, ..self }
    }

    /// Rescales dominant loci for their own θ, found from some of them by fixed-point iteration.
    #[must_use]
    pub fn calibrated(mut self) -> Self {
        let dominant = &self.sampling.dominant;
        let loci: Vec<_> = (0..dominant.len()).filter(|&locus| dominant[locus]).collect();
        for _ in 0..3 {
            let mut components = VarianceComponents::zero(self.levels.len() - 1);
            loci.iter()
                .step_by(loci.len() / 1000 + 1)
                .for_each(|&locus| self.add_locus(locus, &mut components));
            self.theta = components.estimates()[self.levels.len() - 1].max(0.0);
        }
        self
    }

    /// Adds a locus's variance components to `components`.
    pub fn add_locus(&mut self, locus: usize, components: &mut VarianceComponents) {
        self.sum_squares(locus);
        let size = self.sizes[0];
        if self.squares[0] == size * size {
            return;
        }
        let depth = self.levels.len() - 1;
        let dominant = self.sampling.dominant.get(locus) == Some(&true);
        let (freedom, squares) = self.pair_copies(locus, dominant);
        self.sums[depth + 1] = size - squares;
        self.units[depth + 1] = size - freedom;
        let within_individuals = squares / freedom.max(1.0);
        self.solve(within_individuals);

        let mut within = self.variances[depth + 1] + within_individuals;
        if dominant {
            let absent: f64 = self.counts.locus(locus).row(0).iter().map(|&n| f64::from(n)).sum();
            let (ploidy, f) = (self.sampling.ploidy as i32, self.sampling.inbreeding);
            within *= dominance_factor_at(absent / size, ploidy, f, self.theta);
        }
        let mut among = 0.0;
        for level in (1..=depth).rev() {
            if self.informed[level] && self.informed[level + 1] {
                components.record(level - 1, self.variances[level], among + within);
            }
            among += self.variances[level];
        }
        if self.informed[depth + 1] {
            let outermost = self.levels.iter().position(|units| units.len() > 1);
            if outermost.is_some_and(|level| self.informed[level]) {
                components.record(depth, among, within);
            }
            if freedom > 0.0 {
                components.record(depth + 1, self.variances[depth + 1], within_individuals);
            }
        }
    }

    fn populations(&self) -> Range<usize> {
        self.levels[self.levels.len() - 1].clone()
    }

    /// Finds each unit's size, and each level's T and number of units.
    fn sum_squares(&mut self, locus: usize) {
        let populations = self.populations();
        self.sizes.fill(0.0);
        self.squares.fill(0.0);
        for allele in self.counts.locus(locus).rows() {
            let leaves = self.copies[populations.clone()].iter_mut();
            leaves.zip(allele).for_each(|(copies, &count)| *copies = f64::from(count));
            sum_upwards(&mut self.copies, &self.parents, populations.clone());
            for ((size, square), copies) in
                self.sizes.iter_mut().zip(&mut self.squares).zip(&self.copies)
            {
                *size += copies;
                *square += copies * copies;
            }
        }
        for (level, units) in self.levels.iter().enumerate() {
            let sizes = &self.sizes[units.clone()];
            self.sums[level] = sum_of_ratios(&self.squares[units.clone()], sizes);
            self.units[level] = sizes.iter().filter(|&&size| size > 0.0).count() as f64;
        }
    }

    /// Sets each population's expected number of ordered pairs of counts that share an individual
    /// (or, without genotypes, a gene). Returns the degrees of freedom and the sum of squares within
    /// individuals, which for diploids are their number and that of the heterozygotes.
    fn pair_copies(&mut self, locus: usize, dominant: bool) -> (f64, f64) {
        let populations = self.populations();
        let (sizes, pairs) = (&self.sizes[populations.clone()], &mut self.pairs[populations]);
        let alleles = self.counts.alleles(locus);
        if dominant {
            pairs.copy_from_slice(sizes);
        } else if let Some(counted) = self.copy_pairs {
            for ((pairs, size), &own) in pairs.iter_mut().zip(sizes).zip(counted.pairs.row(locus)) {
                *pairs = size + f64::from(own);
            }
            let [individuals, all, differing] =
                [&counted.individuals, &counted.pairs, &counted.differing]
                    .map(|table| table.row(locus).iter().map(|&n| f64::from(n)).sum::<f64>());
            let freedom = self.sizes[0] - individuals;
            return (freedom, freedom * differing / all.max(1.0));
        } else if let Some(genotypes) = &self.counts.genotypes {
            pairs.iter_mut().zip(sizes).for_each(|(pairs, size)| *pairs = 2.0 * size);
            let mut homozygotes = 0.0;
            for allele in alleles {
                homozygotes += f64::from(genotypes.homozygotes.row(allele).sum());
                for (pairs, &single) in pairs
                    .iter_mut()
                    .zip(genotypes.unpaired.iter().flat_map(|unpaired| unpaired.row(allele)))
                {
                    *pairs -= f64::from(single);
                }
            }
            let diploids = (pairs.iter().sum::<f64>() - self.sizes[0]) / 2.0;
            return (diploids, diploids - homozygotes);
        } else {
            let identical = 1.0 + (self.sampling.ploidy - 1) as f64 * self.sampling.inbreeding;
            for (population, (pairs, &size)) in pairs.iter_mut().zip(sizes).enumerate() {
                // Two reads come from one gene with chance 1/pool (Hivert et al. 2018).
                let expected = match &self.sampling.pool_sizes {
                    Some(pools) => size + size * (size - 1.0) * identical / pools[population],
                    None => size * identical,
                };
                *pairs = expected.min(size * size);
            }
        }
        (0.0, 0.0)
    }

    /// Equates the sums of squares to their expectations, from the individuals upwards. A level
    /// without degrees of freedom gets no variance, and its share falls to the level above.
    fn solve(&mut self, within_individuals: f64) {
        let individuals = self.levels.len();
        let size = self.sizes[0];
        for level in (1..=individuals).rev() {
            let units = self.levels[level.min(individuals - 1)].clone();
            if level < individuals {
                units.clone().for_each(|unit| self.pairs[unit] = self.sizes[unit].powi(2));
            }
            sum_upwards(&mut self.pairs, &self.parents, units);
            for (outer, units) in self.levels[..level].iter().enumerate() {
                self.coefficients[[outer, level]] =
                    sum_of_ratios(&self.pairs[units.clone()], &self.sizes[units.clone()]);
            }
            let coefficient = |row, column| self.coefficients[[row, column]];
            let lower: f64 = (level + 1..=individuals)
                .map(|j| self.variances[j] * (coefficient(level, j) - coefficient(level - 1, j)))
                .sum();
            let left = self.sums[level] - self.sums[level - 1] - lower;
            let left = left - within_individuals * (self.units[level] - self.units[level - 1]);
            let own = size - coefficient(level - 1, level);
            self.informed[level] = own > 1e-12 * size;
            self.variances[level] = if self.informed[level] { left / own } else { 0.0 };
        }
    }
}

/// Gives every unit above `units` the sum of its descendants among them.
fn sum_upwards(values: &mut [f64], parents: &[usize], units: Range<usize>) {
    values[..units.start].fill(0.0);
    for unit in (1..units.end).rev() {
        values[parents[unit]] += values[unit];
    }
}

/// Σ value / size. An empty unit's value is 0.
fn sum_of_ratios(values: &[f64], sizes: &[f64]) -> f64 {
    values.iter().zip(sizes).map(|(value, size)| value / size.max(1.0)).sum()
}

/// How many times greater the odds θ/(1 − θ) are for a dominant phenotype than for its alleles,
/// where θ is small.
pub fn dominance_factor(absent: f64, ploidy: i32, f: f64) -> f64 {
    dominance_factor_at(absent, ploidy, f, 0.0)
}

/// A share x = (1 − f) qᵏ + f q of k-ploids lacks the band. The factor is Var x / E[x (1 − x)]
/// over the odds, for a Beta distribution of q. At θ = 0 it is (dx/dq)² q (1 − q) / (x (1 − x)).
fn dominance_factor_at(absent: f64, ploidy: i32, f: f64, theta: f64) -> f64 {
    let theta = theta.clamp(1e-7, 1.0 - 1e-7);
    let precision = (1.0 - theta) / theta;
    let factor =
        |q: f64, step: i32| (precision * q + f64::from(step)) / (precision + f64::from(step));
    let moment = |q: f64, power: i32| (0..power).map(|step| factor(q, step)).product::<f64>();
    // E x is convex in the mean q and this start is not below the root, so Newton's steps fall to it.
    let mut q = absent.powf(1.0 / f64::from(ploidy));
    for _ in 0..12 {
        let growth: f64 = (0..ploidy).map(|step| (q + f64::from(step) / precision).recip()).sum();
        let power = (1.0 - f) * moment(q, ploidy);
        q -= (power + f * q - absent) / (power * growth + f);
    }
    let mean = (1.0 - f) * moment(q, ploidy) + f * q;
    let square = (1.0 - f).powi(2) * moment(q, 2 * ploidy)
        + 2.0 * f * (1.0 - f) * moment(q, ploidy + 1)
        + f * f * moment(q, 2);
    precision * (square - mean * mean) / (mean - square)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn bare(inbreeding: f64) -> Sampling {
        Sampling { pool_sizes: None, dominant: Vec::new(), ploidy: 2, inbreeding }
    }

    #[test]
    fn two_equal_samples_give_the_textbook_ratio() {
        // Frequencies 0.8 and 0.3 in 10 copies each: mean squares 1.25 among and 3.7/18 within.
        let counts = AlleleCounts::new(array![[8, 3], [2, 7]], &[2]).unwrap();
        let hierarchy = Hierarchy::from_memberships(&[vec![0, 1]]).unwrap();
        let mut components = VarianceComponents::zero(1);
        Anova::new(&counts, &hierarchy, &bare(0.0)).add_locus(0, &mut components);
        let estimates = components.estimates();
        let (among, within) = (1.25, 3.7 / 18.0);
        assert!((estimates[0] - (among - within) / (among + 9.0 * within)).abs() < 1e-14);
        assert_eq!(estimates[0], estimates[1]);
        assert!(estimates[2].is_nan());
    }

    #[test]
    fn the_dominance_factor_has_its_closed_forms() {
        for q in [0.01_f64, 0.1, 0.5, 0.99] {
            assert!((dominance_factor(q * q, 2, 0.0) - 4.0 * q / (1.0 + q)).abs() < 1e-4);
            assert!((dominance_factor(q, 2, 1.0) - 1.0).abs() < 1e-4);
            // A uniform q has θ = 1/3, and its square the mean 1/3 and the second moment 1/5.
            assert!((dominance_factor_at(1.0 / 3.0, 2, 0.0, 1.0 / 3.0) - 4.0 / 3.0).abs() < 1e-9);
            let absent = (q * q + q) / 2.0;
            let factor = (q + 0.5).powi(2) * q * (1.0 - q) / (absent * (1.0 - absent));
            assert!((dominance_factor(absent, 2, 0.5) - factor).abs() < 1e-4);
        }
    }
}
