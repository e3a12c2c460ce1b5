use std::path::PathBuf;

use countersign::audit::parmana::{self, Keys, Policies};
use countersign::audit::{Options, Records, Replayed, Story, Summary, replay};
use countersign::governance::TrustedState;
use countersign::policy::Policy;
use countersign::store::{Home, files};
use countersign::text::count;
use indicatif::ProgressBar;

use super::common::{Global, Pins, as_decision_id, short};
use super::output::{BAD, BOLD, CAUTION, DIM, GOOD, Page};
use super::{Outcome, records};

/// How many of each list a person is shown. JSON has more.
const MAX_SHOWN: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// List the past decisions that this draft of a policy would turn
    #[arg(long, value_name = "POLICY")]
    against: Option<PathBuf>,
    /// The files are a Parmana server's records, and these are its public keys
    #[arg(long, value_name = "KEYS", requires = "sources", conflicts_with_all = ["against", "partial"])]
    trust: Option<PathBuf>,
    /// With --trust: a policy, or a folder in which to find policies by content hash
    #[arg(long, value_name = "PATH", requires = "trust")]
    policy: Vec<PathBuf>,
    /// With --trust: check hashes and signatures, and run no rules
    #[arg(long, requires = "trust")]
    signatures_only: bool,
}

#[derive(clap::Args)]
pub struct Input {
    /// One decision's id, or exports in order [default: this machine's ledger]
    #[arg(value_name = "DECISION-ID|FILE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    pins: Pins,
    /// Allow gaps, taking what depends on the missing records as recorded
    #[arg(long)]
    partial: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let mut story = Story::default();
        let summary = if let Some(keys) = &self.trust {
            let policies = (!self.signatures_only).then(|| Policies::read(&self.policy)).transpose()?;
            let records = Records::of_files(&self.input.sources)?;
            parmana::replay(records, &Keys::read(keys)?, policies.as_ref(), &self.input.pins.pin)?
        } else {
            let state = global.state_dir()?.load()?;
            let draft = self.against.as_deref().map(files::read_policy).transpose()?;
            self.input.replay(&state, draft.as_ref(), &mut |replayed| story.hear(replayed, &state))?.0
        };
        let story = if summary.records == summary.reproduced { story.lines() } else { &[] };
        global.show(&summary, |page| {
            story.iter().for_each(|line| page.line(line));
            page.gap();
            render(page, &summary);
        })?;
        conclude(summary)
    }
}

impl Input {
    /// The result, and the names of what was read.
    pub fn replay(
        &self,
        state: &TrustedState,
        against: Option<&Policy>,
        watcher: &mut (dyn FnMut(&Replayed<'_>) + Send),
    ) -> countersign::Result<(Summary, Vec<String>)> {
        let id = if let [only] = self.sources.as_slice() { as_decision_id(only) } else { None };
        let records = if id.is_some() || self.sources.is_empty() {
            records::from_ledgers(state, id)?
        } else {
            Records::of_files(&self.sources)?
        };
        let (names, home) = (records.names.clone(), Home::of_user().ok());
        let options =
            Options { pins: &self.pins.pin, partial: self.partial || id.is_some(), against, home: home.as_ref() };

        // Drawn only on a terminal, and only once there is something to wait for.
        let style = indicatif::ProgressStyle::with_template(if records.count.is_some() {
            "{wide_bar} {human_pos} of {human_len} records"
        } else {
            "{spinner} {human_pos} records"
        });
        let bar = ProgressBar::new(records.count.unwrap_or(0))
            .with_style(style.unwrap_or_else(|_| indicatif::ProgressStyle::default_bar()));
        let mut done: u64 = 0;
        let summary = replay(records, state, options, &mut |replayed| {
            done += 1;
            if done.is_multiple_of(2048) {
                bar.set_position(done);
            }
            watcher(replayed);
        });
        bar.finish_and_clear();
        Ok((summary?, names))
    }
}

pub fn conclude(summary: Summary) -> Outcome {
    let answer = summary.is_clean().into();
    summary.upgrade.map_or(Ok(answer), |error| Err(error.into()))
}

pub fn render(page: &mut Page, summary: &Summary) {
    let more = |page: &mut Page, total: u64| {
        if total > MAX_SHOWN as u64 {
            page.line(format!("  and {} more", total - MAX_SHOWN as u64));
        }
    };
    for problem in summary.problems.iter().take(MAX_SHOWN) {
        page.labelled(BAD, format!("{}:", problem.verdict), format!("{}: {}", problem.place(), problem.message));
    }
    more(page, summary.records - summary.reproduced);
    summary
        .unmatched_pins
        .iter()
        .for_each(|pin| page.labelled(BAD, "not pinned:", format!("no record or governance line has the hash {pin}")));
    for it in summary.since_revoked.iter().take(MAX_SHOWN) {
        page.labelled(
            CAUTION,
            "revoked since:",
            format!("record {} was approved by {} with {}, which was valid then", it.seq, it.approver_id, it.key_id),
        );
    }
    more(page, summary.since_revoked_count);

    page.gap();
    let Summary { records, reproduced, differs, tampered, unverifiable, .. } = *summary;
    let faults = if reproduced < records {
        format!(" ({differs} differ, {tampered} tampered, {unverifiable} unverifiable)")
    } else if summary.problems.is_empty() {
        String::new()
    } else {
        ", but others are missing".into()
    };
    let (style, verdict) = if summary.is_sound() { (GOOD, "reproduced:") } else { (BAD, "failed:") };
    let extent = summary.extent();
    page.labelled(style, verdict, format!("{reproduced} of {} reproduced{faults}; {extent}", count(records, "record")));
    page.fields(summary.head.map(|head| ("last record", head)));
    summary.caveats.iter().for_each(|caveat| page.styled(DIM, format!("  {caveat}")));

    if let Some((changed, total)) = summary.changed.as_ref().zip(summary.changed_count) {
        page.gap();
        page.styled(BOLD, format!("The draft would turn {}.", count(total, "decision")));
        for it in changed.iter().take(MAX_SHOWN) {
            page.line(format!(
                "  record {} ({}): {} becomes {}, by `{}`",
                it.seq,
                short(&it.decision_id),
                it.from,
                it.to,
                it.matched_rule_id
            ));
        }
        more(page, total);
    }
}
