//! Why a request gets no verdict.

use kuberein_record::Stalled;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The caller has reached a limit, and may try again later.
    #[error("{0}")]
    TooMany(String),
    /// Something that the verdict needs can't be read or stored.
    #[error("{0}")]
    Unavailable(String),
}

impl Error {
    pub fn unavailable(why: impl Into<String>) -> Self {
        Self::Unavailable(why.into())
    }
}

impl From<Stalled> for Error {
    fn from(stalled: Stalled) -> Self {
        Self::Unavailable(stalled.to_string())
    }
}
