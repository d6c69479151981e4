//! Infers the syntactic context at the cursor from the preceding tokens, because incomplete code
//! has no syntax tree.

use cord_model::switches::Group;
use cord_syntax::Token;
use cord_syntax::TokenKind::{self, *};

use super::members::is_dot;

/// The name of each construct, with the group of switches that it accepts.
pub const CONSTRUCTS: &[(&str, Group)] = &[
    ("model program", Group::ModelProgram),
    ("test cases", Group::TestCases),
    ("accepting paths", Group::AcceptingPaths),
    ("requirement coverage", Group::RequirementCoverage),
    ("bounded exploration", Group::PointAndShoot),
    ("accept completion", Group::PointAndShoot),
    ("point shoot", Group::PointAndShoot),
    ("import", Group::Import),
];

/// The kind of syntax that is expected at the cursor.
#[derive(Clone, Copy, PartialEq)]
pub enum CursorContext<'a> {
    Declaration,
    Clause,
    Member,
    /// After `rule`.
    RuleHeader,
    Type,
    Config,
    ConstructKind,
    /// A switch name in the `where` clause of the construct with this switch group, or of a machine
    /// or a config if `None`.
    SwitchName(Option<Group>),
    SwitchValue(&'a str, Option<Group>),
    Behavior,
    TableState,
    AfterDot,
    /// After `capture`.
    Requirement,
    /// One of these keywords, separated by spaces.
    Keywords(&'static str),
    Value,
    Statement,
    /// A new name is being declared, so there are no completions.
    NewName,
}

pub fn infer_context<'a>(text: &'a str, preceding_tokens: &[Token]) -> CursorContext<'a> {
    let Some((last, earlier)) = preceding_tokens.split_last() else {
        return CursorContext::Declaration;
    };
    let get_text = |token: &Token| &text[token.range()];
    if is_dot(last.kind) {
        return CursorContext::AfterDot;
    }
    let levels = collect_bracket_levels(preceding_tokens);
    let innermost = &levels[0];
    let declaration = levels.last().and_then(|outermost| {
        outermost.find_last_token(&[Config, Machine, Model, Interface, Struct, Enum])
    });
    let declaration = declaration.map(|(_, kind)| kind);
    let begins_item = innermost.item_tokens.iter().all(|&(_, kind)| kind == Modifier);
    let leading_keyword =
        innermost.find_last_token(&[Switch, Machine, Construct, Let, Bind, For, In, Action, Rule]);
    let construct = match leading_keyword {
        Some((index, Construct)) => preceding_tokens.get(index + 1).and_then(|first| {
            CONSTRUCTS
                .iter()
                .find(|(name, _)| name.split(' ').next() == Some(get_text(first)))
                .map(|(_, group)| *group)
        }),
        _ => None,
    };
    if let Some((index, Construct)) = leading_keyword
        && let Some(words) = find_construct_continuations(
            &preceding_tokens[index + 1..].iter().map(get_text).collect::<Vec<_>>(),
        )
    {
        return CursorContext::Keywords(words);
    }
    let leading_keyword = leading_keyword.map(|(_, kind)| kind);
    let in_settings = match leading_keyword {
        Some(Switch) => innermost.opener == Some(BodyOpen),
        Some(Machine | Construct) => innermost
            .find_last_token(&[Where, With, Construct])
            .is_some_and(|(_, kind)| kind == Where),
        _ => false,
    };
    match (innermost.opener, declaration, last.kind) {
        (_, _, Switch | Where | Comma) if in_settings => CursorContext::SwitchName(construct),
        (_, _, Assign) if in_settings => earlier.last().map_or(CursorContext::NewName, |name| {
            CursorContext::SwitchValue(get_text(name), construct)
        }),
        (_, _, Construct) => CursorContext::ConstructKind,
        (_, _, Capture) => CursorContext::Requirement,
        (None, Some(Machine), Name | TypeName)
            if innermost.find_last_token(&[Colon]).is_some() && !in_settings =>
        {
            CursorContext::Keywords("where")
        }
        (_, _, From | Hiding) | (None, Some(Config | Machine), Colon | Comma) => {
            CursorContext::Config
        }
        (
            _,
            _,
            Const | Let | New | Instances | Choose | All | Domain | Bound | Action | TypeLess,
        ) => CursorContext::Type,
        (None, ..) if begins_item => CursorContext::Declaration,
        (_, _, Rule | Phase) | (_, _, TypeName | TypeGreater | TypeQuestion)
            if leading_keyword == Some(Rule) =>
        {
            CursorContext::RuleHeader
        }
        (_, _, TypeName | TypeGreater | TypeQuestion | Var | Probe) => CursorContext::NewName,
        (
            None,
            _,
            Machine | Config | Model | Enum | Struct | Handle | Interface | Requirement | Using,
        ) => CursorContext::NewName,
        (Some(BodyOpen), Some(Config), _) if begins_item => CursorContext::Clause,
        (Some(BodyOpen), Some(Model), _) if begins_item => CursorContext::Member,
        (Some(BodyOpen), Some(Interface | Struct), _) | (Some(BodyOpen), _, Modifier) => {
            CursorContext::Type
        }
        (Some(BodyOpen), Some(Machine), FatArrow) => CursorContext::TableState,
        (Some(BodyOpen | GroupOpen), Some(Machine), kind) if kind != Slash && kind != After => {
            CursorContext::Behavior
        }
        (Some(BlockOpen | CodeOpen), ..) if begins_item => CursorContext::Statement,
        _ => CursorContext::Value,
    }
}

/// Returns the keywords that can follow `words` in the incomplete header of a `construct`.
fn find_construct_continuations(words: &[&str]) -> Option<&'static str> {
    let mut names = CONSTRUCTS.iter().map(|(name, _)| *name);
    match words {
        ["model", "program"] => Some("from where"),
        ["import"] | ["model", "program", "from", _] => Some("where"),
        [first] => names.find_map(|name| name.strip_prefix(first)?.strip_prefix(' ')),
        [_, _] => names.any(|name| name == words.join(" ")).then_some("where for"),
        _ => None,
    }
}

/// One pair of brackets that encloses the cursor, or the top level of the script.
#[derive(Default)]
struct BracketLevel {
    opener: Option<TokenKind>,
    /// The index and kind of each token of the current item, excluding those in nested brackets.
    item_tokens: Vec<(usize, TokenKind)>,
}

impl BracketLevel {
    /// Returns the last token of the current item whose kind is in `kinds`.
    fn find_last_token(&self, kinds: &[TokenKind]) -> Option<(usize, TokenKind)> {
        self.item_tokens.iter().copied().rfind(|(_, kind)| kinds.contains(kind))
    }
}

/// Returns the bracket levels that enclose the end of `preceding_tokens`, innermost first.
fn collect_bracket_levels(preceding_tokens: &[Token]) -> Vec<BracketLevel> {
    let start = preceding_tokens.iter().rposition(|token| {
        matches!(token.kind, Config | Machine | Model | Interface | Struct | Enum)
    });
    let mut outer_levels = Vec::new();
    let mut level = BracketLevel::default();
    for (index, token) in preceding_tokens.iter().enumerate().skip(start.unwrap_or(0)) {
        if token.kind.is_opening_bracket() {
            outer_levels.push(std::mem::replace(
                &mut level,
                BracketLevel { opener: Some(token.kind), ..BracketLevel::default() },
            ));
            continue;
        }
        if let Some(enclosing) = outer_levels.pop_if(|_| token.kind.is_closing_bracket()) {
            level = enclosing;
        }
        if matches!(
            token.kind,
            Semicolon | StatementEnd | BodyClose | BlockClose | HeaderClose | LabelColon
        ) {
            level = BracketLevel { opener: level.opener, ..BracketLevel::default() };
        } else {
            level.item_tokens.push((index, token.kind));
        }
    }
    outer_levels.push(level);
    outer_levels.reverse();
    outer_levels
}
