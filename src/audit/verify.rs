//! Whether the policy files in a repository are what governance approved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::Result;
use crate::governance::{Fact, Standing, Trust, TrustedState};
use crate::json::{self, Arena, Hash, Limit, Value};
use crate::store::{StateDir, files};
use crate::text::display_as_in_json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileStatus {
    InEffect,
    Superseded,
    Pending,
    Modified,
    Unapproved,
    Missing,
}

display_as_in_json!(FileStatus);

#[derive(Debug, Serialize)]
pub struct FileReport {
    pub file: String,
    pub status: FileStatus,
    /// Where a modified file differs from what was approved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The name and version that it stands for.
    #[serde(skip)]
    claims: (String, String),
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    pub root: Option<Hash>,
    pub head: Option<Hash>,
    pub lines: usize,
    /// Whether there was a pin, and the log has every one.
    pub pinned: bool,
    pub lines_after_pin: Option<usize>,
    pub unmatched_pins: Vec<Hash>,
    pub files: Vec<FileReport>,
}

/// With no `paths`, checks `policies/` beside the state, and that each version in effect has a file there.
pub fn verify(dir: &StateDir, state: &TrustedState, paths: &[PathBuf], pins: &[Hash]) -> Result<Verification> {
    let default = dir.policies_path();
    let found = match paths {
        [] if default.exists() => files::policy_files(std::slice::from_ref(&default))?,
        paths => files::some_policy_files(paths)?,
    };
    let mut pending = HashSet::new();
    let open =
        dir.change_ids()?.into_iter().filter(|id| state.progress(*id).is_none_or(|progress| progress.closed.is_none()));
    for proposal in open.filter_map(|id| dir.proposal(id).ok()).filter(|it| state.standing(it).0 == Standing::Pending) {
        pending.extend(proposal.policy()?.map(|policy| policy.hash));
    }
    let mut files = check_files(
        &found,
        |name, version| state.approved_version(name, version).is_some(),
        |name, version, document, report| {
            let hash = document.map(Hash::of);
            report.status = match state.approved_version(name, version) {
                Some(approved) if Some(approved.hash) != hash => {
                    report.fields =
                        document.map(|it| approved.document(&Arena::new()).differences(it)).unwrap_or_default();
                    FileStatus::Modified
                }
                Some(_) if state.policy(name).ok().flatten().map(|current| current.hash) == hash => {
                    FileStatus::InEffect
                }
                Some(_) => FileStatus::Superseded,
                None if hash.is_some_and(|hash| pending.contains(&hash)) => FileStatus::Pending,
                None => FileStatus::Unapproved,
            }
        },
    )?;

    let claimed: HashSet<(String, String)> = files.iter().map(|file| file.claims.clone()).collect();
    for (_, _, entry) in state.entries().filter(|_| paths.is_empty()) {
        let Fact::Policy(policy) = &entry.fact else { continue };
        let claims = (policy.name.clone(), policy.version.clone());
        if !claimed.contains(&claims) {
            let file = default.join(&policy.name).join(&policy.version).join("policy.json").display().to_string();
            files.push(FileReport { file, status: FileStatus::Missing, fields: Vec::new(), message: None, claims });
        }
    }
    Ok(Verification::new(&state.lines().iter().map(|line| line.hash).collect::<Vec<_>>(), pins, files))
}

/// Has `judge` set the status of each file from its name, its version and its JSON, if it is JSON.
pub(super) fn check_files(
    paths: &[PathBuf],
    is_approved: impl Fn(&str, &str) -> bool + Sync,
    judge: impl Fn(&str, &str, Option<Value<'_>>, &mut FileReport) + Sync,
) -> Result<Vec<FileReport>> {
    let check = |path: &PathBuf| {
        let (arena, text) = (Arena::new(), files::try_read_text(path, Limit::POLICY)?);
        let document = text.and_then(|text| Ok(json::parse(arena.alloc_str(&text).as_bytes(), Limit::POLICY, &arena)?));
        let (message, document) = (document.as_ref().err().map(|error| error.to_string()), document.ok());
        // People go by folders, so an approved version's `policy.json` must be that version, whatever it says.
        let folder = |up: usize| {
            path.ancestors().nth(up).and_then(Path::file_name).and_then(|name| name.to_str()).unwrap_or_default()
        };
        let by_folder = folder(0) == "policy.json" && is_approved(folder(2), folder(1));
        let part = |field: &str, up: usize| {
            document.filter(|_| !by_folder).and_then(|it| it.text(field)).unwrap_or(folder(up))
        };
        let (name, version, file) = (part("policyId", 2), part("policyVersion", 1), path.display().to_string());
        let mut report = FileReport {
            file,
            status: FileStatus::Unapproved,
            fields: Vec::new(),
            message,
            claims: (name.into(), version.into()),
        };
        judge(name, version, document, &mut report);
        Ok(report)
    };
    paths.par_iter().map(check).collect()
}

impl Verification {
    /// `lines` has the hash of each line of a log that has verified.
    pub(super) fn new(lines: &[Hash], pins: &[Hash], files: Vec<FileReport>) -> Self {
        let unmatched_pins: Vec<Hash> = pins.iter().copied().filter(|pin| !lines.contains(pin)).collect();
        let pinned = !pins.is_empty() && unmatched_pins.is_empty();
        let lines_after_pin = lines.iter().rev().position(|line| pins.contains(line)).filter(|_| pinned);
        Self {
            root: lines.first().copied(),
            head: lines.last().copied(),
            lines: lines.len(),
            pinned,
            lines_after_pin,
            unmatched_pins,
            files,
        }
    }

    pub fn passes(&self, allow_pending: bool) -> bool {
        self.unmatched_pins.is_empty() && self.files.iter().all(|file| file.status.passes(allow_pending))
    }
}

impl FileStatus {
    pub fn passes(self, allow_pending: bool) -> bool {
        matches!(self, Self::InEffect | Self::Superseded) || (self == Self::Pending && allow_pending)
    }
}
