//! Configs and their inheritance.
//!
//! A list of configs is linearized, with each ancestor once and before its children, and the
//! clauses are applied in that order. A later parent therefore overrides an earlier one, but a
//! common ancestor does not undo the earlier parent's changes.

use std::rc::Rc;
use std::sync::Arc;

use cord_model::ir::{Context, ContextAction, Pattern};
use cord_model::switches::{Origin, Switches};
use cord_model::{ActionId, Diagnostic, Span, Type};
use cord_syntax::ast::{self, ClauseKind};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Globals;
use super::actions::Actions;
use super::clauses::ClauseChecker;
use crate::body::{BodyChecker, CodeContext, PatternRole};
use crate::namespace::Namespace;
use crate::reporter::{Report, Reporter};
use crate::session::Session;
use crate::symbols::SymbolKind;
use crate::units::find_components;

#[derive(Default)]
pub(crate) struct Configs<'a> {
    names: Namespace<'a>,
    declarations: Vec<&'a ast::Config>,
    contents: Vec<Config>,
}

/// The combination of each list of configs that machines have named so far.
#[derive(Default)]
pub(crate) struct MergedConfigCache(FxHashMap<Vec<usize>, Rc<MergedConfig>>);

/// The clauses of one config, without inheritance.
#[derive(Default)]
struct Config {
    parents: Vec<(usize, Span)>,
    actions: Vec<ContextAction>,
    excluded: Vec<(ActionId, Span)>,
    domains: Vec<Pattern>,
    bounds: Vec<(Type, Option<u64>)>,
    switches: Switches,
    is_incomplete: bool,
}

#[derive(Default)]
pub(crate) struct MergedConfig {
    pub context: Arc<Context>,
    pub actions: FxHashSet<ActionId>,
    pub switches: Switches,
    /// An action may be missing because of a reported error.
    pub is_incomplete: bool,
}

impl<'a> Configs<'a> {
    pub fn declare_config(&mut self, config: &'a ast::Config, reporter: &mut Reporter<'a>) {
        let (name, declaration_span) = (&config.name, reporter.get_unit_span());
        reporter.declare_name(&mut self.names, "config", vec![&name.text], name.span);
        self.declarations.push(config);
        reporter.record_definition(SymbolKind::Config, name, declaration_span, None, |reporter| {
            reporter
                .get_single_line_text(declaration_span, config.parents.last().unwrap_or(name).span)
        });
        for clause in
            config.clauses.iter().filter(|clause| matches!(clause.kind, ClauseKind::Error))
        {
            reporter.suppress_names_in(clause.span);
        }
    }

    pub fn resolve_configs(
        &mut self,
        actions: &mut Actions<'a>,
        machine_names: &Namespace,
        globals: &Globals<'a>,
        session: &mut Session<'a>,
    ) {
        for (declared, entry) in self.declarations.iter().zip(&self.names.entries) {
            let mut checker = ClauseChecker {
                actions,
                body: BodyChecker::new(globals, session, entry.unit, &[]),
            };
            self.contents.push(checker.check_config(declared, &self.names, machine_names));
        }
        self.report_config_cycles(&mut session.reporter);
        for id in 0..self.contents.len() {
            self.report_unmatched_exclusions(id, actions, &mut session.reporter);
        }
    }

    /// Combines the configs that `names` lists.
    pub fn resolve_merged_config(
        &self,
        names: &[ast::Name],
        checker: &mut BodyChecker,
        cache: &mut MergedConfigCache,
    ) -> Rc<MergedConfig> {
        let resolve = |name: &ast::Name| {
            checker.resolve_entry(&self.names, "config", &[&name.text], name.span)
        };
        let configs: Vec<usize> = names.iter().filter_map(resolve).collect();
        if configs.len() < names.len() {
            return Rc::new(MergedConfig { is_incomplete: true, ..self.combine_configs(&configs) });
        }
        cache
            .0
            .entry(configs)
            .or_insert_with_key(|configs| Rc::new(self.combine_configs(configs)))
            .clone()
    }

    fn report_config_cycles(&self, reporter: &mut Reporter) {
        let configs = self.contents.iter().enumerate();
        let edges = configs
            .flat_map(|(id, config)| config.parents.iter().map(move |&(parent, _)| (id, parent)));
        for group in find_components(self.contents.len(), edges) {
            let find_cycle_edge = |&id: &usize| {
                let mut parents = self.contents[id].parents.iter();
                let (parent, span) =
                    parents.find(|(parent, _)| group.binary_search(parent).is_ok())?;
                Some((*span, &self.declarations[id].name, &self.declarations[*parent].name))
            };
            let mut cycle_edges = group.iter().filter_map(find_cycle_edge);
            let Some((span, name, _)) = cycle_edges.next() else { continue };
            let mut cycle =
                Diagnostic::error(span, format!("config `{name}` inherits from itself"));
            for (span, child, parent) in cycle_edges.take(8) {
                cycle = cycle.with_related(span, format!("`{child}` inherits from `{parent}`"));
            }
            reporter.unit = self.names.entries[group[0]].unit;
            reporter.report_diagnostic(cycle);
        }
    }

    fn report_unmatched_exclusions(&self, id: usize, actions: &Actions, reporter: &mut Reporter) {
        for &(action, span) in &self.contents[id].excluded {
            let ancestors = self.linearize_configs(&[id]);
            let configs = || ancestors.iter().map(|&id| &self.contents[id]);
            if !configs().any(|config| {
                config.is_incomplete || config.actions.iter().any(|entry| entry.action == action)
            }) {
                reporter.unit = self.names.entries[id].unit;
                let message =
                    format!("there is no action `{}` to exclude", actions.format_signature(action));
                let hint =
                    "repeat the qualifier and parameter types of an inherited or imported action";
                reporter.report_diagnostic(Diagnostic::error(span, message).with_hint(hint));
            }
        }
    }

    fn linearize_configs(&self, configs: &[usize]) -> Vec<usize> {
        let mut order = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending: Vec<_> = configs.iter().rev().map(|&id| (id, false)).collect();
        while let Some((id, is_after_parents)) = pending.pop() {
            if is_after_parents {
                order.push(id);
            } else if seen.insert(id) {
                pending.push((id, true));
                pending.extend(self.contents[id].parents.iter().rev().map(|&(id, _)| (id, false)));
            }
        }
        order
    }

    fn combine_configs(&self, configs: &[usize]) -> MergedConfig {
        let mut actions = IndexMap::<_, ContextAction, FxBuildHasher>::default();
        let mut context = Context::default();
        let mut merged_config = MergedConfig::default();
        for config in self.linearize_configs(configs).into_iter().map(|id| &self.contents[id]) {
            for later in &config.actions {
                let earlier = actions.entry(later.action).or_insert_with(|| later.clone());
                earlier.constraint = later.constraint.or(earlier.constraint);
                earlier.timeout = later.timeout.or(earlier.timeout);
                earlier.span = later.span;
            }
            for (action, _) in &config.excluded {
                actions.shift_remove(action);
            }
            for domain in &config.domains {
                context.domains.retain(|earlier| earlier.ty != domain.ty);
                context.domains.push(domain.clone());
            }
            for (ty, limit) in &config.bounds {
                context.bounds.retain(|(earlier, _)| earlier != ty);
                context.bounds.extend(limit.map(|limit| (ty.clone(), limit)));
            }
            merged_config.switches.override_with(&config.switches);
            merged_config.is_incomplete |= config.is_incomplete;
        }
        merged_config.actions = actions.keys().copied().collect();
        context.actions = actions.into_values().collect();
        MergedConfig { context: Arc::new(context), ..merged_config }
    }
}

impl<'a> ClauseChecker<'_, 'a> {
    fn check_config(
        &mut self,
        declared: &'a ast::Config,
        config_names: &Namespace,
        machine_names: &Namespace,
    ) -> Config {
        let mut config = Config::default();
        for name in &declared.parents {
            match self.body.resolve_entry(config_names, "config", &[&name.text], name.span) {
                Some(parent) => config.parents.push((parent, name.span)),
                None => config.is_incomplete = true,
            }
        }
        let mut seen = FxHashMap::default();
        let mut settings = Vec::new();
        for clause in &declared.clauses {
            match &clause.kind {
                ClauseKind::ActionAll { visibility, ty } => {
                    let imported = self.import_actions(ty, *visibility);
                    config.is_incomplete |= imported.is_none();
                    if imported.is_none() {
                        self.actions.failed_import = Some(self.reporter().unit);
                    }
                    // The config's own declaration takes precedence, regardless of clause order.
                    config.actions.extend(
                        imported
                            .into_iter()
                            .flatten()
                            .filter(|entry| !seen.contains_key(&entry.action)),
                    );
                }
                ClauseKind::Action(action) => {
                    match self.check_action_declaration(action, &[], &mut seen) {
                        Some(entry) if action.modifiers.exclude.is_some() => {
                            config.excluded.push((entry.action, entry.span))
                        }
                        Some(entry) => config.actions.push(entry),
                        None => config.is_incomplete = true,
                    }
                }
                ClauseKind::Domain { ty, domain } => {
                    let Some(ty) = self.body.resolve_type(ty) else { continue };
                    let pattern = self.body.with_frame(CodeContext::Argument, |this| {
                        this.check_pattern(domain, &ty, PatternRole::Domain)
                    });
                    config.domains.extend(pattern);
                }
                ClauseKind::Bound { ty, limit } => {
                    config.bounds.extend(self.check_bound(ty, limit.as_ref()))
                }
                ClauseKind::Switch(setting) => settings.push(setting),
                ClauseKind::Error => {}
            }
        }
        config.switches = self.body.check_switches(settings, Origin::Config, None, machine_names);
        config
    }

    fn check_bound(
        &mut self,
        node: &'a ast::Type,
        limit: Option<&'a ast::Expression>,
    ) -> Option<(Type, Option<u64>)> {
        let ty = self.body.resolve_type(node)?;
        if !matches!(ty, Type::Handle(_)) {
            let message = format!("`bound` counts handles, and `{ty}` is not a handle type");
            return self.fail_with_hint(
                node.span,
                message,
                format!("limit its values with `domain {ty} = {{…}};`"),
            );
        }
        let Some(limit) = limit else { return Some((ty, None)) };
        Some((
            ty,
            Some(self.body.evaluate_integer_constant(limit, 0..=u32::MAX.into(), "a bound")? as u64),
        ))
    }
}
