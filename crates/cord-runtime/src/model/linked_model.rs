//! The evaluator as a test in a generated crate uses it.

use std::sync::Arc;

use cord_eval::{
    BASE_STACK_SIZE, DiagnosticResult, EmbeddedModel, ObservedReturn, State, Stepper, Transition,
};
use cord_model::{Action, ActionId, Diagnostic, Value};

use crate::SourceDigests;

/// A machine with `EmbedModel = true`, which judges one concrete call or event at a time.
///
/// It enumerates no domain of an input, so the machine may have unbounded arguments and states. A
/// [`State`] belongs to the model that returned it. All states are freed with the model.
pub struct LinkedModel {
    stepper: Stepper<'static>,
}

impl LinkedModel {
    #[doc(hidden)]
    pub fn load(bytes: &[u8], sources: &SourceDigests) -> Result<Self, Diagnostic> {
        sources.check_current().map_err(Diagnostic::new)?;
        run_on_stack(BASE_STACK_SIZE, || {
            let behavior = Arc::new(EmbeddedModel::decode(bytes)?).create_behavior();
            Ok(Self { stepper: Stepper::new(behavior.map_err(take_first_error)?.into()) })
        })
    }

    /// Returns the states that the machine may start in. Most machines have one.
    pub fn find_initial_states(&mut self) -> Result<Vec<State>, Diagnostic> {
        self.run_stepper(Stepper::find_initial_states)
    }

    /// Returns each way in which `state` allows the call to return `result`, with `outputs` for its
    /// `out` and `ref` parameters. The list is empty if the model forbids the call or that return.
    ///
    /// `action` is a name, a qualified name or a signature such as `Put(string, long)`. Use
    /// [`Value::Any`] for what was not observed, and [`Value::Void`] if there is no result.
    ///
    /// # Errors
    ///
    /// If `arguments` do not fit `action`, or the call leads to an error state of the model.
    pub fn apply_call(
        &mut self,
        state: &State,
        action: &str,
        arguments: &[Value],
        outputs: &[Value],
        result: &Value,
    ) -> Result<Vec<Transition>, Diagnostic> {
        let (action, observed) = (self.find_action(action)?, ObservedReturn { outputs, result });
        self.run_stepper(|stepper| {
            let transitions = stepper.apply(state, action, arguments, Some(observed))?;
            for transition in &transitions {
                if let (_, Some(error)) = stepper.check_state(&transition.target)? {
                    return Err(vec![Diagnostic::new(format!(
                        "the model reaches an error state: {error}"
                    ))]);
                }
            }
            Ok(transitions)
        })
    }

    /// Like [`apply_call`](Self::apply_call), for an event or for `wait`.
    pub fn apply_event(
        &mut self,
        state: &State,
        action: &str,
        arguments: &[Value],
    ) -> Result<Vec<Transition>, Diagnostic> {
        self.apply_call(state, action, arguments, &[], &Value::Void)
    }

    /// Returns whether a test may end in `state`.
    pub fn is_accepting(&mut self, state: &State) -> Result<bool, Diagnostic> {
        self.run_stepper(|stepper| Ok(stepper.check_state(state)?.0.accepting))
    }

    /// Returns the variables of `state` as `name = value`, separated by commas.
    pub fn format_state(&self, state: &State) -> String {
        let variables = self.stepper.get_behavior().format_variables(state);
        let parts: Vec<_> =
            variables.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        parts.join(", ")
    }

    fn find_action(&self, text: &str) -> Result<ActionId, Diagnostic> {
        let is_named = |action: &Action| {
            let signature = action.format_signature();
            let unqualified = signature.strip_prefix(&format!("{}.", action.qualifier));
            let mut spellings = unqualified.into_iter().chain([&*signature]);
            spellings.any(|spelling| {
                spelling
                    .strip_prefix(text)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
            })
        };
        let actions = (0..).map(ActionId).zip(self.stepper.get_behavior().get_actions().iter());
        match actions.filter(|(_, action)| is_named(action)).collect::<Vec<_>>()[..] {
            [(id, _)] => Ok(id),
            [] => Err(Diagnostic::new(format!("the model has no action `{text}`"))),
            [(_, first), ..] => {
                Err(Diagnostic::new(format!("the model has several actions `{text}`"))
                    .with_hint(format!("use a signature, such as `{}`", first.format_signature())))
            }
        }
    }

    fn run_stepper<T: Send>(
        &mut self,
        action: impl FnOnce(&mut Stepper<'static>) -> DiagnosticResult<T> + Send,
    ) -> Result<T, Diagnostic> {
        let behavior = self.stepper.get_behavior().clone();
        let result = run_on_stack(behavior.get_stack_size(), || {
            action(&mut self.stepper).map_err(take_first_error)
        });
        // The caller has no scripts to resolve a span in.
        result.map_err(|mut error| {
            if let Some(span) = error.span.take() {
                error.message = behavior.format_error(&error.message, span);
            }
            error
        })
    }
}

fn take_first_error(errors: Vec<Diagnostic>) -> Diagnostic {
    errors.into_iter().next().unwrap_or_else(|| Diagnostic::new("the model has an error"))
}

/// A model's functions may recurse deeper than the stack of a test's thread allows.
fn run_on_stack<T: Send>(
    stack_size: usize,
    action: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> Result<T, Diagnostic> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack_size).spawn_scoped(scope, action);
        let thread = thread.map_err(|cause| {
            Diagnostic::new(format!("cannot start the evaluator's thread: {cause}"))
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
