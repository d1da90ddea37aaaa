//! The likelihood of two-allele loci, with every frequency integrated out on a grid.
//!
//! A unit's likelihood over the grid is a product of table rows, one for each of its samples.
//! Passing it to the parent is a product with the matrix of Beta transitions.

mod grid;
mod individuals;
mod likelihood;
mod table;
mod terms;
#[cfg(test)]
mod tests;
mod transitions;

pub use likelihood::{Evaluation, Likelihood};
pub use terms::DistinctSamples;
pub use transitions::Resolution;
