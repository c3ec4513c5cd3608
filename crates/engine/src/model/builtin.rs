//! The ids that Kuberein keeps for itself.

use crate::vocabulary::words;

words! {
    /// The hits that no policy writes.
    Builtin {
        BudgetExhausted = "AG-BUD-001",
        Unattended = "AG-IDN-007",
        OutsideMandate = "AG-IDN-006",
        Default = "AG-DEF-001",
        RuleSkipped = "AG-PRD-001",
        Denied = "KR-APR-001",
        CannotBeShown = "KR-APR-002",
        /// An adapter, or a list that a rule needs, could not tell what the action does.
        Unreadable = "KR-READ-001",
        /// In shadow mode, for an action that would have got an error in place of a verdict.
        Unavailable = "KR-ERR-001",
        Stopped = "KR-STOP-001",
        /// A Mandate caps money or tokens, and an adapter has no estimate of those.
        CapCannotBind = "KR-BUD-001",
    }
}

impl Builtin {
    pub fn id(self) -> &'static str {
        self.as_str()
    }
}
