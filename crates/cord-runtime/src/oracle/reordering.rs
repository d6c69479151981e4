//! Explains an observation by another order of the calls and events, or by another timing.

use cord_model::StateId;

use crate::model::interface::Model;
use crate::oracle::conformance::{Oracle, add_requirements};
use crate::oracle::explanation_search::{
    Explanation, Goal, Order, SearchInput, SearchResult, search_explanation,
};
use crate::oracle::lag::Timeline;
use crate::oracle::log::{Failure, Log, LogItem};
use crate::oracle::tracker::{Candidate, StepResult, Timing, Tracker};

/// The test as it was before its last call, which an event may have crossed.
pub(super) struct Checkpoint {
    candidates: Vec<Candidate>,
    covered_count: usize,
    requirement_count: usize,
}

/// The model program without the scenario that slices it.
pub(crate) struct UnslicedStart<'a> {
    pub model: &'a dyn Model,
    pub initial_states: Vec<StateId>,
}

impl Oracle<'_> {
    pub fn is_last_call_crossable(&self) -> bool {
        self.before_call.is_some()
    }

    /// Reorders an event before the last call if the model allows it only there. Otherwise the
    /// queued `Done` of a canceled job would be attributed to the next job.
    pub fn consume_crossing_event(&mut self, log: &mut Log) -> Result<bool, Failure> {
        let Some(checkpoint) = self.before_call.take() else { return Ok(false) };
        let call_index = log.inputs.len() - 1;
        for event_index in self.list_stream_heads(log) {
            let (event, sent) = (&log.events[event_index], &log.inputs[call_index]);
            let [mut after_call, mut before_call, mut swapped] =
                [(); 3].map(|()| StepResult::default());
            for candidate in &self.candidates {
                self.tracker.apply_event(candidate, event, &mut after_call)?;
            }
            if !after_call.candidates.is_empty() || event.min_preceding_inputs > call_index {
                continue;
            }
            for candidate in &checkpoint.candidates {
                self.tracker.apply_event(candidate, event, &mut before_call)?;
            }
            for candidate in &before_call.candidates {
                self.tracker.apply_input(candidate, sent, &mut swapped)?;
            }
            let is_disabled = !swapped.is_specified
                && !sent.after_settling
                && event.inputs_before_arrival > call_index;
            if is_disabled {
                swapped.candidates.clone_from(&before_call.candidates);
            }
            if swapped.candidates.is_empty() {
                continue;
            }
            self.restore_checkpoint(log, checkpoint);
            self.consumed.insert(event_index);
            self.step_result = before_call;
            self.commit_entry(log, LogItem::Event(event_index))?;
            self.before_call = (!is_disabled).then(|| self.create_checkpoint(log));
            self.step_result = swapped;
            self.is_reordered = true;
            return self.commit_entry(log, LogItem::Input(call_index)).map(|()| true);
        }
        Ok(false)
    }

    pub(super) fn create_checkpoint(&self, log: &Log) -> Checkpoint {
        Checkpoint {
            candidates: self.candidates.clone(),
            covered_count: log.covered.len(),
            requirement_count: log.requirements.len(),
        }
    }

    fn restore_checkpoint(&mut self, log: &mut Log, checkpoint: Checkpoint) {
        log.entries.pop();
        log.covered.truncate(checkpoint.covered_count);
        log.requirements.truncate(checkpoint.requirement_count);
        self.candidates = checkpoint.candidates;
    }

    /// Searches all orders of the inputs and events that the arrival times permit.
    pub fn search_orders(&self, log: &Log, goal: Goal) -> Result<SearchResult, Failure> {
        if !self.tracker.has_events {
            return Ok(SearchResult {
                explanation: Explanation::None,
                depends_on_late_event: false,
            });
        }
        let Self { tracker, is_quiescent, .. } = *self;
        let input = SearchInput { tracker, log, is_quiescent, timeline: None };
        search_explanation(input, tracker.model.initial(), goal)
    }

    /// Continues the test in `order`.
    pub fn adopt_order(&mut self, log: &mut Log, order: Order) -> Result<(), Failure> {
        log.covered =
            order.entries.iter().filter_map(|entry| Some((entry.from, entry.label?))).collect();
        log.requirements.clear();
        for step in &log.covered {
            add_requirements(self.tracker.model, &[*step], &mut log.requirements);
        }
        log.entries = order.entries;
        self.consumed = order.consumed;
        self.is_reordered = true;
        self.before_call = None;
        self.step_result.clear();
        self.step_result.candidates = order.candidates;
        self.adopt_candidates(log)
    }

    /// The lag of the run on a real clock. `None` if it is too short to pass any deadline.
    pub fn measure_lag(&self, log: &Log) -> Option<Timeline> {
        let timing = self.tracker.get_lag_timing();
        let min_units = match timing {
            Timing::Untimed => return None,
            Timing::Table => self.settings.time_resolution,
            Timing::Program => 1,
        };
        let timeline = Timeline::new(log, self.settings, timing);
        (timeline.get_max_lag() >= self.settings.units_to_duration(min_units)).then_some(timeline)
    }

    /// Searches all timings within `timeline`. The explanation is `Lag`, `None` or `Unknown`.
    pub fn search_timings(
        &self,
        log: &Log,
        timeline: &Timeline,
        unsliced: Option<UnslicedStart<'_>>,
        goal: Goal,
    ) -> SearchResult {
        let (mut tracker, mut initial_states) = (self.tracker, self.tracker.model.initial());
        let is_table = tracker.get_lag_timing() == Timing::Table;
        let mut describes_all_time = is_table && !tracker.has_deadline_waits;
        // A scenario leaves out most waits, so time passes in the model program without it.
        if let Some(unsliced) = unsliced.as_ref().filter(|_| !is_table) {
            tracker = Tracker::new(unsliced.model, self.settings);
            tracker.expects_refusals = self.tracker.expects_refusals;
            (initial_states, describes_all_time) = (&unsliced.initial_states, true);
        }
        let input =
            SearchInput { tracker, log, is_quiescent: self.is_quiescent, timeline: Some(timeline) };
        match search_explanation(input, initial_states, goal) {
            Ok(result) if describes_all_time || matches!(result.explanation, Explanation::Lag) => {
                result
            }
            _ => SearchResult { explanation: Explanation::Unknown, depends_on_late_event: false },
        }
    }
}
