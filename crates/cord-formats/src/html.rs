//! Writes a self-contained HTML page: the graph as JSON, and the viewer in `viewer/`.

use std::io::{self, BufWriter, Write};

use cord_graph::LabelClasses;
use cord_model::{Graph, LabelId, Name, SourceLine, Sources, StateId, Type};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use crate::StateDetails;
use crate::captions::format_step_caption;

/// A page includes the states nearest to the initial states, until either limit is reached.
const MAX_STATES: usize = 250_000;
const MAX_STEPS: usize = 2_500_000;
const MAX_SOURCE_LINE_BYTES: usize = 300;

const STYLE: &str = include_str!("../viewer/style.css");
const BODY: &str = include_str!("../viewer/body.html");
const LAYOUT: &str = concat!(
    include_str!("../viewer/vendor/dagre.min.js.LEGAL.txt"),
    include_str!("../viewer/vendor/dagre.min.js"),
);
const VIEWER: &str = concat!(
    include_str!("../viewer/elements.js"),
    include_str!("../viewer/graph.js"),
    include_str!("../viewer/scene.js"),
    include_str!("../viewer/camera.js"),
    include_str!("../viewer/shapes.js"),
    include_str!("../viewer/routes.js"),
    include_str!("../viewer/drawing.js"),
    include_str!("../viewer/panel.js"),
    include_str!("../viewer/main.js"),
);

/// The information that a page shows in addition to the graph.
#[derive(Default)]
pub struct Page<'a> {
    pub machine: &'a str,
    /// Sentences for the top of the side panel.
    pub summary: Vec<String>,
    pub details: Option<&'a dyn Fn(StateId) -> StateDetails>,
    /// The scripts, from which a step's line is quoted.
    pub sources: Option<&'a Sources>,
    /// The name and description of each declared requirement.
    pub requirements: &'a [(Name, String)],
    pub highlights: &'a [Highlight],
    /// The steps that a test run covered, as indexes into [`Graph::all_steps`].
    pub covered: Option<Vec<usize>>,
    /// The steps at which a test failed, as indexes into [`Graph::all_steps`].
    pub failed: Vec<usize>,
}

/// A path to highlight: a test, a counterexample or a trace.
pub struct Highlight {
    pub name: String,
    /// The verdict's name in reports.
    pub verdict: Option<&'static str>,
    pub note: String,
    pub start: StateId,
    /// Indexes into [`Graph::all_steps`], in the order taken.
    pub steps: Vec<usize>,
}

/// Writes the HTML page for `graph`.
pub fn write(out: &mut dyn Write, graph: &Graph, page: &Page) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n\
         <title>cordc</title>\n<style>\n{STYLE}</style>\n{BODY}\
         <script id=\"data\" type=\"application/json\">"
    )?;
    PageData::new(graph, page)
        .serialize(&mut serde_json::Serializer::with_formatter(&mut out, ScriptSafeFormatter))?;
    write!(
        out,
        "</script>\n<script>\n{LAYOUT}</script>\n<script>\n\"use strict\";\n{VIEWER}</script>\n</html>\n"
    )?;
    out.flush()
}

/// Escapes `<` in JSON strings, so that no string can close the enclosing script element.
struct ScriptSafeFormatter;

impl serde_json::ser::Formatter for ScriptSafeFormatter {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        out.write_all(text.replace('<', "\\u003c").as_bytes())
    }
}

/// The JSON that is embedded in the page. `viewer/types.d.ts` describes the fields.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct PageData<'a> {
    machine: &'a str,
    summary: &'a [String],
    state_count: usize,
    step_count: usize,
    initial: Vec<usize>,
    numbers: Vec<usize>,
    flags: Vec<u8>,
    names: Vec<&'a Name>,
    ends: Vec<usize>,
    step_labels: Vec<usize>,
    targets: Vec<i32>,
    labels: Vec<LabelData<'a>>,
    requirements: &'a [(Name, String)],
    quotations: Vec<(String, &'a str)>,
    columns: Vec<VariableColumn>,
    cells: Vec<(usize, String)>,
    contents: Vec<Vec<usize>>,
    highlights: Vec<HighlightData<'a>>,
    covered: Option<Vec<usize>>,
    failed: Vec<usize>,
}

#[derive(Serialize)]
struct LabelData<'a> {
    text: String,
    name: String,
    halves: Option<[String; 2]>,
    input: Option<u32>,
    requirements: Vec<&'a Name>,
    source: Option<String>,
}

#[derive(Serialize, PartialEq, Eq, Hash)]
struct VariableColumn {
    name: Name,
    probe: bool,
}

#[derive(Serialize)]
struct HighlightData<'a> {
    name: &'a str,
    verdict: Option<&'static str>,
    note: &'a str,
    start: usize,
    steps: Vec<usize>,
}

type InternTable<T> = IndexSet<T, FxBuildHasher>;

impl<'a> PageData<'a> {
    fn new(graph: &'a Graph, page: &'a Page) -> Self {
        let states = select_states(graph, page);
        let mut data = Self {
            machine: page.machine,
            summary: &page.summary,
            requirements: page.requirements,
            state_count: graph.state_count(),
            step_count: graph.all_steps().len(),
            initial: graph.initial.iter().filter_map(|state| states.get_index_of(state)).collect(),
            numbers: states.iter().map(|state| state.index()).collect(),
            names: states.iter().filter_map(|&state| graph.names.get(state.index())).collect(),
            ..Self::default()
        };
        let mut labels = InternTable::default();
        let mut first_steps = FxHashMap::default();
        for &state in &states {
            first_steps.insert(state, data.targets.len());
            for step in graph.steps(state) {
                data.step_labels.push(labels.insert_full(step.label).0);
                data.targets
                    .push(states.get_index_of(&step.target).map_or(-1, |index| index as i32));
            }
            let flags = graph.flags(state);
            data.flags.push(
                u8::from(flags.accepting) | u8::from(flags.error) << 1 | u8::from(flags.bound) << 2,
            );
            data.ends.push(data.targets.len());
        }
        let lines = labels.iter().filter_map(|&label| graph.label(label).source.as_ref());
        let quote_line =
            |line: &SourceLine| Some((line.to_string(), get_source_text(page.sources?, line)?));
        data.quotations = lines.unique().filter_map(quote_line).collect();
        let classes = LabelClasses::from_graph(graph);
        data.labels =
            labels.into_iter().map(|label| LabelData::new(graph, &classes, label)).collect();
        if let Some(details) = page.details {
            data.add_state_details(states.iter().map(|&state| details(state)));
        }
        let renumber = |&index: &usize| {
            let source = graph.find_source_state(index);
            Some(first_steps.get(&source)? + index - graph.step_range(source).start)
        };
        data.covered =
            page.covered.as_ref().map(|steps| steps.iter().filter_map(renumber).collect());
        data.failed = page.failed.iter().filter_map(renumber).collect();
        let is_included = |index: &&usize| states.contains(&graph.all_steps()[**index].target);
        let highlights = page.highlights.iter().filter_map(|highlight| {
            Some(HighlightData {
                name: &highlight.name,
                verdict: highlight.verdict,
                note: &highlight.note,
                start: states.get_index_of(&highlight.start)?,
                steps: highlight.steps.iter().take_while(is_included).map_while(renumber).collect(),
            })
        });
        data.highlights = highlights.collect();
        data
    }

    fn add_state_details(&mut self, details: impl Iterator<Item = StateDetails>) {
        let (mut columns, mut cells) = (InternTable::default(), InternTable::default());
        for StateDetails { variables, probes } in details {
            let entries = [(variables, false), (probes, true)].into_iter();
            let entries = entries
                .flat_map(|(entries, probe)| entries.into_iter().map(move |entry| (entry, probe)));
            let row = entries.map(|((name, literal), probe)| {
                cells
                    .insert_full((columns.insert_full(VariableColumn { name, probe }).0, literal))
                    .0
            });
            self.contents.push(row.collect());
        }
        (self.columns, self.cells) = (columns.into_iter().collect(), cells.into_iter().collect());
    }
}

/// Returns the text of the line `source`, or `None` if its file name matches several scripts.
fn get_source_text<'a>(sources: &'a Sources, source: &SourceLine) -> Option<&'a str> {
    let matching_scripts = sources.iter().filter(|(_, script)| script.name() == &*source.file);
    let (_, script) = matching_scripts.exactly_one().ok()?;
    let line = script.text().lines().nth(source.line.checked_sub(1)? as usize)?.trim();
    Some(&line[..line.floor_char_boundary(MAX_SOURCE_LINE_BYTES)])
}

/// Selects the states of the page: the initial states, the states on highlighted paths, and then
/// the others in breadth-first order.
fn select_states(graph: &Graph, page: &Page) -> InternTable<StateId> {
    let highlighted_states = page.highlights.iter().flat_map(|highlight| {
        let targets = highlight.steps.iter().map(|&index| graph.all_steps()[index].target);
        [highlight.start].into_iter().chain(targets)
    });
    let (mut selected, mut step_count) = (InternTable::default(), 0);
    let mut select = |state| {
        if selected.len() >= MAX_STATES || step_count >= MAX_STEPS {
            return false;
        }
        step_count += if selected.insert(state) { graph.steps(state).len() } else { 0 };
        true
    };
    let mut queue: InternTable<_> = graph.initial.iter().copied().take(MAX_STATES / 10).collect();
    let mut has_capacity = queue.iter().copied().chain(highlighted_states).all(&mut select);
    queue.extend(&graph.initial);
    let mut queue_index = 0;
    while has_capacity && let Some(&state) = queue.get_index(queue_index) {
        queue_index += 1;
        has_capacity = select(state);
        queue.extend(graph.steps(state).iter().map(|step| step.target));
    }
    _ = graph.states().all(select);
    selected
}

impl<'a> LabelData<'a> {
    fn new(graph: &'a Graph, classes: &LabelClasses, id: LabelId) -> Self {
        let (action, label) = (graph.action(id), graph.label(id));
        let halves = action.kind.has_return().then(|| {
            let outputs = label.outputs.iter().zip(action.outputs());
            let outputs: Vec<_> = outputs
                .map(|(value, parameter)| format!("out {}", value.format_literal(&parameter.ty)))
                .collect();
            let mut return_text = action.name.to_string();
            if !outputs.is_empty() {
                return_text += &format!("({})", outputs.join(", "));
            }
            if action.result != Type::Void {
                return_text += &format!(" / {}", label.result.format_literal(&action.result));
            }
            [label.format_input(action), return_text]
        });
        Self {
            text: format_step_caption(graph, id),
            name: action.name.to_string(),
            halves,
            input: classes.get_input_class(id),
            requirements: label.requirements.iter().chain(&label.assumed).collect(),
            source: label.source.as_ref().map(ToString::to_string),
        }
    }
}
