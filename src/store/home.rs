//! `COUNTERSIGN_HOME`: what is private to this machine.

use std::fs;
use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use super::files::{self, failed};
use super::{Ledger, platform, random};
use crate::json::Limit;
use crate::signing::GateSecret;
use crate::{Error, Result};

const PRIVATE_KEY: &str = "gate.private.pem";
const PUBLIC_KEY: &str = "gate.public.pem";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// `COUNTERSIGN_HOME`, or else `countersign` in the user's data folder.
    pub fn of_user() -> Result<Self> {
        let named = std::env::var_os("COUNTERSIGN_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = named.or_else(|| Some(dirs::data_dir()?.join("countersign")));
        path.map(Self)
            .ok_or_else(|| Error::unusable("this user has no data folder").with_help("set `COUNTERSIGN_HOME`"))
    }

    pub fn keys_path(&self) -> PathBuf {
        self.0.join("keys")
    }

    /// The private key to use when none is named.
    pub fn only_key(&self) -> Result<PathBuf> {
        let mut keys = children(&self.keys_path());
        keys.retain(|path| path.to_string_lossy().ends_with(".private.pem"));
        let found = match (keys.pop(), keys.is_empty()) {
            (Some(only), true) => return Ok(only),
            (Some(_), false) => "several keys",
            (None, _) => "no key",
        };
        Err(Error::input(format!("{} holds {found}", self.keys_path().display()))
            .with_help("pass `--key FILE` or set `COUNTERSIGN_KEY`; `countersign key new NAME` makes a key"))
    }

    pub fn new_gate_secret(hybrid: bool) -> Result<GateSecret> {
        Ok(GateSecret::from_seeds(&*random()?, hybrid.then(random).transpose()?.as_deref()))
    }

    /// Stores a gate's key with an empty ledger, both or neither.
    pub fn create_gate(&self, secret: &GateSecret) -> Result<Ledger> {
        let (key, gates) = (secret.gate_key(), self.0.join("gates"));
        platform::create_private_folder(&gates).map_err(failed(&gates))?;
        let draft = tempfile::Builder::new().prefix(".new-").tempdir_in(&gates).map_err(failed(&gates))?;
        let folder = draft.path().join(key.id());
        platform::create_private_folder(&folder).map_err(failed(&folder))?;
        files::write_private(&folder.join(PRIVATE_KEY), &secret.to_pem()?)?;
        files::write_new(&folder.join(PUBLIC_KEY), &key.to_pem()?)?;
        Ledger::create(&folder)?;
        let path = self.gate_path(&key.id());
        fs::rename(&folder, &path).and_then(|()| platform::sync_folder(&gates)).map_err(failed(&path))?;
        Ledger::open(&path)
    }

    pub fn gate_public_key_path(&self, gate: &str) -> PathBuf {
        self.gate_path(gate).join(PUBLIC_KEY)
    }

    pub fn gate_secret(&self, gate: &str) -> Result<GateSecret> {
        let path = self.gate_path(gate).join(PRIVATE_KEY);
        let text =
            Zeroizing::new(files::read_text(&path, Limit::KEY).map_err(|error| error.with_help(Ledger::REPLACE_GATE))?);
        super::keys::check_private(&path)?;
        let secret = GateSecret::from_pem(&text).ok().filter(|secret| secret.gate_key().id() == gate);
        secret.ok_or_else(|| {
            Error::unusable("this is not the gate's key").at(path.display()).with_help(Ledger::REPLACE_GATE)
        })
    }

    /// `None` if that gate was never on this machine. A gate whose ledger is gone is an error.
    pub fn ledger(&self, gate: &str) -> Result<Option<Ledger>> {
        let path = self.gate_path(gate);
        path.exists().then(|| Ledger::open(&path)).transpose()
    }

    /// Of the gates on this machine whose ids are `wanted`, every ledger that opens.
    pub fn ledgers(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Ledger> {
        let is_wanted = move |path: &PathBuf| wanted(&path.file_name().unwrap_or_default().to_string_lossy());
        children(&self.0.join("gates")).into_iter().filter(is_wanted).filter_map(|path| Ledger::open(&path).ok())
    }

    fn gate_path(&self, gate: &str) -> PathBuf {
        self.0.join("gates").join(gate)
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
