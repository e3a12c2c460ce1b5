//! The trusted state: every line so far, each admitted by the same check.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::proposal::Stored;
use super::{Change, Entry, Fact, Gate, Line, LineBody, Person, Proposal, Signatory, StepUp, Subject, Trust};
use crate::json::Hash;
use crate::policy::{Action, Policy};
use crate::signing::{PublicKey, Signer, Strict, Verifier};
use crate::text::count;
use crate::time::Time;
use crate::{Error, Result};

/// Exists only for a log that has verified. It remembers what was so at every line.
pub struct TrustedState {
    checkers: usize,
    lines: Vec<Line>,
    line_numbers: HashMap<Hash, usize>,
    /// For each subject, what it became and at which line.
    entries: BTreeMap<Subject, Vec<(usize, Entry)>>,
    changes: HashMap<Hash, Progress>,
    /// Whose each public key is, for ever, and under which key id.
    pub(super) owners: HashMap<[u8; 32], (Subject, String)>,
    pub(super) versions: BTreeMap<(String, String), Arc<Policy>>,
    pub(super) admins: BTreeSet<String>,
}

/// A proposal that the log mentions.
pub struct Progress {
    pub proposal: Arc<Proposal>,
    pub approvers: Vec<Signatory>,
    /// The line at which it took effect or was rejected.
    pub closed: Option<(usize, Action)>,
}

/// The state as it was after one line.
#[derive(Clone, Copy)]
pub struct AsOf<'a> {
    state: &'a TrustedState,
    line: usize,
}

impl TrustedState {
    pub fn from_root(line: Line, verifier: &dyn Verifier) -> Result<Self> {
        let (LineBody::Root(root), 1, None) = (&line.body, line.seq, line.prev) else {
            return Err(Error::refused("the log doesn't begin with its root"));
        };
        if !line.seal.is_by_gate(&root.gate, &line.signed, verifier) {
            return Err(Error::refused("it is not signed by the gate that it names"));
        }
        if root.checkers == 0 {
            return Err(Error::refused("a change needs at least one checker").with_help("pass `--checkers 1` or more"));
        }
        let mut state = Self {
            checkers: root.checkers,
            lines: Vec::new(),
            line_numbers: HashMap::new(),
            entries: BTreeMap::new(),
            changes: HashMap::new(),
            owners: HashMap::new(),
            versions: BTreeMap::new(),
            admins: BTreeSet::new(),
        };
        state.apply(Subject::gate(), state.new_gate(&root.gate, None)?, None);
        for admin in &root.admins {
            let person = state.with_key(&admin.person, &admin.key_id, &admin.public_key, true, &[])?;
            state.apply(Subject::person(&admin.person), Fact::Person(person), None);
        }
        if state.admins.len() <= root.checkers {
            let (found, needed) = (count(state.admins.len(), "admin"), root.checkers.saturating_add(1));
            return Err(Error::refused(format!(
                "there would be {found}, and a change takes {needed} different people"
            ))
            .with_help("pass `--admin` for each, and for a spare, since keys get lost"));
        }
        state.push(line);
        Ok(state)
    }

    /// Adds a step-up if its place, its signature and its signer's rights allow. Otherwise nothing changes.
    pub fn admit(&mut self, line: Line, proposal: Arc<Proposal>, verifier: &dyn Verifier) -> Result<()> {
        let step_up = line.step_up().filter(|step_up| step_up.change_id == proposal.id);
        let StepUp { action, checker, .. } =
            step_up.ok_or_else(|| Error::refused("it doesn't answer this proposal"))?;
        if (line.seq, line.prev) != (self.lines.len() + 1, Some(self.head().hash)) {
            return Err(Error::refused("it doesn't follow the line before it: a line was dropped, moved or repeated"));
        }
        let key = self.admin_key(checker)?;
        if !line.seal.is_by(&key.public_key, &checker.key_id, &line.signed, verifier) {
            return Err(Error::refused(format!("it is not signed by `{}`", checker.person)));
        }
        self.authenticate(&proposal, verifier)?;
        self.check_answer(&proposal, *action, checker)?;
        let closes = *action == Action::Reject || self.counted_approvers(proposal.id).len() + 1 >= self.checkers;
        if closes && *action == Action::Approve {
            for (subject, fact) in
                self.effects(&proposal.change, proposal.policy()?, line.at.max(proposal.proposed_at))?
            {
                self.apply(subject, fact, Some(proposal.id));
            }
        }
        let progress =
            self.changes.entry(proposal.id).or_insert(Progress { proposal, approvers: Vec::new(), closed: None });
        progress.approvers.extend((*action == Action::Approve).then(|| checker.clone()));
        progress.closed = closes.then_some((line.seq, *action));
        self.push(line);
        Ok(())
    }

    /// Signs a step-up and admits it as any other.
    pub fn answer(
        &mut self,
        step_up: StepUp,
        proposal: Arc<Proposal>,
        now: Time,
        signer: &dyn Signer,
    ) -> Result<&Line> {
        let line = Line::sign(&LineBody::StepUp(step_up), Some(self.head()), now, signer)?;
        self.admit(line, proposal, &Strict)?;
        Ok(self.head())
    }

    /// A signed proposal, if the change could take effect as things are.
    pub fn propose(&self, change: Change, reason: &str, now: Time, signer: &dyn Signer) -> Result<Proposal> {
        let maker = self.admin_with(&signer.public_key())?;
        let effects = self.effects(&change, change.policy()?.as_ref(), now)?;
        let replaces = effects
            .into_iter()
            .map(|(subject, _)| (self.last_change(&subject), subject))
            .map(|(id, subject)| (subject, id));
        let (kind, root, reason, replaces) = (Proposal::TYPE.into(), self.root(), reason.into(), replaces.collect());
        Proposal::sign(
            Stored { kind, version: 1, root, maker, proposed_at: now, reason, change, replaces, signature: None },
            signer,
        )
    }

    pub fn root(&self) -> Hash {
        self.lines[0].hash
    }

    pub fn head(&self) -> &Line {
        &self.lines[self.lines.len() - 1]
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// The number of the line with this hash, from 1.
    pub fn line_number(&self, hash: Hash) -> Option<usize> {
        self.line_numbers.get(&hash).copied()
    }

    pub fn checkers(&self) -> usize {
        self.checkers
    }

    pub fn as_of(&self, line: usize) -> AsOf<'_> {
        AsOf { state: self, line }
    }

    pub fn progress(&self, change: Hash) -> Option<&Progress> {
        self.changes.get(&change)
    }

    /// What is so of each subject now, and since which line.
    pub fn entries(&self) -> impl Iterator<Item = (&Subject, usize, &Entry)> {
        self.entries.iter().filter_map(|(subject, history)| history.last().map(|(line, entry)| (subject, *line, entry)))
    }

    pub fn people(&self) -> impl Iterator<Item = &Person> {
        self.entries()
            .filter_map(|(_, _, entry)| if let Fact::Person(person) = &entry.fact { Some(person) } else { None })
    }

    /// Every gate there has been, the first first.
    pub fn gates(&self) -> impl Iterator<Item = &Gate> {
        let history = self.entries.get(&Subject::gate()).into_iter().flatten();
        history.filter_map(|(_, entry)| if let Fact::Gate(gate) = &entry.fact { Some(&**gate) } else { None })
    }

    pub fn current_gate(&self) -> Result<&Gate> {
        self.gate()?.ok_or_else(|| Error::unusable("governance names no gate"))
    }

    /// Every policy version that has ever been approved.
    pub fn versions(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.versions.values()
    }

    pub fn versions_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Arc<Policy>> {
        self.versions
            .range((name.to_owned(), String::new())..)
            .map(|(_, policy)| policy)
            .take_while(move |policy| policy.name == name)
    }

    pub fn approved_version(&self, name: &str, version: &str) -> Option<&Policy> {
        self.versions.get(&(name.to_owned(), version.to_owned())).map(|policy| &**policy)
    }

    /// The person and key id that a public key has in governance, revoked or not.
    pub fn identify(&self, key: &PublicKey) -> Option<Signatory> {
        let (subject, key_id) = self.owners.get(key.as_bytes())?;
        let Ok(Fact::Person(person)) = self.fact(subject) else { return None };
        Some(Signatory { person: person.id.clone(), key_id: key_id.clone() })
    }

    pub(super) fn last_change(&self, subject: &Subject) -> Option<Hash> {
        self.entries.get(subject)?.last()?.1.change
    }

    fn apply(&mut self, subject: Subject, fact: Fact, change: Option<Hash>) {
        let mut own =
            |key: &PublicKey, key_id: &str| self.owners.insert(*key.as_bytes(), (subject.clone(), key_id.into()));
        match &fact {
            Fact::Policy(policy) => {
                _ = self.versions.insert((policy.name.clone(), policy.version.clone()), policy.clone())
            }
            Fact::Person(person) => {
                person.keys.iter().for_each(|key| _ = own(&key.public_key, &key.key_id));
                self.admins.remove(&person.id);
                self.admins.extend(person.keys.iter().any(|key| key.governs()).then(|| person.id.clone()));
            }
            Fact::Source(key) => _ = own(key, ""),
            Fact::Gate(gate) => _ = own(&gate.key.public_key, &gate.id),
            Fact::Binding(_) | Fact::Removed => {}
        }
        self.entries.entry(subject).or_default().push((self.lines.len() + 1, Entry { change, fact }));
    }

    fn push(&mut self, line: Line) {
        self.line_numbers.insert(line.hash, line.seq);
        self.lines.push(line);
    }
}

impl Trust for TrustedState {
    fn entry(&self, subject: &Subject) -> Result<Option<&Entry>> {
        Ok(self.entries.get(subject).and_then(|history| history.last()).map(|(_, entry)| entry))
    }
}

impl Trust for AsOf<'_> {
    fn entry(&self, subject: &Subject) -> Result<Option<&Entry>> {
        let history = self.state.entries.get(subject).map(Vec::as_slice).unwrap_or_default();
        Ok(history[..history.partition_point(|(line, _)| *line <= self.line)].last().map(|(_, entry)| entry))
    }
}
