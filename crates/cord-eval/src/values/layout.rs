//! The bit layout of a state. Arrays, structs and tuples are flattened into several fields, so that
//! accessing one item neither reads nor interns the others.

use cord_model::Type;

use super::{ListPool, Word, iter_part_types};

/// A pool's ids are `u32`, so no id is truncated.
const ID_BITS: u32 = u32::BITS;
const HANDLE_BITS: u32 = 16;

/// The largest word that a handle's field can hold.
pub const MAX_HANDLES: Word = (1 << HANDLE_BITS) - 1;

/// The field that holds the state's scenario term.
pub const CONTROL: BitField = BitField { word: 0, shift: 0, bits: 26, signed: false };

/// A range of bits within one word of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    pub word: u32,
    pub shift: u8,
    pub bits: u8,
    signed: bool,
}

impl BitField {
    #[inline]
    pub fn get_mask(self) -> Word {
        (Word::MAX >> (64 - self.bits)) << self.shift
    }

    #[inline]
    pub fn get(self, store: &[Word]) -> Word {
        let left_aligned = store[self.word as usize] << (64 - self.shift - self.bits);
        if self.signed {
            (left_aligned as i64 >> (64 - self.bits)) as Word
        } else {
            left_aligned >> (64 - self.bits)
        }
    }

    /// Whether [`get`](Self::get) would return `value` after it is stored.
    #[inline]
    pub fn can_hold(self, value: Word) -> bool {
        BitField { word: 0, ..self }.get(&[value << self.shift]) == value
    }

    /// Stores `value`. Code that allocates an id or a number must check that the field [can
    /// hold](Self::can_hold) it.
    #[inline]
    pub fn set(self, store: &mut [Word], value: Word) {
        debug_assert!(self.can_hold(value), "{value} does not fit in {} bits", self.bits);
        let word = &mut store[self.word as usize];
        *word = *word & !self.get_mask() | (value << self.shift) & self.get_mask();
    }

    /// Sets all of the field's bits in `mask`.
    #[inline]
    pub fn add_to_mask(self, mask: &mut [Word]) {
        mask[self.word as usize] |= self.get_mask();
    }
}

pub struct StateLayout {
    pub fields: Vec<BitField>,
    /// The number of allocated bits in each word.
    used_bits: Vec<u32>,
}

impl Default for StateLayout {
    fn default() -> Self {
        Self { fields: Vec::new(), used_bits: vec![CONTROL.bits.into()] }
    }
}

impl StateLayout {
    pub fn get_width(&self) -> usize {
        self.used_bits.len()
    }

    /// Allocates one field for each leaf of `ty`, and returns the index of the first.
    pub fn allocate_flattened(&mut self, ty: &Type) -> usize {
        let first_field = self.fields.len();
        match count_flattened_parts(ty) {
            Some(count) => iter_part_types(ty, None)
                .take(count)
                .for_each(|part| _ = self.allocate_flattened(part)),
            None => _ = self.allocate_field(ty),
        }
        first_field
    }

    /// Allocates a single field for a value of type `ty`.
    pub fn allocate_field(&mut self, ty: &Type) -> BitField {
        let count_bits = |max_value: u64| (64 - max_value.leading_zeros()).max(1);
        let bits = match ty {
            Type::Bool | Type::Void => 1,
            Type::Int(int) => int.bits(),
            Type::Float | Type::Double | Type::Flags(_) => 64,
            Type::Char => count_bits(char::MAX.into()),
            Type::Handle(_) => HANDLE_BITS,
            Type::Enum(declared) if !declared.has_payloads() => {
                count_bits(declared.members.len().max(1) as u64 - 1)
            }
            _ => ID_BITS,
        };
        self.allocate_bits(bits, matches!(ty, Type::Int(int) if int.is_signed()))
    }

    pub fn allocate_bits(&mut self, bits: u32, signed: bool) -> BitField {
        // Only the last few words are tried, so that a long array takes linear time.
        let last_words = self.used_bits.len().saturating_sub(8)..self.used_bits.len();
        let word = last_words
            .into_iter()
            .find(|&word| self.used_bits[word] + bits <= 64)
            .unwrap_or_else(|| {
                self.used_bits.push(0);
                self.used_bits.len() - 1
            });
        let field = BitField {
            word: word as u32,
            shift: self.used_bits[word] as u8,
            bits: bits as u8,
            signed,
        };
        self.used_bits[word] += bits;
        self.fields.push(field);
        field
    }

    /// Reads the value of type `ty` whose fields start at `*field_index`, and advances that index.
    pub fn read_flattened(
        &self,
        ty: &Type,
        field_index: &mut usize,
        read: &mut impl FnMut(BitField) -> Word,
        intern: &mut impl FnMut(&[Word]) -> Word,
    ) -> Word {
        let Some(count) = count_flattened_parts(ty) else {
            *field_index += 1;
            return read(self.fields[*field_index - 1]);
        };
        let parts = iter_part_types(ty, None)
            .take(count)
            .map(|part| self.read_flattened(part, field_index, read, intern));
        let parts: smallvec::SmallVec<[Word; 16]> = parts.collect();
        intern(&parts)
    }

    pub fn write_flattened(
        &self,
        pool: &ListPool,
        ty: &Type,
        word: Word,
        field_index: &mut usize,
        write: &mut impl FnMut(BitField, Word),
    ) {
        if count_flattened_parts(ty).is_none() {
            *field_index += 1;
            return write(self.fields[*field_index - 1], word);
        }
        for (&item, part) in pool.get_items(word).iter().zip(iter_part_types(ty, None)) {
            self.write_flattened(pool, part, item, field_index, write);
        }
    }
}

fn count_flattened_parts(ty: &Type) -> Option<usize> {
    match ty {
        Type::Array(_, length) => Some(*length as usize),
        Type::Struct(declared) => Some(declared.fields.len()),
        Type::Tuple(items) => Some(items.len()),
        _ => None,
    }
}

/// Returns the number of fields that [`StateLayout::allocate_flattened`] allocates for `ty`.
pub fn count_leaves(ty: &Type) -> usize {
    match ty {
        Type::Array(item, length) => count_leaves(item).saturating_mul(*length as usize),
        Type::Struct(_) | Type::Tuple(_) => {
            ty.list_components().into_iter().map(count_leaves).fold(0, usize::saturating_add)
        }
        _ => 1,
    }
}

/// Returns the type of each field that [`StateLayout::allocate_flattened`] allocates for `ty`.
pub fn list_leaf_types(ty: &Type) -> Vec<&Type> {
    count_flattened_parts(ty).map_or(vec![ty], |count| {
        iter_part_types(ty, None).take(count).flat_map(list_leaf_types).collect()
    })
}

pub fn is_flattened(ty: &Type) -> bool {
    count_flattened_parts(ty).is_some()
}

#[cfg(test)]
mod tests {
    use cord_model::IntType;

    use super::*;

    #[test]
    fn set_changes_only_its_own_field() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut layout = StateLayout::default();
        let fields: Vec<_> =
            (0..200).map(|_| layout.allocate_bits(random.u32(1..=64), random.bool())).collect();
        let (mut store, mut expected) = (vec![0; layout.get_width()], vec![0; fields.len()]);
        for _ in 0..1000 {
            let index = random.usize(..fields.len());
            let (field, unused_bits) = (fields[index], 64 - fields[index].bits);
            expected[index] = match field.signed {
                true => (random.i64(..) >> unused_bits) as Word,
                false => random.u64(..) >> unused_bits,
            };
            field.set(&mut store, expected[index]);
            assert!(fields.iter().map(|field| field.get(&store)).eq(expected.iter().copied()));
            assert_eq!(CONTROL.get(&store), 0);
        }
    }

    #[test]
    fn can_hold_accepts_exactly_the_range_of_the_type() {
        let mut layout = StateLayout::default();
        for int in [IntType::SByte, IntType::Byte, IntType::Short, IntType::Int, IntType::UInt] {
            let (field, (low, high)) =
                (layout.allocate_field(&Type::Int(int)), int.range().into_inner());
            let results = [low - 1, low, high, high + 1].map(|value| field.can_hold(value as Word));
            assert_eq!(results, [false, true, true, false], "{int:?}");
        }
    }

    #[test]
    fn fields_hold_the_largest_ids() {
        let mut layout = StateLayout::default();
        let list = layout.allocate_field(&Type::Sequence(Type::INT.into()));
        let handle = layout.allocate_field(&Type::Handle("Job".into()));
        let mut store = vec![0; layout.get_width()];
        for (field, id) in [(list, 1 << 25), (list, u32::MAX.into()), (handle, MAX_HANDLES)] {
            field.set(&mut store, id);
            assert_eq!(field.get(&store), id);
        }
    }
}
