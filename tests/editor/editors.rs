//! Neovim with the manual's configuration, and the VS Code extension.

use std::path::Path;
use std::process::Command;

use cord_syntax::TokenKind;

use super::{CONFIG, MODEL};
use crate::support::{
    CORDC, ProcessOutput, Sandbox, get_repository_path, get_shared_path, list_files,
};

const NEOVIM_STEPS: &str = r#"
vim.cmd("edit model.cord")
local function await(condition) assert(vim.wait(60000, condition, 20), "timed out") end
await(function() return #vim.diagnostic.get(0) > 0 end)
local found = vim.diagnostic.get(0)[1]
io.write(found.lnum, ":", found.col, " ", found.message, "\n")
vim.api.nvim_buf_set_text(0, found.lnum, found.col, found.end_lnum, found.end_col, { "Whole" })
await(function() return #vim.diagnostic.get(0) == 0 end)
vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.definition()
await(function() return vim.fn.line(".") ~= found.lnum + 1 end)
io.write("jumped to ", vim.fn.getline("."), "\n")
"#;

#[test]
#[ignore = "needs Neovim"]
fn neovim_shows_a_diagnostic_and_jumps_to_a_definition() {
    let text = MODEL.replace("|| Whole", "/* £😀 */ || Whoel");
    let sandbox = Sandbox::with_script(&text);
    sandbox.write("config.cord", CONFIG);
    let manual = std::fs::read_to_string(get_repository_path("docs/editors.md")).unwrap();
    sandbox.write("init.lua", manual.split("```lua").nth(1).unwrap().split("```").next().unwrap());
    sandbox.write("steps.lua", NEOVIM_STEPS);
    let mut neovim = sandbox.create_command("nvim");
    let directory = Path::new(CORDC).parent().unwrap().display();
    neovim.env("PATH", format!("{directory}:{}", std::env::var("PATH").unwrap()));
    neovim.envs(
        ["XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]
            .map(|name| (name, sandbox.path("home"))),
    );
    neovim.args([
        "--headless",
        "-n",
        "-i",
        "NONE",
        "-u",
        "init.lua",
        "-c",
        "luafile steps.lua",
        "-c",
        "qall!",
    ]);
    let (line, column) = text
        .lines()
        .enumerate()
        .find_map(|(line, text)| Some((line, text.find("Whoel")?)))
        .unwrap();
    ProcessOutput::capture(&mut neovim)
        .assert_output_contains(&format!("{line}:{column} unknown"))
        .assert_output_contains("jumped to machine Whole()");
}

fn create_extension_command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(get_repository_path("grammar/vscode"));
    command
}

#[test]
#[ignore = "needs `npm ci` in grammar/vscode"]
fn the_extension_packs() {
    let packed = ProcessOutput::capture(create_extension_command("npm").args(["run", "package"]))
        .assert_success();
    packed
        .assert_output_contains("Packaged: cord.vsix")
        .assert_output_contains("extension.js [")
        .assert_output_contains("cord.tmLanguage.json [");
}

#[test]
#[ignore = "needs `npm ci` in grammar/vscode"]
fn the_textmate_grammar_agrees_with_the_lexer_on_the_repositorys_scripts() {
    assert_textmate_grammar_agrees(
        &["examples", "crates/cord-syntax/tests"].map(get_repository_path),
    );
}

#[test]
#[ignore = "needs ../shared, and `npm ci` in grammar/vscode"]
fn the_textmate_grammar_agrees_with_the_lexer_on_corpus_scripts() {
    assert_textmate_grammar_agrees(&["corpus/scripts", "models"].map(get_shared_path));
}

/// Asserts that the TextMate grammar and the lexer find the same strings and comments.
fn assert_textmate_grammar_agrees(directories: &[String]) {
    let mut scripts = Vec::new();
    for directory in directories {
        let files =
            list_files(directory.as_ref()).into_iter().filter(|file| file.ends_with(".cord"));
        scripts.extend(files.map(|file| format!("{directory}/{file}")));
    }
    let highlighted = ProcessOutput::capture(
        create_extension_command("node").arg("tools/highlight.mjs").args(&scripts),
    )
    .assert_success();
    assert_eq!(highlighted.stdout.lines().count(), scripts.len());
    for (path, line) in scripts.iter().zip(highlighted.stdout.lines()) {
        let tokens: Vec<(String, String)> = serde_json::from_str(line).unwrap();
        let scoped = |scope| -> String {
            tokens
                .iter()
                .filter(|(_, scopes)| scopes.starts_with(scope))
                .map(|(text, _)| text.as_str())
                .collect()
        };
        let text = std::fs::read_to_string(path).unwrap();
        let parsed = cord_syntax::parse_script(Default::default(), &text);
        let comments: String = parsed.comments.iter().map(|span| &text[span.range()]).collect();
        let strings = parsed.tokens.iter().filter(|token| token.kind == TokenKind::Quoted);
        let strings: String = strings.map(|token| &text[token.range()]).collect();
        assert_eq!(scoped("comment"), comments.replace(['\r', '\n'], ""), "{path}");
        assert_eq!(scoped("string"), strings.replace(['\r', '\n'], ""), "{path}");
        assert!(
            scoped("storage").contains("config") || scoped("storage").contains("machine"),
            "{path}"
        );
    }
}
