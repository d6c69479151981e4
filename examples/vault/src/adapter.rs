//! Connects the tests of `vault.cord` to a vault.

mod vault;

use self::vault::{Answer, Vault};
use crate::generated::*;

const CODE: u32 = 4711;

pub struct System {
    vault: Vault,
}

impl Adapter for System {
    fn start(events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let vault = Vault::new(CODE, move || events.alarm());
        Ok(Self { vault })
    }

    // The alarm sounds before a call returns, so no test needs to wait for it.
    fn settled(&mut self) -> bool {
        true
    }
}

impl Actions for System {
    fn enter(&mut self, right: bool) -> AdapterResult<Reply> {
        Ok(match self.vault.enter(if right { CODE } else { 0 }) {
            Answer::Opened => Reply::Opened,
            Answer::Denied => Reply::Denied,
            Answer::Ignored => Reply::Ignored,
        })
    }

    fn close(&mut self) -> AdapterResult<()> {
        self.vault.close();
        Ok(())
    }

    fn unblock(&mut self) -> AdapterResult<()> {
        self.vault.unblock();
        Ok(())
    }
}
