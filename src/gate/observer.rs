//! Looking at the state and the ledger as the gate would, without changing either.

use super::locate;
use crate::Result;
use crate::decision::{Context, Decision, History, NoHistory, Request, RuleTrace, decide};
use crate::governance::{NoTrust, Trust, TrustedState};
use crate::json::{Arena, Value};
use crate::policy::Policy;
use crate::signing::Strict;
use crate::store::{self, CopyOfTrust, EntryCache, Home, Ledger, Session, StateDir};
use crate::time::Time;

pub struct Observer<'a> {
    place: Option<(&'a StateDir, &'a Home)>,
    /// Of the state directory when the rest was read.
    fingerprint: Option<String>,
    /// `None` if the ledger's copy is up to date.
    state: Option<TrustedState>,
    cache: EntryCache,
    ledger: Option<Ledger>,
}

/// What can be seen at one moment.
pub struct Sight<'a> {
    pub trust: &'a dyn Trust,
    session: Option<&'a Session<'a>>,
    now: Time,
}

#[derive(Clone, Copy, Default)]
pub struct DryRunOptions<'a> {
    pub policy: Option<&'a Policy>,
    pub assume_signed: bool,
    pub explain: bool,
}

/// A decision that is not recorded and spends nothing.
pub struct DryRun<'a> {
    pub decision: Decision<'a>,
    pub explanation: Option<Vec<RuleTrace<'a>>>,
}

impl<'a> Observer<'a> {
    /// With no state directory, nobody is trusted and nothing has happened.
    pub fn new(place: Option<(&'a StateDir, &'a Home)>) -> Self {
        Self { place, fingerprint: None, state: None, cache: EntryCache::default(), ledger: None }
    }

    pub fn look<T>(&mut self, see: impl FnOnce(&Sight<'_>) -> Result<T>) -> Result<T> {
        let Some((dir, _)) = self.place else {
            return see(&Sight { trust: &NoTrust, session: None, now: store::now() });
        };
        self.refresh()?;
        let session = self.ledger.as_mut().map(Ledger::read).transpose()?;
        if let Some(session) = session.as_ref().filter(|session| session.tip.head != self.cache.head) {
            self.cache = EntryCache::at(session.tip.head);
        }
        let copy = CopyOfTrust { cache: &self.cache, source: session.as_ref().map(|session| (session, dir)) };
        let trust = self.state.as_ref().map_or(&copy as &dyn Trust, |state| state);
        see(&Sight { trust, session: session.as_ref(), now: session.as_ref().map_or_else(store::now, Session::now) })
    }

    /// The records of the refusals that wait for a signature, oldest first.
    pub fn pending(&mut self) -> Result<Vec<String>> {
        self.refresh()?;
        match (&mut self.ledger, &self.state, self.place) {
            (Some(ledger), ..) => ledger.read()?.pending(),
            (None, Some(state), Some((_, home))) => {
                locate::required(home, &state.current_gate()?.id)?.read()?.pending()
            }
            _ => Ok(Vec::new()),
        }
    }

    fn refresh(&mut self) -> Result<()> {
        let Some((dir, home)) = self.place else { return Ok(()) };
        let fingerprint = dir.fingerprint();
        if self.fingerprint.as_ref() == Some(&fingerprint) {
            return Ok(());
        }
        (self.state, self.ledger) = match locate::best_informed(dir, home) {
            Some((ledger, tip)) if tip.gate == ledger.gate() && tip.fingerprint == fingerprint => (None, Some(ledger)),
            informed => {
                let state = informed.map_or_else(|| dir.load(), |(mut ledger, _)| ledger.read()?.resume(dir))?;
                let ledger = home.ledger(&state.current_gate()?.id)?;
                (Some(state), ledger)
            }
        };
        self.fingerprint = Some(fingerprint);
        Ok(())
    }
}

impl<'a> Sight<'a> {
    pub fn context(&self, options: DryRunOptions<'a>, arena: &'a Arena) -> Context<'a> {
        let history = self.session.map_or(&NoHistory as &dyn History, |session| session);
        let cx = Context::new(self.trust, history, &Strict, self.now, arena);
        Context { policy: options.policy, assume_signed: options.assume_signed, ..cx }
    }

    /// When this machine's gate last approved the same intent, if it knows of that.
    pub fn last_approval(&self, request: &Request<'_>) -> Result<Option<Time>> {
        self.session.map_or(Ok(None), |session| session.last_approval(request.intent_hash()))
    }

    #[inline]
    pub fn dry_run(&self, request: &Request<'a>, options: DryRunOptions<'a>, arena: &'a Arena) -> Result<DryRun<'a>> {
        let decision = decide(request, &self.context(options, arena))?;
        Ok(DryRun { explanation: options.explain.then(|| decision.explain()), decision })
    }
}

impl DryRun<'_> {
    pub fn to_json<'j>(&'j self, arena: &'j Arena) -> Result<Value<'j>> {
        Ok(self.decision.ruling(arena).joined(self.particulars(arena)?, arena))
    }

    /// All but the decision's ruling.
    #[inline]
    pub(super) fn particulars<'j>(&'j self, arena: &'j Arena) -> Result<Value<'j>> {
        let json = self.decision.particulars(arena).with("dryRun", Value::Bool(true), arena);
        self.explanation
            .as_ref()
            .map_or(Ok(json), |rules| Ok(json.with("explanation", Value::of(rules, arena)?, arena)))
    }
}
