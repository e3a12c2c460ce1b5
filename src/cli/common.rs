//! Arguments that several commands share.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use countersign::approval::{Approval, Attestation};
use countersign::decision::{Attachments, OfferedApproval};
use countersign::governance::TrustedState;
use countersign::json::{Arena, Hash, Limit, Value};
use countersign::store::{Home, PrivateKey, StateDir, files};
use countersign::{Error, Result};
use serde::Serialize;
use zeroize::Zeroizing;

use super::output::{Page, print_json};
use super::prompt;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The state directory [default: the nearest .countersign upward]
    #[arg(long, global = true, env = "COUNTERSIGN_STATE", hide_env_values = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// human or json; also sarif or github for lint, junit for test, csv for records
    #[arg(long, global = true, value_enum, default_value_t = Format::Human, hide_possible_values = true)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Human,
    Json,
    Sarif,
    Github,
    Junit,
    Csv,
}

#[derive(clap::Args)]
pub struct KeyArgs {
    /// A private key file, or ssh-agent[:FINGERPRINT] [default: your only key]
    #[arg(long, global = true, visible_alias = "private-key-file", env = "COUNTERSIGN_KEY", hide_env_values = true)]
    key: Option<PathBuf>,
    #[command(flatten)]
    passphrase: Passphrase,
}

#[derive(clap::Args)]
pub struct Passphrase {
    /// Read the key's passphrase from the first line of this file
    #[arg(long, global = true, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Attach {
    /// Put this approval in the request; repeat it for a quorum or several signals
    #[arg(long, value_name = "[SIGNAL=]FILE", conflicts_with = "stream")]
    approval: Vec<String>,
    /// Add this attestation to the request
    #[arg(long, value_name = "FILE", conflicts_with = "stream")]
    attestation: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Pins {
    /// Require the line or record with this hash
    #[arg(long, env = "COUNTERSIGN_PIN", hide_env_values = true, value_name = "HASH", value_delimiter = ',')]
    #[arg(value_parser = |text: &str| explained(text.trim().to_ascii_lowercase().parse::<Hash>()))]
    pub pin: Vec<Hash>,
}

impl Global {
    pub fn check_format(&self, also: &[Format]) -> Result<()> {
        if [Format::Human, Format::Json].iter().chain(also).any(|format| *format == self.format) {
            return Ok(());
        }
        Err(Error::input("this command doesn't have that format").with_help("pass `--format json` or `--format human`"))
    }

    /// Both forms come from one value.
    pub fn show(&self, value: &impl Serialize, human: impl FnOnce(&mut Page)) -> anyhow::Result<()> {
        if self.format == Format::Json {
            return print_json(value);
        }
        let mut page = Page::default();
        human(&mut page);
        page.print()
    }

    pub fn find_state(&self) -> Option<StateDir> {
        self.state.as_ref().map(StateDir::at).or_else(StateDir::nearest)
    }

    pub fn state_dir(&self) -> Result<StateDir> {
        self.find_state().ok_or_else(|| {
            Error::unusable("there is no `.countersign` here or in a folder above")
                .with_help("go to your policy repository, pass `--state DIR`, or start one with `countersign init`")
        })
    }

    /// The state, for a command that can do without one, but not with a broken one.
    pub fn load_if_any(&self) -> Result<Option<TrustedState>> {
        self.find_state().map(|dir| dir.load()).transpose()
    }
}

impl KeyArgs {
    pub fn open(&self, state: Option<&TrustedState>) -> Result<PrivateKey> {
        let name = self.key.clone().map_or_else(|| Home::of_user()?.only_key(), Ok)?;
        self.passphrase.unlock(&name, state)
    }
}

impl Passphrase {
    pub fn unlock(&self, key: &Path, state: Option<&TrustedState>) -> Result<PrivateKey> {
        let question = format!("Passphrase for {}", key.file_name().unwrap_or_default().display());
        PrivateKey::open(key, &|key| state.is_some_and(|state| state.identify(key).is_some()), || {
            self.read_or(|| prompt::passphrase(&question, false, "`--passphrase-file FILE`"))
        })
    }

    pub fn read_or(&self, ask: impl FnOnce() -> Result<Zeroizing<String>>) -> Result<Zeroizing<String>> {
        let Some(path) = &self.passphrase_file else { return ask() };
        let text = Zeroizing::new(files::read_text(path, Limit::KEY)?);
        let line = text.lines().next().filter(|line| !line.is_empty()).map(|line| line.to_owned().into());
        line.ok_or_else(|| {
            Error::input("its first line, which should be the passphrase, is empty").at(files::name(path))
        })
    }
}

impl Attach {
    pub fn read<'a>(&'a self, arena: &'a Arena) -> Result<Attachments<'a>> {
        let mut attachments = Attachments::default();
        for argument in &self.approval {
            let named = argument.split_once('=').filter(|_| !Path::new(argument).exists());
            let (signal, path) = named.map_or((None, argument.as_str()), |(signal, path)| (Some(signal), path));
            let value = files::read_json(path.as_ref(), Limit::SIGNED, arena)?;
            for value in if let Value::Array(list @ [_, ..]) = value { list } else { std::slice::from_ref(&value) } {
                // What is wrong inside an approval is for the decision to say, and to record.
                if value.get("payload").is_none() {
                    Approval::read(*value).map_err(|error| wrong_file(&error, path.as_ref(), "an approval", "sign"))?;
                }
                attachments.approvals.push(OfferedApproval { signal, value: *value });
            }
        }
        for path in &self.attestation {
            let value = files::read_json(path, Limit::SIGNED, arena)?;
            if value.get("answer").is_none() {
                Attestation::read(value).map_err(|error| wrong_file(&error, path, "an attestation", "attest"))?;
            }
            attachments.attestations.push(value);
        }
        Ok(attachments)
    }
}

fn wrong_file(error: &Error, path: &Path, what: &str, command: &str) -> Error {
    Error::input(format!("this is not {what}: {error}"))
        .at(files::name(path))
        .with_help(format!("give what `countersign {command}` wrote"))
}

/// The argument as a decision's id, unless it is a file. A whole id is never a file, which an agent could plant.
pub fn as_decision_id(argument: &Path) -> Option<&str> {
    let text = argument.to_str().filter(|text| text.starts_with(|c: char| c != '-'))?;
    (text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') && (text.len() == 36 || !argument.exists()))
        .then_some(text)
}

/// Unattended, a prefix could come to name something that nobody has read.
pub fn check_whole_id(given: &str, id: &str, yes: bool) -> Result<()> {
    if yes && !given.eq_ignore_ascii_case(id) {
        return Err(Error::input(format!("with `--yes` the whole id is needed, and `{given}` is only its beginning"))
            .with_help(format!("if it is the one you mean, pass `{id}`")));
    }
    Ok(())
}

/// For clap, which shows only an error's first line.
pub fn explained<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| countersign::text::visible(&error.in_full()).into_owned())
}

pub fn parsed<T: std::str::FromStr<Err = Error>>(text: &str) -> Result<T, String> {
    explained(text.parse())
}

pub fn written_reason(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("say why, for whoever reads the log") } else { Ok(text.to_owned()) }
}

/// The first eight characters of an id, which is enough to type.
pub fn short(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}
