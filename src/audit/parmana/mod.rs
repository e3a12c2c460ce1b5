//! Evidence from a Parmana server, checked against its public keys and with no state of ours.

mod keys;
mod log;
mod records;

pub use keys::Keys;
pub use log::verify_log;
pub use records::{Policies, replay};
