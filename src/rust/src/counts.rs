//! R's `allele_counts` as the core's, and R's entry to what is computed straight from them.

use extendr_api::prelude::*;
use fstbayes_core::counts::{
    AlleleCounts, Genotypes, Heterozygote, Hierarchy, Numbering, natural_order,
};
use fstbayes_core::statistics::components::Sampling;
use fstbayes_core::{Error, Result};

use crate::altrep::{collect_garbage_if_due, share_table};
use crate::convert::Fields;
use crate::job::guard;

/// The tables of an `allele_counts` object. They are copied only if R made them or read them back.
pub fn counts_from_r(object: &Fields) -> Result<AlleleCounts> {
    let alleles_per_locus = object.list("loci")?.sizes("alleles")?;
    let mut counts = AlleleCounts::new(object.count_table("counts")?, &alleles_per_locus)?;
    if let Some(genotypes) = object.optional("genotypes", Fields::list)? {
        let genotypes = genotypes_from_r(&genotypes)?;
        let shape = counts.copies().dim();
        if genotypes.unpaired.iter().chain([&genotypes.homozygotes]).any(|t| t.dim() != shape) {
            return Err(Error::input("The genotypes do not match the counts."));
        }
        counts.genotypes = Some(genotypes);
    }
    Ok(counts)
}

fn genotypes_from_r(genotypes: &Fields) -> Result<Genotypes> {
    let pairs = genotypes.list("heterozygotes")?;
    let alleles = pairs.indices("first")?.into_iter().zip(pairs.indices("second")?);
    let carriers = pairs.indices("population")?.into_iter().zip(pairs.sizes("individuals")?);
    let heterozygote = |((first, second), (population, individuals))| Heterozygote {
        first: first as u32,
        second: second as u32,
        population: population as u32,
        individuals: individuals as u32,
    };
    Ok(Genotypes {
        homozygotes: genotypes.count_table("homozygotes")?,
        unpaired: genotypes.optional("unpaired", Fields::count_table)?,
        heterozygotes: alleles.zip(carriers).map(heterozygote).collect(),
    })
}

/// Reads the field `hierarchy`: a populations × levels matrix of unit numbers, from 1.
pub fn hierarchy_from_r(settings: &Fields, counts: &AlleleCounts) -> Result<Hierarchy> {
    let units = settings.indices("hierarchy")?;
    let memberships: Vec<_> =
        units.chunks(counts.populations().max(1)).map(<[_]>::to_vec).collect();
    let hierarchy = Hierarchy::from_memberships(&memberships)?;
    if hierarchy.populations() != counts.populations() {
        return Err(Error::input("The strata do not match the counts."));
    }
    Ok(hierarchy)
}

/// What the counts of an `allele_counts` object are counts of. Mixed ploidy is taken as diploid.
pub fn sampling_from_r(object: &Fields, inbreeding: f64) -> Result<Sampling> {
    let loci = object.list("loci")?;
    let dominant = loci.get("dominant").ok().and_then(Robj::as_logical_slice).unwrap_or_default();
    Ok(Sampling {
        pool_sizes: object.optional("pool_size", Fields::numbers)?,
        dominant: dominant.iter().map(Rbool::is_true).collect(),
        ploidy: object.size("ploidy").unwrap_or(2).max(1),
        inbreeding,
    })
}

#[extendr]
fn rs_sum_by_locus(object: Robj) -> Robj {
    guard(|| {
        collect_garbage_if_due();
        Ok(share_table(counts_from_r(&Fields::new(&object)?)?.sample_sizes()))
    })
}

fn number_vector(values: &Robj) -> Result<Numbering> {
    if let Some(integers) = values.as_integer_slice() {
        Ok(Numbering::new(integers.iter().map(|&integer| integer as u64)))
    } else if let Some(reals) = values.as_real_slice() {
        Ok(Numbering::new(reals.iter().map(|real| (real + 0.0).to_bits())))
    } else {
        let texts =
            Strings::try_from(values).map_err(|_| Error::internal("Labels are malformed."))?;
        // SAFETY: the address is only compared. R keeps one copy of each string in each encoding.
        Ok(Numbering::new(texts.as_slice().iter().map(|text| unsafe { text.get() } as u64)))
    }
}

#[extendr]
fn rs_number_rows(columns: Robj) -> Robj {
    guard(|| {
        let mut numbering: Option<Numbering> = None;
        for column in columns.as_list().iter().flat_map(List::values) {
            numbering = Some(match (numbering, column.as_integer_slice()) {
                (None, _) => number_vector(&column)?,
                (Some(rows), Some(codes)) => rows.with(codes.iter().map(|&code| code as u32)),
                (Some(rows), None) => rows.with(number_vector(&column)?.codes.into_iter()),
            });
        }
        let Numbering { codes, firsts } = numbering.unwrap_or_default();
        let code = codes.into_iter().map(|code| code as i32 + 1).collect_robj();
        let first = firsts.into_iter().map(|element| element as i32 + 1).collect_robj();
        Ok(list!(code = code, first = first).into())
    })
}

#[extendr]
fn rs_natural_order(labels: Robj) -> Robj {
    guard(|| {
        let labels = labels.as_str_iter().ok_or_else(|| Error::internal("Labels must be text."))?;
        let labels: Vec<_> = labels.map(str::as_bytes).collect();
        Ok(natural_order(&labels).into_iter().map(|position| position as i32 + 1).collect_robj())
    })
}

extendr_module! {
    mod counts;
    fn rs_natural_order;
    fn rs_number_rows;
    fn rs_sum_by_locus;
}
