//! Known formats that are not read, told by their content, each with the way to convert it.

use super::words::{starts_with_word, whole, words};
use crate::Error;

fn refusal(name: &str, format: &str, advice: &str) -> Error {
    Error::file(format!("'{name}' is {format}, which cannot be read.")).hint(advice)
}

const FROM_PGEN: &str = "Convert it with `plink2 --pfile NAME --make-bed`.";
const FROM_EIGENSTRAT: &str =
    "Convert it with EIGENSOFT's `convertf`, with `outputformat: PACKEDPED`.";
const FROM_ANGSD: &str = "Have ANGSD call genotypes and write them with `angsd -doBcf 1`.";

/// From the first bytes of a file, after any gzip compression.
pub fn by_magic(name: &str, start: &[u8]) -> Option<Error> {
    let (format, advice) = match start {
        [0x6c, 0x1b, 2..=255, ..] => ("a PLINK 2 .pgen file", FROM_PGEN),
        _ if start.starts_with(b"GENO ") || start.starts_with(b"TGENO ") => {
            ("a packed EIGENSTRAT file", FROM_EIGENSTRAT)
        }
        _ if start.starts_with(b"safv") => ("a file of ANGSD's likelihoods", FROM_ANGSD),
        [b'P', b'K', 3, 4, ..] => (
            "a zip archive",
            "Unpack it with `unzip`. If it is a workbook, end its name with .xlsx.",
        ),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', ..] => {
            ("compressed with bzip2", "Unpack it with `bunzip2`.")
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => ("compressed with xz", "Unpack it with `unxz`."),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed with Zstandard", "Unpack it with `unzstd`."),
        [b'X', b'\n', 0, 0, ..] | [b'R', b'D', b'X', b'2' | b'3', b'\n', ..] => (
            "an R object",
            "Open it with `readRDS()` or `load()`, and give that to `allele_counts()`.",
        ),
        _ => return None,
    };
    Some(refusal(name, format, advice))
}

/// From the first lines of a text file, of which there is at least one.
pub fn by_lines(name: &str, head: &[Vec<u8>]) -> Option<Error> {
    let rows: Vec<Vec<_>> =
        head.iter().take(20).map(|line| words(line).take(200).collect()).collect();
    let top: Vec<_> = rows[0].iter().map(|word| word.to_ascii_lowercase()).collect();
    let top: Vec<_> = top.iter().map(Vec::as_slice).collect();
    let all = |fits: &dyn Fn(&[&[u8]]) -> bool| {
        rows.len() > 1 && rows.iter().all(|row| row.len() == rows[0].len() && fits(row))
    };
    let is_base = |word: &[u8]| matches!(word, [b'A' | b'C' | b'G' | b'T' | b'N' | b'0']);
    let is_number = |word: &[u8]| whole(word).is_some();
    let ending =
        name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let (format, advice) = match (&top[..], &ending[..]) {
        ([b"rs#" | b"rs", b"alleles", ..], _) => (
            "in HapMap's format",
            "Convert it with TASSEL: `run_pipeline.pl -h FILE -export -exportType VCF`.",
        ),
        ([b"chromo", b"position", ..], _) => ("a file of ANGSD's allele frequencies", FROM_ANGSD),
        ([b"marker", b"allele1" | b"allelea", b"allele2" | b"alleleb", one, other, ..], _)
            if one == other =>
        {
            ("a Beagle file of genotype likelihoods, as ANGSD writes", FROM_ANGSD)
        }
        ([b"chr", b"snp", b"(c)m", ..], _) => {
            ("a PLINK .traw file", "Export its source with `plink2 --make-bed` instead.")
        }
        ([b"fid", b"iid", _, _, _, _, _, dominance, ..], _) if dominance.ends_with(b"_het") => (
            "a PLINK .raw file with columns of dominance",
            "Export its source with `plink2 --make-bed` instead.",
        ),
        (_, "pvar" | "psam") => ("part of a PLINK 2 .pgen set", FROM_PGEN),
        (_, "gtx") => (
            "a GENETIX file",
            "Read it with `adegenet::read.genetix()`, and give that to `allele_counts()`.",
        ),
        _ if starts_with_word(&head[0], "#nexus") => (
            "a NEXUS file",
            "Read it with `ape::read.nexus.data()`, and save it with `ape::write.dna(format = \"fasta\")`.",
        ),
        ([one, other], _)
            if is_number(one)
                && is_number(other)
                && rows.get(1).is_some_and(|row| {
                    row.len() > 1
                        && row[1].len() > 4
                        && row[1].chunks(1).all(|letter| is_base(letter) || letter == b"-")
                }) =>
        {
            (
                "a PHYLIP alignment",
                "Read it with `ape::read.dna()`, and save it with `ape::write.dna(format = \"fasta\")`.",
            )
        }
        _ if all(
            &|row| matches!(row, [calls] if calls.len() > 2 && calls.iter().all(|call| b"0129".contains(call))),
        ) =>
        {
            ("an EIGENSTRAT file of genotypes", FROM_EIGENSTRAT)
        }
        (_, "snp" | "ind")
            if all(&|row| matches!(row, [_, b"M" | b"F" | b"U", _] | [_, _, _, _, [_], [_]])) =>
        {
            ("part of an EIGENSTRAT set", FROM_EIGENSTRAT)
        }
        _ if ending == "tped"
            || all(&|row| {
                row.len() > 7
                    && row[2] == b"0"
                    && is_number(row[3])
                    && row[3].len() > 2
                    && row[4..].iter().all(|word| is_base(word))
            }) =>
        {
            ("a PLINK .tped file", "Convert it with `plink --tfile NAME --make-bed`.")
        }
        (_, "geno") if all(&|row| row.len() > 3 && !is_number(row[0]) && is_number(row[1])) => {
            ("a file of ANGSD's genotypes, which names no samples", FROM_ANGSD)
        }
        _ => return None,
    };
    Some(refusal(name, format, advice))
}
