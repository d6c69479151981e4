//! Uses every name that the manual of version 0.1.0 shows.

use crate::generated::*;

pub struct System {
    events: Events,
    weights: BTreeMap<Side, i32>,
}

impl Adapter for System {
    fn start(events: Events, test: &TestInfo) -> AdapterResult<Self> {
        std::fs::write(test.temp_dir().join(test.id().to_string()), test.name())?;
        let _: Option<(BTreeSet<i32>, &dyn Future<Output = ()>)> = None;
        Ok(Self { events, weights: BTreeMap::new() })
    }

    fn wait(&mut self, _: Duration) {
        self.events.fail(AdapterError::inconclusive("the model has no waits"));
    }

    fn settled(&mut self) -> bool {
        true
    }
}

impl Actions for System {
    fn add(&mut self, side: Side) -> AdapterResult<BTreeMap<Side, i32>> {
        if std::env::var_os("PLANTED_BUG").is_some() {
            return Err(AdapterError::failed("planted bug"));
        }
        if self.weights.insert(side, 1).is_some() {
            return Err(AdapterError::refused());
        }
        if self.weights.len() == 2 {
            self.events.filled();
        }
        Ok(self.weights.clone())
    }
}
