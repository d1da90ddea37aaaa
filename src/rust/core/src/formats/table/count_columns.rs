//! Which columns hold counts, in a table with a column of loci.

use super::frame::{Frame, nests_in};
use super::headings::{Heading, are_genotypes, is_unnamed, key_of};
use super::roles::Roles;
use super::texts::number_in;
use crate::formats::source::Options;
use crate::formats::wording::{in_r, listed};
use crate::{Error, Result};

/// A pattern that holds in fewer rows than this may be chance.
const ENOUGH_ROWS: usize = 4;

pub fn lacks(frame: &Frame, role: &str) -> Error {
    Error::input(format!("The table has no column {role}."))
        .at(format!("Its columns are {}.", listed(&frame.headings)))
        .hint(format!("Name the column, as in `{role} = \"...\"`."))
}

/// The columns of counts, and whether the layout is long.
pub fn count_columns(
    frame: &Frame,
    roles: &Roles,
    options: &Options,
) -> Result<(Vec<usize>, bool)> {
    let given = options
        .table
        .columns
        .as_ref()
        .map(|names| frame.find_columns(names, "columns"))
        .transpose()?;
    let has_other_allele = roles.has("allele") || roles.has("total");
    let is_long = options
        .table
        .layout
        .as_ref()
        .map_or(roles.has("count") && has_other_allele && given.is_none(), |layout| {
            layout == "long"
        });
    if is_long {
        let count = roles.get("count").ok_or_else(|| lacks(frame, "count"))?;
        return if has_other_allele {
            let is_named = options.table.roles.iter().any(|pair| pair.0 == "count");
            if !is_named && !roles.has("total") {
                check_count(frame, roles, count)?;
            }
            Ok((vec![count], true))
        } else {
            Err(lacks(frame, "allele"))
        };
    } else if let Some(columns) = given {
        return Ok((columns, false));
    }
    let is_counts = |&column: &usize| {
        !roles.is_place(column)
            && roles.headings[column] != Heading::Note
            && frame.holds_numbers(column)
            && !(column == 0 && is_unnamed(&frame.headings[0]))
    };
    let columns: Vec<_> = roles.rest().into_iter().filter(is_counts).collect();
    let size = columns
        .iter()
        .copied()
        .chain(roles.get("count"))
        .chain(roles.get("total"))
        .find(|&column| roles.headings[column] == Heading::Size);
    if let Some(size) = size.filter(|_| !roles.has("allele")) {
        return Err(Error::input(format!("It is not clear whether {} counts an allele or the whole sample.", frame.headings[size]))
            .hint("If it is the number of gene copies, give `count` and `total`. Otherwise name the alleles' `columns`."));
    } else if roles.has("count") {
        return Err(lacks(frame, "allele"));
    } else if columns.len() < 2
        || (roles.has("allele") && (0..frame.width()).any(|column| roles.is_place(column)))
    {
        return Err(lacks(frame, "count"));
    }
    let headings: Vec<_> = columns.iter().map(|&column| &frame.headings[column][..]).collect();
    if !roles.has("allele") && are_genotypes(&headings) {
        return Err(counts_of_genotypes(&headings, "name them in `columns`"));
    }
    check_all_are_counts(frame, roles, &columns).map(|()| (columns, false))
}

pub fn counts_of_genotypes(labels: &[&str], if_alleles: &str) -> Error {
    Error::input(format!("The table seems to count the genotypes {}, not alleles.", listed(labels)))
        .hint(format!(
            "Give each allele's copies: twice its homozygotes, plus its heterozygotes. If these \
             are the names of alleles, {if_alleles}."
        ))
}

/// Refuses a sample's size, as in "N", beside its frequencies.
fn check_count(frame: &Frame, roles: &Roles, count: usize) -> Result<()> {
    let are_shares = |&column: &usize| {
        let numbers = || (0..frame.rows()).filter_map(|row| number_in(frame.text(row, column)));
        frame.holds_numbers(column)
            && numbers().all(|number| (0.0..=1.0).contains(&number))
            && numbers().any(|number| number.fract() != 0.0)
    };
    let mut rest = roles.rest().into_iter().filter(|_| roles.headings[count] == Heading::Size);
    let Some(shares) = rest.find(are_shares) else { return Ok(()) };
    let [count, shares] = [count, shares].map(|column| &frame.headings[column]);
    Err(Error::input(format!(
        "It is not clear whether {count} counts an allele or the whole sample."
    ))
    .at(format!("Column {shares} may hold the frequencies."))
    .hint(format!(
        "If so, multiply each by its number of gene copies. If not, give `count = {}`.",
        in_r(&[count])
    )))
}

/// Refuses the columns that are no counts by their look: a size, the total of the others, or a fact
/// of each locus or sample, such as a position or an altitude.
fn check_all_are_counts(frame: &Frame, roles: &Roles, columns: &[usize]) -> Result<()> {
    let numbers: Vec<_> = frame.texts.iter().map(|text| number_in(text).unwrap_or(0.0)).collect();
    let number = |row: usize, column: usize| numbers[frame.columns[column][row] as usize];
    let labels = (0..frame.width()).filter(|&column| roles.is_place(column));
    let groupings: Vec<_> =
        labels.chain(roles.get("locus")).map(|at| frame.number_rows(&[at])).collect();
    let is_fact = |column: usize| {
        // A population may be called N.
        let is_size =
            roles.headings[column] == Heading::Size && key_of(&frame.headings[column]).len() > 2;
        let mut repeated =
            groupings.iter().filter(|own| own.firsts.len() + ENOUGH_ROWS <= frame.rows());
        is_size
            || (0..frame.rows()).all(|row| number(row, column) > 0.0)
                && repeated.any(|groups| nests_in(groups, &frame.columns[column]))
    };
    let (mut unclear, counts): (Vec<_>, Vec<_>) = columns.iter().partition(|&&at| is_fact(at));
    let sum_of = |row: usize| counts.iter().map(|&column| number(row, column)).sum::<f64>();
    let sums: Vec<_> = (0..frame.rows()).map(sum_of).collect();
    // Of gene copies, or of diploids.
    let is_total = |&&column: &&usize| {
        let holds =
            |parts: f64| sums.iter().zip(0..).all(|(&sum, row)| sum == parts * number(row, column));
        counts.len() > 2 && frame.rows() >= ENOUGH_ROWS && (holds(2.0) || holds(3.0))
    };
    unclear.extend(counts.iter().find(is_total));
    if unclear.is_empty() || columns.len() < unclear.len() + 2 {
        return Ok(());
    }
    let names = frame.headings_of(&unclear);
    Err(Error::input(format!(
        "It is not clear whether to count the numbers under {}.",
        listed(&names)
    ))
    .at("They look like a total, a size, or a fact of each locus or sample.")
    .hint(format!(
        "If they are no counts, give `ignore = {}`. If they are, name all the `columns` of counts.",
        in_r(&names)
    )))
}
