//! The token filter: classifies each token by its context, so that the grammar is LR(1) and
//! keywords need not be reserved.
//!
//! `Transfer(int from, int to)` and `construct model program from Main` must both parse, and `a <
//! b` differs from `Set<int>` only in the following tokens. A single pass therefore keeps a frame
//! for each open bracket, recognizes contextual keywords, and marks types, casts and lambdas using
//! C#'s lookahead rules. Brackets and semicolons get a distinct kind for each role, so that error
//! recovery resumes at the correct token.

mod behavior;
mod code;
mod declaration;
mod types;

use crate::MAX_NESTING;
use crate::token::{Kind, Token};

pub(crate) struct FilterOutput {
    pub tokens: Vec<Token>,
    /// The index of each declaration's first token.
    pub declaration_starts: Vec<usize>,
    /// The token at which nesting exceeded `MAX_NESTING`. `tokens` ends with it.
    pub nesting_limit_token: Option<Token>,
}

/// Assigns its final kind to each token of `input`, and finds the declaration boundaries.
pub(crate) fn filter_tokens(text: &str, input: Vec<Token>) -> FilterOutput {
    let output = Vec::with_capacity(input.len());
    let mut filter = TokenFilter {
        text,
        input,
        position: 0,
        output,
        frame: Frame::new(Context::Script, Kind::Invalid, Kind::Invalid),
        outer_frames: Vec::new(),
        is_in_model: false,
        declaration_starts: Vec::new(),
        pending_marks: Vec::new(),
        exceeds_nesting_limit: false,
    };
    while filter.position < filter.input.len() && !filter.exceeds_nesting_limit {
        filter.process_token();
    }
    let nesting_limit_token =
        filter.output.last().copied().filter(|_| filter.exceeds_nesting_limit);
    FilterOutput {
        tokens: filter.output,
        declaration_starts: filter.declaration_starts,
        nesting_limit_token,
    }
}

struct TokenFilter<'a> {
    text: &'a str,
    /// The lexer's tokens. Lookahead marks types here before `position` reaches them.
    input: Vec<Token>,
    position: usize,
    output: Vec<Token>,
    frame: Frame,
    outer_frames: Vec<Frame>,
    is_in_model: bool,
    declaration_starts: Vec<usize>,
    /// The token indices and kinds from the latest type scan, not yet applied to `input`.
    pending_marks: Vec<(usize, Kind)>,
    exceeds_nesting_limit: bool,
}

/// The filter's state within one pair of brackets.
#[derive(Clone, Copy)]
struct Frame {
    context: Context,
    stage: Stage,
    /// The keyword that the current item began with.
    leading_keyword: Kind,
    /// The kind of the closing bracket in the lexer's output. The filter replaces it with
    /// `output_closing_kind`.
    closing_kind: Kind,
    output_closing_kind: Kind,
}

/// The syntactic category of the content of a pair of brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Script,
    Config,
    Interface,
    Struct,
    Enum,
    Model,
    Parameters,
    /// The parameters of a rule or a lambda, whose types are optional.
    OptionallyTypedParameters,
    Behavior,
    Table,
    Rows,
    Block,
    ForHeader,
    Values,
    Patterns,
}

/// The part of the current item that the filter is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Start,
    Header,
    Value,
    Pattern,
}

impl Frame {
    fn new(context: Context, closing_kind: Kind, output_closing_kind: Kind) -> Self {
        Self {
            context,
            stage: Stage::Start,
            leading_keyword: Kind::Invalid,
            closing_kind,
            output_closing_kind,
        }
    }
}

impl<'a> TokenFilter<'a> {
    fn process_token(&mut self) {
        if self.peek_kind(0) == Kind::Name && self.begins_declaration() {
            self.outer_frames.truncate(1);
            self.frame = self.outer_frames.pop().unwrap_or(self.frame);
            self.frame.stage = Stage::Start;
        }
        if self.peek_kind(0) == Kind::BraceOpen && self.begins_line() && self.contains_statements()
        {
            self.pop_value_frames();
            if self.frame.context == Context::Block {
                self.frame.stage = Stage::Start;
            }
        }
        let kind = match self.peek_kind(0) {
            Kind::Semicolon => self.classify_semicolon(),
            kind if kind.is_closing_bracket() && self.frame.context != Context::Script => {
                self.close_bracket(kind)
            }
            Kind::Name if matches!(self.get_previous_kind(), Kind::Dot | Kind::QuestionDot) => {
                Kind::Name
            }
            _ => self.classify_token(),
        };
        if kind.is_opening_bracket() {
            self.push_frame(kind);
        }
        self.output.push(Token { kind, ..self.input[self.position] });
        self.position += 1;
    }

    fn classify_token(&mut self) -> Kind {
        match self.frame.context {
            Context::Script => self.classify_in_script(),
            Context::Config | Context::Interface => self.classify_in_config(),
            Context::Struct | Context::Enum => self.classify_in_data_type(),
            Context::Model => self.classify_in_model(),
            Context::Parameters | Context::OptionallyTypedParameters => {
                self.classify_in_parameters()
            }
            Context::Behavior | Context::Rows => self.classify_in_behavior(),
            Context::Table => self.classify_in_table(),
            Context::Block | Context::ForHeader => self.classify_in_block(),
            Context::Values => self.classify_in_value(),
            Context::Patterns => {
                if self.frame.stage == Stage::Start || self.get_previous_kind() == Kind::Comma {
                    self.frame.stage = Stage::Pattern;
                }
                self.classify_in_value()
            }
        }
    }

    fn push_frame(&mut self, kind: Kind) {
        use Kind::*;
        let (stage, leading_keyword) = (self.frame.stage, self.frame.leading_keyword);
        let frame = match kind {
            BodyOpen => Frame::new(self.get_body_context(), BraceClose, BodyClose),
            BlockOpen => Frame::new(Context::Block, BraceClose, BlockClose),
            CodeOpen => Frame::new(Context::Block, CodeClose, CodeClose),
            GroupOpen => Frame::new(Context::Behavior, ParenClose, GroupClose),
            ExpressionOpen => Frame::new(Context::Values, ExpressionClose, ExpressionClose),
            SquareOpen | TypeSquareOpen => Frame::new(Context::Values, SquareClose, SquareClose),
            BraceOpen if self.get_previous_kind() == Switch => {
                Frame::new(Context::Patterns, BraceClose, BraceClose)
            }
            BraceOpen | RepeatOpen => Frame::new(Context::Values, BraceClose, BraceClose),
            CastOpen => Frame::new(Context::Values, ParenClose, CastClose),
            LambdaOpen => Frame::new(Context::OptionallyTypedParameters, ParenClose, ParenClose),
            TypeOpen => Frame::new(Context::Parameters, ParenClose, ParenClose),
            BindersOpen => Frame::new(Context::Patterns, ParenClose, ParenClose),
            _ => match self.get_previous_kind() {
                If | While | Switch => Frame::new(Context::Values, ParenClose, HeaderClose),
                For => Frame::new(Context::ForHeader, ParenClose, HeaderClose),
                Foreach => Frame::new(Context::Patterns, ParenClose, HeaderClose),
                _ => {
                    let context = match (stage, self.frame.context) {
                        (Stage::Pattern, _) => Context::Patterns,
                        (_, Context::Behavior | Context::Rows) => Context::Values,
                        (Stage::Header, _) if leading_keyword == Rule => {
                            Context::OptionallyTypedParameters
                        }
                        (Stage::Header, _) => Context::Parameters,
                        (Stage::Start | Stage::Value, _) => Context::Values,
                    };
                    Frame::new(context, ParenClose, ParenClose)
                }
            },
        };
        self.outer_frames.push(std::mem::replace(&mut self.frame, frame));
        self.exceeds_nesting_limit |= self.outer_frames.len() > MAX_NESTING;
    }

    /// Pops the frame that `closing_kind` closes, and any unclosed frames inside it. Returns the
    /// output kind of the bracket.
    fn close_bracket(&mut self, closing_kind: Kind) -> Kind {
        let frames = std::iter::once(&self.frame).chain(self.outer_frames.iter().rev());
        let is_brace = |closing_kind| matches!(closing_kind, Kind::BraceClose | Kind::CodeClose);
        let mut frames = frames.enumerate();
        let candidate = frames.find(|(_, frame)| {
            frame.closing_kind == closing_kind
                || is_brace(frame.closing_kind) && !is_brace(closing_kind)
        });
        let Some((unclosed_count, &frame)) =
            candidate.filter(|(_, frame)| frame.closing_kind == closing_kind)
        else {
            return closing_kind;
        };
        (0..=unclosed_count).for_each(|_| self.pop_frame());
        let is_sequence = matches!(self.frame.context, Context::Behavior | Context::Rows);
        if matches!(
            frame.output_closing_kind,
            Kind::BodyClose | Kind::BlockClose | Kind::HeaderClose
        ) && !is_sequence
        {
            self.frame.stage = Stage::Start;
        }
        frame.output_closing_kind
    }

    fn pop_frame(&mut self) {
        self.frame = self.outer_frames.pop().unwrap_or(self.frame);
    }

    /// Pops the frames of value lists. They cannot contain a semicolon, so their closing brackets
    /// are missing if one occurs.
    fn pop_value_frames(&mut self) {
        use Context::*;
        while matches!(
            self.frame.context,
            Values | Patterns | Parameters | OptionallyTypedParameters
        ) {
            self.pop_frame();
        }
    }

    fn contains_statements(&self) -> bool {
        self.frame.context != Context::Script && self.skip_brackets(self.position).is_none()
    }

    fn classify_semicolon(&mut self) -> Kind {
        use Context::*;
        self.pop_value_frames();
        self.frame.leading_keyword = Kind::Invalid;
        self.frame.stage =
            if self.frame.context == ForHeader { Stage::Value } else { Stage::Start };
        if self.frame.context == Block { Kind::StatementEnd } else { Kind::Semicolon }
    }

    /// Returns the kind of the input token at `position + offset`.
    fn peek_kind(&self, offset: usize) -> Kind {
        self.get_kind_at(self.position + offset)
    }

    fn get_kind_at(&self, index: usize) -> Kind {
        self.input.get(index).map_or(Kind::Invalid, |token| token.kind)
    }

    /// Returns the text of the current token if it is a `Kind::Name`, or `""` otherwise.
    fn peek_word(&self) -> &'a str {
        self.get_word_at(self.position)
    }

    fn get_word_at(&self, index: usize) -> &'a str {
        let token = self.input.get(index).filter(|token| token.kind == Kind::Name);
        token.map_or("", |token| &self.text[token.range()])
    }

    fn get_previous_kind(&self) -> Kind {
        self.get_preceding_kind(1)
    }

    fn get_preceding_kind(&self, distance: usize) -> Kind {
        let index = self.output.len().checked_sub(distance);
        index.map_or(Kind::Invalid, |index| self.output[index].kind)
    }

    /// Starts an item with `keyword` in `stage`, and returns `keyword`.
    fn begin_item(&mut self, keyword: Kind, stage: Stage) -> Kind {
        self.frame.leading_keyword = keyword;
        self.enter_stage(stage, keyword)
    }

    /// Sets the stage of the current frame, and returns `kind` unchanged.
    fn enter_stage(&mut self, stage: Stage, kind: Kind) -> Kind {
        self.frame.stage = stage;
        kind
    }
}
