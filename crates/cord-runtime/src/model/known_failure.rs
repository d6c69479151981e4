//! The entries of the switch `KnownFailures`: `NAME [KIND] ['TEXT']: REASON`, separated by `;`.

use std::fmt::{self, Display, Formatter};

use cord_model::{Action, impl_codec};

use crate::oracle::log::FailureKind;

const QUOTES: [char; 2] = ['\'', '"'];

const KINDS: [(&str, FailureKind); 6] = [
    ("answer", FailureKind::WrongAnswer),
    ("event", FailureKind::WrongEvent),
    ("missing", FailureKind::MissingEvent),
    ("crash", FailureKind::Error),
    ("error", FailureKind::Error),
    ("hang", FailureKind::Hang),
];

/// One failure signature that does not fail the run.
#[derive(Clone, Debug, PartialEq)]
pub struct KnownFailure {
    /// The name of an action or of a test.
    pub name: String,
    /// An index into [`KINDS`]. `None` stands for any output that the model does not allow,
    /// but no crash, error or hang.
    kind: Option<usize>,
    /// A substring of the failure's message or of the observed step.
    text: Option<String>,
    pub reason: String,
}

impl_codec! {
    struct KnownFailure { name, kind, text, reason }
}

impl KnownFailure {
    pub fn parse_list(list: &str) -> Result<Vec<Self>, String> {
        let (mut entries, mut rest) = (Vec::new(), list);
        loop {
            rest = rest.trim_start_matches(|character: char| {
                character == ';' || character.is_whitespace()
            });
            if rest.is_empty() {
                return Ok(entries);
            }
            let (entry, remainder) = Self::parse(rest).map_err(|problem| {
                let entry = rest.split(';').next().unwrap_or(rest).trim();
                format!("the entry `{entry}` of `KnownFailures` {problem}")
            })?;
            entries.push(entry);
            rest = remainder;
        }
    }

    /// Parses the first entry of `list`, and also returns the rest.
    fn parse(list: &str) -> Result<(Self, &str), String> {
        let malformed =
            || String::from("does not have the form `Get: reason` or `Get crash 'text': reason`");
        let (head, mut rest) =
            list.split_at(list.find([':', ';', '\'', '"']).ok_or_else(malformed)?);
        let mut text = None;
        if rest.starts_with(QUOTES) {
            let (quoted, remainder) = rest[1..].split_once(&rest[..1]).ok_or_else(malformed)?;
            (text, rest) = (Some(quoted.into()), remainder.trim_start());
        }
        let rest = rest.strip_prefix(':').ok_or_else(malformed)?;
        let (reason, rest) = rest.split_once(';').unwrap_or((rest, ""));
        let (name, kind) = match head.split_whitespace().collect::<Vec<_>>()[..] {
            [name] => (name, None),
            [name, kind] => (name, Some(parse_kind(kind)?)),
            _ => return Err(malformed()),
        };
        Ok((Self { name: name.into(), kind, text, reason: reason.trim().into() }, rest))
    }

    fn get_kind(&self) -> Option<(&'static str, FailureKind)> {
        KINDS.get(self.kind?).copied()
    }

    /// Whether the entry's kind and text match a failure. The caller compares the name.
    pub(crate) fn matches(&self, cause: FailureKind, texts: &[&str]) -> bool {
        let has_kind = match self.get_kind() {
            Some((_, expected)) => cause == expected,
            None => !matches!(cause, FailureKind::Error | FailureKind::Hang),
        };
        has_kind
            && self
                .text
                .as_ref()
                .is_none_or(|text| texts.iter().any(|candidate| candidate.contains(text)))
    }

    /// Fails unless the entry names one of `actions` or a test that `is_test_name` accepts.
    pub fn check_name(
        &self,
        actions: &[Action],
        is_test_name: &dyn Fn(&str) -> bool,
    ) -> Result<(), String> {
        let name = &self.name;
        if name == "replay"
            || actions.iter().any(|action| *action.name == **name)
            || is_test_name(name)
        {
            return Ok(());
        }
        Err(format!(
            "`KnownFailures` names `{name}`, which is neither an action nor a test of this machine; \
             correct or remove the entry, or set the switch only on the machine that has the test"
        ))
    }
}

fn parse_kind(word: &str) -> Result<usize, String> {
    KINDS.iter().position(|(name, _)| name.eq_ignore_ascii_case(word)).ok_or_else(|| {
        let kinds = KINDS.map(|(name, _)| format!("`{name}`")).join(", ");
        format!("has the unknown kind `{word}`; the kinds are {kinds}")
    })
}

impl Display for KnownFailure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if let Some((kind, _)) = self.get_kind() {
            write!(f, " {kind}")?;
        }
        if let Some(text) = &self.text {
            write!(f, " '{text}'")?;
        }
        write!(f, ": {}", self.reason)
    }
}

/// The number in a test name such as `case_17`, for the `prefix` `case_`.
pub fn parse_test_number(name: &str, prefix: &str) -> Option<usize> {
    name.strip_prefix(prefix)?.parse().ok().filter(|number| *number > 0)
}

/// Whether `name` ends like a generated test function: a six-digit hash, then perhaps a number.
pub fn has_generated_suffix(name: &str) -> bool {
    let is_hash = |word: &str| word.len() == 6 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.rsplit('_').take(2).any(is_hash)
}
