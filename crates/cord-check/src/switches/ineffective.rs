//! Warnings about switches and overrides that have no effect.
//!
//! Machines and commands share configs, so a config's switch is reported only if no machine reads
//! it. Any other switch is reported if the machines being built do not read it.

use std::cell::OnceCell;

use cord_model::ir::{Construct, MachineId, Program};
use cord_model::switches::{Group, Origin, Switch, SwitchEntry, Switches, TestStrategy};
use cord_model::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use super::describe_constructs;
use super::outline::{Outline, outline_used_machines};
use super::readers::{
    Command, UnreadReason, explain_unread_by_command, explain_unread_by_construct,
    is_machine_metadata, is_read_by_analysis,
};
use crate::Checked;
use crate::units::UnitId;

/// A `--set` that replaces the value of a constant.
#[derive(Clone, Debug)]
pub(crate) struct ConstantOverride {
    pub name: String,
    pub span: Span,
    /// The declarations that read the constant.
    pub readers: Vec<UnitId>,
}

impl Checked {
    /// Returns a warning for each switch and override that has no effect when `command` builds
    /// `machines`.
    pub fn find_ineffective_switches(
        &self,
        machines: &[MachineId],
        command: Command,
    ) -> Vec<Diagnostic> {
        let program = &self.program;
        if machines.iter().any(|&id| program.machines[id].body.is_none()) {
            return Vec::new();
        }
        let outlines: Vec<_> = outline_used_machines(program, machines).into_values().collect();
        let mut lint = SwitchLint::new(program, &outlines, Some(command));
        lint.check_constructs(&outlines);
        for &machine in machines {
            lint.check_used_machines(machine, command);
        }
        lint.check_run_switches(machines, command);
        // A replay repeats the `--set` options of the run that saved its trace.
        if command != Command::Replay {
            lint.check_overrides(machines, &outlines, command);
            lint.check_spec_explorer_switches(machines);
            lint.warnings.extend(self.find_unread_constants(machines));
        }
        lint.warnings
    }

    /// Returns a sentence for the claim of the suite of `machine` for each test goal that a switch
    /// requests and the suite's strategy ignores.
    pub fn describe_untested_goals(&self, machine: MachineId) -> Vec<String> {
        let outlines = outline_used_machines(&self.program, &[machine]);
        let lint = SwitchLint::new(&self.program, &[], None);
        let mut sentences = Vec::new();
        for &(construct, switches) in outlines.values().flat_map(|outline| &outline.constructs) {
            for (switch, entry) in switches.iter() {
                let omission = match switch {
                    Switch::ExtraStates => "faults that need extra states can escape",
                    Switch::Unspecified => "inputs that a state has no step for are not tested",
                    Switch::Faults | Switch::FaultKinds | Switch::MaxStates => {
                        "the faults that it describes can escape"
                    }
                    _ => continue,
                };
                if let Some(reason) = explain_unread_by_construct(switch, construct, switches)
                    && entry.value != switch.default_value()
                    && !lint.is_read(switch, entry)
                {
                    let sentence =
                        format!("`{switch}` has no effect {}: {omission}.", reason.context);
                    if !sentences.contains(&sentence) {
                        sentences.push(sentence);
                    }
                }
            }
        }
        if self.program.machines[machine].switches.on_the_fly_minimum_requirement_count() > Some(0)
        {
            let switch = Switch::OnTheFlyMinimumRequirementCount;
            sentences.push(format!("`{switch}` applies only to `--on-the-fly`: this suite can pass with fewer requirements."));
        }
        sentences
    }

    fn find_unread_constants(&self, machines: &[MachineId]) -> Vec<Diagnostic> {
        let is_used = self.units.find_used(machines.iter().map(|&id| self.machine_units[id]));
        let subject = match machines {
            [machine] => format!("`{}` does not read", self.program.machines[*machine].name),
            _ => "none of the machines being built reads".to_owned(),
        };
        let overrides = self.constant_overrides.iter();
        let unread =
            overrides.filter(|constant| !constant.readers.iter().any(|&unit| is_used[unit]));
        let create_warning = |ConstantOverride { name, span, .. }: &ConstantOverride| {
            Diagnostic::warning(
                *span,
                format!("`--set {name}` has no effect: {subject} this constant"),
            )
        };
        unread.map(create_warning).collect()
    }
}

/// Returns the warnings that do not depend on a command.
pub(crate) fn check_all_machines(program: &Program, overrides: &Switches) -> Vec<Diagnostic> {
    // Do not warn of the switches of a strategy that `--set` has replaced.
    if overrides.is_set(Switch::Strategy) {
        return Vec::new();
    }
    let valid_machines = program.machines.iter().filter(|machine| machine.body.is_some());
    let outlines: Vec<_> = valid_machines.map(Outline::new).collect();
    let mut lint = SwitchLint::new(program, &outlines, None);
    lint.check_constructs(&outlines);
    lint.warnings
}

/// Identifies one assignment: the switch's name, and its span unless it is on the command line.
type Assignment = (&'static str, Option<Span>);

fn identify_assignment(switch: Switch, entry: &SwitchEntry) -> Assignment {
    (switch.name(), (entry.origin != Origin::CommandLine).then_some(entry.span))
}

struct SwitchLint<'a> {
    program: &'a Program,
    /// `None` if the scripts are only checked.
    command: Option<Command>,
    read_by_built_machines: FxHashSet<Assignment>,
    read_by_any_machine: OnceCell<FxHashSet<Assignment>>,
    reported: FxHashSet<Assignment>,
    warnings: Vec<Diagnostic>,
}

impl<'a> SwitchLint<'a> {
    fn new(program: &'a Program, built_outlines: &[Outline], command: Option<Command>) -> Self {
        let mut read_assignments = FxHashSet::default();
        for outline in built_outlines {
            add_read_assignments(outline, command, &mut read_assignments);
        }
        Self {
            program,
            command,
            read_by_built_machines: read_assignments,
            read_by_any_machine: OnceCell::new(),
            reported: FxHashSet::default(),
            warnings: Vec::new(),
        }
    }

    /// Checks the switches that scripts set for constructs.
    fn check_constructs(&mut self, outlines: &[Outline]) {
        let is_in_script =
            |(_, entry): &(Switch, &SwitchEntry)| entry.origin != Origin::CommandLine;
        for &(construct, switches) in outlines.iter().flat_map(|outline| &outline.constructs) {
            for (switch, entry) in switches.iter().filter(is_in_script) {
                if let Some(reason) = explain_unread_by_construct(switch, construct, switches) {
                    self.report_if_unread(switch, entry, reason);
                }
            }
        }
        for &Outline { machine, .. } in outlines {
            for (switch, entry) in machine.switches.iter().filter(is_in_script) {
                // `cordc suite` and `cordc test` wrap such a machine in `construct test cases`.
                let is_for_wrapper =
                    switch.group() == Group::TestCases && !machine.holds_test_cases;
                if let Some(owner) = describe_constructs(switch.group()).filter(|_| !is_for_wrapper)
                {
                    let hint = format!("it applies only to {owner} in the machine's own body");
                    self.report_if_unread(
                        switch,
                        entry,
                        UnreadReason::new(format!("on `{}`", machine.name), hint),
                    );
                }
            }
        }
    }

    /// Checks the `where` of the machines that `root` uses. Only the switches of `root` apply.
    fn check_used_machines(&mut self, root: MachineId, command: Command) {
        let outlines = outline_used_machines(self.program, &[root]);
        let has_subgraph = outlines.values().any(|outline| outline.has_subgraph);
        let constructs = || outlines.values().flat_map(|outline| &outline.constructs);
        let machine = &self.program.machines[root];
        for used in outlines.iter().filter(|(id, _)| **id != root).map(|(_, used)| used.machine) {
            for (switch, entry) in used.switches.iter() {
                let would_apply = match switch.group() {
                    Group::Bounds | Group::Exploration | Group::Tests | Group::OnTheFly => {
                        !is_machine_metadata(switch)
                            && explain_unread_by_command(switch, command, machine, has_subgraph)
                                .is_none()
                    }
                    Group::TestCases => {
                        machine.holds_test_cases
                            && !used.holds_test_cases
                            && command != Command::TestOnTheFly
                            && !constructs().any(|(_, switches)| switches.is_set(switch))
                    }
                    _ => false,
                };
                if would_apply
                    && entry.origin == Origin::Machine
                    && entry.value != switch.default_value()
                    && !machine.switches.is_set(switch)
                {
                    let context = format!("on `{}`, which uses `{}`", machine.name, used.name);
                    let hint = format!("set it on `{}` too, or in a config of both", machine.name);
                    self.add_warning(switch, entry, UnreadReason::new(context, hint));
                }
            }
        }
    }

    /// Checks the switches from scripts that set a condition for passing, which a suite ignores.
    fn check_run_switches(&mut self, roots: &[MachineId], command: Command) {
        let program = self.program;
        for &root in roots {
            for (switch, entry) in program.machines[root].switches.iter() {
                let explain = |id| explain_unread_by_suite(program, id, switch, command);
                let Some(reason) = explain(root) else { continue };
                let assignment = identify_assignment(switch, entry);
                let is_reader = |id: MachineId| {
                    let own_entry = program.machines[id].switches.get(switch);
                    own_entry.is_some_and(|own| identify_assignment(switch, own) == assignment)
                        && explain(id).is_none()
                };
                if entry.origin != Origin::CommandLine
                    && !(0..program.machines.len()).map(MachineId).any(is_reader)
                {
                    self.add_warning(switch, entry, reason);
                }
            }
        }
    }

    /// Checks the switches from the command line.
    fn check_overrides(&mut self, roots: &[MachineId], outlines: &[Outline], command: Command) {
        let is_override = |(_, entry): &(Switch, &SwitchEntry)| entry.origin == Origin::CommandLine;
        let has_subgraph = outlines.iter().any(|outline| outline.has_subgraph);
        let is_on_the_fly = command == Command::TestOnTheFly;
        let mut unread = Vec::new();
        for &id in roots {
            let machine = &self.program.machines[id];
            for (switch, entry) in machine.switches.iter().filter(is_override) {
                let reason = match describe_constructs(switch.group()) {
                    Some(_) if is_on_the_fly && switch.group() == Group::TestCases => {
                        Some(UnreadReason::new(
                            "on an on-the-fly test",
                            "remove `--on-the-fly` to run a suite",
                        ))
                    }
                    Some(owner) => Some(UnreadReason::new(
                        format!("on `{}`", machine.name),
                        format!("it applies only to {owner}"),
                    )),
                    None => explain_unread_by_command(switch, command, machine, has_subgraph)
                        .or_else(|| explain_unread_by_suite(self.program, id, switch, command)),
                };
                match reason {
                    Some(reason) => unread.push((switch, entry, reason)),
                    None => {
                        _ = self.read_by_built_machines.insert(identify_assignment(switch, entry))
                    }
                }
            }
        }
        // A construct's reason is more specific than its machine's, so it is reported first.
        for &(construct, switches) in outlines.iter().flat_map(|outline| &outline.constructs) {
            for (switch, entry) in switches.iter().filter(is_override) {
                if let Some(reason) = explain_unread_by_construct(switch, construct, switches)
                    && !(is_on_the_fly && matches!(construct, Construct::TestCases))
                    && switch != Switch::ReductionRuns
                {
                    self.report_if_unread(switch, entry, reason);
                }
            }
        }
        for (switch, entry, reason) in unread {
            self.report_if_unread(switch, entry, reason);
        }
    }

    /// Spec Explorer's scripts set many of these, so they share one warning.
    fn check_spec_explorer_switches(&mut self, roots: &[MachineId]) {
        let entries = roots.iter().flat_map(|&id| self.program.machines[id].switches.iter());
        let mut ignored: Vec<_> = entries
            .filter(|(switch, _)| matches!(switch.group(), Group::CSharp | Group::SpecExplorer))
            .collect();
        ignored.sort_by_key(|&(switch, _)| switch);
        ignored.dedup_by_key(|&mut (switch, _)| switch);
        let names: Vec<_> = ignored.iter().map(|(switch, _)| format!("`{switch}`")).collect();
        let message = match &names[..] {
            [] => return,
            [name] => format!("switch {name} has no effect"),
            _ => format!("switches {} have no effect", names.join(", ")),
        };
        let note = "only Spec Explorer reads such switches; cordc accepts them so that its scripts compile";
        self.warnings.push(Diagnostic::warning(ignored[0].1.span, message).with_note(note));
    }

    fn is_read(&self, switch: Switch, entry: &SwitchEntry) -> bool {
        let assignment = identify_assignment(switch, entry);
        let get_read_by_any_machine =
            || self.read_by_any_machine.get_or_init(|| find_read_assignments(self.program));
        self.read_by_built_machines.contains(&assignment)
            || self.command == Some(Command::Analyze) && is_read_by_analysis(switch)
            || entry.origin == Origin::Config && get_read_by_any_machine().contains(&assignment)
    }

    fn report_if_unread(&mut self, switch: Switch, entry: &SwitchEntry, reason: UnreadReason) {
        if !self.is_read(switch, entry) {
            self.add_warning(switch, entry, reason);
        }
    }

    fn add_warning(
        &mut self,
        switch: Switch,
        entry: &SwitchEntry,
        UnreadReason { context, hint }: UnreadReason,
    ) {
        if self.reported.insert(identify_assignment(switch, entry)) {
            let source =
                if entry.origin == Origin::CommandLine { " from the command line" } else { "" };
            let message = format!("switch `{switch}`{source} has no effect {context}");
            self.warnings.push(Diagnostic::warning(entry.span, message).with_hint(hint));
        }
    }
}

/// Returns why the suite that machine `id` holds ignores `switch`. Any other machine may be tested
/// on the fly, which reads it.
fn explain_unread_by_suite(
    program: &Program,
    id: MachineId,
    switch: Switch,
    command: Command,
) -> Option<UnreadReason> {
    let machine = &program.machines[id];
    if !machine.holds_test_cases || matches!(command, Command::TestOnTheFly | Command::Replay) {
        return None;
    }
    match switch {
        Switch::OnTheFlyMinimumRequirementCount => {
            explain_unread_by_command(switch, Command::TestSuite, machine, false)
        }
        Switch::LeftoverEvents
            if command == Command::TestSuite || !machine.switches.generate_dynamic_test() =>
        {
            let outlines = outline_used_machines(program, &[id]);
            // A wrapper's own construct takes precedence over that of the machine that it wraps.
            let ordered = outlines.get(&id).into_iter().chain(outlines.values());
            let mut constructs = ordered.flat_map(|outline| &outline.constructs);
            let (_, switches) =
                constructs.find(|(construct, _)| matches!(construct, Construct::TestCases))?;
            let strategy = switches.strategy();
            let hint =
                "its tests wait for quiescence after each input, so any leftover event fails";
            (!matches!(strategy, TestStrategy::ShortTests | TestStrategy::LongTests))
                .then(|| UnreadReason::new(format!("on the strategy `{strategy}`"), hint))
        }
        _ => None,
    }
}

/// Returns the assignments that some machine of `program` may read.
fn find_read_assignments(program: &Program) -> FxHashSet<Assignment> {
    let mut read_assignments = FxHashSet::default();
    for machine in &program.machines {
        add_read_assignments(&Outline::new(machine), None, &mut read_assignments);
        let switches = &machine.switches;
        if machine.body.is_none() {
            read_assignments
                .extend(switches.iter().map(|(switch, entry)| identify_assignment(switch, entry)));
        } else if !machine.holds_test_cases {
            let inherited = switches.select_group(Group::TestCases);
            read_assignments.extend(list_read_assignments(
                &Construct::TestCases,
                &inherited,
                switches,
            ));
        }
    }
    read_assignments
}

fn add_read_assignments(
    outline: &Outline,
    command: Option<Command>,
    read_assignments: &mut FxHashSet<Assignment>,
) {
    let machine_switches = &outline.machine.switches;
    for &(construct, switches) in &outline.constructs {
        let is_skipped =
            command == Some(Command::TestOnTheFly) && matches!(construct, Construct::TestCases);
        let assignments = list_read_assignments(construct, switches, machine_switches);
        read_assignments.extend(assignments.filter(|(_, span)| span.is_some() || !is_skipped));
    }
    // A script's `ReRuns` sets two switches, and tests always read the first.
    let is_read = |&(switch, entry): &(Switch, &SwitchEntry)| {
        outline.leaf_groups.contains(&switch.group())
            || switch == Switch::ReRuns && entry.origin != Origin::CommandLine
    };
    let entries = machine_switches.iter().filter(is_read);
    read_assignments.extend(entries.map(|(switch, entry)| identify_assignment(switch, entry)));
}

/// Lists the assignments that `construct` reads, and those of its machine that it overrides.
fn list_read_assignments<'a>(
    construct: &'a Construct,
    switches: &'a Switches,
    machine_switches: &'a Switches,
) -> impl Iterator<Item = Assignment> {
    let is_read = |&(switch, _): &(Switch, _)| {
        explain_unread_by_construct(switch, construct, switches).is_none()
    };
    switches.iter().filter(is_read).flat_map(|(switch, entry)| {
        let entries = [entry].into_iter().chain(machine_switches.get(switch));
        entries.map(move |entry| identify_assignment(switch, entry))
    })
}
