//! Translates the `Combination` statements that inference executed to goals for a covering array.

use std::ops::ControlFlow;

use cord_model::Diagnostic;
use cord_model::covering::{Factor, Goals, Interaction};
use indexmap::IndexSet;
use itertools::Itertools;

use super::domain::compute_product;
use super::enumeration::Column;
use super::{ConstraintProblem, DomainInference, DomainSolver, NO_UNKNOWN, UnknownId};
use crate::interpreter::EvalResult;
use crate::values::{PartialValue, Word};

/// Selects a small set of argument lists that covers the combinations which a script requires.
pub trait CombinationSolver: Send + Sync {
    /// Returns rows of value indexes that meet `goals`. `is_allowed` is exact
    /// for a full row; for a partial row, `false` means that no completion is legal.
    fn select_rows(
        &self,
        goals: &Goals,
        is_allowed: &mut dyn FnMut(&[Option<u32>]) -> bool,
    ) -> Result<Vec<Vec<u32>>, Diagnostic>;
}

/// One execution of a `Combination` statement during inference.
#[derive(Clone)]
pub struct CombinationGoal {
    /// The unique id of the statement.
    pub statement_id: usize,
    pub kind: GoalKind,
    /// The value of each argument, or the unknown that it depends on.
    pub values: Vec<Result<Word, UnknownId>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GoalKind {
    Interaction(usize),
    Seeded,
    Isolated,
    Expand,
    Unexpanded,
    Limit,
}

/// The unknowns of a covering problem, each with its values.
type CoveringVariables = [(UnknownId, Vec<Word>)];

impl DomainInference<'_> {
    pub(super) fn has_goals(&self) -> bool {
        self.goals.iter().any(|goal| goal.kind != GoalKind::Expand)
    }

    /// Returns the index in `variables` of the unknown `id`, or of the unknown that it is a field
    /// of.
    fn find_variable_index(&self, id: UnknownId, variables: &CoveringVariables) -> Option<usize> {
        let start_id = (id != NO_UNKNOWN && id.index() < self.unknowns.len()).then_some(id);
        let mut ancestors = std::iter::successors(start_id, |&id| self.get_unknown(id).parent);
        ancestors.find_map(|id| variables.iter().position(|&(variable, _)| variable == id))
    }
}

impl DomainSolver<'_, '_> {
    pub(super) fn select_covering_rows(
        &mut self,
        problem: &ConstraintProblem<'_>,
        columns: Vec<Column>,
        combination_solver: &dyn CombinationSolver,
    ) -> EvalResult<Vec<Vec<PartialValue>>> {
        let goal_statements = self.interpreter.inference.goals.clone();
        let variables = self.compute_independent_domains(problem, columns)?;
        let goals = self.build_goals(problem, &goal_statements, &variables)?;
        let mut interrupt = None;
        let rows = combination_solver.select_rows(&goals, &mut |row| {
            self.assign_row(&variables, row.iter().copied());
            let is_allowed = if row.contains(&None) {
                self.infer_domains(problem.guards)
            } else {
                self.is_row_allowed(problem)
            };
            is_allowed.inspect_err(|&cause| interrupt = Some(cause)).unwrap_or(false)
        });
        interrupt.map_or(Ok(()), Err)?;
        let rows = rows.or_else(|error| {
            self.interpreter.abort_with(
                error.with_span(self.interpreter.inference.get_unknown(variables[0].0).span),
            )
        })?;
        let decode_row = |row: Vec<u32>| {
            self.assign_row(&variables, row.into_iter().map(Some));
            self.get_current_row(problem)
        };
        let rows = rows.into_iter().map(decode_row).collect();
        self.assign_row(&variables, std::iter::repeat(None));
        Ok(rows)
    }

    fn assign_row(
        &mut self,
        variables: &CoveringVariables,
        row: impl Iterator<Item = Option<u32>>,
    ) {
        for ((id, values), index) in variables.iter().zip(row) {
            self.interpreter.inference.assign_value(*id, index.map(|index| values[index as usize]));
        }
    }

    /// Returns a fixed domain for each of `columns`. A domain that is finite only after other
    /// unknowns are assigned becomes the union over those assignments.
    fn compute_independent_domains(
        &mut self,
        problem: &ConstraintProblem<'_>,
        columns: Vec<Column>,
    ) -> EvalResult<Vec<(UnknownId, Vec<Word>)>> {
        let mut seen: Vec<IndexSet<Word>> = vec![IndexSet::new(); columns.len()];
        if columns.iter().any(|(_, values)| values.is_none()) {
            let mut visit = |solver: &mut DomainSolver<'_, '_>| {
                seen.iter_mut().zip(&columns).for_each(|(seen, &(id, _))| {
                    seen.extend(solver.interpreter.inference.get_partial_value(id).as_known())
                });
                Ok(ControlFlow::Continue(()))
            };
            _ = self.search_assignments(problem, &columns, &mut 0, &mut visit)?;
        }
        let resolve_domain = |((id, values), seen): (Column, IndexSet<Word>)| {
            (id, values.unwrap_or_else(|| seen.into_iter().collect()))
        };
        Ok(columns.into_iter().zip(seen).map(resolve_domain).collect())
    }

    fn build_goals(
        &mut self,
        problem: &ConstraintProblem<'_>,
        goal_statements: &[CombinationGoal],
        variables: &CoveringVariables,
    ) -> EvalResult<Goals> {
        let sizes = variables.iter().map(|(_, values)| values.len() as u32).collect();
        let mut goals =
            Goals { sizes, limit: self.interpreter.code.expansion.limit, ..Goals::default() };
        let (mut expanded, mut unexpanded) = (Vec::new(), Vec::new());
        for (position, goal) in goal_statements.iter().enumerate() {
            let occurrence = goal_statements[..position]
                .iter()
                .filter(|other| other.statement_id == goal.statement_id)
                .count();
            let mut build_factors = |is_condition| {
                let build_argument_factor = |argument| {
                    self.tabulate_factor(
                        problem,
                        variables,
                        (goal.statement_id, occurrence, argument),
                        is_condition,
                    )
                };
                (0..goal.values.len()).map(build_argument_factor).collect::<EvalResult<Vec<_>>>()
            };
            match goal.kind {
                GoalKind::Interaction(strength) => {
                    add_interaction(&mut goals, strength, build_factors(false)?)
                }
                GoalKind::Seeded => goals.seeded.push(build_factors(true)?),
                GoalKind::Isolated => goals.isolated.push(build_factors(true)?),
                GoalKind::Expand => expanded.extend(build_factors(false)?),
                GoalKind::Unexpanded => unexpanded
                    .extend(build_factors(false)?.into_iter().flat_map(|factor| factor.variables)),
                GoalKind::Limit => {
                    goals.limit = goal.values[0]
                        .map_or(goals.limit, |rows| Some((rows as i64).max(0) as usize))
                }
            }
        }
        if goals.interactions.is_empty()
            && (self.interpreter.code.expansion.is_pairwise || !unexpanded.is_empty())
        {
            let create_identity_factor = |variable: usize| Factor {
                variables: vec![variable],
                classes: (0..goals.sizes[variable]).collect(),
            };
            let mut factors: Vec<_> = (0..variables.len())
                .filter(|variable| !unexpanded.contains(variable))
                .map(create_identity_factor)
                .collect();
            factors.push(Factor { variables: Vec::new(), classes: vec![0] });
            add_interaction(
                &mut goals,
                if self.interpreter.code.expansion.is_pairwise { 2 } else { factors.len() },
                factors,
            );
        }
        if !goals.interactions.is_empty() && !expanded.is_empty() {
            add_interaction(&mut goals, 1, expanded);
        }
        Ok(goals)
    }

    /// Evaluates one argument of a statement for all values of the variables that it depends on.
    fn tabulate_factor(
        &mut self,
        problem: &ConstraintProblem<'_>,
        variables: &CoveringVariables,
        argument_key: (usize, usize, usize),
        is_condition: bool,
    ) -> EvalResult<Factor> {
        let (statement_id, occurrence, argument) = argument_key;
        let mut dependencies: Vec<usize> = Vec::new();
        'restart: loop {
            let Some(rows) = compute_product(
                dependencies.iter().map(|&variable| variables[variable].1.clone()).collect(),
            ) else {
                return self.report_combination_limit(problem);
            };
            let mut values = Vec::new();
            for row in rows {
                dependencies.iter().zip(&row).for_each(|(&variable, &word)| {
                    self.interpreter.inference.assign_value(variables[variable].0, Some(word))
                });
                let result = self.infer_domains(problem.guards);
                dependencies.iter().for_each(|&variable| {
                    self.interpreter.inference.assign_value(variables[variable].0, None)
                });
                result?;
                let goal = self
                    .interpreter
                    .inference
                    .goals
                    .iter()
                    .filter(|goal| goal.statement_id == statement_id)
                    .nth(occurrence);
                let value = goal.map(|goal| goal.values[argument]);
                let missing = value
                    .and_then(Result::err)
                    .and_then(|id| self.interpreter.inference.find_variable_index(id, variables));
                if let Some(variable) = missing.filter(|variable| !dependencies.contains(variable))
                {
                    dependencies.push(variable);
                    continue 'restart;
                }
                values.push(value.and_then(Result::ok));
            }
            let classes: IndexSet<Word> = values.iter().flatten().copied().unique().collect();
            let get_class = |word: Word| {
                if is_condition {
                    word as u32
                } else {
                    classes.get_index_of(&word).unwrap_or(0) as u32
                }
            };
            return Ok(Factor {
                variables: dependencies,
                classes: values.into_iter().map(|value| value.map_or(0, get_class)).collect(),
            });
        }
    }
}

fn add_interaction(goals: &mut Goals, strength: usize, factors: Vec<Factor>) {
    let intern_factor = |factor: Factor| {
        goals.factors.iter().position(|existing| *existing == factor).unwrap_or_else(|| {
            goals.factors.push(factor);
            goals.factors.len() - 1
        })
    };
    let factors: Vec<_> = factors.into_iter().map(intern_factor).unique().collect();
    goals.interactions.push(Interaction { strength: strength.min(factors.len()), factors });
}
