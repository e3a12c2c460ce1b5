//! Making a gate, replacing it, and getting its copy of governance back out.

use std::path::PathBuf;

use super::locate;
use crate::governance::{ChainEnd, Change, Founder, Line, LineBody, Proposal, Root, TrustedState};
use crate::signing::{GateKey, GateSecret, Signer, Strict};
use crate::store::{self, Home, Session, StateDir};
use crate::{Error, Result};

/// Makes the first gate, then the log's first line. A crash between the two leaves only an unused gate.
pub fn init(dir: &StateDir, home: &Home, admins: Vec<Founder>, checkers: usize, hybrid: bool) -> Result<TrustedState> {
    if dir.log_path().exists() {
        return Err(Error::unusable("there is a state here already, and it is not overwritten")
            .at(dir.log_path().display())
            .with_help("`countersign status` shows it; `--state DIR` makes another elsewhere"));
    }
    let secret = Home::new_gate_secret(hybrid)?;
    let root = LineBody::Root(Box::new(Root { checkers, admins, gate: secret.gate_key() }));
    let state = TrustedState::from_root(Line::sign(&root, None, store::now(), &secret)?, &Strict)?;
    create(home, &secret, |session| session.keep(&state))?;
    dir.create(state.head())?;
    Ok(state)
}

/// A new key with an empty ledger. Made beside a state, it will serve no other.
pub fn new_gate(home: &Home, state: Option<&TrustedState>, hybrid: bool) -> Result<GateKey> {
    let secret = Home::new_gate_secret(hybrid)?;
    // Only the root: the rest of this clone's log may yet lose a race to another's.
    let pin_root = |session: &mut Session<'_>| {
        session.tip.root = state.map(TrustedState::root);
        Ok(())
    };
    create(home, &secret, pin_root).map(|()| secret.gate_key())
}

/// Proposes another gate on the old one's machine, naming its last record and stopping it in one transaction.
pub fn propose_gate(dir: &StateDir, home: &Home, gate: GateKey, reason: &str, signer: &dyn Signer) -> Result<Proposal> {
    let state = dir.load()?;
    let old = &state.current_gate()?.id;
    let mut ledger = home.ledger(old)?.ok_or_else(|| {
        Error::refused(format!("the gate `{old}` is not on this machine, so its last record can't be named"))
            .with_help("run this on its machine or, if its key or ledger is gone, pass `--lost`")
    })?;
    let mut session = ledger.write()?;
    session.follow(dir)?;
    let previous = session.tip.hash.map_or(ChainEnd::Empty, |hash| ChainEnd::Last { seq: session.tip.seq, hash });
    let proposal = state.propose(Change::Gate { gate: gate.into(), previous }, reason, store::now(), signer)?;
    session.stop_for(&proposal)?;
    // Stopped first: a proposal whose gate went on deciding would disown real records.
    session.commit()?;
    dir.save(&proposal)
        .map_err(|error| error.with_help("the gate has stopped; `countersign gate log DIR` writes the proposal out"))?;
    Ok(proposal)
}

/// Writes a gate's copy of governance to `target`. Returns how many lines it has, and what was set aside.
pub fn write_log(
    dir: Option<&StateDir>,
    home: &Home,
    gate: Option<&str>,
    target: &StateDir,
) -> Result<(usize, Vec<PathBuf>)> {
    let mut ledger = match (gate, dir.and_then(|dir| locate::best_informed(dir, home))) {
        (Some(gate), _) => locate::required(home, gate)?,
        (None, Some((ledger, _))) => ledger,
        (None, None) => {
            // The log may be gone or replaced, and then it can't say which gate is its own.
            let mut all: Vec<_> = locate::with_tips(home.ledgers(|_| true)).collect();
            all.sort_by_key(|(_, tip)| tip.line);
            let only = all.pop().filter(|(_, last)| all.iter().all(|(_, tip)| tip.root == last.root));
            let unsure = || {
                Error::unusable("this machine has no gate, or has gates of several states")
                    .with_help("pass `--gate KEY-ID`")
            };
            only.ok_or_else(unsure)?.0
        }
    };
    let session = ledger.read()?;
    Ok((session.tip.line, session.write_out(target)?))
}

fn create(home: &Home, secret: &GateSecret, prepare: impl FnOnce(&mut Session<'_>) -> Result<()>) -> Result<()> {
    let mut ledger = home.create_gate(secret)?;
    let mut session = ledger.write()?;
    prepare(&mut session)?;
    session.commit()
}
