//! Values as machine words, and states as packed words.
//!
//! A scalar is encoded in one word: a plain enum as its member's index, a handle as its number plus
//! one. Any other value is the id of an interned list of words: fields or items in order, a map's
//! alternating keys and values, or a variant's index followed by its payload. The empty list has id
//! 0, and also encodes a first variant without a payload, such as null. The list of a `string` or
//! `bytes` value holds several elements in each word; see `packed`.

mod index;
mod layout;
mod packed;
mod partial_value;
mod pool;
mod rows;
mod validation;
mod words;

pub use index::HashIndex;
pub use layout::{
    BitField, CONTROL, MAX_HANDLES, StateLayout, count_leaves, is_flattened, list_leaf_types,
};
pub use packed::is_packed;
pub use partial_value::PartialValue;
pub use pool::{Interner, ListPool, MAX_LISTS};
pub use rows::{are_words_equal, hash_words, with_constant_width};
pub use validation::{has_type, have_types};
pub use words::{
    decode_number, encode_number, get_item_type, get_number_range, get_stride, get_variant_types,
    has_handles, iter_part_types,
};

pub type Word = u64;
