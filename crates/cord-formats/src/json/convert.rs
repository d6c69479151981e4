//! Converts a parsed literal to a value of the type that an action expects.

use cord_model::{EnumType, Real, StructType, Type, Value};

use super::term::{LiteralTerm, ParsedLiteral};

/// The literal syntax, which depends on the tool that wrote the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LiteralDialect {
    /// An unqualified name is a variable, and an enum member is qualified by its type.
    Cord,
    /// An unqualified name is an enum member, and any text is accepted as a string.
    SpecExplorer,
}

/// Returns `None` if `literal` is not a value of type `ty`.
pub(super) fn convert_literal(
    literal: &ParsedLiteral,
    ty: &Type,
    dialect: LiteralDialect,
) -> Option<Value> {
    convert_term(&literal.term, ty, dialect).or_else(|| {
        let is_text = dialect == LiteralDialect::SpecExplorer && *ty == Type::String;
        is_text.then(|| Value::String(literal.text.into()))
    })
}

fn convert_term(term: &LiteralTerm, ty: &Type, dialect: LiteralDialect) -> Option<Value> {
    let convert_item = |term: &LiteralTerm, ty: &Type| convert_term(term, ty, dialect);
    let convert_items = |terms: &[LiteralTerm], ty| {
        terms.iter().map(|term| convert_item(term, ty)).collect::<Option<Vec<_>>>()
    };
    Some(match (term, ty) {
        (LiteralTerm::Any, _) => Value::Any,
        (LiteralTerm::Named { qualifier, name, items }, _)
            if dialect == LiteralDialect::Cord
                && qualifier.is_empty()
                && items.is_empty()
                && !is_empty_struct(ty) =>
        {
            Value::Variable(name.as_str().into())
        }
        // C# strings and objects are implicitly nullable.
        (LiteralTerm::Null, Type::Nullable(_) | Type::String | Type::Handle(_)) => Value::Null,
        (_, Type::Nullable(item)) => convert_item(term, item)?,
        (LiteralTerm::Void, Type::Void) => Value::Void,
        (LiteralTerm::Bool(value), Type::Bool) => Value::Bool(*value),
        (LiteralTerm::Int(value), Type::Int(int)) if int.range().contains(value) => {
            Value::Int(*value)
        }
        (LiteralTerm::Int(value), Type::Float | Type::Double) => convert_real(*value as f64, ty),
        (LiteralTerm::Real { value, .. }, Type::Float | Type::Double) => convert_real(*value, ty),
        (LiteralTerm::Char(value), Type::Char) => Value::Char(*value),
        (LiteralTerm::String(text), Type::String) => Value::String(text.clone()),
        (LiteralTerm::Bytes(bytes), Type::Bytes) => Value::Bytes(bytes.clone()),
        (LiteralTerm::Sequence(items), Type::Bytes) => {
            let convert_byte = |item: &LiteralTerm| {
                if let LiteralTerm::Int(byte) = *item { byte.try_into().ok() } else { None }
            };
            Value::Bytes(items.iter().map(convert_byte).collect::<Option<_>>()?)
        }
        (LiteralTerm::Handle(_, number), Type::Handle(name)) => {
            Value::Handle(name.clone(), *number)
        }
        (_, Type::Flags(declared)) => Value::Flags(convert_flags(term, declared)?),
        (LiteralTerm::Int(number), Type::Enum(declared)) if !declared.has_payloads() => {
            let member =
                declared.members.iter().find(|member| i128::from(member.number) == *number)?;
            member.to_value(Vec::new())
        }
        (LiteralTerm::Named { name, items, .. }, Type::Enum(declared)) => {
            let member = declared.members.iter().find(|member| *member.name == **name)?;
            member.to_value(convert_terms(
                items.iter().map(|item| &item.1),
                &member.fields,
                dialect,
            )?)
        }
        (LiteralTerm::Named { items, .. }, Type::Struct(declared)) => {
            convert_struct(items, declared, dialect)?
        }
        (LiteralTerm::Named { name, items, .. }, Type::Result(ok, error)) => {
            match (name.as_str(), &items[..]) {
                ("Ok", [(None, item)]) => Value::Ok(convert_item(item, ok)?.into()),
                ("Err", [(None, item)]) => Value::Err(convert_item(item, error)?.into()),
                _ => return None,
            }
        }
        (LiteralTerm::Tuple(items), Type::Tuple(types)) => {
            Value::Fields(convert_terms(items.iter(), types, dialect)?)
        }
        (LiteralTerm::Sequence(items) | LiteralTerm::Set(items), Type::Sequence(item)) => {
            Value::Sequence(convert_items(items, item)?)
        }
        (LiteralTerm::Sequence(items) | LiteralTerm::Set(items), Type::Array(item, length))
            if items.len() == *length as usize =>
        {
            Value::Sequence(convert_items(items, item)?)
        }
        (LiteralTerm::Set(items), Type::Set(item)) => {
            let mut items = convert_items(items, item)?;
            items.sort();
            items.dedup_by(|first, second| first == second && *first != Value::Any);
            Value::Set(items)
        }
        (LiteralTerm::Set(items), Type::Map(..)) if items.is_empty() => Value::Map(Vec::new()),
        (LiteralTerm::Map(entries), Type::Map(keys, values)) => {
            let entries = entries
                .iter()
                .map(|(key, value)| Some((convert_item(key, keys)?, convert_item(value, values)?)));
            let mut entries = entries.collect::<Option<Vec<_>>>()?;
            entries.sort();
            Value::Map(entries)
        }
        _ => return None,
    })
}

fn is_empty_struct(ty: &Type) -> bool {
    match ty {
        Type::Nullable(item) => is_empty_struct(item),
        Type::Struct(declared) => declared.fields.is_empty(),
        _ => false,
    }
}

fn convert_real(value: f64, ty: &Type) -> Value {
    Value::Real(Real(if *ty == Type::Float { (value as f32).into() } else { value }))
}

fn convert_terms<'a>(
    terms: impl ExactSizeIterator<Item = &'a LiteralTerm>,
    types: &[Type],
    dialect: LiteralDialect,
) -> Option<Vec<Value>> {
    (terms.len() == types.len()).then_some(())?;
    terms.zip(types).map(|(term, ty)| convert_term(term, ty, dialect)).collect()
}

fn convert_struct(
    items: &[(Option<String>, LiteralTerm)],
    declared: &StructType,
    dialect: LiteralDialect,
) -> Option<Value> {
    (items.len() == declared.fields.len()).then_some(())?;
    let fields = declared.fields.iter().map(|(name, ty)| {
        let (_, term) = items.iter().find(|(field, _)| field.as_deref() == Some(name))?;
        convert_term(term, ty, dialect)
    });
    fields.collect::<Option<_>>().map(Value::Fields)
}

fn convert_flags(term: &LiteralTerm, declared: &EnumType) -> Option<i64> {
    match term {
        LiteralTerm::Int(bits) => (*bits).try_into().ok(),
        LiteralTerm::Union(parts) => {
            parts.iter().try_fold(0, |mask, part| Some(mask | convert_flags(part, declared)?))
        }
        LiteralTerm::Named { name, items, .. } if items.is_empty() => declared
            .members
            .iter()
            .find(|member| *member.name == **name)
            .map(|member| member.number),
        _ => None,
    }
}
