//! Simulated studies and trajectories. Each locus has its own random stream.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::forward::{Forward, Locus};
use super::genealogy::Backward;
use super::model::Model;
use crate::kernels::{Stream, stream};
use crate::{Error, Monitor, Result};

/// The most gene copies whose genealogy is traced; each takes some 60 bytes.
const MOST_LINEAGES: usize = 10_000_000;
/// The most binomial draws in the run-in of one locus.
const LONGEST_RUN_IN: f64 = 1e10;
/// The most fixed loci that are thrown away in a row.
const MOST_REJECTIONS: usize = 1_000_000;

/// Counts at independent stationary loci, in `sample` gene copies from each population: one row
/// for each allele of each locus. With `variable`, loci are drawn until the sample has two alleles.
pub fn sample_loci(
    model: &Model,
    sample: &[usize],
    loci: usize,
    variable: bool,
    seed: u64,
    monitor: &Monitor,
) -> Result<Array2<u32>> {
    let (populations, total) = (model.populations(), sample.iter().sum::<usize>());
    if sample.len() != populations {
        return Err(Error::input("Every population needs a sample size."));
    }
    if total > MOST_LINEAGES {
        return Err(Error::limit("The sample is too large.")
            .at(format!("It has {total} gene copies; the limit is {MOST_LINEAGES}.")));
    }
    let backward = Backward::new(model, monitor)?;
    let mut counts = Array2::zeros((loci * model.alleles(), populations));
    let cells = counts.as_slice_mut().expect("the layout is standard");
    let is_variable = |counts: &[u32]| {
        counts.chunks(populations).all(|allele| (allele.iter().sum::<u32>() as usize) < total)
    };
    monitor.begin(loci as u64);
    cells.par_chunks_mut(model.alleles() * populations).enumerate().try_for_each_init(
        || backward.genealogy(),
        |genealogy, (locus, counts)| {
            let mut rng = stream(seed, &[locus as u64]);
            for _ in 0..MOST_REJECTIONS {
                genealogy.draw(Some(sample), counts, &mut rng, monitor)?;
                if !variable || is_variable(counts) {
                    return monitor.advance(1);
                }
            }
            Err(Error::limit("A million loci in a row had one allele in the sample.").hint(
                "Raise the mutation rate; while variable loci are rare it hardly changes them.",
            ))
        },
    )?;
    Ok(counts)
}

/// Starts whole populations in the stationary state, by the cheaper of two ways: their genealogy,
/// or a run-in so long that mutation erases the start to rounding.
pub struct Starter<'a> {
    model: &'a Model,
    copies: Vec<usize>,
    forward: Forward,
    backward: Backward,
    traced: bool,
}

impl<'a> Starter<'a> {
    pub fn new(model: &'a Model, monitor: &Monitor) -> Result<Self> {
        let backward = Backward::new(model, monitor)?;
        let copies = model.whole_copies();
        let lineages: f64 = copies.iter().map(|&copies| copies as f64).sum();
        let run_in = backward.horizon as f64 * (model.populations() * (model.alleles() - 1)) as f64;
        let traced = lineages <= MOST_LINEAGES as f64 && 4.0 * lineages < run_in;
        if !traced && run_in > LONGEST_RUN_IN {
            return Err(Error::limit("The populations are too large to bring to stationarity.")
                .at(format!(
                    "They hold {lineages} gene copies; with rare mutation the limit is 1e7."
                ))
                .hint(
                    "Sizes ten times smaller with rates ten times higher behave much the same.",
                ));
        }
        Ok(Self { model, copies, forward: Forward::new(model), backward, traced })
    }

    /// About how many generations forward cost as much as one start.
    pub fn cost(&self) -> u64 {
        if !self.traced {
            return self.backward.horizon;
        }
        (4 * self.copies.iter().sum::<usize>() / (self.copies.len() * (self.model.alleles() - 1)))
            as u64
    }

    pub fn start(&self, rng: &mut Stream, monitor: &Monitor) -> Result<Locus<'_>> {
        let (copies, mutation) = (&self.copies, &self.model.mutation);
        if !self.traced {
            let everywhere = |&mean| std::iter::repeat_n(mean, copies.len());
            let mut locus =
                self.forward.locus(mutation.stationary().iter().flat_map(everywhere).collect());
            locus.run(self.backward.horizon, rng, monitor)?;
            return Ok(locus);
        }
        let mut counts = vec![0; self.model.alleles() * copies.len()];
        self.backward.genealogy().draw(None, &mut counts, rng, monitor)?;
        let frequency = |(&count, &copies): (&u32, &usize)| f64::from(count) / copies as f64;
        Ok(self.forward.locus(counts.iter().zip(copies.iter().cycle()).map(frequency).collect()))
    }
}

pub struct Recording {
    pub loci: usize,
    /// The generations to record, in rising order.
    pub times: Vec<u64>,
    /// Populations × alleles at generation 0; `None` for the stationary state.
    pub start: Option<Array2<f64>>,
}

/// Frequencies by locus, recorded time, allele and population; the last varies fastest.
pub fn trajectories(
    model: &Model,
    recording: &Recording,
    seed: u64,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    enum Origin<'a> {
        Given(Box<Forward>, Vec<f64>),
        Stationary(Box<Starter<'a>>),
    }
    let Recording { loci, times, start } = recording;
    let origin = match start {
        Some(start) if start.dim() != (model.populations(), model.alleles()) => {
            return Err(Error::input("The start needs every allele in every population."));
        }
        Some(start) => Origin::Given(
            Box::new(Forward::new(model)),
            start.axis_iter(Axis(1)).flatten().copied().collect(),
        ),
        None => Origin::Stationary(Box::new(Starter::new(model, monitor)?)),
    };
    let cells = model.alleles() * model.populations();
    let mut records = vec![0.0; loci * times.len() * cells];
    monitor.begin((loci * times.len()) as u64);
    records.par_chunks_mut(times.len() * cells).enumerate().try_for_each(|(index, records)| {
        let mut rng = stream(seed, &[index as u64]);
        let mut locus = match &origin {
            Origin::Given(forward, frequencies) => forward.locus(frequencies.clone()),
            Origin::Stationary(starter) => starter.start(&mut rng, monitor)?,
        };
        let mut now = 0;
        for (&time, record) in times.iter().zip(records.chunks_mut(cells)) {
            locus.run(time.saturating_sub(now), &mut rng, monitor)?;
            record.copy_from_slice(locus.frequencies());
            now = time;
            monitor.advance(1)?;
        }
        Ok(())
    })?;
    Ok(records)
}
