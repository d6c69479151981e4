//! `cordc explore`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use cord_check::switches::Command;
use cord_formats::html::{self, Page};
use cord_formats::{dot, json, mermaid};
use cord_model::{Graph, StateFlags};

use crate::outcome::CommandResult;
use crate::session::{ScriptArguments, Session};
use crate::{highlights, output};

/// Build a machine's whole graph, and count or draw it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc explore cache.cord --machine Model --set Keys=6
  cordc explore cache.cord --machine Model --format dot | dot -Tsvg > cache.svg
  cordc explore cache.cord --machine Model --format html -o cache.html")]
pub struct Arguments {
    #[command(flatten)]
    scripts: ScriptArguments,

    /// The machine; optional if there is only one
    #[arg(short, long)]
    machine: Option<String>,

    /// The output format
    #[arg(long, default_value = "summary")]
    format: Format,

    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// With `--format html`: highlight each test of this machine
    #[arg(long, value_name = "MACHINE")]
    tests: Option<String>,

    /// With `--format html`: highlight a trace that a failed test saved
    #[arg(long = "trace", value_name = "FILE")]
    traces: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The numbers of states and steps
    Summary,
    /// A graph that `construct import` reads back
    Json,
    /// For Graphviz
    Dot,
    /// For Markdown
    Mermaid,
    /// An interactive page that works offline
    Html,
}

pub fn run(arguments: Arguments) -> CommandResult {
    let is_html = matches!(arguments.format, Format::Html);
    if !is_html && (arguments.tests.is_some() || !arguments.traces.is_empty()) {
        let error = cord_model::Diagnostic::new("only a page can show `--tests` and `--trace`");
        return Err(error.with_hint("add `--format html`").into());
    }
    let session = Session::open(&arguments.scripts)?;
    session.check_outputs(&[("--output", arguments.output.as_deref())], &arguments.traces)?;
    let machine = session.select_machine(arguments.machine.as_deref())?;
    let suite =
        arguments.tests.as_deref().map(|name| session.select_machine(Some(name))).transpose()?;
    let machines: Vec<_> = [machine].into_iter().chain(suite).collect();
    session.report_ineffective_switches(&machines, Command::Explore)?;
    let exploration = session.explore_machine(machine)?;
    // The graph is written even if it has an error state, since it helps to debug the error.
    let result = session.report_diagnostics(&exploration.diagnostics);
    let name = &session.scripts.machine(machine).name;
    let mut highlights = Vec::new();
    if is_html {
        let graph = &exploration.graph;
        for path in &arguments.traces {
            highlights.push(highlights::highlight_trace(graph, path)?);
        }
        highlights.extend(highlights::find_counterexamples(&exploration, &session.scripts.sources));
        if let Some(suite) = suite {
            let plans = session.explore_machine(suite)?;
            session.report_diagnostics(&plans.diagnostics)?;
            highlights.extend(highlights::highlight_tests(graph, &plans.graph));
        } else if graph.initial.len() > 1 {
            highlights.extend(highlights::highlight_tests(graph, graph));
        }
    }
    let page = Page {
        machine: name,
        details: Some(&|state| exploration.get_state_details(state)),
        sources: Some(&session.scripts.sources),
        requirements: &session.scripts.checked.program.requirements,
        highlights: &highlights,
        ..Page::default()
    };
    let write = |out: &mut dyn Write| write_graph(out, &exploration.graph, arguments.format, &page);
    match &arguments.output {
        Some(path) => cord_project::write_atomically(path, write)?,
        None => output::write_stdout(write)?,
    }
    result
}

fn write_graph(out: &mut dyn Write, graph: &Graph, format: Format, page: &Page) -> io::Result<()> {
    match format {
        Format::Summary => write_summary(out, graph, page.machine),
        Format::Json => json::write(out, graph, page.machine, page.details),
        Format::Dot => dot::write(out, graph, page.machine),
        Format::Mermaid => mermaid::write(out, graph, page.machine),
        Format::Html => html::write(out, graph, page),
    }
}

fn write_summary(out: &mut dyn Write, graph: &Graph, machine: &str) -> io::Result<()> {
    let count = |has_flag: fn(StateFlags) -> bool| {
        graph.states().filter(|&state| has_flag(graph.flags(state))).count()
    };
    writeln!(out, "machine: {machine}")?;
    writeln!(out, "states: {}", graph.state_count())?;
    writeln!(out, "steps: {}", graph.all_steps().len())?;
    writeln!(out, "accepting: {}", count(|flags| flags.accepting))?;
    let requirements: BTreeSet<_> =
        graph.used_labels().flat_map(|(_, label)| &label.requirements).collect();
    let optional_counts = [
        ("requirements", requirements.len()),
        ("errors", count(|flags| flags.error)),
        ("cut by a bound", count(|flags| flags.bound)),
    ];
    let mut nonzero_counts = optional_counts.into_iter().filter(|(_, number)| *number > 0);
    nonzero_counts.try_for_each(|(name, number)| writeln!(out, "{name}: {number}"))
}
