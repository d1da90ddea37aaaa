//! What R's `allele_counts` and a user's `blocks` say of the linkage among loci.

use extendr_api::prelude::*;
use fstbayes_core::Result;
use fstbayes_core::counts::place_in_name;
use fstbayes_core::statistics::blocks::{Linkage, Place};

use crate::convert::Fields;
use crate::job::guard;

/// Reads the field `linkage` of `settings`, which is the value of R's `linkage_of()`.
pub fn linkage_from_r(settings: &Fields) -> Result<Linkage> {
    let linkage = settings.list("linkage")?;
    if linkage.has("blocks") {
        return Ok(Linkage::Stated(linkage.indices("blocks")?));
    }
    let place = |(chromosome, position): (usize, f64)| {
        position.is_finite().then_some(Place { chromosome: chromosome as u32, position })
    };
    let places = linkage.indices("chromosome")?.into_iter().zip(linkage.numbers("position")?);
    Ok(Linkage::Places(places.map(place).collect()))
}

// NULL unless every name gives a place.
#[extendr]
fn rs_places_in_names(names: Robj) -> Robj {
    guard(|| {
        let names = names.as_str_iter().into_iter().flatten();
        let Some(places) = names.map(place_in_name).collect::<Option<Vec<_>>>() else {
            return Ok(().into());
        };
        let chromosome = places.iter().map(|place| place.0).collect_robj();
        let position = places.iter().map(|place| place.1 as f64).collect_robj();
        Ok(list!(chromosome = chromosome, position = position).into())
    })
}

extendr_module! {
    mod linkage;
    fn rs_places_in_names;
}
