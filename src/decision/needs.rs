//! Which signatures would get a refused request approved.

use super::{Request, SignalProblem};
use crate::approval::Demand;
use crate::json::{Arena, Value};
use crate::policy::{Condition, Policy, Rule};

/// The most sets of signals tried for one request. Records are replayed against this search, so it is fixed.
const MAX_TRIES: usize = 4096;

/// The fewest approval signals, `including` that one, whose being true makes the rules approve.
/// On a tie, those of the earliest rule. The first `passed` rules are known not to match `values`.
pub(super) fn smallest(
    policy: &Policy,
    values: &[Value<'_>],
    passed: usize,
    request: &Request<'_>,
    including: Option<usize>,
    arena: &Arena,
) -> Option<Vec<usize>> {
    let known = arena.alloc_slice_fill_iter(values.iter().map(|value| Some(*value)));
    for (at, ..) in policy.approvals().filter(|(at, ..)| values[*at] == Value::Bool(false)) {
        known[at] = (including == Some(at)).then_some(Value::Bool(true));
    }
    let (rules, chosen) = (&policy.rules[passed.min(policy.unsigned_rules)..], including.into_iter().collect());
    let mut search = Search { policy, rules, request, known, chosen, best: None, tries: 0 };
    for (at, rule) in rules.iter().enumerate() {
        let truth = search.truth(&rule.condition);
        let uses_it = || including.is_none_or(|signal| rule.condition.tests().iter().any(|test| test.signal == signal));
        if rule.approves() && truth != Ok(false) && uses_it() {
            search.aim_at(at);
        }
        if truth == Ok(true) {
            break;
        }
    }
    search.best
}

/// Whether each approval signal that is true has an artifact to itself, as it must to be filled.
pub(super) fn has_room(policy: &Policy, is_true: impl Fn(usize) -> bool) -> bool {
    let claimed = policy.approvals().filter(|(at, ..)| is_true(*at));
    let mut artifacts = foldhash::HashSet::default();
    claimed.clone().nth(1).is_none() || claimed.into_iter().all(|(.., need)| artifacts.insert(&need.artifact))
}

/// What to sign: the `wanted` signals, and those that were claimed without a valid approval.
/// Nothing, if the request lacks what one of them must be signed for.
pub(super) fn list<'a>(
    policy: &'a Policy,
    wanted: &[usize],
    problems: &[SignalProblem<'_>],
    request: &Request<'a>,
) -> Vec<Demand<'a>> {
    let unfilled =
        policy.approvals().filter(|(at, name, _)| wanted.contains(at) || problems.iter().any(|it| it.signal == *name));
    let demands = unfilled.map(|(_, name, need)| Demand::new(name, need, request.action, request.intent));
    demands.collect::<Result<_, _>>().unwrap_or_default()
}

struct Search<'s, 'v> {
    policy: &'s Policy,
    /// Without the leading rules that no signature could make match.
    rules: &'s [Rule],
    request: &'s Request<'s>,
    /// `None` for each approval signal that could still go either way.
    known: &'s mut [Option<Value<'v>>],
    chosen: Vec<usize>,
    best: Option<Vec<usize>>,
    tries: usize,
}

impl Search<'_, '_> {
    /// Looks for a way to make the rule at `target` the first to match.
    fn aim_at(&mut self, target: usize) {
        self.tries += 1;
        if self.tries > MAX_TRIES || self.best.as_ref().is_some_and(|best| best.len() <= self.chosen.len()) {
            return;
        }
        let mut open = None;
        for (at, rule) in self.rules[..=target].iter().enumerate().rev() {
            match self.truth(&rule.condition) {
                Ok(matches) if matches != (at == target) => return,
                Ok(_) => {}
                Err(signal) => open = open.or(Some(signal)),
            }
        }
        let Some(signal) = open else {
            if self.can_be_signed() {
                self.best = Some(self.chosen.clone());
            }
            return;
        };
        self.known[signal] = Some(Value::Bool(true));
        self.chosen.push(signal);
        self.aim_at(target);
        self.chosen.pop();
        self.known[signal] = Some(Value::Bool(false));
        self.aim_at(target);
        self.known[signal] = None;
    }

    fn can_be_signed(&self) -> bool {
        let mut chosen = self.policy.approvals().filter(|(at, ..)| self.chosen.contains(at));
        chosen.all(|(_, name, need)| Demand::new(name, need, self.request.action, self.request.intent).is_ok())
            && has_room(self.policy, |at| self.known[at] == Some(Value::Bool(true)))
    }

    /// Whether a condition holds, or else a signal that this depends on.
    fn truth(&self, condition: &Condition) -> Result<bool, usize> {
        if let Condition::Test(test) = condition {
            return self.known[test.signal].map(|value| test.holds(value)).ok_or(test.signal);
        }
        let decisive = matches!(condition, Condition::Any(_));
        let mut answer = Ok(!decisive);
        for part in condition.parts() {
            match self.truth(part) {
                Ok(truth) if truth == decisive => return Ok(decisive),
                other => answer = answer.and(other),
            }
        }
        answer
    }
}
