//! Strict JSON: reading, positions, the canonical form of RFC 8785, and hashes.

mod build;
mod canonical;
mod hash;
mod locate;
mod read;
mod typed;
mod value;

pub use bumpalo::Bump as Arena;
pub use canonical::number_text;
pub use hash::Hash;
pub use locate::{Pointer, Position, Spans};
pub use read::{Limit, MAX_NUMBER, SyntaxError, decode, parse, parse_amount};
pub use typed::{Flaw, FlawKind, Part};
pub use value::{Member, Value};
