//! R values to Rust and back.

use extendr_api::prelude::*;
use extendr_ffi as ffi;
use fstbayes_core::counts::Table;
use fstbayes_core::{Error, Result};
use ndarray::{Array2, ArrayView2};

use crate::altrep::{new_string, shared_table};

/// A named R list, read field by field. An absent field reads as `NULL`.
pub struct Fields(Vec<(String, Robj)>);

fn malformed(name: &str) -> Error {
    Error::input(format!("The field `{name}` is missing or malformed."))
        .hint("Objects of this package must not be edited by hand.")
}

impl Fields {
    pub fn new(list: &Robj) -> Result<Self> {
        let list = list.as_list().ok_or_else(|| malformed("list"))?;
        Ok(Self(list.iter().map(|(name, value)| (name.to_owned(), value)).collect()))
    }

    /// Whether the field is present and not `NULL`.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_ok()
    }

    pub fn get(&self, name: &str) -> Result<&Robj> {
        let field = self.0.iter().find(|(key, value)| key == name && !value.is_null());
        field.map(|(_, value)| value).ok_or_else(|| malformed(name))
    }

    /// Reads a field that may be `NULL`, as in `fields.optional("prior", Fields::numbers)`.
    pub fn optional<T>(&self, name: &str, read: fn(&Self, &str) -> Result<T>) -> Result<Option<T>> {
        self.has(name).then(|| read(self, name)).transpose()
    }

    pub fn list(&self, name: &str) -> Result<Self> {
        Self::new(self.get(name)?)
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.get(name)?.as_bool().ok_or_else(|| malformed(name))
    }

    pub fn text(&self, name: &str) -> Result<String> {
        self.get(name)?.as_str().map(str::to_owned).ok_or_else(|| malformed(name))
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.get(name)?.as_string_vector().ok_or_else(|| malformed(name))
    }

    /// An integer or double vector.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let value = self.get(name)?;
        let widen = |whole: &[i32]| whole.iter().map(|&entry| f64::from(entry)).collect();
        let numbers = value.as_real_vector().or_else(|| value.as_integer_slice().map(widen));
        numbers.ok_or_else(|| malformed(name))
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        match self.numbers(name)?[..] {
            [number] => Ok(number),
            _ => Err(malformed(name)),
        }
    }

    /// Whole numbers that are not negative.
    pub fn sizes(&self, name: &str) -> Result<Vec<usize>> {
        let sizes: Vec<_> = match self.get(name)?.as_integer_slice() {
            Some(integers) => integers.iter().map(|&integer| integer as usize).collect(),
            None => {
                let whole = |number: f64| number >= 0.0 && number.fract() == 0.0;
                let size = |number| if whole(number) { number as usize } else { usize::MAX };
                self.numbers(name)?.into_iter().map(size).collect()
            }
        };
        let is_sound = sizes.iter().all(|&size| isize::try_from(size).is_ok());
        is_sound.then_some(sizes).ok_or_else(|| malformed(name))
    }

    pub fn size(&self, name: &str) -> Result<usize> {
        match self.sizes(name)?[..] {
            [size] => Ok(size),
            _ => Err(malformed(name)),
        }
    }

    /// R's positions, from 1, as Rust's, from 0.
    pub fn indices(&self, name: &str) -> Result<Vec<usize>> {
        let shift = |position: usize| position.checked_sub(1).ok_or_else(|| malformed(name));
        self.sizes(name)?.into_iter().map(shift).collect()
    }

    pub fn seed(&self) -> Result<u64> {
        Ok(self.number("seed")? as i64 as u64)
    }

    /// A numeric matrix, indexed as in R.
    pub fn matrix(&self, name: &str) -> Result<Array2<f64>> {
        let transposed = Array2::from_shape_vec(self.transposed_shape(name)?, self.numbers(name)?)
            .map_err(|_| malformed(name))?;
        Ok(transposed.t().as_standard_layout().into_owned())
    }

    /// R's populations × alleles integer matrix as the core's alleles × populations.
    pub fn count_table(&self, name: &str) -> Result<Table> {
        let shape = self.transposed_shape(name)?;
        if let Some(table) = shared_table(self.get(name)?).filter(|table| table.dim() == shape) {
            return Ok(table);
        }
        let entries = self.get(name)?.as_integer_slice();
        let entries = entries.filter(|all| all.iter().fold(0, |signs, entry| signs | entry) >= 0);
        let counts = entries.ok_or_else(|| malformed(name))?.iter().map(|&entry| entry as u32);
        Table::from_shape_vec(shape, counts.collect()).map_err(|_| malformed(name))
    }

    /// R stores a matrix by columns, which read in order are the rows of its transpose.
    fn transposed_shape(&self, name: &str) -> Result<(usize, usize)> {
        let dim = self.get(name)?.get_attrib(dim_symbol()).and_then(|dim| dim.as_integer_vector());
        match dim.as_deref() {
            Some(&[rows, columns]) => Ok((columns as usize, rows as usize)),
            _ => Err(malformed(name)),
        }
    }
}

/// NaN as R's NA.
pub fn known(value: f64) -> Rfloat {
    if value.is_nan() { Rfloat::na() } else { Rfloat::from(value) }
}

fn shaped(mut entries: Robj, rows: usize, columns: usize) -> Robj {
    entries.set_attrib(dim_symbol(), [rows as i32, columns as i32]).expect("the shape fits");
    entries
}

/// A numeric matrix with the same indexing in R.
pub fn matrix_to_r(matrix: ArrayView2<f64>) -> Robj {
    shaped(matrix.t().iter().copied().collect_robj(), matrix.nrows(), matrix.ncols())
}

/// The core's alleles × populations table as R's populations × alleles integer matrix.
pub fn count_table_to_r(table: ArrayView2<u32>) -> Result<Robj> {
    if table.iter().any(|&entry| entry > i32::MAX as u32) {
        return Err(Error::limit("A count is above 2,147,483,647, the largest that R holds."));
    }
    let entries = table.iter().map(|&entry| entry as i32).collect_robj();
    Ok(shaped(entries, table.ncols(), table.nrows()))
}

/// Rust's positions, from 0, as R's, from 1.
pub fn positions_to_r(positions: Vec<usize>) -> Robj {
    positions.into_iter().map(|position| position as i32 + 1).collect_robj()
}

/// A character vector, with NA for an empty text. A run of one text is looked up in R's table of
/// strings only once.
pub fn texts_to_r<'a>(texts: impl ExactSizeIterator<Item = &'a str>) -> Robj {
    let length = texts.len();
    let (vector, mut last) = (Robj::alloc_vector(ffi::SEXPTYPE::STRSXP, length), None);
    for (place, text) in (0..length).zip(texts) {
        // SAFETY: each string goes into the protected vector before the next is made.
        unsafe {
            let string = match last {
                Some((before, string)) if before == text => string,
                _ => last.insert((text, new_string(text))).1,
            };
            ffi::SET_STRING_ELT(vector.get(), place as ffi::R_xlen_t, string);
        }
    }
    vector
}
