//! `cordc check`.

use cord_model::Diagnostic;
use cord_model::ir::Import;

use crate::outcome::CommandResult;
use crate::output;
use crate::session::{ScriptArguments, Session};

/// Report the errors in scripts
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cordc check
  cordc check models/ --message-format short
  cordc check Config.cord --syntax-only")]
pub struct Arguments {
    #[command(flatten)]
    scripts: ScriptArguments,

    /// Skip name resolution and type checking, as for a script whose declarations are still in C#
    #[arg(long, conflicts_with = "overrides")]
    syntax_only: bool,
}

pub fn run(Arguments { scripts, syntax_only }: Arguments) -> CommandResult {
    if syntax_only {
        let sources = cord_project::load_sources(&scripts.paths)?;
        let parsed = sources.iter().map(|(id, file)| cord_syntax::parse_script(id, file.text()));
        let diagnostics: Vec<_> = parsed.flat_map(|script| script.diagnostics).collect();
        return output::report_diagnostics(&sources, &diagnostics, scripts.get_message_format());
    }
    let session = Session::open(&scripts)?;
    let mut diagnostics = session.scripts.checked.diagnostics.clone();
    diagnostics.extend(find_import_errors(&session));
    let result = session.report_diagnostics(&diagnostics);
    // The process is about to end, and freeing a large program takes a tenth of its time.
    std::mem::forget(session);
    result
}

/// Returns the errors in the files that otherwise valid machines import.
fn find_import_errors(session: &Session) -> Vec<Diagnostic> {
    let program = &session.scripts.checked.program;
    let mut errors = Vec::new();
    for &Import { machine, span: import_span, .. } in &program.imports {
        if program.machines[machine].body.is_some()
            && let Err(diagnostics) = cord_explore::prepare_behavior(session.project(), machine)
        {
            // The machine's other errors may not occur when another machine invokes it.
            let is_at_import = |error: &Diagnostic| {
                error.span.is_some_and(|span| {
                    span.file == import_span.file
                        && span.range().contains(&import_span.range().start)
                })
            };
            errors.extend(diagnostics.into_iter().filter(is_at_import));
        }
    }
    errors
}
