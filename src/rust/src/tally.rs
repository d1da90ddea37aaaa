//! Kept genotypes and their tallies, between R's `allele_counts` and the core.

use std::sync::Arc;

use extendr_api::prelude::*;
use fstbayes_core::counts::calls::{NO_COPY, Shape};
use fstbayes_core::counts::tally::{Allele, MISSING, Tally};
use fstbayes_core::counts::{Calls, Genotypes, Groups, Heterozygote, Selection, Tallied};
use fstbayes_core::{Error, Monitor, Result};

use crate::altrep::{collect_garbage_if_due, share_bytes, share_table, shared_bytes};
use crate::convert::{Fields, positions_to_r};
use crate::job::{guard, spawn};

/// The genotypes of an `allele_counts` object.
pub fn calls_from_r(object: &Fields) -> Result<Calls> {
    let (calls, loci) = (object.list("calls")?, object.list("loci")?);
    let dominant = loci.get("dominant").ok().and_then(Robj::as_logical_slice).unwrap_or_default();
    let (alleles, copies) = (loci.sizes("alleles")?, calls.sizes("copies")?);
    let shape = |(locus, (&alleles, &copies)): (usize, (&usize, &usize))| {
        let dominant = dominant.get(locus).is_some_and(Rbool::is_true);
        Some(Shape { alleles: alleles.try_into().ok()?, copies: copies.try_into().ok()?, dominant })
    };
    let shapes: Option<Vec<_>> = alleles.iter().zip(&copies).enumerate().map(shape).collect();
    let bits = calls.get("bits")?;
    match (shapes, shared_bytes(bits).or_else(|| Some(Arc::new(bits.as_raw_slice()?.to_vec())))) {
        (Some(shapes), Some(bits)) if alleles.len() == copies.len() => {
            Calls::from_rows(object.get("membership")?.len(), &shapes, bits)
        }
        _ => Err(Error::input("The genotypes do not match their loci.")),
    }
}

/// Each individual's population, from 0.
pub fn membership_from_r(object: &Fields) -> Result<Vec<usize>> {
    object.indices("membership")
}

fn calls_to_r(calls: &Calls) -> Robj {
    let copies = calls.shapes().map(|shape| i32::from(shape.copies)).collect_robj();
    list!(bits = share_bytes(calls.bits()), copies = copies).into()
}

fn genotypes_to_r(Genotypes { homozygotes, unpaired, heterozygotes }: Genotypes) -> Robj {
    let column = |field: fn(&Heterozygote) -> u32| {
        heterozygotes.iter().map(|pair| field(pair) as i32).collect_robj()
    };
    list!(
        homozygotes = share_table(homozygotes),
        unpaired = unpaired.map(share_table).unwrap_or_default(),
        heterozygotes = list!(
            first = column(|pair| pair.first + 1),
            second = column(|pair| pair.second + 1),
            population = column(|pair| pair.population + 1),
            individuals = column(|pair| pair.individuals)
        )
    )
    .into()
}

/// A list of `counts`, `genotypes` and `calls` as R's class has them, with every `ploidy` that was
/// seen and whether each population was `sampled`.
pub fn tables_to_r(Tallied { counts, calls, ploidies, sampled }: Tallied) -> Robj {
    let (copies, genotypes) = counts.into_tables();
    list!(
        counts = share_table(copies),
        genotypes = genotypes.map(genotypes_to_r).unwrap_or_default(),
        calls = if calls.loci() > 0 { calls_to_r(&calls) } else { ().into() },
        ploidy = ploidies.iter().map(|&ploidy| ploidy as i32).collect_robj(),
        sampled = sampled.into_iter().collect_robj()
    )
    .into()
}

fn within(positions: Vec<usize>, length: usize) -> Result<Vec<usize>> {
    let fits = positions.iter().all(|&position| position < length);
    fits.then_some(positions).ok_or_else(|| Error::internal("A position is past the data."))
}

// Starts a job that keeps `individuals` and `loci`, and tallies them by a new `membership`. The
// positions in its value are among the chosen loci and their alleles.
#[extendr]
fn rs_retally(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let (object, settings) = (Fields::new(&object)?, Fields::new(&settings)?);
        let (calls, keep_unseen) = (calls_from_r(&object)?, object.flag("keep_unseen")?);
        let individuals = within(settings.indices("individuals")?, calls.individuals())?;
        let loci = within(settings.indices("loci")?, calls.loci())?;
        let groups = Groups::new(membership_from_r(&settings)?, settings.size("populations")?)?;
        collect_garbage_if_due();
        let work = move |monitor: &Monitor| {
            let mut calls = calls.select(&individuals, &loci)?;
            let wanted: Vec<_> =
                calls.seen_alleles().iter().map(|seen| seen | keep_unseen).collect();
            let (sizes, is_dominant) =
                (calls.alleles_per_locus(), |locus| calls.is_dominant(locus));
            let selection =
                Selection::new((0..loci.len()).collect(), &sizes, &wanted, is_dominant, |_| {});
            calls.rearrange(&selection)?;
            let tally = Tally::new(groups.populations())?;
            Ok((Tallied::new(calls, tally, &groups, monitor)?, selection))
        };
        spawn(&settings, work, |(tallied, selection)| {
            Ok(list!(
                tables = tables_to_r(tallied),
                loci = positions_to_r(selection.loci),
                sizes = selection.sizes.iter().map(|&size| size as i32).collect_robj(),
                alleles = positions_to_r(selection.alleles),
                empty = positions_to_r(selection.empty),
                unseen = positions_to_r(selection.unseen.iter().map(|pair| pair.1).collect())
            )
            .into())
        })
    })
}

// The calls of `loci` as an array of gene copies by individuals by loci.
#[extendr]
fn rs_unpack_calls(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let calls = calls_from_r(&Fields::new(&object)?)?;
        let loci = within(Fields::new(&settings)?.indices("loci")?, calls.loci())?;
        let mut slots = Vec::new();
        let ploidy = loci.iter().map(|&locus| calls.unpack(locus, &mut slots)).max().unwrap_or(1);
        let mut array = Integers::new(ploidy * calls.individuals() * loci.len());
        let mut cells = array.chunks_exact_mut(ploidy);
        let number = |slot: Option<&Allele>| match slot.copied().unwrap_or(NO_COPY) {
            NO_COPY => 0,
            MISSING => i32::na(),
            allele => i32::from(allele) + 1,
        };
        for &locus in &loci {
            let copies = calls.unpack(locus, &mut slots);
            for (call, cells) in slots.chunks_exact(copies).zip(&mut cells) {
                for (copy, cell) in cells.iter_mut().enumerate() {
                    *cell = number(call.get(copy)).into();
                }
            }
        }
        let shape = [ploidy, calls.individuals(), loci.len()].map(|size| size as i32);
        array.set_attrib(dim_symbol(), shape).expect("the shape fits");
        Ok(array.into())
    })
}

extendr_module! {
    mod tally;
    fn rs_retally;
    fn rs_unpack_calls;
}
