//! The rows of a delimited file or a workbook, and the table among its titles and comments.

use super::frame::Frame;
use super::texts::{BLANK, Cell, Texts, is_digits};
use crate::formats::text::Place;
use crate::formats::wording::quoted;
use crate::formats::words::real;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Row {
    /// Without the empty cells at its end.
    pub cells: Vec<Cell>,
    /// How many fields the line has, empty ones included.
    pub fields: usize,
    pub line: u64,
}

impl Row {
    pub fn get(&self, column: usize) -> Cell {
        self.cells.get(column).copied().unwrap_or(BLANK)
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|&&cell| cell != BLANK).count()
    }
}

/// It has no empty rows.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub name: String,
    pub texts: Texts,
    pub rows: Vec<Row>,
    /// The file ends without a line end, so its last cell may have been cut.
    pub unfinished: bool,
    /// What was assumed, in sentences for the user.
    pub notes: Vec<String>,
}

/// The rows that tell a table from its titles.
const TOP: usize = 200;

pub fn median(values: impl Iterator<Item = usize>) -> usize {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

impl Sheet {
    pub fn push(&mut self, cells: &[Cell], line: u64) {
        if let Some(last) = cells.iter().rposition(|&cell| cell != BLANK) {
            self.rows.push(Row { cells: cells[..=last].to_vec(), fields: cells.len(), line });
        }
    }

    pub fn text(&self, row: usize, column: usize) -> &str {
        self.texts.get(self.rows.get(row).map_or(BLANK, |row| row.get(column)))
    }

    pub fn place(&self, row: usize) -> Place<'_> {
        Place {
            file: &self.name,
            line: self.rows.get(row).or(self.rows.last()).map_or(1, |row| row.line),
        }
    }

    /// Drops the empty columns at the left, and refuses a sheet without cells.
    pub fn without_margin(mut self) -> Result<Self> {
        let first = |row: &Row| row.cells.iter().position(|&cell| cell != BLANK).unwrap_or(0);
        let margin = self.rows.iter().map(first).min();
        let margin = margin.ok_or_else(|| Error::file(format!("'{}' is empty.", self.name)))?;
        for row in &mut self.rows {
            row.cells.drain(..margin);
            row.fields -= margin;
        }
        Ok(self)
    }

    /// Drops the lines that open with `##`, or with `#` and a space. The last of those at the top
    /// stays if it heads the columns of data below it.
    pub fn drop_comments(&mut self) {
        let is_comment = |row: &Row| {
            let text = self.texts.get(row.get(0));
            text == "#"
                && row.get(1) != BLANK
                && row.fields != self.rows[self.rows.len() - 1].fields
                || text == "#" && row.cells.len() == 1
                || text.starts_with("##")
                || text.starts_with("# ")
        };
        let mut dropped: Vec<_> = self.rows.iter().map(is_comment).collect();
        let top = dropped.iter().take_while(|&&is_comment| is_comment).count();
        if (1..self.rows.len()).contains(&top)
            && self.rows[top - 1].filled() == self.rows[top].fields
            && self.rows[top].fields > 2
            && self.recurs_below(top)
        {
            dropped[top - 1] = false;
        }
        let mut dropped = dropped.into_iter();
        self.rows.retain(|_| dropped.next() == Some(false));
    }

    /// Whether a cell of the row comes again in its column, as data do and headings do not.
    pub fn recurs_below(&self, row: usize) -> bool {
        let below = &self.rows[row + 1..];
        let mut cells = self.rows[row].cells.iter().enumerate();
        cells
            .any(|(column, &cell)| cell != BLANK && below.iter().any(|row| row.get(column) == cell))
    }

    /// Drops the title above a table: the first rows that stop short of the table's middle column
    /// or, being prose split at its spaces, run past its last. So goes a row that only groups the
    /// columns, above a fuller one that heads them.
    pub fn drop_title(&mut self) -> Result<()> {
        let top = &self.rows[..self.rows.len().min(TOP)];
        let last = top.last().ok_or_else(|| Error::file(format!("'{}' is empty.", self.name)))?;
        let mut width = median(top.iter().map(|row| row.cells.len()));
        if top.len() <= 3 {
            width = width.max(last.cells.len());
        }
        let widest = top[1..].iter().map(|row| row.cells.len()).fold(width, usize::max);
        let is_title = |row: &&Row| {
            2 * row.cells.len() <= width
                || (row.cells.len() > widest + 1 && row.filled() == row.cells.len())
        };
        let titles = top.iter().take_while(is_title).count();
        self.rows.drain(..titles % top.len());
        let is_numeric = |&cell: &Cell| {
            cell != BLANK
                && self.texts.get(cell).bytes().all(|byte| b"-0123456789./| ".contains(&byte))
        };
        if self.rows.len() > 3
            && self.rows[0].filled() < self.rows[1].filled()
            && !self.rows[1].cells.iter().any(is_numeric)
            && !self.recurs_below(1)
        {
            self.rows.remove(0);
        }
        Ok(())
    }

    /// Undoes what spreadsheets and scripts do to the rows from `first` on: a row of totals, 120
    /// written as 120.0 or 1.20E+02, and their own words for an empty cell.
    pub fn tidy_body(&mut self, first: usize) -> Result<()> {
        let last = self.rows.len().saturating_sub(1);
        let label = self.text(last, 0).to_ascii_lowercase();
        let label = label.trim_start_matches("grand ").trim_end_matches(':');
        if last > first && matches!(label, "total" | "totals" | "sum") {
            self.notes
                .push(format!("Line {} holds totals, and was not read.", self.rows[last].line));
            self.rows.pop();
            self.unfinished = false;
        }
        let mut tidied = Vec::new();
        let written = self.texts.iter().len() as Cell;
        for cell in 0..written {
            let text = &self.texts.get(cell).to_owned()[..];
            let error = text.strip_prefix('#').and_then(|text| text.strip_suffix(['!', '?']));
            let spelt_out = match text.split_once(['.', 'e', 'E']) {
                Some((_, rest))
                    if rest.contains('+')
                        || (is_digits(rest) && rest.trim_matches('0').is_empty()) =>
                {
                    real(text.as_bytes())
                }
                _ => None,
            };
            tidied.push(match (error, spelt_out) {
                (
                    Some("DIV/0" | "VALUE" | "REF" | "NAME" | "NUM" | "NULL" | "SPILL" | "CALC"),
                    _,
                ) => None,
                (_, Some(number)) => Some(self.texts.number(number)),
                _ if matches!(text, "#N/A" | "N/A" | "n/a" | "NaN" | "nan") => Some(BLANK),
                _ => Some(cell),
            });
        }
        for row in self.rows.iter_mut().skip(first) {
            for cell in &mut row.cells {
                *cell = tidied[*cell as usize].ok_or_else(|| {
                    let error = quoted(self.texts.get(*cell).as_bytes());
                    Place { file: &self.name, line: row.line }
                        .error(format!("A cell holds the error {error}."))
                })?;
            }
        }
        Ok(())
    }

    /// A line that has lost or gained a field would have its cells under the wrong headings, or be
    /// read as missing data. Each row from `first` on needs `least` fields, and may fill `most`.
    pub fn check_fields(&self, first: usize, least: usize, most: usize) -> Result<()> {
        let is_wrong =
            |&row: &usize| self.rows[row].fields < least || self.rows[row].cells.len() > most;
        let Some(row) = (first..self.rows.len()).find(is_wrong) else { return Ok(()) };
        let fields = self.rows[row].fields;
        let (wanted, ending) =
            (if fields < least { least } else { most }, if fields == 1 { "" } else { "s" });
        Err(self
            .place(row)
            .error(format!("The line has {fields} field{ending}, where {wanted} are expected."))
            .hint(
                "Write every missing value, and put quotes round a name that holds the separator.",
            ))
    }

    /// The rows as a table, whose headings are the first row if it `has_header`.
    pub fn into_frame(mut self, has_header: bool) -> Result<Frame> {
        let width = self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        Frame::check_size(self.rows.len(), width)?;
        let heading = |column| match self.text(0, column) {
            _ if !has_header => String::new(),
            "#" => "#".into(),
            text => text.trim_start_matches('#').trim_start().to_owned(),
        };
        let headings = (0..width).map(heading).collect();
        let rows = self.rows.split_off(usize::from(has_header));
        let mut columns: Vec<_> = (0..width).map(|_| Vec::with_capacity(rows.len())).collect();
        // A few rows at a time, since each is read across and each column is written down.
        for rows in rows.chunks(64) {
            for (index, column) in columns.iter_mut().enumerate() {
                column.extend(rows.iter().map(|row| row.get(index)));
            }
        }
        Ok(Frame {
            file: Some(self.name),
            texts: self.texts,
            headings,
            columns,
            numbers: rows.iter().map(|row| row.line).collect(),
            unfinished: self.unfinished,
            notes: self.notes,
            ..Frame::default()
        })
    }
}
