//! The bodies of heredocs, which begin at the next newline.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use memchr::memmem::Finder;

use super::cursor::{Cursor, PendingHeredoc};
use super::escapes::{Escapes, unescape};
use super::tree::RawWord;

impl<'a> Cursor<'a> {
    /// `written` is the delimiter with its quotes.
    pub fn await_heredoc(&mut self, written: &str, strips_tabs: bool) -> Rc<OnceCell<RawWord>> {
        let written = if written.contains('\n') { &written.replace("\\\n", "") } else { written };
        let body = Rc::new(OnceCell::new());
        let is_quoted = written.contains(['\'', '"', '\\']);
        self.heredocs.push(PendingHeredoc {
            delimiter: without_quotes(written),
            is_quoted,
            strips_tabs,
            body: Rc::clone(&body),
        });
        body
    }

    pub fn read_heredocs(&mut self) {
        for heredoc in std::mem::take(&mut self.heredocs) {
            let mut text = Cow::Borrowed(self.body_text(&heredoc));
            if heredoc.strips_tabs {
                text = text.split_inclusive('\n').map(|it| it.trim_start_matches('\t')).collect();
            }
            let is_plain =
                heredoc.is_quoted || memchr::memchr3(b'$', b'`', b'\\', text.as_bytes()).is_none();
            let body = if is_plain {
                RawWord::Plain(text.into())
            } else {
                RawWord::of(self.expansions_in(&text))
            };
            heredoc.body.get_or_init(|| body);
        }
    }

    /// As in bash, a heredoc with no end runs to the end of the text.
    fn body_text(&mut self, heredoc: &PendingHeredoc) -> &'a str {
        let (start, finder) = (self.at, Finder::new(&heredoc.delimiter));
        // A delimiter of several lines would be found again at each of them.
        let can_skip = heredoc.is_quoted && !heredoc.delimiter.contains('\n');
        while self.peek().is_some() {
            if can_skip {
                self.skip_to_line_with(&finder);
            }
            let (body, line_start) = (self.since(start), self.at);
            let whole = self.line(!heredoc.is_quoted);
            let line = if heredoc.strips_tabs { whole.trim_start_matches('\t') } else { &whole };
            match line.strip_prefix(&heredoc.delimiter) {
                Some("") => return body,
                // Bash lets the `)` of a substitution share the last line.
                Some(after) if self.is_in_substitution && after.contains(')') => {
                    self.at = line_start;
                    self.take(whole.len() - after.len());
                    return body;
                }
                _ => {}
            }
        }
        self.since(start)
    }

    fn skip_to_line_with(&mut self, finder: &Finder<'_>) {
        let before = finder.find(self.rest()).and_then(|at| self.rest().get(..at));
        let line_start = |before| memchr::memrchr(b'\n', before).map_or(0, |it| it + 1);
        self.take(before.map_or(self.rest().len(), line_start));
    }

    /// The next line, without its newline.
    fn line(&mut self, joins_lines: bool) -> Cow<'a, str> {
        let mut joined = Cow::Borrowed("");
        loop {
            let line = self.take(memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len()));
            let goes_on = self.eat("\n")
                && joins_lines
                && line.bytes().rev().take_while(|it| *it == b'\\').count() % 2 == 1;
            if !goes_on {
                return joined + line;
            }
            joined.to_mut().push_str(line.strip_suffix('\\').unwrap_or(line));
        }
    }
}

fn without_quotes(written: &str) -> String {
    let (mut plain, mut chars) = (String::with_capacity(written.len()), written.chars().peekable());
    while let Some(next) = chars.next() {
        match next {
            '\\' => plain.extend(chars.next()),
            '\'' => plain.extend(chars.by_ref().take_while(|it| *it != '\'')),
            '$' if chars.next_if_eq(&'\'').is_some() => {
                plain.push_str(&unescape(
                    &chars.by_ref().take_while(|it| *it != '\'').collect::<String>(),
                    Escapes::Printf,
                ));
            }
            '$' if chars.peek() == Some(&'"') => {}
            '"' => {
                while let Some(quoted) = chars.next().filter(|it| *it != '"') {
                    plain.push(
                        chars
                            .next_if(|it| quoted == '\\' && "$`\"\\".contains(*it))
                            .unwrap_or(quoted),
                    );
                }
            }
            other => plain.push(other),
        }
    }
    plain
}
