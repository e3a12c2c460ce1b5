use countersign::Result;
use countersign::analysis::{Diff, Verdict};
use countersign::governance::{Proposal, Review};
use countersign::policy::{Account, Condition, Policy};
use countersign::text::list;

use crate::cli::output::{BAD, BOLD, CAUTION, DIM, GOOD, Page};

pub fn diff(page: &mut Page, from: &str, to: &str, diff: &Diff) {
    let (style, meaning) = match diff.verdict {
        Verdict::Equivalent => (GOOD, "approves the same requests as"),
        Verdict::Stricter => (GOOD, "approves less than"),
        Verdict::Looser => (CAUTION, "approves more than"),
        Verdict::Different => (CAUTION, "approves both more and less than"),
        Verdict::Undecided => (BAD, "could not, within the analysis's budget, be compared with"),
    };
    page.labelled(style, format!("{}:", diff.verdict), format!("{to} {meaning} {from}"));
    for (label, turns) in [("now approved:", &diff.now_approved), ("now refused:", &diff.now_refused)] {
        for turn in turns {
            page.labelled(BOLD, format!("  {label}"), turn.summary.as_deref().unwrap_or("requests like this one"));
            page.line(format!("    for example: {}", turn.signals));
            page.styled(DIM, format!("    was decided by `{}`, and is now by `{}`", turn.old_rule, turn.new_rule));
        }
    }
    for safeguard in &diff.safeguards {
        page.labelled(BOLD, if safeguard.loosens { "  loosened:" } else { "  tightened:" }, &safeguard.change);
    }
    if !diff.complete {
        page.line("  Other requests than these may have turned too.");
    }
}

/// All that a checker is asked to sign for.
pub fn proposal(page: &mut Page, proposal: &Proposal, review: &Review) -> Result<()> {
    page.styled(BOLD, format!("{} proposes to {}", proposal.maker.person, proposal.change.summary()));
    page.fields([
        ("reason", proposal.reason.clone()),
        ("proposed", proposal.proposed_at.plain()),
        ("change", proposal.id.to_string()),
    ]);
    if let Some(policy) = proposal.policy()? {
        page.gap();
        outline(page, policy);
        page.gap();
        if review.findings.is_empty() {
            page.labelled(GOOD, "lint:", "clean");
        }
    }
    review.findings.iter().for_each(|it| page.labelled(CAUTION, format!("lint [{}]:", it.code), &it.message));
    review.diffs.iter().for_each(|it| diff(page, &it.from, &it.to, &it.diff));
    page.gap();
    for signers in &review.signers {
        let (what, people) =
            (format!("sign {} for {}", signers.signal, signers.capability), list(&signers.people, "and"));
        match signers.people.len() {
            0 => page.styled(CAUTION, format!("At present nobody can {what}.")),
            n if n < signers.quorum => {
                page.styled(CAUTION, format!("Only {people} can {what}, and it takes {} people.", signers.quorum))
            }
            _ => page.line(format!("Can {what}: {people}.")),
        }
    }
    review.notes.iter().for_each(|note| page.line(note));
    page.gap();
    Ok(())
}

/// A policy's description, and what vouches for each of its signals.
pub fn signals(page: &mut Page, policy: &Policy) {
    policy.description.iter().for_each(|description| page.line(description));
    page.fields(policy.signals.iter().map(|signal| {
        let account = match &signal.account {
            Some(Account::Bound(path)) => format!("must equal {path}"),
            Some(Account::Sourced(source)) => {
                format!("{} attests {} of {}", source.source, source.claim, source.subject)
            }
            Some(Account::Approval(need)) => {
                let who =
                    if need.people() == 1 { "a person signs".into() } else { format!("{} people sign", need.people()) };
                let covered =
                    [Some(&need.resource), need.value.as_ref()].into_iter().flatten().map(ToString::to_string);
                format!("{who} for {}", list(covered.chain(need.exact.then(|| "every other detail".into())), "and"))
            }
            Some(Account::Unchecked) | None => "the agent's word, unchecked".into(),
        };
        (&signal.name, signal.kind.map(|kind| format!("{kind}; ")).unwrap_or_default() + &account)
    }));
}

fn outline(page: &mut Page, policy: &Policy) {
    signals(page, policy);
    page.gap();
    for (number, rule) in (1..).zip(&policy.rules) {
        page.line(format!("  {number}. {}: {} if {}", rule.id, rule.action, in_one_line(&rule.condition, policy)));
        rule.waivers.iter().for_each(|(code, why)| page.styled(CAUTION, format!("     waives {code}: {why}")));
    }
    for limit in &policy.limits {
        page.line(format!("  limit {}: at most {}", limit.id, limit.terms()));
    }
    policy.waivers.iter().for_each(|(code, why)| page.styled(CAUTION, format!("  waives {code}: {why}")));
}

fn in_one_line(condition: &Condition, policy: &Policy) -> String {
    let part = |part: &Condition| match part.parts() {
        [] => in_one_line(part, policy),
        _ => format!("({})", in_one_line(part, policy)),
    };
    let parts: Vec<String> = condition.parts().iter().map(part).collect();
    match condition {
        Condition::Always => "nothing above matched".into(),
        Condition::Test(test) => test.written(&policy.signals),
        Condition::All(_) => parts.join(" and "),
        Condition::Any(_) => parts.join(" or "),
    }
}
