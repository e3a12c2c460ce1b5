//! When a signature is checked. Pure code asks a [`Verifier`], so that callers can move the
//! arithmetic to another core, or out of a transaction, without a second copy of any rule.

use std::cell::RefCell;

use rayon::prelude::*;

use super::{PublicKey, Signature};

pub trait Verifier {
    fn holds(&self, key: &PublicKey, message: &str, signature: &Signature) -> bool;
}

/// Checks now.
pub struct Strict;

/// Checks now, unless it has checked the very same thing before.
#[derive(Default)]
pub struct Remembered(RefCell<Vec<(Claim, bool)>>);

/// Says yes and keeps the question. Nothing built on its answers counts until they are settled.
#[derive(Default)]
pub struct Deferred(RefCell<Vec<Claim>>);

struct Claim {
    key: PublicKey,
    message: String,
    signature: Signature,
}

impl Claim {
    fn new(key: &PublicKey, message: &str, signature: &Signature) -> Self {
        Self { key: *key, message: message.to_owned(), signature: *signature }
    }

    fn holds(&self) -> bool {
        self.key.verifies(self.message.as_bytes(), &self.signature)
    }
}

impl Verifier for Strict {
    fn holds(&self, key: &PublicKey, message: &str, signature: &Signature) -> bool {
        key.verifies(message.as_bytes(), signature)
    }
}

impl Verifier for Remembered {
    fn holds(&self, key: &PublicKey, message: &str, signature: &Signature) -> bool {
        let mut known = self.0.borrow_mut();
        let same = |claim: &Claim| claim.signature == *signature && claim.key == *key && claim.message == message;
        if let Some((_, holds)) = known.iter().find(|(claim, _)| same(claim)) {
            return *holds;
        }
        let holds = Strict.holds(key, message, signature);
        known.push((Claim::new(key, message, signature), holds));
        holds
    }
}

impl Verifier for Deferred {
    fn holds(&self, key: &PublicKey, message: &str, signature: &Signature) -> bool {
        self.0.borrow_mut().push(Claim::new(key, message, signature));
        true
    }
}

impl Deferred {
    /// Whether every answer was right, each checked strictly, on all cores.
    pub fn settle(self) -> bool {
        let claims = self.0.into_inner();
        // Starting threads takes as long as a dozen checks.
        if claims.len() < 32 { claims.iter().all(Claim::holds) } else { claims.par_iter().all(Claim::holds) }
    }

    /// Checks all the claims in one batch, and gives each asker a verifier that knows its answers.
    /// If the batch fails they know nothing, and so check one by one.
    ///
    /// A batch can pass a signature that a strict check refuses, but only one that the key's own
    /// holder made so on purpose. That is good enough to audit by, and not to decide by.
    pub fn settle_in_batch(askers: Vec<Self>) -> Vec<Remembered> {
        let askers: Vec<Vec<Claim>> = askers.into_iter().map(|asker| asker.0.into_inner()).collect();
        let claims = || askers.iter().flatten();
        let messages: Vec<&[u8]> = claims().map(|claim| claim.message.as_bytes()).collect();
        let signatures: Vec<_> =
            claims().map(|claim| ed25519_dalek::Signature::from_bytes(&claim.signature.0)).collect();
        let keys: Vec<_> = claims().map(|claim| claim.key.0).collect();
        let passed = messages.len() > 1 && ed25519_dalek::verify_batch(&messages, &signatures, &keys).is_ok();
        let known = |claims: Vec<Claim>| claims.into_iter().filter(|_| passed).map(|claim| (claim, true)).collect();
        askers.into_iter().map(|claims| Remembered(RefCell::new(known(claims)))).collect()
    }
}
