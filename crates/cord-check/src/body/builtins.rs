//! The names of built-in types, classes and members.

use cord_model::ir::{Expression, ExpressionKind as Kind};
use cord_model::{IntType, Real, Span, Type, Value};

use super::build;
use super::type_queries::get_item_type;

pub const BUILTIN_TYPES: [(&str, &str, Type); 16] = [
    ("int", "Int32", Type::INT),
    ("bool", "Boolean", Type::Bool),
    ("string", "String", Type::String),
    ("void", "void", Type::Void),
    ("sbyte", "SByte", Type::Int(IntType::SByte)),
    ("byte", "Byte", Type::Int(IntType::Byte)),
    ("short", "Int16", Type::Int(IntType::Short)),
    ("ushort", "UInt16", Type::Int(IntType::UShort)),
    ("uint", "UInt32", Type::Int(IntType::UInt)),
    ("long", "Int64", Type::Int(IntType::Long)),
    ("ulong", "UInt64", Type::Int(IntType::ULong)),
    ("usize", "usize", Type::Int(IntType::USize)),
    ("float", "Single", Type::Float),
    ("double", "Double", Type::Double),
    ("char", "Char", Type::Char),
    ("bytes", "bytes", Type::Bytes),
];

/// `name` is a keyword or a .NET type name.
pub fn find_builtin_type(name: &str) -> Option<Type> {
    let named =
        BUILTIN_TYPES.into_iter().find(|&(keyword, long, _)| keyword == name || long == name);
    named.map(|(_, _, ty)| ty)
}

/// The canonical name of the generic type `name`, and its number of type arguments.
pub fn find_generic_type(name: &str) -> Option<(&'static str, usize)> {
    match name {
        "Set" | "SetContainer" | "HashSet" => Some(("Set", 1)),
        "Sequence" | "SequenceContainer" | "List" | "IEnumerable" => Some(("Sequence", 1)),
        "Map" | "MapContainer" | "Dictionary" => Some(("Map", 2)),
        "Result" => Some(("Result", 2)),
        "Nullable" => Some(("Nullable", 1)),
        "KeyValuePair" => Some(("Tuple", 2)),
        _ => None,
    }
}

pub fn is_generic_type(name: &str) -> bool {
    find_generic_type(name).is_some()
}

/// A static member such as `int.MaxValue`.
pub fn find_builtin_member(ty: &Type, name: &str, span: Span) -> Option<Expression> {
    let greatest = if *ty == Type::Float { f32::MAX.into() } else { f64::MAX };
    let value = match (ty, name) {
        (Type::Int(int), "MaxValue") => Value::Int(*int.range().end()),
        (Type::Int(int), "MinValue") => Value::Int(*int.range().start()),
        (Type::Char, "MaxValue") => Value::Char(char::MAX),
        (Type::Char, "MinValue") => Value::Char('\0'),
        (Type::String, "Empty") => Value::String(String::new()),
        (Type::Float | Type::Double, _) => Value::Real(Real(match name {
            "MaxValue" => greatest,
            "MinValue" => -greatest,
            "Epsilon" if *ty == Type::Float => f32::from_bits(1).into(),
            "Epsilon" => f64::from_bits(1),
            "NaN" => f64::NAN,
            "PositiveInfinity" => f64::INFINITY,
            "NegativeInfinity" => f64::NEG_INFINITY,
            _ => return None,
        })),
        _ => return None,
    };
    Some(build::expression(Kind::Literal(value), ty.clone(), span))
}

pub type LibraryClass = (&'static str, &'static [&'static str]);

#[rustfmt::skip]
pub const LIBRARY_CLASSES: [LibraryClass; 11] = [
    ("Condition", &["IsTrue", "IsFalse", "IsNull", "IsNotNull", "In", "IfThen", "All", "Exists",
        "AssertIsTrue", "Fail"]),
    ("Combination", &["Interaction", "Pairwise", "PairwiseDeep", "NWise", "NWiseDeep", "Seeded",
        "Isolated", "Expand", "ExcludeFromExpansion", "KeepUnexpanded", "SetLimit"]),
    ("Requirement", &["Capture", "AssumeCaptured"]),
    ("Contracts", &["Requires"]),
    ("Probability", &["IsTrue", "Choose", "Select"]),
    ("Choice", &["Some"]),
    ("Math", &["Min", "Max", "Abs", "Clamp"]),
    ("double", &["IsNaN", "IsInfinity", "IsFinite"]),
    ("float", &["IsNaN", "IsInfinity", "IsFinite"]),
    ("Enumerable", &["Range", "Repeat"]),
    ("string", &["IsNullOrEmpty"]),
];

pub fn find_library_class(name: &str) -> Option<LibraryClass> {
    LIBRARY_CLASSES.into_iter().find(|class| class.0 == name)
}

/// Whether calls of the members of `class` are statements without a value.
pub fn is_statement_class(class: &str) -> bool {
    matches!(class, "Condition" | "Combination" | "Requirement" | "Contracts")
}

#[rustfmt::skip]
pub const COLLECTION_METHODS: &[&str] = &[
    "Add", "AddRange", "All", "Any", "Append", "Clear", "Concat", "Contains", "ContainsKey",
    "ContainsValue", "Count", "ElementAt", "EndsWith", "Except", "ExceptWith", "Exists", "FindIndex",
    "First", "FirstOrDefault", "ForAll", "GetValueOrDefault", "IndexOf", "Insert", "Intersect",
    "IntersectWith", "IsSubsetOf", "Last", "LastOrDefault", "Max", "MaxBy", "Min", "MinBy", "OrderBy",
    "OrderByDescending", "Remove", "RemoveAll", "RemoveAt", "Reverse", "Select", "Skip", "Slice",
    "Sort", "StartsWith", "Substring", "Sum", "Take", "ToArray", "ToList", "ToSequence", "ToSet",
    "TryGetValue", "Union", "UnionWith", "Where",
];

/// The methods that, as a statement, assign their result to the receiver.
#[rustfmt::skip]
pub const MUTATORS: &[&str] = &[
    "Add", "AddRange", "Clear", "ExceptWith", "Insert", "IntersectWith", "Remove", "RemoveAll",
    "RemoveAt", "Reverse", "Sort", "UnionWith",
];

/// The methods whose lambda is a predicate.
pub const PREDICATE_METHODS: [&str; 8] =
    ["All", "Any", "Count", "Exists", "FindIndex", "ForAll", "RemoveAll", "Where"];

/// The methods whose lambda maps an item to a value.
pub const PROJECTION_METHODS: [&str; 8] =
    ["Max", "MaxBy", "Min", "MinBy", "OrderBy", "OrderByDescending", "Select", "Sum"];

pub fn is_query_method(method: &str) -> bool {
    PREDICATE_METHODS.contains(&method) || PROJECTION_METHODS.contains(&method)
}

/// The property names and the method names of `ty`.
pub fn list_builtin_members(ty: &Type) -> (&'static [&'static str], &'static [&'static str]) {
    match ty {
        Type::Nullable(_) => (&["Value", "HasValue"], &["GetValueOrDefault"]),
        Type::Result(..) => (&["IsOk", "IsErr", "Value", "Error"], &[]),
        Type::Flags(_) => (&[], &["HasFlag"]),
        Type::Tuple(_) => (&["Item1", "Item2"], &[]),
        Type::Map(..) => (&["Count", "IsEmpty", "Keys", "Values"], COLLECTION_METHODS),
        _ if get_item_type(ty).is_some() => {
            (&["Count", "Length", "IsEmpty", "Head", "Tail"], COLLECTION_METHODS)
        }
        _ => (&[], &[]),
    }
}

/// A hint for a .NET collection method that Cord does not have.
pub fn suggest_equivalent_method(method: &str) -> Option<&'static str> {
    Some(match method {
        "Enqueue" | "Push" => "write `Add`",
        "Dequeue" | "Peek" | "Pop" => "read `First()` or `Last()`, and remove it with `RemoveAt`",
        "Distinct" => "write `ToSet()`",
        "Single" | "Find" => "write `First`",
        "Update" | "Override" => "write `Add`, which replaces the value of a key",
        "Aggregate" | "SelectMany" | "ForEach" => "write a `foreach` loop",
        _ => return None,
    })
}
