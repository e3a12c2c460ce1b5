//! From the parser's events to a [`Value`], refusing duplicate keys, inexact numbers and deep nesting.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Arena, Limit, MAX_NUMBER, Member, Value};

pub const OUT_OF_RANGE: &str = "number out of range";
pub const TOO_DEEP: &str = "nested too deeply";

pub struct Builder<'a> {
    arena: &'a Arena,
    /// The members of every object and array that is still open. Each value is written into the last
    /// place rather than returned, which would copy it through each of the parser's frames.
    open: Vec<Member<'a>>,
    depth: usize,
    limit: Limit,
    pub duplicate: Option<&'a str>,
}

/// Reads an object's key into a new place.
struct Key<'b, 'a>(&'b mut Builder<'a>);

/// Reads an array's item into a new place.
struct Item<'b, 'a>(&'b mut Builder<'a>);

impl<'a> Builder<'a> {
    pub fn new(limit: Limit, arena: &'a Arena) -> Self {
        let mut open = Vec::with_capacity(24);
        open.push(("", Value::Null));
        Self { arena, open, depth: 0, limit, duplicate: None }
    }

    pub fn finish(&self) -> Value<'a> {
        self.open[0].1
    }

    #[inline]
    fn put<E>(&mut self, value: Value<'a>) -> Result<(), E> {
        if let Some(place) = self.open.last_mut() {
            place.1 = value;
        }
        Ok(())
    }

    /// Where the new object's or array's members begin.
    #[inline]
    fn descend<E: de::Error>(&mut self) -> Result<usize, E> {
        self.depth += 1;
        if self.depth > self.limit.depth {
            let Limit { what, depth, .. } = self.limit;
            return Err(E::custom(format_args!("{TOO_DEEP}: {what} may have a depth of at most {depth}")));
        }
        Ok(self.open.len())
    }

    #[inline]
    fn ascend<E>(&mut self, start: usize, value: Value<'a>) -> Result<(), E> {
        self.depth -= 1;
        self.open.truncate(start);
        self.put(value)
    }
}

impl<'a> DeserializeSeed<'a> for &mut Builder<'a> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Builder<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.put(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<(), E> {
        self.put(Value::Bool(truth))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        // Adding zero turns -0 into 0, which is how it is hashed.
        if number.abs() <= MAX_NUMBER { self.put(Value::Number(number + 0.0)) } else { Err(E::custom(OUT_OF_RANGE)) }
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<(), E> {
        self.put(Value::String(text))
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.put(Value::String(self.arena.alloc_str(text)))
    }

    #[inline(never)]
    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<(), A::Error> {
        let start = self.descend()?;
        while array.next_element_seed(Item(self))?.is_some() {}
        let items = self.arena.alloc_slice_fill_iter(self.open[start..].iter().map(|(_, item)| *item));
        self.ascend(start, Value::Array(items))
    }

    #[inline(never)]
    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<(), A::Error> {
        let start = self.descend()?;
        while object.next_key_seed(Key(self))?.is_some() {
            object.next_value_seed(&mut *self)?;
        }
        let members = self.arena.alloc_slice_copy(&self.open[start..]);
        if let Some(key) = repeated_key(members) {
            self.duplicate = Some(key);
            return Err(de::Error::custom(format_args!("duplicate key `{key}`")));
        }
        self.ascend(start, Value::Object(members))
    }
}

impl<'a> DeserializeSeed<'a> for Item<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<(), D::Error> {
        self.0.open.push(("", Value::Null));
        self.0.deserialize(parser)
    }
}

impl<'a> DeserializeSeed<'a> for Key<'_, 'a> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_str(self)
    }
}

impl<'a> Visitor<'a> for Key<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    #[inline]
    fn visit_borrowed_str<E>(self, key: &'a str) -> Result<(), E> {
        self.0.open.push((key, Value::Null));
        Ok(())
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<(), E> {
        let key = self.0.arena.alloc_str(key);
        self.visit_borrowed_str(key)
    }
}

#[inline]
fn repeated_key<'a>(members: &[Member<'a>]) -> Option<&'a str> {
    let mut keys = members.iter().map(|(key, _)| *key);
    if members.len() > 24 {
        let mut seen = foldhash::HashSet::default();
        return keys.find(|key| !seen.insert(*key));
    }
    let same = |a: &str, b: &str| a.len() == b.len() && a.as_bytes().first() == b.as_bytes().first() && a == b;
    keys.enumerate().find(|(at, key)| members[..*at].iter().any(|(other, _)| same(other, key))).map(|(_, key)| key)
}
