//! A test suite: the inputs to send, the specification that judges the outputs, and the guarantee.

use std::sync::Arc;

use cord_graph::DerivedGraph;
use cord_model::{Graph, LabelId};
use cord_runtime::CountingPlan;

/// A suite as a strategy generates it. Its tests may be streamed and it has no run settings;
/// [`AbstractSuite::to_runtime_suite`] stores it in the form that the runtime executes.
pub struct AbstractSuite {
    /// All allowed behavior. A test tracks it alongside its plan, to distinguish a legal output
    /// that leaves the plan from an illegal one.
    pub specification: Graph,
    pub tests: AbstractTests,
    /// The guarantee of a passing run and its assumptions, one sentence per item.
    pub claim: Vec<String>,
}

pub enum AbstractTests {
    /// A graph with one initial state per test, and at most one call or wait (with all its returns)
    /// in each state. It shares the labels of the specification, which is deterministic and its
    /// origin. An accepting state with no steps ends a test, even if the specification has steps
    /// there.
    Plans(DerivedGraph),
    /// Fixed input sequences, with a wait for quiescence after each input. The verdict tracks the
    /// set of possible specification states.
    Sequences(InputSequences),
}

pub struct InputSequences {
    /// For each input, a label of the specification that sends it: a call or a wait.
    pub inputs: Vec<LabelId>,
    pub words: Box<dyn Words>,
    /// Whether the system must refuse an input that the specification has no step for.
    pub expects_refusals: bool,
    /// Whether a test that cannot reach an accepting state is Inconclusive.
    pub checks_end: bool,
    /// For an adaptive suite: the state-counting plan and the test prefixes, which are the tests
    /// that run. `words` is then the worst case of what they send.
    pub counting: Option<(Arc<CountingPlan>, Vec<Vec<u32>>)>,
}

/// Input words, as indexes into [`InputSequences::inputs`]. They are streamed, as there may be millions.
pub trait Words: Send + Sync {
    fn for_each(&self, visit: &mut dyn FnMut(&[u32]));
}

impl Words for Vec<Vec<u32>> {
    fn for_each(&self, visit: &mut dyn FnMut(&[u32])) {
        self.iter().for_each(|word| visit(word));
    }
}
