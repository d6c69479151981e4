//! The front end on large projects: `check`, `fmt`, and the time from a keystroke to diagnostics.

#[path = "../editor/client.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod client;

use std::time::Instant;

use serde_json::json;

use crate::measure::Measurement;
use crate::support::{CORDC, Sandbox};
use client::Editor;

/// Generates one part of a project: a model and several scenarios, as in large real scripts.
fn generate_part(number: usize) -> String {
    let mut text = String::from(
        r#"/// How part # opens a file.
enum Access# { Read, Write, Both }

config Main#
{
    action void Files#.Open#(int file, Access# access, string name)
        where file in {1..3}, name in {"a", "b"};
    action bool Files#.Write#(int file, int length, out int written)
        where {. Condition.In(file, 1, 2, 3); Condition.In(length, 0, 512); .};
    action event void Files#.Closed#(int file);
    switch ForExploration = false;
}

model Part#
{
    Map<int, Access#> open;

    rule Open#(int file, Access# access, string name)
    {
        require !open.ContainsKey(file) && open.Count < 2;
        open[file] = access;
    }

    rule bool Write#(int file, int length, out int written)
    {
        written = 0;
        if (!open.ContainsKey(file) || open[file] == Access#.Read) return false;
        written = length;
        return true;
    }

    rule Closed#(int file in open.Keys) { open.Remove(file); }
}

machine Model#() : Main#
{
    construct model program from Main# where Scope = "Part#"
}
"#,
    );
    for scenario in 0..4 {
        text += &r#"
// Opens a file, then writes or loses it.
machine Scenario#_@() : Main# where TestEnabled = false
{
    (
        Open#({1, 2}, Access#.Write, "a");
        (call Write#(1, 512, out _); return Write#(1, 512, out 512) / true | Closed#);
        Write#(_, 0, out _)?;
    )
    || Model#
}
"#
        .replace('@', &scenario.to_string());
    }
    text.replace('#', &format!("x{number}"))
}

fn create_project(line_count: usize, file_count: usize) -> Sandbox {
    let parts = (line_count / file_count).div_ceil(generate_part(0).lines().count());
    let sandbox = Sandbox::empty();
    for file in 0..file_count {
        sandbox.write(
            &format!("{file}.cord"),
            (0..parts).map(|number| generate_part(file * parts + number)).collect::<String>(),
        );
    }
    sandbox
}

pub fn run() {
    for (lines, files) in [(13_000, 1), (130_000, 10), (130_000, 1)] {
        let size = format!("{lines} lines in {files} file(s)");
        let sandbox = create_project(lines, files);
        for arguments in [&["check"][..], &["fmt", "--check"]] {
            let measured =
                Measurement::measure_median(11, sandbox.create_command(CORDC).args(arguments));
            measured.print_row(&format!("{}, {size}", arguments[0])).run.assert_success();
        }
        let text = sandbox.read("0.cord");
        let mut editor = Editor::start(sandbox, "utf-16");
        editor.open_document("0.cord", &text);
        let (start, end) = (
            editor.find_position("0.cord", "|| $Modelx7\n"),
            editor.find_position("0.cord", "|| M$odelx7\n"),
        );
        let keystroke = |(letter, error_count)| {
            // Simulates the interval between keystrokes.
            std::thread::sleep(std::time::Duration::from_millis(100));
            let start_time = Instant::now();
            let diagnostics = editor.apply_change(
                "0.cord",
                json!({ "range": { "start": start, "end": end }, "text": letter }),
            );
            assert_eq!(diagnostics.len(), error_count, "{diagnostics:?}");
            start_time.elapsed()
        };
        let mut times: Vec<_> =
            [("N", 1), ("M", 0)].into_iter().cycle().take(22).map(keystroke).skip(1).collect();
        times.sort();
        let (median, worst) = (times[10].as_secs_f64(), times[20].as_secs_f64());
        println!("  {:<52} {median:>8.3} s {worst:>8.3} s at worst", format!("keystroke, {size}"));
        editor.shut_down();
    }
}
