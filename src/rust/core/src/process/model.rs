//! The model that is solved and simulated.

use super::migration::Migration;
use super::mutation::Mutation;
use crate::{Error, Result};

/// A Wright–Fisher model: in each generation every gene copy picks a source population, picks a
/// parent there, and may mutate.
#[derive(Debug)]
pub struct Model {
    pub(super) migration: Migration,
    /// Gene copies (2N for diploids) in each population, or one number for all islands. The moments
    /// hold for effective sizes that are not whole.
    pub(super) copies: Vec<f64>,
    pub(super) mutation: Mutation,
}

impl Model {
    pub fn new(migration: Migration, copies: Vec<f64>, mutation: Mutation) -> Result<Self> {
        let sizes = match &migration {
            Migration::Islands(_) => 1,
            Migration::Matrix(matrix) => matrix.nrows(),
        };
        if copies.len() != sizes || !copies.iter().all(|size| (2.0..1e15).contains(size)) {
            return Err(Error::input("Every population needs a size of at least two gene copies."));
        }
        Ok(Self { migration, copies, mutation })
    }

    pub(super) fn populations(&self) -> usize {
        self.migration.populations()
    }

    pub(super) fn alleles(&self) -> usize {
        self.mutation.stationary().len()
    }

    /// Each population's gene copies, as a simulation needs them.
    pub(super) fn whole_copies(&self) -> Vec<usize> {
        let sizes = self.copies.iter().cycle().take(self.populations());
        sizes.map(|copies| copies.round() as usize).collect()
    }
}
