//! Explores one machine for the editor, within state and time limits.

use std::io;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cord_check::symbols::{SymbolId, SymbolKind};
use cord_explore::{Exploration, Progress, Project, World};
use cord_model::ir::{Construct, MachineId, Program, TypedBehavior, TypedBehaviorKind};
use cord_model::switches::{Origin, Switch, SwitchEntry, SwitchValue, Switches, TestStrategy};
use cord_model::{Diagnostic, FileId};
use cord_project::{DiskWorld, Scripts};

const MAX_STATES: usize = 200_000;
const EXPLORATION_TIMEOUT: Duration = Duration::from_secs(3);
/// Suite generation cannot be canceled, and the size of a suite with a completeness guarantee is
/// quadratic in the state count and exponential in `ExtraStates`.
const MAX_COMPLETE_SUITE_STATES: usize = 500;
const MAX_EXTRA_STATES: u64 = 1;

#[derive(Default)]
pub struct MachineAnalysis {
    pub size: Option<GraphSize>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy)]
pub enum GraphSize {
    Complete { states: usize, steps: usize },
    OverBudget { states: usize },
}

/// Returns false once the exploration has been canceled.
type IsActive<'a> = &'a (dyn Fn() -> bool + Sync);

/// Explores `machine` and returns its size and diagnostics.
pub fn analyze_machine(
    scripts: &Scripts,
    machine: MachineId,
    disk: &DiskWorld,
    is_active: IsActive,
) -> MachineAnalysis {
    let program = &scripts.checked.program;
    let Some(body) = &program.machines[machine].body else { return MachineAnalysis::default() };
    let max_states = match find_complete_suite_switches(program, body) {
        Some(switches) if switches.extra_states() > MAX_EXTRA_STATES => {
            return MachineAnalysis::default();
        }
        Some(_) => MAX_COMPLETE_SUITE_STATES,
        None => MAX_STATES,
    };
    let explore_within_budget = |program: &Program| {
        let deadline = Instant::now() + EXPLORATION_TIMEOUT;
        let budget = ExplorationBudget {
            disk,
            is_active,
            max_states,
            deadline,
            exhausted_state_count: 0.into(),
        };
        let project = Project { sources: &scripts.sources, program, world: &budget };
        let result = cord_explore::explore(project, machine);
        match budget.exhausted_state_count.into_inner() {
            0 => Ok(result),
            states => Err(GraphSize::OverBudget { states }),
        }
    };
    match explore_within_budget(program) {
        Ok(Ok(Exploration { graph, diagnostics, .. })) => {
            let size =
                GraphSize::Complete { states: graph.state_count(), steps: graph.all_steps().len() };
            MachineAnalysis { size: Some(size), diagnostics }
        }
        // A scenario may lack domains of its own, in which case it is checked where it is used.
        Ok(Err(_))
            if is_machine_referenced(scripts, machine) && !program.holds_test_cases(machine) =>
        {
            MachineAnalysis::default()
        }
        Ok(Err(diagnostics)) => MachineAnalysis { size: None, diagnostics },
        Err(_) if !is_active() => MachineAnalysis::default(),
        // Report an error state near the initial state even if the full graph exceeds the budget.
        Err(size) => {
            let mut diagnostics =
                match explore_within_budget(&enable_stop_at_error(program, machine)) {
                    Ok(Ok(exploration)) => exploration.diagnostics,
                    Ok(Err(diagnostics)) => diagnostics,
                    Err(_) => Vec::new(),
                };
            diagnostics.retain(Diagnostic::is_error);
            MachineAnalysis { size: Some(size), diagnostics }
        }
    }
}

/// Returns the switches of the `construct test cases` that `behavior` derives from, unless its
/// strategy is a transition tour.
fn find_complete_suite_switches<'a>(
    program: &'a Program,
    behavior: &'a TypedBehavior,
) -> Option<&'a Switches> {
    match &behavior.kind {
        TypedBehaviorKind::Construct { construct: Construct::TestCases, switches, .. }
            if !matches!(
                switches.strategy(),
                TestStrategy::ShortTests | TestStrategy::LongTests
            ) =>
        {
            Some(switches)
        }
        TypedBehaviorKind::Construct { body, .. } => find_complete_suite_switches(program, body),
        TypedBehaviorKind::Machine(machine, _) => {
            find_complete_suite_switches(program, program.machines[*machine].body.as_ref()?)
        }
        _ => None,
    }
}

fn enable_stop_at_error(program: &Program, machine: MachineId) -> Program {
    let mut program = program.clone();
    let declaration = &mut program.machines[machine];
    let entry = SwitchEntry {
        value: SwitchValue::Bool(true),
        span: declaration.span,
        origin: Origin::Machine,
    };
    declaration.switches.insert(Switch::StopAtError, entry);
    program
}

fn is_machine_referenced(scripts: &Scripts, machine: MachineId) -> bool {
    let (symbols, name) = (&scripts.checked.symbols, &scripts.machine(machine).name);
    let symbol = symbols
        .definitions
        .iter()
        .position(|symbol| symbol.kind == SymbolKind::Machine && symbol.name == **name);
    symbol.is_some_and(|symbol| symbols.find_references(SymbolId(symbol)).nth(1).is_some())
}

struct ExplorationBudget<'a> {
    disk: &'a DiskWorld,
    is_active: IsActive<'a>,
    max_states: usize,
    deadline: Instant,
    /// The state count when the budget was exhausted, or 0 if it is not exhausted.
    exhausted_state_count: AtomicUsize,
}

impl World for ExplorationBudget<'_> {
    fn read_file(&self, script: FileId, relative_path: &str) -> io::Result<String> {
        self.disk.read_file(script, relative_path)
    }

    fn report_progress(&self, progress: Progress) -> ControlFlow<()> {
        let is_within_budget = progress.states <= self.max_states && Instant::now() < self.deadline;
        if is_within_budget && (self.is_active)() {
            return ControlFlow::Continue(());
        }
        self.exhausted_state_count
            .store(progress.states.clamp(1, self.max_states), Ordering::Relaxed);
        ControlFlow::Break(())
    }
}
