//! R vectors whose content stays in Rust's memory, through R's ALTREP interface.
//!
//! The tables and genotypes of a genome then pass between R and the core without a copy, and its
//! names become R's strings only when they are read. To R code these are ordinary vectors. They
//! have no method of serialisation, so R saves them as plain data.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use extendr_api::prelude::*;
use extendr_ffi::{self as ffi, R_altrep_class_t, R_xlen_t, Rboolean, SEXP};
use fstbayes_core::counts::Table;
use fstbayes_core::formats::Labels;

unsafe extern "C" {
    fn R_gc();
}

static COUNTS: AtomicPtr<ffi::SEXPREC> = AtomicPtr::new(null_mut());
static BYTES: AtomicPtr<ffi::SEXPREC> = AtomicPtr::new(null_mut());
static TEXTS: AtomicPtr<ffi::SEXPREC> = AtomicPtr::new(null_mut());

/// The bytes behind all these vectors, which R's garbage collector does not see.
static HELD_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Has R collect its garbage if the held bytes have grown by half since it last did so. Call it
/// before making a data set.
pub fn collect_garbage_if_due() {
    const LEAST: usize = 32 << 20;
    static SURVIVED: AtomicUsize = AtomicUsize::new(0);
    let held = HELD_BYTES.load(Relaxed);
    if held > (SURVIVED.fetch_min(held, Relaxed) / 2 * 3).max(LEAST) {
        // SAFETY: this is R's thread, and every `Robj` protects its value.
        unsafe { R_gc() };
        SURVIVED.store(HELD_BYTES.load(Relaxed), Relaxed);
    }
}

/// What the external pointer in a vector's first slot points to.
struct Held<T> {
    content: T,
    bytes: usize,
    /// Whether R has asked to write to it.
    is_exposed: bool,
}

fn class(of: &AtomicPtr<ffi::SEXPREC>) -> R_altrep_class_t {
    R_altrep_class_t { ptr: of.load(Relaxed) }
}

fn new_vector<T>(of: &AtomicPtr<ffi::SEXPREC>, content: T, bytes: usize) -> Robj {
    HELD_BYTES.fetch_add(bytes, Relaxed);
    let held = Box::into_raw(Box::new(Held { content, bytes, is_exposed: false }));
    // SAFETY: each class is only ever given one `T`, and `Robj` protects what is made.
    unsafe {
        let nothing = ffi::R_NilValue;
        let pointer = Robj::from_sexp(ffi::R_MakeExternalPtr(held.cast(), nothing, nothing));
        ffi::R_RegisterCFinalizerEx(pointer.get(), Some(release::<T>), Rboolean::FALSE);
        Robj::from_sexp(ffi::R_new_altrep(class(of), pointer.get(), nothing))
    }
}

unsafe extern "C" fn release<T>(pointer: SEXP) {
    // SAFETY: the address came from a box, and is cleared so that it is freed only once.
    unsafe {
        let held = ffi::R_ExternalPtrAddr(pointer).cast::<Held<T>>();
        if !held.is_null() {
            ffi::R_ClearExternalPtr(pointer);
            HELD_BYTES.fetch_sub(Box::from_raw(held).bytes, Relaxed);
        }
    }
}

/// # Safety
/// `vector` must be of the class that holds a `T`, and the reference must not outlive the call.
unsafe fn held<'a, T>(vector: SEXP) -> &'a mut Held<T> {
    unsafe {
        match ffi::R_ExternalPtrAddr(ffi::R_altrep_data1(vector)).cast::<Held<T>>().as_mut() {
            Some(held) => held,
            // Only a finalizer of the user's can still reach a vector that was collected.
            None => ffi::Rf_error(c"These allele counts have been freed.".as_ptr()),
        }
    }
}

/// Cells that R and running jobs may share. Writing copies them if they are shared.
trait Cells: Clone {
    type Cell: Copy;
    fn cells(&self) -> &[Self::Cell];
    fn cells_to_write(&mut self) -> *mut Self::Cell;
}

impl Cells for Table {
    type Cell = u32;

    fn cells(&self) -> &[u32] {
        self.as_slice().unwrap_or_default()
    }

    fn cells_to_write(&mut self) -> *mut u32 {
        self.as_mut_ptr()
    }
}

impl Cells for Arc<Vec<u8>> {
    type Cell = u8;

    fn cells(&self) -> &[u8] {
        self
    }

    fn cells_to_write(&mut self) -> *mut u8 {
        Arc::make_mut(self).as_mut_ptr()
    }
}

// SAFETY, for every method below: R calls it on its own thread, with a vector of the class that it
// is registered for and an index within the length.

unsafe extern "C" fn length<T: Cells>(vector: SEXP) -> R_xlen_t {
    unsafe { held::<T>(vector) }.content.cells().len() as R_xlen_t
}

unsafe extern "C" fn cells_to_read<T: Cells>(vector: SEXP) -> *const c_void {
    unsafe { held::<T>(vector) }.content.cells().as_ptr().cast()
}

unsafe extern "C" fn cells<T: Cells>(vector: SEXP, to_write: Rboolean) -> *mut c_void {
    if to_write == Rboolean::FALSE {
        return unsafe { cells_to_read::<T>(vector) }.cast_mut();
    }
    let held = unsafe { held::<T>(vector) };
    held.is_exposed = true;
    held.content.cells_to_write().cast()
}

unsafe extern "C" fn count_at(vector: SEXP, index: R_xlen_t) -> i32 {
    unsafe { held::<Table>(vector) }.content.cells()[index as usize] as i32
}

unsafe extern "C" fn byte_at(vector: SEXP, index: R_xlen_t) -> u8 {
    unsafe { held::<Arc<Vec<u8>>>(vector) }.content[index as usize]
}

/// Labels, and which of them each element is. The vector's second slot holds the strings that have
/// been made, with "" for the others. Once all are made, the first slot is NULL.
struct Texts(Labels, Vec<usize>);

unsafe fn is_expanded(vector: SEXP) -> bool {
    unsafe { ffi::R_altrep_data1(vector) == ffi::R_NilValue }
}

unsafe extern "C" fn text_length(vector: SEXP) -> R_xlen_t {
    unsafe {
        if is_expanded(vector) {
            return ffi::Rf_xlength(ffi::R_altrep_data2(vector));
        }
        held::<Texts>(vector).content.1.len() as R_xlen_t
    }
}

unsafe fn strings(vector: SEXP) -> SEXP {
    unsafe {
        if ffi::R_altrep_data2(vector) == ffi::R_NilValue {
            let strings = ffi::Rf_allocVector(ffi::SEXPTYPE::STRSXP, text_length(vector));
            ffi::R_set_altrep_data2(vector, strings);
        }
        ffi::R_altrep_data2(vector)
    }
}

/// An empty text is NA. R would raise an error for a NUL, which no reader lets through.
///
/// # Safety
/// The string must be protected before R allocates again.
pub unsafe fn new_string(text: &str) -> SEXP {
    unsafe {
        match text.len() {
            0 => ffi::R_NaString,
            bytes => {
                ffi::Rf_mkCharLenCE(text.as_ptr().cast(), bytes as i32, ffi::cetype_t::CE_UTF8)
            }
        }
    }
}

unsafe extern "C" fn text_at(vector: SEXP, index: R_xlen_t) -> SEXP {
    unsafe {
        let strings = strings(vector);
        if ffi::STRING_ELT(strings, index) == ffi::R_BlankString && !is_expanded(vector) {
            let Texts(labels, order) = &held::<Texts>(vector).content;
            ffi::SET_STRING_ELT(strings, index, new_string(labels.get(order[index as usize])));
        }
        ffi::STRING_ELT(strings, index)
    }
}

unsafe extern "C" fn all_texts(vector: SEXP, _: Rboolean) -> *mut c_void {
    unsafe {
        let strings = strings(vector);
        if !is_expanded(vector) {
            for index in 0..text_length(vector) {
                text_at(vector, index);
            }
            release::<Texts>(ffi::R_altrep_data1(vector));
            ffi::R_set_altrep_data1(vector, ffi::R_NilValue);
        }
        ffi::STRING_PTR_RO(strings).cast_mut().cast()
    }
}

unsafe extern "C" fn set_text(vector: SEXP, index: R_xlen_t, string: SEXP) {
    unsafe {
        ffi::Rf_protect(string);
        all_texts(vector, Rboolean::TRUE);
        ffi::SET_STRING_ELT(strings(vector), index, string);
        ffi::Rf_unprotect(1);
    }
}

unsafe fn register_cells<T: Cells>(of: &AtomicPtr<ffi::SEXPREC>, made: R_altrep_class_t) {
    of.store(made.ptr, Relaxed);
    unsafe {
        ffi::R_set_altrep_Length_method(class(of), Some(length::<T>));
        ffi::R_set_altvec_Dataptr_method(class(of), Some(cells::<T>));
        ffi::R_set_altvec_Dataptr_or_null_method(class(of), Some(cells_to_read::<T>));
    }
}

/// # Safety
/// R calls this when it loads the package, with the package's `dll`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fstbayes_register_vectors(dll: *mut ffi::DllInfo) {
    let package = c"fstbayes".as_ptr();
    unsafe {
        let counts = ffi::R_make_altinteger_class(c"counts".as_ptr(), package, dll);
        register_cells::<Table>(&COUNTS, counts);
        ffi::R_set_altinteger_Elt_method(class(&COUNTS), Some(count_at));

        let bytes = ffi::R_make_altraw_class(c"genotypes".as_ptr(), package, dll);
        register_cells::<Arc<Vec<u8>>>(&BYTES, bytes);
        ffi::R_set_altraw_Elt_method(class(&BYTES), Some(byte_at));

        TEXTS.store(ffi::R_make_altstring_class(c"labels".as_ptr(), package, dll).ptr, Relaxed);
        ffi::R_set_altrep_Length_method(class(&TEXTS), Some(text_length));
        ffi::R_set_altvec_Dataptr_method(class(&TEXTS), Some(all_texts));
        ffi::R_set_altstring_Elt_method(class(&TEXTS), Some(text_at));
        ffi::R_set_altstring_Set_elt_method(class(&TEXTS), Some(set_text));
    }
}

/// The core's alleles × populations table as R's populations × alleles integer matrix. No count may
/// be above R's largest integer.
pub fn share_table(table: Table) -> Robj {
    let (shape, bytes) = ([table.ncols() as i32, table.nrows() as i32], 4 * table.len());
    let mut matrix = new_vector(&COUNTS, table, bytes);
    matrix.set_attrib(dim_symbol(), shape).expect("the table is in standard layout");
    matrix
}

pub fn share_bytes(bytes: Arc<Vec<u8>>) -> Robj {
    let size = bytes.len();
    new_vector(&BYTES, bytes, size)
}

/// A character vector of the labels at the places in `order`, with NA for an empty one.
pub fn share_labels(labels: Labels, order: Vec<usize>) -> Robj {
    let bytes = labels.bytes() + size_of_val(&order[..]);
    new_vector(&TEXTS, Texts(labels, order), bytes)
}

/// The content of a vector of the given class, and whether R may have changed it.
fn shared<T: Cells>(of: &AtomicPtr<ffi::SEXPREC>, vector: &Robj) -> Option<(T, bool)> {
    // SAFETY: the vector's class is checked first.
    unsafe {
        (ffi::R_altrep_inherits(vector.get(), class(of)) == Rboolean::TRUE).then(|| {
            let held = held::<T>(vector.get());
            (held.content.clone(), held.is_exposed)
        })
    }
}

/// The table behind a vector from [`share_table`], unless R has put NA or a negative number in it.
pub fn shared_table(vector: &Robj) -> Option<Table> {
    let (table, is_exposed) = shared::<Table>(&COUNTS, vector)?;
    let is_sound = || table.fold(0, |bits, count| bits | count) <= i32::MAX as u32;
    (!is_exposed || is_sound()).then_some(table)
}

/// The bytes behind a vector from [`share_bytes`].
pub fn shared_bytes(vector: &Robj) -> Option<Arc<Vec<u8>>> {
    shared(&BYTES, vector).map(|(bytes, _)| bytes)
}
