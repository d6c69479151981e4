//! Call expressions.

use cord_model::ir::{Expression, ExpressionKind as Kind};
use cord_model::{Span, Type};
use cord_syntax::ast::{self, ExpressionKind as NodeKind};

use super::builtins::is_generic_type;
use super::names::{PathResolution, as_dotted_path};
use super::type_queries::get_variant_fields;
use super::{BodyChecker, build};
use crate::declarations::Signature;
use crate::messages::format_arity_error;
use crate::reporter::Report;

pub(super) enum Callee<'a> {
    Type(Type),
    Variant(Type, usize, &'a ast::Name),
    Functions(Vec<Signature>, &'a ast::Name),
    /// A class, its member, and the explicit type argument if any.
    Library(&'static str, &'a ast::Name, Option<Type>),
    Method {
        receiver: Expression,
        name: &'a ast::Name,
        is_conditional: bool,
    },
}

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn check_call(
        &mut self,
        target: &'a ast::Expression,
        arguments: &'a [ast::Argument],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        let callee = self.resolve_callee(target, hint)?;
        self.apply_callee(callee, arguments, hint, span)
    }

    pub(super) fn resolve_callee(
        &mut self,
        target: &'a ast::Expression,
        hint: Option<&Type>,
    ) -> Option<Callee<'a>> {
        if let NodeKind::Generic { target: named, arguments } = &target.kind {
            if as_dotted_path(named)
                .is_some_and(|names| names.last().is_some_and(|name| is_generic_type(&name.text)))
            {
                return self.resolve_type_expression(target).map(Callee::Type);
            }
            let first = self.check_each(arguments, Self::resolve_type)?.into_iter().next();
            return match self.resolve_callee(named, hint)? {
                Callee::Library(class, name, _) => Some(Callee::Library(class, name, first)),
                _ => self.fail_with_message(target.span, "this takes no type arguments"),
            };
        }
        let Some(names) = as_dotted_path(target) else {
            let NodeKind::Member { target, name, is_conditional } = &target.kind else {
                self.infer_expression(target, None)?;
                return self.fail_with_message(target.span, "this cannot be called");
            };
            return Some(Callee::Method {
                receiver: self.infer_value(target, None)?,
                name,
                is_conditional: *is_conditional,
            });
        };
        let (resolution, resolved_count) = self.resolve_path(&names, hint)?;
        let (&name, before) = names.split_last()?;
        if resolved_count < names.len() {
            return Some(Callee::Method {
                receiver: self.check_member_chain(resolution, before, resolved_count)?,
                name,
                is_conditional: false,
            });
        }
        match resolution {
            PathResolution::Type(ty) => Some(Callee::Type(ty)),
            PathResolution::Variant(ty, variant) => Some(Callee::Variant(ty, variant, name)),
            PathResolution::Functions(signatures) => Some(Callee::Functions(signatures, name)),
            PathResolution::Library(class, member) => Some(Callee::Library(class, member, None)),
            PathResolution::Value(_) => {
                self.fail_with_message(name.span, format!("`{name}` is not a function"))
            }
        }
    }

    pub(super) fn apply_callee(
        &mut self,
        callee: Callee<'a>,
        arguments: &'a [ast::Argument],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expression> {
        match callee {
            Callee::Type(ty) => self.construct_value(&ty, arguments, &[], span),
            Callee::Variant(ty, variant, name) => {
                self.check_variant(ty, variant, name, arguments, span)
            }
            Callee::Functions(signatures, name) => {
                self.check_function_call(&signatures, name, arguments, span)
            }
            Callee::Library(class, name, ty) => {
                self.check_library_call(class, name, ty.as_ref(), arguments, hint, span)
            }
            Callee::Method { receiver, name, is_conditional } => {
                self.check_null_conditional(receiver, is_conditional, |this, receiver| {
                    this.check_method_call(receiver, name, arguments, span)
                })
            }
        }
    }

    /// Rejects named arguments and the modifiers `out`, `ref` and `move`.
    pub(super) fn expect_input_arguments(
        &mut self,
        arguments: &'a [ast::Argument],
    ) -> Option<Vec<&'a ast::Expression>> {
        self.check_each(arguments, Self::expect_input_argument)
    }

    pub(super) fn expect_input_argument(
        &mut self,
        argument: &'a ast::Argument,
    ) -> Option<&'a ast::Expression> {
        let value = self.expect_positional_argument(argument)?;
        if argument.mode != ast::Mode::In {
            return self
                .fail_with_message(value.span, "this argument is an input, and takes no modifier");
        }
        Some(value)
    }

    pub fn expect_positional_argument(
        &mut self,
        argument: &'a ast::Argument,
    ) -> Option<&'a ast::Expression> {
        match &argument.name {
            Some(name) => self.fail_with_message(name.span, "named arguments are not allowed here"),
            None => Some(&argument.value),
        }
    }

    /// Checks the number of arguments against `fields`. `Ok()` omits its `void` argument.
    pub(super) fn match_variant_arguments(
        &mut self,
        fields: &[Type],
        name: &ast::Name,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Option<Vec<&'a ast::Expression>> {
        if arguments.len() != fields.len() && !(arguments.is_empty() && fields == [Type::Void]) {
            return self.fail_with_message(
                span,
                format_arity_error(&name.text, fields.len(), arguments.len()),
            );
        }
        self.expect_input_arguments(arguments)
    }

    pub(super) fn check_variant(
        &mut self,
        ty: Type,
        variant: usize,
        name: &ast::Name,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Option<Expression> {
        let fields = get_variant_fields(&ty, variant);
        let arguments = self.match_variant_arguments(&fields, name, arguments, span)?;
        let mut values = self
            .check_each(arguments.into_iter().zip(&fields), |this, (value, ty)| {
                this.check_expression(value, ty)
            })?;
        values.resize_with(fields.len(), || build::void(span));
        Some(build::expression(Kind::Variant(variant, values), ty, span))
    }
}
