use countersign::Result;
use countersign::decision::Record;
use countersign::gate::{Answer, Observer};
use countersign::json::{Arena, Value};
use countersign::store::Home;
use countersign::text::list;

use super::Outcome;
use super::common::{Global, short};

pub fn run(global: &Global) -> Outcome {
    let (texts, arena) = (waiting(global)?, Arena::new());
    let records: Vec<_> = texts.iter().map(|text| Record::parse(text.as_bytes(), &arena)).collect::<Result<_>>()?;
    let entries: Vec<_> = records.iter().map(|record| entry(record, &arena)).collect::<Result<_>>()?;
    global.show(&entries, |page| {
        let Some(first) = records.first() else { return page.line("Nothing waits for a signature.") };
        page.table(["Decision", "Asked (UTC)", "Action", "Needs"], records.iter().map(row));
        page.next(format!("sign {}", short(first.header.decision_id)));
    })?;
    Ok(Answer::Yes)
}

pub fn waiting(global: &Global) -> Result<Vec<String>> {
    Observer::new(Some((&global.state_dir()?, &Home::of_user()?))).pending()
}

pub fn row(record: &Record<'_>) -> [String; 4] {
    let needs = record.needs().unwrap_or_default();
    let action = needs.first().map_or("", |demand| demand.capability);
    let needs = list(needs.iter().map(|demand| format!("{} for {}", demand.signal, demand.in_words())), "and");
    [short(record.header.decision_id).into(), record.header.evaluated_at.formatted("%F %R"), action.into(), needs]
}

fn entry<'a>(record: &Record<'a>, arena: &'a Arena) -> Result<Value<'a>> {
    let own = ["decisionId", "evaluatedAt", "needs", "policy", "reason"].map(|name| (name, record.whole.get(name)));
    Ok(Value::object(own, arena).with("intent", record.request()?.intent, arena))
}
