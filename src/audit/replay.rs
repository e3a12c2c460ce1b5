//! Replay: is each record authentic, was it allowed then, and does it come out the same today?

use std::collections::{BTreeMap, HashMap};

use super::authenticate::{Authentic, Entry, authenticate};
use super::chain::Chain;
use super::extent::conclude;
use super::summary::{Objection, SinceRevoked};
use super::{Changed, Place, Records, Summary, Verdict, compare};
use crate::decision::{Context, Decision, Mark, Record, RecordKind, Request, Series, decide};
use crate::governance::{Trust, TrustedState};
use crate::json::{Arena, Hash};
use crate::policy::{Policy, reserved};
use crate::store::{Chunk, Home, Turn, in_order};
use crate::text::count;
use crate::{Error, Result};

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub pins: &'a [Hash],
    /// Allow gaps.
    pub partial: bool,
    /// A draft to try on each decision under its name.
    pub against: Option<&'a Policy>,
    /// Where this machine's ledgers are, whose ends can show that the input is complete.
    pub home: Option<&'a Home>,
}

/// A record that has been reproduced.
pub struct Replayed<'a> {
    pub record: &'a Record<'a>,
    /// If it is a decision.
    pub decision: Option<&'a Decision<'a>>,
    pub governance_line: usize,
}

type Watcher<'a> = &'a mut (dyn FnMut(&Replayed<'_>) + Send);

struct Gap {
    file: String,
    line: u64,
    seq: Option<u64>,
    objection: Objection,
}

struct Replay<'a> {
    state: &'a TrustedState,
    options: Options<'a>,
    chains: BTreeMap<&'a str, Chain>,
    /// Everything that any version of each policy counts, since a new limit counts what came before it.
    series: HashMap<&'a str, BTreeMap<Mark, Series<'a>>>,
    summary: Summary,
    /// Lines since the last authentic record. Each has been reported, and excuses one missing record.
    bad_lines: u64,
    /// On how many decisions the draft was tried.
    tried: u64,
    /// Whether a line held a release beside its record.
    saw_release: bool,
    /// A gap before the very first record, which is no fault if that is the only one.
    opening_gap: Option<Gap>,
    watcher: Watcher<'a>,
}

/// `watcher` sees each record that is reproduced, in order.
pub fn replay(
    mut records: Records,
    state: &TrustedState,
    options: Options<'_>,
    watcher: Watcher<'_>,
) -> Result<Summary> {
    let (names, gates) = (records.names.clone(), state.gates().collect::<Vec<_>>());
    let end = |at: usize| gates.get(at + 1).and_then(|next| next.succeeded);
    let chains = gates.iter().enumerate().map(|(at, gate)| (gate.id.as_str(), Chain::ending(end(at)))).collect();
    let mut series: HashMap<&str, BTreeMap<Mark, Series<'_>>> = HashMap::new();
    for policy in state.versions().map(|policy| &**policy).chain(options.against) {
        let each = policy.limits.iter().map(|limit| Series { policy: &policy.name, limit });
        series.entry(&policy.name).or_default().extend(each.map(|series| (series.id(), series)));
    }
    let summary = Summary {
        unmatched_pins: options.pins.iter().copied().filter(|pin| state.line_number(*pin).is_none()).collect(),
        changed: options.against.map(|_| Vec::new()),
        changed_count: options.against.map(|_| 0),
        ..Summary::default()
    };
    let replay = Replay {
        state,
        options,
        chains,
        series,
        summary,
        bad_lines: 0,
        tried: 0,
        saw_release: false,
        opening_gap: None,
        watcher,
    };
    let replay = in_order(&mut records, replay, 0, || {
        let (mut arena, names) = (Arena::new(), &names);
        move |chunk: &Chunk, turn: &Turn<'_, Replay<'_>>| {
            arena.reset();
            let entries = authenticate(chunk, state, &arena);
            turn.take(|replay| {
                entries.iter().for_each(|entry| replay.take(entry, &names[chunk.source], &arena));
                Ok(())
            })
        }
    })?;
    let Replay { mut summary, chains, tried, saw_release, .. } = replay;
    conclude(&mut summary, &chains, &records, state, options);
    summary.caveats.extend(saw_release.then(|| "The `release` printed beside a record was not checked.".into()));
    let untried = options.against.filter(|_| tried == 0).map(|draft| &draft.name);
    summary.caveats.extend(
        untried
            .map(|name| format!("No decision here was under a policy called {name}, so the draft was tried on none.")),
    );
    summary.if_any()
}

impl<'a> Replay<'a> {
    fn take(&mut self, entry: &Entry<'_>, file: &str, arena: &Arena) {
        if let Some(Gap { file, line, seq, objection }) = self.opening_gap.take() {
            (self.summary.records, self.summary.reproduced) = (0, 0);
            self.summary.count(Place { file: &file, line, seq }, Err(objection));
        }
        let place = Place { file, line: entry.line, seq: entry.seq };
        self.summary.legible += u64::from(entry.is_legible);
        self.saw_release |= entry.has_release;
        let result = match &entry.record {
            Ok(authentic) => self.check(authentic, place, arena),
            Err(objection) => {
                self.bad_lines += 1;
                Err(objection.clone())
            }
        };
        self.summary.count(place, result);
    }

    fn check(&mut self, authentic: &Authentic<'_>, place: Place<'_>, arena: &Arena) -> Result<(), Objection> {
        let record = &authentic.record;
        // Taken out, so that it can be the decision's history while the summary is written to.
        let (gate, mut chain) = self.chains.remove_entry(record.header.gate).unwrap_or_default();
        let result = chain.advance(record, authentic.link).and_then(|missing| {
            self.summary.head = Some(record.hash);
            self.summary.unmatched_pins.retain(|pin| *pin != record.hash);
            chain.pinned =
                Some(chain.seq).filter(|_| !chain.has_gap && self.options.pins.contains(&record.hash)).or(chain.pinned);
            let excused = std::mem::take(&mut self.bad_lines);
            self.rerun(authentic, &mut chain, arena).inspect_err(|_| chain.is_inexact = true)?;
            if missing <= excused || self.options.partial {
                return Ok(());
            }
            let error = Error::refused(format!(
                "{} missing before it",
                count(missing, "record") + if missing == 1 { " is" } else { " are" }
            ));
            let gap = (Verdict::Tampered, error.with_help("if that is intended, pass `--partial`"));
            if self.summary.records > 0 {
                return Err(gap);
            }
            self.opening_gap = Some(Gap { file: place.file.into(), line: place.line, seq: place.seq, objection: gap });
            Ok(())
        });
        self.chains.insert(gate, chain);
        result
    }

    fn rerun(
        &mut self,
        Authentic { record, verifier, .. }: &Authentic<'_>,
        chain: &mut Chain,
        arena: &Arena,
    ) -> Result<(), Objection> {
        let governance_line = self.state.line_number(record.header.governance_head).ok_or_else(|| {
            let error =
                Error::refused(format!("this state lacks its governance line, {}", record.header.governance_head));
            (Verdict::Unverifiable, error.with_help("use the latest state"))
        })?;
        let trust = self.state.as_of(governance_line);
        let mut run = || {
            if trust.gate()?.is_none_or(|gate| gate.id != record.header.gate) {
                return Err(Error::refused(format!("governance didn't name this gate at line {governance_line}")));
            }
            chain.check_order(record, governance_line)?;
            chain.check_sequel(record)?;
            let cx = Context::new(&trust, chain, verifier, record.header.evaluated_at, arena);
            match record.header.kind {
                RecordKind::Outcome => compare::outcome(record)?,
                RecordKind::Release => compare::release(record, &record.request()?, &cx)?,
                RecordKind::Decision => {
                    let request = record.request()?;
                    let decision = decide(&request, &cx)?;
                    compare::decision(record, &decision, &request, chain.is_inexact, arena)?;
                    self.note(record, &request, &decision, &cx)?;
                    (self.watcher)(&Replayed { record, decision: Some(&decision), governance_line });
                    if record.is_approval() {
                        let spends = decision.spends(&request);
                        chain.marks.extend(spends);
                        let series = self.series.get(record.policy("name")).into_iter().flat_map(BTreeMap::values);
                        series
                            .for_each(|series| chain.tallies.count(series, request.intent, record.header.evaluated_at));
                    }
                    return Ok(());
                }
            }
            (self.watcher)(&Replayed { record, decision: None, governance_line });
            Ok(())
        };
        run().map_err(|error| (Verdict::Differs, error))
    }

    /// Notes approvals by keys that have since been revoked, and what the draft would have done.
    fn note<'d>(
        &mut self,
        record: &Record<'_>,
        request: &Request<'d>,
        decision: &Decision<'_>,
        cx: &Context<'d>,
    ) -> Result<()> {
        let (seq, decision_id) = (record.header.seq, || record.header.decision_id.to_owned());
        for approval in decision.approved_by.iter().filter(|_| record.is_approval()) {
            if self.state.key(approval.approver_id, approval.key_id)?.is_some_and(|key| key.revoked) {
                let (approver_id, key_id) = (approval.approver_id.into(), approval.key_id.into());
                self.summary.add_since_revoked(SinceRevoked {
                    seq,
                    decision_id: decision_id(),
                    evaluated_at: cx.now,
                    approver_id,
                    key_id,
                });
            }
        }
        let draft = self
            .options
            .against
            .filter(|draft| draft.name == record.policy("name") && decision.rule_id != reserved::BINDING);
        if let (Some(draft), Some(from)) = (draft, record.outcome()) {
            self.tried += 1;
            let drafted = decide(request, &Context { policy: Some(draft), ..*cx })?;
            // Where the two differ the record rests on history that is missing here, and so would the draft.
            if drafted.outcome != from && decision.outcome == from {
                let (to, matched_rule_id) = (drafted.outcome, drafted.rule_id.to_owned());
                self.summary.add_changed(Changed { seq, decision_id: decision_id(), from, to, matched_rule_id });
            }
        }
        Ok(())
    }
}
