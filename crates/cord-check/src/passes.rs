//! Runs the passes in order and assembles their results.

use cord_model::ir::Program;
use cord_model::{Diagnostic, Sources};
use cord_syntax::ParsedScript;
use rustc_hash::FxHashSet;

use crate::behaviors::check_machines;
use crate::checked::Checked;
use crate::declarations::{Declarations, Globals, Override};
use crate::models::check_models;
use crate::reporter::Reporter;
use crate::session::Session;
use crate::switches;

pub(crate) fn run_passes(
    sources: &Sources,
    parsed: &[ParsedScript],
    overrides: &[(String, String)],
    record_symbols: bool,
) -> Checked {
    let overrides: Vec<_> = overrides.iter().map(Override::new).collect();
    let mut files: Vec<_> = sources.iter().zip(parsed).collect();
    files.sort_by_key(|((_, file), _)| (file.name(), &file.path));

    let mut session = Session::new(Reporter::new(sources, parsed, record_symbols));
    let scripts = files.into_iter().map(|(_, file)| file);
    let declarations = Declarations::resolve_scripts(scripts, &overrides, &mut session);
    let models = check_models(&declarations, &mut session);
    let (mut machines, imports) = check_machines(&declarations, &models, &mut session);
    let Session { mut reporter, functions, constants: resolved_constants, override_errors, .. } =
        session;
    let functions = functions.check_deferred_effects(&mut reporter);

    let Reporter { units, symbols, .. } = reporter;
    let Declarations { globals, actions, switch_overrides, .. } = declarations;
    let Globals { constants, models: model_declarations, .. } = globals;
    let machine_units = declarations.machines.list_units();
    let is_unsound = units.find_unsound();
    for (machine, &unit) in machines.iter_mut().zip(&machine_units) {
        if is_unsound[unit] {
            machine.body = None;
        }
    }
    let mut state = model_declarations.state;
    for (variable, initializer) in models.initializers {
        state[variable].initializer = Some(initializer);
    }
    let program = Program {
        actions: actions.definitions,
        constraints: actions.constraints,
        requirements: constants.requirements,
        models: models.definitions,
        machines,
        state,
        functions,
        imports,
    };
    // These belong to no unit, as a command that builds a machine may read more switches.
    let switch_warnings = switches::check_all_machines(&program, &switch_overrides);
    let reported = units.diagnostics.iter().map(|(_, diagnostic)| diagnostic);
    Checked {
        diagnostics: sort_diagnostics(reported.chain(&switch_warnings), sources),
        symbols: symbols.map(|recorder| recorder.into_symbols(sources, parsed)).unwrap_or_default(),
        constant_overrides: resolved_constants.overrides,
        program,
        override_errors,
        units,
        machine_units,
    }
}

/// Sorts by file name and offset, and removes duplicates.
fn sort_diagnostics<'d>(
    diagnostics: impl Iterator<Item = &'d Diagnostic>,
    sources: &Sources,
) -> Vec<Diagnostic> {
    let mut seen = FxHashSet::default();
    let mut distinct: Vec<_> =
        diagnostics.filter(|&diagnostic| seen.insert(diagnostic)).cloned().collect();
    distinct.sort_by_key(|diagnostic| {
        let file = &sources[diagnostic.get_span().file];
        (file.name(), &file.path, diagnostic.get_span().start)
    });
    distinct
}
