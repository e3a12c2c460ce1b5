//! What an approver reads before signing.

use countersign::decision::{Ask, Offer};
use countersign::text::list;
use countersign::time::{Duration, HOUR, Time};

use crate::cli::output::{BOLD, CAUTION, DIM, Page};

/// What this machine knows besides the request.
pub struct Known {
    pub state: bool,
    pub policy_file: bool,
    /// When the same intent was last approved.
    pub approved_at: Option<Time>,
}

pub fn show(ask: Option<&Ask<'_>>, offer: &Offer<'_>, known: Known) {
    let (demand, mut page) = (&offer.demand, Page::default());
    let (request, record) = (ask.and_then(|ask| ask.request), ask.and_then(|ask| ask.record.as_ref()));
    let under = match (offer.policy, record) {
        (Some(policy), _) if known.policy_file => format!(" under {} (from the file given)", policy.title()),
        (Some(policy), _) => format!(" under {} (in effect, verified)", policy.title()),
        (None, Some(record)) => format!(" under {} {} (not verified)", record.policy("name"), record.policy("version")),
        (None, None) => String::new(),
    };
    if ask.is_some() {
        page.styled(BOLD, format!("An agent asks for {}{under}", demand.capability));
        page.gap();
        page.fields(request.iter().flat_map(|request| request.details()));
        page.gap();
    }
    let others = request.iter().flat_map(|request| request.intent.members());
    let others: Vec<_> = others
        .filter(|(name, _)| !["action", "target", "parameters"].contains(name))
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    if !others.is_empty() {
        page.styled(DIM, format!("  Also in the intent, and neither signed for nor released: {}", others.join(", ")));
    }
    if !offer.unchecked.is_empty() {
        let claims: Vec<String> = offer.unchecked.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let doubt = if offer.policy.is_some() { "unchecked" } else { "which the gate may not check" };
        page.styled(CAUTION, format!("  The agent's word, {doubt}: {}", claims.join(", ")));
    }
    let mut unknown = Vec::new();
    if !known.state {
        unknown.extend(record.map(|_| "that your gate made this refusal"));
        unknown.extend(["which policy is in effect", "that your key may approve this"]);
    }
    unknown.extend(
        (ask.is_some() && request.is_none()).then_some("the request's other details, which the event doesn't hold"),
    );
    if !unknown.is_empty() {
        page.styled(CAUTION, format!("  Could not be checked here: {}.", list(unknown, "and")));
    }
    if let Some(at) = known.approved_at {
        page.styled(
            CAUTION,
            format!("  This same request was approved at {}. Signing lets it happen again.", at.plain()),
        );
    } else if offer.is_repeat {
        page.styled(
            CAUTION,
            "  This request came with an approval that was already used, so the action may have happened.",
        );
    }
    if let Some(quorum) = demand.quorum.filter(|quorum| *quorum > 1) {
        page.line(format!("  It takes the signatures of {quorum} different people."));
    }
    page.gap();

    // Long text above may have pushed the rest off the screen, so what matters most comes last.
    let amount = if offer.scope.field == "value" { format!(", {}", offer.scope.in_words()) } else { String::new() };
    let signal = if demand.signal.is_empty() { String::new() } else { format!(" ({})", demand.signal) };
    page.labelled(BOLD, "You approve:", format!("{} for {}{amount}{signal}", demand.capability, demand.resource_id));
    page.eprint();
}

/// The words that follow "Sign" in the question.
pub fn terms(offer: &Offer<'_>, person: &str, now: Time, ttl: Duration) -> String {
    let extent = if offer.constraints.intent_hash.is_some() { "exactly this request" } else { "any such request" };
    let until = (now + ttl).formatted(if ttl <= HOUR { "%R UTC" } else { "%F %R UTC" });
    format!("as {person} for {extent}, once, until {until} ({})", ttl.in_words())
}
