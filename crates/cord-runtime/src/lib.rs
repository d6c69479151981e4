//! Runs tests against a system and gives the verdicts. Crates that cordc generates depend on it.

mod adapter;
mod diagnose;
mod driver;
mod generate;
mod harness;
mod model;
mod oracle;
mod protocol;
mod report;
mod shrink;
mod version;

pub use adapter::asynchronous::{AsyncSystem, sleep, start_async};
pub use adapter::connection::Connection;
pub use adapter::convert;
pub use adapter::events::{Arrival, EventSender, MAX_UNREAD_EVENTS};
pub use adapter::handles::Handles;
pub use adapter::runner::{Response, Runner};
pub use adapter::system::{AdapterError, AdapterResult, Answer, Start, System, TestInfo};
pub use generate::coverage_guide::CoverageGuide;
// Generated code depends on this crate alone.
#[doc(hidden)]
pub use cord_model::{ActionId, Value};
pub use generate::execute::{TestCase, execute_test};
pub use generate::random::{Random, compute_digest, generate_seed};
pub use generate::state_counting::{CountingPlan, SeparatingProbe, StatePaths};
pub use harness::detour::DETOUR_INFIX;
pub use harness::staleness::{SourceDigests, digest_source};
pub use harness::test_executor::{TestExecutor, quote_shell_word};
pub use harness::test_target::{Machine, format_case_name};
pub use model::codec::{decode_actions, encode_actions};
pub use model::finite_model::{FiniteModel, State};
pub use model::input::{Call, Input};
pub use model::interface::{CallGenerator, Model, Transitions};
pub use model::known_failure::{KnownFailure, has_generated_suffix, parse_test_number};
#[cfg(feature = "eval")]
pub use model::lazy::LazyModel;
#[cfg(feature = "eval")]
pub use model::linked_model::LinkedModel;
pub use model::matching::{Bindings, TooAmbiguous};
pub use model::settings::{Settings, WalkSettings};
pub use model::suite::{MachineMetadata, Sequences, Suite, Tests, get_shard_range};
pub use oracle::log::{
    Failure, FailureKind, Log, LogEntry, LogItem, ObservedEvent, RetryReason, RunOutcome,
    SentInput, Verdict,
};
pub use protocol::json;
pub use protocol::server::serve;
pub use protocol::wire;
pub use report::cases::ListedCase;
pub use report::coverage::Coverage;
pub use report::listing::Line;
pub use report::report_json::{REPORT_FORMAT, REPORT_VERSION};
pub use report::run_report::{
    ActionStatus, KnownFailureStatus, NamedStep, Report, Requirement, Shards, TestRecord,
};
pub use report::trace::Trace;
pub use shrink::replay::{DeviationPolicy, Replay, ReplayStep};
pub use version::{MINIMUM_RUST_VERSION, VERSION, has_version};
#[cfg(feature = "eval")]
pub use {cord_eval::State as ModelState, cord_eval::Transition, cord_model::Diagnostic};
