//! Parmana's log of policy approvals.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Keys;
use crate::audit::verify::check_files;
use crate::audit::{FileStatus, Verification};
use crate::json::{self, Arena, Hash, Limit, Value};
use crate::store::{Chunk, Feed, Lines, files};
use crate::{Error, ErrorKind, Result};

/// What the log has approved.
#[derive(Default)]
struct Approved {
    hashes: Vec<Hash>,
    /// The content hash of each name and version.
    contents: HashMap<(String, String), String>,
    /// The version of each name that was approved last.
    latest: HashMap<String, String>,
}

pub fn verify_log(log: &Path, keys: &Keys, paths: &[PathBuf], pins: &[Hash]) -> Result<Verification> {
    let (mut lines, mut chunk, mut approved) =
        (Lines::open(log, Limit::RECORD)?, Chunk::default(), Approved::default());
    while lines.fill(&mut chunk)? {
        for (number, text) in chunk.lines() {
            let broken =
                |error: Error| error.at(format!("{}: line {number}", files::name(log))).into_kind(ErrorKind::BrokenLog);
            text.and_then(|text| approved.admit(text, keys)).map_err(broken)?;
        }
    }
    if approved.hashes.is_empty() {
        return Err(Error::input("the log is empty").at(files::name(log)));
    }
    let is_approved = |name: &str, version: &str| approved.contents.contains_key(&(name.into(), version.into()));
    let files = check_files(&files::some_policy_files(paths)?, is_approved, |name, version, document, report| {
        report.status = match approved.contents.get(&(name.into(), version.into())) {
            None => FileStatus::Unapproved,
            Some(hash) if document.is_none_or(|document| Hash::of(document).to_string() != *hash) => {
                FileStatus::Modified
            }
            Some(_) if approved.latest.get(name).is_some_and(|latest| latest == version) => FileStatus::InEffect,
            Some(_) => FileStatus::Superseded,
        }
    })?;
    Ok(Verification::new(&approved.hashes, pins, files))
}

impl Approved {
    fn admit(&mut self, text: &[u8], keys: &Keys) -> Result<()> {
        let arena = Arena::new();
        let entry = json::parse(text, Limit::RECORD, &arena).map_err(|error| Error::input(error.message))?;
        let hash = Hash::of_bytes(entry.canonical_keeping(|key| ["seq", "prevEntryHash", "record"].contains(&key)));
        if entry.text("entryHash") != Some(&hash.to_string()) {
            return Err(Error::refused("it has been altered: it doesn't match its `entryHash`"));
        }
        let previous = self.hashes.last().map(Hash::to_string);
        let expected = (
            Some(Value::Number(self.hashes.len() as f64 + 1.0)),
            Some(previous.as_deref().map_or(Value::Null, Value::String)),
        );
        if (entry.get("seq"), entry.get("prevEntryHash")) != expected {
            return Err(Error::refused("it doesn't follow the line before it: a line was dropped, moved or repeated"));
        }
        let record = entry.get("record").unwrap_or(Value::Null);
        let (signature, signed) =
            (record.get("signature").unwrap_or(Value::Null), record.canonical_keeping(|key| key != "signature"));
        let at = record.text("approvedAt").or(record.text("createdAt")).or(signature.text("signedAt"));
        keys.check(signature, "value", &signed, at).map_err(|(_, error)| error)?;
        let field = |name: &str| {
            record.text(name).map(str::to_owned).ok_or_else(|| Error::input(format!("its record has no `{name}`")))
        };
        self.contents.insert((field("policyName")?, field("policyVersion")?), field("contentHashAfter")?);
        self.latest.insert(field("policyName")?, field("policyVersion")?);
        self.hashes.push(hash);
        Ok(())
    }
}
