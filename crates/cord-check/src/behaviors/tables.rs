//! `states { … }`.

use cord_model::ir::{Invocation, Phase, TableRow, TableState, TableTimeout};
use cord_model::{ActionKind, Span};
use cord_syntax::ast::{self, ExpressionKind, Timeout};
use rustc_hash::FxHashMap;

use super::MachineChecker;
use crate::messages::{self, diagnose_duplicate};
use crate::reporter::Report;
use crate::symbols::SymbolKind;

/// The maximum number of delays in one `after {…}`.
const MAX_DELAYS: usize = 10_000;

impl<'a> MachineChecker<'_, 'a> {
    pub(super) fn check_table(
        &mut self,
        node: &'a [ast::TableState],
        span: Span,
    ) -> Option<Vec<TableState>> {
        if node.is_empty() {
            return self.fail_with_message(span, "a table needs at least one state");
        }
        let mut ids = FxHashMap::default();
        let all_accept = !node.iter().any(|state| state.is_accepting);
        let mut states = Vec::new();
        for (id, state) in node.iter().enumerate() {
            let name = &state.name;
            self.record_definition(SymbolKind::TableState, name, state.span, None, |_| {
                format!("state {name}")
            });
            let first = *ids.entry(name.text.as_str()).or_insert(id);
            if first != id {
                self.report_diagnostic(diagnose_duplicate(
                    "state",
                    &name.text,
                    name.span,
                    node[first].name.span,
                ));
            }
            let (name, accepting) = (name.text.as_str().into(), all_accept || state.is_accepting);
            states.push(TableState {
                name,
                span: Some(state.name.span),
                accepting,
                rows: Vec::new(),
                timeouts: Vec::new(),
            });
        }
        let rows = node
            .iter()
            .enumerate()
            .flat_map(|(id, state)| state.rows.iter().map(move |row| (id, row)));
        self.check_each(rows, |this, (id, row)| {
            let actions = this.check_row_actions(row);
            let name = &row.target;
            let Some(&target) = ids.get(name.text.as_str()) else {
                // The state's declaration may be inside the syntax error.
                if this.reporter().has_syntax_error() {
                    return None;
                }
                return this.fail_with_diagnostic(messages::diagnose_unknown(
                    "state",
                    &name.text,
                    name.span,
                    ids.keys().copied(),
                ));
            };
            this.record_reference(name.span, node[target].name.span);
            let Some(timeout) = &row.timeout else {
                states[id].rows.push(TableRow { actions: actions?, target });
                return Some(());
            };
            let (delays, actions, mut target) = (this.check_delays(timeout)?, actions?, target);
            if !actions.is_empty() {
                // The events that a timeout raises start from an intermediate state.
                let (name, rows) = (
                    format!("{}.after", states[id].name).into(),
                    vec![TableRow { actions, target }],
                );
                target = states.len();
                states.push(TableState {
                    name,
                    span: None,
                    accepting: false,
                    rows,
                    timeouts: Vec::new(),
                });
            }
            let timeout = |delay: Option<u64>| TableTimeout {
                delay,
                target: delay.map_or(id, |_| target),
                span: row.span,
            };
            states[id].timeouts.extend(delays.into_iter().map(timeout));
            Some(())
        })?;
        Some(states)
    }

    fn check_row_actions(&mut self, row: &'a ast::Row) -> Option<Vec<Invocation>> {
        self.check_each(row.actions.iter().enumerate(), |this, (index, node)| {
            let invocation = this.check_single_action(node)?;
            let kind = this.declarations.actions.get_action(invocation.action).kind;
            if invocation.phase != Phase::Whole {
                this.fail_with_message(node.span, "a row takes a call together with its return")
            } else if kind == ActionKind::Wait {
                this.fail_with_hint(
                    node.span,
                    "a row cannot be a `wait`",
                    "a table's timeout is `after n => State;`",
                )
            } else if kind != ActionKind::Event && (index > 0 || row.timeout.is_some()) {
                let message = format!("`{}` is not an event", node.target);
                this.fail_with_hint(
                    node.span,
                    message,
                    "a row is an action or a timeout, followed only by events",
                )
            } else {
                Some(invocation)
            }
        })
    }

    fn check_delays(&mut self, timeout: &'a Timeout) -> Option<Vec<Option<u64>>> {
        let Timeout::After(node) = timeout else { return Some(vec![None]) };
        let items = match &node.kind {
            ExpressionKind::Braces { ty: None, items } => items,
            _ => std::slice::from_ref(node),
        };
        let mut delays = Vec::new();
        for item in items {
            let (low, high) = match &item.kind {
                ExpressionKind::Name(name) if name.text == "never" => {
                    delays.push(None);
                    continue;
                }
                ExpressionKind::Range { low, high } => (&**low, &**high),
                _ => (item, item),
            };
            let low =
                self.body.evaluate_integer_constant(low, 1..=i64::MAX.into(), "a timeout")? as u64;
            let high = self.body.evaluate_integer_constant(
                high,
                low.into()..=i64::MAX.into(),
                "the end of this range",
            )? as u64;
            delays.extend((low..=high).take(MAX_DELAYS + 1).map(Some));
            if delays.len() > MAX_DELAYS {
                return self.fail_with_message(
                    node.span,
                    format!("a timeout may have up to {MAX_DELAYS} alternatives"),
                );
            }
        }
        if delays.is_empty() {
            self.fail_with_message(node.span, "this timeout has no delay")
        } else {
            Some(delays)
        }
    }
}
