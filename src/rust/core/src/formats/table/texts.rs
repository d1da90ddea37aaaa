//! The distinct texts of a table's cells, each with a number.

use rustc_hash::FxHashMap;

use crate::formats::labels::label;
use crate::formats::words::real;

/// The number of a cell's text.
pub type Cell = u32;

pub const BLANK: Cell = 0;

#[derive(Clone, Debug)]
pub struct Texts {
    texts: Vec<String>,
    cells: FxHashMap<Box<[u8]>, Cell>,
}

impl Default for Texts {
    fn default() -> Self {
        Self { texts: vec![String::new()], cells: [(Box::default(), BLANK)].into_iter().collect() }
    }
}

impl Texts {
    /// The number of a text, once it has been cleaned as a label.
    #[inline]
    pub fn cell(&mut self, text: &[u8]) -> Cell {
        self.cells.get(text).copied().unwrap_or_else(|| self.add(text))
    }

    fn add(&mut self, text: &[u8]) -> Cell {
        let cleaned = label(text);
        let fresh = self.texts.len() as Cell;
        let cell = *self.cells.entry(cleaned.as_bytes().into()).or_insert(fresh);
        if cleaned.as_bytes() != text {
            self.cells.insert(text.into(), cell);
        }
        if cell == fresh {
            self.texts.push(cleaned);
        }
        cell
    }

    /// The number of a double's text. 100000 stays "100000".
    pub fn number(&mut self, number: f64) -> Cell {
        if number.is_nan() {
            return BLANK;
        }
        // R shows 15 digits, which hides the error of sums such as 0.1 + 0.2.
        let rounded = match number.fract() {
            0.0 => number + 0.0,
            _ => format!("{number:.14e}").parse().unwrap_or(number),
        };
        self.cell(rounded.to_string().as_bytes())
    }

    pub fn get(&self, cell: Cell) -> &str {
        &self.texts[cell as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(String::as_str)
    }
}

/// A number as people and spreadsheets write it. "12,0" has a decimal comma, but "12,000" could be
/// either of two numbers.
pub fn number_in(text: &str) -> Option<f64> {
    match text.split_once(',') {
        Some((whole, part)) if part.len() != 3 || whole.trim_start_matches('-') == "0" => {
            real(format!("{whole}.{part}").as_bytes()).filter(|_| !part.is_empty())
        }
        _ => real(text.as_bytes()),
    }
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The alleles "098" and "98" are one.
pub fn without_padding(text: &str) -> &str {
    match text.trim_start_matches('0') {
        _ if !is_digits(text) => text,
        "" => "0",
        trimmed => trimmed,
    }
}

/// A name without what spreadsheets and typists change: letter case and leading zeros.
pub fn loosely(name: &str) -> String {
    without_padding(name).to_lowercase()
}
