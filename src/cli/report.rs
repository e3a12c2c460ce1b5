use std::path::PathBuf;

use countersign::audit::Statistics;
use countersign::store::{self, files};

use super::common::Global;
use super::{Outcome, replay};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: replay::Input,
    /// The new page
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        files::check_vacant(&self.out)?;
        let (state, mut statistics) = (global.state_dir()?.load()?, Statistics::default());
        let (summary, sources) = self.input.replay(&state, None, &mut |replayed| statistics.hear(replayed))?;
        files::write_new(&self.out, &statistics.page(&summary, &state, &sources, store::now())?)?;
        global.show(&summary, |page| {
            replay::render(page, &summary);
            page.gap();
            page.line(format!("The report is in {}.", self.out.display()));
        })?;
        replay::conclude(summary)
    }
}
