//! Document symbols, and the code lens above each machine.

use cord_model::{FileId, Span, format_count};
use cord_syntax::ast::*;
use lsp_types::request::{CodeLensRequest, DocumentSymbolRequest};
use lsp_types::{
    CodeLens, CodeLensParams, Command, DocumentSymbol, DocumentSymbolParams, SymbolKind,
};

use super::RequestResult;
use crate::analysis::GraphSize;
use crate::project::EditorProject;

pub fn handle_document_symbols(
    project: &EditorProject,
    file: FileId,
    _: DocumentSymbolParams,
) -> RequestResult<DocumentSymbolRequest> {
    let declarations = &project.parsed[file.0 as usize].script.declarations;
    let symbols: Vec<_> = declarations
        .iter()
        .filter_map(|declaration| OutlineBuilder(project).convert_declaration(declaration))
        .collect();
    Ok(Some(symbols.into()))
}

struct OutlineBuilder<'a>(&'a EditorProject);

impl OutlineBuilder<'_> {
    fn build_symbol(&self, name_span: Span, kind: SymbolKind, full_span: Span) -> DocumentSymbol {
        #[expect(deprecated, reason = "the field `deprecated` must be given")]
        DocumentSymbol {
            name: self.0.get_text(name_span).into(),
            detail: None,
            kind,
            tags: None,
            deprecated: None,
            range: self.0.to_range(full_span),
            selection_range: self.0.to_range(name_span),
            children: None,
        }
    }

    fn convert_declaration(&self, declaration: &Declaration) -> Option<DocumentSymbol> {
        let (name, kind, children) = match &declaration.kind {
            DeclarationKind::Using(_) | DeclarationKind::Error(_) => return None,
            DeclarationKind::Config(config) => {
                let clauses =
                    config.clauses.iter().filter_map(|clause| self.convert_clause(clause));
                (config.name.span, SymbolKind::NAMESPACE, clauses.collect())
            }
            DeclarationKind::Machine(machine) => {
                let states = if let BehaviorKind::Table(states) = &machine.body.kind {
                    &states[..]
                } else {
                    &[]
                };
                let states = states.iter().map(|state| {
                    self.build_symbol(state.name.span, SymbolKind::ENUM_MEMBER, state.span)
                });
                (machine.name.span, SymbolKind::CLASS, states.collect())
            }
            DeclarationKind::Constant(constant) => {
                (constant.name.span, SymbolKind::CONSTANT, Vec::new())
            }
            DeclarationKind::Enum(enumeration) => {
                let members = enumeration.members.iter().map(|member| {
                    self.build_symbol(member.name.span, SymbolKind::ENUM_MEMBER, member.span)
                });
                (enumeration.name.span, SymbolKind::ENUM, members.collect())
            }
            DeclarationKind::Struct(structure) => {
                let fields = structure
                    .fields
                    .iter()
                    .map(|field| self.build_symbol(field.name.span, SymbolKind::FIELD, field.span));
                (structure.name.span, SymbolKind::STRUCT, fields.collect())
            }
            DeclarationKind::Handle(name) => (name.span, SymbolKind::STRUCT, Vec::new()),
            DeclarationKind::Interface(interface) => {
                let actions = interface.actions.iter().map(|action| self.convert_action(action));
                (interface.name.span, SymbolKind::INTERFACE, actions.collect())
            }
            DeclarationKind::Requirement(requirement) => {
                (requirement.name.span, SymbolKind::KEY, Vec::new())
            }
            DeclarationKind::Model(model) => {
                let members = model.members.iter().flat_map(|member| self.convert_member(member));
                (model.name.span, SymbolKind::MODULE, members.collect())
            }
        };
        Some(DocumentSymbol {
            children: Some(children),
            ..self.build_symbol(name, kind, declaration.span)
        })
    }

    fn convert_clause(&self, clause: &Clause) -> Option<DocumentSymbol> {
        match &clause.kind {
            ClauseKind::Action(action) => Some(self.convert_action(action)),
            ClauseKind::Switch(setting) => {
                Some(self.build_symbol(setting.name.span, SymbolKind::PROPERTY, clause.span))
            }
            ClauseKind::ActionAll { ty, .. } => {
                Some(self.build_symbol(ty.span, SymbolKind::INTERFACE, clause.span))
            }
            ClauseKind::Domain { .. } | ClauseKind::Bound { .. } | ClauseKind::Error => None,
        }
    }

    fn convert_action(&self, action: &Action) -> DocumentSymbol {
        let kind =
            if action.modifiers.event.is_some() { SymbolKind::EVENT } else { SymbolKind::METHOD };
        self.build_symbol(
            action.name.as_ref().map_or(action.result.span, |name| name.span),
            kind,
            action.span,
        )
    }

    fn convert_member(&self, member: &Member) -> Vec<DocumentSymbol> {
        let (names, kind) = match &member.kind {
            MemberKind::State { variables, .. } => {
                (variables.iter().map(|variable| variable.name.span).collect(), SymbolKind::FIELD)
            }
            MemberKind::Constant(constant) => (vec![constant.name.span], SymbolKind::CONSTANT),
            MemberKind::Function(function) => (vec![function.name.span], SymbolKind::FUNCTION),
            MemberKind::Rule(rule) => (vec![rule.action.span], SymbolKind::METHOD),
            MemberKind::Probe { name, .. } => (vec![name.span], SymbolKind::PROPERTY),
            MemberKind::Accepting(_)
            | MemberKind::Invariant(_)
            | MemberKind::Filter(_)
            | MemberKind::Error => return Vec::new(),
        };
        names.into_iter().map(|name| self.build_symbol(name, kind, member.span)).collect()
    }
}

pub fn handle_code_lens(
    project: &EditorProject,
    file: FileId,
    request: CodeLensParams,
) -> RequestResult<CodeLensRequest> {
    let results = project.exploration.lock_results();
    let build_lens = |declaration: &Declaration| {
        let DeclarationKind::Machine(machine) = &declaration.kind else { return None };
        // Show the lens even while the size is unknown, so that the editor's layout does not shift.
        let title = match results.sizes.get(&machine.name.text) {
            Some(&GraphSize::Complete { states, steps }) => {
                format!("{}, {}", format_count(states, "state"), format_count(steps, "step"))
            }
            Some(&GraphSize::OverBudget { states }) => {
                format!("at least {}; not explored further", format_count(states, "state"))
            }
            None => "show graph".into(),
        };
        let arguments =
            vec![request.text_document.uri.as_str().into(), machine.name.text.clone().into()];
        let command = Command::new(title, "cordc.showGraph".into(), Some(arguments));
        let lens = CodeLens {
            range: project.to_range(machine.name.span),
            command: Some(command),
            data: None,
        };
        machine.parameters.is_empty().then_some(lens)
    };
    Ok(Some(
        project.parsed[file.0 as usize].script.declarations.iter().filter_map(build_lens).collect(),
    ))
}
