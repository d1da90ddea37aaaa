//! Allele frequencies and unbiased heterozygosities, for one locus or a run of loci at a time.
//!
//! A unit is a sample of independent parts: a population's parts are its individuals, and a
//! region's its populations. Two gene copies from different parts differ with a chance that does
//! not depend on the sample's size or on the kinship of the copies within a part.

use std::sync::OnceLock;

use super::components::{Anova, Sampling, dominance_factor};
use super::genotypes::CopyPairs;
use crate::counts::{AlleleCounts, Hierarchy, Table};

/// Gene copies this closely correlated count as one.
const SAME_COPY: f64 = 0.999;

/// The data, with what is known of how they were sampled.
pub struct Survey {
    pub counts: AlleleCounts,
    pub hierarchy: Hierarchy,
    pub sampling: Sampling,
    /// Takes the place of the tallies of diploids, where individuals have other ploidies.
    copy_pairs: Option<CopyPairs>,
    /// By level, the correlation of gene copies within a part: θ of the level below, or f.
    correlations: OnceLock<Vec<f64>>,
}

/// The units of one level at one locus, or at each of a run of loci in turn. Every value is 0 where
/// it is unknown.
#[derive(Clone, Default)]
pub struct Units {
    pub per_locus: usize,
    /// Alleles × units. A higher unit's frequency is the mean of its parts'.
    pub frequency: Vec<f64>,
    pub copies: Vec<f64>,
    /// 1 − Σ p².
    pub gross: Vec<f64>,
    /// The chance that two copies, drawn with replacement, come from one part.
    pub same_part: Vec<f64>,
    /// The chance that they come from one part and differ.
    pub inside: Vec<f64>,
    /// The heterozygosity within the parts, such as the observed one, and its weight: for a
    /// population, the ordered pairs of copies that share an individual.
    pub observed: Vec<f64>,
    pub observed_pairs: Vec<f64>,
    /// The heterozygosity between parts, and 1 where there are two parts to give it.
    pub within: Vec<f64>,
    pub known: Vec<f64>,
    /// Takes a dominant phenotype's heterozygosity to the scale of its alleles; otherwise 1.
    pub dominance: f64,
}

impl Units {
    /// Makes room for a run of loci. The values are left to be overwritten.
    #[inline(always)]
    fn resize(&mut self, loci: usize, alleles: usize) {
        let units = loci * self.per_locus;
        if self.count() != units {
            self.columns().into_iter().for_each(|column| column.resize(units, 0.0));
        }
        self.frequency.resize(alleles * units, 0.0);
    }

    #[inline(always)]
    fn columns(&mut self) -> [&mut Vec<f64>; 8] {
        let Self {
            copies, gross, same_part, inside, observed, observed_pairs, within, known, ..
        } = self;
        [copies, gross, same_part, inside, observed, observed_pairs, within, known]
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.copies.len()
    }

    /// Each allele's frequency in every unit.
    #[inline(always)]
    pub fn alleles(&self) -> std::slice::ChunksExact<'_, f64> {
        self.frequency.chunks_exact(self.count())
    }

    /// H_B of the locus whose units begin at `first`, averaged over the pairs that have an H_W.
    #[inline(always)]
    pub fn between(&self, first: usize) -> Option<f64> {
        let used = &self.known[first..first + self.per_locus];
        let total = |values: &[f64]| {
            values[first..].iter().zip(used).map(|(x, used)| x * used).sum::<f64>()
        };
        let known: f64 = used.iter().sum();
        let alike = self.alleles().map(|shares| total(shares).powi(2)).sum::<f64>();
        (known > 1.0).then(|| 1.0 - (alike - known + total(&self.gross)) / (known * (known - 1.0)))
    }

    /// Completes a locus whose `frequency`, `copies`, `same_part` and `inside` are set.
    #[inline(always)]
    fn find_heterozygosities(&mut self) {
        let units = self.count();
        let (gross, copies) = (&mut self.gross[..units], &self.copies[..units]);
        gross.iter_mut().zip(copies).for_each(|(gross, &copies)| *gross = indicator(copies > 0.0));
        for shares in self.frequency.chunks_exact(units) {
            gross.iter_mut().zip(shares).for_each(|(gross, share)| *gross -= share * share);
        }
        let (same, inside) = (&self.same_part[..units], &self.inside[..units]);
        let (within, known) = (&mut self.within[..units], &mut self.known[..units]);
        for unit in 0..units {
            known[unit] = indicator((copies[unit] > 0.0) & (same[unit] < SAME_COPY));
            within[unit] =
                known[unit] * (gross[unit] - inside[unit]) / larger(1.0 - same[unit], 1e-9);
        }
    }

    /// Gathers `parts`, given each one's parent.
    fn gather(&mut self, parts: &Self, parents: &[usize]) {
        let units = self.count();
        self.columns().into_iter().for_each(|column| column.fill(0.0));
        self.frequency.fill(0.0);
        let firsts = (0..units).step_by(self.per_locus);
        let parents = firsts.flat_map(|first| parents.iter().map(move |parent| first + parent));
        for (part, unit) in parents.enumerate().filter(|&(part, _)| parts.copies[part] > 0.0) {
            self.copies[unit] += parts.copies[part];
            self.same_part[unit] += 1.0;
            self.inside[unit] += parts.gross[part];
            self.observed[unit] += parts.within[part];
            self.observed_pairs[unit] += parts.known[part];
            for (allele, shares) in parts.alleles().enumerate() {
                self.frequency[allele * units + unit] += shares[part];
            }
        }
        for unit in (0..units).filter(|&unit| self.copies[unit] > 0.0) {
            let share = self.same_part[unit].recip();
            self.same_part[unit] = share;
            self.inside[unit] *= share * share;
            self.observed[unit] /= self.observed_pairs[unit].max(1.0);
            self.frequency.iter_mut().skip(unit).step_by(units).for_each(|sum| *sum *= share);
        }
        self.dominance = parts.dominance;
        self.find_heterozygosities();
    }

    #[inline(always)]
    fn has_lone_part(&self) -> bool {
        let units = self.known.iter().zip(&self.observed_pairs);
        units.fold(false, |any, (&known, &pairs)| any | ((known == 0.0) & (pairs > 0.0)))
    }

    /// A unit with a single part keeps a share 1 − `correlation` of its diversity in that part.
    fn borrow(&mut self, correlation: f64) {
        for unit in 0..self.count() {
            if self.known[unit] == 0.0 && self.observed_pairs[unit] > 0.0 && correlation < SAME_COPY
            {
                self.known[unit] = 1.0;
                self.within[unit] = self.observed[unit] / (1.0 - correlation);
            }
        }
    }
}

#[inline(always)]
pub fn indicator(condition: bool) -> f64 {
    if condition { 1.0 } else { 0.0 }
}

/// `f64::max` without its care for NaN, which costs vector instructions.
#[inline(always)]
pub fn larger(first: f64, second: f64) -> f64 {
    if first > second { first } else { second }
}

/// R's counts fit a signed integer, whose conversion is a single vector instruction.
#[inline(always)]
fn real(count: u32) -> f64 {
    f64::from(count as i32)
}

impl Survey {
    pub fn new(
        counts: AlleleCounts,
        hierarchy: Hierarchy,
        sampling: Sampling,
        copy_pairs: Option<CopyPairs>,
    ) -> Self {
        Self { counts, hierarchy, sampling, copy_pairs, correlations: OnceLock::new() }
    }

    /// The same data under another inbreeding coefficient.
    #[must_use]
    pub fn with_inbreeding(&self, inbreeding: f64) -> Self {
        let sampling = Sampling { inbreeding, ..self.sampling.clone() };
        Self::new(self.counts.clone(), self.hierarchy.clone(), sampling, None)
    }

    pub fn prefetch(&self, loci: &[usize]) {
        self.counts.prefetch(self.counts.copies(), loci);
        if let Some(genotypes) = &self.counts.genotypes {
            self.counts.prefetch(genotypes.homozygotes.view(), loci);
        }
    }

    /// Whether two loci can be read in one run.
    pub fn are_alike(&self, locus: usize, other: usize) -> bool {
        self.counts.alleles(locus).len() == self.counts.alleles(other).len()
            && !self.is_dominant(locus)
            && !self.is_dominant(other)
    }

    pub fn reader(&self) -> Reader<'_> {
        let units = |level| Units { per_locus: self.hierarchy.units(level), ..Units::default() };
        Reader { survey: self, levels: (0..self.hierarchy.depth()).map(units).collect() }
    }

    pub fn anova(&self) -> Anova<'_> {
        Anova::new(&self.counts, &self.hierarchy, &self.sampling)
            .of_polyploids(self.copy_pairs.as_ref())
            .calibrated()
    }

    pub fn is_dominant(&self, locus: usize) -> bool {
        self.sampling.dominant.get(locus) == Some(&true)
    }

    fn has_genotypes(&self) -> bool {
        self.counts.genotypes.is_some() || self.copy_pairs.is_some()
    }

    /// The individuals of a population that are typed at the locus that `populations` holds.
    #[inline(always)]
    pub fn typed(&self, locus: usize, populations: &Units, population: usize) -> f64 {
        let copies = populations.copies[population];
        match &self.copy_pairs {
            _ if self.is_dominant(locus) => copies,
            Some(pairs) => real(pairs.individuals[[locus, population]]),
            None if self.has_genotypes() => copies - populations.observed_pairs[population] / 2.0,
            None => copies / self.sampling.ploidy as f64,
        }
    }

    fn correlations(&self) -> &[f64] {
        self.correlations.get_or_init(|| {
            let mut reader = self.reader();
            let mut sums = vec![[0.0; 2]; self.hierarchy.depth()];
            for locus in 0..self.counts.loci() {
                reader.level(locus, 0);
                for (sums, units) in sums.iter_mut().zip(&reader.levels) {
                    for unit in (0..units.count()).filter(|&at| units.observed_pairs[at] > 0.0) {
                        sums[0] += units.observed[unit] * units.known[unit];
                        sums[1] += units.within[unit];
                    }
                }
            }
            let correlation = |[observed, within]: [f64; 2]| {
                if within > 0.0 { 1.0 - observed / within } else { 0.0 }
            };
            sums.into_iter().map(correlation).collect()
        })
    }

    fn dominance(&self, locus: usize) -> f64 {
        let phenotypes = self.counts.locus(locus).mapv(f64::from);
        let absent = phenotypes.row(0).sum() / phenotypes.sum();
        let f = if self.has_genotypes() {
            self.correlations()[self.hierarchy.depth() - 1].clamp(0.0, 1.0)
        } else {
            self.sampling.inbreeding
        };
        let varies = absent > 0.0 && absent < 1.0;
        if varies { dominance_factor(absent, self.sampling.ploidy as i32, f) } else { 1.0 }
    }

    /// Each allele's row of a table shaped as the counts.
    #[inline(always)]
    fn rows<'a>(&self, table: &'a [u32], locus: usize) -> std::slice::ChunksExact<'a, u32> {
        let (rows, width) = (self.counts.alleles(locus), self.counts.populations());
        table[rows.start * width..rows.end * width].chunks_exact(width)
    }

    /// Adds the rows of each locus in a table shaped as the counts, times `weight`, to its `sums`.
    #[inline(always)]
    fn add_rows(&self, table: &Table, loci: &[usize], weight: f64, sums: &mut [f64]) {
        let cells = table.as_slice().expect("whole rows");
        for (&locus, sums) in loci.iter().zip(sums.chunks_exact_mut(table.ncols())) {
            for row in self.rows(cells, locus) {
                sums.iter_mut().zip(row).for_each(|(sum, &count)| *sum += weight * real(count));
            }
        }
    }

    /// Counts the ordered pairs of copies that share an individual, and those of them that differ.
    #[inline(always)]
    fn pair_copies(
        &self,
        loci: &[usize],
        copies: &[f64],
        pairs: &mut [f64],
        differing: &mut [f64],
    ) {
        match (&self.copy_pairs, &self.counts.genotypes) {
            (Some(counted), _) => {
                for (sums, table) in [(pairs, &counted.pairs), (differing, &counted.differing)] {
                    for (&locus, sums) in loci.iter().zip(sums.chunks_exact_mut(table.ncols())) {
                        let cells = sums.iter_mut().zip(table.row(locus));
                        cells.for_each(|(sum, &count)| *sum = f64::from(count));
                    }
                }
            }
            (None, Some(genotypes)) if !self.is_dominant(loci[0]) => {
                pairs.copy_from_slice(copies);
                if let Some(unpaired) = &genotypes.unpaired {
                    self.add_rows(unpaired, loci, -1.0, pairs);
                }
                differing.copy_from_slice(pairs);
                self.add_rows(&genotypes.homozygotes, loci, -2.0, differing);
            }
            _ => {
                pairs.fill(0.0);
                differing.fill(0.0);
            }
        }
    }

    /// Without genotypes, two reads may come from one gene copy of a pool, and two gene copies from
    /// one inbred individual.
    #[inline(always)]
    fn correlate_counts(&self, units: &mut Units) {
        let Sampling { pool_sizes, ploidy, inbreeding, .. } = &self.sampling;
        for (unit, (same, &copies)) in units.same_part.iter_mut().zip(&units.copies).enumerate() {
            let pool = pool_sizes.as_ref().map(|sizes| sizes[unit % sizes.len()]);
            let others = (pool.unwrap_or(copies) - 1.0).max(1.0);
            let inbred = inbreeding * ((ploidy - 1) as f64 / others).min(1.0);
            let same_gene = pool.map_or(0.0, f64::recip);
            *same +=
                indicator(copies > 0.0) * (1.0 - *same) * (same_gene + (1.0 - same_gene) * inbred);
        }
    }

    #[inline(always)]
    fn read_populations(&self, loci: &[usize], units: &mut Units) {
        let (table, count) = (self.counts.copies().to_slice().expect("whole rows"), units.count());
        for (place, &locus) in loci.iter().enumerate() {
            for (allele, row) in self.rows(table, locus).enumerate() {
                let cells = &mut units.frequency[allele * count + place * row.len()..][..row.len()];
                cells.iter_mut().zip(row).for_each(|(cell, &copies)| *cell = real(copies));
            }
        }
        let copies = &mut units.copies[..count];
        copies.fill(0.0);
        for row in units.frequency.chunks_exact(count) {
            copies.iter_mut().zip(row).for_each(|(sum, copies)| *sum += copies);
        }
        let (pairs, observed) = (&mut units.observed_pairs[..count], &mut units.observed[..count]);
        self.pair_copies(loci, copies, pairs, observed);

        let (same, inside) = (&mut units.same_part[..count], &mut units.inside[..count]);
        let scales = &mut units.within[..count];
        for unit in 0..count {
            let scale = 1.0 / larger(copies[unit], 1.0);
            scales[unit] = scale;
            same[unit] = (copies[unit] + pairs[unit]) * scale * scale;
            inside[unit] = observed[unit] * scale * scale;
            observed[unit] /= larger(pairs[unit], 1.0);
        }
        for shares in units.frequency.chunks_exact_mut(count) {
            shares.iter_mut().zip(&*scales).for_each(|(share, scale)| *share *= scale);
        }
        let correlated = self.sampling.pool_sizes.is_some() || self.sampling.inbreeding > 0.0;
        if correlated && !self.has_genotypes() && !self.is_dominant(loci[0]) {
            self.correlate_counts(units);
        }
        units.dominance = 1.0;
        units.find_heterozygosities();
    }
}

/// The work space in which one thread reads a survey.
pub struct Reader<'a> {
    survey: &'a Survey,
    levels: Vec<Units>,
}

impl Reader<'_> {
    #[inline(always)]
    pub fn populations(&mut self, locus: usize) -> &Units {
        self.level(locus, self.levels.len() - 1)
    }

    #[inline(always)]
    pub fn level(&mut self, locus: usize, level: usize) -> &Units {
        self.climb(&[locus], level, false)
    }

    /// The units as two of them are compared. One that has a single part borrows the correlation
    /// within parts from the whole survey, and a dominant locus gets its factor.
    #[inline(always)]
    pub fn comparable(&mut self, locus: usize, level: usize) -> &Units {
        self.comparable_run(&[locus], level)
    }

    /// The same for one or more loci that [`Survey::are_alike`], whose longer loops are quicker.
    #[inline(always)]
    pub fn comparable_run(&mut self, loci: &[usize], level: usize) -> &Units {
        self.climb(loci, level, true)
    }

    #[inline(always)]
    fn climb(&mut self, loci: &[usize], top: usize, borrow: bool) -> &Units {
        let survey = self.survey;
        for level in (top..self.levels.len()).rev() {
            let (units, below) = self.levels[level..].split_first_mut().expect("a level");
            units.resize(loci.len(), survey.counts.alleles(loci[0]).len());
            match below.first() {
                Some(parts) => units.gather(parts, survey.hierarchy.parents(level + 1)),
                None => survey.read_populations(loci, units),
            }
            if borrow && units.has_lone_part() {
                units.borrow(survey.correlations()[level]);
            }
        }
        if borrow && survey.is_dominant(loci[0]) {
            self.levels[top].dominance = survey.dominance(loci[0]);
        }
        &self.levels[top]
    }
}
