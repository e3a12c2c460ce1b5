use std::path::PathBuf;

use countersign::Error;
use countersign::decision::{Record, Request};
use countersign::gate::{Courier, Gate, Released, Settings, decide_stream};
use countersign::json::{Arena, Limit};
use countersign::store::{Home, Lines};

use super::common::{Attach, Format, Global, as_decision_id, short};
use super::output::{Page, Stdout, print_text, warn};
use super::{Outcome, complain, eval, show};

#[derive(clap::Args)]
pub struct Args {
    /// The request, - for standard input, or the id of a refusal whose request to submit again
    #[arg(value_name = "REQUEST|DECISION-ID")]
    request: PathBuf,
    #[command(flatten)]
    attach: Attach,
    /// Read JSON Lines, and answer each line with one line of JSON
    #[arg(long)]
    stream: bool,
    /// If it is approved, release it at once
    #[arg(long)]
    release: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let (home, settings) = (Home::of_user()?, Settings::from_environment());
        let gate = Gate::open(&global.state_dir()?, &home, settings.channels())?;
        gate.clock_warning().into_iter().for_each(warn);
        let courier = Courier::start(&gate, &home, &settings);
        let answer = match self.stream {
            true => Lines::open(&self.request, Limit::REQUEST)
                .and_then(|mut lines| decide_stream(&mut lines, &gate, &courier, self.release, &mut Stdout))
                .map_err(Into::into),
            false => self.decide_one(&gate, &courier, global),
        };
        for report in courier.finish().iter().filter(|report| report.failed + report.held > 0) {
            let why = report.errors.iter().map(|error| format!(" ({error})")).collect::<String>();
            warn(format!("not every notice went out{why}; `countersign notify` tries again"));
        }
        answer
    }

    fn decide_one(&self, gate: &Gate, courier: &Courier, global: &Global) -> Outcome {
        let arena = Arena::new();
        let request = match as_decision_id(&self.request) {
            Some(id) => refused_request(gate, id, &arena)?,
            None => eval::read_request(&self.request, &arena)?,
        };
        let decided = gate.decide(request, &self.attach.read(&arena)?, &arena)?;
        let released = (self.release && decided.approved).then(|| gate.release(&decided.id));
        let (answer, json) = if self.release {
            Released::beside(&decided, released.as_ref())
        } else {
            (decided.approved.into(), decided.record.clone())
        };

        let printed = if global.format == Format::Json {
            print_text(&(json + "\n"))
        } else {
            let (record, mut page) = (Record::parse(decided.record.as_bytes(), &arena)?, Page::default());
            show::decision(&mut page, record.whole);
            match &released {
                Some(released) => released.iter().for_each(|released| show::released(&mut page, released)),
                None if decided.approved => page.next(format!("release {}   (within 120 s)", short(&decided.id))),
                None if !record.list("needs").is_empty() => {
                    page.next(format!("sign {}   (run by an approver)", short(&decided.id)))
                }
                None => {}
            }
            page.print()
        };
        courier.announce(&decided);
        if let Some(Err(error)) = released {
            complain(&error.into());
        }
        printed.map(|()| answer)
    }
}

fn refused_request<'a>(gate: &Gate, id: &str, arena: &'a Arena) -> countersign::Result<Request<'a>> {
    let record = Record::parse(arena.alloc_str(&gate.find(id)?[0]).as_bytes(), arena)?;
    if record.is_approval() {
        return Err(Error::refused(format!(
            "the decision `{id}` is an approval, and only a refusal can be submitted again"
        ))
        .with_help(format!("to act on it, run `countersign release {id}`")));
    }
    record.check_hashes()?;
    record.request()
}
