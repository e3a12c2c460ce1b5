//! One file for each command: it reads its arguments, calls the library and shows the result.

mod answer;
mod attest;
mod changes;
mod common;
mod decide;
mod demo;
mod diff;
mod eval;
mod gate;
mod hash;
mod in_effect;
mod init;
mod key;
mod lint;
mod manual;
mod notify;
mod output;
mod pending;
mod prompt;
mod propose;
mod records;
mod release;
mod replay;
mod report;
mod show;
mod sign;
mod status;
mod step_up;
mod test;
mod verify;

use clap::{Parser, Subcommand};
use common::{Format, Global};
use countersign::gate::Answer;
use countersign::{Error, ErrorKind};
use output::{BAD, BOLD, Page};

type Outcome = anyhow::Result<Answer>;

/// Keeps an AI agent from authorizing itself: its claims can get a request refused, and only a
/// person's signature gets it approved, once.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(after_help = "Exit codes: 0 yes, 1 no, 2 the job could not be done.\nNew here? Run `countersign demo`.")]
pub struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run the whole story on fresh keys and state, command by command
    Demo(demo::Args),
    /// Find errors in policies, and rules that don't do what they say
    Lint(lint::Args),
    /// Decide a request as a dry run, writing and spending nothing
    Eval(eval::Args),
    /// Run each policy's test cases, or write or judge them
    Test(test::Args),
    /// Show what a change to a policy does to requests
    Diff(diff::Args),
    /// Print the content hash of a JSON file
    Hash(hash::Args),
    /// Print the JSON Schema of a policy, a request or a file of tests
    Schema(manual::Schema),
    /// Make or inspect a person's key
    #[command(subcommand)]
    Key(key::Command),
    /// List the refusals that wait for a signature
    Pending,
    /// Sign an approval
    Sign(Box<sign::Args>),
    /// Sign a step-up for a Parmana server
    StepUp(step_up::Args),
    /// Sign a fact as a business system
    Attest(attest::Args),
    /// Start a state: its admins, and a gate on this machine
    Init(init::Args),
    /// Propose a change, for a different admin to approve
    Propose(Box<propose::Args>),
    /// List proposals, or show one
    Changes(changes::Args),
    /// Approve another admin's proposal
    Approve(answer::Args),
    /// Reject a proposal
    Reject(answer::Rejection),
    /// Show who is trusted and what is in effect
    Status,
    /// Tell an agent which policy governs an action and which signals it needs
    InEffect(in_effect::Args),
    /// Check the governance log, and policy files against it
    Verify(verify::Args),
    /// Make a gate, or recover its copy of the log
    #[command(subcommand)]
    Gate(gate::Command),
    /// Decide a request, record it, and spend its approvals
    Decide(decide::Args),
    /// Release an approved action, once
    Release(release::Args),
    /// Send the notices that are still in the outbox
    Notify,
    /// List or export the gate's records
    Records(records::Args),
    /// Check that records are authentic and come out the same today
    Replay(replay::Args),
    /// Replay records and write the result as one HTML page
    Report(report::Args),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Write the manual pages
    Man(manual::Man),
}

impl Cli {
    pub fn run(self) -> Outcome {
        let global = &self.global;
        global.check_format(match self.command {
            Command::Lint(_) => &[Format::Sarif, Format::Github],
            Command::Test(_) => &[Format::Junit],
            Command::Records(_) => &[Format::Csv],
            _ => &[],
        })?;
        match self.command {
            Command::Demo(args) => args.run(),
            Command::Lint(args) => args.run(global),
            Command::Eval(args) => args.run(global),
            Command::Test(args) => args.run(global),
            Command::Diff(args) => args.run(global),
            Command::Hash(args) => args.run(global),
            Command::Schema(args) => args.run(),
            Command::Key(command) => command.run(global),
            Command::Pending => pending::run(global),
            Command::Sign(args) => args.run(global),
            Command::StepUp(args) => args.run(),
            Command::Attest(args) => args.run(),
            Command::Init(args) => args.run(global),
            Command::Propose(args) => args.run(global),
            Command::Changes(args) => args.run(global),
            Command::Approve(args) => args.run(global, None),
            Command::Reject(args) => args.run(global),
            Command::Status => status::run(global),
            Command::InEffect(args) => args.run(global),
            Command::Verify(args) => args.run(global),
            Command::Gate(command) => command.run(global),
            Command::Decide(args) => args.run(global),
            Command::Release(args) => args.run(global),
            Command::Notify => notify::run(global),
            Command::Records(args) => args.run(global),
            Command::Replay(args) => args.run(global),
            Command::Report(args) => args.run(global),
            Command::Completions(args) => args.run(),
            Command::Man(args) => args.run(),
        }
    }
}

/// Shows an error, and says which exit code it calls for.
pub fn complain(error: &anyhow::Error) -> Answer {
    let known = error.downcast_ref::<Error>();
    let is_refusal = known.is_some_and(|error| error.kind() == ErrorKind::Refused);
    let mut page = Page::default();
    page.labelled(BAD, if is_refusal { "refused:" } else { "error:" }, format!("{error:#}"));
    known.and_then(Error::help).into_iter().for_each(|help| page.labelled(BOLD, "help:", help));
    if !output::is_pipe_closed() {
        page.eprint();
    }
    if is_refusal { Answer::No } else { Answer::Error }
}
