//! Computes the minimal observable machine with the traces of a specification, by subset
//! construction and partition refinement. In an observable machine, a trace determines the state.

use cord_model::Diagnostic;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::separating::alphabet::Alphabet;
use crate::separating::budget::{Budget, BudgetExhausted};
use crate::separating::machine::TimedFsm;

/// Outputs in ascending order, each with its target.
type Cell = Vec<(u32, u32)>;

pub struct ObservableFsm {
    pub input_count: usize,
    pub initial: Cell,
    /// Each set of specification states that a trace can reach, with its state in this machine.
    pub subsets: Vec<(Vec<u32>, u32)>,
    cells: Vec<Cell>,
}

impl ObservableFsm {
    pub fn new(machine: &TimedFsm, budget: &mut Budget) -> Result<Self, BudgetExhausted> {
        let input_count = machine.timeout_column();
        let mut subsets = IndexSet::<Vec<u32>, FxBuildHasher>::default();
        let merge_cells = |subsets: &mut IndexSet<_, _>, states: &[u32], input| -> Cell {
            let transitions = states.iter().flat_map(|&state| machine.get_cell(state, input));
            let transitions = transitions.sorted().dedup().collect_vec();
            let responses =
                transitions.chunk_by(|first, second| first.output == second.output).map(|group| {
                    let targets = group.iter().map(|transition| transition.target).collect();
                    (group[0].output, subsets.insert_full(targets).0 as u32)
                });
            responses.collect()
        };
        let initial = merge_cells(&mut subsets, &[machine.reset_state()], 0);
        let mut cells = Vec::new();
        while let Some(states) = subsets.get_index(cells.len() / input_count).cloned() {
            budget.consume_steps(input_count * (500 + 100 * states.len()))?;
            cells.extend((0..input_count).map(|input| merge_cells(&mut subsets, &states, input)));
        }

        // Moore's partition refinement.
        let (mut classes, mut class_count) = (vec![0; subsets.len()], 1);
        loop {
            budget.consume_steps(150 * cells.len())?;
            let map_to_classes = |cell: &Cell| {
                cell.iter().map(|&(output, target)| (output, classes[target as usize])).collect()
            };
            let mut rows = IndexSet::<Vec<Cell>, FxBuildHasher>::default();
            let intern_row =
                |row: &[Cell]| rows.insert_full(row.iter().map(map_to_classes).collect()).0 as u32;
            let refined_classes = cells.chunks(input_count).map(intern_row).collect_vec();
            if rows.len() == class_count {
                let (initial, cells) =
                    (map_to_classes(&initial), rows.into_iter().flatten().collect());
                return Ok(Self {
                    input_count,
                    initial,
                    subsets: subsets.into_iter().zip(refined_classes).collect(),
                    cells,
                });
            }
            (classes, class_count) = (refined_classes, rows.len());
        }
    }

    pub fn state_count(&self) -> usize {
        self.cells.len() / self.input_count
    }

    pub fn get_transitions_on(&self, state: u32, input: u32) -> &[(u32, u32)] {
        &self.cells[state as usize * self.input_count + input as usize]
    }

    /// Fails if two outputs of one state and input overlap, such as `_` and `1`, because a response
    /// would then not determine the next state.
    pub fn check_outputs_are_disjoint(
        &self,
        alphabet: &Alphabet,
        machine: &TimedFsm,
    ) -> Result<(), Diagnostic> {
        for ((states, state), input) in self.subsets.iter().cartesian_product(0..self.input_count) {
            let mut pairs =
                self.get_transitions_on(*state, input as u32).iter().tuple_combinations();
            if let Some((first, second)) = pairs.find(|(a, b)| alphabet.outputs_overlap(a.0, b.0)) {
                let [first, second] = [first, second].map(|&(output, _)| {
                    alphabet.outputs[output as usize]
                        .format_response(&alphabet.graph, alphabet.inputs[input])
                });
                let name = &machine.names[states[0] as usize];
                return Err(Diagnostic::new(format!(
                    "in state `{name}` one response may match both `{first}` and `{second}`"
                ))
                .with_note("state counting requires each response to match exactly one step")
                .with_hint(
                    "specify the output values explicitly, or use `Strategy = \"Separating\"`",
                ));
            }
        }
        Ok(())
    }

    /// Returns, for each state, a shortest word that reaches it whatever the outputs. A missing
    /// word only makes the suite longer, so the search may stop early.
    pub fn find_access_sequences(&self, budget: &Budget) -> Vec<Option<Vec<u32>>> {
        let max_sets = budget.remaining() as usize / 5_000 / self.input_count;
        let mut access_sequences = vec![None; self.state_count()];
        let mut missing_count = access_sequences.len();
        let mut sets = IndexMap::<Vec<u32>, Vec<u32>, FxBuildHasher>::default();
        sets.insert(
            self.initial.iter().map(|transition| transition.1).sorted().dedup().collect(),
            Vec::new(),
        );
        for index in 0..max_sets.min(100_000) {
            let Some((states, word)) = sets.get_index(index).filter(|_| missing_count > 0) else {
                break;
            };
            let (states, word) = (states.clone(), word.clone());
            if let [state] = states[..] {
                access_sequences[state as usize] = Some(word.clone());
                missing_count -= 1;
            }
            for input in 0..self.input_count as u32 {
                let transitions =
                    states.iter().flat_map(|&state| self.get_transitions_on(state, input));
                let targets = transitions.map(|&(_, target)| target).sorted().dedup().collect();
                sets.entry(targets).or_insert_with(|| [&word[..], &[input]].concat());
            }
        }
        access_sequences
    }
}
