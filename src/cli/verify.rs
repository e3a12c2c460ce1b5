use std::path::PathBuf;

use countersign::audit::parmana::{Keys, verify_log};
use countersign::audit::{FileStatus, Verification, verify};
use countersign::text::count;
use countersign::{ErrorKind, Result};

use super::Outcome;
use super::common::{Format, Global, Pins};
use super::output::{BAD, DIM, GOOD, Page, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or folders of them [default: policies/ beside the state]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pins: Pins,
    /// Pass a file that has been proposed and not yet approved
    #[arg(long)]
    allow_pending: bool,
    /// Check against a Parmana server's policy approval log instead of the state
    #[arg(long, value_name = "FILE", requires_all = ["trust", "paths"])]
    parmana_log: Option<PathBuf>,
    /// That server's public keys
    #[arg(long, value_name = "KEYS", requires = "parmana_log")]
    trust: Option<PathBuf>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let verification = match self.check(global) {
            // For this command alone, a log that doesn't verify is the answer.
            Err(error) if error.kind() == ErrorKind::BrokenLog => {
                if global.format == Format::Json {
                    print_json(&serde_json::json!({"error": error.in_full(), "pinned": false, "files": []}))?;
                }
                return Err(error.into_kind(ErrorKind::Refused).into());
            }
            other => other?,
        };
        global.show(&verification, |page| render(page, &verification, self.allow_pending))?;
        Ok(verification.passes(self.allow_pending).into())
    }

    fn check(&self, global: &Global) -> Result<Verification> {
        if let Some((log, keys)) = self.parmana_log.as_ref().zip(self.trust.as_ref()) {
            return verify_log(log, &Keys::read(keys)?, &self.paths, &self.pins.pin);
        }
        let dir = global.state_dir()?;
        verify(&dir, &dir.load()?, &self.paths, &self.pins.pin)
    }
}

fn render(page: &mut Page, verification: &Verification, allow_pending: bool) {
    for file in &verification.files {
        let detail = match file.status {
            FileStatus::Modified if !file.fields.is_empty() => {
                format!(": differs from what was approved in {}", file.fields.join(", "))
            }
            FileStatus::Missing => ": this version is in effect, and has no file".into(),
            _ => file.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default(),
        };
        let style = if file.status.passes(allow_pending) { GOOD } else { BAD };
        page.labelled(style, format!("{:10}", file.status.to_string()), format!("{}{detail}", file.file));
    }
    for pin in &verification.unmatched_pins {
        page.labelled(BAD, "not pinned:", format!("the log has no line {pin}: it was shortened or replaced"));
    }
    page.gap();
    let failed = verification.files.iter().filter(|file| !file.status.passes(allow_pending)).count();
    let (style, verdict) = if verification.passes(allow_pending) { (GOOD, "verified:") } else { (BAD, "failed:") };
    let (lines, files) = (count(verification.lines, "line"), count(verification.files.len(), "file"));
    page.labelled(style, verdict, format!("the log's signatures and chain hold ({lines}); {failed} of {files} failed"));
    page.fields(
        [("root", verification.root), ("head", verification.head)]
            .into_iter()
            .filter_map(|(name, hash)| Some((name, hash?))),
    );
    page.styled(
        DIM,
        match verification.lines_after_pin {
            None => {
                "This can't prove that the log is yours, or that no line was cut from its end; `--pin HASH` can.".into()
            }
            Some(after) => format!(
                "The pin has {} after it, and can't prove that none was cut from there on.",
                count(after, "line")
            ),
        },
    );
}
