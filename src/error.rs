//! The library's error: a kind that callers act on, a cause, and a fix.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// What was handed in can't be read, or doesn't say enough.
    Input,
    /// It was understood, and the answer is no.
    Refused,
    /// The governance log doesn't verify, or contradicts what the gate has seen.
    BrokenLog,
    /// A stored format is of a type or version that this release doesn't know.
    Upgrade,
    /// A file, a key, the ledger or the gate can't be used.
    Unusable,
}

#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), help: None }))
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub fn unusable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unusable, message)
    }

    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Gives advice unless there is some already, which would be more specific.
    #[must_use]
    pub fn or_help(mut self, help: impl Into<String>) -> Self {
        self.0.help.get_or_insert_with(|| help.into());
        self
    }

    /// Says where it went wrong: a file, a line or a field.
    #[must_use]
    pub fn at(mut self, place: impl Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Changes the kind, except that the need to upgrade is never hidden.
    #[must_use]
    pub fn into_kind(mut self, kind: ErrorKind) -> Self {
        if self.0.kind != ErrorKind::Upgrade {
            self.0.kind = kind;
        }
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The cause and the fix on one line.
    pub fn in_full(&self) -> String {
        self.help().map_or_else(|| self.to_string(), |help| format!("{self}; {help}"))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
