//! Cases for what a suite leaves untested.

use super::mutate::{Mutant, Probe};
use super::solver::{Solver, stops_at};
use super::{Case, Suite, Witness};
use crate::json::Arena;
use crate::policy::{Action, Policy};

/// New cases: one for each rule that can fire and decides none yet, then one for each mutant that
/// would survive. Mutants move each boundary both ways, so those that matter get a case on each side.
pub fn generate(policy: &Policy, suite: &Suite) -> Vec<Case> {
    let (arena, made) = (Arena::new(), elsa::FrozenVec::new());
    let mut probes: Vec<Probe<'_>> = suite.cases.iter().filter_map(|case| Probe::new(case, policy, &arena)).collect();
    let probe = |witness: Witness| Probe::new(made.push_get(Box::new(case(policy, witness))), policy, &arena);

    let mut solver = Solver::new(&[policy], &arena);
    let covered: foldhash::HashSet<usize> = probes.iter().map(Probe::stop).collect();
    for at in (0..policy.rules.len()).filter(|at| !covered.contains(at)) {
        probes.extend(solver.example(&stops_at(0, at)).ok().flatten().and_then(|(witness, _)| probe(witness)));
    }
    for mutant in (0..policy.rules.len()).flat_map(|at| Mutant::all(policy, at)) {
        if !mutant.is_caught(policy, &probes) {
            probes.extend(mutant.difference(policy).ok().flatten().and_then(probe));
        }
    }
    made.into_vec().into_iter().map(|case| *case).collect()
}

fn case(policy: &Policy, witness: Witness) -> Case {
    let (arena, values) = (Arena::new(), witness.to_string());
    let mut case = Case { name: String::new(), signals: witness.0, expect: Action::Reject, rule: None };
    let ending = policy.evaluate(case.claimed(&arena), &arena);
    let rule = ending.rule_id(policy);
    let shown = &values[..values.floor_char_boundary(160)];
    case.name = format!("{rule}: {shown}{}", if shown.len() < values.len() { "…" } else { "" });
    case.rule = Some(rule.to_owned());
    case.expect = if ending.approves(policy) { Action::Approve } else { Action::Reject };
    case
}
