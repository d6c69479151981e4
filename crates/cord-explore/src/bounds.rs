//! The bounds that a script sets for a search.

use cord_eval::lower::has_size_bounds;
use cord_model::switches::Switches;

#[derive(Clone, Default)]
pub struct Bounds {
    pub states: Option<u64>,
    pub steps: Option<u64>,
    pub depth: Option<u64>,
    pub steps_per_state: Option<u64>,
    pub errors: Option<u64>,
    pub timeout_ms: Option<u64>,
    pub depth_first: bool,
    /// Whether a construct set `depth`, in which case reaching it is not reported.
    pub is_construct_depth: bool,
    pub stops_at_accepting: bool,
    pub keeps_system_steps: bool,
    /// Whether no size bound applies, so that every step is kept.
    pub is_unbounded: bool,
}

impl Bounds {
    /// Returns a copy without the bounds on states, steps, depth and steps per state.
    pub fn without_size_bounds(&self) -> Self {
        Self {
            states: None,
            steps: None,
            depth: None,
            steps_per_state: None,
            is_unbounded: true,
            ..self.clone()
        }
    }

    pub fn from_switches(switches: &Switches) -> Self {
        let (states, steps) = (switches.state_bound(), switches.step_bound());
        let (depth, steps_per_state) =
            (switches.path_depth_bound(), switches.steps_per_state_bound());
        Self {
            states,
            steps,
            depth,
            steps_per_state,
            errors: if switches.stop_at_error() {
                Some(1)
            } else {
                switches.exploration_error_bound()
            },
            timeout_ms: switches.exploration_timeout(),
            depth_first: switches.depth_first(),
            is_unbounded: !has_size_bounds(switches),
            ..Self::default()
        }
    }

    /// Returns a copy that is limited to a construct's `depth`, unless `self.depth` is smaller.
    pub fn with_depth(&self, depth: u64) -> Self {
        let is_construct_depth = self.depth.is_none_or(|switch_depth| depth <= switch_depth);
        let depth = if is_construct_depth { Some(depth) } else { self.depth };
        Self { depth, is_construct_depth, depth_first: false, is_unbounded: false, ..self.clone() }
    }
}
