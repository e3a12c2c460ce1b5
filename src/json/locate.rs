//! Where a value stands in its text. Worked out only when there is something to report.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::ops::Range;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Value;

/// The way from a document's root to one of its values, or to that value's key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pointer {
    steps: Vec<Step>,
    at_key: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Key(String),
    Index(usize),
}

/// A line and a column in characters, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// The byte ranges of everything in a valid document.
#[derive(Default)]
pub struct Spans {
    key: Option<Range<usize>>,
    value: Range<usize>,
    children: HashMap<Step, Spans>,
}

impl Pointer {
    pub fn to(key: &str) -> Self {
        Self::default().key(key)
    }

    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    /// Points at the member's name rather than at its value.
    #[must_use]
    pub fn name(self) -> Self {
        Self { at_key: true, ..self }
    }

    pub fn is_root(&self) -> bool {
        self.steps.is_empty()
    }

    /// `n`, if this points into item `n` of the root's list `key`.
    pub fn item_of(&self, key: &str) -> Option<usize> {
        match self.steps.as_slice() {
            [Step::Key(first), Step::Index(index), ..] if first == key => Some(*index),
            _ => None,
        }
    }

    fn then(&self, step: Step) -> Self {
        Self { steps: self.steps.iter().cloned().chain([step]).collect(), at_key: false }
    }
}

impl Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps.iter().enumerate().try_for_each(|(at, step)| match step {
            Step::Key(key) if at == 0 => f.write_str(key),
            Step::Key(key) => write!(f, ".{key}"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

impl Value<'_> {
    /// The places at which two documents differ, such as `rules[1].condition.value`.
    pub fn differences(self, other: Self) -> Vec<String> {
        fn compare(a: Option<Value<'_>>, b: Option<Value<'_>>, at: &Pointer, found: &mut Vec<String>) {
            match (a, b) {
                (Some(Value::Object(a)), Some(Value::Object(b))) => {
                    let (a, b): (BTreeMap<_, _>, BTreeMap<_, _>) =
                        (a.iter().copied().collect(), b.iter().copied().collect());
                    for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                        compare(a.get(key).copied(), b.get(key).copied(), &at.key(key), found);
                    }
                }
                (Some(Value::Array(a)), Some(Value::Array(b))) if a.len() == b.len() => {
                    (0..a.len()).for_each(|index| compare(Some(a[index]), Some(b[index]), &at.index(index), found));
                }
                _ => found.extend((a != b).then(|| at.to_string())),
            }
        }
        let mut found = Vec::new();
        compare(Some(self), Some(other), &Pointer::default(), &mut found);
        found
    }
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    pub fn of(text: &str, offset: usize) -> Self {
        Self::START.after(&text[..text.floor_char_boundary(offset)])
    }

    /// Where we are once `text` has been read from here.
    #[must_use]
    pub fn after(self, text: &str) -> Self {
        match text.rsplit_once('\n') {
            Some((_, last)) => Self { line: self.line + text.matches('\n').count(), column: last.chars().count() + 1 },
            None => Self { line: self.line, column: self.column + text.chars().count() },
        }
    }
}

impl Spans {
    pub fn of(text: &str) -> Self {
        Self::within(text, text.trim())
    }

    /// The range of what `pointer` names, or of the nearest thing around it that exists.
    /// An object or array is represented by its key, or else by its opening bracket.
    pub fn find(&self, pointer: &Pointer) -> Range<usize> {
        let mut node = self;
        for step in &pointer.steps {
            let Some(child) = node.children.get(step) else { break };
            node = child;
        }
        match &node.key {
            Some(key) if pointer.at_key || !node.children.is_empty() => key.clone(),
            None if !node.children.is_empty() => node.value.start..node.value.start + 1,
            _ => node.value.clone(),
        }
    }

    fn within(text: &str, part: &str) -> Self {
        let range = |slice: &str| {
            let start = slice.as_ptr().addr() - text.as_ptr().addr();
            start..start + slice.len()
        };
        let mut children = HashMap::new();
        if part.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(part).unwrap_or_default();
            children
                .extend(items.iter().enumerate().map(|(at, item)| (Step::Index(at), Self::within(text, item.get()))));
        } else if part.starts_with('{') {
            for (key, value) in serde_json::Deserializer::from_str(part).deserialize_map(RawMembers).unwrap_or_default()
            {
                let child = Self { key: Some(range(key.get())), ..Self::within(text, value.get()) };
                children.insert(Step::Key(serde_json::from_str(key.get()).unwrap_or_default()), child);
            }
        }
        Self { key: None, value: range(part), children }
    }
}

struct RawMembers;

impl<'a> Visitor<'a> for RawMembers {
    type Value = Vec<(&'a RawValue, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}
