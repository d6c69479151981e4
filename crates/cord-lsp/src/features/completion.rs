//! Code completion.

use std::collections::HashSet;

use cord_check::switches::find_candidates;
use cord_check::symbols::{Symbol, SymbolKind, SymbolKind::*};
use cord_model::FileId;
use cord_model::switches::{self, Group, ValueKind};
use cord_syntax::{Token, TokenKind};
use lsp_types::request::Completion;
use lsp_types::{CompletionItem, CompletionItemKind as ItemKind, CompletionParams, Documentation};

use super::RequestResult;
use super::context::{self, CONSTRUCTS, CursorContext};
use super::members::{self, MemberResolver};
use super::navigation::{build_markdown, format_switch_documentation};
use crate::project::EditorProject;

const TYPES: &[SymbolKind] = &[Enum, Struct, Handle];
const VALUES: &[SymbolKind] =
    &[Parameter, Variable, StateVariable, Function, Constant, Requirement, Enum, Struct, Model];
const DECLARATION_WORDS: &str =
    "config machine model const enum flags struct handle interface requirement using";
const CLAUSE_WORDS: &str = "action switch domain bound";
const MEMBER_WORDS: &str = "rule accepting invariant filter probe const";
const TYPE_WORDS: &str = "void bool int uint long ulong short ushort byte sbyte usize float double char \
                          string bytes Set Sequence Map Result";
const BEHAVIOR_WORDS: &str = "construct let bind states call return event new wait";
const VALUE_WORDS: &str = "true false null new Ok Err";
const STATEMENT_WORDS: &str = "require assert choose either capture return var if else switch case for \
                               foreach while break continue";

pub fn handle_completion(
    project: &EditorProject,
    file: FileId,
    request: CompletionParams,
) -> RequestResult<Completion> {
    let offset = project.to_offset(file, request.text_document_position.position);
    let (text, parsed) = (project.scripts.sources[file].text(), &project.parsed[file.0 as usize]);
    if parsed.comments.iter().any(|comment| comment.start < offset && offset <= comment.end) {
        return Ok(None);
    }
    let mut preceding_tokens =
        &parsed.tokens[..parsed.tokens.partition_point(|token| token.start < offset)];
    // The parser inserts a missing closing brace as an empty token. Skip it.
    if let [source_tokens @ .., inserted_token] = preceding_tokens
        && inserted_token.range().is_empty()
    {
        preceding_tokens = source_tokens;
    }
    let is_partial_word = |token: &&Token| {
        offset <= token.end
            && text[token.range()]
                .starts_with(|first: char| first.is_alphanumeric() || "_@\"".contains(first))
    };
    let partial_word = preceding_tokens.last().filter(is_partial_word);
    preceding_tokens =
        &preceding_tokens[..preceding_tokens.len() - usize::from(partial_word.is_some())];
    let in_string = partial_word.is_some_and(|token| text[token.range()].starts_with('"'));
    let mut completions =
        CompletionBuilder { project, file, offset, preceding_tokens, items: Vec::new() };
    match context::infer_context(text, preceding_tokens) {
        CursorContext::SwitchValue(name, construct) => {
            completions.add_switch_values(name, construct, in_string)
        }
        _ if in_string => {}
        CursorContext::Declaration => completions.add_keywords(DECLARATION_WORDS),
        CursorContext::Clause => completions.add_keywords(CLAUSE_WORDS),
        CursorContext::Member => {
            completions.add_keywords(MEMBER_WORDS);
            completions.add_types();
        }
        CursorContext::RuleHeader => {
            completions.add_symbols(&[Action, Event]);
            completions.add_types();
        }
        CursorContext::Type => {
            completions.add_symbols(&[Interface]);
            completions.add_types();
        }
        CursorContext::Config => completions.add_symbols(&[Config]),
        CursorContext::ConstructKind => {
            completions.add_labels(CONSTRUCTS.iter().map(|(name, _)| *name), ItemKind::KEYWORD)
        }
        CursorContext::SwitchName(construct) => completions.add_switch_names(construct),
        CursorContext::Behavior => {
            completions.add_symbols(&[Action, Event, Machine]);
            completions.add_keywords(BEHAVIOR_WORDS);
        }
        CursorContext::TableState => completions.add_symbols(&[TableState]),
        CursorContext::AfterDot => completions.add_members(),
        CursorContext::Requirement => completions.add_symbols(&[Requirement]),
        CursorContext::Keywords(words) => completions.add_keywords(words),
        CursorContext::Value => completions.add_values(),
        CursorContext::Statement => {
            completions.add_values();
            completions.add_keywords(STATEMENT_WORDS);
        }
        CursorContext::NewName => {}
    }
    let mut seen = HashSet::new();
    completions.items.retain(|item| seen.insert((item.label.clone(), item.detail.clone())));
    Ok(Some(completions.items.into()))
}

struct CompletionBuilder<'a> {
    project: &'a EditorProject,
    file: FileId,
    offset: u32,
    preceding_tokens: &'a [Token],
    items: Vec<CompletionItem>,
}

impl<'a> CompletionBuilder<'a> {
    fn add_labels(&mut self, labels: impl Iterator<Item = impl Into<String>>, kind: ItemKind) {
        self.items.extend(labels.map(|label| CompletionItem {
            label: label.into(),
            kind: Some(kind),
            ..Default::default()
        }));
    }

    fn add_keywords(&mut self, words: &str) {
        self.add_labels(words.split_whitespace(), ItemKind::KEYWORD);
    }

    fn add_types(&mut self) {
        self.add_symbols(TYPES);
        self.add_keywords(TYPE_WORDS);
    }

    fn add_values(&mut self) {
        self.add_symbols(VALUES);
        self.add_keywords(VALUE_WORDS);
        self.add_keywords(TYPE_WORDS);
    }

    fn add_symbols(&mut self, kinds: &[SymbolKind]) {
        self.items.extend(
            self.iter_visible_symbols()
                .filter(|symbol| kinds.contains(&symbol.kind))
                .map(build_completion_item),
        );
    }

    /// Returns the symbols in scope at the cursor, excluding those local to another model, member
    /// or machine.
    fn iter_visible_symbols(&self) -> impl Iterator<Item = &'a Symbol> + use<'a> {
        use TokenKind as Token;
        let find_last_start = |kinds: &[Token]| {
            self.preceding_tokens
                .iter()
                .rfind(|token| kinds.contains(&token.kind))
                .map_or(0, |token| token.start)
        };
        let declaration_start = find_last_start(&[Token::Machine, Token::Model, Token::Config]);
        let member_start = declaration_start.max(find_last_start(&[Token::Rule, Token::Action]));
        let following_tokens =
            &self.project.parsed[self.file.0 as usize].tokens[self.preceding_tokens.len()..];
        let next_declaration = following_tokens
            .iter()
            .find(|token| matches!(token.kind, Token::Machine | Token::Model | Token::Config));
        let (end, file, offset) =
            (next_declaration.map_or(u32::MAX, |token| token.start), self.file, self.offset);
        self.project.symbols().definitions.iter().filter(move |symbol| match symbol.kind {
            Parameter | Variable => {
                symbol.span.file == file && (member_start..offset).contains(&symbol.span.end)
            }
            StateVariable | Function | TableState => {
                symbol.span.file == file && (declaration_start..end).contains(&symbol.span.start)
            }
            _ => true,
        })
    }

    fn add_members(&mut self) {
        let (symbols, file) = (self.project.symbols(), self.file);
        let text = self.project.scripts.sources[file].text();
        let visible: Vec<&Symbol> = self.iter_visible_symbols().collect();
        // The checker does not resolve names in a statement with a syntax error, so fall back to a
        // lookup by name.
        let resolve_name = |name: Token| match symbols.find_reference_at(file, name.start) {
            Some((_, symbol)) => Some(&symbols.definitions[symbol]),
            None => visible.iter().copied().rfind(|symbol| symbol.name == text[name.range()]),
        };
        let members = MemberResolver { text, symbols, resolve_name: &resolve_name };
        let Some((dot, operand)) = self.preceding_tokens.split_last() else { return };
        let Some(ty) = members.infer_type(operand) else { return };
        let ty = if dot.kind == TokenKind::QuestionDot { ty.trim_end_matches('?') } else { &ty };
        self.add_labels(members::iter_built_in_members(ty), ItemKind::METHOD);
        self.items.extend(members.iter_declared_members(ty).map(build_completion_item));
    }

    fn add_switch_names(&mut self, construct: Option<Group>) {
        let is_applicable = |switch: &&switches::Switch| match construct {
            Some(group) => switch.group() == group,
            None => !matches!(switch.group(), Group::CSharp | Group::SpecExplorer),
        };
        self.items.extend(switches::Switch::ALL.iter().filter(is_applicable).map(|&switch| {
            CompletionItem {
                label: switch.name().into(),
                kind: Some(ItemKind::PROPERTY),
                documentation: Some(Documentation::MarkupContent(build_markdown(
                    format_switch_documentation(switch),
                ))),
                ..Default::default()
            }
        }));
    }

    fn add_switch_values(&mut self, name: &str, construct: Option<Group>, in_string: bool) {
        let quote = if in_string { "" } else { "\"" };
        let add_quotes = |word: &str| format!("{quote}{word}{quote}");
        for switch in find_candidates(name, construct) {
            match switch.kind() {
                ValueKind::Flag => self.add_keywords("true false"),
                ValueKind::Limit => self.add_keywords("none"),
                ValueKind::Keyword(words) => self
                    .add_labels(words.iter().map(|word| add_quotes(word)), ItemKind::ENUM_MEMBER),
                ValueKind::Machine => {
                    let machines =
                        self.iter_visible_symbols().filter(|symbol| symbol.kind == Machine);
                    self.add_labels(
                        machines.map(|machine| add_quotes(&machine.name)),
                        ItemKind::CLASS,
                    );
                }
                ValueKind::Number { .. } => self.add_symbols(&[Constant]),
                ValueKind::Text if switch.group() == Group::ModelProgram => {
                    let models = self.iter_visible_symbols().filter(|symbol| symbol.kind == Model);
                    self.add_labels(models.map(|model| add_quotes(&model.name)), ItemKind::MODULE);
                }
                ValueKind::Text => {}
            }
        }
    }
}

fn build_completion_item(symbol: &Symbol) -> CompletionItem {
    let kind = match symbol.kind {
        Config | Model => ItemKind::MODULE,
        Machine => ItemKind::CLASS,
        Action | Function => ItemKind::FUNCTION,
        Event => ItemKind::EVENT,
        Constant | Requirement => ItemKind::CONSTANT,
        Enum => ItemKind::ENUM,
        EnumMember | TableState => ItemKind::ENUM_MEMBER,
        Struct | Handle => ItemKind::STRUCT,
        Field | StateVariable => ItemKind::FIELD,
        Interface => ItemKind::INTERFACE,
        Parameter | Variable => ItemKind::VARIABLE,
    };
    let documentation =
        (!symbol.documentation.is_empty()).then(|| build_markdown(symbol.documentation.clone()));
    CompletionItem {
        label: symbol.name.clone(),
        kind: Some(kind),
        detail: Some(symbol.signature.clone()),
        documentation: documentation.map(Documentation::MarkupContent),
        ..Default::default()
    }
}
