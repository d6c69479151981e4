//! The switches and environment variables that govern a run.

use std::env;
use std::time::Duration;

use cord_model::switches::{LeftoverEvents, SavedTraces};
use cord_model::{Action, ActionId, ActionKind, Label};

use crate::model::known_failure::KnownFailure;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub quiescence_timeout: Duration,
    /// The timeout for start and cleanup. It equals `quiescence_timeout`, but shrinking does not
    /// reduce it.
    pub setup_timeout: Duration,
    pub proceed_timeout: Duration,
    /// Overrides `quiescence_timeout` for the actions that are declared with `within`.
    pub action_timeouts: Vec<(ActionId, Duration)>,
    /// An upper bound on every wait for an event. It is lowered during shrinking.
    pub max_event_timeout: Duration,
    /// After the inputs with these indexes, a rerun waits until no event is in transit.
    pub drain_after_inputs: Vec<usize>,
    pub time_unit: Duration,
    /// Every wait and time-out is a multiple of this many units.
    pub time_resolution: u64,
    /// Indexed by action, or empty: whether only other machines of the same scripts use the action.
    pub foreign_actions: Vec<bool>,
    pub max_test_steps: usize,
    pub allow_ending_at_events: bool,
    /// Whether an input sequence is Inconclusive if it ends where no accepting state is reachable.
    pub checks_sequence_end: bool,
    pub leftover_events: LeftoverEvents,
    pub reruns: usize,
    pub serial: bool,
    pub dynamic: bool,
    pub seed: Option<u64>,
    pub shrink_timeout: Duration,
    pub known_failures: Vec<KnownFailure>,
    pub allow_background_panics: bool,
    pub exact_replay: bool,
    pub walks: WalkSettings,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WalkSettings {
    pub count: usize,
    /// If not, a timeout or full coverage ends the walks instead of `count`.
    pub is_count_explicit: bool,
    pub timeout: Option<Duration>,
    /// How many actions past its length a walk may take to reach an accepting state.
    pub grace_period: Option<usize>,
    /// In atomic steps, like `minimum_depth`.
    pub depth: Option<usize>,
    pub minimum_depth: usize,
    /// The probability in percent that a walk ends when it reaches an accepting state.
    pub random_accept: usize,
    pub allow_ending_at_events: bool,
    pub minimum_requirements: Option<usize>,
    pub saved_traces: SavedTraces,
    pub save_state: bool,
    /// An adapter error or panic whose message contains this text makes the test Inconclusive.
    pub inconclusive_error: Option<String>,
}

impl Settings {
    /// Records the actions and the times that a machine's `labels` use.
    pub fn record_labels(&mut self, actions: &[Action], labels: &mut dyn Iterator<Item = &Label>) {
        self.foreign_actions.resize(actions.len(), true);
        let mut divisor = 0;
        for label in labels {
            let action = label.action.0 as usize;
            self.foreign_actions[action] = false;
            let is_time = matches!(actions[action].kind, ActionKind::Wait | ActionKind::Timeout);
            divisor = gcd(divisor, label.units().filter(|_| is_time).unwrap_or(0));
        }
        self.time_resolution = divisor.max(1);
    }

    /// The machine's own actions, with their indexes.
    pub fn list_own_actions<'a>(
        &'a self,
        actions: &'a [Action],
    ) -> impl Iterator<Item = (usize, &'a Action)> {
        actions
            .iter()
            .enumerate()
            .filter(|(index, _)| self.foreign_actions.get(*index) != Some(&true))
    }

    /// Applies `CORD_TIME_SCALE` and `CORD_SEED`.
    pub fn with_environment(mut self) -> Result<Self, String> {
        if let Some(seed) = read_environment_variable("CORD_SEED") {
            self.seed = Some(parse_integer("CORD_SEED", &seed)?);
        }
        let Some(text) = read_environment_variable("CORD_TIME_SCALE") else { return Ok(self) };
        let scale = text.parse().ok().filter(|scale| *scale > 0.0 && *scale <= 1000.0);
        let scale = scale.ok_or_else(|| {
            format!("`CORD_TIME_SCALE` must be a number above 0 and up to 1000, not `{text}`")
        })?;
        self.map_timeouts(&|time| time.mul_f64(scale));
        self.setup_timeout = self.quiescence_timeout;
        self.proceed_timeout = self.proceed_timeout.mul_f64(scale);
        self.shrink_timeout = self.shrink_timeout.mul_f64(scale);
        Ok(self)
    }

    pub(crate) fn map_timeouts(&mut self, transform: &dyn Fn(Duration) -> Duration) {
        self.quiescence_timeout = transform(self.quiescence_timeout);
        self.action_timeouts.iter_mut().for_each(|(_, time)| *time = transform(*time));
    }

    /// Returns the timeout of the call or event `action`.
    pub fn get_action_timeout(&self, action: ActionId) -> Duration {
        let own = self.action_timeouts.iter().find(|(id, _)| *id == action);
        own.map_or(self.quiescence_timeout, |(_, time)| *time)
    }

    /// How long the event `action` may be due.
    pub(crate) fn get_event_timeout(&self, action: ActionId) -> Duration {
        self.get_action_timeout(action).min(self.max_event_timeout)
    }

    /// A lower bound of [`Self::get_event_timeout`] for every action.
    pub(crate) fn get_shortest_event_timeout(&self) -> Duration {
        let timeouts = self.action_timeouts.iter().map(|(_, timeout)| *timeout);
        timeouts.fold(self.quiescence_timeout.min(self.max_event_timeout), Duration::min)
    }

    /// Returns the maximum delay after a call with which an event that crossed it may arrive.
    pub(crate) fn get_max_event_latency(&self) -> Duration {
        let default_latency = (self.proceed_timeout * 10).max(Duration::from_secs(1));
        default_latency.min(self.quiescence_timeout).min(self.max_event_timeout)
    }

    pub(crate) fn units_to_duration(&self, units: u64) -> Duration {
        Duration::from_millis((self.time_unit.as_millis() as u64).saturating_mul(units))
    }
}

pub(crate) fn gcd(mut first: u64, mut second: u64) -> u64 {
    while second != 0 {
        (first, second) = (second, first % second);
    }
    first
}

/// An environment variable that is set and not empty.
pub(crate) fn read_environment_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn parse_integer(name: &str, text: &str) -> Result<u64, String> {
    text.parse().map_err(|_| format!("`{name}` needs a whole number from 0 up, not `{text}`"))
}
