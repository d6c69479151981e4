//! Compiles the runtime and its dependencies once for all sandboxes.
//!
//! Each sandbox gets its own copy of the artifacts, and cargo checks their freshness as usual. A
//! shared target directory would mix up the artifacts of packages with equal names.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::{ProcessOutput, Sandbox, get_repository_path, list_files};

static TARGET_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(compile_runtime);

/// The line of a manifest that depends on this repository's runtime.
pub fn format_runtime_dependency() -> String {
    format!("cord-runtime = {{ path = {:?} }}", get_repository_path("crates/cord-runtime"))
}

/// Fills a new target directory with the compiled crates.
pub fn copy_to(target_directory: &Path) {
    let cache = &*TARGET_DIRECTORY;
    let _lock = lock_cache(cache, File::lock_shared);
    for file in list_files(cache) {
        let (source, copy) = (cache.join(&file), target_directory.join(&file));
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(&source, &copy).unwrap();
        // cargo compares modification times.
        let modified = fs::metadata(source).unwrap().modified().unwrap();
        File::options().append(true).open(copy).unwrap().set_modified(modified).unwrap();
    }
}

fn compile_runtime() -> PathBuf {
    // Several checkouts may share a build directory.
    let name =
        format!("runtime-{:x}", cord_runtime::compute_digest(get_repository_path("").as_bytes()));
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _lock = lock_cache(&cache, File::lock);
    let sandbox = Sandbox::empty();
    let package = "[package]\nname = 'cache'\nedition = '2024'\n[workspace]\n[dependencies]";
    sandbox.write("Cargo.toml", format!("{package}\n{}\n", format_runtime_dependency()));
    sandbox.write("Cargo.lock", fs::read(get_repository_path("Cargo.lock")).unwrap());
    sandbox.write("src/lib.rs", "");
    let mut cargo = sandbox.create_uncached_cargo_command(".", &["build"]);
    ProcessOutput::capture(cargo.env("CARGO_TARGET_DIR", &cache)).assert_success();
    cache
}

/// Excludes test processes that update or read the cache until the result is dropped.
fn lock_cache(cache: &Path, lock: fn(&File) -> std::io::Result<()>) -> File {
    let file = File::create(cache.with_extension("lock")).unwrap();
    lock(&file).unwrap();
    file
}
