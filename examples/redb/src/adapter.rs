//! Connects the tests of `redb.cord` to a redb database in memory.

use redb::backends::InMemoryBackend;
use redb::{Database, ReadableDatabase, Savepoint, SavepointError};
use redb::{TableDefinition, WriteTransaction as Transaction};

use crate::generated::*;

const TABLE: TableDefinition<&str, i32> = TableDefinition::new("table");
const KEY: &str = "key";

pub struct System {
    database: Database,
}

impl Adapter for System {
    fn start(_events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let database = Database::builder().create_with_backend(InMemoryBackend::new())?;
        let transaction = database.begin_write()?;
        transaction.open_table(TABLE)?;
        transaction.commit()?;
        Ok(Self { database })
    }
}

impl Actions for System {
    type Transaction = Transaction;
    type Savepoint = Savepoint;

    fn begin_write(&mut self) -> AdapterResult<Transaction> {
        Ok(self.database.begin_write()?)
    }

    fn read(&mut self) -> AdapterResult<Option<i32>> {
        let table = self.database.begin_read()?.open_table(TABLE)?;
        Ok(table.get(KEY)?.map(|found| found.value()))
    }

    fn insert(&mut self, this: &mut Transaction, value: i32) -> AdapterResult<Option<i32>> {
        let mut table = this.open_table(TABLE)?;
        Ok(table.insert(KEY, value)?.map(|old| old.value()))
    }

    fn remove(&mut self, this: &mut Transaction) -> AdapterResult<Option<i32>> {
        Ok(this.open_table(TABLE)?.remove(KEY)?.map(|old| old.value()))
    }

    fn ephemeral_savepoint(&mut self, this: &mut Transaction) -> AdapterResult<Option<Savepoint>> {
        if_valid(this.ephemeral_savepoint())
    }

    fn restore_savepoint(
        &mut self,
        this: &mut Transaction,
        savepoint: &mut Savepoint,
    ) -> AdapterResult<bool> {
        Ok(if_valid(this.restore_savepoint(savepoint))?.is_some())
    }

    fn commit(&mut self, transaction: Transaction) -> AdapterResult<()> {
        Ok(transaction.commit()?)
    }

    fn abort(&mut self, transaction: Transaction) -> AdapterResult<()> {
        Ok(transaction.abort()?)
    }
}

/// The model expects `InvalidSavepoint`. Any other error fails the test.
fn if_valid<T>(result: Result<T, SavepointError>) -> AdapterResult<Option<T>> {
    match result {
        Err(SavepointError::InvalidSavepoint) => Ok(None),
        other => Ok(Some(other?)),
    }
}
