//! The boundary between R and `fstbayes-core`: convert, start a job, convert back.
//!
//! extendr hands error text to R as a format string, so no `Err` or panic may reach it. Every
//! exported function takes plain `Robj`s and runs inside [`job::guard`], which returns failures
//! as data.

use extendr_api::prelude::*;

mod altrep;
mod convert;
mod counts;
mod formats;
mod fst;
mod job;
mod linkage;
mod partition;
mod process;
mod relay;
mod scan;
mod statistics;
mod tally;
mod weir_cockerham;

extendr_module! {
    mod fstbayes;
    use job;
    use counts;
    use formats;
    use fst;
    use linkage;
    use partition;
    use process;
    use scan;
    use relay;
    use statistics;
    use tally;
    use weir_cockerham;
}
