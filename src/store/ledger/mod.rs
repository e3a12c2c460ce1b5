//! A gate's ledger: one SQLite database, changed only in durable transactions.

mod copy;
mod history;
mod outbox;
mod records;

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use copy::{CopyOfTrust, EntryCache, RESTORE_LOG};
pub use outbox::{Channel, Claim};
pub use records::{LedgerEnd, Rows};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row, Transaction, TransactionBehavior};

use super::{files, platform};
use crate::json::Hash;
use crate::time::Time;
use crate::{Error, ErrorKind, Result};

const FILE: &str = "ledger.sqlite";
/// Holds the number of a record that is known to have been committed.
const HIGH_WATER: &str = "last-record";
const VERSION: i64 = 1;
/// How many milliseconds to wait for another process.
const PATIENCE: i32 = 10_000;

pub struct Ledger {
    connection: Connection,
    place: Place,
}

struct Place {
    gate: String,
    path: PathBuf,
    identity: (u64, u64),
}

/// One transaction. Nothing in it happens unless it is committed.
pub struct Session<'l> {
    transaction: Transaction<'l>,
    place: &'l Place,
    pub tip: Tip,
    counting: RefCell<history::Counting>,
}

/// See `schema.sql`.
#[derive(Clone, Debug)]
pub struct Tip {
    pub seq: u64,
    pub link: Option<Hash>,
    pub hash: Option<Hash>,
    pub approved_at: Time,
    pub root: Option<Hash>,
    pub head: Option<Hash>,
    pub line: usize,
    pub gate: String,
    pub fingerprint: String,
}

impl Ledger {
    pub const REPLACE_GATE: &str = "a gate is never restored from a backup, which could spend an approval twice: \
                                    run `countersign gate new`, then `countersign propose gate FILE --lost`";

    pub(super) fn create(folder: &Path) -> Result<()> {
        let path = folder.join(FILE);
        files::write_private(&path, "")?;
        let script = format!(
            "PRAGMA page_size = 8192; BEGIN; {} PRAGMA user_version = {VERSION}; COMMIT; PRAGMA journal_mode = WAL;",
            include_str!("schema.sql")
        );
        Connection::open(&path).and_then(|connection| connection.execute_batch(&script)).map_err(failed(&path))
    }

    pub(super) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let lost = |what: &str| {
            Error::unusable(format!("the gate's ledger is {what}")).at(path.display()).with_help(Self::REPLACE_GATE)
        };
        let metadata = match fs::metadata(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Err(lost("gone")),
            other => other.map_err(files::failed(&path))?,
        };
        let connect = || {
            let mut connection = Connection::open_with_flags(
                &path,
                OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
            )?;
            // SQLite's own handler backs off to long sleeps, and a busy stream would starve everyone else.
            connection.busy_handler(Some(|tries| {
                std::thread::sleep(Duration::from_millis(1));
                tries < PATIENCE
            }))?;
            connection.set_prepared_statement_cache_capacity(32);
            let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            Ok((connection, version))
        };
        match connect().map_err(failed(&path))? {
            (connection, VERSION) => {
                let settings = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 1500";
                connection.execute_batch(settings).map_err(failed(&path))?;
                let gate = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
                Ok(Self { connection, place: Place { gate, path, identity: platform::identity(&metadata) } })
            }
            (_, 0) => Err(lost("empty: it has been truncated")),
            (_, other) => {
                Err(Error::new(ErrorKind::Upgrade, format!("this release can't read a ledger of version {other}"))
                    .at(path.display())
                    .with_help("upgrade countersign"))
            }
        }
    }

    /// The id of the gate whose ledger this is.
    pub fn gate(&self) -> &str {
        &self.place.gate
    }

    /// A steady view, which holds nobody up.
    pub fn read(&mut self) -> Result<Session<'_>> {
        self.begin(TransactionBehavior::Deferred)
    }

    /// Waits until no other process is writing, and keeps them all waiting.
    pub fn write(&mut self) -> Result<Session<'_>> {
        let session = self.begin(TransactionBehavior::Immediate)?;
        session.place.check_intact(session.tip.seq)?;
        Ok(session)
    }

    fn begin(&mut self, behavior: TransactionBehavior) -> Result<Session<'_>> {
        let place = &self.place;
        let transaction = self.connection.transaction_with_behavior(behavior).map_err(failed(&place.path))?;
        let tip = transaction.prepare_cached("SELECT * FROM tip").and_then(|mut it| it.query_row([], Tip::from_row));
        Ok(Session { tip: tip.map_err(failed(&place.path))?, transaction, place, counting: RefCell::default() })
    }
}

impl Session<'_> {
    /// The clock's time, but never earlier than the last approval's.
    pub fn now(&self) -> Time {
        super::now().max(self.tip.approved_at)
    }

    /// Once this returns, all of the session is on the disk.
    pub fn commit(self) -> Result<()> {
        self.save_counts()?;
        let Tip { seq, link, hash, approved_at, root, head, line, gate, fingerprint } = &self.tip;
        let text = |hash: &Option<Hash>| hash.map(|hash| hash.to_string());
        self.run(
            "UPDATE tip SET (seq, link, hash, approved_at, root, head, line, gate, fingerprint) = (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*seq as i64, text(link), text(hash), approved_at.0, text(root), text(head), *line as i64, gate, fingerprint),
        )?;
        self.transaction.commit().map_err(failed(&self.place.path))?;
        // Only a lower bound, so neither a lost write nor a late one matters.
        let note =
            File::options().write(true).create(true).truncate(false).open(self.place.path.with_file_name(HIGH_WATER));
        _ = note.and_then(|mut file| file.write_all(format!("{seq:020}").as_bytes()));
        Ok(())
    }

    fn run(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.transaction.prepare_cached(sql).and_then(|mut it| it.execute(parameters)).map_err(failed(&self.place.path))
    }

    fn one<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let found = self.transaction.prepare_cached(sql).and_then(|mut it| it.query_row(parameters, read));
        found.optional().map_err(failed(&self.place.path))
    }

    fn all<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let found = self.transaction.prepare_cached(sql).and_then(|mut it| it.query_map(parameters, read)?.collect());
        found.map_err(failed(&self.place.path))
    }

    /// Shows each row's first column to `visit` until it returns `false`.
    fn each(
        &self,
        sql: &str,
        parameters: impl Params,
        mut visit: impl FnMut(&Row<'_>, &[u8]) -> Result<bool>,
    ) -> Result<()> {
        let failed = failed(&self.place.path);
        let mut statement = self.transaction.prepare_cached(sql).map_err(&failed)?;
        let mut rows = statement.query(parameters).map_err(&failed)?;
        while let Some(row) = rows.next().map_err(&failed)? {
            if !visit(row, row.get_ref(0).map_err(&failed)?.as_bytes().unwrap_or_default())? {
                break;
            }
        }
        Ok(())
    }
}

impl Tip {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let hash = |column: usize| row.get(column).map(|text: Option<String>| text.and_then(|text| text.parse().ok()));
        Ok(Self {
            seq: row.get::<_, i64>(0)? as u64,
            link: hash(1)?,
            hash: hash(2)?,
            approved_at: Time(row.get(3)?),
            root: hash(4)?,
            head: hash(5)?,
            line: row.get::<_, i64>(6)? as usize,
            gate: row.get(7)?,
            fingerprint: row.get(8)?,
        })
    }
}

impl Place {
    /// Notices a ledger that was deleted while open, or put back to an earlier time.
    fn check_intact(&self, seq: u64) -> Result<()> {
        let problem = match self.high_water() {
            made if made > seq => format!("the ledger ends at record {seq}, but this gate has made {made}"),
            _ if fs::metadata(&self.path).is_ok_and(|it| platform::identity(&it) == self.identity) => return Ok(()),
            _ => "the gate's ledger is gone".to_owned(),
        };
        Err(Error::unusable(problem).at(self.path.display()).with_help(Ledger::REPLACE_GATE))
    }

    fn high_water(&self) -> u64 {
        let text = fs::read_to_string(self.path.with_file_name(HIGH_WATER));
        text.ok().and_then(|text| text.parse().ok()).unwrap_or(0)
    }
}

fn failed(path: &Path) -> impl Fn(rusqlite::Error) -> Error {
    move |error| {
        let help = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                "close the program that holds it, and try again"
            }
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                "check the disk and free some space, then try again"
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                "run this as the gate's user, and check that the folder is writable"
            }
            _ => Ledger::REPLACE_GATE,
        };
        Error::unusable(format!("the ledger can't be used: {error}")).at(path.display()).with_help(help)
    }
}
