//! Finds the models that the switches `Scope` and `Features` name.

use cord_model::ir::ModelId;
use rustc_hash::FxHashMap;

use crate::namespace::is_suffix_match;

/// The paths of the models in lower case, since switch values are case-insensitive.
#[derive(Default)]
pub(crate) struct ModelIndex {
    paths: Vec<Vec<String>>,
    by_segment: FxHashMap<String, Vec<ModelId>>,
}

impl ModelIndex {
    pub fn add_model(&mut self, path: &[&str]) {
        let path: Vec<String> = path.iter().map(|part| part.to_lowercase()).collect();
        for part in &path {
            self.by_segment.entry(part.clone()).or_default().push(ModelId(self.paths.len()));
        }
        self.paths.push(path);
    }

    /// The `candidates` that `item` of a switch names. In `Scope`, a prefix match takes precedence.
    pub fn find_models(&self, item: &str, is_scope: bool, candidates: &[ModelId]) -> Vec<ModelId> {
        let segments: Vec<String> = item.split('.').map(str::to_lowercase).collect();
        let matching_ids = segments.last().and_then(|last| self.by_segment.get(last));
        let filter_matches = |is_compatible: &dyn Fn(&[String]) -> bool| -> Vec<ModelId> {
            let models = matching_ids.into_iter().flatten().copied();
            models
                .filter(|model| {
                    is_compatible(&self.paths[*model]) && candidates.binary_search(model).is_ok()
                })
                .collect()
        };
        let mut found = filter_matches(&|path| is_scope && path.starts_with(&segments));
        if found.is_empty() {
            found = filter_matches(&|path| is_suffix_match(path, &segments));
        }
        found.dedup();
        found
    }
}
