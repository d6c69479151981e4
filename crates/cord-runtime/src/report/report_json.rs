//! Writes a report as JSON. `cordc report` reads it.

use crate::oracle::log::Verdict;
use crate::protocol::json::{serialize_as_object, write_document};
use crate::report::run_report::{
    ActionStatus, KnownFailureStatus, NamedStep, Report, Requirement, Shards, TestRecord,
};

pub const REPORT_FORMAT: &str = "cordc report";
pub const REPORT_VERSION: u64 = 1;

impl Report {
    pub fn to_json(&self) -> String {
        write_document(&|writer| {
            writer.write_field("format", REPORT_FORMAT);
            writer.write_field("version", &REPORT_VERSION);
            writer.write_field("machine", &*self.machine);
            writer.write_field("shards", &self.shards);
            for verdict in [Verdict::Passed, Verdict::Failed, Verdict::Inconclusive] {
                writer.write_field(verdict.as_str(), &(self.count_verdict(verdict) as u64));
            }
            writer.write_field("tests", &self.tests);
            writer.write_field("requirements", &self.requirements);
            writer.write_field("actions", &self.actions);
            writer.write_field("step_count", &self.step_count);
            writer.write_field("covered_steps", &self.covered_steps);
            writer.write_field("missed_steps", &self.missed_steps);
            // The remaining fields are optional.
            for (name, steps) in
                [("failed_steps", &self.failed_steps), ("blocked_steps", &self.blocked_steps)]
            {
                if !steps.is_empty() {
                    writer.write_field(name, steps);
                }
            }
            if !self.known_failures.is_empty() {
                writer.write_field("known_failures", &self.known_failures);
            }
            if let Some(minimum) = &self.minimum_requirements {
                writer.write_field("minimum_requirements", minimum);
            }
            for (name, text) in [
                ("test_digest", &self.test_digest),
                ("run_id", &self.run_id),
                ("function", &self.function),
            ] {
                if let Some(text) = text.as_deref() {
                    writer.write_field(name, text);
                }
            }
            if !self.scheduled_functions.is_empty() {
                writer.write_field("scheduled_functions", &self.scheduled_functions);
            }
        })
    }
}

serialize_as_object!(TestRecord, |test| {
    "name": test.name,
    "verdict": test.verdict.as_str(),
    "parked": test.known_failure,
    "message": test.message,
    "text": test.text,
    "steps": test.step_count as u64,
    "strayed": test.has_left_plan,
    "unread": test.unread_event_count as u64,
    "ignored_events": test.ignored_events,
    "retries": test.retries as u64,
    "microseconds": test.duration.as_micros() as u64,
});

serialize_as_object!(Requirement, |requirement| {
    "name": requirement.name,
    "text": requirement.text,
    "covered": requirement.covered,
    "lost": requirement.is_unreachable,
});

serialize_as_object!(ActionStatus, |action| { "name": action.name, "ran": action.has_run });

serialize_as_object!(NamedStep, |step| { "step": step.key, "text": step.text });

serialize_as_object!(Shards, |shards| { "count": shards.count, "held": shards.included });

serialize_as_object!(KnownFailureStatus, |status| {
    "entry": status.entry,
    "occurred": status.has_occurred,
});
