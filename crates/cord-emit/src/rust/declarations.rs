//! Generates `types.rs`: the script's enums, flags and structs.

use cord_model::{EnumType, StructType, Type};
use indoc::formatdoc;
use itertools::Itertools;

use super::text::{format_block, indent_lines};
use super::types::{HandleStyle, TypeTable, assign_member_names};

pub fn generate_module(types: &TypeTable) -> String {
    let declarations = types.iter().filter_map(|(ty, declared)| match ty {
        Type::Enum(members) => Some(generate_enum(types, ty, members)),
        Type::Flags(members) => Some(generate_flags(&declared.name, ty, members)),
        Type::Struct(fields) => Some(generate_struct(types, ty, fields)),
        _ => None,
    });
    let header = "//! The script's types.\n\nuse std::collections::{BTreeMap, BTreeSet};\n";
    [header.to_owned()].into_iter().chain(declarations).join("\n")
}

fn generate_derives(types: &TypeTable, ty: &Type, is_copy: bool) -> String {
    let copy = if is_copy { "Copy, " } else { "" };
    let ordering_traits = if types.has_reals(ty) { "" } else { ", Eq, PartialOrd, Ord, Hash" };
    format!("#[derive(Clone, {copy}Debug, PartialEq{ordering_traits})]")
}

fn generate_struct(types: &TypeTable, ty: &Type, declared: &StructType) -> String {
    let fields = assign_member_names(ty).into_iter().zip(&declared.fields);
    let mut fields = fields.map(|(name, (_, ty))| {
        format!("pub {name}: {},\n", types.format_type(ty, HandleStyle::Generic))
    });
    let name = types.format_type(ty, HandleStyle::Generic);
    let head = format!("{}\npub struct {name}", generate_derives(types, ty, false));
    format_block(&head, &fields.join(""))
}

fn generate_enum(types: &TypeTable, ty: &Type, declared: &EnumType) -> String {
    let numbers = || declared.members.iter().map(|member| member.number);
    let is_fieldless = !declared.has_payloads();
    // The derived `Ord` compares discriminants, and so orders the members as Cord does. Rust,
    // unlike an imported graph, requires discriminants to be unique.
    let has_discriminants = numbers().all_unique()
        && numbers().zip(0..).any(|(number, default_number)| number != default_number);
    let variants =
        assign_member_names(ty).into_iter().zip(&declared.members).map(|(name, member)| {
            let fields = member
                .fields
                .iter()
                .map(|ty| types.format_type(ty, HandleStyle::Generic))
                .join(", ");
            let fields = if fields.is_empty() { fields } else { format!("({fields})") };
            let discriminant =
                if has_discriminants { format!(" = {}", member.number) } else { String::new() };
            format!("{name}{fields}{discriminant},\n")
        });
    let repr = if has_discriminants { "\n#[repr(i64)]" } else { "" };
    let name = types.format_type(ty, HandleStyle::Generic);
    let head = format!("{}{repr}\npub enum {name}", generate_derives(types, ty, is_fieldless));
    format_block(&head, &variants.collect::<String>())
}

fn generate_flags(name: &str, ty: &Type, declared: &EnumType) -> String {
    let constants = assign_member_names(ty).into_iter().zip(&declared.members);
    let constants = constants.map(|(constant, member)| {
        format!("pub const {constant}: Self = Self({});\n", member.number)
    });
    let operator = |operator: &str, method: &str, symbol: char| {
        formatdoc! {"
            impl std::ops::{operator} for {name} {{
                type Output = Self;

                fn {method}(self, other: Self) -> Self {{
                    Self(self.0 {symbol} other.0)
                }}
            }}
        "}
    };
    formatdoc! {"
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct {name}(pub i64);

        impl {name} {{
        {constants}
            pub const fn contains(self, other: Self) -> bool {{
                self.0 & other.0 == other.0
            }}
        }}

        {or}
        {and}",
        constants = indent_lines(&constants.collect::<String>()),
        or = operator("BitOr", "bitor", '|'),
        and = operator("BitAnd", "bitand", '&'),
    }
}
