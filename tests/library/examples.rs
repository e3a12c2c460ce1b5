//! The policies in `policies/`.

use std::path::PathBuf;

use countersign::analysis::{Suite, mutate};
use countersign::decision::{Context, Request, decide};
use countersign::json::{Arena, Limit, Value};
use countersign::lint::lint;
use countersign::policy::Policy;
use countersign::store::files;

use crate::common::repo;
use crate::world::World;

fn examples() -> impl Iterator<Item = (PathBuf, Policy, Suite)> {
    let paths = files::some_policy_files(&[repo("policies")]).unwrap();
    assert!(paths.len() >= 8);
    paths.into_iter().map(|path| {
        let (policy, findings) = lint(&files::read_text(&path, Limit::POLICY).unwrap(), Some(&path));
        assert!(findings.is_empty(), "{findings:?}");
        let suite = Suite::from_text(&files::read_text(&path.with_file_name("tests.json"), Limit::TESTS).unwrap());
        (path, policy.unwrap(), suite.unwrap())
    })
}

#[test]
fn each_passes_its_tests_and_no_mutant_survives_them() {
    for (path, policy, suite) in examples() {
        let result = suite.run(&policy);
        assert!(result.uncovered.is_empty() && result.cases.iter().all(|(_, failure)| failure.is_none()), "{path:?}");
        let mutation = mutate(&policy, &suite);
        assert!(mutation.mutants > 0 && mutation.survived.is_empty(), "{path:?}");
    }
}

#[test]
fn none_approves_without_a_person_whatever_the_agent_claims() {
    let (world, arena) = (World::new(), Arena::new());
    for (path, policy, _) in examples() {
        assert!(policy.rules.iter().all(|rule| !rule.approves() || rule.gates(&policy.signals).count() > 0));
        let beside = std::fs::read_dir(path.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
        let mut approvable = 0;
        for file in beside.filter(|file| file.to_string_lossy().ends_with(".request.json")) {
            let whole = files::read_json(&file, Limit::REQUEST, &arena).unwrap();
            let vouched =
                policy.signals.iter().filter(|signal| signal.approval().is_some() || signal.source().is_some());
            let claims =
                vouched.fold(whole.get("signals").unwrap(), |all, it| all.with(&it.name, Value::Bool(true), &arena));
            let cx = Context { policy: Some(&policy), ..world.context(&arena) };
            for request in [whole, whole.with("signals", claims, &arena)].map(|it| Request::read(it).unwrap()) {
                assert!(!decide(&request, &cx).unwrap().is_approved(), "{file:?}");
                let assumed = decide(&request, &Context { assume_signed: true, ..cx }).unwrap();
                approvable += usize::from(assumed.is_approved());
            }
        }
        assert!(approvable > 0, "{path:?} has no request that a signature would get approved");
    }
}
