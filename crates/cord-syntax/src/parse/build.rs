//! The semantic actions of the grammar, which build the syntax tree and collect syntax errors.

use cord_model::{Diagnostic, FileId, Span};
use lalrpop_util::ErrorRecovery;

use super::literal;
use super::syntax_error::{self, MAX_SYNTAX_ERRORS, ParseError};
use crate::MAX_NESTING;
use crate::ast::*;
use crate::token::{Kind, Token};

pub struct Builder<'a> {
    file: FileId,
    text: &'a str,
    tokens: &'a [Token],
    pub diagnostics: Vec<Diagnostic>,
    /// The length of `diagnostics` at the start of the current declaration.
    previous_error_count: usize,
    /// The start offset and height of each node that has no parent yet.
    roots: Vec<(u32, usize)>,
    exceeded_nesting_limit: bool,
    /// Whether further errors would be cascading errors, as after recovery skips an unmatched
    /// brace.
    suppresses_errors: bool,
}

/// A recursive syntax node, whose height counts toward `MAX_NESTING`.
pub trait Node {
    type Kind;

    fn new(kind: Self::Kind, span: Span) -> Self;
    fn error(span: Span) -> Self;
}

macro_rules! nodes {
    ($($node:ident $kind:ident),*) => {$(
        impl Node for $node {
            type Kind = $kind;

            fn new(kind: $kind, span: Span) -> Self {
                Self { kind, span }
            }

            fn error(span: Span) -> Self {
                Self { kind: $kind::Error, span }
            }
        }
    )*};
}

nodes!(Behavior BehaviorKind, Expression ExpressionKind, Member MemberKind);
nodes!(Pattern PatternKind, Statement StatementKind, Type TypeKind);

pub enum ActionOption {
    Where(Constraint),
    OrderedBy(Vec<Name>),
    Within(Expression),
}

pub enum Initializer {
    Assignment(Expression, Expression),
    Item(Expression),
}

pub type Unboxed<T> = <T as std::ops::Deref>::Target;

pub fn push<T>(mut items: Vec<T>, item: T) -> Vec<T> {
    items.push(item);
    items
}

impl<'a> Builder<'a> {
    pub fn new(file: FileId, text: &'a str, tokens: &'a [Token]) -> Self {
        Self {
            file,
            text,
            tokens,
            diagnostics: Vec::new(),
            roots: Vec::new(),
            previous_error_count: 0,
            exceeded_nesting_limit: false,
            suppresses_errors: false,
        }
    }

    pub fn begin_declaration(&mut self) {
        self.previous_error_count = self.diagnostics.len();
        self.exceeded_nesting_limit = false;
        self.roots.clear();
    }

    /// Starts a segment: a declaration or the text that follows it. Errors in the remainder of a
    /// declaration that already has an error are suppressed.
    pub fn begin_segment(&mut self) {
        self.suppresses_errors = self.diagnostics.len() > self.previous_error_count;
    }

    pub fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        if self.diagnostics.len() < MAX_SYNTAX_ERRORS {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn report_parse_error(&mut self, error: ParseError) {
        if !self.suppresses_errors && self.diagnostics.len() < MAX_SYNTAX_ERRORS {
            self.add_diagnostic(syntax_error::convert_parse_error(
                self.file,
                self.text,
                self.tokens,
                error,
            ));
        }
    }

    /// Reports a parse error that the parser recovered from, and returns the span that it skipped.
    pub fn record_recovery(
        &mut self,
        start: u32,
        recovery: ErrorRecovery<u32, Kind, &'static str>,
        end: u32,
    ) -> Span {
        self.report_parse_error(recovery.error);
        let skipped = &self.tokens[self.tokens.partition_point(|token| token.start < start)..];
        let skipped = skipped.iter().take_while(|token| token.end <= end);
        let count_skipped =
            |brace| skipped.clone().filter(|token| &self.text[token.range()] == brace).count();
        self.suppresses_errors = self.suppresses_errors || count_skipped("{") != count_skipped("}");
        self.build_span(start, end)
    }

    /// Builds a node, or an error node if its height would exceed `MAX_NESTING`. Nodes are built
    /// bottom-up, so its children are exactly the roots at or after `start`.
    pub fn build_node<N: Node>(&mut self, start: u32, kind: N::Kind, end: u32) -> N {
        let mut height = 1;
        while let Some((_, child_height)) =
            self.roots.pop_if(|(child_start, _)| *child_start >= start)
        {
            height = height.max(child_height + 1);
        }
        let span = self.build_span(start, end);
        if height > MAX_NESTING {
            if !std::mem::replace(&mut self.exceeded_nesting_limit, true) {
                let first_token =
                    self.tokens[self.tokens.partition_point(|token| token.start < start)];
                self.add_diagnostic(syntax_error::build_nesting_error(
                    self.build_span(first_token.start, first_token.end),
                ));
            }
            return N::error(span);
        }
        self.roots.push((start, height));
        N::new(kind, span)
    }

    pub fn build_span(&self, start: u32, end: u32) -> Span {
        Span { file: self.file, start, end: end.max(start) }
    }

    pub fn get_text(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    pub fn build_name(&self, span: Span) -> Name {
        Name { text: self.get_text(span).trim_start_matches('@').to_owned(), span }
    }

    pub fn parse_literal(&mut self, span: Span) -> ExpressionKind {
        literal::decode_literal(self.get_text(span), span).map_or_else(
            |diagnostic| {
                self.add_diagnostic(*diagnostic);
                ExpressionKind::Error
            },
            ExpressionKind::Literal,
        )
    }

    pub fn parse_string(&mut self, span: Span) -> String {
        match self.parse_literal(span) {
            ExpressionKind::Literal(Literal::String(text)) => return text,
            ExpressionKind::Error => {}
            _ => self.add_diagnostic(Diagnostic::error(span, "expected a string in double quotes")),
        }
        String::new()
    }

    pub fn parse_mode(&self, word: Span) -> Mode {
        match self.get_text(word) {
            "out" => Mode::Out,
            "ref" => Mode::Ref,
            _ => Mode::Move,
        }
    }

    pub fn parse_phase(&self, word: Span) -> Phase {
        match self.get_text(word) {
            "call" => Phase::Call,
            "return" => Phase::Return,
            _ => Phase::Event,
        }
    }

    pub fn parse_hiding(&self, word: Span) -> Hiding {
        match self.get_text(word) {
            "reduce" => Hiding::Reduce,
            "collapse" => Hiding::Collapse,
            _ => Hiding::Internalize,
        }
    }

    pub fn parse_visibility(&mut self, modifiers: &[Span]) -> Option<Visibility> {
        let mut visibility = None;
        for &word in modifiers {
            match (self.get_text(word), visibility) {
                ("public", None) => visibility = Some(Visibility::Public),
                ("internal", None) => visibility = Some(Visibility::Internal),
                (text, _) => self.add_diagnostic(Diagnostic::error(
                    word,
                    format!("expected a type, found `{text}`"),
                )),
            }
        }
        visibility
    }

    pub fn parse_limit(&self, limit: Expression) -> Option<Expression> {
        (self.get_text(limit.span) != "none").then_some(limit)
    }

    pub fn build_fields(&self, modifiers: &[Span], ty: &Type, names: Vec<Name>) -> Vec<Field> {
        let start = modifiers.first().unwrap_or(&ty.span);
        names
            .into_iter()
            .map(|name| Field { ty: ty.clone(), span: start.to(name.span), name })
            .collect()
    }

    pub fn build_action(
        &mut self,
        modifier_spans: &[Span],
        result: Type,
        name: Option<Path>,
        parameters: Vec<Parameter>,
        options: Vec<(Span, ActionOption)>,
        end: u32,
    ) -> Action {
        let mut modifiers = Modifiers::default();
        for &word in modifier_spans {
            let slot = match self.get_text(word) {
                "exclude" => &mut modifiers.exclude,
                "abstract" => &mut modifiers.is_abstract,
                "event" => &mut modifiers.event,
                "static" => &mut modifiers.is_static,
                _ => &mut modifiers.visibility,
            };
            if slot.replace(word).is_some() {
                self.report_duplicate(word);
            }
        }
        let span = self.build_span(modifier_spans.first().unwrap_or(&result.span).start, end);
        let (mut constraint, mut ordered_by, mut within) = (None, None, None);
        for (word, option) in options {
            let is_repeated = match option {
                ActionOption::Where(value) => constraint.replace(value).is_some(),
                ActionOption::OrderedBy(value) => ordered_by.replace(value).is_some(),
                ActionOption::Within(value) => within.replace(value).is_some(),
            };
            if is_repeated {
                self.report_duplicate(word);
            }
        }
        let ordered_by = ordered_by.unwrap_or_default();
        Action { modifiers, result, name, parameters, ordered_by, within, constraint, span }
    }

    fn report_duplicate(&mut self, word: Span) {
        let message =
            format!("duplicate modifier or clause `{}` in this action", self.get_text(word));
        self.add_diagnostic(Diagnostic::error(word, message).with_hint("remove the duplicate"));
    }

    pub fn build_parallel(
        &mut self,
        start: u32,
        left: Behavior,
        operator_span: Span,
        right: Behavior,
        end: u32,
    ) -> Behavior {
        let operator = match self.get_text(operator_span) {
            "||" => Parallel::Synchronized,
            "|?|" => Parallel::SynchronizedInterleaved,
            _ => Parallel::Interleaved,
        };
        let (left, right) = (Box::new(left), Box::new(right));
        self.build_node(start, BehaviorKind::Parallel { operator, operator_span, left, right }, end)
    }

    pub fn build_sequence(&mut self, start: u32, items: Vec<Behavior>, end: u32) -> Behavior {
        try_into_single(items)
            .unwrap_or_else(|items| self.build_node(start, BehaviorKind::Sequence(items), end))
    }

    pub fn prepend_wildcard_receiver(&self, receiver: Span, mut path: Path) -> Path {
        path.parts.insert(0, self.build_name(receiver));
        Path { parts: path.parts, span: receiver.to(path.span) }
    }

    /// Builds the row for `after never;`. `build_table_state` sets its target.
    pub fn build_never_row(&self, word: Span, span: Span) -> Row {
        let target = Name { text: String::new(), span: word };
        Row { timeout: Some(Timeout::Never(word)), actions: Vec::new(), target, span }
    }

    pub fn build_table_state(
        &self,
        is_accepting: bool,
        name: Name,
        rows: Vec<Option<Row>>,
        span: Span,
    ) -> TableState {
        let mut rows: Vec<Row> = rows.into_iter().flatten().collect();
        for row in rows.iter_mut().filter(|row| row.target.text.is_empty()) {
            row.target = name.clone();
        }
        TableState { is_accepting, name, rows, span }
    }

    #[expect(clippy::vec_box, reason = "the grammar's `+` collects them so")]
    pub fn build_switch_section(
        &self,
        labels: Vec<Box<Case>>,
        first: Statement,
        mut statements: Vec<Statement>,
        span: Span,
    ) -> SwitchSection {
        statements.insert(0, first);
        SwitchSection { labels: labels.into_iter().map(|label| *label).collect(), statements, span }
    }

    pub fn parse_binary_operator(&self, operator: Span) -> Binary {
        match self.get_text(operator) {
            "+" | "++" => Binary::Add,
            "-" | "--" => Binary::Subtract,
            "*" => Binary::Multiply,
            "/" => Binary::Divide,
            "%" => Binary::Remainder,
            "<<" => Binary::ShiftLeft,
            ">>" => Binary::ShiftRight,
            "<" => Binary::Less,
            "<=" => Binary::LessOrEqual,
            ">" => Binary::Greater,
            ">=" => Binary::GreaterOrEqual,
            "==" => Binary::Equal,
            "!=" => Binary::NotEqual,
            "&" => Binary::BitAnd,
            "^" => Binary::BitXor,
            "|" => Binary::BitOr,
            "&&" => Binary::And,
            "||" => Binary::Or,
            _ => Binary::Coalesce,
        }
    }

    pub fn parse_unary_operator(&self, operator: Span) -> Unary {
        match self.get_text(operator) {
            "-" => Unary::Negate,
            "+" => Unary::Plus,
            "!" => Unary::Not,
            _ => Unary::Complement,
        }
    }

    pub fn build_assignment(
        &mut self,
        start: u32,
        target: Expression,
        operator_span: Span,
        value: Expression,
        end: u32,
    ) -> Expression {
        let before_equals = Span { end: operator_span.end - 1, ..operator_span };
        let operator = (self.get_text(operator_span) != "=")
            .then(|| self.parse_binary_operator(before_equals));
        let (target, value) = (Box::new(target), Box::new(value));
        self.build_node(start, ExpressionKind::Assign { operator, target, value }, end)
    }

    pub fn build_increment(
        &self,
        operator: Span,
        is_prefix: bool,
        target: Expression,
    ) -> ExpressionKind {
        ExpressionKind::Increment {
            operator: self.parse_binary_operator(operator),
            is_prefix,
            target: Box::new(target),
        }
    }

    pub fn build_parenthesized(
        &mut self,
        start: u32,
        items: Vec<Expression>,
        end: u32,
    ) -> Expression {
        try_into_single(items)
            .unwrap_or_else(|items| self.build_node(start, ExpressionKind::Tuple(items), end))
    }

    pub fn build_parenthesized_pattern(
        &mut self,
        start: u32,
        items: Vec<Pattern>,
        end: u32,
    ) -> Pattern {
        try_into_single(items)
            .unwrap_or_else(|items| self.build_node(start, PatternKind::Tuple(items), end))
    }

    pub fn build_path_expression(&mut self, path: Path) -> Expression {
        let start = path.span.start;
        let expression = path.parts.into_iter().fold(None, |target, name| {
            let end = name.span.end;
            let kind = match target {
                None => ExpressionKind::Name(name),
                Some(target) => {
                    ExpressionKind::Member { target: Box::new(target), name, is_conditional: false }
                }
            };
            Some(self.build_node(start, kind, end))
        });
        expression.unwrap_or_else(|| Expression::error(path.span))
    }

    pub fn build_new_expression(
        &mut self,
        ty: Option<Type>,
        mut arguments: Vec<Argument>,
        initializers: Vec<Initializer>,
    ) -> ExpressionKind {
        let mut items = Vec::new();
        for initializer in initializers {
            let (target, value) = match initializer {
                Initializer::Assignment(target, value) => (target, value),
                Initializer::Item(item) => {
                    items.push(item);
                    continue;
                }
            };
            match target.kind {
                ExpressionKind::Name(name) => {
                    arguments.push(Argument { mode: Mode::In, name: Some(name), value })
                }
                ExpressionKind::List(mut key) if key.len() == 1 => {
                    let span = target.span.to(value.span);
                    let (key, value) = (Box::new(key.remove(0)), Box::new(value));
                    items.push(Expression { kind: ExpressionKind::Maplet { key, value }, span });
                }
                _ => self.add_diagnostic(Diagnostic::error(
                    target.span,
                    "expected a field's name or `[key]` before `=`",
                )),
            }
        }
        ExpressionKind::New { ty: ty.map(Box::new), arguments, items }
    }
}

/// Returns the single element of `items`, or `items` itself if its length is not 1.
fn try_into_single<T>(items: Vec<T>) -> Result<T, Vec<T>> {
    <[T; 1]>::try_from(items).map(|[item]| item)
}
