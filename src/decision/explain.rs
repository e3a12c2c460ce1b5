//! Each rule that was tried, with the values that it saw.

use serde::Serialize;

use super::Decision;
use crate::json::Value;
use crate::policy::{Action, Condition, Signal, first_match};

#[derive(Serialize)]
pub struct RuleTrace<'a> {
    pub rule: &'a str,
    pub action: Action,
    pub matched: bool,
    pub conditions: Vec<TestTrace<'a>>,
}

/// One line of a condition, `depth` levels inside the rule's.
#[derive(Serialize)]
pub struct TestTrace<'a> {
    pub depth: usize,
    pub condition: String,
    pub holds: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saw: Option<Value<'a>>,
}

impl<'a> Decision<'a> {
    /// Also where a later check refused what the rules approved.
    pub fn explain(&self) -> Vec<RuleTrace<'a>> {
        let (Some(policy), Some(values)) = (self.policy, self.values) else { return Vec::new() };
        let matched = first_match(&policy.rules, values);
        let tried = policy.rules.iter().enumerate().take(matched.map_or(usize::MAX, |at| at + 1));
        let traces = tried.map(|(at, rule)| {
            let mut conditions = Vec::new();
            trace(&rule.condition, 0, &policy.signals, values, &mut conditions);
            RuleTrace { rule: &rule.id, action: rule.action, matched: matched == Some(at), conditions }
        });
        traces.collect()
    }
}

fn trace<'a>(
    condition: &Condition,
    depth: usize,
    signals: &[Signal],
    values: &[Value<'a>],
    lines: &mut Vec<TestTrace<'a>>,
) {
    let saw = if let Condition::Test(test) = condition { Some(values[test.signal]) } else { None };
    lines.push(TestTrace { depth, condition: condition.heading(signals), holds: condition.holds(values), saw });
    condition.parts().iter().for_each(|part| trace(part, depth + 1, signals, values, lines));
}
