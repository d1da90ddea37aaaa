//! Which rows and columns of a STRUCTURE file are what.
//!
//! STRUCTURE itself is told by a file of parameters. Here the layout is taken from the options,
//! then from the file's evidence. Where that leaves a doubt, the error names the option to give.

use std::collections::HashMap;

use super::individuals::{Code, Codes};
use super::source::Options;
use super::text::Text;
use super::wording::{cut_off, quoted};
use super::words::{integer, seems_cut};
use crate::{Error, Result};

/// The ways to write a missing allele that can be nothing else.
pub const BLANKS: [&[u8]; 4] = [b"NA", b"?", b".", b"-"];

/// The most rows with one label that pass for one polyploid, unless `ploidy` says so.
const USUAL_PLOIDY: usize = 8;

/// The most columns before the first locus, unless `extra_columns` says so.
const USUAL_LEADING: usize = 12;

/// With fewer rows, a locus may well be fixed in every population.
const MANY_ROWS: usize = 20;

#[derive(Default)]
pub struct Matrix {
    pub names: Vec<String>,
    pub recessive: Vec<Code>,
    /// The width of the rows above the individuals, or 0 without any.
    pub markers: usize,
    pub phase_rows: usize,
    pub skips_population: bool,
    /// The file ends without a line end.
    pub unfinished: bool,
    /// The first cell and the line of each row.
    pub labels: Vec<String>,
    pub lines: Vec<u64>,
    pub width: usize,
    pub cells: Vec<Code>,
    pub codes: Codes,
}

pub struct Layout {
    /// The rows of an individual and the columns of a locus. One of the two is 1.
    pub rows: usize,
    pub columns: usize,
    /// The columns before the first locus.
    pub leading: usize,
    pub has_labels: bool,
    pub population: Option<usize>,
    pub names: Vec<String>,
    pub note: Option<String>,
}

fn unclear(cause: impl Into<String>, hint: &str) -> Error {
    Error::input("The layout of the STRUCTURE file is not clear.").at(cause).hint(hint)
}

const ABOUT_COLUMNS: &str = "Give `extra_columns`, the number of columns between the population \
    and the first locus. If the file has no labels or no populations, give `id_column = FALSE` or \
    `population_column = FALSE`; if it is not diploid, `ploidy`.";

impl Layout {
    pub fn of(matrix: &Matrix, options: &Options, text: &Text) -> Result<Self> {
        let rows = matrix.rows_of_individual(options, text)?;
        if rows == 1
            && options.one_row.is_none()
            && options.ploidy.is_none()
            && matrix.may_be_dosages()
        {
            return Err(unclear(
                "Its numbers are all 0, 1 or 2, so each column may be a SNP's dosage, or half of a genotype.",
                "For a column to each SNP, give `format = \"dosages\"`. For two columns to each locus, give `one_row = TRUE`.",
            ));
        }
        let columns = if rows > 1 { 1 } else { options.ploidy.unwrap_or(2) };
        if matrix.phase_rows > 0 && matrix.phase_rows != matrix.lines.len() / rows {
            return Err(Error::file("Some individuals have a row of phases and some have none."));
        }
        let labels = usize::from(options.id_column.unwrap_or(true));
        let mut layout = Self {
            rows,
            columns,
            leading: labels,
            has_labels: labels == 1,
            population: None,
            names: Vec::new(),
            note: None,
        };
        let stated = options
            .extra_columns
            .map(|extra| labels + usize::from(options.population_column.unwrap_or(true)) + extra);
        if matrix.markers == 0 {
            layout.leading = stated.map_or_else(|| layout.guess_leading(matrix, options), Ok)?;
        } else {
            layout.follow_header(matrix, options)?;
        }
        let genotypes = matrix.width.saturating_sub(layout.leading);
        let has_population = options.population_column.unwrap_or(layout.leading > labels);
        if genotypes == 0
            || genotypes % columns != 0
            || stated.is_some_and(|stated| stated != layout.leading)
            || layout.leading < labels + usize::from(has_population)
        {
            let cause = format!(
                "Its {} columns are not {} leading ones and then {columns} for each locus.",
                matrix.width,
                stated.unwrap_or(layout.leading.max(labels + usize::from(has_population)))
            );
            return Err(unclear(cause, ABOUT_COLUMNS));
        }
        layout.population = has_population.then_some(labels);
        Ok(layout)
    }

    /// A header has a name for each locus, or for each column of genotypes, or for every column.
    fn follow_header(&mut self, matrix: &Matrix, options: &Options) -> Result<()> {
        let is_heading = |name: &&String| {
            let name = name.to_lowercase();
            let name = name.trim_end_matches(['s', '_', '.']).replace(['_', '.'], "");
            ["id", "ind", "indiv", "individual", "label", "name", "sample", "sampleid", "pop"]
                .iter()
                .chain(&[
                    "popid",
                    "population",
                    "popdata",
                    "popflag",
                    "flag",
                    "locdata",
                    "phenotype",
                ])
                .any(|heading| name == *heading)
        };
        let headings = match options.extra_columns {
            Some(extra) if matrix.markers == matrix.width => {
                self.leading + usize::from(options.population_column.unwrap_or(true)) + extra
            }
            _ => matrix.names.iter().take_while(is_heading).count(),
        };
        let names = matrix.names.get(headings..).unwrap_or_default();
        self.names = merge_repeats(names, self.columns).unwrap_or_else(|| names.to_vec());
        let loci = if matrix.names.is_empty() { matrix.markers } else { self.names.len() };
        let leading = matrix.width.checked_sub(loci * self.columns);
        let is_likely = |&leading: &usize| {
            let spare = leading.saturating_sub(self.leading + 1);
            options.extra_columns.is_some()
                || (leading <= USUAL_LEADING && (self.rows > 1 || spare < loci.max(3)))
        };
        self.leading = leading.filter(is_likely).ok_or_else(|| {
            let cause = format!(
                "It names {loci} markers, and has {} columns with {} for each locus.",
                matrix.width, self.columns
            );
            unclear(cause, ABOUT_COLUMNS)
        })?;
        if self.rows > 1 && options.extra_columns.is_none() {
            let varies = |&column: &usize| matrix.is_heterozygous(column, self.rows);
            if let Some(column) = (2..self.leading).find(varies) {
                let cause =
                    format!("Column {} holds genotypes, but has no marker name.", column + 1);
                return Err(unclear(cause, ABOUT_COLUMNS));
            }
        }
        Ok(())
    }

    /// Without a header, a column is taken for no locus only if it could not be one.
    fn guess_leading(&mut self, matrix: &Matrix, options: &Options) -> Result<usize> {
        let next = self.leading;
        if next >= matrix.width {
            return Ok(next);
        }
        let may_lead = |column| {
            !matrix.is_heterozygous(column, self.rows)
                && !matrix.numbers(column).any(|number| number.is_some_and(|number| number < 0))
        };
        let has_population =
            options.population_column.unwrap_or(!matrix.skips_population && may_lead(next));
        if !has_population {
            return Ok(next);
        }
        // Flags and location numbers are far below any fragment length, or are not numbers.
        let last = matrix.width.saturating_sub(USUAL_LEADING).max(matrix.width / 2).max(next + 1);
        let alleles = (last..matrix.width).flat_map(|column| matrix.numbers(column)).flatten();
        let alleles: Vec<_> = alleles.filter(|&allele| allele > 0).collect();
        let [least, most] =
            [alleles.iter().min(), alleles.iter().max()].map(|end| *end.unwrap_or(&0));
        let is_no_allele =
            |number: Option<i64>| number.is_none_or(|number| least >= 50 && 2 * number < least);
        let is_extra = |&column: &usize| {
            may_lead(column)
                && matrix.numbers(column).all(is_no_allele)
                && matrix.numbers(column).any(|number| number != Some(0))
        };
        let extra = (next + 1..last).take_while(is_extra).count();
        let first = next + 1 + extra;
        let may_be_flag = || {
            !matrix.numbers(first).any(|number| number >= Some(50) && least >= 50)
                && (self.rows > 1 || matrix.follows(first, next) || matrix.is_flag(first))
        };
        // A year or a coordinate is far above the alleles. An altitude may show only by having one
        // value in each population.
        let may_be_fact = || {
            let is_fixed = |column| matrix.follows(column, next);
            matrix.numbers(first).all(|number| number > Some(most.saturating_mul(3).max(999)))
                || (matrix.lines.len() >= MANY_ROWS
                    && is_fixed(first)
                    && matrix.column(first).any(|code| code != matrix.cells[first])
                    && !(last..matrix.width).any(is_fixed))
        };
        let is_doubtful =
            first < matrix.width && may_lead(first) && (may_be_flag() || may_be_fact());
        if is_doubtful {
            let cause =
                format!("Column {} may be a locus, or a flag, location or date.", first + 1);
            return Err(unclear(cause, ABOUT_COLUMNS));
        }
        if extra > 0 {
            self.note = Some(format!(
                "The loci begin in column {}, unless `extra_columns` says otherwise.",
                first + 1
            ));
        }
        Ok(first)
    }
}

/// The names of loci whose `columns` each have a name: `A A`, `A A.1`, `A_1 A_2` or `Aa Ab`.
fn merge_repeats(names: &[String], columns: usize) -> Option<Vec<String>> {
    if columns == 1 || names.is_empty() || names.len() % columns != 0 {
        return None;
    }
    let stem_of = |group: &[String]| {
        let is_shared = |stem: &&str| group.iter().all(|name| name.starts_with(stem));
        let shorter = group[0].char_indices().next_back().map_or("", |(at, _)| &group[0][..at]);
        [group[0].as_str(), shorter].into_iter().find(is_shared).map(str::to_owned)
    };
    let stems: Vec<_> = names.chunks(columns).map(stem_of).collect::<Option<_>>()?;
    let ending = |index: usize| &names[index][stems[index / columns].len()..];
    let is_regular = (0..names.len()).all(|index| ending(index) == ending(index % columns));
    let trimmed = |stem: &String| stem.trim_end_matches(['_', '.', '-']).to_owned();
    let is_sure = stems.len() > 1 || names[0] == names[1];
    (is_regular && is_sure).then(|| stems.iter().map(trimmed).collect())
}

impl Matrix {
    pub fn row(&self, row: usize) -> &[Code] {
        &self.cells[row * self.width..][..self.width]
    }

    fn column(&self, column: usize) -> impl Iterator<Item = Code> {
        self.cells[column..].iter().step_by(self.width).copied()
    }

    /// A column's numbers, with `None` for text and -9 for a blank.
    fn numbers(&self, column: usize) -> impl Iterator<Item = Option<i64>> {
        self.column(column).map(|code| match self.codes.label(code).as_bytes() {
            blank if BLANKS.contains(&blank) => Some(-9),
            label => integer(label),
        })
    }

    /// Whether no header tells the loci apart, and the last columns have small numbers with zeros
    /// that do not come in pairs, as those of missing genotypes would.
    fn may_be_dosages(&self) -> bool {
        let last = self.width.saturating_sub(200).max(self.width / 2).max(2)..self.width;
        let is_small =
            |number: Option<i64>| number.is_some_and(|number| number <= 2 || number == 9);
        let has_lone_zero = |row: usize| {
            self.row(row)[last.clone()]
                .rchunks_exact(2)
                .any(|pair| (pair[0] == 0) != (pair[1] == 0))
        };
        self.markers == 0
            && !last.is_empty()
            && last.clone().all(|column| self.numbers(column).all(is_small))
            && (0..self.lines.len()).any(has_lone_zero)
    }

    pub fn check_last_allele(&self, text: &Text) -> Result<()> {
        let labels: Vec<_> = self
            .column(self.width - 1)
            .filter(|_| self.unfinished)
            .map(|code| self.codes.label(code))
            .collect();
        match labels.split_last() {
            Some((last, above)) if seems_cut(last, above.iter().map(String::as_str)) => {
                Err(text.place(self.lines[above.len()]).locate(cut_off()))
            }
            _ => Ok(()),
        }
    }

    fn is_heterozygous(&self, column: usize, rows: usize) -> bool {
        let cells: Vec<_> = self.column(column).collect();
        cells.chunks(rows).any(|call| call.iter().any(|&code| code != call[0]))
    }

    /// Whether a column has one value in each population.
    fn follows(&self, column: usize, population: usize) -> bool {
        let mut values = HashMap::new();
        let mut pairs = self.column(population).zip(self.column(column));
        pairs.all(|(population, value)| *values.entry(population).or_insert(value) == value)
    }

    /// Whether a column of a one-row file has only 0 and 1, and its zeros are its own.
    fn is_flag(&self, column: usize) -> bool {
        let last = self.width - 1;
        self.column(column).all(|code| code <= 1)
            && self.column(column).any(|code| code == 0)
            && !self.column(last).any(|code| code == 0)
    }

    fn rows_of_individual(&self, options: &Options, text: &Text) -> Result<usize> {
        let runs: Vec<_> =
            self.labels.chunk_by(|one, other| one == other).map(<[_]>::len).collect();
        let has_labels = options.id_column != Some(false);
        let are_paired = 2 * runs.iter().filter(|&&run| run > 1).count() >= runs.len();
        let rows = match (options.one_row, options.ploidy) {
            (Some(true), _) | (_, Some(1)) => return Ok(1),
            (Some(false), ploidy) => ploidy.unwrap_or(2),
            (None, _) if has_labels && !are_paired => return Ok(1),
            (None, _)
                if has_labels
                    && runs[runs.len() / 2] <= options.ploidy.unwrap_or(0).max(USUAL_PLOIDY) =>
            {
                let mut sorted = runs.clone();
                sorted.sort_unstable();
                options.ploidy.unwrap_or(sorted[sorted.len() / 2])
            }
            (None, _) => {
                return Err(unclear(
                    "Its first column does not tell the individuals apart.",
                    "Give `one_row`, and `id_column = FALSE` if that column is not their labels.",
                ));
            }
        };
        // Labels that differ by design, such as 1a and 1b, are for `one_row = FALSE`.
        for (individual, labels) in self.labels.chunks(rows).enumerate() {
            let differ = has_labels && are_paired && labels.iter().any(|label| *label != labels[0]);
            if labels.len() != rows || differ {
                let name = quoted(labels[0].as_bytes());
                let message = format!("Individual {name} does not have {rows} rows in a run.");
                return Err(text.place(self.lines[individual * rows]).error(message));
            }
        }
        Ok(rows)
    }
}
