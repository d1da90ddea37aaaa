//! How a table with a row for each sample lays out its loci.

use super::allele_headings::AlleleHeadings;
use super::codings::{Decoder, ploidy_column, row_ploidies, size_in};
use super::frame::Frame;
use super::headings::{Heading, allele_groups};
use super::kinds::Kind;
use super::roles::{Parts, Roles, unclear_columns};
use crate::formats::missing::MissingCodes;
use crate::formats::source::Options;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// One column for each locus.
    Genotypes,
    /// One for each gene copy, with the number of those if the headings need not tell.
    AlleleColumns(Option<usize>),
    Dosages,
    /// One for each allele, of an individual's copies.
    Copies,
    /// One for each allele, of a population's copies.
    Wide,
}

impl Layout {
    pub fn named(name: &str) -> Self {
        match name {
            "allele_columns" => Self::AlleleColumns(None),
            "dosages" => Self::Dosages,
            "copies" => Self::Copies,
            "wide" => Self::Wide,
            _ => Self::Genotypes,
        }
    }

    pub fn recognise(
        frame: &Frame,
        roles: &Roles,
        parts: &Parts,
        options: &Options,
    ) -> Result<Self> {
        if matches!(parts.kind, Kind::Separated(_) | Kind::Words) || options.table.digits.is_some()
        {
            return Ok(Self::Genotypes);
        }
        let is_numeric = matches!(parts.kind, Kind::Number | Kind::Decimal | Kind::Blank);
        let by_allele = is_numeric.then(|| AlleleHeadings::find(frame, parts)).flatten();
        if let Some(layout) = by_allele.and_then(|table| Self::by_allele(&table, roles, options)) {
            return layout;
        }
        let headings = parts.loci.iter().map(|&column| &frame.headings[column][..]);
        let is_grouped = allele_groups(headings, options.ploidy).is_some();
        if options.dominant.is_some() {
            Ok(Self::Genotypes)
        } else if is_grouped && (parts.loci.len() > 2 || parts.kind != Kind::Number) {
            Ok(Self::AlleleColumns(None))
        } else if !is_numeric {
            Ok(Self::Genotypes)
        } else {
            // Two columns alone, such as loc.1 and loc.2, are two loci if they can be.
            let layout = Self::of_numbers(frame, parts, options)?;
            let packs = || {
                Decoder { frame: &mut frame.clone(), parts, options, codes: vec![] }
                    .packed()
                    .is_ok()
            };
            Ok(if layout == Self::Genotypes && is_grouped && !packs() {
                Self::AlleleColumns(None)
            } else {
                layout
            })
        }
    }

    /// Where the headings may be a locus and an allele, the rows are populations or individuals.
    /// `None` if the cells are genotypes after all, as under "SNP_1" or "fca8.2".
    fn by_allele(table: &AlleleHeadings, roles: &Roles, options: &Options) -> Option<Result<Self>> {
        let AlleleHeadings { frame, parts, .. } = *table;
        let tells_apart = |columns: &[usize]| {
            !columns.is_empty() && 2 * frame.number_rows(columns).firsts.len() > frame.rows()
        };
        let places: Vec<_> =
            parts.labels.iter().copied().filter(|&column| roles.is_place(column)).collect();
        let is_named = parts.individual.is_some_and(|at| roles.headings[at] == Heading::Individual);
        let is_stated = roles.has("individual");
        if !is_stated && (options.pooled || (!is_named && tells_apart(&places))) {
            return Some(Ok(Self::Wide));
        }
        // With no column of strata, the other labels or the rows' names may be of populations.
        let is_labelled = places.is_empty() && tells_apart(&parts.labels);
        let may_be_wide =
            !is_stated && (is_labelled || (parts.labels.is_empty() && table.has_several_loci()));
        let ploidy = row_ploidies(frame, parts, options).map(|own| own.into_iter().max());
        let is_small = table.keeps_within(ploidy.ok().flatten().unwrap_or(2));
        if (is_small || is_stated || !is_labelled) && table.holds_copies() {
            return Some(Ok(Self::Copies));
        }
        let as_counts = !is_stated && !is_small && table.seems_counts();
        match (is_small || table.seems_genotypes(options.ploidy), as_counts) {
            (false, _) if may_be_wide => Some(Ok(Self::Wide)),
            (_, false) => None,
            _ => Some(Err(Error::input(
                "It is not clear whether the rows are individuals or populations.",
            )
            .hint(
                "For populations' counts of alleles, give `layout = \"wide\"`. For genotypes, name \
                 the column of the `individual`.",
            ))),
        }
    }

    /// Numbers are dosages if most columns keep within the ploidy, and otherwise alleles joined.
    pub fn of_numbers(frame: &Frame, parts: &Parts, options: &Options) -> Result<Self> {
        let ploidy = row_ploidies(frame, parts, options)?.into_iter().max().unwrap_or(2);
        if parts.kind == Kind::Decimal && ploidy > 1 {
            return Err(Error::input("The loci hold numbers with fractions, which are not genotypes.")
                .hint("Round imputed dosages, and write two alleles as 120/124. For the sizes of haploids' fragments, give `ploidy = 1`."));
        }
        let missing = MissingCodes::of(options);
        let sizes: Vec<_> = frame
            .texts
            .iter()
            .map(|text| size_in(text).filter(|&size| size != 9 && !missing.includes(text)))
            .collect();
        // Two of the values above the ploidy, and the columns that have any.
        let (mut is_seen, mut strays, mut with_strays) = ([false; 3], Vec::new(), 0);
        let mut exceeds = |&&column: &&usize| {
            let sizes = frame.columns[column].iter().filter_map(|&cell| sizes[cell as usize]);
            let (mut above, mut all) = (0, 0);
            for size in sizes {
                (above, all) = (above + usize::from(size > ploidy), all + 1);
                is_seen[size.min(2)] |= size <= 2;
                if size > ploidy && strays.len() < 2 && !strays.contains(&size) {
                    strays.push(size);
                }
            }
            with_strays += usize::from(above > 0);
            above > 0 && 10 * above >= all
        };
        let misfits: Vec<_> = parts.loci.iter().filter(&mut exceeds).copied().collect();
        let is_binary = || {
            parts
                .loci
                .iter()
                .flat_map(|&column| &frame.columns[column])
                .all(|&cell| matches!(sizes[cell as usize], None | Some(0 | 1 | 10 | 11)))
        };
        // One such value in several columns is a code for missing data, which decoding asks about.
        if ploidy > 1 && is_seen == [true; 3] && strays.len() == 1 && with_strays > 1 {
            Ok(Self::Dosages)
        } else if ploidy == 1
            || 2 * misfits.len() >= parts.loci.len()
            || (!misfits.is_empty() && is_binary())
        {
            Ok(Self::Genotypes)
        } else if !misfits.is_empty() && !parts.is_given {
            Err(unclear_columns(
                frame,
                &misfits,
                format!("The other columns hold dosages, from 0 to {ploidy}."),
            ))
        } else if options.ploidy.is_none()
            && ploidy_column(frame, parts, options).is_none()
            && !(is_seen[0] && is_seen[2])
        {
            let values: Vec<_> =
                (0..3).filter(|&size| is_seen[size]).map(|size| size.to_string()).collect();
            Err(Error::input(format!(
                "It is not clear what the values {} stand for.",
                values.join(" and ")
            ))
            .hint(
                "Give `dominant = TRUE` for bands, `ploidy = 1` for haploid alleles, or \
                 `layout = \"dosages\"` for copies of an allele. If -1 is a genotype, add 1 to every value.",
            ))
        } else {
            Ok(Self::Dosages)
        }
    }
}
