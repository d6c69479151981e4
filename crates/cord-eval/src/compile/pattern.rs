//! Compiles patterns to matchers.

use cord_model::Type;
use cord_model::ir::{CollectionMethod, Pattern, PatternKind};

use super::Compiler;
use super::expression::{compile_constant, is_plain_enum};
use crate::interpreter::{Closure, LazyValue, Matcher, MatcherKind, OperationKind};
use crate::values::{Word, get_item_type};

impl Compiler<'_> {
    /// Compiles a `pattern` that is outside any routine, and therefore runs in its own frame.
    pub fn compile_standalone_matcher(&mut self, pattern: &Pattern) -> Matcher {
        let (matcher, frame_size, _) =
            self.compile_in_new_frame(|compiler| compiler.compile_matcher(pattern));
        Matcher { frame_size, ..matcher }
    }

    pub(super) fn create_item_matcher(
        &mut self,
        collection: Closure<LazyValue>,
        ty: &Type,
    ) -> MatcherKind {
        let kind = OperationKind::Method(CollectionMethod::Contains);
        let contains_operation =
            self.code.intern_operation(kind, vec![ty.clone(), get_item_type(ty).clone()]);
        MatcherKind::ItemOf { collection, ty: ty.clone(), contains_operation }
    }

    pub(super) fn compile_matcher(&mut self, pattern: &Pattern) -> Matcher {
        let create_matcher =
            |kind, ty: &Type| Matcher { kind, ty: ty.clone(), span: pattern.span, frame_size: 0 };
        let mut compile_all = |patterns: &[Pattern]| {
            patterns.iter().map(|pattern| self.compile_matcher(pattern)).collect::<Vec<_>>()
        };
        let kind = match &pattern.kind {
            PatternKind::Any => MatcherKind::Any,
            PatternKind::Union(options) => MatcherKind::Union(compile_all(options)),
            PatternKind::Parts(parts) => MatcherKind::Parts(compile_all(parts)),
            PatternKind::Variant(position, _) if is_plain_enum(&pattern.ty) => {
                MatcherKind::Value(compile_constant(*position as Word))
            }
            PatternKind::Variant(0, payload) if payload.is_empty() => {
                MatcherKind::Value(compile_constant(0))
            }
            PatternKind::Variant(position, payload) => {
                let position = create_matcher(
                    MatcherKind::Value(compile_constant(*position as Word)),
                    &Type::INT,
                );
                MatcherKind::Parts([position].into_iter().chain(compile_all(payload)).collect())
            }
            PatternKind::Value(value) => MatcherKind::Value(self.compile_expression(value)),
            PatternKind::Variable(variable) => {
                MatcherKind::Variable(self.reference_slot(*variable))
            }
            PatternKind::Range(low, high) => {
                MatcherKind::Range(self.compile_expression(low), self.compile_expression(high))
            }
            PatternKind::ItemOf(collection) => {
                let items = self.compile_lazy(collection);
                self.create_item_matcher(items, &collection.ty)
            }
            PatternKind::Instances => {
                self.state_reference_count += 1;
                self.enumerated_handle_types.push(pattern.ty.clone());
                MatcherKind::Instances
            }
            PatternKind::Sized { min, max } => MatcherKind::Sized { min: *min, max: *max },
            PatternKind::Conditional(condition, then, otherwise) => MatcherKind::Conditional(
                self.compile_expression(condition),
                [self.compile_matcher(then), self.compile_matcher(otherwise)].into(),
            ),
        };
        create_matcher(kind, &pattern.ty)
    }
}
