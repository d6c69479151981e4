//! Operations on short lists of words, for the per-step hot loops.

use super::Word;

/// Lets the compiler unroll `callback` for the most common state widths. For one or two words, the
/// overhead of a loop or of `memcpy` exceeds the work.
#[inline(always)]
pub fn with_constant_width<T>(width: usize, mut callback: impl FnMut(usize) -> T) -> T {
    match width {
        1 => callback(1),
        2 => callback(2),
        3 => callback(3),
        _ => callback(width),
    }
}

/// Compares two lists of equal length.
#[inline(always)]
pub fn are_words_equal(left: &[Word], right: &[Word]) -> bool {
    left.iter().zip(right).fold(0, |differences, (left, right)| differences | left ^ right) == 0
}

/// Hashes `words`. All bits are well mixed, because tables use both the high and the low bits.
#[inline(always)]
pub fn hash_words(words: &[Word]) -> u64 {
    let multiply_folded = |value: u64, factor: u64| {
        let product = u128::from(value) * u128::from(factor);
        (product >> 64) as u64 ^ product as u64
    };
    let sum = words.iter().fold(0x243f_6a88_85a3_08d3, |hash, word| {
        multiply_folded(hash ^ word, 0x9e37_79b9_7f4a_7c15)
    });
    multiply_folded(sum, 0xd6e8_feb8_6659_fd93)
}
