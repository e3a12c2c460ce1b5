use std::path::{Path, PathBuf};

use countersign::gate::Answer;
use countersign::governance::{Signatory, Trust};
use countersign::json::Limit;
use countersign::signing::KeyFile;
use countersign::store::{self, Home, files, identity_from_name, public_keys};
use serde_json::json;

use super::common::{Global, Passphrase};
use super::output::{GOOD, typed};
use super::{Outcome, prompt};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a key pair, encrypted with a passphrase
    New {
        /// Whose key it is
        person: String,
        /// [default: PERSON-1]
        #[arg(long, value_name = "ID")]
        key_id: Option<String>,
        /// [default: keys/ under COUNTERSIGN_HOME]
        #[arg(long, value_name = "DIR")]
        out_dir: Option<PathBuf>,
        /// Leave the private key unencrypted
        #[arg(long, conflicts_with = "passphrase_file")]
        no_passphrase: bool,
        #[command(flatten)]
        passphrase: Passphrase,
    },
    /// Show a key's public half, its fingerprint and what it may do
    Show {
        /// A public or private key file, or ssh-agent[:FINGERPRINT]
        key: PathBuf,
        #[command(flatten)]
        passphrase: Passphrase,
    },
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        match self {
            Self::Show { key, passphrase } => show(&key, &passphrase, global),
            Self::New { person, key_id, out_dir, no_passphrase, passphrase } => {
                let folder = out_dir.map_or_else(|| Home::of_user().map(|home| home.keys_path()), Ok)?;
                let owner = Signatory { key_id: key_id.unwrap_or_else(|| format!("{person}-1")), person };
                let ask = || {
                    prompt::passphrase(
                        "Passphrase for the new key",
                        true,
                        "`--passphrase-file FILE` or `--no-passphrase`",
                    )
                };
                let key =
                    store::new_key(&folder, owner, || (!no_passphrase).then(|| passphrase.read_or(ask)).transpose())?;
                global.show(&key, |page| {
                    page.labelled(GOOD, "Made", format!("the key {} for {}.", key.owner.key_id, key.owner.person));
                    let (private, public) =
                        (key.private_key_file.display().to_string(), key.public_key_file.display().to_string());
                    page.fields([
                        ("private, for you alone", &private),
                        ("public, for an admin", &public),
                        ("fingerprint", &key.fingerprint),
                    ]);
                    page.next(format!(
                        "propose key {} --may-sign CAPABILITY --reason TEXT   (run by an admin)",
                        typed(&key.public_key_file)
                    ));
                })?;
                Ok(Answer::Yes)
            }
        }
    }
}

fn show(name: &Path, passphrase: &Passphrase, global: &Global) -> Outcome {
    let state = global.load_if_any()?;
    let is_public =
        name.is_file() && !KeyFile::is_private(&zeroize::Zeroizing::new(files::read_text(name, Limit::KEY)?));
    let (key, path) = match is_public {
        true => (public_keys(name)?.single()?.public_key, Some(name.to_owned())),
        false => passphrase.unlock(name, state.as_ref()).map(|key| (key.signer.public_key(), key.path))?,
    };
    let known = state.as_ref().and_then(|state| state.identify(&key));
    let trusted = state
        .as_ref()
        .zip(known.as_ref())
        .map(|(state, who)| state.key(&who.person, &who.key_id))
        .transpose()?
        .flatten();
    let (person, key_id) =
        known.or_else(|| identity_from_name(path.as_deref(), None, None)).map(|who| (who.person, who.key_id)).unzip();
    let (pem, rights) = (key.to_pem()?, trusted.map(super::status::rights));
    let value = json!({"person": person, "keyId": key_id, "fingerprint": key.fingerprint(), "publicKeyPem": pem, "governance": trusted});
    global.show(&value, |page| {
        let fields =
            [("person", person), ("key id", key_id), ("fingerprint", Some(key.fingerprint())), ("rights", rights)];
        page.fields(fields.into_iter().filter_map(|(name, value)| Some((name, value?))));
        page.gap();
        pem.lines().for_each(|line| page.line(line));
    })?;
    Ok(Answer::Yes)
}
