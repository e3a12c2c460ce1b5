//! The requests that reach the rules of one or two policies: a value for each signal that is read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display};

use serde::Serialize;

use crate::json::{Arena, Value};
use crate::policy::{Path, Policy, Signal, SignalType};

pub struct Space<'a> {
    /// The type of each variable. Signals bound to one path share a variable.
    pub kinds: Vec<SignalType>,
    /// For each policy, the variable of each signal that it reads.
    pub variables: Vec<Vec<Option<usize>>>,
    /// Whether the bindings contradict each other, so that no request gets as far as the rules.
    pub is_empty: bool,
    names: BTreeMap<&'a str, usize>,
}

/// Signals that show something, confirmed by the evaluator.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Witness(pub serde_json::Map<String, serde_json::Value>);

impl<'a> Space<'a> {
    /// A signal that two of the policies declare must have the same type in both.
    pub fn new(policies: &[&'a Policy]) -> Self {
        let mut space = Self { kinds: Vec::new(), variables: Vec::new(), is_empty: false, names: BTreeMap::new() };
        for signal in policies.iter().flat_map(|policy| &policy.signals).filter(|signal| signal.is_read) {
            if let Some(kind) = signal.kind.filter(|_| !space.names.contains_key(signal.name.as_str())) {
                space.names.insert(&signal.name, space.kinds.len());
                space.kinds.push(kind);
            }
        }
        space.equate(policies);
        space.is_empty = policies.iter().copied().any(contradicts_itself);
        let variable = |signal: &Signal| space.names.get(signal.name.as_str()).copied();
        space.variables = policies.iter().map(|policy| policy.signals.iter().map(variable).collect()).collect();
        space
    }

    pub fn witness(&self, values: &[Value<'_>]) -> Witness {
        Witness(self.names.iter().map(|(name, at)| ((*name).to_owned(), values[*at].to_owned_json())).collect())
    }

    /// Signals bound to one field are equal, also where the policies call them by different names.
    fn equate(&mut self, policies: &[&Policy]) {
        let mut fields: HashMap<(&Path, SignalType), Vec<&str>> = HashMap::new();
        for signal in policies.iter().flat_map(|policy| &policy.signals) {
            if let Some(path) = signal.bound_to().filter(|_| self.names.contains_key(signal.name.as_str())) {
                fields.entry((path, self.kinds[self.names[signal.name.as_str()]])).or_default().push(&signal.name);
            }
        }
        for names in fields.values() {
            let equal: BTreeSet<usize> = names.iter().map(|name| self.names[name]).collect();
            if let Some(first) = equal.first().filter(|_| equal.len() > 1) {
                self.names.values_mut().filter(|at| equal.contains(at)).for_each(|at| *at = *first);
            }
        }
    }
}

/// Whether no intent can satisfy all the bindings of the signals that must be present.
fn contradicts_itself(policy: &Policy) -> bool {
    let mut fields: BTreeMap<&[String], Vec<&Signal>> = BTreeMap::new();
    for signal in policy.signals.iter().filter(|signal| signal.kind.is_some()) {
        signal.bound_to().into_iter().for_each(|path| fields.entry(path.steps()).or_default().push(signal));
    }
    // A field has one type, the target's is a string, and one that holds others is an object, which no signal can be.
    fields.iter().filter(|(_, signals)| signals.iter().any(|signal| signal.is_read)).any(|(path, signals)| {
        let kind = if *path == ["target"] { Some(SignalType::String) } else { signals[0].kind };
        signals.iter().any(|signal| signal.kind != kind) || (1..path.len()).any(|end| fields.contains_key(&path[..end]))
    })
}

/// "refundAmount = 100001, managerApproved = true".
impl Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arena = Arena::new();
        let each: Vec<_> =
            self.0.iter().map(|(name, value)| format!("{name} = {}", Value::view(value, &arena))).collect();
        f.write_str(&if each.is_empty() { "any request".to_owned() } else { each.join(", ") })
    }
}
