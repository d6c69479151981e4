//! The side effects of code, and the contexts that allow them.

use cord_model::ir::{Body, Function, FunctionId, StateVariableId, Statement};
use cord_model::{Diagnostic, Span};

use super::BodyChecker;
use crate::reporter::{Report, Reporter};
use crate::units::{UnitId, find_reachable};

pub(super) const DISCARDED_CONDITION_HINT: &str =
    "to make it a guard, write `require` before it; or store it";

/// The kind of declaration that contains the code.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum CodeContext {
    #[default]
    Constant,
    Initializer(StateVariableId),
    /// Code that only reads a state. The text describes it in diagnostics, such as "an invariant".
    StateQuery(&'static str),
    /// An argument or a domain outside a body.
    Argument,
    /// A `where`, a preconstraint or a postconstraint.
    Embedded,
    Rule,
    Function(FunctionId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    Changes,
    Chooses,
    Captures,
    Guards,
    Creates,
    Asserts,
}

const EFFECTS: [Effect; 7] = {
    use Effect::*;
    [Changes, Chooses, Captures, Guards, Creates, Reads, Asserts]
};

/// The functions of the program, with their effects and call graph.
#[derive(Default)]
pub(crate) struct Functions {
    definitions: Vec<Function>,
    /// For each effect, the functions that have it directly, with the span of the cause.
    direct: [Vec<(FunctionId, Span)>; EFFECTS.len()],
    /// The callers of each function.
    callers: Vec<Vec<FunctionId>>,
    /// Calls that can be validated only after all functions are checked.
    deferred: Vec<(UnitId, FunctionId, Span, CallRequirement)>,
}

enum CallRequirement {
    AllowedIn(CodeContext),
    /// The result is discarded, so the function must have a side effect.
    SomeEffect,
}

impl Effect {
    fn describe_action(self) -> &'static str {
        match self {
            Effect::Reads => "read a variable",
            Effect::Changes => "change the state",
            Effect::Chooses => "make a choice",
            Effect::Captures => "capture a requirement",
            Effect::Guards => "constrain a step",
            Effect::Creates => "create a handle",
            Effect::Asserts => "assert",
        }
    }
}

impl CodeContext {
    /// The description of this context if it forbids `effect`.
    fn describe_if_forbidding(self, effect: Effect) -> Option<&'static str> {
        match (self, effect) {
            (_, Effect::Asserts)
            | (CodeContext::Embedded | CodeContext::Rule | CodeContext::Function(_), _) => None,
            (CodeContext::Constant, _) => Some("a constant"),
            (_, Effect::Reads) => None,
            (CodeContext::Initializer(_), _) => Some("an initializer"),
            (CodeContext::StateQuery(description), _) => Some(description),
            (CodeContext::Argument, _) => Some("an argument"),
        }
    }
}

impl Functions {
    pub(super) fn set_body(&mut self, function: FunctionId, body: Body) {
        self.definitions[function].body = body;
    }

    /// Reports calls whose transitive effects are not allowed, and returns the functions.
    pub fn check_deferred_effects(self, reporter: &mut Reporter) -> Vec<Function> {
        let Self { definitions, direct, callers, deferred } = self;
        let functions_by_effect = direct.each_ref().map(|roots| {
            find_reachable(callers.len(), roots.iter().map(|&(function, _)| function), |callee| {
                &callers[callee]
            })
        });
        for (unit, function, span, requirement) in deferred {
            reporter.unit = unit;
            let name = &definitions[function].name;
            let mut effects = EFFECTS
                .into_iter()
                .filter(|&effect| functions_by_effect[effect as usize][function]);
            match requirement {
                CallRequirement::SomeEffect if effects.all(|effect| effect == Effect::Reads) => {
                    let message =
                        format!("the result of `{name}` is discarded, and it has no side effect");
                    reporter.report_diagnostic(
                        Diagnostic::error(span, message).with_hint(DISCARDED_CONDITION_HINT),
                    );
                }
                CallRequirement::SomeEffect => {}
                CallRequirement::AllowedIn(context) => {
                    let Some((effect, context)) = effects
                        .find_map(|effect| Some((effect, context.describe_if_forbidding(effect)?)))
                    else {
                        continue;
                    };
                    let message =
                        format!("{context} cannot {}, as `{name}` does", effect.describe_action());
                    let mut error = Diagnostic::error(span, message);
                    if let Some(&(_, cause)) =
                        direct[effect as usize].iter().find(|origin| origin.0 == function)
                    {
                        error = error.with_related(cause, "here");
                    }
                    reporter.report_diagnostic(error);
                }
            }
        }
        definitions
    }
}

impl BodyChecker<'_, '_> {
    pub fn add_function(
        &mut self,
        name: &str,
        statements: Vec<Statement>,
        span: Span,
    ) -> FunctionId {
        let Functions { definitions, callers, .. } = &mut self.session.functions;
        definitions.push(Function { name: name.into(), body: Body { statements, span } });
        callers.push(Vec::new());
        FunctionId(definitions.len() - 1)
    }

    pub(super) fn check_effect(&mut self, effect: Effect, span: Span) -> Option<()> {
        if let CodeContext::Function(function) = self.frame.context {
            self.session.functions.direct[effect as usize].push((function, span));
        }
        match self.frame.context.describe_if_forbidding(effect) {
            Some(context) => self
                .fail_with_message(span, format!("{context} cannot {}", effect.describe_action())),
            None => Some(()),
        }
    }

    pub(super) fn record_call(&mut self, function: FunctionId, span: Span) {
        match self.frame.context {
            CodeContext::Function(caller) => self.session.functions.callers[function].push(caller),
            CodeContext::Embedded | CodeContext::Rule => {}
            context => self.session.functions.deferred.push((
                self.session.reporter.unit,
                function,
                span,
                CallRequirement::AllowedIn(context),
            )),
        }
    }

    pub(super) fn record_discarded_result(&mut self, function: FunctionId, span: Span) {
        self.session.functions.deferred.push((
            self.session.reporter.unit,
            function,
            span,
            CallRequirement::SomeEffect,
        ));
    }
}
