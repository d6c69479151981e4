//! Expressions and statements, each as the body of a rule whose result is checked.

use std::fmt::Write;

use super::traces::Graph;
use crate::support::{ProcessOutput, Sandbox};

const DECLARATIONS: &str = "
const int N = 3;
handle Job;
const Set<int> Odd = {1, 3} + {N + 2};
enum Mode { Read, Write = 4, Change = Write }
enum Recv { Value(int), Both(int, bool), Empty }
flags Days { Mon = 1, Tue = 2, Wed = 4 }
struct Point { int X; int Y; }
model Data
{
    Sequence<int> list = [3, 1, 2];
    Map<int, string> names = {1 -> \"a\", 2 -> \"b\"};
    Map<int, Map<int, Point>> nested = {1 -> {2 -> Point(3, 4)}};
    int[N] array;
    int? none;
    int two = 2;
    bool[N > 2 && N != 4 ? Math.Max(N, 5) : 1] sized;
    void Swap(ref int a, ref int b) { (a, b) = (b, a); }
    void Hire(out Job job, ref Sequence<int> log) { job = new Job; log.Add(7); }
    bool Halve(int n, out int half) { if (n % 2 != 0) return false; half = n / 2; return true; }
    int Factorial(int n) => n < 2 ? 1 : n * Factorial(n - 1);
    int Pick(Recv got) => got switch { Recv.Value(> 9) => 9, Recv.Value(var n) => n, Recv.Both(_, var b) when b => -1, _ => 0 };
";

/// The result's type, an expression or statements, and the result as it is printed.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str)] = &[
    ("int", "-7 / two * 10 + -7 % two", "-31"),
    ("long", "int.MaxValue + (long)two", "2147483649"),
    ("long", "uint u = 1; return u - two;", "-1"),
    ("int", "byte b = 200; return b + b;", "400"),
    ("byte", "byte b = 1; b <<= two; b++; return b;", "5"),
    ("int", "~two & 0xF ^ 1 | 16 >> two", "12"),
    ("uint", "~0u - (uint)two", "4294967293"),
    ("usize", "usize size = list.Count; return size * two;", "6"),
    ("double", "1 / two + 1.0 / two", "0.5"),
    ("(bool, bool, bool, bool)", "long n = 2; byte b = 2; int? m = 2; return (n.Equals(two), b.Equals(2), m.Equals(two), m.Equals(null));", "(true, true, true, false)"),
    ("int", "(int)(two * -1.9)", "-3"),
    ("(bool, bool, bool, bool)", "double n = 0.0 / (two - 2); return (n == n, n.Equals(NaN), n is double.NaN, double.IsNaN(n));", "(false, true, true, true)"),
    ("(bool, bool, bool)", "(float.IsInfinity(-1f / (two - 2)), double.IsFinite(two), double.IsFinite(NaN))", "(true, true, false)"),
    ("(double, double, int, bool)", "double z = -0.0 * two; Set<double> all = {z, 0.0}; return (z, 1 / z, all.Count, all.Contains(z));", "(0.0, -inf, 1, true)"),
    ("(double?, bool)", "double? z = -0.0 * two; var pair = (1.0, z); pair.Item1 = z.Value; return (z, pair == (0.0, 0.0));", "(0.0, true)"),
    ("(double, double)", "Sequence<double> all = [1, NaN, 2]; return (all.Min(), all.Max());", "(NaN, 2.0)"),
    ("float", "float f = 0.1; f *= 0.5; return f;", "0.05"),
    ("float", "[16777216f, 1f, 1f].Sum()", "16777218.0"),
    ("string", "1e21 + \" \" + 1e-5f + \" \" + -inf + \" \" + 17351637122541.5625", "\"1E+21 1E-05 -Infinity 17351637122541.562\""),
    ("(bool, bool, int, double, string)", "(0.1m + 0.2m == 0.3m, -1.5m < -1, (int)(4.35m * 100), (double)(1m / 8), \"\" + (1.10m - N))", "(true, true, 435, 0.125, \"-1.90\")"),
    ("(Mode, int, bool, Mode)", "var mode = Mode.Read; mode += 4; return (mode, mode - Mode.Read, mode == 0, 4 + Mode.Read);", "(Mode.Write, 4, false, Mode.Write)"),
    ("(byte?, char)", "byte? b = 1; b++; var c = 'a'; c++; return (b, c);", "(2, 'b')"),
    ("(string, string, string, string)", "(Enumerable.Repeat('x', 3), (string)Sequence<char>{'a', 'b'}, \"<\" + Enumerable.Repeat('y', two).ToString(), new string('z', two))", "(\"xxx\", \"ab\", \"<yy\", \"zz\")"),
    ("char", "(char)('a' + two)", "'c'"),
    ("bool", "byte b = 1; return b < 300 && b != -1 && (true ^ two == 3);", "true"),
    ("int", "Math.Max(two, 1) * 100 + Math.Abs(-two) * 10 + Math.Clamp(9, 0, two)", "222"),
    ("string", "\"n\" + two + 'x' + true", "\"n2xTrue\""),
    ("string", "\"hello\".Substring(1, two) + \"hello\".Length + \"abc\".Last()", "\"el5c\""),
    ("(bool, bool, bool, bool)", "(\"abc\".Contains(\"bc\"), \"abc\".Contains(\"ac\"), \"abc\".StartsWith(\"abcd\"), \"abc\".EndsWith(\"c\"))", "(true, false, false, true)"),
    ("bytes", "bytes data = {1, 2}; data[0] = 65; data.Add(66); return data.Remove(2) + b\"C\";", "b\"ABC\""),
    ("(int, Mode)", "((int)Mode.Change + two, (Mode)(two * 2))", "(6, Mode.Write)"),
    ("(bool, bool)", "var days = Days.Mon | Days.Wed; days &= ~Days.Mon; return (days.HasFlag(Wed), days == 0);", "(true, false)"),
    ("(int, int, bool)", "(none ?? 7, none.GetValueOrDefault(), none.HasValue || none == two)", "(7, 0, false)"),
    ("(bool, bool, int?, int?)", "int? one = 1; one++; return (none < 5, one >= two, none + 1, 3 * one);", "(false, true, null, 6)"),
    ("(int, int)", "string? text = \"ab\"; Set<int>? more = {1}; more.Add(2); return (text.Length, more.Sum());", "(2, 3)"),
    ("(bool, bool)", "Job job; var wasNull = job == null; job = new Job; Set<Job> all = {job}; return (wasNull, all.Contains(job));", "(true, true)"),
    ("Set<int>", "var x = 1; uint size = list.Count; return list.Select(x => x % 2);", "Set<int>{0, 1}"),
    ("Recv?", "Mode.Read + two * 2 == Mode.Write ? Recv.Empty : null", "Recv.Empty"),
    ("int?", "none ??= 4; return none.Value > 3 ? none : null;", "4"),
    ("(int?, int?)", "Point? p = null, q = Point(Y = 1); return (p?.Y, q?.Y);", "(null, 1)"),
    ("Point", "var p = new Point { X = 1 }; var q = p with { Y = 2 }; p.X = 9; return q;", "Point(X = 1, Y = 2)"),
    ("Point", "nested[1][2].Y += 5; return nested[1][2];", "Point(X = 3, Y = 9)"),
    ("Point", "Point(X = _)", "Point(X = _, Y = 0)"),
    ("Result<void, (int, bool)>", "two == 2 ? Err((1, _)) : Ok()", "Err((1, _))"),
    ("Result<void, int>", "Ok()", "Ok()"),
    ("int", "Result<int, string> r = Ok(5); return r is Ok(var v) && r.IsOk ? v + r.Value : 0;", "10"),
    ("(int, int, int, int)", "(Pick(Recv.Value(20)), Pick(Value(2)), Pick(Both(1, true)), Pick(Empty))", "(9, 2, -1, 0)"),
    ("(int, int)", "var (a, b) = (1, 2); (a, b) = (b, a + b); return (a, b);", "(2, 3)"),
    ("int", "(int low, int high) pair = (1, 2); return pair.high * 10 + pair.Item1;", "21"),
    ("int", "var i = 0; array[i++] += 5; array[++i] = i; return array[0] * 100 + array[2] * 10 + i;", "522"),
    ("int", "Factorial(5)", "120"),
    ("int", "sized.Length", "5"),
    ("(int, int, long)", "(1 << 33, 1 << two + 31, 1L << two + 31)", "(2, 2, 8589934592)"),
    ("(int, int, int)", "var i = 0; Swap(ref list[i++], ref two); return (list[0], two, i);", "(2, 3, 1)"),
    ("(bool, bool, int, int)", "var odd = 9; return (Halve(8, out var even), Halve(3, out odd) || !Halve(2, out _), even, odd);", "(true, false, 4, 0)"),
    ("(Job, int)", "Hire(out var job, ref list); return (job, list.Last());", "(Job#0, 7)"),
    ("(int, int, int, int)", "(list.MinBy(x => -x), list.MaxBy(x => -x), list.FindIndex(x => x < 3), list.FindIndex(x => x > 3))", "(3, 1, 1, -1)"),
    ("Sequence<string>", "names.OrderByDescending(it => it.Key).Select(it => it.Value)", "Sequence<string>{\"b\", \"a\"}"),
    ("Set<int>", "var all = Odd; all.UnionWith(list); all.ExceptWith({1}); all.IntersectWith({1..4}); return all;", "Set<int>{2, 3}"),
    ("int", "var sum = 0; for (var i = 0; ; i++) { if (i == 2) continue; if (i > 4) break; sum += i; } return sum;", "8"),
    ("int", "var n = 0; do n++; while (n < 0); while (n < 5) n *= two; return n;", "8"),
    ("int", "var n = 0; foreach (var i in {1..4}) { switch (i) { default: n += 1; break; case 2: continue; case 3 or 4: n += 10; break; } n += 100; } return n;", "321"),
    ("int", "if (two == 1) return 1; else if (two == 2) two = 3; else if (two == 3) return 0; return two;", "3"),
    ("string", "var all = \"\"; foreach (var (key, name) in names) all += name + key; return all;", "\"a1b2\""),
    ("Set<int>", "Odd - {1} + 7 - 3 | {N..2} | {9..10}", "Set<int>{5, 7, 9, 10}"),
    ("Set<int>", "list.ToSet().Union([5]).Intersect(Odd).Except({1})", "Set<int>{3, 5}"),
    ("Set<int>", "new SetContainer<int>(list) + new Set<int>(7, 8) + new Set<int>(9)", "Set<int>{1, 2, 3, 7, 8, 9}"),
    ("Sequence<int>", "list.Insert(1, 9); list.RemoveAt(0); list.Remove(7); list.Add(1); list.Remove(1); return list;", "Sequence<int>{9, 2, 1}"),
    ("Sequence<int>", "var other = list.Add(4); list.Sort(); return list + other.Reverse().Take(2) + list.Skip(9) + list.Take(-1);", "Sequence<int>{1, 2, 3, 4, 2}"),
    ("Sequence<int>", "list.Where(x => x > 1).Select(x => x * x) + list.OrderBy(x => -x).Tail - [1]", "Sequence<int>{9, 4, 2}"),
    ("Sequence<int>", "Enumerable.Range(2, 2) + Enumerable.Repeat(0, two)", "Sequence<int>{2, 3, 0, 0}"),
    ("(int, int, int, int, int)", "(list.Sum(), list.Min(), list.Max(x => -x), list.Count(x => x != 1), list.IndexOf(2))", "(6, 1, -1, 2, 2)"),
    ("(int, int, int, int)", "(list.First(x => x < 3), list.Last(), list.FirstOrDefault(x => x > 3), Odd.ElementAt(1))", "(1, 2, 0, 3)"),
    ("(bool, bool, bool)", "(names.ContainsValue(\"b\"), names.All((key, name) => key < 2), names.Keys.IsSubsetOf(list))", "(true, false, true)"),
    ("(string, string?)", "(names.GetValueOrDefault(3), names.GetValueOrDefault(3, null))", "(\"\", null)"),
    ("string", "names.TryGetValue(2, out var name) && !names.TryGetValue(3, out _) ? name : \"none\"", "\"b\""),
    ("Map<int, string>", "names.Add(3, \"c\"); names[1] = \"z\"; names -= {2}; return names.Where(it => it.Value != \"c\");", "Map<int, string>{1 -> \"z\"}"),
    ("(int, int)", "list.Clear(); array = {1, 2, 3}; return (list.Count, array.Sum() + array.Length);", "(0, 9)"),
];

fn explore_cases(cases: &[(&str, &str, &str)]) -> ProcessOutput {
    let (mut actions, mut rules) = (String::new(), String::new());
    for (index, (ty, code, _)) in cases.iter().enumerate() {
        let body =
            if code.contains("return ") { format!("{{ {code} }}") } else { format!("=> {code};") };
        writeln!(actions, "action {ty} Case{index}();").unwrap();
        writeln!(rules, "rule Case{index}() {body}").unwrap();
    }
    let machine = "machine Once() : Main { (_; _) || (construct model program) }";
    let script = format!("{DECLARATIONS}{rules}}} config Main {{ {actions} }} {machine}");
    Sandbox::with_script(&script).run_cordc(&["explore", "--format", "json"])
}

#[test]
fn code_gives_the_results_that_csharp_would() {
    let graph = Graph::from_json(&explore_cases(CASES).assert_success().stdout);
    let mismatches = CASES.iter().enumerate().filter_map(|(index, &(_, code, expected))| {
        let results = graph.steps().filter(|step| step.action == format!("Case{index}"));
        let results: Vec<_> = results.filter_map(|step| step.result.as_deref()).collect();
        (results != [expected]).then(|| format!("{code} gives {results:?}, not {expected}"))
    });
    assert_eq!(mismatches.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn runtime_errors_are_error_states_with_a_line_number() {
    let location = format!("model.cord:{}:", DECLARATIONS.lines().count() + 1);
    for code in [
        "int.MaxValue + two",
        "1 / (two - 2)",
        "(byte)(two + 254)",
        "(int)(Mode)two",
        "Math.Clamp(0, two, 1)",
        "none.Value",
        "Job job; Set<Job> all = {job}; return 0;",
        "names[3].Length",
        "list[-1]",
        "list.Skip(3).First()",
        "list.Skip(3).Min()",
        "list.Skip(3).MinBy(x => x)",
        "two switch { 1 => 1 }",
        "assert two == 3, \"why\"; return 0;",
        "if (two == 2) throw new Exception(\"no\"); return 0;",
    ] {
        explore_cases(&[("int", code, "")])
            .assert_exit_code(1)
            .assert_output_contains("error state")
            .assert_output_contains(&location);
    }
}

#[test]
fn equals_rejects_a_number_that_csharp_would_box_as_another_type() {
    for code in [
        "two.Equals(2L)",
        "two.Equals(2.0)",
        "float f = 0.5f; return f.Equals(0.5);",
        "long? n = 2; return n.Equals(2);",
    ] {
        explore_cases(&[("bool", code, "")])
            .assert_exit_code(1)
            .assert_output_contains("in C#, `Equals` is false");
    }
}
