//! The result of checking, and the queries that commands make on it.

use cord_model::Diagnostic;
use cord_model::switches::Group;

use crate::switches::{self, ConstantOverride};
use crate::symbols::Symbols;
use crate::units::{UnitId, Units};
use cord_model::ir::{Construct, MachineId, Program, TypedBehavior, TypedBehaviorKind};

#[derive(Clone, Debug, Default)]
pub struct Checked {
    pub program: Program,
    /// Syntax errors and semantic diagnostics, sorted by file name and offset.
    pub diagnostics: Vec<Diagnostic>,
    /// Errors in command-line overrides, which have no span.
    pub override_errors: Vec<String>,
    /// Empty unless returned by [`check_with_symbols`](crate::check_with_symbols).
    pub symbols: Symbols,
    pub(crate) units: Units,
    pub(crate) machine_units: Vec<UnitId>,
    pub(crate) constant_overrides: Vec<ConstantOverride>,
}

impl Checked {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The diagnostics of `machine` and of its transitive dependencies.
    pub fn collect_machine_diagnostics(&self, machine: MachineId) -> Vec<Diagnostic> {
        let relevant = self.units.collect_diagnostics(self.machine_units[machine]);
        self.diagnostics
            .iter()
            .filter(|&diagnostic| relevant.contains(diagnostic))
            .cloned()
            .collect()
    }

    /// Adds a machine of the same name that wraps `machine` in `construct test cases` with
    /// `settings`. If its body already is such a construct, `settings` override that construct's
    /// switches.
    pub fn wrap_in_test_cases(
        &mut self,
        machine: MachineId,
        settings: &[(String, String)],
    ) -> Result<MachineId, String> {
        let mut wrapper = self.program.machines[machine].clone();
        let span = wrapper.span;
        let mut switches = wrapper.switches.select_group(Group::TestCases);
        if let Some(TypedBehaviorKind::Construct {
            construct: Construct::TestCases,
            switches: construct_switches,
            body,
        }) = wrapper.body.as_ref().map(|body| body.kind.clone())
        {
            (switches, wrapper.body) = (construct_switches, Some(*body));
        }
        for (name, value) in settings {
            let find_machine = |name: &str| self.program.find_machine(name);
            let group = Some(Group::TestCases);
            switches.override_with(&switches::parse_override(
                name,
                value,
                group,
                span,
                find_machine,
            )?);
        }
        let unit = self.units.add_unit(span);
        self.units.add_dependency(unit, self.machine_units[machine]);
        if let Some(faults) = switches.faults() {
            self.units.add_dependency(unit, self.machine_units[faults]);
            wrapper.body = wrapper.body.filter(|_| self.program.machines[faults].body.is_some());
        }
        wrapper.body = wrapper.body.map(|body| {
            let construct = Construct::TestCases;
            let kind = TypedBehaviorKind::Construct { construct, switches, body: Box::new(body) };
            TypedBehavior { kind, span }
        });
        wrapper.holds_test_cases = true;
        self.machine_units.push(unit);
        self.program.machines.push(wrapper);
        Ok(MachineId(self.program.machines.len() - 1))
    }
}
