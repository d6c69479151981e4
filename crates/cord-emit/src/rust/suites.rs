//! Generates a test module for each machine.
//!
//! A small suite is written as source code, with a `#[test]` per case and a line per step. Compile
//! time grows with the line count, so a large suite is stored in the machine's data file and run in
//! batches.

use cord_model::{Diagnostic, Name};
use cord_runtime::{MachineMetadata, Settings};
use indoc::formatdoc;
use itertools::Itertools;

use super::names::{IdentifierScope, NamingCase};
use super::text::{format_block, format_comment, indent_lines};
use super::{MachineSuite, OutputFile, generate_include_bytes};

/// The maximum number of test source lines for one machine, and for all machines of a crate.
const MAX_MACHINE_LINES: u64 = 5_000;
const MAX_CRATE_LINES: u64 = 20_000;
/// The compile-time cost of a `#[test]`, in equivalent lines.
const LINES_PER_TEST: u64 = 5;
/// Enough to keep every core busy and to partition a run.
const MAX_BATCHES: u64 = 32;
/// Limited because rustc keeps several copies of an included file in memory.
const MAX_DATA_BYTES: usize = 256 << 20;

/// The other file names of the module, and the file names that Windows reserves.
const RESERVED_MODULE_NAMES: &str = "glue models runtime source_digests types std core aux con nul prn \
    com1 com2 com3 com4 com5 com6 com7 com8 com9 lpt1 lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9";

/// The size and coverage claim of a machine's generated suite.
pub struct SuiteSummary {
    pub machine: Name,
    pub tests: u64,
    pub steps: u64,
    pub claim: Vec<String>,
}

pub struct SuiteModules {
    pub modules: Vec<String>,
    pub files: Vec<OutputFile>,
    pub summaries: Vec<SuiteSummary>,
    scope: IdentifierScope,
    source_line_count: u64,
}

impl Default for SuiteModules {
    fn default() -> Self {
        let scope = IdentifierScope::new(NamingCase::Module, RESERVED_MODULE_NAMES);
        Self {
            modules: Vec::new(),
            files: Vec::new(),
            summaries: Vec::new(),
            scope,
            source_line_count: 0,
        }
    }
}

impl SuiteModules {
    pub fn add_machine(
        &mut self,
        machine: &MachineSuite,
        requirements: &[(Name, String)],
    ) -> Result<(), Diagnostic> {
        let subject = MachineMetadata::new(machine.declaration, requirements.into());
        let settings = Settings::from_machine(machine.declaration).map_err(Diagnostic::new)?;
        let suite = machine.suite.to_runtime_suite(subject, settings)?;
        let (tests, steps) = (suite.test_count() as u64, suite.count_steps() as u64);
        let line_count = steps + LINES_PER_TEST * tests;
        let (functions, data) = if suite.settings.dynamic {
            (generate_test_function("traversal", "MACHINE.traverse();"), suite.encode())
        } else if line_count <= MAX_MACHINE_LINES.min(MAX_CRATE_LINES - self.source_line_count) {
            self.source_line_count += line_count;
            (
                suite.list_cases().iter().map(generate_test_case).join("\n"),
                suite.encode_without_tests(),
            )
        } else {
            (generate_batch_tests(tests.min(MAX_BATCHES)), suite.encode())
        };
        if data.len() > MAX_DATA_BYTES {
            return Err(Diagnostic::new(format!(
                "the suite of `{}` is too large to write",
                machine.declaration.name
            ))
            .with_note(format!(
                "its {tests} tests and {steps} steps take {} MiB, and the limit is {} MiB",
                data.len() >> 20,
                MAX_DATA_BYTES >> 20
            ))
            .with_hint("slice the machine with a scenario, or run it with `cordc test`"));
        }

        let module = self.scope.allocate_identifier(&machine.declaration.name);
        let claim = machine.suite.claim.clone();
        let text = formatdoc! {"
            {title}//
            {claim}
            use super::runtime::{{Line::*, Machine}};
            use super::source_digests::SOURCES;

            static MACHINE: Machine = Machine::new({data}, super::glue::start, &SOURCES);

            {functions}",
            title = format_comment(&format!("The tests of the machine {}.", machine.declaration.name)),
            claim = claim.iter().map(|sentence| format_comment(sentence)).join(""),
            data = generate_include_bytes(&format!("{module}.bin")),
        };
        self.files.push(OutputFile::from_source(&format!("{module}.rs"), &text));
        self.files.push(OutputFile::from_data(&format!("{module}.bin"), &data));
        self.modules.push(module);
        self.summaries.push(SuiteSummary {
            machine: machine.declaration.name.clone(),
            tests,
            steps,
            claim,
        });
        Ok(())
    }
}

fn generate_test_function(name: &str, body: &str) -> String {
    format_block(&format!("#[test]\nfn {name}()"), body)
}

fn generate_test_case(case: &cord_runtime::ListedCase) -> String {
    let lines = indent_lines(&case.lines.join("\n"));
    generate_test_function(&case.name, &format!("MACHINE.test({:?}, &[\n{lines}]);", case.name))
}

fn generate_batch_tests(batch_count: u64) -> String {
    let generate_batch = |index| {
        generate_test_function(
            &format!("batch_{index}"),
            &format!("MACHINE.batch({index}, {batch_count});"),
        )
    };
    (0..batch_count).map(generate_batch).join("\n")
}
