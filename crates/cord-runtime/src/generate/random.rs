//! Random numbers and hashes from Steele, Lea and Flood's SplitMix64, the same on every platform.

use std::hash::{BuildHasher, RandomState};

pub(crate) use rustc_hash::{FxHashMap as IdMap, FxHashSet as IdSet};

#[derive(Clone, Debug)]
pub struct Random(pub u64);

impl Random {
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix_bits(self.0)
    }

    /// A number in `0..bound`.
    pub fn next_below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }
}

pub(crate) fn mix_bits(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Returns a random seed of 32 bits, which is short enough to type.
pub fn generate_seed() -> u64 {
    RandomState::new().hash_one(0) >> 32
}

/// FNV-1a followed by `mix_bits`. The hash is stable across versions, so it may be stored.
pub fn compute_digest(bytes: &[u8]) -> u64 {
    let hash_byte = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    mix_bits(bytes.iter().fold(0xcbf2_9ce4_8422_2325, hash_byte))
}
