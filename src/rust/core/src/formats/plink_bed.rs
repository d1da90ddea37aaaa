//! PLINK's binary files: genotypes in `.bed`, variants in `.bim` and individuals in `.fam`.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use super::assignment::Assignment;
use super::counted::{Counted, Locus};
use super::labels::label;
use super::plink::{Chromosomes, EXCLUDED, Pedigree, is_excluded, is_haploid, read_variant};
use super::sex::Sex;
use super::source::{Opened, Options, Samples};
use super::text::{Text, TextFile, file_name, unreadable};
use super::wording::wrong_number;
use super::words::words;
use crate::counts::calls::{UNCALLED, code_at};
use crate::{Error, Monitor, Result};

/// Two bytes mark the format. The third says that a variant's genotypes lie together.
pub const MAGIC: [u8; 3] = [0x6c, 0x1b, 0x01];

struct Bed {
    path: TextFile,
    individuals: usize,
    variants: usize,
    haploid: bool,
}

pub fn open(path: &TextFile, options: &Options, monitor: &Monitor) -> Result<Opened> {
    let pedigree = Text::read(&path.with_extension("fam"), monitor, read_fam)?;
    let mut samples = pedigree.samples()?;
    let (mut chromosomes, mut variants, has_sexes) =
        (Chromosomes::default(), 0, pedigree.has_sexes());
    Text::read(&path.with_extension("bim"), monitor, |text| {
        while let Some(line) = text.next_line()? {
            chromosomes.add(words(line.bytes).next().unwrap_or_default(), variants, has_sexes);
            variants += 1;
        }
        Ok(())
    })?;
    let (path, individuals) = (path.with_extension("bed"), pedigree.sexes.len());
    let bed = Bed { path, individuals, variants, haploid: is_haploid(options)? };
    if options.ploidy.is_none() && !options.names_sex_chromosomes {
        bed.find_haploid(&chromosomes, &pedigree.sexes, &mut samples)?;
    }
    Ok((samples, Box::new(move |assignment, monitor| bed.count(assignment, monitor))))
}

fn read_fam(text: &mut Text) -> Result<Pedigree> {
    let mut pedigree = Pedigree::default();
    while let Some(line) = text.next_line()? {
        // PLINK allows more than one phenotype.
        let columns: Vec<_> = words(line.bytes).collect();
        let [family, individual, _, _, sex, ..] = columns[..] else {
            return Err(wrong_number(columns.len(), 6, "columns"));
        };
        pedigree.add(family, individual, sex);
    }
    Ok(pedigree)
}

impl Bed {
    fn stride(&self) -> usize {
        self.individuals.div_ceil(4)
    }

    fn open_genotypes(&self) -> Result<File> {
        let (name, failed) = (file_name(&self.path), |cause| unreadable(&self.path, cause));
        let mut file = File::open(&*self.path).map_err(failed)?;
        let mut magic = [0; 3];
        if file.read_exact(&mut magic).is_err() || magic != MAGIC {
            return Err(Error::file(format!("'{name}' does not begin as a PLINK .bed file does."))
                .hint("Rewrite an old, individual-major file with `plink --make-bed`."));
        }
        let Self { variants, individuals, .. } = *self;
        let (size, wanted) = (file.metadata().map_err(failed)?.len(), 3 + variants * self.stride());
        if size != wanted as u64 {
            let message = format!("'{name}' is truncated, or is not of its .bim and .fam.");
            return Err(Error::file(message).at(format!(
                "It has {size} bytes; {variants} variants of {individuals} individuals take {wanted}."
            )));
        }
        Ok(file)
    }

    fn find_haploid(
        &self,
        chromosomes: &Chromosomes,
        sexes: &[Sex],
        samples: &mut Samples,
    ) -> Result<()> {
        let (mut file, mut row) = (self.open_genotypes()?, vec![0; self.stride()]);
        chromosomes.find_haploid(sexes, samples, |variant| {
            file.seek(SeekFrom::Start((MAGIC.len() + variant * row.len()) as u64))
                .and_then(|_| file.read_exact(&mut row))
                .map_err(|cause| unreadable(&self.path, cause))?;
            let codes = (0..self.individuals).map(|individual| code_at(&row, individual));
            Ok(codes.map(|code| (code != UNCALLED).then_some(code == 0b10)).collect())
        })
    }

    fn count(&self, assignment: &Assignment, monitor: &Monitor) -> Result<Counted> {
        let mut file = BufReader::with_capacity(1 << 17, self.open_genotypes()?);
        let (mut counted, mut row, mut name) =
            (Counted::new(assignment)?, vec![0; self.stride()], vec![]);
        counted.reserve(self.variants, assignment);
        Text::read(&self.path.with_extension("bim"), monitor, |text| {
            for variant in 0..self.variants {
                let line = text.require_line("its last variant")?;
                let (locus, alleles) = read_variant::<2>(line.bytes, &mut name)?;
                file.read_exact(&mut row).map_err(|cause| unreadable(&self.path, cause))?;
                self.check_padding(variant, &row)?;
                let different = 1 + usize::from(alleles[0] != alleles[1]);
                if different == 1 {
                    // Every call becomes 00, and a missing one stays 01.
                    row.iter_mut().for_each(|byte| *byte &= !(*byte >> 1) & 0b0101_0101);
                }
                if is_excluded(&locus) {
                    counted.set_aside.push(("locus", label(locus.name), EXCLUDED));
                } else {
                    let locus = Locus { haploid: self.haploid, ..locus };
                    counted.add_two_bit(assignment, locus, &alleles[..different], &row)?;
                }
                if (variant + 1) % 1024 == 0 {
                    counted.settle(assignment)?;
                    monitor.advance(1024 * row.len() as u64)?;
                }
            }
            Ok(())
        })?;
        counted.settle(assignment).map(|()| counted)
    }

    /// A .fam that has lost a line may still fit the size. No writer pads with heterozygotes.
    fn check_padding(&self, variant: usize, row: &[u8]) -> Result<()> {
        let used = 2 * (self.individuals % 4);
        let spare = row[row.len() - 1] >> used;
        if used > 0 && (spare >> 1) & !spare & 0b01_0101 != 0 {
            return Err(Error::file("The .bed file has more individuals than its .fam lists.")
                .at(format!("Variant {} of '{}'.", variant + 1, file_name(&self.path))));
        }
        Ok(())
    }
}
