//! F_ST among the populations in windows along the genome, as ratios of sums over their loci.

use rayon::prelude::*;

use super::blocks::Place;
use super::components::VarianceComponents;
use super::survey::{Survey, Units};
use crate::{Error, Monitor, Result};

const MOST_WINDOWS: usize = 10_000_000;

#[derive(Clone, Copy, Debug)]
pub struct WindowSettings {
    pub size: f64,
    pub step: f64,
    /// Hudson's estimator in place of Weir and Cockerham's.
    pub hudson: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub chromosome: u32,
    /// The first position; windows start at 1, 1 + step and so on.
    pub start: f64,
    /// The loci that vary among the compared samples.
    pub loci: usize,
    pub estimate: f64,
}

/// H_B − H_W and H_B, averaged over all pairs of the units that have an H_W.
fn hudson_terms(units: &Units) -> [f64; 2] {
    let Some(between) = units.between(0) else { return [0.0; 2] };
    let within = units.within.iter().sum::<f64>() / units.known.iter().sum::<f64>();
    [between - within, between - within + units.dominance * within]
}

/// The windows that hold an informative locus, in the order of the chromosomes' numbers, and the
/// estimate from all of those loci. The survey must have a single level.
pub fn window_estimates(
    survey: &Survey,
    places: &[Option<Place>],
    settings: WindowSettings,
    monitor: &Monitor,
) -> Result<(Vec<Window>, f64)> {
    let placed: Vec<_> = (0..places.len()).filter_map(|at| Some((at, places[at]?))).collect();
    monitor.begin(placed.len() as u64);
    let anova = survey.anova();
    let terms_of = |loci: &[(usize, Place)]| {
        let (mut reader, mut anova) = (survey.reader(), anova.clone());
        let terms = |&(locus, place): &(usize, Place)| {
            if settings.hudson {
                return (place, hudson_terms(reader.comparable(locus, 0)));
            }
            let mut components = VarianceComponents::zero(1);
            anova.add_locus(locus, &mut components);
            (place, [components.among[0], components.total[0]])
        };
        monitor.advance(loci.len() as u64)?;
        Ok(loci.iter().map(terms).filter(|(_, terms)| terms[1].abs() > 1e-12).collect::<Vec<_>>())
    };
    let mut loci = placed.par_chunks(1024).map(terms_of).collect::<Result<Vec<_>>>()?.concat();
    loci.sort_by(|(a, _), (b, _)| {
        a.chromosome.cmp(&b.chromosome).then(a.position.total_cmp(&b.position))
    });

    let (mut windows, mut all) = (Vec::new(), [0.0; 2]);
    for loci in loci.chunk_by(|(a, _), (b, _)| a.chromosome == b.chromosome) {
        let mut before = vec![[0.0; 2]];
        for (locus, (_, terms)) in loci.iter().enumerate() {
            before.push([before[locus][0] + terms[0], before[locus][1] + terms[1]]);
        }
        all = [all[0] + before[loci.len()][0], all[1] + before[loci.len()][1]];
        let first_from = |position: f64| loci.partition_point(|(at, _)| at.position < position);
        let mut number = 0.0_f64;
        while let Some((next, _)) = loci.get(first_from(1.0 + number * settings.step)) {
            // The first window that reaches the next locus.
            number =
                number.max(((next.position - 1.0 - settings.size) / settings.step).floor() + 1.0);
            let start = 1.0 + number * settings.step;
            let (from, to) = (first_from(start), first_from(start + settings.size));
            if to > from {
                let [among, total] = [0, 1].map(|term| before[to][term] - before[from][term]);
                let chromosome = next.chromosome;
                windows.push(Window {
                    chromosome,
                    start,
                    loci: to - from,
                    estimate: among / total,
                });
            }
            if windows.len() > MOST_WINDOWS {
                return Err(Error::limit("There may be at most 10,000,000 windows.")
                    .hint("Give a longer `step`."));
            }
            number += 1.0;
        }
    }
    Ok((windows, all[0] / all[1]))
}
