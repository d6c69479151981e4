//! `models.rs`: the machines that are linked into the crate together with the evaluator.

use cord_model::Name;
use indoc::formatdoc;

use super::names::{IdentifierScope, NamingCase};
use super::{OutputFile, generate_include_bytes};

/// A machine with `EmbedModel = true`.
pub struct EncodedModel {
    pub name: Name,
    pub bytes: Vec<u8>,
}

/// The module and a data file for each of `models`.
pub fn generate_files(models: &[EncodedModel]) -> Vec<OutputFile> {
    let (mut files, mut scope) = (Vec::new(), IdentifierScope::new(NamingCase::Module, ""));
    let mut text = formatdoc! {"
        //! The machines that a test can apply calls and events to.

        ::cord_runtime::require_evaluator!();

        pub use ::cord_runtime::{{Diagnostic, LinkedModel, ModelState, Transition, Value}};
    "};
    for EncodedModel { name, bytes } in models {
        let identifier = scope.allocate_identifier(name);
        let path = format!("models.{identifier}.bin");
        text += &formatdoc! {"

            /// Loads the machine `{name}`.
            pub fn load_{identifier}() -> ::std::result::Result<LinkedModel, Diagnostic> {{
                LinkedModel::load({data}, &super::source_digests::SOURCES)
            }}
            ",
            data = generate_include_bytes(&path),
        };
        files.push(OutputFile::from_data(&path, bytes));
    }
    files.push(OutputFile::from_source("models.rs", &text));
    files
}
