mod ci;

use std::path::{Path, PathBuf};

use countersign::gate::Answer;
use countersign::json::Limit;
use countersign::lint::{Finding, Severity, explanations, lint};
use countersign::store::files;
use countersign::text::{count, did_you_mean};
use countersign::{Error, Result};
use rayon::prelude::*;
use serde_json::json;

use super::common::{Format, Global};
use super::output::{BAD, GOOD, Page, print_json, print_text};
use super::{Outcome, complain, show};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or folders of them
    #[arg(default_value = "policies", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Say what a finding's code means, with a bad and a good example
    #[arg(long, value_name = "CODE")]
    explain: Option<String>,
}

/// A file's findings and, if it has any, its text.
pub struct Linted {
    pub findings: Vec<Finding>,
    pub source: String,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        if let Some(code) = &self.explain {
            return explain(code, global);
        }
        let paths = files::some_policy_files(&self.paths)?;
        let results: Vec<Result<Linted>> = match paths.as_slice() {
            [only] => vec![Linted::read(only)],
            several => several.par_iter().map(|path| Linted::read(path)).collect(),
        };
        let linted: Vec<&Linted> = results.iter().flatten().collect();
        let findings: Vec<&Finding> = linted.iter().flat_map(|file| &file.findings).collect();
        match global.format {
            _ if linted.is_empty() => {}
            Format::Sarif => print_json(&ci::sarif(&findings))?,
            Format::Github => print_text(&ci::github(&findings))?,
            Format::Json => print_json(&json!({"files": linted.len(), "findings": findings}))?,
            _ => summary(&linted, &findings).print()?,
        }
        let unread =
            results.iter().filter_map(|result| result.as_ref().err()).map(|error| complain(&error.clone().into()));
        Ok(unread.fold(findings.is_empty().into(), Answer::max))
    }
}

impl Linted {
    fn read(path: &Path) -> Result<Self> {
        Ok(match files::try_read_text(path, Limit::POLICY)? {
            Err(error) => {
                Self { findings: vec![Finding::unreadable(&files::name(path), &error)], source: String::new() }
            }
            Ok(text) => {
                let findings = lint(&text, Some(path)).1;
                Self { source: if findings.is_empty() { String::new() } else { text }, findings }
            }
        })
    }
}

fn summary(linted: &[&Linted], findings: &[&Finding]) -> Page {
    let mut page = Page::default();
    for file in linted {
        file.findings.iter().for_each(|finding| show::finding(&mut page, finding, &file.source));
    }
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let (files, warnings) = (count(linted.len(), "policy"), count(findings.len() - errors, "warning"));
    match findings.first() {
        None => page.labelled(GOOD, "clean:", format!("no findings in {files}")),
        Some(first) => {
            page.styled(BAD, format!("{} and {warnings} in {files}", count(errors, "error")));
            page.next(format!("lint --explain {}", first.code));
        }
    }
    page
}

fn explain(code: &str, global: &Global) -> Outcome {
    let codes = || explanations().map(|(_, explanation)| explanation.code);
    let Some((severity, it)) = explanations().find(|(_, explanation)| explanation.code == code) else {
        let help = did_you_mean(code, codes())
            .unwrap_or_else(|| format!("the codes are {}", countersign::text::list(codes(), "and")));
        return Err(Error::input(format!("there is no finding called `{code}`")).with_help(help).into());
    };
    let value =
        json!({"code": code, "severity": severity, "finds": it.finds, "why": it.why, "bad": it.bad, "good": it.good});
    global.show(&value, |page| it.markdown().lines().for_each(|line| page.line(line)))?;
    Ok(Answer::Yes)
}
