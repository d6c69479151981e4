//! Bounds that switches set.

use itertools::Itertools;

use crate::support::{count_states_and_steps, explore, format_diagnostics};

fn create_script(switches: &str, members: &str) -> String {
    format!(
        "config C {{ action void S.Up(); action bool S.Flip(); action event void S.Tick(bool loud); }}
         model Counter {{ int n; rule Up() {{ n++; }} {members} }}
         machine M() : C where {switches} {{ construct model program from C }}"
    )
}

#[test]
fn bounds_count_calls_and_returns_separately() {
    assert_eq!(count_states_and_steps(&create_script("PathDepthBound = 6", "")), (4, 3));
    assert_eq!(count_states_and_steps(&create_script("PathDepthBound = 7", "")), (4, 3));
    assert_eq!(count_states_and_steps(&create_script("StepBound = 6", "")), (4, 3));
    assert_eq!(count_states_and_steps(&create_script("StateBound = 7", "")), (4, 3));
    let diagnostics = format_diagnostics(&create_script("StepBound = 4", ""));
    assert!(
        diagnostics.contains("`StepBound = 4` cuts `M` at 1 state")
            && diagnostics.contains("after `Up; Up`"),
        "{diagnostics}"
    );
}

#[test]
fn depth_is_that_of_the_shortest_path_in_atomic_steps() {
    let ticks = "rule Tick(bool loud) { require loud; n++; }";
    assert_eq!(explore(&create_script("PathDepthBound = 5", ticks)).graph.state_count(), 6);
}

#[test]
fn truncation_keeps_all_system_choices_or_none() {
    let members = "rule bool Flip() { choose bool side; n += side ? 10 : 100; return side; } rule Tick(bool loud) { n += loud ? 1000 : 2000; }";
    let switches = ["StateBound", "StepBound", "PathDepthBound", "StepsPerStateBound"];
    for ((switch, bound), depth_first) in
        switches.into_iter().cartesian_product(1..12).cartesian_product([false, true])
    {
        let fallback_bound = if switch == "StateBound" { "StepBound" } else { "StateBound" };
        let graph = explore(&create_script(
            &format!("{switch} = {bound}, {fallback_bound} = 60, DepthFirst = {depth_first}"),
            members,
        ))
        .graph;
        for state in graph.states() {
            let count_steps = |name| {
                graph
                    .steps(state)
                    .iter()
                    .filter(|step| &*graph.action(step.label).name == name)
                    .count()
            };
            assert!(count_steps("Flip") != 1 && count_steps("Tick") != 1, "{switch} = {bound}");
            assert!(
                count_steps("Tick") == 2 || graph.steps(state).is_empty(),
                "{switch} = {bound}"
            );
            assert_eq!(
                graph.flags(state).bound,
                graph.steps(state).len() < 5,
                "{switch} = {bound}"
            );
        }
    }
}

#[test]
fn exploring_can_stop_at_the_first_error() {
    let graph = explore(&create_script(
        "StopAtError = true",
        "rule bool Flip() { assert n < 3; return true; }",
    ))
    .graph;
    assert!(graph.states().any(|state| graph.flags(state).error) && graph.state_count() < 10);
}
