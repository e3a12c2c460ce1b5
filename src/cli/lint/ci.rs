//! Findings as code scanning and GitHub Actions take them.

use std::path::Path;

use countersign::lint::{Finding, explanations};
use countersign::text::visible;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn sarif(findings: &[&Finding]) -> Value {
    let rule = |(severity, it): (_, &countersign::lint::Explanation)| {
        json!({
            "id": it.code,
            "shortDescription": {"text": it.finds},
            "fullDescription": {"text": it.why},
            "help": {"text": it.why, "markdown": it.markdown()},
            "defaultConfiguration": {"level": severity},
        })
    };
    let result = |finding: &&Finding| {
        json!({
            "ruleId": finding.code,
            "level": finding.severity,
            // In a SARIF message, brackets make links and braces make placeholders.
            "message": {"text": message(finding).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": utf8_percent_encode(&in_repository(&finding.file), NOT_IN_A_PATH).to_string()},
                "region": {"startLine": finding.line, "startColumn": finding.column},
            }}],
        })
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "countersign", "version": env!("CARGO_PKG_VERSION"), "rules": explanations().map(rule).collect::<Vec<_>>()}},
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

/// One workflow command for each finding, escaped so that no text can begin another.
pub fn github(findings: &[&Finding]) -> String {
    let command = |finding: &&Finding| {
        let file = visible(&in_repository(&finding.file)).replace('%', "%25").replace(':', "%3A").replace(',', "%2C");
        let Finding { severity, line, column, code, .. } = finding;
        format!(
            "::{severity} file={file},line={line},col={column},title={code}::{}\n",
            message(finding).replace('%', "%25")
        )
    };
    findings.iter().map(command).collect()
}

fn message(finding: &Finding) -> String {
    let witness = finding.witness.as_ref().map(|witness| format!(" (approved anyway: {witness})")).unwrap_or_default();
    visible(&format!("{}{witness}; {}", finding.message, finding.help)).into_owned()
}

/// From the root of the git repository that the file is in, or else from the current folder.
fn in_repository(file: &str) -> String {
    let relative = || {
        let (path, here) = (Path::new(file).canonicalize().ok()?, Path::new(".").canonicalize().ok()?);
        let root = path.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
        Some(path.strip_prefix(root).ok()?.to_string_lossy().into_owned())
    };
    relative().unwrap_or_else(|| file.trim_start_matches('/').to_owned())
}
