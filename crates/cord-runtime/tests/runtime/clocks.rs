//! Walks on a virtual clock. `fault_injection` has the tests of real clocks.

use std::time::Duration;

use cord_model::*;
use cord_runtime::*;

use crate::support::{judge_test, parse_graph};

/// Raises `E` whenever it has had no call for its time-out, on a virtual clock.
struct IdleTimer {
    timeout: Duration,
    idle: Duration,
    events: EventSender,
}

impl System for IdleTimer {
    fn call(&mut self, _: ActionId, _: &[Value]) -> AdapterResult<Answer> {
        self.idle = Duration::ZERO;
        Ok(Value::Int(0).into())
    }

    fn wait(&mut self, duration: Duration) -> AdapterResult<()> {
        self.idle += duration;
        if self.idle >= self.timeout {
            self.idle -= self.timeout;
            self.events.raise(ActionId(3), vec![Value::Int(0)]);
        }
        Ok(())
    }

    fn settled(&mut self) -> bool {
        true
    }
}

#[test]
fn a_walk_on_a_virtual_clock_stops_one_unit_short_of_a_time_out() {
    for (seconds, verdict) in [(29, Verdict::Failed), (30, Verdict::Passed), (31, Verdict::Failed)]
    {
        let model = parse_graph("* A.0/0>0 after.30>1; E.0>0", &mut Vec::new());
        let record = judge_test(model, None, &[("TimeUnit", "1000")], &|_, events| {
            Box::new(IdleTimer {
                timeout: Duration::from_secs(seconds),
                idle: Duration::ZERO,
                events,
            })
        });
        assert_eq!(record.verdict, verdict, "{seconds}: {}", record.text);
    }
}
