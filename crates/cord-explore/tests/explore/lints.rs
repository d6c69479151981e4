//! Warnings about behavior that is missing from a graph.

use crate::support::{assert_accepts, format_diagnostics};

fn create_script(machine: &str) -> String {
    format!(
        "config C {{
            action void S.Up(); action void S.Down(); action event void S.Tick();
            action void S.Get(int key) where key in {{1, 2}};
         }}
         model Counter {{
            int n;
            rule Up() {{ require n < 4; n++; capture \"up\"; }}
            rule Down() {{ require n > 0; n--; }}
            invariant n != 3;
            accepting n == 0;
         }}
         machine Model() : C {{ construct model program from C }}
         machine Back() : C {{ Down* || Model }}
         machine M() : C {{ {machine} }}"
    )
}

#[track_caller]
fn assert_reports(machine: &str, expected: &str) {
    let diagnostics = format_diagnostics(&create_script(machine));
    assert!(diagnostics.contains(expected), "{diagnostics}");
}

#[test]
fn an_argument_outside_its_declared_domain_is_reported() {
    assert_eq!(
        format_diagnostics(&create_script("Get(1) | Get(3)")).trim(),
        "this step never happens in `M` @ Get(3)"
    );
}

#[test]
fn a_machine_that_never_accepts_is_reported() {
    assert_reports(
        "Up; call Up; Tick; return Up",
        "`M` never accepts @ M\nafter `Up` nothing can happen",
    );
}

#[test]
fn pruning_does_not_hide_an_error_state() {
    assert_reports("construct accepting paths for Model", "this invariant does not hold @ n != 3");
}

#[test]
fn an_uncaptured_requirement_to_cover_is_reported() {
    let machine = "construct requirement coverage where RequirementsToCover = \"up, pu\" for (Up; Down) || Model";
    assert_reports(machine, "no step captures `pu`");
}

#[test]
fn the_operand_of_accept_completion_need_not_accept() {
    let script = create_script(
        "construct accept completion where Completer = \"Back\" for (Up; Up) || Model",
    );
    assert_eq!(format_diagnostics(&script), "");
    assert_accepts(&script, 4, &["Up; Up; Down; Down"]);
}

#[test]
fn every_test_of_an_inner_suite_is_kept() {
    let script = create_script("Tick; (construct test cases for Get(1) | Get(2))");
    assert_accepts(&script, 3, &["Tick; Get(1)", "Tick; Get(2)"]);
}
