//! Other people's text in a page: escaped, and with nothing in it that can't be seen.

use std::fmt::{self, Display};

use askama::filters::{Escaper, Html, HtmlSafe};
use kuberein_engine::text::is_invisible;

/// Writes each invisible character as a mark, which no typed text can look like.
pub struct Visible<T> {
    text: T,
    /// For code, where tabs are indentation.
    keeps_tabs: bool,
}

pub fn visible<T: Display>(text: T) -> Visible<T> {
    Visible { text, keeps_tabs: false }
}

pub fn code_line(text: &str) -> Visible<&str> {
    Visible { text, keeps_tabs: true }
}

/// An Approval holds some of the agent's texts as the inside of a JSON string.
pub fn unescaped(stored: &str) -> String {
    // One that was cut short can end in half an escape.
    serde_json::from_str(&format!("\"{stored}\"")).unwrap_or_else(|_| stored.to_owned())
}

impl<T: Display> HtmlSafe for Visible<T> {}

impl<T: Display> Display for Visible<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut is_in_mark = false;
        for c in self.text.to_string().chars() {
            let is_marked = is_invisible(c) && !(self.keeps_tabs && c == '\t');
            f.write_str(match (std::mem::replace(&mut is_in_mark, is_marked), is_marked) {
                (false, true) => "<mark>",
                (true, true) => " ",
                (true, false) => "</mark>",
                (false, false) => "",
            })?;
            match c {
                '\n' => f.write_str("↵")?,
                _ if is_marked => write!(f, "U+{:04X}", u32::from(c))?,
                _ => Html.write_escaped_char(&mut *f, c)?,
            }
        }
        f.write_str(if is_in_mark { "</mark>" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_and_nothing_is_invisible() {
        let shown = visible("<b>é\u{202e}\u{a0}\"\n\t").to_string();
        assert_eq!(shown, "&#60;b&#62;é<mark>U+202E U+00A0</mark>&#34;<mark>↵ U+0009</mark>");
        assert_eq!(code_line("\ta\r").to_string(), "\ta<mark>U+000D</mark>");
    }
}
