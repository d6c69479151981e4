//! Checks the members of models against the declaration tables.

mod rules;
mod signatures;

pub(crate) use rules::DeclaredRule;

use cord_model::ir::{Expression, Model, ModelId, StateVariableId};
use cord_syntax::ast::{self, MemberKind};
use rustc_hash::FxHashMap;

use crate::body::{BodyChecker, CodeContext};
use crate::declarations::{Actions, Declarations, MemberBody};
use crate::messages::diagnose_duplicate;
use crate::reporter::{Report, Reporter};
use crate::session::Session;

#[derive(Default)]
pub(crate) struct CheckedModels<'a> {
    pub definitions: Vec<Model>,
    /// The rules of each model.
    pub rules: Vec<Vec<DeclaredRule<'a>>>,
    pub initializers: Vec<(StateVariableId, Expression)>,
}

pub(crate) fn check_models<'a>(
    declarations: &Declarations<'a>,
    session: &mut Session<'a>,
) -> CheckedModels<'a> {
    let Declarations { globals, actions, .. } = declarations;
    let mut checked = CheckedModels::default();
    for (model, body) in &globals.models.bodies {
        let mut checker = BodyChecker::for_model(globals, session, *model);
        match *body {
            MemberBody::Initializer(variable, value) => {
                checker.frame.context = CodeContext::Initializer(variable);
                let value = checker.check_expression(value, &globals.models.state[variable].ty);
                checked.initializers.extend(value.map(|value| (variable, value)));
            }
            MemberBody::Function(ref signature, declared) => {
                checker.check_function(signature, declared)
            }
        }
    }
    for (id, (declared, _)) in globals.models.declarations.iter().enumerate() {
        let body = BodyChecker::for_model(globals, session, ModelId(id));
        let (model, rules) = ModelChecker { actions, body }.check_model(declared);
        checked.definitions.push(model);
        checked.rules.push(rules);
    }
    checked
}

/// Checks the rules, conditions and probes of one model.
struct ModelChecker<'d, 'a> {
    actions: &'d Actions<'a>,
    body: BodyChecker<'d, 'a>,
}

impl<'a> Report<'a> for ModelChecker<'_, 'a> {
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

impl<'a> ModelChecker<'_, 'a> {
    fn check_model(&mut self, declared: &'a ast::Model) -> (Model, Vec<DeclaredRule<'a>>) {
        let (name, span) = (declared.name.to_string().into(), declared.name.last().span);
        let [mut accepting, mut invariants, mut filters] = [const { Vec::new() }; 3];
        let (mut probes, mut rules, mut probe_spans) =
            (Vec::new(), Vec::new(), FxHashMap::default());
        for member in &declared.members {
            match &member.kind {
                MemberKind::Accepting(test) => accepting
                    .extend(self.body.check_state_condition(test, "an accepting condition")),
                MemberKind::Invariant(test) => {
                    invariants.extend(self.body.check_state_condition(test, "an invariant"))
                }
                MemberKind::Filter(test) => {
                    filters.extend(self.body.check_state_condition(test, "a filter"))
                }
                MemberKind::Probe { name, value } => {
                    if let Some(first) = probe_spans.insert(&name.text, name.span) {
                        self.report_diagnostic(diagnose_duplicate(
                            "probe", &name.text, name.span, first,
                        ));
                    }
                    let value = self.body.with_frame(CodeContext::StateQuery("a probe"), |this| {
                        this.infer_value(value, None)
                    });
                    probes.extend(value.map(|value| (name.text.as_str().into(), value)));
                }
                MemberKind::Rule(rule) => rules.push(self.check_rule_unit(rule, member.span)),
                MemberKind::State { .. } | MemberKind::Constant(_) => {}
                MemberKind::Function(_) | MemberKind::Error => {}
            }
        }
        (Model { name, span, accepting, invariants, filters, probes }, rules)
    }
}
