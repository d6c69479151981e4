//! Classifies the tokens of declarations, clauses, members and parameters.

use super::{Context, Stage, TokenFilter};
use crate::token::Kind;

fn find_declaration_keyword(word: &str) -> Option<Kind> {
    Some(match word {
        "using" => Kind::Using,
        "config" => Kind::Config,
        "machine" => Kind::Machine,
        "const" => Kind::Const,
        "enum" | "flags" => Kind::Enum,
        "struct" => Kind::Struct,
        "handle" => Kind::Handle,
        "interface" => Kind::Interface,
        "requirement" => Kind::Requirement,
        "model" => Kind::Model,
        _ => return None,
    })
}

impl TokenFilter<'_> {
    /// Whether a declaration unambiguously begins at the current token, even if the previous
    /// declaration is incomplete.
    pub(super) fn begins_declaration(&self) -> bool {
        if self.peek_kind(1) != Kind::Name || !self.begins_line() {
            return false;
        }
        match find_declaration_keyword(self.peek_word()) {
            None => false,
            Some(_) if self.frame.context == Context::Script => {
                self.get_previous_kind() != Kind::Modifier
            }
            Some(Kind::Machine) => {
                let following_kind =
                    self.skip_brackets(self.position + 2).map(|end| self.get_kind_at(end));
                self.peek_kind(2) == Kind::ParenOpen
                    && (!self.is_in_model
                        || matches!(following_kind, Some(Kind::Colon | Kind::Slash)))
            }
            Some(Kind::Const | Kind::Using | Kind::Handle | Kind::Requirement) => false,
            Some(_) => matches!(self.peek_kind(2), Kind::BraceOpen | Kind::Colon),
        }
    }

    pub(super) fn begins_line(&self) -> bool {
        let gap = self
            .output
            .last()
            .map(|last_token| last_token.end as usize..self.input[self.position].start as usize);
        gap.is_none_or(|gap| self.text[gap].contains(['\n', '\r']))
    }

    fn is_modifier(&self, extra_modifiers: &[&str]) -> bool {
        (matches!(self.peek_word(), "public" | "private" | "internal")
            || extra_modifiers.contains(&self.peek_word()))
            && matches!(self.peek_kind(1), Kind::Name | Kind::ParenOpen)
    }

    pub(super) fn classify_in_script(&mut self) -> Kind {
        if self.frame.stage == Stage::Start {
            if self.get_previous_kind() != Kind::Modifier {
                self.declaration_starts.push(self.output.len());
            }
            if self.is_modifier(&["static"]) {
                return Kind::Modifier;
            }
            let keyword = find_declaration_keyword(self.peek_word()).unwrap_or(self.peek_kind(0));
            self.is_in_model = keyword == Kind::Model;
            if keyword == Kind::Const {
                self.expect_type(self.position + 1);
            }
            return self.begin_item(keyword, Stage::Header);
        }
        let leading_keyword = self.frame.leading_keyword;
        match self.peek_kind(0) {
            Kind::BraceOpen if leading_keyword != Kind::Const => Kind::BodyOpen,
            Kind::Assign => self.enter_stage(Stage::Value, Kind::Assign),
            kind if self.frame.stage == Stage::Value => {
                if leading_keyword == Kind::Machine
                    && self.peek_kind(1) == Kind::BraceOpen
                    && self.peek_word() != "true"
                    && self.peek_word() != "false"
                {
                    return kind;
                }
                self.classify_in_value()
            }
            kind @ (Kind::Slash | Kind::Colon)
                if (kind == Kind::Colon) == (leading_keyword == Kind::Enum) =>
            {
                self.expect_type(self.position + 1);
                kind
            }
            Kind::Name
                if self.peek_word() == "where" && self.get_previous_kind().ends_operand() =>
            {
                Kind::Where
            }
            kind => kind,
        }
    }

    pub(super) fn get_body_context(&self) -> Context {
        match (self.frame.context, self.frame.leading_keyword) {
            (Context::Script, Kind::Config) => Context::Config,
            (Context::Script, Kind::Interface) => Context::Interface,
            (Context::Script, Kind::Struct) => Context::Struct,
            (Context::Script, Kind::Enum) => Context::Enum,
            (Context::Script, Kind::Model) => Context::Model,
            (Context::Script, _) => Context::Behavior,
            (Context::Table, _) => Context::Rows,
            _ => Context::Table,
        }
    }

    pub(super) fn classify_in_config(&mut self) -> Kind {
        let word = self.peek_word();
        if self.frame.stage == Stage::Start {
            if self.frame.context == Context::Interface
                || self.frame.leading_keyword == Kind::Action
            {
                return self.classify_action_start();
            }
            let keyword = match word {
                "action" => return self.begin_item(Kind::Action, Stage::Start),
                "switch" => return self.begin_item(Kind::Switch, Stage::Header),
                "domain" => Kind::Domain,
                "bound" => Kind::Bound,
                _ => return self.enter_stage(Stage::Value, self.peek_kind(0)),
            };
            self.expect_type(self.position + 1);
            return self.begin_item(keyword, Stage::Header);
        }
        let follows_name =
            self.frame.stage == Stage::Header && self.get_previous_kind() != Kind::ParenClose;
        let may_be_keyword = self.get_previous_kind().ends_operand() && !follows_name;
        match word {
            "where" if may_be_keyword => self.enter_stage(Stage::Value, Kind::Where),
            "within" if may_be_keyword => self.enter_stage(Stage::Value, Kind::Within),
            "ordered" if may_be_keyword => self.enter_stage(Stage::Value, Kind::Ordered),
            "by" if self.get_previous_kind() == Kind::Ordered => Kind::By,
            _ if self.peek_kind(0) == Kind::Assign => self.enter_stage(Stage::Value, Kind::Assign),
            _ if self.frame.stage == Stage::Value => self.classify_in_value(),
            _ => self.peek_kind(0),
        }
    }

    fn classify_action_start(&mut self) -> Kind {
        if self.is_modifier(&["exclude", "abstract", "event", "static"]) {
            return Kind::Modifier;
        }
        if self.peek_word() == "all"
            && self.get_previous_kind() == Kind::Action
            && self.peek_kind(1) == Kind::Name
        {
            return Kind::All;
        }
        self.classify_leading_type()
    }

    /// Classifies the first token of an item that begins with a type.
    fn classify_leading_type(&mut self) -> Kind {
        self.expect_type(self.position);
        self.enter_stage(Stage::Header, self.peek_kind(0))
    }

    pub(super) fn classify_in_data_type(&mut self) -> Kind {
        match (self.frame.context, self.frame.stage, self.peek_kind(0)) {
            (Context::Struct, Stage::Start, _) if self.is_modifier(&["readonly"]) => Kind::Modifier,
            (Context::Struct, Stage::Start, _) => self.classify_leading_type(),
            (Context::Struct, _, kind) => kind,
            (_, _, Kind::Assign) => self.enter_stage(Stage::Value, Kind::Assign),
            (_, Stage::Value, kind) if kind != Kind::Comma => self.classify_in_value(),
            (_, _, kind) => self.enter_stage(Stage::Header, kind),
        }
    }

    pub(super) fn classify_in_model(&mut self) -> Kind {
        match (self.frame.stage, self.peek_kind(0)) {
            (Stage::Start, _) => self.classify_member_start(),
            (Stage::Header, Kind::BraceOpen) => Kind::BlockOpen,
            (Stage::Header, kind @ (Kind::Assign | Kind::FatArrow)) => {
                self.enter_stage(Stage::Value, kind)
            }
            (Stage::Header, _) if matches!(self.get_previous_kind(), Kind::Rule | Kind::Phase) => {
                match self.peek_word() {
                    "new" => Kind::New,
                    "return" => Kind::Phase,
                    "call" | "event" if self.peek_kind(1) == Kind::Name => Kind::Phase,
                    _ => {
                        self.mark_type_before_name(self.position);
                        self.peek_kind(0)
                    }
                }
            }
            (Stage::Header, kind) => kind,
            (Stage::Value | Stage::Pattern, _) => self.classify_in_value(),
        }
    }

    fn classify_member_start(&mut self) -> Kind {
        match self.peek_word() {
            _ if self.is_modifier(&["static", "readonly"]) => Kind::Modifier,
            "rule" => self.begin_item(Kind::Rule, Stage::Header),
            "probe" => self.begin_item(Kind::Probe, Stage::Header),
            "accepting" => self.begin_item(Kind::Accepting, Stage::Value),
            "invariant" => self.begin_item(Kind::Invariant, Stage::Value),
            "filter" => self.begin_item(Kind::Filter, Stage::Value),
            "const" => {
                self.expect_type(self.position + 1);
                self.begin_item(Kind::Const, Stage::Header)
            }
            _ => {
                self.frame.leading_keyword = Kind::Invalid;
                self.classify_leading_type()
            }
        }
    }

    pub(super) fn classify_in_parameters(&mut self) -> Kind {
        if self.frame.stage != Stage::Start && self.get_previous_kind() != Kind::Comma {
            return self.classify_in_value();
        }
        let is_mode = match self.peek_word() {
            "out" | "ref" => true,
            "move" => {
                self.scan_type(self.position + 1).is_some_and(|end| self.is_declared_name(end))
            }
            _ => false,
        };
        if is_mode {
            return self.enter_stage(Stage::Start, Kind::Mode);
        }
        self.frame.stage = Stage::Value;
        if self.frame.context == Context::Parameters {
            self.expect_type(self.position);
        } else {
            self.mark_type_before_name(self.position);
        }
        self.classify_in_value()
    }
}
