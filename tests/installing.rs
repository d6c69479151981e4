//! An installed cordc works after its sources have been deleted.
//!
//! Each installation method must compile cordc's own crates. They are compiled unoptimized, and the
//! dependencies are reused from the build of these tests.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{ProcessOutput, Sandbox, get_repository_path};

#[test]
fn parser_grammar_is_a_link_to_the_grammar_directory() {
    let link = get_repository_path("crates/cord-syntax/src/parse/cord.lalrpop");
    // If git does not create symbolic links, the file contains the link's target.
    let target = fs::read_link(&link).unwrap_or_else(|_| fs::read_to_string(link).unwrap().into());
    assert!(target == Path::new("../../../../grammar/cord.lalrpop"), "the link has been replaced");
}

#[test]
fn the_vendored_crates_are_embedded_through_links() {
    for entry in fs::read_dir(get_repository_path("crates/cord-build/vendored")).unwrap() {
        let link = entry.unwrap().path();
        let target = fs::read_link(&link).or_else(|_| fs::read_to_string(&link).map(Into::into));
        assert!(target.is_ok_and(|target| target.starts_with("../..")), "{link:?} is not a link");
    }
}

/// Creates a repository in `clone` from the working copies of the tracked files.
fn clone_repository(sandbox: &Sandbox) {
    let listed = ProcessOutput::capture(sandbox.create_command("git").args([
        "-C",
        &get_repository_path(""),
        "ls-files",
        "-z",
    ]));
    for file in listed.assert_success().stdout.split_terminator('\0') {
        let copy = sandbox.path(&format!("clone/{file}"));
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        match fs::read_link(get_repository_path(file)) {
            #[cfg(unix)]
            Ok(target) => std::os::unix::fs::symlink(target, copy).unwrap(),
            _ => _ = fs::copy(get_repository_path(file), copy).unwrap(),
        }
    }
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
    for step in [&["init"][..], &["add", "."], &["commit", "-m", "Copy"]] {
        ProcessOutput::capture(
            sandbox.create_command("git").args(["-C", "clone"]).args(identity).args(step),
        )
        .assert_success();
    }
}

/// Installs cordc, and then deletes the sources and the build output of its own crates.
fn install_cordc(sandbox: &Sandbox, source: &[&str]) {
    let options = ["install", "--debug", "--locked", "--root=installed", "--message-format=json"];
    let mut cargo = sandbox.create_cargo_command(".", &options);
    let run =
        ProcessOutput::capture(sandbox.reuse_dependencies(cargo.args(source))).assert_success();
    let messages = run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let is_own = |message: &Value| {
        message["package_id"].as_str().is_some_and(|id| !id.starts_with("registry+"))
    };
    let mut package_count = 0;
    for message in messages.filter(is_own) {
        let path = |value: &Value| value.as_str().map(|text| Path::new(text).to_owned());
        let files = message["filenames"].as_array().into_iter().flatten().filter_map(path);
        // The program itself may have been moved to where it is installed.
        for file in files.filter(|file| file.exists()) {
            fs::remove_file(file).unwrap();
        }
        let package =
            path(&message["manifest_path"]).map(|manifest| manifest.parent().unwrap().to_owned());
        if let Some(package) = package.filter(|package| package.exists()) {
            assert!(!package.starts_with(get_repository_path("crates")), "cargo used {package:?}");
            fs::remove_dir_all(package).unwrap();
            package_count += 1;
        }
        // Remove the parent too, or the next run would consider the build script fresh.
        if let Some(generated) = path(&message["out_dir"]) {
            fs::remove_dir_all(generated.parent().unwrap()).unwrap();
        }
    }
    assert_eq!(package_count, fs::read_dir(get_repository_path("crates")).unwrap().count());
}

fn assert_installation_works(sandbox: &Sandbox) {
    let cordc = sandbox.path("installed/bin/cordc").display().to_string();
    ProcessOutput::capture(sandbox.create_command(&cordc).args(["new", "stack"])).assert_success();
    let page = ["explore", "stack", "--machine", "Model", "--format", "html"];
    ProcessOutput::capture(sandbox.create_command(&cordc).args(page))
        .assert_success()
        .assert_output_contains("dagre.layout");
    // The installed program embeds the same runtime as this checkout's.
    sandbox.run_cordc(&["build", "stack", "--check"]).assert_success();
    fs::remove_dir_all(sandbox.path("installed")).unwrap();
    sandbox
        .run_cargo("stack", &["test", "--offline"])
        .assert_success()
        .assert_output_lacks(" 0 passed");
}

#[test]
#[ignore = "needs git and the package registry, and compiles all of cordc"]
fn installs_from_git() {
    let sandbox = Sandbox::empty();
    clone_repository(&sandbox);
    let url = format!("file://{}", sandbox.path("clone").display());
    install_cordc(&sandbox, &["--git", &url, "cordc"]);
    fs::remove_dir_all(sandbox.path("clone")).unwrap();
    assert_installation_works(&sandbox);
}

#[test]
#[ignore = "needs git, tar and the package registry, and compiles all of cordc"]
fn installs_from_packages() {
    let sandbox = Sandbox::empty();
    clone_repository(&sandbox);
    sandbox.run_cargo("clone", &["package", "--workspace", "--no-verify"]).assert_success();
    let suffix = format!("-{}", env!("CARGO_PKG_VERSION"));
    let mut patches = String::from("[patch.crates-io]\n");
    for entry in fs::read_dir(sandbox.path("target/package")).unwrap() {
        let archive = entry.unwrap().path();
        let name = archive.file_name().unwrap().to_str().unwrap();
        let Some(name) = name.strip_suffix(&format!("{suffix}.crate")) else { continue };
        ProcessOutput::capture(sandbox.create_command("tar").arg("xzf").arg(&archive))
            .assert_success();
        let unpacked = sandbox.path(&format!("{name}{suffix}"));
        patches += &format!("{name} = {{ path = {unpacked:?} }}\n");
    }
    fs::remove_dir_all(sandbox.path("clone")).unwrap();
    sandbox.write("patches.toml", patches);
    install_cordc(&sandbox, &["--path", &format!("cordc{suffix}"), "--config", "patches.toml"]);
    assert_installation_works(&sandbox);
}
