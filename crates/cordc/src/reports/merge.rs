//! Merges the reports of shards and of `#[test]` functions into the report of the whole run.

use std::collections::{BTreeMap, HashSet};

use cord_runtime::{Report, Requirement, Shards, TestRecord, Verdict};

/// The name of the record that lists the shards missing from a merged report.
const MISSING_SHARDS: &str = "shards";

/// The name of the record that reports insufficient coverage by the walks.
const INSUFFICIENT_COVERAGE: &str = "coverage";

/// One report for each machine, sorted by name.
pub fn merge_reports(mut parts: Vec<Report>) -> Result<Vec<Report>, String> {
    check_run_ids(&parts)?;
    add_unstarted_tests(&mut parts);
    let mut by_machine = BTreeMap::<String, Vec<Report>>::new();
    for part in parts {
        by_machine.entry(part.machine.clone()).or_default().push(part);
    }
    by_machine.into_values().map(merge_machine).collect()
}

/// Fails if two of `parts` have different run ids.
fn check_run_ids(parts: &[Report]) -> Result<(), String> {
    match find_different_pair(parts.iter().filter_map(|part| part.run_id.as_ref())) {
        Some((first, second)) => Err(format!(
            "the reports are of different runs: `CORD_RUN_ID` is `{first}` in one and `{second}` \
             in another; remove the reports of the earlier run"
        )),
        None => Ok(()),
    }
}

fn find_different_pair<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<(T, T)> {
    let first = values.next()?;
    let second = values.find(|value| *value != first)?;
    Some((first, second))
}

/// Adds a record for each `#[test]` function that was scheduled and left no report.
fn add_unstarted_tests(parts: &mut [Report]) {
    let started: HashSet<_> = parts.iter_mut().filter_map(|part| part.function.take()).collect();
    for part in parts {
        for function in std::mem::take(&mut part.scheduled_functions) {
            if !started.contains(&function) {
                let name = function.rsplit(' ').next().unwrap_or_default();
                let message = "the test process ended before this test started";
                part.tests.push(TestRecord::inconclusive(name, message.into()));
            }
        }
    }
}

/// Returns an Inconclusive record if all shards of a run of walks passed with insufficient
/// coverage.
pub fn check_coverage(report: &Report) -> Option<TestRecord> {
    let minimum = report.minimum_requirements?;
    let has_unsuccessful_tests =
        report.count_verdict(Verdict::Failed) + report.count_verdict(Verdict::Inconclusive) > 0;
    // The missing shards may cover the remaining requirements.
    let is_partial =
        report.shards.as_ref().is_some_and(|shards| (shards.included.len() as u64) < shards.count);
    if has_unsuccessful_tests || (is_partial && report.tests.is_empty()) {
        return None;
    }
    let covered = report.count_covered_requirements() as u64;
    let message =
        if report.tests.iter().all(|test| test.step_count == 0 && test.known_failure.is_none()) {
            "no walk took a step, so nothing was tested".into()
        } else if covered < minimum && !is_partial {
            format!(
                "the walks captured {covered} of the {minimum} requirements that \
                 `OnTheFlyMinimumRequirementCount` asks for"
            )
        } else {
            return None;
        };
    Some(TestRecord::inconclusive(INSUFFICIENT_COVERAGE, message))
}

fn merge_machine(mut parts: Vec<Report>) -> Result<Report, String> {
    let machine = &parts[0].machine;
    if parts.iter().any(|part| part.step_count != parts[0].step_count) {
        return Err(format!("the reports for `{machine}` are of different graphs"));
    }
    let shards =
        join_shards(&parts).map_err(|reason| format!("the reports for `{machine}` {reason}"))?;
    let mut merged = Report { shards, ..combine_reports(parts.remove(0), parts) };
    merged.tests.retain(|test| test.name != MISSING_SHARDS);
    // Coverage is a property of the whole run, so it is judged again.
    if merged.shards.is_some() && merged.minimum_requirements.is_some() {
        merged.tests.retain(|test| test.name != INSUFFICIENT_COVERAGE);
    }
    if let Some(Shards { count, included: held }) = &merged.shards
        && let Some(missing) = (1..=*count).find(|shard| held.binary_search(shard).is_err())
    {
        let (machine, present) = (&merged.machine, held.len());
        let message =
            format!("`{machine}` has {present} of {count} shards; {missing}/{count} is missing");
        merged.tests.push(TestRecord::inconclusive(MISSING_SHARDS, message));
    }
    merged.tests.extend(check_coverage(&merged));
    Ok(merged)
}

fn join_shards(parts: &[Report]) -> Result<Option<Shards>, String> {
    let shard_sets: Vec<_> = parts.iter().filter_map(|part| part.shards.as_ref()).collect();
    let Some(&&Shards { count, .. }) = shard_sets.first() else { return Ok(None) };
    if shard_sets.iter().any(|shards| shards.count != count) {
        return Err("are of runs that were split in different ways".into());
    }
    // A shard without a digest is from a version that recorded no run id either.
    let identified = || parts.iter().filter(|part| part.test_digest.is_some());
    if find_different_pair(identified().map(|part| &part.test_digest)).is_some() {
        return Err("are shards of different suites or walk settings; run every shard with the same scripts, strategy and switches".into());
    }
    if find_different_pair(identified().map(|part| &part.run_id)).is_some() {
        return Err("are of different runs: only some shards have a `CORD_RUN_ID`; give every shard the same one".into());
    }
    let mut held: Vec<_> = shard_sets.iter().flat_map(|shards| &shards.included).copied().collect();
    held.sort_unstable();
    match held.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(duplicate) => Err(format!("hold shard {}/{count} twice", duplicate[0])),
        None => Ok(Some(Shards { count, included: held })),
    }
}

/// Adds the tests and the coverage of other runs of the same machine.
pub fn combine_reports(mut merged: Report, parts: Vec<Report>) -> Report {
    for part in parts {
        merged.test_digest = merged.test_digest.or(part.test_digest);
        merged.run_id = merged.run_id.or(part.run_id);
        merged.tests.extend(part.tests);
        merged.covered_steps.extend(part.covered_steps);
        merged.missed_steps.extend(part.missed_steps);
        merged.failed_steps.extend(part.failed_steps);
        merged.blocked_steps.extend(part.blocked_steps);
        merged.minimum_requirements = merged.minimum_requirements.max(part.minimum_requirements);
        for action in part.actions {
            match merged.actions.iter_mut().find(|other| other.name == action.name) {
                Some(other) => other.has_run |= action.has_run,
                None => merged.actions.push(action),
            }
        }
        for status in part.known_failures {
            match merged.known_failures.iter_mut().find(|other| other.entry == status.entry) {
                Some(other) => other.has_occurred |= status.has_occurred,
                None => merged.known_failures.push(status),
            }
        }
        for requirement in part.requirements {
            let existing = merged.get_or_insert_requirement(&requirement.name);
            *existing =
                Requirement { covered: existing.covered || requirement.covered, ..requirement };
        }
    }
    // By length first, so that `case_9` comes before `case_10`.
    merged.tests.sort_by_cached_key(|test| (test.name.len(), test.name.clone()));
    merged.covered_steps.sort();
    merged.covered_steps.dedup();
    // A step is listed once: as failed, else as covered, else as blocked, else as missed.
    let mut listed = HashSet::new();
    merged.failed_steps.retain(|step| listed.insert(step.key));
    merged.failed_steps.sort();
    listed.extend(&merged.covered_steps);
    for steps in [&mut merged.blocked_steps, &mut merged.missed_steps] {
        steps.retain(|step| listed.insert(step.key));
        steps.sort();
    }
    merged
}
