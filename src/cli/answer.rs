//! `approve` and `reject`.

use std::sync::Arc;

use countersign::gate::Answer;
use countersign::governance::{Review, Standing, StepUp, vet};
use countersign::policy::Action;
use countersign::signing::Strict;
use countersign::text::count;

use super::common::{Global, KeyArgs, check_whole_id, written_reason};
use super::output::{GOOD, Page};
use super::{Outcome, changes, prompt, show};

#[derive(clap::Args)]
pub struct Args {
    /// The change's id, or without --yes enough of its beginning
    id: String,
    #[command(flatten)]
    key: KeyArgs,
    /// Don't ask; what is signed is still shown
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct Rejection {
    #[command(flatten)]
    answer: Args,
    /// Why, for the maker and the log
    #[arg(long, value_name = "TEXT", value_parser = written_reason)]
    reason: String,
}

impl Rejection {
    pub fn run(self, global: &Global) -> Outcome {
        self.answer.run(global, Some(self.reason))
    }
}

impl Args {
    /// With a `reason`, rejects.
    pub fn run(self, global: &Global, reason: Option<String>) -> Outcome {
        let (action, dir) = (if reason.is_some() { Action::Reject } else { Action::Approve }, global.state_dir()?);
        let state = dir.load()?;
        let proposal = Arc::new(dir.find_proposal(&self.id)?);
        check_whole_id(&self.id, &proposal.id.to_string(), self.yes)?;
        state.authenticate(&proposal, &Strict)?;
        let signer = self.key.open(Some(&state))?.signer;
        let checker = state.admin_with(&signer.public_key())?;
        state.check_answer(&proposal, action, &checker)?;

        // Even a policy that doesn't load can be rejected.
        let review = if action == Action::Approve { state.review(&proposal)? } else { Review::default() };
        let mut page = Page::default();
        _ = show::proposal(&mut page, &proposal, &review);
        page.eprint();
        if let Ok(Some(policy)) = proposal.policy() {
            vet(&state, policy, &review.findings)?;
        }
        if !self.yes {
            prompt::confirm(&format!("Sign as {} to {action} this change?", checker.person))?;
        }

        let state =
            dir.append(&state, StepUp { change_id: proposal.id, action, checker, reason }, proposal.clone(), &*signer)?;
        let mut value = changes::entry(&proposal, &state);
        value["head"] = state.head().hash.to_string().into();
        global.show(&value, |page| {
            let missing = state.checkers().saturating_sub(state.counted_approvers(proposal.id).len());
            match state.standing(&proposal).0 {
                Standing::Approved => page.labelled(GOOD, "Approved:", format!("{}.", proposal.change.summary())),
                Standing::Rejected => page.labelled(GOOD, "Rejected:", format!("{}.", proposal.change.summary())),
                _ => page.labelled(GOOD, "Signed.", format!("It needs {} still.", count(missing, "more checker"))),
            }
            page.line(format!(
                "Commit {} and get it to the gate, which acts on it as soon as it has it.",
                dir.log_path().display()
            ));
        })?;
        Ok(Answer::Yes)
    }
}
