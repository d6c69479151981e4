//! The interpreter. Code is compiled to closures that run on an [`Interpreter`].
//!
//! A choice is made by replay: the code runs once for each path through its choices. The same code
//! also runs with some values unknown, so that [`crate::domains`] can infer their domains.

mod append;
mod block;
mod code;
mod effects;
mod handles;
mod matcher;
mod observation;
mod operation;
mod packed_operation;
mod store;
mod trail;
mod unknowns;
mod variables;
mod views;

use cord_model::ir::BlockId;
use cord_model::{Diagnostic, Span, Type};

use crate::domains::{DomainInference, LocalBinding, NO_UNKNOWN, UnknownId};
use crate::values::{Interner, ListPool, Word};
use append::BuffersMark;
use effects::EffectsMark;

pub use append::{AppendBuffers, Appended};
pub use block::{Block, Footprint, Instruction, Routine};
pub use code::{ArgumentExpansion, Binder, CompiledCode, HandleKind, Slot, SlotId, StateSlot};
pub use effects::{FreshValue, StepEffects};
pub use matcher::{Matcher, MatcherKind};
pub use observation::{ChoiceStatement, Observation, OutputShape};
pub use operation::{
    CollectionOperation, OperationKind, check_index_range, combine_collections, splice_list,
};
pub use store::StateStore;
pub use trail::Trail;
pub use views::{FieldView, LazyValue, ViewCache};

/// The work limit of one step. Interning one word costs 1.
const FUEL_PER_STEP: i64 = 20_000_000;
/// The fuel cost of a call or of one loop iteration.
pub const ITERATION_COST: i64 = 10;

pub type EvalResult<T = Word> = Result<T, Interrupt>;
pub type Closure<T = Word> = Box<dyn Fn(&mut Interpreter<'_>) -> EvalResult<T> + Send + Sync>;

/// The reason why code stopped early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupt {
    /// A guard is false.
    Disabled,
    /// The model has an error; see [`Interpreter::model_error`].
    Error,
    /// Exploration cannot continue; see [`Interpreter::diagnostics`].
    Abort,
    Unknown(UnknownId),
    Leave(BlockId),
    Return,
}

/// The cause of an error state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModelError {
    pub span: Span,
    pub message: String,
}

cord_model::impl_codec! {
    struct ModelError { span, message }
}

pub struct Interpreter<'a> {
    pub code: &'a CompiledCode,
    pub pool: &'a ListPool,
    pub interner: Interner<'a>,
    pub store: StateStore,
    pub views: ViewCache,
    pub trail: Trail,
    pub inference: DomainInference<'a>,
    /// The frames of all running routines; the innermost starts at `frame_base`.
    locals: Vec<(Word, LocalBinding)>,
    frame_base: usize,
    call_depth: u64,
    fuel: i64,
    pub is_out_of_fuel: bool,
    pub return_value: Word,
    pub effects: StepEffects,
    pub observation: Observation,
    /// The binders with a variable that was bound after their constraint was last checked.
    unchecked_binders: Vec<usize>,
    /// Distinguishes the positions in a scenario for `Probability`.
    pub occurrence: u64,
    pub model_error: ModelError,
    pub diagnostics: Vec<Diagnostic>,
    pub scratch: Vec<Word>,
    pub buffers: AppendBuffers,
}

/// A point of a path that the interpreter can return to.
pub struct Checkpoint {
    store: usize,
    effects: EffectsMark,
    buffers: BuffersMark,
    unknown_count: usize,
    fuel: i64,
}

impl<'a> Interpreter<'a> {
    pub fn new(code: &'a CompiledCode) -> Self {
        Self {
            code,
            pool: &code.pool,
            interner: Interner::new(&code.pool),
            store: StateStore::new(code.layout.get_width()),
            views: ViewCache::default(),
            trail: Trail::default(),
            inference: DomainInference::new(&code.pool),
            locals: Vec::new(),
            frame_base: 0,
            call_depth: 0,
            fuel: FUEL_PER_STEP,
            is_out_of_fuel: false,
            return_value: 0,
            effects: StepEffects::default(),
            observation: Observation::default(),
            unchecked_binders: Vec::new(),
            occurrence: 0,
            model_error: ModelError::default(),
            diagnostics: Vec::new(),
            scratch: Vec::new(),
            buffers: AppendBuffers::default(),
        }
    }

    /// Resets to the source state, to run another path.
    pub fn restart_path(&mut self) {
        self.store.undo_to(0);
        self.inference.clear();
        self.effects.undo_to(EffectsMark::default());
        self.unchecked_binders.clear();
        self.buffers.undo_to(BuffersMark::default());
        self.fuel = FUEL_PER_STEP;
    }

    pub fn save_checkpoint(&self) -> Checkpoint {
        Checkpoint {
            store: self.store.get_mark(),
            effects: self.effects.get_mark(),
            buffers: self.buffers.get_mark(),
            unknown_count: self.inference.unknowns.len(),
            fuel: self.fuel,
        }
    }

    /// Undoes everything since `checkpoint`, except for assignments to locals.
    pub fn restore_checkpoint(&mut self, checkpoint: &Checkpoint) {
        self.store.undo_to(checkpoint.store);
        self.effects.undo_to(checkpoint.effects);
        self.buffers.undo_to(checkpoint.buffers);
        self.inference.unknowns.truncate(checkpoint.unknown_count);
        self.fuel = checkpoint.fuel;
    }

    /// Returns the locals of the innermost routine.
    pub fn get_frame(&mut self) -> &mut [(Word, LocalBinding)] {
        &mut self.locals[self.frame_base..]
    }

    /// Whether some path through `body` is enabled. All effects of `body` are undone.
    pub fn has_enabled_path(
        &mut self,
        body: &dyn Fn(&mut Interpreter<'_>) -> EvalResult<()>,
    ) -> EvalResult<bool> {
        let (trail, unchecked_binders) =
            (std::mem::take(&mut self.trail), self.unchecked_binders.clone());
        let checkpoint = self.save_checkpoint();
        let result = loop {
            let result = body(self);
            self.restore_checkpoint(&checkpoint);
            self.unchecked_binders.clone_from(&unchecked_binders);
            match result {
                // The concrete run will reach the limit too, and report it.
                Err(Interrupt::Disabled) if self.trail.exceeds_limits() => break Ok(true),
                Err(Interrupt::Disabled) if self.trail.advance_path() => {}
                Err(Interrupt::Abort) => break Err(Interrupt::Abort),
                _ => break Ok(result != Err(Interrupt::Disabled)),
            }
        };
        self.trail = trail;
        result
    }

    /// Converts an `interrupt` that occurred outside any step to diagnostics.
    pub fn create_diagnostics(
        &mut self,
        interrupt: Interrupt,
        fallback_span: Span,
    ) -> Vec<Diagnostic> {
        match interrupt {
            Interrupt::Abort => std::mem::take(&mut self.diagnostics),
            Interrupt::Error => {
                vec![Diagnostic::error(self.model_error.span, self.model_error.message.clone())]
            }
            Interrupt::Unknown(cause) if cause == NO_UNKNOWN => vec![
                Diagnostic::error(fallback_span, "code reads an output that has no value")
                    .with_hint("assign the `out` parameter first, with no `_` in it"),
            ],
            Interrupt::Unknown(unknown) => vec![self.inference.create_domain_error(unknown)],
            Interrupt::Disabled | Interrupt::Leave(_) | Interrupt::Return => {
                vec![Diagnostic::error(fallback_span, "a required guard is false")]
            }
        }
    }

    /// Converts an `Interrupt::Unknown` to an abort with a diagnostic, while `span` is still
    /// available.
    pub fn report_unknown_value(&mut self, interrupt: Interrupt, span: Span) -> Interrupt {
        if !matches!(interrupt, Interrupt::Unknown(_)) {
            return interrupt;
        }
        self.diagnostics = self.create_diagnostics(interrupt, span);
        Interrupt::Abort
    }

    pub fn raise_model_error<T>(
        &mut self,
        span: Span,
        message: impl Into<String>,
    ) -> EvalResult<T> {
        self.model_error = ModelError { span, message: message.into() };
        Err(Interrupt::Error)
    }

    pub fn abort_with<T>(&mut self, error: Diagnostic) -> EvalResult<T> {
        self.diagnostics = vec![error];
        Err(Interrupt::Abort)
    }

    #[inline]
    pub fn consume_fuel(&mut self, cost: i64, span: Span) -> EvalResult<()> {
        self.fuel -= cost;
        if self.fuel < 0 {
            self.is_out_of_fuel |= !self.inference.is_active();
            return self.raise_model_error(
                span,
                "evaluation exceeded the work limit of one step; check for an infinite loop",
            );
        }
        Ok(())
    }

    #[inline]
    pub fn intern(&mut self, items: &[Word]) -> Word {
        self.fuel -= items.len() as i64;
        self.interner.intern(items)
    }

    /// Interns the list that `fill` writes.
    #[inline]
    pub fn intern_with(&mut self, fill: impl FnOnce(&mut Vec<Word>)) -> Word {
        self.scratch.clear();
        fill(&mut self.scratch);
        self.fuel -= self.scratch.len() as i64;
        self.interner.intern(&self.scratch)
    }

    /// Interns the value of type `ty` that consists of `elements`.
    pub fn build_list(&mut self, ty: &Type, elements: &[Word]) -> Word {
        let pool = self.pool;
        self.intern_with(|items| {
            items.extend_from_slice(elements);
            pool.normalize_items(ty, items);
        })
    }

    #[inline]
    pub fn get_local(&mut self, local: usize) -> EvalResult {
        match self.locals[self.frame_base + local] {
            (word, LocalBinding::Known) => Ok(word),
            (_, LocalBinding::Unknown(unknown)) => self.get_unknown_value(unknown),
            (_, LocalBinding::DependsOn(unknown)) => Err(Interrupt::Unknown(unknown)),
        }
    }

    #[inline]
    pub fn set_local(&mut self, local: usize, word: Word) {
        self.locals[self.frame_base + local] = (word, LocalBinding::Known);
    }

    pub fn set_binding(&mut self, local: usize, binding: LocalBinding) {
        self.locals[self.frame_base + local].1 = binding;
    }

    pub fn get_binding(&self, local: usize) -> LocalBinding {
        self.locals[self.frame_base + local].1
    }

    /// Runs `body` in a new frame of `size` locals that starts with `arguments`.
    #[inline]
    pub fn run_in_frame<T>(
        &mut self,
        arguments: &[(Word, LocalBinding)],
        size: usize,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer_base = std::mem::replace(&mut self.frame_base, self.locals.len());
        self.locals.extend_from_slice(arguments);
        self.locals.resize(self.frame_base + size.max(arguments.len()), (0, LocalBinding::Known));
        let result = body(self);
        self.locals.truncate(self.frame_base);
        self.frame_base = outer_base;
        result
    }

    pub fn call_function(
        &mut self,
        function: usize,
        arguments: &[(Word, LocalBinding)],
        span: Span,
    ) -> EvalResult {
        self.consume_fuel(ITERATION_COST, span)?;
        if self.call_depth >= self.code.stack_depth {
            return self.raise_model_error(
                span,
                format!("calls are nested more than {} deep (`StackDepth`)", self.call_depth),
            );
        }
        let routine = &self.code.functions[function];
        self.call_depth += 1;
        let run = |interpreter: &mut Self| {
            interpreter.run_in_jump_scope(|interpreter| routine.block.run(interpreter))
        };
        let result = crate::with_stack(|| self.run_in_frame(arguments, routine.frame_size, run));
        self.call_depth -= 1;
        match result {
            Ok(()) | Err(Interrupt::Return) => Ok(self.return_value),
            Err(interrupt) => Err(interrupt),
        }
    }
}
