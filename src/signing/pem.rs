//! Keys as text: PKCS#8 and SPKI as OpenSSL writes them, and OpenSSH's formats.

use ed25519_dalek::pkcs8::KeypairBytes;
use ed25519_dalek::{SigningKey, VerifyingKey};
use pkcs8::pkcs5::pbes2;
use pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, LineEnding, PrivateKeyInfoRef};
use zeroize::Zeroizing;

use super::{GateKey, GateSecret, PublicKey, QuantumKey, SecretKey};
use crate::{Error, Result};

/// OWASP's figure for PBKDF2-HMAC-SHA256. OpenSSL refuses scrypt at a comparable cost: it needs over 32 MB.
const PBKDF2_ROUNDS: u32 = 600_000;

/// A private key as it is stored, perhaps under a passphrase.
pub enum KeyFile {
    Plain(Box<SecretKey>),
    Encrypted(Zeroizing<String>),
    EncryptedSsh(Box<ssh_key::PrivateKey>),
}

/// Every public key in a text.
#[derive(Default)]
pub struct PublicKeys {
    pub classic: Vec<PublicKey>,
    pub quantum: Vec<QuantumKey>,
}

impl KeyFile {
    pub fn is_private(text: &str) -> bool {
        text.contains("PRIVATE KEY-----")
    }

    pub fn read(text: &str) -> Result<Self> {
        let Some(block) = blocks(text).find(|block| Self::is_private(block)) else {
            return Err(match PublicKeys::read(text) {
                Ok(_) => Error::input("this is a public key").with_help("give the private key that goes with it"),
                Err(_) => not_ed25519("private"),
            });
        };
        if block.contains("OPENSSH") {
            let key = ssh_key::PrivateKey::from_openssh(block.as_bytes()).map_err(|_| not_ed25519("private"))?;
            PublicKey::from_ssh(key.public_key())?;
            return if key.is_encrypted() {
                Ok(Self::EncryptedSsh(key.into()))
            } else {
                from_ssh(&key).map(Self::plain)
            };
        }
        if block.contains("ENCRYPTED") {
            return Ok(Self::Encrypted(block));
        }
        SigningKey::from_pkcs8_pem(&block).map(|key| Self::plain(SecretKey(key))).map_err(|_| not_ed25519("private"))
    }

    /// The key, asking for the passphrase only if there is one.
    pub fn unlock(self, passphrase: impl FnOnce() -> Result<Zeroizing<String>>) -> Result<SecretKey> {
        let wrong = || Error::unusable("wrong passphrase").with_help("try again; the key file is unchanged");
        match self {
            Self::Plain(key) => Ok(*key),
            Self::EncryptedSsh(key) => from_ssh(&key.decrypt(passphrase()?.as_bytes()).map_err(|_| wrong())?),
            Self::Encrypted(pem) => match SigningKey::from_pkcs8_encrypted_pem(&pem, passphrase()?.as_bytes()) {
                Ok(key) => Ok(SecretKey(key)),
                Err(pkcs8::Error::PublicKey(_)) => Err(not_ed25519("private")),
                Err(_) => Err(wrong()),
            },
        }
    }

    fn plain(key: SecretKey) -> Self {
        Self::Plain(key.into())
    }
}

impl PublicKeys {
    pub fn read(text: &str) -> Result<Self> {
        if KeyFile::is_private(text) {
            return Err(Error::input("this is a private key, which must stay with its owner")
                .with_help("give the public key: the `.public.pem` or `.pub` file"));
        }
        let mut keys = Self::default();
        for block in blocks(text) {
            match VerifyingKey::from_public_key_pem(&block) {
                Ok(key) => keys.classic.push(PublicKey(key)),
                Err(_) => {
                    let key = ml_dsa::VerifyingKey::from_public_key_pem(&block).map_err(|_| not_ed25519("public"))?;
                    keys.quantum.push(QuantumKey(key.into()));
                }
            }
        }
        if keys.classic.is_empty() && keys.quantum.is_empty() {
            let key = ssh_key::PublicKey::from_openssh(text.trim()).map_err(|_| not_ed25519("public"))?;
            keys.classic.push(PublicKey::from_ssh(&key)?);
        }
        Ok(keys)
    }

    /// The one Ed25519 key, with the one ML-DSA key if there is one.
    pub fn single(mut self) -> Result<GateKey> {
        match (self.classic.as_slice(), self.quantum.len()) {
            (&[public_key], 0 | 1) => Ok(GateKey { public_key, ml_dsa65: self.quantum.pop() }),
            _ => Err(Error::input("it must hold exactly one Ed25519 public key")),
        }
    }
}

impl PublicKey {
    pub fn from_ssh(key: &ssh_key::PublicKey) -> Result<Self> {
        Self::from_bytes(&key.key_data().ed25519().ok_or_else(|| not_ed25519("public"))?.0)
    }

    pub fn to_ssh(self) -> ssh_key::PublicKey {
        ssh_key::public::Ed25519PublicKey(*self.as_bytes()).into()
    }

    /// `SHA256:…`, as `ssh-keygen -l` and `ssh-add -l` show it.
    pub fn fingerprint(self) -> String {
        self.to_ssh().fingerprint(ssh_key::HashAlg::Sha256).to_string()
    }

    pub fn to_pem(self) -> Result<String> {
        self.0.to_public_key_pem(LineEnding::LF).map_err(unwritable)
    }
}

impl SecretKey {
    /// PKCS#8. `lock` is a passphrase, with 32 random bytes for the salt and the IV.
    pub fn to_pem(&self, lock: Option<(&str, &[u8; 32])>) -> Result<Zeroizing<String>> {
        // OpenSSL 3.0 reads only version 1 of PKCS#8, which has no public half.
        let bytes = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        let Some((passphrase, random)) = lock else { return bytes.to_pkcs8_pem(LineEnding::LF).map_err(unwritable) };
        let (salt, iv) = random.split_at(16);
        let iv = iv.try_into().map_err(unwritable)?;
        let scheme =
            pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(PBKDF2_ROUNDS, salt, iv).map_err(unwritable)?;
        let der = bytes.to_pkcs8_der().map_err(unwritable)?;
        let info = PrivateKeyInfoRef::try_from(der.as_bytes()).map_err(unwritable)?;
        let encrypted = info.encrypt_with_params(scheme, passphrase).map_err(unwritable)?;
        encrypted.to_pem("ENCRYPTED PRIVATE KEY", LineEnding::LF).map_err(unwritable)
    }
}

impl QuantumKey {
    pub fn to_pem(&self) -> Result<String> {
        self.0.to_public_key_pem(LineEnding::LF).map_err(unwritable)
    }
}

impl GateKey {
    pub fn to_pem(&self) -> Result<String> {
        let quantum = self.ml_dsa65.as_ref().map(QuantumKey::to_pem).transpose()?;
        Ok(self.public_key.to_pem()? + &quantum.unwrap_or_default())
    }
}

impl GateSecret {
    pub fn to_pem(&self) -> Result<Zeroizing<String>> {
        let quantum = self.quantum.as_ref().map(|key| key.to_pkcs8_pem(LineEnding::LF));
        let quantum = quantum.transpose().map_err(unwritable)?.unwrap_or_default();
        Ok([self.classic.to_pem(None)?.as_str(), quantum.as_str()].concat().into())
    }

    pub fn from_pem(text: &str) -> Result<Self> {
        let mut blocks = blocks(text);
        let classic = blocks.next().and_then(|block| SigningKey::from_pkcs8_pem(&block).ok());
        let quantum = blocks.next().map(|block| ml_dsa::SigningKey::from_pkcs8_pem(&block).map(Box::new));
        match (classic, quantum.transpose()) {
            (Some(classic), Ok(quantum)) => Ok(Self { classic: SecretKey(classic), quantum }),
            _ => Err(Error::unusable("this is not a gate's private key")),
        }
    }
}

/// Each PEM block, without the indentation, blank lines and line ends that mail and editors add.
fn blocks(text: &str) -> impl Iterator<Item = Zeroizing<String>> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    std::iter::from_fn(move || {
        let mut block = Zeroizing::new(String::with_capacity(text.len() + 1));
        for line in lines.by_ref().skip_while(|line| !line.starts_with("-----BEGIN")) {
            block.extend([line, "\n"]);
            if line.starts_with("-----END") {
                return Some(block);
            }
        }
        None
    })
}

fn from_ssh(key: &ssh_key::PrivateKey) -> Result<SecretKey> {
    let pair = key.key_data().ed25519().ok_or_else(|| not_ed25519("private"))?;
    Ok(SecretKey::from_seed(pair.private.as_ref()))
}

fn not_ed25519(half: &str) -> Error {
    Error::input(format!("this is not an Ed25519 {half} key in PEM or OpenSSH form"))
        .with_help("make one with `countersign key new NAME`, or `ssh-keygen -t ed25519`")
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::unusable(format!("the key can't be encoded: {error}"))
}
