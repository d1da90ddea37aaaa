//! Text files as numbered lines, whatever their line ends, compression and encoding.

use std::fmt::Display;
use std::fs::File;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use memchr::{memchr, memchr_iter, memchr2, memrchr2};
use rayon::prelude::*;

use super::inflate::Inflater;
use super::wording::quoted;
use super::words::is_space;
use crate::{Error, ErrorKind, Monitor, Result};

/// The longest line, in bytes: ten million diploid loci fit four times over.
pub const MAX_LINE: usize = 256 << 20;

/// The bytes that one thread parses at a time.
const PIECE: usize = 256 << 10;

/// A path, with the encoding that the user stated.
#[derive(Clone, Debug)]
pub struct TextFile {
    pub path: PathBuf,
    pub encoding: Option<&'static Encoding>,
}

impl TextFile {
    pub fn with_extension(&self, extension: &str) -> Self {
        Self { path: self.path.with_extension(extension), ..*self }
    }

    /// Another file of the same folder.
    pub fn beside(&self, name: &str) -> Self {
        Self { path: self.path.with_file_name(name), ..*self }
    }

    /// The name without the ending of a compressed file.
    pub fn plain_name(&self) -> String {
        file_name(self).trim_end_matches(".gz").trim_end_matches(".bgz").to_owned()
    }

    /// The file of this name beside it, compressed or not, if there is one.
    pub fn companion(&self, name: &str) -> Option<Self> {
        ["", ".gz"]
            .map(|end| self.beside(&format!("{name}{end}")))
            .into_iter()
            .find(|file| file.is_file())
    }
}

impl Deref for TextFile {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

/// The encoding of a name that browsers or `iconv` know.
pub fn encoding_named(name: &str) -> Result<&'static Encoding> {
    let known = match &name.to_ascii_lowercase()[..] {
        "utf-8-bom" => "utf-8",
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "macroman" => "macintosh",
        "ucs-2le" => "utf-16le",
        "latin-1" => "latin1",
        _ => name,
    };
    Encoding::for_label_no_replacement(known.as_bytes()).ok_or_else(|| {
        Error::input(format!("The `encoding` {} is not known.", quoted(name.as_bytes())))
            .hint("Usual ones are \"windows-1252\", \"macintosh\", \"UTF-16LE\" and \"Shift_JIS\".")
    })
}

/// A place in a file, which makes the errors that point to it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u64,
}

impl Place<'_> {
    pub fn error(self, message: impl Into<String>) -> Error {
        self.locate(Error::file(message))
    }

    /// Gives an error this place, unless it has one.
    pub fn locate(self, error: Error) -> Error {
        match error {
            Error { place: Some(_), .. } | Error { kind: ErrorKind::Cancelled, .. } => error,
            _ => error.at(format!("Line {} of '{}'.", self.line.max(1), self.file)),
        }
    }
}

/// A line that is not blank, without its trailing white space.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub bytes: &'a [u8],
    pub number: u64,
    /// The file ends without a line end here, so the line may have been cut.
    pub unfinished: bool,
}

/// Whole lines, all ended by `\n` but perhaps the file's last.
#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    /// The first byte that has not been handed out, and the number of the line before it.
    at: usize,
    line: u64,
}

/// Moves `at` past the next line that is not blank, and returns that line's bytes.
fn advance(bytes: &[u8], at: &mut usize, line: &mut u64) -> Option<Range<usize>> {
    while *at < bytes.len() {
        let start = *at;
        *at = memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |length| start + length + 1);
        *line += 1;
        if let Some(last) = bytes[start..*at].iter().rposition(|&byte| !is_space(byte)) {
            return Some(start..start + last + 1);
        }
    }
    None
}

fn line_at(bytes: &[u8], range: Range<usize>, number: u64) -> Line<'_> {
    Line { unfinished: range.end == bytes.len(), bytes: &bytes[range], number }
}

fn count_lines(bytes: &[u8]) -> u64 {
    memchr_iter(b'\n', bytes).count() as u64
}

struct Blocks<'m> {
    inflater: Inflater<'m>,
    monitor: &'m Monitor,
    /// The stated encoding, until the first bytes have been read.
    stated: Option<&'static Encoding>,
    /// None for UTF-8, which is only checked.
    decoder: Option<Decoder>,
    /// The start of a line whose end has not been read.
    carry: Vec<u8>,
    /// A used buffer, since fresh memory is slow.
    spare: Vec<u8>,
    lines: u64,
    /// Small at first, since recognising a format needs only the top of the file.
    size: usize,
}

fn undecodable(encoding: &'static Encoding) -> Error {
    Error::file(format!("The text is not {}.", encoding.name()))
        .hint("Give the file's `encoding`, such as \"windows-1252\", or save it as UTF-8.")
}

impl Blocks<'_> {
    /// Appends more of the file as UTF-8, and tells whether there was any. The encoding is that of
    /// the byte-order mark, or else the stated one.
    fn read_more(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        let known = bytes.len();
        let fresh = self.inflater.read(bytes, self.size);
        let is_last = fresh.as_ref().is_ok_and(|&fresh| fresh == 0);
        self.size = (2 * self.size).min(PIECE * (8 * rayon::current_num_threads().min(16) - 7));
        if let Some(stated) = self.stated.take() {
            let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((stated, 0));
            bytes.drain(..mark);
            self.decoder = (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
        }
        if let Some(decoder) = &mut self.decoder {
            let raw = bytes.split_off(known);
            let mut text = String::with_capacity(3 * raw.len() + 16);
            let (result, _) =
                decoder.decode_to_string_without_replacement(&raw, &mut text, is_last);
            bytes.extend_from_slice(text.as_bytes());
            if result != DecoderResult::InputEmpty {
                return Err(undecodable(decoder.encoding()));
            }
        }
        self.decoder.take_if(|_| is_last);
        fresh
            .map_err(|cause| Error::file(format!("The file is truncated or corrupt: {cause}.")))?;
        Ok(!is_last)
    }

    fn next(&mut self, file: &str) -> Result<Option<Block>> {
        let mut bytes = std::mem::take(&mut self.spare);
        bytes.clear();
        bytes.append(&mut self.carry);
        let line = self.lines;
        let place = |bytes: &[u8]| Place { file, line: line + count_lines(bytes) + 1 };
        loop {
            self.monitor.check()?;
            let known = bytes.len();
            let more = self.read_more(&mut bytes).map_err(|error| place(&bytes).locate(error))?;
            // A last `\r` may be half of `\r\n`.
            let sure = (bytes.len() - usize::from(bytes.ends_with(b"\r"))).max(known);
            if let Some(last) = memrchr2(b'\n', b'\r', &bytes[known..sure]).filter(|_| more) {
                self.carry.extend(bytes.drain(known + last + 1..));
                break;
            } else if bytes.len() > MAX_LINE {
                return Err(place(&[]).locate(Error::limit("A line is longer than 256 MB.")));
            } else if !more {
                break;
            }
        }
        if memchr2(0, b'\r', &bytes).is_some() {
            unify_line_ends(&mut bytes);
            if let Some(at) = memchr(0, &bytes) {
                return Err(place(&bytes[..at]).error("The file is not plain text.").hint(
                    "If it is UTF-16 without a byte-order mark, give `encoding = \"UTF-16LE\"`.",
                ));
            }
        }
        let valid = Encoding::utf8_valid_up_to(&bytes);
        if valid < bytes.len() {
            return Err(place(&bytes[..valid]).locate(undecodable(UTF_8)));
        }
        self.lines += count_lines(&bytes);
        Ok((!bytes.is_empty()).then_some(Block { bytes, at: 0, line }))
    }
}

fn unify_line_ends(bytes: &mut Vec<u8>) {
    let (mut from, mut to) = (0, 0);
    while let Some(length) = memchr(b'\r', &bytes[from..]) {
        bytes.copy_within(from..from + length, to);
        from += length + 1 + usize::from(bytes.get(from + length + 1) == Some(&b'\n'));
        to += length + 1;
        bytes[to - 1] = b'\n';
    }
    bytes.drain(to..from);
}

/// A text file, read from the top.
pub struct Text<'m> {
    name: String,
    blocks: Blocks<'m>,
    block: Block,
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::file(format!("'{}' cannot be read: {cause}.", path.display()))
}

impl<'m> Text<'m> {
    pub fn open(path: &TextFile, monitor: &'m Monitor) -> Result<Self> {
        let inflater = File::open(&path.path).and_then(|file| Inflater::new(file, monitor));
        let inflater = inflater.map_err(|cause| unreadable(path, cause))?;
        let blocks = Blocks {
            inflater,
            monitor,
            stated: path.encoding.or(Some(UTF_8)),
            decoder: None,
            carry: Vec::new(),
            spare: Vec::new(),
            lines: 0,
            size: 1 << 16,
        };
        Ok(Self { name: file_name(path), blocks, block: Block::default() })
    }

    /// Opens a file for `parse`, whose errors point to the line last read unless they have a place.
    pub fn read<T>(
        path: &TextFile,
        monitor: &'m Monitor,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut text = Self::open(path, monitor)?;
        parse(&mut text).map_err(|error| text.place(text.block.line).locate(error))
    }

    pub fn place(&self, line: u64) -> Place<'_> {
        Place { file: &self.name, line }
    }

    pub fn next_line(&mut self) -> Result<Option<Line<'_>>> {
        loop {
            let Block { bytes, at, line } = &mut self.block;
            if let Some(range) = advance(bytes, at, line) {
                return Ok(Some(line_at(&self.block.bytes, range, self.block.line)));
            }
            match self.blocks.next(&self.name)? {
                Some(block) => self.blocks.spare = std::mem::replace(&mut self.block, block).bytes,
                None => return Ok(None),
            }
        }
    }

    /// The next line with its trailing white space, even if it is blank.
    pub fn next_whole_line(&mut self) -> Result<Option<Line<'_>>> {
        while self.block.at == self.block.bytes.len() {
            match self.blocks.next(&self.name)? {
                Some(block) => self.block = block,
                None => return Ok(None),
            }
        }
        let Block { bytes, at, line } = &mut self.block;
        let end = memchr(b'\n', &bytes[*at..]).map_or(bytes.len(), |length| *at + length);
        let start = std::mem::replace(at, bytes.len().min(end + 1));
        *line += 1;
        Ok(Some(line_at(bytes, start..end, *line)))
    }

    /// The next line, which the format requires. `what` completes "The file ends before".
    pub fn require_line(&mut self, what: &str) -> Result<Line<'_>> {
        self.next_line()?.ok_or_else(|| Error::file(format!("The file ends before {what}.")))
    }

    /// Parses the remaining lines on all threads while the next ones are read. Each run of lines
    /// goes into a part of its own, and `join` gets the parts in the file's order.
    pub fn parse_rest<Part: Send>(
        &mut self,
        new_part: impl Fn() -> Result<Part> + Sync,
        parse: impl Fn(&mut Part, Line) -> Result<()> + Sync,
        mut join: impl FnMut(Part) -> Result<()> + Send,
    ) -> Result<()> {
        let file = self.name.as_str();
        let parse_piece = |(bytes, mut line): (&[u8], u64)| {
            let (mut part, mut at) = (new_part()?, 0);
            while let Some(range) = advance(bytes, &mut at, &mut line) {
                parse(&mut part, line_at(bytes, range, line))
                    .map_err(|error| Place { file, line }.locate(error))?;
            }
            Ok(part)
        };
        loop {
            let block = &mut self.block;
            let parse_block = || {
                let parts: Vec<_> = block.take_pieces().into_par_iter().map(parse_piece).collect();
                parts.into_iter().try_for_each(|part: Result<Part>| join(part?))
            };
            let (next, parsed) = rayon::join(|| self.blocks.next(file), parse_block);
            parsed?;
            match next? {
                Some(next) => self.blocks.spare = std::mem::replace(&mut self.block, next).bytes,
                None => return Ok(()),
            }
        }
    }
}

impl Block {
    /// Hands out the rest as runs of lines, each with the number of the line before it.
    fn take_pieces(&mut self) -> Vec<(&[u8], u64)> {
        let mut pieces = Vec::new();
        while self.at < self.bytes.len() {
            let rest = &self.bytes[self.at..];
            let beyond = rest.get(PIECE..).and_then(|tail| memchr(b'\n', tail));
            let piece = &rest[..beyond.map_or(rest.len(), |length| PIECE + length + 1)];
            pieces.push((piece, self.line));
            self.at += piece.len();
            self.line += count_lines(piece);
        }
        pieces
    }
}
