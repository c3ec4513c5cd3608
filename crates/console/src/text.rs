//! Other people's text in a page: escaped, and with nothing in it that can't be seen.

use std::fmt::{self, Display};

use askama::filters::{Escaper, Html, HtmlSafe};
use kuberein_engine::text::is_invisible;

/// Writes each invisible character as a mark, which no typed text can look like.
pub struct Visible<T> {
    text: T,
    /// For code, where tabs are indentation.
    keeps_tabs: bool,
    /// Sentences run in their own direction. In a value, the order of the words is what counts.
    is_prose: bool,
}

pub fn visible<T: Display>(text: T) -> Visible<T> {
    Visible { text, keeps_tabs: false, is_prose: false }
}

/// For an element with `dir="auto"`.
pub fn prose<T: Display>(text: T) -> Visible<T> {
    Visible { text, keeps_tabs: false, is_prose: true }
}

pub fn code_line(text: &str) -> Visible<&str> {
    Visible { text, keeps_tabs: true, is_prose: false }
}

/// An Approval holds some of the agent's texts as the inside of a JSON string.
pub fn unescaped(stored: &str) -> String {
    // One that was cut short can end in half an escape.
    serde_json::from_str(&format!("\"{stored}\"")).unwrap_or_else(|_| stored.to_owned())
}

impl<T: Display> HtmlSafe for Visible<T> {}

impl<T: Display> Display for Visible<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, mut open) = (self.text.to_string(), None);
        for (at, c) in text.char_indices() {
            let is_marked =
                is_invisible(c) && !(self.keeps_tabs && c == '\t') || is_lookalike(&text, at, c);
            let element = if is_marked {
                Some("mark")
            } else {
                (!self.is_prose && is_right_to_left(c)).then_some("bdi")
            };
            match std::mem::replace(&mut open, element) {
                before if before == element => f.write_str(if is_marked { " " } else { "" })?,
                before => {
                    before.map_or(Ok(()), |it| write!(f, "</{it}>"))?;
                    element.map_or(Ok(()), |it| write!(f, "<{it}>"))?;
                }
            }
            match c {
                '\n' => f.write_str("↵")?,
                _ if is_marked => write!(f, "U+{:04X}", u32::from(c))?,
                _ => Html.write_escaped_char(&mut *f, c)?,
            }
        }
        open.map_or(Ok(()), |it| write!(f, "</{it}>"))
    }
}

/// A Greek or Cyrillic letter beside a Latin one, as in a name that is made to pass for another.
fn is_lookalike(text: &str, at: usize, c: char) -> bool {
    let is_latin = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphabetic);
    // These two are common in units, and look like no Latin letter.
    !matches!(c, 'μ' | 'Ω')
        && matches!(c, '\u{370}'..='\u{52f}')
        && (at.checked_sub(1).is_some_and(is_latin) || is_latin(at + c.len_utf8()))
}

/// Each such word is isolated, or it would change the order of the words and numbers around it.
fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefe}'
        | '\u{10800}'..='\u{10fff}' | '\u{1e800}'..='\u{1efff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_and_nothing_is_invisible() {
        let shown = visible("<b>é\u{202e}\u{a0}\"\n\t").to_string();
        assert_eq!(shown, "&#60;b&#62;é<mark>U+202E U+00A0</mark>&#34;<mark>↵ U+0009</mark>");
        assert_eq!(visible("אב 100 900").to_string(), "<bdi>אב</bdi> 100 900");
        assert_eq!(visible("p\u{430}y мир").to_string(), "p<mark>U+0430</mark>y мир");
        assert_eq!(code_line("\ta\r").to_string(), "\ta<mark>U+000D</mark>");
    }
}
