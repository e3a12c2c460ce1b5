//! Keys as values, the ways to check a signature, and the envelope of our stored formats.

mod envelope;
mod keys;
mod pem;
mod verifier;

pub use envelope::{Algorithm, Seal, check_format, seal, signed_text};
pub use keys::{GateKey, GateSecret, PublicKey, QuantumKey, SecretKey, Signature, Signer};
pub use pem::{KeyFile, PublicKeys};
pub use verifier::{Deferred, Remembered, Strict, Verifier};
