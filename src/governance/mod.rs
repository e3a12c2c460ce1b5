//! Who is trusted and what is in effect: proposals, the lines that approve them, and the state they add up to.

mod effects;
mod endpoint;
mod line;
mod proposal;
mod rebuild;
mod review;
mod rights;
mod state;
mod trust;

pub use endpoint::{is_loopback, is_safe_endpoint};
pub use line::{Founder, Line, LineBody, Root, StepUp};
pub use proposal::{ChainEnd, Change, Proposal, Signatory};
pub use rebuild::rebuild;
pub use review::{Comparison, Review, Signers, Standing, vet};
pub use state::{AsOf, Progress, TrustedState};
pub use trust::{Binding, Entry, Fact, Gate, NoTrust, Person, Subject, Trust};
