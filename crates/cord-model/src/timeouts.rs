//! Advances time in a table with timeouts, from one timeout to the next instead of tick by tick.
//!
//! On entering a state, the system chooses one of its timeouts. Every step resets the clock.

use std::collections::VecDeque;

use crate::StateId;

/// A state's timeouts, each a delay (`None` is `never`) and a target. The outer `None` means that
/// an event is due, so no time passes in the state.
pub type Timeouts = Option<Vec<(Option<u64>, StateId)>>;

/// The deadline, the source state, the delay and the target state.
type Timer = (u128, StateId, u64, StateId);

/// Returns the sorted (state, time) pairs that are possible `units` after the system has been in
/// `state` for `elapsed`.
///
/// The time is that spent in the state, saturating at its last timeout. For a state where an event
/// is due, it is the time that remains after the event.
pub fn simulate_timeouts(
    get_timeouts: &dyn Fn(StateId) -> Timeouts,
    state: StateId,
    elapsed: u64,
    units: u64,
) -> Vec<(StateId, u64)> {
    let mut end = u128::from(elapsed) + u128::from(units);
    let (mut timers, mut quiescent, mut event_due) =
        (VecDeque::<Timer>::new(), Vec::new(), Vec::new());
    let (mut now, mut entered, mut expired) = (0, state, u128::from(elapsed));
    // Brent's cycle detection: once the timers repeat, whole periods are skipped.
    let (mut checkpoint, mut iteration_count) = ((0, VecDeque::<Timer>::new(), 0), 0u64);
    loop {
        match get_timeouts(entered) {
            None => event_due.push((entered, u64::try_from(end - now).unwrap_or(u64::MAX))),
            Some(timeouts) => {
                let mut may_stay = timeouts.is_empty();
                for &(delay, target) in &timeouts {
                    match delay {
                        Some(delay) if u128::from(delay) <= expired => {}
                        Some(delay) => {
                            let timer = (now + u128::from(delay), entered, delay, target);
                            if let Err(index) = timers.binary_search(&timer) {
                                timers.insert(index, timer);
                            }
                        }
                        None => may_stay = true,
                    }
                }
                let max_delay = timeouts.iter().filter_map(|&(delay, _)| delay).max();
                if may_stay {
                    insert_sorted(&mut quiescent, (entered, max_delay.unwrap_or(0)));
                }
            }
        }
        expired = 0;
        let (checkpoint_time, checkpoint_timers, checkpoint_event_count) = &checkpoint;
        let is_shifted = |(new, old): (&Timer, &Timer)| {
            *new == (old.0 + now - checkpoint_time, old.1, old.2, old.3)
        };
        let is_periodic = timers.len() == checkpoint_timers.len()
            && timers.iter().zip(checkpoint_timers).all(is_shifted);
        if is_periodic && now > *checkpoint_time && event_due.len() == *checkpoint_event_count {
            end = now + (end - now) % (now - checkpoint_time);
        }
        iteration_count += 1;
        if iteration_count.is_power_of_two() {
            checkpoint = (now, timers.clone(), event_due.len());
        }
        match timers.front() {
            Some(&(deadline, _, _, target)) if deadline <= end => {
                (now, entered) = (deadline, target)
            }
            _ => break,
        }
        timers.pop_front();
    }
    let mut pairs = Vec::new();
    for (deadline, state, delay, _) in timers {
        insert_sorted(&mut pairs, (state, delay - (deadline - end) as u64));
    }
    // A state with a running timer also covers the case in which it later becomes quiescent.
    quiescent.retain(|(state, _)| pairs.binary_search_by(|pair| pair.0.cmp(state)).is_err());
    quiescent.into_iter().chain(event_due).for_each(|pair| insert_sorted(&mut pairs, pair));
    pairs
}

/// Inserts `item` into the sorted `list` unless it is present. This compiles faster than a set in a
/// generated crate.
pub fn insert_sorted<T: Ord>(list: &mut Vec<T>, item: T) {
    if let Err(index) = list.binary_search(&item) {
        list.insert(index, item);
    }
}
