//! Derives the settings of a run from a machine. cordc does this; a generated crate embeds the
//! result.

use std::time::Duration;

use cord_model::Name;
use cord_model::ir::Machine;
use cord_model::switches::{ReplayStrategy, Switch, SwitchValue, Switches, to_count};

use crate::model::known_failure::KnownFailure;
use crate::model::settings::{Settings, WalkSettings};
use crate::model::suite::MachineMetadata;

/// Longer timeouts are clamped to this, so that computing a deadline cannot overflow.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3_600);

impl MachineMetadata {
    pub fn new(machine: &Machine, requirements: Vec<(Name, String)>) -> Self {
        Self { machine: machine.name.to_string(), configs: machine.configs.clone(), requirements }
    }
}

impl Settings {
    /// Fails if `KnownFailures` is malformed.
    pub fn from_machine(machine: &Machine) -> Result<Self, String> {
        let mut settings = Self::from_switches(&machine.switches)?;
        for declared in &machine.context.actions {
            let timeout = declared.timeout.map(|timeout| (declared.action, to_duration(timeout)));
            settings.action_timeouts.extend(timeout);
            let action_count = settings.foreign_actions.len().max(declared.action.index() + 1);
            settings.foreign_actions.resize(action_count, true);
            settings.foreign_actions[declared.action] = false;
        }
        Ok(settings)
    }

    /// Fails if `KnownFailures` is malformed.
    pub fn from_switches(switches: &Switches) -> Result<Self, String> {
        let entries = KnownFailure::parse_list(switches.known_failures().unwrap_or_default())?;
        Ok(create_settings(switches, entries))
    }
}

impl Default for Settings {
    fn default() -> Self {
        create_settings(&Switches::default(), Vec::new())
    }
}

fn create_settings(switches: &Switches, known_failures: Vec<KnownFailure>) -> Settings {
    let quiescence = to_duration(switches.quiescence_timeout());
    Settings {
        quiescence_timeout: quiescence,
        setup_timeout: quiescence,
        proceed_timeout: to_duration(switches.proceed_control_timeout()),
        action_timeouts: Vec::new(),
        max_event_timeout: Duration::MAX,
        drain_after_inputs: Vec::new(),
        time_unit: to_duration(switches.time_unit()),
        time_resolution: 1,
        foreign_actions: Vec::new(),
        max_test_steps: to_count(switches.max_test_steps()),
        allow_ending_at_events: switches.allow_ending_at_event_states(),
        checks_sequence_end: false,
        leftover_events: switches.leftover_events(),
        reruns: to_count(switches.reruns()),
        serial: switches.is_serial(),
        dynamic: switches.generate_dynamic_test(),
        seed: switches.is_set(Switch::RandomSeed).then(|| switches.random_seed()),
        shrink_timeout: to_duration(switches.shrink_timeout()),
        known_failures,
        allow_background_panics: switches.allow_background_panics(),
        exact_replay: switches.on_the_fly_replay_strategy() == ReplayStrategy::Exact,
        walks: create_walk_settings(switches),
    }
}

fn create_walk_settings(switches: &Switches) -> WalkSettings {
    let count_entry = switches.get(Switch::OnTheFlyMaximumExperimentCount);
    let inconclusive_error = switches.on_the_fly_experiment_inconclusive_exception();
    WalkSettings {
        count: to_count(switches.on_the_fly_maximum_experiment_count()),
        is_count_explicit: count_entry.is_some_and(|entry| entry.value != SwitchValue::None),
        timeout: switches.on_the_fly_timeout().map(to_duration),
        grace_period: switches.on_the_fly_grace_period().map(to_count),
        depth: switches.path_depth_bound().map(to_count),
        minimum_depth: switches.on_the_fly_minimum_path_depth().map_or(0, to_count),
        random_accept: to_count(switches.on_the_fly_random_accept()),
        allow_ending_at_events: switches.on_the_fly_allow_ending_at_event_states(),
        minimum_requirements: switches.on_the_fly_minimum_requirement_count().map(to_count),
        saved_traces: switches.on_the_fly_save_experiment_trace(),
        save_state: switches.on_the_fly_save_state(),
        inconclusive_error: inconclusive_error.filter(|text| !text.is_empty()).map(String::from),
    }
}

fn to_duration(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds).min(MAX_TIMEOUT)
}
