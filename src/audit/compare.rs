//! Whether a record says what deciding again says.

use crate::decision::{Context, Decision, DeliveryStatus, Record, Request, check_release};
use crate::json::{Arena, Value};
use crate::policy::reserved;
use crate::{Error, Result};

/// Our own wording may change between releases, so it is not compared. A rule's reason is the policy's, and is.
///
/// If history `is_inexact`, a refusal is taken as recorded wherever a missing approval could explain it.
pub fn decision(
    record: &Record<'_>,
    again: &Decision<'_>,
    request: &Request<'_>,
    is_inexact: bool,
    arena: &Arena,
) -> Result<()> {
    let (recorded, computed) = (record.whole, again.to_json(arena));
    let agree =
        |fields: &[&'static str]| fields.iter().copied().find(|field| recorded.get(field) != computed.get(field));
    let by_rule = !reserved::ALL.contains(&again.rule_id);
    let mut differing = agree(&["outcome", "matchedRuleId", "evaluatedRules", "matchedPath", "policy", "approvedBy"])
        .or(agree(&["reason"]).filter(|_| by_rule))
        .or((!problems(recorded).eq(problems(computed))).then_some("problems"));

    let may_be_history = is_inexact && !record.is_approval();
    let passed_the_rules =
        again.is_approved() || [reserved::APPROVAL, reserved::LIMIT, reserved::DUPLICATE].contains(&again.rule_id);
    let could_be_spent = again.policy.is_some_and(|policy| match record.text("matchedRuleId") {
        reserved::APPROVAL => problems(recorded).any(|(_, code)| code == Some("already-used")),
        reserved::LIMIT => again.problems.is_empty() && !policy.limits.is_empty(),
        reserved::DUPLICATE => again.is_approved() && request.transaction.is_some(),
        _ => false,
    });
    if may_be_history && passed_the_rules && could_be_spent {
        differing = agree(&["policy"]);
    }
    match differing.or(agree(&["needs"]).filter(|_| !may_be_history)) {
        None => Ok(()),
        Some("outcome" | "matchedRuleId") => Err(Error::refused(format!(
            "it says {} by `{}`, but deciding again gives {} by `{}`: {}",
            record.text("outcome"),
            record.text("matchedRuleId"),
            again.outcome,
            again.rule_id,
            again.reason
        ))),
        Some(field) => Err(mismatch(field, computed)),
    }
}

pub fn release<'a>(record: &Record<'_>, request: &Request<'a>, cx: &Context<'a>) -> Result<()> {
    let again = check_release(request, record.text("decidedAt").parse()?, record.policy("contentHash"), cx);
    let computed = Value::of(
        &again.map_err(|error| Error::refused(format!("it should not have been released: {error}")))?,
        cx.arena,
    )?;
    let differing = computed.members().iter().find(|(field, value)| record.whole.get(field) != Some(*value));
    differing.map_or(Ok(()), |(field, _)| Err(mismatch(field, computed)))
}

/// What an endpoint answered can't be repeated, only read.
pub fn outcome(record: &Record<'_>) -> Result<()> {
    Value::String(record.text("status")).to::<DeliveryStatus>().map(drop)
}

fn problems(decision: Value<'_>) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
    decision.get("problems").map(Value::items).unwrap_or_default().iter().map(|it| (it.text("signal"), it.text("code")))
}

fn mismatch(field: &str, computed: Value<'_>) -> Error {
    let value = computed.get(field).map_or("none".into(), Value::canonical);
    Error::refused(format!("its `{field}` is not what deciding again gives, which is {value}"))
}
