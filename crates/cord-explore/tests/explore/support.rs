use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow;

use cord_explore::{Exploration, Progress, Project, World};
use cord_model::ir::MachineId;
use cord_model::{Diagnostic, FileId, Graph, SourceFile, Sources};

struct FixedFiles;

impl World for FixedFiles {
    fn read_file(&self, _: FileId, path: &str) -> io::Result<String> {
        match path {
            "lamp.dot" => {
                Ok(r#"digraph { __start0 -> a; a -> b [label="x/1"]; b -> a [label="x/0"]; }"#
                    .into())
            }
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn report_progress(&self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Runs `action` on the machine `M` of `script`, which must type-check.
pub fn with_machine<T>(script: &str, action: impl FnOnce(Project<'_>, MachineId) -> T) -> T {
    let mut sources = Sources::default();
    let file = sources.add(SourceFile::new("test.cord".into(), script.into()));
    let checked = cord_check::check(&sources, &[cord_syntax::parse_script(file, script)], &[]);
    let errors: Vec<_> =
        checked.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).collect();
    assert!(errors.is_empty(), "{script}\n{errors:#?}");
    let project = Project { sources: &sources, program: &checked.program, world: &FixedFiles };
    action(project, checked.program.find_machine("M").unwrap())
}

pub fn try_explore(script: &str) -> Result<Exploration, Vec<Diagnostic>> {
    with_machine(script, cord_explore::explore)
}

pub fn explore(script: &str) -> Exploration {
    try_explore(script).unwrap_or_else(|errors| panic!("{script}\n{errors:#?}"))
}

/// Explores `script`, and formats every diagnostic with the source text of its span and its notes.
pub fn format_diagnostics(script: &str) -> String {
    let diagnostics =
        try_explore(script).map_or_else(|errors| errors, |exploration| exploration.diagnostics);
    let format_diagnostic = |diagnostic: &Diagnostic| {
        format!(
            "{} @ {}\n{}\n",
            diagnostic.message,
            &script[diagnostic.span.unwrap().range()],
            diagnostic.notes.join("\n")
        )
    };
    diagnostics.iter().map(format_diagnostic).collect()
}

/// The traces of up to `depth` actions that end in an accepting state.
pub fn collect_accepted_traces(graph: &Graph, depth: usize) -> BTreeSet<String> {
    let mut level: BTreeSet<_> = graph.initial.iter().map(|&state| (Vec::new(), state)).collect();
    let mut traces = BTreeSet::new();
    for _ in 0..=depth {
        traces.extend(
            level.iter().filter(|path| graph.flags(path.1).accepting).map(|path| path.0.join("; ")),
        );
        let steps = level
            .iter()
            .flat_map(|(trace, state)| graph.steps(*state).iter().map(move |step| (trace, step)));
        level = steps
            .map(|(trace, step)| {
                ([&trace[..], &[graph.format_label(step.label)]].concat(), step.target)
            })
            .collect();
    }
    traces
}

#[track_caller]
pub fn assert_accepts(script: &str, depth: usize, expected: &[&str]) {
    let expected: BTreeSet<_> = expected.iter().map(|trace| trace.to_string()).collect();
    assert_eq!(collect_accepted_traces(&explore(script).graph, depth), expected, "{script}");
}

pub fn count_states_and_steps(script: &str) -> (usize, usize) {
    let graph = explore(script).graph;
    (graph.state_count(), graph.all_steps().len())
}
