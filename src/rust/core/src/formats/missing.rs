//! The one rule for which codes mean missing data.
//!
//! Some codes can be nothing else. `0`, `N` and `-` are alleles in some codings, so the genotypes
//! decide. The user's `missing` adds codes; with `NA` among them, it lists all that there are.

use super::source::Options;
use super::wording::{in_r, listed};
use super::words::integer;
use crate::{Error, Result};

/// What programs and people write for a call that failed, in lower case and without spaces or
/// punctuation. "Null" is not among them, since it may be a null allele.
const FAILURES: &str = "na nan nc nd none nocall notcalled uncallable nodata missing missingdata noamp \
    noamplification undetermined unknown untyped notscored unused blank empty fail failed invalid ntc";

#[derive(Clone, Copy)]
pub struct MissingCodes<'a> {
    given: &'a [String],
    /// Whether `given` are the only codes.
    pub is_complete: bool,
}

impl<'a> MissingCodes<'a> {
    pub fn of(options: &'a Options) -> Self {
        let given = options.missing.as_deref().unwrap_or_default();
        Self { given, is_complete: options.missing_is_complete }
    }

    pub fn is_given(self, label: &str) -> bool {
        let number = integer(label.as_bytes());
        let is_same = |code: &String| {
            code.eq_ignore_ascii_case(label)
                || (number.is_some() && integer(code.as_bytes()) == number)
        };
        self.given.iter().any(is_same)
    }

    /// Whether a label is missing whatever the other genotypes are.
    pub fn includes(self, label: &str) -> bool {
        if label.is_empty() || label == "NA" || self.is_given(label) {
            return true;
        }
        let word =
            || label.replace(['#', '/', ' ', '_', '-', '.', '<', '>'], "").to_ascii_lowercase();
        let is_failure = |word: &str| FAILURES.split(' ').any(|failure| failure == word);
        !self.is_complete
            && (label.bytes().all(|byte| byte == b'?' || byte == b'.')
                || matches!(label, "\u{2013}" | "\u{2014}")
                || integer(label.as_bytes()).is_some_and(|number| number < 0)
                || ((2..20).contains(&label.len())
                    && label.ends_with(|last: char| !last.is_ascii_digit())
                    && !matches!(label, "N/C" | "N/D")
                    && is_failure(&word())))
    }

    /// Whether 0 is missing, where it is not one of the given codes.
    pub fn includes_zero(self, seen: &ZeroEvidence) -> Result<bool> {
        let names_a_number = self.given.iter().any(|code| integer(code.as_bytes()).is_some());
        let (with, without) = (seen.heterozygotes_with, seen.heterozygotes_without);
        if self.is_complete {
            Ok(false)
        } else if seen.least_other.is_none_or(|least| least >= 10) && seen.others > 0 {
            // Fragment lengths are never near 0, and letters have no allele 0.
            Ok(true)
        } else if seen.others <= 1
            || names_a_number
            || with > without
            || (seen.has_missing_code && (with > 0 || without == 0))
        {
            Ok(false)
        } else if !seen.has_missing_code && 10 * with <= without && without > 0 {
            // A true allele turns up in heterozygotes.
            Ok(true)
        } else {
            Err(Error::input("It is not clear whether 0 is an allele or missing data.")
                .hint("Give `missing = 0` if it is missing, or `missing = -9` if it is an allele."))
        }
    }
}

/// How the allele 0 behaves in a data set.
#[derive(Default)]
pub struct ZeroEvidence {
    /// How many other alleles there are, and the least of them if it is a number.
    pub others: usize,
    pub least_other: Option<i64>,
    /// Whether the data mark missing alleles by a negative number or a full stop.
    pub has_missing_code: bool,
    pub heterozygotes_with: u64,
    pub heterozygotes_without: u64,
}

/// Whether a label is 9, 99 or the like, which people write for missing data.
pub fn is_nines(label: &str) -> bool {
    !label.is_empty() && label.bytes().all(|digit| digit == b'9')
}

pub fn stray_hint(label: &str) -> String {
    format!(
        "If it marks missing data, add it to `missing`, as in `missing = {}`. If it is an allele, \
         give `missing` as NA and every code for missing data.",
        in_r(&[label])
    )
}

/// The audit's line on the codes that were taken as missing.
pub fn describe(codes: impl IntoIterator<Item: AsRef<[u8]>>) -> (&'static str, String) {
    let codes = listed(codes);
    ("No-call codes", if codes.is_empty() { "none but empty cells and NA".into() } else { codes })
}
