//! Computes the indentation level of each line.

use crate::token::Kind;

#[derive(Default)]
pub struct Indentation {
    outer_levels: Vec<Level>,
    current_level: Level,
    /// The indentation of the current output line.
    line_indent: usize,
    declaration: Option<Kind>,
}

/// The indentation state within one pair of brackets.
#[derive(Default)]
struct Level {
    /// The indentation of an item's first line.
    base_indent: usize,
    layout: Layout,
    /// The extra indentation of the current statement as the body of an `if` or a loop without
    /// braces.
    statement_depth: usize,
    /// The `statement_depth` of each `if` that can still be followed by an `else`.
    open_if_depths: Vec<usize>,
    follows_label: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Layout {
    /// Items that end in a semicolon or a body. Their continuation lines are indented.
    #[default]
    Items,
    /// All lines have the same indentation, except continuations such as a construct's settings.
    Behavior,
    List,
}

impl Indentation {
    /// Returns the indentation of a token of `kind` if it begins a line, and updates the statement
    /// depth.
    pub fn compute_token_indent(&mut self, previous: Option<Kind>, kind: Kind) -> usize {
        use Kind::*;
        let level = &mut self.current_level;
        if kind.is_closing_bracket() {
            return level.base_indent.saturating_sub(1);
        }
        let follows_item = matches!(
            previous,
            None | Some(Semicolon | StatementEnd | BodyClose | BlockClose | LabelColon)
        ) || previous.is_some_and(Kind::is_opening_bracket);
        let is_statement_body = matches!(previous, Some(HeaderClose | Else | Do | Either | Or));
        let is_continuation = match level.layout {
            Layout::Items => !follows_item && !matches!(kind, BodyOpen | BlockOpen),
            Layout::Behavior => {
                matches!(kind, Where | From | With) || matches!(previous, Some(Comma | Where))
            }
            Layout::List => false,
        };
        if kind == Else {
            level.statement_depth = level.open_if_depths.pop().unwrap_or(0);
        } else if follows_item && kind != Or {
            level.statement_depth = 0;
            level.open_if_depths.clear();
        }
        let is_label = matches!(kind, Case | DefaultLabel);
        level.follows_label |= is_label;
        let is_under_label = level.follows_label
            && !is_label
            && !(previous == Some(LabelColon) && kind == BlockOpen);
        if is_statement_body && level.layout == Layout::Items {
            level.statement_depth +=
                usize::from(kind != BlockOpen && !(previous == Some(Else) && kind == If));
        }
        level.base_indent
            + usize::from(is_under_label)
            + level.statement_depth
            + usize::from(is_continuation && !is_statement_body)
    }

    /// Returns the indentation of a comment: that of the next token, unless it is a closing
    /// bracket.
    pub fn get_comment_indent(&self, next_level: usize, next_kind: Kind) -> usize {
        if next_kind.is_closing_bracket() {
            self.current_level.base_indent + usize::from(self.current_level.follows_label)
        } else {
            next_level
        }
    }

    pub fn start_line(&mut self, level: usize) {
        self.line_indent = level;
    }

    /// Updates the state after a token of `kind` has been written.
    pub fn record_token(&mut self, kind: Kind) {
        use Kind::*;
        if self.outer_levels.is_empty()
            && matches!(kind, Config | Machine | Enum | Struct | Interface | Model)
        {
            self.declaration = Some(kind);
        }
        if kind == If {
            self.current_level.open_if_depths.push(self.current_level.statement_depth);
        } else if kind.is_opening_bracket() {
            let layout = match (kind, self.declaration) {
                (GroupOpen, _) | (BodyOpen, Some(Machine)) => Layout::Behavior,
                (BodyOpen, Some(Enum)) => Layout::List,
                (BodyOpen | BlockOpen | CodeOpen, _) => Layout::Items,
                _ => Layout::List,
            };
            let inner_level =
                Level { base_indent: self.line_indent + 1, layout, ..Level::default() };
            self.outer_levels.push(std::mem::replace(&mut self.current_level, inner_level));
        } else if kind.is_closing_bracket() {
            // A bracket opened later on this line aligns with the line on which this bracket
            // opened.
            self.line_indent =
                self.line_indent.min(self.current_level.base_indent.saturating_sub(1));
            self.current_level = self.outer_levels.pop().unwrap_or_default();
        }
    }
}
