//! Random numeric expressions whose text is valid in both Cord and C#.

use std::fmt::Write;

use super::reference::{self, Evaluation, Kind, NUMERIC_KINDS, Operand, Rejection, Value};

const ARITHMETIC_OPERATORS: [&str; 14] =
    ["+", "-", "*", "/", "%", "+", "-", "*", "/", "&", "|", "^", "<<", ">>"];
const COMPARISON_OPERATORS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
#[rustfmt::skip]
const REALS: [f64; 18] = [
    0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 3.0, 255.9, 1e-4, 1e-5, 16_777_216.0, 2_147_483_648.0, 1e10,
    1e19, 3e38, f64::NAN, f64::INFINITY, f64::NEG_INFINITY,
];

pub struct Case {
    /// Declarations of named constants, which are unique among all cases.
    pub constants: String,
    /// Statements that run before `expression`.
    pub statements: String,
    pub expression: String,
    pub expected: Evaluation,
}

pub fn generate_cases(seed: u64, count: usize) -> Vec<Case> {
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        name_count: 0,
        constants: String::new(),
        statements: String::new(),
    };
    std::iter::repeat_with(|| generator.generate_case()).take(count).collect()
}

struct Generator {
    random: fastrand::Rng,
    name_count: usize,
    constants: String,
    statements: String,
}

type Generated = (String, Evaluation);

impl Generator {
    fn choose_item<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    fn generate_case(&mut self) -> Case {
        let depth = self.choose_item(&[0, 0, 0, 1, 1, 2]);
        let (expression, expected) = match self.random.u8(..8) {
            0 => self.generate_comparison(depth),
            1 => {
                let ((name, target), (text, right)) =
                    (self.declare_variable(), self.generate_operand(depth));
                let operator = self.choose_item(&ARITHMETIC_OPERATORS);
                write!(self.statements, "{name} {operator}= {text}; ").unwrap();
                (name, reference::evaluate_compound_assignment(operator, target, right))
            }
            _ => self.generate_operation(depth),
        };
        let (constants, statements) =
            (std::mem::take(&mut self.constants), std::mem::take(&mut self.statements));
        Case { constants, statements, expression, expected }
    }

    /// Only the outermost operation of a case may be rejected, so that each error has one cause.
    fn generate_operand(&mut self, depth: u32) -> (String, Operand) {
        while depth > 0 && self.random.u8(..4) > 0 {
            if let (text, Ok(operand)) = self.generate_operation(depth - 1) {
                return (format!("({text})"), operand);
            }
        }
        if self.random.bool() {
            return self.declare_variable();
        }
        let (text, operand) = self.generate_constant();
        if self.random.u8(..4) > 0 {
            return (text, operand);
        }
        self.name_count += 1;
        let name = format!("K{}", self.name_count);
        write!(self.constants, "const {} {name} = {text}; ", operand.format_type()).unwrap();
        (name, operand)
    }

    fn generate_operation(&mut self, depth: u32) -> Generated {
        let (first_text, first) = self.generate_operand(depth);
        let form = self.random.u8(..16);
        match form {
            0..=1 => {
                let operator = self.choose_item(&["-", "-", "~", "+"]);
                return (
                    format!("{operator}{first_text}"),
                    reference::evaluate_unary(operator, first),
                );
            }
            2..=3 => {
                let (kind, is_nullable) =
                    (self.choose_item(&NUMERIC_KINDS), self.random.u8(..5) == 0);
                let ty = Operand { kind, is_nullable, ..first }.format_type();
                return (
                    format!("({ty})({first_text})"),
                    reference::evaluate_cast(first, kind, is_nullable),
                );
            }
            4 => {
                return (
                    format!("Math.Abs({first_text})"),
                    reference::evaluate_math_call("Abs", &[first]),
                );
            }
            _ => {}
        }
        let (second_text, second) = self.generate_operand(depth);
        match form {
            5 => {
                let function = self.choose_item(&["Min", "Max", "Clamp"]);
                let (mut text, mut arguments) =
                    (format!("{first_text}, {second_text}"), vec![first, second]);
                if function == "Clamp" {
                    let (third_text, third) = self.generate_operand(0);
                    text = format!("{text}, {third_text}");
                    arguments.push(third);
                }
                (
                    format!("Math.{function}({text})"),
                    reference::evaluate_math_call(function, &arguments),
                )
            }
            6 => match self.generate_comparison(0) {
                (text, Ok(condition)) => (
                    format!("({text}) ? {first_text} : {second_text}"),
                    reference::evaluate_conditional(condition, first, second),
                ),
                (text, rejected) => (text, rejected),
            },
            7..=9 if first.is_nullable => (
                format!("{first_text} ?? {second_text}"),
                reference::evaluate_coalescing(first, second),
            ),
            _ => {
                let operator = self.choose_item(&ARITHMETIC_OPERATORS);
                let text = format!("{first_text} {operator} {second_text}");
                (text, reference::evaluate_binary(operator, first, second))
            }
        }
    }

    fn generate_comparison(&mut self, depth: u32) -> Generated {
        let ((left_text, left), (right_text, right)) =
            (self.generate_operand(depth), self.generate_operand(depth));
        let operator = self.choose_item(&COMPARISON_OPERATORS);
        let text = format!("({left_text}) {operator} ({right_text})");
        (text, reference::evaluate_comparison(operator, left, right))
    }

    fn declare_variable(&mut self) -> (String, Operand) {
        let (mut text, constant) = self.generate_constant();
        let is_nullable = self.random.u8(..6) == 0;
        let mut variable = Operand { is_constant: false, is_nullable, ..constant };
        if is_nullable && self.random.u8(..4) == 0 {
            (text, variable.value) = ("null".into(), Value::Null);
        }
        self.name_count += 1;
        let name = format!("v{}", self.name_count);
        write!(self.statements, "{} {name} = {text}; ", variable.format_type()).unwrap();
        (name, variable)
    }

    fn generate_constant(&mut self) -> (String, Operand) {
        let kind =
            if self.random.u8(..5) == 0 { Kind::Int } else { self.choose_item(&NUMERIC_KINDS) };
        let (text, value) = match kind.get_range() {
            Some(range) => self.generate_integer(kind, range),
            None => self.generate_real(kind),
        };
        (text, Operand { kind, is_nullable: false, is_constant: true, value })
    }

    fn generate_integer(
        &mut self,
        kind: Kind,
        (minimum, maximum): (i128, i128),
    ) -> (String, Value) {
        let maximum = if kind == Kind::Char { 0xD7FF } else { maximum };
        let number = match self.random.u8(..8) {
            0 => self.choose_item(&[minimum, maximum]),
            1 => self.random.i128(minimum..=maximum),
            2 => (1 << self.random.u32(..64)) + self.random.i128(-1..=1),
            3 => self.random.i128(-70..=70),
            _ => self.random.i128(-2..=3),
        };
        let number = number.clamp(minimum, maximum);
        let text = match kind {
            Kind::Int => format!("({number})"),
            Kind::UInt => format!("{number}u"),
            Kind::Long => format!("({number}L)"),
            Kind::ULong => format!("0x{number:X}UL"),
            Kind::Char => format!("'\\u{number:04X}'"),
            _ => format!("(({})({number}))", kind.to_keyword()),
        };
        (text, Value::Integer(number))
    }

    fn generate_real(&mut self, kind: Kind) -> (String, Value) {
        let random_real = (self.random.f64() - 0.5) * 10_f64.powi(self.random.i32(-8..22));
        let real = if self.random.u8(..4) == 0 { random_real } else { self.choose_item(&REALS) };
        let keyword = kind.to_keyword();
        let text = match kind {
            _ if real.is_nan() => format!("{keyword}.NaN"),
            _ if real == f64::INFINITY => format!("{keyword}.PositiveInfinity"),
            _ if real.is_infinite() => format!("{keyword}.NegativeInfinity"),
            Kind::Float => format!("({:?}f)", real as f32),
            _ => format!("({real:?})"),
        };
        (text, Value::Real(if kind == Kind::Float { (real as f32).into() } else { real }))
    }
}

impl Case {
    /// Whether Cord defines the same result as C#.
    pub fn is_portable(&self) -> bool {
        !matches!(self.expected, Err(Rejection::Extension | Rejection::CharRange))
    }
}
