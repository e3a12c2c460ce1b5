use std::path::{Path, PathBuf};

use countersign::gate::{self, Answer};
use countersign::governance::{Founder, Signatory};
use countersign::store::{Home, StateDir, identity_from_name, public_keys};
use countersign::text::{count, list};
use countersign::{Error, Result};

use super::common::Global;
use super::output::{CAUTION, GOOD};
use super::{Outcome, status};

#[derive(clap::Args)]
pub struct Args {
    /// An admin's public key, in a file named PERSON__KEY-ID.public.pem or PERSON.pub
    #[arg(long, required = true, num_args = 1.., value_name = "PUBLIC-KEY")]
    admin: Vec<PathBuf>,
    /// How many admins besides its maker must approve each change
    #[arg(long, default_value_t = 1, value_name = "N")]
    checkers: usize,
    /// Have the gate sign with ML-DSA-65 as well
    #[arg(long)]
    hybrid: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let dir = StateDir::at(global.state.as_deref().unwrap_or(StateDir::NAME.as_ref()));
        let admins = self.admin.iter().map(|path| founder(path, None, None)).collect::<Result<_>>()?;
        let state = gate::init(&dir, &Home::of_user()?, admins, self.checkers, self.hybrid)?;
        let (admins, gate) = (state.people().map(|person| &person.id).collect::<Vec<_>>(), state.current_gate()?);
        global.show(&status::summary(&state)?, |page| {
            page.labelled(
                GOOD,
                "Started",
                format!(
                    "{}, with the gate on this machine. Commit it, and keep a note of the root.",
                    dir.path().display()
                ),
            );
            let change = format!("one maker and {}", count(self.checkers, "checker"));
            page.fields([
                ("root", state.root().to_string()),
                ("gate", gate.id.clone()),
                ("admins", list(&admins, "and")),
                ("each change", change),
            ]);
            if admins.len() == self.checkers + 1 {
                page.styled(
                    CAUTION,
                    "If one of these keys is lost, nothing can ever change again. Add a spare admin soon.",
                );
            }
            page.next("propose policy FILE --bind CAPABILITY --reason TEXT");
        })?;
        Ok(Answer::Yes)
    }
}

/// A public key and whose it is, from its file's name unless told.
pub fn founder(path: &Path, person: Option<&str>, key_id: Option<&str>) -> Result<Founder> {
    let public_key = public_keys(path)?.single().map_err(|error| error.at(path.display()))?.public_key;
    let owner = identity_from_name(Some(path), person, key_id);
    let Signatory { person, key_id } =
        owner.ok_or_else(|| Error::input("nothing says whose key this is").with_help("pass `--person`"))?;
    Ok(Founder { person, key_id, public_key })
}
