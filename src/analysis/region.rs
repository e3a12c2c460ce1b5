//! All the requests that turn between one pair of rules, in words.

use std::collections::BTreeMap;

use super::budget::Undecided;
use super::solver::{Claim, Fact, Side, Solution, Solver, stops_at};
use crate::json::{MAX_NUMBER, Value, number_text};
use crate::policy::{Check, Condition, Policy, ScalarSet};
use crate::text::list;

/// Beyond these, words are harder to read than the rules themselves.
const MAX_ALTERNATIVES: usize = 4;
const MAX_FACTS: usize = 24;

/// Describes the requests that stop where `example` does on both sides. Everything described does
/// stop there, and unless it ends in "and other cases" nothing else does.
pub fn describe<'a>(
    solver: &mut Solver<'a>,
    policies: [&'a Policy; 2],
    example: &Solution<'a>,
) -> Result<Option<String>, Undecided> {
    let mut elsewhere: Vec<Claim<'a>> =
        [0, 1].into_iter().flat_map(|side| stops_at(side, example.stops[side])).collect();
    let (mut alternatives, mut next) = (Vec::new(), Some(example.clone()));
    while let Some(solution) = next.as_ref().filter(|_| alternatives.len() < MAX_ALTERNATIVES) {
        let Some(facts) = sufficient_facts(solver, solution)? else { break };
        alternatives.push(in_words(&facts, policies, solution));
        elsewhere.push(Claim::AllOf(facts, false));
        next = solver.solve(&elsewhere)?;
    }
    let rest = if next.is_some() { "; and other cases" } else { "" };
    Ok((!alternatives.is_empty()).then(|| alternatives.join("; or ") + rest))
}

/// Facts about `solution` that together make any request stop where it does.
fn sufficient_facts<'a>(solver: &mut Solver<'a>, solution: &Solution<'a>) -> Result<Option<Vec<Fact<'a>>>, Undecided> {
    let mut facts = Vec::new();
    for side in [0, 1] {
        if let Some(rule) = solver.rules(side).get(solution.stops[side]) {
            justify(&rule.condition, side, &solution.signals[side], &mut facts);
        }
    }
    for side in [0, 1] {
        let stops_sooner = Claim::Reaches(side, solution.stops[side], false);
        while let Some(other) = solver.solve(&[Claim::AllOf(facts.clone(), true), stops_sooner.clone()])? {
            justify(&solver.rules(side)[other.stops[side]].condition, side, &solution.signals[side], &mut facts);
            if facts.len() > MAX_FACTS {
                return Ok(None);
            }
        }
    }
    Ok(Some(facts))
}

/// Adds the tests that make `condition` what it is for `values`.
fn justify<'a>(condition: &'a Condition, side: Side, values: &[Value<'_>], facts: &mut Vec<Fact<'a>>) {
    let truth = condition.holds(values);
    let mut agreeing = condition.parts().iter().filter(|part| part.holds(values) == truth);
    match condition {
        Condition::Test(test) => facts.push((side, test, truth)),
        Condition::All(_) if !truth => agreeing.next().into_iter().for_each(|part| justify(part, side, values, facts)),
        Condition::Any(_) if truth => agreeing.next().into_iter().for_each(|part| justify(part, side, values, facts)),
        _ => agreeing.for_each(|part| justify(part, side, values, facts)),
    }
}

/// "refundAmount above 100000 up to 150000, with managerApproved".
fn in_words(facts: &[Fact<'_>], policies: [&Policy; 2], solution: &Solution<'_>) -> String {
    let mut ranges: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
    let (mut phrases, mut with, mut without) = (Vec::new(), Vec::new(), Vec::new());
    for &(side, test, passes) in facts {
        let signal = &policies[side].signals[test.signal];
        let (name, is) = (signal.name.as_str(), passes != test.negated);
        let mut narrow = |low: f64, high: f64| {
            let range = ranges.entry(name).or_insert((-MAX_NUMBER, MAX_NUMBER));
            *range = (range.0.max(low), range.1.min(high));
        };
        match (&test.check, solution.signals[side][test.signal]) {
            (Check::Anything, _) => {}
            (Check::OneOf(set), Value::Bool(_)) if set.members().len() > 1 => {}
            (_, Value::Bool(truth)) => {
                if truth { &mut with } else { &mut without }.push((signal.approval().is_none(), name))
            }
            (Check::Range(low, high), _) if is => narrow(*low, *high),
            (Check::Range(low, high), _) if *low <= -MAX_NUMBER => narrow(high.next_up(), MAX_NUMBER),
            (Check::Range(low, high), _) if *high >= MAX_NUMBER => narrow(-MAX_NUMBER, low.next_down()),
            (check, _) => phrases.push(format!("{name} {}{}", if is { "" } else { "not " }, check_in_words(check))),
        }
    }
    phrases.sort();
    phrases.dedup();
    phrases.splice(..0, ranges.into_iter().map(|(name, (low, high))| format!("{name} {}", range_in_words(low, high))));
    for (word, mut names) in [("with", with), ("without", without)] {
        names.sort_unstable();
        names.dedup();
        phrases
            .extend((!names.is_empty()).then(|| format!("{word} {}", list(names.iter().map(|(_, name)| name), "and"))));
    }
    if phrases.is_empty() { "every request".into() } else { phrases.join(", ") }
}

fn check_in_words(check: &Check) -> String {
    let each = |set: &ScalarSet, last: &str| list(set.members().iter().map(|scalar| scalar.value()), last);
    match check {
        Check::Anything => "of any value".into(),
        Check::OneOf(set) => format!("equal to {}", each(set, "or")),
        Check::Range(low, high) => range_in_words(*low, *high),
        Check::StartsWith(prefix) => format!("starting with {}", Value::String(prefix)),
        Check::EndsWith(suffix) => format!("ending with {}", Value::String(suffix)),
        Check::Matches(pattern) => format!("matching /{}/", pattern.source),
        Check::ContainsAll(set) => format!("containing all of {}", each(set, "and")),
        Check::ContainsAny(set) => format!("containing {}", each(set, "or")),
        Check::Length(low, high) => {
            format!("of length {}", range_in_words(if *low > 0.0 { *low } else { -MAX_NUMBER }, *high))
        }
    }
}

fn range_in_words(low: f64, high: f64) -> String {
    if low == high {
        return format!("exactly {}", number_text(low));
    }
    // `gt 5` begins at the double after 5, and reads better as the author wrote it.
    let end = |inclusive: &str, at: f64, exclusive: &str, beyond: f64| {
        let (at, beyond) = (number_text(at), number_text(beyond));
        if beyond.len() < at.len() { format!("{exclusive} {beyond}") } else { format!("{inclusive} {at}") }
    };
    let from = (low > -MAX_NUMBER).then(|| end("from", low, "above", low.next_down()));
    let to = (high < MAX_NUMBER).then(|| end("up to", high, "below", high.next_up()));
    if from.is_none() && to.is_none() {
        check_in_words(&Check::Anything)
    } else {
        from.into_iter().chain(to).collect::<Vec<_>>().join(" ")
    }
}
