//! Deciding for real: every decision a signed record, in the transaction that spends its approvals.

use std::sync::{Arc, Mutex};

use super::locate;
use crate::decision::{Attachments, Context, Header, NoHistory, RecordKind, Request, RequestText, Written, decide};
use crate::json::{Arena, Hash};
use crate::signing::{GateSecret, Remembered, Strict};
use crate::store::{self, Channel, CopyOfTrust, EntryCache, Home, Ledger, Session, StateDir, lock};
use crate::time::{CLOCK_SKEW, Time};
use crate::{Error, ErrorKind, Result};

/// The gate that governance names, on the machine that has its key and its ledger.
pub struct Gate {
    pub id: String,
    pub(super) dir: StateDir,
    pub(super) secret: GateSecret,
    pub(super) ledger: Mutex<Ledger>,
    cache: Mutex<Arc<EntryCache>>,
    channels: Vec<Channel>,
}

/// A request on which all that needs no transaction has been done.
pub(super) struct Prepared<'a> {
    request: Request<'a>,
    id: String,
    text: RequestText,
    intent: Hash,
    verifier: Remembered,
}

/// A decision whose record is on the disk.
pub struct Decided {
    pub id: String,
    pub record: String,
    pub approved: bool,
    /// The record's number, if notices of it went into the outbox.
    pub notice: Option<u64>,
}

impl Gate {
    /// `channels` are those on which notices are to be queued.
    pub fn open(dir: &StateDir, home: &Home, channels: Vec<Channel>) -> Result<Self> {
        let ledger = match locate::best_informed(dir, home) {
            Some((ledger, tip)) if tip.gate == ledger.gate() && tip.fingerprint == dir.fingerprint() => ledger,
            Some((mut ledger, _)) => {
                // A retired gate learns of it here, and so stays retired if the log is later cut short.
                let followed = ledger.write().and_then(|mut session| {
                    session.follow(dir)?;
                    let named = session.tip.gate.clone();
                    session.commit().map(|()| named)
                });
                // Its ledger may be damaged, which is why it was replaced.
                let named = followed.or_else(|error| {
                    let state = ledger.read().map_or_else(|_| dir.load(), |session| session.resume(dir))?;
                    Some(state.current_gate()?.id.clone()).filter(|named| named != ledger.gate()).ok_or(error)
                })?;
                if named == ledger.gate() { ledger } else { locate::required(home, &named)? }
            }
            None => locate::required(home, &dir.load()?.current_gate()?.id)?,
        };
        let id = ledger.gate().to_owned();
        Ok(Self {
            secret: home.gate_secret(&id)?,
            id,
            dir: dir.clone(),
            ledger: ledger.into(),
            cache: Mutex::default(),
            channels,
        })
    }

    pub fn decide<'a>(&self, request: Request<'a>, attachments: &Attachments<'a>, arena: &'a Arena) -> Result<Decided> {
        self.transact(|session, cache| {
            let trust = CopyOfTrust { cache, source: Some((session, &self.dir)) };
            let cx = Context::new(&trust, session, &Strict, session.now(), arena);
            let prepared = Prepared::new(attachments.attach(request, &cx, arena)?)?;
            self.decide_in(session, cache, &prepared, arena)
        })
    }

    /// If the clock is well behind the last approval, by whose time the gate goes until it catches up: what to do.
    pub fn clock_warning(&self) -> Option<String> {
        let (approved_at, clock) = (lock(&self.ledger).read().ok()?.tip.approved_at, store::now());
        (approved_at > clock + CLOCK_SKEW).then(|| {
            format!(
                "this machine's clock says {clock}, but the gate's last approval was at {approved_at}, and its time never \
                 goes back; set the clock right or, if it was wrong then, replace the gate with `countersign gate new`"
            )
        })
    }

    /// The records of one decision in this gate's ledger.
    pub fn find(&self, prefix: &str) -> Result<Vec<String>> {
        locate::find_decision([&mut *lock(&self.ledger)], prefix)
    }

    /// Checks the request's signatures ahead of its transaction, by deciding it on what is already
    /// known. That decision is thrown away, and the transaction checks whatever this could not.
    pub(super) fn prepare<'a>(&self, request: Request<'a>, arena: &Arena) -> Result<Prepared<'a>> {
        let (prepared, cache) = (Prepared::new(request)?, lock(&self.cache).clone());
        let trust = CopyOfTrust { cache: &cache, source: None };
        decide(&request, &Context::new(&trust, &NoHistory, &prepared.verifier, store::now(), arena))?;
        Ok(prepared)
    }

    /// One transaction for them all. The outer error means that none was decided.
    pub(super) fn decide_all(&self, group: &[Result<Prepared<'_>>]) -> Result<Vec<Result<Decided>>> {
        let mut arena = Arena::new();
        self.transact(|session, cache| {
            let each = group.iter().map(|prepared| {
                arena.reset();
                match prepared.as_ref().map_err(Error::clone).and_then(|it| self.decide_in(session, cache, it, &arena))
                {
                    Err(error) if error.kind() != ErrorKind::Input => Err(error),
                    answer => Ok(answer),
                }
            });
            each.collect()
        })
    }

    /// Runs `work` on the latest state, alone among all processes, and commits it.
    pub(super) fn transact<T>(&self, work: impl FnOnce(&mut Session<'_>, &EntryCache) -> Result<T>) -> Result<T> {
        let mut ledger = lock(&self.ledger);
        let mut session = ledger.write()?;
        let seen = session.tip.line;
        session.follow(&self.dir)?;
        if session.tip.line > seen {
            // What the gate has seen it never forgets, even if the work then fails.
            session.commit()?;
            session = ledger.write()?;
            session.follow(&self.dir)?;
        }
        self.check_in_service(&session)?;
        let cache = {
            let mut cache = lock(&self.cache);
            if cache.head != session.tip.head {
                *cache = EntryCache::at(session.tip.head).into();
            }
            cache.clone()
        };
        let done = work(&mut session, &cache)?;
        session.commit().map(|()| done)
    }

    /// The members that the next record of the chain begins with.
    pub(super) fn header<'a>(
        &'a self,
        session: &Session<'_>,
        kind: RecordKind,
        decision_id: &'a str,
        now: Time,
    ) -> Result<Header<'a>> {
        let governance_head =
            session.tip.head.ok_or_else(|| Error::unusable("the ledger has no copy of governance"))?;
        let (gate, seq, prev) = (self.id.as_str(), session.tip.seq + 1, session.tip.link);
        Ok(Header { kind, gate, seq, prev, decision_id, evaluated_at: now, governance_head })
    }

    /// An error of kind `Input` is the request's own, and comes before anything is written.
    fn decide_in(
        &self,
        session: &mut Session<'_>,
        cache: &EntryCache,
        prepared: &Prepared<'_>,
        arena: &Arena,
    ) -> Result<Decided> {
        let (Prepared { request, id, text, intent, verifier }, now) = (prepared, session.now());
        let trust = CopyOfTrust { cache, source: Some((session, &self.dir)) };
        let decision = decide(request, &Context::new(&trust, session, verifier, now, arena))?;
        let header = self.header(session, RecordKind::Decision, id, now)?;
        let record = Written::sign(header, decision.to_json(arena), Some(text), &self.secret, arena)?;
        let (approved, spends) = (decision.is_approved(), decision.spends(request));
        let helped_under = decision.policy.map(|policy| policy.hash).filter(|_| !decision.needs.is_empty());
        let approved_under = decision.policy.filter(|_| approved).map(|policy| &*arena.alloc_str(&policy.name));

        let answered: Vec<String> =
            decision.approved_by.iter().filter_map(|approval| approval.refusal.map(str::to_owned)).collect();

        session.append(id, &record)?;
        if let Some(policy) = approved_under {
            session.approve(policy, &spends, request.intent, now)?;
            session.settle_pending(*intent, &answered, now)?;
        }
        let is_news = helped_under
            .map_or(Ok(false), |policy| session.add_pending(*intent, policy, request.action, now, &self.channels))?;
        Ok(Decided { id: id.clone(), record: record.text, approved, notice: is_news.then_some(header.seq) })
    }

    fn check_in_service(&self, session: &Session<'_>) -> Result<()> {
        if session.tip.gate != self.id {
            return Err(Error::unusable(format!("the gate `{}` has been replaced by `{}`", self.id, session.tip.gate))
                .with_help("start again on the new gate's machine"));
        }
        session.stopped_by()?.map_or(Ok(()), |change| {
            Err(Error::unusable(format!("this gate has stopped, because the change {change} proposes to replace it"))
                .with_help("have that change approved, or reject it to start this gate again"))
        })
    }
}

impl<'a> Prepared<'a> {
    fn new(request: Request<'a>) -> Result<Self> {
        request.named_policy()?;
        let (text, intent) = (RequestText::of(&request), request.intent_hash());
        Ok(Self { request, id: store::new_id(), text, intent, verifier: Remembered::default() })
    }
}
