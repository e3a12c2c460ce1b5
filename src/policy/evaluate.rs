//! Evaluation: types, presence, then the rules from the top.

use super::{Policy, Rule, SignalType, reserved};
use crate::json::{Arena, Value};

/// What a request says of each of a policy's signals, by position.
pub struct Signals<'a>(pub &'a mut [Option<Value<'a>>]);

/// How evaluation ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The rule at this position matched.
    Rule(usize),
    NoMatch,
    /// The rules never ran: a reserved id, and the reason.
    Stopped(&'static str, String),
}

impl Policy {
    /// Picks this policy's signals out of a request's.
    pub fn gather<'a>(&self, claimed: Value<'a>, arena: &'a Arena) -> Signals<'a> {
        let slots = arena.alloc_slice_fill_copy(self.signals.len(), None);
        for (name, value) in claimed.members() {
            if let Some(at) = self.position(name) {
                slots[at] = Some(*value);
            }
        }
        Signals(slots)
    }

    /// The values that the rules see, if each has its type and none that they read is missing.
    pub fn admit<'a>(
        &self,
        signals: &Signals<'a>,
        arena: &'a Arena,
    ) -> Result<&'a [Value<'a>], (&'static str, String)> {
        let each = || self.signals.iter().zip(signals.0.iter());
        for (signal, value) in each() {
            if let (Some(kind), Some(value)) = (signal.kind, *value)
                && SignalType::of(value) != Some(kind)
            {
                let reason =
                    format!("The signal `{}` must be {}, not {}.", signal.name, kind.with_article(), value.kind());
                return Err((reserved::TYPE, reason));
            }
        }
        if let Some((signal, _)) = each().find(|(signal, value)| value.is_none() && signal.is_required()) {
            return Err((reserved::MISSING, format!("The signal `{}` is missing.", signal.name)));
        }
        // What is still absent is an approval signal, which is then false, or is read by no rule.
        Ok(arena.alloc_slice_fill_iter(signals.0.iter().map(|value| value.unwrap_or(Value::Bool(false)))))
    }

    /// Types and rules on an object of signals, taking approvals as claimed.
    pub fn evaluate<'a>(&self, claimed: Value<'a>, arena: &'a Arena) -> Ending {
        match self.admit(&self.gather(claimed, arena), arena) {
            Ok(values) => first_match(&self.rules, values).map_or(Ending::NoMatch, Ending::Rule),
            Err((id, reason)) => Ending::Stopped(id, reason),
        }
    }
}

pub fn first_match<'r>(rules: impl IntoIterator<Item = &'r Rule>, values: &[Value<'_>]) -> Option<usize> {
    rules.into_iter().position(|rule| rule.condition.holds(values))
}

impl Ending {
    pub fn approves(&self, policy: &Policy) -> bool {
        matches!(self, Self::Rule(at) if policy.rules[*at].approves())
    }

    pub fn rule_id<'a>(&self, policy: &'a Policy) -> &'a str {
        match self {
            Self::Rule(at) => &policy.rules[*at].id,
            Self::NoMatch => reserved::NO_MATCH,
            Self::Stopped(id, _) => id,
        }
    }

    /// The rules that were tried, the one that matched included.
    pub fn tried<'a>(&self, policy: &'a Policy) -> &'a [Rule] {
        match self {
            Self::Rule(at) => &policy.rules[..=*at],
            Self::NoMatch => &policy.rules,
            Self::Stopped(..) => &[],
        }
    }
}
