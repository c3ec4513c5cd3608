//! The limits that keep reading linear in time and memory.

pub const MAX_DEPTH: usize = 40;
/// Of each list.
pub const MAX_ELEMENTS: usize = 10_000;

/// What keeping one more word costs, beyond its text.
const WORD_BYTES: usize = 32;
const FREE_BYTES: usize = 512 << 10;
const BYTES_PER_INPUT_BYTE: usize = 40;
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PastLimit {
    #[error("it nests more than {MAX_DEPTH} deep")]
    Depth,
    #[error("it has more than {MAX_ELEMENTS} {0}")]
    Elements(&'static str),
    #[error("it has too many words, once they are expanded")]
    Size,
}

pub type Result<T = ()> = std::result::Result<T, PastLimit>;

/// Counts the text that reading makes. Loops, variables and wrappers can all multiply it.
#[derive(Debug)]
pub struct Budget {
    most: usize,
    spent: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { most: FREE_BYTES, spent: 0 }
    }
}

impl Budget {
    /// Each text that is read raises the limit in proportion to its size.
    pub fn allow_for(&mut self, input_bytes: usize) {
        self.most = MAX_BYTES.min(self.most + BYTES_PER_INPUT_BYTE * input_bytes);
    }

    pub fn spend(&mut self, bytes: usize) -> Result {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > self.most { Err(PastLimit::Size) } else { Ok(()) }
    }

    pub fn spend_on_word(&mut self, bytes: usize) -> Result {
        self.spend(bytes + WORD_BYTES)
    }

    /// Whether there is room for work that only makes the lists more exact.
    pub fn has_plenty(&self) -> bool {
        self.spent < self.most / 4
    }

    pub fn spent(&self) -> usize {
        self.spent
    }
}

/// The depth one level further in.
pub fn deeper(depth: usize) -> Result<usize> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(PastLimit::Depth) }
}
