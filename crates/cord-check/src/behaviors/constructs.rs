//! `construct …`.

use cord_model::ir::{Construct, Import, TypedBehaviorKind};
use cord_model::switches::{Group, Origin, Switch, SwitchValue};
use cord_model::{Diagnostic, Span};
use cord_syntax::ast;

use super::MachineChecker;
use crate::messages::{self, join_alternatives};
use crate::namespace::collect_segments;
use crate::reporter::Report;

/// The name of each construct, its switch group, and its required switch.
const CONSTRUCTS: [(&str, Group, Option<Switch>); 8] = [
    ("model program", Group::ModelProgram, None),
    ("import", Group::Import, Some(Switch::File)),
    ("test cases", Group::TestCases, None),
    ("accepting paths", Group::AcceptingPaths, None),
    ("requirement coverage", Group::RequirementCoverage, None),
    ("bounded exploration", Group::PointAndShoot, Some(Switch::PathDepth)),
    ("accept completion", Group::PointAndShoot, Some(Switch::Completer)),
    ("point shoot", Group::PointAndShoot, Some(Switch::Shoot)),
];

impl<'a> MachineChecker<'_, 'a> {
    pub(super) fn check_construct(
        &mut self,
        node: &'a ast::Construct,
    ) -> Option<TypedBehaviorKind> {
        let name = collect_segments(&node.words).join(" ");
        let span = Span { end: node.words.last()?.span.end, ..node.words.first()?.span };
        let body = node.operand.as_ref().map(|operand| self.check_operand(operand));
        let Some((name, group, required)) =
            CONSTRUCTS.into_iter().find(|construct| construct.0.eq_ignore_ascii_case(&name))
        else {
            let names = CONSTRUCTS.map(|construct| construct.0);
            let unknown = messages::diagnose_unknown("construct", &name, span, names);
            return self.fail_with_diagnostic(unknown.with_note(format!(
                "a construct is {}",
                join_alternatives(names.map(|name| format!("`{name}`")))
            )));
        };
        self.holds_test_cases |= group == Group::TestCases;
        self.report_unexpected_clauses(node, name);

        let mut switches = self.switches.select_group(group);
        switches.override_with(&self.body.check_switches(
            &node.settings,
            Origin::Construct,
            Some(group),
            &self.declarations.machines.names,
        ));
        switches.override_with(&self.locate_overrides(span).select_group(group));
        if let Some(required) = required
            && switches.get(required).is_none_or(|entry| entry.value == SwitchValue::None)
        {
            let is_required =
                |setting: &ast::Setting| setting.name.text.eq_ignore_ascii_case(required.name());
            if node.settings.iter().any(is_required) && !switches.is_set(required) {
                return None;
            }
            let message = format!("`construct {name}` needs the switch `{required}`");
            return self.fail_with_hint(span, message, format!("add `where {required} = …`"));
        }
        for (_, entry) in switches.iter() {
            if let SwitchValue::Machine(machine) = entry.value {
                self.record_machine_use(machine, entry.span, false);
            }
        }

        let construct = match name {
            "model program" => return self.check_model_program(node, &switches, span),
            "import" => {
                let file = switches.file()?.to_owned();
                let machine = self.id;
                self.imports.push(Import { machine, span, file: file.clone() });
                return Some(TypedBehaviorKind::Import { file });
            }
            "test cases" => Construct::TestCases,
            "accepting paths" => Construct::AcceptingPaths,
            "requirement coverage" => Construct::RequirementCoverage,
            "bounded exploration" => Construct::BoundedExploration,
            "accept completion" => Construct::AcceptCompletion,
            _ => Construct::PointShoot(match &node.with {
                Some(ast::Code::Expression(test)) => {
                    Some(self.body.check_state_condition(test, "the test of `point shoot`")?)
                }
                Some(ast::Code::Block(block)) => {
                    return self
                        .fail_with_message(block.span, "`with` takes a condition, `(. … .)`");
                }
                None => None,
            }),
        };
        let Some(body) = body else {
            return self.fail_with_hint(
                span,
                format!("`construct {name}` needs a behavior"),
                "add `for` and a machine",
            );
        };
        Some(TypedBehaviorKind::Construct { construct, switches, body: body? })
    }

    fn report_unexpected_clauses(&mut self, node: &ast::Construct, name: &str) {
        let clauses = [
            ("from", node.from.as_ref().map(|config| config.span), name == "model program"),
            ("with", node.with.as_ref().map(ast::Code::span), name == "point shoot"),
            (
                "for",
                node.operand.as_ref().map(|operand| operand.span),
                !matches!(name, "model program" | "import"),
            ),
        ];
        for (keyword, span, is_allowed) in clauses {
            if let Some(span) = span.filter(|_| !is_allowed) {
                self.report_diagnostic(Diagnostic::error(
                    span,
                    format!("`construct {name}` takes no `{keyword}`"),
                ));
            }
        }
    }
}
