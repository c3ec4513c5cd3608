//! What is known about programs, and reading a command's arguments with that.

mod arguments;
mod selectors;
mod table;

pub use arguments::Arguments;
pub use selectors::Role;
pub use table::{
    Interprets, Reader, Row, Runs, Searches, Style, WINDOWS_SUFFIXES, find, is_a_known_command,
    named, program_name,
};
