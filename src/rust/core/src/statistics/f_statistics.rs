//! A posterior for the F-statistics that Weir and Cockerham's estimators target.
//!
//! Each is a ratio of variance components, summed over independent blocks of loci. Its uncertainty
//! comes from their [`Spread`], so it rests on no distribution for the allele frequencies.

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1, s};
use rayon::prelude::*;

use super::blocks::Blocks;
use super::components::{Anova, Sampling, VarianceComponents};
use super::genotypes::Individuals;
use super::spread::{Spread, effective_blocks, ratio_influence, shifted};
use crate::counts::{AlleleCounts, Hierarchy};
use crate::kernels::Stream;
use crate::{Monitor, Result};

/// What depends on an unknown f is found at so many even steps from 0 to 1, and interpolated.
pub const INBREEDING_NODES: usize = 5;

pub fn inbreeding_node(node: usize) -> f64 {
    node as f64 / (INBREEDING_NODES - 1) as f64
}

/// The node below `f`, and the weight of the one above.
pub fn bracket_inbreeding(f: f64) -> (usize, f64) {
    let place = f.clamp(0.0, 1.0 - 1e-12) * (INBREEDING_NODES - 1) as f64;
    (place as usize, place.fract())
}

/// For the root and then each level, the variance with which the data below each unit fix its
/// frequency, over p (1 − p). `sizes` has each population's independent gene copies.
pub fn sampling_variances(
    hierarchy: &Hierarchy,
    sizes: &[f64],
    theta: impl Fn(usize) -> f64,
) -> Vec<Vec<f64>> {
    let mut tiers = vec![sizes.iter().map(|size| 1.0 / size.max(1e-3)).collect::<Vec<_>>()];
    for level in (0..hierarchy.depth()).rev() {
        let mut precisions = vec![0.0; if level == 0 { 1 } else { hierarchy.units(level - 1) }];
        for (variance, &parent) in tiers[0].iter().zip(hierarchy.parents(level)) {
            precisions[parent] += 1.0 / (theta(level) + variance);
        }
        tiers.insert(0, precisions.into_iter().map(f64::recip).collect());
    }
    tiers
}

/// The variance components of each block. Those of further blocks can be appended.
#[derive(Clone, Debug)]
pub struct BlockComponents {
    /// A row for each block. At each node of the f that dominant markers are given, it has the
    /// [`VarianceComponents`] among units and then their totals.
    pub sums: Array2<f64>,
    /// Each population's mean number of independent gene copies at a locus.
    pub sizes: Array1<f64>,
}

impl BlockComponents {
    /// Unless `sampling` has a `stated` f, dominant markers are taken at each node.
    pub fn new(
        counts: &AlleleCounts,
        hierarchy: &Hierarchy,
        (sampling, stated): (&Sampling, bool),
        polyploids: Option<&Individuals>,
        blocks: &Blocks,
        monitor: &Monitor,
    ) -> Result<Self> {
        let pairs =
            polyploids.map(|all| all.copy_pairs(counts.populations(), monitor)).transpose()?;
        let at_node = |node| Sampling { inbreeding: inbreeding_node(node), ..sampling.clone() };
        let varies = !stated && sampling.dominant.contains(&true);
        let nodes: Vec<_> = (0..INBREEDING_NODES).filter(|_| varies).map(at_node).collect();
        let anovas: Vec<_> = [sampling]
            .into_iter()
            .chain(&nodes)
            .map(|each| {
                Anova::new(counts, hierarchy, each).of_polyploids(pairs.as_ref()).calibrated()
            })
            .collect();
        let sum_block = |anovas: &mut Vec<Anova>, loci: &Vec<usize>| {
            let mut sums = vec![VarianceComponents::zero(hierarchy.depth()); 1 + INBREEDING_NODES];
            for loci in loci.chunks(256) {
                for &locus in loci {
                    let takers =
                        if varies && sampling.dominant[locus] { 1..anovas.len() } else { 0..1 };
                    takers.for_each(|at| anovas[at].add_locus(locus, &mut sums[at]));
                }
                monitor.advance(loci.len() as u64)?;
            }
            let common = sums.remove(0);
            sums.iter_mut().for_each(|sums| *sums += &common);
            Ok(sums.into_iter().flat_map(|sums| [sums.among, sums.total].concat()).collect())
        };
        monitor.begin(counts.loci() as u64);
        let rows: Vec<Vec<f64>> = blocks
            .members()
            .par_iter()
            .map_init(|| anovas.clone(), sum_block)
            .collect::<Result<_>>()?;
        let shape = (rows.len(), 2 * INBREEDING_NODES * (hierarchy.depth() + 2));

        let (some, mut sizes) = (
            (0..counts.loci()).step_by(counts.loci() / 1000 + 1),
            Array1::zeros(counts.populations()),
        );
        some.clone()
            .for_each(|locus| sizes += &counts.locus(locus).sum_axis(Axis(0)).mapv(f64::from));
        sizes /= some.len().max(1) as f64;
        if let Some(pools) = &sampling.pool_sizes {
            sizes = (sizes.recip() + aview1(pools).recip()).recip();
        }
        Ok(Self { sums: Array2::from_shape_vec(shape, rows.concat()).expect("whole rows"), sizes })
    }

    /// Blocks × statistics: the components among units, and the totals.
    fn at(&self, f: f64) -> [Array2<f64>; 2] {
        let ((below, share), width) =
            (bracket_inbreeding(f), self.sums.ncols() / INBREEDING_NODES / 2);
        let part = |at: usize| self.sums.slice(s![.., at * width..(at + 1) * width]);
        [0, 1].map(|side| {
            &part(2 * below + side) * (1.0 - share) + &part(2 * below + 2 + side) * share
        })
    }

    fn estimates_at(&self, f: f64) -> Array1<f64> {
        let [among, total] = self.at(f).map(|part| part.sum_axis(Axis(0)));
        among / total.mapv(|total| if total > 0.0 { total } else { f64::NAN })
    }
}

/// Each level's F, outermost first, then F_ST and F_IS. One that no locus informs is NaN.
pub struct FStatistics {
    pub estimates: Array1<f64>,
    /// The information in each block, as its share of the diversity.
    pub weights: Vec<f64>,
    /// How far below 0 each statistic can lie.
    floors: Array1<f64>,
    /// Of the levels with F_ST, and of F_IS.
    spreads: [Spread; 2],
}

impl FStatistics {
    pub fn new(components: &BlockComponents, hierarchy: &Hierarchy) -> Self {
        let depth = hierarchy.depth();
        // Genotypes at other loci lend dominant markers their F_IS. Otherwise it is taken as 0.
        let f = components.estimates_at(0.0)[depth + 1].max(0.0);
        let ([among, total], estimates) = (components.at(f), components.estimates_at(f));

        let sizes = components.sizes.to_vec();
        let variances = sampling_variances(hierarchy, &sizes, |level| estimates[level].max(0.0));
        let harmonic =
            |tier: usize| variances[tier].len() as f64 / aview1(&variances[tier]).recip().sum();
        let floors: Array1<_> = (1..=depth).chain([depth]).map(harmonic).chain([1.0]).collect();
        let floors = floors + estimates.mapv(|estimate| (-estimate).max(0.0));

        // What drift alone would give at one locus of two alleles (Lewontin and Krakauer 1973).
        let expected = |at: usize| {
            let above = if at == 0 || at >= depth { 1 } else { hierarchy.units(at - 1) };
            let contrasts = if at > depth {
                components.sizes.sum()
            } else {
                (hierarchy.units(at.min(depth - 1)) - above) as f64
            };
            (2.0 * ((estimates[at] + floors[at]) * (1.0 - estimates[at])).powi(2)
                / contrasts.max(1.0))
            .max(0.0)
        };
        let spread = |statistics: std::ops::Range<usize>| {
            let mut influence = Array2::zeros((total.nrows(), statistics.len()));
            for (mut column, at) in influence.columns_mut().into_iter().zip(statistics.clone()) {
                column.assign(
                    &ratio_influence(&among.column(at).to_vec(), &total.column(at).to_vec()).1,
                );
            }
            let informed = statistics
                .clone()
                .filter(|&at| !estimates[at].is_nan())
                .map(|at| total.column(at).to_vec());
            let fewest = informed
                .min_by(|one, other| effective_blocks(one).total_cmp(&effective_blocks(other)));
            let spread =
                Spread::new(influence.view(), &fewest.unwrap_or_else(|| vec![0.0; total.nrows()]));
            let expected: Array1<_> =
                statistics.map(|at| expected(at) / (spread.freedom + 1.0)).collect();
            spread.moderated(Array2::from_diag(&expected).view())
        };
        let spreads = [spread(0..depth + 1), spread(depth + 1..depth + 2)];
        let weights = total
            .rows()
            .into_iter()
            .map(|row| row.fold(0.0, |most: f64, &total| most.max(total)))
            .collect();
        Self { estimates, weights, floors, spreads }
    }

    /// The blocks with any variation.
    pub fn blocks(&self) -> usize {
        self.weights.iter().filter(|&&weight| weight > 0.0).count()
    }

    /// Draws × statistics.
    pub fn draws(&self, draws: usize, rng: &mut Stream) -> Array2<f64> {
        let [levels, inbreeding] = self.spreads.each_ref().map(|spread| spread.draws(draws, rng));
        let mut rows = ndarray::concatenate![Axis(1), levels, inbreeding];
        let depth = self.estimates.len() - 2;
        let left = |row: ArrayView1<f64>| {
            row.slice(s![..depth]).iter().map(|level| 1.0 - level).product::<f64>()
        };
        // It does unless some loci inform only some levels.
        let multiplies = (left(self.estimates.view()) - (1.0 - self.estimates[depth])).abs() < 1e-9;
        for mut row in rows.rows_mut() {
            for (at, draw) in row.iter_mut().enumerate() {
                *draw = shifted(self.estimates[at], *draw, -self.floors[at]);
            }
            if multiplies {
                row[depth] = 1.0 - left(row.view());
            }
        }
        rows
    }
}
