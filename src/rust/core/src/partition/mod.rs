//! The posterior over partitions of the sampled populations.
//!
//! A partition's weight is a product over its groups, or a sum of such products. So the exact
//! recursion, the sampler and the search serve both the published model and the drift model.

mod baps;
mod cluster_move;
mod convergence;
mod design_effect;
mod detection;
mod distances;
mod divergence;
mod drift;
mod drift_mixture;
mod estimates;
mod exact;
mod exact_mixture;
mod fit;
mod frequencies;
mod gst;
mod gst_moments;
mod labels;
mod local_scale;
mod locus_terms;
mod memory;
mod mixture;
mod moves;
mod overdispersion;
mod pair_sums;
mod polyploids;
mod posterior;
mod prior;
mod sampled_counts;
mod sampler;
mod search;
mod state;
mod support;
mod target;
#[cfg(test)]
mod tests;
mod ward;

pub use convergence::{Convergence, Shortfall, Stopping};
pub use divergence::divergence;
pub use fit::{DriftRecord, Fit, Method, Model, Outcome, Settings, fit};
pub use frequencies::GroupFrequencies;
pub use gst::gst_draws;
pub use gst_moments::gst_by_moments;
pub use labels::Labels;
pub use moves::Moves;
pub use polyploids::Polyploids;
pub use posterior::{Partition, Posterior};
pub use prior::PartitionPrior;
pub use sampled_counts::{Design, SampledCounts};
pub use support::locus_support;
