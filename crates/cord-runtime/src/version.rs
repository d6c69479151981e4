//! Rejects tests that another version of cordc generated, at compile time.

/// The version of this crate, which is also the version of cordc that generates code for it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The oldest Rust that this crate, and so a generated crate, compiles with.
pub const MINIMUM_RUST_VERSION: &str = env!("CARGO_PKG_RUST_VERSION");

/// Whether [`VERSION`] equals `expected`. The operator `==` is not available in constants.
pub const fn has_version(expected: &str) -> bool {
    VERSION.as_bytes().eq_ignore_ascii_case(expected.as_bytes())
}

/// Fails to compile unless the runtime has the given version.
#[macro_export]
macro_rules! require_version {
    ($expected:literal) => {
        const _: () = ::core::assert!(
            $crate::has_version($expected),
            ::core::concat!(
                "wrong version of cord-runtime: these tests were generated for version ",
                $expected,
                "; depend on that version, or run `cordc build` with the cordc that matches the runtime"
            )
        );
    };
}

/// Expands to nothing, as the feature `eval` is on.
#[cfg(feature = "eval")]
#[doc(hidden)]
#[macro_export]
macro_rules! require_evaluator {
    () => {};
}

/// Fails the compilation of generated code that needs the feature `eval`.
#[cfg(not(feature = "eval"))]
#[doc(hidden)]
#[macro_export]
macro_rules! require_evaluator {
    () => {
        ::std::compile_error!(
            "a machine has `EmbedModel = true`: add `features = [\"eval\"]` to the dependency `cord-runtime` in `Cargo.toml`"
        );
    };
}
