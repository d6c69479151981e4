//! The verdicts and the coverage of a run, in a mergeable form.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use cord_model::{Action, ActionKind, LabelId, StateId};

use crate::generate::random::{IdSet, compute_digest};
use crate::model::finite_model::FiniteModel;
use crate::model::known_failure::KnownFailure;
use crate::model::path_search::PathTree;
use crate::model::settings::Settings;
use crate::model::suite::MachineMetadata;
use crate::oracle::log::Verdict;
use crate::report::coverage::Coverage;

/// How many of the steps that never ran are kept by name, and how many of those are printed.
const MAX_STORED_STEPS: usize = 1_000;
const MAX_PRINTED_STEPS: usize = 10;

/// How many ignored events are named, for one test and for a run.
pub(crate) const MAX_NAMED_EVENTS: usize = 10;

/// The result of one test.
#[derive(Clone, Debug, PartialEq)]
pub struct TestRecord {
    pub name: String,
    pub verdict: Verdict,
    /// The reason of the matching `KnownFailures` entry. Such a failure does not fail the run.
    pub known_failure: Option<String>,
    pub message: String,
    /// The complete log output for a test that did not pass.
    pub text: String,
    pub step_count: usize,
    /// Whether the system's legal choices made the test deviate from its plan.
    pub has_left_plan: bool,
    /// How many events were left in the queue.
    pub unread_event_count: usize,
    /// The first of those events, if the test passed.
    pub ignored_events: Vec<String>,
    /// The number of reruns caused by a race or by lag behind the real clock.
    pub retries: usize,
    pub duration: Duration,
    /// The legal steps of a test that did not pass. A saved report leaves them out.
    pub path: Vec<(StateId, LabelId)>,
}

impl TestRecord {
    pub fn new(name: &str, verdict: Verdict) -> Self {
        let (message, text) = (String::new(), String::new());
        Self {
            name: name.into(),
            verdict,
            known_failure: None,
            message,
            text,
            step_count: 0,
            has_left_plan: false,
            unread_event_count: 0,
            ignored_events: Vec::new(),
            retries: 0,
            duration: Duration::ZERO,
            path: Vec::new(),
        }
    }

    /// A record for a run that is inconclusive independently of any single test.
    pub fn inconclusive(name: &str, message: String) -> Self {
        Self::with_message(name, Verdict::Inconclusive, message)
    }

    /// A failure that has no steps to show.
    pub fn failed(name: &str, message: String) -> Self {
        Self::with_message(name, Verdict::Failed, message)
    }

    fn with_message(name: &str, verdict: Verdict, message: String) -> Self {
        let text = format!("{} {name}: {message}", verdict.as_str().to_uppercase());
        Self { message, text, ..Self::new(name, verdict) }
    }

    pub fn is_new_failure(&self) -> bool {
        self.verdict == Verdict::Failed && self.known_failure.is_none()
    }

    /// The line that is printed in place of `text` for a known failure.
    pub fn describe_known_failure(&self) -> Option<String> {
        let reason = self.known_failure.as_ref()?;
        Some(format!("KNOWN FAILURE {}: {} ({reason})", self.name, self.message))
    }
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Verdict::Passed => "passed",
            Verdict::Failed => "failed",
            Verdict::Inconclusive => "inconclusive",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub machine: String,
    /// `None` unless the run was split.
    pub shards: Option<Shards>,
    /// For shards: identifies the suite or the walk settings. Reports of cordc 0.1.0 have none.
    pub test_digest: Option<String>,
    /// The value of `CORD_RUN_ID` for `cordc test`.
    pub run_id: Option<String>,
    pub tests: Vec<TestRecord>,
    /// Unknown for a model that is explored on the fly.
    pub step_count: Option<u64>,
    /// A stored step by its index, any other by a hash of its state and its label.
    pub covered_steps: Vec<u64>,
    /// Some of the steps that never ran.
    pub missed_steps: Vec<NamedStep>,
    /// Some of the steps at which a test failed.
    pub failed_steps: Vec<NamedStep>,
    /// Some of the steps that never ran because every path to them has a known failure.
    pub blocked_steps: Vec<NamedStep>,
    pub actions: Vec<ActionStatus>,
    pub requirements: Vec<Requirement>,
    pub known_failures: Vec<KnownFailureStatus>,
    /// For walks: how many requirements the whole run must capture.
    pub minimum_requirements: Option<u64>,
    /// The `#[test]` function that wrote the report.
    pub function: Option<String>,
    /// In the first report of a test process: all generated functions that it was going to run.
    pub scheduled_functions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NamedStep {
    /// As in [`Report::covered_steps`].
    pub key: u64,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ActionStatus {
    pub name: String,
    pub has_run: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KnownFailureStatus {
    /// An entry of `KnownFailures`.
    pub entry: String,
    pub has_occurred: bool,
}

impl KnownFailureStatus {
    /// The entries that can occur in this machine.
    pub(crate) fn list(actions: &[Action], settings: &Settings, coverage: &Coverage) -> Vec<Self> {
        let is_foreign = |name: &str| {
            actions.iter().any(|action| *action.name == *name)
                && !settings.list_own_actions(actions).any(|(_, action)| *action.name == *name)
        };
        let entries = settings.known_failures.iter().enumerate();
        let to_status = |(index, entry): (usize, &KnownFailure)| Self {
            entry: entry.to_string(),
            has_occurred: coverage.matched_entries.contains(&index),
        };
        entries.filter(|(_, entry)| !is_foreign(&entry.name)).map(to_status).collect()
    }

    pub(crate) fn describe_absence(&self) -> String {
        format!("known failure that did not occur in this run: {}", self.entry)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shards {
    pub count: u64,
    /// The 1-based numbers of the shards in the report.
    pub included: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Requirement {
    pub name: String,
    pub text: String,
    pub covered: bool,
    /// Whether no step of the machine captures it, for example because a slice removes its rule.
    pub is_unreachable: bool,
}

impl Report {
    pub fn new(
        specification: &dyn FiniteModel,
        settings: &Settings,
        subject: &MachineMetadata,
        tests: Vec<TestRecord>,
        coverage: &Coverage,
    ) -> Self {
        let mut report = Report { machine: subject.machine.clone(), tests, ..Report::default() };
        let table = specification.as_graph();
        for (name, text) in &subject.requirements {
            let requirement = report.get_or_insert_requirement(name);
            (requirement.text, requirement.is_unreachable) = (text.clone(), table.is_some());
        }
        let steps = coverage.steps.iter().chain(&coverage.failing_steps);
        let actions = steps.map(|(_, label)| specification.label(*label).action);
        let executed_actions: IdSet<_> =
            actions.chain(coverage.last_actions.iter().copied()).map(|id| id.0).collect();
        for (id, action) in settings.list_own_actions(specification.actions()) {
            if action.kind.has_return() || action.kind == ActionKind::Event {
                let is_overloaded = action.is_overloaded(specification.actions());
                let name =
                    if is_overloaded { action.format_signature() } else { action.name.to_string() };
                report
                    .actions
                    .push(ActionStatus { name, has_run: executed_actions.contains(&(id as u32)) });
            }
        }
        match table {
            Some(table) => report.classify_steps(table, coverage),
            None => {
                let key = |&(state, label): &(StateId, LabelId)| {
                    let text = specification.describe_state(state).unwrap_or_default()
                        + &specification.format_label(label);
                    (compute_digest(text.as_bytes()) ^ specification.hash_control_state(state))
                        >> 11
                };
                report.covered_steps = coverage.steps.iter().map(key).collect();
                report.covered_steps.sort_unstable();
                report.covered_steps.dedup();
                let describe = |step: &(StateId, LabelId)| NamedStep {
                    key: key(step),
                    text: describe_step(specification, step.0, step.1),
                };
                report.failed_steps = coverage.failing_steps.iter().map(describe).collect();
                report.failed_steps.sort_unstable();
                report.failed_steps.truncate(MAX_STORED_STEPS);
            }
        }
        report.known_failures =
            KnownFailureStatus::list(specification.actions(), settings, coverage);
        for name in &coverage.requirements {
            report.get_or_insert_requirement(name).covered = true;
        }
        report
    }

    fn classify_steps(&mut self, table: &cord_model::Graph, coverage: &Coverage) {
        let specification: &dyn FiniteModel = table;
        let mut is_used = vec![false; table.labels.len()];
        self.step_count = Some(table.all_steps().len() as u64);
        let avoided = &coverage.known_failing_steps;
        let reachable = (!avoided.is_empty()).then(|| PathTree::new(specification, avoided));
        for state in table.states() {
            for (index, step) in
                (table.step_range(state).start as u64..).zip(table.state(state).steps)
            {
                is_used[step.label] = true;
                let is_covered = coverage.steps.contains(&(state, step.label));
                self.covered_steps.extend(is_covered.then_some(index));
                let list = if coverage.failing_steps.contains(&(state, step.label)) {
                    &mut self.failed_steps
                } else if is_covered {
                    continue;
                } else if reachable.as_ref().is_some_and(|tree| !tree.contains(state)) {
                    &mut self.blocked_steps
                } else {
                    &mut self.missed_steps
                };
                if list.len() < MAX_STORED_STEPS {
                    list.push(NamedStep {
                        key: index,
                        text: describe_step(specification, state, step.label),
                    });
                }
            }
        }
        for (label, _) in table.labels.iter().zip(is_used).filter(|(_, is_used)| *is_used) {
            for name in label.requirements.iter().chain(&label.assumed) {
                self.get_or_insert_requirement(name).is_unreachable = false;
            }
        }
    }

    /// Returns the requirement `name`, inserting it if it is absent.
    pub fn get_or_insert_requirement(&mut self, name: &str) -> &mut Requirement {
        let index = self.requirements.partition_point(|other| *other.name < *name);
        if self.requirements.get(index).is_none_or(|other| other.name != name) {
            self.requirements
                .insert(index, Requirement { name: name.into(), ..Requirement::default() });
        }
        &mut self.requirements[index]
    }

    /// Counts the tests with `verdict`, excluding known failures.
    pub fn count_verdict(&self, verdict: Verdict) -> usize {
        self.tests
            .iter()
            .filter(|test| test.verdict == verdict && test.known_failure.is_none())
            .count()
    }

    pub fn count_covered_requirements(&self) -> usize {
        self.requirements.iter().filter(|requirement| requirement.covered).count()
    }

    /// The lines that say what known failures leave untested.
    pub(crate) fn describe_known_failure_gaps(&self) -> String {
        let mut text = format_step_list("unreachable behind a known failure", &self.blocked_steps);
        if self.step_count.is_some() && self.tests.iter().any(|test| test.known_failure.is_some()) {
            text += "  the suite's claim does not hold while a known failure occurs\n";
        }
        text
    }
}

fn describe_step(specification: &dyn FiniteModel, state: StateId, label: LabelId) -> String {
    let name = specification.describe_state(state).unwrap_or_else(|| format!("S{state}"));
    let source =
        specification.label(label).source.as_ref().map(|location| format!(" ({location})"));
    format!("{} in {name}{}", specification.format_label(label), source.unwrap_or_default())
}

fn format_step_list(status: &str, steps: &[NamedStep]) -> String {
    let lines =
        steps.iter().take(MAX_PRINTED_STEPS).map(|step| format!("  {status}: {}\n", step.text));
    lines.collect::<Vec<_>>().concat()
}

/// The coverage, with what never ran.
impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let covered = self.covered_steps.len() as u64;
        let total = self.step_count.map(|count| format!(" of {count}")).unwrap_or_default();
        writeln!(f, "steps covered: {covered}{total}")?;
        f.write_str(&format_step_list("failed", &self.failed_steps))?;
        f.write_str(&self.describe_known_failure_gaps())?;
        f.write_str(&format_step_list("never ran", &self.missed_steps))?;
        let lists = [&self.failed_steps, &self.blocked_steps, &self.missed_steps];
        let shown = lists.into_iter().flat_map(|steps| steps.iter().take(MAX_PRINTED_STEPS));
        let shown = shown.filter(|step| self.covered_steps.binary_search(&step.key).is_err());
        let shown_count = shown.count() as u64;
        let more = self.step_count.unwrap_or(0).saturating_sub(covered + shown_count);
        if more > 0 && shown_count > 0 {
            writeln!(f, "  and {more} more")?;
        }
        let unused_actions: Vec<_> = self
            .actions
            .iter()
            .filter(|action| !action.has_run)
            .map(|action| &*action.name)
            .collect();
        if !unused_actions.is_empty() {
            writeln!(f, "actions that never ran: {}", unused_actions.join(", "))?;
        }
        if !self.requirements.is_empty() {
            writeln!(
                f,
                "requirements covered: {} of {}",
                self.count_covered_requirements(),
                self.requirements.len()
            )?;
        }
        for requirement in self.requirements.iter().filter(|requirement| !requirement.covered) {
            let name = &requirement.name;
            let reason =
                if requirement.is_unreachable { "not in this machine" } else { "never captured" };
            match requirement.text.as_str() {
                "" => writeln!(f, "  {reason}: {name}")?,
                text => writeln!(f, "  {reason}: {name} ({text})")?,
            }
        }
        // Another shard may have the test in which the failure occurs.
        if self.shards.as_ref().is_none_or(|shards| shards.included.len() as u64 == shards.count) {
            for status in self.known_failures.iter().filter(|status| !status.has_occurred) {
                writeln!(f, "{}", status.describe_absence())?;
            }
        }
        let mut write_test_count = |description: &str, predicate: &dyn Fn(&TestRecord) -> bool| {
            let count = self.tests.iter().filter(|test| predicate(test)).count();
            if count == 0 { Ok(()) } else { writeln!(f, "tests that {description}: {count}") }
        };
        let has_passed = |test: &TestRecord| test.verdict == Verdict::Passed;
        write_test_count("passed when run again after a race or a stall", &|test| {
            has_passed(test) && test.retries > 0
        })?;
        write_test_count("left their plan or trace in a legal way", &|test| test.has_left_plan)?;
        write_test_count("passed with events left in the queue", &|test| {
            has_passed(test) && test.unread_event_count > 0
        })?;
        let ignored_events: std::collections::BTreeSet<_> =
            self.tests.iter().flat_map(|test| &test.ignored_events).collect();
        for event in ignored_events.iter().take(MAX_NAMED_EVENTS) {
            writeln!(f, "  ignored: {event}")?;
        }
        if ignored_events.len() > MAX_NAMED_EVENTS {
            writeln!(f, "  and {} more", ignored_events.len() - MAX_NAMED_EVENTS)?;
        }
        Ok(())
    }
}
