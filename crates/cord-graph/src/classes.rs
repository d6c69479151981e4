//! Equivalence classes of the labels that a tester cannot distinguish.

use cord_model::{Graph, LabelId};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// The input class and observation class of each label, so that steps are compared by integer
/// instead of by value.
pub struct LabelClasses {
    inputs: Vec<Option<u32>>,
    observations: Vec<u32>,
}

impl LabelClasses {
    pub fn from_graph(graph: &Graph) -> Self {
        let mut inputs = IndexSet::with_hasher(FxBuildHasher);
        let mut observations = IndexSet::with_hasher(FxBuildHasher);
        let classes = graph.labels.iter().map(|label| {
            let input = inputs.insert_full((label.action, &label.arguments)).0 as u32;
            let observation = observations.insert_full((input, &label.outputs, &label.result)).0;
            let kind = graph.actions[label.action.0 as usize].kind;
            (kind.is_controllable().then_some(input), observation as u32)
        });
        let (inputs, observations) = classes.unzip();
        Self { inputs, observations }
    }

    /// Returns a class that is equal for labels with the same call or wait, or `None` for steps
    /// that the system controls. It is less than the label count.
    #[inline]
    pub fn get_input_class(&self, label: LabelId) -> Option<u32> {
        self.inputs[label]
    }

    /// Returns a class that is equal for labels with the same action and values. It is less than
    /// the label count.
    #[inline]
    pub fn get_observation_class(&self, label: LabelId) -> u32 {
        self.observations[label]
    }
}
