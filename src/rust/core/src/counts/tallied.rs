//! A whole data set: its genotypes, where they are kept, and their counts.

use super::calls::Calls;
use super::groups::Groups;
use super::table::AlleleCounts;
use super::tally::Tally;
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
        calls.compact();
        calls.tally(groups, &mut tally, monitor)?;
        let ploidies = tally.ploidies().to_vec();
        let counts = tally.finish()?;
        let mut bits = vec![0; counts.populations()];
        for row in counts.copies().to_slice().expect("whole rows").chunks(bits.len().max(1)) {
            bits.iter_mut().zip(row).for_each(|(bits, copies)| *bits |= copies);
        }
        if bits.iter().any(|&bits| bits > i32::MAX as u32) {
            return Err(Error::limit("A count is above 2,147,483,647, the largest that R holds."));
        }
        Ok(Self { counts, calls, ploidies, sampled: bits.iter().map(|&bits| bits > 0).collect() })
    }
}
