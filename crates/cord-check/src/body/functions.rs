//! A model's functions and their calls.
//!
//! The evaluator only passes by value. A function with `out` or `ref` parameters therefore returns
//! a tuple of its result and their final values, and the call site stores those.

use cord_model::ir::{Body, Expression, ExpressionKind as Kind};
use cord_model::{Diagnostic, Span, Type};
use cord_syntax::ast::{self, ExpressionKind as NodeKind, Mode};

use super::effects::CodeContext;
use super::frame::{Access, ReturnKind};
use super::type_queries::get_uninitialized_type;
use super::{BodyChecker, build};
use crate::declarations::Signature;
use crate::messages::format_arity_error;
use crate::reporter::Report;

/// The type of a parameter inside its function, where an `out` starts uninitialized.
fn get_local_type(mode: Mode, ty: &Type) -> Type {
    if mode == Mode::Out { get_uninitialized_type(ty.clone()) } else { ty.clone() }
}

impl<'a> BodyChecker<'_, 'a> {
    pub fn check_function(&mut self, signature: &Signature, declared: &'a ast::Function) {
        self.frame.context = CodeContext::Function(signature.function);
        self.frame.return_kind = ReturnKind::Value(signature.result.clone());
        let parameter_nodes = declared.parameters.iter().flatten();
        for (parameter, (mode, ty)) in parameter_nodes.zip(signature.parameters.iter().flatten()) {
            let local = self.frame.add_local(get_local_type(*mode, ty), Access::Mutable);
            self.declare_parameter(parameter, local);
            if *mode != Mode::In {
                self.frame.output_parameters.push((local, ty.clone()));
            }
        }
        let statements = self.check_body(&declared.body, &declared.name);
        self.session
            .functions
            .set_body(signature.function, Body { statements, span: signature.span });
    }

    /// Combines `result` with the values of the `out` and `ref` parameters, if there are any.
    pub(super) fn build_return_value(
        &mut self,
        result: Option<Expression>,
        span: Span,
    ) -> Option<Expression> {
        if self.frame.output_parameters.is_empty() {
            return result;
        }
        let mut items = vec![result.unwrap_or_else(|| build::void(span))];
        for (local, ty) in self.frame.output_parameters.clone() {
            let value = self.frame.use_local(local, span);
            items.push(if value.ty == ty { value } else { build::unwrap_nullable(value) });
        }
        Some(build::tuple(items, span))
    }

    pub(super) fn check_function_call(
        &mut self,
        signatures: &[Signature],
        name: &ast::Name,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Option<Expression> {
        let count = |signature: &Signature| signature.parameters.as_ref().map_or(0, Vec::len);
        let Some(signature) =
            signatures.iter().find(|signature| count(signature) == arguments.len())
        else {
            let mismatch = Diagnostic::error(
                span,
                format_arity_error(&name.text, count(&signatures[0]), arguments.len()),
            );
            return self
                .fail_with_diagnostic(mismatch.with_related(signatures[0].span, "declared here"));
        };
        self.record_reference(name.span, signature.span);
        let (mut prelude, mut outputs) = (Vec::new(), Vec::new());
        let pairs = arguments.iter().zip(signature.parameters.iter().flatten());
        let values = self.check_each(pairs, |this, (argument, (mode, ty))| {
            let node = &argument.value;
            match (mode, argument.mode == *mode && argument.name.is_none()) {
                (Mode::Out, true) => {
                    outputs.push((this.check_out_argument(node, ty)?, ty));
                    Some(build::default(&get_local_type(*mode, ty), node.span))
                }
                (Mode::Ref, true) => {
                    let mut place = this.infer_value(node, None)?;
                    this.evaluate_indices_once(&mut place, &mut prelude);
                    outputs.push((Some(place.clone()), ty));
                    this.coerce_value(place, ty)
                }
                (Mode::Out, false) => {
                    this.fail_with_message(node.span, "write `out` before this argument")
                }
                (Mode::Ref, false) => {
                    this.fail_with_message(node.span, "write `ref` before this argument")
                }
                (Mode::In | Mode::Move, _) => {
                    let node = this.expect_input_argument(argument)?;
                    this.check_expression(node, ty)
                }
            }
        })?;
        self.record_call(signature.function, span);
        let call = |ty| build::expression(Kind::Call(signature.function, values), ty, span);
        if outputs.is_empty() {
            return Some(call(signature.result.clone()));
        }
        let types = std::iter::once(&signature.result).chain(outputs.iter().map(|(_, ty)| *ty));
        let results =
            self.frame.store_temporary(call(Type::Tuple(types.cloned().collect())), &mut prelude);
        for ((target, ty), index) in outputs.into_iter().zip(1..) {
            let Some(target) = target else { continue };
            let value =
                Expression { span: target.span, ..build::field(results.clone(), index, ty) };
            let value = self.coerce_value(value, &target.ty)?;
            prelude.push(self.build_checked_assignment(target, value)?);
        }
        Some(build::with_prelude(prelude, build::field(results, 0, &signature.result)))
    }

    /// The place that an `out` argument names or declares. The inner `None` is `out _`.
    pub(super) fn check_out_argument(
        &mut self,
        node: &'a ast::Expression,
        ty: &Type,
    ) -> Option<Option<Expression>> {
        Some(match &node.kind {
            NodeKind::Any => None,
            NodeKind::Declare { ty: declared, name } => {
                let declared = self.resolve_type_or_hint(declared.as_deref(), Some(ty), node.span);
                let local = self.declare_local(name, declared, Access::Mutable)?;
                Some(self.frame.read_local(local, name.span))
            }
            _ => Some(self.infer_value(node, None)?),
        })
    }
}
