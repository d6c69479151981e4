//! A short notation for graphs, and a system that follows a list of answers.

use std::cell::Cell;
use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cord_model::switches::{Origin, SavedTraces, Switch, SwitchEntry, SwitchValue};
use cord_model::*;
use cord_runtime::*;

/// `A` to `C` are calls and `E` and `F` events, with one argument. `O` is ordered by its first of two.
pub fn create_actions() -> Vec<Action> {
    let action = |kind, name: &str, count| {
        let parameter = |_| Parameter { name: "x".into(), ty: Type::INT, mode: Mode::In };
        Action {
            kind,
            qualifier: "".into(),
            name: name.into(),
            parameters: (0..count).map(parameter).collect(),
            result: if kind == ActionKind::Call { Type::INT } else { Type::Void },
            ordered_by: (name == "O").then_some(0),
        }
    };
    let mut actions: Vec<_> = ["A", "B", "C"].map(|name| action(ActionKind::Call, name, 1)).into();
    actions.extend(
        [("E", 1), ("F", 1), ("O", 2)].map(|(name, count)| action(ActionKind::Event, name, count)),
    );
    actions.extend(
        [ActionKind::Wait, ActionKind::Timeout, ActionKind::Internal].map(Action::built_in),
    );
    actions
}

/// A number, `_`, a handle `#1`, a variable `x`, or a set `{#0|#1}`.
pub fn parse_value(text: &str) -> Value {
    match text.as_bytes()[0] {
        b'_' => Value::Any,
        b'#' => Value::Handle("Job".into(), text[1..].parse().unwrap()),
        b'{' => Value::set(text[1..text.len() - 1].split('|').map(parse_value).collect()),
        b'x' => Value::Variable(text.into()),
        _ => Value::Int(text.parse().unwrap()),
    }
}

/// `A.1/2`, with `+#0` for each fresh handle and `!R` for a requirement.
pub fn parse_label(text: &str) -> Label {
    let (text, requirement) =
        text.split_once('!').map_or((text, None), |(text, name)| (text, Some(name)));
    let mut parts = text.split('+');
    let step = parts.next().unwrap();
    let (call, result) = step
        .split_once('/')
        .map_or((step, Value::Void), |(call, result)| (call, parse_value(result)));
    let mut words = call.split('.');
    let name = words.next().unwrap();
    let action = create_actions().iter().position(|action| *action.name == *name).unwrap();
    Label {
        result,
        fresh: parts.map(parse_value).collect(),
        requirements: requirement.map(Name::from).into_iter().collect(),
        ..Label::new(ActionId(action as u32), words.map(parse_value).collect())
    }
}

/// One state between semicolons: flags (`*` accepts, `!` error, `~` bound), then `label>target`s.
/// Its labels are added to `labels`.
pub fn parse_graph(text: &str, labels: &mut Vec<Label>) -> Graph {
    let mut graph = Graph::new(Arc::new(create_actions()), Arc::default());
    graph.initial = vec![StateId(0)];
    for state in text.split(';') {
        let has = |flag| state.split_whitespace().any(|word| word == flag);
        let flags =
            StateFlags { accepting: has("*"), error: has("!"), bound: has("~"), silent: false };
        let mut steps = Vec::new();
        for (step, target) in state.split_whitespace().filter_map(|word| word.split_once('>')) {
            steps.push(Step {
                label: LabelId::new(labels.len()),
                target: StateId(target.parse().unwrap()),
            });
            labels.push(parse_label(step));
        }
        graph.push_state(flags, steps);
    }
    graph.labels = Arc::new(labels.clone());
    graph
}

pub fn create_settings(switches: &[(&str, &str)]) -> Settings {
    let parse = |&(name, text): &(&str, &str)| {
        let switch = Switch::find_by_name(name).next().unwrap();
        let value = switch.kind().convert_literal(&SwitchValue::Text(text.into())).unwrap();
        (switch, SwitchEntry { value, span: Default::default(), origin: Origin::CommandLine })
    };
    Settings::from_switches(&switches.iter().map(parse).collect()).unwrap()
}

/// A system that replays `answers`, one per input: events, then `=result`, then events that are
/// delayed until the test waits or sends another input. It is settled when no delayed event
/// remains.
pub struct ScriptedSystem {
    answers: VecDeque<String>,
    late: Vec<Label>,
    events: EventSender,
    pub calls: Vec<Vec<Value>>,
}

impl ScriptedSystem {
    fn pop_answer(&mut self) -> AdapterResult<Answer> {
        self.deliver_events();
        let mut result = None;
        for word in self.answers.pop_front().expect("one call too many").split_whitespace() {
            match word.strip_prefix('=') {
                Some("refused") => result = Some(Err(AdapterError::refused())),
                Some(text) => result = Some(Ok(parse_value(text).into())),
                None if result.is_some() => self.late.push(parse_label(word)),
                None => self.events.raise(parse_label(word).action, parse_label(word).arguments),
            }
        }
        result.unwrap()
    }

    fn deliver_events(&mut self) {
        self.late.drain(..).for_each(|event| self.events.raise(event.action, event.arguments));
    }
}

impl System for ScriptedSystem {
    fn call(&mut self, _: ActionId, arguments: &[Value]) -> AdapterResult<Answer> {
        self.calls.push(arguments.into());
        self.pop_answer()
    }

    fn wait(&mut self, _: Duration) -> AdapterResult<()> {
        self.pop_answer().map(drop)
    }

    fn settled(&mut self) -> bool {
        self.late.is_empty()
    }

    fn idle(&mut self, _: Arrival) {
        self.deliver_events();
    }
}

pub fn run_test(
    specification: &Graph,
    test: &TestCase,
    answers: &str,
    switches: &[(&str, &str)],
) -> (RunOutcome, ScriptedSystem) {
    let events = EventSender::default();
    let answers = answers.split(';').map(String::from).collect();
    let mut system =
        ScriptedSystem { answers, late: Vec::new(), events: events.clone(), calls: Vec::new() };
    let connection = Connection { system: &mut system, events: &events };
    (execute_test(specification, &create_settings(switches), test, connection), system)
}

/// Gives each run a system of its own, by the run's number.
struct FactoryRunner<'a> {
    specification: Graph,
    start: &'a dyn Fn(usize, EventSender) -> Box<dyn System>,
    runs: Cell<usize>,
}

impl Runner for FactoryRunner<'_> {
    fn specification(&self) -> &dyn FiniteModel {
        &self.specification
    }

    fn run(&self, _: &str, test: &TestCase, settings: &Settings) -> RunOutcome {
        let events = EventSender::default();
        let mut system = (self.start)(self.runs.replace(self.runs.get() + 1), events.clone());
        let connection = Connection { system: &mut *system, events: &events };
        execute_test(&self.specification, settings, test, connection)
    }
}

/// Runs `test` with reruns and shrinking. If `test` is `None`, runs a random walk.
pub fn judge_test(
    specification: Graph,
    test: Option<TestCase>,
    switches: &[(&str, &str)],
    start: &dyn Fn(usize, EventSender) -> Box<dyn System>,
) -> TestRecord {
    judge_with_runner(&FactoryRunner { specification, start, runs: Cell::new(0) }, test, switches)
}

pub fn judge_with_runner(
    runner: &dyn Runner,
    test: Option<TestCase>,
    switches: &[(&str, &str)],
) -> TestRecord {
    let specification = runner.specification().as_graph().unwrap();
    let mut settings = create_settings(switches);
    settings.walks.saved_traces = SavedTraces::None;
    let labels = specification.labels.clone();
    settings.record_labels(&specification.actions, &mut labels.iter());
    let mut tester = TestExecutor {
        runner,
        settings: &settings,
        subject: &MachineMetadata::default(),
        trace_directory: Path::new(""),
        replay_command: &|_| String::new(),
        coverage: Coverage::default(),
        shrink_time: Duration::ZERO,
    };
    let guide = Arc::new(Mutex::new(CoverageGuide::new(&[], false, None)));
    tester.run_test("test", &test.unwrap_or(TestCase::Walk { seed: 1, guide }))
}
