//! C#'s rules for numeric expressions in a checked context, written from the language
//! specification. Operators and `Math` are typed by general overload resolution, unlike in cordc.

use std::cmp::Ordering;

use Kind::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    SByte,
    Byte,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Char,
    Float,
    Double,
    /// Only a candidate in overload resolution, where it makes some calls ambiguous.
    Decimal,
    Bool,
}

pub const NUMERIC_KINDS: [Kind; 11] =
    [SByte, Byte, Short, UShort, Int, UInt, Long, ULong, Char, Float, Double];
const ARITHMETIC_OVERLOADS: [Kind; 7] = [Int, UInt, Long, ULong, Float, Double, Decimal];
const INTEGER_OVERLOADS: [Kind; 4] = [Int, UInt, Long, ULong];

impl Kind {
    pub fn to_keyword(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn get_range(self) -> Option<(i128, i128)> {
        Some(match self {
            SByte => (i8::MIN.into(), i8::MAX.into()),
            Byte => (0, u8::MAX.into()),
            Short => (i16::MIN.into(), i16::MAX.into()),
            UShort | Char => (0, u16::MAX.into()),
            Int => (i32::MIN.into(), i32::MAX.into()),
            UInt => (0, u32::MAX.into()),
            Long => (i64::MIN.into(), i64::MAX.into()),
            ULong => (0, u64::MAX.into()),
            Float | Double | Decimal | Bool => return None,
        })
    }

    fn contains(self, number: i128) -> bool {
        self.get_range().is_some_and(|(minimum, maximum)| (minimum..=maximum).contains(&number))
    }

    /// The table of implicit numeric conversions.
    fn converts_to(self, target: Kind) -> bool {
        let integer_targets: &[Kind] = match self {
            SByte => &[Short, Int, Long],
            Byte => &[Short, UShort, Int, UInt, Long, ULong],
            Short => &[Int, Long],
            UShort => &[Int, UInt, Long, ULong],
            Int => &[Long],
            UInt => &[Long, ULong],
            Long | ULong => &[],
            Char => &[UShort, Int, UInt, Long, ULong],
            Float => return matches!(target, Float | Double),
            Double | Decimal | Bool => return self == target,
        };
        self == target
            || integer_targets.contains(&target)
            || matches!(target, Float | Double | Decimal)
    }

    fn is_better_target_than(self, other: Kind) -> bool {
        let is_signed = |kind: Kind| kind.contains(-1);
        let is_unsigned = |kind| matches!(kind, Byte | UShort | UInt | ULong);
        self.converts_to(other) || !other.converts_to(self) && is_signed(self) && is_unsigned(other)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// Also a `char`, and a `bool` as 0 or 1.
    Integer(i128),
    Real(f64),
    Null,
    Exception,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub kind: Kind,
    pub is_nullable: bool,
    pub is_constant: bool,
    pub value: Value,
}

/// Why an expression has no type and value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    TypeError,
    /// A constant overflows or divides by zero. cordc may report that at run time.
    ConstantError,
    /// A compile error in C# that cordc may accept.
    Extension,
    /// A conversion to `char` on which UTF-16 units and Unicode scalar values disagree.
    CharRange,
}

pub type Evaluation = Result<Operand, Rejection>;

impl Operand {
    pub fn format_type(self) -> String {
        self.kind.to_keyword() + if self.is_nullable { "?" } else { "" }
    }

    /// Ignores nullability.
    fn converts_to(self, target: Kind) -> bool {
        let fits = matches!(self.value, Value::Integer(number) if target.contains(number));
        self.kind.converts_to(target)
            || self.is_constant
                && fits
                && (self.kind == Int && target != Char || (self.kind, target) == (Long, ULong))
    }

    fn is_assignable_to(self, target: Operand) -> bool {
        self.converts_to(target.kind) && (target.is_nullable || !self.is_nullable)
    }
}

fn resolve_overload(overloads: &[Kind], arguments: &[Operand]) -> Option<Kind> {
    let is_better = |argument: &Operand, first: Kind, second: Kind| {
        argument.kind == first || argument.kind != second && first.is_better_target_than(second)
    };
    let applicable = || {
        let accepts_all =
            |kind: &Kind| arguments.iter().all(|argument| argument.converts_to(*kind));
        overloads.iter().copied().filter(accepts_all)
    };
    applicable().find(|&best| {
        applicable().filter(|&other| other != best).all(|other| {
            arguments.iter().any(|argument| is_better(argument, best, other))
                && !arguments.iter().any(|argument| is_better(argument, other, best))
        })
    })
}

fn convert_value(value: Value, target: Kind) -> Value {
    match (value, target) {
        (Value::Integer(number), Float) => Value::Real((number as f32).into()),
        (Value::Integer(number), Double) => Value::Real(number as f64),
        (Value::Integer(number), _) if target == Bool || target.contains(number) => value,
        (Value::Real(real), Float) => Value::Real((real as f32).into()),
        (Value::Real(_), Double) | (Value::Null, _) => value,
        (Value::Real(real), _) if real.is_finite() => {
            convert_value(Value::Integer(real.trunc() as i128), target)
        }
        _ => Value::Exception,
    }
}

/// The result of an operator: lifted if an operand is nullable, and constant if all are.
fn create_result(kind: Kind, operands: &[Operand], value: Value) -> Evaluation {
    let is_constant = operands.iter().all(|operand| operand.is_constant);
    let is_nullable = kind != Bool && operands.iter().any(|operand| operand.is_nullable);
    match convert_value(value, kind) {
        Value::Exception if is_constant => Err(Rejection::ConstantError),
        value => Ok(Operand { kind, is_nullable, is_constant, value }),
    }
}

pub fn evaluate_cast(operand: Operand, kind: Kind, is_nullable: bool) -> Evaluation {
    if let (Char, Value::Integer(0xD800..=0xDFFF | 0x1_0000..=0x10_FFFF)) =
        (kind, convert_value(operand.value, Long))
    {
        return Err(Rejection::CharRange);
    }
    let value = match operand.value {
        Value::Null if !is_nullable => Value::Exception,
        value => value,
    };
    let result = create_result(kind, &[operand], value)?;
    Ok(Operand { is_nullable, is_constant: result.is_constant && !is_nullable, ..result })
}

pub fn evaluate_unary(operator: &str, operand: Operand) -> Evaluation {
    let overloads: &[Kind] = match operator {
        "-" => &[Int, Long, Float, Double, Decimal],
        "~" => &INTEGER_OVERLOADS,
        _ => &ARITHMETIC_OVERLOADS,
    };
    let kind = resolve_overload(overloads, &[operand]).ok_or(Rejection::TypeError)?;
    let value = match (operator, operand.value, kind) {
        ("-", Value::Integer(number), _) => Value::Integer(-number),
        ("-", Value::Real(real), _) => Value::Real(-real),
        ("~", Value::Integer(number), UInt) => Value::Integer((!(number as u32)).into()),
        ("~", Value::Integer(number), ULong) => Value::Integer((!(number as u64)).into()),
        ("~", Value::Integer(number), _) => Value::Integer(!number),
        (_, value, _) => value,
    };
    create_result(kind, &[operand], value)
}

pub fn evaluate_binary(operator: &str, left: Operand, right: Operand) -> Evaluation {
    if let "<<" | ">>" = operator {
        return evaluate_shift(operator, left, right);
    }
    let is_bitwise = matches!(operator, "&" | "|" | "^");
    let overloads: &[Kind] = if is_bitwise { &INTEGER_OVERLOADS } else { &ARITHMETIC_OVERLOADS };
    let kind = resolve_overload(overloads, &[left, right]).ok_or(Rejection::TypeError)?;
    let is_constant = left.is_constant && right.is_constant;
    let value = match (convert_value(left.value, kind), convert_value(right.value, kind)) {
        (Value::Exception, _) | (_, Value::Exception) => Value::Exception,
        (Value::Null, _) | (_, Value::Null) => Value::Null,
        (Value::Integer(left), Value::Integer(right)) => {
            let result = match operator {
                "+" => Some(left + right),
                "-" => Some(left - right),
                "*" => left.checked_mul(right),
                "/" => left.checked_div(right),
                "%" => {
                    left.checked_rem(right).filter(|_| is_constant || kind.contains(left / right))
                }
                "&" => Some(left & right),
                "|" => Some(left | right),
                _ => Some(left ^ right),
            };
            result.map_or(Value::Exception, Value::Integer)
        }
        (Value::Real(left), Value::Real(right)) if kind == Float => {
            Value::Real(compute_real(operator, left as f32, right as f32).into())
        }
        (Value::Real(left), Value::Real(right)) => Value::Real(compute_real(operator, left, right)),
        operands => panic!("{operands:?} were not converted to {kind:?}"),
    };
    create_result(kind, &[left, right], value)
}

fn compute_real<T>(operator: &str, mut left: T, right: T) -> T
where
    T: std::ops::AddAssign
        + std::ops::SubAssign
        + std::ops::MulAssign
        + std::ops::DivAssign
        + std::ops::RemAssign,
{
    match operator {
        "+" => left += right,
        "-" => left -= right,
        "*" => left *= right,
        "/" => left /= right,
        _ => left %= right,
    }
    left
}

fn evaluate_shift(operator: &str, left: Operand, right: Operand) -> Evaluation {
    let kind = resolve_overload(&INTEGER_OVERLOADS, &[left]).ok_or(Rejection::TypeError)?;
    if !right.converts_to(Int) {
        let is_integer = right.kind.get_range().is_some();
        return Err(if is_integer { Rejection::Extension } else { Rejection::TypeError });
    }
    let value = match (left.value, right.value) {
        (Value::Integer(number), Value::Integer(count)) => {
            let count = count as u32;
            Value::Integer(match (operator, kind) {
                ("<<", Int) => (number as i32).wrapping_shl(count).into(),
                ("<<", UInt) => (number as u32).wrapping_shl(count).into(),
                ("<<", Long) => (number as i64).wrapping_shl(count).into(),
                ("<<", _) => (number as u64).wrapping_shl(count).into(),
                (_, Int | UInt) => number >> (count % 32),
                _ => number >> (count % 64),
            })
        }
        (Value::Exception, _) | (_, Value::Exception) => Value::Exception,
        _ => Value::Null,
    };
    create_result(kind, &[left, right], value)
}

fn compare_values(left: Value, right: Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Integer(left), Value::Integer(right)) => Some(left.cmp(&right)),
        (Value::Real(left), Value::Real(right)) => left.partial_cmp(&right),
        _ => None,
    }
}

pub fn evaluate_comparison(operator: &str, left: Operand, right: Operand) -> Evaluation {
    let Some(kind) = resolve_overload(&ARITHMETIC_OVERLOADS, &[left, right]) else {
        let has_constant = left.is_constant || right.is_constant;
        return Err(if has_constant { Rejection::Extension } else { Rejection::TypeError });
    };
    let values = [left, right].map(|operand| convert_value(operand.value, kind));
    let order = compare_values(values[0], values[1]);
    let is_equal = order == Some(Ordering::Equal) || matches!(values, [Value::Null, Value::Null]);
    let result = match operator {
        "==" => is_equal,
        "!=" => !is_equal,
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        _ => order.is_some_and(Ordering::is_ge),
    };
    let throws = values.iter().any(|value| matches!(value, Value::Exception));
    let value = if throws { Value::Exception } else { Value::Integer(result.into()) };
    create_result(Bool, &[left, right], value)
}

pub fn evaluate_conditional(condition: Operand, then: Operand, otherwise: Operand) -> Evaluation {
    let target = match (otherwise.is_assignable_to(then), then.is_assignable_to(otherwise)) {
        (true, true) if then.kind.converts_to(otherwise.kind) => otherwise,
        (true, true) if !otherwise.kind.converts_to(then.kind) => return Err(Rejection::Extension),
        (true, _) => then,
        (false, true) => otherwise,
        (false, false) => return Err(Rejection::Extension),
    };
    let value = match condition.value {
        Value::Integer(0) => otherwise.value,
        Value::Integer(_) => then.value,
        _ => Value::Exception,
    };
    create_result(target.kind, &[condition, then, otherwise], value)
}

/// `left ?? right`.
pub fn evaluate_coalescing(left: Operand, right: Operand) -> Evaluation {
    let kind = match (right.converts_to(left.kind), left.converts_to(right.kind)) {
        _ if !left.is_nullable => return Err(Rejection::TypeError),
        (true, _) => left.kind,
        (false, true) => right.kind,
        (false, false) => return Err(Rejection::Extension),
    };
    let value = if let Value::Null = left.value { right.value } else { left.value };
    Ok(Operand { is_nullable: right.is_nullable, ..create_result(kind, &[left], value)? })
}

/// The value of `target` after `target op= right`.
pub fn evaluate_compound_assignment(operator: &str, target: Operand, right: Operand) -> Evaluation {
    let result = evaluate_binary(operator, target, right)?;
    let is_shift = matches!(operator, "<<" | ">>");
    if result.is_nullable && !target.is_nullable && !is_shift {
        Err(Rejection::Extension)
    } else if result.is_assignable_to(target) || right.is_assignable_to(target) || is_shift {
        evaluate_cast(result, target.kind, target.is_nullable)
    } else if result.kind.get_range().is_some() || right.is_constant {
        Err(Rejection::Extension)
    } else {
        Err(Rejection::TypeError)
    }
}

pub fn evaluate_math_call(function: &str, arguments: &[Operand]) -> Evaluation {
    let overloads: &[Kind] = match function {
        "Abs" => &[SByte, Short, Int, Long, Float, Double, Decimal],
        _ => &[SByte, Byte, Short, UShort, Int, UInt, Long, ULong, Float, Double, Decimal],
    };
    if arguments.iter().any(|argument| argument.is_nullable) {
        return Err(Rejection::TypeError);
    }
    let kind = resolve_overload(overloads, arguments).ok_or(Rejection::Extension)?;
    let values: Vec<_> =
        arguments.iter().map(|argument| convert_value(argument.value, kind)).collect();
    let is_less = |left, right| compare_values(left, right) == Some(Ordering::Less);
    let value = match (function, &values[..]) {
        _ if values.iter().any(|value| matches!(value, Value::Exception)) => Value::Exception,
        ("Abs", &[Value::Integer(number)]) => Value::Integer(number.abs()),
        ("Abs", &[Value::Real(real)]) => Value::Real(real.abs()),
        ("Clamp", &[_, minimum, maximum]) if is_less(maximum, minimum) => Value::Exception,
        ("Clamp", &[value, minimum, _]) if is_less(value, minimum) => minimum,
        ("Clamp", &[value, _, maximum]) if is_less(maximum, value) => maximum,
        ("Clamp", &[value, ..]) => value,
        (_, &[left, right]) => match compare_values(left, right) {
            None => Value::Real(f64::NAN),
            Some(order) => {
                let is_negative = matches!(left, Value::Real(real) if real.is_sign_negative());
                let is_left_less = order.is_lt() || order.is_eq() && is_negative;
                if is_left_less == (function == "Min") { left } else { right }
            }
        },
        _ => panic!("Math.{function} does not take {values:?}"),
    };
    Ok(Operand { kind, is_nullable: false, is_constant: false, value: convert_value(value, kind) })
}
