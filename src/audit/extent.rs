//! How much a replay has covered: whether it is complete, and what it can't prove.

use std::collections::BTreeMap;

use super::chain::Chain;
use super::{Options, Records, Summary};
use crate::gate::later_gate;
use crate::governance::TrustedState;

pub fn conclude(
    summary: &mut Summary,
    chains: &BTreeMap<&str, Chain>,
    input: &Records,
    state: &TrustedState,
    options: Options<'_>,
) {
    summary.complete = summary.tampered + summary.unverifiable == 0 && summary.unmatched_pins.is_empty();
    let chains: Vec<_> = state.gates().filter_map(|gate| chains.get_key_value(gate.id.as_str())).collect();
    for (at, (gate, chain)) in chains.iter().enumerate() {
        let read = input.ends.iter().find(|end| end.gate == **gate);
        let ledger = read.cloned().or_else(|| options.home?.ledger(gate).ok()??.end().ok());
        let (end, seq) = (chain.known_end(ledger.as_ref()), chain.seq);
        let is_at_end = end == Some((seq, chain.hash));
        summary.complete &= !chain.has_gap && (is_at_end || (chain.pinned.is_some() && chain.is_open_ended()));

        summary.rests_on_pin |= !is_at_end;

        let made = end.map(|(made, _)| made).filter(|made| *made > seq);
        // Cut short where a later gate's records follow, it is no export from before the gate was replaced.
        let is_followed = seq > 0 && !chain.is_open_ended() && chains[at + 1..].iter().any(|(_, later)| later.seq > 0);
        if let Some(made) =
            made.filter(|_| (read.is_some() || is_followed) && !options.partial && summary.problems.is_empty())
        {
            summary
                .add_shortfall(gate, format!("the gate made {made} records, and those after number {seq} are missing"));
        }
        summary.caveats.extend(match (made, chain.pinned) {
            _ if chain.has_gap => {
                Some(format!("Records of {gate} are missing, so refusals that rest on them were taken as recorded."))
            }
            _ if is_at_end => None,
            (Some(made), _) => Some(format!("The input has {seq} of the {made} records that {gate} has made.")),
            (None, Some(pinned)) => Some(format!(
                "The pin vouches for the records of {gate} up to number {pinned}, and not that none came later."
            )),
            (None, None) if seq == 0 => Some(format!("The input has no record of {gate}, which may have made some.")),
            (None, None) => Some(format!(
                "Records of {gate} after number {seq} may have been left out; pin its last record to rule that out."
            )),
        });
    }
    if let Some(gate) = options.home.and_then(|home| later_gate(state, home)) {
        summary.complete = false;
        summary.caveats.push(format!("This state is out of date: it doesn't name {gate}, a gate on this machine."));
    }
    if !options.pins.iter().any(|pin| state.line_number(*pin).is_some()) {
        summary.caveats.push(format!("No governance line is pinned, so check that {} is your root.", state.root()));
    }
    summary.caveats.push("Times are the gate's own, and a signature proves a key, not whose hand held it.".into());
}
