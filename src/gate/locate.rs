//! Which of this machine's ledgers belong to a state.

use crate::governance::{ChainEnd, TrustedState};
use crate::store::{Home, Ledger, RESTORE_LOG, StateDir, Tip, unique};
use crate::{Error, ErrorKind, Result};

/// The ledger that has seen most of this state's log. It need not be the current gate's.
pub(super) fn best_informed(dir: &StateDir, home: &Home) -> Option<(Ledger, Tip)> {
    let root = dir.claimed_root()?;
    with_tips(home.ledgers(|_| true))
        .filter(|(_, tip)| tip.root == Some(root))
        .max_by_key(|(ledger, tip)| (tip.line, tip.gate == ledger.gate()))
}

/// The ledgers that have a copy of a log. A gate that governance has not named yet has none.
pub(super) fn with_tips(ledgers: impl Iterator<Item = Ledger>) -> impl Iterator<Item = (Ledger, Tip)> {
    ledgers.filter_map(|mut ledger| {
        ledger.read().map(|session| session.tip).ok().filter(|tip| tip.line > 0).map(|tip| (ledger, tip))
    })
}

pub(super) fn required(home: &Home, gate: &str) -> Result<Ledger> {
    home.ledger(gate)?.ok_or_else(|| {
        Error::unusable(format!("governance names the gate `{gate}`, which is not on this machine, or not this user's"))
            .with_help(
                "if you run the gate, use its machine, user and `COUNTERSIGN_HOME`; otherwise name an export to `replay`, \
                 or a mailed refusal to `sign`",
            )
    })
}

/// A gate on this machine that was named by lines which the state lacks, and whose records it would therefore hide.
pub fn later_gate(state: &TrustedState, home: &Home) -> Option<String> {
    let unnamed = home.ledgers(|id| state.gates().all(|gate| gate.id != id));
    with_tips(unnamed).find(|(_, tip)| tip.root == Some(state.root())).map(|(ledger, _)| ledger.gate().to_owned())
}

/// The ledgers of the state's gates that are on this machine, the oldest first. There is at least one.
pub fn ledgers_of(state: &TrustedState, home: &Home) -> Result<Vec<Ledger>> {
    if let Some(gate) = later_gate(state, home) {
        return Err(Error::new(
            ErrorKind::BrokenLog,
            format!("the log lacks the line that named this machine's gate, `{gate}`"),
        )
        .with_help(RESTORE_LOG));
    }
    let (mut ledgers, current) = (Vec::new(), state.current_gate()?);
    let gates: Vec<_> = state.gates().collect();
    for (gate, next) in gates.iter().zip(&gates[1..]) {
        let is_lost = matches!(next.succeeded, Some((_, ChainEnd::Lost)));
        ledgers.extend(home.ledger(&gate.id).or_else(|error| if is_lost { Ok(None) } else { Err(error) })?);
    }
    if ledgers.is_empty() {
        return Ok(vec![required(home, &current.id)?]);
    }
    ledgers.extend(home.ledger(&current.id)?);
    Ok(ledgers)
}

/// The records of the one decision whose id begins with `prefix`: the decision's own, then any of its release.
pub fn find_decision<'l>(ledgers: impl IntoIterator<Item = &'l mut Ledger>, prefix: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for ledger in ledgers {
        found.extend(ledger.read()?.find(&prefix.to_ascii_lowercase())?);
    }
    unique(found, prefix, "decision", "records")
}
