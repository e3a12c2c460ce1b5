use countersign::gate::{Gate, Settings, notify};
use countersign::store::Home;

use super::Outcome;
use super::common::Global;
use super::output::BAD;

pub fn run(global: &Global) -> Outcome {
    let gate = Gate::open(&global.state_dir()?, &Home::of_user()?, Vec::new())?;
    let report = notify(&gate, &Settings::from_environment())?;
    global.show(&report, |page| {
        report.errors.iter().for_each(|error| page.labelled(BAD, "failed:", error));
        page.line(format!(
            "{} delivered, {} failed, {} held back by the hourly limit",
            report.delivered, report.failed, report.held
        ));
    })?;
    Ok((report.failed == 0).into())
}
