//! Checks of individuals, loci and pairs of individuals, before any analysis.

mod assignment;
mod distances;
mod hardy_weinberg;
mod heterozygosity;
mod loci;
mod missing;
mod order;
mod panel;
mod relatives;

pub use heterozygosity::Heterozygosity;
pub use loci::{LociCheck, LocusCheck, LocusMeasures, check_loci, measure_loci};
pub use relatives::{Kinship, RelatedPair};

use distances::Distances;
use missing::missing_limit;
use panel::{Frequencies, Panel};
use relatives::PairJudge;

use super::genotypes::{CallSums, Individuals};
use crate::{Monitor, Result};

/// Individuals are compared at so many loci, which give relatedness to about 0.01.
const PANEL_LOCI: usize = 10_000;

/// Enough loci to tell a clone at a glance.
const GLANCED_LOCI: usize = 300;

const LISTED_PAIRS: usize = 1_000_000;

pub struct IndividualsCheck {
    pub sums: Vec<CallSums>,
    /// Each individual's share of untyped loci, and the largest that is no problem.
    pub missing: Vec<f64>,
    pub missing_limit: f64,
    pub heterozygosity: Vec<Heterozygosity>,
    pub better_population: Vec<Option<usize>>,
    pub pairs: Vec<RelatedPair>,
    /// Each individual's clone, numbered by its first member.
    pub clones: Vec<usize>,
    pub compared_loci: usize,
}

/// Each individual's share of the `loci` at which it is not typed.
pub fn missing_shares(sums: &[CallSums], loci: usize) -> Vec<f64> {
    sums.iter().map(|sums| (loci as f64 - sums.typed) / loci as f64).collect()
}

/// `with_pairs` is whether to compare every pair of individuals.
pub fn check_individuals(
    individuals: &Individuals,
    loci: &LociCheck,
    with_pairs: bool,
    monitor: &Monitor,
) -> Result<IndividualsCheck> {
    // Paralogs would make everyone look alike.
    let is_sound =
        |&locus: &usize| loci.measures[locus].minor_copies > 0.0 && !loci.loci[locus].has_excess();
    let sound: Vec<_> = (0..loci.loci.len()).filter(is_sound).collect();
    let panel = Panel::new(individuals, loci.inbreeding.len(), &sound, PANEL_LOCI);
    let distances = (with_pairs && panel.loci() > 0)
        .then(|| Distances::new(&panel, true, monitor))
        .transpose()?;
    let counted = match &distances {
        Some(distances) => relatives::first_of_their_kind(&panel, distances),
        None => vec![true; individuals.count()],
    };
    let frequencies = Frequencies::new(&panel, &counted);
    let pairs = distances.map(|distances| {
        PairJudge::new(&panel, &distances, &frequencies, &counted, &loci.inbreeding)
            .closest(LISTED_PAIRS, monitor)
    });
    let pairs = pairs.transpose()?.unwrap_or_default();
    let sums = individuals.call_sums(monitor)?;
    let missing = missing_shares(&sums, loci.loci.len());
    Ok(IndividualsCheck {
        missing_limit: missing_limit(&missing, loci.loci.len() as f64),
        missing,
        sums,
        heterozygosity: heterozygosity::check_heterozygosity(&panel, &frequencies),
        better_population: assignment::better_populations(&panel, &frequencies, &counted, monitor)?,
        clones: relatives::clones(individuals.count(), &pairs),
        pairs,
        compared_loci: panel.loci(),
    })
}

/// A quick count of the individuals that repeat another's genotype within their population.
pub fn count_repeats(
    individuals: &Individuals,
    populations: usize,
    monitor: &Monitor,
) -> Result<usize> {
    let calls = &individuals.calls;
    let loci: Vec<_> = (0..calls.loci()).filter(|&locus| calls.alleles(locus) > 1).collect();
    if loci.is_empty() {
        return Ok(0);
    }
    let panel = Panel::new(individuals, populations, &loci, GLANCED_LOCI);
    let distances = Distances::new(&panel, false, monitor)?;
    let counted = relatives::first_of_their_kind(&panel, &distances);
    let frequencies = Frequencies::new(&panel, &counted);
    let heterozygosity = heterozygosity::check_heterozygosity(&panel, &frequencies);
    let inbreeding = |members: &Vec<usize>| {
        order::median(members.iter().map(|&at| heterozygosity[at].inbreeding)).max(0.0)
    };
    let inbreeding: Vec<_> = panel.members.iter().map(inbreeding).collect();
    Ok(PairJudge::new(&panel, &distances, &frequencies, &counted, &inbreeding).repeats())
}
