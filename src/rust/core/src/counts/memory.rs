//! Room for the tables of a genome.

/// Reserves room that is about to be filled. Linux maps the pages in one call, which takes about
/// half as long as a page fault for each.
pub fn reserve_mapped<T>(cells: &mut Vec<T>, more: usize) {
    cells.reserve(more);
    #[cfg(target_os = "linux")]
    {
        use std::ffi::{c_int, c_void};

        unsafe extern "C" {
            fn madvise(start: *mut c_void, bytes: usize, advice: c_int) -> c_int;
        }
        const MADV_POPULATE_WRITE: c_int = 23;
        /// A multiple of every page size.
        const PAGE: usize = 1 << 16;

        let room = cells.spare_capacity_mut()[..more].as_mut_ptr_range();
        let (start, end) =
            (room.start.addr().next_multiple_of(PAGE), room.end.addr() / PAGE * PAGE);
        if start < end {
            // SAFETY: the pages lie within the vector's allocation, and their content is unchanged.
            // A kernel before 5.14 refuses the advice, and maps them as they are written.
            unsafe {
                madvise(room.start.with_addr(start).cast(), end - start, MADV_POPULATE_WRITE)
            };
        }
    }
}
