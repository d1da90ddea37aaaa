//! Migration, mutation and drift: stationary moments and simulation.

mod binomial;
mod choice;
pub mod fitting;
mod forward;
mod genealogy;
mod gmres;
mod island;
mod linear;
mod migration;
mod model;
mod modes;
mod moments;
mod mutation;
mod simulate;
mod stein;
mod theta;

#[cfg(test)]
mod tests;

pub use island::{Identity, Islands};
pub use migration::Migration;
pub use model::Model;
pub use moments::{Moments, Term, stationary_moments};
pub use mutation::Mutation;
pub use simulate::{Recording, sample_loci, trajectories};
pub use theta::{ThetaEstimate, simulate_theta};
