use countersign::Result;
use countersign::approval::TrustedKey;
use countersign::gate::Answer;
use countersign::governance::{Fact, Trust, TrustedState};
use countersign::text::count;
use serde_json::{Value, json};

use super::Outcome;
use super::common::Global;

pub fn run(global: &Global) -> Outcome {
    let state = global.state_dir()?.load()?;
    let (summary, gate) = (summary(&state)?, state.current_gate()?);
    let text = |value: &Value, field: &str| value[field].as_str().unwrap_or_default().to_owned();
    let each = |field: &str| summary[field].as_array().map(Vec::as_slice).unwrap_or_default();
    global.show(&summary, |page| {
        page.fields([
            ("root", state.root().to_string()),
            ("head", format!("{} (line {})", state.head().hash, state.head().seq)),
            ("gate", format!("{}{}", gate.id, if gate.key.ml_dsa65.is_some() { " (hybrid)" } else { "" })),
            ("each change", format!("one maker and {}", count(state.checkers(), "checker"))),
        ]);
        page.gap();
        let keys = state
            .people()
            .flat_map(|person| person.keys.iter().map(|key| [person.id.clone(), key.key_id.clone(), rights(key)]));
        page.table(["Person", "Key", "Rights"], keys);
        if each("policies").is_empty() {
            return page.next("propose policy FILE --bind CAPABILITY --reason TEXT");
        }
        page.gap();
        let versions = |it: &Value| {
            it["versions"].as_array().into_iter().flatten().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
        };
        page.table(
            ["Policy", "In effect", "Approved versions"],
            each("policies").iter().map(|it| [text(it, "name"), text(it, "version"), versions(it)]),
        );
        page.gap();
        page.table(
            ["Action", "Policy", "Endpoint"],
            each("bindings").iter().map(|it| ["capability", "policy", "endpoint"].map(|field| text(it, field))),
        );
        if !each("sources").is_empty() {
            page.gap();
            page.table(["Source", "Key"], each("sources").iter().map(|it| [text(it, "name"), text(it, "fingerprint")]));
        }
    })?;
    Ok(Answer::Yes)
}

pub fn summary(state: &TrustedState) -> Result<Value> {
    let (mut policies, mut bindings, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for (subject, _, entry) in state.entries() {
        match &entry.fact {
            Fact::Policy(it) => {
                let versions: Vec<&str> = state.versions_of(&it.name).map(|version| version.version.as_str()).collect();
                policies.push(
                    json!({"name": it.name, "version": it.version, "contentHash": it.hash, "versions": versions}),
                );
            }
            Fact::Binding(it) => {
                let version = state.policy(&it.policy)?.map(|policy| &policy.version);
                bindings.push(json!({"capability": subject.name(), "policy": it.policy, "version": version, "endpoint": it.endpoint}));
            }
            Fact::Source(key) => sources.push(json!({"name": subject.name(), "fingerprint": key.fingerprint()})),
            Fact::Person(_) | Fact::Gate(_) | Fact::Removed => {}
        }
    }
    let gate = state.current_gate()?;
    let quantum = gate.key.ml_dsa65.as_ref().map(|key| key.to_pem()).transpose()?;
    Ok(json!({
        "root": state.root(), "head": state.head().hash, "lines": state.head().seq, "checkers": state.checkers(),
        "gate": {"keyId": gate.id, "publicKeyPem": gate.key.public_key.to_pem()?, "mlDsa65PublicKeyPem": quantum},
        "people": state.people().collect::<Vec<_>>(), "policies": policies, "bindings": bindings, "sources": sources,
    }))
}

pub fn rights(key: &TrustedKey) -> String {
    match key.rights() {
        _ if key.revoked => "revoked".into(),
        rights if rights.is_empty() => "none".into(),
        rights => rights.join("; "),
    }
}
