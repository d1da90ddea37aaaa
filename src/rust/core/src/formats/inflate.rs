//! The bytes of a plain, gzip or bgzip file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use flate2::{Crc, Decompress, FlushDecompress, Status};
use rayon::prelude::*;

use crate::Monitor;

/// A bgzip block opens with a gzip header whose one extra field, `BC`, gives the block's size.
const BGZF_HEADER: usize = 18;
/// It closes with the checksum and the length of its text.
const BGZF_TRAILER: usize = 8;
const BGZF_LARGEST_TEXT: usize = 1 << 16;

/// A file that reports how much of it has been read.
pub struct Watched<'m>(File, &'m Monitor);

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer)?;
        // The reader of lines looks for a cancellation.
        let _ = self.1.advance(bytes as u64);
        Ok(bytes)
    }
}

pub enum Inflater<'m> {
    Stream(Box<dyn Read + Send + 'm>),
    /// `closed` tells whether the last block was the empty one that ends a whole file.
    Blocks {
        file: BufReader<Watched<'m>>,
        closed: bool,
    },
}

fn is_bgzf(start: &[u8]) -> bool {
    matches!(start, [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, 6, 0, b'B', b'C', 2, 0, _, _, ..])
}

impl<'m> Inflater<'m> {
    pub fn new(file: File, monitor: &'m Monitor) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(1 << 16, Watched(file, monitor));
        Ok(match file.fill_buf()? {
            start if is_bgzf(start) => Self::Blocks { file, closed: false },
            [0x1f] | [0x1f, 0x8b, ..] => Self::Stream(Box::new(MultiGzDecoder::new(file))),
            _ => Self::Stream(Box::new(file)),
        })
    }

    /// Appends about `wanted` bytes, or none at the end. On failure `text` has what was sound.
    pub fn read(&mut self, text: &mut Vec<u8>, wanted: usize) -> io::Result<usize> {
        let before = text.len();
        match self {
            Self::Stream(stream) => {
                text.reserve(wanted);
                stream.take(wanted as u64).read_to_end(text)?;
            }
            Self::Blocks { file, closed } => {
                while text.len() == before && !file.fill_buf()?.is_empty() {
                    *closed = read_blocks(file, text, wanted.div_ceil(BGZF_LARGEST_TEXT))?;
                }
                if text.len() == before && !*closed {
                    return Err(io::Error::other("bgzip's end-of-file block is missing"));
                }
            }
        }
        Ok(text.len() - before)
    }
}

/// Inflates up to `most` blocks side by side, and tells whether the last was empty.
fn read_blocks(file: &mut impl BufRead, text: &mut Vec<u8>, most: usize) -> io::Result<bool> {
    let mut blocks = Vec::new();
    while blocks.len() < most && !file.fill_buf()?.is_empty() {
        blocks.push(read_block(file)?);
    }
    let before = text.len();
    text.resize(before + blocks.iter().map(|block| block.length).sum::<usize>(), 0);
    let mut rest = &mut text[before..];
    let mut pieces = Vec::new();
    for block in &blocks {
        let (piece, after) = rest.split_at_mut(block.length);
        pieces.push((block, piece));
        rest = after;
    }
    let start = || Decompress::new(false);
    if !pieces.into_par_iter().map_init(start, inflate).all(|is_sound| is_sound) {
        text.truncate(before);
        return Err(io::Error::other("a bgzip block fails its checksum"));
    }
    Ok(blocks.last().is_some_and(|block| block.length == 0))
}

struct Block {
    deflated: Vec<u8>,
    checksum: u32,
    length: usize,
}

fn inflate(state: &mut Decompress, (block, piece): (&Block, &mut [u8])) -> bool {
    state.reset(false);
    let status = state.decompress(&block.deflated, piece, FlushDecompress::Finish);
    let mut crc = Crc::new();
    crc.update(piece);
    status.is_ok_and(|status| status == Status::StreamEnd)
        && state.total_out() == block.length as u64
        && crc.sum() == block.checksum
}

fn read_block(file: &mut impl Read) -> io::Result<Block> {
    let corrupt = || io::Error::other("a bgzip block is corrupt");
    let (mut header, mut checksum, mut length) = ([0; BGZF_HEADER], [0; 4], [0; 4]);
    file.read_exact(&mut header)?;
    let size = usize::from(u16::from_le_bytes([header[16], header[17]])) + 1;
    let size = size.checked_sub(BGZF_HEADER + BGZF_TRAILER).filter(|_| is_bgzf(&header));
    let mut deflated = vec![0; size.ok_or_else(corrupt)?];
    for part in [&mut deflated[..], &mut checksum, &mut length] {
        file.read_exact(part)?;
    }
    let length = u32::from_le_bytes(length) as usize;
    let block = Block { deflated, checksum: u32::from_le_bytes(checksum), length };
    if length > BGZF_LARGEST_TEXT { Err(corrupt()) } else { Ok(block) }
}
