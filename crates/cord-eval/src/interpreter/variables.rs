//! Logic variables. A variable stays unbound until a step assigns it, so `let` adds no states for
//! values that are not used yet.

use cord_model::{Diagnostic, Type};

use super::{EvalResult, FreshValue, Interpreter, Interrupt, Slot, SlotId};
use crate::domains::{ConstraintProblem, UnknownId};
use crate::values::{PartialValue, Word};

const UNBOUND: Word = 0;
const BOUND: Word = 1;
/// Bound to an unconstrained output, so its value is known only at test run time.
const SYMBOLIC: Word = 2;

impl Slot {
    pub fn get_value(&self, store: &[Word]) -> Option<Word> {
        (self.status.get(store) == BOUND).then(|| self.value.get(store))
    }
}

impl Interpreter<'_> {
    pub fn get_bound_value(&mut self, slot: SlotId) -> Option<Word> {
        let slot = &self.code.slots[slot];
        (self.store.read(slot.status) == BOUND).then(|| self.store.read(slot.value))
    }

    fn read_status(&mut self, slot: SlotId) -> Word {
        self.store.read(self.code.slots[slot].status)
    }

    fn bind_variable(&mut self, slot: SlotId, word: Word) {
        let slot = &self.code.slots[slot];
        self.store.write(slot.status, BOUND);
        self.store.write(slot.value, word);
        if slot.is_constrained
            && !self.inference.is_active()
            && !self.unchecked_binders.contains(&slot.binder)
        {
            self.unchecked_binders.push(slot.binder);
        }
    }

    /// Returns the value of `slot`. An unbound variable is first bound by a choice among its
    /// values.
    pub fn read_variable(&mut self, slot: SlotId) -> EvalResult {
        if let Some(word) = self.get_bound_value(slot) {
            return Ok(word);
        }
        if self.inference.is_active() {
            let unknown = self
                .get_variable_unknown(slot)
                .ok_or(Interrupt::Unknown(crate::domains::NO_UNKNOWN))?;
            return self.get_unknown_value(unknown);
        }
        if self.read_status(slot) == SYMBOLIC {
            return self.abort_with(self.create_symbolic_value_error(slot));
        }
        self.choose_bindings(self.code.slots[slot].binder, &[slot], false)?;
        self.read_variable(slot)
    }

    /// During inference, returns the unknown that represents `slot` if it is unbound.
    pub(crate) fn get_variable_unknown(&mut self, slot: SlotId) -> Option<UnknownId> {
        if self.read_status(slot) != UNBOUND {
            return None;
        }
        let existing = self
            .inference
            .variables
            .iter()
            .find(|&&(other, _)| other == slot)
            .map(|&(_, unknown)| unknown);
        existing.or_else(|| {
            let declared = &self.code.slots[slot];
            let unknown =
                self.inference.add_unknown(&declared.ty, declared.name.clone(), declared.span);
            self.inference.variables.push((slot, unknown));
            Some(unknown)
        })
    }

    /// During inference, equates `unknown` with the variable `slot`, as a pattern requires.
    pub(super) fn identify_variable(&mut self, slot: SlotId, unknown: UnknownId) -> EvalResult<()> {
        if self.read_status(slot) == SYMBOLIC {
            self.inference.get_unknown_mut(unknown).symbol = Some(self.code.slots[slot].symbol);
            return Ok(());
        }
        if self.read_status(slot) == UNBOUND
            && self.inference.variables.iter().all(|&(other, _)| other != slot)
        {
            self.inference.variables.push((slot, unknown));
            return Ok(());
        }
        let word = self.read_variable(slot)?;
        self.inference.narrow_to_values(unknown, vec![word])
    }

    /// During inference, applies the constraints of the variables that patterns have referenced.
    pub fn narrow_by_binders(&mut self) -> EvalResult<()> {
        let (mut applied, mut index) = (Vec::new(), 0);
        while let Some(&(slot, _)) = self.inference.variables.get(index) {
            let binder = self.code.slots[slot].binder;
            if !applied.contains(&binder) {
                applied.push(binder);
                self.apply_constraint(binder)?;
            }
            index += 1;
        }
        Ok(())
    }

    fn apply_constraint(&mut self, binder: usize) -> EvalResult<()> {
        self.code.binders[binder]
            .constraint
            .as_ref()
            .map_or(Ok(()), |constraint| constraint.run(self, &[]))
    }

    /// Runs `solve` on the constraint of `binder`, with unknowns for `slots`.
    fn with_constraint_problem<T>(
        &mut self,
        binder: usize,
        slots: &[SlotId],
        solve: impl FnOnce(&mut Self, ConstraintProblem<'_>) -> EvalResult<T>,
    ) -> EvalResult<T> {
        let outer_variables = std::mem::take(&mut self.inference.variables);
        let unknowns: Vec<_> =
            slots.iter().filter_map(|&slot| self.get_variable_unknown(slot)).collect();
        let result = solve(
            self,
            ConstraintProblem::new(&unknowns, &|interpreter| interpreter.apply_constraint(binder)),
        );
        self.inference.variables = outer_variables;
        result
    }

    pub(super) fn list_variable_values(&mut self, slot: SlotId) -> EvalResult<Option<Vec<Word>>> {
        if let Some(word) = self.get_bound_value(slot) {
            return Ok(Some(vec![word]));
        }
        let Some(unknown) = self.get_variable_unknown(slot) else { return Ok(None) };
        if self.inference.is_active() {
            self.apply_constraint(self.code.slots[slot].binder)?;
        }
        self.as_solver().list_candidates(unknown)
    }

    /// Binds the unbound `slots` to one row of values that the constraint of `binder` allows.
    fn choose_bindings(
        &mut self,
        binder: usize,
        slots: &[SlotId],
        applies_combinations: bool,
    ) -> EvalResult<()> {
        let rows = self.with_constraint_problem(binder, slots, |interpreter, problem| {
            interpreter
                .as_solver()
                .enumerate_assignments(&ConstraintProblem { applies_combinations, ..problem })
        })?;
        for (&slot, value) in slots.iter().zip(self.trail.choose_from(&rows)?) {
            value.as_known().into_iter().for_each(|word| self.bind_variable(slot, word));
        }
        self.check_bindings()
    }

    /// Enters the scope of `binder`. A constraint with `Combination` selects complete rows, so its
    /// variables are bound eagerly.
    pub fn enter_binder(&mut self, binder: usize) -> EvalResult<()> {
        self.leave_binder(binder);
        let declared = &self.code.binders[binder];
        let Some(constraint) = &declared.constraint else { return Ok(()) };
        if constraint.footprint.has_combinations {
            let constrained =
                declared.slots.iter().copied().filter(|&slot| self.code.slots[slot].is_constrained);
            self.choose_bindings(binder, &constrained.collect::<Vec<_>>(), true)?;
        }
        self.check_binder(binder)
    }

    pub fn leave_binder(&mut self, binder: usize) {
        for slot in self.code.binders[binder].slots.iter().map(|&slot| &self.code.slots[slot]) {
            self.store.write(slot.status, UNBOUND);
            self.store.write(slot.value, 0);
        }
    }

    /// Disables the step unless the variables that it bound satisfy their constraints.
    pub fn check_bindings(&mut self) -> EvalResult<()> {
        while let Some(binder) = self.unchecked_binders.pop() {
            self.check_binder(binder)?;
        }
        Ok(())
    }

    pub fn check_binder(&mut self, binder: usize) -> EvalResult<()> {
        let slots = self.code.binders[binder].slots.iter().copied();
        let unbound_slots: Vec<_> = slots
            .filter(|&slot| {
                self.code.slots[slot].is_constrained && self.read_status(slot) == UNBOUND
            })
            .collect();
        if unbound_slots.is_empty() {
            return self.apply_constraint(binder);
        }
        let is_possible =
            self.with_constraint_problem(binder, &unbound_slots, |interpreter, problem| {
                interpreter.as_solver().has_assignment(&problem)
            })?;
        if is_possible { Ok(()) } else { Err(Interrupt::Disabled) }
    }

    /// Unifies the variable `slot` with `value`, and returns their intersection.
    pub(super) fn unify_variable(
        &mut self,
        slot: SlotId,
        value: &PartialValue,
    ) -> EvalResult<Option<PartialValue>> {
        let declared = &self.code.slots[slot];
        let symbol = PartialValue::Symbol(declared.symbol);
        match (self.read_status(slot), value) {
            (UNBOUND, PartialValue::Known(word)) => self.bind_variable(slot, *word),
            (UNBOUND, PartialValue::Any)
                if matches!(declared.ty, Type::Handle(_)) && !declared.is_constrained =>
            {
                let handle = self.allocate_handle(&declared.ty, declared.span)?;
                self.bind_variable(slot, handle);
            }
            (UNBOUND, PartialValue::Any) if !declared.is_constrained => {
                self.store.write(declared.status, SYMBOLIC);
                self.effects.fresh.push(FreshValue::Symbol(declared.symbol));
                return Ok(Some(symbol));
            }
            (SYMBOLIC, _) if *value == PartialValue::Any || *value == symbol => {
                return Ok(Some(symbol));
            }
            (SYMBOLIC, _) => return self.abort_with(self.create_symbolic_value_error(slot)),
            _ => {}
        }
        Ok(value.intersect(
            &PartialValue::Known(self.read_variable(slot)?),
            self.pool,
            &declared.ty,
        ))
    }

    fn create_symbolic_value_error(&self, slot: SlotId) -> Diagnostic {
        let slot = &self.code.slots[slot];
        Diagnostic::error(slot.span, format!("the value of `{}` is needed, but is known only at test run time", slot.name))
            .with_hint("give the variable a finite domain with `where`, or let a model specify the system's output")
    }
}
