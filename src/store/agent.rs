//! Signing through `ssh-agent`: two messages of its protocol.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use ssh_key::encoding::{Decode, Decoder, Encode};

use super::platform;
use crate::signing::{PublicKey, Signature, Signer};
use crate::text::list;
use crate::{Error, Result};

const REQUEST_IDENTITIES: u8 = 11;
const SIGN_REQUEST: u8 = 13;
const MAX_ANSWER: u64 = 1 << 20;

pub struct AgentKey {
    socket: PathBuf,
    key: PublicKey,
}

/// For `ssh-agent[:FINGERPRINT]`, the fingerprint, which may be empty.
pub fn named(key: &Path) -> Option<&str> {
    let rest = key.to_str()?.strip_prefix("ssh-agent")?;
    rest.strip_prefix(':').or(rest.is_empty().then_some(""))
}

pub fn find(fingerprint: &str, is_known: &dyn Fn(&PublicKey) -> bool) -> Result<AgentKey> {
    let socket = std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from).ok_or_else(|| {
        Error::unusable("no `ssh-agent` is running: `SSH_AUTH_SOCK` is not set")
            .with_help("start one, and `ssh-add` your key")
    })?;
    let all = identities(&ask(&socket, REQUEST_IDENTITIES, &[])?).unwrap_or_default();
    let wanted = format!("SHA256:{}", fingerprint.trim_start_matches("SHA256:"));
    let mut keys: Vec<&PublicKey> = all.iter().filter(|key| key.fingerprint().starts_with(&wanted)).collect();
    let found = if keys.is_empty() { "no such Ed25519 key" } else { "several Ed25519 keys" };
    if keys.len() > 1 {
        keys.retain(|key| is_known(key));
    }
    let [key] = keys[..] else {
        let choices = list(all.iter().map(|key| format!("`--key ssh-agent:{}`", key.fingerprint())), "or");
        let help = if all.is_empty() { "add one with `ssh-add`".into() } else { format!("pass {choices}") };
        return Err(Error::unusable(format!("`ssh-agent` holds {found}")).with_help(help));
    };
    Ok(AgentKey { socket, key: *key })
}

impl Signer for AgentKey {
    fn public_key(&self) -> PublicKey {
        self.key
    }

    fn sign(&self, message: &[u8]) -> Result<Signature> {
        let attempt = || {
            let mut request = self.key.to_ssh().to_bytes().ok()?.encode_vec().ok()?;
            request.extend(message.encode_vec().ok()?);
            request.extend(0_u32.to_be_bytes());
            let answer = ask(&self.socket, SIGN_REQUEST, &request).ok()?;
            let blob = Vec::<u8>::decode(&mut Decoder::from_bytes(&answer).ok()?).ok()?;
            Some(Signature(
                ssh_key::Signature::decode(&mut Decoder::from_bytes(&blob).ok()?).ok()?.as_bytes().try_into().ok()?,
            ))
        };
        attempt().filter(|signature| self.key.verifies(message, signature)).ok_or_else(|| {
            Error::unusable("`ssh-agent` did not sign")
                .with_help("unlock it, or confirm the use of the key when it asks")
        })
    }
}

/// The Ed25519 keys in an answer that lists keys and comments.
fn identities(answer: &[u8]) -> Option<Vec<PublicKey>> {
    let (mut answer, mut keys) = (Decoder::from_bytes(answer).ok()?, Vec::new());
    for _ in 0..u32::decode(&mut answer).ok()? {
        let (blob, _comment) = (Vec::<u8>::decode(&mut answer).ok()?, Vec::<u8>::decode(&mut answer).ok()?);
        keys.extend(ssh_key::PublicKey::from_bytes(&blob).ok().and_then(|key| PublicKey::from_ssh(&key).ok()));
    }
    Some(keys)
}

/// The body of the answer. Each answer's type is one more than its request's.
fn ask(socket: &Path, kind: u8, body: &[u8]) -> Result<Vec<u8>> {
    let exchange = || {
        let mut agent = platform::connect_to_agent(socket)?;
        agent.write_all(&[&(body.len() as u32 + 1).to_be_bytes(), &[kind][..], body].concat())?;
        let (mut length, mut answer) = ([0; 4], Vec::new());
        agent.read_exact(&mut length)?;
        agent.take(MAX_ANSWER.min(u32::from_be_bytes(length).into())).read_to_end(&mut answer)?;
        answer.strip_prefix(&[kind + 1]).map(<[u8]>::to_vec).ok_or_else(|| io::Error::other("it refused"))
    };
    exchange()
        .map_err(|error| Error::unusable(format!("`ssh-agent` can't be used: {error}")).with_help("check `ssh-add -l`"))
}
