//! Styles, and messages on standard error. `anstream` drops the colour unless it goes to a terminal.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use kuberein_engine::text::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();

pub fn error(error: &anyhow::Error) {
    let _ = writeln!(
        anstream::stderr(),
        "{}: {}",
        paint(RED, "error"),
        printable(&format!("{error:#}"))
    );
}

pub fn warning(message: &str) {
    let _ = writeln!(anstream::stderr(), "{}: {}", paint(YELLOW, "warning"), printable(message));
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}
