//! The data of a fit, in shards of loci that may lie in other processes.
//!
//! The engine sends each shard the same request, and adds up their replies. Both are lists of
//! matrices. Counts in memory are one shard, which replies directly.

use ndarray::{Array1, Array2, ArrayView2, Axis, arr2, aview1, concatenate};

use rayon::prelude::*;

use super::panel::take_share;
use super::quadrature::{DistinctSamples, Evaluation, Likelihood, Resolution};
use super::sampler::{FrequencySums, sample_frequency_sums};
use super::scale::Scale;
use super::{Model, Panel, Parameters, Root};
use crate::counts::{AlleleCounts, Hierarchy};
use crate::statistics::blocks::{Blocks, Linkage};
use crate::statistics::components::Sampling;
use crate::statistics::f_statistics::BlockComponents;
use crate::statistics::genotypes::Individuals;
use crate::{Error, Monitor, Result};

pub type Message = Vec<Array2<f64>>;

/// The pilot has at least one in so many of the two-allele loci.
const PILOT_RATIO: usize = 32;

/// Past this many, loci of more alleles that are a tenth of a SNP panel or less count their
/// commonest allele against the rest. Sampling them would cost far more than the whole panel.
const MOST_SAMPLED_SITES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Auto,
    Mcmc,
    Quadrature,
}

/// What a fit is asked to do.
#[derive(Clone, Debug)]
pub struct Design {
    /// As the user gave it.
    pub hierarchy: Hierarchy,
    /// Each level's tier. A level that does not split its parent's units shares the parent's.
    pub tiers: Vec<usize>,
    pub model: Model,
    pub method: Method,
    /// Whether the θs' intervals allow for the spread over blocks.
    pub robust: bool,
    /// Of all the shards, where there are several.
    pub census: Option<Census>,
}

/// The numbers of loci, by which every shard treats its own as the others do.
#[derive(Clone, Copy, Debug)]
pub struct Census {
    pub loci: usize,
    pub of_two_alleles: usize,
    pub of_more: usize,
}

impl Census {
    fn of(panel: &Panel) -> Self {
        let count = |wanted: fn(usize) -> bool| panel.loci_with(wanted).len();
        Self { loci: panel.loci(), of_two_alleles: count(|n| n == 2), of_more: count(|n| n > 2) }
    }
}

impl Design {
    pub fn new(
        hierarchy: Hierarchy,
        root: Root,
        sampling: &Sampling,
        inbreeding: Option<f64>,
    ) -> Result<Self> {
        let (mut tiers, mut memberships, mut above) = (Vec::new(), Vec::new(), 1);
        for level in 0..hierarchy.depth() {
            if hierarchy.units(level) > above {
                memberships.push(Vec::new());
            }
            memberships.last_mut().into_iter().for_each(|last| *last = hierarchy.membership(level));
            tiers.push(memberships.len());
            above = hierarchy.units(level);
        }
        if inbreeding.is_some_and(|f| f > 0.0) && sampling.ploidy == 1 {
            return Err(Error::input("`inbreeding` does not apply to haploids."));
        }
        let (ploidy, pool_size) = (sampling.ploidy as f64, sampling.pool_sizes.clone());
        let model = Model {
            hierarchy: Hierarchy::from_memberships(&memberships)?,
            root,
            inbreeding,
            ploidy,
            pool_size,
            untied: false,
        };
        let robust = root == Root::Free;
        Ok(Self { hierarchy, tiers, model, method: Method::Auto, robust, census: None })
    }
}

/// The counts of some loci, as they were read.
pub struct Data {
    pub counts: AlleleCounts,
    pub sampling: Sampling,
    /// The genotypes, if some are of polyploids.
    pub polyploids: Option<Individuals>,
    pub linkage: Linkage,
    /// For the paper's models, the row of each locus's focal allele if it has one.
    pub focal: Vec<Option<usize>>,
}

pub struct Shard<'a> {
    design: &'a Design,
    sampling: Sampling,
    polyploids: Option<Individuals>,
    pub blocks: Blocks,
    whole: Panel,
    /// Where the model sees the loci otherwise than the F-statistics do.
    reduced: Option<Panel>,
    /// Those that the model sees with two alleles, in all the shards.
    all_two_allele_loci: usize,
}

impl<'a> Shard<'a> {
    pub fn new(
        Data { counts, sampling, polyploids, linkage, focal }: Data,
        design: &'a Design,
    ) -> Result<Self> {
        let blocks = Blocks::new(&counts, &linkage);
        if sampling.dominant.contains(&true) && sampling.ploidy != 2 {
            return Err(Error::input(
                "Dominant markers can be analysed in diploids and haploids only.",
            ));
        }
        let whole = Panel::new(counts, sampling.dominant.clone(), blocks.of_locus.clone());
        let Census { loci, of_two_alleles, of_more } =
            design.census.unwrap_or_else(|| Census::of(&whole));
        let (mut reduced, all_two_allele_loci) = if design.model.root != Root::Free {
            (Some(whole.collapse(|locus| focal[locus])), loci)
        } else if design.method != Method::Mcmc
            && of_more > MOST_SAMPLED_SITES
            && 10 * of_more <= loci
        {
            let variable = whole.select(&whole.loci_with(|alleles| alleles > 1));
            (Some(variable.collapse(|locus| variable.commonest(locus))), of_two_alleles + of_more)
        } else {
            (None, of_two_alleles)
        };
        if design.model.inbreeding == Some(0.0) && whole.counts.genotypes.is_some() {
            reduced.get_or_insert_with(|| whole.clone()).counts.genotypes = None;
        }
        Ok(Self { design, sampling, polyploids, blocks, whole, reduced, all_two_allele_loci })
    }

    pub fn panel(&self) -> &Panel {
        self.reduced.as_ref().unwrap_or(&self.whole)
    }

    pub fn reply(&self, request: &Message, monitor: &Monitor) -> Result<Message> {
        let [settings, values, spectrum, floors] = &request[..] else {
            return self.overview(request[0][[0, 0]] as usize, monitor);
        };
        let resolution = Resolution { step: settings[[0, 0]], copies: settings[[0, 1]] };
        let model = Model { untied: settings[[0, 2]] == 1.0, ..self.design.model.clone() };
        let parameters = Parameters {
            values: values.row(0).to_vec(),
            spectrum: std::array::from_fn(|at| spectrum[[0, at]]),
        };
        let scale = Scale { floors: floors.row(0).to_vec(), sharpest: 0.0 };
        let likelihood = Likelihood::new(&model, &parameters, resolution, Some(&scale));
        let (panel, mut sums) =
            (self.panel(), Evaluation::zeros(self.blocks.count, parameters.values.len()));
        let loci = panel.loci_with(|alleles| alleles == 2);
        monitor.begin(loci.len() as u64);
        for loci in DistinctSamples::chunks(&loci, &model, resolution)
            .collect::<Vec<_>>()
            .chunks(rayon::current_num_threads())
        {
            let evaluate = |loci: &&[usize]| {
                likelihood.evaluate(&DistinctSamples::new(panel, &model, loci), monitor)
            };
            for (rows, loci) in
                loci.par_iter().map(evaluate).collect::<Vec<_>>().into_iter().zip(loci)
            {
                for (row, &locus) in rows?.0.rows().into_iter().zip(*loci) {
                    sums.0.row_mut(panel.blocks[locus]).scaled_add(1.0, &row);
                }
                monitor.advance(loci.len() as u64)?;
            }
        }
        Ok(vec![sums.0])
    }

    /// Whether any variable locus was typed in two units of a tier that share their parent.
    fn compares(&self, tier: usize) -> bool {
        let (model, counts) = (&self.design.model, &self.whole.counts);
        let units = model.hierarchy.membership(tier - 1);
        (0..counts.loci()).filter(|&locus| counts.alleles(locus).len() > 1).any(|locus| {
            let mut typed_child = vec![None; model.parents(tier - 1).len()];
            let typed = counts
                .locus(locus)
                .sum_axis(Axis(0))
                .into_iter()
                .zip(&units)
                .filter(|(copies, _)| *copies > 0);
            typed.into_iter().any(|(_, &unit)| {
                *typed_child[model.parents(tier)[unit]].get_or_insert(unit) != unit
            })
        })
    }

    fn overview(&self, least_pilot: usize, monitor: &Monitor) -> Result<Message> {
        let (panel, stated) = (self.panel(), self.design.model.inbreeding.is_some());
        let components = BlockComponents::new(
            &self.whole.counts,
            &self.design.hierarchy,
            (&self.sampling, stated),
            self.polyploids.as_ref(),
            &self.blocks,
            monitor,
        )?;
        let [two_allele, others] = [|alleles| alleles == 2, |alleles| alleles > 2]
            .map(|wanted: fn(usize) -> bool| panel.loci_with(wanted));
        let collapsed = self.whole.loci_with(|alleles| alleles > 2).len() - others.len();
        let mut tallies =
            [self.whole.loci(), two_allele.len(), collapsed, self.blocks.linked.into()]
                .map(|tally| tally as f64)
                .to_vec();
        tallies.extend(sample_frequency_sums(&panel.counts, &two_allele));
        tallies.extend(
            (1..=self.design.model.population_tier()).map(|tier| f64::from(self.compares(tier))),
        );
        let mut message = vec![row(&tallies), components.sums, row(&components.sizes.to_vec())];
        // Every shard gives the same share, so that the pilot is an even sample of them all.
        let all = self.all_two_allele_loci;
        let pilot = take_share(&two_allele, least_pilot.max(all / PILOT_RATIO) as f64 / all as f64);
        let travelling = panel.select(&[pilot, others].concat());
        let facts = |(locus, fact): (usize, usize)| {
            [travelling.alleles(locus), travelling.dominant[locus].into(), travelling.blocks[locus]]
                [fact] as f64
        };
        message.push(Array2::from_shape_fn((travelling.loci(), 3), facts));
        message.extend(travelling.tables().iter().map(|table| table.mapv(f64::from)));
        Ok(message)
    }
}

fn row(values: &[f64]) -> Array2<f64> {
    aview1(values).insert_axis(Axis(0)).to_owned()
}

fn stack(parts: &[Message], number: usize) -> Array2<f64> {
    let views: Vec<ArrayView2<f64>> = parts.iter().map(|part| part[number].view()).collect();
    concatenate(Axis(0), &views).expect("the same columns")
}

/// What the engine must know of all the data.
pub struct Overview {
    pub loci: usize,
    pub two_allele_loci: usize,
    /// Loci of more alleles that count as two-allele ones.
    pub collapsed_loci: usize,
    pub linked: bool,
    /// Of the two-allele loci.
    pub sample_sums: FrequencySums,
    /// The first tier at which no locus compares two units.
    pub uncompared: Option<usize>,
    pub components: BlockComponents,
    /// Some or all of the two-allele loci.
    pub pilot: Panel,
    /// All loci of more alleles.
    pub others: Panel,
}

/// Every shard of the data.
pub struct Source<'a> {
    pub ask: &'a (dyn Fn(Message) -> Result<Vec<Message>> + Sync),
}

impl Source<'_> {
    /// The pilot has about `least_pilot` loci or more, or all of them.
    pub fn overview(&self, least_pilot: usize) -> Result<Overview> {
        let parts = (self.ask)(vec![arr2(&[[least_pilot as f64]])])?;
        let by_shard = stack(&parts, 0);
        let tallies = by_shard.sum_axis(Axis(0));
        let sizes = by_shard.column(0).dot(&stack(&parts, 2)) / tallies[0];
        let (mut panels, mut blocks_before) = (Vec::new(), 0);
        for part in &parts {
            let fact =
                |column: usize| part[3].column(column).into_iter().map(|&fact| fact as usize);
            let tables = part[4..].iter().map(|table| table.mapv(|count| count as u32)).collect();
            let (dominant, blocks) =
                (fact(1).map(|flag| flag == 1), fact(2).map(|block| blocks_before + block));
            panels.push(Panel::from_tables(
                tables,
                &fact(0).collect::<Vec<_>>(),
                dominant.collect(),
                blocks.collect(),
            ));
            blocks_before += part[1].nrows();
        }
        let panel = Panel::join(&panels.iter().collect::<Vec<_>>());
        Ok(Overview {
            loci: tallies[0] as usize,
            two_allele_loci: tallies[1] as usize,
            collapsed_loci: tallies[2] as usize,
            linked: tallies[3] > 0.0,
            sample_sums: Array1::from_iter(tallies.iter().copied().skip(4).take(4)),
            uncompared: tallies
                .iter()
                .skip(8)
                .position(|&shards| shards == 0.0)
                .map(|level| level + 1),
            components: BlockComponents { sums: stack(&parts, 1), sizes },
            pilot: panel.select(&panel.loci_with(|alleles| alleles == 2)),
            others: panel.select(&panel.loci_with(|alleles| alleles > 2)),
        })
    }

    /// The likelihood of all two-allele loci, by block.
    pub(super) fn evaluate(
        &self,
        model: &Model,
        parameters: &Parameters,
        resolution: Resolution,
        scale: &Scale,
    ) -> Result<Evaluation> {
        let settings = [resolution.step, resolution.copies, model.untied.into()];
        let request =
            [&settings[..], &parameters.values, &parameters.spectrum, &scale.floors].map(row);
        Ok(Evaluation(stack(&(self.ask)(request.to_vec())?, 0)))
    }
}

/// Runs `work` on counts in memory.
pub fn in_memory<T>(
    shard: &Shard,
    monitor: &Monitor,
    work: impl FnOnce(&Source) -> Result<T>,
) -> Result<T> {
    work(&Source { ask: &|request| Ok(vec![shard.reply(&request, monitor)?]) })
}
