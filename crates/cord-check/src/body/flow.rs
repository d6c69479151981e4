//! Control-flow analysis, and exhaustiveness of `switch`.
//!
//! Exhaustiveness follows Maranget, "Warnings for pattern matching" (2007): rows of patterns are
//! exhaustive if, for each variant of the first type, the rows that match it are exhaustive for the
//! remaining columns.

use cord_model::Type;
use cord_model::ir::{BlockId, LocalId, Statement};
use cord_syntax::ast::{self, StatementKind};
use rustc_hash::FxHashSet;

use super::build;
use super::type_queries::get_variant_fields;

/// The number of rows after which a `switch` is assumed not to be exhaustive.
const COVERAGE_BUDGET: usize = 100_000;
const MAX_COVERAGE_DEPTH: usize = 256;

pub(super) fn can_complete_normally(statements: &[Statement]) -> bool {
    FlowAnalysis::default().can_reach_end(statements)
}

/// Whether every path through `statements` assigns `output`.
pub(crate) fn is_always_assigned(statements: &[Statement], output: LocalId) -> bool {
    let mut paths = FlowAnalysis { tracked_output: Some(output), ..FlowAnalysis::default() };
    !paths.can_reach_end(statements) && !paths.reaches_return
}

/// Follows all control-flow paths through a body.
#[derive(Default)]
struct FlowAnalysis {
    /// A path terminates where it assigns this output.
    tracked_output: Option<LocalId>,
    reaches_return: bool,
    /// The blocks that a reachable statement exits.
    exited_blocks: FxHashSet<BlockId>,
}

impl FlowAnalysis {
    fn can_reach_end(&mut self, statements: &[Statement]) -> bool {
        statements.iter().all(|statement| match statement {
            Statement::If(_, then, otherwise) => {
                self.can_reach_end(then) | self.can_reach_end(otherwise)
            }
            Statement::Block(block, body) => {
                self.can_reach_end(body) | self.exited_blocks.remove(block)
            }
            Statement::Break(block) => {
                self.exited_blocks.insert(*block);
                false
            }
            Statement::Loop(body, _) => {
                self.can_reach_end(body);
                false
            }
            Statement::ForEach(_, _, body) => {
                self.can_reach_end(body);
                true
            }
            Statement::Either(branches) => {
                branches.iter().filter(|branch| self.can_reach_end(branch)).count() > 0
            }
            Statement::Return(_) => {
                self.reaches_return = true;
                false
            }
            Statement::Require(condition) | Statement::Assert(condition, _) => {
                build::as_boolean(condition) != Some(false)
            }
            Statement::SetOutput(output, _) => self.tracked_output != Some(*output),
            Statement::Evaluate(_) | Statement::Choose(..) => true,
            Statement::Capture { .. } | Statement::Combination(..) => true,
        })
    }
}

/// Whether `body` contains a `return` with a value.
pub(crate) fn returns_value(body: &ast::Body) -> bool {
    match body {
        ast::Body::Block(block) => block.statements.iter().any(has_return_value),
        ast::Body::Expression(value) => !matches!(
            value.kind,
            ast::ExpressionKind::Assign { .. } | ast::ExpressionKind::Increment { .. }
        ),
    }
}

fn has_return_value(statement: &ast::Statement) -> bool {
    match &statement.kind {
        StatementKind::Return(value) => value.is_some(),
        StatementKind::Block(block) => block.statements.iter().any(has_return_value),
        StatementKind::Either(blocks) => {
            blocks.iter().flat_map(|block| &block.statements).any(has_return_value)
        }
        StatementKind::Switch { sections, .. } => {
            sections.iter().flat_map(|section| &section.statements).any(has_return_value)
        }
        StatementKind::If { branches, otherwise } => {
            branches.iter().map(|(_, body)| body).chain(otherwise.as_deref()).any(has_return_value)
        }
        StatementKind::While { body, .. }
        | StatementKind::Do { body, .. }
        | StatementKind::For { body, .. }
        | StatementKind::Foreach { body, .. } => has_return_value(body),
        _ => false,
    }
}

/// The values that a case is guaranteed to match.
pub(super) enum PatternShape {
    Any,
    /// A tuple is variant 0, and `false` and `true` are 0 and 1.
    Variant(usize, Vec<PatternShape>),
    OneOf(Vec<PatternShape>),
}

impl PatternShape {
    pub const UNKNOWN: PatternShape = PatternShape::OneOf(Vec::new());
}

pub(super) fn is_exhaustive(shapes: &[PatternShape], ty: &Type) -> bool {
    let mut budget = COVERAGE_BUDGET;
    are_rows_exhaustive(
        shapes.iter().map(|shape| vec![shape]).collect(),
        vec![ty.clone()],
        &mut budget,
        0,
    )
}

/// Columns are in reverse order, so that the current one can be popped.
fn are_rows_exhaustive(
    mut pending: Vec<Vec<&PatternShape>>,
    mut types: Vec<Type>,
    budget: &mut usize,
    depth: usize,
) -> bool {
    if pending.iter().any(|row| row.iter().all(|shape| matches!(shape, PatternShape::Any))) {
        return true;
    }
    let Some(ty) = types.pop().filter(|_| !pending.is_empty() && depth < MAX_COVERAGE_DEPTH) else {
        return false;
    };
    let mut rows = Vec::new();
    while let Some(mut row) = pending.pop() {
        let Some(rest) = budget.checked_sub(1) else { return false };
        *budget = rest;
        match row.pop() {
            Some(PatternShape::OneOf(shapes)) => {
                pending.extend(shapes.iter().map(|shape| [&row[..], &[shape]].concat()))
            }
            head => rows.extend(head.map(|head| (head, row))),
        }
    }
    let is_split = rows.iter().any(|(head, _)| matches!(head, PatternShape::Variant(..)));
    let variants = match &ty {
        Type::Enum(declared) if is_split => {
            (0..declared.members.len()).map(|index| get_variant_fields(&ty, index)).collect()
        }
        Type::Bool | Type::Nullable(_) | Type::Result(..) if is_split => {
            vec![get_variant_fields(&ty, 0), get_variant_fields(&ty, 1)]
        }
        Type::Tuple(items) if is_split => vec![items.to_vec()],
        _ => vec![Vec::new()],
    };
    variants.into_iter().enumerate().all(|(variant, fields)| {
        let matching_rows = rows.iter().filter_map(|(head, row)| match head {
            PatternShape::Variant(index, parts) if *index == variant => {
                Some(row.iter().copied().chain(parts).collect())
            }
            PatternShape::Any => {
                Some(row.iter().copied().chain(fields.iter().map(|_| &PatternShape::Any)).collect())
            }
            _ => None,
        });
        are_rows_exhaustive(
            matching_rows.collect(),
            [&types[..], &fields].concat(),
            budget,
            depth + 1,
        )
    })
}
