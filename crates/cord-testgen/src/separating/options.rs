//! The options of the `Separating` strategy.

use std::str::FromStr;

use cord_model::switches::{Switch, Switches, to_count};
use cord_model::{Diagnostic, Graph};
use itertools::Itertools;

#[derive(Clone, Debug)]
pub struct SeparatingOptions {
    pub faults: Faults,
    /// The value of `SearchBudget`; one unit is a few seconds of work.
    pub budget: u64,
    /// Whether a search that exhausts its budget still returns the tests found so far.
    pub allow_unproven: bool,
}

impl SeparatingOptions {
    /// Uses the default value of every other switch.
    pub fn new(faults: Faults) -> Self {
        Self::with_faults(faults, &Switches::default())
    }

    fn with_faults(faults: Faults, switches: &Switches) -> Self {
        Self {
            faults,
            budget: switches.search_budget(),
            allow_unproven: switches.allow_unproven_suite(),
        }
    }

    /// `machine` is the name and the graph of the machine that the switch `Faults` names.
    pub fn from_switches(
        switches: &Switches,
        machine: Option<(String, Graph)>,
    ) -> Result<Self, Diagnostic> {
        let split_list =
            |text: &str| text.split(',').map(|item| item.trim().to_owned()).collect_vec();
        let dependent_switches = [
            (Switch::FaultStates, switches.fault_states().is_some()),
            (Switch::FaultDelay, switches.is_set(Switch::FaultDelay)),
            (Switch::MaxFaults, switches.max_faults().is_some()),
        ];
        if let Some((switch, _)) = dependent_switches.into_iter().find(|&(_, is_set)| is_set)
            && switches.fault_kinds().is_none()
        {
            return Err(
                Diagnostic::new(format!("`{switch}` needs `FaultKinds`")).with_hint(KINDS_HINT)
            );
        }
        let faults = match (machine, switches.max_states(), switches.fault_kinds().map(split_list))
        {
            (Some((name, machine)), None, None) => Faults::Machine(name, machine.into()),
            (None, Some(states), None) => Faults::MaxStates(to_count(states)),
            (None, None, Some(kinds)) => Faults::Kinds {
                kinds: kinds.iter().map(|kind| kind.parse()).try_collect()?,
                states: switches.fault_states().map(split_list),
                delay: switches.fault_delay(),
                max_faults: switches.max_faults().map(to_count),
            },
            _ => {
                return Err(Diagnostic::new("the strategy `Separating` needs exactly one of `FaultKinds`, `Faults` and `MaxStates`")
                    .with_hint(KINDS_HINT));
            }
        };
        Ok(Self::with_faults(faults, switches))
    }
}

const KINDS_HINT: &str =
    "specify the faults to detect, as in `FaultKinds = \"Output, Early, Late\"`";

#[derive(Clone, Debug)]
pub enum Faults {
    /// A mutation machine, with its name.
    Machine(String, Box<Graph>),
    /// Every machine with at most this many states.
    MaxStates(usize),
    /// The specification with faults of the given `kinds`.
    Kinds {
        kinds: Vec<FaultKind>,
        /// The states that may be faulty; all if `None`.
        states: Option<Vec<String>>,
        /// The amount by which a timeout may be early or late.
        delay: u64,
        /// The maximum number of faulty steps and timeouts in one mutant.
        max_faults: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    Output,
    Target,
    Early,
    Late,
    Lost,
    Spurious,
}

impl FaultKind {
    const ALL: [Self; 6] =
        [Self::Output, Self::Target, Self::Early, Self::Late, Self::Lost, Self::Spurious];
}

impl FromStr for FaultKind {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let has_name = |kind: &Self| format!("{kind:?}").eq_ignore_ascii_case(text);
        Self::ALL.into_iter().find(has_name).ok_or_else(|| {
            let kinds = Self::ALL.iter().map(|kind| format!("`{kind:?}`")).join(", ");
            Diagnostic::new(format!("unknown kind of fault `{text}`"))
                .with_hint(format!("the kinds are {kinds}, separated by commas"))
        })
    }
}
