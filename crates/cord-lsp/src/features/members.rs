//! Member completion after a dot. Incomplete code has no typed tree, so the receiver's type is
//! inferred from the signatures of the names in it, as in `jobs[id].Owner.`.

use cord_check::symbols::{Symbol, SymbolKind::*, Symbols};
use cord_syntax::{Token, TokenKind};

const COLLECTION_MEMBERS: &str = "Count Contains Add Remove Clear All Any Where Select Sum Min Max";
/// The maximum recursion depth along a chain of member accesses and index expressions.
const MAX_CHAIN_LENGTH: usize = 32;

pub struct MemberResolver<'a> {
    pub text: &'a str,
    pub symbols: &'a Symbols,
    /// Resolves a name token to its symbol.
    pub resolve_name: &'a dyn Fn(Token) -> Option<&'a Symbol>,
}

impl<'a> MemberResolver<'a> {
    /// Infers the type of the operand at the end of `tokens`. For a type or a model, returns its
    /// name.
    pub fn infer_type(&self, tokens: &[Token]) -> Option<String> {
        self.infer_type_with_limit(tokens, MAX_CHAIN_LENGTH)
    }

    fn infer_type_with_limit(&self, tokens: &[Token], remaining_depth: usize) -> Option<String> {
        let infer_receiver_type =
            |tokens| self.infer_type_with_limit(tokens, remaining_depth.checked_sub(1)?);
        let (last, preceding_tokens) = tokens.split_last()?;
        let name = &self.text[last.range()];
        match (last.kind, preceding_tokens.split_last()) {
            (TokenKind::SquareClose, _) => {
                get_element_type(&infer_receiver_type(strip_trailing_brackets(tokens)?)?)
            }
            (TokenKind::ParenClose, _) => None,
            (_, Some((dot, owner))) if is_dot(dot.kind) => {
                let member_type = infer_receiver_type(owner)
                    .and_then(|owner| self.find_member_type(&owner, name));
                member_type.or_else(|| Some(name.into()))
            }
            _ => {
                Some((self.resolve_name)(*last).and_then(get_declared_type).unwrap_or(name).into())
            }
        }
    }

    fn find_member_type(&self, owner: &str, name: &str) -> Option<String> {
        match (name, parse_map_types(owner)) {
            ("Keys", Some((key, _))) => Some(format!("Set<{key}>")),
            ("Values", Some((_, value))) => Some(format!("Sequence<{value}>")),
            ("Value", _) if owner.ends_with('?') => owner.strip_suffix('?').map(String::from),
            _ => {
                let member = self
                    .iter_declared_members(owner.trim_end_matches('?'))
                    .find(|symbol| symbol.name == name);
                member.and_then(get_declared_type).map(String::from)
            }
        }
    }

    /// Returns the members that the scripts declare for the type or model `ty`.
    pub fn iter_declared_members(&self, ty: &str) -> impl Iterator<Item = &'a Symbol> {
        let definitions = &self.symbols.definitions;
        definitions.iter().filter(move |symbol| match symbol.kind {
            Action | Event => symbol.signature.contains(&format!("{ty}.{}(", symbol.name)),
            Parameter | Variable => false,
            _ => symbol.parent.is_some_and(|parent| definitions[parent].name == ty),
        })
    }
}

/// Returns the names of the built-in members of `ty`.
pub fn iter_built_in_members(ty: &str) -> impl Iterator<Item = &'static str> {
    let lists = match ty.split('<').next() {
        _ if ty.ends_with('?') => &["Value HasValue"][..],
        _ if ty.ends_with(']') => &[COLLECTION_MEMBERS],
        Some("Map") => &[COLLECTION_MEMBERS, "ContainsKey Keys Values"],
        Some("Sequence") => &[COLLECTION_MEMBERS, "Insert RemoveAt"],
        Some("Set") => &[COLLECTION_MEMBERS],
        _ => &[],
    };
    lists.iter().flat_map(|list| list.split(' '))
}

pub fn is_dot(kind: TokenKind) -> bool {
    matches!(kind, TokenKind::Dot | TokenKind::QuestionDot | TokenKind::TypeDot)
}

fn get_declared_type(symbol: &Symbol) -> Option<&str> {
    if !matches!(symbol.kind, Parameter | Variable | StateVariable | Field | Constant) {
        return None;
    }
    let declaration = symbol.signature.split(" = ").next()?;
    let (ty, _name) = declaration.rsplit_once(' ')?;
    let modifiers = ["const ", "out ", "ref ", "move "];
    Some(modifiers.iter().fold(ty, |ty, word| ty.trim_start_matches(word)))
}

/// Returns the tokens before the pair of brackets at the end of `tokens`.
fn strip_trailing_brackets(tokens: &[Token]) -> Option<&[Token]> {
    let mut depth = 0;
    let opener = tokens.iter().rposition(|token| {
        depth +=
            i32::from(token.kind.is_closing_bracket()) - i32::from(token.kind.is_opening_bracket());
        depth == 0
    });
    Some(&tokens[..opener?])
}

/// Returns the type of an index expression on a value of type `ty`.
fn get_element_type(ty: &str) -> Option<String> {
    let parse_array_element = || Some(ty.strip_suffix(']')?.rsplit_once('[')?.0);
    let parse_sequence_element = || ty.strip_prefix("Sequence<")?.strip_suffix('>');
    parse_array_element()
        .or_else(parse_sequence_element)
        .or_else(|| Some(parse_map_types(ty)?.1))
        .map(String::from)
}

/// Returns the key and value types of `ty`, if it is a map type.
fn parse_map_types(ty: &str) -> Option<(&str, &str)> {
    let arguments = ty.strip_prefix("Map<")?.strip_suffix('>')?;
    let mut depth = 0;
    let comma = arguments.find(|character| {
        depth += i32::from("<(".contains(character)) - i32::from(">)".contains(character));
        depth == 0 && character == ','
    })?;
    Some((&arguments[..comma], arguments[comma + 1..].trim_start()))
}
