//! Where records come from: ledgers, exports, or a file with a record laid out over many lines.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;

use crate::Result;
use crate::json::Limit;
use crate::store::{Chunk, Feed, Ledger, LedgerEnd, Lines, Rows, files};

/// Several sources, read one after the other.
pub struct Records {
    pub names: Vec<String>,
    /// How many there are, if that is known without reading them.
    pub count: Option<u64>,
    /// Where each ledger ended when it was opened.
    pub(super) ends: Vec<LedgerEnd>,
    feeds: VecDeque<Box<dyn Feed>>,
}

/// Records in memory, each with the line on which it begins.
struct Texts(VecDeque<(u64, Vec<u8>)>);

/// JSON Lines, unless the first line is a lone bracket.
struct Export {
    lines: Lines,
    path: PathBuf,
    started: bool,
    documents: Option<Texts>,
}

impl Records {
    pub fn of_files(paths: &[PathBuf]) -> Result<Self> {
        let open = |path: &PathBuf| -> Result<Box<dyn Feed>> {
            Ok(Box::new(Export {
                lines: Lines::open(path, Limit::RECORD)?,
                path: path.clone(),
                started: false,
                documents: None,
            }))
        };
        let names = paths.iter().map(|path| files::name(path).into_owned()).collect();
        Ok(Self { names, count: None, ends: Vec::new(), feeds: paths.iter().map(open).collect::<Result<_>>()? })
    }

    pub fn of_ledgers(ledgers: Vec<Ledger>) -> Result<Self> {
        let names = ledgers.iter().map(|ledger| format!("the ledger of {}", ledger.gate())).collect();
        let rows: Vec<Rows> = ledgers.into_iter().map(Rows::new).collect::<Result<_>>()?;
        let count = Some(rows.iter().map(|rows| rows.end.made).sum());
        let ends = rows.iter().map(|rows| rows.end.clone()).collect();
        Ok(Self { names, count, ends, feeds: rows.into_iter().map(|rows| Box::new(rows) as _).collect() })
    }

    pub fn of_texts(name: &str, texts: Vec<String>) -> Self {
        let count = Some(texts.len() as u64);
        let texts = Texts((1..).zip(texts.into_iter().map(String::into_bytes)).collect());
        Self { names: vec![name.into()], count, ends: Vec::new(), feeds: [Box::new(texts) as _].into() }
    }
}

impl Feed for Records {
    fn fill(&mut self, chunk: &mut Chunk) -> Result<bool> {
        while let Some(feed) = self.feeds.front_mut() {
            if feed.fill(chunk)? {
                chunk.source = self.names.len() - self.feeds.len();
                return Ok(true);
            }
            self.feeds.pop_front();
        }
        Ok(false)
    }
}

impl Feed for Texts {
    fn fill(&mut self, chunk: &mut Chunk) -> Result<bool> {
        chunk.clear();
        while self.0.pop_front().is_some_and(|(number, text)| chunk.push(number, &text)) {}
        Ok(chunk.lines().len() > 0)
    }
}

impl Feed for Export {
    fn fill(&mut self, chunk: &mut Chunk) -> Result<bool> {
        if let Some(documents) = &mut self.documents {
            return documents.fill(chunk);
        }
        let filled = self.lines.fill(chunk)?;
        let is_bracket = |line: &[u8]| line.trim_ascii() == b"{" || line.trim_ascii().starts_with(b"[");
        if std::mem::replace(&mut self.started, true)
            || !chunk.lines().next().is_some_and(|(_, line)| line.is_ok_and(is_bracket))
        {
            return Ok(filled);
        }
        self.documents.insert(documents(&mut self.lines, chunk, &self.path)?).fill(chunk)
    }
}

/// The rest of a file as one or more indented documents, or arrays of them. Each is numbered from 1.
fn documents(lines: &mut Lines, chunk: &mut Chunk, path: &Path) -> Result<Texts> {
    let mut text = Vec::new();
    loop {
        for (_, line) in chunk.lines() {
            text.extend(line?.iter().chain(b"\n"));
        }
        if text.len() > Limit::RECORD.bytes {
            return Err(Limit::RECORD.exceeded().at(files::name(path)).with_help("give one record on each line"));
        }
        if !lines.fill(chunk)? {
            break;
        }
    }
    let whole: Result<Vec<&RawValue>, _> = serde_json::Deserializer::from_slice(&text).into_iter().collect();
    // If it doesn't split, the strict reader will say what is wrong with it.
    let Ok(whole) = whole else { return Ok(Texts([(1, text)].into())) };
    let each =
        whole.into_iter().flat_map(|it| serde_json::from_str::<Vec<&RawValue>>(it.get()).unwrap_or_else(|_| vec![it]));
    Ok(Texts((1..).zip(each.map(|document| document.get().into())).collect()))
}
