//! The counts, with what is known of how their gene copies depend on each other.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use crate::counts::{AlleleCounts, Genotypes, Heterozygote};
use crate::{Error, Result};

/// Below this many expected heterozygotes a population takes the inbreeding of all together.
const HETEROZYGOTES_FOR_OWN_ESTIMATE: f64 = 20.0;

/// How the counts were collected.
#[derive(Clone, Debug, Default)]
pub struct Design {
    /// The loci whose counts are individuals by phenotype; empty if there are none.
    pub dominant: Vec<bool>,
    /// The gene copies in each population's pool, where the counts are reads.
    pub pool_size: Option<Vec<f64>>,
    /// The inbreeding coefficient, where the user states it.
    pub inbreeding: Option<f64>,
    /// Each population's ploidy, where some individuals' is above two.
    pub polyploid: Option<Vec<f64>>,
    /// As in [`super::Polyploids`], where their genotypes are known.
    pub heterozygotes: Option<Array2<f64>>,
}

pub struct SampledCounts {
    pub(super) counts: AlleleCounts,
    pub(super) design: Design,
    /// Each population's inbreeding coefficient: stated, estimated from genotypes, or 0.
    inbreeding: Vec<f64>,
    /// The same for all populations together.
    pub(super) overall_inbreeding: f64,
}

/// The complete diploid calls of one locus, as individuals by population.
pub(super) struct GenotypeTable<'a> {
    pub homozygotes: ArrayView2<'a, u32>,
    pub heterozygotes: Array2<u32>,
}

impl SampledCounts {
    pub fn new(mut counts: AlleleCounts, design: Design) -> Result<Self> {
        let (populations, loci) = (counts.populations(), counts.loci());
        let shape = counts.copies().dim();
        let genotypes_fit = counts.genotypes.as_ref().is_none_or(|genotypes| {
            let tables = [Some(&genotypes.homozygotes), genotypes.unpaired.as_ref()];
            let inside = |pair: &Heterozygote| {
                pair.first < pair.second
                    && (pair.second as usize) < shape.0
                    && (pair.population as usize) < populations
            };
            tables.into_iter().flatten().all(|table| table.dim() == shape)
                && genotypes.heterozygotes.iter().all(inside)
        });
        if !genotypes_fit
            || !(design.dominant.is_empty() || design.dominant.len() == loci)
            || [&design.pool_size, &design.polyploid]
                .into_iter()
                .flatten()
                .any(|own| own.len() != populations)
            || design.heterozygotes.as_ref().is_some_and(|sums| sums.dim() != (populations, 2))
        {
            return Err(Error::input("The counts do not match their description."));
        }
        if let Some(genotypes) = &mut counts.genotypes {
            genotypes.heterozygotes.sort_unstable();
        }
        let stated = design.inbreeding.unwrap_or(0.0);
        let mut samples = Self {
            counts,
            inbreeding: vec![stated; populations],
            overall_inbreeding: stated,
            design,
        };
        if samples.design.inbreeding.is_none() {
            if let Some(sums) =
                samples.design.heterozygotes.take().or_else(|| samples.heterozygotes())
            {
                samples.estimate_inbreeding(&sums);
            }
        }
        Ok(samples)
    }

    pub fn populations(&self) -> usize {
        self.counts.populations()
    }

    /// Some of the populations, without the pairing of alleles in their heterozygotes.
    pub(super) fn of_populations(&self, members: &[usize]) -> Result<Self> {
        let columns = |table: ArrayView2<u32>| {
            Array2::from_shape_fn((table.nrows(), members.len()), |(row, member)| {
                table[(row, members[member])]
            })
        };
        let entries = |values: &[f64]| members.iter().map(|&member| values[member]).collect();
        let loci = 0..self.counts.loci();
        let alleles: Vec<_> = loci.map(|locus| self.counts.alleles(locus).len()).collect();
        let mut counts = AlleleCounts::new(columns(self.counts.copies()), &alleles)?;
        counts.genotypes = self.counts.genotypes.as_ref().map(|genotypes| Genotypes {
            homozygotes: columns(genotypes.homozygotes.view()).into(),
            unpaired: genotypes.unpaired.as_ref().map(|table| columns(table.view()).into()),
            heterozygotes: Vec::new(),
        });
        let [pool_size, polyploid] =
            [&self.design.pool_size, &self.design.polyploid].map(|own| own.as_deref().map(entries));
        Ok(Self {
            counts,
            design: Design { pool_size, polyploid, ..self.design.clone() },
            inbreeding: entries(&self.inbreeding),
            overall_inbreeding: self.overall_inbreeding,
        })
    }

    pub(super) fn is_dominant(&self, locus: usize) -> bool {
        self.design.dominant.get(locus) == Some(&true)
    }

    /// The copies of a locus that are outside complete diploid calls, given genotypes.
    pub(super) fn unpaired(&self, locus: usize) -> Option<ArrayView2<'_, u32>> {
        Some(self.rows_of(self.counts.genotypes.as_ref()?.unpaired.as_ref()?, locus))
    }

    /// `None` unless the genotypes are what tells how a locus's copies depend on each other.
    pub(super) fn homozygotes(&self, locus: usize) -> Option<ArrayView2<'_, u32>> {
        let Design { inbreeding, polyploid, pool_size, .. } = &self.design;
        let stated = inbreeding.is_some() || polyploid.is_some() || pool_size.is_some();
        let genotypes = self.counts.genotypes.as_ref().filter(|_| !stated)?;
        (!self.is_dominant(locus)).then(|| self.rows_of(&genotypes.homozygotes, locus))
    }

    fn rows_of<'a>(&self, table: &'a crate::counts::Table, locus: usize) -> ArrayView2<'a, u32> {
        table.slice(ndarray::s![self.counts.alleles(locus), ..])
    }

    /// `None` for bare counts and for dominant loci.
    pub(super) fn genotypes(&self, locus: usize) -> Option<GenotypeTable<'_>> {
        let genotypes = self.counts.genotypes.as_ref().filter(|_| !self.is_dominant(locus))?;
        let rows = self.counts.alleles(locus);
        let homozygotes = self.rows_of(&genotypes.homozygotes, locus);
        if rows.len() == 2 {
            let (copies, unpaired) = (self.counts.locus(locus), self.unpaired(locus));
            let heterozygotes = Array2::from_shape_fn((1, self.populations()), |cell| {
                copies[cell]
                    .saturating_sub(2 * homozygotes[cell] + unpaired.map_or(0, |table| table[cell]))
            });
            return Some(GenotypeTable { homozygotes, heterozygotes });
        }
        let listed = &genotypes.heterozygotes;
        let before = |row: usize| listed.partition_point(|pair| (pair.first as usize) < row);
        let classes: Vec<_> = listed[before(rows.start)..before(rows.end)]
            .chunk_by(|one, other| (one.first, one.second) == (other.first, other.second))
            .collect();
        let mut heterozygotes = Array2::zeros((classes.len(), self.populations()));
        for (class, carriers) in classes.iter().enumerate() {
            for pair in *carriers {
                heterozygotes[(class, pair.population as usize)] += pair.individuals;
            }
        }
        Some(GenotypeTable { homozygotes, heterozygotes })
    }

    /// Each population's count at a locus.
    pub(super) fn sizes(&self, locus: usize) -> Vec<f64> {
        column_sums(self.counts.locus(locus))
    }

    /// Whether every count at the locus is an independent observation.
    pub(super) fn is_independent(&self, locus: usize, with_inbreeding: bool) -> bool {
        let outbred = !with_inbreeding || self.inbreeding.iter().all(|&f| f == 0.0);
        self.is_dominant(locus) || (outbred && self.design.pool_size.is_none())
    }

    /// How many independent gene copies each population's count at a locus is worth: the variance
    /// of a frequency is p(1 − p) over this times the count.
    pub(super) fn worth(&self, locus: usize, with_inbreeding: bool) -> Vec<f64> {
        if self.is_independent(locus, with_inbreeding) {
            return vec![1.0; self.populations()];
        }
        let unpaired = self.unpaired(locus).map(column_sums);
        let worth_of = |(population, size): (usize, f64)| {
            let size = size.max(1.0);
            // The other copies in a copy's individual, on average.
            let companions = match (&self.design.polyploid, &unpaired) {
                (Some(ploidies), _) => ploidies[population] - 1.0,
                (None, Some(unpaired)) => 1.0 - unpaired[population] / size,
                (None, None) => 1.0,
            };
            let inbreeding = if with_inbreeding { self.inbreeding[population] } else { 0.0 };
            let inflation = (1.0 + inbreeding * companions).max(0.5);
            match &self.design.pool_size {
                Some(pools) => 1.0 / (1.0 + (size - 1.0) * inflation / pools[population]),
                None => 1.0 / inflation,
            }
        };
        self.sizes(locus).into_iter().enumerate().map(worth_of).collect()
    }

    /// Populations × 2: the observed and the expected diploid heterozygotes, summed over loci.
    fn heterozygotes(&self) -> Option<Array2<f64>> {
        self.counts.genotypes.as_ref()?;
        let loci: Vec<_> = (0..self.counts.loci()).collect();
        let tally = |loci: &[usize]| {
            let mut sums = Array2::zeros((self.populations(), 2));
            loci.iter().for_each(|&locus| self.add_heterozygotes(locus, &mut sums));
            sums
        };
        let parts: Vec<_> = loci.par_chunks(4096).map(tally).collect();
        parts.into_iter().reduce(|total, part| total + part)
    }

    /// One minus observed over expected heterozygotes.
    fn estimate_inbreeding(&mut self, sums: &Array2<f64>) {
        let (observed, expected) = (sums.column(0).sum(), sums.column(1).sum());
        if expected <= 0.0 {
            return;
        }
        let estimate = |observed: f64, expected: f64| (1.0 - observed / expected).max(-0.5);
        self.overall_inbreeding = estimate(observed, expected);
        for (inbreeding, own) in self.inbreeding.iter_mut().zip(sums.rows()) {
            let enough = own[1] >= HETEROZYGOTES_FOR_OWN_ESTIMATE;
            *inbreeding = if enough { estimate(own[0], own[1]) } else { self.overall_inbreeding };
        }
    }

    /// Adds each population's observed heterozygotes, and an estimate of those expected under
    /// random mating that is unbiased at any inbreeding (Nei and Chesser 1983).
    fn add_heterozygotes(&self, locus: usize, sums: &mut Array2<f64>) {
        let Some(genotypes) = &self.counts.genotypes else { return };
        if self.is_dominant(locus) {
            return;
        }
        let (copies, unpaired) = (self.counts.locus(locus), self.unpaired(locus));
        let homozygotes = self.rows_of(&genotypes.homozygotes, locus);
        for population in 0..self.populations() {
            let (mut individuals, mut squares, mut homozygous) = (0.0, 0.0, 0.0);
            for allele in 0..copies.nrows() {
                let cell = (allele, population);
                let alone = unpaired.map_or(0, |table| table[cell]);
                let half = (f64::from(copies[cell]) - f64::from(alone)) / 2.0;
                individuals += half;
                squares += half * half;
                homozygous += f64::from(homozygotes[cell]);
            }
            if individuals > 1.0 {
                let observed = individuals - homozygous;
                sums[(population, 0)] += observed;
                sums[(population, 1)] +=
                    (individuals * individuals - squares - observed / 2.0) / (individuals - 1.0);
            }
        }
    }
}

fn column_sums(table: ArrayView2<u32>) -> Vec<f64> {
    let mut sums = vec![0.0; table.ncols()];
    for row in table.rows() {
        sums.iter_mut().zip(row).for_each(|(sum, &count)| *sum += f64::from(count));
    }
    sums
}
