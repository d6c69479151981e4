//! Compares cordc's size-switching allocator with the system allocator alone and mimalloc alone.

use std::fs;
use std::path::Path;

use crate::checking::build_script;
use crate::measure::Measurement;
use crate::support::{CORDC, ProcessOutput, Sandbox, get_repository_path};

pub fn compare_allocators() {
    let sandbox = Sandbox::with_script(&build_script(130_000));
    // Copied first, since building a variant may replace the original.
    fs::copy(CORDC, sandbox.path("size-switching")).unwrap();
    build_variant(&sandbox, "system", 0);
    build_variant(&sandbox, "mimalloc", usize::MAX);

    let model = get_repository_path("tests/benchmarks/models/two_phase_commit.cord");
    let workloads: [&[&str]; 2] = [&["check"], &["explore", &model, "--set", "N=8"]];
    for arguments in workloads {
        for variant in ["size-switching", "system", "mimalloc"] {
            let mut command = sandbox.create_command(&sandbox.path(variant).display().to_string());
            let measurement = Measurement::measure_median(9, command.args(arguments));
            measurement.print_row(&format!("{}: {variant}", arguments[0])).run.assert_success();
        }
    }
}

/// Builds a cordc that gives blocks of at least `large_block_bytes` to the system allocator.
fn build_variant(sandbox: &Sandbox, name: &str, large_block_bytes: usize) {
    let manifest = get_repository_path("Cargo.toml");
    let arguments = ["build", "--release", "--bin", "cordc", "--manifest-path", &manifest];
    let mut cargo = sandbox.create_cargo_command(".", &arguments);
    cargo.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    ProcessOutput::capture(cargo.env("CORD_LARGE_BLOCK_BYTES", large_block_bytes.to_string()))
        .assert_success();
    fs::copy(sandbox.path("target/release/cordc"), sandbox.path(name)).unwrap();
}
