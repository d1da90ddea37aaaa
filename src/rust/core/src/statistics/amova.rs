//! The table of an analysis of molecular variance, locus by locus, with alleles equally distant.

use super::components::VarianceComponents;
use super::survey::Survey;
use crate::{Monitor, Result};

pub struct Amova {
    /// Among the units of each level, then within populations, then the part of that which lies
    /// within diploid individuals.
    pub squares: Vec<f64>,
    pub components: VarianceComponents,
    /// Each population's most individuals that are typed at a locus.
    pub most_typed: Vec<f64>,
}

pub fn amova(survey: &Survey, monitor: &Monitor) -> Result<Amova> {
    let (counts, hierarchy) = (&survey.counts, &survey.hierarchy);
    let depth = hierarchy.depth();
    let mut table = Amova {
        squares: vec![0.0; depth + 2],
        components: VarianceComponents::zero(depth),
        most_typed: vec![0.0; counts.populations()],
    };
    let root = vec![0; counts.populations()];
    let memberships: Vec<_> =
        [root].into_iter().chain((0..depth).map(|at| hierarchy.membership(at))).collect();
    let (mut anova, mut reader) = (survey.anova(), survey.reader());
    let [mut sizes, mut carriers] = [0; 2].map(|_| vec![0.0; counts.populations()]);
    for locus in 0..counts.loci() {
        anova.add_locus(locus, &mut table.components);
        let populations = reader.populations(locus);
        for (level, membership) in memberships.iter().enumerate() {
            // The sum of squares within the level's units: n − Σ y²/n.
            sizes.fill(0.0);
            membership.iter().zip(&populations.copies).for_each(|(&unit, n)| sizes[unit] += n);
            let mut within: f64 = sizes.iter().sum();
            for allele in counts.locus(locus).rows() {
                carriers.fill(0.0);
                membership
                    .iter()
                    .zip(allele)
                    .for_each(|(&unit, &y)| carriers[unit] += f64::from(y));
                within -= carriers.iter().zip(&sizes).map(|(y, n)| y * y / n.max(1.0)).sum::<f64>();
            }
            table.squares[level] += within;
            if level > 0 {
                table.squares[level - 1] -= within;
            }
        }
        for (population, most) in table.most_typed.iter_mut().enumerate() {
            *most = most.max(survey.typed(locus, populations, population));
            table.squares[depth + 1] +=
                populations.observed[population] * populations.observed_pairs[population] / 2.0;
        }
        monitor.check()?;
    }
    Ok(table)
}
