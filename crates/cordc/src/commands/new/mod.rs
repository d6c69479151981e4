//! `cordc new`.

use std::fs;
use std::path::PathBuf;

use cord_build::{Destination, Update};
use cord_model::Diagnostic;
use cord_project::{describe_io_error, write_atomically};

use crate::outcome::CommandResult;
use crate::output;
use crate::session::Session;

const MODEL: &str = include_str!("model.cord");
const ADAPTER: &str = include_str!("adapter.rs.in");

/// Start a project: a model, an adapter, and tests that pass
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cordc new stack && cd stack && cargo test")]
pub struct Arguments {
    /// A directory that is empty or does not exist
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(Arguments { directory }: Arguments) -> CommandResult {
    let create_error = |cause| describe_io_error("create", &directory, cause);
    fs::create_dir_all(&directory).map_err(create_error)?;
    if fs::read_dir(&directory)
        .map_err(create_error)?
        .flatten()
        .any(|entry| entry.file_name() != ".git")
    {
        let error = Diagnostic::new(format!("`{}` is not empty", directory.display()));
        return Err(error.with_hint("specify a new or empty directory").into());
    }
    fs::create_dir(directory.join("src")).map_err(create_error)?;
    let files = [("model.cord", MODEL), ("src/adapter.rs", ADAPTER), (".gitignore", "/target\n")];
    for (path, text) in files {
        write_atomically(&directory.join(path), |out| out.write_all(text.as_bytes()))?;
    }
    let session =
        Session::from_paths(std::slice::from_ref(&directory), &[], output::get_human_format())?;
    let destination = Destination::for_new_crate(directory.clone())?;
    Update::plan_changes(
        &destination,
        &super::build::generate_output(&session, &[], &destination)?,
    )?
    .apply()?;
    output::write_stdout(|out| {
        writeln!(out, "created `{}`; in that directory:", directory.display())?;
        writeln!(out, "  cargo test     runs the tests")?;
        writeln!(out, "  cordc build    regenerates them after a change to `model.cord`")?;
        writeln!(out, "`src/adapter.rs` connects them to the system")
    })
}
