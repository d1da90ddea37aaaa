//! What the cells of a column look like.

use super::frame::Frame;
use super::texts::{is_digits, number_in};
use crate::formats::missing::MissingCodes;

/// The later ones win a tie for the usual kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It may be missing data, and so says nothing of its column.
    Blank,
    Date,
    /// A number with a fraction: a measurement, or an allele of an incomplete repeat.
    Decimal,
    Text,
    Number,
    /// So many letters, as in "AG".
    Letters(usize),
    /// Words with a slash between them.
    Words,
    /// Alleles with this mark between them. A bar counts as a slash.
    Separated(char),
}

const MARKS: [char; 6] = [':', ';', ',', '_', '-', ' '];

/// 0 for an absent band, and 1 for a present one.
pub fn phenotype_of(text: &str) -> Option<usize> {
    const SPELLINGS: [&str; 10] =
        ["0", "1", "absent", "present", "false", "true", "-", "+", "no", "yes"];
    SPELLINGS.iter().position(|spelling| spelling.eq_ignore_ascii_case(text)).map(|at| at % 2)
}

pub fn is_bases(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| b"ACGTacgt".contains(&byte))
}

/// As in 2024-05-12, 12/05/2024, 12.05.2024 and 7-Feb, which is what a spreadsheet makes of 2/7.
pub fn is_date(text: &str) -> bool {
    const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
    let day = text
        .split_once(':')
        .map_or(text, |(start, _)| start.rsplit_once([' ', 'T']).map_or(text, |pair| pair.0));
    let parts: Vec<_> = day.split(['-', '/', '.', ' ']).take(4).collect();
    let is_short = |part: &str| is_digits(part) && part.len() <= 2;
    let is_year = |part: &str| is_digits(part) && part.len() == 4;
    let is_month = |part: &str| MONTHS.split(' ').any(|month| month.eq_ignore_ascii_case(part));
    match parts[..] {
        [one, other] => (is_digits(one) && is_month(other)) || (is_month(one) && is_digits(other)),
        [first, middle, last] if is_short(middle) || is_month(middle) => {
            (is_year(first) && is_short(last))
                || (is_short(first) && (is_year(last) || (is_month(middle) && is_short(last))))
        }
        _ => false,
    }
}

/// The alleles of a genotype whose mark is known. It may stand in brackets, as in "[A/G]".
pub fn alleles_in(text: &str, mark: char) -> Vec<&str> {
    let inside = |(open, close)| text.strip_prefix::<char>(open)?.strip_suffix::<char>(close);
    let text = [('[', ']'), ('(', ')')].into_iter().find_map(inside).unwrap_or(text);
    let parts: Vec<_> = match mark {
        '/' => text.split(['/', '|']).collect(),
        ' ' => text.split_whitespace().collect(),
        // A dash between digits is a mark, and elsewhere a sign or a deletion.
        '-' if text.starts_with('-') || text.contains("--") => return vec![text],
        _ => text.split(mark).collect(),
    };
    parts.into_iter().map(str::trim).collect()
}

impl Kind {
    pub fn of(text: &str, missing: MissingCodes) -> Self {
        let is_allele = |part: &&str| {
            part.chars().count() <= 1
                || is_bases(part)
                || missing.includes(part)
                || number_in(part).is_some() && !part.contains(',')
        };
        let is_blank =
            |part: &str| missing.includes(part) || part.bytes().all(|byte| b"0N-*".contains(&byte));
        if is_blank(text) || text.split(['/', '|']).all(is_blank) {
            Self::Blank
        } else if is_date(text) {
            Self::Date
        } else if text.contains(['/', '|']) {
            let parts = alleles_in(text, '/');
            match parts.iter().all(is_allele) {
                true => Self::Separated('/'),
                false if parts.iter().any(|part| part.contains(' ')) => Self::Text,
                false => Self::Words,
            }
        } else if let Some(number) = number_in(text).filter(|_| !text.contains(',')) {
            if number.fract() == 0.0 { Self::Number } else { Self::Decimal }
        } else if text.len() <= 4
            && (is_bases(text)
                || text.bytes().all(|byte| byte.is_ascii_uppercase() || b"0-".contains(&byte)))
            && !text[1..].trim_end_matches('-').contains('-')
        {
            Self::Letters(text.len())
        } else {
            let separates = |&mark: &char| {
                let parts = alleles_in(text, mark);
                parts.len() > 1 && parts.iter().all(is_allele)
            };
            MARKS.into_iter().find(separates).map_or(Self::Text, Self::Separated)
        }
    }
}

/// The kind of each of a table's texts.
pub struct Kinds(Vec<Kind>);

impl Kinds {
    /// With `bands`, any word for a phenotype counts as a number.
    pub fn of(frame: &Frame, missing: MissingCodes, bands: bool) -> Self {
        let kind = |text| match phenotype_of(text) {
            Some(_) if bands => Kind::Number,
            _ => Kind::of(text, missing),
        };
        Self(frame.texts.iter().map(kind).collect())
    }

    /// How many of a column's cells are of each kind, apart from blanks.
    pub fn tally(&self, frame: &Frame, column: usize) -> Vec<(Kind, usize)> {
        const SLASHED: Kind = Kind::Separated('/');
        let kinds = frame.columns[column].iter().map(|&cell| self.0[cell as usize]);
        let found = tally(kinds.clone());
        if found.len() < 2 || found.iter().all(|pair| pair.0 != SLASHED) {
            return found;
        }
        // Beside genotypes, a lone allele is a haploid's.
        tally(kinds.map(|kind| {
            if matches!(kind, Kind::Number | Kind::Letters(1)) { SLASHED } else { kind }
        }))
    }

    pub fn of_column(&self, frame: &Frame, column: usize) -> Kind {
        commonest(&self.tally(frame, column))
    }
}

pub fn tally(kinds: impl Iterator<Item = Kind>) -> Vec<(Kind, usize)> {
    let mut tally: Vec<(Kind, usize)> = Vec::new();
    for kind in kinds.filter(|&kind| kind != Kind::Blank) {
        match tally.iter_mut().find(|pair| pair.0 == kind) {
            Some(pair) => pair.1 += 1,
            None => tally.push((kind, 1)),
        }
    }
    tally
}

pub fn commonest(tally: &[(Kind, usize)]) -> Kind {
    tally.iter().max_by_key(|pair| (pair.1, pair.0)).map_or(Kind::Blank, |pair| pair.0)
}
