//! The closed sets of words that proposals, rules and verdicts share.

/// An enum that is written as one of a fixed list of words.
pub trait Word: Copy {
    const WORDS: &'static [&'static str];
    fn word(self) -> &'static str;
}

macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$attr:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$attr])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }

            pub fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.as_str() == word)
            }
        }

        impl $crate::vocabulary::Word for $name {
            const WORDS: &'static [&'static str] = &[$($word),+];

            fn word(self) -> &'static str {
                self.as_str()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use words;

words! {
    /// From least to most restrictive.
    #[derive(Default)]
    Decision { #[default] Allow = "ALLOW", Redact = "REDACT", RequireApproval = "REQUIRE_APPROVAL", Block = "BLOCK" }
}

words! {
    #[derive(Default)]
    Severity { Low = "LOW", #[default] Medium = "MEDIUM", High = "HIGH", Critical = "CRITICAL" }
}

words! {
    /// From least to most restrictive.
    #[derive(Default)]
    Mode { Shadow = "shadow", #[default] Enforce = "enforce" }
}

words! {
    Kind { McpTool = "mcp_tool", Http = "http", Shell = "shell", Skill = "skill", Custom = "custom" }
}

words! {
    /// From least to most strict.
    #[derive(Default)]
    Environment { Dev = "dev", Staging = "staging", #[default] Prod = "prod" }
}

words! {
    #[derive(Default)]
    Enforcement { #[default] Advisory = "advisory", Enforcing = "enforcing" }
}

words! {
    #[derive(Default)]
    Reach {
        #[default] SingleResource = "single_resource",
        MultiResource = "multi_resource",
        Account = "account",
        Global = "global",
    }
}

words! {
    #[derive(Default)]
    OnError {
        #[default] ContinueUnjudged = "continue_unjudged",
        AllowUnjudged = "allow_unjudged",
        Block = "block",
    }
}

words! {
    /// The part of an action's parameters that its adapter was not given.
    Unseen {
        /// The body of an HTTP request.
        Body = "body",
        /// The fields of a body that is not text, and so has been read as text only roughly.
        BodyFields = "body_fields",
        /// Whatever the parameters lack of a Kubernetes object.
        Object = "object",
    }
}

words! {
    /// From highest to lowest.
    LayerKind { Platform = "platform", Tenant = "tenant", Application = "application" }
}

/// What a verdict is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// An action that has yet to be done.
    Action,
    /// What an action returned.
    Result,
}
