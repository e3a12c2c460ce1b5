//! Who may change what, including the mistakes that TUF and gittuf have published.

use countersign::governance::{ChainEnd, Change, Founder, StepUp, Subject, Trust, TrustedState, is_safe_endpoint};
use countersign::policy::Action;
use countersign::signing::{PublicKey, Signer, Strict};
use serde_json::{Value, json};

use crate::common::*;
use crate::world::*;

fn version(number: &str) -> Value {
    edited(refund_policy(), [("/policyVersion", json!(number))])
}

fn in_effect(world: &World) -> Option<&str> {
    world.state.in_effect(REFUND).unwrap().map(|policy| &*policy.version)
}

fn founding(admins: Vec<Founder>, checkers: usize) -> String {
    TrustedState::from_root(root(admins, checkers, &gate("first")), &Strict).err().unwrap().to_string()
}

#[test]
fn a_change_takes_a_maker_and_a_different_checker() {
    let mut world = World::new();
    let proposal = world.propose(publish(&refund_policy()));
    assert_says(world.approve("asha", &proposal).unwrap_err(), "may not approve it");
    assert_says(world.approve("priya", &proposal).unwrap_err(), "not an admin's");
    assert_eq!((in_effect(&world), world.state.lines().len()), (None, 1));
    world.approve("ravi", &proposal).unwrap();
    assert_eq!(in_effect(&world), Some("1.0.0"));
}

#[test]
fn only_an_admin_proposes_or_answers() {
    let mut world = World::refunds();
    let proposal = world.propose(revoke("meera"));
    assert_says(world.propose_as("priya", revoke("meera")).unwrap_err(), "not an admin's");
    assert_says(world.propose_as("agent", revoke("meera")).unwrap_err(), "governance doesn't know it");
    assert_says(world.answer("priya", Action::Reject, &proposal).unwrap_err(), "not an admin's");
    let as_ravi = StepUp { change_id: proposal.id, action: Action::Approve, checker: who("ravi"), reason: None };
    assert_says(world.state.answer(as_ravi, proposal, START, &key("asha")).unwrap_err(), "not signed by `ravi`");
}

#[test]
fn one_key_is_not_counted_twice() {
    let mut world = World::founded(&["asha", "ravi", "meera"], 2);
    let proposal = world.propose(publish(&refund_policy()));
    world.approve("ravi", &proposal).unwrap();
    assert_says(world.approve("ravi", &proposal).unwrap_err(), "already approved");
    assert_eq!(in_effect(&world), None);
    world.approve("meera", &proposal).unwrap();
    assert_eq!(in_effect(&world), Some("1.0.0"));
}

#[test]
fn a_makers_second_key_is_not_a_second_person() {
    let mut world = World::new();
    world.change(trust_as("asha", "asha-2", "spare", &["admin"]));
    let proposal = world.propose(publish(&refund_policy()));
    let checker = world.state.admin_with(&key("spare").public_key()).unwrap();
    let step_up = StepUp { change_id: proposal.id, action: Action::Approve, checker, reason: None };
    assert_says(world.state.answer(step_up, proposal, START, &key("spare")).unwrap_err(), "may not approve it");
}

#[test]
fn one_key_never_has_two_names() {
    let twin = Founder { public_key: key("asha").public_key(), ..founder("ravi") };
    assert_says(founding(vec![founder("asha"), twin], 1), "already belongs to the person `asha`, as `asha-1`");
    let mut world = World::refunds();
    world.change(revoke("priya"));
    world.change(source("orders", Some("orders")));
    world.change(source("orders", None));
    let as_gate = |name: &str| Change::Gate { gate: gate(name).gate_key().into(), previous: ChainEnd::Lost };
    for change in [
        trust_as("omar", "omar-1", "asha", &[]),
        trust_as("omar", "asha-1", "asha", &[]),
        trust_as("asha", "asha-2", "asha", &[]),
        trust_as("omar", "omar-1", "priya", &[]),
        trust_as("omar", "omar-1", "orders", &[]),
        trust_as("omar", "omar-1", "first", &[]),
        source("billing", Some("orders")),
        source("billing", Some("asha")),
        as_gate("asha"),
        as_gate("first"),
    ] {
        assert_says(world.refusal_of(change), "already belongs to");
    }
}

#[test]
fn a_threshold_of_zero_is_refused() {
    assert_says(founding(vec![founder("asha"), founder("ravi")], 0), "at least one checker");
    assert_says(founding(vec![founder("asha"), founder("ravi")], 2), "a change takes 3 different people");
    assert_says(founding(vec![founder("asha"), founder("asha")], 1), "there would be 1 admin");
}

#[test]
fn an_old_change_is_not_put_back_into_effect() {
    let mut world = World::new();
    let (first, waiting) = (world.propose(publish(&version("1.0.0"))), world.propose(publish(&version("0.9.0"))));
    world.approve("ravi", &first).unwrap();
    world.change(publish(&version("1.1.0")));
    assert_says(world.approve("meera", &first).unwrap_err(), "has already taken effect, at line 2");
    assert_says(world.approve("meera", &waiting).unwrap_err(), "has changed since this was proposed");
    assert_eq!(in_effect(&world), Some("1.1.0"));
}

#[test]
fn rolling_back_is_proposing_the_older_content_which_never_changes() {
    let mut world = World::refunds();
    world.change(publish(&version("1.1.0")));
    let other = edited(refund_policy(), [("/description", json!("Changed."))]);
    assert_says(world.refusal_of(publish(&other)), "was approved with other content");
    world.change(publish(&refund_policy()));
    assert_eq!(in_effect(&world), Some("1.0.0"));
    let then = |line: usize| world.state.as_of(line).in_effect(REFUND).unwrap().map(|policy| policy.version.clone());
    assert_eq!([1, 2, 4].map(then), [None, Some("1.0.0".into()), Some("1.1.0".into())]);
}

#[test]
fn a_rejection_is_final_and_nobody_blocks_their_own_revocation() {
    let mut world = World::new();
    for change in [revoke("meera"), trust("meera", &[REFUND])] {
        let proposal = world.propose(change);
        assert_says(world.answer("meera", Action::Reject, &proposal).unwrap_err(), "their own keys");
        world.answer("asha", Action::Reject, &proposal).unwrap();
        assert_says(world.approve("ravi", &proposal).unwrap_err(), "was rejected");
    }
    let own = world.propose(revoke("asha"));
    world.answer("asha", Action::Reject, &own).unwrap();
    assert!(world.state.people().all(|person| person.keys[0].governs()));
}

#[test]
fn a_maker_or_checker_who_has_been_revoked_no_longer_counts() {
    let mut world = World::founded(&["asha", "ravi", "meera", "omar", "lena"], 2);
    let by_omar = world.propose_as("omar", source("orders", Some("orders"))).unwrap();
    let checked_by_omar = world.propose(publish(&refund_policy()));
    world.approve("omar", &checked_by_omar).unwrap();
    let revocation = world.change(revoke("omar"));
    world.approve("meera", &revocation).unwrap();

    assert_says(world.approve("ravi", &by_omar).unwrap_err(), "its maker can no longer propose");
    assert_says(world.approve("omar", &checked_by_omar).unwrap_err(), "has been revoked");
    world.approve("ravi", &checked_by_omar).unwrap();
    assert_eq!(in_effect(&world), None);
    world.approve("lena", &checked_by_omar).unwrap();
    assert_eq!(in_effect(&world), Some("1.0.0"));
}

#[test]
fn no_change_leaves_too_few_admins() {
    let mut world = World::new();
    let waiting = world.propose(revoke("ravi"));
    world.change(revoke("meera"));
    assert_says(world.approve("ravi", &waiting).unwrap_err(), "too few admins");
    assert_says(world.refusal_of(trust("ravi", &[REFUND])), "too few admins");
    world.change(trust("ravi", &["admin", REFUND]));
    world.change(trust("priya", &[REFUND]));
}

#[test]
fn revoking_is_final_and_reaches_only_the_keys_named() {
    let mut world = World::refunds();
    let one = |key_id: &str| Change::Revoke { person: "priya".into(), key_id: Some(key_id.into()) };
    let revoked = |world: &World| {
        world.state.person("priya").unwrap().unwrap().keys.iter().map(|key| key.revoked).collect::<Vec<_>>()
    };
    world.change(trust_as("priya", "priya-2", "spare", &[REFUND]));
    world.change(one("priya-1"));
    assert_eq!(revoked(&world), [true, false]);
    assert_says(world.refusal_of(trust("priya", &[REFUND])), "was revoked, which is final");
    assert_says(world.refusal_of(trust_as("priya", "priya-2", "third", &[])), "is another public key");
    for change in [one("priya-1"), one("priya-3"), revoke("Priya"), revoke("nobody")] {
        assert_says(world.refusal_of(change), "has no trusted key");
    }
    world.change(revoke("priya"));
    assert_eq!(revoked(&world), [true, true]);
}

#[test]
fn names_that_could_be_mistaken_and_weak_keys_are_refused() {
    let mut world = World::refunds();
    assert_says(world.refusal_of(trust("Priya", &[])), "differs only in case");
    assert_says(world.refusal_of(trust("pr\u{456}ya", &[])), "can't name a person");
    assert_says(world.refusal_of(trust_as("omar", "a b", "omar", &[])), "can't name a key");
    assert_says(world.refusal_of(source("a/b", Some("orders"))), "can't name a source");
    assert_says(world.refusal_of(source("orders", None)), "no source `orders` to remove");
    let identity = PublicKey::from_bytes(&std::array::from_fn::<u8, 32, _>(|at| u8::from(at == 0))).unwrap();
    assert_says(
        world.refusal_of(Change::Source { name: "orders".into(), public_key: Some(identity.into()) }),
        "is weak",
    );
}

#[test]
fn a_binding_needs_an_approved_policy_and_keeps_its_endpoint() {
    let (mut world, url) = (World::new(), "https://pay.example/refund");
    assert_says(world.refusal_of(bind(Some("refund"), None)), "has no approved version");
    assert_says(world.refusal_of(bind(None, None)), "has no binding to remove");
    world.change(publish(&refund_policy()));
    assert_says(world.refusal_of(bind(Some("refund"), Some("http://pay.example/"))), "can't be an endpoint");
    assert_says(world.refusal_of(bind(None, Some(url))), "has no binding to remove");
    world.change(bind(Some("refund"), Some(url)));
    world.change(publish(&version("1.1.0")));
    assert_eq!(world.state.binding(REFUND).unwrap().unwrap().endpoint.as_deref(), Some(url));
    world.change(bind(None, None));
    assert_eq!(in_effect(&world), None);
}

#[test]
fn an_endpoint_is_https_or_on_loopback() {
    for url in ["https://pay.example", "http://localhost:8080/a", "http://127.0.0.1/", "http://[::1]:9/"] {
        assert!(is_safe_endpoint(url), "{url}");
    }
    for url in [
        "http://pay.example",
        "http://192.0.2.1/",
        "http://localhost.example/",
        "https://a:b@pay.example",
        "ftp://localhost/",
        "https://:1/",
        "/a",
    ] {
        assert!(!is_safe_endpoint(url), "{url}");
    }
}

#[test]
fn a_ledger_keeps_each_subject_under_a_name_of_its_own() {
    let subjects = [Subject::policy("a"), Subject::capability("a"), Subject::person("A"), Subject::source("a")];
    assert_eq!(subjects.each_ref().map(Subject::as_str), ["policy/a", "capability/a", "person/a", "source/a"]);
}

#[test]
fn two_checkers_and_a_maker_must_be_left() {
    let mut world = World::founded(&["asha", "ravi", "meera"], 2);
    assert_says(world.refusal_of(revoke("meera")), "too few admins");
}
