//! From a [`Value`] to a type that derives `Deserialize`, noting every flaw and where it is.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt::{self, Display};
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Expected, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use super::value::whole;
use super::{Member, Pointer, Value};
use crate::text::{did_you_mean, names};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Flaw {
    pub kind: FlawKind,
    pub at: Pointer,
    pub message: String,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlawKind {
    UnknownField,
    WrongShape,
}

/// A part whose flaw is noted without giving up on the rest of the document.
#[derive(Clone, Debug)]
pub struct Part<T>(pub Option<T>);

impl<'a> Value<'a> {
    /// This value as a `T`. An unknown field is an error.
    pub fn to<T: Deserialize<'a>>(self) -> Result<T> {
        flawless(self.read(true))
    }

    /// This value as a `T`, passing over unknown fields.
    pub fn to_loosely<T: Deserialize<'a>>(self) -> Result<T> {
        flawless(self.read(false))
    }

    /// As much of a `T` as there is, and every flaw.
    pub fn survey<T: Deserialize<'a>>(self) -> (Option<T>, Vec<Flaw>) {
        self.read(true)
    }

    fn read<T: Deserialize<'a>>(self, strict: bool) -> (Option<T>, Vec<Flaw>) {
        let flaws = RefCell::default();
        let value = Reader { value: self, place: &Place::Root, flaws: &flaws, strict }.read(PhantomData);
        (value.ok(), flaws.into_inner())
    }
}

fn flawless<T>((value, flaws): (Option<T>, Vec<Flaw>)) -> Result<T> {
    match flaws.into_iter().next() {
        None => value.ok_or_else(|| Error::input("it has the wrong shape")),
        Some(Flaw { at, message, help, .. }) => {
            let error = if at.is_root() { Error::input(message) } else { Error::input(message).at(format!("`{at}`")) };
            Err(help.into_iter().fold(error, Error::with_help))
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Part<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Inner<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Inner<T> {
            type Value = Part<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a value")
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Part<T>, D::Error> {
                Ok(Part(T::deserialize(deserializer).ok()))
            }
        }

        deserializer.deserialize_newtype_struct("Part", Inner(PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for Part<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// A [`Pointer`] on the stack, which costs nothing until there is a flaw.
enum Place<'p> {
    Root,
    Key(&'p Place<'p>, &'p str),
    Index(&'p Place<'p>, usize),
}

impl Place<'_> {
    fn pointer(&self) -> Pointer {
        match self {
            Self::Root => Pointer::default(),
            Self::Key(parent, key) => parent.pointer().key(key),
            Self::Index(parent, index) => parent.pointer().index(*index),
        }
    }
}

/// A message and its help, until the innermost reader that sees them notes them.
#[derive(Debug)]
struct Failure(Option<Box<(String, Option<String>)>>);

impl Failure {
    fn new(message: String, help: Option<String>) -> Self {
        Self(Some(Box::new((message, help))))
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_ref().map_or("", |failure| &failure.0))
    }
}

impl std::error::Error for Failure {}

impl de::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string(), None)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = match expected.to_string().as_str() {
            "a map" => "an object".to_owned(),
            "a sequence" => "an array".to_owned(),
            "a borrowed string" => "a string".to_owned(),
            "f64" => "a number".to_owned(),
            "u32" | "u64" | "usize" => "a whole number, zero or more".to_owned(),
            rust if rust.contains("struct ") || rust.contains("enum ") => "an object".to_owned(),
            plain => plain.to_owned(),
        };
        let found = match found {
            Unexpected::Unit => "null".to_owned(),
            Unexpected::Map => "an object".to_owned(),
            Unexpected::Seq => "an array".to_owned(),
            Unexpected::Float(number) => format!("`{number}`"),
            other => other.to_string(),
        };
        Self::new(format!("expected {expected}, found {found}"), Some(format!("write {expected} here")))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(found: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("`{found}` is not allowed here"), Some(suggest(found, known)))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("missing field `{field}`"), Some(format!("add `{field}`")))
    }
}

fn suggest(found: &str, known: &[&str]) -> String {
    did_you_mean(found, known.iter().copied()).unwrap_or_else(|| format!("use {}", names(known, "or")))
}

#[derive(Clone, Copy)]
struct Reader<'a, 'p> {
    value: Value<'a>,
    place: &'p Place<'p>,
    flaws: &'p RefCell<Vec<Flaw>>,
    strict: bool,
}

impl<'a, 'p> Reader<'a, 'p> {
    fn read<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Failure> {
        seed.deserialize(self).map_err(|failure| self.note(failure))
    }

    fn note(self, failure: Failure) -> Failure {
        if let Some((message, help)) = failure.0.map(|boxed| *boxed) {
            self.flaws.borrow_mut().push(Flaw { kind: FlawKind::WrongShape, at: self.place.pointer(), message, help });
        }
        Failure(None)
    }

    fn object(self, fields: Option<&'static [&'static str]>) -> Members<'a, 'p> {
        Members { parent: self, rest: self.value.members(), fields }
    }
}

impl<'a> Deserializer<'a> for Reader<'a, '_> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Failure> {
        let result = match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(truth) => visitor.visit_bool(truth),
            Value::Number(number) => match whole(number) {
                Some(integer) => visitor.visit_i64(integer),
                None => visitor.visit_f64(number),
            },
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(_) => visitor.visit_seq(Items { parent: self, next: 0 }),
            Value::Object(_) => visitor.visit_map(self.object(None)),
        };
        result.map_err(|failure| self.note(failure))
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Failure> {
        if self.value == Value::Null { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &'static str, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        let result = match self.value {
            Value::Object(_) => visitor.visit_map(self.object(Some(fields))),
            // Serde would fill the fields from an array, by position.
            Value::Array(_) => Err(de::Error::invalid_type(Unexpected::Seq, &"an object")),
            _ => self.deserialize_any(visitor),
        };
        result.map_err(|failure| self.note(failure))
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        let result = match self.value {
            Value::String(text) => visitor.visit_enum(BorrowedStrDeserializer::new(text)),
            other => Err(de::Error::unknown_variant(&other.canonical(), variants)),
        };
        result.map_err(|failure| self.note(failure))
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map identifier ignored_any
    }
}

struct Items<'a, 'p> {
    parent: Reader<'a, 'p>,
    next: usize,
}

impl<'a> SeqAccess<'a> for Items<'a, '_> {
    type Error = Failure;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        let Some(&value) = self.parent.value.items().get(self.next) else { return Ok(None) };
        let place = Place::Index(self.parent.place, self.next);
        self.next += 1;
        Reader { value, place: &place, ..self.parent }.read(seed).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.parent.value.items().len() - self.next)
    }
}

struct Members<'a, 'p> {
    parent: Reader<'a, 'p>,
    rest: &'a [Member<'a>],
    fields: Option<&'static [&'static str]>,
}

impl<'a> MapAccess<'a> for Members<'a, '_> {
    type Error = Failure;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        while let Some(((key, _), rest)) = self.rest.split_first() {
            let Some(fields) = self.fields.filter(|fields| !fields.contains(key)) else {
                return seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some);
            };
            if self.parent.strict {
                self.parent.flaws.borrow_mut().push(Flaw {
                    kind: FlawKind::UnknownField,
                    at: self.parent.place.pointer().key(key).name(),
                    message: format!("unknown field `{key}`"),
                    help: Some(suggest(key, fields)),
                });
            }
            self.rest = rest;
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Failure> {
        let (&(key, value), rest) = self.rest.split_first().ok_or_else(|| de::Error::custom("a value is missing"))?;
        self.rest = rest;
        Reader { value, place: &Place::Key(self.parent.place, key), ..self.parent }.read(seed)
    }
}
