//! Names, capabilities and paths.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::json::Value;
use crate::text::serde_as_text;
use crate::{Error, Result};

/// An action, such as `paytm:refund`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Capability(String);

/// A field of the intent: `target`, or `parameters.a.b`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path(Vec<String>);

/// Whether `text` can name a policy, a version, a person, a key or a source.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

impl Capability {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Capability {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some((system, verb)) if is_name(system) && !system.contains('.') && is_name(verb) => Ok(Self(text.into())),
            _ => Err(Error::input(format!("`{text}` is not a capability"))
                .with_help("write a system and an action, such as `paytm:refund`")),
        }
    }
}

impl Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Capability);

impl Path {
    pub fn parse(text: &str) -> Option<Self> {
        let steps: Vec<String> = text.split('.').map(str::to_owned).collect();
        let parameter = text.starts_with("parameters.") && steps.iter().all(|step| !step.is_empty());
        (parameter || text == "target").then_some(Self(steps))
    }

    pub fn find<'a>(&self, intent: Value<'a>) -> Option<Value<'a>> {
        self.0.iter().try_fold(intent, |value, step| value.get(step))
    }

    pub fn steps(&self) -> &[String] {
        &self.0
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
