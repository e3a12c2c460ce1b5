//! Mutation testing: would the cases notice one small slip in the rules?

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value as Json;

use super::budget::Undecided;
use super::solver::{Claim, Solver};
use super::{Case, Suite, Witness};
use crate::json::{Arena, Value};
use crate::policy::{Action, Condition, Operator, Pattern, Policy, ProblemCode, Rule, Test, first_match, reserved};

/// Of a longer list, only this many items are dropped in turn.
const MAX_DROPPED_ITEMS: usize = 100;

#[derive(Default)]
pub struct MutationResult {
    /// Those that aren't equivalent to the policy.
    pub mutants: usize,
    pub survived: Vec<Survivor>,
}

#[derive(Serialize)]
pub struct Survivor {
    pub mutation: String,
    /// A case that would catch it, unless the analysis ran out of budget.
    pub signals: Option<Witness>,
}

/// A policy's rules with those in `at..end` replaced.
pub(super) struct Mutant {
    pub description: String,
    at: usize,
    end: usize,
    with: Vec<Rule>,
}

/// A case that reaches the rules, and where it stops in the real ones.
pub(super) struct Probe<'a> {
    case: &'a Case,
    values: &'a [Value<'a>],
    stop: usize,
}

/// The cases are taken to pass.
pub fn mutate(policy: &Policy, suite: &Suite) -> MutationResult {
    let arena = Arena::new();
    let probes: Vec<Probe<'_>> = suite.cases.iter().filter_map(|case| Probe::new(case, policy, &arena)).collect();
    let judge = |mutant: Mutant| {
        if mutant.is_caught(policy, &probes) {
            return Some(None);
        }
        let signals = mutant.difference(policy).map_or(Some(None), |found| found.map(Some))?;
        Some(Some(Survivor { mutation: mutant.description, signals }))
    };
    let each = (0..policy.rules.len()).into_par_iter().flat_map_iter(|at| Mutant::all(policy, at));
    let judged: Vec<Option<Survivor>> = each.filter_map(judge).collect();
    MutationResult { mutants: judged.len(), survived: judged.into_iter().flatten().collect() }
}

impl<'a> Probe<'a> {
    pub fn new(case: &'a Case, policy: &Policy, arena: &'a Arena) -> Option<Self> {
        let values = policy.admit(&policy.gather(case.claimed(arena), arena), arena).ok()?;
        Some(Self { case, values, stop: first_match(&policy.rules, values).unwrap_or(policy.rules.len()) })
    }

    pub fn stop(&self) -> usize {
        self.stop
    }
}

impl Mutant {
    pub fn all(policy: &Policy, at: usize) -> Vec<Self> {
        let rule = &policy.rules[at];
        let mutant = |what: String, with: Vec<Rule>| Self {
            description: format!("`{}`: {what}", rule.id),
            at,
            end: at + with.len().max(1),
            with,
        };
        let action = if rule.approves() { Action::Reject } else { Action::Approve };
        let mut mutants = vec![
            mutant("the rule is removed".into(), Vec::new()),
            mutant(format!("its action becomes `{action}`"), vec![Rule { action, ..rule.clone() }]),
        ];
        if let Some(next) = policy.rules.get(at + 1) {
            mutants.push(mutant(format!("it changes places with `{}`", next.id), vec![next.clone(), rule.clone()]));
        }
        let varied = variations(&rule.condition, policy).into_iter();
        mutants.extend(varied.map(|(what, condition)| mutant(what, vec![Rule { condition, ..rule.clone() }])));
        mutants
    }

    pub fn is_caught(&self, policy: &Policy, probes: &[Probe<'_>]) -> bool {
        probes.iter().filter(|probe| probe.stop >= self.at).any(|probe| {
            // The rules between the mutation and the case's own stop are known not to match.
            let mut rules = self.with.iter().chain(&policy.rules[probe.stop.max(self.end)..]);
            let rule = rules.find(|rule| rule.condition.holds(probe.values));
            let (action, id) = rule.map_or((Action::Reject, reserved::NO_MATCH), |rule| (rule.action, &rule.id));
            !probe.case.expects(action, id)
        })
    }

    /// Signals on which the mutant and the policy give different outcomes.
    pub fn difference(&self, policy: &Policy) -> Result<Option<Witness>, Undecided> {
        let (rules, arena) = (&policy.rules, Arena::new());
        let mutated = rules[..self.at].iter().chain(&self.with).chain(&rules[self.end..]).collect();
        let mut solver = Solver::with_rules(&[policy, policy], vec![rules.iter().collect(), mutated], &arena);
        // They can differ only where the first rule that changed matches on one side, and decides that side.
        let old = &rules[self.at];
        let mut ways = vec![(0, old, self.with.first().filter(|new| new.id == old.id && new.action == old.action))];
        if let [(_, _, Some(new))] = ways[..] {
            ways.push((1, new, Some(old)));
        }
        for (side, decides, fails) in ways {
            let mut claims =
                vec![Claim::Holds(side, &decides.condition, true), Claim::Approves(1 - side, !decides.approves())];
            claims.extend([0, 1].map(|side| Claim::Reaches(side, self.at, true)));
            claims.extend(fails.map(|rule| Claim::Holds(1 - side, &rule.condition, false)));
            if let Some((witness, _)) = solver.example(&claims)? {
                return Ok(Some(witness));
            }
        }
        Ok(None)
    }
}

/// Each condition that is one step from this one, and the step in words.
fn variations(condition: &Condition, policy: &Policy) -> Vec<(String, Condition)> {
    let (parts, is_all) = (condition.parts(), matches!(condition, Condition::All(_)));
    let join = |all: bool, parts: Vec<Condition>| if all { Condition::All(parts) } else { Condition::Any(parts) };
    let mut found = Vec::new();
    if let Condition::Test(test) = condition {
        for changed in test_variations(test, policy) {
            let what = format!("`{}` becomes `{}`", test.written(&policy.signals), changed.written(&policy.signals));
            found.push((what, Condition::Test(changed.into())));
        }
    }
    if parts.len() > 1 {
        let what = if is_all { "`all` becomes `any`" } else { "`any` becomes `all`" };
        found.push((what.to_owned(), join(!is_all, parts.to_vec())));
    }
    for (at, part) in parts.iter().enumerate() {
        let replaced =
            |with: Option<Condition>| join(is_all, [&parts[..at], with.as_slice(), &parts[at + 1..]].concat());
        if parts.len() > 1 {
            let tests: Vec<String> = part.tests().iter().map(|test| test.written(&policy.signals)).collect();
            found.push((format!("`{}` is dropped", tests.join(", ")), replaced(None)));
        }
        found.extend(variations(part, policy).into_iter().map(|(what, part)| (what, replaced(Some(part)))));
    }
    found
}

fn test_variations(test: &Test, policy: &Policy) -> Vec<Test> {
    let operators = neighbours(test.operator).iter().map(|operator| (*operator, test.operand.clone()));
    let operands = test.operand.iter().flat_map(|operand| operand_variations(test.operator, operand));
    let build = |(operator, operand): (Operator, Option<Json>)| {
        let unfit = |why: String| (ProblemCode::InvalidPattern, why, String::new());
        let kind = policy.signals[test.signal].kind?;
        Test::new(test.signal, kind, operator, operand, &mut |source| Pattern::new(source).map(Arc::new).map_err(unfit))
            .ok()
    };
    operators.chain(operands.map(|operand| (test.operator, Some(operand)))).filter_map(build).collect()
}

fn neighbours(operator: Operator) -> &'static [Operator] {
    use Operator as Op;
    match operator {
        Op::Eq => &[Op::Neq, Op::Gte, Op::Lte, Op::StartsWith],
        Op::Neq => &[Op::Eq, Op::Gt, Op::Lt],
        Op::In => &[Op::NotIn],
        Op::NotIn => &[Op::In],
        Op::IsTrue => &[Op::IsFalse],
        Op::IsFalse => &[Op::IsTrue],
        Op::Gt => &[Op::Gte, Op::Lt],
        Op::Gte => &[Op::Gt, Op::Lte],
        Op::Lt => &[Op::Lte, Op::Gt],
        Op::Lte => &[Op::Lt, Op::Gte],
        Op::StartsWith => &[Op::Eq, Op::EndsWith],
        Op::EndsWith => &[Op::Eq, Op::StartsWith],
        Op::Contains => &[Op::NotContains],
        Op::NotContains => &[Op::Contains],
        Op::ContainsAll => &[Op::ContainsAny],
        Op::ContainsAny => &[Op::ContainsAll],
        Op::LengthEq => &[Op::LengthGte, Op::LengthLte],
        Op::LengthGt | Op::LengthGte | Op::LengthLt | Op::LengthLte => &[Op::LengthEq],
        Op::Exists | Op::IsNotNull => &[Op::NotExists],
        Op::NotExists | Op::IsNull => &[Op::Exists],
        Op::Between | Op::Matches | Op::TypeIs => &[],
    }
}

fn operand_variations(operator: Operator, operand: &Json) -> Vec<Json> {
    let nudged = |number: &Json| {
        let number = number.as_f64().into_iter().flat_map(|number| [number - 1.0, number + 1.0]);
        number.map(|number| Value::Number(number).to_owned_json()).collect::<Vec<_>>()
    };
    match operand {
        Json::Bool(truth) => vec![Json::Bool(!truth)],
        Json::String(pattern) if operator == Operator::Matches => {
            let unanchored = [pattern.strip_prefix('^'), pattern.strip_suffix('$')];
            unanchored.into_iter().flatten().chain([""]).map(Json::from).collect()
        }
        Json::String(text) => {
            vec![format!("{text}x").into(), text[..text.floor_char_boundary(text.len().saturating_sub(1))].into()]
        }
        Json::Array(items) => {
            let with =
                |at: usize, item: Option<Json>| Json::Array([&items[..at], item.as_slice(), &items[at + 1..]].concat());
            if operator == Operator::Between {
                (0..2).flat_map(|at| nudged(&items[at]).into_iter().map(move |end| with(at, Some(end)))).collect()
            } else {
                (0..items.len().min(MAX_DROPPED_ITEMS)).map(|at| with(at, None)).collect()
            }
        }
        number => nudged(number),
    }
}
