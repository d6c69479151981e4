//! The deserialized form of a graph file, before its steps are resolved to actions.

use std::borrow::Cow;
use std::fmt::{self, Formatter};

use cord_model::{Action, Name};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(expecting = "an object with `initial`, `states` and `steps`")]
pub(super) struct GraphFile<'a> {
    pub version: Option<u64>,
    pub actions: Option<Vec<Action>>,
    pub initial: Vec<i64>,
    pub states: Vec<StateRecord>,
    #[serde(borrow)]
    pub steps: StepTable<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "a state")]
pub(super) struct StateRecord {
    pub id: i64,
    pub accepting: bool,
    #[serde(default)]
    pub bound: bool,
    #[serde(default)]
    pub error: bool,
    #[serde(default)]
    pub silent: bool,
    pub name: Option<Name>,
    #[serde(default)]
    pub alternative: u32,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
pub(super) struct BorrowedText<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// A step as stored in the file: a call, a return, or a complete action of another kind.
#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(expecting = "a step")]
pub(super) struct RawStep<'a> {
    pub from: i64,
    pub to: i64,
    #[serde(borrow)]
    pub kind: BorrowedText<'a>,
    pub action: BorrowedText<'a>,
    #[serde(default)]
    pub args: Vec<BorrowedText<'a>>,
    pub result: Option<BorrowedText<'a>>,
    #[serde(default)]
    pub requirements: Vec<BorrowedText<'a>>,
    pub signature: Option<SignatureRecord>,
    #[serde(default)]
    pub assumed: Vec<BorrowedText<'a>>,
    #[serde(default)]
    pub fresh: Vec<BorrowedText<'a>>,
    pub source: Option<BorrowedText<'a>>,
}

/// Distinguishes overloaded actions.
#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(untagged, expecting = "an index into `actions`, or a signature")]
pub(super) enum SignatureRecord {
    Listed(usize),
    /// The signature as text. Used in traces, which have no `actions` list.
    Inline(String),
}

pub(super) struct StepEndpoints {
    pub from: i64,
    pub to: i64,
    /// An index into `StepTable::raw_steps`.
    pub raw_index: u32,
    /// The memory address of the step's text, from which its line number is computed.
    pub address: usize,
}

/// The steps of a file. Steps that differ only in their endpoints share one [`RawStep`].
#[derive(Default)]
pub(super) struct StepTable<'a> {
    pub raw_steps: IndexSet<RawStep<'a>, FxBuildHasher>,
    pub endpoints: Vec<StepEndpoints>,
}

impl<'de: 'a, 'a> Deserialize<'de> for StepTable<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for StepTable<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("a list of steps")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut steps: A) -> Result<Self, A::Error> {
        while let Some(step) = steps.next_element::<RawStep>()? {
            let (from, to) = (step.from, step.to);
            let address =
                if let Cow::Borrowed(kind) = step.kind.0 { kind.as_ptr().addr() } else { 0 };
            let raw_index = self.raw_steps.insert_full(RawStep { from: 0, to: 0, ..step }).0 as u32;
            self.endpoints.push(StepEndpoints { from, to, raw_index, address });
        }
        Ok(self)
    }
}
