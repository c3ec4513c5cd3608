//! The ids that Kuberein keeps for itself.

/// The hits that no policy writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    BudgetExhausted,
    Unattended,
    OutsideMandate,
    Default,
    RuleSkipped,
    Denied,
    CannotBeShown,
    /// An adapter, or a list that a rule needs, could not tell what the action does.
    Unreadable,
    /// In shadow mode, for an action that would have got an error in place of a verdict.
    Unavailable,
    Stopped,
    /// A Mandate caps money or tokens, and an adapter has no estimate of those.
    CapCannotBind,
}

impl Builtin {
    pub fn id(self) -> &'static str {
        match self {
            Self::BudgetExhausted => "AG-BUD-001",
            Self::Unattended => "AG-IDN-007",
            Self::OutsideMandate => "AG-IDN-006",
            Self::Default => "AG-DEF-001",
            Self::RuleSkipped => "AG-PRD-001",
            Self::Denied => "KR-APR-001",
            Self::CannotBeShown => "KR-APR-002",
            Self::Unreadable => "KR-READ-001",
            Self::Unavailable => "KR-ERR-001",
            Self::Stopped => "KR-STOP-001",
            Self::CapCannotBind => "KR-BUD-001",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        [
            Self::BudgetExhausted,
            Self::Unattended,
            Self::OutsideMandate,
            Self::Default,
            Self::RuleSkipped,
            Self::Denied,
            Self::CannotBeShown,
            Self::Unreadable,
            Self::Unavailable,
            Self::Stopped,
            Self::CapCannotBind,
        ]
        .into_iter()
        .find(|builtin| builtin.id() == id)
    }
}
