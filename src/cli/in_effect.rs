use countersign::Error;
use countersign::gate::{Answer, Observer};
use countersign::json::{Arena, Value};
use countersign::store::Home;
use serde_json::json;

use super::common::Global;
use super::output::BOLD;
use super::{Outcome, show};

#[derive(clap::Args)]
pub struct Args {
    /// The action, such as paytm:refund
    capability: String,
}

impl Args {
    /// An agent may run this, so it never shows the rules.
    pub fn run(self, global: &Global) -> Outcome {
        let capability = &self.capability;
        Observer::new(Some((&global.state_dir()?, &Home::of_user()?))).look(|sight| {
            let policy = sight.trust.in_effect(capability)?;
            let policy = policy.ok_or_else(|| Error::refused(format!("no policy is in effect for `{capability}`, so every request for it is refused")))?;
            let arena = Arena::new();
            let document = policy.document(&arena);
            let section = |name: &str| document.get(name).unwrap_or(Value::EMPTY_OBJECT);
            let facts: Vec<&str> = policy.signals.iter().filter(|signal| signal.is_read).map(|signal| signal.name.as_str()).collect();
            let mut value = json!({
                "capability": capability,
                "policy": {"name": policy.name, "version": policy.version, "schemaVersion": document.get("schemaVersion")},
                "description": policy.description,
                "signals": {"facts": facts, "schema": section("signalsSchema"), "bound": section("boundSignals"), "approval": section("approvalSignals")},
            });
            if !section("signalSources").members().is_empty() {
                value["signals"]["sourced"] = section("signalSources").to_owned_json();
            }
            Ok(global.show(&value, |page| {
                page.styled(BOLD, format!("{capability} is governed by {}", policy.title()));
                show::signals(page, policy);
            }))
        })??;
        Ok(Answer::Yes)
    }
}
