//! Variables, embedded code and graphs inside scenarios.

use crate::support::{assert_accepts, count_states_and_steps, explore, format_diagnostics};

fn create_script(body: &str) -> String {
    format!(
        "handle Lamp;
         config C {{
             action void S.P(int k); action void S.Q(int k); action int S.Open(); action void S.Up(); action void S.Down();
             action event void S.Rang(int k);
         }}
         config Lamps {{ action Lamp(); action void Lamp.Toggle(); }}
         config OnlyUp {{ action void S.Up(); }}
         model Counter {{
             int n; int most = 1;
             rule Up() {{ require n < most; n++; }}
             rule Down() {{ require n > 0; n--; }}
             rule int Open() {{ return n; }}
             accepting n == 0;
         }}
         machine Model() : C {{ construct model program from C }}
         machine Twice(int k) : C {{ P(k); Q(k) }}
         machine TwoLamps() : Lamps {{ new Lamp; new Lamp; _.Toggle }}
         machine Gate() : C {{ states {{ accepting Shut {{ Up => Wide; }} Wide {{ Down => Shut; after 3 => Shut; }} }} }}
         machine M() : C {{ {body} }}"
    )
}

#[test]
fn a_let_variable_keeps_one_value_for_each_entry() {
    let domain = "let int k where k in {1, 2} in";
    assert_accepts(
        &create_script(&format!("{domain} P(k){{2}}")),
        2,
        &["P(1); P(1)", "P(2); P(2)"],
    );
    assert_eq!(count_states_and_steps(&create_script(&format!("{domain} P(k); Q(k)"))), (4, 4));
    assert_eq!(count_states_and_steps(&create_script(&format!("({domain} P(k))*"))), (1, 2));
}

#[test]
fn a_let_constraint_leaves_no_dead_end() {
    let body = "let int x, int y where (. 0 <= x && x < y && y <= 2 .) in P(x); Q(y)";
    assert_accepts(&create_script(body), 2, &["P(0); Q(1)", "P(0); Q(2)", "P(1); Q(2)"]);
    assert_eq!(count_states_and_steps(&create_script(body)), (4, 5));
}

#[test]
fn an_output_binds_a_variable() {
    assert_accepts(&create_script("let int h in Open / h; P(h)"), 2, &["Open / h; P(h)"]);
    assert_accepts(
        &create_script("let int h where h in {3, 4} in Open / h; P(h)"),
        2,
        &["Open / 3; P(3)", "Open / 4; P(4)"],
    );
    assert_accepts(
        &create_script("let int h in ((Up; Open / h; Down) || Model); P(h)"),
        4,
        &["Up; Open / 1; Down; P(1)"],
    );
    assert!(
        format_diagnostics(&create_script("let int h where (. h > 0 .) in Open / h"))
            .contains("`h` has no finite domain")
    );
}

#[test]
fn a_parameter_is_one_value_of_its_argument() {
    assert_accepts(&create_script("Twice({1, 2})"), 2, &["P(1); Q(1)", "P(2); Q(2)"]);
    assert_accepts(&create_script("Twice(_) || (P(5); ...)"), 2, &["P(5); Q(5)"]);
}

#[test]
fn bind_chooses_a_value_for_each_invocation() {
    assert_accepts(
        &create_script("bind P({1, 2}) in P; P(2); Up"),
        3,
        &["P(1); P(2); Up", "P(2); P(2); Up"],
    );
}

#[test]
fn a_preconstraint_adds_no_state() {
    assert_eq!(count_states_and_steps(&create_script("{. Counter.most = 3; .}: Model")), (4, 10));
    assert_eq!(
        count_states_and_steps(&create_script(
            "{. Counter.most = 3; .}: construct accepting paths for Model"
        )),
        (4, 10)
    );
}

#[test]
fn a_second_model_continues_from_the_state_of_the_first() {
    let body = "(construct bounded exploration where PathDepth = 2 for (Up || Model)) ; Rang(1)";
    assert_accepts(&create_script(body), 3, &[]);
    let body = "construct accept completion where Completer = \"Model\" for ({. Counter.most = 2; .}: (Up; Up) || Model)";
    assert_accepts(&create_script(body), 6, &["Up; Up; Down; Down"]);
}

#[test]
fn a_postconstraint_puts_its_requirement_on_the_step_before_it() {
    let graph = explore(&create_script("Up+ : {. Requirement.Capture(\"R\"); .}")).graph;
    assert!(graph.labels.iter().all(|label| label.requirements.len() == 1));
}

#[test]
fn fail_gives_the_shortest_counterexample() {
    let diagnostics = format_diagnostics(&create_script("(...; Open / 1 : fail) || Model"));
    assert!(diagnostics.contains("the shortest trace to it:\n  Up\n  Open / 1\n"), "{diagnostics}");
    assert_eq!(format_diagnostics(&create_script("(...; Open / 2 : fail) || Model")), "");
    assert!(format_diagnostics(&create_script("call Up : fail")).contains("error state"));
}

#[test]
fn negation_matches_arguments() {
    assert_accepts(&create_script("(!call P(1); _) || P({1, 2})"), 1, &["P(2)"]);
    assert_accepts(&create_script("!Rang(1) || Rang({1, 2})"), 1, &["Rang(2)"]);
}

#[test]
fn objects_of_a_scenario_are_its_receivers() {
    let constructor_calls = "new Lamp / Lamp#0; new Lamp / Lamp#1";
    assert_accepts(
        &create_script("TwoLamps"),
        3,
        &[
            &format!("{constructor_calls}; Lamp#0.Toggle"),
            &format!("{constructor_calls}; Lamp#1.Toggle"),
        ],
    );
}

#[test]
fn a_table_tracks_elapsed_time_under_a_scenario() {
    assert_accepts(&create_script("(Up; wait(2); wait(1)) || Gate"), 3, &["Up; wait(2); wait(1)"]);
    assert_accepts(&create_script("(Up; wait({2, 3}); Down) || Gate"), 3, &["Up; wait(2); Down"]);
}

#[test]
fn hidden_steps_do_not_block_a_composition() {
    assert_accepts(&create_script("((Down; Up; Down) reduce OnlyUp) || Up"), 3, &["Up"]);
    assert_accepts(
        &create_script("((Down; Down; Up) collapse OnlyUp) || Up"),
        3,
        &["internal; Up"],
    );
}

#[test]
fn a_blocked_composition_reports_the_actions_of_both_operands() {
    let diagnostics = format_diagnostics(&create_script("(Up; Up; Down) || Model"));
    let expected = "the operands have no common action after `Up`:\n  the left side offers `Up`\n  the right side offers `Down`, `Open / 1`";
    assert!(diagnostics.contains(expected), "{diagnostics}");
}
