//! Conditions, and what each operator means.

use std::cmp::Ordering;
use std::sync::Arc;

use serde_json::Value as Json;

use super::{Operator, Pattern, ProblemCode, Signal, SignalType};
use crate::json::{Arena, MAX_NUMBER, Value};

#[derive(Clone, Debug)]
pub enum Condition {
    Always,
    Test(Box<Test>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

/// One `{fact, operator, value}`, as written and as it is evaluated.
#[derive(Clone, Debug)]
pub struct Test {
    pub signal: usize,
    pub operator: Operator,
    pub operand: Option<Json>,
    pub check: Check,
    pub negated: bool,
}

/// The few questions that all the operators come down to. Ranges include both ends.
#[derive(Clone, Debug)]
pub enum Check {
    Anything,
    OneOf(ScalarSet),
    Range(f64, f64),
    StartsWith(String),
    EndsWith(String),
    Matches(Arc<Pattern>),
    ContainsAll(ScalarSet),
    ContainsAny(ScalarSet),
    Length(f64, f64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Number(f64),
    String(String),
}

/// Sorted and without repeats.
#[derive(Clone, Debug)]
pub struct ScalarSet(Vec<Scalar>);

/// Why an operator and a value make no test: the code, the message and the help.
pub type Unfit = (ProblemCode, String, String);

impl Condition {
    /// `values` has a value of the right type for each signal that is read.
    pub fn holds(&self, values: &[Value<'_>]) -> bool {
        match self {
            Self::Always => true,
            Self::Test(test) => test.holds(values[test.signal]),
            Self::All(parts) => parts.iter().all(|part| part.holds(values)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(values)),
        }
    }

    pub fn parts(&self) -> &[Self] {
        if let Self::All(parts) | Self::Any(parts) = self { parts } else { &[] }
    }

    /// Its own line in an outline, below which its parts would go.
    pub fn heading(&self, signals: &[Signal]) -> String {
        match self {
            Self::Always => "always".into(),
            Self::Test(test) => test.written(signals),
            Self::All(_) => "all of".into(),
            Self::Any(_) => "any of".into(),
        }
    }

    /// Every test in it, in the order written.
    pub fn tests(&self) -> Vec<&Test> {
        fn collect<'a>(condition: &'a Condition, tests: &mut Vec<&'a Test>) {
            match condition {
                Condition::Test(test) => tests.push(test),
                other => other.parts().iter().for_each(|part| collect(part, tests)),
            }
        }
        let mut tests = Vec::new();
        collect(self, &mut tests);
        tests
    }
}

impl Test {
    pub fn new(
        signal: usize,
        kind: SignalType,
        operator: Operator,
        operand: Option<Json>,
        compile: &mut dyn FnMut(&str) -> Result<Arc<Pattern>, Unfit>,
    ) -> Result<Self, Unfit> {
        use Operator as Op;
        let mismatch = |message: String, help: String| (ProblemCode::TypeMismatch, message, help);
        if !applies(operator, kind) {
            let message = format!("`{operator}` doesn't apply to {}", kind.with_article());
            return Err(mismatch(message, "use another operator, or correct the type in `signalsSchema`".into()));
        }
        let wanted = |what: &str| match &operand {
            Some(found) => mismatch(format!("`{operator}` takes {what}, not `{found}`"), format!("give it {what}")),
            None => mismatch(format!("`{operator}` needs a `value`"), format!("give it {what}")),
        };
        let value = operand.as_ref().unwrap_or(&Json::Null);
        let of_kind = |value: &Json| Scalar::from_json(value).filter(|one| SignalType::of(one.value()) == Some(kind));
        let set = |each: &dyn Fn(&Json) -> Option<Scalar>| value.as_array()?.iter().map(each).collect::<Option<_>>();
        let number = || value.as_f64().ok_or_else(|| wanted("a number"));
        let text = || value.as_str().ok_or_else(|| wanted("a string"));
        let size = || value.as_u64().map(|size| size as f64).ok_or_else(|| wanted("a whole number, zero or more"));
        let scalars = || set(&Scalar::from_json).ok_or_else(|| wanted("a list of strings, numbers or booleans"));
        let bare = |check: Check| if operand.is_none() { Ok(check) } else { Err(wanted("no value")) };
        let mut negated = matches!(operator, Op::Neq | Op::NotIn | Op::NotContains | Op::NotExists | Op::IsNull);
        let check = match operator {
            Op::Eq | Op::Neq => Check::OneOf(of_kind(value).ok_or_else(|| wanted(&kind.with_article()))?.into()),
            Op::In | Op::NotIn => {
                let list = set(&of_kind).filter(|list: &ScalarSet| !list.0.is_empty());
                Check::OneOf(list.ok_or_else(|| wanted(&format!("a non-empty list of {kind}s")))?)
            }
            Op::IsTrue | Op::IsFalse => bare(Check::OneOf(Scalar::Bool(operator == Op::IsTrue).into()))?,
            Op::Gt => Check::Range(number()?.next_up(), MAX_NUMBER),
            Op::Gte => Check::Range(number()?, MAX_NUMBER),
            Op::Lt => Check::Range(-MAX_NUMBER, number()?.next_down()),
            Op::Lte => Check::Range(-MAX_NUMBER, number()?),
            Op::Between => {
                let (low, high) =
                    <(f64, f64) as serde::Deserialize>::deserialize(value).map_err(|_| wanted("`[low, high]`"))?;
                Check::Range(low, high)
            }
            Op::StartsWith => Check::StartsWith(text()?.to_owned()),
            Op::EndsWith => Check::EndsWith(text()?.to_owned()),
            Op::Matches => Check::Matches(compile(text()?)?),
            Op::Contains | Op::NotContains => Check::ContainsAny(
                Scalar::from_json(value).ok_or_else(|| wanted("a string, number or boolean"))?.into(),
            ),
            Op::ContainsAll => Check::ContainsAll(scalars()?),
            Op::ContainsAny => Check::ContainsAny(scalars()?),
            Op::LengthEq => Check::Length(size()?, size()?),
            Op::LengthGt => Check::Length(size()? + 1.0, MAX_NUMBER),
            Op::LengthGte => Check::Length(size()?, MAX_NUMBER),
            Op::LengthLt => Check::Length(0.0, size()? - 1.0),
            Op::LengthLte => Check::Length(0.0, size()?),
            Op::Exists | Op::IsNotNull | Op::NotExists | Op::IsNull => bare(Check::Anything)?,
            Op::TypeIs => {
                let name = value.as_str().filter(|name| TYPE_NAMES.contains(name));
                negated = name.ok_or_else(|| wanted("the name of a type"))? != kind.to_string();
                Check::Anything
            }
        };
        Ok(Self { signal, operator, operand, check, negated })
    }

    #[inline]
    pub fn holds(&self, value: Value<'_>) -> bool {
        self.check.accepts(value) != self.negated
    }

    /// "refundAmount gt 100000".
    pub fn written(&self, signals: &[Signal]) -> String {
        let operand = self.operand.as_ref().map(|operand| format!(" {}", Value::view(operand, &Arena::new())));
        format!("{} {}{}", signals[self.signal].name, self.operator, operand.unwrap_or_default())
    }
}

const TYPE_NAMES: [&str; 6] = ["boolean", "number", "string", "array", "object", "null"];

fn applies(operator: Operator, kind: SignalType) -> bool {
    use {Operator as Op, SignalType as Type};
    match operator {
        Op::Eq | Op::Neq | Op::In | Op::NotIn => kind != Type::Array,
        Op::IsTrue | Op::IsFalse => kind == Type::Boolean,
        Op::Gt | Op::Gte | Op::Lt | Op::Lte | Op::Between => kind == Type::Number,
        Op::StartsWith | Op::EndsWith | Op::Matches => kind == Type::String,
        Op::Contains | Op::NotContains | Op::ContainsAll | Op::ContainsAny => kind == Type::Array,
        Op::LengthEq | Op::LengthGt | Op::LengthGte | Op::LengthLt | Op::LengthLte => {
            matches!(kind, Type::String | Type::Array)
        }
        Op::Exists | Op::IsNotNull | Op::NotExists | Op::IsNull | Op::TypeIs => true,
    }
}

impl Check {
    #[inline]
    pub fn accepts(&self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Anything, _) => true,
            (Self::OneOf(set), Value::Bool(truth)) => set.0.contains(&Scalar::Bool(truth)),
            (Self::Range(low, high), Value::Number(number)) => (*low..=*high).contains(&number),
            _ => self.search(value),
        }
    }

    /// The checks that look through a string or a list, which are too long to inline.
    fn search(&self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::OneOf(set), _) => set.position(value).is_some(),
            (Self::StartsWith(prefix), Value::String(text)) => text.starts_with(prefix),
            (Self::EndsWith(suffix), Value::String(text)) => text.ends_with(suffix),
            (Self::Matches(pattern), Value::String(text)) => pattern.is_match(text),
            (Self::ContainsAny(set), Value::Array(items)) => items.iter().any(|item| set.position(*item).is_some()),
            (Self::ContainsAll(set), Value::Array(items)) => {
                let mut found = vec![false; set.0.len()];
                items.iter().filter_map(|item| set.position(*item)).for_each(|at| found[at] = true);
                !found.contains(&false)
            }
            (Self::Length(low, high), _) => (*low..=*high).contains(&(length_of(value) as f64)),
            _ => false,
        }
    }
}

/// A string's length in UTF-16 units, or an array's in items.
pub fn length_of(value: Value<'_>) -> usize {
    match value {
        Value::String(text) if text.is_ascii() => text.len(),
        Value::String(text) => text.encode_utf16().count(),
        other => other.items().len(),
    }
}

impl Scalar {
    pub fn from_json(value: &Json) -> Option<Self> {
        match value {
            Json::Bool(truth) => Some(Self::Bool(*truth)),
            Json::Number(number) => number.as_f64().map(Self::Number),
            Json::String(text) => Some(Self::String(text.clone())),
            _ => None,
        }
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Number(number) => Value::Number(*number),
            Self::String(text) => Value::String(text),
        }
    }

    /// Booleans, then numbers, then strings, then everything else.
    fn compare(&self, other: Value<'_>) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Value::Bool(b)) => a.cmp(&b),
            (Self::Number(a), Value::Number(b)) => a.partial_cmp(&b).unwrap_or(Ordering::Less),
            (Self::String(a), Value::String(b)) => a.as_str().cmp(b),
            (_, Value::Bool(_)) | (Self::String(_), Value::Number(_)) => Ordering::Greater,
            _ => Ordering::Less,
        }
    }
}

impl ScalarSet {
    pub fn members(&self) -> &[Scalar] {
        &self.0
    }

    fn position(&self, value: Value<'_>) -> Option<usize> {
        self.0.binary_search_by(|member| member.compare(value)).ok()
    }
}

impl From<Scalar> for ScalarSet {
    fn from(only: Scalar) -> Self {
        Self(vec![only])
    }
}

impl FromIterator<Scalar> for ScalarSet {
    fn from_iter<I: IntoIterator<Item = Scalar>>(scalars: I) -> Self {
        let mut members: Vec<Scalar> = scalars.into_iter().collect();
        members.sort_by(|a, b| a.compare(b.value()));
        members.dedup();
        Self(members)
    }
}
