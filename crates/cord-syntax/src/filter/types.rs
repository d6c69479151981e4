//! Lookahead over types and brackets.

use super::TokenFilter;
use crate::MAX_NESTING;
use crate::token::Kind;

impl TokenFilter<'_> {
    /// Marks the longest well-formed prefix of the type that must start at `index`.
    pub(super) fn expect_type(&mut self, index: usize) {
        self.scan_type(index);
        self.commit_marks();
    }

    /// Marks the type at `index` if a name follows it. Returns whether it was marked.
    pub(super) fn mark_type_before_name(&mut self, index: usize) -> bool {
        let is_declaration = self.scan_type(index).is_some_and(|end| self.is_declared_name(end));
        is_declaration.then(|| self.commit_marks()).is_some()
    }

    /// Whether the token at `index` is a name, rather than a keyword that continues an expression.
    pub(super) fn is_declared_name(&self, index: usize) -> bool {
        match self.get_word_at(index) {
            "" => self.get_kind_at(index) == Kind::Underscore,
            "in" | "is" | "switch" => false,
            "with" => self.get_kind_at(index + 1) != Kind::BraceOpen,
            "and" | "or" | "when" => {
                matches!(
                    self.get_kind_at(index + 1),
                    Kind::Assign | Kind::Semicolon | Kind::Comma | Kind::ParenClose
                )
            }
            _ => true,
        }
    }

    /// Returns the index after the type that starts at `index`, or `None` if no type starts there.
    pub(super) fn scan_type(&mut self, index: usize) -> Option<usize> {
        self.pending_marks.clear();
        self.scan_nested_type(index, 0)
    }

    /// Returns the index after the type arguments whose `<` is at `index`.
    pub(super) fn scan_type_arguments(&mut self, index: usize) -> Option<usize> {
        self.pending_marks.clear();
        self.scan_nested_type_arguments(index, 0)
    }

    /// Applies the marks of the latest type scan to `input`.
    pub(super) fn commit_marks(&mut self) {
        for (index, kind) in self.pending_marks.drain(..) {
            self.input[index].kind = kind;
        }
    }

    fn scan_nested_type(&mut self, mut index: usize, depth: usize) -> Option<usize> {
        if depth > MAX_NESTING {
            self.exceeds_nesting_limit = true;
            return None;
        }
        if self.get_kind_at(index) == Kind::ParenOpen {
            index = self.scan_tuple_type(index, depth)?;
        } else {
            index = self.mark_token(index, Kind::Name, Kind::TypeName)?;
            while let Some(next_index) = self.mark_token(index, Kind::Dot, Kind::TypeDot) {
                index = self.mark_token(next_index, Kind::Name, Kind::TypeName)?;
            }
            if self.get_kind_at(index) == Kind::Less {
                index = self.scan_nested_type_arguments(index, depth)?;
            }
        }
        loop {
            if self.mark_token(index, Kind::SquareOpen, Kind::TypeSquareOpen).is_some() {
                index = self.skip_brackets(index)?;
            } else if self.mark_token(index, Kind::Question, Kind::TypeQuestion).is_some() {
                index += 1;
            } else {
                return Some(index);
            }
        }
    }

    fn scan_nested_type_arguments(&mut self, mut index: usize, depth: usize) -> Option<usize> {
        self.mark_token(index, Kind::Less, Kind::TypeLess)?;
        loop {
            index = self.scan_nested_type(index + 1, depth + 1)?;
            if self.get_kind_at(index) != Kind::Comma {
                return self.mark_token(index, Kind::Greater, Kind::TypeGreater);
            }
        }
    }

    fn scan_tuple_type(&mut self, mut index: usize, depth: usize) -> Option<usize> {
        self.mark_token(index, Kind::ParenOpen, Kind::TypeOpen)?;
        for field_count in 1.. {
            index = self.scan_nested_type(index + 1, depth + 1)?;
            index += usize::from(self.get_kind_at(index) == Kind::Name);
            match self.get_kind_at(index) {
                Kind::Comma => {}
                Kind::ParenClose if field_count > 1 => return Some(index + 1),
                _ => break,
            }
        }
        None
    }

    /// If the token at `index` has the kind `expected`, records `new_kind` for it and returns the
    /// next index.
    fn mark_token(&mut self, index: usize, expected: Kind, new_kind: Kind) -> Option<usize> {
        (self.get_kind_at(index) == expected).then(|| {
            self.pending_marks.push((index, new_kind));
            index + 1
        })
    }

    /// Returns the index after the bracket that closes the one at `index`, or `None` if it is not
    /// closed within the statement.
    pub(super) fn skip_brackets(&self, index: usize) -> Option<usize> {
        if !self.get_kind_at(index).is_opening_bracket() {
            return None;
        }
        let mut depth = 0;
        for (index, token) in self.input.iter().enumerate().skip(index) {
            depth += usize::from(token.kind.is_opening_bracket());
            depth -= usize::from(token.kind.is_closing_bracket());
            if depth == 0 {
                return Some(index + 1);
            }
            if depth > MAX_NESTING || token.kind == Kind::Semicolon {
                break;
            }
        }
        None
    }
}
