//! Parses a DOT file into nodes and labeled edges.
//!
//! A machine can have millions of edges, so unlike the DOT crates this builds no syntax tree, and
//! it borrows names from the text.
//!
//! As in Graphviz, an edge statement is a chain of operands, each a node list or a subgraph, and
//! `a, b -> {c d} -> e` has an edge from each node of one operand to each node of the next.

use std::borrow::Cow;
use std::ops::Range;

use cord_model::Diagnostic;
use indexmap::IndexSet;
use itertools::Itertools;
use logos::{Lexer, Logos};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::read::{check_size, create_error};
use super::tokens::DotToken;

/// The error is boxed, so that the result of each per-token call fits in registers.
type ParseResult<T> = Result<T, Box<Diagnostic>>;

#[derive(Default)]
pub(super) struct DotGraph<'a> {
    pub nodes: IndexSet<Cow<'a, str>, FxBuildHasher>,
    pub labels: IndexSet<DotString<'a>, FxBuildHasher>,
    pub edges: Vec<DotEdge>,
    /// The nodes that are drawn as a point or are invisible.
    pub hidden_nodes: FxHashSet<u32>,
}

pub(super) struct DotEdge {
    pub source: u32,
    pub target: u32,
    /// An index into `DotGraph::labels`, or `None` if the label is missing or empty.
    pub label: Option<u32>,
    pub offset: usize,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct DotString<'a> {
    pub content: Cow<'a, str>,
    pub is_markup: bool,
}

pub(super) fn parse_graph(text: &str) -> ParseResult<DotGraph<'_>> {
    let mut parser = DotParser {
        lexer: DotToken::lexer(text),
        token: DotToken::End,
        graph: DotGraph::default(),
        block: OpenBlock::default(),
        outer_blocks: Vec::new(),
        subgraphs: vec![Subgraph::default()],
        named_subgraphs: FxHashMap::default(),
        occurrences: Vec::new(),
        operands: Vec::new(),
        expansion_size: 0,
    };
    parser.advance()?;
    parser.eat_keyword("strict")?;
    if !parser.eat_keyword("digraph")? {
        return Err(parser.report_expected("`digraph`"));
    }
    parser.parse_block_header()?;
    parser.parse_statements()?;
    if parser.token != DotToken::End {
        let error = parser.report_expected("the end of the file");
        return Err(Box::new(error.with_hint("a file must contain exactly one graph")));
    }
    Ok(parser.graph)
}

struct Attributes {
    label: Option<u32>,
    is_hidden: bool,
}

/// One side of an `->`.
enum EdgeOperand {
    /// A comma-separated list, as a range of `DotParser::occurrences`.
    Nodes(Range<usize>),
    /// An index into `DotParser::subgraphs`.
    Subgraph(usize),
}

/// All blocks that have the same name and the same parent are one subgraph.
#[derive(Default)]
struct Subgraph {
    /// The range of `DotParser::occurrences` for each closed block.
    occurrence_ranges: Vec<Range<usize>>,
    /// Set by `edge [label=…]`. It also applies to later blocks of this subgraph.
    own_default_label: Option<Option<u32>>,
}

/// A block whose `}` has not been parsed yet.
#[derive(Default)]
struct OpenBlock {
    subgraph: usize,
    default_label: Option<u32>,
    first_occurrence: usize,
    /// The statement of which this block is an operand.
    outer_statement: DotStatement,
}

#[derive(Clone, Copy, Default)]
struct DotStatement {
    offset: usize,
    /// An index into `DotParser::operands`.
    first_operand: usize,
}

struct DotParser<'a> {
    lexer: Lexer<'a, DotToken>,
    token: DotToken,
    graph: DotGraph<'a>,
    /// The current block. Blocks nest without recursion.
    block: OpenBlock,
    outer_blocks: Vec<OpenBlock>,
    subgraphs: Vec<Subgraph>,
    /// Maps a parent subgraph and a name to an index into `subgraphs`.
    named_subgraphs: FxHashMap<(usize, Cow<'a, str>), usize>,
    /// Each occurrence of a node in a subgraph or in an unfinished statement.
    occurrences: Vec<u32>,
    /// The operands of all unfinished statements.
    operands: Vec<EdgeOperand>,
    /// The number of node occurrences and edges that node lists and subgraphs have expanded to.
    expansion_size: usize,
}

impl<'a> DotParser<'a> {
    /// Reads up to and including the `}` of the root graph.
    fn parse_statements(&mut self) -> ParseResult<()> {
        loop {
            let statement =
                DotStatement { offset: self.get_offset(), first_operand: self.operands.len() };
            if self.eat(DotToken::Semicolon)? {
            } else if self.eat(DotToken::CloseBrace)? {
                let Some(outer) = self.outer_blocks.pop() else { return Ok(()) };
                let closed = std::mem::replace(&mut self.block, outer);
                let occurrences = closed.first_occurrence..self.occurrences.len();
                if !occurrences.is_empty() {
                    self.subgraphs[closed.subgraph].occurrence_ranges.push(occurrences);
                }
                self.operands.push(EdgeOperand::Subgraph(closed.subgraph));
                self.continue_statement(closed.outer_statement)?;
            } else if self.try_open_block(statement)? {
            } else if self.eat_keyword("edge")? {
                let label = self.parse_attributes(self.block.default_label)?.label;
                self.block.default_label = label;
                self.subgraphs[self.block.subgraph].own_default_label = Some(label);
            } else if self.eat_keyword("node")? || self.eat_keyword("graph")? {
                self.parse_attributes(None)?;
            } else {
                let name = self.parse_text("a state, or `}`")?;
                if self.eat(DotToken::Equals)? {
                    self.parse_text("a value")?;
                    self.eat(DotToken::Comma)?;
                } else {
                    self.parse_node_list(name)?;
                    self.continue_statement(statement)?;
                }
            }
        }
    }

    /// Enters a subgraph, if one starts here, as the next operand of `statement`.
    fn try_open_block(&mut self, statement: DotStatement) -> ParseResult<bool> {
        if self.token != DotToken::OpenBrace && !self.eat_keyword("subgraph")? {
            return Ok(false);
        }
        let mut subgraph = self.subgraphs.len();
        if let Some(name) = self.parse_block_header()? {
            subgraph = *self.named_subgraphs.entry((self.block.subgraph, name)).or_insert(subgraph);
        }
        if subgraph == self.subgraphs.len() {
            self.subgraphs.push(Subgraph::default());
        }
        let own_default_label = self.subgraphs[subgraph].own_default_label;
        let block = OpenBlock {
            subgraph,
            default_label: own_default_label.unwrap_or(self.block.default_label),
            first_occurrence: self.occurrences.len(),
            outer_statement: statement,
        };
        self.outer_blocks.push(std::mem::replace(&mut self.block, block));
        Ok(true)
    }

    /// Reads from after an operand to the end of `statement`, or into its next subgraph.
    fn continue_statement(&mut self, statement: DotStatement) -> ParseResult<()> {
        while self.eat(DotToken::Arrow)? {
            if self.try_open_block(statement)? {
                return Ok(());
            }
            let name = self.parse_text("the edge's target state")?;
            self.parse_node_list(name)?;
        }
        if self.token == DotToken::UndirectedEdge {
            return Err(self.report_expected("`->`"));
        }
        let Attributes { label, is_hidden } = self.parse_attributes(self.block.default_label)?;
        if let [EdgeOperand::Nodes(nodes)] = &self.operands[statement.first_operand..]
            && is_hidden
        {
            self.graph.hidden_nodes.extend(&self.occurrences[nodes.clone()]);
        }
        for index in statement.first_operand + 1..self.operands.len() {
            self.add_edges(index, label, statement.offset)?;
        }
        self.operands.truncate(statement.first_operand);
        if self.subgraphs.len() == 1 {
            self.occurrences.clear();
        }
        Ok(())
    }

    /// Adds an edge from each node of operand `index - 1` to each node of operand `index`.
    fn add_edges(&mut self, index: usize, label: Option<u32>, offset: usize) -> ParseResult<()> {
        if let [EdgeOperand::Nodes(sources), EdgeOperand::Nodes(targets)] =
            &self.operands[index - 1..=index]
            && sources.len() == 1
            && targets.len() == 1
        {
            let (source, target) =
                (self.occurrences[sources.start], self.occurrences[targets.start]);
            self.graph.edges.push(DotEdge { source, target, label, offset });
            return Ok(());
        }
        let (sources, targets) = (self.list_nodes(index - 1), self.list_nodes(index));
        let edge_count = sources.len().saturating_mul(targets.len());
        self.expansion_size = self.expansion_size.saturating_add(edge_count);
        check_size(self.expansion_size, offset)?;
        for source in sources {
            let edges = targets.iter().map(|&target| DotEdge { source, target, label, offset });
            self.graph.edges.extend(edges);
        }
        Ok(())
    }

    /// Returns the distinct nodes of operand `index`.
    fn list_nodes(&mut self, index: usize) -> Vec<u32> {
        let ranges = match &self.operands[index] {
            EdgeOperand::Nodes(range) => std::slice::from_ref(range),
            EdgeOperand::Subgraph(subgraph) => &self.subgraphs[*subgraph].occurrence_ranges,
        };
        self.expansion_size += ranges.iter().map(Range::len).sum::<usize>();
        ranges.iter().flat_map(|range| &self.occurrences[range.clone()]).copied().unique().collect()
    }

    /// Reads `a, b:port, c`, of which `name` is already read, as one operand.
    fn parse_node_list(&mut self, mut name: DotString<'a>) -> ParseResult<()> {
        let first_occurrence = self.occurrences.len();
        loop {
            while self.eat(DotToken::Colon)? {
                self.parse_text("a port")?;
            }
            self.occurrences.push(self.graph.nodes.insert_full(name.content).0 as u32);
            if !self.eat(DotToken::Comma)? {
                self.operands.push(EdgeOperand::Nodes(first_occurrence..self.occurrences.len()));
                return Ok(());
            }
            name = self.parse_text("a state after `,`")?;
        }
    }

    /// Parses zero or more attribute lists. `label` is the default label.
    fn parse_attributes(&mut self, mut label: Option<u32>) -> ParseResult<Attributes> {
        let mut is_hidden = false;
        while self.eat(DotToken::OpenBracket)? {
            while !self.eat(DotToken::CloseBracket)? {
                let key = self.parse_text("an attribute, or `]`")?;
                if !self.eat(DotToken::Equals)? {
                    return Err(self.report_expected("`=`"));
                }
                let value = self.parse_text("a value")?;
                is_hidden |= match (&*key.content, &*value.content) {
                    ("shape", shape) => matches!(shape, "point" | "none" | "plain" | "plaintext"),
                    ("style", styles) => styles.contains("invis"),
                    _ => false,
                };
                if key.content == "label" {
                    label = (!value.content.is_empty())
                        .then(|| self.graph.labels.insert_full(value).0 as u32);
                }
                _ = self.eat(DotToken::Comma)? || self.eat(DotToken::Semicolon)?;
            }
            // Graphviz has no comma between statements, but after `]` one is unambiguous.
            self.eat(DotToken::Comma)?;
        }
        Ok(Attributes { label, is_hidden })
    }

    /// Parses an optional name and the opening brace.
    fn parse_block_header(&mut self) -> ParseResult<Option<Cow<'a, str>>> {
        let name =
            (self.token != DotToken::OpenBrace).then(|| self.parse_text("`{`")).transpose()?;
        if !self.eat(DotToken::OpenBrace)? {
            return Err(self.report_expected("`{`"));
        }
        Ok(name.map(|name| name.content))
    }

    fn parse_text(&mut self, expected: &str) -> ParseResult<DotString<'a>> {
        let (token, slice) = (self.token, self.lexer.slice());
        let mut content = match token {
            DotToken::Word => slice.into(),
            DotToken::Markup => slice[1..slice.len() - 1].into(),
            DotToken::Quoted => unquote_string(slice),
            _ => return Err(self.report_expected(expected)),
        };
        self.advance()?;
        while token == DotToken::Quoted && self.eat(DotToken::Plus)? {
            if self.token != DotToken::Quoted {
                return Err(self.report_expected("a string"));
            }
            content.to_mut().push_str(&unquote_string(self.lexer.slice()));
            self.advance()?;
        }
        Ok(DotString { content, is_markup: token == DotToken::Markup })
    }

    fn eat_keyword(&mut self, keyword: &str) -> ParseResult<bool> {
        Ok(self.lexer.slice().eq_ignore_ascii_case(keyword) && self.eat(DotToken::Word)?)
    }

    #[inline]
    fn eat(&mut self, token: DotToken) -> ParseResult<bool> {
        if self.token != token {
            return Ok(false);
        }
        self.advance().map(|()| true)
    }

    fn advance(&mut self) -> ParseResult<()> {
        self.token = self.lexer.next().unwrap_or(Ok(DotToken::End)).map_err(|()| {
            let rest = &self.lexer.source()[self.get_offset()..];
            let message = match rest.chars().next().unwrap_or_default() {
                '"' => "unterminated string".into(),
                '<' => "unterminated HTML label".into(),
                _ if rest.starts_with("/*") => "unterminated comment".into(),
                other => format!("unexpected `{}`", other.escape_debug()),
            };
            Box::new(create_error(self.get_offset(), message))
        })?;
        Ok(())
    }

    fn get_offset(&self) -> usize {
        self.lexer.span().start
    }

    fn report_expected(&self, expected: &str) -> Box<Diagnostic> {
        let found = match self.token {
            DotToken::End => "the end of the file".into(),
            _ => {
                let line = self.lexer.slice().lines().next().unwrap_or_default();
                format!("`{}`", line.chars().take(40).collect::<String>())
            }
        };
        Box::new(create_error(self.get_offset(), format!("expected {expected}, found {found}")))
    }
}

/// Removes the quotes and decodes DOT's only escapes: the quote and the line continuation.
fn unquote_string(quoted: &str) -> Cow<'_, str> {
    let inner = &quoted[1..quoted.len() - 1];
    if !inner.contains('\\') {
        return inner.into();
    }
    // A doubled backslash escapes nothing, and stays doubled for the label's own escapes.
    let unescape =
        |part: &str| part.replace("\\\"", "\"").replace("\\\r\n", "").replace("\\\n", "");
    inner.split("\\\\").map(unescape).join("\\\\").into()
}
