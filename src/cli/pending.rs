use countersign::Result;
use countersign::decision::{Ask, Record};
use countersign::gate::{Answer, Observer};
use countersign::json::Arena;
use countersign::store::Home;
use countersign::text::list;
use serde_json::json;

use super::Outcome;
use super::common::{Global, short};

pub fn run(global: &Global) -> Outcome {
    let (texts, arena) = (waiting(global)?, Arena::new());
    let records: Vec<Record<'_>> =
        texts.iter().map(|text| Record::parse(text.as_bytes(), &arena)).collect::<Result<_>>()?;
    let entry = |record: &Record<'_>| {
        let (header, field) = (record.header, |name: &str| record.whole.get(name).map(|value| value.to_owned_json()));
        Ok(json!({
            "decisionId": header.decision_id, "evaluatedAt": header.evaluated_at, "intent": record.request()?.intent,
            "needs": field("needs"), "policy": field("policy"), "reason": field("reason"),
        }))
    };
    let rows: Vec<_> = records.iter().map(row).collect::<Result<_>>()?;
    global.show(&records.iter().map(entry).collect::<Result<Vec<_>>>()?, |page| {
        let Some(first) = records.first() else { return page.line("Nothing waits for a signature.") };
        page.table(["Decision", "Asked (UTC)", "Action", "Needs"], rows);
        page.next(format!("sign {}", short(first.header.decision_id)));
    })?;
    Ok(Answer::Yes)
}

pub fn waiting(global: &Global) -> Result<Vec<String>> {
    Observer::new(Some((&global.state_dir()?, &Home::of_user()?))).pending()
}

pub fn row(record: &Record<'_>) -> Result<[String; 4]> {
    let (ask, header) = (Ask::read(record.whole)?, record.header);
    let needs = list(ask.stated.iter().map(|demand| format!("{} for {}", demand.signal, demand.in_words())), "and");
    Ok([short(header.decision_id).into(), header.evaluated_at.formatted("%F %R"), ask.action.into(), needs])
}
