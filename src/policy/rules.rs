//! Loading a policy's rules, and the check that none approves without a person.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::accounts::Declared;
use super::condition::Unfit;
use super::file::{ConditionEntry, RuleEntry};
use super::load::waivers;
use super::{Condition, Pattern, Problem, ProblemCode, Rule, Test, reserved};
use crate::json::{Part, Pointer};
use crate::text::did_you_mean;

/// The most that the sizes of a policy's different patterns may add up to. Each counts for at least 100.
const MAX_PATTERNS_SIZE: u64 = 1_000_000;

/// Where a condition is, worked out only if it has a problem.
type Place<'a> = &'a dyn Fn() -> Pointer;

pub(super) fn compile(
    entries: Vec<Part<RuleEntry<'_>>>,
    signals: &mut Declared,
    problems: &mut Vec<Problem>,
) -> Option<Vec<Rule>> {
    if entries.is_empty() {
        problems.push(Problem::invalid(Pointer::to("rules"), "the policy has no rules", "add at least one"));
    }
    let mut compiler =
        Compiler { signals, problems, ids: HashSet::new(), undeclared: HashSet::new(), patterns: Patterns::default() };
    let rules: Vec<Option<Rule>> =
        entries.into_iter().enumerate().map(|(at, entry)| compiler.rule(at, entry.0?)).collect();
    let rules: Vec<Rule> = rules.into_iter().collect::<Option<_>>()?;
    for signal in signals.list.iter().filter(|signal| signal.approval().is_some() && !signal.is_read) {
        let (name, at) = (&signal.name, Pointer::to("approvalSignals").key(&signal.name).name());
        let message = format!("no rule reads the approval signal `{name}`, so nobody has to sign it");
        let help = "require it in an approve rule with `is_true`, or remove it";
        problems.push(Problem::new(ProblemCode::UnusedApproval, at, message, help).about(name));
    }
    Some(rules)
}

struct Compiler<'a, 'f> {
    signals: &'a mut Declared,
    problems: &'a mut Vec<Problem>,
    ids: HashSet<&'f str>,
    undeclared: HashSet<&'f str>,
    patterns: Patterns,
}

impl<'f> Compiler<'_, 'f> {
    fn rule(&mut self, index: usize, entry: RuleEntry<'f>) -> Option<Rule> {
        let at = || Pointer::to("rules").index(index);
        if let Some(id) = entry.id.0 {
            self.check_id(id, index);
        }
        let waivers = waivers(&entry.waive, at, self.problems);
        let condition = self.condition(entry.condition.0?, &|| at().key("condition"))?;
        let outcome = entry.outcome.0?;
        if outcome.reason.trim().is_empty() {
            let help = "say what the agent and the auditor should be told";
            self.problems.push(Problem::invalid(at().key("outcome").key("reason"), "the reason is empty", help));
        }
        let rule =
            Rule { id: entry.id.0?.into(), condition, action: outcome.action, reason: outcome.reason.into(), waivers };
        let in_doubt = || rule.condition.tests().iter().any(|test| self.signals.flawed[test.signal]);
        if rule.approves() && rule.gates(&self.signals.list).next().is_none() && !in_doubt() {
            let message = format!("`{}` can approve without a person's signature", rule.id);
            let help =
                "make `is_true` on an approval signal its whole condition, or a direct child of its top-level `all`";
            self.problems.push(Problem::new(ProblemCode::UngatedApprove, Rule::place(index), message, help));
        }
        Some(rule)
    }

    fn check_id(&mut self, id: &'f str, index: usize) {
        let (code, message) = if id.trim().is_empty() {
            (ProblemCode::InvalidPolicy, "a rule's id can't be empty".to_owned())
        } else if reserved::ALL.contains(&id) {
            (ProblemCode::InvalidPolicy, format!("`{id}` is reserved for refusals that no rule made"))
        } else if !self.ids.insert(id) {
            (ProblemCode::DuplicateRuleId, format!("an earlier rule is also called `{id}`"))
        } else {
            return;
        };
        self.problems.push(Problem::new(code, Rule::place(index), message, "give this rule another id"));
    }

    fn condition(&mut self, entry: ConditionEntry<'f>, at: Place<'_>) -> Option<Condition> {
        let ConditionEntry { fact, operator, value, all, any, always } = entry;
        match (fact, operator, value, all, any, always) {
            (Some(fact), Some(operator), value, None, None, None) => {
                let signal = self.read(fact, at)?;
                let kind = self.signals.list[signal].kind?;
                let field = if value.is_some() { "value" } else { "operator" };
                let test = Test::new(signal, kind, operator, value, &mut |source| self.patterns.compile(source));
                let note = |(code, message, help): Unfit| {
                    self.problems.push(Problem::new(code, at().key(field), message, help).about(fact));
                };
                test.map_err(note).ok().map(|test| Condition::Test(test.into()))
            }
            (None, None, None, Some(parts), None, None) => self.parts(parts, &|| at().key("all")).map(Condition::All),
            (None, None, None, None, Some(parts), None) => self.parts(parts, &|| at().key("any")).map(Condition::Any),
            (None, None, None, None, None, Some(true)) => Some(Condition::Always),
            _ => {
                let help = r#"write one of `{fact, operator, value}`, `{all}`, `{any}` and `{"always": true}`"#;
                self.problems.push(Problem::invalid(at(), "this is not a condition", help));
                None
            }
        }
    }

    fn parts(&mut self, entries: Vec<Part<ConditionEntry<'f>>>, at: Place<'_>) -> Option<Vec<Condition>> {
        if entries.is_empty() {
            self.problems.push(Problem::invalid(at(), "this list of conditions is empty", "add a condition"));
            return None;
        }
        let each = entries.into_iter().enumerate();
        let parts: Vec<_> = each.map(|(index, entry)| self.condition(entry.0?, &|| at().index(index))).collect();
        parts.into_iter().collect()
    }

    /// Notes that a rule reads `name`. What its declaration lacks is reported at the first such place.
    fn read(&mut self, name: &'f str, at: Place<'_>) -> Option<usize> {
        let position = self.signals.positions.get(name).copied();
        let (first, typed, accounted) = match position {
            None => (self.undeclared.insert(name), false, false),
            Some(position) => {
                let signal = &mut self.signals.list[position];
                let first = !std::mem::replace(&mut signal.is_read, true) && !self.signals.flawed[position];
                (first, signal.kind.is_some(), signal.account.is_some())
            }
        };
        if first && !typed {
            let others = self.signals.list.iter().map(|signal| signal.name.as_str());
            let typo = did_you_mean(name, others).filter(|_| position.is_none());
            let help = typo.unwrap_or_else(|| "add it there as `boolean`, `number`, `string` or `array`".into());
            let message = format!("`{name}` has no type in `signalsSchema`");
            self.problems.push(Problem::new(ProblemCode::UntypedSignal, at().key("fact"), message, help).about(name));
        }
        if first && !accounted {
            let message = format!("nothing says why the agent's `{name}` can be believed");
            let help = "add it to `boundSignals`, `approvalSignals` or `signalSources`, \
                        or say in `unboundSignalReasons` why nothing checks it";
            self.problems
                .push(Problem::new(ProblemCode::UnaccountedSignal, at().key("fact"), message, help).about(name));
        }
        position
    }
}

#[derive(Default)]
struct Patterns {
    compiled: HashMap<String, Arc<Pattern>>,
    size: u64,
}

impl Patterns {
    fn compile(&mut self, source: &str) -> Result<Arc<Pattern>, Unfit> {
        let invalid = |why: String| {
            let help = "use classes, groups, `|`, repetitions, `^`, `$` and `\\b`, without flags or look-around";
            (ProblemCode::InvalidPattern, format!("this pattern can't be used: {why}"), help.to_owned())
        };
        if let Some(pattern) = self.compiled.get(source) {
            return Ok(pattern.clone());
        }
        if self.size > MAX_PATTERNS_SIZE {
            return Err(invalid("the policy's patterns are too large together".into()));
        }
        let pattern = Arc::new(Pattern::new(source).map_err(invalid)?);
        self.size += pattern.size.max(100);
        self.compiled.insert(source.to_owned(), pattern.clone());
        Ok(pattern)
    }
}
