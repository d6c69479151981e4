//! Which of the received events a test has consumed.

use std::collections::HashSet;

use cord_model::{Action, Value};

use crate::oracle::log::ObservedEvent;

/// A set of indexes into [`Log::events`](crate::Log::events).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ConsumedEvents {
    /// Every smaller index is in the set.
    prefix_length: usize,
    /// The indexes that were consumed out of order, sorted.
    out_of_order: Vec<usize>,
}

impl ConsumedEvents {
    pub fn count(&self) -> usize {
        self.prefix_length + self.out_of_order.len()
    }

    pub fn get_first_unconsumed(&self) -> usize {
        self.prefix_length
    }

    pub fn contains(&self, event_index: usize) -> bool {
        event_index < self.prefix_length || self.out_of_order.contains(&event_index)
    }

    pub fn insert(&mut self, event_index: usize) {
        let position = self.out_of_order.partition_point(|other| *other < event_index);
        self.out_of_order.insert(position, event_index);
        while self.out_of_order.first() == Some(&self.prefix_length) {
            self.out_of_order.remove(0);
            self.prefix_length += 1;
        }
    }

    /// The events that may be consumed next: the first unconsumed one of each stream.
    pub fn list_stream_heads(&self, actions: &[Action], events: &[ObservedEvent]) -> Vec<usize> {
        let has_streams = actions.iter().any(|action| action.ordered_by.is_some());
        let unconsumed = (self.prefix_length..events.len()).filter(|index| !self.contains(*index));
        if !has_streams {
            return unconsumed.take(1).collect();
        }
        let mut streams = HashSet::new();
        unconsumed.filter(|&index| streams.insert(events[index].get_stream(actions))).collect()
    }
}

impl ObservedEvent {
    /// Events keep their order only within a stream. Those with no `ordered by` share one.
    pub(crate) fn get_stream(&self, actions: &[Action]) -> Option<&Value> {
        self.arguments.get(actions[self.action.0 as usize].ordered_by?)
    }
}
