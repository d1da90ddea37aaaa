//! R's entry to Weir and Cockerham's estimates.

use extendr_api::prelude::*;
use fstbayes_core::Monitor;
use fstbayes_core::kernels::stream;
use fstbayes_core::statistics::blocks::Blocks;
use fstbayes_core::statistics::f_statistics::{BlockComponents, FStatistics};

use crate::convert::{Fields, matrix_to_r};
use crate::counts::{counts_from_r, hierarchy_from_r, sampling_from_r};
use crate::job::{guard, spawn};
use crate::linkage::linkage_from_r;
use crate::statistics::survey::polyploids_from_r;

#[extendr]
fn rs_weir_cockerham(object: Robj, settings: Robj) -> Robj {
    guard(|| {
        let (object, settings) = (Fields::new(&object)?, Fields::new(&settings)?);
        let (counts, linkage) = (counts_from_r(&object)?, linkage_from_r(&settings)?);
        let hierarchy = hierarchy_from_r(&settings, &counts)?;
        let sampling = sampling_from_r(&object, settings.number("inbreeding")?)?;
        let polyploids = polyploids_from_r(&object, &settings)?;
        let (draws, seed) = (settings.size("replicates")?, settings.seed()?);
        let work = move |monitor: &Monitor| {
            let blocks = Blocks::new(&counts, &linkage);
            let components = BlockComponents::new(
                &counts,
                &hierarchy,
                (&sampling, true),
                polyploids.as_ref(),
                &blocks,
                monitor,
            )?;
            let statistics = FStatistics::new(&components, &hierarchy);
            Ok((statistics.draws(draws, &mut stream(seed, &[])), statistics, blocks.linked))
        };
        spawn(&settings, work, |(draws, statistics, linked)| {
            let (estimates, blocks) = (statistics.estimates.to_vec(), statistics.blocks() as f64);
            Ok(list!(
                estimates = estimates,
                draws = matrix_to_r(draws.view()),
                blocks = blocks,
                linked = linked
            )
            .into())
        })
    })
}

extendr_module! {
    mod weir_cockerham;
    fn rs_weir_cockerham;
}
