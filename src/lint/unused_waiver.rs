use std::collections::HashSet;

use super::{Explanation, Warning, explanations};
use crate::json::Pointer;
use crate::policy::Policy;
use crate::text::did_you_mean;

pub static EXPLANATION: Explanation = Explanation {
    code: "unused-waiver",
    finds: "A waiver that waives nothing.",
    why: "It would hide the next real finding of its kind.",
    bad: r#""waive": {"shadowed-rule": "Kept for the old tiers."}"#,
    good: r#""waive": {}"#,
};

/// Drops the warnings that are waived, and adds one for each waiver that dropped none.
pub fn apply(policy: &Policy, mut warnings: Vec<(&'static str, Warning)>) -> Vec<(&'static str, Warning)> {
    let waivers = |owner: Option<usize>| owner.map_or(&policy.waivers, |at| &policy.rules[at].waivers);
    let mut used = HashSet::new();
    let mut waive = |code: &'static str, warning: &Warning| {
        let owner = [warning.rule(), None].into_iter().find(|owner| waivers(*owner).contains_key(code));
        owner.inspect(|owner| _ = used.insert((*owner, code))).is_some()
    };
    warnings.retain(|(code, warning)| !waive(code, warning));

    for owner in (0..policy.rules.len()).map(Some).chain([None]) {
        let unused = waivers(owner).keys().filter(|code| !used.contains(&(owner, code.as_str())));
        let excused = [owner, None].iter().any(|owner| waivers(*owner).contains_key(EXPLANATION.code));
        for code in unused.filter(|_| !excused) {
            let at =
                owner.map_or_else(Pointer::default, |at| Pointer::to("rules").index(at)).key("waive").key(code).name();
            let codes = || explanations().map(|(_, explanation)| explanation.code);
            let typo = did_you_mean(code, codes()).filter(|_| codes().all(|known| known != code));
            let help = typo.unwrap_or_else(|| "remove it".into());
            warnings
                .push((EXPLANATION.code, Warning::new(at, format!("this waiver of `{code}` waives nothing"), help)));
        }
    }
    warnings
}
