//! Decides whether an event is due although inputs are enabled too, and since when.
//!
//! Such an event is optional if the test can reach an accepting state without it, for example by a
//! call that cancels it, or if the model gives it a deadline that further waits will reach.
//! Otherwise it is due, and the calls that follow do not restart its timeout.

use std::time::Duration;

use cord_model::{ActionKind, Label};

use crate::oracle::conformance::Oracle;
use crate::oracle::log::{Log, LogItem};

impl Oracle<'_> {
    /// The shortest timeout for which some event has been due at the time `now`.
    pub fn find_exceeded_timeout(&self, log: &Log, now: Duration) -> Option<Duration> {
        let get_timeout = |event: &Label| self.settings.get_event_timeout(event.action);
        let mut timeouts: Vec<_> =
            self.list_enabled_events().into_iter().map(get_timeout).collect();
        timeouts.sort_unstable();
        timeouts.dedup();
        timeouts.into_iter().find(|&timeout| {
            let start = now.checked_sub(timeout).filter(|start| *start >= log.started_at);
            start.is_some_and(|start| {
                let is_overdue = |event: &Label| get_timeout(event) <= timeout;
                self.has_due_event(log, log.find_first_entry_after(start), &is_overdue)
            })
        })
    }

    /// Whether an event that passes `filter` has been due since the entry `first_entry`.
    pub fn has_due_event(
        &self,
        log: &Log,
        first_entry: usize,
        filter: &dyn Fn(&Label) -> bool,
    ) -> bool {
        let model = self.tracker.model;
        let entries = log.entries.get(first_entry..).unwrap_or_default();
        let list_states =
            || log.states.iter().copied().chain(entries.iter().rev().map(|entry| entry.from));
        if list_states().any(|state| model.get_flags(state).accepting) {
            return false;
        }
        let is_pending = |is_match: &dyn Fn(&Label) -> bool| {
            let is_enabled = |state| {
                let steps = self.tracker.list_steps(state, ActionKind::Event);
                steps.iter().any(|step| is_match(model.label(step.label)))
            };
            let mut labels = entries.iter().filter_map(|entry| entry.label);
            !labels.any(|label| is_match(model.label(label))) && list_states().all(is_enabled)
        };
        // Calls may change the arguments that an event will have, so its action is tracked too.
        let (mut pending_events, mut pending_actions) = (Vec::new(), Vec::new());
        for event in self.list_enabled_events().into_iter().filter(|event| filter(event)) {
            if pending_actions.contains(&event.action) {
                continue;
            }
            if is_pending(&|label| label.action == event.action) {
                pending_actions.push(event.action);
            } else if is_pending(&|label| label.has_same_input(event)) {
                pending_events.push(event);
            }
        }
        let is_awaited = |label: &Label| {
            pending_actions.contains(&label.action)
                || pending_events.iter().any(|event| event.has_same_input(label))
        };
        // The states between follow from the first with no awaited event, so they need one too.
        let first_state = entries.first().map(|entry| entry.from);
        first_state.iter().chain(&log.states).all(|&state| model.requires_event(state, &is_awaited))
    }
}

impl Log {
    /// The index of the first entry that was observed after `time`.
    fn find_first_entry_after(&self, time: Duration) -> usize {
        let is_early = |item| match item {
            LogItem::Input(index) => self.inputs[index].returned_at <= time,
            LogItem::Event(index) => self.events[index].arrived_at <= time,
        };
        // An event may have been queued for long, so only the inputs are sorted by time.
        let mut items = self.entries.iter().map(|entry| entry.item);
        let last_early_input =
            items.rposition(|item| matches!(item, LogItem::Input(_)) && is_early(item));
        let start = last_early_input.map_or(0, |index| index + 1);
        start + self.entries[start..].iter().take_while(|entry| is_early(entry.item)).count()
    }
}
