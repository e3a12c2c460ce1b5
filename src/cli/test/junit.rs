//! Test results as JUnit XML. A mutant that survived is a failed case.

use countersign::text::visible;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::json;

use super::Run;

const TEMPLATE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="countersign" tests="{{ suites | map(attribute='cases') | map('length') | sum }}" failures="{{ suites | map(attribute='failures') | sum }}">
{%- for suite in suites %}
  <testsuite name="{{ suite.file }}" tests="{{ suite.cases | length }}" failures="{{ suite.failures }}">
  {%- for name, failure in suite.cases %}
    <testcase classname="{{ suite.file }}" name="{{ name }}">{% if failure %}<failure message="{{ failure }}"/>{% endif %}</testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
"#;

pub fn render(runs: &[Run]) -> anyhow::Result<String> {
    let suite = |run: &Run| {
        let survivors = run.survived.iter().map(|it| (it.mutation.as_str(), Some("no case notices this change")));
        let cases = run.result.cases.iter().map(|(name, failure)| (name.as_str(), failure.as_deref())).chain(survivors);
        let cases: Vec<_> = cases.map(|(name, failure)| (visible(name), failure.map(visible))).collect();
        json!({"file": visible(&run.file), "failures": cases.iter().filter(|(_, failure)| failure.is_some()).count(), "cases": cases})
    };
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    Ok(environment.render_str(TEMPLATE, Serde(&json!({"suites": runs.iter().map(suite).collect::<Vec<_>>()})))? + "\n")
}
