//! What only large inputs reach: lines that straddle blocks, pieces and threads. The formats'
//! rules are tested from R.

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

fn bgzip_blocks(bytes: &[u8]) -> Vec<Vec<u8>> {
    let block = |piece: &[u8]| {
        let mut block = gzip(GzBuilder::new().extra(*b"BC\x02\0\0\0"), piece);
        let size = (block.len() - 1) as u16;
        block[16..18].copy_from_slice(&size.to_le_bytes());
        block
    };
    bytes.chunks(50_001).chain([&[][..]]).map(block).collect()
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
