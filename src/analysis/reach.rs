//! Which rules can fire, and which reject rules an earlier approval gets round.

use super::Witness;
use super::budget::Undecided;
use super::solver::{Claim, Solver, stops_at};
use crate::json::Arena;
use crate::policy::{Condition, Policy};

/// The most earlier rules that are named as shadowing one.
const MAX_BLAME: usize = 8;
/// How many approve rules are asked about one by one.
const SINGLY: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// It can fire, or is the closing catch-all, which need not.
    Sound,
    Impossible,
    /// `blame` takes everything that it describes, or only some of it if `and_others`.
    Shadowed {
        blame: Vec<usize>,
        and_others: bool,
    },
    /// A reject rule, some of whose requests rule `by` approves first.
    Overridden {
        by: usize,
        witness: Witness,
    },
    Undecided,
}

/// One answer for each rule.
pub fn reach(policy: &Policy) -> Vec<Reach> {
    let arena = Arena::new();
    let mut solver = Solver::new(&[policy], &arena);
    let condition = |at: usize| &policy.rules[at].condition;
    // Questions of one kind are asked together: each leaves the solver well prepared for the next.
    let fires = |at: usize| solver.is_possible(&[Claim::Holds(0, condition(at), true), Claim::Reaches(0, at, true)]);
    let fires: Vec<Result<bool, Undecided>> = (0..policy.rules.len()).map(fires).collect();

    let approvals: Vec<usize> =
        (0..fires.len()).filter(|at| policy.rules[*at].approves() && !matches!(fires[*at], Ok(false))).collect();
    let mut small = None;
    let judge = |(at, fires): (usize, Result<bool, Undecided>)| {
        let earlier = &approvals[..approvals.partition_point(|approval| *approval < at)];
        match fires? {
            true if earlier.is_empty() || policy.rules[at].approves() => Ok(Reach::Sound),
            true => overridden(
                condition(at),
                at,
                earlier,
                small.get_or_insert_with(|| Solver::new(&[policy], &arena)),
                &mut solver,
            ),
            false => why_not(policy, at, small.get_or_insert_with(|| Solver::new(&[policy], &arena))),
        }
    };
    fires.into_iter().enumerate().map(judge).map(|reach| reach.unwrap_or(Reach::Undecided)).collect()
}

/// Asking about one approve rule involves few others, so the first few are tried before all the rest at once.
fn overridden<'a>(
    condition: &'a Condition,
    at: usize,
    approvals: &[usize],
    small: &mut Solver<'a>,
    large: &mut Solver<'a>,
) -> Result<Reach, Undecided> {
    if !small.is_possible(&[Claim::Holds(0, condition, false)])? {
        return Ok(Reach::Sound);
    }
    let describes = Claim::Holds(0, condition, true);
    let mut found = None;
    for approval in approvals.iter().take(SINGLY) {
        found = small.example(&[&stops_at(0, *approval)[..], std::slice::from_ref(&describes)].concat())?;
        if found.is_some() {
            break;
        }
    }
    if found.is_none() && approvals.len() > SINGLY {
        found = large.example(&[describes, Claim::Reaches(0, at, false), Claim::Approves(0, true)])?;
    }
    Ok(found.map_or(Reach::Sound, |(witness, solution)| Reach::Overridden { by: solution.stops[0], witness }))
}

fn why_not<'a>(policy: &'a Policy, at: usize, solver: &mut Solver<'a>) -> Result<Reach, Undecided> {
    let rule = &policy.rules[at];
    let is_last_reject = at + 1 == policy.rules.len() && !rule.approves();
    let escaping = |blame: &[usize]| -> Vec<Claim<'a>> {
        let others = blame.iter().map(|other| Claim::Holds(0, &policy.rules[*other].condition, false));
        others.chain([Claim::Holds(0, &rule.condition, true)]).collect()
    };
    let mut escapes = solver.solve(&escaping(&[]))?;
    if escapes.is_none() {
        return Ok(Reach::Impossible);
    }
    if is_last_reject && !solver.is_possible(&[Claim::Holds(0, &rule.condition, false)])? {
        return Ok(Reach::Sound);
    }
    let mut blame = Vec::new();
    while let Some(request) = escapes.as_ref().filter(|_| blame.len() < MAX_BLAME) {
        blame.push(request.stops[0]);
        escapes = solver.solve(&escaping(&blame))?;
    }
    let and_others = escapes.is_some();
    for index in (0..blame.len() - 1).rev().filter(|_| !and_others) {
        let other = blame.remove(index);
        if solver.is_possible(&escaping(&blame))? {
            blame.insert(index, other);
        }
    }
    blame.sort_unstable();
    Ok(Reach::Shadowed { blame, and_others })
}
