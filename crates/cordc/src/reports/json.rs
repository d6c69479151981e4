//! Reads and writes report files. The runtime writes each report, since generated tests do too.

use std::time::Duration;

use cord_runtime::{
    ActionStatus, KnownFailureStatus, NamedStep, REPORT_FORMAT, REPORT_VERSION, Report,
    Requirement, Shards, TestRecord, Verdict,
};
use serde_json::Value;

/// An object for one machine, and an array of them for several.
pub fn format_json(reports: &[Report]) -> String {
    match reports {
        [report] => report.to_json(),
        _ => {
            format!("[\n{}]\n", reports.iter().map(Report::to_json).collect::<Vec<_>>().join(",\n"))
        }
    }
}

/// Reads what [`format_json`] writes.
pub fn parse_reports(text: &str) -> Result<Vec<Report>, String> {
    let document = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    let objects = match document.map_err(|error| error.to_string())? {
        Value::Array(objects) => objects,
        object => vec![object],
    };
    let read_versioned = |json: &Value| {
        if json["format"] != REPORT_FORMAT {
            return Err("it is not a cordc report".into());
        }
        if json["version"] != REPORT_VERSION {
            return Err(format!("this cordc reads only reports of version {REPORT_VERSION}"));
        }
        read_report(json).ok_or_else(|| "a field is missing or has the wrong type".into())
    };
    objects.iter().map(read_versioned).collect()
}

fn read_report(json: &Value) -> Option<Report> {
    Some(Report {
        machine: read_string(&json["machine"])?,
        shards: read_shards(&json["shards"]),
        test_digest: read_string(&json["test_digest"]),
        run_id: read_string(&json["run_id"]),
        tests: read_list(&json["tests"], read_record)?,
        step_count: json["step_count"].as_u64(),
        covered_steps: read_list(&json["covered_steps"], Value::as_u64)?,
        missed_steps: read_list(&json["missed_steps"], read_step)?,
        failed_steps: read_optional_list(&json["failed_steps"], read_step)?,
        blocked_steps: read_optional_list(&json["blocked_steps"], read_step)?,
        actions: read_list(&json["actions"], |json| {
            Some(ActionStatus { name: read_string(&json["name"])?, has_run: json["ran"] == true })
        })?,
        requirements: read_list(&json["requirements"], read_requirement)?,
        known_failures: read_optional_list(&json["known_failures"], |json| {
            let entry = read_string(&json["entry"])?;
            Some(KnownFailureStatus { entry, has_occurred: json["occurred"] == true })
        })?,
        minimum_requirements: json["minimum_requirements"].as_u64(),
        function: read_string(&json["function"]),
        scheduled_functions: read_optional_list(&json["scheduled_functions"], read_string)?,
    })
}

fn read_record(json: &Value) -> Option<TestRecord> {
    let verdicts = [Verdict::Passed, Verdict::Failed, Verdict::Inconclusive];
    let read_count = |name: &str| json[name].as_u64()?.try_into().ok();
    Some(TestRecord {
        name: read_string(&json["name"])?,
        verdict: verdicts.into_iter().find(|verdict| json["verdict"] == verdict.as_str())?,
        known_failure: read_string(&json["parked"]),
        message: read_string(&json["message"])?,
        text: read_string(&json["text"])?,
        step_count: read_count("steps")?,
        has_left_plan: json["strayed"] == true,
        unread_event_count: read_count("unread")?,
        ignored_events: read_optional_list(&json["ignored_events"], read_string)?,
        retries: read_count("retries")?,
        duration: Duration::from_micros(json["microseconds"].as_u64()?),
        path: Vec::new(),
    })
}

fn read_requirement(json: &Value) -> Option<Requirement> {
    Some(Requirement {
        name: read_string(&json["name"])?,
        text: read_string(&json["text"])?,
        covered: json["covered"] == true,
        is_unreachable: json["lost"] == true,
    })
}

fn read_shards(json: &Value) -> Option<Shards> {
    Some(Shards {
        count: json["count"].as_u64()?,
        included: read_list(&json["held"], Value::as_u64)?,
    })
}

fn read_step(json: &Value) -> Option<NamedStep> {
    Some(NamedStep { key: json["step"].as_u64()?, text: read_string(&json["text"])? })
}

fn read_string(json: &Value) -> Option<String> {
    json.as_str().map(String::from)
}

fn read_list<T>(json: &Value, read_item: fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    json.as_array()?.iter().map(read_item).collect()
}

fn read_optional_list<T>(json: &Value, read_item: fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    if json.is_null() { Some(Vec::new()) } else { read_list(json, read_item) }
}
