//! Runs code with some values unknown. Code that cannot be evaluated is skipped, so the inferred
//! domains over-approximate the legal values. A concrete run then checks each candidate.

use cord_model::{Name, Span, Type};

use super::CombinationGoal;
use super::domain::Domain;
use super::guard::Inequality;
use crate::interpreter::{EvalResult, Footprint, Interrupt, Matcher, SlotId};
use crate::values::{ListPool, PartialValue, Word};

cord_model::define_id! {
    pub struct UnknownId(u32);
}

/// The cause of an unknown value that depends on a choice of the system and on no argument.
pub const NO_UNKNOWN: UnknownId = UnknownId::MAX;

/// Whether a local has its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalBinding {
    Known,
    Unknown(UnknownId),
    /// The assignment to the local was skipped because it depends on this unknown.
    DependsOn(UnknownId),
}

pub struct Unknown {
    pub ty: Type,
    pub name: Name,
    pub span: Span,
    pub value: Option<Word>,
    /// The name of the variable that it represents, if that is bound only at test run time.
    pub symbol: Option<Word>,
    /// The fields of a struct or tuple.
    pub parts: Vec<UnknownId>,
    pub parent: Option<UnknownId>,
    pub domain: Domain,
}

/// The unknowns, and what is known about their values.
pub struct DomainInference<'a> {
    pub(super) pool: &'a ListPool,
    pub(crate) unknowns: Vec<Unknown>,
    pub(super) is_active: bool,
    /// A write to the state was skipped because of this unknown.
    pub(crate) skipped_write: Option<UnknownId>,
    /// A jump was skipped because of this unknown, so later guards may not apply.
    pub(crate) skipped_jump: Option<UnknownId>,
    /// The unknowns that represent unbound variables.
    pub(crate) variables: Vec<(SlotId, UnknownId)>,
    pub(crate) inequalities: Vec<Inequality>,
    pub goals: Vec<CombinationGoal>,
    /// The `domain` clauses in scope.
    pub default_domains: &'a [Matcher],
}

impl<'a> DomainInference<'a> {
    pub fn new(pool: &'a ListPool) -> Self {
        Self {
            pool,
            unknowns: Vec::new(),
            is_active: false,
            skipped_write: None,
            skipped_jump: None,
            variables: Vec::new(),
            inequalities: Vec::new(),
            goals: Vec::new(),
            default_domains: &[],
        }
    }

    pub(crate) fn clear(&mut self) {
        self.unknowns.clear();
        self.variables.clear();
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        self.is_active
    }

    /// Fails if the running code might be unreachable in a concrete run.
    #[inline]
    pub fn ensure_reachable(&self) -> EvalResult<()> {
        self.skipped_jump.map_or(Ok(()), |cause| Err(Interrupt::Unknown(cause)))
    }

    pub(crate) fn record_skipped_code(&mut self, footprint: &Footprint, cause: UnknownId) {
        self.record_skipped_writes(footprint, cause);
        self.skipped_jump = self.skipped_jump.or((!footprint.jumps.is_empty()).then_some(cause));
    }

    pub(crate) fn record_skipped_writes(&mut self, footprint: &Footprint, cause: UnknownId) {
        self.skipped_write = self.skipped_write.or(footprint.writes_state.then_some(cause));
    }

    pub fn get_unknown(&self, id: UnknownId) -> &Unknown {
        &self.unknowns[id]
    }

    pub(crate) fn get_unknown_mut(&mut self, id: UnknownId) -> &mut Unknown {
        &mut self.unknowns[id]
    }

    pub fn add_unknown(&mut self, ty: &Type, name: Name, span: Span) -> UnknownId {
        let parts = match ty {
            Type::Struct(declared) => {
                declared.fields.iter().map(|(field, ty)| (field.to_string(), ty)).collect()
            }
            Type::Tuple(items) => {
                (1..).map(|position| format!("Item{position}")).zip(&**items).collect()
            }
            _ => Vec::new(),
        };
        let add_part = |(field, ty)| self.add_unknown(ty, format!("{name}.{field}").into(), span);
        let parts: Vec<_> = parts.into_iter().map(add_part).collect();
        let id = UnknownId::new(self.unknowns.len());
        parts.iter().for_each(|&part| self.get_unknown_mut(part).parent = Some(id));
        let (ty, domain) = (ty.clone(), Domain::default());
        self.unknowns.push(Unknown {
            ty,
            name,
            span,
            value: None,
            symbol: None,
            parts,
            parent: None,
            domain,
        });
        id
    }

    /// Assigns `value` to the unknown `id` and its fields. `None` clears the assignment.
    pub(crate) fn assign_value(&mut self, id: UnknownId, value: Option<Word>) {
        self.get_unknown_mut(id).value = value;
        for index in 0..self.get_unknown(id).parts.len() {
            self.assign_value(
                self.get_unknown(id).parts[index],
                value.map(|word| self.pool.get_items(word)[index]),
            );
        }
    }

    pub fn get_partial_value(&self, id: UnknownId) -> PartialValue {
        let unknown = self.get_unknown(id);
        match (unknown.value, unknown.symbol) {
            (Some(word), _) => PartialValue::Known(word),
            (_, Some(symbol)) => PartialValue::Symbol(symbol),
            _ => {
                let parts: Vec<_> =
                    unknown.parts.iter().map(|&part| self.get_partial_value(part)).collect();
                let is_free = parts.iter().all(|part| *part == PartialValue::Any)
                    && !matches!(&unknown.ty, Type::Struct(declared) if declared.fields.is_empty());
                if is_free {
                    PartialValue::Any
                } else {
                    PartialValue::from_parts(self.pool, &unknown.ty, parts)
                }
            }
        }
    }

    /// Assigns the known parts of `value` to the unknown `id`.
    pub fn assign_partial(&mut self, id: UnknownId, value: &PartialValue) {
        match value {
            PartialValue::Known(word) => self.assign_value(id, Some(*word)),
            PartialValue::Symbol(symbol) => self.get_unknown_mut(id).symbol = Some(*symbol),
            PartialValue::Any => {}
            PartialValue::Parts(parts) => {
                let unknowns = self.get_unknown(id).parts.clone();
                unknowns
                    .into_iter()
                    .zip(parts)
                    .for_each(|(unknown, part)| self.assign_partial(unknown, part));
            }
        }
    }
}
