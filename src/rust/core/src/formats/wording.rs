//! How the readers' messages quote users' text, and the errors that several of them give.

use super::labels::label;
use crate::Error;

/// The start of a user's text, for a message.
pub fn quoted(bytes: &[u8]) -> String {
    let text = label(&bytes[..bytes.len().min(400)]);
    let start: String = text.chars().take(40).collect();
    format!("\"{start}{}\"", if start.len() < text.len() { "..." } else { "" })
}

/// The first few of the users' names, for a message.
pub fn listed(names: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(8).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Names as R code, for advice that can be pasted.
pub fn in_r(names: &[impl AsRef<str>]) -> String {
    let names: Vec<_> = names.iter().map(|name| format!("{:?}", name.as_ref())).collect();
    if names.len() == 1 { names.concat() } else { format!("c({})", names.join(", ")) }
}

/// The error for a line with the wrong number of `things`.
pub fn wrong_number(found: usize, wanted: usize, things: &str) -> Error {
    Error::file(format!("The number of {things} is {found}, where {wanted} are expected."))
}

/// The error for an unfinished last line that ends with a short genotype.
pub fn cut_off() -> Error {
    Error::file("The file seems to be cut off in its last genotype.")
        .hint("If it is whole, end its last line with a line break.")
}
