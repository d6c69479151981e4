//! A SAT encoding of the mutants that no test detects and no blocking clause excludes.
//!
//! There is one variable per transition. A mutant survives a test if it shares a complete trace for
//! that test with the specification: some configuration is reached at the end, and a configuration
//! is reached only through a kept transition from a reached configuration. Tests with a common
//! prefix share its variables.

use std::cell::Cell;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::blocking_clause::TransitionSet;
use super::budget::{Budget, BudgetExhausted};
use super::domain::FaultDomain;
use super::product::{Product, ROOT, Symbol, TimedNode};
use super::test::SeparatingTest;

pub struct SurvivorSolver<'a> {
    product: &'a Product,
    solver: Solver<WorkMeter>,
    true_literal: Lit,
    /// For each transition, the literal that is true if the mutant keeps it.
    kept: Vec<Lit>,
    /// For each transition set, the literal that is true if the mutant keeps one of its
    /// transitions.
    set_literals: FxHashMap<TransitionSet, Lit>,
    /// For each test prefix, its configurations, each with the literal that is true if it is
    /// reached.
    layers: Vec<Vec<(TimedNode, Lit)>>,
    children: FxHashMap<(usize, Symbol), usize>,
    /// The activation literal of each test, keyed by its steps.
    activation_literals: FxHashMap<Vec<Symbol>, Lit>,
}

impl<'a> SurvivorSolver<'a> {
    /// No mutant keeps a transition that is marked in `is_absent`.
    pub fn new(product: &'a Product, domain: &FaultDomain, is_absent: &[bool]) -> Self {
        let mut solver = Solver::new(SolverOpts::default(), WorkMeter::default());
        let true_literal = Lit::new(solver.new_var_default(), true);
        let mut encoding = Self {
            product,
            solver,
            true_literal,
            kept: Vec::new(),
            set_literals: FxHashMap::default(),
            layers: vec![vec![(ROOT, true_literal)]],
            children: FxHashMap::default(),
            activation_literals: FxHashMap::default(),
        };
        encoding.add_clause([true_literal]);
        for cell in domain.machine.iter_cell_ranges() {
            // Prefer to keep transitions: a test that detects a mutant also detects all its
            // submachines.
            let kept =
                cell.clone().map(|transition| match (cell.len(), is_absent[transition as usize]) {
                    (1, _) => true_literal,
                    (_, true) => !true_literal,
                    (_, false) => encoding.add_variable(true),
                });
            let kept = kept.collect_vec();
            encoding.kept.extend(&kept);
            encoding.add_clause(kept);
        }
        if let Some(max_faults) = domain.max_faults {
            encoding.limit_faults(domain, max_faults);
        }
        encoding
    }

    /// Encodes the bound `max_faults` as a sequential counter (Sinz, 2005).
    fn limit_faults(&mut self, domain: &FaultDomain, max_faults: usize) {
        let faults = domain.is_fault.iter().positions(|&is_fault| is_fault);
        let faults = faults.filter(|&fault| self.kept[fault] != !self.true_literal).collect_vec();
        if max_faults >= faults.len() {
            return;
        }
        // `at_least[count]` is true if at least `count` of the faults so far are kept.
        let mut at_least = vec![!self.true_literal; max_faults + 1];
        at_least[0] = self.true_literal;
        for fault in faults {
            let is_faulty = self.kept[fault];
            self.add_clause([!is_faulty, !at_least[max_faults]]);
            for count in (1..=max_faults).rev() {
                let counter_bit = self.add_variable(false);
                self.add_clause([!at_least[count], counter_bit]);
                self.add_clause([!at_least[count - 1], !is_faulty, counter_bit]);
                at_least[count] = counter_bit;
            }
        }
    }

    fn add_variable(&mut self, preferred: bool) -> Lit {
        Lit::new(self.solver.new_var(lbool::new(preferred), true), true)
    }

    fn add_clause(&mut self, clause: impl IntoIterator<Item = Lit>) {
        self.solver.add_clause_reuse(&mut clause.into_iter().collect());
    }

    /// Excludes the mutants that satisfy all of `transition_sets`.
    pub fn add_blocking_clause(&mut self, transition_sets: Vec<TransitionSet>) {
        let mut clause = Vec::new();
        for transition_set in transition_sets {
            if !self.set_literals.contains_key(&transition_set) {
                let set_literal = self.encode_or(
                    transition_set.iter().map(|&index| self.kept[index as usize]).collect(),
                );
                self.set_literals.insert(transition_set.clone(), set_literal);
            }
            clause.push(!self.set_literals[&transition_set]);
        }
        self.add_clause(clause);
    }

    /// Encodes `test` and returns its activation literal: while it is true, the mutant must survive
    /// `test`.
    fn encode_test(
        &mut self,
        test: &SeparatingTest,
        budget: &mut Budget,
    ) -> Result<Lit, BudgetExhausted> {
        if let Some(&activation) = self.activation_literals.get(&test.steps) {
            return Ok(activation);
        }
        let (activation, mut layer) = (self.add_variable(false), 0);
        for &symbol in &test.steps {
            layer = self.encode_step(layer, symbol, budget)?;
        }
        let final_literals = self.layers[layer].iter().map(|&(_, reached)| reached).collect_vec();
        self.add_clause(final_literals.into_iter().chain([!activation]));
        self.activation_literals.insert(test.steps.clone(), activation);
        Ok(activation)
    }

    fn encode_step(
        &mut self,
        layer: usize,
        symbol: Symbol,
        budget: &mut Budget,
    ) -> Result<usize, BudgetExhausted> {
        if let Some(&child) = self.children.get(&(layer, symbol)) {
            return Ok(child);
        }
        let mut edges = Vec::new();
        for &(configuration, reached) in &self.layers[layer] {
            for (transition, successor) in self.product.iter_successors(configuration, symbol) {
                edges.push((
                    successor,
                    reached,
                    transition.map_or(self.true_literal, |index| self.kept[index as usize]),
                ));
            }
        }
        budget.consume_steps(4 * edges.len())?;
        edges.retain(|edge| edge.2 != !self.true_literal);
        budget.consume_steps(400 * (edges.len() + 1))?;
        edges.sort_unstable();
        let mut next_layer = Vec::new();
        for edges in edges.chunk_by(|first, second| first.0 == second.0) {
            let literals = edges.chunk_by(|first, second| first.1 == second.1).map(|edges| {
                let kept = self.encode_or(edges.iter().map(|edge| edge.2).collect());
                !self.encode_or(vec![!edges[0].1, !kept])
            });
            let literals = literals.collect();
            next_layer.push((edges[0].0, self.encode_or(literals)));
        }
        self.layers.push(next_layer);
        self.children.insert((layer, symbol), self.layers.len() - 1);
        Ok(self.layers.len() - 1)
    }

    /// Returns a literal equivalent to the disjunction of `literals`. The solver never branches on
    /// it, as its value follows from the transition variables.
    fn encode_or(&mut self, mut literals: Vec<Lit>) -> Lit {
        literals.retain(|&literal| literal != !self.true_literal);
        literals.dedup();
        match literals[..] {
            [] => !self.true_literal,
            [single] => single,
            _ if literals.contains(&self.true_literal) => self.true_literal,
            _ => {
                let disjunction = Lit::new(self.solver.new_var(lbool::UNDEF, false), true);
                literals.iter().for_each(|&literal| self.add_clause([!literal, disjunction]));
                self.add_clause(literals.into_iter().chain([!disjunction]));
                disjunction
            }
        }
    }

    /// Permanently enables or disables `test`, which [`Self::find_mutant`] must already have
    /// encoded.
    pub fn set_activation_permanently(&mut self, test: &SeparatingTest, is_enabled: bool) {
        let activation = self.activation_literals[&test.steps];
        self.add_clause([if is_enabled { activation } else { !activation }]);
    }

    /// Returns a mutant that survives `tests` and the permanently enabled tests: for each
    /// transition, whether it is kept.
    pub fn find_mutant(
        &mut self,
        tests: &[SeparatingTest],
        budget: &mut Budget,
    ) -> Result<Option<Vec<bool>>, BudgetExhausted> {
        let activation_literals: Vec<Lit> =
            tests.iter().map(|test| self.encode_test(test, budget)).try_collect()?;
        let size = u64::from(self.solver.num_vars()) + self.solver.num_clauses();
        *self.solver.cb_mut() = WorkMeter {
            steps_used: Cell::new(0),
            step_limit: budget.remaining(),
            steps_per_conflict: 2_000 + size,
        };
        let result = self.solver.solve_limited(&activation_literals);
        budget.consume_steps((self.solver.cb().steps_used.get() + 8 * size) as usize)?;
        if result == lbool::UNDEF {
            return Err(BudgetExhausted);
        }
        let mutant = self.kept.iter().map(|&kept| self.solver.value_lit(kept) == lbool::TRUE);
        Ok((result == lbool::TRUE).then(|| mutant.collect()))
    }
}

/// Estimates the solver's work from its decisions and conflicts, and stops it at `step_limit`.
#[derive(Default)]
struct WorkMeter {
    steps_used: Cell<u64>,
    step_limit: u64,
    steps_per_conflict: u64,
}

impl Callbacks for WorkMeter {
    fn on_new_clause(&mut self, _: &[Lit], _: ClauseKind) {
        *self.steps_used.get_mut() += self.steps_per_conflict;
    }

    fn stop(&self) -> bool {
        self.steps_used.set(self.steps_used.get() + 40);
        self.steps_used.get() > self.step_limit
    }
}
