//! The whole story, told by running this very program.

use std::fs;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use countersign::gate::Answer::{self, No, Yes};
use countersign::store::{StateDir, files};
use countersign::{Error, json};

use super::Outcome;
use super::output::{BOLD, DIM, GOOD, Page, typed};

const REFUND: &str = "policies/customer-refund/1.0.0/policy.json";
const DEAL: &str = "policies/crm-deal-update/1.0.0/policy.json";
const REFUND_POLICY: &str = include_str!("../../policies/customer-refund/1.0.0/policy.json");
const DEAL_POLICY: &str = include_str!("../../policies/crm-deal-update/1.0.0/policy.json");
const REFUND_REQUEST: &str = include_str!("../../policies/customer-refund/1.0.0/refund.request.json");
const DEAL_REQUEST: &str = include_str!("../../policies/crm-deal-update/1.0.0/discount.request.json");

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder [default: a new temporary one]
    dir: Option<PathBuf>,
}

struct Stage {
    dir: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        let dir = self
            .dir
            .map_or_else(|| tempfile::Builder::new().prefix("countersign-demo-").tempdir().map(|dir| dir.keep()), Ok)?;
        files::create_folder(&dir)?;
        if fs::read_dir(&dir)?.next().is_some() {
            return Err(Error::input("this folder is not empty")
                .at(dir.display())
                .with_help("name a new one, or none")
                .into());
        }
        let stage = Stage { dir: dir.canonicalize()? };
        stage.govern()?;
        stage.refund()?;
        stage.cheat()?;
        stage.audit()?;

        let mut page = Page::default();
        page.labelled(GOOD, "\u{2713}", "That is the whole story. To carry on from here:");
        page.line(format!("  cd {} && export COUNTERSIGN_HOME=$PWD/home", typed(&stage.dir)));
        page.print().map(|()| Yes)
    }
}

impl Stage {
    fn govern(&self) -> anyhow::Result<()> {
        self.tell("1. A policy under which the agent could authorize itself fails lint.")?;
        self.write("draft.json", &REFUND_POLICY.replacen(r#""all""#, r#""any""#, 1))?;
        self.run("lint draft.json", No)?;

        self.tell("2. Three admins and a manager make keys. (Real ones have passphrases, and stay on their owners' machines.)")?;
        for person in ["asha", "ravi", "meera", "priya"] {
            self.capture(&format!("key new {person} --out-dir keys --no-passphrase"))?;
        }
        self.run(
            &format!(
                "init --admin {} --admin {} --admin {}",
                key("asha", "public"),
                key("ravi", "public"),
                key("meera", "public")
            ),
            Yes,
        )?;

        self.tell("3. Asha proposes the good policy. She can't approve it herself; Ravi can.")?;
        self.write(REFUND, REFUND_POLICY)?;
        self.run(&format!("lint {REFUND}"), Yes)?;
        let change =
            self.propose(&format!("policy {REFUND} --bind paytm:refund --reason 'Let the agent ask for refunds'"))?;
        self.run(&format!("approve {change} --key {} --yes", key("asha", "private")), No)?;
        self.approve(&change)?;

        self.tell("4. In the same way, Priya is trusted to sign refunds up to 25000, and deal updates get a policy.")?;
        self.approve(&self.propose(&format!(
            "key {} --may-sign paytm:refund,max=25000 --reason 'Support manager'",
            key("priya", "public")
        ))?)?;
        self.write(DEAL, DEAL_POLICY)?;
        self.approve(
            &self.propose(&format!(
                "policy {DEAL} --bind crm:deal-update --reason 'Let the agent ask to update deals'"
            ))?,
        )
    }

    fn refund(&self) -> anyhow::Result<()> {
        self.tell("5. The agent asks to refund 1500. All its claims are in order, and it is refused.")?;
        self.write("refund.json", REFUND_REQUEST)?;
        self.run("decide refund.json", No)?;
        let refusal = field(&self.capture("records --format json")?, "decisionId")?;

        self.tell("6. Priya reads the request and signs for it.")?;
        self.run(&format!("sign {refusal} --key {} --out approval.json --yes", key("priya", "private")), Yes)?;

        self.tell("7. With her signature it is approved.")?;
        self.run("decide refund.json --approval approval.json", Yes)?;

        self.tell("8. Once. The same approval sent again is refused.")?;
        self.run("decide refund.json --approval approval.json", No)
    }

    fn cheat(&self) -> anyhow::Result<()> {
        self.tell("9. The agent can't pick its own policy: a deal update sent under the refund policy is refused.")?;
        self.write("deal.json", &DEAL_REQUEST.replace("crm-deal-update", "customer-refund"))?;
        self.run("decide deal.json", No)?;

        self.tell("10. One character of the policy's file is changed, from 100000 to 900000. Verify notices.")?;
        self.write(REFUND, &REFUND_POLICY.replacen(r#""value": 100000"#, r#""value": 900000"#, 1))?;
        self.run("verify", No)?;
        self.write(REFUND, REFUND_POLICY)
    }

    fn audit(&self) -> anyhow::Result<()> {
        self.tell("11. Every decision is a signed record. An auditor replays them from an export and the state.")?;
        self.run("records", Yes)?;
        self.write("records.jsonl", &self.capture("records --format json > records.jsonl")?)?;
        self.run("replay records.jsonl", Yes)
    }

    fn propose(&self, what: &str) -> anyhow::Result<String> {
        field(&self.capture(&format!("propose {what} --key {} --format json", key("asha", "private")))?, "id")
    }

    fn approve(&self, change: &str) -> anyhow::Result<()> {
        self.run(&format!("approve {change} --key {} --yes", key("ravi", "private")), Yes)
    }

    fn tell(&self, text: &str) -> anyhow::Result<()> {
        let mut page = Page::default();
        page.styled(BOLD, text);
        page.line("");
        page.print()
    }

    fn write(&self, name: &str, text: &str) -> anyhow::Result<()> {
        let path = self.dir.join(name);
        files::create_folder(path.parent().unwrap_or(&self.dir))?;
        Ok(files::replace(&path, text)?)
    }

    /// Shows a command and all that it says. The story stops if the answer is not the one told.
    fn run(&self, line: &str, expected: Answer) -> anyhow::Result<()> {
        let mut command = self.command(line)?;
        if std::io::stdout().is_terminal() {
            command.env("CLICOLOR_FORCE", "1");
        }
        let (output, mut page) = (command.output()?, Page::default());
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        said.lines().for_each(|line| page.rendered(format!("  {line}").trim_end()));
        page.gap();
        page.print()?;
        ensure!(output.status.code() == Some(expected as i32), "`countersign {line}` ended with {}", output.status);
        Ok(())
    }

    /// Shows a command, and keeps its result for a later one.
    fn capture(&self, line: &str) -> anyhow::Result<String> {
        let output = self.command(line)?.output()?;
        ensure!(output.status.success(), "`countersign {line}` failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    fn command(&self, line: &str) -> anyhow::Result<Command> {
        let mut page = Page::default();
        page.labelled(DIM, "$", format!("countersign {line}"));
        page.print()?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(shlex::Shlex::new(line).take_while(|word| word != ">"))
            .current_dir(&self.dir)
            .stdin(Stdio::null());
        // None of the user's own settings: not their state, their key or their webhook.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("COUNTERSIGN_")) {
            command.env_remove(name);
        }
        command.env("COUNTERSIGN_HOME", self.dir.join("home")).env("COUNTERSIGN_STATE", Path::new(StateDir::NAME));
        Ok(command)
    }
}

fn key(person: &str, half: &str) -> String {
    format!("keys/{person}__{person}-1.{half}.pem")
}

fn field(text: &str, name: &str) -> anyhow::Result<String> {
    let arena = json::Arena::new();
    let value = json::parse(text.as_bytes(), json::Limit::RECORD, &arena).map_err(Error::from)?;
    value.text(name).map(str::to_owned).with_context(|| format!("the result has no `{name}`"))
}
