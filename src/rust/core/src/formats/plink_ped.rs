//! PLINK's text files: individuals and their genotypes in `.ped`, and variants in `.map`.

use super::individuals::{Individuals, check_calls};
use super::labels::label;
use super::missing::{self, MissingCodes};
use super::plink::{Chromosomes, EXCLUDED, Pedigree, is_excluded, is_haploid, read_variant};
use super::source::{Opened, Options};
use super::text::{Text, TextFile, file_name};
use super::wording::wrong_number;
use super::words::words;
use crate::counts::tally::{Allele, MISSING};
use crate::{Error, Monitor, Result};

/// Family, individual, father, mother, sex and phenotype.
const LEADING: usize = 6;

pub fn map_beside(path: &TextFile) -> Option<TextFile> {
    let name = path.plain_name();
    path.companion(&format!("{}.map", name.rsplit_once('.').map_or(&name[..], |pair| pair.0)))
}

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let map = map_beside(path).ok_or_else(|| {
        Error::file(format!(
            "'{}' needs the .map file of the same name beside it.",
            file_name(path)
        ))
    })?;
    let mut data =
        Individuals { ploidy: 2, haploid: is_haploid(options)?, ..Individuals::default() };
    let mut is_kept = Vec::new();
    Text::read(&map, monitor, |text| {
        let mut name = Vec::new();
        while let Some(line) = text.next_line()? {
            if line.bytes.starts_with(b"#") {
                continue;
            }
            let (locus, []) = read_variant(line.bytes, &mut name)?;
            is_kept.push(!is_excluded(&locus));
            if is_excluded(&locus) {
                data.set_aside.push(("locus", label(locus.name), EXCLUDED));
            } else {
                data.names.push(locus.name);
                data.chromosomes.push(locus.chromosome);
                data.positions.push(locus.position);
            }
        }
        Ok(())
    })?;
    data.loci = data.names.count();
    let (pedigree, codes) =
        Text::read(path, monitor, |text| read_individuals(text, &is_kept, &mut data, options))?;
    if codes.iter().any(|code| code == "0") && !options.missing_is_complete {
        check_zero_is_missing(&data.calls)?;
    }
    data.samples = pedigree.samples()?;
    data.samples.layout.push(missing::describe(codes));
    if options.ploidy.is_none() && !options.names_sex_chromosomes {
        let (mut chromosomes, has_sexes) = (Chromosomes::default(), pedigree.has_sexes());
        data.chromosomes
            .iter()
            .enumerate()
            .for_each(|(variant, name)| chromosomes.add(name.as_bytes(), variant, has_sexes));
        chromosomes.find_haploid(&pedigree.sexes, &mut data.samples, |variant| {
            let calls = data.calls.chunks(2).skip(variant).step_by(data.loci);
            Ok(calls.map(|call| (!call.contains(&MISSING)).then_some(call[0] != call[1])).collect())
        })?;
    }
    data.opened(options)
}

/// PLINK's `--recode 01` writes an allele as 0, whose heterozygotes then look half missing.
fn check_zero_is_missing(calls: &[Allele]) -> Result<()> {
    let mixed = calls.chunks_exact(2).filter(|call| call[0] != call[1]);
    if 2 * mixed.clone().filter(|call| call.contains(&MISSING)).count() > mixed.count().max(8) {
        return Err(Error::input("It is not clear whether 0 is an allele or missing data.")
            .at("Most genotypes of two different codes have it.")
            .hint("Give `missing` as NA and every code for missing data, such as `c(NA, 9)`."));
    }
    Ok(())
}

fn read_individuals(
    text: &mut Text,
    is_kept: &[bool],
    data: &mut Individuals,
    options: &Options,
) -> Result<(Pedigree, Vec<String>)> {
    let (mut pedigree, missing, mut codes) =
        (Pedigree::default(), MissingCodes::of(options), Vec::new());
    // The code of each one-letter allele that has been met.
    let mut letters = [None; 256];
    while let Some(line) = text.next_line()? {
        if line.bytes.starts_with(b"#") {
            continue;
        }
        let columns: Vec<_> = words(line.bytes).collect();
        let (leading, calls) = columns.split_at(LEADING.min(columns.len()));
        // A genotype may also be one word of two letters.
        let is_compound = calls.len() == is_kept.len() && calls.iter().all(|call| call.len() == 2);
        if (calls.len() != 2 * is_kept.len() && !is_compound) || leading.len() < LEADING {
            return Err(wrong_number(columns.len(), LEADING + 2 * is_kept.len(), "columns")
                .hint("A line has six columns, then two alleles for each line of the .map file."));
        }
        pedigree.add(leading[0], leading[1], leading[4]);
        let alleles =
            calls.iter().flat_map(|call| call.chunks(if is_compound { 1 } else { call.len() }));
        for (_, allele) in alleles.enumerate().filter(|(at, _)| is_kept[at / 2]) {
            let letter = if let [letter] = *allele { usize::from(letter) } else { 0 };
            let code = match letters[letter].filter(|_| letter > 0) {
                Some(code) => code,
                None if missing.includes(&label(allele))
                    || (matches!(allele, b"0" | b"N") && !missing.is_complete) =>
                {
                    codes.extend(Some(label(allele)).filter(|code| !codes.contains(code)));
                    MISSING
                }
                None => data.codes.of(allele)?,
            };
            letters[letter] = Some(code);
            data.calls.push(code);
        }
        check_calls(data.calls.len())?;
    }
    Ok((pedigree, codes))
}
