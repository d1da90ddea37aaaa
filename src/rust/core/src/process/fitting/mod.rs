//! From data back to the process: migration rates, and isolation by distance.

mod coalescent;
mod distance;
mod expected;
mod fit;
mod linearised;
mod metric;
mod network;
mod observed;
mod prior;
mod propagator;
mod rates;
mod skew;
mod spectrum;

#[cfg(test)]
mod tests;

pub use distance::{Regression, regress_on_distance};
pub use expected::Markers;
pub use fit::{Fit, Settings, fit_migration};
pub use network::Layout;
pub use skew::LogEstimate;
