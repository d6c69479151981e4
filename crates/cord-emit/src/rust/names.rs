//! Converts a script's names to Rust identifiers that are valid, conventional and unique.

use std::collections::{HashMap, HashSet};

use cord_model::{Action, ActionKind};
use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use itertools::Itertools;

/// The keywords of the 2021 and 2024 editions that can be raw identifiers.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// The keywords that cannot be raw identifiers.
const NON_RAW_KEYWORDS: [&str; 4] = ["crate", "self", "Self", "super"];

#[derive(Clone, Copy)]
pub enum NamingCase {
    Snake,
    Camel,
    ScreamingSnake,
    /// Snake case that also serves as a file name.
    Module,
}

/// The identifiers of one Rust namespace.
pub struct IdentifierScope {
    case: NamingCase,
    /// Words that get a trailing underscore, separated by spaces.
    reserved: &'static str,
    used: HashSet<String>,
}

impl IdentifierScope {
    pub fn new(case: NamingCase, reserved: &'static str) -> Self {
        Self { case, reserved, used: HashSet::new() }
    }

    /// Returns an identifier derived from `name` that is unique in this scope.
    pub fn allocate_identifier(&mut self, name: &str) -> String {
        let is_listed = |words: &str, word: &str| words.split(' ').any(|entry| entry == word);
        let mut identifier = self.case.convert_name(name);
        let is_keyword = is_listed(KEYWORDS, &identifier);
        if is_listed(self.reserved, &identifier)
            || NON_RAW_KEYWORDS.contains(&&*identifier)
            || (is_keyword && matches!(self.case, NamingCase::Module))
        {
            identifier.push('_');
        } else if is_keyword && self.used.insert(identifier.clone()) {
            return format!("r#{identifier}");
        }
        let stem = identifier.trim_end_matches('_').to_owned();
        let separator = if matches!(self.case, NamingCase::Camel) { "" } else { "_" };
        let mut suffix = 1;
        while !self.used.insert(identifier.clone()) {
            suffix += 1;
            identifier = format!("{stem}{separator}{suffix}");
        }
        identifier
    }
}

impl NamingCase {
    fn convert_name(self, name: &str) -> String {
        let converted = match self {
            NamingCase::Snake | NamingCase::Module => name.to_snake_case(),
            NamingCase::Camel => name.to_upper_camel_case(),
            NamingCase::ScreamingSnake => name.to_shouty_snake_case(),
        };
        let sanitize = |character: char| match self {
            NamingCase::Module if !character.is_ascii() => format!("u{:x}", u32::from(character)),
            _ if unicode_ident::is_xid_continue(character) => character.into(),
            _ => String::new(),
        };
        let identifier: String = converted.chars().map(sanitize).collect();
        match identifier.chars().next() {
            Some(first) if unicode_ident::is_xid_start(first) => identifier,
            Some(_) => format!("_{identifier}"),
            None => self.convert_name("unnamed"),
        }
    }
}

/// Returns a method name for each of `actions`. Collisions are resolved by qualifier, then by
/// parameter names, then by parameter types, and finally by a numeric suffix.
pub fn assign_method_names(actions: &[&Action], reserved: &'static str) -> Vec<String> {
    let mut names: Vec<String> = actions.iter().map(|action| format_base_name(action)).collect();
    let refinements: [fn(&Action, &str) -> String; 4] = [
        |action, name| format!("{} {name}", action.qualifier.rsplit('.').next().unwrap_or("")),
        |action, name| format!("{} {name}", action.qualifier),
        |action, name| format!("{name} {}", action.inputs().map(|input| &input.name).join(" ")),
        |action, name| format!("{name} {}", action.inputs().map(|input| &input.ty).join(" ")),
    ];
    for refine in refinements {
        let refined: Vec<String> = actions
            .iter()
            .zip(&names)
            .map(|(action, name)| refine(action, name).to_snake_case())
            .collect();
        let groups: HashMap<String, Vec<usize>> = names.iter().cloned().zip(0..).into_group_map();
        for group in groups.values() {
            if !group.iter().map(|&index| &refined[index]).all_equal() {
                group.iter().for_each(|&index| names[index] = refined[index].clone());
            }
        }
    }
    let mut scope = IdentifierScope::new(NamingCase::Snake, reserved);
    names.iter().map(|name| scope.allocate_identifier(name)).collect()
}

fn format_base_name(action: &Action) -> String {
    match action.kind {
        ActionKind::MealyInput => "input".into(),
        ActionKind::Constructor => format!("new {}", action.name).to_snake_case(),
        _ => action.name.to_snake_case(),
    }
}
