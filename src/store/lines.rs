//! JSON Lines, in chunks of whatever has arrived, in bounded memory.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::files;
use crate::Result;
use crate::json::Limit;

/// Chunks start small, so that the first answers come soon, and grow.
const FIRST_READ: usize = 16 << 10;
const MAX_READ: usize = 512 << 10;
/// A short line can have a long answer, so lines are limited too.
const MAX_LINES: usize = 1024;

/// Whatever has lines to give.
pub trait Feed: Send {
    /// Replaces the chunk's lines with the next ones, waiting only for the first. `false` at the end.
    fn fill(&mut self, chunk: &mut Chunk) -> Result<bool>;
}

#[derive(Default)]
pub struct Chunk {
    /// Which of several inputs it is from.
    pub source: usize,
    bytes: Vec<u8>,
    /// A line's number, and its bytes or else the limit that it exceeds.
    lines: Vec<(u64, Result<Range<usize>, Limit>)>,
}

pub struct Lines {
    reader: Box<dyn Read + Send>,
    path: PathBuf,
    limit: Limit,
    /// Read, but not yet handed out.
    rest: Vec<u8>,
    number: u64,
    read_size: usize,
    /// What `read_size` may grow to.
    most: usize,
    /// Inside a line that has been reported as too long.
    skipping: bool,
    ended: bool,
}

impl Chunk {
    /// Each line that isn't blank, with its number.
    pub fn lines(&self) -> impl ExactSizeIterator<Item = (u64, Result<&[u8]>)> {
        self.lines
            .iter()
            .map(|(number, line)| (*number, line.clone().map(|at| &self.bytes[at]).map_err(Limit::exceeded)))
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.lines.clear();
    }

    /// Returns whether there is room for more.
    pub fn push(&mut self, number: u64, line: &[u8]) -> bool {
        self.lines.push((number, Ok(self.bytes.len()..self.bytes.len() + line.len())));
        self.bytes.extend(line);
        self.bytes.len() < MAX_READ && self.lines.len() < MAX_LINES
    }
}

impl Lines {
    /// `limit` is that of one line.
    pub fn open(path: &Path, limit: Limit) -> Result<Self> {
        let reader = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(files::open(path)?);
        let (reader, path) = (Box::new(reader), path.to_owned());
        Ok(Self {
            reader,
            path,
            limit,
            rest: Vec::new(),
            number: 0,
            read_size: FIRST_READ,
            most: MAX_READ,
            skipping: false,
            ended: false,
        })
    }

    fn end_line(&mut self, chunk: &mut Chunk, line: Range<usize>) {
        if std::mem::take(&mut self.skipping) {
            return;
        }
        self.number += 1;
        let text = &chunk.bytes[line.clone()];
        if text.strip_suffix(b"\r").unwrap_or(text).len() > self.limit.bytes {
            chunk.lines.push((self.number, Err(self.limit)));
        } else if !text.trim_ascii_start().is_empty() {
            chunk.lines.push((self.number, Ok(line)));
        }
    }
}

impl Feed for Lines {
    fn fill(&mut self, chunk: &mut Chunk) -> Result<bool> {
        // The buffer keeps its length between chunks, so that it need not be zeroed again.
        let (mut filled, mut start, mut searched) = (self.rest.len(), 0, 0);
        chunk.bytes.resize(chunk.bytes.len().max(filled), 0);
        chunk.bytes[..filled].copy_from_slice(&self.rest);
        chunk.lines.clear();
        loop {
            while let Some(at) =
                memchr::memchr(b'\n', &chunk.bytes[searched..filled]).filter(|_| chunk.lines.len() < MAX_LINES)
            {
                self.end_line(chunk, start..searched + at);
                start = searched + at + 1;
                searched = start;
            }
            let is_unfinished = chunk.lines.len() < MAX_LINES && start < filled;
            if is_unfinished && (self.ended || self.skipping || filled - start > self.limit.bytes + 1) {
                self.end_line(chunk, start..filled);
                (self.skipping, start) = (true, filled);
            }
            if !chunk.lines.is_empty() || self.ended {
                if chunk.lines.len() == MAX_LINES {
                    // Whatever is read beyond a chunk's lines has to be copied twice.
                    (self.most, self.read_size) = (start.clamp(FIRST_READ, MAX_READ) * 15 / 16, FIRST_READ);
                }
                self.rest.clear();
                self.rest.extend(&chunk.bytes[start..filled]);
                return Ok(!chunk.lines.is_empty());
            }

            if start > 0 {
                chunk.bytes.copy_within(start..filled, 0);
            }
            (filled, searched, start) = (filled - start, filled - start, 0);
            chunk.bytes.resize(chunk.bytes.len().max(filled + self.read_size), 0);
            match self.reader.read(&mut chunk.bytes[filled..filled + self.read_size]) {
                Ok(count) => (filled, self.ended) = (filled + count, count == 0),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(files::failed(&self.path)(error)),
            }
            self.read_size = (self.read_size * 2).min(self.most);
        }
    }
}
