//! Backward migration: where the parent of a gene copy lived.

use ndarray::Array2;
use rand::RngExt;

use super::binomial::uniform;
use super::choice::{Choice, nonzero};
use super::island::Islands;
use super::linear::stochastic;
use crate::kernels::Stream;
use crate::{Error, Result};

#[derive(Debug)]
pub enum Migration {
    Islands(Islands),
    /// Entry (i, j) is the chance that a gene in population i came from j.
    Matrix(Array2<f64>),
}

impl Migration {
    pub fn from_islands(islands: Islands) -> Result<Self> {
        let Islands { regions, populations, m_within, m_among } = islands;
        let fits = |units: usize, rate: f64| rate == 0.0 && units == 1 || rate >= 0.0 && units > 1;
        if fits(regions, m_among) && fits(populations, m_within) && m_within + m_among < 1.0 + 1e-9
        {
            return Ok(Self::Islands(islands));
        }
        Err(Error::input("The migration rates do not fit the regions and populations."))
    }

    pub fn from_matrix(matrix: Array2<f64>) -> Result<Self> {
        stochastic(matrix, "migration").map(Self::Matrix)
    }

    pub fn populations(&self) -> usize {
        match self {
            Self::Islands(islands) => islands.regions * islands.populations,
            Self::Matrix(matrix) => matrix.nrows(),
        }
    }
}

/// Migration as it acts on frequencies, forward in time.
pub enum Mixer {
    Islands(Islands),
    Sparse(Vec<Vec<(usize, f64)>>),
    /// The transpose: one row for each source.
    Dense(Array2<f64>),
}

impl Mixer {
    pub fn new(migration: &Migration) -> Self {
        match migration {
            Migration::Islands(islands) => Self::Islands(*islands),
            Migration::Matrix(matrix) => {
                if 4 * matrix.iter().filter(|&&entry| entry > 0.0).count() > matrix.len() {
                    Self::Dense(matrix.t().as_standard_layout().into_owned())
                } else {
                    Self::Sparse(matrix.rows().into_iter().map(nonzero).collect())
                }
            }
        }
    }

    /// Writes one allele's frequencies after migration into `mixed`.
    pub fn mix(&self, frequencies: &[f64], mixed: &mut [f64]) {
        match self {
            Self::Islands(islands) => {
                let (neighbour, stranger) = islands.pair_rates();
                let resident = (1.0 - islands.m_within - islands.m_among).max(0.0);
                let total: f64 = frequencies.iter().sum();
                let regions = frequencies.chunks(islands.populations);
                for (region, mixed) in regions.zip(mixed.chunks_mut(islands.populations)) {
                    let regional: f64 = region.iter().sum();
                    let foreign = stranger * (total - regional).max(0.0);
                    for (own, mixed) in region.iter().zip(mixed) {
                        *mixed = resident * own + neighbour * (regional - own) + foreign;
                    }
                }
            }
            Self::Sparse(rows) => {
                for (row, mixed) in rows.iter().zip(mixed) {
                    *mixed = row.iter().map(|&(source, rate)| rate * frequencies[source]).sum();
                }
            }
            Self::Dense(sources) => {
                mixed.fill(0.0);
                let rates = sources.as_slice().expect("the layout is standard");
                for (rates, &frequency) in rates.chunks(mixed.len()).zip(frequencies) {
                    add_scaled(mixed, frequency, rates);
                }
            }
        }
    }
}

#[inline]
pub fn add_scaled(sums: &mut [f64], scale: f64, values: &[f64]) {
    if scale != 0.0 {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
    }
}

/// Migration as it acts on lineages, backward in time. Every lineage is offered a move with one
/// chance, that of the most open population; elsewhere some offers lead back home.
pub struct Mover {
    pub chance: f64,
    sources: Sources,
}

enum Sources {
    Islands(Islands),
    Rows(Vec<Choice>),
}

impl Mover {
    /// Keeps the wait for an offer finite where nothing migrates.
    const LEAST_CHANCE: f64 = 1e-12;

    pub fn new(migration: &Migration) -> Self {
        match migration {
            Migration::Islands(islands) => Self {
                chance: (islands.m_within + islands.m_among).clamp(Self::LEAST_CHANCE, 1.0),
                sources: Sources::Islands(*islands),
            },
            Migration::Matrix(matrix) => {
                let mut offers = matrix.clone();
                offers.diag_mut().fill(0.0);
                let open = offers.sum_axis(ndarray::Axis(1));
                let chance = open.fold(Self::LEAST_CHANCE, |most, &rate| most.max(rate));
                offers.diag_mut().assign(&(chance - open));
                let choice = |row| Choice::new(row).expect("each row sums to the chance");
                let rows = offers.rows().into_iter().map(choice).collect();
                Self { chance: chance.min(1.0), sources: Sources::Rows(rows) }
            }
        }
    }

    /// Where an offer takes a lineage of population `home`.
    #[inline]
    pub fn source(&self, home: usize, rng: &mut Stream) -> usize {
        match &self.sources {
            Sources::Rows(rows) => rows[home].draw(rng),
            Sources::Islands(islands) => {
                let (home, size) = (home as u32, islands.populations as u32);
                let first = home - home % size;
                let offer = uniform(rng) * self.chance;
                let source = if offer < islands.m_within {
                    let other = first + rng.random_range(0..size - 1);
                    other + u32::from(other >= home)
                } else if offer < islands.m_within + islands.m_among {
                    let other = rng.random_range(0..(islands.regions as u32 - 1) * size);
                    other + size * u32::from(other >= first)
                } else {
                    home
                };
                source as usize
            }
        }
    }
}
