//! What the numbers say of a table whose headings may each be a locus and an allele.

use super::codings::size_in;
use super::frame::Frame;
use super::headings::{allele_groups, split_headings};
use super::kinds::is_bases;
use super::roles::Parts;

/// Below this, two numbers may be alike by chance in a table of any kind.
const FEWEST_HOMOZYGOTES: usize = 5;
/// The least genotype of two alleles joined, 0101, and about the shortest fragment.
const LEAST_JOINED: usize = 101;

pub struct AlleleHeadings<'a> {
    pub frame: &'a Frame,
    pub parts: &'a Parts,
    /// The columns of each locus.
    loci: Vec<Vec<usize>>,
    /// Whether every heading has both parts, and whether every allele is then written in bases.
    all_split: bool,
    are_bases: bool,
    /// The whole number in each of the frame's texts.
    sizes: Vec<Option<usize>>,
}

impl<'a> AlleleHeadings<'a> {
    /// `None` unless most of the columns share their locus with another.
    pub fn find(frame: &'a Frame, parts: &'a Parts) -> Option<Self> {
        let split = split_headings(parts.loci.iter().map(|&column| &frame.headings[column][..]));
        let (mut numbers, mut loci) = (rustc_hash::FxHashMap::default(), Vec::<Vec<_>>::new());
        for (pair, &column) in split.iter().zip(&parts.loci) {
            let Some((locus, _)) = pair else { continue };
            let number = *numbers.entry(locus).or_insert(loci.len());
            loci.resize(numbers.len(), Vec::new());
            loci[number].push(column);
        }
        let shared: usize = loci.iter().map(Vec::len).filter(|&columns| columns > 1).sum();
        (2 * shared > split.len()).then(|| Self {
            frame,
            parts,
            loci,
            all_split: !split.contains(&None),
            are_bases: split.iter().flatten().all(|pair| is_bases(pair.1)),
            sizes: frame.texts.iter().map(size_in).collect(),
        })
    }

    pub fn has_several_loci(&self) -> bool {
        self.loci.len() + usize::from(!self.all_split) > 1
    }

    fn size(&self, row: usize, column: usize) -> Option<usize> {
        self.sizes[self.frame.columns[column][row] as usize]
    }

    fn all_sizes(&self) -> impl Iterator<Item = usize> {
        let cells = self.parts.loci.iter().flat_map(|&column| &self.frame.columns[column]);
        cells.filter_map(|&cell| self.sizes[cell as usize])
    }

    /// A row's total at each locus that it has.
    fn totals(&self, row: usize) -> impl Iterator<Item = usize> {
        let total = move |columns: &Vec<usize>| {
            let sizes = columns.iter().map(|&column| self.size(row, column));
            sizes.map(|size| size.map(|size| size.min(u32::MAX as usize))).sum::<Option<usize>>()
        };
        self.loci.iter().filter_map(total).filter(|&total| total > 0)
    }

    /// Whether the numbers could be dosages, among which 9 is missing.
    pub fn keeps_within(&self, ploidy: usize) -> bool {
        self.all_sizes().all(|size| size <= ploidy.max(2) || size == 9)
    }

    /// Whether the columns of each locus share out an individual's gene copies, as adegenet's do.
    pub fn holds_copies(&self) -> bool {
        let mut totals = (0..self.frame.rows()).flat_map(|row| self.totals(row));
        self.all_split
            && self.all_sizes().any(|size| size == 0)
            && totals.next().is_some_and(|first| first <= 12 && totals.all(|total| total == first))
    }

    /// Whether the alleles are bases, or nearly every row has one total at all its loci.
    pub fn seems_counts(&self) -> bool {
        let (mut alike, mut all) = (0, 0);
        for row in 0..self.frame.rows() {
            let mut totals = self.totals(row);
            let first = totals.next();
            for total in totals {
                (alike, all) = (alike + usize::from(Some(total) == first), all + 1);
            }
        }
        self.are_bases || 10 * alike > 9 * all
    }

    /// Whether the cells are all too long for a sample's counts, or pair up as gene copies do: a
    /// tenth or more are homozygous, and a zero seldom stands alone.
    pub fn seems_genotypes(&self, ploidy: Option<usize>) -> bool {
        let headings = self.parts.loci.iter().map(|&column| &self.frame.headings[column][..]);
        let Some(groups) = allele_groups(headings, ploidy) else {
            return self.all_sizes().all(|size| size == 0 || size >= LEAST_JOINED);
        };
        let (mut homozygous, mut lone, mut typed) = (0, 0, 0);
        for columns in self.parts.loci.chunks_exact(groups.size) {
            for row in 0..self.frame.rows() {
                let pair = [0, 1].map(|copy| self.size(row, columns[copy]).unwrap_or(0));
                if pair != [0, 0] {
                    homozygous += usize::from(pair[0] == pair[1]);
                    (lone, typed) = (lone + usize::from(pair.contains(&0)), typed + 1);
                }
            }
        }
        homozygous >= FEWEST_HOMOZYGOTES.max(typed / 10) && 4 * lone <= homozygous
    }
}
