//! A working folder and a `COUNTERSIGN_HOME` of its own, with nothing of the caller's settings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use countersign::signing::Signer;
use countersign::store::files;
use serde_json::Value;
use tempfile::TempDir;

use crate::common::*;

pub const LOG: &str = ".countersign/governance.jsonl";
pub const POLICY: &str = "policies/refund/1.0.0/policy.json";
pub const INIT: &str = "init --admin asha.pub --admin ravi.pub --admin meera.pub";

pub struct Machine {
    pub dir: PathBuf,
    pub home: PathBuf,
    _root: TempDir,
}

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn jsonl(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

/// The request with Priya's approval, as of now.
pub fn approved(request: &Value) -> Value {
    signed(request, countersign::store::now())
}

pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target)
        } else {
            _ = fs::copy(entry.path(), target).unwrap()
        }
    }
}

impl Machine {
    /// Has `NAME.key` and `NAME.pub` for five people, and no state. Its paths have spaces and accents.
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let machine = Self { dir: root.path().join("our répo"), home: root.path().join("my hôme"), _root: root };
        for person in ["asha", "ravi", "meera", "priya", "omar"] {
            let public = machine.write(&format!("{person}.pub"), key(person).public_key().to_pem().unwrap());
            files::write_private(&public.with_extension("key"), &key(person).to_pem(None).unwrap()).unwrap();
        }
        machine
    }

    /// A gate with this policy bound to refunds, and Priya trusted to sign them.
    pub fn under(policy: &Value) -> Self {
        let machine = Self::new();
        machine.run(INIT).exits(0);
        machine.write(POLICY, format!("{policy:#}"));
        machine.change(&format!("policy {POLICY} --bind {REFUND}"));
        machine.change(&format!("key priya.pub --may-sign {REFUND}"));
        machine
    }

    pub fn refunds() -> Self {
        Self::under(&refund_policy())
    }

    /// Another machine with a copy of this one's working folder, and no gate.
    pub fn clone_elsewhere(&self) -> Self {
        let other = Self::new();
        copy_folder(&self.dir, &other.dir);
        other
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join(name)).unwrap()
    }

    /// `line` is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("COUNTERSIGN_") || name.contains("COLOR"))
        {
            command.env_remove(name);
        }
        command.args(shlex::split(line).unwrap()).current_dir(&self.dir).env("COUNTERSIGN_HOME", &self.home);
        command.env("COLUMNS", "100").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Run {
        self.start(line).into()
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, line: &str) -> Run {
        self.command(line).stdin(fs::File::open(self.write("stdin", input)).unwrap()).spawn().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --format json")).json()
    }

    #[track_caller]
    pub fn propose(&self, change: &str) -> String {
        self.json(&format!("propose {change} --reason Needed --key asha.key"))["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn change(&self, change: &str) {
        self.run(&format!("approve {} --key ravi.key --yes", self.propose(change))).exits(0);
    }

    pub fn decide(&self, request: &Value) -> Run {
        self.pipe(request.to_string(), "decide - --format json")
    }

    #[track_caller]
    pub fn records(&self) -> Vec<Value> {
        self.run("records --format json").exits(0).lines()
    }

    #[track_caller]
    pub fn assert_replays(&self, records: usize) {
        let summary = self.run("replay --format json").exits(0).json();
        assert_eq!((&summary["reproduced"], &summary["complete"]), (&records.into(), &true.into()), "{summary}");
    }

    pub fn ledger(&self) -> PathBuf {
        self.home.join("gates").join(self.json("status")["gate"]["keyId"].as_str().unwrap()).join("ledger.sqlite")
    }

    /// Makes a gate on this machine and has governance name it. `flags` go to `propose gate`.
    pub fn replace_gate(&self, flags: &str) {
        self.change(&format!("gate {} {flags}", self.json("gate new")["publicKeyFile"]));
    }
}

impl From<Child> for Run {
    fn from(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!err.contains("panicked"), "{err}");
        Self { code: status.code(), out, err }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{:.3000}{:.3000}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert_says(format!("{}{}", self.out, self.err), part);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.err))
    }

    /// The whole lines of JSON. A killed process may leave part of one more.
    pub fn lines(&self) -> Vec<Value> {
        self.out
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn id(&self) -> String {
        self.json()["decisionId"].as_str().unwrap().into()
    }
}
