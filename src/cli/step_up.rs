use countersign::approval::{MAX_STEP_UP, ParmanaStepUp};
use countersign::gate::Answer;
use countersign::policy::Action;
use countersign::store;
use countersign::time::Duration;

use super::Outcome;
use super::common::KeyArgs;
use super::output::print_json;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    key: KeyArgs,
    /// The id under which the server knows the key
    #[arg(long, value_name = "ID")]
    key_id: String,
    /// The server's id for the change
    #[arg(long, value_name = "ID")]
    pending_policy_change_id: String,
    #[arg(long, value_parser = ["approve", "reject"])]
    action: String,
    /// 120 at most
    #[arg(long, value_name = "N", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..=MAX_STEP_UP.0 / 1000))]
    ttl_seconds: u32,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (key, now) = (self.key.open(None)?, store::now());
        let step_up = ParmanaStepUp {
            nonce: &store::new_id(),
            pending_policy_change_id: &self.pending_policy_change_id,
            action: if self.action == "approve" { Action::Approve } else { Action::Reject },
            authorized_at: now,
            expires_at: now + Duration::seconds(self.ttl_seconds),
        };
        print_json(&step_up.sign(&*key.signer, &self.key_id)?).map(|()| Answer::Yes)
    }
}
