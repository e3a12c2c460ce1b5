use countersign::gate::Gate;
use countersign::store::Home;

use super::common::Global;
use super::{Outcome, show};

#[derive(clap::Args)]
pub struct Args {
    /// An approved decision's id, or enough of its beginning
    decision_id: String,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let released = Gate::open(&global.state_dir()?, &Home::of_user()?, Vec::new())?.release(&self.decision_id)?;
        global.show(&released, |page| show::released(page, &released))?;
        Ok(released.answer())
    }
}
