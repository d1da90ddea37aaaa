//! What only large or very many inputs reach: lines that straddle blocks, pieces and threads, and
//! every cut of a file. The formats' rules are tested from R.

use std::fmt::Write as _;
use std::io::Write as _;

use flate2::{Compression, GzBuilder};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::ErrorKind;

const SAMPLES: usize = 30;
const RECORDS: usize = 12_000;

/// A VCF, and its copies by allele and population. Sample `i` is of population `i % 3`.
fn random_vcf() -> (String, Vec<u32>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut text = String::from("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT");
    (0..SAMPLES).for_each(|sample| write!(text, "\ts{sample}").unwrap());
    let mut copies = vec![0; RECORDS * 3 * 3];
    for record in 0..RECORDS {
        write!(text, "\n1\t{record}\t.\tA\tC,G\t.\t.\t.\tGT:DP").unwrap();
        for sample in 0..SAMPLES {
            for copy in 0..[1, 2, 2, 2, 2, 4][rng.random_range(0..6)] {
                let allele = rng.random_range(0..4);
                text.push(if copy == 0 { '\t' } else { ['/', '|'][rng.random_range(0..2)] });
                text.push(['0', '1', '2', '.'][allele]);
                if allele < 3 {
                    copies[(record * 3 + allele) * 3 + sample % 3] += 1;
                }
            }
            text.push_str(["", ":7"][rng.random_range(0..2)]);
        }
    }
    (text + "\n", copies)
}

fn gzip(builder: GzBuilder, bytes: &[u8]) -> Vec<u8> {
    let mut encoder = builder.write(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn bgzip_block(piece: &[u8]) -> Vec<u8> {
    let mut block = gzip(GzBuilder::new().extra(*b"BC\x02\0\0\0"), piece);
    let size = (block.len() - 1) as u16;
    block[16..18].copy_from_slice(&size.to_le_bytes());
    block
}

fn bgzip_blocks(bytes: &[u8]) -> Vec<Vec<u8>> {
    bytes.chunks(50_001).chain([&[][..]]).map(bgzip_block).collect()
}

fn read(name: &str, bytes: &[u8], threads: usize, monitor: &Monitor) -> Result<Vec<u32>> {
    let path = std::env::temp_dir().join(format!("fstbayes-{}-{name}", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    let of_sample = (0..SAMPLES).map(|sample| Some(sample % 3)).collect();
    // On one thread the genotypes outgrow their limit midway.
    let most_bytes = if threads == 1 { 100_000 } else { 0 };
    let assignment = Assignment { most_bytes, ..Assignment::new(of_sample, 3)? };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let counted = pool.install(|| {
        Files::open("vcf", std::slice::from_ref(&path), &Options::default(), monitor)?
            .count(&assignment, monitor)
    });
    std::fs::remove_file(path).unwrap();
    Ok(counted?.tally.finish()?.copies().iter().copied().collect())
}

#[test]
fn line_ends_compression_and_threads_change_nothing() {
    let (text, copies) = random_vcf();
    for (line_end, threads) in [("\n", 1), ("\r\n", 3), ("\r", 2)] {
        let plain = text.replace('\n', line_end).into_bytes();
        for bytes in [gzip(GzBuilder::new(), &plain), bgzip_blocks(&plain).concat(), plain] {
            assert!(read("same", &bytes, threads, &Monitor::default()) == Ok(copies.clone()));
        }
    }
}

#[test]
fn the_first_fault_is_reported_with_its_line() {
    let text = random_vcf().0.replace("\n1\t9000\t", "\n1\tx\t").replace("\n1\t11000\t", "\n1\t");
    for (line_end, threads) in [("\n", 1), ("\r\n", 4), ("\r", 2)] {
        let bytes = text.replace('\n', line_end).into_bytes();
        let error = read("fault", &bytes, threads, &Monitor::default()).unwrap_err();
        assert!(error.place.unwrap().starts_with("Line 9002 "));
    }
}

#[test]
fn a_line_end_split_between_blocks_counts_once() {
    let header = random_vcf().0.lines().next().unwrap().to_owned();
    for length in (1 << 16) - 3..(1 << 16) + 2 {
        let text = format!("{}\r\n{header}\r\nfault\r\n", "#".repeat(length));
        let error = read("split", text.as_bytes(), 1, &Monitor::default()).unwrap_err();
        assert!(error.place.unwrap().starts_with("Line 3 "));
    }
}

#[test]
fn damaged_compression_gives_no_result() {
    let plain = random_vcf().0.into_bytes();
    let (stream, blocks) = (gzip(GzBuilder::new(), &plain), bgzip_blocks(&plain));
    let mut flipped = blocks.concat();
    flipped[200_000] ^= 1;
    let unclosed = blocks[..blocks.len() - 1].concat();
    for bytes in [&stream[..stream.len() / 2], &stream[..stream.len() - 1], &flipped, &unclosed] {
        let error = read("damaged", bytes, 2, &Monitor::default()).unwrap_err();
        assert!(error.message.contains("truncated or corrupt"), "{error}");
    }
}

/// An ending and a content.
type SmallFile = (&'static str, Vec<u8>);

/// A small data set in each format. Its first file is the one to open.
fn small_files() -> Vec<(&'static str, Vec<SmallFile>)> {
    let header = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\n";
    let vcf = format!(
        "{header}1\t5\t.\tA\tC\t.\t.\t.\tGT\t0/1\t1/1\n1\t9\t.\tA\tC\t.\t.\t.\tGT\t0/1\t0/0\n"
    );
    let top = format!("##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1>\n{header}\0");
    let numbers = |all: &[u32]| all.iter().flat_map(|n| n.to_le_bytes()).collect::<Vec<_>>();
    let site = [&numbers(&[0, 4, 1, 0, 2 << 16, 2 + (1 << 24)])[..], b"\x07\x17A\x17C\0"].concat();
    let record = [&numbers(&[30, 7])[..], &site, b"\x11\x01\x21\x02\x04\x04\x04"].concat();
    let bcf =
        [&b"BCF\x02\x02"[..], &numbers(&[top.len() as u32]), top.as_bytes(), &record.repeat(2)];
    let counts = "3 1 2 2\n0 4 1 3\n";
    let texts: &[(_, &[(_, &str)])] = &[
        ("vcf", &[("vcf", &vcf)]),
        (
            "ped",
            &[("ped", "p a 0 0 0 0 A C G G\nq b 0 0 0 0 A A G T\n"), ("map", "1 x 0 5\n1 y 0 9\n")],
        ),
        ("012", &[("012", "0 1 2\n1 0 1\n"), ("012.indv", "a\nb\n"), ("012.pos", "1 5\n1 9\n")]),
        (
            "frq.strat",
            &[(
                "txt",
                "CHR SNP CLST A1 A2 MAF MAC NCHROBS\n1 x p A C 0.25 1 4\n1 x q A C 0.5 2 4\n",
            )],
        ),
        ("dosages", &[("txt", "a p 0 1\nb q 2 1\n")]),
        (
            "dart",
            &[(
                "csv",
                "*,*,*,*,w,w\nAlleleID,SNP,CallRate,RepAvg,a,b\n1|F|0-5:A>C,5:A>C,1,1,0,2\n2|F|0-5:A>C,5:A>C,1,1,1,2\n",
            )],
        ),
        ("stacks", &[("tsv", "# Catalog Locus ID\tCnt\ta\tb\n1\t2\tA/C\tA/A\n2\t2\tG/G\tG/T\n")]),
        ("fasta", &[("fa", ">a\nACG\n>b\nATG\n")]),
        ("genepop", &[("gen", "Title\nx\ny\nPop\na, 0102 0101\nPop\nb, 0202 0102\n")]),
        ("structure", &[("str", "x y\na 1 1 2\na 1 2 2\nb 2 1 1\nb 2 1 2\n")]),
        ("fstat", &[("dat", "2 2 2 1\nx\ny\n1 12 11\n2 22 12\n")]),
        ("genalex", &[("csv", "1,2,2,1,1\nT,,,p,q\nInd,Pop,x,\na,p,100,102\nb,q,100,100\n")]),
        (
            "arlequin",
            &[(
                "arp",
                "[Profile]\nNbSamples=1\nDataType=STANDARD\nGenotypicData=0\n[Data]\n[[Samples]]\n\
                               SampleName=\"p\"\nSampleSize=2\nSampleData={\na 1 1 2\nb 1 2 2\n}\n",
            )],
        ),
        ("baps", &[("txt", "1 2 1\n2 2 1\n1 1 2\n1 2 2\n")]),
        (
            "bayescan",
            &[("txt", "[loci]=1\n[populations]=2\n[pop]=1\n1 4 2 3 1\n[pop]=2\n1 4 2 2 2\n")],
        ),
        ("baypass", &[("txt", counts), ("pop", "p\nq\n"), ("snp", "x\ny\n")]),
        (
            "poolfstat",
            &[("genobaypass", counts), ("poolsize", "40 40\n"), ("snpdet", "1 5 A G\n1 9 C T\n")],
        ),
        ("treemix", &[("txt", "p q\n3,1 2,2\n0,4 1,3\n")]),
        (
            "sync",
            &[("sync", "1\t5\tA\t3:1:0:0:0:0\t2:2:0:0:0:0\n1\t9\tA\t3:0:1:0:0:0\t2:0:2:0:0:0\n")],
        ),
        ("table", &[("csv", "id,pop,x1,x2\na,p,A/C,G/G\nb,q,A/A,G/T\n")]),
        ("map", &[("csv", "id,pop\na,p\nb,q\n")]),
    ];
    let bytes =
        |files: &[(&'static str, &str)]| files.iter().map(|file| (file.0, file.1.into())).collect();
    let formats = texts.iter().map(|(format, files)| (*format, bytes(files)));
    formats.chain([("bcf", vec![("bcf", bcf.concat())])]).collect()
}

#[test]
fn every_cut_of_a_compressed_file_is_refused_in_every_format() {
    let folder = std::env::temp_dir().join(format!("fstbayes-{}-cuts", std::process::id()));
    let monitor = Monitor::default();
    for (format, files) in small_files() {
        std::fs::create_dir(&folder).unwrap();
        let paths: Vec<_> =
            files.iter().map(|file| folder.join(format!("x.{}.gz", file.0))).collect();
        let read = || {
            let file = TextFile { path: paths[0].clone(), encoding: None };
            if format == "map" {
                return table::read_map(table::read_sheet(&file, usize::MAX, &monitor)?, &[])
                    .map(drop);
            }
            let options = Options { pooled: format == "sync", ..Options::default() };
            let files = Files::open(format, &paths[..1], &options, &monitor)?;
            let assignment = Assignment::new(vec![Some(0); files.samples.count()], 1)?;
            files.count(&assignment, &monitor).map(drop)
        };
        // Blocks of one line each put a block's end wherever a shorter file could end.
        let in_blocks = |bytes: &[u8]| {
            let lines = bytes.split_inclusive(|&byte| byte == b'\n');
            lines.chain([&[][..]]).flat_map(bgzip_block).collect()
        };
        for is_bgzip in [false, true] {
            let pack = |bytes: &[u8]| {
                if is_bgzip { in_blocks(bytes) } else { gzip(GzBuilder::new(), bytes) }
            };
            let packed: Vec<_> = files.iter().map(|file| pack(&file.1)).collect();
            paths
                .iter()
                .zip(&packed)
                .for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
            assert_eq!(read(), Ok(()), "{format}");
            for (path, bytes) in paths.iter().zip(&packed) {
                let file = std::fs::File::options().write(true).open(path).unwrap();
                for kept in (0..bytes.len()).rev() {
                    file.set_len(kept as u64).unwrap();
                    assert!(read().is_err(), "{format}: {kept} bytes of {path:?} were accepted");
                }
                std::fs::write(path, bytes).unwrap();
            }
        }
        std::fs::remove_dir_all(&folder).unwrap();
    }
}

#[test]
fn an_endless_line_is_refused() {
    let megabyte = gzip(GzBuilder::new(), &vec![b'#'; 1 << 20]);
    let error = read("endless", &megabyte.repeat(4000), 1, &Monitor::default()).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Limit);
}

#[test]
fn reading_can_be_cancelled() {
    let monitor = Monitor::default();
    monitor.cancel();
    assert_eq!(read("cancelled", b"#", 1, &monitor).unwrap_err().kind, ErrorKind::Cancelled);
}
