//! Constants, requirements, and command-line overrides.

use cord_model::ir::{Expression, ExpressionKind, MachineId, Statement};
use cord_model::switches::{Switch, Switches};
use cord_model::{Diagnostic, FileId, Name, Span, Type};
use cord_syntax::ParsedScript;
use cord_syntax::ast::{self, DeclarationKind};

use super::Globals;
use super::on_demand::Resolution;
use crate::body::{BodyChecker, build};
use crate::messages::find_closest_name;
use crate::namespace::{LookupScope, Namespace, Segments, collect_segments};
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use crate::switches::{self, ConstantOverride};
use crate::symbols::SymbolKind;

/// A requirement is also a constant, whose value is its name.
#[derive(Default)]
pub(crate) struct Constants<'a> {
    pub names: Namespace<'a>,
    definitions: Vec<Definition<'a>>,
    /// The name and text of each requirement.
    pub requirements: Vec<(Name, String)>,
}

#[derive(Clone, Copy)]
enum Definition<'a> {
    /// With the override that replaces its value, if any.
    Constant(&'a ast::Constant, Option<&'a Override<'a>>),
    Requirement(&'a ast::Name),
}

/// The cache of constant values, indexed like [`Constants::names`].
#[derive(Default)]
pub(crate) struct ResolvedConstants {
    resolutions: Vec<Resolution<Expression>>,
    /// The overridden constants, with the units that read them.
    pub overrides: Vec<ConstantOverride>,
}

pub(crate) struct Override<'a> {
    name: &'a str,
    text: &'a str,
    /// `text`, parsed as the value of a constant declaration.
    parsed: ParsedScript,
}

impl<'a> Override<'a> {
    pub fn new((name, text): &'a (String, String)) -> Self {
        let parsed =
            cord_syntax::parse_script(FileId::default(), &format!("const int N = {text};"));
        Self { name, text, parsed }
    }

    fn get_expression(&self) -> Option<&ast::Expression> {
        match (&self.parsed.script.declarations[..], &self.parsed.diagnostics[..]) {
            ([ast::Declaration { kind: DeclarationKind::Constant(constant), .. }], []) => {
                Some(&constant.value)
            }
            _ => None,
        }
    }
}

impl<'a> Constants<'a> {
    /// `owner` is the path of the enclosing model, or empty.
    pub fn declare_constant(
        &mut self,
        constant: &'a ast::Constant,
        owner: &[&'a str],
        reporter: &mut Reporter<'a>,
    ) {
        let (name, declaration_span) = (constant.name.last(), reporter.get_unit_span());
        let path = [owner, &collect_segments(&constant.name.parts)].concat();
        reporter.declare_name(&mut self.names, "constant", path, name.span);
        self.definitions.push(Definition::Constant(constant, None));
        reporter.record_definition(
            SymbolKind::Constant,
            name,
            declaration_span,
            None,
            |reporter| {
                format!(
                    "const {}",
                    reporter.get_single_line_text(constant.ty.span, constant.value.span)
                )
            },
        );
    }

    pub fn declare_requirement(
        &mut self,
        requirement: &'a ast::Requirement,
        reporter: &mut Reporter<'a>,
    ) {
        let (name, declaration_span) = (&requirement.name, reporter.get_unit_span());
        reporter.declare_name(&mut self.names, "requirement", vec![&name.text], name.span);
        self.definitions.push(Definition::Requirement(name));
        let text = requirement.text.clone().unwrap_or_default();
        self.requirements.push((name.text.as_str().into(), text));
        reporter.record_definition(
            SymbolKind::Requirement,
            name,
            declaration_span,
            None,
            |reporter| reporter.get_single_line_text(declaration_span, declaration_span),
        );
    }

    /// Attaches each override to the constants that it names, and parses the others as switches.
    pub fn apply_overrides(
        &mut self,
        overrides: &'a [Override<'a>],
        usings: &[(FileId, Segments<'a>)],
        machine_names: &Namespace,
        session: &mut Session,
    ) -> Switches {
        let lookup_scope = LookupScope { enclosing: &[], file: FileId(u32::MAX), usings };
        let mut switch_overrides = Switches::default();
        for requested in overrides {
            let path: Vec<&str> = requested.name.split('.').collect();
            let mut entries = Vec::new();
            for id in self.names.find_best_matches(&path, &lookup_scope) {
                if let Definition::Constant(_, replacement) = &mut self.definitions[id] {
                    *replacement = Some(requested);
                    entries.push(&self.names.entries[id]);
                }
            }
            if let Some(entry) = entries.first() {
                session.constants.overrides.push(ConstantOverride {
                    name: requested.name.to_owned(),
                    span: entry.span,
                    readers: Vec::new(),
                });
                continue;
            }
            match self.parse_switch_override(requested, machine_names) {
                Ok(parsed) => switch_overrides.override_with(&parsed),
                Err(message) => session.override_errors.push(message),
            }
        }
        switch_overrides
    }

    fn parse_switch_override(
        &self,
        &Override { name, text, .. }: &Override,
        machine_names: &Namespace,
    ) -> Result<Switches, String> {
        if Switch::find_by_name(name).next().is_none() {
            let known = switches::list_names().map(|name| -> &str { name });
            let suggestion = find_closest_name(name, known.chain(self.names.list_last_segments()));
            let hint =
                suggestion.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            return Err(format!("`{name}` is neither a constant nor a switch{hint}"));
        }
        let find_machine =
            |name: &str| machine_names.find_by_suffix(&[name]).first().copied().map(MachineId);
        switches::parse_override(name, text, None, Span::default(), find_machine)
    }
}

/// Resolves the constants that no type has needed yet.
pub(super) fn resolve_constants<'a>(globals: &Globals<'a>, session: &mut Session<'a>) {
    for (id, entry) in globals.constants.names.entries.iter().enumerate() {
        BodyChecker::new(globals, session, entry.unit, &[]).evaluate_constant(id, entry.span);
    }
}

impl<'a> BodyChecker<'_, 'a> {
    pub fn resolve_constant(&mut self, id: usize, use_span: Span) -> Option<Expression> {
        if let Definition::Constant(_, Some(constant_override)) =
            self.globals.constants.definitions[id]
        {
            let overrides = self.session.constants.overrides.iter_mut();
            for constant in overrides.filter(|constant| constant.name == constant_override.name) {
                constant.readers.push(self.session.reporter.unit);
            }
        }
        self.evaluate_constant(id, use_span)
    }

    fn evaluate_constant(&mut self, id: usize, use_span: Span) -> Option<Expression> {
        let constants = &self.globals.constants;
        let (declaration, replacement) = match constants.definitions[id] {
            Definition::Constant(declaration, replacement) => (declaration, replacement),
            Definition::Requirement(name) => return Some(build::string(&name.text, use_span)),
        };
        let (entry, resolutions) =
            (&constants.names.entries[id], &mut self.session.constants.resolutions);
        resolutions.resize(constants.definitions.len(), Resolution::Pending);
        let value = match &resolutions[id] {
            Resolution::Done(value) => value.clone(),
            Resolution::InProgress => {
                let message = format!("constant `{}` depends on itself", entry.path.join("."));
                let cycle = Diagnostic::error(use_span, message);
                self.fail_with_diagnostic(cycle.with_related(entry.span, "declared here"))
            }
            Resolution::Pending => self.resolve_on_demand(entry, use_span, |this| {
                this.session.constants.resolutions[id] = Resolution::InProgress;
                let value = this.check_constant_value(declaration, replacement);
                this.session.constants.resolutions[id] = Resolution::Done(value.clone());
                value
            }),
        };
        Some(Expression { span: use_span, ..value? })
    }

    fn check_constant_value(
        &mut self,
        declaration: &'a ast::Constant,
        replacement: Option<&'a Override<'a>>,
    ) -> Option<Expression> {
        let ty = self.resolve_type(&declaration.ty)?;
        let mut value = self.check_expression(&declaration.value, &ty)?;
        if let Some(requested) = replacement {
            let span = value.span;
            if ty == Type::String && !requested.text.starts_with('"') {
                return Some(build::string(requested.text, span));
            }
            match self
                .check_speculatively(|this| this.check_expression(requested.get_expression()?, &ty))
            {
                Some(requested) => value = Expression { span, ..requested },
                None => self.session.override_errors.push(format!(
                    "constant `{}` takes a value of type `{ty}`, not `{}`",
                    requested.name, requested.text
                )),
            }
        }
        if build::is_leaf(&value) {
            return Some(value);
        }
        // As a function, the value has its own locals and is not duplicated at each use.
        let (span, name) = (value.span, &declaration.name.last().text);
        let function = self.add_function(name, vec![Statement::Return(Some(value))], span);
        Some(build::expression(ExpressionKind::Call(function, Vec::new()), ty, span))
    }
}
