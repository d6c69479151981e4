//! Reads, merges and writes the reports of test runs.

pub mod html;
pub mod json;
pub mod junit;
pub mod merge;

use cord_runtime::{Report, Verdict};

/// Formats the verdict counts that end the output of a run.
pub fn format_summary(reports: &[Report]) -> String {
    let count = |verdict| reports.iter().map(|report| report.count_verdict(verdict)).sum::<usize>();
    let tests = reports.iter().flat_map(|report| &report.tests);
    let known_failures = match tests.filter(|test| test.known_failure.is_some()).count() {
        0 => String::new(),
        1 => "1 known failure\n".into(),
        count => format!("{count} known failures\n"),
    };
    let [passed, failed, inconclusive] =
        [Verdict::Passed, Verdict::Failed, Verdict::Inconclusive].map(count);
    format!("{known_failures}{passed} passed, {failed} failed, {inconclusive} inconclusive")
}
