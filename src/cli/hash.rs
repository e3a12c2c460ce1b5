use std::path::PathBuf;

use countersign::gate::Answer;
use countersign::json::{Arena, Hash, Limit};
use countersign::store::files;

use super::Outcome;
use super::common::Global;

#[derive(clap::Args)]
pub struct Args {
    /// A JSON file, or - for standard input
    file: PathBuf,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let hash = Hash::of(files::read_json(&self.file, Limit::POLICY, &Arena::new())?);
        global
            .show(&serde_json::json!({"file": files::name(&self.file), "contentHash": hash}), |page| page.line(hash))?;
        Ok(Answer::Yes)
    }
}
