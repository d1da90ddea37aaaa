//! How the gene copies of polyploids depend on each other, from their genotypes.

use ndarray::{Array2, aview1};

use crate::statistics::survey::Survey;
use crate::{Monitor, Result};

pub struct Polyploids {
    /// For each population, the called copies in a gene copy's individual, on average.
    pub ploidies: Vec<f64>,
    /// Populations × 2: the pairs of copies within individuals that differ, and those that would
    /// under random mating.
    pub heterozygotes: Array2<f64>,
}

impl Polyploids {
    pub fn new(survey: &Survey, monitor: &Monitor) -> Result<Self> {
        let (mut sums, mut reader) =
            (Array2::<f64>::zeros((survey.counts.populations(), 4)), survey.reader());
        for locus in (0..survey.counts.loci()).filter(|&locus| !survey.is_dominant(locus)) {
            monitor.check()?;
            let units = reader.populations(locus);
            for (at, mut sums) in sums.rows_mut().into_iter().enumerate() {
                let (pairs, copies) = (units.observed_pairs[at], units.copies[at]);
                let compared = units.known[at] * pairs / 2.0;
                let [observed, expected] =
                    [units.observed[at], units.within[at]].map(|share| share * compared);
                sums += &aview1(&[observed, expected, pairs, copies]);
            }
        }
        let ploidies =
            sums.rows().into_iter().map(|sums| 1.0 + sums[2] / sums[3].max(1.0)).collect();
        Ok(Self { ploidies, heterozygotes: sums.slice(ndarray::s![.., ..2]).to_owned() })
    }
}
