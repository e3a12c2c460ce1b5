//! Strings: what the SAT solver may assume about one, and whether a real string does all that.

use batsat::Lit;
use foldhash::HashMap;
use regex_syntax::hir::{Hir, Look};

use super::automata::{Machine, shortest};
use super::budget::{Budget, Undecided};
use super::logic::{Bound, Ladder, Logic};
use crate::json::{Arena, Limit, Value};
use crate::policy::{Check, length_of};

/// No request is large enough to hold a longer string or array.
pub const MAX_LENGTH: usize = Limit::REQUEST.bytes;

/// The length of a string or an array.
#[derive(Default)]
pub struct Length(Ladder<usize>);

/// A string that is known only by the tests that it passes.
#[derive(Default)]
pub struct Text<'a> {
    pub length: Length,
    /// In sorted order, equal strings and those with one prefix are intervals, and likewise
    /// suffixes once reversed. That tells the SAT solver most of what excludes what.
    forwards: Ladder<Vec<u8>>,
    backwards: Ladder<Vec<u8>>,
    constants: Vec<(Lit, &'a str)>,
    shapes: Vec<(Lit, &'a Check)>,
    known: foldhash::HashSet<Lit>,
    patterns: HashMap<&'a str, Lit>,
    machines: HashMap<Lit, Machine>,
    found: HashMap<Vec<Lit>, Option<&'a str>>,
}

/// One thing that a model says of a string.
#[derive(Clone)]
enum Fact<'a> {
    Shape(Lit, &'a Check, bool),
    NoneOf(Vec<(Lit, &'a str)>),
    AtLeast(usize, Lit),
    Below(usize, Lit),
}

impl Length {
    pub fn within(&mut self, low: f64, high: f64, logic: &mut Logic) -> Lit {
        let inputs = [low, high + 1.0].map(|threshold| match threshold as usize {
            0 => logic.truth,
            size if size > MAX_LENGTH => !logic.truth,
            size => self.0.at_least(size, false, logic),
        });
        logic.and(vec![inputs[0], !inputs[1]])
    }

    pub fn bounds(&self, logic: &Logic) -> (Bound<usize>, Bound<usize>) {
        self.0.bounds(logic)
    }
}

impl<'a> Text<'a> {
    pub fn equals(&mut self, constant: &'a str, logic: &mut Logic) -> Lit {
        let literal = interval(&mut self.forwards, constant.into(), 0, logic);
        if self.known.insert(literal) {
            self.constants.push((literal, constant));
        }
        literal
    }

    /// `check` is a prefix, a suffix or a pattern.
    pub fn passes(&mut self, check: &'a Check, logic: &mut Logic) -> Lit {
        let literal = match check {
            Check::StartsWith(prefix) => interval(&mut self.forwards, prefix.as_str().into(), 0xff, logic),
            Check::EndsWith(suffix) => interval(&mut self.backwards, suffix.bytes().rev().collect(), 0xff, logic),
            Check::Matches(pattern) => *self.patterns.entry(&pattern.source).or_insert_with(|| logic.choice(false)),
            _ => return !logic.truth,
        };
        if self.known.insert(literal) {
            self.shapes.push((literal, check));
        }
        literal
    }

    /// A string that does what the model says, or else `None` and clauses that rule the model out.
    pub fn value(
        &mut self,
        logic: &Logic,
        lemmas: &mut Vec<Vec<Lit>>,
        budget: &mut Budget,
        arena: &'a Arena,
    ) -> Result<Option<&'a str>, Undecided> {
        budget.spend(self.known.len())?;
        let facts = self.facts(logic);
        if let Some(&(literal, constant)) = self.constants.iter().find(|(literal, _)| logic.is_true(*literal)) {
            let before = lemmas.len();
            let broken = facts.iter().filter(|fact| !fact.holds(constant));
            lemmas.extend(broken.map(|fact| fact.literals().into_iter().chain([literal]).map(|lit| !lit).collect()));
            return Ok((lemmas.len() == before).then_some(constant));
        }

        // Only the facts that a candidate breaks join the search, which keeps the product small.
        let (mut active, mut candidate) = (Vec::new(), "");
        while let Some(fact) = self.broken(&facts, &active, candidate) {
            active.push(fact);
            budget.spend(self.known.len() + candidate.len())?;
            match self.search(&active, budget, arena)? {
                Some(text) => candidate = text,
                None => {
                    lemmas.push(
                        self.essential(active, budget, arena)?
                            .iter()
                            .flat_map(Fact::literals)
                            .map(|lit| !lit)
                            .collect(),
                    );
                    return Ok(None);
                }
            }
        }
        Ok(Some(candidate))
    }

    /// What must be true first: it narrows the search most.
    fn facts(&self, logic: &Logic) -> Vec<Fact<'a>> {
        let shape = |&(literal, check): &(Lit, &'a Check)| Fact::Shape(literal, check, logic.is_true(literal));
        let mut facts: Vec<Fact<'a>> = self.shapes.iter().map(shape).collect();
        facts.sort_by_key(|fact| matches!(fact, Fact::Shape(_, _, false)));
        let (reached, missed) = self.length.bounds(logic);
        facts.extend(missed.map(|(size, literal)| Fact::Below(size, literal)));
        facts.extend(reached.map(|(size, literal)| Fact::AtLeast(size, literal)));
        facts
    }

    fn broken(&self, facts: &[Fact<'a>], active: &[Fact<'a>], candidate: &str) -> Option<Fact<'a>> {
        facts.iter().find(|fact| !fact.holds(candidate)).cloned().or_else(|| {
            self.constants.iter().find(|(_, constant)| *constant == candidate)?;
            let in_the_way = |(_, constant): &&(Lit, &str)| active.iter().all(|fact| fact.holds(constant));
            Some(Fact::NoneOf(self.constants.iter().filter(in_the_way).copied().collect()))
        })
    }

    /// Drops each fact without which the rest still contradict each other. The last is always needed.
    fn essential(
        &mut self,
        mut facts: Vec<Fact<'a>>,
        budget: &mut Budget,
        arena: &'a Arena,
    ) -> Result<Vec<Fact<'a>>, Undecided> {
        for at in (0..facts.len() - 1).rev() {
            let fact = facts.remove(at);
            if self.search(&facts, budget, arena)?.is_some() {
                facts.insert(at, fact);
            }
        }
        Ok(facts)
    }

    fn search(
        &mut self,
        facts: &[Fact<'a>],
        budget: &mut Budget,
        arena: &'a Arena,
    ) -> Result<Option<&'a str>, Undecided> {
        let mut key: Vec<Lit> = facts.iter().flat_map(Fact::literals).collect();
        key.sort_unstable();
        if let Some(found) = self.found.get(&key) {
            return Ok(*found);
        }
        let (mut low, mut high, mut machines) = (0, MAX_LENGTH, Vec::new());
        for fact in facts {
            match fact {
                Fact::AtLeast(size, _) => low = *size,
                Fact::Below(size, _) => high = size - 1,
                Fact::Shape(literal, check, truth) => {
                    let machine =
                        self.machines.remove(literal).map_or_else(|| Machine::new(language(check), budget), Ok)?;
                    machines.push((Some(*literal), machine, *truth));
                }
                Fact::NoneOf(constants) => {
                    let any =
                        Hir::alternation(constants.iter().map(|(_, text)| Hir::literal(text.as_bytes())).collect());
                    let whole = Hir::concat(vec![Hir::look(Look::Start), any, Hir::look(Look::End)]);
                    machines.push((None, Machine::new(whole, budget)?, false));
                }
            }
        }
        let wanted = machines.iter_mut().map(|(_, machine, truth)| (machine, *truth)).collect();
        let found = shortest(wanted, low..=high, budget)?.map(|text| &*arena.alloc_str(&text));
        self.machines.extend(machines.into_iter().filter_map(|(literal, machine, _)| Some((literal?, machine))));
        self.found.insert(key, found);
        Ok(found)
    }
}

impl Fact<'_> {
    fn holds(&self, text: &str) -> bool {
        match self {
            Self::Shape(_, check, truth) => check.accepts(Value::String(text)) == *truth,
            Self::NoneOf(constants) => constants.iter().all(|(_, constant)| *constant != text),
            Self::AtLeast(size, _) => length_of(Value::String(text)) >= *size,
            Self::Below(size, _) => length_of(Value::String(text)) < *size,
        }
    }

    /// The literals that say it.
    fn literals(&self) -> Vec<Lit> {
        match self {
            Self::Shape(literal, _, truth) => vec![literal.apply_sign(*truth)],
            Self::NoneOf(constants) => constants.iter().map(|(literal, _)| !*literal).collect(),
            Self::AtLeast(_, literal) | Self::Below(_, literal) => vec![*literal],
        }
    }
}

/// From `start` up to, and not including, `start` followed by the byte `end`.
fn interval(ladder: &mut Ladder<Vec<u8>>, start: Vec<u8>, end: u8, logic: &mut Logic) -> Lit {
    let beyond = ladder.at_least([&start[..], &[end]].concat(), false, logic);
    let reached = ladder.at_least(start, false, logic);
    logic.and(vec![reached, !beyond])
}

fn language(check: &Check) -> Hir {
    match check {
        Check::StartsWith(prefix) => Hir::concat(vec![Hir::look(Look::Start), Hir::literal(prefix.as_bytes())]),
        Check::EndsWith(suffix) => Hir::concat(vec![Hir::literal(suffix.as_bytes()), Hir::look(Look::End)]),
        Check::Matches(pattern) => pattern.hir.clone(),
        _ => Hir::fail(),
    }
}
