//! The file operations of `cordc build`.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use super::COUNTER;
use crate::support::{CORDC, Sandbox, list_files};

fn read_files(sandbox: &Sandbox, directory: &str) -> BTreeMap<String, Vec<u8>> {
    let root = sandbox.path(directory);
    list_files(&root)
        .into_iter()
        .map(|file| (file.clone(), fs::read(root.join(file)).unwrap()))
        .collect()
}

fn get_modification_times(sandbox: &Sandbox) -> BTreeMap<String, SystemTime> {
    let time = |file: &str| fs::metadata(sandbox.path(file)).unwrap().modified().unwrap();
    list_files(&sandbox.path("")).into_iter().map(|file| (file.clone(), time(&file))).collect()
}

fn create_built_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_script(COUNTER);
    sandbox.run_cordc(&["build"]).assert_success();
    for file in list_files(&sandbox.path("")) {
        fs::File::open(sandbox.path(&file)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    sandbox
}

#[test]
fn a_second_build_touches_nothing() {
    let sandbox = create_built_sandbox();
    let before = get_modification_times(&sandbox);
    sandbox.run_cordc(&["build"]).assert_success().assert_output_contains("up to date");
    sandbox.run_cordc(&["build", "--check"]).assert_success();
    assert_eq!(get_modification_times(&sandbox), before);
}

#[test]
fn a_changed_script_touches_only_its_tests() {
    let sandbox = create_built_sandbox();
    sandbox.write("cord-tests/src/adapter.rs", "mine");
    sandbox.write("cord-tests/src/generated/notes.txt", "mine too");
    sandbox.replace_in_file("cord-tests/Cargo.toml", "[dependencies]", "[dependencies]\n# mine");
    let before = get_modification_times(&sandbox);
    sandbox
        .run_cordc(&["build", "--check", "--set", "Top=3"])
        .assert_exit_code(1)
        .assert_output_contains("suite.rs");
    assert_eq!(get_modification_times(&sandbox), before);

    sandbox.run_cordc(&["build", "--set", "Top=3"]).assert_success();
    let after = get_modification_times(&sandbox);
    assert!(after.keys().eq(before.keys()));
    let touched: Vec<_> = after.keys().filter(|file| after[*file] != before[*file]).collect();
    assert_eq!(
        touched,
        ["cord-tests/src/generated/suite.bin", "cord-tests/src/generated/suite.rs"]
    );
}

#[test]
fn files_of_a_removed_machine_are_deleted() {
    let sandbox = create_built_sandbox();
    sandbox.replace_in_file("model.cord", "machine Suite", "machine Other");
    sandbox.run_cordc(&["build", "--check"]).assert_exit_code(1);
    sandbox.run_cordc(&["build"]).assert_success();
    let files = list_files(&sandbox.path("cord-tests/src/generated"));
    assert!(
        files.contains(&"other.rs".into()) && !files.iter().any(|file| file.starts_with("suite"))
    );
}

#[test]
fn output_does_not_depend_on_directories_threads_or_line_endings() {
    let (plain, other) = (create_built_sandbox(), Sandbox::empty());
    other.write("deep/er/model.cord", format!("\u{feff}{}", COUNTER.replace('\n', "\r\n")));
    let mut build = other.create_command(CORDC);
    build.args(["build", "deep/er", "--out", "deep/er/where"]).env("RAYON_NUM_THREADS", "1");
    crate::support::ProcessOutput::capture(&mut build).assert_success();
    assert!(read_files(&plain, "cord-tests") == read_files(&other, "deep/er/where"));
}

#[test]
fn an_unmarked_file_is_never_overwritten() {
    let sandbox = Sandbox::with_script(COUNTER);
    sandbox.write("out/src/lib.rs", "pub fn mine() {}\n");
    sandbox
        .run_cordc(&["build", "--out", "out"])
        .assert_exit_code(2)
        .assert_output_contains("`out/src/lib.rs` was not generated");
    assert_eq!(list_files(&sandbox.path("out")), ["src/lib.rs"]);
    assert_eq!(sandbox.read("out/src/lib.rs"), "pub fn mine() {}\n");
}

#[test]
fn unwritable_directory_is_reported() {
    let sandbox = Sandbox::with_script(COUNTER);
    sandbox
        .run_cordc(&["build", "--out", "model.cord/out"])
        .assert_exit_code(2)
        .assert_output_contains("cannot write `model.cord/out");
    sandbox
        .run_cordc(&["build", "--out", "model.cord"])
        .assert_exit_code(2)
        .assert_output_contains("cannot write `model.cord");
}

#[test]
fn only_errors_in_built_machines_prevent_an_update() {
    let sandbox = create_built_sandbox();
    sandbox.write("more.cord", "machine Draft() : Main { Unknown }");
    sandbox.run_cordc(&["build"]).assert_success();
    let before = read_files(&sandbox, "cord-tests");
    sandbox.write("more.cord", "machine Draft() : Main { construct test cases for Unknown }");
    sandbox.run_cordc(&["build"]).assert_exit_code(1).assert_output_contains("Unknown");
    assert!(read_files(&sandbox, "cord-tests") == before);
    sandbox.run_cordc(&["build", "--machine", "Suite"]).assert_success();
}

#[test]
fn a_script_without_tests_makes_no_crate() {
    let sandbox = Sandbox::with_script(COUNTER);
    sandbox
        .run_cordc(&["build", "--set", "TestEnabled=false"])
        .assert_exit_code(1)
        .assert_output_contains("no test-enabled machine");
    sandbox
        .run_cordc(&["build", "--machine", "Suit"])
        .assert_exit_code(2)
        .assert_output_contains("did you mean `Suite`?");
    assert!(!sandbox.path("cord-tests").exists());
}

#[test]
fn test_that_no_system_can_pass_gives_a_warning() {
    let sandbox = Sandbox::with_script(COUNTER);
    sandbox.run_cordc(&["build"]).assert_success().assert_output_lacks("warning");
    sandbox.replace_in_file(
        "model.cord",
        "cases for Model",
        "cases for (Add; Reset | Add{3}) || Model",
    );
    sandbox
        .run_cordc(&["build"])
        .assert_success()
        .assert_output_contains("fails any system")
        .assert_output_contains("`Add / 1; Add / 2`");
    sandbox.replace_in_file("model.cord", "cases for", "cases for construct accepting paths for");
    sandbox.run_cordc(&["build"]).assert_success().assert_output_lacks("warning");
}

#[test]
fn concurrent_builds_are_serialized() {
    let sandbox = create_built_sandbox();
    let start = |top: u32| {
        let mut command = sandbox.create_command(CORDC);
        command.args(["build", "--set", &format!("Top={top}")]).stdout(Stdio::null());
        command.spawn().unwrap()
    };
    for mut build in (3..11).map(start).collect::<Vec<_>>() {
        assert!(build.wait().unwrap().success());
    }
    let is_current = |top: &u32| {
        sandbox.run_cordc(&["build", "--check", "--set", &format!("Top={top}")]).status == Some(0)
    };
    assert_eq!((3..11).filter(is_current).count(), 1);
}

#[test]
fn concurrent_first_builds_leave_one_whole_crate() {
    let sandbox = create_built_sandbox();
    let expected = read_files(&sandbox, "cord-tests");
    for round in 0..5 {
        let directory = format!("new-{round}");
        let start_build = |_| {
            let mut command = sandbox.create_command(CORDC);
            command.args(["build", "--out", &directory]).stdout(Stdio::null()).spawn().unwrap()
        };
        for mut build in [(); 4].map(start_build) {
            assert!(build.wait().unwrap().success());
        }
        assert!(read_files(&sandbox, &directory) == expected);
    }
    sandbox.run_cordc(&["build", "--out", "absent", "--check"]).assert_exit_code(1);
    assert!(!sandbox.path("absent").exists());
}

#[test]
fn a_killed_build_leaves_the_old_crate_or_the_new() {
    // Many machines, so that writing takes much of the time.
    let machines =
        (0..60).map(|n| format!("machine M{n}() : Main {{ construct test cases for Model }}\n"));
    let sandbox = Sandbox::with_script(&(COUNTER.to_owned() + &machines.collect::<String>()));
    let settings = ["Top=2", "Top=3"];
    let versions = settings.map(|setting| {
        sandbox.run_cordc(&["build", "--set", setting]).assert_success();
        read_files(&sandbox, "cord-tests/src/generated")
    });
    let mut current = 1;
    for round in 0..20 {
        let mut command = sandbox.create_command(CORDC);
        command.args(["build", "--set", settings[1 - current]]).stdout(Stdio::null());
        let staging_directory = sandbox.path("cord-tests/src/.cordc-draft");
        _ = fs::remove_dir_all(&staging_directory);
        let mut build = command.spawn().unwrap();
        while !staging_directory.exists() && build.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        let deadline = Instant::now() + Duration::from_micros(round * round * 40);
        while Instant::now() < deadline {}
        build.kill().unwrap();
        build.wait().unwrap();
        let files = read_files(&sandbox, "cord-tests/src/generated");
        current = versions.iter().position(|version| *version == files).expect("a mixed crate");
    }
    sandbox.write("cord-tests/src/.cordc-draft/half.rs", "left over");
    sandbox.run_cordc(&["build"]).assert_success();
    assert!(!sandbox.path("cord-tests/src/.cordc-draft").exists());
}
