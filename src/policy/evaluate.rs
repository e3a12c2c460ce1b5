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
        // What stays absent is an approval signal, which is then false, or is read by no rule.
        let (values, mut missing) = (arena.alloc_slice_fill_copy(self.signals.len(), Value::Bool(false)), None);
        for ((signal, claimed), value) in self.signals.iter().zip(signals.0.iter()).zip(values.iter_mut()) {
            match (claimed, signal.kind) {
                (Some(claimed), Some(kind)) if SignalType::of(*claimed) != Some(kind) => {
                    let reason = format!(
                        "The signal `{}` must be {}, not {}.",
                        signal.name,
                        kind.with_article(),
                        claimed.kind()
                    );
                    return Err((reserved::TYPE, reason));
                }
                (Some(claimed), _) => *value = *claimed,
                (None, _) => missing = missing.or(signal.is_required().then_some(&signal.name)),
            }
        }
        missing.map_or(Ok(values), |name| Err((reserved::MISSING, format!("The signal `{name}` is missing."))))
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
