//! Allele counts, genotype tallies and the hierarchy of populations.

pub mod calls;
mod groups;
mod hierarchy;
mod labels;
mod memory;
mod selection;
mod table;
mod tallied;
pub mod tally;

pub use calls::Calls;
pub use groups::Groups;
pub use hierarchy::Hierarchy;
pub use labels::{NaturalSorter, Numbering, natural_order, place_in_name, tag_in_name};
pub(crate) use memory::reserve_mapped;
pub use selection::Selection;
pub use table::{AlleleCounts, Genotypes, Heterozygote, Table};
pub use tallied::Tallied;
