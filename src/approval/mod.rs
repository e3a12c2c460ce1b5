//! What people and business systems sign, in Parmana's formats, and when it is valid.

mod attestation;
mod format;
mod grant;
mod step_up;
mod validity;

pub use attestation::{Attestation, Observation, attested_value};
pub use format::{Approval, Comparator, Constraints, Issuer, Payload, Scope};
pub use grant::{Grant, TrustedKey};
pub use step_up::{MAX_STEP_UP, ParmanaStepUp};
pub use validity::{Demand, Fault, FaultCode, Setting, VerifiedApproval};
