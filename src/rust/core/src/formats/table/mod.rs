//! Tables: delimited text, workbooks, data frames and other packages' objects all come this way.
//!
//! A [`Sheet`] is rows of cells, and a [`Frame`] is the headed columns within it. The layout is
//! worked out once, and where two readings fit, the error names the argument that settles it.

mod allele_headings;
mod by_individual;
mod coded;
mod codings;
mod count_columns;
mod counts;
mod dart;
mod delimited;
mod entries;
mod frame;
mod genalex;
mod headings;
mod kinds;
mod layout;
mod map;
mod packed;
mod roles;
mod sheet;
mod stacks;
mod texts;
mod transposed;

pub use delimited::read_sheet;
pub use frame::Frame;
pub use headings::{Heading, is_unnamed};
use kinds::{Kind, Kinds};
use layout::Layout;
pub use map::read_map;
use roles::{Parts, Roles};
pub use sheet::Sheet;
pub use texts::{BLANK, Cell, Texts, number_in};

use super::missing::MissingCodes;
use super::source::{Opened, Options};
use crate::{Error, Result};

/// The format of a sheet, from its first rows.
pub fn format_of(sheet: &Sheet) -> &'static str {
    if stacks::is_stacks(sheet) {
        "stacks"
    } else if dart::is_dart(sheet) {
        "dart"
    } else if genalex::is_genalex(sheet) {
        "genalex"
    } else {
        "table"
    }
}

pub(super) fn open_sheet(format: &str, mut sheet: Sheet, options: &Options) -> Result<Opened> {
    match format {
        "stacks" => return stacks::open(sheet),
        "dart" => return dart::open(sheet),
        "genalex" => return genalex::open(sheet, options),
        _ => {}
    }
    sheet.drop_comments();
    sheet.drop_title()?;
    sheet.tidy_body(1)?;
    check_header(&mut sheet, options)?;
    open_frame(sheet.into_frame(true)?, options)
}

fn check_header(sheet: &mut Sheet, options: &Options) -> Result<()> {
    if sheet.rows.len() < 2 {
        return Err(sheet.place(0).error("The table has no rows below its header."));
    }
    let is_call = |&&cell: &&Cell| {
        Kind::of(sheet.texts.get(cell), MissingCodes::of(options)) == Kind::Separated('/')
    };
    if 2 * sheet.rows[0].cells.iter().filter(is_call).count() >= sheet.rows[0].cells.len() {
        return Err(sheet
            .place(0)
            .error("The table has no header: its first row holds genotypes.")
            .hint("Add a row that names the columns."));
    }
    let usual = sheet::median(sheet.rows[1..].iter().map(|row| row.fields));
    let widest = sheet.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    // `write.table()` puts no heading over its row names.
    let header = &mut sheet.rows[0];
    if usual == header.fields + 1
        && usual == widest
        && header.cells.len() == header.fields
        && !header.cells.contains(&BLANK)
    {
        header.cells.insert(0, BLANK);
        header.fields += 1;
    }
    let is_needed =
        |&cell: &Cell| cell != BLANK && Heading::of(sheet.texts.get(cell)) != Heading::Note;
    let least = sheet.rows[0].cells.iter().rposition(is_needed).map_or(1, |last| last + 1);
    sheet.check_fields(1, least, usual.max(sheet.rows[0].fields))
}

pub(super) fn open_frame(mut frame: Frame, options: &Options) -> Result<Opened> {
    frame.drop_empty()?;
    transposed::find_locus_names(&mut frame, options);
    let roles = Roles::find(&frame, options)?;
    let kinds = Kinds::of(&frame, MissingCodes::of(options), options.dominant.is_some());
    let layout = options.table.layout.as_deref();
    if let Some(transposed) = transposed::transpose(&mut frame, &roles, &kinds, options)? {
        check_arguments("listing", options)?;
        return transposed.open(&kinds, options);
    }
    let by_locus = match layout {
        Some(layout) => layout == "long" || (layout == "wide" && roles.has("locus")),
        None => roles.has("locus") || (roles.has("allele") && roles.has("count")),
    };
    if by_locus {
        return counts::by_locus(frame, &roles, options, |layout| check_arguments(layout, options));
    }
    let parts = Parts::find(&frame, &roles, &kinds, options)?;
    let layout = layout.map_or_else(
        || Layout::recognise(&frame, &roles, &parts, options),
        |name| Ok(Layout::named(name)),
    )?;
    let name = match layout {
        Layout::Genotypes => "genotypes",
        Layout::AlleleColumns(_) => "allele_columns",
        Layout::Dosages | Layout::Copies => "dosages",
        Layout::Wide => "wide",
    };
    check_arguments(name, options)?;
    match layout {
        Layout::Wide => counts::by_population(frame, &roles, &parts, options),
        _ => by_individual::open(frame, (&roles, &parts), layout, None, options),
    }
}

/// Refuses an argument that a layout has no use for.
fn check_arguments(layout: &str, options: &Options) -> Result<()> {
    let usable: &[_] = match layout {
        "long" => &["locus", "allele", "count", "total", "pool_size"],
        "wide" => &["locus", "allele", "columns", "pool_size"],
        "listing" => &["locus", "allele", "individual", "columns", "digits"],
        "genotypes" => &["individual", "columns", "digits"],
        _ => &["individual", "columns"],
    };
    let table = &options.table;
    let others = [
        ("columns", table.columns.is_some()),
        ("digits", table.digits.is_some()),
        ("pool_size", options.pooled),
    ];
    let others = others.into_iter().filter(|pair| pair.1).map(|pair| pair.0);
    match table
        .roles
        .iter()
        .map(|pair| &pair.0[..])
        .chain(others)
        .find(|name| !usable.contains(name))
    {
        Some(name) => {
            Err(Error::input(format!("`{name}` does not apply to the layout \"{layout}\".")))
        }
        None => Ok(()),
    }
}
