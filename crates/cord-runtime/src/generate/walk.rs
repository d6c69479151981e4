//! A random walk: a test that chooses its inputs at run time.

use std::sync::Mutex;
use std::time::Duration;

use crate::adapter::watchdog::lock;
use crate::driver::exchange::Driver;
use crate::generate::coverage_guide::{CoverageGuide, WalkDecision};
use crate::generate::random::Random;
use crate::generate::termination::{EnabledInput, finish_test_within};
use crate::model::input::Input;
use crate::oracle::log::{Failure, LogItem};

/// The length of a walk, in actions, unless `PathDepthBound` is set.
const DEFAULT_LENGTH: usize = 200;

/// The state limit of the search for a final state, in addition to one for each remaining action.
const MAX_SEARCH_STATES: usize = 1_000;

pub(crate) fn run_walk(
    driver: &mut Driver<'_>,
    seed: u64,
    guide: &Mutex<CoverageGuide>,
) -> Result<(), Failure> {
    let mut walk = Walk {
        driver,
        guide,
        random: Random(seed),
        action_count: 0,
        depth: 0,
        recorded_step_count: 0,
        path_step_count: 0,
        next_distance_check: usize::MAX,
    };
    let result = walk.run_steps().and_then(|()| {
        let settings = walk.driver.settings;
        let default_grace_period =
            if settings.walks.depth.is_some() { 0 } else { settings.max_test_steps };
        let max_actions = walk
            .count_remaining_actions()
            .saturating_add(settings.walks.grace_period.unwrap_or(default_grace_period));
        finish_test_within(walk.driver, max_actions.min(settings.max_test_steps))
    });
    walk.sync_with_log(&mut lock(guide));
    result
}

struct Walk<'s, 'a> {
    driver: &'s mut Driver<'a>,
    /// Never locked while the system runs, as that may hang.
    guide: &'s Mutex<CoverageGuide>,
    random: Random,
    action_count: usize,
    /// In atomic steps.
    depth: usize,
    /// The number of covered steps that have been reported to `guide`.
    recorded_step_count: usize,
    /// The number of actions that only followed a path to an uncovered step.
    path_step_count: usize,
    /// The number of remaining actions at which the distance to a final state is recomputed.
    next_distance_check: usize,
}

impl Walk<'_, '_> {
    /// Sends inputs until the walk must proceed to a final state.
    fn run_steps(&mut self) -> Result<(), Failure> {
        let (specification, walks) = (self.driver.specification, &self.driver.settings.walks);
        lock(self.guide).begin_walk(
            specification,
            self.driver.oracle.get_state(),
            &mut self.random,
        );
        let mut enabled_inputs = Vec::new();
        loop {
            let mut guide = lock(self.guide);
            self.sync_with_log(&mut guide);
            let may_stop = self.depth >= walks.minimum_depth && self.action_count > 0;
            let accepts_randomly = may_stop
                && walks.random_accept > self.random.next_below(100)
                && self.driver.may_end();
            if self.count_remaining_actions() == 0 || guide.is_out_of_time() || accepts_randomly {
                return Ok(());
            }
            self.driver.list_enabled_inputs(&mut enabled_inputs);
            guide.remove_avoided_inputs(specification, &mut enabled_inputs);
            let choice = guide.choose_input(
                specification,
                self.driver.oracle.get_state(),
                &enabled_inputs,
                may_stop,
                &mut self.random,
            );
            drop(guide);
            match choice {
                WalkDecision::Restart => return Ok(()),
                WalkDecision::AwaitEvent if self.driver.oracle.may_raise_event() => {
                    if !self.driver.expect_event()? && self.driver.oracle.may_raise_event() {
                        return Ok(());
                    }
                }
                WalkDecision::AwaitEvent => return Ok(()),
                WalkDecision::Send { input: enabled_input, .. }
                    if may_stop && self.would_exceed_length(enabled_input) =>
                {
                    return Ok(());
                }
                WalkDecision::Send { input: enabled_input, awaits_optional_event } => {
                    let input = enabled_input.get_input(specification);
                    let should_wait = awaits_optional_event || self.driver.is_racy(&input);
                    let timeout = if should_wait {
                        self.driver.get_optional_event_timeout()
                    } else {
                        Duration::ZERO
                    };
                    if !self.driver.poll_event(timeout)? {
                        self.driver.send_input(&input)?;
                    }
                }
            }
        }
    }

    fn sync_with_log(&mut self, guide: &mut CoverageGuide) {
        let log = &self.driver.connection.log;
        for entry in log.entries.iter().skip(self.action_count) {
            let is_call = match entry.item {
                LogItem::Input(index) => matches!(log.inputs[index].input, Input::Call(_)),
                LogItem::Event(_) => false,
            };
            self.depth += if is_call { 2 } else { 1 };
        }
        guide.record_steps(
            self.driver.specification,
            log.covered.get(self.recorded_step_count..).unwrap_or_default(),
        );
        self.path_step_count = guide.path_step_count;
        (self.action_count, self.recorded_step_count) = (log.entries.len(), log.covered.len());
    }

    /// Returns the number of actions that the walk's length still allows.
    fn count_remaining_actions(&self) -> usize {
        let settings = self.driver.settings;
        // A traversal must reach every step, at any distance from the initial state.
        let length = match settings.dynamic {
            true => settings.max_test_steps.saturating_add(self.path_step_count),
            false => DEFAULT_LENGTH,
        };
        match settings.walks.depth {
            Some(bound) => bound.saturating_sub(self.depth).div_ceil(2),
            None => length
                .saturating_sub(self.action_count)
                .max(settings.walks.minimum_depth.saturating_sub(self.depth).div_ceil(2)),
        }
    }

    /// Whether no final state is reachable within the walk's length after `enabled_input`.
    fn would_exceed_length(&mut self, enabled_input: EnabledInput) -> bool {
        let (remaining_actions, target) =
            (self.count_remaining_actions(), enabled_input.step.target);
        if remaining_actions > self.next_distance_check || self.driver.is_final(target) {
            return false;
        }
        let Some(path) = self
            .driver
            .find_path_to_accepting(target, MAX_SEARCH_STATES.saturating_add(remaining_actions))
        else {
            self.next_distance_check = remaining_actions / 2;
            return false;
        };
        // A step consumes one action, and undoing it may take several more.
        let slack = remaining_actions.saturating_sub(path.len());
        self.next_distance_check = remaining_actions - slack / 5;
        slack == 0
    }
}
