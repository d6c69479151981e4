//! Fault domains. Each is represented by a mutation machine, whose mutants are the submachines that
//! keep at least one transition of every cell.

use cord_model::{ActionKind, Diagnostic, LabelId, format_count};
use itertools::Itertools;
use num_bigint::BigUint;

use super::alphabet::{Alphabet, build_mixed_time_error};
use super::machine::{FsmTransition, NEVER, SILENT, TimedFsm};
use super::options::{FaultKind, Faults};

/// The maximum number of transitions in a mutation machine that is built from switches.
pub const MAX_MUTATION_TRANSITIONS: usize = 1_000_000;

pub struct FaultDomain {
    pub machine: TimedFsm,
    /// For each transition, whether the specification lacks it. States are matched by name.
    pub is_fault: Vec<bool>,
    /// The maximum number of faults in one mutant.
    pub max_faults: Option<usize>,
    /// A phrase that completes "every system that …".
    pub description: String,
}

impl FaultDomain {
    pub fn new(
        alphabet: &mut Alphabet,
        specification: &TimedFsm,
        faults: &Faults,
    ) -> Result<Self, Diagnostic> {
        let (machine, max_faults, description) = match faults {
            Faults::Machine(name, graph) => {
                let machine =
                    alphabet.convert_machine(graph, &format!("the mutation machine `{name}`"))?;
                (machine, None, format!("is a submachine of `{name}`"))
            }
            &Faults::MaxStates(states) => {
                let timed =
                    if specification.collect_delays().is_empty() { "" } else { " and timeouts" };
                let description = format!(
                    "has at most {} and only outputs{timed} that occur in the specification",
                    format_count(states, "state")
                );
                (build_chaos_machine(alphabet, specification, states)?, None, description)
            }
            Faults::Kinds { kinds, states, delay, max_faults } => {
                let machine = build_mutation_machine(
                    alphabet,
                    specification,
                    kinds,
                    states.as_deref(),
                    *delay,
                )?;
                (
                    machine,
                    *max_faults,
                    describe_fault_kinds(kinds, states.as_deref(), *delay, *max_faults),
                )
            }
        };
        let state_indexes: rustc_hash::FxHashMap<_, _> =
            specification.names.iter().zip(0..).collect();
        // States of a slice may share a name, so indexes are used where both machines agree on
        // them.
        let to_specification_state = |state: u32| match machine.names.get(state as usize) {
            Some(_) if matches!(faults, Faults::Kinds { .. }) => Some(state),
            Some(name) => state_indexes.get(name).copied(),
            None => Some(specification.reset_state()),
        };
        let cells = (0..=machine.reset_state()).cartesian_product(0..machine.column_count);
        let is_fault = cells.flat_map(|(state, column)| {
            machine.get_cell(state, column).iter().map(move |&transition| {
                to_specification_state(state)
                    .zip(to_specification_state(transition.target))
                    .is_none_or(|(state, target)| {
                        specification
                            .get_cell(state, column)
                            .binary_search(&FsmTransition { target, ..transition })
                            .is_err()
                    })
            })
        });
        Ok(Self { is_fault: is_fault.collect(), machine, max_faults, description })
    }

    /// Formats the number of mutants: exactly up to 15 digits, otherwise in scientific notation.
    pub fn format_size(&self) -> String {
        let count_nonempty_subsets = |count: usize| (BigUint::from(1u8) << count) - 1u8;
        let cells = self.machine.iter_cell_ranges().filter(|cell| cell.len() > 1).collect_vec();
        let fault_count = self.is_fault.iter().filter(|&&is_fault| is_fault).count();
        let size: BigUint = match self.max_faults.filter(|&limit| limit < fault_count) {
            None => cells.iter().map(|cell| count_nonempty_subsets(cell.len())).product(),
            Some(limit) => {
                // The number of partial mutants, indexed by their number of faults.
                let mut counts = vec![BigUint::ZERO; limit + 1];
                counts[0] += 1u8;
                for cell in cells {
                    let empty_cell_count = counts.clone();
                    for transition in cell {
                        let step = usize::from(self.is_fault[transition as usize]);
                        for count in (step..=limit).rev() {
                            counts[count] = &counts[count] + &counts[count - step];
                        }
                    }
                    counts
                        .iter_mut()
                        .zip(empty_cell_count)
                        .for_each(|(count, empty_cell_count)| *count -= empty_cell_count);
                }
                counts.into_iter().sum()
            }
        };
        let digits = size.to_string();
        match digits.len() {
            ..=15 => digits,
            length => format!("about {}.{}e{}", &digits[..1], &digits[1..2], length - 1),
        }
    }
}

fn describe_fault_kinds(
    kinds: &[FaultKind],
    states: Option<&[String]>,
    delay: u64,
    max_faults: Option<usize>,
) -> String {
    let kinds = kinds.iter().sorted().dedup().map(|kind| match kind {
        FaultKind::Output => "wrong outputs from among the specification's own".into(),
        FaultKind::Target => "wrong targets".into(),
        FaultKind::Early => format!("timeouts early by {delay}"),
        FaultKind::Late => format!("timeouts late by {delay}"),
        FaultKind::Lost => "lost timeouts".into(),
        FaultKind::Spurious => "spurious timeouts".into(),
    });
    let mut text = format!("differs from the specification only by {}", kinds.format(" or "));
    if let Some(states) = states {
        text += &format!(", in `{}`", states.join("`, `"));
    }
    if let Some(limit) = max_faults {
        text += &format!(", with at most {} at once", format_count(limit, "fault"));
    }
    text
}

/// Returns, for each column, the specification's outputs in all columns with the same output types.
fn collect_outputs_by_column(alphabet: &Alphabet, specification: &TimedFsm) -> Vec<Vec<u32>> {
    let signature = |column: usize| {
        let action = alphabet.graph.action(*alphabet.inputs.get(column)?);
        Some((&action.result, action.outputs().map(|parameter| &parameter.ty).collect_vec()))
    };
    let outputs = |columns: Vec<usize>| {
        let cells = (0..specification.reset_state()).cartesian_product(columns);
        let transitions = cells.flat_map(|(state, column)| specification.get_cell(state, column));
        transitions.map(|transition| transition.output).unique().sorted().collect_vec()
    };
    let groups = (0..specification.column_count).into_group_map_by(|&column| signature(column));
    let groups: rustc_hash::FxHashMap<_, _> =
        groups.into_iter().map(|(signature, columns)| (signature, outputs(columns))).collect();
    (0..specification.column_count).map(|column| groups[&signature(column)].clone()).collect()
}

/// Builds the mutation machine with `state_count` states and every possible transition between
/// them.
fn build_chaos_machine(
    alphabet: &Alphabet,
    specification: &TimedFsm,
    state_count: usize,
) -> Result<TimedFsm, Diagnostic> {
    if state_count == 0 {
        return Err(Diagnostic::new("`MaxStates` is 0, but a machine has at least one state"));
    }
    let (column_outputs, delays) =
        (collect_outputs_by_column(alphabet, specification), specification.collect_delays());
    let timeout_column = specification.timeout_column();
    let label_count = column_outputs[..timeout_column].iter().map(Vec::len).sum::<usize>()
        + delays.len() * column_outputs[timeout_column].len();
    if state_count.saturating_mul(state_count).saturating_mul(label_count)
        > MAX_MUTATION_TRANSITIONS
    {
        return Err(
            build_size_error().with_hint("lower `MaxStates`, or name the faults with `FaultKinds`")
        );
    }
    let names = (0..state_count).map(|state| format!("Q{state}")).collect();
    let initial_state_count =
        if specification.get_initial_transitions().len() > 1 { state_count as u32 } else { 1 };
    let initial = specification
        .get_initial_transitions()
        .into_iter()
        .cartesian_product(0..initial_state_count);
    let initial =
        initial.map(|(transition, target)| FsmTransition { target, ..transition }).collect();
    Ok(TimedFsm::new(names, timeout_column, initial, |state, column| {
        let delays = if column == timeout_column { &delays[..] } else { &[NEVER] };
        let transitions =
            itertools::iproduct!(delays, &column_outputs[column], 0..state_count as u32);
        let transitions =
            transitions.map(|(&delay, &output, target)| FsmTransition { delay, output, target });
        transitions
            .chain((column == timeout_column).then(|| FsmTransition::untimed(SILENT, state)))
            .collect()
    }))
}

/// Adds faults of `kinds` to `specification`, in `states` or in all states. Early and late timeouts
/// differ by `fault_delay`.
fn build_mutation_machine(
    alphabet: &Alphabet,
    specification: &TimedFsm,
    kinds: &[FaultKind],
    states: Option<&[String]>,
    fault_delay: u64,
) -> Result<TimedFsm, Diagnostic> {
    let names = &specification.names;
    if let Some(unknown) = states.into_iter().flatten().find(|name| !names.contains(name)) {
        return Err(Diagnostic::new(format!("the specification reaches no state `{unknown}`"))
            .with_hint(format!("its first states are `{}`", names.iter().take(12).join("`, `"))));
    }
    if fault_delay == 0 {
        return Err(Diagnostic::new(
            "`FaultDelay` is 0, but an early or late timeout must differ by at least 1",
        ));
    }
    let has_kind = |kind| kinds.contains(&kind);
    let is_wait = |&label: &LabelId| alphabet.graph.kind(label) == ActionKind::Wait;
    if has_kind(FaultKind::Spurious) && alphabet.inputs.iter().any(is_wait) {
        return Err(build_mixed_time_error("a `Spurious` fault"));
    }
    let (column_outputs, timeout_column) =
        (collect_outputs_by_column(alphabet, specification), specification.timeout_column());
    let spurious_delays = Some(specification.collect_delays())
        .filter(|delays| !delays.is_empty())
        .unwrap_or(vec![fault_delay]);
    let all_states = 0..specification.reset_state();
    let mut size = 0;
    let machine = TimedFsm::new(
        names.clone(),
        timeout_column,
        specification.get_initial_transitions(),
        |state, column| {
            let mut cell = specification.get_cell(state, column).to_vec();
            if size > MAX_MUTATION_TRANSITIONS
                || states
                    .is_some_and(|faulty_states| !faulty_states.contains(&names[state as usize]))
            {
                return cell;
            }
            for transition in cell.clone() {
                if column == timeout_column && transition.delay == NEVER {
                    let faults = spurious_delays.iter().cartesian_product(all_states.clone());
                    let faults = faults
                        .filter(|&(_, target)| has_kind(FaultKind::Spurious) && target != state);
                    cell.extend(faults.map(|(&delay, target)| FsmTransition {
                        delay,
                        output: SILENT,
                        target,
                    }));
                    continue;
                }
                // Fault kinds combine, because one transition may have several faults at once.
                let select_values = |kind, faulty: Vec<u32>, correct| {
                    if has_kind(kind) { faulty } else { vec![correct] }
                };
                let outputs = select_values(
                    FaultKind::Output,
                    column_outputs[column].clone(),
                    transition.output,
                );
                let targets = select_values(
                    FaultKind::Target,
                    all_states.clone().collect(),
                    transition.target,
                );
                let mut delays = vec![transition.delay];
                if column == timeout_column {
                    let early = transition.delay.saturating_sub(fault_delay).max(1);
                    delays.extend(has_kind(FaultKind::Early).then_some(early));
                    delays.extend(
                        has_kind(FaultKind::Late)
                            .then(|| transition.delay.saturating_add(fault_delay)),
                    );
                    cell.extend(
                        has_kind(FaultKind::Lost).then(|| FsmTransition::untimed(SILENT, state)),
                    );
                }
                let faults = itertools::iproduct!(delays, outputs, targets)
                    .take(MAX_MUTATION_TRANSITIONS + 1);
                cell.extend(faults.map(|(delay, output, target)| FsmTransition {
                    delay,
                    output,
                    target,
                }));
            }
            size += cell.len();
            cell
        },
    );
    if size > MAX_MUTATION_TRANSITIONS {
        return Err(build_size_error().with_hint("name fewer `FaultKinds`, or some `FaultStates`"));
    }
    Ok(machine)
}

fn build_size_error() -> Diagnostic {
    Diagnostic::new(format!(
        "the fault domain has more than {MAX_MUTATION_TRANSITIONS} possible steps"
    ))
}
