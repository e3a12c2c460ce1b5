//! SHA-256, written in lower-case hex.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use sha2::{Digest, Sha256};

use super::Value;
use crate::text::serde_as_text;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of_bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hash of a value's canonical form.
    pub fn of(value: Value<'_>) -> Self {
        Self::of_bytes(value.canonical())
    }

    /// Enough of it to tell hashes apart on a screen.
    pub fn short(self) -> String {
        const_hex::encode(&self.0[..6])
    }
}

impl Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl FromStr for Hash {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower_case = text.len() == 64 && !text.bytes().fold(false, |found, byte| found | byte.is_ascii_uppercase());
        const_hex::decode_to_array(text).ok().filter(|_| lower_case).map(Self).ok_or_else(|| {
            Error::input(format!("`{text}` is not a hash")).with_help("a hash is 64 lower-case hexadecimal digits")
        })
    }
}

serde_as_text!(Hash);
