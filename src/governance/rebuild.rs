//! From the text of the log to the trusted state.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Line, Proposal, TrustedState};
use crate::json::Hash;
use crate::signing::{Deferred, Strict, Verifier};
use crate::{Error, ErrorKind, Result};

const RESTORE: &str =
    "restore the state from version control, or on the gate's machine with `countersign gate log DIR`";

/// A line, its place in the file, and the proposal that it answers.
type Read = (usize, Line, Option<Arc<Proposal>>);

/// `proposal` fetches a change by its id. `is_verified` says of a line that this machine has checked
/// those very bytes at that place before; only then are its signatures not checked again.
pub fn rebuild(
    log: &str,
    proposal: &(dyn Fn(Hash) -> Result<Proposal> + Sync),
    is_verified: &dyn Fn(&Line) -> bool,
) -> Result<TrustedState> {
    let deferred = Deferred::default();
    match fold(read(log, proposal)?, &deferred, is_verified) {
        Ok(state) if deferred.settle() => Ok(state),
        // Again, one signature at a time, to name the first line that is wrong.
        _ => fold(read(log, proposal)?, &Strict, is_verified),
    }
}

fn read(log: &str, proposal: &(dyn Fn(Hash) -> Result<Proposal> + Sync)) -> Result<Vec<Read>> {
    let lines: Vec<(usize, &str)> = (1..).zip(log.lines()).filter(|(_, text)| !text.trim().is_empty()).collect();
    if let Some((number, _)) = lines.iter().find(|(_, text)| text.starts_with("<<<<<<<") || text.starts_with(">>>>>>>"))
    {
        let error = Error::input("the log has git conflict markers: two clones approved at the same time")
            .with_help("keep only the main branch's lines, then run `countersign approve` again for the other change");
        return Err(broken(*number, error));
    }
    let last = lines.last().map(|(number, _)| *number);
    let read_one = |&(number, text): &(usize, &str)| {
        let line = Line::read(text).map_err(|error| match Some(number) == last && !text.trim_end().ends_with('}') {
            true => error.with_help(format!("the last line is cut short: delete it and approve again, or {RESTORE}")),
            false => error,
        });
        let answered = |line: Line| Ok((number, line.step_up().map(|it| proposal(it.change_id)).transpose()?, line));
        line.and_then(answered)
            .map(|(number, it, line)| (number, line, it.map(Arc::new)))
            .map_err(|error| broken(number, error))
    };
    // Starting threads takes longer than reading a short log.
    let read: Vec<Result<Read>> =
        if lines.len() < 32 { lines.iter().map(read_one).collect() } else { lines.par_iter().map(read_one).collect() };
    read.into_iter().collect()
}

fn fold(lines: Vec<Read>, verifier: &dyn Verifier, is_verified: &dyn Fn(&Line) -> bool) -> Result<TrustedState> {
    let unchecked = Deferred::default();
    let verifier_for = |line: &Line| if is_verified(line) { &unchecked } else { verifier };
    let mut lines = lines.into_iter();
    let (number, root, _) = lines.next().ok_or_else(|| broken(1, Error::input("the log is empty")))?;
    let verifier = verifier_for(&root);
    let mut state =
        TrustedState::from_root(root, verifier).map_err(|error| broken(number, error.with_help(RESTORE)))?;
    for (number, line, proposal) in lines {
        let proposal = proposal.ok_or_else(|| broken(number, Error::input("the log has a second root")))?;
        let verifier = verifier_for(&line);
        state.admit(line, proposal, verifier).map_err(|error| broken(number, error.with_help(RESTORE)))?;
    }
    Ok(state)
}

fn broken(line: usize, error: Error) -> Error {
    error.at(format!("line {line}")).into_kind(ErrorKind::BrokenLog).or_help(RESTORE)
}
