//! The machine that is analyzed.

use cord_explore::Project;
use cord_model::ir::{
    Construct, Invocation, MachineId, Pattern, PatternKind, Phase, Program, TypedBehavior,
    TypedBehaviorKind,
};
use cord_model::switches::Switches;
use cord_model::{ActionId, Diagnostic, Graph, Name, Span};
use cord_testgen::complete::ArgumentDomains;

use crate::outcome::CommandResult;
use crate::session::Session;

pub struct AnalyzedMachine {
    /// For a `construct test cases` machine, the graph of the operand.
    pub graph: Graph,
    /// The machine's switches, overridden by those of the construct, if any.
    pub switches: Switches,
    pub domains: ArgumentDomains,
    /// The states of a table or an imported file that are not in the graph.
    pub unreachable: Vec<Name>,
    /// The span of the machine's name in its declaration.
    span: Span,
}

impl AnalyzedMachine {
    pub fn new(session: &Session, id: MachineId) -> CommandResult<Self> {
        let mut program = session.scripts.checked.program.clone();
        let machine = &mut program.machines[id];
        let mut switches = machine.switches.clone();
        if let Some(TypedBehaviorKind::Construct {
            construct: Construct::TestCases,
            switches: construct_switches,
            body,
        }) = machine.body.as_ref().map(|body| body.kind.clone())
        {
            switches.override_with(&construct_switches);
            (machine.body, machine.holds_test_cases) = (Some(*body), false);
        }
        let explore = |program: &Program| {
            session
                .progress_bar
                .show_during(|| cord_explore::explore(Project { program, ..session.project() }, id))
        };
        let exploration = session.report_errors(explore(&program))?;
        session.report_diagnostics(&exploration.diagnostics)?;
        let (graph, unreachable) = (exploration.graph, exploration.unreachable);

        // An action invoked without a model takes exactly the arguments that its config allows.
        let mut domains = ArgumentDomains::default();
        for declared in &program.machines[id].context.clone().actions {
            let action = &program.actions[declared.action.0 as usize];
            let position = graph.actions.iter().position(|other| other == action);
            let Some(position) = position.filter(|_| action.kind.has_return()) else { continue };
            let span = declared.span;
            let types = action.parameters.iter().map(|parameter| &parameter.ty);
            let create_wildcard =
                |ty: &_| Pattern { kind: PatternKind::Any, ty: Clone::clone(ty), span };
            let patterns = types.chain([&action.result]).map(create_wildcard).collect();
            let invocation =
                Invocation { action: declared.action, phase: Phase::Whole, patterns, span };
            program.machines[id].body =
                Some(TypedBehavior { kind: TypedBehaviorKind::Action(invocation), span });
            // If the config gives no finite domain, the values in the graph are used.
            if let Ok(action_exploration) = explore(&program) {
                let rows = action_exploration
                    .graph
                    .used_labels()
                    .map(|(_, label)| label.arguments.clone());
                let mut rows: Vec<_> = rows.collect();
                rows.sort();
                rows.dedup();
                domains.insert(ActionId(position as u32), rows);
            }
        }
        Ok(Self { graph, switches, domains, unreachable, span: program.machines[id].span })
    }

    pub fn report_error<T>(
        &self,
        session: &Session,
        result: Result<T, Diagnostic>,
    ) -> CommandResult<T> {
        session.report_errors(
            result.map_err(|error| vec![session.project().locate_diagnostic(error, self.span)]),
        )
    }
}
