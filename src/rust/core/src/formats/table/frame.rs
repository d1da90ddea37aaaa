//! A table of headed columns, from a file, a workbook or a data frame.

use super::headings::is_unnamed;
use super::texts::{BLANK, Cell, Texts, loosely, number_in};
use crate::counts::Numbering;
use crate::counts::tally::MAX_CELLS;
use crate::formats::wording::{listed, quoted};
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The name of the file whose lines the rows are.
    pub file: Option<String>,
    pub texts: Texts,
    pub headings: Vec<String>,
    pub columns: Vec<Vec<Cell>>,
    /// Each row's line, or its place in a data frame. The rows of a transposed table have 0.
    pub numbers: Vec<u64>,
    /// Empty unless the rows have names.
    pub row_names: Vec<Cell>,
    /// The columns whose cells a message quotes to point to a row.
    pub labelled: Vec<usize>,
    /// The last cell may have been cut.
    pub unfinished: bool,
    pub notes: Vec<String>,
}

/// Whether each unit of `inner` lies in one unit of `outer`.
pub fn nests_in(inner: &Numbering, outer: &[Cell]) -> bool {
    inner.codes.iter().zip(outer).all(|(&unit, &cell)| outer[inner.firsts[unit as usize]] == cell)
}

/// The first row that repeats an earlier one, and that earlier one.
pub fn first_repeat(rows: &Numbering, counts: impl Fn(usize) -> bool) -> Option<(usize, usize)> {
    let pairs = rows.codes.iter().enumerate().map(|(row, &code)| (row, rows.firsts[code as usize]));
    pairs.into_iter().find(|&(row, first)| row != first && counts(row))
}

impl Frame {
    pub fn check_size(rows: usize, columns: usize) -> Result<()> {
        if rows.saturating_mul(columns) > MAX_CELLS {
            return Err(Error::limit("A table may have at most 1,000,000,000 cells."));
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.numbers.len()
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn text(&self, row: usize, column: usize) -> &str {
        self.texts.get(self.columns[column][row])
    }

    /// Drops empty rows, and empty columns without a heading.
    pub fn drop_empty(&mut self) -> Result<()> {
        let is_empty = |column: usize| self.columns[column].iter().all(|&cell| cell == BLANK);
        let kept: Vec<_> =
            (0..self.width()).map(|at| !(is_unnamed(&self.headings[at]) && is_empty(at))).collect();
        retain(&mut self.headings, &kept);
        retain(&mut self.columns, &kept);
        let is_filled = |row: usize| self.columns.iter().any(|column| column[row] != BLANK);
        let kept: Vec<_> = (0..self.rows()).map(is_filled).collect();
        if !kept.contains(&true) {
            return Err(Error::input("The table has no rows of data."));
        } else if kept.contains(&false) {
            self.columns
                .iter_mut()
                .chain([&mut self.row_names])
                .for_each(|column| retain(column, &kept));
            retain(&mut self.numbers, &kept);
        }
        Ok(())
    }

    /// Numbers the distinct combinations of some columns' cells.
    pub fn number_rows(&self, columns: &[usize]) -> Numbering {
        let Some((&first, others)) = columns.split_first() else {
            return Numbering::new((0..self.rows()).map(|_| 0));
        };
        let numbering = Numbering::new(self.columns[first].iter().map(|&cell| cell.into()));
        others
            .iter()
            .fold(numbering, |rows, &column| rows.with(self.columns[column].iter().copied()))
    }

    /// Whether most of a column's first cells are numbers, if they are anything.
    pub fn holds_numbers(&self, column: usize) -> bool {
        let texts = (0..self.rows().min(200)).map(|row| self.text(row, column));
        let texts = texts.filter(|text| !matches!(*text, "" | "NA"));
        2 * texts.clone().filter(|text| number_in(text).is_some()).count() >= texts.count()
    }

    /// The column of a heading, which may differ in letter case if that confuses no two.
    pub fn column_named(&self, name: &str) -> Option<usize> {
        self.headings.iter().position(|heading| heading == name).or_else(|| {
            let name = loosely(name);
            let mut alike = (0..self.width()).filter(|&at| loosely(&self.headings[at]) == name);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    /// The columns that an argument names.
    pub fn find_columns(&self, names: &[String], argument: &str) -> Result<Vec<usize>> {
        let exact: rustc_hash::FxHashMap<_, _> =
            self.headings.iter().enumerate().rev().map(|(at, name)| (name, at)).collect();
        let mut is_taken = vec![false; self.width()];
        let find = |name: &String| {
            let shown = quoted(name.as_bytes());
            let column =
                exact.get(name).copied().or_else(|| self.column_named(name)).ok_or_else(|| {
                    Error::input(format!("`{argument}` names {shown}, which the data lack."))
                        .hint(format!("They have {}.", listed(&self.headings)))
                })?;
            if std::mem::replace(&mut is_taken[column], true) {
                return Err(Error::input(format!("`{argument}` names {shown} twice.")));
            }
            Ok(column)
        };
        names.iter().map(find).collect()
    }

    pub fn check_distinct_headings(&self, columns: &[usize]) -> Result<()> {
        let mut times = rustc_hash::FxHashMap::<_, usize>::default();
        self.headings.iter().for_each(|heading| *times.entry(heading).or_default() += 1);
        match columns
            .iter()
            .map(|&column| &self.headings[column])
            .find(|heading| times[heading] > 1)
        {
            Some(heading) => Err(Error::input(format!(
                "More than one column is named {}.",
                quoted(heading.as_bytes())
            ))),
            None => Ok(()),
        }
    }

    pub fn headings_of(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.headings[column].clone()).collect()
    }

    /// A row for a message: `Row 14 (population "Yoruba", locus "GATA27E01")`.
    pub fn describe(&self, row: usize) -> String {
        let number = self.numbers[row];
        let name = self.row_names.get(row).map(|&name| self.texts.get(name));
        let name =
            name.filter(|name| *name != number.to_string()).map(|name| format!("named {name}"));
        let labels = self.labelled.iter().filter(|&&column| self.columns[column][row] != BLANK);
        let labels = labels.map(|&column| {
            format!("{} {}", self.headings[column], quoted(self.text(row, column).as_bytes()))
        });
        let details = name.into_iter().chain(labels).collect::<Vec<_>>().join(", ");
        let start = match &self.file {
            _ if number == 0 => return format!("The {details}"),
            Some(file) => format!("Line {number} of '{file}'"),
            None => format!("Row {number}"),
        };
        if details.is_empty() { start } else { format!("{start} ({details})") }
    }

    /// Says that one row repeats another.
    pub fn describe_repeat(&self, (row, first): (usize, usize)) -> String {
        let noun = if self.file.is_some() { "line" } else { "row" };
        format!("{} repeats {noun} {}", self.describe(row), self.numbers[first])
    }

    /// Refuses a cell. `wanted` says what the column must do.
    pub fn refuse(&self, row: usize, column: usize, wanted: &str) -> Error {
        let entry = match self.text(row, column) {
            "" => "a missing value".into(),
            text if number_in(text).is_some() && text.len() < 30 => text.into(),
            text => quoted(text.as_bytes()),
        };
        let name = match &self.headings[column][..] {
            "" => format!("Column {}", column + 1),
            heading => format!("`{heading}`"),
        };
        Error::input(format!("{name} must {wanted}."))
            .at(format!("{} has {entry}.", self.describe(row)))
    }

    /// Numbers a column that must have a label in every row.
    pub fn labels_in(&self, column: usize) -> Result<Numbering> {
        match self.columns[column].iter().position(|&cell| cell == BLANK) {
            Some(row) => Err(self.refuse(row, column, "have a label in every row")),
            None => Ok(self.number_rows(&[column])),
        }
    }

    /// The one cell that a column has in each group of rows.
    pub fn constant_within(
        &self,
        column: usize,
        groups: &Numbering,
        what: &str,
    ) -> Result<Vec<Cell>> {
        let cells = &self.columns[column];
        match first_repeat(groups, |row| {
            cells[row] != cells[groups.firsts[groups.codes[row] as usize]]
        }) {
            Some((row, _)) => {
                Err(self.refuse(row, column, &format!("be the same in all rows of a {what}")))
            }
            None => Ok(groups.firsts.iter().map(|&row| cells[row]).collect()),
        }
    }

    /// The texts of some columns at some rows, by heading.
    pub fn excerpt(&self, columns: &[usize], rows: &[usize]) -> Vec<(String, Vec<String>)> {
        let texts = |column| rows.iter().map(|&row| self.text(row, column).to_owned()).collect();
        columns.iter().map(|&column| (self.headings[column].clone(), texts(column))).collect()
    }
}

fn retain<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    items.retain(|_| kept.next() == Some(&true));
}
