//! How things that several commands report look to a person.

mod change;
mod decision;
mod finding;

pub use change::{diff, proposal, signals};
pub use decision::{decision, released};
pub use finding::finding;
