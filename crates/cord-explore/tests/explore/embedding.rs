//! Machines that are serialized for a generated crate, with their subgraphs precomputed.

use std::sync::Arc;

use cord_eval::{EmbeddedModel, Stepper};
use indexmap::IndexSet;

use crate::support::with_machine;

fn create_script(body: &str) -> String {
    format!(
        "handle Job; struct Pair {{ int X; string Y; }}
        config Visible {{ action int Add(string s) where s in {{\"a\", \"b\"}}; }}
        config C : Visible {{ action void Clear(); action Job Open(); action void Use(Job job); action void Show(Pair pair); }}
        model Subject {{
            Sequence<string> items;
            rule int Add(string s) {{ require items.Count < 2; items.Add(s); return items.Count; }}
            rule Clear() {{ assert items.Count != 1; items.Clear(); }}
        }}
        machine Model() : C {{ construct model program }}
        machine Timed() : C {{ states {{ Off {{ Clear => On; }} On {{ Add(_) => On; after 3 => Off; }} }} }}
        machine Jobs() : C {{ states {{ Empty {{ Open => Full; }} Full {{ }} }} }}
        machine Lamp() : C {{ construct import where File = \"lamp.dot\" }}
        machine Short() : C {{ construct bounded exploration where PathDepth = 4 for Model }}
        machine M() : C {{ {body} }}"
    )
}

/// Describes each reachable state with its variables, flags, error and steps.
fn describe_graph(mut stepper: Stepper<'_>) -> Vec<String> {
    let mut states = IndexSet::<_>::from_iter(stepper.find_initial_states().unwrap());
    let mut lines = Vec::new();
    while let Some(state) = states.get_index(lines.len()).cloned() {
        let expansion = stepper.expand(&state).unwrap();
        let steps = expansion
            .steps
            .into_iter()
            .map(|(label, target)| (label, states.insert_full(target).0));
        let (steps, variables): (Vec<_>, _) =
            (steps.collect(), stepper.get_behavior().format_variables(&state));
        lines.push(format!("{variables:?} {:?} {:?} {steps:?}", expansion.flags, expansion.error));
    }
    lines
}

#[test]
fn a_decoded_machine_has_the_same_graph_on_another_thread() {
    for body in [
        "Model",
        "construct test cases for Model",
        "Clear; Timed",
        "Jobs; Use",
        "Clear; Lamp",
        "Short; Model",
        "Timed || Model",
        "(construct accepting paths for (let Pair p where p in {Pair(1, \"x\")} in (Show(p); Show(p)))); Clear",
    ] {
        let (bytes, expected) = with_machine(&create_script(body), |project, machine| {
            let model = cord_explore::embed_machine(project, machine).unwrap();
            let behavior = cord_explore::prepare_behavior(project, machine).unwrap();
            (model.encode().unwrap(), describe_graph(Stepper::new(behavior)))
        });
        let behavior = Arc::new(EmbeddedModel::decode(&bytes).unwrap()).create_behavior().unwrap();
        let stepper = Stepper::new(behavior.into());
        assert!(expected.len() > 2, "{body}");
        assert_eq!(
            std::thread::spawn(|| describe_graph(stepper)).join().unwrap(),
            expected,
            "{body}"
        );
        assert!(EmbeddedModel::decode(&bytes[..bytes.len() / 2]).is_err());
    }
}

#[test]
fn a_later_construct_that_uses_variables_is_rejected() {
    for body in ["Clear; Short", "Short*"] {
        let script = create_script(body);
        let errors = with_machine(&script, cord_explore::embed_machine).err().unwrap();
        assert!(errors[0].message.starts_with("`M` cannot be embedded"), "{errors:?}");
        assert!(script[errors[0].get_span().range()].contains("bounded exploration"));
    }
}
