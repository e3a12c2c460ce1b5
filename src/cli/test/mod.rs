mod junit;

use std::path::{Path, PathBuf};

use countersign::analysis::{Suite, SuiteResult, Survivor, generate, mutate};
use countersign::json::Limit;
use countersign::store::files;
use countersign::text::{count, names};
use countersign::{Error, Result};
use serde::Serialize;
use serde_json::json;

use super::Outcome;
use super::common::{Format, Global};
use super::output::{BAD, CAUTION, GOOD, Page, print_text};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or folders of them
    #[arg(default_value = "policies", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Add cases for every rule that can fire, and for both sides of every boundary that matters
    #[arg(long)]
    generate: bool,
    /// Alter the rules one step at a time, and report each change that no case notices
    #[arg(long)]
    mutate: bool,
}

/// What happened to one policy's cases.
struct Run {
    file: String,
    result: SuiteResult,
    generated: usize,
    mutants: usize,
    survived: Vec<Survivor>,
}

#[derive(Serialize)]
struct InFile<'a, T> {
    file: &'a str,
    #[serde(flatten)]
    item: T,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let (mut runs, mut untested) = (Vec::new(), Vec::new());
        for path in files::some_policy_files(&self.paths)? {
            let (policy, tests) = pair(&path);
            match self.run_one(&policy, &tests)? {
                Some(run) => runs.push(run),
                None => untested.push(policy.display().to_string()),
            }
        }
        let cases = || runs.iter().flat_map(|run| run.result.cases.iter().map(move |case| (run, case)));
        if cases().next().is_none() {
            return Err(Error::input("no policy here has any test cases")
                .with_help("`countersign test --generate` writes them")
                .into());
        }

        let failures = cases().filter_map(|(run, (name, failure))| {
            Some(json!({"file": run.file, "name": name, "message": failure.as_ref()?}))
        });
        let failures: Vec<_> = failures.collect();
        let survived: Vec<_> =
            runs.iter().flat_map(|run| run.survived.iter().map(|item| InFile { file: &run.file, item })).collect();
        let mut report = json!({
            "passed": cases().count() - failures.len(),
            "failed": failures.len(),
            "uncoveredRules": runs.iter().flat_map(|run| &run.result.uncovered).collect::<Vec<_>>(),
            "failures": failures,
            "untested": untested,
        });
        if self.generate {
            report["generated"] = runs.iter().map(|run| run.generated).sum::<usize>().into();
        }
        if self.mutate {
            (report["mutants"], report["survived"]) =
                (runs.iter().map(|run| run.mutants).sum::<usize>().into(), json!(survived));
        }
        match global.format {
            Format::Junit => print_text(&junit::render(&runs)?)?,
            _ => global.show(&report, |page| render(page, &runs, &untested))?,
        }
        Ok((failures.is_empty() && survived.is_empty()).into())
    }

    fn run_one(&self, path: &Path, tests: &Path) -> Result<Option<Run>> {
        let policy = files::read_policy(path)?;
        let mut suite = match tests.exists() {
            true => {
                Suite::from_text(&files::read_text(tests, Limit::TESTS)?).map_err(|error| error.at(tests.display()))?
            }
            false if self.generate || self.mutate => Suite::default(),
            false => return Ok(None),
        };
        // New cases and mutants mean something only beside cases that pass.
        let passes = suite.run(&policy).cases.iter().all(|(_, failure)| failure.is_none());
        let before = suite.cases.len();
        if self.generate && passes {
            suite.cases.extend(generate(&policy, &suite));
        }
        if suite.cases.len() > before {
            files::replace(tests, &suite.to_text()?)?;
        }
        let mutation = if self.mutate && passes { mutate(&policy, &suite) } else { Default::default() };
        let (file, generated) = (tests.display().to_string(), suite.cases.len() - before);
        Ok(Some(Run {
            file,
            result: suite.run(&policy),
            generated,
            mutants: mutation.mutants,
            survived: mutation.survived,
        }))
    }
}

/// A policy and its tests, from either.
fn pair(path: &Path) -> (PathBuf, PathBuf) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (policy, tests) = match name.strip_suffix(".tests.json") {
        _ if name == "policy.json" || name == "tests.json" => ("policy.json".into(), "tests.json".into()),
        Some(stem) => (format!("{stem}.json"), name.to_string()),
        None => (name.to_string(), format!("{}.tests.json", path.file_stem().unwrap_or_default().display())),
    };
    (path.with_file_name(policy), path.with_file_name(tests))
}

fn render(page: &mut Page, runs: &[Run], untested: &[String]) {
    for run in runs {
        let failures: Vec<_> =
            run.result.cases.iter().filter_map(|(name, failure)| Some((name, failure.as_ref()?))).collect();
        let mut totals = vec![format!("{} passed, {} failed", run.result.cases.len() - failures.len(), failures.len())];
        totals.extend((run.generated > 0).then(|| format!("{} added", count(run.generated, "case"))));
        totals.extend(
            (run.mutants > 0).then(|| format!("{} of {} survived", run.survived.len(), count(run.mutants, "mutant"))),
        );
        let (style, label) =
            if failures.is_empty() && run.survived.is_empty() { (GOOD, "ok    ") } else { (BAD, "FAILED") };
        page.labelled(style, label, format!("{}: {}", run.file, totals.join("; ")));
        failures.iter().for_each(|(name, failure)| page.labelled(BAD, "  failed:", format!("{name}: {failure}")));
        for Survivor { mutation, signals } in &run.survived {
            page.labelled(BAD, "  unnoticed:", mutation);
            page.line(signals.as_ref().map_or("    the analysis could not tell whether it matters".into(), |it| {
                format!("    this would catch it: {it}")
            }));
        }
        if !run.result.uncovered.is_empty() {
            page.labelled(CAUTION, "  no case for:", names(&run.result.uncovered, "and"));
        }
    }
    untested.iter().for_each(|file| page.labelled(CAUTION, "none  ", format!("{file} has no tests")));
    if runs.iter().any(|run| run.generated > 0) {
        page.line("New cases record what the policy does now. Read them, to be sure that is what it should do.");
    } else if !untested.is_empty() || runs.iter().any(|run| !run.survived.is_empty()) {
        page.next("test --generate");
    }
}
