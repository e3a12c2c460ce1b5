//! An approval between the question and the signature, and where it then goes.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use countersign::Result;
use countersign::approval::{Issuer, Payload};
use countersign::decision::Offer;
use countersign::gate::Answer;
use countersign::governance::Signatory;
use countersign::json::{Arena, Value};
use countersign::signing::Signer;
use countersign::store::{self, files};
use countersign::time::{Duration, Time};

use super::screen;
use crate::cli::Outcome;
use crate::cli::common::short;
use crate::cli::output::{GOOD, Page, print_json, typed};

/// Holds nothing of the ledger, which is not kept open while a person reads.
pub struct Draft<'a> {
    payload: Value<'a>,
    pub terms: String,
    /// `SIGNAL=`, if `decide` may need to be told.
    signal: String,
    needs_others: bool,
}

impl<'a> Draft<'a> {
    pub fn new(offer: Offer<'_>, who: &Signatory, now: Time, ttl: Duration, arena: &'a Arena) -> Result<Self> {
        let terms = screen::terms(&offer, &who.person, now, ttl);
        let Offer { demand, scope, constraints, policy, .. } = offer;
        let has_several = policy.map_or(demand.artifact.is_some(), |policy| policy.approvals().count() > 1);
        let signal =
            if has_several && !demand.signal.is_empty() { format!("{}=", demand.signal) } else { String::new() };
        let payload = Payload {
            version: 1,
            approval_id: &store::new_id(),
            issuer: Issuer { approver_id: &who.person, key_id: &who.key_id },
            issued_at: now,
            expires_at: now + ttl,
            capability: demand.capability,
            resource_id: &demand.resource_id,
            scope,
            nonce: &store::new_id(),
            constraints,
        };
        let needs_others = demand.quorum.is_some_and(|people| people > 1);
        Ok(Self { payload: Value::of(&payload, arena)?, terms, signal, needs_others })
    }

    /// With no `out`, it goes to a new file on a terminal, and otherwise to standard output.
    pub fn sign(&self, signer: &dyn Signer, out: Option<&Path>) -> Outcome {
        let payload: Payload<'_> = self.payload.to()?;
        let approval = payload.sign(signer)?;
        let default = PathBuf::from(format!("approval-{}.json", short(payload.approval_id)));
        let mut page = Page::default();
        page.labelled(GOOD, "Signed", format!("{}.", self.terms));
        match out.or(std::io::stdout().is_terminal().then_some(&default)).filter(|path| !files::is_dash(path)) {
            None => print_json(&approval)?,
            Some(path) => {
                files::write_new(path, &format!("{approval:#}\n"))?;
                page.line(format!("The approval is in {}. Give it to the agent.", path.display()));
                page.next(format!(
                    "decide {} --approval {}{}",
                    payload.constraints.refusal.map_or("REQUEST", short),
                    typed(format!("{}{}", self.signal, path.display()).as_ref()),
                    if self.needs_others { "   (with an --approval for each other signer)" } else { "" }
                ));
            }
        }
        page.eprint();
        Ok(Answer::Yes)
    }
}
