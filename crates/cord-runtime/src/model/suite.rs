//! The executable form of a test suite.

use std::ops::Range;
use std::sync::Arc;

use cord_model::{Graph, LabelId, Name};

use crate::generate::execute::TestCase;
use crate::generate::state_counting::CountingPlan;
use crate::model::input::Input;
use crate::model::packed::{read_integer, write_integer};
use crate::model::settings::Settings;

#[derive(Clone, Debug, PartialEq)]
pub struct Suite {
    pub subject: MachineMetadata,
    /// The guarantee that a passing suite gives and its assumptions, one sentence per item.
    pub claim: Vec<String>,
    pub settings: Settings,
    pub specification: Arc<Graph>,
    pub tests: Tests,
}

/// The metadata that reports show for the machine under test.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MachineMetadata {
    pub machine: String,
    /// The machine's configs, as its header lists them. A pasted scenario needs them.
    pub configs: String,
    /// Every declared requirement with its text.
    pub requirements: Vec<(Name, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tests {
    /// One initial state per test. The labels are the specification's.
    Plans(Arc<Graph>),
    Sequences(Sequences),
}

/// Fixed inputs, each followed by a wait for quiescence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sequences {
    /// For each input, a label that sends it.
    pub inputs: Vec<LabelId>,
    pub count: usize,
    /// For each word: the length of the prefix shared with the previous word, the length of the
    /// suffix, and the suffix as indexes into `inputs`.
    pub packed: Vec<u8>,
    /// Whether the system must refuse an input that the specification has no step for.
    pub expects_refusals: bool,
    /// If present, each word is only the start of an adaptive test.
    pub counting: Option<Arc<CountingPlan>>,
}

impl Sequences {
    /// Adds `word`. `previous` is the word that was added last.
    pub fn push(&mut self, previous: &[u32], word: &[u32]) {
        let shared = previous.iter().zip(word).take_while(|(left, right)| left == right).count();
        write_integer(&mut self.packed, shared);
        write_integer(&mut self.packed, word.len() - shared);
        word[shared..].iter().for_each(|&input| write_integer(&mut self.packed, input as usize));
        self.count += 1;
    }

    pub(crate) fn create_test(&self, inputs: Vec<Input>) -> TestCase {
        match &self.counting {
            Some(counting) => TestCase::Counting { start: inputs, counting: counting.clone() },
            None => TestCase::Word { inputs, expects_refusals: self.expects_refusals },
        }
    }
}

impl Suite {
    pub fn test_count(&self) -> usize {
        match &self.tests {
            Tests::Plans(plans) => plans.initial.len(),
            Tests::Sequences(sequences) => sequences.count,
        }
    }

    /// The tests whose numbers lie in `range`.
    pub fn iter_tests(
        &self,
        range: Range<usize>,
    ) -> Box<dyn Iterator<Item = TestCase> + Send + '_> {
        match &self.tests {
            Tests::Plans(plans) => Box::new(
                plans.initial[range]
                    .iter()
                    .map(|&start| TestCase::Plan { plans: plans.clone(), start }),
            ),
            Tests::Sequences(sequences) => {
                let (mut input, mut word) = (&sequences.packed[..], Vec::new());
                let to_input = |&label| Input::from_label(&*self.specification, label);
                let inputs: Vec<_> = sequences.inputs.iter().map(to_input).collect();
                let words = (0..range.end).map_while(move |number| {
                    word.truncate(read_integer(&mut input)?);
                    for _ in 0..read_integer(&mut input)? {
                        let input = inputs.get(read_integer(&mut input)?)?;
                        word.push(input.clone());
                    }
                    Some((number >= range.start).then(|| word.clone()))
                });

                Box::new(words.flatten().map(|inputs| sequences.create_test(inputs)))
            }
        }
    }
}

/// Splits `0..total` into `shard_count` nearly equal ranges and returns the one at `index`.
pub fn get_shard_range(total: usize, index: usize, shard_count: usize) -> Range<usize> {
    let get_boundary =
        |index: usize| (total as u128 * index as u128 / shard_count as u128) as usize;
    get_boundary(index)..get_boundary(index + 1)
}
