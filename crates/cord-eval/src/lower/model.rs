//! Lowers model programs.

use std::sync::Arc;

use cord_model::Span;
use cord_model::ir::{self, Expression, ModelId, Parallel, Phase, StateVariableId};
use indexmap::IndexMap;
use itertools::Itertools;

use super::outputs::find_final_outputs;
use super::{LoweredBehavior, Lowering};
use crate::control::{CompiledModelId, ContextId, DONE, Signature, Term};
use crate::machine::{CompiledModel, CompiledRule};

impl Lowering<'_> {
    /// Lowers a model program. Its `models` synchronize on the actions that they share.
    pub(super) fn lower_model_program(
        &mut self,
        context: &Arc<ir::Context>,
        models: &[(ModelId, Vec<ir::Rule>)],
        span: Span,
    ) -> LoweredBehavior {
        let context = self.intern_context(context);
        self.machine.handle_bounds.extend(self.ir_contexts[context].bounds.iter().cloned());
        let models: Vec<_> =
            models.iter().map(|(id, rules)| self.lower_model(*id, context, rules)).collect();
        let composed = models
            .into_iter()
            .reduce(|left, right| self.compose_parallel(Parallel::Shared, left, right, span));
        composed.unwrap_or(LoweredBehavior { term: DONE, signature: Signature::default() })
    }

    fn lower_model(
        &mut self,
        id: ModelId,
        context: ContextId,
        rules: &[ir::Rule],
    ) -> LoweredBehavior {
        self.compiler.state_reference_count += 1;
        let existing_index =
            self.machine.models.iter().position(|model| model.id == id && model.context == context);
        let index =
            existing_index.map_or_else(|| self.compile_model(id, context, rules), CompiledModelId);
        LoweredBehavior {
            term: self.intern_term(Term::Model(index)),
            signature: self.build_signature(self.machine.control.models[index].iter().copied()),
        }
    }

    fn compile_model(
        &mut self,
        id: ModelId,
        context: ContextId,
        rules: &[ir::Rule],
    ) -> CompiledModelId {
        let program = self.program;
        for variable in program.state.iter().positions(|variable| variable.model == id) {
            self.compiler.allocate_state_variable(StateVariableId(variable));
        }
        let mut rules_by_action: IndexMap<_, Vec<_>> = IndexMap::new();
        for rule in rules {
            let routine = self.compiler.compile_routine(&rule.body);
            let action = &program.actions[rule.action.0 as usize];
            let compiled = CompiledRule {
                final_outputs: find_final_outputs(action, &rule.body, &routine),
                has_fired: false.into(),
                routine,
                span: rule.span,
                source: self.encode_source_line(rule.span),
            };
            self.record_rule_domains(&rule.body);
            rules_by_action.entry(rule.action).or_default().push((rule.phase, Arc::new(compiled)));
        }
        let mut compile_all = |expressions: &[Expression]| {
            expressions
                .iter()
                .map(|expression| self.compiler.compile_standalone_expression(expression))
                .collect()
        };
        let declared = &program.models[id];
        let (accepting, invariants, filters) = (
            compile_all(&declared.accepting),
            compile_all(&declared.invariants),
            compile_all(&declared.filters),
        );
        let probes = declared
            .probes
            .iter()
            .map(|(name, probe)| (name.clone(), self.compiler.compile_standalone_expression(probe)))
            .collect();
        self.machine.control.models.push(rules_by_action.keys().copied().collect());
        let rules = rules_by_action
            .into_iter()
            .map(|(action, rules)| (action, list_rule_alternatives(&rules)))
            .collect();
        self.machine.models.push(CompiledModel {
            id,
            context,
            rules,
            accepting,
            invariants,
            filters,
            probes,
        });
        CompiledModelId(self.machine.models.len() - 1)
    }
}

/// Lists the alternatives of an action: each whole-action rule, and each pair of a call rule and a
/// return rule. A phase without a rule is unconstrained.
fn list_rule_alternatives(rules: &[(Phase, Arc<CompiledRule>)]) -> Vec<Vec<Arc<CompiledRule>>> {
    let iter_phase_rules = |expected_phase| {
        rules
            .iter()
            .filter(move |(phase, _)| *phase == expected_phase)
            .map(|(_, rule)| rule.clone())
    };
    let phases = [Phase::Call, Phase::Return]
        .map(iter_phase_rules)
        .into_iter()
        .filter(|phase_rules| phase_rules.clone().next().is_some());
    let split_rules = phases.multi_cartesian_product().filter(|pair| !pair.is_empty());
    iter_phase_rules(Phase::Whole).map(|rule| vec![rule]).chain(split_rules).collect()
}
