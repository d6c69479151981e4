//! Checks the behavior of each machine against the declaration tables and the checked models.

mod constructs;
mod invocations;
mod model_programs;
mod operators;
mod recursion;
mod tables;

use std::rc::Rc;

use cord_model::Span;
use cord_model::ir::{Import, Machine, MachineId, TypedBehavior, TypedBehaviorKind, Variable};
use cord_model::switches::{Origin, SwitchEntry, Switches};
use cord_syntax::ast;

use crate::body::{BodyChecker, CodeContext};
use crate::declarations::{Declarations, MergedConfig, MergedConfigCache, list_parameters};
use crate::models::CheckedModels;
use crate::namespace::collect_segments;
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use recursion::{MachineUse, check_machine_uses};

/// Returns the machines, and the `import` constructs in them.
pub(crate) fn check_machines<'a>(
    declarations: &Declarations<'a>,
    models: &CheckedModels<'a>,
    session: &mut Session<'a>,
) -> (Vec<Machine>, Vec<Import>) {
    let Declarations { globals, configs, machines: signatures, .. } = declarations;
    let (mut machines, mut uses, mut imports) = (Vec::new(), Vec::new(), Vec::new());
    let mut config_cache = MergedConfigCache::default();
    for (id, entry) in signatures.names.entries.iter().enumerate() {
        let declared = signatures.declarations[id];
        let mut body = BodyChecker::new(globals, session, entry.unit, &[]);
        let merged_config =
            configs.resolve_merged_config(&declared.configs, &mut body, &mut config_cache);
        let checker = MachineChecker {
            declarations,
            models,
            config_cache: &mut config_cache,
            imports: &mut imports,
            body,
            id: MachineId(id),
            switches: merged_config.switches.clone(),
            merged_config,
            variables: Vec::new(),
            uses: Vec::new(),
            holds_test_cases: false,
        };
        let (machine, machine_uses) = checker.check_machine(declared);
        machines.push(machine);
        uses.push(machine_uses);
    }
    check_machine_uses(&mut machines, &uses, &signatures.names, &mut session.reporter);
    (machines, imports)
}

/// Checks one machine.
struct MachineChecker<'d, 'a> {
    declarations: &'d Declarations<'a>,
    models: &'d CheckedModels<'a>,
    config_cache: &'d mut MergedConfigCache,
    imports: &'d mut Vec<Import>,
    /// Checks the arguments and embedded code. Its scope holds the machine's variables.
    body: BodyChecker<'d, 'a>,
    id: MachineId,
    merged_config: Rc<MergedConfig>,
    switches: Switches,
    variables: Vec<Variable>,
    uses: Vec<MachineUse>,
    holds_test_cases: bool,
}

impl<'a> Report<'a> for MachineChecker<'_, 'a> {
    fn reporter(&self) -> &Reporter<'a> {
        self.body.reporter()
    }

    fn reporter_mut(&mut self) -> &mut Reporter<'a> {
        self.body.reporter_mut()
    }

    fn is_suppressed(&mut self, name: &str) -> bool {
        self.body.is_suppressed(name)
    }
}

impl<'a> MachineChecker<'_, 'a> {
    fn check_machine(mut self, declared: &'a ast::Machine) -> (Machine, Vec<MachineUse>) {
        let (id, span, machine_names) =
            (self.id, declared.name.span, &self.declarations.machines.names);
        let own_switches =
            self.body.check_switches(&declared.settings, Origin::Machine, None, machine_names);
        self.switches.override_with(&own_switches);
        self.switches.override_with(&self.locate_overrides(span));

        self.body.frame.context = CodeContext::Argument;
        for (parameter, ty) in
            list_parameters(declared).zip(self.declarations.machines.signatures[id].clone())
        {
            self.declare_variable(parameter, ty, 0);
        }
        let parameter_count = self.variables.len();
        let constraint = self.check_variable_constraint(list_parameters(declared), None, span);
        let body = self.check_behavior(&declared.body).map(|body| match constraint {
            None => body,
            constraint => {
                let span = body.span;
                let kind =
                    TypedBehaviorKind::Let { variables: Vec::new(), constraint, body: body.into() };
                TypedBehavior { kind, span }
            }
        });
        let Self { merged_config, switches, variables, uses, holds_test_cases, .. } = self;
        let (name, context) = (declared.name.text.as_str().into(), merged_config.context.clone());
        let configs = collect_segments(&declared.configs).join(", ");
        let machine = Machine {
            name,
            span,
            configs,
            context,
            switches,
            variables,
            parameter_count,
            body,
            holds_test_cases,
        };
        (machine, uses)
    }

    /// Returns the command line's switches, located at `span`.
    fn locate_overrides(&self, span: Span) -> Switches {
        let overrides = self.declarations.switch_overrides.iter();
        overrides.map(|(switch, entry)| (switch, SwitchEntry { span, ..entry.clone() })).collect()
    }

    fn record_machine_use(&mut self, machine: MachineId, span: Span, is_invocation: bool) {
        self.depend_on(self.declarations.machines.names.entries[machine].unit);
        self.uses.push(MachineUse { machine, span, is_invocation });
    }

    fn resolve_config(&mut self, name: &ast::Name) -> Rc<MergedConfig> {
        self.declarations.configs.resolve_merged_config(
            std::slice::from_ref(name),
            &mut self.body,
            self.config_cache,
        )
    }
}
