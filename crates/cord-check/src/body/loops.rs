//! Loops, lowered to blocks that `break` and `continue` exit.

use cord_model::ir::{BlockId, Expression, ExpressionKind as Kind, Statement};
use cord_model::{IntType, Span, Type};
use cord_syntax::ast::{self, PatternKind};

use super::conversions::convert_value;
use super::frame::Access;
use super::{BodyChecker, build};
use crate::reporter::Report;

impl<'a> BodyChecker<'_, 'a> {
    pub(super) fn allocate_block(&mut self) -> BlockId {
        self.frame.blocks.count = self.frame.blocks.count.successor();
        self.frame.blocks.count
    }

    pub(super) fn build_leave(&mut self, block: BlockId) -> Statement {
        self.frame.blocks.exited.insert(block);
        Statement::Break(block)
    }

    /// Wraps `statements` in `block` if any of them exits it.
    pub(super) fn wrap_in_block(
        &mut self,
        block: BlockId,
        statements: Vec<Statement>,
    ) -> Vec<Statement> {
        if self.frame.blocks.exited.remove(&block) {
            vec![Statement::Block(block, statements)]
        } else {
            statements
        }
    }

    pub(super) fn check_jump(
        &mut self,
        block: Option<BlockId>,
        keyword: &str,
        span: Span,
    ) -> Option<Statement> {
        match block {
            Some(block) => Some(self.build_leave(block)),
            None => self.fail_with_message(span, format!("`{keyword}` is outside any loop")),
        }
    }

    fn check_loop_body(&mut self, loop_block: BlockId, body: &'a ast::Statement) -> Vec<Statement> {
        let (iteration_block, locals_before) = (self.allocate_block(), self.frame.local_count());
        self.frame.blocks.breaks.push(loop_block);
        self.frame.blocks.continues.push(iteration_block);
        let statements = self.check_nested_statement(body);
        self.frame.blocks.breaks.pop();
        self.frame.blocks.continues.pop();
        self.frame.keep_loop_changes_live(locals_before);
        self.wrap_in_block(iteration_block, statements)
    }

    /// The statements that exit `loop_block` if `condition` is false.
    fn check_loop_condition(
        &mut self,
        loop_block: BlockId,
        condition: &'a ast::Expression,
    ) -> Option<Vec<Statement>> {
        let condition = self.check_condition(condition)?;
        if build::as_boolean(&condition) == Some(true) {
            return Some(Vec::new());
        }
        Some(vec![Statement::If(condition, Vec::new(), vec![self.build_leave(loop_block)])])
    }

    pub(super) fn check_while_loop(
        &mut self,
        condition: Option<&'a ast::Expression>,
        steps: &'a [ast::Expression],
        body: &'a ast::Statement,
        span: Span,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let loop_block = self.allocate_block();
        let test = condition
            .map_or(Some(Vec::new()), |condition| self.check_loop_condition(loop_block, condition));
        let mut iteration = self.check_loop_body(loop_block, body);
        self.check_each(steps, |this, step| this.check_expression_statement(step, &mut iteration))?;
        if !steps.is_empty() {
            self.frame.keep_loop_changes_live(self.frame.local_count());
        }
        iteration.splice(..0, test?);
        lowered.extend(self.wrap_in_block(loop_block, vec![Statement::Loop(iteration, span)]));
        Some(())
    }

    pub(super) fn check_do_loop(
        &mut self,
        body: &'a ast::Statement,
        condition: &'a ast::Expression,
        span: Span,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        let loop_block = self.allocate_block();
        let mut iteration = self.check_loop_body(loop_block, body);
        iteration.extend(self.check_loop_condition(loop_block, condition)?);
        lowered.extend(self.wrap_in_block(loop_block, vec![Statement::Loop(iteration, span)]));
        Some(())
    }

    pub(super) fn check_foreach_loop(
        &mut self,
        pattern: &'a ast::Pattern,
        collection: &'a ast::Expression,
        body: &'a ast::Statement,
        lowered: &mut Vec<Statement>,
    ) -> Option<()> {
        const ACCESS: Access = Access::ReadOnly("a copy of the loop's item");
        let declared = match &pattern.kind {
            PatternKind::Variable { ty: Some(ty), .. } => self.resolve_type(ty),
            _ => None,
        };
        let (source, item) = self.check_iterable(collection, declared.as_ref()).unzip();
        let mut iteration = Vec::new();
        let local = match &pattern.kind {
            PatternKind::Variable { ty, name } if ty.is_none() || declared == item => {
                self.declare_local(name, item, ACCESS)
            }
            _ => {
                let (local, current_item) =
                    item.map(|item| self.add_item_local(&item, pattern.span)).unzip();
                self.check_deconstruction(current_item, pattern, ACCESS, &mut iteration).and(local)
            }
        };
        let loop_block = self.allocate_block();
        iteration.extend(self.check_loop_body(loop_block, body));
        lowered.extend(
            self.wrap_in_block(loop_block, vec![Statement::ForEach(local?, source?, iteration)]),
        );
        Some(())
    }

    /// The sequence from `low` to `high`.
    pub(super) fn build_range(&self, low: Expression, high: Expression, span: Span) -> Expression {
        let sequence = Type::Sequence(low.ty.clone().into());
        let counter = Type::Int(if let Type::Int(int) = low.ty { int } else { IntType::Long });
        let kind = Kind::Range(convert_value(low, &counter), convert_value(high, &counter));
        build::expression(kind, sequence, span)
    }
}
