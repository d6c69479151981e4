//! The table of the actions that configs and interfaces declare.

use cord_model::ir::{Constraint, ContextAction};
use cord_model::{Action, ActionId, ActionKind, Diagnostic, Mode, Parameter, Span};
use cord_syntax::ast;
use rustc_hash::FxHashMap;

use crate::body::BodyChecker;
use crate::namespace::{Namespace, Segments, collect_segments, is_suffix_match};
use crate::reporter::{Report, Reporter};
use crate::symbols::SymbolKind;
use crate::units::UnitId;

#[derive(Default)]
pub(crate) struct Actions<'a> {
    pub definitions: Vec<Action>,
    pub constraints: Vec<Constraint>,
    by_name: FxHashMap<&'a str, Vec<ActionId>>,
    /// Keyed by the last segment of the qualifier, which may be empty, and the name.
    by_qualifier: FxHashMap<(&'a str, &'a str), Vec<ActionId>>,
    /// For each action, its full qualifier and the span of its first declaration.
    pub(super) origins: Vec<(Segments<'a>, Span)>,
    /// A config whose `action all` did not resolve, which may explain any unknown action.
    pub failed_import: Option<UnitId>,
    pub(super) interface_names: Namespace<'a>,
    pub(super) interfaces: Vec<(&'a ast::Interface, Vec<(&'a ast::Action, ContextAction)>)>,
}

impl<'a> Actions<'a> {
    pub const WAIT: ActionId = ActionId(0);

    /// The actions called `name` whose qualifier is a suffix match of `qualifier`.
    pub fn find_by_path(&self, qualifier: &[&str], name: &str) -> Vec<ActionId> {
        let Some(&owner) = qualifier.last() else { return self.find_by_name(name).to_vec() };
        let candidates = ["", owner].map(|owner| self.by_qualifier.get(&(owner, name)));
        let mut found: Vec<_> = candidates.into_iter().flatten().flatten().copied().collect();
        found.retain(|id| is_suffix_match(&self.origins[id.0 as usize].0, qualifier));
        found.sort_unstable();
        found
    }

    /// The actions called `name`, in ascending order.
    pub fn find_by_name(&self, name: &str) -> &[ActionId] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add_action(
        &mut self,
        action: Action,
        qualifier: Segments<'a>,
        name: &'a str,
        span: Span,
    ) {
        let (id, owner) = (ActionId(self.origins.len() as u32), qualifier.last().unwrap_or(&""));
        self.by_name.entry(name).or_default().push(id);
        self.by_qualifier.entry((owner, name)).or_default().push(id);
        self.origins.push((qualifier, span));
        self.definitions.push(action);
    }

    pub fn declare_interface(
        &mut self,
        interface: &'a ast::Interface,
        reporter: &mut Reporter<'a>,
    ) {
        let (path, declaration_span) = (&interface.name, reporter.get_unit_span());
        let name = path.last();
        reporter.declare_name(
            &mut self.interface_names,
            "interface",
            collect_segments(&path.parts),
            name.span,
        );
        self.interfaces.push((interface, Vec::new()));
        reporter.record_definition(SymbolKind::Interface, name, declaration_span, None, |_| {
            format!("interface {path}")
        });
    }

    pub fn get_action(&self, id: ActionId) -> &Action {
        &self.definitions[id.0 as usize]
    }

    /// The signature in the syntax of a config.
    pub fn format_signature(&self, id: ActionId) -> String {
        let action = self.get_action(id);
        let listed = action.parameters.iter().skip(action.has_receiver().into());
        let parameter = |parameter: &Parameter| {
            format!("{}{} {}", get_mode_keyword(parameter.mode), parameter.ty, parameter.name)
        };
        let parameters = listed.map(parameter).collect::<Vec<_>>().join(", ");
        let Action { qualifier, name, result, .. } = action;
        let dot = if qualifier.is_empty() { "" } else { "." };
        match action.kind {
            ActionKind::Constructor | ActionKind::Wait => format!("{name}({parameters})"),
            ActionKind::Event => format!("event void {qualifier}{dot}{name}({parameters})"),
            _ => format!("{result} {qualifier}{dot}{name}({parameters})"),
        }
    }

    /// Adds a label to `diagnostic` for the declaration of each of `actions`.
    pub fn label_declarations(
        &self,
        mut diagnostic: Diagnostic,
        actions: &[ActionId],
    ) -> Diagnostic {
        for &action in actions.iter().filter(|&&action| action != Actions::WAIT) {
            let description = format!("declared as `{}`", self.format_signature(action));
            diagnostic = diagnostic.with_related(self.get_span(action), description);
        }
        diagnostic
    }

    /// Records a use of `action`, and of the handle type or interface that qualifies it.
    pub fn record_action_reference(
        &self,
        checker: &mut BodyChecker,
        qualifier: &[ast::Name],
        name: Span,
        action: ActionId,
    ) {
        if !checker.is_recording_symbols() {
            return;
        }
        if action != Actions::WAIT {
            checker.record_reference(name, self.get_span(action));
        }
        let Some(last) = qualifier.last() else { return };
        let definition =
            [&checker.globals.types.names, &self.interface_names].iter().find_map(|names| {
                let found = checker.find_entries(names, &collect_segments(qualifier), name.file);
                Some(names.entries[*found.first()?].span)
            });
        definition
            .into_iter()
            .for_each(|definition| checker.record_reference(last.span, definition));
    }

    pub fn list_names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name.keys().copied()
    }

    pub fn get_span(&self, action: ActionId) -> Span {
        self.origins[action.0 as usize].1
    }
}

pub(crate) fn get_mode_keyword(mode: Mode) -> &'static str {
    match mode {
        Mode::In => "",
        Mode::Move => "move ",
        Mode::Out => "out ",
        Mode::Ref => "ref ",
    }
}

pub(crate) fn lower_mode(node: ast::Mode) -> Mode {
    match node {
        ast::Mode::In => Mode::In,
        ast::Mode::Move => Mode::Move,
        ast::Mode::Out => Mode::Out,
        ast::Mode::Ref => Mode::Ref,
    }
}
