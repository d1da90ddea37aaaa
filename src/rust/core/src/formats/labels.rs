//! Users' text as labels: one spelling for each, and many in one allocation.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use crate::counts::reserve_mapped;

/// A label without outer white space, with plain spaces inside it and its accents composed.
pub fn clean(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.trim_ascii().into();
    }
    // East Asian keyboards type letters and digits at full width. Within other text they are meant.
    let is_wide = |letter: char| {
        letter.is_ascii() || letter.is_whitespace() || ('\u{ff01}'..='\u{ff5e}').contains(&letter)
    };
    let visible = text.chars().filter(|letter| !matches!(letter, '\u{200b}' | '\u{feff}'));
    let spaced = visible.map(|letter| match letter {
        '\u{2212}' => '-',
        _ if letter.is_whitespace() && !letter.is_ascii() => ' ',
        _ => letter,
    });
    let composed: String =
        if text.chars().all(is_wide) { spaced.nfkc().collect() } else { spaced.nfc().collect() };
    composed.trim().to_owned().into()
}

pub fn label(bytes: &[u8]) -> String {
    clean(&String::from_utf8_lossy(bytes)).into_owned()
}

/// Many short texts in one allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    text: String,
    /// How many labels come before the first that is not empty, and where the others end.
    blanks: usize,
    ends: Vec<usize>,
}

impl Labels {
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8.
            unsafe { self.text.as_mut_vec() }.extend(bytes.iter().copied());
        } else {
            self.text.push_str(&label(bytes));
        }
        if self.text.is_empty() {
            self.blanks += 1;
        } else {
            self.ends.push(self.text.len());
        }
    }

    /// Makes room for so many more labels.
    pub fn reserve(&mut self, labels: usize) {
        reserve_mapped(&mut self.ends, labels);
    }

    pub fn count(&self) -> usize {
        self.blanks + self.ends.len()
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..])
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let Some(index) = index.checked_sub(self.blanks) else { return "" };
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[index]]
    }

    /// The label at `index`, which is empty past the last.
    pub fn or_empty(&self, index: usize) -> &[u8] {
        if index < self.count() { self.get(index).as_bytes() } else { b"" }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        (0..self.count()).map(|index| self.get(index))
    }

    /// Whether every label is empty.
    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    pub fn append(&mut self, later: &Self) {
        if self.text.is_empty() {
            self.blanks += later.blanks;
        } else {
            self.ends.resize(self.ends.len() + later.blanks, self.text.len());
        }
        self.ends.extend(later.ends.iter().map(|end| end + self.text.len()));
        self.text.push_str(&later.text);
    }

    /// Numbers the empty labels by their places, and gives those that recur a suffix: `rs12_1`.
    #[must_use]
    pub fn made_distinct(&self) -> Self {
        let number = |(index, name): (usize, &str)| match name {
            "" => (index + 1).to_string(),
            _ => name.to_owned(),
        };
        let names: Vec<_> = self.iter().enumerate().map(number).collect();
        let mut suffixes: FxHashMap<String, usize> =
            names.iter().map(|name| (name.clone(), 0)).collect();
        let distinct = names.into_iter().map(|name| {
            let mut suffix = suffixes[&name];
            let mut fresh = name.clone();
            while suffix > 0 && suffixes.contains_key(&fresh) {
                fresh = format!("{name}_{suffix}");
                suffix += 1;
            }
            suffixes.insert(fresh.clone(), 1);
            suffixes.insert(name, suffix.max(1));
            fresh
        });
        distinct.collect()
    }
}

impl<Text: AsRef<[u8]>> FromIterator<Text> for Labels {
    fn from_iter<Texts: IntoIterator<Item = Text>>(texts: Texts) -> Self {
        let mut labels = Self::default();
        texts.into_iter().for_each(|text| labels.push(text.as_ref()));
        labels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_names_get_suffixes_that_are_free() {
        let names: Labels = ["a", "a", "a_1", "", "a", "4"].into_iter().collect();
        assert!(names.made_distinct().iter().eq(["a", "a_2", "a_1", "4", "a_3", "4_1"]));
    }

    #[test]
    fn empty_labels_keep_their_places() {
        let mut all = Labels::default();
        let parts = [&[""][..], &["", "a", ""], &["", ""], &["", "b"]];
        parts.iter().for_each(|part| all.append(&part.iter().collect()));
        assert!(all.iter().eq(parts.concat()));
    }

    #[test]
    fn a_label_has_one_spelling() {
        assert_eq!(clean("\u{a0}Alder\u{a0}Creek "), "Alder Creek");
        assert_eq!(clean("Nie\u{300}vre"), "Ni\u{e8}vre");
        assert_eq!(clean("\u{ff41}\u{ff11}"), "a1");
        assert_eq!(clean("\u{6771}\u{ff08}\u{5317}"), "\u{6771}\u{ff08}\u{5317}");
    }
}
