//! Writes a graph in Graphviz DOT.

use std::io::{self, BufWriter, Write};

use cord_model::{Graph, LabelId};

use crate::captions::{format_label_caption, format_state_caption, get_mealy_names};

/// Graphviz rejects strings longer than 16 KiB, so long strings are split and joined with `+`.
const MAX_CHUNK_CHARACTERS: usize = 2_000;

/// Writes `graph` with the name `machine`. Accepting states have a double outline, and
/// uncontrollable steps are dashed.
pub fn write(out: &mut dyn Write, graph: &Graph, machine: &str) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    writeln!(out, "digraph {} {{", quote_string(machine))?;
    writeln!(out, "    node [fontname=\"sans-serif\"];\n    edge [fontname=\"sans-serif\"];")?;
    for state in graph.states() {
        let flags = graph.flags(state);
        let peripheries = if flags.accepting { ", peripheries=2" } else { "" };
        let shape = match () {
            _ if flags.error => ", shape=octagon, color=red",
            _ if flags.bound => ", style=dashed",
            _ => "",
        };
        writeln!(
            out,
            "    s{state} [label={}{peripheries}{shape}];",
            quote_string(&format_state_caption(graph, state))
        )?;
    }
    for (index, state) in graph.initial.iter().enumerate() {
        writeln!(
            out,
            "    __start{index} [label=\"\", shape=point];\n    __start{index} -> s{state};"
        )?;
    }
    let texts: Vec<_> =
        LabelId::range(graph.labels.len()).map(|label| quote_label(graph, label)).collect();
    for state in graph.states() {
        for step in graph.steps(state) {
            let style =
                if graph.kind(step.label).is_controllable() { "" } else { ", style=dashed" };
            writeln!(
                out,
                "    s{state} -> s{} [label={}{style}];",
                step.target, texts[step.label]
            )?;
        }
    }
    writeln!(out, "}}")?;
    out.flush()
}

/// Quotes the caption of `label`. If a Mealy input or output contains a slash that could be parsed
/// as the separator, every slash but the separator is escaped. Graphviz renders both forms
/// identically.
fn quote_label(graph: &Graph, label: LabelId) -> String {
    let separator_index = get_mealy_names(graph, label)
        .filter(|(input, output)| format!(" {input} {output} ").contains(" / "))
        .map(|(input, _)| input.chars().count() + 1);
    let escapes_slash = |index| separator_index.is_some_and(|separator| index != separator);
    quote_with_slash_escapes(&format_label_caption(graph, label), escapes_slash)
}

fn quote_string(text: &str) -> String {
    quote_with_slash_escapes(text, |_| false)
}

/// Quotes `text`. `escapes_slash` receives the character index of each slash and returns whether to
/// escape it.
fn quote_with_slash_escapes(text: &str, escapes_slash: impl Fn(usize) -> bool) -> String {
    let mut quoted = String::from('"');
    for (position, character) in text.chars().enumerate() {
        if position > 0 && position.is_multiple_of(MAX_CHUNK_CHARACTERS) {
            quoted.push_str("\" + \"");
        }
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            // Graphviz expands entities even in plain labels.
            '&' => quoted.push_str("&amp;"),
            '/' if escapes_slash(position) => quoted.push_str("&#47;"),
            // Graphviz would copy these characters into SVG, where they are invalid.
            '\u{fffe}' | '\u{ffff}' => quoted.push(char::REPLACEMENT_CHARACTER),
            _ if character.is_control() => quoted.push(char::REPLACEMENT_CHARACTER),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
