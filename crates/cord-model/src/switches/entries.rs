//! The switches that are set on a machine or a construct.

use std::collections::BTreeMap;

use super::{Group, Switch, SwitchValue};
use crate::Span;

/// The switches that are set. Each switch also has a typed accessor, such as
/// [`Switches::state_bound`], which falls back to its default.
#[derive(Clone, Debug, Default)]
pub struct Switches {
    entries: BTreeMap<Switch, SwitchEntry>,
}

#[derive(Clone, Debug)]
pub struct SwitchEntry {
    pub value: SwitchValue,
    /// For [`Origin::CommandLine`], the machine or construct that the switch applies to.
    pub span: Span,
    pub origin: Origin,
}

/// Where a switch is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Config,
    Machine,
    Construct,
    CommandLine,
}

impl Switches {
    /// Sets `switch`, and returns the entry that this replaces.
    pub fn insert(&mut self, switch: Switch, entry: SwitchEntry) -> Option<SwitchEntry> {
        self.entries.insert(switch, entry)
    }

    /// Sets every switch that `overrides` sets.
    pub fn override_with(&mut self, overrides: &Switches) {
        self.entries.extend(overrides.iter().map(|(switch, entry)| (switch, entry.clone())));
    }

    /// Returns the switches of one group.
    pub fn select_group(&self, group: Group) -> Switches {
        let selected = self.iter().filter(|(switch, _)| switch.group() == group);
        selected.map(|(switch, entry)| (switch, entry.clone())).collect()
    }

    pub fn get(&self, switch: Switch) -> Option<&SwitchEntry> {
        self.entries.get(&switch)
    }

    pub fn is_set(&self, switch: Switch) -> bool {
        self.entries.contains_key(&switch)
    }

    pub fn get_span(&self, switch: Switch) -> Option<Span> {
        self.get(switch).map(|entry| entry.span)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Switch, &SwitchEntry)> {
        self.entries.iter().map(|(&switch, entry)| (switch, entry))
    }
}

impl FromIterator<(Switch, SwitchEntry)> for Switches {
    fn from_iter<I: IntoIterator<Item = (Switch, SwitchEntry)>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect() }
    }
}
