use std::io::Write;

use countersign::audit::{CSV_COLUMNS, Filter, Records, Row, export};
use countersign::decision::{Outcome as Decided, Record};
use countersign::gate::{Answer, find_decision, ledgers_of};
use countersign::governance::TrustedState;
use countersign::store::{self, Home};
use countersign::time::{Duration, Time};
use countersign::{Error, Result};

use super::Outcome;
use super::common::{Format, Global, short};
use super::output::{Page, Stdout, is_pipe_closed};

/// A table's columns are as wide as its widest cells, so a long list is shown as several.
const ROWS_PER_TABLE: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// Only this decision, with its release
    decision_id: Option<String>,
    #[arg(long, value_parser = ["APPROVED", "REJECTED"], ignore_case = true)]
    outcome: Option<String>,
    /// Only decisions on this action
    #[arg(long)]
    capability: Option<String>,
    /// Only approvals that this person signed
    #[arg(long, value_name = "PERSON")]
    approver: Option<String>,
    /// Only decisions with this businessTransactionId
    #[arg(long, value_name = "ID")]
    transaction: Option<String>,
    /// From this time on: 2027-01-02T09:30:00Z, 2027-01-02 (its start, in UTC) or 24h (ago)
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Time>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let state = global.state_dir()?.load()?;
        let records = from_ledgers(&state, self.decision_id.as_deref())?;
        let outcome = self
            .outcome
            .map(|it| if it.eq_ignore_ascii_case("approved") { Decided::Approved } else { Decided::Rejected });
        let Self { capability, approver, transaction, since, until, .. } = self;
        let filter = Filter { outcome, capability, approver, transaction, since, until };
        let done = match global.format {
            Format::Json => export(records, &filter, |_, line| Some([line, b"\n"].concat()), &mut write_lines),
            Format::Csv => write(&csv_line(CSV_COLUMNS)).and_then(|()| {
                let line = |record: &Record<'_>, _: &[u8]| {
                    Row::of(record, &state).map(|row| csv_line(row.for_spreadsheet().0))
                };
                export(records, &filter, line, &mut write_lines)
            }),
            _ => tables(records, &filter, &state),
        };
        done.or_else(|error| if is_pipe_closed() { Ok(()) } else { Err(error) })?;
        Ok(Answer::Yes)
    }
}

/// Every record on this machine, or those of one decision.
pub fn from_ledgers(state: &TrustedState, decision_id: Option<&str>) -> Result<Records> {
    let mut ledgers = ledgers_of(state, &Home::of_user()?)?;
    match decision_id {
        Some(id) => Ok(Records::of_texts("the ledger", find_decision(&mut ledgers, id)?)),
        None => Records::of_ledgers(ledgers),
    }
}

fn tables(records: Records, filter: &Filter, state: &TrustedState) -> Result<()> {
    let cells = |record: &Record<'_>, _: &[u8]| {
        let header = record.header;
        let (seq, id, at) =
            (header.seq.to_string(), short(header.decision_id).into(), header.evaluated_at.formatted("%F %T"));
        let Some(row) = Row::of(record, state) else {
            let what = format!("{} {}", header.kind, record.text("status"));
            return Some([
                seq,
                id,
                at,
                what,
                String::new(),
                record.text("audience").into(),
                String::new(),
                String::new(),
            ]);
        };
        let [outcome, action, rule, approvers] =
            ["outcome", "capability", "matchedRuleId", "approvers"].map(|column| row.get(column).into());
        Some([seq, id, at, outcome, action, format!("{} {}", row.get("resource"), row.get("value")), rule, approvers])
    };
    let show = |rows: &mut Vec<[String; 8]>| {
        let mut page = Page::default();
        page.table(["#", "Decision", "Time (UTC)", "Outcome", "Action", "For", "Rule", "Signed by"], rows.drain(..));
        page.print().ok().filter(|()| !is_pipe_closed()).ok_or_else(|| Error::unusable("the records can't be written"))
    };
    let (mut rows, mut total) = (Vec::new(), 0);
    export(records, filter, cells, &mut |more| {
        total += more.len();
        rows.extend(more);
        if rows.len() >= ROWS_PER_TABLE { show(&mut rows) } else { Ok(()) }
    })?;
    match total {
        0 => write(b"No records.\n"),
        _ if rows.is_empty() => Ok(()),
        _ => show(&mut rows),
    }
}

/// Every cell is quoted, so that a spreadsheet which splits on `;` can't find a formula inside one.
fn csv_line(cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).buffer_capacity(512).from_writer(Vec::new());
    // Writing to memory can't fail.
    _ = writer.write_record(cells);
    writer.into_inner().unwrap_or_default()
}

fn write(bytes: &[u8]) -> Result<()> {
    Stdout.write_all(bytes).map_err(|error| Error::unusable(format!("the records can't be written: {error}")))
}

fn moment(text: &str) -> Result<Time, &'static str> {
    let ago = text.parse::<Duration>().map(|duration| store::now() - duration);
    let time = ago.or_else(|_| text.parse()).or_else(|_| format!("{text}T00:00:00Z").parse());
    time.map_err(|_: Error| "write a time such as `2027-01-02T09:30:00Z`, a date such as `2027-01-02`, or a duration such as `24h`")
}

fn write_lines(lines: Vec<Vec<u8>>) -> Result<()> {
    write(&lines.concat())
}
