//! Blocks of loci that every analysis may take as independent of each other.
//!
//! The mapped length is cut into about a thousand windows. Linked loci share their genealogy, so
//! the same populations stand out in neighbouring windows. Moran's I measures that at each doubling
//! of the window, and a block is made long enough for little of it to be left (batch means).

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::counts::AlleleCounts;
use crate::kernels::vectorised;

/// More blocks than this are joined, which bounds the cost of a variance and leaves its value.
pub const MOST_BLOCKS: usize = 1024;

/// Past the reach of linkage, neighbours' correlation falls as one over their length. Blocks are
/// lengthened until it would be this.
const TOLERATED_CORRELATION: f64 = 0.05;

/// More populations than this share the entries of a window's profile.
const PROFILED_POPULATIONS: usize = 32;

/// Where a locus lies. Chromosomes and contigs are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub chromosome: u32,
    pub position: f64,
}

/// What is known of the linkage among loci.
#[derive(Clone, Debug)]
pub enum Linkage {
    /// Each locus's place, if it has one.
    Places(Vec<Option<Place>>),
    /// Each locus's block, numbered from 0, as the user gave them.
    Stated(Vec<usize>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Blocks {
    /// Each locus's block, numbered from 0 without gaps.
    pub of_locus: Vec<usize>,
    pub count: usize,
    /// Whether loci share a block for their linkage, and not merely for their number.
    pub linked: bool,
}

impl Blocks {
    pub fn new(counts: &AlleleCounts, linkage: &Linkage) -> Self {
        let blocks = match linkage {
            Linkage::Stated(labels) => Self::from_labels(labels),
            Linkage::Places(places) => {
                let genome = Genome::new(places);
                Self::from_labels(&genome.windows(genome.block_length(counts)).of_locus)
            }
        };
        blocks.joined(MOST_BLOCKS)
    }

    /// Numbers the labels that occur, in their order.
    pub fn from_labels(labels: &[usize]) -> Self {
        let mut numbers = vec![0; labels.iter().max().map_or(0, |last| last + 1)];
        labels.iter().for_each(|&label| numbers[label] = 1);
        let mut count = 0;
        for number in &mut numbers {
            (*number, count) = (count, count + *number);
        }
        let of_locus = labels.iter().map(|&label| numbers[label]).collect();
        Self { of_locus, count, linked: count < labels.len() }
    }

    /// With neighbours joined into at most `most` blocks of similar sizes.
    #[must_use]
    pub fn joined(self, most: usize) -> Self {
        if self.count <= most {
            return self;
        }
        let mut before = vec![0; self.count + 1];
        self.of_locus.iter().for_each(|&block| before[block + 1] += 1);
        (0..self.count).for_each(|block| before[block + 1] += before[block]);
        let label = |&block: &usize| before[block] * most / self.of_locus.len();
        let labels: Vec<_> = self.of_locus.iter().map(label).collect();
        Self { linked: self.linked, ..Self::from_labels(&labels) }
    }

    /// The loci of each block.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.count];
        self.of_locus.iter().enumerate().for_each(|(locus, &block)| members[block].push(locus));
        members
    }
}

struct Genome<'a> {
    places: &'a [Option<Place>],
    /// Each chromosome's first position and its length.
    extents: Vec<(f64, f64)>,
}

struct Windows {
    /// A locus without a place has a window of its own, after all others.
    of_locus: Vec<usize>,
    /// Each chromosome's first window, then the number of windows on chromosomes.
    starts: Vec<usize>,
}

impl<'a> Genome<'a> {
    fn new(places: &'a [Option<Place>]) -> Self {
        let chromosomes = places.iter().flatten().map(|place| place.chromosome + 1).max();
        let mut ends = vec![(f64::INFINITY, 0.0_f64); chromosomes.unwrap_or(0) as usize];
        for place in places.iter().flatten() {
            let (first, last) = &mut ends[place.chromosome as usize];
            (*first, *last) = (first.min(place.position), last.max(place.position));
        }
        let extent = |(first, last): (f64, f64)| (first, (last - first + 1.0).max(0.0));
        Self { places, extents: ends.into_iter().map(extent).collect() }
    }

    /// Cuts each chromosome into equal parts of at least `length`.
    fn windows(&self, length: f64) -> Windows {
        let mut starts = vec![0];
        for (chromosome, (_, span)) in self.extents.iter().enumerate() {
            starts.push(starts[chromosome] + ((span / length) as usize).max(1));
        }
        let window = |(locus, place): (usize, &Option<Place>)| {
            let Some(place) = place else { return starts[self.extents.len()] + locus };
            let chromosome = place.chromosome as usize;
            let (first, span) = self.extents[chromosome];
            let parts = starts[chromosome + 1] - starts[chromosome];
            let part = (parts as f64 * (place.position - first) / span) as usize;
            starts[chromosome] + part.min(parts - 1)
        };
        Windows { of_locus: self.places.iter().enumerate().map(window).collect(), starts }
    }

    fn block_length(&self, counts: &AlleleCounts) -> f64 {
        let mapped: f64 = self.extents.iter().map(|extent| extent.1).sum();
        let shortest = (mapped / MOST_BLOCKS as f64).max(1.0);
        let Windows { of_locus, mut starts } = self.windows(shortest);
        if starts[self.extents.len()] == self.extents.len() {
            return shortest;
        }
        let mut profiles = profiles(counts, &of_locus, starts[self.extents.len()]);
        // Windows that are all alike have no profile, and only complete linkage makes them so.
        if profiles.pow2().sum() < 0.01 {
            return mapped;
        }
        let (mut scale, mut length, mut evident) = (shortest, shortest, 0.0);
        while profiles.nrows() > self.extents.len() {
            // Linkage must stand well out of the noise to be believed. It is then followed for as
            // long as it shows at all, since its correlation can have a long tail.
            let [correlation, error] = neighbours_correlation(&profiles, &starts);
            let persists = evident > 0.0 && correlation > error;
            evident = if persists { correlation } else { correlation - 3.0 * error };
            length = length.max(scale * evident / TOLERATED_CORRELATION);
            (profiles, starts) = join_pairs(&profiles, &starts);
            scale *= 2.0;
        }
        length
    }
}

/// Windows × entries: for each population, how far its squared deviation from the mean frequency,
/// and its deviation in heterozygosity, exceed what the window's diversity predicts. A lone
/// population deviates from a half, so that its profile is the skew of the window's spectrum.
fn profiles(counts: &AlleleCounts, of_locus: &[usize], windows: usize) -> Array2<f64> {
    let (populations, width) =
        (counts.populations(), counts.populations().min(PROFILED_POPULATIONS));
    let mut members = vec![Vec::new(); windows];
    for (locus, &window) in of_locus.iter().enumerate().filter(|(_, window)| **window < windows) {
        members[window].push(locus);
    }
    let copies = counts.copies();
    let copies = copies.as_slice().expect("whole rows");
    let profile = |loci: &Vec<usize>| {
        let [mut scales, mut squares, mut products] = [0; 3].map(|_| vec![0f32; populations]);
        let mut diversity = 0.0;
        vectorised(
            #[inline(always)]
            || {
                for alleles in counts.alleles_of(loci) {
                    let table = &copies[alleles.start * populations..alleles.end * populations];
                    scales.fill(0.0);
                    for row in table.chunks(populations) {
                        scales.iter_mut().zip(row).for_each(|(size, &n)| *size += n as i32 as f32);
                    }
                    let total = table.iter().sum::<u32>().max(1) as f32;
                    // The second of two alleles repeats the first.
                    for row in table.chunks(populations).skip(usize::from(alleles.len() == 2)) {
                        let mean = row.iter().sum::<u32>() as f32 / total;
                        diversity += f64::from(mean * (1.0 - mean));
                        let centre = if populations > 1 { mean } else { 0.5 };
                        let sums = squares.iter_mut().zip(&mut products);
                        for ((square, product), (&n, size)) in sums.zip(row.iter().zip(&scales)) {
                            let deviation = (n as i32 as f32 - centre * size) / size.max(1.0);
                            *square += deviation * deviation;
                            *product += deviation * (mean - 0.5);
                        }
                    }
                }
            },
        );
        let mut profile = vec![0.0; 2 * width + 1];
        for population in 0..populations {
            profile[population % width] += f64::from(squares[population]);
            profile[width + population % width] += f64::from(products[population]);
        }
        profile[2 * width] = diversity;
        profile
    };
    let sums: Vec<_> = members.par_iter().flat_map_iter(profile).collect();
    let sums = Array2::from_shape_vec((windows, 2 * width + 1), sums).expect("whole rows");
    let (sums, diversity) = sums.view().split_at(Axis(1), 2 * width);
    let rates = sums.sum_axis(Axis(0)) / diversity.sum().max(f64::MIN_POSITIVE);
    let excess = &sums - &diversity * &rates;
    let sizes = excess.pow2().sum_axis(Axis(0)).sqrt() + 1e-5 * diversity.sum() + f64::MIN_POSITIVE;
    excess / sizes
}

/// Moran's I of neighbouring profiles' directions, and its standard error under randomisation.
fn neighbours_correlation(profiles: &Array2<f64>, starts: &[usize]) -> [f64; 2] {
    let lengths = profiles.pow2().sum_axis(Axis(1)).sqrt();
    let occupied: Vec<_> = (0..lengths.len()).filter(|&window| lengths[window] > 0.0).collect();
    let scaled = profiles / &(lengths + f64::MIN_POSITIVE).insert_axis(Axis(1));
    let Some(mean) = scaled.select(Axis(0), &occupied).mean_axis(Axis(0)) else { return [0.0; 2] };
    let directions = scaled.select(Axis(0), &occupied) - mean;
    let (mut product, mut pairs) = (0.0, 0.0);
    for (row, pair) in occupied.windows(2).enumerate() {
        if pair[1] == pair[0] + 1 && starts.binary_search(&pair[1]).is_err() {
            product += directions.row(row).dot(&directions.row(row + 1));
            pairs += 1.0;
        }
    }
    let scatter = directions.t().dot(&directions);
    let variance = scatter.diag().sum() / occupied.len() as f64;
    let error = (scatter.pow2().sum() * pairs).sqrt() / occupied.len() as f64;
    if pairs * variance < 1e-12 {
        return [0.0; 2];
    }
    // Centring leaves any two directions slightly opposed.
    let centring = 1.0 / (occupied.len() - 1) as f64;
    [product / (pairs * variance) + centring, error / (pairs * variance)]
}

/// The profiles of windows twice as long, and each chromosome's first.
fn join_pairs(profiles: &Array2<f64>, starts: &[usize]) -> (Array2<f64>, Vec<usize>) {
    let (mut joined, mut new_starts) = (Array2::zeros((0, profiles.ncols())), vec![0]);
    for ends in starts.windows(2) {
        let chromosome = profiles.slice(ndarray::s![ends[0]..ends[1], ..]);
        for pair in chromosome.axis_chunks_iter(Axis(0), 2) {
            joined.push_row(pair.sum_axis(Axis(0)).view()).expect("equal widths");
        }
        new_starts.push(joined.nrows());
    }
    (joined, new_starts)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernels::stream;

    /// SNPs in runs of `repeats` identical ones, and `per_chromosome` to a chromosome.
    fn blocks(
        loci: usize,
        repeats: usize,
        per_chromosome: usize,
        populations: usize,
        seed: u64,
    ) -> Blocks {
        let copies = Array2::from_shape_fn((2 * loci, populations), |(row, population)| {
            let cluster = (row / 2 / repeats) as u64;
            let mean = stream(seed, &[cluster]).random_range(8..32);
            let first = mean + stream(seed, &[cluster, population as u64]).random_range(0..16) - 8;
            [first, 40 - first][row % 2]
        });
        let place = |locus: usize| {
            let position = 1.0 + 37.0 * (locus % per_chromosome) as f64;
            Some(Place { chromosome: (locus / per_chromosome) as u32, position })
        };
        let counts = AlleleCounts::new(copies, &vec![2; loci]).unwrap();
        Blocks::new(&counts, &Linkage::Places((0..loci).map(place).collect()))
    }

    #[test]
    fn contigs_of_identical_snps_become_single_blocks() {
        for (contigs, populations) in [(1, 8), (5, 2), (5, 8), (19, 3), (40, 8)] {
            for seed in 0..10 {
                assert_eq!(blocks(30 * contigs, 30, 30, populations, seed).count, contigs);
            }
        }
    }

    #[test]
    fn independent_loci_keep_many_blocks_and_linked_runs_are_joined() {
        for seed in 0..20 {
            assert!(blocks(3000, 1, 3000, 6, seed).count >= 30);
            assert!(blocks(10, 1, 10, 6, seed).count >= 5);
            assert!((3..=30).contains(&blocks(3000, 30, 3000, 6, seed).count));
        }
    }

    #[test]
    fn joining_keeps_stated_blocks_whole() {
        let labels: Vec<_> = (0..9000).map(|locus| 2 * (locus / 3)).collect();
        let blocks = Blocks::from_labels(&labels).joined(100);
        assert_eq!(blocks.count, 100);
        assert!(blocks.of_locus.chunks(3).all(|three| three[0] == three[2]));
    }
}
