//! A state and a gate in memory. Asha, Ravi and Meera are admins.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use bigdecimal::BigDecimal;
use countersign::Result;
use countersign::decision::{Context, History, Mark, Request, Series, Tallies, decide};
use countersign::governance::{Change, Founder, Line, LineBody, Proposal, Root, Signatory, StepUp, TrustedState};
use countersign::json::{self, Arena, Hash};
use countersign::policy::{Action, Policy};
use countersign::signing::{GateSecret, Signer, Strict};
use countersign::time::Time;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::common::*;

/// 2027-01-02T09:30:00Z.
pub const START: Time = Time(1_798_882_200_000);

pub struct World {
    pub state: TrustedState,
    pub proposals: HashMap<Hash, Arc<Proposal>>,
    pub now: Time,
    pub past: Past,
}

#[derive(Default)]
pub struct Past {
    pub marks: BTreeSet<Mark>,
    tallies: Tallies,
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..Config::default() }
}

pub fn load(policy: &Value) -> Policy {
    Policy::from_text(&policy.to_string()).unwrap()
}

pub fn gate(name: &str) -> GateSecret {
    GateSecret::from_seeds(&Hash::of_bytes(name).0, None)
}

pub fn who(person: &str) -> Signatory {
    Signatory { person: person.into(), key_id: format!("{person}-1") }
}

pub fn founder(person: &str) -> Founder {
    Founder { person: person.into(), key_id: format!("{person}-1"), public_key: key(person).public_key() }
}

pub fn root(admins: Vec<Founder>, checkers: usize, gate: &GateSecret) -> Line {
    let body = LineBody::Root(Box::new(Root { checkers, admins, gate: gate.gate_key() }));
    Line::sign(&body, None, START, gate).unwrap()
}

pub fn publish(policy: &Value) -> Change {
    Change::of_policy(&load(policy), vec![REFUND.parse().unwrap()])
}

/// Trusts the key that [`key`] gives for `holder`, as `key_id` of `person`. One of the rights may be `admin`.
pub fn trust_as(person: &str, key_id: &str, holder: &str, rights: &[&str]) -> Change {
    let grants = rights.iter().filter(|right| **right != "admin").map(|grant| grant.parse().unwrap()).collect();
    let (public_key, admin) = (key(holder).public_key().into(), rights.contains(&"admin"));
    Change::Key { person: person.into(), key_id: key_id.into(), public_key, admin, grants }
}

pub fn trust(person: &str, rights: &[&str]) -> Change {
    trust_as(person, &format!("{person}-1"), person, rights)
}

pub fn revoke(person: &str) -> Change {
    Change::Revoke { person: person.into(), key_id: None }
}

pub fn bind(policy: Option<&str>, endpoint: Option<&str>) -> Change {
    let (policy, endpoint) = (policy.map(Into::into), endpoint.map(Into::into));
    Change::Binding { capability: REFUND.parse().unwrap(), policy, endpoint }
}

pub fn source(name: &str, holder: Option<&str>) -> Change {
    Change::Source { name: name.into(), public_key: holder.map(|holder| key(holder).public_key().into()) }
}

pub fn request<'a>(value: &'a Value, arena: &'a Arena) -> Request<'a> {
    Request::read(json::Value::view(value, arena)).unwrap()
}

/// The rule id of a decision, and then the code of each of its problems.
pub fn verdict(decision: &Value) -> String {
    let codes = decision["problems"].as_array().into_iter().flatten().map(|problem| &problem["code"]);
    let id = Some(&decision["matchedRuleId"]).filter(|_| decision.get("problems").is_none());
    id.into_iter().chain(codes).map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

impl World {
    pub fn founded(admins: &[&str], checkers: usize) -> Self {
        let line = root(admins.iter().copied().map(founder).collect(), checkers, &gate("first"));
        let state = TrustedState::from_root(line, &Strict).unwrap();
        Self { state, proposals: HashMap::new(), now: START, past: Past::default() }
    }

    pub fn new() -> Self {
        Self::founded(&["asha", "ravi", "meera"], 1)
    }

    /// With this policy bound to refunds, and Priya trusted to sign them.
    pub fn under(policy: &Value) -> Self {
        let mut world = Self::new();
        world.change(publish(policy));
        world.change(trust("priya", &[REFUND]));
        world
    }

    pub fn refunds() -> Self {
        Self::under(&refund_policy())
    }

    pub fn propose_as(&mut self, maker: &str, change: Change) -> Result<Arc<Proposal>> {
        let proposal = Arc::new(self.state.propose(change, "Needed", self.now, &key(maker))?);
        self.proposals.insert(proposal.id, proposal.clone());
        Ok(proposal)
    }

    pub fn propose(&mut self, change: Change) -> Arc<Proposal> {
        self.propose_as("asha", change).unwrap()
    }

    /// Why Asha may not propose this.
    pub fn refusal_of(&mut self, change: Change) -> String {
        self.propose_as("asha", change).unwrap_err().in_full()
    }

    pub fn answer(&mut self, checker: &str, action: Action, proposal: &Arc<Proposal>) -> Result<()> {
        let step_up = StepUp { change_id: proposal.id, action, checker: who(checker), reason: None };
        self.state.answer(step_up, proposal.clone(), self.now, &key(checker)).map(drop)
    }

    pub fn approve(&mut self, checker: &str, proposal: &Arc<Proposal>) -> Result<()> {
        self.answer(checker, Action::Approve, proposal)
    }

    pub fn change(&mut self, change: Change) -> Arc<Proposal> {
        let proposal = self.propose(change);
        self.approve("ravi", &proposal).unwrap();
        proposal
    }

    pub fn context<'a>(&'a self, arena: &'a Arena) -> Context<'a> {
        Context::new(&self.state, &self.past, &Strict, self.now, arena)
    }

    /// Decides, and spends nothing.
    pub fn eval(&self, value: &Value) -> Value {
        let arena = Arena::new();
        decide(&request(value, &arena), &self.context(&arena)).unwrap().to_json(&arena).to_owned_json()
    }

    pub fn verdict(&self, value: &Value) -> String {
        verdict(&self.eval(value))
    }

    /// Decides, spends and counts, as a gate does.
    pub fn decide(&mut self, value: &Value) -> Value {
        let arena = Arena::new();
        let request = request(value, &arena);
        let decision = decide(&request, &self.context(&arena)).unwrap();
        let (json, spends) = (decision.to_json(&arena).to_owned_json(), decision.spends(&request));
        self.past.marks.extend(spends);
        if let Some(name) = json["policy"]["name"].as_str().filter(|_| json["outcome"] == "APPROVED") {
            let limits = self.state.versions_of(name).flat_map(|policy| &policy.limits);
            let series: HashMap<_, _> =
                limits.map(|limit| Series { policy: name, limit }).map(|it| (it.id(), it)).collect();
            series.values().for_each(|series| self.past.tallies.count(series, request.intent, self.now));
        }
        json
    }

    /// Has Priya sign the request, and decides it.
    pub fn submit(&mut self, request: &Value) -> String {
        verdict(&self.decide(&signed(request, self.now)))
    }
}

impl History for Past {
    fn is_spent(&self, mark: Mark) -> Result<bool> {
        Ok(self.marks.contains(&mark))
    }

    fn running_total(&self, _: &Series<'_>, tally: Mark, through: Time) -> Result<BigDecimal> {
        Ok(self.tallies.running_total(tally, through))
    }
}
