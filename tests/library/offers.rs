//! What an approver is offered to sign, and when they are told that it would not help.

use countersign::Result;
use countersign::approval::{Issuer, Payload};
use countersign::decision::{Ask, Choice, Context, Offer, offer_for_resource};
use countersign::governance::{NoTrust, Trust};
use countersign::json::{self, Arena};
use countersign::time::HOUR;
use serde_json::{Value, json};

use crate::attach::tiered_world;
use crate::attestations::{attestation, attested_world};
use crate::common::*;
use crate::replay::Chain;
use crate::world::*;

#[derive(Clone, Copy)]
struct Signing<'a> {
    world: &'a World,
    person: &'a str,
    has_state: bool,
    signal: Option<&'a str>,
    max_amount: Option<f64>,
}

impl<'a> Signing<'a> {
    fn by(person: &'a str, world: &'a World) -> Self {
        Self { world, person, has_state: true, signal: None, max_amount: None }
    }

    /// `{signal, unchecked, isRepeat, approval}`, or the refusal as a string. With no file, for order `A`.
    fn offer(self, file: Option<&Value>) -> Value {
        let (arena, key_id) = (Arena::new(), format!("{}-1", self.person));
        let trust: &dyn Trust = if self.has_state { &self.world.state } else { &NoTrust };
        let (cx, key) = (Context { trust, ..self.world.context(&arena) }, trust.key(self.person, &key_id).unwrap());
        let choice = Choice { person: self.person, key, signal: self.signal, max_amount: self.max_amount };
        let offer: Result<Offer<'_>> = match file {
            Some(file) => Ask::read(json::Value::view(file, &arena)).and_then(|ask| ask.offer(choice, &cx)),
            None => offer_for_resource(REFUND, "A", choice, &cx),
        };
        let Offer { demand, scope, constraints, unchecked, is_repeat, .. } = match offer {
            Ok(offer) => offer,
            Err(error) => return json!(error.to_string()),
        };
        let (nonce, now) = (&countersign::store::new_id(), self.world.now);
        let payload = Payload {
            version: 1,
            approval_id: nonce,
            issuer: Issuer { approver_id: self.person, key_id: &key_id },
            issued_at: now,
            expires_at: now + HOUR,
            capability: demand.capability,
            resource_id: &demand.resource_id,
            scope,
            nonce,
            constraints,
        };
        let (unchecked, approval): (Vec<_>, _) =
            (unchecked.iter().map(|(name, _)| name).collect(), payload.sign(&crate::common::key(self.person)));
        json!({"signal": demand.signal, "unchecked": unchecked, "isRepeat": is_repeat, "approval": approval.unwrap()})
    }

    fn of(self, file: &Value) -> Value {
        self.offer(Some(file))
    }
}

fn refusal(world: &mut World, request: &Value) -> Value {
    Chain::of("first").decide(world, request)
}

#[test]
fn a_request_is_signed_exactly_and_for_this_gate() {
    let (world, request) = (World::refunds(), refund("A", 1500));
    let offer = Signing::by("priya", &world).of(&request);
    let constraints = json!({"intentHash": hash(&request["intent"]), "gate": gate("first").gate_key().id()});
    assert_eq!(offer["approval"]["payload"]["constraints"], constraints);
    assert_eq!((&offer["unchecked"], &offer["isRepeat"]), (&json!(["clean"]), &json!(false)));
    let approved = carrying(&request, offer["approval"].clone());
    assert_eq!(world.verdict(&approved), "signed");
    assert_eq!(world.verdict(&edited(approved, [("/intent/parameters/payee", json!("agent"))])), "wrong-request");
}

#[test]
fn a_negative_amount_is_signed_as_itself() {
    let (world, request) = (World::refunds(), refund("A", -5));
    assert_eq!(
        world.verdict(&carrying(&request, Signing::by("priya", &world).of(&request)["approval"].take())),
        "signed"
    );
}

#[test]
fn a_maximum_covers_the_resource_up_to_it() {
    let world = World::refunds();
    let up_to = |world, amount: f64| Signing { max_amount: Some(amount), ..Signing::by("priya", world) };
    for mut offer in [up_to(&world, 2000.0).of(&refund("A", 1500)), up_to(&world, 2000.0).offer(None)] {
        assert_eq!(offer["approval"]["payload"]["constraints"], json!({"gate": gate("first").gate_key().id()}));
        assert_eq!(world.verdict(&carrying(&refund("A", 2000), offer["approval"].take())), "signed");
    }
    assert_says(up_to(&world, 1499.0).of(&refund("A", 1500)), "doesn't cover this request");
    let exact = World::under(&edited(refund_policy(), [("/approvalSignals/manager/exact", json!(true))]));
    assert_says(up_to(&exact, 2000.0).of(&refund("A", 1500)), "needs an approval of the exact request");
    assert_says(up_to(&exact, 2000.0).offer(None), "takes no approval of a resource up to an amount");
    assert_says(Signing::by("priya", &world).offer(None), "takes no approval of a resource with no amount");
}

#[test]
fn nothing_is_offered_that_would_not_help() {
    let mut world = World::refunds();
    let (fraud, approved) =
        (refusal(&mut world, &refund("A", 100001)), refusal(&mut world, &signed(&refund("A", 1), START)));
    let priya = Signing::by("priya", &world);
    assert_says(priya.of(&refund("A", 100001)), "no signature would get this request approved. Because too-much.");
    assert_says(Signing { has_state: false, ..priya }.of(&fraud), "no signature would get this request approved");
    assert_says(priya.of(&signed(&refund("A", 1), START)), "has all the signatures");
    assert_says(priya.of(&approved), "not a refusal");
    assert_says(priya.of(&json!({"dryRun": true})), "result of a dry run");
    assert_says(priya.of(&edited(refund("A", 1), [("/note", json!("x".repeat(1 << 20)))])), "too large");
    assert_says(Signing { has_state: false, ..priya }.of(&refund("A", 1)), "there is no state here");
}

#[test]
fn a_key_is_offered_the_signal_that_it_may_sign() {
    let (world, small, large) = (tiered_world(), refund("A", 2000), refund("A", 2001));
    let by = |person| Signing::by(person, &world);
    assert_eq!([&by("priya").of(&small)["signal"], &by("omar").of(&small)["signal"]], ["manager", "director"]);
    assert_eq!(Signing { signal: Some("director"), ..by("lena") }.of(&small)["signal"], "director");
    assert_says(by("priya").of(&large), "may not sign `manager` for `paytm:refund` A up to 2001: its limit is 2000");
    assert_says(Signing { signal: Some("clean"), ..by("lena") }.of(&small), "signing `clean` would not help");
    assert_says(Signing { max_amount: Some(2001.0), ..by("priya") }.offer(None), "may not sign that much");
    assert_says(Signing { max_amount: Some(2001.0), ..by("priya") }.of(&small), "may not sign that much");
    assert_says(Signing { max_amount: Some(1.0), ..by("asha") }.offer(None), "may not sign for `paytm:refund`");
}

#[test]
fn a_person_who_counts_already_is_not_asked_again() {
    let mut world = World::under(&edited(refund_policy(), [("/approvalSignals/manager/quorum", json!(2))]));
    world.change(trust("omar", &[REFUND]));
    let half = carrying(&refund("A", 1), json!([approval(payload("priya", &refund("A", 1), START))]));
    assert_says(Signing::by("priya", &world).of(&half), "counts once");
    assert_eq!(Signing::by("omar", &world).of(&half)["signal"], "manager");
}

#[test]
fn a_laptop_with_only_a_key_signs_a_mailed_refusal_which_is_answered_once() {
    let (mut world, request) = (World::refunds(), refund("A", 1500));
    let record = refusal(&mut world, &request);
    let mut offer = Signing { has_state: false, ..Signing::by("priya", &world) }.of(&json!({"record": record}));
    let constraints =
        json!({"intentHash": hash(&request["intent"]), "gate": record["gate"], "refusal": record["decisionId"]});
    assert_eq!(offer["approval"]["payload"]["constraints"], constraints);
    assert_eq!(offer["unchecked"], json!(["amount", "clean"]));
    assert_eq!(verdict(&world.decide(&carrying(&request, offer["approval"].take()))), "signed");
    assert_says(Signing::by("priya", &world).of(&record), "already been answered");
}

#[test]
fn a_refusal_that_was_altered_or_is_not_the_gates_is_not_signed() {
    let (mut world, request) = (World::refunds(), refund("A", 1500));
    let (record, foreign) = (refusal(&mut world, &request), Chain::of("agent").decide(&mut world, &request));
    let priya = Signing::by("priya", &world);
    assert_says(priya.of(&foreign), "not signed by the current gate");
    for pointer in ["/needs/0/value", "/request/intent/parameters/amount"] {
        assert_says(
            Signing { has_state: false, ..priya }.of(&edited(record.clone(), [(pointer, json!(9))])),
            "has been altered",
        );
    }
}

#[test]
fn a_request_whose_approval_was_spent_is_marked_as_a_repeat() {
    let (mut world, request) = (World::refunds(), signed(&refund("A", 1500), START));
    world.decide(&request);
    let record = refusal(&mut world, &request);
    for has_state in [true, false] {
        let offer = Signing { has_state, ..Signing::by("priya", &world) }.of(&record);
        assert_eq!(offer["isRepeat"], true);
        assert_eq!(offer["unchecked"], if has_state { json!(["clean"]) } else { json!(["amount", "clean"]) });
    }
}

#[test]
fn parmanas_event_is_signed_for_the_resource_and_amount() {
    let world = World::refunds();
    let approvals = json!([{"signal": "manager", "resourceId": "A", "value": 1500}]);
    let event = json!({"type": "approval.needed", "action": REFUND, "decisionId": "d-1", "approvals": approvals});
    let mut offer = Signing::by("priya", &world).of(&event);
    assert_eq!(
        offer["approval"]["payload"]["constraints"],
        json!({"gate": gate("first").gate_key().id(), "refusal": "d-1"})
    );
    assert_eq!(world.verdict(&carrying(&refund("A", 1500), offer["approval"].take())), "signed");
}

#[test]
fn a_stale_attestation_does_not_keep_a_person_from_signing() {
    let mut world = attested_world();
    let saying = |value: bool| {
        let attestations = json!([attestation("orders", [("/value", json!(value))])]);
        edited(refund("A-1", 1500), [("/signals/clean", json!(value)), ("/attestations", attestations)])
    };
    assert_eq!(Signing::by("priya", &world).of(&saying(true))["unchecked"], json!([]));
    world.now = START + HOUR;
    let priya = Signing::by("priya", &world);
    assert_eq!(priya.of(&saying(true))["unchecked"], json!(["clean"]));
    assert_eq!(priya.of(&edited(saying(true), [("/signals/clean", gone())]))["signal"], "manager");
    assert_says(priya.of(&saying(false)), "Because fraud.");
    assert_says(priya.of(&edited(refund("A-1", 1500), [("/signals/clean", gone())])), "no valid attestation");
}

#[test]
fn details_that_could_be_mistaken_are_shown_in_quotes() {
    let parameters = json!({"plain": "Parcel lost", "amount": "1500", "pad": "a ", "gap": "a  b", "none": "", "target": 1, "a b": "\\n"});
    let (value, arena) =
        (json!({"intent": {"action": REFUND, "target": "shop", "parameters": parameters}}), Arena::new());
    let shown: Vec<String> =
        request(&value, &arena).details().iter().map(|(name, value)| format!("{name}={value}")).collect();
    let expected = [
        "target=shop",
        "plain=Parcel lost",
        r#"amount="1500""#,
        r#"pad="a ""#,
        r#"gap="a  b""#,
        r#"none="""#,
        r#""target"=1"#,
        r#""a b"="\\n""#,
    ];
    assert_eq!(shown, expected);
}
