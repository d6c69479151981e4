//! Compares cordc with other tools: `cargo bench --bench peers -- [NAME…]` runs the benchmarks
//! whose names contain a NAME, or all of them.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its benchmark")]

mod allocators;
mod checking;
mod complete;
mod exploring;
mod front_end;
mod generated_crate;
mod graphs;
pub mod measure;
mod separating;
mod shapes;
#[path = "../support.rs"]
pub mod support;
mod walks;

const BENCHMARKS: &[(&str, fn())] = &[
    // One line per benchmark.
    ("allocators", allocators::compare_allocators),
    ("check", checking::measure_large_scripts),
    ("covering-arrays", separating::measure_covering_arrays),
    ("explore-peers", exploring::run),
    ("explore-shapes", shapes::run),
    ("complete-analysis", complete::measure_analysis),
    ("complete-costs", complete::measure_costs),
    ("complete-speed", complete::measure_speed),
    ("front_end", front_end::run),
    ("graph-constructs", graphs::measure_constructs),
    ("graph-formats", graphs::measure_formats),
    ("graph-tours", graphs::measure_tours),
    ("walks-finding-bugs", walks::measure_bug_detection),
    ("walks-reports", walks::measure_reports),
    ("walks-shrinking", walks::measure_shrinking),
    ("walks-speed", walks::measure_speed),
    ("generated-crate", generated_crate::run),
    ("separating-faults", separating::measure_fault_domains),
    ("separating-max-states", separating::measure_max_states),
];

fn main() {
    if let Ok(bug) = std::env::var(walks::ADAPTER_VARIABLE) {
        return walks::systems::serve(bug.parse().ok());
    }
    let filters: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names: Vec<&str> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    for part in &filters {
        assert!(names.iter().any(|name| name.contains(part)), "no `{part}` among {names:?}");
    }
    for (name, run) in BENCHMARKS {
        if filters.is_empty() || filters.iter().any(|part| name.contains(part)) {
            println!("\n{name}");
            run();
        }
    }
}
