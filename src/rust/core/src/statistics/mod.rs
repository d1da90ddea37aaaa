//! Sums that need no model, and their uncertainty over blocks of linked loci.

pub mod amova;
pub mod blocks;
pub mod components;
pub mod diversity;
pub mod f_statistics;
pub mod genotypes;
pub mod pair_sums;
pub mod pair_table;
pub mod pairs;
pub mod permutation;
pub mod quality;
pub mod spread;
pub mod survey;
pub mod windows;
