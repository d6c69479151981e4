//! Writes reports as JUnit XML.

use cord_runtime::{Report, Verdict};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

/// Inconclusive maps to an error, so that CI does not show it as a pass. A known failure is
/// skipped.
pub fn format_junit(reports: &[Report]) -> Result<String, String> {
    let mut document = quick_junit::Report::new("cordc");
    for report in reports {
        let mut suite = TestSuite::new(&report.machine);
        for test in &report.tests {
            let mut status = match (test.verdict, &test.known_failure) {
                (Verdict::Passed, _) => TestCaseStatus::success(),
                (_, Some(_)) => TestCaseStatus::skipped(),
                (Verdict::Failed, None) => TestCaseStatus::non_success(NonSuccessKind::Failure),
                (Verdict::Inconclusive, None) => TestCaseStatus::non_success(NonSuccessKind::Error),
            };
            let reason =
                test.known_failure.as_ref().map(|reason| format!("known failure: {reason}"));
            status.set_message(reason.as_ref().unwrap_or(&test.message));
            status.set_type(test.verdict.as_str()).set_description(&test.text);
            let mut case = TestCase::new(&test.name, status);
            case.set_classname(&report.machine).set_time(test.duration);
            suite.add_test_case(case);
        }
        suite.set_system_out(report.to_string());
        document.add_test_suite(suite);
    }
    // XML forbids these two characters. The writer removes only control characters.
    let xml = document.to_string().map_err(|error| error.to_string())?;
    Ok(xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}
