use countersign::decision::DeliveryStatus;
use countersign::gate::Released;
use countersign::json::Value;

use crate::cli::output::{BAD, CAUTION, GOOD, Page};

/// From its JSON, which a dry run and a record have in common.
pub fn decision(page: &mut Page, decision: Value<'_>) {
    let text = |value: Value<'_>, field: &str| value.get(field).and_then(Value::as_id).unwrap_or_default().into_owned();
    let each = |field: &str| decision.get(field).map(Value::items).unwrap_or_default().iter().copied();
    let outcome = text(decision, "outcome");
    page.labelled(if outcome == "APPROVED" { GOOD } else { BAD }, &outcome, text(decision, "reason"));

    let policy = decision.get("policy").unwrap_or(Value::Null);
    let mut fields = vec![
        ("policy", format!("{} {}", text(policy, "name"), text(policy, "version"))),
        ("rule", text(decision, "matchedRuleId")),
    ];
    fields.extend(
        each("approvedBy").map(|it| ("signed by", format!("{} (key {})", text(it, "approverId"), text(it, "keyId")))),
    );
    fields.extend(
        each("problems")
            .map(|it| ("problem", format!("{}: {} [{}]", text(it, "signal"), text(it, "message"), text(it, "code")))),
    );
    fields.extend(each("needs").map(|need| {
        let value = need.get("value").map(|value| format!(", {value}")).unwrap_or_default();
        let people = need.get("quorum").map(|quorum| format!(", from {quorum} people")).unwrap_or_default();
        ("needs", format!("{} for {}{value}{people}", text(need, "signal"), text(need, "resourceId")))
    }));
    fields.extend(decision.text("obstacle").map(|why| ("even if signed", why.to_owned())));
    fields.extend(decision.text("decisionId").map(|id| ("decision", id.to_owned())));
    page.fields(fields);
}

pub fn released(page: &mut Page, released: &Released) {
    match released {
        Released::Signed(message) => page.line(message),
        Released::Delivered(delivery) => {
            let (style, meaning) = match delivery.status {
                DeliveryStatus::Succeeded => (GOOD, "The endpoint performed the action."),
                DeliveryStatus::Failed => (BAD, "The endpoint says that the action failed."),
                DeliveryStatus::Unknown => {
                    (CAUTION, "The action may or may not have happened. Ask that system before trying again.")
                }
            };
            page.labelled(style, delivery.status, meaning);
            page.fields([("detail", &delivery.detail)]);
        }
    }
}
