//! A random model: the product of a nondeterministic automaton, a job and a timer.
//!
//! | Step | Meaning |
//! |---|---|
//! | `A.0` | Takes a transition of the automaton, and returns its output. |
//! | `B.0`, `B.1` | Start and cancel the job. With handles, `B.#0` cancels it. |
//! | `C.0`, `C.1` | Start the timer, and ask whether it is running. |
//! | `E`, `O` | The job is done; the timer has expired. No state allows `F`. |

use std::sync::Arc;

use cord_model::{EventSource, Graph, UnslicedModel};
use cord_runtime::Random;

use crate::support::parse_graph;

#[derive(Debug)]
pub struct ModelShape {
    /// By state of the automaton: pairs of an output and a target.
    pub transitions: Vec<Vec<(usize, usize)>>,
    pub jobs: Option<Jobs>,
    pub timer: Timer,
    /// In time units.
    pub deadline: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Jobs {
    pub has_handles: bool,
    pub cancellation: Cancellation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cancellation {
    /// The end of the job is a due event.
    Never,
    /// A race with the end of the job leaves the model.
    WhileRunning,
    /// Returns whether the job was running.
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timer {
    None,
    /// As with `rule wait`.
    Program {
        wait_units: usize,
    },
    /// As with `after`: every call restarts a running timer.
    Table {
        raises_event: bool,
    },
}

impl ModelShape {
    pub fn generate(random: &mut Random) -> Self {
        let state_count = 1 + random.next_below(3);
        let mut generate_transitions = |_| {
            let count = 1 + random.next_below(2);
            (0..count).map(|_| (random.next_below(2), random.next_below(state_count))).collect()
        };
        let transitions = (0..state_count).map(&mut generate_transitions).collect();
        let timer = match random.next_below(4) {
            0 => Timer::None,
            1 => Timer::Table { raises_event: random.next_below(2) == 0 },
            _ => Timer::Program { wait_units: 1 + random.next_below(2) },
        };
        let cancellations = [Cancellation::Never, Cancellation::WhileRunning, Cancellation::Always];
        let jobs = Jobs {
            has_handles: random.next_below(2) == 0,
            cancellation: cancellations[random.next_below(3)],
        };
        let has_jobs = !matches!(timer, Timer::Table { .. }) && random.next_below(5) > 0;
        Self {
            transitions,
            jobs: has_jobs.then_some(jobs),
            timer,
            deadline: 2 + random.next_below(3),
        }
    }

    pub fn build_graph(&self) -> Graph {
        let mut states = Vec::new();
        for automaton_state in 0..self.transitions.len() {
            for is_running in [false, true] {
                for remaining in 0..=self.deadline {
                    states.push(self.format_state(automaton_state, is_running, remaining));
                }
            }
        }
        let mut graph = parse_graph(&states.join(";"), &mut Vec::new());
        let get_source =
            |name: &str| if name == "F" { EventSource::None } else { EventSource::Rule };
        let event_sources = graph.actions.iter().map(|action| get_source(&action.name)).collect();
        graph.unsliced_model =
            Some(Arc::new(UnslicedModel { event_sources, ..Default::default() }));
        graph
    }

    /// In a table, `remaining` is the deadline while the timer runs, and 1 while its event is due.
    fn format_state(&self, automaton_state: usize, is_running: bool, remaining: usize) -> String {
        let get_id = |automaton_state: usize, is_running: bool, remaining: usize| {
            (2 * automaton_state + usize::from(is_running)) * (self.deadline + 1) + remaining
        };
        let with_job = |is_running| get_id(automaton_state, is_running, remaining);
        let with_timer = |remaining| get_id(automaton_state, is_running, remaining);
        if matches!(self.timer, Timer::Table { .. }) && remaining == 1 {
            return format!("O.0.0>{}", with_timer(0));
        }
        let mut words = Vec::from_iter((!is_running).then(|| "*".to_string()));
        for &(output, target) in &self.transitions[automaton_state] {
            words.push(format!("A.0/{output}>{}", get_id(target, is_running, remaining)));
        }
        if let Some(Jobs { has_handles, cancellation }) = self.jobs {
            let (job, new_job, cancel) =
                if has_handles { ("#0", "#0+#0", "#0") } else { ("0", "0", "1") };
            words.push(match is_running {
                true => format!("E.{job}>{}", with_job(false)),
                false => format!("B.0/{new_job}>{}", with_job(true)),
            });
            match cancellation {
                Cancellation::WhileRunning if is_running => {
                    words.push(format!("B.{cancel}/1>{}", with_job(false)));
                }
                Cancellation::Always => {
                    words.push(format!("B.1/{}>{}", u8::from(is_running), with_job(false)));
                }
                Cancellation::Never | Cancellation::WhileRunning => {}
            }
        }
        if self.timer != Timer::None {
            words.push(format!("C.0/0>{}", with_timer(self.deadline)));
            words.push(format!("C.1/{}>{}", u8::from(remaining > 0), with_timer(remaining)));
        }
        match self.timer {
            Timer::Program { wait_units } => {
                words.push(format!(
                    "wait.{wait_units}>{}",
                    with_timer(remaining.saturating_sub(wait_units))
                ));
            }
            Timer::Table { raises_event } if remaining > 0 => {
                words.push(format!("after.{}>{}", self.deadline, with_timer(raises_event.into())));
            }
            Timer::Table { .. } | Timer::None => {}
        }
        words.join(" ")
    }
}
