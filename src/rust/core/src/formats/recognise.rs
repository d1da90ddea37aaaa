//! Tells a file's format from its first lines, and from its name where those do not decide.

use std::fs::File;

use super::inflate::Inflater;
use super::structure::is_comment;
use super::structure_layout::BLANKS;
use super::text::{Text, TextFile, file_name};
use super::words::{bare, integer, real, split_once, starts_with_word, whole, words};
use super::{bcf, foreign, fstat, genepop, plink_bed, plink_ped, plink_strat, sync, table};
use crate::{Error, Monitor, Result};

const HEAD_LINES: usize = 200;
const HEAD_BYTES: usize = 4 << 20;
const SHEET_ROWS: usize = 25;

/// Fewer rows than this may fall into a pattern by chance.
const ENOUGH_ROWS: usize = 8;

/// The format's name. `"table"` is any delimited text that is of no other format.
pub fn recognise(path: &TextFile, monitor: &Monitor) -> Result<&'static str> {
    if let Some(format) = by_magic(path, monitor)? {
        return Ok(format);
    }
    let mut text = Text::open(path, monitor)?;
    let (mut head, mut bytes) = (Vec::new(), 0);
    while head.len() < HEAD_LINES && (bytes < HEAD_BYTES || head.len() < 5) {
        let Some(line) = text.next_line()? else { break };
        bytes += line.bytes.len();
        head.push(line.bytes.to_vec());
    }
    let name = file_name(path).to_lowercase();
    if head.is_empty() {
        return Err(Error::file(format!("'{}' is empty.", file_name(path))));
    }
    if let Some(format) = by_keyword(&head) {
        return Ok(format);
    }
    foreign::by_lines(&file_name(path), &head).map_or(Ok(()), Err)?;
    // A file that is no table at all fails here, and is left to the tests below.
    let sheet = table::read_sheet(path, SHEET_ROWS, monitor).ok();
    if let Some(format) = sheet.as_ref().map(table::format_of).filter(|&format| format != "table") {
        return Ok(format);
    }
    head.retain(|line| !is_comment(line));
    let rows: Vec<Vec<_>> = head.iter().map(|line| words(line).map(bare).collect()).collect();
    let extension = name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    let is_pair = |cell: &&[u8]| {
        split_once(cell, b',')
            .is_some_and(|(first, second)| whole(first).and(whole(second)).is_some())
    };
    Ok(match extension {
        "ped" => "ped",
        "012" => "012",
        _ if rows.iter().take(2).any(|row| row.get(3).is_some_and(|cell| sync::is_pool(cell))) => {
            "sync"
        }
        _ if name.contains("genobaypass") => "poolfstat",
        _ if rows.len() < 2 => "table",
        _ if rows[0].len() > 6
            && is_numeric(&rows[0][4..6])
            && plink_ped::map_beside(path).is_some_and(|map| map.path != path.path) =>
        {
            "ped"
        }
        _ if rows[1].len() > 1 && rows[1].iter().all(is_pair) => "treemix",
        "str" | "stru" | "struct" | "structure" | "strct_in" => "structure",
        "gen" | "genepop" => "genepop",
        _ if fstat::read_header(&head[0]).is_some() && !is_numeric(&rows[1][1..]) => "fstat",
        // Only Genepop opens with a long list of names.
        _ if rows.len() > HEAD_LINES / 2 && head[1..].iter().all(|line| is_one_name(line)) => {
            "genepop"
        }
        _ if rows.iter().all(|row| is_numeric(row)) => of_numbers(&rows, &name)?,
        _ if is_structure(&rows, &head[0]) => "structure",
        _ => "table",
    })
}

fn by_magic(path: &TextFile, monitor: &Monitor) -> Result<Option<&'static str>> {
    let mut start = Vec::new();
    // A damaged file is left to the reader of lines, which says where.
    let _ =
        File::open(&path.path).and_then(|file| Inflater::new(file, monitor)?.read(&mut start, 16));
    foreign::by_magic(&file_name(path), &start).map_or(Ok(()), Err)?;
    let formats = [(bcf::MAGIC, "bcf"), (&plink_bed::MAGIC[..2], "plink")];
    Ok(formats.into_iter().find(|pair| start.starts_with(pair.0)).map(|pair| pair.1))
}

fn by_keyword(head: &[Vec<u8>]) -> Option<&'static str> {
    let opens = |word| head.iter().any(|line| starts_with_word(line, word));
    let has_pop =
        head.windows(2).skip(2).any(|pair| genepop::follows_named_pop(&pair[1], &pair[0]))
            || head[1..].iter().any(|line| genepop::is_bare_pop(line));
    [
        (opens("##fileformat=VCF") || opens("#CHROM\tPOS\tID"), "vcf"),
        (head[0].starts_with(b">"), "fasta"),
        (opens("[Profile]"), "arlequin"),
        (opens("[loci]"), "bayescan"),
        (plink_strat::is_header(&head[0]), "frq.strat"),
        (has_pop, "genepop"),
    ]
    .into_iter()
    .find_map(|(found, format)| found.then_some(format))
}

fn is_numeric(cells: &[&[u8]]) -> bool {
    !cells.is_empty() && cells.iter().all(|cell| real(cell).is_some() || BLANKS.contains(cell))
}

fn is_one_name(line: &[u8]) -> bool {
    !line.iter().any(|byte| b",;\t".contains(byte)) && words(line).count() == 1
}

/// BayPass, BAPS and STRUCTURE may all be bare matrices of whole numbers.
fn of_numbers(rows: &[Vec<&[u8]>], name: &str) -> Result<&'static str> {
    if let Some(format) =
        ["baypass", "baps", "structure"].into_iter().find(|word| name.contains(word))
    {
        return Ok(format);
    }
    let number = |cell: &[u8]| integer(cell).unwrap_or(-1);
    let firsts: Vec<_> = rows.iter().map(|row| number(row[0])).collect();
    let lasts: Vec<_> = rows.iter().map(|row| number(row[row.len() - 1])).collect();
    let counts_up = |column: &[i64]| {
        column[0] == 1 && column.windows(2).all(|pair| (0..=1).contains(&(pair[1] - pair[0])))
    };
    let runs: Vec<_> = firsts.chunk_by(|one, other| one == other).collect();
    let is_labelled = runs.len() > 2
        && runs[..runs.len() - 1].iter().all(|run| run.len() == runs[0].len())
        && (firsts.is_sorted() || (runs[0].len() > 1 && runs.len() >= ENOUGH_ROWS));
    let may_be_counts =
        rows[0].len() % 2 == 0 && rows.iter().flatten().all(|cell| number(cell) >= 0);
    // A population's sample has much the same size at every SNP, or lacks an allele at some.
    let size = |row: &[&[u8]]| row.iter().rev().take(2).map(|cell| number(cell)).sum::<i64>();
    let alike = rows.windows(2).filter(|pair| size(&pair[0]) == size(&pair[1])).count();
    let is_counts = may_be_counts && (lasts.contains(&0) || 2 * alike >= rows.len() - 1);
    let is_sure = rows.len() >= ENOUGH_ROWS;
    if is_sure
        && rows.iter().flatten().all(|cell| matches!(number(cell), i64::MIN..=2 | 9))
        && !is_labelled
    {
        return Err(Error::input("The file holds only dosages, and names no individuals.").hint(
            "If a row is an individual, put its name and its population in front, and give \
             `format = \"dosages\"`. Otherwise name the `format`.",
        ));
    }
    match (is_labelled, counts_up(&lasts), is_counts) {
        (true, false, _) if is_sure || !may_be_counts => Ok("structure"),
        (false, true, _) if !may_be_counts || (is_sure && !is_counts) => Ok("baps"),
        (false, false, true) => Ok("baypass"),
        _ => Err(Error::input("The format of the file is not clear.")
            .at("It holds only numbers, as BayPass, BAPS and STRUCTURE files may.")
            .hint("Name it with `format`: \"baypass\", \"baps\" or \"structure\".")),
    }
}

/// Rows of a label, a population and numbers, under no header or one that names only the markers.
/// A table has a heading over every column, and one row for an individual.
fn is_structure(rows: &[Vec<&[u8]>], top: &[u8]) -> bool {
    let is_individual = |row: &Vec<&[u8]>| row.len() > 2 && is_numeric(&row[2..]);
    let body = &rows[1..];
    let is_count =
        |cell: &&[u8]| cell.eq_ignore_ascii_case(b"allele") || cell.eq_ignore_ascii_case(b"locus");
    let last = &body[body.len() - 1];
    if !(is_individual(&body[0]) || is_numeric(&body[0]))
        || 2 * body.iter().filter(|row| is_individual(row)).count() < body.len()
        || rows[0].iter().any(is_count)
    {
        return false;
    }
    let runs = body.chunk_by(|one, other| one[0] == other[0]).filter(|run| run.len() == 2).count();
    let has_two_rows = runs > 2 && 2 * runs + 3 >= body.len();
    // A table's header may lack a heading over its row names, or leave some blank between tabs.
    let has_blanks = top.trim_ascii().windows(2).any(|pair| pair == b"\t\t");
    let names_markers = !has_blanks && last.len() > rows[0].len() + 1;
    // Loci may be named by numbers, but a heading such as "pop" does not come again below.
    let recurs = |cell| body.iter().any(|row| row.get(1) == Some(cell));
    let has_no_header =
        is_individual(&rows[0]) && (whole(rows[0][1]).is_some() || recurs(&rows[0][1]));
    has_no_header || names_markers || has_two_rows
}
