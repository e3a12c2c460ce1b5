//! The changes to a policy that are not in its rules: types, bindings, approvals, sources and limits.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::policy::{Account, ApprovalNeed, Policy, RateLimit, Signal, Source};

#[derive(Debug, Serialize)]
pub struct Safeguard {
    pub change: String,
    pub loosens: bool,
    pub tightens: bool,
}

#[derive(Default)]
struct Changes(Vec<Safeguard>);

pub fn compare(old: &Policy, new: &Policy) -> Vec<Safeguard> {
    let mut changes = Changes::default();
    let names: BTreeSet<&str> = old.signals.iter().chain(&new.signals).map(|signal| signal.name.as_str()).collect();
    for name in names {
        changes.signal(name, old.signal(name), new.signal(name));
    }
    changes.limits(&old.limits, &new.limits);
    let renamed = old.name != new.name && !new.limits.is_empty();
    changes.note(renamed, false, || format!("the limits start again from zero under the name `{}`", new.name));
    changes.0
}

impl Changes {
    fn note(&mut self, loosens: bool, tightens: bool, change: impl FnOnce() -> String) {
        if loosens || tightens {
            self.0.push(Safeguard { change: change(), loosens, tightens });
        }
    }

    /// A demand that is dropped loosens, one that is added tightens, and one that is swapped does both.
    fn demand(&mut self, name: &str, old: Option<String>, new: Option<String>) {
        let change = match (&old, &new) {
            _ if old == new => return,
            (Some(old), Some(new)) => format!("`{name}` was {old} and is now {new}"),
            (Some(old), None) => format!("`{name}` is no longer {old}"),
            (None, new) => format!("`{name}` is now {}", new.as_deref().unwrap_or_default()),
        };
        self.note(old.is_some(), new.is_some(), || change);
    }

    fn signal(&mut self, name: &str, old: Option<&Signal>, new: Option<&Signal>) {
        let is_approval = |signal: Option<&Signal>| signal.is_some_and(|signal| signal.approval().is_some());
        let about_approval = is_approval(old) || is_approval(new);
        if about_approval && (old.is_none() || new.is_none()) {
            // An approval that comes or goes matters only through the rules that read it.
            return;
        }
        let mut demand =
            |what: &dyn Fn(&Signal) -> Option<String>| self.demand(name, old.and_then(what), new.and_then(what));
        demand(&|signal| (signal.is_required() && !about_approval).then(|| "required".into()));
        demand(&|signal| signal.kind.map(|kind| format!("checked to be {}", kind.with_article())));
        demand(&|signal| match signal.account.as_ref()? {
            Account::Bound(path) => Some(format!("bound to `{path}`")),
            Account::Approval(need) => Some(format!("signed for `{}` in `{}`", need.resource, need.artifact)),
            Account::Sourced(it) => Some(format!("attested by `{}` as `{}` of `{}`", it.source, it.claim, it.subject)),
            Account::Unchecked => None,
        });
        if let Some((old, new)) = old.and_then(Signal::approval).zip(new.and_then(Signal::approval)) {
            self.approval(name, old, new);
        }
        if let Some((old, new)) = old.and_then(Signal::source).zip(new.and_then(Signal::source)) {
            self.source(name, old, new);
        }
    }

    fn approval(&mut self, name: &str, old: &ApprovalNeed, new: &ApprovalNeed) {
        let covers = |need: &ApprovalNeed| need.value.as_ref().map(|path| format!("required to cover `{path}`"));
        self.demand(name, covers(old), covers(new));
        let exact = |need: &ApprovalNeed| need.exact.then(|| "required to be exact".to_owned());
        self.demand(name, exact(old), exact(new));
        let (before, after) = (old.people(), new.people());
        self.note(after < before, after > before, || format!("the quorum of `{name}` goes from {before} to {after}"));
    }

    fn source(&mut self, name: &str, old: &Source, new: &Source) {
        let (before, after) = (old.max_age, new.max_age);
        self.note(after > before, after < before, || format!("`{name}` stays fresh for {after} instead of {before}"));
        for parameter in old.parameters.iter().chain(&new.parameters) {
            let tied =
                |source: &Source| source.parameters.contains(parameter).then(|| format!("tied to `{parameter}`"));
            self.demand(name, tied(old), tied(new));
        }
    }

    fn limits(&mut self, old: &[RateLimit], new: &[RateLimit]) {
        let upheld = |limit: &RateLimit, by: &[RateLimit]| {
            by.iter().any(|it| {
                it.sum == limit.sum && it.per == limit.per && it.window >= limit.window && it.max <= limit.max
            })
        };
        for limit in old {
            let successor = new.iter().find(|other| other.id == limit.id);
            self.note(!upheld(limit, new), successor.is_some_and(|it| !upheld(it, old)), || match successor {
                Some(it) => format!("the limit `{}` goes from {} to {}", limit.id, limit.terms(), it.terms()),
                None => format!("the limit `{}` ({}) is gone", limit.id, limit.terms()),
            });
        }
        for limit in new.iter().filter(|limit| old.iter().all(|other| other.id != limit.id)) {
            self.note(false, !upheld(limit, old), || format!("the limit `{}` ({}) is new", limit.id, limit.terms()));
        }
    }
}
