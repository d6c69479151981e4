//! The declaration tables, and the passes that build them. Each pass writes one table.

mod actions;
mod clauses;
mod configs;
mod constants;
mod machines;
mod model_index;
mod models;
mod on_demand;
mod settings;
mod types;

pub(crate) use actions::{Actions, get_mode_keyword, lower_mode};
pub(crate) use configs::{MergedConfig, MergedConfigCache};
pub(crate) use constants::{Override, ResolvedConstants};
pub(crate) use machines::list_parameters;
pub(crate) use models::{Member, MemberBody, Signature};
pub(crate) use types::ResolvedTypes;

use cord_model::FileId;
use cord_model::switches::Switches;
use cord_syntax::ParsedScript;
use cord_syntax::ast::{self, DeclarationKind};

use crate::namespace::{Segments, collect_segments};
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use configs::Configs;
use constants::Constants;
use machines::Machines;
use models::Models;
use types::Types;

#[derive(Default)]
pub(crate) struct Declarations<'a> {
    pub globals: Globals<'a>,
    pub actions: Actions<'a>,
    pub configs: Configs<'a>,
    pub machines: Machines<'a>,
    pub switch_overrides: Switches,
}

/// The declarations that types, expressions and statements can name.
#[derive(Default)]
pub(crate) struct Globals<'a> {
    pub usings: Vec<(FileId, Segments<'a>)>,
    pub types: Types<'a>,
    pub constants: Constants<'a>,
    pub models: Models<'a>,
}

impl<'a> Declarations<'a> {
    pub fn resolve_scripts(
        scripts: impl Iterator<Item = &'a ParsedScript>,
        overrides: &'a [Override<'a>],
        session: &mut Session<'a>,
    ) -> Self {
        let mut declarations = Self::default();
        scripts.for_each(|script| declarations.declare_script(script, &mut session.reporter));
        let Self { globals, actions, configs, machines, switch_overrides } = &mut declarations;
        globals.models.declare_models(&mut globals.constants, &mut session.reporter);
        *switch_overrides =
            globals.constants.apply_overrides(overrides, &globals.usings, &machines.names, session);
        types::resolve_types(globals, session);
        constants::resolve_constants(globals, session);
        models::resolve_model_signatures(globals, session);
        machines.resolve_machine_signatures(globals, session);
        clauses::resolve_interfaces(actions, globals, session);
        configs.resolve_configs(actions, &machines.names, globals, session);
        declarations
    }

    fn declare_script(&mut self, script: &'a ParsedScript, reporter: &mut Reporter<'a>) {
        let declarations = &script.script.declarations;
        for (index, declaration) in declarations.iter().enumerate() {
            let next_start = declarations.get(index + 1).map_or(u32::MAX, |next| next.span.start);
            reporter.begin_declaration(declaration.span, next_start);
            self.add_declaration(declaration, reporter);
        }
    }

    fn add_declaration(&mut self, declaration: &'a ast::Declaration, reporter: &mut Reporter<'a>) {
        let Globals { usings, types, constants, models } = &mut self.globals;
        match &declaration.kind {
            DeclarationKind::Using(path) => {
                usings.push((path.span.file, collect_segments(&path.parts)))
            }
            DeclarationKind::Config(config) => self.configs.declare_config(config, reporter),
            DeclarationKind::Machine(machine) => self.machines.declare_machine(machine, reporter),
            DeclarationKind::Constant(constant) => {
                constants.declare_constant(constant, &[], reporter)
            }
            DeclarationKind::Requirement(requirement) => {
                constants.declare_requirement(requirement, reporter)
            }
            DeclarationKind::Enum(_) | DeclarationKind::Struct(_) | DeclarationKind::Handle(_) => {
                types.declare_type(&declaration.kind, reporter);
            }
            DeclarationKind::Interface(interface) => {
                self.actions.declare_interface(interface, reporter)
            }
            DeclarationKind::Model(model) => models.declarations.push((model, reporter.unit)),
            DeclarationKind::Error(_) => {
                reporter.suppress_names_in(declaration.span);
                let text = reporter.get_text(declaration.span);
                if !["machine", "config", "using"].iter().any(|keyword| text.starts_with(keyword)) {
                    models.unparsed.push(reporter.unit);
                }
            }
        }
    }
}
