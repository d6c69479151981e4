//! `cordc explore` on each shape of machine, at a usual size and at ten times that.

use itertools::Itertools;

use crate::measure::Measurement;
use crate::support::{CORDC, Sandbox};

const DECLARATIONS: &str = "
const int Size = 1;
config C
{
    action void Right(); action void Up(); action void Reset();
    action int Get(int key);
}
model Grid
{
    int x; int y;
    rule Right() { require x < Size; x++; }
    rule Up() { require y < 100; y++; }
    rule Reset() { require x + y > 0; x = 0; y = 0; }
    accepting x + y == 0;
}
machine Model() : C { construct model program }
machine Outward() : C { (Right | Up)* || Model }
machine Onward() : C { (Right | Up){0, 3} || Model }
machine Back() : C { Reset || Model }
";

/// Returns a machine's body for a given size.
type Shape = fn(usize) -> String;

const SHAPES: &[(&str, Shape)] = &[
    ("a sequence", |size| (0..size).map(|key| format!("Get({key})")).join("; ")),
    ("a union", |size| (0..size).map(|key| format!("Get({key}); Up")).join(" | ")),
    ("a repetition", |size| format!("(Right; Up){{{}}}", 10 * size)),
    ("let", |size| format!("let int key where key in {{1..{}}} in Get(key) / key", 10 * size)),
    ("a table", |size| {
        let state = |n| format!("S{n} {{ Get(0) / {} => S{}; }}", n % 7, (n + 1) % size);
        format!("states {{ {} }}", (0..size).map(state).join("\n"))
    }),
    ("bounded exploration", |size| {
        format!("construct bounded exploration where PathDepth = {} for Outward", 2 * size)
    }),
    ("accept completion", |_| {
        "construct accept completion where Completer = \"Back\" for (Right*; Up{50}) || Model"
            .into()
    }),
    ("point shoot", |_| {
        let switches = "Shoot = \"Onward\", Completer = \"Back\"";
        format!("construct point shoot where {switches} with (. Grid.y == 50 .) for Outward")
    }),
];

pub fn run() {
    for ((name, shape), size) in SHAPES.iter().cartesian_product([1000, 10_000]) {
        let script = format!("{DECLARATIONS}machine M() : C {{ {} }}", shape(size));
        let sandbox = Sandbox::with_script(&script);
        let mut cordc = sandbox.create_command(CORDC);
        cordc.args(["explore", "--machine", "M", "--set", &format!("Size={size}")]);
        let measurement = Measurement::measure_median(3, &mut cordc);
        let steps = measurement.run.stdout.lines().find_map(|line| line.strip_prefix("steps: "));
        let row = format!("{name}, {} steps", steps.unwrap_or("no"));
        measurement.print_row(&row).run.assert_success();
    }
}
