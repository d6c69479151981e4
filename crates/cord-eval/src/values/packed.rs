//! Strings and bytes, with several elements in each word.
//!
//! The first word of the list holds the element count and the element width: 1, 2 or 4 bytes,
//! whichever is the smallest that fits every element. Equal values therefore have equal lists, and
//! indexing takes constant time. An empty value is the empty list.

use std::borrow::Cow;

use cord_model::Type;

use super::{ListPool, Word};

/// The bits of the first word that hold the base-2 logarithm of the element width in bytes.
const WIDTH_BITS: u32 = 2;

#[inline]
pub fn is_packed(ty: &Type) -> bool {
    matches!(ty, Type::String | Type::Bytes)
}

/// The elements of one `string` or `bytes` value.
#[derive(Clone, Copy)]
pub struct PackedElements<'a> {
    header: Word,
    words: &'a [Word],
}

impl<'a> PackedElements<'a> {
    #[inline]
    pub fn count(self) -> usize {
        (self.header >> WIDTH_BITS) as usize
    }

    #[inline]
    pub fn get(self, index: usize) -> Word {
        let bits = 8 << (self.header & ((1 << WIDTH_BITS) - 1));
        (self.words[index * bits / 64] >> (index * bits % 64)) & ((1 << bits) - 1)
    }

    pub fn iter(self) -> impl Iterator<Item = Word> + Clone + 'a {
        (0..self.count()).map(move |index| self.get(index))
    }
}

/// Packs `elements`, which are characters or bytes, into a list of words.
pub fn pack_elements(elements: impl Iterator<Item = Word> + Clone) -> Vec<Word> {
    let (count, all_bits) =
        elements.clone().fold((0, 0), |(count, bits), element| (count + 1, bits | element));
    if count == 0 {
        return Vec::new();
    }
    let width_log = usize::from(all_bits > 0xff) + usize::from(all_bits > 0xffff);
    let bits: usize = 8 << width_log;
    let mut list = vec![0; 1 + (count * bits).div_ceil(64)];
    list[0] = (count << WIDTH_BITS | width_log) as Word;
    for (index, element) in elements.enumerate() {
        list[1 + index * bits / 64] |= element << (index * bits % 64);
    }
    list
}

impl ListPool {
    #[inline]
    pub fn get_packed(&self, id: Word) -> PackedElements<'_> {
        let (&header, words) = self.get_items(id).split_first().unwrap_or((&0, &[]));
        PackedElements { header, words }
    }

    /// Returns the list `id` of type `ty`, with one word for each element even if `ty` is packed.
    #[inline]
    pub fn get_elements(&self, ty: &Type, id: Word) -> Cow<'_, [Word]> {
        if is_packed(ty) { self.get_packed(id).iter().collect() } else { self.get_items(id).into() }
    }

    /// Returns the length of [`get_elements`](Self::get_elements) in constant time.
    #[inline]
    pub fn count_elements(&self, ty: &Type, id: Word) -> usize {
        if is_packed(ty) { self.get_packed(id).count() } else { self.get_items(id).len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_of_every_width_round_trip_and_keep_their_order() {
        let (pool, mut random) = (ListPool::default(), fastrand::Rng::with_seed(1));
        let alphabet = ['\0', 'a', '\u{ff}', '\u{100}', '\u{ffff}', '\u{10000}', char::MAX];
        let mut previous = String::new();
        for _ in 0..2000 {
            let letter_count = random.usize(1..=alphabet.len());
            let text: String =
                (0..random.usize(..20)).map(|_| alphabet[random.usize(..letter_count)]).collect();
            let word = pool.intern_text(&text);
            assert_eq!(pool.decode_text(word), text);
            assert_eq!(
                pool.compare_values(&Type::String, word, pool.intern_text(&previous)),
                text.cmp(&previous)
            );
            previous = text;
        }
    }

    #[test]
    fn a_large_value_takes_about_one_byte_per_element() {
        for ty in [Type::Bytes, Type::String] {
            let pool = ListPool::default();
            pool.build_value(&ty, vec![b'x'.into(); 100_000]);
            assert!((100_000..100_100).contains(&pool.count_bytes()), "{}", pool.count_bytes());
        }
    }
}
