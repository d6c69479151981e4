//! Formats counts for messages.

use std::fmt::Display;

/// `1 test` or `2 tests`. The plural of `noun` must be regular.
pub fn format_count(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
