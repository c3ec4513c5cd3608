//! Shell text to a tree, for bash and for PowerShell.
//!
//! Neither parser stops at a syntax error. It notes the first, and reads on as well as it can.

mod bash;
mod cursor;
mod escapes;
mod heredoc;
mod powershell;
mod tree;
mod words;

pub use cursor::{Parsed, SyntaxError};
pub use escapes::{Escapes, unescape};
pub use tree::*;

use crate::limits::{Budget, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Bash,
    /// Also `cmd`, whose simple commands look much the same.
    PowerShell,
}

/// `depth` is how deeply this text is itself nested.
pub fn parse(text: &str, language: Language, depth: usize, budget: &mut Budget) -> Result<Parsed> {
    let mut cursor = cursor::Cursor::new(text, depth, budget);
    let script = match language {
        Language::Bash => cursor.whole_script(),
        Language::PowerShell => cursor.powershell(None),
    };
    cursor.finish(script)
}
