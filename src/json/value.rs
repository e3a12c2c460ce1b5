//! A JSON value that borrows from its text and an arena, so that passing it on copies no tree.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

use super::{Arena, Limit, number_text, parse};
use crate::{Error, Result};

pub type Member<'a> = (&'a str, Value<'a>);

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(f64),
    String(&'a str),
    Array(&'a [Value<'a>]),
    /// Members in the order written. No two have the same key.
    Object(&'a [Member<'a>]),
}

impl<'a> Value<'a> {
    pub const EMPTY_OBJECT: Self = Self::Object(&[]);

    /// Anything serializable, through the strict reader: what we write always reads back.
    pub fn of(value: &impl Serialize, arena: &'a Arena) -> Result<Self> {
        let mut text = Vec::with_capacity(1024);
        serde_json::to_writer(&mut text, value).map_err(|error| Error::input(error.to_string()))?;
        Ok(parse(arena.alloc_slice_copy(&text), Limit::STORED, arena)?)
    }

    /// An object of those members that have a value.
    #[inline]
    pub fn object<const N: usize>(members: [(&'a str, Option<Self>); N], arena: &'a Arena) -> Self {
        let (slots, mut count) = (arena.alloc([("", Self::Null); N]), 0);
        for (key, value) in members {
            if let Some(value) = value {
                slots[count] = (key, value);
                count += 1;
            }
        }
        Self::Object(&slots[..count])
    }

    #[inline]
    pub fn array(items: impl ExactSizeIterator<Item = Self>, arena: &'a Arena) -> Self {
        Self::Array(arena.alloc_slice_fill_iter(items))
    }

    /// Anything that is shown as text, such as a hash or a time.
    pub fn shown(text: impl Display, arena: &'a Arena) -> Self {
        Self::String(bumpalo::format!(in arena, "{}", text).into_bump_str())
    }

    #[inline(always)]
    pub fn get(self, key: &str) -> Option<Self> {
        self.members().iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    /// The string under `key`, if that is what it holds.
    pub fn text(self, key: &str) -> Option<&'a str> {
        self.get(key)?.as_str()
    }

    /// An object's members; none for anything else.
    pub fn members(self) -> &'a [Member<'a>] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    /// An array's items; none for anything else.
    pub fn items(self) -> &'a [Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub fn as_str(self) -> Option<&'a str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// A string or a number as the text that identifies something: order `7` is order `"7"`.
    pub fn as_id(self) -> Option<Cow<'a, str>> {
        match self {
            Self::String(text) => Some(text.into()),
            Self::Number(number) => Some(number_text(number).into()),
            _ => None,
        }
    }

    /// This object with `key` set to `value`.
    #[must_use]
    #[inline]
    pub fn with(self, key: &'a str, value: Self, arena: &'a Arena) -> Self {
        let members = self.members();
        let at = members.iter().position(|(name, _)| *name == key).unwrap_or(members.len());
        let member = |index: usize| if index == at { (key, value) } else { members[index] };
        Self::Object(arena.alloc_slice_fill_with(members.len().max(at + 1), member))
    }

    /// The members of this object, then those of another that has none of its keys.
    #[must_use]
    pub fn joined(self, other: Self, arena: &'a Arena) -> Self {
        let (first, second) = (self.members(), other.members());
        let member = |at: usize| first.get(at).copied().unwrap_or_else(|| second[at - first.len()]);
        Self::Object(arena.alloc_slice_fill_with(first.len() + second.len(), member))
    }

    /// "a string", for messages.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Array(_) => "an array",
            Self::Object(_) => "an object",
        }
    }

    /// A copy that outlives the arena.
    pub fn to_owned_json(self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    /// A view of an owned value.
    pub fn view(value: &'a serde_json::Value, arena: &'a Arena) -> Self {
        use serde_json::Value as Owned;
        match value {
            Owned::Null => Self::Null,
            Owned::Bool(truth) => Self::Bool(*truth),
            Owned::Number(number) => number.as_f64().map_or(Self::Null, Self::Number),
            Owned::String(text) => Self::String(text),
            Owned::Array(items) => Self::array(items.iter().map(|item| Self::view(item, arena)), arena),
            Owned::Object(members) => Self::Object(
                arena.alloc_slice_fill_iter(members.iter().map(|(k, v)| (k.as_str(), Self::view(v, arena)))),
            ),
        }
    }
}

/// The number as an integer, if it is one.
pub(super) fn whole(number: f64) -> Option<i64> {
    let integer = number as i64;
    (integer as f64 == number).then_some(integer)
}

impl PartialEq for Value<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a.len() == b.len() && self.canonical() == other.canonical(),
            _ => false,
        }
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(truth) => serializer.serialize_bool(truth),
            Self::Number(number) => match whole(number) {
                Some(integer) => serializer.serialize_i64(integer),
                None => serializer.serialize_f64(number),
            },
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(members) => serializer.collect_map(members.iter().map(|(key, value)| (key, value))),
        }
    }
}

/// The canonical form.
impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.canonical())
    }
}
