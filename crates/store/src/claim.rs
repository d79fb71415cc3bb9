//! Becoming a run's one owner.

use std::time::{Duration, Instant};

use rusqlite::{Connection, params};

use crate::database::Outlasts;
use crate::error::Fault;
use crate::owner::{self, Locks};
use crate::{Concealer, Error, Journal, NewRun, Run, Slot, State, Store, runs};

/// How long an owner gets to finish dying.
const MAX_WAIT: Duration = Duration::from_millis(300);

/// A run that no other process can take while this lasts.
#[derive(Debug)]
pub struct Claim {
    pub(crate) store: Store,
    pub(crate) number: i64,
    pub(crate) run: Run,
    _lock: Locks,
}

impl Claim {
    /// The run as it was when it was taken.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The right to add to it. All that is stored goes through `concealer`.
    pub fn journal(self, concealer: Concealer) -> Journal {
        Journal::new(self, concealer)
    }
}

impl Store {
    /// Adds a run. All that it stores goes through `concealer`.
    pub fn start(&self, run: &NewRun<'_>, concealer: Concealer) -> Result<Journal, Error> {
        let claim = self.write(Outlasts::Kill, |connection| {
            let number = runs::insert(connection, run, &concealer)?;
            Slot::Settings.set(connection, number, concealer.json(&run.settings)?)?;
            self.take(connection, number)
        });
        Ok(claim?.journal(concealer))
    }

    /// Takes over a stored run, unless it has an owner.
    pub fn claim(&self, id: &str) -> Result<Claim, Error> {
        let (number, _) = self.read(|connection| runs::find(connection, id, self.path()))?;
        let deadline = Instant::now() + MAX_WAIT;
        loop {
            match self.write(Outlasts::Kill, |connection| self.take(connection, number)) {
                Err(Error::Owned { .. }) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(20));
                }
                claimed => return claimed,
            }
        }
    }

    fn take(&self, connection: &Connection, number: i64) -> Result<Claim, Fault> {
        let (mut run, lock) = (self.run_at(connection, number)?, Locks::open(self.path())?);
        if !lock.take(number)? {
            let owner = "SELECT owner FROM runs WHERE number = ?";
            let owner = connection.query_one(owner, [number], |row| row.get(0))?;
            return Err(Error::Owned { run_id: run.run_id, owner }.into());
        } else if run.state == State::Running {
            // Its owner has died this moment.
            run.state = State::Killed;
        }
        let update = "UPDATE runs SET owner = ? WHERE number = ?";
        connection.execute(update, params![owner::this_process(), number])?;
        Ok(Claim { store: self.clone(), number, run, _lock: lock })
    }
}
