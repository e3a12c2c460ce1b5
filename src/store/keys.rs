//! People's key files.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use zeroize::Zeroizing;

use super::files::{self, failed};
use super::{agent, platform, random};
use crate::governance::Signatory;
use crate::json::Limit;
use crate::policy::is_name;
use crate::signing::{KeyFile, PublicKey, PublicKeys, SecretKey, Signer};
use crate::{Error, Result};

/// A key that can sign, from a file or an `ssh-agent`.
pub struct PrivateKey {
    pub signer: Box<dyn Signer>,
    pub path: Option<PathBuf>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewKey {
    #[serde(flatten)]
    pub owner: Signatory,
    pub fingerprint: String,
    pub private_key_file: PathBuf,
    pub public_key_file: PathBuf,
}

type Passphrase = Zeroizing<String>;

impl PrivateKey {
    /// `name` is a path, `ssh-agent` or `ssh-agent:FINGERPRINT`. Of several keys in an agent, the one
    /// that `is_known` is taken.
    pub fn open(
        name: &Path,
        is_known: &dyn Fn(&PublicKey) -> bool,
        passphrase: impl FnOnce() -> Result<Passphrase>,
    ) -> Result<Self> {
        if let Some(fingerprint) = agent::named(name) {
            return Ok(Self { signer: Box::new(agent::find(fingerprint, is_known)?), path: None });
        }
        let at = |error: Error| error.at(files::name(name));
        let file = KeyFile::read(&Zeroizing::new(files::read_text(name, Limit::KEY)?)).map_err(at)?;
        if matches!(file, KeyFile::Plain(_)) {
            check_private(name)?;
        }
        Ok(Self { signer: Box::new(file.unlock(passphrase).map_err(at)?), path: Some(name.to_owned()) })
    }
}

pub fn public_keys(path: &Path) -> Result<PublicKeys> {
    PublicKeys::read(&files::read_text(path, Limit::KEY)?).map_err(|error| error.at(files::name(path)))
}

/// `priya__priya-2.public.pem` is key `priya-2` of `priya`, and `priya.pub` is her `priya-1`.
pub fn identity_from_name(path: Option<&Path>, person: Option<&str>, key_id: Option<&str>) -> Option<Signatory> {
    let name = path.filter(|path| !files::is_dash(path)).and_then(Path::file_name).map(|name| name.to_string_lossy());
    let endings = [".pem", ".pub", ".key", ".txt", ".private", ".public"];
    let stem =
        name.as_deref().map(|name| endings.iter().fold(name, |stem, end| stem.strip_suffix(end).unwrap_or(stem)));
    let (named, named_id) = stem.and_then(|stem| stem.split_once("__")).unzip();
    let person = person.or(named).or(stem)?.to_owned();
    Some(Signatory { key_id: key_id.or(named_id).map_or_else(|| format!("{person}-1"), str::to_owned), person })
}

/// Writes both files of a new key, or neither. `passphrase` is asked only once the names are known to be free.
pub fn new_key(
    folder: &Path,
    owner: Signatory,
    passphrase: impl FnOnce() -> Result<Option<Passphrase>>,
) -> Result<NewKey> {
    let is_usable = |name: &&String| is_name(name) && !name.contains("__") && !name.ends_with('_');
    if let Some(name) = [&owner.person, &owner.key_id].into_iter().find(|name| !is_usable(name)) {
        return Err(Error::input(format!("`{name}` can't name a person or a key"))
            .with_help("use ASCII letters, digits, `.` and `-`, with single `_` between them"));
    }
    let path = |half: &str| folder.join(format!("{}__{}.{half}.pem", owner.person, owner.key_id));
    let (private_key_file, public_key_file) = (path("private"), path("public"));
    platform::create_private_folder(folder).map_err(failed(folder))?;
    for file in [&private_key_file, &public_key_file] {
        files::check_vacant(file).map_err(|error| error.with_help("for another key, pass another `--key-id`"))?;
    }

    let (passphrase, salt, secret) = (passphrase()?, random()?, SecretKey::from_seed(&*random()?));
    files::write_private(&private_key_file, &secret.to_pem(passphrase.as_ref().map(|it| (it.as_str(), &*salt)))?)?;
    files::write_new(&public_key_file, &secret.public_key().to_pem()?)
        .inspect_err(|_| _ = fs::remove_file(&private_key_file))?;
    Ok(NewKey { fingerprint: secret.public_key().fingerprint(), owner, private_key_file, public_key_file })
}

/// Whoever can read a key that has no passphrase can sign with it, and that may be the agent.
pub(super) fn check_private(path: &Path) -> Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| platform::is_open_to_others(&metadata)) {
        return Err(Error::unusable("its permissions make this private key readable by other users")
            .at(path.display())
            .with_help("run `chmod 600` on it; if someone may have copied it, have it revoked"));
    }
    Ok(())
}
