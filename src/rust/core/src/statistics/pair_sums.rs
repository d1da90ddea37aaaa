//! Sums over loci for many pairs of units at once, as a matrix product would make them.

use std::ops::Range;

use rayon::prelude::*;

use super::survey::{Reader, Survey, Units};
use crate::kernels::vectorised;
use crate::{Monitor, Result};

/// Partners of one unit whose sums stay in vector registers together.
const TILE: usize = 4;

/// Loci whose values stay in the processor's cache while every pair goes over them.
const BATCH: usize = 48;

/// Loci whose features are found together, in the fastest cache.
const RUN: usize = 8;

/// What a locus adds to each of a pair's `T` sums, given `F` features of either unit. The first
/// feature is 1 where the unit takes part and 0 where it does not, and then so are the others.
pub trait PairTerms<const F: usize, const T: usize> {
    /// The terms that are linear in the features, and depend on nothing else, where both units take
    /// part. They then follow from the features' means, with no loop over the loci for each pair.
    const LINEAR: [bool; T] = [false; T];

    fn features(units: &Units, rows: [&mut [f64]; F]);

    /// `identity` is the chance that a gene copy from each unit are alike, Σ p q.
    fn terms(first: [f64; F], second: [f64; F], identity: f64, dominance: f64) -> [f64; T];
}

/// The pairs of each of `firsts` with every later unit, in the order of R's `dist`.
pub fn pairs_of(firsts: Range<usize>, units: usize) -> impl Iterator<Item = (usize, usize)> {
    firsts.flat_map(move |first| (first + 1..units).map(move |second| (first, second)))
}

/// For each block of loci, the sums of [`pairs_of`] `firsts`.
pub fn sums_by_block<P: PairTerms<F, T>, const F: usize, const T: usize>(
    survey: &Survey,
    level: usize,
    firsts: Range<usize>,
    blocks: &[Vec<usize>],
    monitor: &Monitor,
) -> Result<Vec<Vec<[f64; T]>>> {
    let units = survey.hierarchy.units(level);
    let pairs = pairs_of(firsts.clone(), units).count();
    let start = || (survey.reader(), Batch::new(units));
    let sum_block = |(reader, batch): &mut (Reader, Batch<F>), loci: &Vec<usize>| {
        let mut sums = vec![[0.0; T]; pairs];
        for loci in loci.chunks(BATCH) {
            survey.prefetch(loci);
            vectorised(
                #[inline(always)]
                || {
                    batch.clear();
                    for alike in loci.chunk_by(|&locus, &next| survey.are_alike(locus, next)) {
                        for run in alike.chunks(RUN) {
                            batch.push::<P, T>(reader.comparable_run(run, level));
                        }
                    }
                    batch.add_to::<P, T>(firsts.clone(), &mut sums);
                },
            );
            monitor.advance((loci.len() * pairs) as u64)?;
        }
        Ok(sums)
    };
    blocks.par_iter().map_init(start, sum_block).collect()
}

type Tile = [f64; TILE];

/// A tile of units at one locus. A SNP needs nothing more.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Cell<const F: usize> {
    features: [Tile; F],
    first_alleles: [Tile; 2],
}

/// The values from `start` on. Those past a locus's last unit are never used.
#[inline(always)]
fn tile_at(row: &[f64], start: usize) -> Tile {
    match row[start..].first_chunk() {
        Some(tile) => *tile,
        None => std::array::from_fn(|lane| row.get(start + lane).copied().unwrap_or(0.0)),
    }
}

/// Loci stored tile by tile.
struct Batch<const F: usize> {
    units: usize,
    cells: Vec<[Cell<F>; BATCH]>,
    dominance: Vec<f64>,
    /// The frequencies of each allele past the second, by tile, and its locus.
    further_alleles: Vec<Vec<Tile>>,
    further_loci: Vec<usize>,
    /// Whether every unit takes part at every locus, and no locus is dominant.
    is_plain: bool,
    feature_sums: Vec<[Tile; F]>,
    /// Work space: each feature of a run of loci.
    rows: [Vec<f64>; F],
}

impl<const F: usize> Batch<F> {
    fn new(units: usize) -> Self {
        let tiles = units.div_ceil(TILE);
        let empty = Cell { features: [[0.0; TILE]; F], first_alleles: [[0.0; TILE]; 2] };
        Self {
            units,
            cells: vec![[empty; BATCH]; tiles],
            dominance: Vec::new(),
            further_alleles: vec![Vec::new(); tiles],
            further_loci: Vec::new(),
            is_plain: true,
            feature_sums: vec![[[0.0; TILE]; F]; tiles],
            rows: std::array::from_fn(|_| vec![0.0; RUN * units]),
        }
    }

    fn clear(&mut self) {
        self.dominance.clear();
        self.further_loci.clear();
        self.is_plain = true;
        self.feature_sums.fill([[0.0; TILE]; F]);
        self.further_alleles.iter_mut().for_each(Vec::clear);
    }

    #[inline(always)]
    fn push<P: PairTerms<F, T>, const T: usize>(&mut self, units: &Units) {
        let (count, before) = (units.count(), self.dominance.len());
        let loci = before..before + count / self.units;
        self.dominance.resize(loci.end, units.dominance);
        P::features(units, self.rows.each_mut().map(|row| &mut row[..count]));
        let rows = self.rows.each_ref().map(|row| &row[..count]);
        self.is_plain &=
            rows[0].iter().fold(units.dominance == 1.0, |all, &used| all & (used > 0.0));
        let alleles = units.alleles().len();
        for locus in loci.clone() {
            self.further_loci.extend((2..alleles).map(|_| locus));
        }
        for (tile, cells) in self.cells.iter_mut().enumerate() {
            let mut sums = self.feature_sums[tile];
            for (place, cell) in cells[loci.clone()].iter_mut().enumerate() {
                let start = place * self.units + tile * TILE;
                for feature in 0..F {
                    let values = tile_at(rows[feature], start);
                    cell.features[feature] = values;
                    (0..TILE).for_each(|lane| sums[feature][lane] += values[lane]);
                }
                cell.first_alleles = [[0.0; TILE]; 2];
                for allele in 0..alleles {
                    let mut shares = tile_at(&units.frequency, allele * count + start);
                    (0..TILE).for_each(|lane| shares[lane] *= cell.features[0][lane]);
                    match cell.first_alleles.get_mut(allele) {
                        Some(first) => *first = shares,
                        None => self.further_alleles[tile].push(shares),
                    }
                }
            }
            self.feature_sums[tile] = sums;
        }
    }

    #[inline(always)]
    fn add_to<P: PairTerms<F, T>, const T: usize>(
        &self,
        firsts: Range<usize>,
        sums: &mut [[f64; T]],
    ) {
        let is_plain = self.is_plain && self.further_loci.is_empty();
        let mut further = [[0.0; TILE]; BATCH];
        // With the tile outermost, its loci stay in the fastest cache.
        for tile in (firsts.start + 1) / TILE..self.cells.len() {
            let (end, mut row) = (((tile + 1) * TILE).min(self.units), 0);
            for first in firsts.start..firsts.end.min(end - 1) {
                if !self.further_loci.is_empty() {
                    further = self.further_identities(first, tile);
                }
                let totals = if is_plain {
                    self.tile_sums::<P, T, true>(first, tile, &further)
                } else {
                    self.tile_sums::<P, T, false>(first, tile, &further)
                };
                for second in (tile * TILE).max(first + 1)..end {
                    let sums = sums[row + second - first - 1].iter_mut();
                    sums.zip(&totals).for_each(|(sum, all)| *sum += all[second % TILE]);
                }
                row += self.units - first - 1;
            }
        }
    }

    #[inline(always)]
    fn further_identities(&self, first: usize, tile: usize) -> [Tile; BATCH] {
        let mut identities = [[0.0; TILE]; BATCH];
        let alleles = self.further_alleles[first / TILE].iter().zip(&self.further_alleles[tile]);
        for ((own, shares), &locus) in alleles.zip(&self.further_loci) {
            (0..TILE).for_each(|lane| identities[locus][lane] += own[first % TILE] * shares[lane]);
        }
        identities
    }

    /// `PLAIN` promises codominant loci of at most two alleles, at which every unit takes part.
    #[inline(always)]
    fn tile_sums<P: PairTerms<F, T>, const T: usize, const PLAIN: bool>(
        &self,
        first: usize,
        tile: usize,
        further: &[Tile; BATCH],
    ) -> [Tile; T] {
        let (mut totals, own_lane) = ([[0.0; TILE]; T], first % TILE);
        let cells = self.cells[first / TILE].iter().zip(&self.cells[tile]);
        for (((own, others), further), &dominance) in cells.zip(further).zip(&self.dominance) {
            if !PLAIN && own.features[0][own_lane].to_bits() == 0 {
                continue;
            }
            for lane in 0..TILE {
                let (mut first, mut second) = ([1.0; F], [1.0; F]);
                for feature in usize::from(PLAIN)..F {
                    first[feature] = own.features[feature][own_lane];
                    second[feature] = others.features[feature][lane];
                }
                let alike =
                    |at: usize| own.first_alleles[at][own_lane] * others.first_alleles[at][lane];
                let terms = if PLAIN {
                    P::terms(first, second, alike(0) + alike(1), 1.0)
                } else {
                    P::terms(first, second, alike(0) + alike(1) + further[lane], dominance)
                };
                for term in 0..T {
                    if !(PLAIN && P::LINEAR[term]) {
                        totals[term][lane] += terms[term];
                    }
                }
            }
        }
        if PLAIN {
            let loci = self.dominance.len() as f64;
            let (own, others) = (&self.feature_sums[first / TILE], &self.feature_sums[tile]);
            for lane in 0..TILE {
                let (mut first, mut second) = ([1.0; F], [1.0; F]);
                for feature in 1..F {
                    first[feature] = own[feature][own_lane] * loci.recip();
                    second[feature] = others[feature][lane] * loci.recip();
                }
                let terms = P::terms(first, second, 0.0, 1.0);
                for term in 0..T {
                    if P::LINEAR[term] {
                        totals[term][lane] = loci * terms[term];
                    }
                }
            }
        }
        totals
    }
}
