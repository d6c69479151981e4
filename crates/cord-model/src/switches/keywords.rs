//! The types of the switches that take one keyword from a fixed list.

use std::fmt::{self, Display, Formatter};

macro_rules! define_keywords {
    ($(
        $(#[$attribute:meta])*
        $name:ident { $($(#[$variant_attribute:meta])* $variant:ident = $keyword:literal,)* }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$variant_attribute])* $variant,)*
        }

        impl $name {
            pub const ALL: [Self; Self::KEYWORDS.len()] = [$(Self::$variant),*];
            /// The spelling of each variant in scripts, in the order of [`Self::ALL`].
            pub const KEYWORDS: &'static [&'static str] = &[$($keyword),*];
        }

        impl Display for $name {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                formatter.pad(Self::KEYWORDS[*self as usize])
            }
        }

        #[cfg(feature = "ir")]
        impl super::value::ValueType for $name {
            type Value<'a> = Self;
            const KIND: super::ValueKind = super::ValueKind::Keyword(Self::KEYWORDS);

            fn decode(value: &super::SwitchValue) -> Option<Self> {
                match value {
                    super::SwitchValue::Keyword(index) => Self::ALL.get(*index).copied(),
                    _ => None,
                }
            }

            fn encode(value: Self) -> super::SwitchValue {
                super::SwitchValue::Keyword(value as usize)
            }
        }
    )*};
}

define_keywords! {
    /// How the arguments of an action are combined.
    ParameterExpansion {
        Product = "Product",
        Pairwise = "Pairwise",
        Coverage = "Coverage",
        Symbolic = "none",
    }

    /// The verdict on events that are still in the queue when a test ends.
    LeftoverEvents {
        /// Fails if the unsliced model program can never raise them.
        FailIfImpossible = "FailIfImpossible",
        Ignore = "Ignore",
        Fail = "Fail",
    }

    /// Which tests save a trace.
    SavedTraces {
        NotPassed = "Failed",
        All = "All",
        None = "None",
    }

    /// Whether a replay may deviate from its trace.
    ReplayStrategy {
        BestEffort = "BestEffort",
        Exact = "Exact",
    }

    /// How `construct test cases` chooses tests.
    TestStrategy {
        ShortTests = "ShortTests",
        LongTests = "LongTests",
        Complete = "Complete",
        Separating = "Separating",
        Reduction = "Reduction",
    }

    /// The algorithm that builds a complete suite.
    Method {
        W = "W",
        Wp = "Wp",
        Hsi = "HSI",
        Auto = "Auto",
    }

    /// What a complete suite does with an input that a state has no step for.
    Unspecified {
        /// Never send it.
        Skip = "Skip",
        /// Send it, and expect a refusal that changes nothing.
        Refused = "Refused",
        /// Reject the machine.
        Error = "Error",
    }

    /// What `construct accepting paths` removes where only some of the system's choices can reach
    /// an accepting state.
    PathRemoval {
        NonAcceptingChoices = "RemoveNonAcceptingChoices",
        FullPath = "RemoveFullPath",
    }

    /// Which capturing steps `construct requirement coverage` keeps.
    CoverageStrategy {
        Full = "Full",
        Selective = "Selective",
    }
}
