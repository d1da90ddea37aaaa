//! The two steps of every reader: it names its samples, and then counts them by population.

use encoding_rs::Encoding;

use super::assignment::Assignment;
use super::counted::Counted;
use super::sex::Haploid;
use crate::{Monitor, Result};

/// What a file cannot tell. `None` leaves it to the format's custom or to the file's evidence.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub encoding: Option<&'static Encoding>,
    pub ploidy: Option<usize>,
    /// The codes of a missing allele.
    pub missing: Option<Vec<String>>,
    /// Whether `missing` lists all the codes, instead of adding to the usual ones. A blank count is
    /// then zero.
    pub missing_is_complete: bool,
    /// The codes of an absent and of a present band, if the markers are dominant.
    pub dominant: Option<[String; 2]>,
    /// Whether the user said that the markers are not dominant.
    pub codominant: bool,
    /// STRUCTURE's ONEROWPERIND, LABEL and POPDATA, and its other columns before the first locus.
    pub one_row: Option<bool>,
    pub id_column: Option<bool>,
    pub population_column: Option<bool>,
    pub extra_columns: Option<usize>,
    /// Whether to leave out the VCF records that failed a filter.
    pub pass_only: bool,
    /// The least DP and GQ of a call that counts.
    pub min_depth: Option<f64>,
    pub min_quality: Option<f64>,
    /// Whether the user named the sex chromosomes, so that a reader need not find them.
    pub names_sex_chromosomes: bool,
    /// Whether the samples are pools, whose reads are counted.
    pub pooled: bool,
    pub table: TableOptions,
}

/// What the user said of a table.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    pub layout: Option<String>,
    /// The names in the formula of strata.
    pub levels: Vec<String>,
    /// The headings of the columns of `locus`, `allele`, `count`, `total` and `individual`.
    pub roles: Vec<(String, String)>,
    pub columns: Option<Vec<String>>,
    pub digits: Option<usize>,
    /// Every name in the population map, if there is one.
    pub mapped: Option<Vec<String>>,
    /// The headings of columns that are not loci.
    pub ignore: Vec<String>,
    /// The locus and the allele of each last column, where an object lists them.
    pub alleles: Option<Vec<(String, String)>>,
}

/// The samples of a file. Each list has an entry for every sample, or is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    pub individuals: Vec<String>,
    pub populations: Vec<String>,
    pub regions: Vec<String>,
    /// Whatever else the file says of each sample, by heading. A table's strata are among these.
    pub columns: Vec<(String, Vec<String>)>,
    /// For a table, how a message points to each sample.
    pub rows: Vec<String>,
    /// Whether each sample is one individual, whose genotypes are known.
    pub are_individuals: bool,
    /// The gene copies in each pool.
    pub pool_copies: Vec<f64>,
    pub sex_chromosomes: Vec<(String, Haploid)>,
    /// The layout that was seen, as the headings and lines of the audit.
    pub layout: Vec<(&'static str, String)>,
    /// The headings of the columns that are neither labels of samples nor loci.
    pub unused: Vec<String>,
    /// What the reader assumed, in sentences for the user.
    pub notes: Vec<String>,
}

impl Samples {
    pub(super) fn of_populations(populations: Vec<String>) -> Self {
        Self { populations, ..Self::default() }
    }

    pub(super) fn of_individuals(individuals: Vec<String>) -> Self {
        Self { individuals, are_individuals: true, ..Self::default() }
    }

    pub fn count(&self) -> usize {
        self.individuals.len().max(self.populations.len()).max(self.rows.len())
    }
}

/// The second step of reading one file.
pub(super) type Counter = Box<dyn Fn(&Assignment, &Monitor) -> Result<Counted> + Send>;

pub(super) type Opened = (Samples, Counter);
