//! Applies C#'s operator precedence, using Dijkstra's shunting-yard algorithm.

use cord_model::Span;

use super::build::Builder;
use crate::ast::{Binary, Expression, ExpressionKind, Pattern};

/// Returns the precedence of `operator`. A higher precedence binds tighter.
fn get_precedence(operator: Binary) -> u8 {
    use Binary::*;
    match operator {
        Coalesce => 0,
        Or => 1,
        And => 2,
        BitOr => 3,
        BitXor => 4,
        BitAnd => 5,
        Equal | NotEqual => 6,
        Less | LessOrEqual | Greater | GreaterOrEqual => 7,
        ShiftLeft | ShiftRight => 8,
        Add | Subtract => 9,
        Multiply | Divide | Remainder => 10,
    }
}

/// Operators whose right operand is not parsed yet, each with the start offset of its left operand
/// and that operand.
#[derive(Default)]
pub struct PendingOperators(Vec<(u32, Box<Expression>, Binary)>);

/// Pending operators and the operand after them. `start..end` includes any parentheses around the
/// operand.
pub struct OperatorChain {
    pending: PendingOperators,
    start: u32,
    operand: Box<Expression>,
    end: u32,
}

impl OperatorChain {
    pub fn new(pending: PendingOperators, start: u32, operand: Expression, end: u32) -> Self {
        Self { pending, start, operand: Box::new(operand), end }
    }
}

impl Builder<'_> {
    pub fn extend_chain(&mut self, chain: OperatorChain, operator: Span) -> PendingOperators {
        let operator = self.parse_binary_operator(operator);
        // Only `??` is right-associative.
        let mut chain = self.reduce_chain(chain, get_precedence(operator).max(1));
        chain.pending.0.push((chain.start, chain.operand, operator));
        chain.pending
    }

    pub fn finish_chain(&mut self, chain: OperatorChain) -> Box<Expression> {
        self.reduce_chain(chain, 0).operand
    }

    /// Applies the `is` operator, which has the precedence of `<`.
    pub fn apply_is_operator(
        &mut self,
        chain: OperatorChain,
        pattern: Box<Pattern>,
        end: u32,
    ) -> OperatorChain {
        let OperatorChain { pending, start, operand, .. } =
            self.reduce_chain(chain, get_precedence(Binary::Less));
        OperatorChain::new(
            pending,
            start,
            self.build_node(start, ExpressionKind::Is { operand, pattern }, end),
            end,
        )
    }

    /// Applies the pending operators whose precedence is at least `min_precedence`.
    fn reduce_chain(&mut self, mut chain: OperatorChain, min_precedence: u8) -> OperatorChain {
        while let Some((start, left, operator)) =
            chain.pending.0.pop_if(|pending| get_precedence(pending.2) >= min_precedence)
        {
            let node = self.build_node(
                start,
                ExpressionKind::Binary { operator, left, right: chain.operand },
                chain.end,
            );
            chain = OperatorChain::new(chain.pending, start, node, chain.end);
        }
        chain
    }
}
