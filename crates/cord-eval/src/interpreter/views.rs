//! Lets the memo track reads of individual items of a collection.
//!
//! A rule that tests `owners.ContainsKey(1)` and then sets `owners[1] = 2` behaves the same for any
//! other entries of the map. Such operations are therefore not recorded as reading the variable.
//! They build a *view*, a chain of operations with their arguments, and the rule reads or writes
//! that view of the variable's old value. A view caches its recent results, so evaluating it is
//! usually a lookup.

use cord_model::Span;
use rustc_hash::FxHashMap;

use super::{EvalResult, Interpreter};
use crate::values::{BitField, Word};

cord_model::define_id! {
    pub struct ViewId(u32);
}

/// The identity view, which is the field's value.
pub const IDENTITY_VIEW: ViewId = ViewId(0);
/// A loop could build an arbitrarily long chain, which would never be reused.
const MAX_CHAIN_LENGTH: u8 = 8;
/// The maximum number of cached results for one view, and for all views together.
const MAX_RESULTS_PER_VIEW: usize = 1 << 16;
const MAX_TOTAL_RESULTS: usize = 1 << 20;

/// A view of a field of the source state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FieldView {
    pub field: BitField,
    pub view: ViewId,
}

/// A value whose read is not recorded until it is [forced](Interpreter::force_value).
#[derive(Clone, Copy)]
pub struct LazyValue {
    pub word: Word,
    pub origin: Option<FieldView>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct ViewLink {
    parent: ViewId,
    operation: usize,
    arguments: [Word; 2],
    /// Whether the view's value is the operation's failure status instead of its result.
    is_failure_check: bool,
}

#[derive(Default)]
struct View {
    link: ViewLink,
    length: u8,
    miss_count: u32,
    /// Pairs of a field value and its result, indexed by the low bits of the field value.
    results: Vec<(Word, Word)>,
}

pub struct ViewCache {
    views: Vec<View>,
    ids: FxHashMap<ViewLink, ViewId>,
    result_count: usize,
}

impl Default for ViewCache {
    fn default() -> Self {
        Self { views: vec![View::default()], ids: FxHashMap::default(), result_count: 0 }
    }
}

impl ViewCache {
    /// Returns the memory use, in units of one memo node.
    pub fn estimate_size(&self) -> usize {
        4 * self.views.len()
    }

    fn cache_result(&mut self, view: ViewId, value: Word, result: Word) {
        let View { results, miss_count: misses, .. } = &mut self.views[view];
        *misses = misses.saturating_add(1);
        // The cache grows on demand, because most views see only a few of the pool's values.
        let should_grow = *misses as usize > results.len() / 4 && value as usize >= results.len();
        if results.is_empty() {
            results.push((value, result));
        } else if should_grow
            && results.len() < MAX_RESULTS_PER_VIEW
            && self.result_count < MAX_TOTAL_RESULTS
        {
            self.result_count += results.len();
            results.extend_from_within(..);
        }
        let index = value as usize & (results.len() - 1);
        results[index] = (value, result);
    }

    fn intern_view(&mut self, link: ViewLink) -> ViewId {
        *self.ids.entry(link).or_insert_with(|| {
            let length = self.views[link.parent].length + 1;
            self.views.push(View { link, length, ..View::default() });
            ViewId::new(self.views.len() - 1)
        })
    }
}

impl From<Word> for LazyValue {
    fn from(word: Word) -> Self {
        Self { word, origin: None }
    }
}

impl Interpreter<'_> {
    #[inline]
    pub fn force_value(&mut self, value: LazyValue) -> Word {
        if let Some(origin) = value.origin {
            self.store.record_read(origin, value.word);
        }
        value.word
    }

    #[inline]
    pub fn apply_operation(
        &mut self,
        operation: usize,
        collection: LazyValue,
        arguments: [Word; 2],
        span: Span,
    ) -> EvalResult<LazyValue> {
        let declared = &self.code.operations[operation];
        let result = declared.apply(self, collection.word, arguments, span);
        let is_tracked = |origin: &FieldView| {
            self.store.is_tracking_views()
                && self.views.views[origin.view].length < MAX_CHAIN_LENGTH
        };
        let Some(FieldView { field, view: parent }) = collection.origin.filter(is_tracked) else {
            self.force_value(collection);
            return result.map(LazyValue::from);
        };
        let link = ViewLink { parent, operation, arguments, is_failure_check: false };
        if declared.can_fail() {
            let view = self.views.intern_view(ViewLink { is_failure_check: true, ..link });
            self.store.record_read(FieldView { field, view }, result.is_err().into());
        }
        match result {
            Ok(word) => Ok(LazyValue {
                word,
                origin: Some(FieldView { field, view: self.views.intern_view(link) }),
            }),
            // The error message depends on the rest of the collection.
            Err(interrupt) => {
                self.force_value(collection);
                Err(interrupt)
            }
        }
    }

    /// Evaluates `view` for a field that holds `value`.
    #[inline(always)]
    pub fn evaluate_view(&mut self, view: ViewId, value: Word) -> Word {
        if view == IDENTITY_VIEW {
            return value;
        }
        let results = &self.views.views[view].results;
        match results.get(value as usize & results.len().wrapping_sub(1)) {
            Some(&(cached_value, result)) if cached_value == value => result,
            _ => self.evaluate_view_uncached(view, value),
        }
    }

    #[inline(never)]
    fn evaluate_view_uncached(&mut self, view: ViewId, value: Word) -> Word {
        let ViewLink { parent, operation, arguments, is_failure_check } =
            self.views.views[view].link;
        let collection = self.evaluate_view(parent, value);
        let operation_result =
            self.code.operations[operation].apply(self, collection, arguments, Span::default());
        let result = if is_failure_check {
            operation_result.is_err().into()
        } else {
            operation_result.unwrap_or(0)
        };
        self.views.cache_result(view, value, result);
        result
    }
}
