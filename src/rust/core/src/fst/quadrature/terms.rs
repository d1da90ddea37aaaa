//! The distinct samples in the data.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::slice::Chunks;

use rustc_hash::FxHashMap;

use super::transitions::Resolution;
use crate::fst::{Model, Panel};

const MOST_CELLS: usize = 1 << 24;

/// One population's factor of a locus's likelihood. Correlations are held as their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// A beta-binomial.
    Counts { copies: [u32; 2], correlation: u64 },
    /// The reads of a [`Model::resolved_pool`] of `size` copies.
    Reads { size: u32, correlation: u64, reads: [u32; 2] },
    /// Bare counts of inbred individuals; see [`Model::resolved_inbreeding`].
    Inbred { total: u32, first: u32 },
    /// For each allele its homozygotes and unpaired copies; then the heterozygotes, and the
    /// individuals with a band at a dominant locus.
    Genotypes { homozygotes: [u32; 2], unpaired: [u32; 2], heterozygotes: u32, bands: u32 },
}

/// A sample as the panel's tables have it: its population where that matters, whether the locus is
/// dominant, and both alleles' entries in each table.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key([u32; 8]);

impl Hash for Key {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let word = |at: usize| u64::from(self.0[at]) << 32 | u64::from(self.0[at + 1]);
        state.write_u64(
            word(0).rotate_left(9) ^ word(2) ^ word(4).rotate_left(16) ^ word(6).rotate_left(24),
        );
    }
}

impl Key {
    fn term(self, model: &Model, genotyped: bool) -> Term {
        let [population, dominant, first, second, own, other, single, other_single] = self.0;
        let (population, total, copies) = (population as usize, first + second, [first, second]);
        let read = copies.iter().filter(|&&reads| reads > 0).count();
        if dominant == 1 {
            Term::Genotypes {
                homozygotes: [first, 0],
                unpaired: [0; 2],
                heterozygotes: 0,
                bands: second,
            }
        } else if genotyped {
            let heterozygotes = first.saturating_sub(2 * own + single);
            Term::Genotypes {
                homozygotes: [own, other],
                unpaired: [single, other_single],
                heterozygotes,
                bands: 0,
            }
        } else if let Some((size, correlation)) =
            model.resolved_pool(population, total.into(), read)
        {
            Term::Reads { size, correlation: correlation.to_bits(), reads: copies }
        } else if model.resolved_inbreeding(total.into()).is_some() {
            Term::Inbred { total, first }
        } else {
            let correlation = model.sampling_correlation(population, total.into(), false);
            Term::Counts { copies, correlation: correlation.to_bits() }
        }
    }
}

/// Some loci as lists of terms.
pub struct DistinctSamples {
    /// Sorted, each with the position of its θ among those of the populations.
    pub terms: Vec<(usize, Term)>,
    /// Loci × populations: positions in `terms`.
    pub numbers: Vec<u32>,
    /// The populations in the order of `numbers`, which keeps siblings together.
    pub order: Vec<usize>,
    /// For each parent of populations, where they are in that order.
    pub families: Vec<Range<usize>>,
}

impl DistinctSamples {
    /// Splits loci so that a table with a row for every sample would still be of a modest size.
    pub fn chunks<'a>(
        loci: &'a [usize],
        model: &Model,
        resolution: Resolution,
    ) -> Chunks<'a, usize> {
        loci.chunks(MOST_CELLS.div_ceil(resolution.nodes() * model.hierarchy.populations()))
    }

    pub fn new(panel: &Panel, model: &Model, loci: &[usize]) -> Self {
        let (tier, populations) = (model.population_tier(), panel.counts.populations());
        let parents = model.parents(tier);
        let mut order: Vec<_> = (0..populations).collect();
        order.sort_by_key(|&population| parents[population]);
        let start = |unit| order.partition_point(|&population| parents[population] < unit);
        let families =
            (0..model.parents(tier - 1).len()).map(|unit| start(unit)..start(unit + 1)).collect();
        let first_alike = |population: usize| match &model.pool_size {
            _ if model.untied => population,
            Some(sizes) => {
                sizes.iter().position(|&size| size == sizes[population]).unwrap_or(population)
            }
            None => 0,
        };
        let owners: Vec<_> =
            (0..populations).map(|population| first_alike(population) as u32).collect();

        let (tables, zeros) = (panel.tables(), vec![0; 2 * populations]);
        let mut catalogue = FxHashMap::default();
        let mut numbers = Vec::with_capacity(loci.len() * populations);
        for &locus in loci {
            let start = panel.counts.alleles(locus).start * populations;
            let [copies, own, single] = [0, 1, 2].map(|table| match tables.get(table) {
                Some(table) => table.as_slice().expect("whole rows")[start..][..2 * populations]
                    .split_at(populations),
                None => zeros.split_at(populations),
            });
            let dominant = panel.dominant[locus].into();
            numbers.extend(order.iter().map(|&at| {
                let key = Key([
                    owners[at],
                    dominant,
                    copies.0[at],
                    copies.1[at],
                    own.0[at],
                    own.1[at],
                    single.0[at],
                    single.1[at],
                ]);
                let next = catalogue.len() as u32;
                *catalogue.entry(key).or_insert(next)
            }));
        }

        let entry = |(key, number): (Key, u32)| {
            (
                (
                    if model.untied { key.0[0] as usize } else { 0 },
                    key.term(model, tables.len() > 1),
                ),
                number,
            )
        };
        let mut entries: Vec<_> = catalogue.into_iter().map(entry).collect();
        entries.sort_unstable();
        let mut places = vec![0; entries.len()];
        entries.iter().zip(0..).for_each(|(entry, place)| places[entry.1 as usize] = place);
        numbers.iter_mut().for_each(|number| *number = places[*number as usize]);
        Self { terms: entries.into_iter().map(|entry| entry.0).collect(), numbers, order, families }
    }
}
