//! Parmana's refusal records and execution trust records.

use std::collections::HashMap;
use std::path::PathBuf;

use super::Keys;
use super::keys::QUANTUM;
use crate::audit::summary::Objection;
use crate::audit::{Place, Records, Summary, Verdict};
use crate::json::{self, Arena, Hash, Limit, Value};
use crate::policy::{Ending, Policy, reserved};
use crate::store::{Chunk, Turn, files, in_order};
use crate::{Error, Result};

const REFUSAL: [&str; 8] = [
    "refusalRecordId",
    "businessTransactionId",
    "decision",
    "evaluatedIntent",
    "bindingViolations",
    "submittedBy",
    "policyContentHash",
    "createdAt",
];
const TRUST: [&str; 7] =
    ["trustRecordId", "businessTransactionId", "transaction", "authorization", "overrides", "executions", "createdAt"];
const UNSIGNED_IN_3: [&str; 4] = ["signature", "signatures", "verifications", "receipts"];

/// Policy files by content hash. One that doesn't load here is kept with the reason.
#[derive(Default)]
pub struct Policies(HashMap<Hash, Result<Policy>>);

impl Policies {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let read = |path: PathBuf| {
            let hash = Hash::of(files::read_json(&path, Limit::POLICY, &Arena::new())?);
            Ok((hash, files::read_policy(&path)))
        };
        files::some_policy_files(paths)?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }
}

/// With no `policies`, only hashes and signatures are checked.
pub fn replay(mut records: Records, keys: &Keys, policies: Option<&Policies>, pins: &[Hash]) -> Result<Summary> {
    let names = &records.names.clone();
    let worker = |chunk: &Chunk, turn: &Turn<'_, Summary>| {
        let check = |(line, text): (u64, Result<&[u8]>)| {
            let arena = Arena::new();
            let record = text.and_then(|text| Ok(json::parse(text, Limit::RECORD, &arena)?)).and_then(recognise);
            let pin = record.as_ref().ok().and_then(|record| record.text(hashed(*record).1)?.parse::<Hash>().ok());
            (
                line,
                pin,
                record.is_ok(),
                record.map_err(|error| (Verdict::Unverifiable, error)).and_then(|it| check(it, keys, policies)),
            )
        };
        let checked: Vec<_> = chunk.lines().map(check).collect();
        turn.take(|summary| {
            for (line, pin, is_legible, result) in checked {
                summary.unmatched_pins.retain(|it| result.is_err() || Some(*it) != pin);
                summary.legible += u64::from(is_legible);
                summary.count(Place { file: &names[chunk.source], line, seq: Some(summary.records + 1) }, result);
            }
            Ok(())
        })
    };
    let summary = Summary { unmatched_pins: pins.to_vec(), ..Summary::default() };
    let mut summary = in_order(&mut records, summary, 0, || worker)?.if_any()?;
    summary
        .caveats
        .extend(policies.is_none().then(|| "Only hashes and signatures were checked: no rule was run.".into()));
    summary.caveats.extend([
        "Parmana's state checks can't be repeated offline: whether an approval was valid and unspent, whether the policy was \
         bound and in effect, what a signal source answered, and the caller's authority."
            .into(),
        "Parmana's records form no chain, so nothing shows whether some were left out.".into(),
    ]);
    Ok(summary)
}

fn recognise(record: Value<'_>) -> Result<Value<'_>> {
    let is_known = ["refusalRecordId", "refusalRecordHash", "trustRecordId", "trustRecordHash"]
        .iter()
        .any(|it| record.get(it).is_some());
    is_known
        .then_some(record)
        .ok_or_else(|| Error::input("this is not a Parmana record").with_help("Countersign's own need no `--trust`"))
}

fn is_refusal(record: Value<'_>) -> bool {
    record.get("refusalRecordHash").is_some()
}

/// The members that a record's hash covers, and the one that holds it.
fn hashed(record: Value<'_>) -> (&'static [&'static str], &'static str) {
    if is_refusal(record) { (&REFUSAL, "refusalRecordHash") } else { (&TRUST, "trustRecordHash") }
}

fn check(record: Value<'_>, keys: &Keys, policies: Option<&Policies>) -> Result<(), Objection> {
    let is_refusal = is_refusal(record);
    authenticate(record, is_refusal, keys).map_err(|(verdict, error)| match verdict == Verdict::Tampered && has_integer_key(record) {
        true => (verdict, error.with_help("it has integer-like keys, which Parmana's server sorts differently from RFC 8785; that may be the cause")),
        false => (verdict, error),
    })?;
    let Some(policies) = policies else { return Ok(()) };
    let (decision, hash) = match is_refusal {
        true => (record.get("decision"), record.text("policyContentHash")),
        false => (
            record.get("executions").and_then(|it| it.items().first()?.get("decision")),
            record.get("transaction").and_then(|it| it.get("policy")?.text("contentHash")),
        ),
    };
    let unverifiable = |error: Error| (Verdict::Unverifiable, error);
    let decision = decision.ok_or_else(|| unverifiable(Error::input("it holds no decision")))?;
    let policy = hash.and_then(|hash| policies.0.get(&hash.parse().ok()?)).ok_or_else(|| {
        let error = Error::input(format!("no policy at hand has its content hash, `{}`", hash.unwrap_or("none")));
        unverifiable(error.with_help("pass `--policy PATH`, or `--signatures-only`"))
    })?;
    rerun(decision, record.get("evaluatedIntent"), policy.as_ref().map_err(|error| unverifiable(error.clone()))?)
}

fn authenticate(record: Value<'_>, is_refusal: bool, keys: &Keys) -> Result<(), Objection> {
    let tampered = |why: &str| Err((Verdict::Tampered, Error::refused(why)));
    let (fields, hash) = hashed(record);
    let (core, at) = (record.canonical_keeping(|key| fields.contains(&key)), record.text("createdAt"));
    if record.text(hash) != Some(&Hash::of_bytes(&core).to_string()) {
        return tampered(&format!("it has been altered: it doesn't match its `{hash}`"));
    }

    let several = record.get("signatures").filter(|_| !is_refusal).map(Value::items).unwrap_or_default();
    let version = record.get("schemaVersion").filter(|_| !is_refusal).unwrap_or(Value::Number(2.0));
    let (least, message) = match version.as_number() {
        Some(3.0) => (1, record.canonical_keeping(|key| !UNSIGNED_IN_3.contains(&key))),
        Some(1.0 | 2.0) if several.is_empty() => (0, String::new()),
        Some(2.0) => (
            2,
            record
                .with("schemaVersion", version, &Arena::new())
                .canonical_keeping(|key| key == "schemaVersion" || TRUST.contains(&key)),
        ),
        _ => return Err((Verdict::Unverifiable, Error::input(format!("its schema version, {version}, is unknown")))),
    };
    let mut signers: Vec<_> = several.iter().map(|it| (it.text("algorithm"), it.text("keyId"))).collect();
    signers.sort_unstable();
    signers.dedup();
    if signers.len() < least {
        return tampered(&format!("its schema version needs at least {least} different `signatures`"));
    }
    several.iter().try_for_each(|signature| keys.check(*signature, "signature", &message, at))?;
    let single = record.get("signature").filter(|signature| *signature != Value::Null);
    if single.is_some() || least != 1 {
        keys.check(single.unwrap_or(Value::Null), "value", &core, at)?;
    }
    if keys.has_quantum()
        && !several.iter().chain(&single).any(|signature| signature.text("algorithm") == Some(QUANTUM))
    {
        return tampered("the trusted keys include an ML-DSA key, and it has no such signature");
    }
    Ok(())
}

fn rerun(decision: Value<'_>, intent: Option<Value<'_>>, policy: &Policy) -> Result<(), Objection> {
    let (signals, rule) =
        (decision.get("signals").unwrap_or(Value::EMPTY_OBJECT), decision.text("matchedRuleId").unwrap_or_default());
    let unverifiable = |why: String| Err((Verdict::Unverifiable, Error::input(why)));
    if let Some(signal) = policy.signals.iter().find(|signal| signal.is_read && signals.get(&signal.name).is_none()) {
        return unverifiable(format!("it omits the signal `{}`, which the rules read", signal.name));
    }
    let ending: Ending = policy.evaluate(signals, &Arena::new());
    let (approved, approves) = (decision.text("outcome") == Some("APPROVED"), ending.approves(policy));
    let agrees = match rule {
        reserved::APPROVAL => !approved && approves,
        reserved::INTENT if !approved => policy.signals.iter().any(|it| {
            it.bound_to().zip(intent).is_some_and(|(path, intent)| path.find(intent) != signals.get(&it.name))
        }),
        _ if !approved
            && rule != ending.rule_id(policy)
            && decision.get("evaluatedRules") == Some(Value::Number(0.0))
            && rule != reserved::TYPE =>
        {
            return unverifiable(format!("it was refused by `{rule}`, a check that can't be repeated offline"));
        }
        _ => approved == approves && rule == ending.rule_id(policy),
    };
    let again = if approves { "APPROVED" } else { "REJECTED" };
    let differs = || {
        format!(
            "it says {} by `{rule}`, but the rules give {again} by `{}`",
            decision.text("outcome").unwrap_or_default(),
            ending.rule_id(policy)
        )
    };
    if agrees { Ok(()) } else { Err((Verdict::Differs, Error::refused(differs()))) }
}

fn has_integer_key(value: Value<'_>) -> bool {
    value.items().iter().any(|item| has_integer_key(*item))
        || value.members().iter().any(|(key, member)| key.parse::<u32>().is_ok() || has_integer_key(*member))
}
