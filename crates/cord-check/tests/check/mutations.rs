//! On randomly mutated scripts, the checker never panics or drops a machine without an error.

use crate::annotated::load_fixtures;
use cord_model::ir::MachineId;

#[test]
fn a_machine_has_no_body_exactly_when_a_dependency_has_an_error() {
    let mut random = fastrand::Rng::with_seed(1);
    let rounds = std::env::var("ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    for (path, text) in load_fixtures() {
        let valid_lines = text.lines().filter(|line| !line.contains("//"));
        for text in [text.clone(), valid_lines.collect::<Vec<_>>().join("\n")] {
            let tokens: Vec<_> = text
                .as_bytes()
                .chunk_by(|left, right| {
                    left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric()
                })
                .collect();
            let identifier_indices: Vec<_> = (0..tokens.len())
                .filter(|&index| tokens[index][0].is_ascii_alphanumeric())
                .collect();
            for round in 0..rounds {
                let mut tokens = tokens.clone();
                for _ in 0..3 {
                    let mut choose_index = || {
                        if round % 4 == 0 {
                            random.usize(..tokens.len())
                        } else {
                            identifier_indices[random.usize(..identifier_indices.len())]
                        }
                    };
                    let (to, from) = (choose_index(), choose_index());
                    tokens[to] = tokens[from];
                }
                let script = String::from_utf8_lossy(&tokens.concat()).into_owned();
                let checked = crate::check_script(&script);
                for (id, machine) in checked.program.machines.iter().enumerate() {
                    let has_error = checked
                        .collect_machine_diagnostics(MachineId(id))
                        .iter()
                        .any(|diagnostic| diagnostic.is_error());
                    assert_eq!(
                        machine.body.is_none(),
                        has_error,
                        "{path}: {}\n{script}",
                        machine.name
                    );
                }
                assert!(
                    checked
                        .diagnostics
                        .iter()
                        .all(|diagnostic| script.get(diagnostic.span.unwrap().range()).is_some())
                );
            }
        }
    }
}
