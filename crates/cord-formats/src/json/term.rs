//! Parses literals into untyped terms. Both Cord's and Spec Explorer's syntax are accepted.

use std::fmt::{self, Display, Formatter};

/// The maximum nesting depth of a literal.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum LiteralTerm {
    /// The unit value, as in `Ok()`.
    Void,
    Any,
    Null,
    Bool(bool),
    Int(i128),
    Real {
        value: f64,
        is_float: bool,
    },
    Char(char),
    String(String),
    Bytes(Vec<u8>),
    Handle(String, u32),
    /// An enum member, a struct, `Ok`, `Err` or a variable. `Mode.Read` has the qualifier `Mode`.
    Named {
        qualifier: String,
        name: String,
        items: Vec<(Option<String>, LiteralTerm)>,
    },
    /// Flags joined by `|`.
    Union(Vec<LiteralTerm>),
    Tuple(Vec<LiteralTerm>),
    Sequence(Vec<LiteralTerm>),
    /// Anything in braces that is not known to be a sequence or a map.
    Set(Vec<LiteralTerm>),
    Map(Vec<(LiteralTerm, LiteralTerm)>),
    /// Text that is not a literal, such as the result of an object's `ToString`.
    Unparsed,
}

#[derive(Clone, Debug)]
pub(super) struct ParsedLiteral<'a> {
    pub text: &'a str,
    pub term: LiteralTerm,
}

impl<'a> ParsedLiteral<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut parser = LiteralParser { remaining: text };
        let term = parser.parse_union(0).filter(|_| parser.remaining.trim().is_empty());
        Self { text, term: term.unwrap_or(LiteralTerm::Unparsed) }
    }
}

impl Display for ParsedLiteral<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let prefix: String = self.text.chars().take(80).collect();
        write!(f, "`{prefix}{}`", if prefix.len() < self.text.len() { "…" } else { "" })
    }
}

struct LiteralParser<'a> {
    remaining: &'a str,
}

impl<'a> LiteralParser<'a> {
    fn parse_union(&mut self, depth: usize) -> Option<LiteralTerm> {
        let mut parts = vec![self.parse_term(depth)?];
        while self.eat("|") {
            parts.push(self.parse_term(depth)?);
        }
        if parts.len() == 1 { parts.pop() } else { Some(LiteralTerm::Union(parts)) }
    }

    fn parse_term(&mut self, depth: usize) -> Option<LiteralTerm> {
        if depth > MAX_DEPTH {
            return None;
        }
        self.remaining = self.remaining.trim_start();
        if let Some(ty) = self.parse_collection_type() {
            return self.parse_collection(ty, depth + 1);
        }
        if self.eat("\"") {
            return Some(LiteralTerm::String(self.parse_quoted('"')?));
        }
        if self.eat("b\"") {
            let bytes = self
                .parse_quoted('"')?
                .chars()
                .map(|byte| u8::try_from(byte).ok())
                .collect::<Option<_>>();
            return bytes.map(LiteralTerm::Bytes);
        }
        if self.eat("'") {
            return self.parse_quoted('\'')?.parse().ok().map(LiteralTerm::Char);
        }
        if self.eat("[") {
            return self
                .parse_list("]", |parser| parser.parse_union(depth + 1))
                .map(LiteralTerm::Sequence);
        }
        if self.eat("(") {
            let items = self.parse_list(")", |parser| parser.parse_union(depth + 1))?;
            let is_cast = items.len() == 1
                && self
                    .remaining
                    .starts_with(|character: char| character == '-' || character.is_alphanumeric());
            return if is_cast {
                self.parse_term(depth + 1)
            } else {
                Some(LiteralTerm::Tuple(items))
            };
        }
        if self
            .remaining
            .starts_with(|character: char| character == '-' || character.is_ascii_digit())
        {
            return self.parse_number();
        }
        self.parse_named(depth + 1)
    }

    /// Consumes `Set<(int, bool)>{` or a bare `{`, and returns the text of the type.
    fn parse_collection_type(&mut self) -> Option<&'a str> {
        let mut bracket_depth = 0usize;
        for (offset, character) in self.remaining.char_indices() {
            match character {
                '{' if bracket_depth == 0 => {
                    let ty = &self.remaining[..offset];
                    self.remaining = &self.remaining[offset + 1..];
                    return Some(ty);
                }
                '<' | '(' | '[' => bracket_depth += 1,
                '>' | ')' | ']' => bracket_depth = bracket_depth.checked_sub(1)?,
                ',' | ' ' if bracket_depth > 0 => {}
                '?' | '.' | '_' => {}
                _ if character.is_alphanumeric() => {}
                _ => return None,
            }
        }
        None
    }

    fn parse_collection(&mut self, ty: &str, depth: usize) -> Option<LiteralTerm> {
        let entries = self.parse_list("}", |parser| {
            let key = parser.parse_union(depth)?;
            Some((key, if parser.eat("->") { Some(parser.parse_union(depth)?) } else { None }))
        })?;
        let is_array = ty.ends_with(']');
        if (ty.starts_with("Map<") && !is_array) || entries.iter().any(|(_, value)| value.is_some())
        {
            let entries = entries.into_iter().map(|(key, value)| Some((key, value?)));
            return entries.collect::<Option<_>>().map(LiteralTerm::Map);
        }
        let mut items: Vec<_> = entries.into_iter().map(|(item, _)| item).collect();
        let is_plain_name = !ty.is_empty() && ty.chars().all(is_identifier_character);
        match items[..] {
            _ if is_array || ty.starts_with("Sequence<") => Some(LiteralTerm::Sequence(items)),
            // Spec Explorer wraps an object inside a collection in the name of its bound class.
            [LiteralTerm::Handle(..)] if is_plain_name => items.pop(),
            _ => Some(LiteralTerm::Set(items)),
        }
    }

    fn parse_named(&mut self, depth: usize) -> Option<LiteralTerm> {
        let path = self.take_while(|character| {
            is_identifier_character(character) || character == '.' || character == '#'
        });
        let (qualifier, name) = path.rsplit_once('.').unwrap_or(("", path));
        if let Some((ty, number)) = name.split_once('#') {
            return Some(LiteralTerm::Handle(
                (!ty.is_empty()).then(|| ty.into())?,
                number.parse().ok()?,
            ));
        }
        let (qualifier, name) = (qualifier.rsplit('.').next()?.into(), name.to_string());
        Some(match path {
            _ if name.is_empty() => return None,
            "_" => LiteralTerm::Any,
            "null" => LiteralTerm::Null,
            "true" | "True" => LiteralTerm::Bool(true),
            "false" | "False" => LiteralTerm::Bool(false),
            "NaN" | "inf" => LiteralTerm::Real { value: path.parse().ok()?, is_float: false },
            _ if self.eat("(") => {
                let mut items = self.parse_list(")", |parser| parser.parse_item(depth))?;
                if items.is_empty() && matches!(path, "Ok" | "Err") {
                    items.push((None, LiteralTerm::Void));
                }
                LiteralTerm::Named { qualifier, name, items }
            }
            _ => LiteralTerm::Named { qualifier, name, items: Vec::new() },
        })
    }

    /// Parses `value` or `field = value`.
    fn parse_item(&mut self, depth: usize) -> Option<(Option<String>, LiteralTerm)> {
        let start = self.remaining.trim_start();
        self.remaining = start;
        let field = self.take_while(is_identifier_character);
        if !field.is_empty() && self.eat("=") {
            return Some((Some(field.into()), self.parse_union(depth)?));
        }
        self.remaining = start;
        Some((None, self.parse_union(depth)?))
    }

    fn parse_number(&mut self) -> Option<LiteralTerm> {
        let mut previous = 'e';
        let text = self.take_while(|character| {
            let is_sign = matches!(
                (std::mem::replace(&mut previous, character), character),
                ('e' | 'E', '-' | '+')
            );
            is_sign || character == '.' || character.is_ascii_alphanumeric()
        });
        if let Ok(value) = text.trim_end_matches(['u', 'U', 'l', 'L']).parse() {
            return Some(LiteralTerm::Int(value));
        }
        if let Ok(value) = text.parse() {
            return Some(LiteralTerm::Real { value, is_float: false });
        }
        let value = text.strip_suffix(['f', 'F', 'd', 'D'])?.parse().ok()?;
        Some(LiteralTerm::Real { value, is_float: text.ends_with(['f', 'F']) })
    }

    /// Parses a quoted string whose opening `quote` has been consumed.
    fn parse_quoted(&mut self, quote: char) -> Option<String> {
        let (mut characters, mut text) = (self.remaining.chars(), String::new());
        loop {
            let character = characters.next()?;
            if character == quote {
                self.remaining = characters.as_str();
                return Some(text);
            }
            if character != '\\' {
                text.push(character);
                continue;
            }
            text.push(match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                escaped @ ('\\' | '"' | '\'') => escaped,
                marker @ ('x' | 'u') => {
                    let digits: String =
                        characters.by_ref().take(if marker == 'x' { 2 } else { 4 }).collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                _ => return None,
            });
        }
    }

    fn parse_list<T>(
        &mut self,
        close: &str,
        mut parse_element: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return None;
            }
            items.push(parse_element(self)?);
        }
        Some(items)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.remaining.trim_start().strip_prefix(token).map(|rest| self.remaining = rest).is_some()
    }

    fn take_while(&mut self, mut predicate: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.remaining.split_at(
            self.remaining.find(|character| !predicate(character)).unwrap_or(self.remaining.len()),
        );
        self.remaining = rest;
        taken
    }
}

pub(super) fn is_identifier_character(character: char) -> bool {
    character == '_' || character.is_alphanumeric()
}
