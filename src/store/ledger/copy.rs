//! The gate's verified copy of governance, which no `git reset` can shorten.

use std::path::PathBuf;

use elsa::sync::FrozenMap;

use super::Session;
use crate::governance::{Entry, Proposal, Subject, Trust, TrustedState};
use crate::json::Hash;
use crate::policy::Action;
use crate::store::{StateDir, files};
use crate::{Error, ErrorKind, Result};

pub const RESTORE_LOG: &str = "pull the latest state, or write the gate's copy back with `countersign gate log DIR`";

/// The entries that have been read from the copy as it is at one line.
#[derive(Default)]
pub struct EntryCache {
    pub head: Option<Hash>,
    entries: FrozenMap<Subject, Box<Entry>>,
}

/// The trusted state, read from the copy one subject at a time, so that its size doesn't matter.
pub struct CopyOfTrust<'a> {
    pub cache: &'a EntryCache,
    /// Without these, whatever isn't in the cache is taken not to exist.
    pub source: Option<(&'a Session<'a>, &'a StateDir)>,
}

impl EntryCache {
    pub fn at(head: Option<Hash>) -> Self {
        Self { head, entries: FrozenMap::new() }
    }
}

impl Trust for CopyOfTrust<'_> {
    fn entry(&self, subject: &Subject) -> Result<Option<&Entry>> {
        let (None, Some((session, dir))) = (self.cache.entries.get(subject), self.source) else {
            return Ok(self.cache.entries.get(subject));
        };
        let text: Option<String> =
            session.one("SELECT entry FROM trust WHERE subject = ?", [subject.as_str()], |row| row.get(0))?;
        let Some(text) = text else { return Ok(None) };
        let entry: Entry = serde_json::from_str(&text)
            .map_err(|error| Error::unusable(format!("the ledger's copy of {subject} is damaged: {error}")))?;
        // The fingerprint doesn't see a proposal edited in place, so those that are relied on are read again.
        entry.change.map(|id| dir.proposal(id)).transpose().map_err(|error| error.into_kind(ErrorKind::BrokenLog))?;
        Ok(Some(self.cache.entries.insert(subject.clone(), entry.into())))
    }
}

impl Session<'_> {
    /// The state in `dir`, checking only the signatures of lines that the copy lacks.
    /// It must have every line that the copy has.
    pub fn resume(&self, dir: &StateDir) -> Result<TrustedState> {
        let copy = self.lines()?;
        let state = dir.resume(&|line| copy.get(line.seq.wrapping_sub(1)) == Some(&line.text))?;
        let problem = match (1..)
            .zip(&copy)
            .find(|(seq, text)| state.lines().get(seq - 1).is_none_or(|line| line.text != **text))
        {
            None if self.tip.root.is_none_or(|root| root == state.root()) => return Ok(state),
            None => "its root is not that of the state that this gate was made for".to_owned(),
            Some((seq, _)) if seq > state.lines().len() => {
                format!("it ends at line {}, but the gate has seen {}", seq - 1, copy.len())
            }
            Some((seq, _)) => format!("line {seq} is not the one that the gate has seen"),
        };
        Err(Error::new(ErrorKind::BrokenLog, problem).at(dir.log_path().display()).with_help(RESTORE_LOG))
    }

    /// Brings the copy up to date with `dir`.
    pub fn follow(&mut self, dir: &StateDir) -> Result<()> {
        // Taken first: if the log changes while it is read, the next session reads it again.
        let fingerprint = dir.fingerprint();
        if fingerprint != self.tip.fingerprint {
            self.keep(&self.resume(dir)?)?;
            self.tip.fingerprint = fingerprint;
        }
        Ok(())
    }

    /// Adds the newer lines of a state that has all of the copy's.
    pub fn keep(&mut self, state: &TrustedState) -> Result<()> {
        for line in &state.lines()[self.tip.line..] {
            self.run("INSERT INTO lines VALUES (?, ?)", (line.seq as i64, &line.text))?;
            let Some(progress) = line.step_up().and_then(|step_up| state.progress(step_up.change_id)) else { continue };
            let (id, is_rejected) =
                (progress.proposal.id.to_string(), matches!(progress.closed, Some((_, Action::Reject))));
            let sql =
                "INSERT INTO changes VALUES (?1, ?2, 0) ON CONFLICT DO UPDATE SET stops_gate = stops_gate AND NOT ?3";
            self.run(sql, (id, &progress.proposal.text, is_rejected))?;
        }
        for (subject, _, entry) in state.entries().filter(|(_, line, _)| *line > self.tip.line) {
            let entry = serde_json::to_string(entry).map_err(|error| Error::unusable(error.to_string()))?;
            self.run("INSERT OR REPLACE INTO trust VALUES (?, ?)", (subject.as_str(), entry))?;
        }
        (self.tip.root, self.tip.head, self.tip.line) = (Some(state.root()), Some(state.head().hash), state.head().seq);
        self.tip.gate.clone_from(&state.current_gate()?.id);
        Ok(())
    }

    /// Notes a proposal that names the end of this gate's chain, which therefore may not grow.
    pub fn stop_for(&self, proposal: &Proposal) -> Result<()> {
        self.run("INSERT OR REPLACE INTO changes VALUES (?, ?, 1)", (proposal.id.to_string(), &proposal.text)).map(drop)
    }

    /// The id of a proposal that has stopped this gate and has not been rejected.
    pub fn stopped_by(&self) -> Result<Option<String>> {
        self.one("SELECT id FROM changes WHERE stops_gate", [], |row| row.get(0))
    }

    /// Writes the copy out as a state directory. A file that says something else is set aside,
    /// not lost; the names that such files now have are returned.
    pub fn write_out(&self, dir: &StateDir) -> Result<Vec<PathBuf>> {
        let mut set_aside = Vec::new();
        let mut clear = |path: PathBuf| -> Result<()> {
            if path.exists() {
                let aside = path.with_added_extension(format!("replaced-{}", crate::store::now().0));
                std::fs::rename(&path, &aside).map_err(files::failed(&path))?;
                set_aside.push(aside);
            }
            Ok(())
        };
        files::create_folder(dir.path())?;
        self.each("SELECT proposal FROM changes", [], |_, text| {
            let proposal = Proposal::read(&String::from_utf8_lossy(text))?;
            if dir.proposal(proposal.id).is_err() {
                clear(dir.change_path(proposal.id))?;
                dir.save(&proposal)?;
            }
            Ok(true)
        })?;
        if self.resume(dir).is_err() {
            clear(dir.log_path())?;
            files::write_new(&dir.log_path(), &(self.lines()?.join("\n") + "\n"))?;
        }
        Ok(set_aside)
    }

    fn lines(&self) -> Result<Vec<String>> {
        self.all("SELECT line FROM lines ORDER BY seq", [], |row| row.get(0))
    }
}
