//! Definitions and references, for editors.

use cord_model::{FileId, Sources, Span};
use cord_syntax::{ParsedScript, ast};
use rustc_hash::FxHashMap;

cord_model::define_id! {
    pub struct SymbolId(usize);
}

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    pub definitions: Vec<Symbol>,
    /// Every occurrence of a symbol's name, including its definition, sorted by span. The span of a
    /// name in a string, as in `Shoot = "M"`, excludes the quotes.
    pub references: Vec<(Span, SymbolId)>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub kind: SymbolKind,
    /// Without any qualifier.
    pub name: String,
    /// The span of the name in its first declaration.
    pub span: Span,
    /// In declaration syntax, such as `const int N`.
    pub signature: String,
    /// The `///` lines above the declaration, without their slashes.
    pub documentation: String,
    /// The enum of a member, the struct of a field, the model of a variable or function.
    pub parent: Option<SymbolId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    Config,
    Machine,
    Model,
    Action,
    Event,
    Constant,
    Requirement,
    Enum,
    EnumMember,
    Struct,
    Field,
    Handle,
    Interface,
    StateVariable,
    Function,
    Parameter,
    /// A local or a `let` variable.
    Variable,
    TableState,
}

impl Symbols {
    /// The reference whose span contains `offset` or ends at it.
    pub fn find_reference_at(&self, file: FileId, offset: u32) -> Option<(Span, SymbolId)> {
        let end_index =
            self.references.partition_point(|(span, _)| (span.file, span.start) <= (file, offset));
        let &(span, symbol) = self.references[..end_index].last()?;
        (span.file == file && offset <= span.end).then_some((span, symbol))
    }

    pub fn find_references(&self, symbol: SymbolId) -> impl Iterator<Item = Span> {
        self.references.iter().filter(move |&&(_, target)| target == symbol).map(|&(span, _)| span)
    }
}

/// Collects symbols while checking. The span of a definition's name identifies it.
#[derive(Default)]
pub(crate) struct SymbolRecorder {
    /// Each symbol with the start offset of its declaration, and the span of its parent.
    definitions: Vec<(Symbol, u32, Option<Span>)>,
    by_span: FxHashMap<Span, SymbolId>,
    uses: Vec<(Span, Span)>,
}

impl SymbolRecorder {
    pub fn record_definition(
        &mut self,
        kind: SymbolKind,
        name: &ast::Name,
        declaration_span: Span,
        parent: Option<Span>,
        signature: String,
    ) {
        let span = name.span;
        let next_id = SymbolId(self.definitions.len());
        if *self.by_span.entry(span).or_insert(next_id) == next_id {
            let (name, documentation) = (name.text.clone(), String::new());
            let symbol = Symbol { kind, name, span, signature, documentation, parent: None };
            self.definitions.push((symbol, declaration_span.start, parent));
            self.record_reference(span, span);
        }
    }

    pub fn record_reference(&mut self, reference_span: Span, definition_span: Span) {
        self.uses.push((reference_span, definition_span));
    }

    pub fn into_symbols(self, sources: &Sources, parsed: &[ParsedScript]) -> Symbols {
        let find_symbol = |span| self.by_span.get(&span).copied();
        let resolve_reference = |(reference_span, definition_span)| {
            Some((reference_span, find_symbol(definition_span)?))
        };
        let mut references: Vec<_> = self.uses.into_iter().filter_map(resolve_reference).collect();
        references.sort();
        references.dedup_by_key(|(span, _)| *span);
        let complete_symbol = |(symbol, start, parent): (Symbol, u32, Option<Span>)| {
            let file = symbol.span.file;
            let documentation =
                parsed[file.0 as usize].get_documentation(sources[file].text(), start);
            let documentation = documentation.unwrap_or_default();
            Symbol { documentation, parent: parent.and_then(find_symbol), ..symbol }
        };
        Symbols {
            definitions: self.definitions.into_iter().map(complete_symbol).collect(),
            references,
        }
    }
}
