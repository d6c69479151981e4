//! The options with which `cordc suite` and `cordc test` choose how a suite is generated.

use cord_model::Diagnostic;
use cord_model::ir::MachineId;

use crate::outcome::CommandResult;
use crate::session::Session;

#[derive(clap::Args)]
pub struct StrategyArguments {
    /// ShortTests, LongTests, Complete, Separating or Reduction
    #[arg(long)]
    strategy: Option<String>,

    /// How many more states than the machine a faulty system may have
    #[arg(long, value_name = "K")]
    extra_states: Option<u64>,

    /// The method that generates a complete suite: Auto, W, Wp or HSI
    #[arg(long)]
    method: Option<String>,
}

impl StrategyArguments {
    /// The machine called `name`, or the only candidate. Without options, suites are preferred.
    pub fn select_machine(
        &self,
        session: &Session,
        name: Option<&str>,
    ) -> CommandResult<MachineId> {
        match self.get_switches().is_empty() {
            true => session.select_test_machine(name),
            false => session.select_machine(name),
        }
    }

    /// `machine` itself if it holds test cases and no option is given, or else a machine that
    /// applies `construct test cases` to it.
    pub fn construct_test_cases(
        &self,
        session: &mut Session,
        machine: MachineId,
    ) -> CommandResult<MachineId> {
        let (switches, checked) = (self.get_switches(), &mut session.scripts.checked);
        if switches.is_empty() && checked.program.holds_test_cases(machine) {
            return Ok(machine);
        }
        Ok(checked.wrap_in_test_cases(machine, &switches).map_err(Diagnostic::new)?)
    }

    /// The options as they are written on a command line.
    pub fn to_command_line(&self) -> Vec<String> {
        let extra_states = self.extra_states.map(|count| count.to_string());
        let options = [
            ("--strategy", self.strategy.clone()),
            ("--extra-states", extra_states),
            ("--method", self.method.clone()),
        ];
        options
            .into_iter()
            .filter_map(|(name, value)| Some([name.into(), value?]))
            .flatten()
            .collect()
    }

    fn get_switches(&self) -> Vec<(String, String)> {
        let is_complete = self.extra_states.is_some() || self.method.is_some();
        let strategy = self.strategy.clone().or_else(|| is_complete.then(|| "Complete".into()));
        let extra_states = self.extra_states.map(|count| count.to_string());
        let switches = [
            ("Strategy", strategy),
            ("ExtraStates", extra_states),
            ("Method", self.method.clone()),
        ];
        switches.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
    }
}
