//! Runs cases with the C# compiler of a .NET SDK. `CORD_DOTNET` is the path of its `dotnet` program.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Outcome;
use super::generator::Case;
use crate::support::{ProcessOutput, Sandbox};

/// One line, so that line numbers map to cases.
const PRELUDE: &str = "using System; static class Program { \
    static void Show<T>(int index, Func<T> evaluate) { string text; \
        try { object value = evaluate(); text = \"\" + (value is char c ? (int)c : value); } \
        catch (Exception) { text = \"!\"; } \
        Type item = Nullable.GetUnderlyingType(typeof(T)); \
        Console.WriteLine($\"{index} {(item == null ? typeof(T).Name : item.Name + '?')} {text}\"); } \
    static void Main() { foreach (var method in typeof(Cases).GetMethods()) \
        if (method.IsStatic) method.Invoke(null, null); } \
    public class Cases {";

const TYPE_NAMES: [(&str, &str); 8] = [
    ("Int16", "short"),
    ("Int32", "int"),
    ("Int64", "long"),
    ("UInt16", "ushort"),
    ("UInt32", "uint"),
    ("UInt64", "ulong"),
    ("Single", "float"),
    ("Boolean", "bool"),
];

fn find_last_subdirectory(directory: &Path) -> PathBuf {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_dir()).max().unwrap()
}

pub fn run_csharp(cases: &[Case]) -> Vec<Outcome> {
    let dotnet = std::env::var("CORD_DOTNET").expect("CORD_DOTNET is not set");
    let root = fs::canonicalize(&dotnet).unwrap().parent().unwrap().to_owned();
    let compiler = find_last_subdirectory(&root.join("sdk")).join("Roslyn/bincore/csc.dll");
    let runtime = find_last_subdirectory(&root.join("shared/Microsoft.NETCore.App"));
    let sandbox = Sandbox::empty();
    let create_command = || {
        let mut command = sandbox.create_command(&dotnet);
        command.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        command
    };
    let compile_without = |excluded: &BTreeSet<usize>| {
        let mut lines = vec![PRELUDE.to_owned()];
        lines.extend(cases.iter().enumerate().map(|(index, case)| {
            let Case { constants, statements, expression, .. } = case;
            let comment = if excluded.contains(&index) { "//" } else { "" };
            format!(
                "{comment}public static void Case{index}() {{ {constants} \
                 Show({index}, () => {{ {statements} var result = {expression}; return result; }}); }}"
            )
        }));
        sandbox.write("cases.cs", lines.join("\n") + "\n}}");
        let references = ["System.Private.CoreLib", "System.Runtime", "System.Console"]
            .map(|name| format!("-r:{}/{name}.dll", runtime.display()));
        let options = ["-nologo", "-checked+", "-warn:0", "cases.cs"];
        ProcessOutput::capture(create_command().arg(&compiler).args(references).args(options))
    };
    let parse_case_index = |line: &str| {
        Some(line.strip_prefix("cases.cs(")?.split(',').next()?.parse::<usize>().ok()? - 2)
    };
    let rejected =
        compile_without(&BTreeSet::new()).stdout.lines().filter_map(parse_case_index).collect();
    compile_without(&rejected).assert_success();

    let version = runtime.file_name().unwrap().to_str().unwrap();
    let framework = serde_json::json!({"name": "Microsoft.NETCore.App", "version": version});
    let configuration = serde_json::json!({"runtimeOptions": {"framework": framework}});
    sandbox.write("cases.runtimeconfig.json", configuration.to_string());
    let mut outcomes = vec![Outcome::CompileError; cases.len()];
    for line in
        ProcessOutput::capture(create_command().arg("cases.exe")).assert_success().stdout.lines()
    {
        let [index, ty, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let keyword = TYPE_NAMES.iter().find(|(name, _)| ty.trim_end_matches('?') == *name);
        let ty = keyword.map_or(ty.to_lowercase(), |(name, keyword)| ty.replace(name, keyword));
        let text = (text != "!").then(|| text.to_owned());
        outcomes[index.parse::<usize>().unwrap()] = Outcome::Evaluated { ty, text };
    }
    outcomes
}
