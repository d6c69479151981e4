//! The large arrays of a suite, as variable-length integers.
//!
//! A suite may have millions of steps, and tests load it unoptimized. Packed, a step takes about
//! three bytes, against thirteen with its state in fixed-width fields.

use cord_model::{Graph, LabelId, StateFlags, StateId, Step};
use unsigned_varint::{decode, encode};

const FLAG_COUNT: u32 = 4;

pub fn write_integer(output: &mut Vec<u8>, integer: usize) {
    output.extend_from_slice(encode::usize(integer, &mut encode::usize_buffer()));
}

/// Removes the first integer from `input`. `None` if `input` does not start with one.
pub fn read_integer(input: &mut &[u8]) -> Option<usize> {
    // Most integers take one byte, and the general decoder is slow unoptimized.
    if let [first @ 0..0x80, rest @ ..] = *input {
        *input = rest;
        return Some(*first as usize);
    }
    let (integer, rest) = decode::u64(input).ok()?;
    *input = rest;
    integer.try_into().ok()
}

/// Each state is its step count and flags in one integer, followed by its steps. A step is its
/// label and the distance to its target, with the sign in the lowest bit.
pub fn pack_states(graph: &Graph) -> Vec<u8> {
    let mut output = Vec::new();
    for state in graph.states() {
        let (StateFlags { accepting, error, bound, silent }, steps) =
            (graph.flags(state), graph.steps(state));
        let append_bit = |bits: usize, bit: bool| bits << 1 | usize::from(bit);
        let header = [silent, bound, error, accepting].into_iter().fold(steps.len(), append_bit);
        write_integer(&mut output, header);
        for step in steps {
            write_integer(&mut output, step.label.index());
            let distance = step.target.index().abs_diff(state.index());
            write_integer(&mut output, append_bit(distance, step.target < state));
        }
    }
    output
}

/// Adds the states that [`pack_states`] wrote to the empty `graph`. `None` if `input` is malformed.
pub fn unpack_states(mut input: &[u8], graph: &mut Graph) -> Option<()> {
    let mut steps = Vec::new();
    while !input.is_empty() {
        let (state, header) = (graph.state_count(), read_integer(&mut input)?);
        for _ in 0..header >> FLAG_COUNT {
            let (label, distance) = (read_integer(&mut input)?, read_integer(&mut input)?);
            let target = match distance & 1 {
                0 => state + distance / 2,
                _ => state.checked_sub(distance / 2)?,
            };
            steps.push(Step { label: LabelId(label as u32), target: StateId(target as u32) });
        }
        let flags = StateFlags {
            accepting: header & 1 != 0,
            error: header & 2 != 0,
            bound: header & 4 != 0,
            silent: header & 8 != 0,
        };
        graph.push_state(flags, steps.iter().copied());
        steps.clear();
    }
    Some(())
}
