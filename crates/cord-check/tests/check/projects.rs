//! Project-level results: usable machines, inheritance, overrides and file order.

use cord_check::Checked;
use cord_model::Type;
use cord_model::ir::{ConstraintId, Machine, TypedBehaviorKind};
use cord_model::switches::{CoverageStrategy, Switches, TestStrategy};

use crate::{check_script, check_with_overrides, list_messages, parse_files};

fn get_machine<'a>(checked: &'a Checked, name: &str) -> &'a Machine {
    &checked.program.machines[checked.program.find_machine(name).unwrap()]
}

fn get_construct_switches<'a>(checked: &'a Checked, name: &str) -> &'a Switches {
    match &get_machine(checked, name).body.as_ref().unwrap().kind {
        TypedBehaviorKind::Construct { switches, .. } => switches,
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_error_invalidates_only_the_machines_that_use_it() {
    let checked = check_script(
        "config Good { action void A(); }
         config More : Good { action void B(); }
         config Bad { action void C(Missing m); }
         model M { rule A() { } rule B() { nothing = 1; } }
         machine Plain() : Good { A }
         machine Program() : Good { construct model program }
         machine Larger() : More { construct model program }
         machine Outer() : More { construct test cases for Larger }
         machine Faulty() : Bad { ... }
         machine Cut() : Good { A; ( }",
    );
    let usable = checked.program.machines.iter().filter(|machine| machine.body.is_some());
    assert_eq!(usable.map(|machine| &*machine.name).collect::<Vec<_>>(), ["Plain", "Program"]);
    let get_diagnostics =
        |name| checked.collect_machine_diagnostics(checked.program.find_machine(name).unwrap());
    assert_eq!(get_diagnostics("Program"), []);
    assert_eq!(
        get_diagnostics("Outer").iter().map(|diagnostic| &diagnostic.message).collect::<Vec<_>>(),
        ["unknown name `nothing`"]
    );
    assert!(
        get_machine(&checked, "Outer").holds_test_cases
            && !get_machine(&checked, "Larger").holds_test_cases
    );
}

#[test]
fn a_model_that_does_not_parse_invalidates_every_model_program() {
    let checked = check_script(
        "config C { action void A(); }
         model First { rule A() { } }
         modle Second { rule A() { require false; } }
         machine Both() : C { construct model program }",
    );
    assert!(get_machine(&checked, "Both").body.is_none());
}

#[test]
fn a_common_ancestor_does_not_undo_an_earlier_parent() {
    let checked = check_script(
        "config Base { action void A(int x) where x in {1}; action void B(); switch StepBound = 1; switch StateBound = 1; }
         config Left : Base { action void A(int x) where x in {2}; action exclude void B(); switch StepBound = 2; switch StateBound = 2; }
         config Right : Base { action void A(int x); switch StateBound = 3; }
         machine M() : Left, Right { A }",
    );
    let Machine { switches, context, .. } = get_machine(&checked, "M");
    assert_eq!((switches.step_bound(), switches.state_bound()), (Some(2), Some(3)));
    assert_eq!(
        context.actions.iter().map(|action| action.constraint).collect::<Vec<_>>(),
        [Some(ConstraintId(1))]
    );
}

const SCRIPT_WITH_CONSTANTS: &str = "
    const int N = 2;
    const int Twice = N * 2;
    config C { action void A(); switch StepBound = Twice; switch MinimumPathLength = 5; }
    model M { const int Most = 1; bool[Most] seen; }
    machine Suite() : C { construct test cases where Strategy = \"ShortTests\" for A }
    machine Cover() : C { construct requirement coverage for Suite }";

#[test]
fn overrides_take_precedence_over_the_script() {
    let checked = check_with_overrides(
        SCRIPT_WITH_CONSTANTS,
        &[("N", "8"), ("Most", "N + 1"), ("strategy", "longtests")],
    );
    assert_eq!((list_messages(&checked), &checked.override_errors), (vec![], &vec![]));
    assert_eq!(get_machine(&checked, "Suite").switches.step_bound(), Some(16));
    assert_eq!(checked.program.state[0].ty, Type::Array(Type::Bool.into(), 9));
    assert_eq!(get_construct_switches(&checked, "Suite").strategy(), TestStrategy::LongTests);
    assert_eq!(get_construct_switches(&checked, "Suite").minimum_path_length(), Some(5));
    assert_eq!(
        get_construct_switches(&checked, "Cover").coverage_strategy(),
        CoverageStrategy::Full
    );
}

#[test]
fn override_errors_are_separate_from_script_errors() {
    let checked = check_with_overrides(
        SCRIPT_WITH_CONSTANTS,
        &[("Twise", "1"), ("StepBound", "many"), ("N", "true")],
    );
    assert_eq!(checked.diagnostics, []);
    let expected = [
        "`Twise` is neither a constant nor a switch; did you mean `Twice`?",
        "switch `StepBound` takes a number or `none`, not `many`",
        "constant `N` takes a value of type `int`, not `true`",
    ];
    assert_eq!(checked.override_errors, expected);
}

#[test]
fn a_machine_can_be_wrapped_in_test_cases() {
    let mut checked = check_script(&format!("{SCRIPT_WITH_CONSTANTS} machine Plain() : C {{ A }}"));
    let plain = checked.program.find_machine("Plain").unwrap();
    let strategy = |name: &str| [("Strategy".to_owned(), name.to_owned())];
    assert!(
        checked.wrap_in_test_cases(plain, &strategy("Full")).unwrap_err().contains("`LongTests`")
    );
    let wrapped = checked.wrap_in_test_cases(plain, &strategy("complete")).unwrap();
    assert!(checked.program.holds_test_cases(wrapped) && !checked.program.holds_test_cases(plain));
    assert!(get_machine(&checked, "Cover").holds_test_cases);
}

#[test]
fn the_order_of_files_does_not_matter() {
    let mut files = [
        ("a.cord", "machine M() : D { B; A } machine Twice() : C { A }"),
        ("b.cord", "config C { action void A(); } machine Twice() : C { A }"),
        ("c.cord", "config D : C { action void B(); } model X { int x; } model Y { int y; }"),
    ];
    let mut check_rotated = || {
        files.rotate_left(1);
        let (sources, parsed) = parse_files(&files);
        let Checked { program, diagnostics, .. } = cord_check::check(&sources, &parsed, &[]);
        let paths: Vec<_> = diagnostics
            .iter()
            .map(|diagnostic| sources[diagnostic.span.unwrap().file].path.clone())
            .collect();
        let machines = program.machines.iter().map(|machine| machine.name.clone());
        (
            paths,
            machines
                .chain(program.state.iter().map(|variable| variable.name.clone()))
                .collect::<Vec<_>>(),
            program.actions,
        )
    };
    let first = check_rotated();
    assert_eq!(first.0, ["b.cord"]);
    assert_eq!([check_rotated(), check_rotated()], [first.clone(), first]);
}
