//! STRUCTURE: a matrix with a row, or a row for each gene copy, for each individual.
//!
//! Above it may come rows of marker names, recessive alleles and map distances, and after each
//! individual a row of phases. This module reads the cells; `structure_layout` finds their meaning.

use super::individuals::{Code, Codes, Individuals, check_calls, interleave};
use super::labels::label;
use super::missing::{self, MissingCodes, ZeroEvidence, is_nines, stray_hint};
use super::source::{Opened, Options};
use super::structure_layout::{BLANKS, Layout, Matrix};
use super::text::{Text, TextFile};
use super::wording::{quoted, wrong_number};
use super::words::{bare, integer, real, words};
use crate::counts::tally::MISSING;
use crate::{Error, Monitor, Result};

/// Marker names, recessive alleles and map distances.
const HEADER_ROWS: usize = 3;

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    Text::read(path, monitor, |text| {
        let matrix = read_matrix(text, options)?;
        matrix.check_last_allele(text)?;
        let layout = Layout::of(&matrix, options, text)?;
        arrange(matrix, &layout, options, text)?.opened(options)
    })
}

/// Stacks opens with a comment. fastSTRUCTURE's rows may open with `#` too, but end with an allele.
pub fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") && !words(line).rev().take(2).all(|word| integer(word).is_some())
}

fn read_matrix(text: &mut Text, options: &Options) -> Result<Matrix> {
    let mut top = Vec::new();
    while top.len() < HEADER_ROWS + 2 {
        let Some(line) = text.next_line()? else { break };
        if !is_comment(line.bytes) {
            top.push((line.bytes.to_vec(), line.number));
        }
    }
    let widths: Vec<_> = top.iter().map(|(line, _)| words(line).count()).collect();
    let &first = widths.first().ok_or_else(|| Error::file("The file holds no genotypes."))?;
    let is_allele = |word: &[u8]| real(word).is_some() || BLANKS.contains(&word);
    let has_names = words(&top[0].0).next_back().is_some_and(|word| !is_allele(bare(word)));
    // The rows above the individuals are as wide as each other, and narrower than those below.
    let narrow = widths.iter().take_while(|&&width| width == first).count();
    let is_narrow = narrow <= HEADER_ROWS && widths.get(narrow).is_some_and(|&next| next > first);
    let is_header = |(line, _): &(Vec<u8>, u64)| words(line).all(|word| real(word).is_some());
    let rows_above = if is_narrow && top[1..narrow].iter().all(is_header) {
        if has_names || is_header(&top[0]) { narrow } else { 0 }
    } else {
        usize::from(has_names)
    };
    let Some(&width) = widths.get(rows_above) else {
        return Err(Error::file("The file ends before its first individual."));
    };
    let mut matrix = Matrix { width, ..Matrix::default() };
    for (index, (line, _)) in top[..rows_above].iter().enumerate() {
        matrix.add_header(line, index == 0)?;
    }
    // ipyrad leaves empty columns where the population would be.
    matrix.skips_population =
        top[rows_above].0.trim_ascii().windows(4).any(|gap| gap == b"\t\t\t\t");
    let codes_first = options.id_column == Some(false) || width == matrix.markers;
    for (line, number) in &top[rows_above..] {
        let place = text.place(*number);
        matrix.add_row(line, *number, codes_first).map_err(|error| place.locate(error))?;
    }
    while let Some(line) = text.next_line()? {
        if !is_comment(line.bytes) {
            matrix.unfinished = line.unfinished;
            matrix.add_row(line.bytes, line.number, codes_first)?;
        }
    }
    Ok(matrix)
}

impl Matrix {
    fn add_header(&mut self, line: &[u8], is_first: bool) -> Result<()> {
        let cells: Vec<_> = words(line).map(bare).collect();
        self.markers = cells.len();
        let mut distinct = cells.clone();
        distinct.sort_unstable();
        distinct.dedup();
        // A linkage group's first distance is -1. Recessive alleles repeat, and names do not.
        let are_numbers = cells.iter().all(|cell| real(cell).is_some());
        if are_numbers && real(cells[0]) == Some(-1.0) {
            return Ok(());
        } else if is_first && (!are_numbers || 2 * distinct.len() >= cells.len().max(3)) {
            self.names = cells.into_iter().map(label).collect();
        } else {
            self.recessive = cells.iter().map(|cell| self.codes.of(cell)).collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// A label takes a code only if `codes_first`, since labels may outnumber the codes.
    fn add_row(&mut self, line: &[u8], number: u64, codes_first: bool) -> Result<()> {
        let width = words(line).count();
        if width != self.width {
            let is_phase = |word| real(word).is_some_and(|chance| (0.0..=1.0).contains(&chance));
            if width == self.markers && words(line).all(is_phase) {
                self.phase_rows += 1;
                return Ok(());
            }
            return Err(wrong_number(width, self.width, "columns"));
        }
        let mut cells = words(line).map(bare);
        let first = cells.next().unwrap_or_default();
        self.labels.push(label(first));
        self.lines.push(number);
        self.cells.push(if codes_first { self.codes.of(first)? } else { 0 });
        for cell in cells {
            self.cells.push(self.codes.of(cell)?);
        }
        check_calls(self.cells.len())
    }
}

fn arrange(
    mut matrix: Matrix,
    layout: &Layout,
    options: &Options,
    text: &Text,
) -> Result<Individuals> {
    let ploidy = layout.rows * layout.columns;
    let loci = (matrix.width - layout.leading) / layout.columns;
    let mut data = Individuals { loci, ploidy, ..Individuals::default() };
    for individual in (0..matrix.lines.len()).step_by(layout.rows) {
        let rows: Vec<_> =
            (individual..individual + layout.rows).map(|row| matrix.row(row)).collect();
        if layout.has_labels {
            data.samples.individuals.push(matrix.labels[individual].clone());
        }
        if let Some(column) = layout.population {
            if rows.iter().any(|row| row[column] != rows[0][column]) {
                let place = text.place(matrix.lines[individual]);
                return Err(place.error("The rows of an individual differ in their population."));
            }
            data.samples.populations.push(matrix.codes.label(rows[0][column]));
        }
        interleave(
            &mut data.calls,
            &rows.iter().map(|row| &row[layout.leading..]).collect::<Vec<_>>(),
        );
    }
    if data.samples.count() == 0 {
        let individuals = 1..=matrix.lines.len() / layout.rows;
        data.samples.individuals = individuals.map(|number| number.to_string()).collect();
    }
    let used = codes_in(&data.calls, &matrix.codes);
    let has_bands = !matrix.recessive.is_empty() || options.dominant.is_some();
    let missing = find_missing(&mut data, &used, &matrix.codes, has_bands, options)?;
    let mut recoded: Vec<_> = (0..matrix.codes.bound() as Code).collect();
    for &code in used.iter().chain(&matrix.recessive) {
        let label = matrix.codes.label(code);
        let number = integer(label.as_bytes());
        let is_filler = number.is_some_and(|number| number < 0) && !used.contains(&code);
        if missing.contains(&code) || BLANKS.contains(&label.as_bytes()) || is_filler {
            recoded[usize::from(code)] = MISSING;
        } else if number.is_none() {
            let holds = |row: &usize| matrix.row(*row)[layout.leading..].contains(&code);
            let line = (0..matrix.lines.len()).find(holds).map_or(1, |row| matrix.lines[row]);
            let message =
                format!("{} is not a whole number, as alleles are.", quoted(label.as_bytes()));
            return Err(text
                .place(line)
                .error(message)
                .hint("If it means missing, give `missing`."));
        }
    }
    for code in data.calls.iter_mut().chain(&mut matrix.recessive) {
        *code = recoded[usize::from(*code)];
    }
    if matrix.recessive.len() == loci {
        data.recessive = matrix.recessive;
    } else if !matrix.recessive.is_empty() {
        return Err(text.place(1).locate(wrong_number(matrix.recessive.len(), loci, "markers")));
    }
    layout.names.iter().for_each(|name| data.names.push(name.as_bytes()));
    data.samples.notes.extend(layout.note.clone());
    let (rows, first) = (
        if layout.rows > 1 { "a row for each gene copy" } else { "a row for each individual" },
        layout.leading + 1,
    );
    data.samples.layout.insert(0, ("Layout", format!("{rows}; loci from column {first}")));
    data.codes = matrix.codes;
    Ok(data)
}

fn codes_in(calls: &[Code], codes: &Codes) -> Vec<Code> {
    let mut is_used = vec![false; codes.bound()];
    calls.iter().for_each(|&code| is_used[usize::from(code)] = true);
    (0..codes.bound() as Code).filter(|&code| is_used[usize::from(code)]).collect()
}

/// So many genotypes of nines alone are more likely missing than homozygous.
const FEWEST_CODES: usize = 3;

/// The manual's missing allele is -9, but PLINK and Stacks write 0, which for others is an allele.
fn find_missing(
    data: &mut Individuals,
    used: &[Code],
    codes: &Codes,
    has_bands: bool,
    options: &Options,
) -> Result<Vec<Code>> {
    let rule = MissingCodes::of(options);
    let (mut missing, alleles): (Vec<_>, Vec<_>) =
        used.iter().partition(|&&code| rule.includes(&codes.label(code)));
    let number = |&code: &Code| integer(codes.label(code).as_bytes());
    let negatives =
        missing.iter().filter(|code| number(code).is_some_and(|number| number < 0)).count();
    if negatives > 1 && options.missing.is_none() {
        return Err(Error::input("It is not clear which code means a missing allele.")
            .at("The file has several negative codes.")
            .hint("Name every such code in `missing`, and add NA if the others are alleles."));
    }
    if alleles.contains(&0) && !has_bands {
        let others = alleles.iter().filter(|&&code| code != 0);
        let (others, least_other) = (others.clone().count(), others.filter_map(number).min());
        let mut seen = ZeroEvidence {
            others,
            least_other,
            has_missing_code: negatives > 0,
            ..ZeroEvidence::default()
        };
        for call in data.calls.chunks(data.ploidy) {
            if call.iter().any(|&code| code != call[0])
                && !call.iter().any(|code| missing.contains(code))
            {
                *(if call.contains(&0) {
                    &mut seen.heterozygotes_with
                } else {
                    &mut seen.heterozygotes_without
                }) += 1;
            }
        }
        if rule.includes_zero(&seen)? {
            data.samples
                .notes
                .push("Allele 0 is missing data, unless `missing` says otherwise.".into());
            missing.push(0);
        }
    }
    for &code in alleles.iter().filter(|&&code| is_nines(&codes.label(code)) && !rule.is_complete) {
        let calls = || data.calls.chunks(data.ploidy);
        let is_mixed = |call: &[Code]| call.iter().any(|&other| other != call[0]);
        let carriers = || calls().filter(|call| call.contains(&code));
        if carriers().count() >= FEWEST_CODES && !carriers().any(is_mixed) && calls().any(is_mixed)
        {
            let label = codes.label(code);
            return Err(Error::input(format!("Allele {label} recurs, but is in no heterozygote."))
                .hint(stray_hint(&label)));
        }
    }
    data.samples.layout.push(missing::describe(missing.iter().map(|&code| codes.label(code))));
    Ok(missing)
}
