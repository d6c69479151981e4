//! Classifies the tokens of statements, expressions and patterns.

use super::{Context, Stage, TokenFilter};
use crate::token::Kind;

impl TokenFilter<'_> {
    pub(super) fn classify_in_block(&mut self) -> Kind {
        if self.frame.stage == Stage::Start {
            return self.classify_statement_start();
        }
        match (self.frame.leading_keyword, self.peek_kind(0)) {
            (Kind::Case | Kind::DefaultLabel, Kind::Colon) => {
                self.enter_stage(Stage::Start, Kind::LabelColon)
            }
            (Kind::Choose, Kind::Name)
                if self.peek_word() == "where" && self.get_previous_kind().ends_operand() =>
            {
                Kind::Where
            }
            _ => self.classify_in_value(),
        }
    }

    fn classify_statement_start(&mut self) -> Kind {
        use Kind::*;
        let is_variable =
            matches!(self.peek_kind(1), Assign | CompoundAssign | Dot | Increment | SquareOpen);
        let allows_model_keyword = self.is_in_model && !is_variable;
        let (keyword, stage) = match self.peek_word() {
            "if" => (If, Stage::Value),
            "else" => (Else, Stage::Start),
            "switch" => (Switch, Stage::Value),
            "case" => (Case, Stage::Pattern),
            "default" if self.peek_kind(1) == Colon => (DefaultLabel, Stage::Value),
            "while" => (While, Stage::Value),
            "do" => (Do, Stage::Start),
            "for" => (For, Stage::Value),
            "foreach" => (Foreach, Stage::Value),
            "break" => (Break, Stage::Value),
            "continue" => (Continue, Stage::Value),
            "return" => (Return, Stage::Value),
            "throw" => (Throw, Stage::Value),
            "const" => (Const, Stage::Start),
            "require" if allows_model_keyword => (Require, Stage::Value),
            "assert" if allows_model_keyword => (Assert, Stage::Value),
            "capture" if allows_model_keyword => (Capture, Stage::Value),
            "either" if allows_model_keyword && self.peek_kind(1) == BraceOpen => {
                (Either, Stage::Start)
            }
            "or" if allows_model_keyword && self.peek_kind(1) == BraceOpen => (Or, Stage::Start),
            "choose" if allows_model_keyword => {
                if self.get_word_at(self.position + 1) != "var" {
                    self.expect_type(self.position + 1);
                }
                (Choose, Stage::Value)
            }
            _ if self.peek_kind(0) == BraceOpen => (BlockOpen, Stage::Start),
            word => {
                self.begin_item(Invalid, Stage::Value);
                if word != "var"
                    && word != "new"
                    && !self.mark_type_before_name(self.position)
                    && self.begins_binders()
                {
                    return BindersOpen;
                }
                return self.classify_in_value();
            }
        };
        self.begin_item(keyword, stage)
    }

    /// Whether a deconstructing declaration such as `(int a, var b) = …` starts here. `(a, b) = …`
    /// is an assignment instead.
    fn begins_binders(&self) -> bool {
        self.peek_kind(0) == Kind::ParenOpen
            && self.skip_brackets(self.position).is_some_and(|end| {
                let declares_variable = |index| {
                    matches!(
                        self.get_kind_at(index),
                        Kind::Name | Kind::Greater | Kind::SquareClose
                    ) && self.get_kind_at(index + 1) == Kind::Name
                };
                self.get_kind_at(end) == Kind::Assign
                    && (self.position..end - 1).any(declares_variable)
            })
    }

    pub(super) fn classify_in_value(&mut self) -> Kind {
        use Kind::*;
        let follows_operand = self.get_previous_kind().ends_operand()
            || self.get_previous_kind() == Increment && self.get_preceding_kind(2).ends_operand();
        let kind = match self.peek_kind(0) {
            Name if follows_operand => self.classify_infix_keyword(),
            Name => self.classify_operand_word(),
            ParenOpen if !follows_operand => self.classify_opening_paren(),
            Less if self.get_previous_kind() == Name => self.classify_less_than(),
            Greater => self.classify_greater_than(),
            kind => kind,
        };
        let continues_pattern =
            matches!(kind, Name | Dot | Number | Quoted | Constant | Underscore)
                || matches!(
                    kind,
                    ParenOpen | Minus | Less | Greater | OrEqual | And | Or | Not | Var
                )
                || matches!(kind, TypeName | TypeDot | TypeLess | TypeGreater);
        if kind == Is {
            self.frame.stage = Stage::Pattern;
        } else if self.frame.stage == Stage::Pattern && !continues_pattern {
            self.frame.stage = Stage::Value;
        }
        kind
    }

    fn classify_infix_keyword(&self) -> Kind {
        let in_pattern = self.frame.stage == Stage::Pattern;
        match self.peek_word() {
            "in" => Kind::In,
            "is" => Kind::Is,
            "switch" => Kind::Switch,
            "with" if self.peek_kind(1) == Kind::BraceOpen => Kind::With,
            "and" if in_pattern => Kind::And,
            "or" if in_pattern => Kind::Or,
            "when" if in_pattern => Kind::When,
            _ => Kind::Name,
        }
    }

    fn classify_operand_word(&mut self) -> Kind {
        let in_pattern = self.frame.stage == Stage::Pattern;
        let name_follows = self.is_declared_name(self.position + 1);
        match self.peek_word() {
            "true" | "false" | "null" => Kind::Constant,
            "in" => Kind::In,
            "out" | "ref" => Kind::Mode,
            "move" if name_follows => Kind::Mode,
            "var" if name_follows || self.peek_kind(1) == Kind::ParenOpen => Kind::Var,
            "not" if in_pattern => Kind::Not,
            "default" => {
                if self.peek_kind(1) == Kind::ParenOpen {
                    self.expect_type(self.position + 2);
                }
                Kind::Default
            }
            "new" => {
                if self.peek_kind(1) == Kind::Name {
                    self.expect_type(self.position + 1);
                }
                Kind::New
            }
            "instances" if name_follows => {
                self.expect_type(self.position + 1);
                Kind::Instances
            }
            _ => {
                self.mark_operand_type(in_pattern || self.get_previous_kind() == Kind::Mode);
                self.peek_kind(0)
            }
        }
    }

    /// Marks the type in `Set<int>{1}` and, if `may_declare`, the type in `int n`.
    fn mark_operand_type(&mut self, may_declare: bool) {
        let Some(end) = self.scan_type(self.position) else { return };
        let last_kind = self.get_kind_at(end - 1);
        // In `x is A ? b : c` and `c ? {1} : {2}`, the `?` is not a nullable type suffix.
        let is_type = match self.get_kind_at(end) {
            Kind::BraceOpen if last_kind == Kind::Name => {
                self.frame.context == Context::Values && self.get_word_at(end - 1) != "switch"
            }
            Kind::BraceOpen => last_kind != Kind::Question,
            _ if last_kind == Kind::Question && self.get_word_at(end + 1) != "in" => false,
            _ => may_declare && self.is_declared_name(end),
        };
        if is_type {
            self.commit_marks();
        }
    }

    /// Classifies a `(` at the start of an operand.
    fn classify_opening_paren(&mut self) -> Kind {
        use Kind::*;
        if matches!(self.get_previous_kind(), If | While | Switch | For | Foreach | Var | New) {
            return ParenOpen;
        }
        let is_argument =
            self.frame.context == Context::Values && self.frame.closing_kind == ParenClose;
        if is_argument
            && matches!(self.get_previous_kind(), ParenOpen | Comma)
            && self
                .skip_brackets(self.position)
                .is_some_and(|end| self.get_kind_at(end) == FatArrow)
        {
            return LambdaOpen;
        }
        if self.frame.stage != Stage::Pattern && self.is_cast() {
            self.commit_marks();
            return CastOpen;
        }
        self.mark_operand_type(self.frame.stage == Stage::Pattern);
        self.peek_kind(0)
    }

    fn is_cast(&mut self) -> bool {
        use Kind::*;
        let Some(close_index) =
            self.scan_type(self.position + 1).filter(|&end| self.get_kind_at(end) == ParenClose)
        else {
            return false;
        };
        match self.get_kind_at(close_index + 1) {
            Number | Quoted | ParenOpen | Bang | Tilde | ExpressionOpen => true,
            Minus if close_index == self.position + 2 => {
                // C# parses `(Days)-1` as a subtraction, but unnamed flag values are written in
                // this form.
                let word = self.get_word_at(self.position + 1);
                let is_negative_literal = self.get_kind_at(close_index + 2) == Number
                    && self.input[close_index + 1].end == self.input[close_index + 2].start;
                is_number_type(word)
                    || is_negative_literal
                        && word.starts_with(char::is_uppercase)
                        && word.contains(char::is_lowercase)
            }
            _ => {
                self.is_declared_name(close_index + 1)
                    && !matches!(self.get_word_at(close_index + 1), "where" | "within" | "for")
            }
        }
    }

    /// Classifies a `<` after a name. It opens type arguments if they are well formed and followed
    /// by `(`, `.` or `[`.
    fn classify_less_than(&mut self) -> Kind {
        use Kind::*;
        let following_kind =
            self.scan_type_arguments(self.position).map(|end| self.get_kind_at(end));
        if matches!(following_kind, Some(ParenOpen | Dot | SquareOpen)) {
            self.commit_marks();
        }
        self.peek_kind(0)
    }

    /// Classifies a `>`, merging it with an adjacent token into `>>` or `>>=`.
    fn classify_greater_than(&mut self) -> Kind {
        let current = self.input[self.position];
        let next_token =
            self.input.get(self.position + 1).filter(|next_token| next_token.start == current.end);
        let kind = match next_token.map(|next_token| &self.text[next_token.range()]) {
            Some(">") => Kind::Shift,
            Some(">=") => Kind::CompoundAssign,
            _ => return Kind::Greater,
        };
        self.position += 1;
        self.input[self.position].start = current.start;
        kind
    }
}

fn is_number_type(word: &str) -> bool {
    matches!(word, "sbyte" | "byte" | "short" | "ushort" | "int" | "uint" | "long" | "ulong")
        || matches!(word, "usize" | "float" | "double" | "char")
}
