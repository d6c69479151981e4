//! Writes a graph as a Mermaid flowchart.

use std::io::{self, BufWriter, Write};

use cord_model::{Graph, LabelId};

use crate::captions::{format_label_caption, format_state_caption};

/// Writes `graph` with the title `machine`. Accepting states are double circles, and uncontrollable
/// steps are dotted.
pub fn write(out: &mut dyn Write, graph: &Graph, machine: &str) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    writeln!(out, "flowchart TD\n    accTitle: {}", escape_label(machine))?;
    for state in graph.states() {
        let flags = graph.flags(state);
        let (open, close) = match () {
            _ if flags.error => ("{{", "}}"),
            _ if flags.accepting => ("(((", ")))"),
            _ => ("((", "))"),
        };
        writeln!(
            out,
            "    s{state}{open}\"{}\"{close}",
            escape_label(&format_state_caption(graph, state))
        )?;
    }
    for (index, state) in graph.initial.iter().enumerate() {
        writeln!(out, "    start{index}[\"start\"] --> s{state}")?;
    }
    let labels = LabelId::range(graph.labels.len());
    let texts: Vec<_> =
        labels.map(|label| escape_label(&format_label_caption(graph, label))).collect();
    for state in graph.states() {
        for step in graph.steps(state) {
            let arrow = if graph.kind(step.label).is_controllable() { "-->" } else { "-.->" };
            writeln!(out, "    s{state} {arrow}|\"{}\"| s{}", texts[step.label], step.target)?;
        }
    }
    out.flush()
}

/// Escapes `text` for a label. Mermaid interprets HTML, Markdown, math and directives in labels, so
/// most punctuation is replaced by numeric entities.
fn escape_label(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\n' => escaped.push_str("<br>"),
            ' ' | '(' | ')' | ',' | '.' | '/' | '=' => escaped.push(character),
            _ if character.is_alphanumeric() => escaped.push(character),
            _ => escaped.push_str(&format!("#{};", u32::from(character))),
        }
    }
    // An empty label does not parse.
    if escaped.trim().is_empty() { "#32;".into() } else { escaped }
}
