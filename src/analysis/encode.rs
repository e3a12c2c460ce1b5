//! Conditions as literals, and a model of those literals as real values.

use std::collections::BTreeMap;

use batsat::Lit;

use super::budget::{Budget, Undecided};
use super::logic::Logic;
use super::numbers::Number;
use super::space::Space;
use super::strings::{Length, Text};
use crate::json::{Arena, Value};
use crate::policy::{Check, Condition, Scalar, SignalType, Test};

pub struct Encoding<'a> {
    pub logic: Logic,
    unknowns: Vec<Unknown<'a>>,
    /// By the condition's address.
    conditions: foldhash::HashMap<usize, Lit>,
}

enum Unknown<'a> {
    Boolean(Option<Lit>),
    Number(Number),
    Text(Box<Text<'a>>),
    List(List<'a>),
}

/// An array that is known only by its length and by which scalars it has.
#[derive(Default)]
struct List<'a> {
    length: Length,
    /// By the scalar's canonical form.
    members: BTreeMap<String, (Lit, Value<'a>)>,
    overflows: usize,
}

impl<'a> Encoding<'a> {
    pub fn new(space: &Space<'_>) -> Self {
        let unknown = |kind: &SignalType| match kind {
            SignalType::Boolean => Unknown::Boolean(None),
            SignalType::Number => Unknown::Number(Number::default()),
            SignalType::String => Unknown::Text(Box::default()),
            SignalType::Array => Unknown::List(List::default()),
        };
        Self {
            logic: Logic::default(),
            unknowns: space.kinds.iter().map(unknown).collect(),
            conditions: Default::default(),
        }
    }

    /// `variables` gives the variable of each of the policy's signals.
    pub fn condition(&mut self, condition: &'a Condition, variables: &[Option<usize>]) -> Lit {
        let address = std::ptr::from_ref(condition).addr();
        if let Some(literal) = self.conditions.get(&address) {
            return *literal;
        }
        let parts = condition.parts().iter().map(|part| self.condition(part, variables)).collect();
        let literal = match condition {
            Condition::Test(test) => self.test(test, variables),
            Condition::Always | Condition::All(_) => self.logic.and(parts),
            Condition::Any(_) => self.logic.or(parts),
        };
        self.conditions.insert(address, literal);
        literal
    }

    pub fn test(&mut self, test: &'a Test, variables: &[Option<usize>]) -> Lit {
        let logic = &mut self.logic;
        let Some(unknown) = variables[test.signal].map(|at| &mut self.unknowns[at]) else { return !logic.truth };
        let literal = match (&test.check, unknown) {
            (Check::Anything, _) => logic.truth,
            (Check::OneOf(set) | Check::ContainsAny(set) | Check::ContainsAll(set), unknown) => {
                let each = set.members().iter().map(|scalar| unknown.is_or_has(scalar, logic)).collect();
                if matches!(test.check, Check::ContainsAll(_)) { logic.and(each) } else { logic.or(each) }
            }
            (Check::Range(low, high), Unknown::Number(number)) => number.within(*low, *high, logic),
            (Check::Length(low, high), Unknown::Text(text)) => text.length.within(*low, *high, logic),
            (Check::Length(low, high), Unknown::List(list)) => list.length.within(*low, *high, logic),
            (shape, Unknown::Text(text)) => text.passes(shape, logic),
            _ => !logic.truth,
        };
        literal.apply_sign(!test.negated)
    }

    /// A value for each variable, as the last model has it. If there can be none, the model is ruled out.
    pub fn values(&mut self, budget: &mut Budget, arena: &'a Arena) -> Result<Option<Vec<Value<'a>>>, Undecided> {
        let (logic, mut lemmas, mut values) = (&mut self.logic, Vec::new(), Vec::with_capacity(self.unknowns.len()));
        budget.spend(self.unknowns.len())?;
        for unknown in &mut self.unknowns {
            let value = match unknown {
                Unknown::Boolean(literal) => Some(Value::Bool(literal.is_some_and(|literal| logic.is_true(literal)))),
                Unknown::Number(number) => Some(Value::Number(number.value(logic))),
                Unknown::Text(text) => text.value(logic, &mut lemmas, budget, arena)?.map(Value::String),
                Unknown::List(list) => list.value(logic, budget, arena)?,
            };
            let Some(value) = value else {
                lemmas.into_iter().for_each(|lemma| logic.require_any(lemma));
                return Ok(None);
            };
            values.push(value);
        }
        Ok(Some(values))
    }

    /// A few values that a reader would find simpler than `value`, the simplest first.
    pub fn simpler(&self, variable: usize, value: Value<'a>) -> Vec<Value<'a>> {
        match (&self.unknowns[variable], value) {
            (_, Value::Bool(true)) => vec![Value::Bool(false)],
            (Unknown::Number(number), Value::Number(than)) if than != 0.0 => {
                let tries = if than.fract() == 0.0 { 8 } else { 64 };
                number.simpler_values(than).into_iter().take(tries).map(Value::Number).collect()
            }
            (_, Value::String(text)) if !text.is_empty() => vec![Value::String("")],
            (_, Value::Array([_, ..])) => vec![Value::Array(&[])],
            _ => Vec::new(),
        }
    }
}

impl<'a> Unknown<'a> {
    fn is_or_has(&mut self, scalar: &'a Scalar, logic: &mut Logic) -> Lit {
        match (self, scalar) {
            (Self::Boolean(literal), Scalar::Bool(truth)) => {
                literal.get_or_insert_with(|| logic.choice(false)).apply_sign(*truth)
            }
            (Self::Number(number), Scalar::Number(constant)) => number.within(*constant, *constant, logic),
            (Self::Text(text), Scalar::String(constant)) => text.equals(constant, logic),
            (Self::List(list), _) => {
                list.members
                    .entry(scalar.value().canonical())
                    .or_insert_with(|| (logic.choice(false), scalar.value()))
                    .0
            }
            _ => !logic.truth,
        }
    }
}

impl<'a> List<'a> {
    fn value(
        &mut self,
        logic: &mut Logic,
        budget: &mut Budget,
        arena: &'a Arena,
    ) -> Result<Option<Value<'a>>, Undecided> {
        let held: Vec<&(Lit, Value<'a>)> =
            self.members.values().filter(|(literal, _)| logic.is_true(*literal)).collect();
        let (reached, missed) = self.length.bounds(logic);
        if let Some((size, is_shorter)) = missed.filter(|(size, _)| held.len() >= *size) {
            logic.require_any(held[..size].iter().map(|(literal, _)| !*literal).chain([!is_shorter]));
            self.overflows += 1;
            // Ruling out one set of members at a time isn't working: count them all.
            if self.overflows.is_multiple_of(16) {
                budget.spend(self.members.len() * size * 200)?;
                let members: Vec<Lit> = self.members.values().map(|(literal, _)| *literal).collect();
                logic.require_at_most(size - 1, &members, !is_shorter);
            }
            return Ok(None);
        }
        let length = held.len().max(reached.map_or(0, |(size, _)| size));
        budget.spend(self.members.len() + 8 * length)?;
        let mut numbers = (0..).map(|n| Value::Number(f64::from(n)));
        let filler = numbers.find(|number| !self.members.contains_key(&number.canonical())).unwrap_or(Value::Null);
        Ok(Some(Value::Array(
            arena.alloc_slice_fill_with(length, |at| held.get(at).map_or(filler, |(_, value)| *value)),
        )))
    }
}
