use std::path::PathBuf;

use countersign::gate::{Answer, new_gate, write_log};
use countersign::store::{Home, StateDir};
use countersign::text::count;
use serde_json::json;

use super::Outcome;
use super::common::Global;
use super::output::{GOOD, typed};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a key and an empty ledger, for `propose gate` to name
    New {
        /// Sign with ML-DSA-65 as well as Ed25519
        #[arg(long)]
        hybrid: bool,
    },
    /// Write the gate's verified copy of the log and its proposals to a state directory
    Log {
        dir: PathBuf,
        /// Which gate, if this machine has gates of several states
        #[arg(long, value_name = "KEY-ID")]
        gate: Option<String>,
    },
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let home = Home::of_user()?;
        match self {
            Self::New { hybrid } => {
                let id = new_gate(&home, global.load_if_any()?.as_ref(), hybrid)?.id();
                let file = home.gate_public_key_path(&id);
                global.show(&json!({"keyId": id, "publicKeyFile": file.to_string_lossy()}), |page| {
                    page.labelled(
                        GOOD,
                        "Made",
                        format!("the gate {id}. It decides nothing until governance names it."),
                    );
                    page.next(format!("propose gate {} --reason TEXT   (run on the old gate's machine)", typed(&file)));
                })?;
            }
            Self::Log { dir, gate } => {
                let (lines, aside) =
                    write_log(global.find_state().as_ref(), &home, gate.as_deref(), &StateDir::at(&dir))?;
                let aside: Vec<_> = aside.iter().map(|path| path.to_string_lossy()).collect();
                global.show(&json!({"lines": lines, "setAside": aside}), |page| {
                    page.labelled(
                        GOOD,
                        "Wrote",
                        format!("the gate's copy, {}, to {}.", count(lines, "line"), dir.display()),
                    );
                    aside.iter().for_each(|path| page.line(format!("What was there before is now {path}.")));
                    page.next(format!("verify --state {}", typed(&dir)));
                })?;
            }
        }
        Ok(Answer::Yes)
    }
}
