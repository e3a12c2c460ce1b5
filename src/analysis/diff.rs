//! What a change to a policy does to requests.

use std::ops::Range;

use serde::Serialize;

use super::budget::Undecided;
use super::safeguards::{self, Safeguard};
use super::solver::{Claim, Solver};
use super::{Witness, region};
use crate::json::Arena;
use crate::policy::{Policy, reserved};
use crate::text::display_as_in_json;

/// The most pairs of rules listed in each direction, and the most of those put into words.
const MAX_TURNS: usize = 1000;
const MAX_DESCRIBED: usize = 20;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub verdict: Verdict,
    pub now_approved: Vec<Turn>,
    pub now_refused: Vec<Turn>,
    pub safeguards: Vec<Safeguard>,
    /// Whether the two lists have every pair of rules. The verdict is exact either way.
    pub complete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Equivalent,
    Stricter,
    Looser,
    Different,
    Undecided,
}

display_as_in_json!(Verdict);

/// Requests that one rule decided before and another now decides the other way.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub old_rule: String,
    pub new_rule: String,
    pub signals: Witness,
    /// All such requests, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

pub fn diff(old: &Policy, new: &Policy) -> Diff {
    let safeguards = safeguards::compare(old, new);
    let (mut now_approved, mut now_refused) = (Vec::new(), Vec::new());
    let arena = Arena::new();
    // Once a signal changes its type, no request with it passes both type checks: the safeguard says it all.
    let retyped = old.signals.iter().any(|signal| {
        let other = new.signal(&signal.name).filter(|other| signal.is_read || other.is_read);
        signal.kind.zip(other.and_then(|other| other.kind)).is_some_and(|(before, after)| before != after)
    });
    let mut finished = [!retyped; 2];
    if !retyped {
        for (approved, turns) in [(true, &mut now_approved), (false, &mut now_refused)] {
            let mut solver = Solver::new(&[old, new], &arena);
            finished[usize::from(!approved)] = list_turns(&mut solver, [old, new], approved, turns).unwrap_or(false);
        }
    }
    let looser = !now_approved.is_empty() || safeguards.iter().any(|change| change.loosens);
    let stricter = !now_refused.is_empty() || safeguards.iter().any(|change| change.tightens);
    let verdict = match (looser, stricter) {
        _ if !(looser || finished[0]) || !(stricter || finished[1]) => Verdict::Undecided,
        (true, true) => Verdict::Different,
        (true, false) => Verdict::Looser,
        (false, true) => Verdict::Stricter,
        (false, false) => Verdict::Equivalent,
    };
    Diff { verdict, now_approved, now_refused, safeguards, complete: finished == [true; 2] }
}

/// Finds one pair of rules, then searches the four rectangles of pairs around it. Returns whether it found them all.
fn list_turns<'a>(
    solver: &mut Solver<'a>,
    policies: [&'a Policy; 2],
    approved: bool,
    turns: &mut Vec<Turn>,
) -> Result<bool, Undecided> {
    let mut areas: Vec<[Range<usize>; 2]> = vec![policies.map(|policy| 0..policy.rules.len() + 1)];
    let mut found = Vec::new();
    let mut search = || {
        while let Some([olds, news]) = areas.pop() {
            let mut claims = vec![Claim::Approves(0, !approved), Claim::Approves(1, approved)];
            for (side, range) in [&olds, &news].into_iter().enumerate() {
                claims.extend([Claim::Reaches(side, range.start, true), Claim::Reaches(side, range.end, false)]);
            }
            let Some((witness, solution)) = solver.example(&claims)? else { continue };
            if found.len() == MAX_TURNS {
                return Ok(false);
            }
            let (i, j) = (solution.stops[0], solution.stops[1]);
            let around = [
                [i + 1..olds.end, news.clone()],
                [i..i + 1, j + 1..news.end],
                [i..i + 1, news.start..j],
                [olds.start..i, news],
            ];
            areas.extend(around.into_iter().filter(|area| !area.iter().any(Range::is_empty)));
            found.push((witness, solution));
        }
        Ok(true)
    };
    let finished = search();
    found.sort_by(|a, b| a.1.stops.cmp(&b.1.stops));
    for (signals, solution) in found {
        let id =
            |side: usize| policies[side].rules.get(solution.stops[side]).map_or(reserved::NO_MATCH, |rule| &rule.id);
        let describe = turns.len() < MAX_DESCRIBED && finished.is_ok();
        let summary = describe.then(|| region::describe(solver, policies, &solution).ok().flatten()).flatten();
        turns.push(Turn { old_rule: id(0).into(), new_rule: id(1).into(), signals, summary });
    }
    finished
}
