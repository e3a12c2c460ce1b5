//! Rebuilding the state from a log that someone has tampered with.

use std::sync::Arc;

use countersign::governance::{Line, LineBody, Proposal, StepUp, TrustedState, rebuild};
use countersign::json::{self, Arena};
use countersign::policy::Action;
use countersign::signing::{GateSecret, Signer, Strict, seal};
use countersign::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use crate::common::*;
use crate::replay::each_alteration;
use crate::world::*;

fn lines(world: &World) -> Vec<String> {
    world.state.lines().iter().map(|line| line.text.clone()).collect()
}

fn rebuilt(world: &World, lines: &[String]) -> Result<TrustedState> {
    let proposal =
        |id| world.proposals.get(&id).map_or(Err(Error::input("no such proposal")), |it| Proposal::read(&it.text));
    rebuild(&lines.join("\n"), &proposal, &|_| false)
}

fn fault(world: &World, lines: &[String]) -> String {
    let error = rebuilt(world, lines).err().expect("the log verified");
    assert_eq!(error.kind(), ErrorKind::BrokenLog);
    error.in_full()
}

/// A line or a proposal with these edits, sealed again by `signer`.
fn resealed<const N: usize>(text: &str, signer: &str, edits: [(&str, Value); N]) -> String {
    let (document, arena) = (edited(serde_json::from_str(text).unwrap(), edits), Arena::new());
    let key_id = document["signature"]["keyId"].as_str().unwrap();
    let sealed = seal(json::Value::view(&document, &arena), &key(signer), key_id, &arena).unwrap().0;
    sealed.canonical_keeping(|member| document.get(member).is_some())
}

#[test]
fn a_log_rebuilds_to_the_same_state_whatever_its_line_ends() {
    let world = World::refunds();
    let state = rebuilt(&world, &lines(&world).iter().map(|line| format!("{line}\r\n")).collect::<Vec<_>>()).unwrap();
    assert_eq!((state.root(), state.head().hash), (world.state.root(), world.state.head().hash));
    assert_eq!((state.line_number(state.root()), state.line_number(state.head().hash)), (Some(1), Some(3)));
}

#[test]
fn changing_any_one_value_of_any_line_breaks_the_log() {
    let world = World::refunds();
    for at in 0..3 {
        each_alteration(&serde_json::from_str(&lines(&world)[at]).unwrap(), &mut |pointer, altered| {
            let mut lines = lines(&world);
            lines[at] = altered.to_string();
            assert!(rebuilt(&world, &lines).is_err(), "line {at}, {pointer}");
        });
    }
}

#[test]
fn a_line_cannot_be_dropped_moved_or_repeated() {
    let world = World::refunds();
    for order in [&[1, 2][..], &[0, 2], &[0, 2, 1], &[0, 1, 1, 2], &[0, 0, 1], &[]] {
        assert_says(fault(&world, &order.iter().map(|at| lines(&world).remove(*at)).collect::<Vec<_>>()), "line ");
    }
}

#[test]
fn a_line_with_a_good_hash_still_needs_its_signature_and_its_place() {
    let world = World::refunds();
    let [root, first, _] = &lines(&world)[..] else { panic!("expected three lines") };
    for (lines, cause) in [
        (vec![resealed(root, "agent", [])], "line 1: it is not signed by the gate"),
        (vec![resealed(root, "first", [("/seq", json!(2))])], "doesn't begin with its root"),
        (vec![root.clone(), resealed(first, "agent", [])], "line 2: it is not signed by `ravi`"),
        (vec![root.clone(), resealed(first, "ravi", [("/seq", json!(3))])], "doesn't follow the line before"),
        (vec![root.clone(), resealed(first, "ravi", [("/prev", json!(null))])], "doesn't follow the line before"),
        (vec![root.clone(), resealed(first, "ravi", [("/extra", json!(1))])], "unknown field `extra`"),
    ] {
        assert_says(fault(&world, &lines), cause);
    }
}

#[test]
fn a_long_log_is_checked_as_a_short_one_is() {
    let mut world = World::new();
    (0..40).for_each(|at| drop(world.change(trust(&format!("p{at}"), &[]))));
    let mut lines = lines(&world);
    assert_eq!(rebuilt(&world, &lines).unwrap().people().count(), 43);
    lines[20] = resealed(&lines[20], "agent", []);
    assert_says(fault(&world, &lines), "line 21: it is not signed");
}

#[test]
fn a_proposal_is_its_makers_and_for_this_state() {
    let mut world = World::new();
    let honest = world.propose(publish(&refund_policy()));
    let elsewhere = World::founded(&["asha", "ravi"], 1).propose(publish(&refund_policy())).text.clone();
    for (text, cause) in [
        (elsewhere, "made for another state"),
        (resealed(&honest.text, "agent", []), "not signed by a known key of `asha`"),
        (resealed(&honest.text, "asha", [("/replaces", json!({}))]), "doesn't say what it replaces"),
        (
            resealed(&honest.text, "asha", [("/change/content/rules/2/condition", is_true("clean"))]),
            "without a person's signature",
        ),
    ] {
        assert_says(world.approve("ravi", &Arc::new(Proposal::read(&text).unwrap())).unwrap_err(), cause);
    }
    let other = world.propose(trust("omar", &[]));
    let step_up = StepUp { change_id: other.id, action: Action::Approve, checker: who("ravi"), reason: None };
    let line = Line::sign(&LineBody::StepUp(step_up), Some(world.state.head()), START, &key("ravi")).unwrap();
    assert_says(world.state.admit(line, honest, &Strict).unwrap_err(), "doesn't answer this proposal");
}

#[test]
fn a_proposal_has_one_spelling_and_so_one_id() {
    let text = World::new().propose(trust("omar", &[])).text.clone();
    for edit in [("/signature/mlDsa65", json!(null)), ("/hash", json!("x")), ("/request", json!(1))] {
        assert!(Proposal::read(&edited(serde_json::from_str(&text).unwrap(), [edit]).to_string()).is_err());
    }
}

#[test]
fn a_hybrid_gates_seal_needs_both_signatures() {
    let hybrid = GateSecret::from_seeds(&[1; 32], Some(&[2; 32]));
    let line: Value = serde_json::from_str(&root(vec![founder("asha"), founder("ravi")], 1, &hybrid).text).unwrap();
    assert!(rebuilt(&World::new(), &[line.to_string()]).is_ok());
    for second in [gone(), json!(hybrid.sign_quantum(b"other"))] {
        let weakened = edited(line.clone(), [("/signature/mlDsa65", second)]);
        assert_says(fault(&World::new(), &[weakened.to_string()]), "not signed by the gate");
    }
}

#[test]
fn common_accidents_are_named() {
    let world = World::refunds();
    let ending = |last: &str| [&lines(&world)[..], &[last.to_owned()]].concat();
    assert_says(fault(&world, &ending("<<<<<<< HEAD")), "git conflict markers");
    assert_says(fault(&world, &ending(">>>>>>> main")), "git conflict markers");
    assert_says(fault(&world, &ending(r#"{"action":"appr"#)), "the last line is cut short");
    assert!(!fault(&world, &ending("{}")).contains("cut short"));
    let newer = rebuilt(&world, &ending(r#"{"type":"step-up","version":2}"#)).err().unwrap();
    assert_eq!((newer.kind(), newer.help()), (ErrorKind::Upgrade, Some("upgrade countersign")));
}
