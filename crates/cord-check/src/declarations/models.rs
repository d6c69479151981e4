//! The table of models, with their state variables and function signatures.

use cord_model::ir::{FunctionId, ModelId, StateVariable, StateVariableId};
use cord_model::{Span, Type};
use cord_syntax::ast::{self, MemberKind};
use rustc_hash::FxHashMap;

use super::Globals;
use super::constants::Constants;
use super::model_index::ModelIndex;
use crate::body::{BodyChecker, get_uninitialized_type};
use crate::messages::diagnose_duplicate;
use crate::namespace::{Namespace, collect_segments};
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use crate::symbols::SymbolKind;
use crate::units::UnitId;

#[derive(Default)]
pub(crate) struct Models<'a> {
    pub names: Namespace<'a>,
    pub index: ModelIndex,
    pub declarations: Vec<(&'a ast::Model, UnitId)>,
    /// Declarations with syntax errors that may be models.
    pub unparsed: Vec<UnitId>,
    pub members: Vec<FxHashMap<&'a str, (Member, Span)>>,
    /// The state variables of all models, without their initializers.
    pub state: Vec<StateVariable>,
    pub bodies: Vec<(ModelId, MemberBody<'a>)>,
}

/// Code that is checked after all signatures are resolved.
pub(crate) enum MemberBody<'a> {
    Initializer(StateVariableId, &'a ast::Expression),
    Function(Signature, &'a ast::Function),
}

#[derive(Clone)]
pub(crate) enum Member {
    State(StateVariableId),
    /// Overloads differ in their number of parameters.
    Functions(Vec<Signature>),
    Invalid,
}

#[derive(Clone)]
pub(crate) struct Signature {
    pub function: FunctionId,
    /// `None` for a property.
    pub parameters: Option<Vec<(ast::Mode, Type)>>,
    pub result: Type,
    pub span: Span,
}

impl<'a> Models<'a> {
    /// Assigns ids. Models without rules come first, as other models' initializers may read them.
    pub fn declare_models(&mut self, constants: &mut Constants<'a>, reporter: &mut Reporter<'a>) {
        let is_rule = |member: &ast::Member| matches!(member.kind, MemberKind::Rule(_));
        self.declarations.sort_by_key(|(model, _)| model.members.iter().any(is_rule));
        for &(model, unit) in &self.declarations {
            let (path, name) = (collect_segments(&model.name.parts), model.name.last());
            reporter.unit = unit;
            reporter.declare_name(&mut self.names, "model", path.clone(), name.span);
            reporter.record_definition(
                SymbolKind::Model,
                name,
                reporter.get_unit_span(),
                None,
                |_| format!("model {}", model.name),
            );
            self.index.add_model(&path);
            self.members.push(FxHashMap::default());
            for member in &model.members {
                if let MemberKind::Constant(constant) = &member.kind {
                    reporter.unit = reporter.units.add_unit(member.span);
                    reporter.units.add_dependency(unit, reporter.unit);
                    constants.declare_constant(constant, &path, reporter);
                    reporter.unit = unit;
                } else if let MemberKind::Error = member.kind {
                    reporter.suppress_names_in(member.span);
                }
            }
        }
    }

    /// `ty` is `None` if the declared type has an error.
    fn declare_state_variable(
        &mut self,
        model: ModelId,
        ast::Declarator { name, value }: &'a ast::Declarator,
        ty: Option<Type>,
    ) -> Member {
        let Some(ty) = ty else { return Member::Invalid };
        let ty = if value.is_none() { get_uninitialized_type(ty) } else { ty };
        let (id, span, name) =
            (StateVariableId(self.state.len()), name.span, name.text.as_str().into());
        self.state.push(StateVariable { name, model, ty, initializer: None, span });
        self.bodies.extend(value.iter().map(|value| (model, MemberBody::Initializer(id, value))));
        Member::State(id)
    }

    fn add_member(
        &mut self,
        model: ModelId,
        name: &'a ast::Name,
        member: Member,
        constants: &Namespace,
        reporter: &mut Reporter,
    ) {
        let member_path = [&self.names.entries[model].path[..], &[&name.text]].concat();
        let mut candidates =
            constants.find_by_suffix(&member_path).into_iter().map(|id| &constants.entries[id]);
        if let Some(constant) = candidates.find(|entry| entry.path == member_path) {
            reporter.report_diagnostic(diagnose_duplicate(
                "member",
                &name.text,
                name.span,
                constant.span,
            ));
        }
        let count = |signature: &Signature| signature.parameters.as_ref().map(Vec::len);
        match (self.members[model].get_mut(name.text.as_str()), member) {
            (None, member) => drop(self.members[model].insert(&name.text, (member, name.span))),
            (Some((Member::Functions(earlier), _)), Member::Functions(later))
                if earlier.iter().all(|overload| {
                    count(overload).zip(count(&later[0])).is_some_and(|(left, right)| left != right)
                }) =>
            {
                earlier.extend(later);
            }
            (Some(&mut (_, first)), _) => reporter
                .report_diagnostic(diagnose_duplicate("member", &name.text, name.span, first)),
        }
    }
}

/// Declares the state variables and functions of every model.
pub(super) fn resolve_model_signatures<'a>(globals: &mut Globals<'a>, session: &mut Session<'a>) {
    for model in ModelId::range(globals.models.declarations.len()) {
        let (declared, _) = globals.models.declarations[model];
        for ast::Member { kind, span, .. } in &declared.members {
            let mut checker = BodyChecker::for_model(globals, session, model);
            if let MemberKind::State { ty: type_node, variables } = kind {
                let ty = checker.resolve_type(type_node);
                let Globals { models, constants, .. } = globals;
                let reporter = &mut session.reporter;
                for variable @ ast::Declarator { name, .. } in variables {
                    let parent = Some(declared.name.last().span);
                    reporter.record_definition(
                        SymbolKind::StateVariable,
                        name,
                        *span,
                        parent,
                        |reporter| format!("{} {name}", reporter.get_text(type_node.span)),
                    );
                    let member = models.declare_state_variable(model, variable, ty.clone());
                    models.add_member(model, name, member, &constants.names, reporter);
                }
            } else if let MemberKind::Function(function) = kind {
                let signature = checker.resolve_function_signature(model, function, *span);
                let Globals { models, constants, .. } = globals;
                let member = signature.map_or(Member::Invalid, |signature| {
                    models.bodies.push((model, MemberBody::Function(signature.clone(), function)));
                    Member::Functions(vec![signature])
                });
                models.add_member(
                    model,
                    &function.name,
                    member,
                    &constants.names,
                    &mut session.reporter,
                );
            }
        }
    }
}

impl<'a> BodyChecker<'_, 'a> {
    fn resolve_function_signature(
        &mut self,
        model: ModelId,
        declared: &'a ast::Function,
        declaration_span: Span,
    ) -> Option<Signature> {
        let ast::Function { result, name, parameters, .. } = declared;
        let parent = Some(self.globals.models.names.entries[model].span);
        self.record_definition(SymbolKind::Function, name, declaration_span, parent, |this| {
            let listed = parameters
                .iter()
                .flatten()
                .map(|parameter| this.get_single_line_text(parameter.span, parameter.span));
            let listed = format!("({})", listed.collect::<Vec<_>>().join(", "));
            format!(
                "{} {name}{}",
                this.get_text(result.span),
                if parameters.is_some() { &listed } else { "" }
            )
        });
        let result = self.resolve_type_or_void(result);
        let types = self.check_each(parameters.iter().flatten(), |this, parameter| {
            if parameter.mode == ast::Mode::Move {
                return this
                    .fail_with_message(parameter.span, "only an action's parameter can be `move`");
            } else if let Some(domain) = &parameter.domain {
                let message = "a function's parameter has no domain";
                return this.fail_with_hint(domain.span, message, "constrain it with `require`");
            }
            Some((parameter.mode, this.resolve_type(&parameter.ty)?))
        });
        let (result, types) = (result?, types?);
        let function = self.add_function(&name.text, Vec::new(), name.span);
        Some(Signature {
            function,
            parameters: parameters.is_some().then_some(types),
            result,
            span: name.span,
        })
    }
}
