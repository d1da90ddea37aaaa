//! The assignment of samples to populations, with what decides their ploidy.

use super::sex::{Haploid, Sex, without_chr};
use crate::counts::Groups;
use crate::{Error, Result};

/// The population of each sample, where a sample is an individual or a file's own population.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub populations: usize,
    /// `None` leaves a sample out.
    pub of_sample: Vec<Option<usize>>,
    /// The samples that are not left out, in the order of the result.
    pub kept: Vec<usize>,
    /// Whether `kept` is every sample, in order.
    pub keeps_all: bool,
    /// The populations and the sexes of the kept samples. Without `sexes` none is known.
    pub groups: Groups,
    pub sexes: Vec<Sex>,
    pub sex_chromosomes: Vec<(String, Haploid)>,
    /// Genotypes that take more bytes than this give way to their counts.
    pub most_bytes: usize,
}

impl Assignment {
    pub fn new(of_sample: Vec<Option<usize>>, populations: usize) -> Result<Self> {
        let kept: Vec<_> = (0..of_sample.len()).filter(|&at| of_sample[at].is_some()).collect();
        if kept.is_empty() {
            return Err(Error::input("No sample has a population."));
        }
        Ok(Self {
            groups: Groups::new(of_sample.iter().flatten().copied().collect(), populations)?,
            keeps_all: kept.len() == of_sample.len(),
            populations,
            of_sample,
            kept,
            sexes: Vec::new(),
            sex_chromosomes: Vec::new(),
            most_bytes: usize::MAX,
        })
    }

    /// The same assignment for a file whose samples are at `places` among these.
    pub(super) fn reordered(&self, places: &[usize]) -> Self {
        let mut own = vec![0; places.len()];
        places.iter().enumerate().for_each(|(sample, &place)| own[place] = sample);
        let kept: Vec<_> = self.kept.iter().map(|&place| own[place]).collect();
        Self {
            of_sample: places.iter().map(|&place| self.of_sample[place]).collect(),
            keeps_all: kept.iter().copied().eq(0..places.len()),
            kept,
            ..self.clone()
        }
    }

    pub(super) fn haploid_on(&self, chromosome: &[u8]) -> Option<Haploid> {
        let is_it = |name: &str| {
            let chromosome = std::str::from_utf8(chromosome).unwrap_or_default();
            without_chr(name).eq_ignore_ascii_case(without_chr(chromosome))
        };
        self.sex_chromosomes.iter().find(|(name, _)| is_it(name)).map(|pair| pair.1)
    }
}
