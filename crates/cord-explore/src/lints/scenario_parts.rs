//! Collects the tables of a machine, and the invocations that its author expects to happen.

use cord_model::Span;
use cord_model::ir::{
    Invocation, MachineId, Parallel, PatternKind, Phase, TableState, TypedBehavior,
    TypedBehaviorKind,
};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Project;

pub struct ScenarioParts<'p> {
    pub tables: Vec<&'p [TableState]>,
    /// Excludes the invocations of a specification that another scenario slices.
    pub invocation_spans: Vec<Span>,
    /// Alternatives that differ only in what the system does: `Get / 0 | Get / 1`, `Ok | Denied`.
    /// They list the possible responses, so it is enough that one of them happens.
    pub response_groups: Vec<Vec<Span>>,
}

/// The kinds of part that a behavior contains, including the machines that it invokes.
#[derive(Clone, Copy, Default)]
struct Contents {
    has_scenario: bool,
    /// A model program, a table or an import.
    has_model: bool,
}

struct Collector<'p> {
    project: Project<'p>,
    parts: ScenarioParts<'p>,
    /// Each visited machine, and whether it was sliced.
    visited: FxHashSet<(MachineId, bool)>,
    contents: FxHashMap<*const TypedBehavior, Contents>,
}

impl<'p> ScenarioParts<'p> {
    pub fn collect(project: Project<'p>, machine: MachineId) -> Self {
        let parts =
            Self { tables: Vec::new(), invocation_spans: Vec::new(), response_groups: Vec::new() };
        let (visited, contents) = Default::default();
        let mut collector = Collector { project, parts, visited, contents };
        collector.visit_machine(machine, false);
        collector.parts
    }
}

impl<'p> Collector<'p> {
    fn visit_machine(&mut self, id: MachineId, is_sliced: bool) {
        if let Some(body) = &self.project.program.machines[id].body
            && self.visited.insert((id, is_sliced))
        {
            self.visit_behavior(body, is_sliced);
        }
    }

    fn visit_behavior(&mut self, behavior: &'p TypedBehavior, is_sliced: bool) {
        cord_eval::with_stack(|| match &behavior.kind {
            TypedBehaviorKind::Action(invocation) => {
                self.parts.invocation_spans.extend((!is_sliced).then_some(invocation.span));
            }
            TypedBehaviorKind::Table(states) => self.parts.tables.push(states),
            TypedBehaviorKind::Machine(id, _) => self.visit_machine(*id, is_sliced),
            TypedBehaviorKind::Parallel(Parallel::Synchronized | Parallel::Shared, left, right) => {
                for (operand, other) in [(left, right), (right, left)] {
                    let is_sliced = is_sliced || self.may_slice(other, operand);
                    self.visit_behavior(operand, is_sliced);
                }
            }
            kind => {
                if let TypedBehaviorKind::Union(options) = kind {
                    self.add_response_groups(options);
                }
                // A construct uses only as much of these machines as it needs.
                if let TypedBehaviorKind::Construct { switches, .. } = kind {
                    let machines = [switches.shoot(), switches.completer()];
                    machines.into_iter().flatten().for_each(|id| self.visit_machine(id, true));
                }
                for operand in list_operands(behavior) {
                    self.visit_behavior(operand, is_sliced);
                }
            }
        })
    }

    /// Whether `scenario` may be intended to slice `operand`. If both are scenarios, the
    /// specification is the one with a model, or else the one that is invoked by name. In a tie,
    /// either may slice the other.
    fn may_slice(&mut self, scenario: &'p TypedBehavior, operand: &'p TypedBehavior) -> bool {
        let (slicer, sliced) = (self.get_contents(scenario), self.get_contents(operand));
        let is_named =
            |behavior: &TypedBehavior| matches!(behavior.kind, TypedBehaviorKind::Machine(..));
        let slicer_rank = (slicer.has_model, is_named(scenario));
        slicer.has_scenario && slicer_rank <= (sliced.has_model, is_named(operand))
    }

    fn get_contents(&mut self, behavior: &'p TypedBehavior) -> Contents {
        if let Some(&contents) = self.contents.get(&std::ptr::from_ref(behavior)) {
            return contents;
        }
        let contents = cord_eval::with_stack(|| match &behavior.kind {
            TypedBehaviorKind::Action(_)
            | TypedBehaviorKind::AnyStep
            | TypedBehaviorKind::Except(_) => Contents { has_scenario: true, has_model: false },
            TypedBehaviorKind::Table(_)
            | TypedBehaviorKind::Import { .. }
            | TypedBehaviorKind::ModelProgram { .. } => {
                Contents { has_scenario: false, has_model: true }
            }
            TypedBehaviorKind::Machine(id, _) => {
                let body = self.project.program.machines[*id].body.as_ref();
                body.map(|body| self.get_contents(body)).unwrap_or_default()
            }
            _ => list_operands(behavior).into_iter().fold(
                Contents::default(),
                |combined, operand| {
                    let contents = self.get_contents(operand);
                    Contents {
                        has_scenario: combined.has_scenario || contents.has_scenario,
                        has_model: combined.has_model || contents.has_model,
                    }
                },
            ),
        });
        self.contents.insert(behavior, contents);
        contents
    }

    fn add_response_groups(&mut self, options: &[TypedBehavior]) {
        let invocations = options.iter().filter_map(|option| match &option.kind {
            TypedBehaviorKind::Action(invocation) => Some(invocation),
            TypedBehaviorKind::Sequence(parts) => match &parts.first()?.kind {
                TypedBehaviorKind::Action(invocation) => Some(invocation),
                _ => None,
            },
            _ => None,
        });
        let groups = invocations.into_group_map_by(|invocation| self.format_input(invocation));
        // The steps after an unreachable alternative are untested, and get their own warning.
        let groups = groups.into_values().filter(|group| group.len() > 1);
        let groups =
            groups.map(|group| group.iter().map(|invocation| invocation.span).collect_vec());
        self.parts.response_groups.extend(groups.collect_vec());
    }

    /// Formats the input of `invocation` from its source text. Returns `None` for an event or a
    /// return.
    fn format_input(&self, invocation: &Invocation) -> Option<String> {
        let action = &self.project.program.actions[invocation.action.0 as usize];
        if !action.kind.is_controllable() || invocation.phase == Phase::Return {
            return None;
        }
        let patterns = action.parameters.iter().zip(&invocation.patterns);
        let mut arguments =
            patterns.filter(|(parameter, _)| parameter.mode.is_input()).map(|(_, pattern)| {
                match pattern.kind {
                    PatternKind::Any => "_",
                    _ => &self.project.sources[pattern.span.file].text()[pattern.span.range()],
                }
            });
        Some(format!("{}({})", invocation.action.0, arguments.join(",")))
    }
}

fn list_operands(behavior: &TypedBehavior) -> Vec<&TypedBehavior> {
    match &behavior.kind {
        TypedBehaviorKind::Sequence(operands) | TypedBehaviorKind::Union(operands) => {
            operands.iter().collect()
        }
        TypedBehaviorKind::Permutation(left, right)
        | TypedBehaviorKind::Parallel(_, left, right) => {
            vec![left, right]
        }
        TypedBehaviorKind::Repeat { body, .. }
        | TypedBehaviorKind::Let { body, .. }
        | TypedBehaviorKind::Bind(_, body)
        | TypedBehaviorKind::Preconstraint(_, body)
        | TypedBehaviorKind::Postconstraint(body, _)
        | TypedBehaviorKind::Hide { body, .. }
        | TypedBehaviorKind::Construct { body, .. } => vec![body],
        TypedBehaviorKind::Action(_)
        | TypedBehaviorKind::AnyStep
        | TypedBehaviorKind::AnySequence
        | TypedBehaviorKind::Except(_)
        | TypedBehaviorKind::Machine(..)
        | TypedBehaviorKind::Table(_)
        | TypedBehaviorKind::ModelProgram { .. }
        | TypedBehaviorKind::Import { .. } => Vec::new(),
    }
}
