use countersign::gate::Answer;
use countersign::governance::{Proposal, Standing, TrustedState};
use countersign::store::StateDir;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::common::{Global, short};
use super::output::{BOLD, Page, warn};
use super::{Outcome, show};

#[derive(clap::Args)]
pub struct Args {
    /// A change's id, or enough of its beginning
    id: Option<String>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let dir = global.state_dir()?;
        let state = dir.load()?;
        let Some(id) = &self.id else { return list(&dir, &state, global) };
        let proposal = dir.find_proposal(id)?;
        let (review, mut value, mut page) = (state.review(&proposal)?, entry(&proposal, &state), Page::default());
        (value["change"], value["review"]) = (json!(proposal.change), json!(review));
        show::proposal(&mut page, &proposal, &review)?;
        let (standing, why) = state.standing(&proposal);
        page.labelled(
            BOLD,
            "Status:",
            why.map_or(standing.to_string(), |why| format!("{standing}: {}", why.in_full())),
        );
        if standing == Standing::Pending {
            page.next(format!("approve {}", short(&proposal.id.to_string())));
        }
        global.show(&value, |shown| *shown = page).map(|()| Answer::Yes)
    }
}

/// One proposal that can't be read doesn't hide the others.
fn list(dir: &StateDir, state: &TrustedState, global: &Global) -> Outcome {
    let read = |id| match state.progress(id) {
        Some(progress) => Some(entry(&progress.proposal, state)),
        None => dir.proposal(id).inspect_err(|error| warn(error)).ok().map(|proposal| entry(&proposal, state)),
    };
    let mut entries: Vec<Value> = dir.change_ids()?.into_par_iter().filter_map(read).collect();
    let text = |entry: &Value, field: &str| entry[field].as_str().unwrap_or_default().to_owned();
    entries.sort_by_cached_key(|entry| text(entry, "proposedAt"));
    global.show(&entries, |page| {
        if entries.is_empty() {
            return page.line("Nothing has been proposed.");
        }
        let row = |it: &Value| {
            [
                short(&text(it, "id")).into(),
                text(it, "status"),
                text(&it["maker"], "person"),
                text(it, "summary"),
                text(it, "reason"),
            ]
        };
        page.table(["Change", "Status", "Maker", "What", "Reason"], entries.iter().map(row));
        if let Some(open) = entries.iter().find(|entry| entry["status"] == "pending") {
            page.next(format!("changes {}", short(&text(open, "id"))));
        }
    })?;
    Ok(Answer::Yes)
}

pub fn entry(proposal: &Proposal, state: &TrustedState) -> Value {
    let (standing, why) = state.standing(proposal);
    json!({
        "id": proposal.id, "status": standing, "summary": proposal.change.summary(), "maker": proposal.maker,
        "proposedAt": proposal.proposed_at, "reason": proposal.reason, "problem": why.map(|why| why.to_string()),
        "approvedBy": state.progress(proposal.id).map(|progress| progress.approvers.as_slice()).unwrap_or_default(),
    })
}
