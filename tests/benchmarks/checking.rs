//! `cordc check` on scripts the size of the largest public one, and ten times that.

use crate::measure::Measurement;
use crate::support::{CORDC, Sandbox};

/// One protocol of a large project, with `#` for its number.
const PROTOCOL: &str = r#"
enum Status# { Success, Denied, Busy }

config Actions# : Base
{
    action Status# Adapter#.Open(int id, string name, bool exclusive)
        where {.
            Condition.In<int>(id, 1, 2, 3);
            Condition.In(name, "a", "b");
            Combination.Pairwise(id, name, exclusive);
        .};
    action void Adapter#.Read(int id, out int length) where id in {1..3};
    action event void Adapter#.Closed(int id, Status# status);
}

model Protocols.P#.Server
{
    Map<int, string> open;

    rule Status# Adapter#.Open(int id, string name, bool exclusive)
    {
        if (exclusive && open.Values.Any(other => other == name)) return Status#.Busy;
        open[id] = name;
        capture "R#";
        return Status#.Success;
    }

    rule Adapter#.Read(int id in open.Keys, out int length) { length = open[id].Length; }
}

/// Opens twice, then reads until the server closes.
machine Scenario#() : Actions#
{
    Open(1, "a", _) / Status#.Success;
    (Open({2, 3}, _, true) | Open(2, "b", false));
    Read(_, out _)*;
    Closed(1, {Status#.Success, Status#.Denied})?
}

machine Suite#() : Actions# where TestEnabled = true
{
    construct test cases where Strategy = "ShortTests"
    for Scenario# || (construct model program where Scope = "Protocols.P#")
}
"#;

/// Builds a valid script of at least `line_count` lines.
pub fn build_script(line_count: usize) -> String {
    let numbers = 0..line_count / PROTOCOL.lines().count() + 1;
    let protocols: String =
        numbers.map(|number| PROTOCOL.replace('#', &number.to_string())).collect();
    format!("config Base {{ switch StepBound = 4096; switch TestEnabled = false; }}{protocols}")
}

pub fn measure_large_scripts() {
    for line_count in [13_000, 130_000] {
        let sandbox = Sandbox::with_script(&build_script(line_count));
        let measured = Measurement::measure_median(9, sandbox.create_command(CORDC).arg("check"));
        measured.print_row(&format!("check, {line_count} lines")).run.assert_success();
    }
}
