//! One chat's SQLite file: opening it, its format versions, and its transactions.
//!
//! A commit survives the death of the process at once. It survives a power cut after the next
//! [`Store::flush`], which the outbox calls within a second.

mod messages;
mod profile;
#[cfg(test)]
mod tests;

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use chatpipe_schema::control::{Failure, FailureKind};
use rusqlite::{Connection, ErrorCode, OpenFlags, Params};

pub(crate) use messages::{Place, Receipt, Row};
pub(crate) use profile::{Pin, Profile};

/// Entry `n` takes a store from format `n` to format `n + 1`. Released entries never change.
const MIGRATIONS: &[&str] = &[include_str!("v1.sql")];

/// Why the store could not be read or written.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("it has format {0}, which is newer than this chatpipe")]
    Newer(usize),
    #[error("it is corrupt ({0})")]
    Corrupt(String),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Corrupt(format!("bad JSON at column {}", error.column()))
    }
}

impl StoreError {
    /// The error for the user, about the store at `path`.
    pub fn failure(&self, path: &Path) -> Failure {
        let code = match self {
            Self::Sqlite(error) => error.sqlite_error_code(),
            _ => None,
        };
        let hint = match (self, code) {
            (Self::Newer(_), _) => "Upgrade chatpipe. The file was left as it is.",
            (Self::Corrupt(_), _)
            | (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => {
                "Move the file away to start afresh. It was left as it is, so that `sqlite3 FILE \
                 .recover` can rescue its messages."
            }
            (_, Some(ErrorCode::DatabaseBusy)) => "Close the program that has the file open.",
            _ => "Free some disk space and check the folder's permissions. Nothing was lost.",
        };
        let message = format!("cannot use the store {}: {self}", path.display());
        Failure::new(FailureKind::Store, message, hint)
    }
}

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// An open store. Writes join one transaction until [`Store::commit`].
pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    /// Opens or creates the store at `path`. A corrupt or newer one is not written to.
    pub fn open(path: &Path) -> Result<Self> {
        // SQLite would create the file readable by all. Its log copies the file's permissions.
        crate::system::private_file().create(true).append(true).open(path)?;
        Self::prepare(Connection::open(path)?, path, MIGRATIONS)
    }

    /// Opens an existing store for a look, or fails at once if its owner has it open.
    pub fn peek(path: &Path) -> Result<Self> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(Duration::ZERO)?;
        Self::prepare(connection, path, MIGRATIONS)
    }

    /// A store that lives in memory.
    #[cfg(test)]
    pub fn in_memory() -> Self {
        let connection = Connection::open_in_memory().unwrap();
        Self::prepare(connection, Path::new("memory"), MIGRATIONS).unwrap()
    }

    /// Makes every write fail, as on a full disk, or work again.
    #[cfg(test)]
    pub fn set_failing(&self, failing: bool) {
        self.connection.pragma_update(None, "query_only", failing).unwrap();
    }

    fn prepare(connection: Connection, path: &Path, migrations: &[&str]) -> Result<Self> {
        // The chat's lock makes us the only user, which saves a system call or two per commit.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -256;")?;
        let store = Self { connection, path: path.to_owned() };
        let format = store.format()?;
        let pending = migrations.get(format..).ok_or(StoreError::Newer(format))?;
        let health: String =
            store.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if health != "ok" {
            return Err(StoreError::Corrupt(crate::text::one_line(&health)));
        }
        store.connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;",
        )?;
        if !pending.is_empty() {
            let (steps, format) = (pending.join("\n"), migrations.len());
            let script = format!("BEGIN; {steps} PRAGMA user_version = {format}; COMMIT;");
            store.connection.execute_batch(&script)?;
        }
        Ok(store)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Commits the writes since the last commit, and says whether there were any.
    pub fn commit(&self) -> Result<bool> {
        let wrote = !self.connection.is_autocommit();
        if wrote {
            self.connection.prepare_cached("COMMIT")?.execute([])?;
        }
        Ok(wrote)
    }

    /// Undoes the writes since the last commit. After some errors SQLite has already done so.
    pub fn roll_back(&self) -> Result<()> {
        if !self.connection.is_autocommit() {
            self.connection.execute_batch("ROLLBACK")?;
        }
        Ok(())
    }

    /// Puts every commit on the disk, and empties the log that still holds erased text.
    pub fn flush(&self) -> Result<()> {
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        // The first write to an empty log waits for the disk. Let it be this one, not a message.
        Ok(self.connection.pragma_update(None, "user_version", self.format()? as i64)?)
    }

    fn format(&self) -> Result<usize> {
        let format: u32 = self.connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        Ok(format as usize)
    }

    fn write(&self, sql: &str, params: impl Params) -> Result<()> {
        if self.connection.is_autocommit() {
            self.connection.prepare_cached("BEGIN")?.execute([])?;
        }
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}
