//! The chances that two genes differ, within and between populations, as the data give them.
//!
//! Each is summed over the loci that inform it, and divided by the sum of those loci's levels. A
//! locus's level is its mean chance of differing between populations. Loci differ far more in their
//! levels than populations do, so missing data would otherwise pass for structure. For the same
//! reason it is a pair's excess over its own heterozygosities that is summed over its shared loci.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, concatenate, s};
use rayon::prelude::*;

use crate::statistics::pair_sums::{PairTerms, pairs_of, sums_by_block};
use crate::statistics::survey::{Survey, Units};
use crate::{Error, Monitor, Result};

#[derive(Clone)]
pub struct Observed {
    /// As [`super::expected::Expected::moments`].
    pub moments: Array1<f64>,
    /// Blocks × moments: how far each block moves them. The rows sum to 0.
    pub influence: Array2<f64>,
    /// Each block's share of the heterozygosity.
    pub shares: Array1<f64>,
    /// For each population, the chance that two draws from its sample hit one individual.
    pub same_individual: Array1<f64>,
    /// The gene copies of each population that a locus usually has, or a pool's equivalent.
    pub copies: Array1<f64>,
    /// Each variable locus's minor allele frequency, and its share of the heterozygosity.
    pub spectrum: Vec<[f64; 2]>,
}

/// The level of the locus whose units begin at `first`, if two populations inform it.
#[inline(always)]
fn level(units: &Units, first: usize) -> Option<f64> {
    units.between(first).map(|level| if level > 1e-12 { level } else { 0.0 })
}

/// H_B − H_W of two populations, and the level.
struct Between;

impl PairTerms<3, 2> for Between {
    #[inline(always)]
    fn features(units: &Units, [used, within, levels]: [&mut [f64]; 3]) {
        used.copy_from_slice(&units.known);
        within.copy_from_slice(&units.within);
        for first in (0..units.count()).step_by(units.per_locus) {
            let level = level(units, first).unwrap_or(0.0);
            (first..first + units.per_locus).for_each(|at| levels[at] = level * units.known[at]);
        }
    }

    #[inline(always)]
    fn terms(first: [f64; 3], second: [f64; 3], identity: f64, _: f64) -> [f64; 2] {
        [second[0] * (1.0 - first[1] / 2.0) - second[1] / 2.0 - identity, second[2]]
    }
}

/// Adds to each entry off the diagonal the mean of its two entries on it.
fn add_within(mut moments: ArrayViewMut1<f64>, populations: usize) {
    for (first, second) in pairs_of(0..populations, populations) {
        let within =
            (moments[first * (populations + 1)] + moments[second * (populations + 1)]) / 2.0;
        moments[first * populations + second] += within;
        moments[second * populations + first] += within;
    }
}

/// One block's sums for single populations.
struct Within {
    /// Rows of heterozygosities, levels, and the level times `same_individual` and times `copies`.
    sums: Array2<f64>,
    loci: f64,
    spectrum: Vec<[f64; 2]>,
}

impl Within {
    fn new(survey: &Survey, loci: &[usize], monitor: &Monitor) -> Result<Self> {
        let (mut reader, populations) = (survey.reader(), survey.counts.populations());
        let (mut sums, mut informed, mut spectrum) = (vec![[0.0; 4]; populations], 0.0, Vec::new());
        let mut copies = vec![0.0; populations];
        for &locus in loci {
            let units = reader.comparable(locus, survey.hierarchy.depth() - 1);
            let Some(level) = level(units, 0) else { continue };
            informed += 1.0;
            for (at, (sums, copies)) in sums.iter_mut().zip(&mut copies).enumerate() {
                let (known, same) = (units.known[at], units.same_part[at]);
                let pooled = survey.sampling.pool_sizes.is_some() && known > 0.0;
                *copies = if pooled { same.recip() } else { units.copies[at] * known };
                let terms =
                    [units.within[at], level * known, level * known * same, level * *copies];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
            let count =
                |shares: &[f64]| shares.iter().zip(&copies).map(|(p, n)| p * n).sum::<f64>();
            let commonest = units.alleles().map(count).fold(0.0, f64::max);
            if level > 0.0 {
                spectrum.push([1.0 - commonest / copies.iter().sum::<f64>(), level]);
            }
            monitor.check()?;
        }
        Ok(Self { sums: Array2::from(sums).reversed_axes(), loci: informed, spectrum })
    }

    fn level(&self) -> f64 {
        self.spectrum.iter().map(|locus| locus[1]).sum()
    }
}

impl Observed {
    /// `names` are the populations', for messages.
    pub fn new(
        survey: &Survey,
        blocks: &[Vec<usize>],
        names: &[String],
        monitor: &Monitor,
    ) -> Result<Self> {
        let (populations, depth) = (survey.counts.populations(), survey.hierarchy.depth());
        let within = blocks.par_iter().map(|loci| Within::new(survey, loci, monitor));
        let within = within.collect::<Result<Vec<_>>>()?;
        let between =
            sums_by_block::<Between, 3, 2>(survey, depth - 1, 0..populations, blocks, monitor)?;

        let mut totals = Array2::zeros((4, populations));
        within.iter().for_each(|block| totals += &block.sums);
        if let Some(lacking) = totals.row(1).iter().position(|&level| level <= 0.0) {
            return Err(Error::input("Each population needs two gene copies at a variable locus.")
                .at(format!("{:?} has no such locus in common with any other.", names[lacking]))
                .hint("Leave it out with `subset()`, or pool it with a neighbour."));
        }
        let levels: Array1<f64> = within.iter().map(Within::level).collect();
        if levels.iter().filter(|&&level| level > 0.0).count() < 2 {
            return Err(Error::input("At least two independent variable loci are needed.")
                .hint("The uncertainty of the rates comes from the differences among loci."));
        }

        let size = populations * populations;
        let mut sums = [0; 2].map(|_| Array2::zeros((blocks.len(), size + 1)));
        for (term, sums) in sums.iter_mut().enumerate() {
            for (mut row, (within, between)) in
                sums.outer_iter_mut().zip(within.iter().zip(&between))
            {
                row.slice_mut(s![..size;populations + 1]).assign(&within.sums.row(term));
                for ((first, second), pair) in pairs_of(0..populations, populations).zip(between) {
                    row[first * populations + second] = pair[term];
                    row[second * populations + first] = pair[term];
                }
                row[size] = [within.level(), within.loci][term];
            }
        }
        let [mut influence, denominators] = sums;
        let denominator = denominators.sum_axis(Axis(0));
        if let Some(pair) = denominator.iter().position(|&sum| sum <= 0.0) {
            let [first, second] = [pair / populations, pair % populations].map(|at| &names[at]);
            return Err(Error::input("Every two populations must share a variable locus.")
                .at(format!("{first:?} and {second:?} have none."))
                .hint("Leave one of them out with `subset()`."));
        }
        let mut moments = influence.sum_axis(Axis(0)) / &denominator;
        influence -= &(denominators * &moments);
        influence /= &denominator;
        add_within(moments.view_mut(), populations);
        influence.outer_iter_mut().for_each(|block| add_within(block, populations));
        influence.column_mut(size).mapv_inplace(|change| change / moments[size]);
        moments[size] = moments[size].ln();

        let total = levels.sum();
        let spectrum = within.iter().flat_map(|block| &block.spectrum);
        Ok(Self {
            moments,
            influence,
            shares: levels / total,
            same_individual: &totals.row(2) / &totals.row(1),
            copies: &totals.row(3) / &totals.row(1),
            spectrum: spectrum.map(|&[frequency, level]| [frequency, level / total]).collect(),
        })
    }

    /// With a further source of error, whose rows count as blocks that hold no loci.
    pub fn with_errors(&self, errors: ArrayView2<f64>) -> Self {
        let mut both = self.clone();
        both.influence.append(Axis(0), errors).expect("rows of moments");
        both.shares = concatenate![Axis(0), self.shares, Array1::zeros(errors.nrows())];
        both
    }

    pub fn populations(&self) -> usize {
        self.copies.len()
    }

    /// The mean chance of differing between populations.
    pub fn heterozygosity(&self) -> f64 {
        self.moments[self.moments.len() - 1].exp()
    }
}

/// The P × P part of a vector of moments.
pub fn square(moments: ArrayView1<'_, f64>) -> ArrayView2<'_, f64> {
    let populations = moments.len().isqrt();
    let entries = moments.slice_move(s![..-1]);
    entries.into_shape_with_order((populations, populations)).expect("P² entries in a row")
}
