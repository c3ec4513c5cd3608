//! Why a pattern is refused.

/// Why a pattern is `invalid_regex`, and what to write instead.
#[derive(Debug)]
pub struct Rejected {
    pub problem: String,
    pub rewrite: String,
}

impl Rejected {
    pub fn new(problem: impl Into<String>, rewrite: impl Into<String>) -> Self {
        Self { problem: problem.into(), rewrite: rewrite.into() }
    }
}
