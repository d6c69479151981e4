//! Reports, failure messages, saved traces and test listings.

pub mod cases;
pub mod coverage;
pub mod failure_report;
pub mod listing;
pub mod report_json;
pub mod run_report;
pub mod trace;
