//! Compiles `Probability`. A random number is a hash of the seed, the call site and the state's
//! values, so it is the same on every thread and in every run.

use std::hash::{Hash, Hasher};

use cord_model::Span;
use cord_model::ir::Expression;
use rustc_hash::FxHasher;

use super::Compiler;
use crate::interpreter::{Closure, Interpreter};
use crate::values::hash_words;

impl Compiler<'_> {
    pub(super) fn compile_random_bool(&mut self, probability: &Expression, span: Span) -> Closure {
        let (probability, site) =
            (self.compile_expression(probability), self.get_call_site_id(span));
        Box::new(move |interpreter| {
            let probability = f64::from_bits(probability(interpreter)?);
            if !(0.0..=1.0).contains(&probability) {
                return interpreter.raise_model_error(
                    span,
                    format!("the probability {probability} is not between 0 and 1"),
                );
            }
            Ok((f64::from(generate_random_number(interpreter, site) as u32)
                < probability * (f64::from(u32::MAX) + 1.0))
                .into())
        })
    }

    pub(super) fn compile_random_item(&mut self, collection: &Expression, span: Span) -> Closure {
        let ty = collection.ty.clone();
        let (collection, site) = (self.compile_expression(collection), self.get_call_site_id(span));
        Box::new(move |interpreter| {
            match &*interpreter.pool.get_elements(&ty, collection(interpreter)?) {
                [] => interpreter.raise_model_error(span, "cannot choose from an empty collection"),
                items => {
                    Ok(items[generate_random_number(interpreter, site) as usize % items.len()])
                }
            }
        })
    }

    /// Returns the id of the call site at `span`. It is stable across recompilations of the
    /// expression, and independent of the file's line endings.
    fn get_call_site_id(&mut self, span: Span) -> u64 {
        self.state_reference_count += 1;
        self.random_spans.insert_full(span).0 as u64
    }
}

fn generate_random_number(interpreter: &mut Interpreter<'_>, site: u64) -> u64 {
    let Interpreter { code, store, interner, .. } = interpreter;
    let mut hasher = FxHasher::default();
    for variable in &code.state_variables {
        let mut field_index = variable.first_field;
        let word = code.layout.read_flattened(
            &variable.ty,
            &mut field_index,
            &mut |field| store.read_source(field),
            &mut |items| interner.intern(items),
        );
        code.pool.decode_value(&variable.ty, word).hash(&mut hasher);
    }
    hash_words(&[code.random_seed, site, interpreter.occurrence, hasher.finish()])
}
