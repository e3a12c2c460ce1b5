//! One request, the checks that decide it, and the record of that decision.

mod approvals;
mod ask;
mod attach;
mod checks;
mod explain;
mod history;
mod needs;
mod offer;
mod outcome;
mod record;
mod release;
mod request;

pub use ask::Ask;
pub use attach::{Attachments, OfferedApproval};
pub use checks::{Context, decide};
pub use explain::{RuleTrace, TestTrace};
pub use history::{History, Mark, NoHistory, Series, Tallies, decimal};
pub use offer::{Choice, Offer, offer_for_resource};
pub use outcome::{Decision, Outcome, SignalProblem};
pub use record::{Header, Record, RecordKind, RequestText, Written};
pub use release::{Delivery, DeliveryStatus, RELEASE_WINDOW, Release, check_release};
pub use request::{PolicyName, Request, RequestShape};
