//! The names and signatures of machines.

use cord_model::Type;
use cord_syntax::ast;

use super::Globals;
use crate::body::BodyChecker;
use crate::namespace::Namespace;
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use crate::symbols::SymbolKind;
use crate::units::UnitId;

#[derive(Default)]
pub(crate) struct Machines<'a> {
    pub names: Namespace<'a>,
    pub declarations: Vec<&'a ast::Machine>,
    /// For each machine, the types of its parameters and then of its result.
    pub signatures: Vec<Vec<Option<Type>>>,
}

impl<'a> Machines<'a> {
    pub fn declare_machine(&mut self, machine: &'a ast::Machine, reporter: &mut Reporter<'a>) {
        let (name, declaration_span) = (&machine.name, reporter.get_unit_span());
        reporter.declare_name(&mut self.names, "machine", vec![&name.text], name.span);
        self.declarations.push(machine);
        reporter.record_definition(SymbolKind::Machine, name, declaration_span, None, |reporter| {
            reporter
                .get_single_line_text(declaration_span, machine.configs.last().unwrap_or(name).span)
        });
    }

    pub fn resolve_machine_signatures(&mut self, globals: &Globals<'a>, session: &mut Session<'a>) {
        for (declared, entry) in self.declarations.iter().zip(&self.names.entries) {
            let mut checker = BodyChecker::new(globals, session, entry.unit, &[]);
            let types =
                list_parameters(declared).map(|parameter| checker.resolve_type(&parameter.ty));
            self.signatures.push(types.collect());
        }
    }

    pub fn list_units(&self) -> Vec<UnitId> {
        self.names.entries.iter().map(|entry| entry.unit).collect()
    }
}

/// The parameters of `machine`, followed by its result.
pub(crate) fn list_parameters(machine: &ast::Machine) -> impl Iterator<Item = &ast::Parameter> {
    machine.parameters.iter().chain(machine.result.as_deref())
}
