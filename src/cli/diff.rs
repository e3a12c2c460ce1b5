use std::path::PathBuf;

use countersign::analysis::{Verdict, diff};
use countersign::store::files;

use super::common::Global;
use super::{Outcome, show};

#[derive(clap::Args)]
pub struct Args {
    /// The policy as it was
    old: PathBuf,
    /// The policy as it would be
    new: PathBuf,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let (old, new) = (files::read_policy(&self.old)?, files::read_policy(&self.new)?);
        let diff = diff(&old, &new);
        let (from, to) = if old.title() == new.title() {
            (files::name(&self.old).into(), files::name(&self.new).into())
        } else {
            (old.title(), new.title())
        };
        global.show(&diff, |page| show::diff(page, &from, &to, &diff))?;
        Ok(matches!(diff.verdict, Verdict::Equivalent | Verdict::Stricter).into())
    }
}
