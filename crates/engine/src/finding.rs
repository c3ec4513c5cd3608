//! What lint reports, as data.

use serde::Serialize;

use crate::place::Place;

/// What each message about such a key begins with.
pub const UNKNOWN_KEY: &str = "unknown key";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

macro_rules! codes {
    ($($level:ident $variant:ident = $name:literal),+ $(,)?) => {
        /// The variant's name is the reason of the condition that reports it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($variant),+ }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            pub fn reason(self) -> &'static str {
                match self { $(Self::$variant => stringify!($variant)),+ }
            }

            pub fn level(self) -> Level {
                match self { $(Self::$variant => Level::$level),+ }
            }
        }
    };
}

codes! {
    Error AllowRule = "allow_rule",
    Error ArtefactNotAllowed = "artefact_not_allowed",
    Error ArtefactSignerRemoved = "artefact_signer_removed",
    Error ArtefactTampered = "artefact_tampered",
    Error ArtefactTooNew = "artefact_too_new",
    Error ArtefactUnavailable = "artefact_unavailable",
    Error ArtefactUnsigned = "artefact_unsigned",
    Error ArtefactWrongSigner = "artefact_wrong_signer",
    Error DisabledWithoutReason = "disabled_without_reason",
    Error DuplicateRuleId = "duplicate_rule_id",
    Error ImportCycle = "import_cycle",
    Error ImportMismatch = "import_mismatch",
    Error ImportMissing = "import_missing",
    Error ImportUnfetched = "import_unfetched",
    Error InvalidCheck = "invalid_check",
    Error InvalidFile = "invalid_file",
    Error InvalidImport = "invalid_import",
    Error InvalidMandate = "invalid_mandate",
    Error InvalidMatch = "invalid_match",
    Error InvalidOverride = "invalid_override",
    Error InvalidPredicate = "invalid_predicate",
    Error InvalidProfile = "invalid_profile",
    Error InvalidRegex = "invalid_regex",
    Error InvalidRollout = "invalid_rollout",
    Error InvalidRule = "invalid_rule",
    Error InvalidStop = "invalid_stop",
    Error InvalidTest = "invalid_test",
    Error MissingRuleId = "missing_rule_id",
    Error NotOverridable = "not_overridable",
    Error NotStored = "not_stored",
    Error OverrideHardening = "override_hardening",
    Error OverrideTargetMissing = "override_target_missing",
    Error PolicyTooLarge = "policy_too_large",
    Error TestFailed = "test_failed",
    Error TooCostly = "too_costly",
    Error TooManyPolicies = "too_many_policies",
    Error UnknownFieldPath = "unknown_field_path",
    Warning ApprovalWithoutApprovers = "approval_without_approvers",
    Warning ComparisonSkipsText = "comparison_skips_text",
    Warning ArtefactUntrusted = "artefact_untrusted",
    Warning ArtefactUnverified = "artefact_unverified",
    Warning Expired = "expired",
    Warning GlobCharacterClass = "glob_character_class",
    Warning ImportStale = "import_stale",
    Warning InvisibleCharacter = "invisible_character",
    Warning NegationSkipsAbsent = "negation_skips_absent",
    Warning NeverMatches = "never_matches",
    Warning ServiceAccountMissing = "service_account_missing",
    Warning SuspiciousOperand = "suspicious_operand",
    Warning TrailingNewline = "trailing_newline",
    Warning UnknownEnvironment = "unknown_environment",
    Warning UnknownFramework = "unknown_framework",
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: Code,
    pub rule_id: Option<String>,
    /// From the top of the spec.
    pub place: Place,
    pub message: String,
    pub fix: String,
}

impl Finding {
    pub fn new(
        code: Code,
        place: Place,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { code, rule_id: None, place, message: message.into(), fix: fix.into() }
    }

    /// The message and the fix together, for where there is room for one line.
    pub fn sentence(&self) -> String {
        format!("{}; {}", self.message, self.fix)
    }

    /// Whether its place is a key that should not be there, and not that key's value.
    pub fn is_about_a_key(&self) -> bool {
        self.message.starts_with(UNKNOWN_KEY)
    }

    pub fn is_error(&self) -> bool {
        self.code.level() == Level::Error
    }
}

pub fn has_errors<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> bool {
    findings.into_iter().any(Finding::is_error)
}

/// Why a pattern, a `match` or a field's path is refused, before its place is known.
#[derive(Debug)]
pub struct Rejected {
    pub problem: String,
    pub fix: String,
}

impl Rejected {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: fix.into() }
    }
}
