//! Classifies the tokens of a machine body.

use super::{Context, Stage, TokenFilter};
use crate::token::{Kind, Token};

impl TokenFilter<'_> {
    pub(super) fn classify_in_behavior(&mut self) -> Kind {
        use Kind::*;
        if self.frame.stage != Stage::Start && self.frame.stage != Stage::Header {
            return self.classify_in_header_value();
        }
        let (previous, kind) = (self.get_previous_kind(), self.peek_kind(0));
        if matches!(previous, Slash | Assign | Minus | CastClose) {
            return self.classify_in_value();
        }
        if self.frame.stage == Stage::Header && matches!(previous, Let | Comma) {
            self.expect_type(self.position);
            return self.peek_kind(0);
        }
        let follows_operand = previous.ends_operand() || matches!(previous, Star | Plus | Question);
        match kind {
            Name if follows_operand => self.classify_infix_word(),
            Name => self.classify_prefix_word(),
            ParenOpen if !follows_operand => GroupOpen,
            BraceOpen if previous == States => BodyOpen,
            BraceOpen if self.follows_type() => BraceOpen,
            BraceOpen if follows_operand => RepeatOpen,
            Increment if self.text[self.input[self.position].range()] == *"++" => {
                self.split_double_token(Plus)
            }
            Coalesce => self.split_double_token(Question),
            kind => kind,
        }
    }

    /// Classifies a token in the domains of a `let` or the duration of an `after`.
    fn classify_in_header_value(&mut self) -> Kind {
        let follows_variable_name = matches!(self.get_preceding_kind(2), Kind::Where | Kind::Comma)
            && self.get_previous_kind() == Kind::Name;
        match (self.frame.context, self.peek_kind(0), self.peek_word()) {
            (Context::Rows, kind @ (Kind::FatArrow | Kind::Comma), _) => {
                self.enter_stage(Stage::Start, kind)
            }
            (Context::Rows, _, "never") if self.get_previous_kind() == Kind::After => Kind::Never,
            (_, _, "in") if !follows_variable_name => self.enter_stage(Stage::Start, Kind::In),
            _ => self.classify_in_value(),
        }
    }

    /// Distinguishes `Get / Set<int>{1}` and `Get / int[1]{1}` from the repetition `Get / v{1}`.
    fn follows_type(&self) -> bool {
        matches!(self.get_previous_kind(), Kind::TypeGreater | Kind::SquareClose)
    }

    fn classify_prefix_word(&mut self) -> Kind {
        let name_follows = matches!(self.peek_kind(1), Kind::Name | Kind::Underscore)
            && !matches!(
                self.get_word_at(self.position + 1),
                "in" | "reduce" | "collapse" | "internalize"
            );
        let begins_row = self.frame.context == Context::Rows
            && matches!(self.get_previous_kind(), Kind::BodyOpen | Kind::Semicolon);
        match self.peek_word() {
            _ if matches!(
                self.get_previous_kind(),
                Kind::Construct | Kind::From | Kind::Hiding
            ) =>
            {
                Kind::Name
            }
            "let"
                if name_follows
                    || self
                        .scan_type(self.position + 1)
                        .is_some_and(|end| self.is_declared_name(end)) =>
            {
                self.enter_stage(Stage::Header, Kind::Let)
            }
            "bind" if name_follows => Kind::Bind,
            "construct" if name_follows => Kind::Construct,
            "call" | "return" | "event" if name_follows => Kind::Phase,
            "new" => Kind::New,
            "in" => Kind::In,
            "fail" if self.get_previous_kind() == Kind::Colon => Kind::Fail,
            "states" if self.begins_table() => Kind::States,
            "after"
                if begins_row
                    && !matches!(self.peek_kind(1), Kind::Slash | Kind::Comma | Kind::FatArrow) =>
            {
                self.enter_stage(Stage::Value, Kind::After)
            }
            _ => Kind::Name,
        }
    }

    /// Whether the current `states` begins a table. `states{N}` instead repeats an action named
    /// `states`.
    fn begins_table(&self) -> bool {
        matches!(
            (self.peek_kind(1), self.peek_kind(2), self.peek_kind(3)),
            (Kind::BraceOpen, Kind::Name, Kind::BraceOpen | Kind::Name)
                | (Kind::BraceOpen, Kind::BraceOpen | Kind::BraceClose, _)
        )
    }

    fn classify_infix_word(&mut self) -> Kind {
        let in_let = self.frame.stage == Stage::Header;
        match self.peek_word() {
            "in" => self.enter_stage(Stage::Start, Kind::In),
            _ if in_let && self.get_previous_kind() != Kind::Name => Kind::Name,
            "where" if in_let => self.enter_stage(Stage::Value, Kind::Where),
            "where" => Kind::Where,
            "from" => Kind::From,
            "with" => Kind::With,
            "for" => Kind::For,
            "reduce" | "collapse" | "internalize" => Kind::Hiding,
            _ => Kind::Name,
        }
    }

    /// Splits `++` or `??` into two tokens of `kind`, because `A++` and `A??` are two repetitions.
    fn split_double_token(&mut self, kind: Kind) -> Kind {
        let token = &mut self.input[self.position];
        token.start += 1;
        self.output.push(Token { kind, start: token.start - 1, end: token.start });
        kind
    }

    pub(super) fn classify_in_table(&mut self) -> Kind {
        match self.peek_kind(0) {
            Kind::BraceOpen => Kind::BodyOpen,
            Kind::Name if self.peek_word() == "accepting" && self.peek_kind(1) == Kind::Name => {
                Kind::Accepting
            }
            kind => kind,
        }
    }
}
