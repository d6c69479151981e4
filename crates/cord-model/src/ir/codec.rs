//! The binary form of the IR, which a generated crate embeds. Only the cordc that wrote it reads it.

use std::io::{self, ErrorKind, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};

use super::*;
use crate::switches::{Origin, Switch, SwitchEntry, SwitchValue};
use crate::{FileId, impl_codec};

impl_codec! {
    struct Program {
        actions, machines, models, state, functions, constraints, requirements, imports,
    }
    struct Import { machine, span, file }
    struct Machine {
        name, span, configs, context, switches, variables, parameter_count, body, holds_test_cases,
    }
    struct Variable { name, ty, span }
    struct Context { actions, domains, bounds }
    struct ContextAction { action, constraint, timeout, span }
    struct Constraint { body, reads_outputs }
    struct Model { name, span, accepting, invariants, filters, probes }
    struct StateVariable { name, model, ty, initializer, span }
    struct Function { name, body }
    struct Rule { action, phase, body, span }
    struct TypedBehavior { kind, span }
    struct Invocation { action, phase, patterns, span }
    struct TableState { name, span, accepting, rows, timeouts }
    struct TableRow { actions, target }
    struct TableTimeout { delay, target, span }
    struct Body { statements, span }
    struct Expression { kind, ty, span }
    struct Pattern { kind, ty, span }
    struct Span { file, start, end }
    struct FileId { 0 }
    struct MachineId { 0 }
    struct ModelId { 0 }
    struct FunctionId { 0 }
    struct ConstraintId { 0 }
    struct StateVariableId { 0 }
    struct VariableId { 0 }
    struct LocalId { 0 }
    struct BlockId { 0 }
    struct SwitchEntry { value, span, origin }
}

impl_codec! {
    enum Phase { 0: Whole, 1: Call, 2: Return }
    enum TypedBehaviorKind {
        0: Action(value), 1: AnyStep, 2: AnySequence, 3: Except(value), 4: Machine(first, second),
        5: Sequence(value), 6: Union(value), 7: Permutation(first, second),
        8: Parallel(first, second, third), 9: Repeat { body, min, max },
        10: Let { variables, constraint, body }, 11: Bind(first, second),
        12: Preconstraint(first, second), 13: Postconstraint(first, second),
        14: Hide { hiding, visible, body }, 15: Table(value), 16: ModelProgram { context, models },
        17: Import { file }, 18: Construct { construct, switches, body },
    }
    enum Construct {
        0: TestCases, 1: AcceptingPaths, 2: RequirementCoverage, 3: BoundedExploration,
        4: AcceptCompletion, 5: PointShoot(value),
    }
    enum Parallel { 0: Synchronized, 1: Shared, 2: Interleaved }
    enum Hiding { 0: Reduce, 1: Collapse, 2: Internalize }
    enum Statement {
        0: Evaluate(value), 1: If(first, second, third), 2: Block(first, second), 3: Break(value),
        4: Loop(first, second), 5: ForEach(first, second, third), 6: Return(value),
        7: SetOutput(first, second), 8: Require(value), 9: Assert(first, second),
        10: Choose(first, second), 11: Either(value), 12: Capture { id, assumed },
        13: Combination(first, second),
    }
    enum Combination {
        0: Interaction { strength, values }, 1: Seeded(value), 2: Isolated(value),
        3: Expand(value), 4: Unexpanded(value), 5: Limit(value),
    }
    enum ExpressionKind {
        0: Literal(value), 1: Default, 2: Local(value), 3: State(value), 4: Variable(value),
        5: Field(first, second), 6: Index(first, second), 7: Assign(first, second), 8: Then(value),
        9: Not(value), 10: Negate(value), 11: Binary(first, second, third),
        12: Conditional(first, second, third), 13: Convert(value), 14: Build(value),
        15: Range(first, second), 16: Variant(first, second), 17: IsVariant(first, second),
        18: Payload(first, second, third), 19: Matches(first, second), 20: Call(first, second),
        21: Collection(first, second), 22: Query { query, source, item, body },
        23: NewHandle(value), 24: Choice(first, second), 25: RandomBool(value), 26: RandomItem(value),
    }
    enum CollectionMethod {
        0: Count, 1: Contains, 2: IndexOf, 3: Keys, 4: Values, 5: Add, 6: Insert, 7: Remove,
        8: RemoveAt, 9: Slice, 10: Sort, 11: Reverse,
    }
    enum Query { 0: All, 1: Any, 2: Where, 3: Select, 4: Sum, 5: Min, 6: Max }
    enum PatternKind {
        0: Any, 1: Value(value), 2: Variable(value), 3: Range(first, second), 4: ItemOf(value),
        5: Instances, 6: Union(value), 7: Parts(value), 8: Variant(first, second),
        9: Sized { min, max }, 10: Conditional(first, second, third),
    }
    enum BinaryOperator {
        0: Add, 1: Subtract, 2: Multiply, 3: Divide, 4: Remainder, 5: And, 6: Or, 7: Xor,
        8: ShiftLeft, 9: ShiftRight, 10: Min, 11: Max, 12: Equal, 13: NotEqual, 14: Less,
        15: LessOrEqual, 16: Greater, 17: GreaterOrEqual,
    }
    enum Origin { 0: Config, 1: Machine, 2: Construct, 3: CommandLine }
    enum SwitchValue {
        0: None, 1: Bool(value), 2: Number(value), 3: Text(value), 4: Keyword(value),
        5: Machine(value),
    }
}

/// Stores each switch as its index in [`Switch::ALL`].
impl BorshSerialize for Switches {
    fn serialize<W: Write>(&self, writer: &mut W) -> io::Result<()> {
        let entries: Vec<_> = self.iter().map(|(switch, entry)| (switch as usize, entry)).collect();
        entries.serialize(writer)
    }
}

impl BorshDeserialize for Switches {
    fn deserialize_reader<R: Read>(reader: &mut R) -> io::Result<Self> {
        let entries = Vec::<(usize, SwitchEntry)>::deserialize_reader(reader)?.into_iter();
        entries
            .map(|(index, entry)| {
                Ok((*Switch::ALL.get(index).ok_or(ErrorKind::InvalidData)?, entry))
            })
            .collect()
    }
}
