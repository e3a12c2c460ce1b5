use std::path::PathBuf;

use countersign::decision::Request;
use countersign::gate::{DryRun, DryRunOptions, Observer, eval_stream};
use countersign::json::{Arena, Limit, Value};
use countersign::store::{Home, Lines, files};

use super::common::{Attach, Global};
use super::output::{BOLD, DIM, GOOD, PLAIN, Page, Stdout};
use super::{Outcome, show};

#[derive(clap::Args)]
pub struct Args {
    /// The request, or - for standard input
    request: PathBuf,
    /// Use this policy instead of the one in effect; no state is needed
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    attach: Attach,
    /// Take approval and sourced signals as claimed
    #[arg(long)]
    assume_signed: bool,
    /// Show each condition that was tried, with the values that it saw
    #[arg(long)]
    explain: bool,
    /// Read JSON Lines, and answer each line with one line of JSON
    #[arg(long)]
    stream: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let policy = self.policy.as_deref().map(files::read_policy).transpose()?;
        let dir = match &policy {
            Some(_) => global.find_state(),
            None => {
                Some(global.state_dir().map_err(|error| error.with_help("pass `--policy FILE`, or `--state DIR`"))?)
            }
        };
        let home = dir.as_ref().map(|_| Home::of_user()).transpose()?;
        let place = dir.as_ref().zip(home.as_ref());
        let options =
            DryRunOptions { policy: policy.as_ref(), assume_signed: self.assume_signed, explain: self.explain };
        if self.stream {
            return Ok(eval_stream(&mut Lines::open(&self.request, Limit::REQUEST)?, place, options, &mut Stdout)?);
        }

        let arena = Arena::new();
        let request = read_request(&self.request, &arena)?;
        let attachments = self.attach.read(&arena)?;
        Observer::new(place).look(|sight| {
            let request = attachments.attach(request, &sight.context(options, &arena), &arena)?;
            let run = sight.dry_run(&request, options, &arena)?;
            let json = run.to_json(&arena)?;
            Ok(global.show(&json, |page| render(page, &run, json)).map(|()| run.decision.is_approved().into()))
        })?
    }
}

pub fn read_request<'a>(path: &std::path::Path, arena: &'a Arena) -> countersign::Result<Request<'a>> {
    Request::read(files::read_json(path, Limit::REQUEST, arena)?).map_err(|error| error.at(files::name(path)))
}

fn render(page: &mut Page, run: &DryRun<'_>, json: Value<'_>) {
    for rule in run.explanation.iter().flatten() {
        let result = if rule.matched { "matches" } else { "doesn't match" };
        page.styled(if rule.matched { BOLD } else { PLAIN }, format!("{} ({}) {result}", rule.rule, rule.action));
        for test in &rule.conditions {
            let saw = test.saw.map(|value| format!("   (it is {value})")).unwrap_or_default();
            let (style, truth) = if test.holds { (GOOD, "  yes") } else { (DIM, "  no ") };
            page.labelled(style, truth, format!("{}{}{saw}", "  ".repeat(test.depth), test.condition));
        }
    }
    page.gap();
    show::decision(page, json);
    page.gap();
    page.styled(DIM, "This was a dry run: nothing was recorded or spent.");
}
