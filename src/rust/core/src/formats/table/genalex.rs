//! GenAlEx sheets.
//!
//! The first row has the numbers of loci, individuals and populations and each population's size,
//! then perhaps the number of regions and their sizes. The second has a title, and each name below
//! its size. The third heads the columns: individual, population, then the loci.

use std::collections::{BTreeMap, HashSet};

use super::codings::size_in;
use super::sheet::Sheet;
use super::texts::{BLANK, number_in};
use crate::counts::tally::MISSING;
use crate::formats::individuals::{Individuals, check_calls};
use crate::formats::missing::{self, MissingCodes};
use crate::formats::source::{Opened, Options};
use crate::formats::wording::{cut_off, listed, quoted};
use crate::formats::words::seems_cut;
use crate::{Error, Result};

/// The rows without the titles, which are narrow, above the row of numbers or of headings.
fn without_titles(sheet: &Sheet) -> impl Iterator<Item = usize> {
    let mut wide = 0;
    (0..sheet.rows.len()).filter(move |&row| {
        let is_wide = sheet.rows[row].cells.len() >= 3;
        wide += usize::from(sheet.rows[row].get(2) != BLANK);
        is_wide || wide >= 2 || row >= 20
    })
}

pub fn is_genalex(sheet: &Sheet) -> bool {
    let top: Vec<_> = without_titles(sheet).take(3).collect();
    let is_number = |row: usize, column| number_in(sheet.text(row, column)).is_some();
    top.len() == 3
        && top.iter().all(|&row| sheet.rows[row].cells.len() >= 3 || row == top[1])
        && (0..3).all(|column| size_in(sheet.text(top[0], column)).is_some())
        && !top[1..].iter().all(|&row| (0..3).all(|column| is_number(row, column)))
        // A matrix of numbers with a missing value has no headings.
        && top[1..].iter().any(|&row| (0..2).all(|column| !is_number(row, column)))
}

struct Reader {
    sheet: Sheet,
    numbers: Vec<Option<usize>>,
    /// The first row of individuals.
    first: usize,
}

pub fn open(mut sheet: Sheet, options: &Options) -> Result<Opened> {
    sheet.drop_comments();
    if !is_genalex(&sheet) {
        return Err(sheet.place(0).error(
            "A GenAlEx sheet must begin with its numbers of loci, individuals and populations.",
        ));
    }
    let titles: Vec<_> = {
        let kept: HashSet<_> = without_titles(&sheet).take(30).collect();
        (0..sheet.rows.len().min(20)).filter(|row| !kept.contains(row)).collect()
    };
    titles.into_iter().rev().for_each(|row| drop(sheet.rows.remove(row)));
    let numbers: Vec<_> =
        (0..sheet.rows[0].cells.len()).map(|column| size_in(sheet.text(0, column))).collect();
    let (loci, individuals) = (numbers[0].unwrap_or(0), numbers[1].unwrap_or(0));
    // The row of names may have none, and is then gone.
    let has_names = sheet.rows[1].get(2) == BLANK || sheet.rows.len() - 2 > individuals;
    let first = 2 + usize::from(has_names);
    sheet.tidy_body(first)?;
    let found = sheet.rows.len().saturating_sub(first);
    if found != individuals || found == 0 {
        return Err(sheet
            .place(usize::MAX)
            .error(format!("The sheet states {individuals} individuals, but has {found}.")));
    }
    let reader = Reader { sheet, numbers, first };
    let width = reader.columns_of_locus(loci)?;
    reader.sheet.check_fields(first, 2 + loci * width, usize::MAX)?;
    let mut data = Individuals { loci, ploidy: width, ..Individuals::default() };
    data.names = (0..loci).map(|locus| reader.sheet.text(first - 1, 2 + locus * width)).collect();
    reader.read_samples(&mut data)?;
    let options = reader.read_calls(&mut data, options)?;
    data.opened(&options)
}

impl Reader {
    fn body(&self) -> std::ops::Range<usize> {
        self.first..self.sheet.rows.len()
    }

    fn column(&self, column: usize) -> Vec<String> {
        self.body().map(|row| self.sheet.text(row, column).to_owned()).collect()
    }

    fn is_filled(&self, column: usize) -> bool {
        self.body().any(|row| self.sheet.rows[row].get(column) != BLANK)
    }

    fn width(&self) -> usize {
        self.sheet.rows[self.first - 1..].iter().map(|row| row.cells.len()).max().unwrap_or(0)
    }

    fn columns_of_locus(&self, loci: usize) -> Result<usize> {
        let (header, place) = (&self.sheet.rows[self.first - 1], self.sheet.place(self.first - 1));
        let named: Vec<_> =
            (2..header.cells.len()).filter(|&column| header.get(column) != BLANK).collect();
        // Other columns, such as coordinates, usually come after an empty one.
        let block = (2..self.width())
            .take_while(|&column| header.get(column) != BLANK || self.is_filled(column))
            .count();
        let is_spaced = loci > 1 && named.len() > 1 && named[1] > 3;
        let width = if is_spaced { named[1] - 2 } else { block / loci.max(1) };
        let fields =
            self.sheet.rows[self.first - 1..].iter().map(|row| row.fields).max().unwrap_or(0);
        if loci == 0 || width == 0 || loci > named.len() || 2 + loci * width > fields {
            return Err(place
                .error(format!("The sheet states {loci} loci, but does not have their columns.")));
        }
        let is_named = |locus: usize| {
            header.get(2 + locus * width) != BLANK
                && (!is_spaced || named[locus] == 2 + locus * width)
        };
        if !(0..loci).all(is_named) {
            return Err(place.error(format!(
                "Each locus must have a name over the first of its {width} columns."
            )));
        }
        let next = 2 + loci * width;
        if self.is_filled(next)
            && self.column(next).iter().all(|text| text.is_empty() || size_in(text).is_some())
        {
            return Err(place
                .error(format!("The sheet states {loci} loci, but has more columns of alleles.")));
        }
        Ok(width)
    }

    /// Each individual's group, from the number of groups in a column of the first row and the
    /// sizes after it, if those add up.
    fn stated_groups(&self, at: usize) -> Option<Vec<String>> {
        let groups = (*self.numbers.get(at)?)?;
        let sizes: Vec<_> =
            self.numbers.get(at + 1..)?.get(..groups)?.iter().copied().collect::<Option<_>>()?;
        if sizes.iter().try_fold(0_usize, |sum, &size| sum.checked_add(size))? != self.body().len()
        {
            return None;
        }
        let names: Vec<_> = (1..=groups).map(|group| self.sheet.text(1, at + group)).collect();
        let are_named = self.first == 3
            && !names.contains(&"")
            && names.iter().collect::<HashSet<_>>().len() == groups;
        let name = |group: usize| {
            if are_named { names[group].to_owned() } else { (group + 1).to_string() }
        };
        Some((0..groups).flat_map(|group| vec![name(group); sizes[group]]).collect())
    }

    /// Populations are those of the second column, and must agree with the sizes in the first row.
    fn read_samples(&self, data: &mut Individuals) -> Result<()> {
        let (sheet, by_size) = (&self.sheet, self.stated_groups(2));
        let labels =
            by_size.clone().filter(|_| !self.is_filled(1)).unwrap_or_else(|| self.column(1));
        if let Some(row) = labels.iter().position(String::is_empty) {
            return Err(sheet.place(self.first + row).error("The individual has no population."));
        }
        let sizes = |labels: &[String]| {
            let mut sizes = BTreeMap::<_, usize>::new();
            labels.iter().for_each(|label| *sizes.entry(label.clone()).or_default() += 1);
            sizes
        };
        let sorted = |labels: &[String]| {
            let mut sizes: Vec<_> = sizes(labels).into_values().collect();
            sizes.sort_unstable();
            sizes
        };
        let (populations, by_size) = (self.numbers[2].unwrap_or(0), by_size.unwrap_or_default());
        if populations > 1
            && self.numbers.get(3).is_some_and(Option::is_some)
            && sorted(&labels) != sorted(&by_size)
        {
            let found =
                listed(sizes(&labels).iter().map(|(label, size)| format!("{label}: {size}")));
            return Err(sheet
                .place(0)
                .error("The stated sizes of the populations are not those of the second column.")
                .hint(format!("That has {found}.")));
        }
        let at = populations.saturating_add(3);
        if self.numbers.get(at).copied().flatten() > Some(1) {
            let regions = self.stated_groups(at).ok_or_else(|| {
                sheet.place(0).error("The sizes of the regions do not add up to the individuals.")
            })?;
            // Regions go by position, unless the named populations tie them down in any order of rows.
            let region_of: BTreeMap<_, _> = by_size.iter().zip(&regions).collect();
            let nests = by_size
                .iter()
                .zip(&regions)
                .all(|(population, region)| region_of[population] == region);
            let by_name: Option<Vec<_>> = labels
                .iter()
                .map(|label| region_of.get(label).map(|&region| region.clone()))
                .collect();
            data.samples.regions = by_name.filter(|_| nests).unwrap_or_else(|| regions.clone());
        }
        (data.samples.individuals, data.samples.populations) = (self.column(0), labels);
        for column in
            (2 + data.loci * data.ploidy..self.width()).filter(|&column| self.is_filled(column))
        {
            data.samples
                .columns
                .push((sheet.text(self.first - 1, column).to_owned(), self.column(column)));
        }
        data.samples.notes.clone_from(&sheet.notes);
        Ok(())
    }

    /// Reads the alleles, and returns the options with what they show of dominance.
    fn read_calls(&self, data: &mut Individuals, options: &Options) -> Result<Options> {
        let (sheet, columns) = (&self.sheet, 2..2 + data.loci * data.ploidy);
        check_calls(columns.len() * self.body().len())?;
        let cells = || {
            self.body().flat_map(|row| {
                columns.clone().map(move |column| (row, sheet.rows[row].get(column)))
            })
        };
        let missing = MissingCodes::of(options);
        let is_code = |text: &str| missing.includes(text) || matches!(text, "-" | "N" | "n");
        let fits: Vec<_> =
            sheet.texts.iter().map(|text| is_code(text) || matches!(text, "0" | "1")).collect();
        let is_binary = data.ploidy == 1 && cells().all(|(_, cell)| fits[cell as usize]);
        let dominant = options
            .dominant
            .clone()
            .or_else(|| (is_binary && !options.codominant).then(|| ["0".into(), "1".into()]));
        if dominant.is_some() && data.ploidy > 1 {
            return Err(Error::input("Dominant markers must have one column each."));
        }
        let zero_counts =
            is_binary || dominant.as_ref().is_some_and(|codes| codes.contains(&"0".into()));
        let (mut known, mut codes) = (vec![None; fits.len()], Vec::new());
        for (row, cell) in cells() {
            if known[cell as usize].is_none() {
                let text = sheet.texts.get(cell).to_ascii_uppercase();
                known[cell as usize] =
                    Some(if is_code(&text) || (size_in(&text) == Some(0) && !zero_counts) {
                        codes.extend(Some(text).filter(|text| !matches!(&text[..], "" | "NA")));
                        MISSING
                    } else if number_in(&text).is_some()
                        || matches!(text.as_bytes(), [b'A'..=b'Z'])
                        || dominant.is_some()
                    {
                        data.codes.of(text.as_bytes())?
                    } else {
                        let message = format!(
                            "{} is not an allele.",
                            quoted(sheet.texts.get(cell).as_bytes())
                        );
                        return Err(sheet
                            .place(row)
                            .error(message)
                            .hint("If it means a missing allele, give `missing`."));
                    });
            }
            data.calls.extend(known[cell as usize]);
        }
        let (last, end) = (sheet.rows.len() - 1, columns.end);
        let above = (self.first..last)
            .flat_map(|row| (end - data.ploidy..end).map(move |column| sheet.text(row, column)));
        if sheet.unfinished
            && sheet.rows[last].fields == end
            && seems_cut(sheet.text(last, end - 1), above)
        {
            return Err(sheet.place(last).locate(cut_off()));
        }
        codes.sort_unstable();
        data.samples.layout.push(missing::describe(codes));
        Ok(Options { dominant, ..options.clone() })
    }
}
