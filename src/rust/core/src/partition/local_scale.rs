//! Measures the members of a large cluster again, on the scale of their own allele frequencies.
//!
//! An allele that is rare overall but common in one cluster has too much weight there. Among many
//! samples, those that have more of it by chance would then pass for a group.

use super::distances::{Distances, UNINFORMED};
use super::labels::members_of;
use super::prior::SMALL_STUDY;
use super::sampled_counts::SampledCounts;
use super::ward::clusters;
use crate::{Monitor, Result};

/// The log likelihood ratio that parts two clusters, given the log of the ways to divide their
/// members. It is high enough that one allele with a dozen times its due weight parts none.
fn beyond_doubt(ln_ways: f64) -> f64 {
    10.0 + 6.0 * ln_ways
}

/// `linkage` is the factor by which the dimensions of `distances` have been divided.
pub(super) fn rescale_large_clusters(
    distances: &mut Distances,
    samples: &SampledCounts,
    loci: &[usize],
    linkage: f64,
    monitor: &Monitor,
) -> Result<()> {
    let populations = samples.populations();
    for members in members_of(&clusters(distances, beyond_doubt, monitor)?) {
        if members.len() <= SMALL_STUDY || members.len() == populations {
            continue;
        }
        let local = Distances::new(&samples.of_populations(&members)?, loci, monitor, monitor)?;
        if local.variances.contains(&UNINFORMED) {
            continue;
        }
        // In the dimensions of the whole, each distance keeps its standard error.
        let scale = (distances.dimensions * linkage / local.dimensions).sqrt();
        for (&one, variance) in members.iter().zip(&local.variances) {
            let rise = variance * scale - distances.variances[one];
            distances.variances[one] += rise;
            distances.squared.row_mut(one).mapv_inplace(|squared| squared + rise);
            distances.squared.column_mut(one).mapv_inplace(|squared| squared + rise);
        }
        for ((one, other), squared) in local.squared.indexed_iter() {
            let added = (scale - 1.0) * (local.variances[one] + local.variances[other]);
            distances.squared[(members[one], members[other])] =
                if one == other { 0.0 } else { squared + added };
        }
    }
    Ok(())
}
