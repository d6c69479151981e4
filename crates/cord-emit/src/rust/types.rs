//! Maps each Cord type to a Rust type.

use cord_model::{IntType, Type};
use indexmap::IndexMap;
use itertools::Itertools;

use super::names::{IdentifierScope, NamingCase};
use super::text::format_tuple;

/// The names that `generated` or the prelude exports, which a script's types must not shadow.
const RESERVED_TYPE_NAMES: &str = "Actions Adapter AdapterError AdapterResult AsMut AsRef BTreeMap BTreeSet \
    Box Clone Copy Default Drop Duration Eq Err Events Fn FnMut FnOnce From Future Into \
    IntoIterator Iterator None Ok Option Ord PartialEq PartialOrd Result Send Sized Some String \
    Sync System TestInfo ToOwned ToString TryFrom TryInto Vec";

/// The enum, flags, struct and handle types that a set of actions uses, in dependency order.
pub struct TypeTable {
    declared: IndexMap<Type, DeclaredType>,
}

pub struct DeclaredType {
    pub name: String,
    /// The indexes of the handle types that this type contains. An enum or a struct is generic over
    /// them, because they are borrowed in arguments and owned in results.
    pub handles: Vec<usize>,
    has_reals: bool,
}

/// How handle types are written in a Rust type.
#[derive(Clone, Copy)]
pub enum HandleStyle {
    /// `Job`, a type parameter of a declaration.
    Generic,
    /// `Self::Job`.
    Owned,
    /// `&mut Self::Job`.
    Borrowed,
    /// `<System as Actions>::Job`.
    Concrete,
    /// Like `Concrete`, but declared types are qualified with `types::` so that they do not shadow
    /// the glue's names.
    Glue,
}

impl TypeTable {
    pub fn from_roots<'a>(roots: impl IntoIterator<Item = &'a Type>) -> Self {
        let mut types = Self { declared: IndexMap::new() };
        let mut scope = IdentifierScope::new(NamingCase::Camel, RESERVED_TYPE_NAMES);
        roots.into_iter().for_each(|root| types.declare_type(root, &mut scope));
        types
    }

    fn declare_type(&mut self, ty: &Type, scope: &mut IdentifierScope) {
        if self.declared.contains_key(ty) {
            return;
        }
        let parts = ty.list_components();
        parts.iter().for_each(|part| self.declare_type(part, scope));
        let handles = match ty {
            Type::Handle(_) => vec![self.declared.len()],
            Type::Enum(_) | Type::Flags(_) | Type::Struct(_) => {
                self.find_handle_indexes(parts.clone())
            }
            _ => return,
        };
        let name = scope.allocate_identifier(&ty.to_string());
        let has_reals = parts.iter().any(|part| self.has_reals(part));
        self.declared.insert(ty.clone(), DeclaredType { name, handles, has_reals });
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Type, &DeclaredType)> {
        self.declared.iter()
    }

    /// Returns the handle types with their indexes.
    pub fn iter_handles(&self) -> impl Iterator<Item = (usize, &Type)> {
        self.declared.keys().enumerate().filter(|(_, ty)| matches!(ty, Type::Handle(_)))
    }

    pub fn get(&self, ty: &Type) -> &DeclaredType {
        &self.declared[ty]
    }

    pub fn get_index(&self, ty: &Type) -> usize {
        self.declared.get_index_of(ty).unwrap_or_default()
    }

    /// Returns the sorted indexes of the handle types that `types` contain.
    pub fn find_handle_indexes<'a>(&self, types: impl IntoIterator<Item = &'a Type>) -> Vec<usize> {
        let find_handles = |ty: &Type| match self.declared.get(ty) {
            Some(declared) => declared.handles.clone(),
            None => self.find_handle_indexes(ty.list_components()),
        };
        types.into_iter().flat_map(find_handles).sorted().dedup().collect()
    }

    pub fn has_reals(&self, ty: &Type) -> bool {
        matches!(ty, Type::Float | Type::Double)
            || match self.declared.get(ty) {
                Some(declared) => declared.has_reals,
                None => ty.list_components().iter().any(|part| self.has_reals(part)),
            }
    }

    /// Formats `ty` as an argument type: strings and bytes are borrowed, unless a collection owns
    /// them.
    pub fn format_input_type(&self, ty: &Type, style: HandleStyle) -> String {
        match ty {
            Type::String => "&str".into(),
            Type::Bytes => "&[u8]".into(),
            Type::Nullable(item) => format!("Option<{}>", self.format_input_type(item, style)),
            _ => self.format_type(ty, style),
        }
    }

    pub fn format_type(&self, ty: &Type, style: HandleStyle) -> String {
        let format_part = |part: &Type| self.format_type(part, style);
        let is_ordered =
            |key: &Type| !self.has_reals(key) && self.find_handle_indexes([key]).is_empty();
        match ty {
            Type::Void => "()".into(),
            Type::Bool => "bool".into(),
            Type::Int(int) => get_integer_type(*int).into(),
            Type::Float => "f32".into(),
            Type::Double => "f64".into(),
            Type::Char => "char".into(),
            Type::String => "String".into(),
            Type::Bytes => "Vec<u8>".into(),
            Type::Handle(_) => self.format_handle_type(self.get_index(ty), style),
            Type::Enum(_) | Type::Flags(_) | Type::Struct(_) => {
                let path = if matches!(style, HandleStyle::Glue) { "types::" } else { "" };
                format!("{path}{}{}", self.get(ty).name, self.format_generics(ty, style))
            }
            Type::Tuple(items) => format_tuple(items.iter().map(format_part)),
            Type::Nullable(item) => format!("Option<{}>", format_part(item)),
            Type::Result(ok, error) => {
                format!("Result<{}, {}>", format_part(ok), format_part(error))
            }
            Type::Array(item, length) => format!("[{}; {length}]", format_part(item)),
            Type::Set(item) if is_ordered(item) => format!("BTreeSet<{}>", format_part(item)),
            Type::Sequence(item) | Type::Set(item) => format!("Vec<{}>", format_part(item)),
            Type::Map(key, value) if is_ordered(key) => {
                format!("BTreeMap<{}, {}>", format_part(key), format_part(value))
            }
            Type::Map(key, value) => format!("Vec<({}, {})>", format_part(key), format_part(value)),
        }
    }

    /// Formats the type arguments of `ty`, such as `<Job, Worker>`. Empty if it has none.
    fn format_generics(&self, ty: &Type, style: HandleStyle) -> String {
        let mut handles =
            self.get(ty).handles.iter().map(|&index| self.format_handle_type(index, style));
        if handles.len() == 0 { String::new() } else { format!("<{}>", handles.join(", ")) }
    }

    pub fn format_handle_type(&self, index: usize, style: HandleStyle) -> String {
        let name = &self.declared[index].name;
        match style {
            HandleStyle::Generic => name.clone(),
            HandleStyle::Owned => format!("Self::{name}"),
            HandleStyle::Borrowed => format!("&mut Self::{name}"),
            HandleStyle::Concrete | HandleStyle::Glue => format!("<System as Actions>::{name}"),
        }
    }
}

/// Returns the Rust names of a struct's fields, an enum's variants or a flags type's constants.
pub fn assign_member_names(ty: &Type) -> Vec<String> {
    let (case, names): (_, Vec<_>) = match ty {
        Type::Struct(declared) => {
            (NamingCase::Snake, declared.fields.iter().map(|field| &field.0).collect())
        }
        Type::Enum(declared) => {
            (NamingCase::Camel, declared.members.iter().map(|member| &member.name).collect())
        }
        Type::Flags(flags) => {
            (NamingCase::ScreamingSnake, flags.members.iter().map(|member| &member.name).collect())
        }
        _ => return Vec::new(),
    };
    let mut scope = IdentifierScope::new(case, "");
    names.into_iter().map(|name| scope.allocate_identifier(name)).collect()
}

fn get_integer_type(int: IntType) -> &'static str {
    match int {
        IntType::SByte => "i8",
        IntType::Byte => "u8",
        IntType::Short => "i16",
        IntType::UShort => "u16",
        IntType::Int => "i32",
        IntType::UInt => "u32",
        IntType::Long => "i64",
        IntType::ULong => "u64",
        IntType::USize => "usize",
    }
}
