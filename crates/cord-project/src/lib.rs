//! Loads Cord scripts from disk and renders their diagnostics.

mod disk;
mod files;
mod load;
mod render;
mod scripts;
mod stack;

pub use disk::DiskWorld;
pub use files::{describe_io_error, read_text, resolve_path, write_atomically};
pub use load::{collect_script_paths, get_imported_path, list_directory_scripts, load_sources};
pub use render::{DiagnosticRenderer, MessageFormat};
pub use scripts::Scripts;
pub use stack::run_on_large_stack;
