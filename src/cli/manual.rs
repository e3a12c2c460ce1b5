//! `schema`, `completions` and `man`: what editors and shells want to know.

use std::path::PathBuf;

use clap::{CommandFactory, ValueEnum};
use countersign::analysis::Suite;
use countersign::decision::RequestShape;
use countersign::gate::Answer;
use countersign::policy::file::PolicyFile;
use countersign::store::files;
use schemars::schema_for;

use super::output::print_text;
use super::{Cli, Outcome};

#[derive(clap::Args)]
pub struct Schema {
    kind: Kind,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Policy,
    Request,
    Tests,
}

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// The folder to write them to
    dir: PathBuf,
}

impl Schema {
    pub fn run(self) -> Outcome {
        let schema = match self.kind {
            Kind::Policy => schema_for!(PolicyFile<'_>),
            Kind::Request => schema_for!(RequestShape),
            Kind::Tests => schema_for!(Suite),
        };
        print_text(&(serde_json::to_string_pretty(&schema)? + "\n")).map(|()| Answer::Yes)
    }
}

impl Completions {
    pub fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "countersign", &mut script);
        print_text(&String::from_utf8(script)?).map(|()| Answer::Yes)
    }
}

impl Man {
    pub fn run(self) -> Outcome {
        files::create_folder(&self.dir)?;
        clap_mangen::generate_to(Cli::command(), &self.dir).map_err(files::failed(&self.dir))?;
        Ok(Answer::Yes)
    }
}
