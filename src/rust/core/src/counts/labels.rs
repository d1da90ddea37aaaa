//! The labels of populations, loci and alleles: their numbering and their order.

use rustc_hash::FxHashMap;

use super::memory::reserve_mapped;

/// Distinct values, numbered from 0 in the order in which they first appear.
#[derive(Debug, Default, PartialEq)]
pub struct Numbering {
    /// Each element's number.
    pub codes: Vec<u32>,
    /// The element at which each number first appears.
    pub firsts: Vec<usize>,
}

impl Numbering {
    pub fn new(keys: impl ExactSizeIterator<Item = u64>) -> Self {
        let mut numbering = Self::default();
        reserve_mapped(&mut numbering.codes, keys.len());
        let mut numbers = FxHashMap::<u64, u32>::default();
        let (mut distinct, mut code) = (Vec::new(), 0);
        for (element, key) in keys.enumerate() {
            // Most tables repeat a label, or go through the labels in the same order as before.
            if distinct.get(code as usize + 1) == Some(&key) {
                code += 1;
            } else if distinct.get(code as usize) != Some(&key) {
                code = *numbers.entry(key).or_insert_with(|| {
                    numbering.firsts.push(element);
                    distinct.push(key);
                    distinct.len() as u32 - 1
                });
            }
            numbering.codes.push(code);
        }
        numbering
    }

    /// Numbers the distinct pairs of this numbering's codes and others.
    #[must_use]
    pub fn with(&self, others: impl ExactSizeIterator<Item = u32>) -> Self {
        let pair = |(&code, other)| (u64::from(code) << 32) | u64::from(other);
        Self::new(self.codes.iter().zip(others).map(pair))
    }
}

/// Appends bytes that sort as the label should. A run of digits becomes a marker, the number's
/// length and its digits, so that a shorter number comes first.
fn push_key(label: &[u8], key: &mut Vec<u8>) {
    for run in label.chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let number = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            key.extend([b'0', number.len().min(255) as u8]);
            key.extend(number);
        } else {
            key.extend(run.iter().map(u8::to_ascii_lowercase));
        }
    }
}

/// Sorts labels in an order that no locale changes: "2" before "10", "a" beside "A". Labels that
/// differ only in letter case or leading zeros go by their bytes.
#[derive(Default)]
pub struct NaturalSorter {
    keys: Vec<u8>,
    /// Where each key begins, then where the last ends.
    starts: Vec<usize>,
    /// The first bytes of each key as numbers, which settle most comparisons, and its place.
    entries: Vec<([u64; 2], usize)>,
}

impl NaturalSorter {
    /// Tells whether every label is different, and none is empty.
    pub fn sort<'a>(&mut self, items: &mut [usize], label: impl Fn(usize) -> &'a [u8]) -> bool {
        let Self { keys, starts, entries } = self;
        // A genome's loci are often in order already, which shows without keeping every key.
        keys.clear();
        let mut rises = |&item: &usize| {
            let before = keys.len();
            push_key(label(item), keys);
            let rises = keys[..before] < keys[before..];
            keys.drain(..before);
            rises
        };
        if items.iter().all(&mut rises) {
            return true;
        }
        keys.clear();
        starts.clear();
        starts.push(0);
        entries.clear();
        reserve_mapped(entries, items.len());
        for (place, &item) in items.iter().enumerate() {
            push_key(label(item), keys);
            starts.push(keys.len());
            let (key, mut head) = (&keys[starts[place]..], [0; 16]);
            head.iter_mut().zip(key).for_each(|(head, &byte)| *head = byte);
            let head = u128::from_be_bytes(head);
            entries.push(([(head >> 64) as u64, head as u64], place));
        }
        let rest = |place: usize| (&keys[starts[place]..starts[place + 1]], label(items[place]));
        entries.sort_unstable_by(|one, other| {
            one.0.cmp(&other.0).then_with(|| (rest(one.1), one.1).cmp(&(rest(other.1), other.1)))
        });
        let differ = |pair: &[([u64; 2], usize)]| {
            pair[0].0 != pair[1].0 || rest(pair[0].1) != rest(pair[1].1)
        };
        let are_distinct = entries.windows(2).all(differ) && !label(items[entries[0].1]).is_empty();
        entries.iter_mut().for_each(|entry| entry.1 = items[entry.1]);
        items.iter_mut().zip(entries).for_each(|(item, entry)| *item = entry.1);
        are_distinct
    }
}

/// The positions of the labels in the order of [`NaturalSorter`].
pub fn natural_order(labels: &[&[u8]]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..labels.len()).collect();
    NaturalSorter::default().sort(&mut order, |position| labels[position]);
    order
}

/// The sequenced tag in a SNP's name: Stacks' `12_34` and `12:34:+`, ipyrad's `loc12_pos34`, and
/// DArT's `12|F|0-34:A>G` and `12-34-A/G`. `read.csv()` puts an X before a digit.
pub fn tag_in_name(name: &str) -> Option<&str> {
    /// No tag is this long, so a larger number is a position on a chromosome.
    const LONGEST_TAG: u32 = 2000;
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let name = name.strip_prefix("loc").filter(|rest| rest.contains("_pos")).unwrap_or(name);
    let name = name.strip_prefix('X').unwrap_or(name);
    let (tag, rest) = name.split_at(digits(name));
    if tag.is_empty() || rest.starts_with("|F|") {
        return (!tag.is_empty()).then_some(tag);
    }
    let (mark, rest) = rest.split_at(rest.find(|letter: char| letter.is_ascii_digit())?);
    let (offset, end) = rest.split_at(digits(rest));
    let fits = matches!(
        (mark, end.as_bytes()),
        ("_" | "_pos", []) | (":", [b':', b'+' | b'-']) | ("-" | ".", [b'-' | b'.', _, _, _])
    );
    (fits && offset.parse::<u32>().ok()? < LONGEST_TAG).then_some(tag)
}

/// The chromosome and position in a name such as `chr1:798993`, which may go on after `:` or `_`.
pub fn place_in_name(name: &str) -> Option<(&str, u64)> {
    let (chromosome, rest) = name.split_once(':')?;
    let digits = rest.split([':', '_']).next()?;
    let is_place = !chromosome.is_empty() && !digits.starts_with('+');
    Some((chromosome, digits.parse().ok().filter(|_| is_place)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_pairs_are_numbered_as_they_first_appear() {
        let numbering = Numbering::new([7, 7, 0, 9, 7, 0, 0, 9].into_iter());
        assert_eq!(numbering.codes, [0, 0, 1, 2, 0, 1, 1, 2]);
        let pairs = numbering.with([1, 0, 0, 0, 1, 1, 0, 0].into_iter());
        assert_eq!(pairs.codes, [0, 1, 2, 3, 0, 4, 2, 3]);
        assert_eq!(pairs.firsts, [0, 1, 2, 3, 5]);
    }

    #[test]
    fn a_name_gives_a_place_only_as_chromosome_and_digits() {
        for name in ["chr_1:70", "chr_1:70:A:G", "chr_1:070_2"] {
            assert_eq!(place_in_name(name), Some(("chr_1", 70)));
        }
        for name in ["rs70", ":70", "chr1:", "chr1:+70", "chr1:70b", "chr1:x:70"] {
            assert_eq!(place_in_name(name), None);
        }
    }

    #[test]
    fn a_name_gives_a_tag_only_as_the_pipelines_write_it() {
        for name in ["12_34", "X12_0", "12:34:-", "loc12_pos3", "12|F|0-34:A>G", "12-34-A/G"] {
            assert_eq!(tag_in_name(name), Some("12"));
        }
        for name in ["12", "12:34", "12_34000", "rs12_1", "loc12_3", "_3", "12_3_4", "12.3"] {
            assert_eq!(tag_in_name(name), None);
        }
    }

    #[test]
    fn sorting_tells_of_repeated_and_empty_labels() {
        let long = ["a_name_longer_than_the_head_2", "a_name_longer_than_the_head_10"];
        let cases = [
            (&[long[1], "b", long[0], "B"][..], true),
            (&[long[0], "b", long[1], long[0]], false),
            (&["b", ""], false),
            (&["", "b"], false),
        ];
        for (labels, are_distinct) in cases {
            let mut order: Vec<_> = (0..labels.len()).collect();
            let found = NaturalSorter::default().sort(&mut order, |at| labels[at].as_bytes());
            assert_eq!(found, are_distinct);
        }
        assert_eq!(natural_order(&[long[1], long[0], long[1]].map(str::as_bytes)), [1, 0, 2]);
    }

    #[test]
    fn numbers_go_by_value_and_letters_ignore_case() {
        let sorted = ["", "02", "2", "10", "A", "a", "B", "chr2:9", "chr2:10", "chr10:1", "é"];
        let reversed: Vec<_> = sorted.iter().rev().map(|label| label.as_bytes()).collect();
        assert!(natural_order(&reversed).into_iter().eq((0..sorted.len()).rev()));
    }
}
