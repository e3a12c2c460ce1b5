//! The state directory, `.countersign/`: the log and the proposals. It holds no secret.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::{self, failed};
use super::{Chunk, Feed, Lines, platform, unique};
use crate::governance::{Line, Proposal, StepUp, TrustedState, rebuild};
use crate::json::{self, Arena, Hash, Limit};
use crate::signing::Signer;
use crate::{Error, ErrorKind, Result};

const LOG: Limit = Limit { what: "the governance log", bytes: 1 << 30, ..Limit::RECORD };

#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    pub const NAME: &str = ".countersign";

    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The nearest one at or above the current folder.
    pub fn nearest() -> Option<Self> {
        let depth = std::env::current_dir().ok()?.ancestors().position(|folder| folder.join(Self::NAME).is_dir())?;
        Some(Self(std::iter::repeat_n("..", depth).chain([Self::NAME]).collect()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn log_path(&self) -> PathBuf {
        self.0.join("governance.jsonl")
    }

    pub fn change_path(&self, id: Hash) -> PathBuf {
        self.changes_path().join(format!("{id}.json"))
    }

    /// `policies/` beside the state.
    pub fn policies_path(&self) -> PathBuf {
        self.0.file_name().map_or_else(|| self.0.join("../policies"), |_| self.0.with_file_name("policies"))
    }

    pub fn load(&self) -> Result<TrustedState> {
        self.resume(&|_| false)
    }

    /// As [`Self::load`], not checking again the signatures of lines for which `is_verified` holds.
    pub fn resume(&self, is_verified: &dyn Fn(&Line) -> bool) -> Result<TrustedState> {
        let path = self.log_path();
        let text = files::try_read_text(&path, LOG).map_err(|error| {
            error.with_help("restore it from version control or with `countersign gate log DIR`; a new state needs `countersign init`")
        })?;
        let state = text.and_then(|text| rebuild(&text, &|id| self.proposal(id), is_verified));
        state.map_err(|error| error.at(path.display()).into_kind(ErrorKind::BrokenLog))
    }

    /// What the first line claims its hash to be: a hint at which gate to ask, and no proof.
    pub fn claimed_root(&self) -> Option<Hash> {
        let mut chunk = Chunk::default();
        Lines::open(&self.log_path(), Limit::RECORD).ok()?.fill(&mut chunk).ok()?;
        let first = chunk.lines().next()?.1.ok()?;
        json::parse(first, Limit::RECORD, &Arena::new()).ok()?.text("hash")?.parse().ok()
    }

    /// Changes whenever the log is written, or a proposal's file comes or goes.
    pub fn fingerprint(&self) -> String {
        let stamp = |path: PathBuf| fs::metadata(path).map(|it| platform::stamp(&it)).unwrap_or_default();
        format!("{}; {}", stamp(self.log_path()), stamp(self.changes_path()))
    }

    pub fn create(&self, root: &Line) -> Result<()> {
        files::create_folder(&self.0)?;
        files::write_new(&self.log_path(), &format!("{}\n", root.text))
    }

    pub fn proposal(&self, id: Hash) -> Result<Proposal> {
        let path = self.change_path(id);
        let text = files::read_text(&path, Limit::STORED).map_err(|error| error.with_help(RESTORE_CHANGE))?;
        let proposal = Proposal::read(&text).map_err(|error| error.at(path.display()))?;
        if proposal.id != id {
            return Err(Error::refused("it has been altered: it doesn't match its id")
                .at(path.display())
                .with_help(RESTORE_CHANGE));
        }
        Ok(proposal)
    }

    /// The ids of all proposals, sorted.
    pub fn change_ids(&self) -> Result<Vec<Hash>> {
        let path = self.changes_path();
        if !path.exists() {
            return Ok(Vec::new());
        }
        let entries: Vec<fs::DirEntry> = fs::read_dir(&path).and_then(Iterator::collect).map_err(failed(&path))?;
        let id = |entry: &fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".json")?.parse().ok();
        let mut ids: Vec<Hash> = entries.iter().filter_map(id).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn find_proposal(&self, prefix: &str) -> Result<Proposal> {
        let ids = self.change_ids()?.into_iter().filter(|id| !prefix.is_empty() && id.to_string().starts_with(prefix));
        self.proposal(unique(ids.collect(), prefix, "change", "changes")?)
    }

    pub fn save(&self, proposal: &Proposal) -> Result<PathBuf> {
        let path = self.change_path(proposal.id);
        files::create_folder(&self.changes_path())?;
        files::write_new(&path, &Self::layout(proposal)).map(|()| path)
    }

    /// A proposal as its file has it: indented for a pull request's reader, unless that would make it huge.
    pub fn layout(proposal: &Proposal) -> String {
        let arena = Arena::new();
        let value = json::parse(proposal.text.as_bytes(), Limit::STORED, &arena)
            .ok()
            .filter(|_| proposal.text.len() < 256 << 10);
        value.and_then(|value| serde_json::to_string_pretty(&value).ok()).unwrap_or_else(|| proposal.text.clone())
            + "\n"
    }

    /// Signs a step-up for the end of the log as it is now, and adds it. A crash leaves the old log or the new.
    pub fn append(
        &self,
        known: &TrustedState,
        step_up: StepUp,
        proposal: Arc<Proposal>,
        signer: &dyn Signer,
    ) -> Result<TrustedState> {
        let _lock = platform::lock_folder(&self.0).map_err(failed(&self.0))?;
        let mut state =
            self.resume(&|line| known.lines().get(line.seq.wrapping_sub(1)).is_some_and(|it| it.text == line.text))?;
        state.answer(step_up, proposal, super::now(), signer)?;
        files::replace(
            &self.log_path(),
            &state.lines().iter().flat_map(|line| [&line.text, "\n"]).collect::<String>(),
        )?;
        Ok(state)
    }

    fn changes_path(&self) -> PathBuf {
        self.0.join("changes")
    }
}

const RESTORE_CHANGE: &str = "restore the proposal from version control, or with `countersign gate log DIR`";
