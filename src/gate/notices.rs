//! Telling approvers that a signature would help. Nothing here can change a decision.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Decided, Gate, locate, mail, webhook};
use crate::decision::Record;
use crate::json::Arena;
use crate::store::{Channel, Claim, Home, Ledger, lock};
use crate::time::Time;
use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(3);
/// Notices beyond this many wait in the outbox for `notify`.
const MAX_QUEUE: usize = 4096;

/// Where notices go.
#[derive(Clone, Default)]
pub struct Settings {
    pub webhook_url: Option<String>,
    pub webhook_secret: Option<String>,
    pub smtp_url: Option<String>,
    pub mail_from: Option<String>,
    pub mail_to: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct NoticeReport {
    pub delivered: usize,
    pub failed: usize,
    /// Left in the outbox untried, as when a capability has had its 60 for the hour.
    pub held: usize,
    /// Each different cause of failure.
    pub errors: Vec<String>,
}

/// Tries each new notice once, beside the work that made it.
pub struct Courier {
    rounds: Vec<(SyncSender<u64>, JoinHandle<NoticeReport>)>,
    closing: Arc<OnceLock<Instant>>,
}

impl Settings {
    pub fn from_environment() -> Self {
        let get = |name: &str| std::env::var(format!("COUNTERSIGN_{name}")).ok().filter(|value| !value.is_empty());
        Self {
            webhook_url: get("WEBHOOK_URL"),
            webhook_secret: get("WEBHOOK_SECRET"),
            smtp_url: get("SMTP_URL"),
            mail_from: get("MAIL_FROM"),
            mail_to: get("MAIL_TO"),
        }
    }

    pub fn channels(&self) -> Vec<Channel> {
        let wanted = [(Channel::Webhook, &self.webhook_url), (Channel::Email, &self.smtp_url)];
        wanted.into_iter().filter(|(_, url)| url.is_some()).map(|(channel, _)| channel).collect()
    }

    fn send(&self, channel: Channel, record: &str, approved_at: Option<Time>) -> Result<(), String> {
        let arena = Arena::new();
        let record = Record::parse(record.as_bytes(), &arena).map_err(|error| error.to_string())?;
        let need = |value: &Option<String>, name: &str| value.clone().ok_or(format!("`COUNTERSIGN_{name}` is not set"));
        match channel {
            Channel::Webhook => webhook::send(
                &need(&self.webhook_url, "WEBHOOK_URL")?,
                &need(&self.webhook_secret, "WEBHOOK_SECRET")?,
                &record,
                PATIENCE,
            ),
            Channel::Email => {
                let (url, from) = (need(&self.smtp_url, "SMTP_URL")?, need(&self.mail_from, "MAIL_FROM")?);
                mail::send(&url, &from, &need(&self.mail_to, "MAIL_TO")?, &record, approved_at, PATIENCE)
            }
        }
    }
}

/// Tries every notice that is still in the outbox.
pub fn notify(gate: &Gate, settings: &Settings) -> Result<NoticeReport> {
    let (mut ledger, mut report) = (lock(&gate.ledger), NoticeReport::default());
    for channel in [Channel::Webhook, Channel::Email] {
        let session = ledger.write()?;
        let waiting = session.undelivered(channel)?;
        session.commit()?;
        waiting.into_iter().try_for_each(|seq| report.attempt(&mut ledger, settings, channel, seq))?;
    }
    Ok(report)
}

impl Courier {
    pub fn start(gate: &Gate, home: &Home, settings: &Settings) -> Self {
        let closing = Arc::new(OnceLock::<Instant>::new());
        let round = |channel: Channel| {
            let (sender, receiver) = mpsc::sync_channel(MAX_QUEUE);
            let (gate, home, settings, closing) = (gate.id.clone(), home.clone(), settings.clone(), closing.clone());
            let deliver = move || {
                let (mut report, mut ledger) = (NoticeReport::default(), None);
                for seq in receiver {
                    if closing.get().is_some_and(|since| since.elapsed() >= PATIENCE) {
                        report.held += 1;
                        continue;
                    }
                    let ledger = ledger
                        .get_or_insert_with(|| locate::required(&home, &gate))
                        .as_mut()
                        .map_err(|error| error.clone());
                    if let Err(error) = ledger.and_then(|ledger| report.attempt(ledger, &settings, channel, seq)) {
                        report.fail(error.to_string());
                    }
                }
                report
            };
            Some((sender, thread::Builder::new().spawn(deliver).ok()?))
        };
        Self { rounds: settings.channels().into_iter().filter_map(round).collect(), closing }
    }

    /// Never waits.
    pub fn announce(&self, decided: &Decided) {
        for ((sender, _), seq) in self.rounds.iter().zip(decided.notice.into_iter().cycle()) {
            _ = sender.try_send(seq);
        }
    }

    /// Begins no attempt more than 3 s from now, and waits for those that have begun.
    pub fn finish(self) -> Vec<NoticeReport> {
        _ = self.closing.set(Instant::now());
        let threads: Vec<_> = self.rounds.into_iter().map(|(_, thread)| thread).collect();
        threads.into_iter().filter_map(|thread| thread.join().ok()).collect()
    }
}

impl NoticeReport {
    /// Claims the notice first, so that two processes never both send it.
    fn attempt(&mut self, ledger: &mut Ledger, settings: &Settings, channel: Channel, seq: u64) -> Result<()> {
        let claim = ledger.read()?.may_send(channel, seq)?;
        self.held += usize::from(claim == Claim::Held);
        if claim != Claim::Free {
            return Ok(());
        }
        let session = ledger.write()?;
        if session.may_send(channel, seq)? != Claim::Free {
            return Ok(());
        }
        let record = session.record(seq)?.ok_or_else(|| Error::unusable(format!("the ledger has no record {seq}")))?;
        let approved_at =
            session.last_approval(Record::parse(record.as_bytes(), &Arena::new())?.request()?.intent_hash())?;
        session.note_attempt(channel, seq, None)?;
        session.commit()?;

        // A server that drips its answers would get round a limit on each read, so the whole is timed.
        let (settings, (sender, receiver)) = (settings.clone(), mpsc::channel());
        _ = thread::Builder::new().spawn(move || sender.send(settings.send(channel, &record, approved_at)));
        let sent = receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| Err("no answer in 3 s".into()));
        let session = ledger.write()?;
        session.note_attempt(channel, seq, Some(sent.is_ok()))?;
        match sent {
            Ok(()) => self.delivered += 1,
            Err(why) => self.fail(format!("{channel}: {why}")),
        }
        session.commit()
    }

    fn fail(&mut self, why: String) {
        self.failed += 1;
        if self.errors.len() < 10 && !self.errors.contains(&why) {
            self.errors.push(why);
        }
    }
}
