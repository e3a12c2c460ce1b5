use std::path::{Path, PathBuf};

use countersign::approval::Grant;
use countersign::gate::{Answer, propose_gate};
use countersign::governance::{ChainEnd, Change, Founder, TrustedState, vet};
use countersign::json::Limit;
use countersign::lint::lint;
use countersign::policy::Capability;
use countersign::store::{self, Home, files, public_keys};
use countersign::{Error, Result};
use serde_json::json;

use super::common::{Global, KeyArgs, parsed, short, written_reason};
use super::output::{GOOD, Page};
use super::{Outcome, init, show};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
    /// Why, for the checker and the log (required)
    #[arg(long, global = true, value_name = "TEXT", value_parser = written_reason)]
    reason: Option<String>,
    #[command(flatten)]
    key: KeyArgs,
}

#[derive(clap::Subcommand)]
enum What {
    /// Put a policy in effect; an older version's file rolls back to it
    Policy {
        file: PathBuf,
        /// Also make it the policy for this action
        #[arg(long, value_name = "CAPABILITY", value_parser = parsed::<Capability>)]
        bind: Vec<Capability>,
    },
    /// Say which policy governs an action, and where its releases go
    Binding {
        #[arg(value_parser = parsed::<Capability>)]
        capability: Capability,
        /// The name of a policy that has an approved version
        #[arg(long, value_name = "NAME", required_unless_present = "remove")]
        policy: Option<String>,
        /// Post releases here: HTTPS, or HTTP on loopback
        #[arg(long, value_name = "URL")]
        endpoint: Option<String>,
        /// Unbind it, so that every request for it is refused
        #[arg(long, conflicts_with_all = ["policy", "endpoint"])]
        remove: bool,
    },
    /// Trust a person's key, or replace all of its rights
    Key {
        public_key: PathBuf,
        /// [default: from the file's name]
        #[arg(long, value_name = "ID")]
        person: Option<String>,
        /// [default: from the file's name]
        #[arg(long, value_name = "ID")]
        key_id: Option<String>,
        /// Let it propose and approve changes
        #[arg(long)]
        admin: bool,
        /// Let it approve actions, as in 'paytm:refund,signal=managerApproved,max=25000' or 'github:*'
        #[arg(long, value_name = "GRANT", value_parser = parsed::<Grant>)]
        may_sign: Vec<Grant>,
    },
    /// Revoke a person's keys, or one of them, for good
    Revoke {
        #[arg(value_name = "PERSON[/KEY-ID]")]
        who: String,
    },
    /// Name the key with which a business system attests facts
    Source {
        name: String,
        #[arg(required_unless_present = "remove")]
        public_key: Option<PathBuf>,
        /// Trust no key for it
        #[arg(long, conflicts_with = "public_key")]
        remove: bool,
    },
    /// Replace the gate. On its machine, this stops it
    Gate {
        public_key: PathBuf,
        /// The old gate is gone, so its last record can't be named
        #[arg(long)]
        lost: bool,
    },
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let reason =
            self.reason.ok_or_else(|| Error::input("a proposal needs a reason").with_help("pass `--reason TEXT`"))?;
        let dir = global.state_dir()?;
        let state = dir.load()?;
        let change = self.what.change(&state)?;
        let signer = self.key.open(Some(&state))?.signer;
        let proposal = match change {
            Change::Gate { gate, previous: ChainEnd::Empty } => {
                propose_gate(&dir, &Home::of_user()?, *gate, &reason, &*signer)?
            }
            change => {
                state.propose(change, &reason, store::now(), &*signer).and_then(|it| dir.save(&it).map(|_| it))?
            }
        };
        let (id, file, summary, notes) = (
            proposal.id.to_string(),
            dir.change_path(proposal.id),
            proposal.change.summary(),
            state.notes(&proposal.change)?,
        );
        global.show(
            &json!({"id": id, "file": file.to_string_lossy(), "summary": summary, "notes": notes}),
            |page| {
                page.labelled(GOOD, "Proposed:", &summary);
                page.fields([("change", id.clone()), ("file to commit", file.display().to_string())]);
                notes.iter().for_each(|note| page.line(note));
                if matches!(proposal.change, Change::Gate { previous, .. } if previous != ChainEnd::Lost) {
                    page.line("This gate has stopped deciding. Rejecting the change starts it again.");
                }
                page.next(format!("approve {}   (run by a different admin)", short(&id)));
            },
        )?;
        Ok(Answer::Yes)
    }
}

impl What {
    fn change(self, state: &TrustedState) -> Result<Change> {
        let key_in = |path: &Path| public_keys(path)?.single().map_err(|error| error.at(path.display()));
        Ok(match self {
            Self::Policy { file, bind } => policy(&file, bind, state)?,
            Self::Binding { capability, policy, endpoint, .. } => Change::Binding { capability, policy, endpoint },
            Self::Key { public_key, person, key_id, admin, may_sign } => {
                let Founder { person, key_id, public_key } =
                    init::founder(&public_key, person.as_deref(), key_id.as_deref())?;
                Change::Key { person, key_id, public_key: public_key.into(), admin, grants: may_sign }
            }
            Self::Revoke { who } => match who.split_once('/') {
                Some((person, key_id)) => Change::Revoke { person: person.into(), key_id: Some(key_id.into()) },
                None => Change::Revoke { person: who, key_id: None },
            },
            Self::Source { name, public_key, .. } => Change::Source {
                name,
                public_key: public_key.as_deref().map(key_in).transpose()?.map(|key| key.public_key.into()),
            },
            // Where the chain really ends is read when the gate is stopped.
            Self::Gate { public_key, lost } => Change::Gate {
                gate: key_in(&public_key)?.into(),
                previous: if lost { ChainEnd::Lost } else { ChainEnd::Empty },
            },
        })
    }
}

fn policy(file: &Path, bind: Vec<Capability>, state: &TrustedState) -> Result<Change> {
    let text = files::read_text(file, Limit::POLICY)?;
    let (policy, findings) = lint(&text, Some(file));
    let policy = policy.ok_or_else(|| {
        Error::refused("the policy doesn't load").at(files::name(file)).with_help("fix the errors above")
    });
    let vetted = policy.and_then(|policy| vet(state, &policy, &findings).map(|()| Change::of_policy(&policy, bind)));
    vetted.inspect_err(|_| {
        let mut page = Page::default();
        findings.iter().for_each(|finding| show::finding(&mut page, finding, &text));
        page.eprint();
    })
}
