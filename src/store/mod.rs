//! Everything that is kept: the state directory, key files, and each gate's ledger.

mod agent;
pub mod files;
mod home;
mod keys;
mod ledger;
mod lines;
mod pipeline;
mod platform;
mod state;

pub use home::Home;
pub use keys::{NewKey, PrivateKey, identity_from_name, new_key, public_keys};
pub use ledger::{Channel, Claim, CopyOfTrust, EntryCache, Ledger, LedgerEnd, RESTORE_LOG, Rows, Session, Tip};
pub use lines::{Chunk, Feed, Lines};
pub use pipeline::{Turn, in_order, lock};
pub use platform::TERMINAL;
pub use state::StateDir;

use crate::time::Time;
use crate::{Error, Result};

pub fn now() -> Time {
    Time(jiff::Timestamp::now().as_millisecond())
}

/// A random UUID.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn random() -> Result<zeroize::Zeroizing<[u8; 32]>> {
    let mut bytes = zeroize::Zeroizing::new([0; 32]);
    getrandom::fill(&mut *bytes)
        .map_err(|error| Error::unusable(format!("the system gives no random bytes: {error}")))?;
    Ok(bytes)
}

/// The one of `found` that `prefix` was meant to name.
pub fn unique<T>(mut found: Vec<T>, prefix: &str, what: &str, listing: &str) -> Result<T> {
    match (found.pop(), found.is_empty()) {
        (Some(only), true) => Ok(only),
        (Some(_), false) => Err(Error::input(format!("more than one {what} has an id that begins `{prefix}`"))
            .with_help("give more of the id")),
        (None, _) => Err(Error::input(format!("no {what} has the id `{prefix}`"))
            .with_help(format!("`countersign {listing}` lists them"))),
    }
}
