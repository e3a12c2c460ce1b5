//! Which rules can fire, and which reject rules an earlier approval gets round.

use super::Witness;
use super::budget::Undecided;
use super::solver::{Claim, Solver};
use crate::json::Arena;
use crate::policy::{Condition, Policy};

/// The most earlier rules that are named as shadowing one.
const MAX_BLAME: usize = 8;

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

    let first_approval = policy.rules.iter().position(|rule| rule.approves()).unwrap_or(usize::MAX);
    let mut small = None;
    let judge = |(at, fires): (usize, Result<bool, Undecided>)| {
        if !fires? {
            why_not(policy, at, small.get_or_insert_with(|| Solver::new(&[policy], &arena)))
        } else if at > first_approval && !policy.rules[at].approves() {
            overridden(condition(at), at, &mut solver)
        } else {
            Ok(Reach::Sound)
        }
    };
    fires.into_iter().enumerate().map(judge).map(|reach| reach.unwrap_or(Reach::Undecided)).collect()
}

fn overridden<'a>(condition: &'a Condition, at: usize, solver: &mut Solver<'a>) -> Result<Reach, Undecided> {
    if !solver.is_possible(&[Claim::Holds(0, condition, false)])? {
        return Ok(Reach::Sound);
    }
    let claims = [Claim::Holds(0, condition, true), Claim::Reaches(0, at, false), Claim::Approves(0, true)];
    Ok(solver
        .example(&claims)?
        .map_or(Reach::Sound, |(witness, found)| Reach::Overridden { by: found.stops[0], witness }))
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
