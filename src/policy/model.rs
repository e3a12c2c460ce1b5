//! A policy that has loaded. Only the loader makes one.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Action, Condition, Operator, Path, SignalType};
use crate::json::{self, Arena, Hash, Limit, Pointer, Value};
use crate::time::Duration;

/// From a warning's code to the reason why it is waived.
pub type Waivers = BTreeMap<String, String>;

#[derive(Debug)]
#[non_exhaustive]
pub struct Policy {
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    pub hash: Hash,
    /// The same in hex, which every decision repeats.
    pub hash_text: String,
    /// The whole file in canonical form.
    pub content: String,
    /// In order of name. Conditions and [`super::Signals`] refer to them by position.
    pub signals: Vec<Signal>,
    pub rules: Vec<Rule>,
    /// How many rules come before the first that reads an approval signal.
    pub unsigned_rules: usize,
    pub limits: Vec<RateLimit>,
    pub waivers: Waivers,
    pub(super) positions: foldhash::HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub name: String,
    /// Only a signal that no rule reads may lack a type or an account.
    pub kind: Option<SignalType>,
    pub account: Option<Account>,
    pub is_read: bool,
}

/// Why a signal can be believed.
#[derive(Clone, Debug, PartialEq)]
pub enum Account {
    Bound(Path),
    Approval(ApprovalNeed),
    Sourced(Source),
    /// It can't: it is the agent's word.
    Unchecked,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApprovalNeed {
    pub resource: Path,
    pub value: Option<Path>,
    pub artifact: String,
    pub exact: bool,
    pub quorum: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub source: String,
    pub claim: String,
    pub subject: Path,
    pub parameters: Vec<String>,
    pub max_age: Duration,
}

#[derive(Clone, Debug)]
pub struct RateLimit {
    pub id: String,
    pub sum: Option<Path>,
    pub per: Option<Path>,
    pub window: Duration,
    pub max: f64,
    pub reason: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub id: String,
    pub condition: Condition,
    pub action: Action,
    pub reason: String,
    pub waivers: Waivers,
}

impl Policy {
    pub fn position(&self, signal: &str) -> Option<usize> {
        self.positions.get(signal).copied()
    }

    pub fn signal(&self, name: &str) -> Option<&Signal> {
        self.position(name).map(|at| &self.signals[at])
    }

    /// Each approval signal's position, name and declaration.
    pub fn approvals(&self) -> impl Iterator<Item = (usize, &str, &ApprovalNeed)> + Clone {
        self.signals.iter().enumerate().filter_map(|(at, signal)| Some((at, signal.name.as_str(), signal.approval()?)))
    }

    /// The file as JSON, for those who show parts of it as they were written.
    pub fn document<'a>(&'a self, arena: &'a Arena) -> Value<'a> {
        json::parse(self.content.as_bytes(), Limit::POLICY, arena).unwrap_or(Value::Null)
    }

    /// "customer-refund 1.0.0".
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.version)
    }
}

impl Signal {
    pub fn approval(&self) -> Option<&ApprovalNeed> {
        if let Some(Account::Approval(need)) = &self.account { Some(need) } else { None }
    }

    pub fn bound_to(&self) -> Option<&Path> {
        if let Some(Account::Bound(path)) = &self.account { Some(path) } else { None }
    }

    pub fn source(&self) -> Option<&Source> {
        if let Some(Account::Sourced(source)) = &self.account { Some(source) } else { None }
    }

    /// Whether a request without it is refused before the rules run.
    pub fn is_required(&self) -> bool {
        self.is_read && self.approval().is_none()
    }

    /// Where the file declares it.
    pub fn declaration(&self) -> Pointer {
        let section = match &self.account {
            Some(account) if self.kind.is_none() => account.section(),
            _ => "signalsSchema",
        };
        Pointer::to(section).key(&self.name).name()
    }
}

impl Account {
    pub fn section(&self) -> &'static str {
        match self {
            Self::Bound(_) => "boundSignals",
            Self::Approval(_) => "approvalSignals",
            Self::Sourced(_) => "signalSources",
            Self::Unchecked => "unboundSignalReasons",
        }
    }
}

impl ApprovalNeed {
    pub const DEFAULT_ARTIFACT: &str = "approvalArtifact";

    pub fn people(&self) -> usize {
        self.quorum.unwrap_or(1) as usize
    }
}

impl RateLimit {
    /// "50000 of `parameters.amount` in 1 day for each `parameters.customerId`".
    pub fn terms(&self) -> String {
        let what = self.sum.as_ref().map_or("requests".into(), |path| format!("of `{path}`"));
        let per = self.per.as_ref().map(|path| format!(" for each `{path}`")).unwrap_or_default();
        format!("{} {what} in {}{per}", json::number_text(self.max), self.window.in_words())
    }
}

impl Rule {
    pub fn approves(&self) -> bool {
        self.action == Action::Approve
    }

    /// The approval signals without which this rule can't match, whatever else it says.
    pub fn gates<'a>(&'a self, signals: &'a [Signal]) -> impl Iterator<Item = &'a Signal> {
        let parts = match &self.condition {
            Condition::All(parts) => parts.as_slice(),
            whole => std::slice::from_ref(whole),
        };
        parts.iter().filter_map(|part| match part {
            Condition::Test(test) if test.operator == Operator::IsTrue => {
                Some(&signals[test.signal]).filter(|signal| signal.approval().is_some())
            }
            _ => None,
        })
    }

    /// Where the file gives the id of rule number `index`.
    pub fn place(index: usize) -> Pointer {
        Pointer::to("rules").index(index).key("id")
    }
}

/// As the text of its content, which is how the gate keeps it.
impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.content)
    }
}

impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_text(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
