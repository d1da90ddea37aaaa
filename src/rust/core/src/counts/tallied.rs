//! A whole data set: its genotypes, where they are kept, and their counts.

use super::calls::Calls;
use super::groups::Groups;
use super::table::AlleleCounts;
use super::tally::{MAX_PLOIDY, Tally};
use crate::{Error, Monitor, Result};

pub struct Tallied {
    pub counts: AlleleCounts,
    /// The rows lie end to end. There are none where only counts are kept.
    pub calls: Calls,
    /// The ploidies of the calls, in rising order.
    pub ploidies: Vec<usize>,
    /// Whether each population has any gene copy.
    pub sampled: Vec<bool>,
}

impl Tallied {
    /// Adds the counts of `calls` to `tally`. A reader leaves one of the two empty.
    pub fn new(
        mut calls: Calls,
        mut tally: Tally,
        groups: &Groups,
        monitor: &Monitor,
    ) -> Result<Self> {
        let may_overflow = !tally.alleles_per_locus().is_empty()
            || calls.individuals() > i32::MAX as usize / MAX_PLOIDY;
        calls.compact();
        calls.tally(groups, &mut tally, monitor)?;
        let ploidies = tally.ploidies().to_vec();
        let counts = tally.finish()?;
        let copies = counts.copies();
        if may_overflow && copies.fold(0, |bits, copies| bits | copies) > i32::MAX as u32 {
            return Err(Error::limit("A count is above 2,147,483,647, the largest that R holds."));
        }
        let mut sampled = vec![false; counts.populations()];
        for row in copies.rows() {
            sampled.iter_mut().zip(row).for_each(|(sampled, &copies)| *sampled |= copies > 0);
            if !sampled.contains(&false) {
                break;
            }
        }
        Ok(Self { counts, calls, ploidies, sampled })
    }
}
