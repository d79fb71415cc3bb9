//! Opening the file, and transactions on it. A file that is not ours, or is damaged, is never written.
#![expect(
    clippy::disallowed_methods,
    reason = "its database: makes the file, and keeps it private"
)]

use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::unistd::{AccessFlags, access};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_LOG;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::error::Fault;
use crate::{Error, owner};

/// "TOPR".
const APPLICATION_ID: i64 = 0x544f_5052;

/// Entry `n` takes the format from version `n` to the next.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
const VERSION: i64 = MIGRATIONS.len() as i64;

/// How long another process's write is waited for.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// A file up to this size is checked whole when it is opened.
const CHECKED_BYTES: u64 = 1 << 20;

/// SQLite's smallest page. It would take a file of one byte for an empty one.
const MIN_BYTES: u64 = 512;

/// The database. Clones share one connection.
#[derive(Clone, Debug)]
pub struct Store(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    path: PathBuf,
    connection: Mutex<Connection>,
    notice: Option<String>,
}

/// What a write has to outlast.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outlasts {
    /// The death of the process.
    Kill,
    /// The machine's too, and so do all writes before it.
    PowerLoss,
}

/// `path` with `suffix` at the end of its name.
pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Store {
    /// Opens the database at `path`. If there is none it is made, for this user alone.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let opened = create(path).map_err(Fault::from).and_then(|()| Self::connect(path));
        opened.map_err(|fault| fault.in_file(path))
    }

    /// The same, but if there is none this is an empty one in memory.
    pub fn open_or_empty(path: &Path) -> Result<Self, Error> {
        let empty = || {
            let mut connection = Connection::open_in_memory()?;
            migrate(&mut connection)?;
            let (path, connection) = (path.to_owned(), connection.into());
            Ok(Self(Arc::new(Inner { path, connection, notice: None })))
        };
        let is_missing = fs::metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound);
        if is_missing { empty() } else { Self::connect(path) }.map_err(|fault| fault.in_file(path))
    }

    /// The files of the database at `path`, whether they exist or not.
    pub fn files(path: &Path) -> Vec<PathBuf> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let others =
            ["-wal", "-shm", "-journal", owner::SUFFIX].map(|suffix| beside(&real, suffix));
        [path.to_owned()].into_iter().chain(others).collect()
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Whether it is a file, and no stand-in for a missing one.
    pub fn exists(&self) -> bool {
        self.path().exists()
    }

    /// What the user should know about the state in which the file was found.
    pub fn notice(&self) -> Option<&str> {
        self.0.notice.as_deref()
    }

    fn connect(given: &Path) -> Result<Self, Fault> {
        // Every spelling has to lead to the same lock file.
        let path = given.canonicalize()?;
        let (file, log) = (fs::metadata(&path)?, beside(&path, "-wal"));
        if !file.is_file() || (1..MIN_BYTES).contains(&file.len()) {
            return Err(Error::Foreign(given.to_owned()).into());
        }
        let had_log = log.exists();
        let is_writable = |path: &Path| access(path, AccessFlags::W_OK).is_ok();
        if !had_log && !path.ancestors().take(2).all(is_writable) {
            return Self::archived(path, given);
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(&path, flags)?;
        connection.set_db_config(KEEP_LOG, had_log)?;
        connection.busy_timeout(MAX_WAIT)?;
        connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA synchronous = NORMAL")?;
        let version = version(&connection, given)?;
        if version > 0 && file.len() <= CHECKED_BYTES {
            check(&connection, "quick_check")?;
        }
        if file.permissions().mode() & 0o077 != 0 {
            for file in Self::files(&path) {
                _ = fs::set_permissions(file, Permissions::from_mode(0o600));
            }
        }
        use_log(&connection)?;
        if version < VERSION {
            migrate(&mut connection)?;
        }
        let notice = (had_log && is_torn(&mut connection, &log)?).then(|| {
            format!(
                "The write-ahead log of {} is torn, as after a crash. What was committed before \
                 the tear is kept.",
                given.display()
            )
        });
        connection.set_db_config(KEEP_LOG, false)?;
        Ok(Self(Arc::new(Inner { path, connection: connection.into(), notice })))
    }

    /// One that can only be read. SQLite would otherwise want to make files beside it.
    fn archived(path: PathBuf, given: &Path) -> Result<Self, Fault> {
        let escaped = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}"));
        let uri = format!("file:{}?immutable=1", escaped.collect::<String>());
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(uri, flags)?;
        version(&connection, given)?;
        Ok(Self(Arc::new(Inner { path, connection: connection.into(), notice: None })))
    }

    /// Runs `work` on one snapshot.
    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        self.with(|connection| work(&*connection.transaction()?))
    }

    /// Runs `work` as one transaction.
    pub(crate) fn write<T>(
        &self,
        outlasts: Outlasts,
        work: impl FnOnce(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        self.with(|connection| {
            connection.execute_batch(match outlasts {
                Outlasts::Kill => "PRAGMA synchronous = NORMAL",
                Outlasts::PowerLoss => "PRAGMA synchronous = FULL",
            })?;
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let done = work(&transaction)?;
            transaction.commit()?;
            Ok(done)
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, Fault>) -> Result<T, Error> {
        let mut connection = self.0.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let done = work(&mut connection).map_err(|fault| fault.in_file(self.path()));
        if let Err(Error::Damaged { .. }) = done {
            _ = connection.set_db_config(KEEP_LOG, true);
        }
        done
    }
}

/// An existing file is not opened here: closing it would drop SQLite's locks on it.
fn create(path: &Path) -> io::Result<()> {
    let new = || OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
    let created = new().or_else(|error| match path.parent() {
        Some(folder) if error.kind() == ErrorKind::NotFound => {
            DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| new())
        }
        _ => Err(error),
    });
    match created {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// The format version; 0 for an empty file.
fn version(connection: &Connection, path: &Path) -> Result<i64, Fault> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i64, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version @ 1..=VERSION, _) => Ok(version),
        (APPLICATION_ID, version @ 1.., _) => {
            Err(Error::Newer { path: path.to_owned(), version }.into())
        }
        _ => Err(Error::Foreign(path.to_owned()).into()),
    }
}

/// Runs one of SQLite's own checks of the whole file.
pub(crate) fn check(connection: &Connection, which: &str) -> Result<(), Fault> {
    let found: String = connection.pragma_query_value(None, which, |row| row.get(0))?;
    match found.lines().next_back() {
        Some("ok") => Ok(()),
        fault => Err(Fault::Damage(fault.unwrap_or_default().to_owned())),
    }
}

/// Turns on the write-ahead log. SQLite does not wait for that by itself when two processes make one
/// database at once.
fn use_log(connection: &Connection) -> rusqlite::Result<()> {
    let deadline = Instant::now() + MAX_WAIT;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            done => return done,
        }
    }
}

fn migrate(connection: &mut Connection) -> Result<(), Fault> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have come first.
    let done = version(&transaction, Path::new(transaction.path().unwrap_or_default()))?;
    MIGRATIONS.iter().skip(done as usize).try_for_each(|step| transaction.execute_batch(step))?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", VERSION)?;
    Ok(transaction.commit()?)
}

/// Whether the log ends within a frame while nobody writes to it.
fn is_torn(connection: &mut Connection, log: &Path) -> Result<bool, Fault> {
    const HEADER: i64 = 32;
    const FRAME_HEADER: i64 = 24;
    let page: i64 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
    let is_ragged = || {
        let length = fs::metadata(log).map_or(0, |log| log.len().cast_signed());
        length > 0 && (length - HEADER) % (FRAME_HEADER + page) != 0
    };
    if !is_ragged() {
        return Ok(false);
    }
    let _no_writer = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    Ok(is_ragged())
}
