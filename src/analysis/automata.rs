//! The shortest string that is in some regular languages, outside others, and of a given length.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ops::RangeInclusive;

use foldhash::HashMap;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::{Class, Dot, Hir, HirKind, Look, Repetition};

use super::budget::{Budget, Undecided};
use crate::text::is_hidden;

const MAX_MACHINE_BYTES: usize = 8 << 20;
const STEPS_PER_NODE: usize = 40;

/// The strings in which a pattern is found.
pub struct Machine {
    dfa: DFA,
    cache: Cache,
    /// The characters at which its behaviour may change.
    edges: BTreeSet<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Running(LazyStateID),
    /// Whatever follows, the pattern is found, or isn't.
    Settled(bool),
}

impl Machine {
    pub fn new(pattern: Hir, budget: &mut Budget) -> Result<Self, Undecided> {
        let mut edges = BTreeSet::new();
        collect_edges(&pattern, &mut edges);
        let search = if pattern.properties().look_set_prefix().contains(Look::Start) {
            pattern
        } else {
            let anything = Repetition { min: 0, max: None, greedy: false, sub: Hir::dot(Dot::AnyChar).into() };
            Hir::concat(vec![Hir::repetition(anything), pattern])
        };
        let config = thompson::Config::new().which_captures(thompson::WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(&search).map_err(|_| Undecided)?;
        budget.spend(nfa.memory_usage())?;
        // Clearing the cache would invalidate the states that the search holds, so a full one is an error.
        let config = DFA::config().match_kind(MatchKind::All).cache_capacity(MAX_MACHINE_BYTES);
        let config = config.skip_cache_capacity_check(true).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).map_err(|_| Undecided)?;
        Ok(Self { cache: dfa.create_cache(), dfa, edges })
    }

    fn start(&mut self) -> Result<State, Undecided> {
        let config = start::Config::new().anchored(Anchored::Yes);
        self.dfa.start_state(&mut self.cache, &config).map(State::Running).map_err(|_| Undecided)
    }

    fn step(&mut self, state: State, c: char) -> Result<State, Undecided> {
        let State::Running(mut id) = state else { return Ok(state) };
        for byte in c.encode_utf8(&mut [0; 4]).bytes() {
            id = self.dfa.next_state(&mut self.cache, id, byte).map_err(|_| Undecided)?;
            if id.is_match() || id.is_dead() {
                return Ok(State::Settled(id.is_match()));
            }
        }
        Ok(State::Running(id))
    }

    fn accepts(&mut self, state: State) -> Result<bool, Undecided> {
        match state {
            State::Settled(found) => Ok(found),
            State::Running(id) => Ok(self.dfa.next_eoi_state(&mut self.cache, id).map_err(|_| Undecided)?.is_match()),
        }
    }
}

/// Each machine comes with whether it must accept. `length` is in UTF-16 units.
pub fn shortest(
    machines: Vec<(&mut Machine, bool)>,
    length: RangeInclusive<usize>,
    budget: &mut Budget,
) -> Result<Option<String>, Undecided> {
    let (low, high) = length.into_inner();
    let mut product = Product::new(machines)?;
    // A* over (state, length so far). Beyond `low`, a shorter way to a state is always the better one.
    let mut trail: Vec<(usize, char)> = vec![(0, ' ')];
    let mut best: HashMap<(usize, usize), usize> = HashMap::default();
    let mut open = BinaryHeap::from([(Reverse(low), 0, Reverse(0), 0)]);
    while let Some((_, units, Reverse(mut node), state)) = open.pop() {
        if units >= low && product.accepts(state)? {
            let mut text = Vec::new();
            while node > 0 {
                text.push(trail[node].1);
                node = trail[node].0;
            }
            return Ok(Some(text.into_iter().rev().collect()));
        }
        for &(c, next) in product.successors(state, budget)? {
            let units = units + c.len_utf16();
            let known = best.entry((next, units.min(low))).or_insert(usize::MAX);
            if units <= high && units < *known {
                *known = units;
                open.push((Reverse(units.max(low)), units, Reverse(trail.len()), next));
                trail.push((node, c));
                budget.spend(STEPS_PER_NODE)?;
            }
        }
    }
    Ok(None)
}

/// The machines run side by side. Its states are numbered as they are met, from 0 for the start.
struct Product<'m> {
    machines: Vec<(&'m mut Machine, bool)>,
    alphabet: Vec<char>,
    states: Vec<Vec<State>>,
    numbers: HashMap<Vec<State>, usize>,
    successors: HashMap<usize, Vec<(char, usize)>>,
}

impl<'m> Product<'m> {
    fn new(mut machines: Vec<(&'m mut Machine, bool)>) -> Result<Self, Undecided> {
        let start: Vec<State> = machines.iter_mut().map(|(machine, _)| machine.start()).collect::<Result<_, _>>()?;
        let alphabet = alphabet(machines.iter().flat_map(|(machine, _)| machine.edges.iter().copied()));
        let numbers = [(start.clone(), 0)].into_iter().collect();
        Ok(Self { machines, alphabet, states: vec![start], numbers, successors: HashMap::default() })
    }

    fn accepts(&mut self, state: usize) -> Result<bool, Undecided> {
        let mut each = self.machines.iter_mut().zip(&self.states[state]);
        each.try_fold(true, |all, ((machine, wanted), state)| Ok(all && machine.accepts(*state)? == *wanted))
    }

    fn successors(&mut self, state: usize, budget: &mut Budget) -> Result<&[(char, usize)], Undecided> {
        if !self.successors.contains_key(&state) {
            let before = self.memory();
            let mut found: Vec<(char, usize)> = Vec::new();
            let mut next = Vec::new();
            'letters: for &c in &self.alphabet {
                next.clear();
                for ((machine, wanted), from) in self.machines.iter_mut().zip(&self.states[state]) {
                    match machine.step(*from, c)? {
                        State::Settled(accepts) if accepts != *wanted => continue 'letters,
                        to => next.push(to),
                    }
                }
                let number = self.numbers.get(&next).copied().unwrap_or(self.states.len());
                if number == self.states.len() {
                    budget.spend(STEPS_PER_NODE + 4 * next.len())?;
                    self.numbers.insert(next.clone(), number);
                    self.states.push(next.clone());
                }
                if !found.iter().any(|(other, to)| *to == number && other.len_utf16() == c.len_utf16()) {
                    found.push((c, number));
                }
            }
            budget.spend(self.alphabet.len() * self.machines.len() / 4 + self.memory().saturating_sub(before))?;
            self.successors.insert(state, found);
        }
        Ok(&self.successors[&state])
    }

    fn memory(&self) -> usize {
        self.machines.iter().map(|(machine, _)| machine.cache.memory_usage()).sum()
    }
}

fn collect_edges(hir: &Hir, edges: &mut BTreeSet<u32>) {
    let mut range = |first: char, last: char| edges.extend([first as u32, last as u32 + 1]);
    match hir.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().for_each(|c| range(c, c)),
        HirKind::Class(Class::Unicode(class)) => class.iter().for_each(|r| range(r.start(), r.end())),
        HirKind::Class(Class::Bytes(class)) => class.iter().for_each(|r| range(r.start().into(), r.end().into())),
        other => other.subs().iter().for_each(|sub| collect_edges(sub, edges)),
    }
}

/// One character from each run that no machine can tell apart, the most readable first.
fn alphabet(edges: impl Iterator<Item = u32>) -> Vec<char> {
    // Where word characters, printable ones and those of two UTF-16 units begin and end.
    let always = "\0!0:A[_`a{\u{7f}\u{c0}\u{e000}\u{10000}\u{1f600}".chars().map(u32::from);
    let edges: BTreeSet<u32> = edges.chain(always).chain([0x11_0000]).collect();
    let runs = edges.iter().zip(edges.iter().skip(1));
    let mut letters: Vec<char> = runs.filter_map(|(first, end)| (*first..*end).find_map(char::from_u32)).collect();
    letters
        .sort_by_key(|c| (is_hidden(*c), !c.is_ascii_lowercase(), !c.is_ascii_alphanumeric(), !c.is_ascii_graphic()));
    letters
}
