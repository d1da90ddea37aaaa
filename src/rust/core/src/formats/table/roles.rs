//! Which columns of a table hold what: from the arguments, else the headings, else the cells.

use super::frame::{Frame, nests_in};
use super::headings::{Heading, ROLES, is_unnamed, key_of};
use super::kinds::{Kind, Kinds, commonest, tally};
use crate::formats::source::Options;
use crate::formats::wording::{in_r, listed};
use crate::{Error, Result};

/// The columns that have a role in any layout.
pub struct Roles {
    /// Those that the formula of strata names.
    pub levels: Vec<usize>,
    /// Those that `ignore` names.
    pub ignored: Vec<usize>,
    found: Vec<(&'static str, usize)>,
    pub headings: Vec<Heading>,
}

impl Roles {
    pub fn find(frame: &Frame, options: &Options) -> Result<Self> {
        let table = &options.table;
        let levels = table.levels.iter().filter_map(|name| frame.column_named(name)).collect();
        let ignored = frame.find_columns(&table.ignore, "ignore")?;
        let headings = frame.headings.iter().map(|heading| Heading::of(heading)).collect();
        let mut roles = Self { levels, ignored, found: Vec::new(), headings };
        for role in ["locus", "allele", "count", "total", "individual"] {
            if let Some((_, name)) = table.roles.iter().find(|pair| pair.0 == role) {
                let column = frame.find_columns(std::slice::from_ref(name), role)?[0];
                roles.check_free(frame, &[column])?;
                roles.found.push((role, column));
            }
        }
        let keys: Vec<_> = frame.headings.iter().map(|heading| key_of(heading)).collect();
        for (role, words) in ROLES {
            let is_overruled = match role {
                "dominant" => options.dominant.is_some() || options.codominant,
                "pool_size" => options.pooled,
                _ => roles.has(role) || table.alleles.is_some(),
            };
            // Beside a row for each individual, a column named "pos" or "n" has no role.
            let applies = matches!(role, "locus" | "allele" | "count") || roles.has("locus");
            let column_of =
                |word| (0..keys.len()).find(|&at| keys[at] == word && !roles.is_taken(at));
            if let Some(column) =
                words.split(' ').find_map(column_of).filter(|_| applies && !is_overruled)
            {
                roles.found.push((role, column));
            }
        }
        let taken: Vec<_> =
            roles.found.iter().map(|pair| pair.1).chain(roles.levels.clone()).collect();
        frame.check_distinct_headings(&taken).map(|()| roles)
    }

    /// The roles of a table that was built with its individuals in the first column.
    pub fn of_transposed(frame: &Frame, options: &Options, labels: usize) -> Self {
        let levels = options.table.levels.iter().filter_map(|name| frame.column_named(name));
        let headings =
            frame.headings[..labels].iter().map(|heading| Heading::of(heading)).collect();
        let levels = levels.filter(|&column| column < labels).collect();
        Self { levels, ignored: Vec::new(), found: vec![("individual", 0)], headings }
    }

    pub fn get(&self, role: &str) -> Option<usize> {
        self.found.iter().find(|pair| pair.0 == role).map(|pair| pair.1)
    }

    pub fn has(&self, role: &str) -> bool {
        self.get(role).is_some()
    }

    pub fn is_taken(&self, column: usize) -> bool {
        self.levels.contains(&column)
            || self.ignored.contains(&column)
            || self.found.iter().any(|pair| pair.1 == column)
    }

    /// The columns without a role.
    pub fn rest(&self) -> Vec<usize> {
        (0..self.headings.len()).filter(|&column| !self.is_taken(column)).collect()
    }

    pub fn check_free(&self, frame: &Frame, columns: &[usize]) -> Result<()> {
        let is_given = |&&at: &&usize| {
            self.levels.contains(&at)
                || self.ignored.contains(&at)
                || self.get("individual") == Some(at)
                || self.get("locus") == Some(at)
        };
        match columns.iter().find(is_given) {
            Some(&column) => {
                Err(Error::input(format!("Column {} is given two roles.", frame.headings[column])))
            }
            None => Ok(()),
        }
    }

    /// Whether a column is a level of the strata, by the formula or by its heading.
    pub fn is_place(&self, column: usize) -> bool {
        self.levels.contains(&column) || self.headings[column].is_level()
    }
}

/// The error for columns that may or may not be loci.
pub fn unclear_columns(frame: &Frame, columns: &[usize], cause: impl Into<String>) -> Error {
    let names = frame.headings_of(columns);
    let (verb, them) =
        if names.len() == 1 { ("is a locus", "it is") } else { ("are loci", "they are") };
    let shown = listed(&names).replace('"', "");
    let ignore = if names.len() > 20 {
        "their names as `ignore`".into()
    } else {
        format!("`ignore = {}`", in_r(&names))
    };
    Error::input(format!("It is not clear whether {shown} {verb}."))
        .at(cause)
        .hint(format!("If not, give {ignore}, or `strata` for a column of populations. If {them}, name all the loci in `columns`."))
}

/// The columns of a table with a row for each sample.
pub struct Parts {
    pub loci: Vec<usize>,
    /// All the others.
    pub labels: Vec<usize>,
    pub individual: Option<usize>,
    /// What most of the loci's cells look like.
    pub kind: Kind,
    /// Whether the user said which columns the loci are.
    pub is_given: bool,
}

impl Parts {
    pub fn find(frame: &Frame, roles: &Roles, kinds: &Kinds, options: &Options) -> Result<Self> {
        let given = match (&options.table.columns, &options.table.alleles) {
            (Some(names), _) => Some(frame.find_columns(names, "columns")?),
            (_, Some(alleles)) => {
                Some((frame.width().saturating_sub(alleles.len())..frame.width()).collect())
            }
            _ => None,
        };
        let is_given = given.is_some();
        let loci = given.map_or_else(|| guess_loci(frame, roles, kinds, options), Ok)?;
        roles.check_free(frame, &loci)?;
        if loci.is_empty() {
            return Err(Error::input("The table has no column of loci.")
                .at(format!("Its columns are {}.", listed(&frame.headings)))
                .hint("If it has some, name them in `columns`."));
        }
        let mut is_label = vec![true; frame.width()];
        loci.iter().for_each(|&column| is_label[column] = false);
        let labels: Vec<_> = (0..frame.width()).filter(|&column| is_label[column]).collect();
        let individual =
            roles.get("individual").or_else(|| guess_individual(frame, roles, &labels));
        Ok(Self { kind: usual_kind(frame, kinds, &loci), loci, labels, individual, is_given })
    }
}

pub fn usual_kind(frame: &Frame, kinds: &Kinds, columns: &[usize]) -> Kind {
    commonest(&tally(columns.iter().take(1000).map(|&column| kinds.of_column(frame, column))))
}

fn has_digit(heading: &str) -> bool {
    heading.bytes().any(|byte| byte.is_ascii_digit())
}

/// Dates, measurements and prose cannot be loci. A column that could be one, but is unlike the
/// rest, is a label if it comes before them all, and is otherwise asked about.
fn guess_loci(
    frame: &Frame,
    roles: &Roles,
    kinds: &Kinds,
    options: &Options,
) -> Result<Vec<usize>> {
    let is_candidate = |&column: &usize| match roles.headings[column] {
        _ if roles.is_taken(column) => false,
        Heading::Other => true,
        // A locus may have such a name, as the mating type MAT does.
        heading => {
            let name = &frame.headings[column];
            heading.is_fact()
                && name.len() <= 3
                && key_of(name) != "sex"
                && kinds.of_column(frame, column) == Kind::Separated('/')
        }
    };
    let has_row_numbers = is_unnamed(&frame.headings[0])
        && !frame.headings.iter().all(|heading| is_unnamed(heading))
        && frame.number_rows(&[0]).firsts.len() == frame.rows();
    let candidates = (usize::from(has_row_numbers)..frame.width()).filter(is_candidate);
    let columns: Vec<_> = candidates.map(|column| (column, kinds.tally(frame, column))).collect();
    let found = tally(columns.iter().map(|(_, cells)| commonest(cells)));
    // A few loci outweigh more columns of notes.
    let weight = |&(kind, columns): &(Kind, usize)| {
        (kind, if kind > Kind::Text { 4 * columns } else { columns })
    };
    let usual = commonest(
        &found.iter().filter(|pair| pair.0 != Kind::Date).map(weight).collect::<Vec<_>>(),
    );
    let has_one_allele = options.ploidy == Some(1);
    let (mut loci, mut unclear) = (Vec::new(), Vec::new());
    for (column, cells) in &columns {
        let (kind, all) = (commonest(cells), cells.iter().map(|pair| pair.1).sum::<usize>());
        let usual_cells = cells.iter().find(|pair| pair.0 == usual).map_or(0, |pair| pair.1);
        match kind {
            _ if kind == Kind::Blank || kind == usual => loci.push(*column),
            // Its odd cells will be refused by name, unless they are alleles such as 9.3.
            Kind::Date | Kind::Text if 5 * usual_cells >= all && !loci.is_empty() => {
                loci.push(*column)
            }
            Kind::Decimal if 10 * usual_cells >= all && is_paired(frame, *column) => {
                loci.push(*column)
            }
            Kind::Number if is_paired(frame, *column) => loci.push(*column),
            Kind::Text if has_one_allele && !loci.is_empty() => unclear.push(*column),
            Kind::Date | Kind::Decimal | Kind::Text | Kind::Separated(',') => {}
            // In a column for each gene copy, alleles are of any length and sort.
            Kind::Letters(_) | Kind::Words if is_paired(frame, *column) => loci.push(*column),
            _ if loci.is_empty()
                && !is_named_like(frame, *column, columns.last().map(|last| last.0)) => {}
            _ => unclear.push(*column),
        }
    }
    if !unclear.is_empty() {
        return Err(unclear_columns(
            frame,
            &unclear,
            "The cells there are unlike those of the other loci.",
        ));
    }
    if matches!(usual, Kind::Number | Kind::Blank) {
        drop_leading_labels(frame, roles, &mut loci);
    }
    Ok(loci)
}

/// Whether a column and its neighbour are headed as two gene copies of one locus.
fn is_paired(frame: &Frame, column: usize) -> bool {
    let pairs = frame.headings[column.saturating_sub(1)..frame.width().min(column + 2)].windows(2);
    pairs.into_iter().any(|pair| {
        // `read.csv()` calls an empty heading X, but so do people an easting.
        (pair[1] != "X")
            && has_digit(&pair.concat()) | (pair[0] == pair[1]) | pair[1].is_empty()
            && super::headings::allele_groups(pair.iter().map(String::as_str), None).is_some()
    })
}

/// The letters before a heading's first digit, if it has one.
fn prefix_of(heading: &str) -> Option<String> {
    heading.find(|letter: char| letter.is_ascii_digit()).map(|digit| key_of(&heading[..digit]))
}

fn is_named_like(frame: &Frame, column: usize, other: Option<usize>) -> bool {
    let prefix = prefix_of(&frame.headings[column]);
    prefix.is_some()
        && other.is_some_and(|other| other != column && prefix_of(&frame.headings[other]) == prefix)
}

/// Numbers before a column of strata are labels if they group its units, or are not named as the
/// loci after it are.
fn drop_leading_labels(frame: &Frame, roles: &Roles, loci: &mut Vec<usize>) {
    let Some(&middle) = loci.get(loci.len() / 2) else { return };
    let Some(place) = (0..middle).rev().find(|&column| roles.is_place(column)) else { return };
    let units = frame.number_rows(&[place]);
    let groups_units = |column: usize| {
        units.firsts.len() < frame.rows() && nests_in(&units, &frame.columns[column])
    };
    loci.retain(|&column| {
        let is_odd = has_digit(&frame.headings[middle]) && !has_digit(&frame.headings[column]);
        column > place
            || is_named_like(frame, column, Some(middle))
            || !(is_odd || groups_units(column))
    });
}

/// Which of the loci have a heading unlike the others': without a digit where most have one, or at
/// either end of a run that shares its prefix.
pub fn oddly_named(frame: &Frame, loci: &[usize]) -> Vec<bool> {
    /// The most columns at one end that pass for additions.
    const FEW: usize = 4;
    let prefixes: Vec<_> = loci.iter().map(|&column| prefix_of(&frame.headings[column])).collect();
    let numbered = prefixes.iter().flatten().count();
    let runs = prefixes.chunk_by(|one, other| one == other).filter(|run| run[0].is_some());
    let usual = runs.max_by_key(|run| run.len()).map(|run| &run[0]);
    let sharing = prefixes.iter().filter(|&prefix| Some(prefix) == usual).count();
    let is_series = sharing >= 3 && 2 * sharing > loci.len() && loci.len() - sharing <= FEW;
    let first = prefixes.iter().position(Option::is_some).unwrap_or(0);
    let last = prefixes.iter().rposition(Option::is_some).unwrap_or(0);
    let is_odd = |(at, prefix): (usize, &Option<String>)| match prefix {
        _ if is_series => Some(prefix) != usual,
        None => {
            2 * numbered > loci.len()
                && (!(first..=last).contains(&at) || 10 * numbered >= 9 * loci.len())
        }
        Some(_) => false,
    };
    prefixes.iter().enumerate().map(is_odd).collect()
}

fn guess_individual(frame: &Frame, roles: &Roles, labels: &[usize]) -> Option<usize> {
    let mut candidates = labels.iter().copied().filter(|column| !roles.levels.contains(column));
    let distinct = |column| frame.number_rows(&[column]).firsts.len();
    let is_headed = |&column: &usize| {
        roles.headings[column] == Heading::Individual && 2 * distinct(column) >= frame.rows()
    };
    let is_first = |&column: &usize| {
        column < 2
            && roles.headings[column] == Heading::Other
            && !roles.ignored.contains(&column)
            && distinct(column) == frame.rows()
    };
    candidates.clone().find(is_headed).or_else(|| candidates.find(is_first))
}
