//! Ed25519 keys, and a gate's, which may have an ML-DSA-65 half.

use std::fmt::{self, Display};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signer as _, SigningKey, VerifyingKey};
use ml_dsa::MlDsa65;
use serde::{Deserialize, Serialize};

use crate::json::Hash;
use crate::text::serde_as_text;
use crate::{Error, Result};

/// An Ed25519 public key; in JSON, its 32 bytes in base64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(pub(super) VerifyingKey);

/// An Ed25519 private key, wiped when dropped.
pub struct SecretKey(pub(super) SigningKey);

/// An Ed25519 signature; in JSON, canonical padded base64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature(pub [u8; 64]);

/// An ML-DSA-65 public key; in JSON, its 1952 bytes in base64.
#[derive(Clone, Debug, PartialEq)]
pub struct QuantumKey(pub(super) Box<ml_dsa::VerifyingKey<MlDsa65>>);

/// What governance knows of a gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GateKey {
    pub public_key: PublicKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ml_dsa65: Option<QuantumKey>,
}

pub struct GateSecret {
    pub(super) classic: SecretKey,
    pub(super) quantum: Option<Box<ml_dsa::SigningKey<MlDsa65>>>,
}

/// Whatever holds a private key: this process, or an `ssh-agent`.
pub trait Signer {
    fn public_key(&self) -> PublicKey;

    fn sign(&self, message: &[u8]) -> Result<Signature>;

    /// The second signature of a hybrid gate, in base64.
    fn sign_quantum(&self, _message: &[u8]) -> Option<String> {
        None
    }
}

impl PublicKey {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        VerifyingKey::try_from(bytes).map(Self).map_err(|_| Error::input("this is not an Ed25519 public key"))
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    pub fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        self.0.verify_strict(message, &ed25519_dalek::Signature::from_bytes(&signature.0)).is_ok()
    }

    /// Whether anyone could sign for this key, or its holder could pass it off as a second key.
    pub fn is_weak(&self) -> bool {
        let point = self.0.to_edwards();
        self.0.is_weak() || !point.is_torsion_free() || point.compress().as_bytes() != self.as_bytes()
    }
}

impl SecretKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }
}

impl Signer for SecretKey {
    fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    fn sign(&self, message: &[u8]) -> Result<Signature> {
        Ok(Signature(self.0.sign(message).to_bytes()))
    }
}

impl QuantumKey {
    /// Pure ML-DSA with an empty context.
    pub fn verifies(&self, message: &[u8], base64: &str) -> bool {
        let signature = BASE64_STANDARD.decode(base64).ok().and_then(|bytes| bytes.as_slice().try_into().ok());
        signature.is_some_and(|signature| self.0.verify_with_context(message, &[], &signature))
    }
}

impl GateKey {
    /// Derived from the keys, so that no two gates share an id and it is safe as a folder's name.
    pub fn id(&self) -> String {
        let mut bytes = self.public_key.as_bytes().to_vec();
        bytes.extend(self.ml_dsa65.iter().flat_map(|key| key.0.encode()));
        format!("gate-{}", const_hex::encode(&Hash::of_bytes(bytes).0[..10]))
    }
}

impl GateSecret {
    pub fn from_seeds(classic: &[u8; 32], quantum: Option<&[u8; 32]>) -> Self {
        let quantum = quantum.map(|seed| Box::new(ml_dsa::SigningKey::from_seed(seed.into())));
        Self { classic: SecretKey::from_seed(classic), quantum }
    }

    pub fn gate_key(&self) -> GateKey {
        let ml_dsa65 = self.quantum.as_deref().map(|key| QuantumKey(Box::new(ml_dsa::Keypair::verifying_key(key))));
        GateKey { public_key: self.public_key(), ml_dsa65 }
    }
}

impl Signer for GateSecret {
    fn public_key(&self) -> PublicKey {
        self.classic.public_key()
    }

    fn sign(&self, message: &[u8]) -> Result<Signature> {
        self.classic.sign(message)
    }

    fn sign_quantum(&self, message: &[u8]) -> Option<String> {
        self.quantum.as_ref().map(|key| BASE64_STANDARD.encode(key.sign(message).encode()))
    }
}

fn from_base64<T: TryFrom<Vec<u8>>>(text: &str, what: &str) -> Result<T> {
    let bytes = BASE64_STANDARD.decode(text).ok().and_then(|bytes| bytes.try_into().ok());
    bytes.ok_or_else(|| Error::input(format!("this is not {what} in padded base64")))
}

impl Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(self.as_bytes()))
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_bytes(&from_base64::<[u8; 32]>(text, "an Ed25519 public key")?)
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(self.0))
    }
}

impl FromStr for Signature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        from_base64(text, "an Ed25519 signature").map(Self)
    }
}

impl Display for QuantumKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(self.0.encode()))
    }
}

impl FromStr for QuantumKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes: [u8; 1952] = from_base64(text, "an ML-DSA-65 public key")?;
        Ok(Self(Box::new(ml_dsa::VerifyingKey::decode(&bytes.into()))))
    }
}

serde_as_text!(PublicKey);
serde_as_text!(Signature);
serde_as_text!(QuantumKey);
