//! The words of a line, and the numbers that they spell.

use super::wording::quoted;
use crate::{Error, Result};

/// Control characters count too: DOS ends its files with one.
pub fn is_space(byte: u8) -> bool {
    byte <= b' '
}

pub fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    bytes.split(|&byte| is_space(byte)).filter(|word| !word.is_empty())
}

/// Without the white space and quotes around it.
pub fn bare(bytes: &[u8]) -> &[u8] {
    match bytes.trim_ascii() {
        [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside.trim_ascii(),
        other => other,
    }
}

pub fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

pub fn starts_with_word(bytes: &[u8], word: &str) -> bool {
    let start = bytes.trim_ascii_start().get(..word.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
}

/// A whole number in plain digits.
pub fn whole(word: &[u8]) -> Option<u64> {
    if word.is_empty() || word.len() > 18 {
        return None;
    }
    word.iter().try_fold(0, |number, byte| {
        byte.is_ascii_digit().then(|| 10 * number + u64::from(byte - b'0'))
    })
}

pub fn integer(word: &[u8]) -> Option<i64> {
    match word {
        [b'-', digits @ ..] => whole(digits).map(|number| -(number as i64)),
        _ => whole(word).map(|number| number as i64),
    }
}

pub fn real(word: &[u8]) -> Option<f64> {
    std::str::from_utf8(word).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A count that R can hold. R writes some as `1e+05`, and Python as `12.0`.
pub fn count(word: &[u8]) -> Result<u32> {
    let spelt_out = || real(word).filter(|&real| real >= 0.0 && real.fract() == 0.0);
    match whole(word).or_else(|| spelt_out().map(|real| real as u64)) {
        Some(number) if number <= i32::MAX as u64 => Ok(number as u32),
        Some(_) => Err(Error::limit(format!("{} is above 2,147,483,647.", quoted(word)))),
        None => Err(Error::file(format!("{} is not a count.", quoted(word)))),
    }
}

/// Whether the last word of a file without a closing line end is only the start of one above it.
/// A number that has lost a digit is also far below the others.
pub fn seems_cut<'t>(last: &str, mut above: impl Iterator<Item = &'t str> + Clone) -> bool {
    let size = |word: &str| whole(word.as_bytes()).filter(|&size| size > 0);
    let least = above.clone().filter_map(size).min();
    !last.trim_matches(['0', '-']).is_empty()
        && size(last).is_none_or(|size| Some(2 * size) < least)
        && above.clone().all(|word| word != last)
        && above.any(|word| word.starts_with(last))
}
