//! SQL as tokens, in one dialect.

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

use super::dialect::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// In double quotes or brackets.
    QuotedName,
    Backticked,
    Text,
    Number,
    /// `$1`, `?`, or a part that is not known.
    Parameter,
    Mark(u8),
    /// Past the last token.
    End,
}

/// A string, name or comment that does not end.
#[derive(Clone, Copy, Debug)]
pub struct Unclosed {
    pub what: &'static str,
    pub at: usize,
}

pub struct Tokens<'a> {
    original: &'a str,
    lower: &'a str,
    pub dialect: Dialect,
    /// Each with its bytes, less any quotes.
    list: Vec<(Kind, Range<u32>)>,
    pub unclosed: Option<Unclosed>,
}

impl<'a> Tokens<'a> {
    /// `lower` is `original` with its ASCII in lower case.
    pub fn of(original: &'a str, lower: &'a str, dialect: Dialect) -> Self {
        let mut tokens = Self { original, lower, dialect, list: Vec::new(), unclosed: None };
        let mut lexer =
            Lexer { text: lower.as_bytes(), at: 0, dialect, in_executed_comment: false };
        while lexer.at < lower.len() {
            let at = lexer.at;
            match lexer.next() {
                Ok(token) => tokens
                    .list
                    .extend(token.map(|(kind, it)| (kind, it.start as u32..it.end as u32))),
                Err(what) => {
                    tokens.unclosed = Some(Unclosed { what, at });
                    break;
                }
            }
        }
        tokens
    }

    /// A server refuses the statement with the open quote, but may have run those before it.
    pub fn drop_unfinished_statement(&mut self) {
        // SQLite and MySQL accept a last comment that is not closed.
        if self.unclosed.is_some_and(|it| it.what != COMMENT) {
            let last = self.list.iter().rposition(|(kind, _)| *kind == Kind::Mark(b';'));
            self.list.truncate(last.unwrap_or(0));
        }
    }

    pub fn kind(&self, at: usize) -> Kind {
        self.list.get(at).map_or(Kind::End, |(kind, _)| *kind)
    }

    pub fn is_mark(&self, at: usize, mark: u8) -> bool {
        self.kind(at) == Kind::Mark(mark)
    }

    /// Whether a `#` is next in the text, even if this dialect takes it for a comment.
    pub fn is_before_hash(&self, at: usize) -> bool {
        self.lower.get(self.bytes(at).end..).is_some_and(|it| it.trim_start().starts_with('#'))
    }

    pub fn is_name(&self, at: usize) -> bool {
        matches!(self.kind(at), Kind::Word | Kind::QuotedName | Kind::Backticked)
    }

    /// Empty unless it could be a keyword. After a dot, any word is a name.
    pub fn word(&self, at: usize) -> &'a str {
        let is_bare = self.kind(at) == Kind::Word && !self.is_mark(at.wrapping_sub(1), b'.');
        if is_bare { self.text(at) } else { "" }
    }

    /// In lower case.
    pub fn text(&self, at: usize) -> &'a str {
        self.lower.get(self.bytes(at)).unwrap_or_default()
    }

    pub fn as_written(&self, at: usize) -> &'a str {
        self.original.get(self.bytes(at)).unwrap_or_default()
    }

    /// Whether there is no space between it and the one before.
    pub fn is_joined(&self, at: usize) -> bool {
        self.bytes(at.wrapping_sub(1)).end == self.bytes(at).start
    }

    fn bytes(&self, at: usize) -> Range<usize> {
        self.list.get(at).map_or(0..0, |(_, it)| it.start as usize..it.end as usize)
    }
}

const COMMENT: &str = "a comment";
const QUOTE: &str = "a quote";

/// `None` for space or a comment. The error is what was left open.
type Lexed = Result<Option<(Kind, Range<usize>)>, &'static str>;

struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    dialect: Dialect,
    in_executed_comment: bool,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn next(&mut self) -> Lexed {
        let has = |feature| self.dialect.has(feature);
        match self.rest() {
            [b' ' | b'\t'..=b'\r', ..] => self.skip(1),
            [b'-', b'-', next, ..] if has(SPACED_DASHES) && *next > b' ' => {
                self.take(Kind::Mark(b'-'), 1)
            }
            [b'-', b'-', ..] => self.line_comment(),
            [b'#', ..] if has(HASH_COMMENTS) => self.line_comment(),
            [b'/', b'/', ..] if has(SLASH_COMMENTS) => self.line_comment(),
            [b'/', b'*', b'!', after @ ..] | [b'/', b'*', b'm', b'!', after @ ..]
                if has(EXECUTED_COMMENTS) =>
            {
                self.in_executed_comment = true;
                let version = after.iter().take_while(|it| it.is_ascii_digit()).count();
                self.skip(self.rest().len() - after.len() + version)
            }
            [b'*', b'/', ..] if self.in_executed_comment => {
                self.in_executed_comment = false;
                self.skip(2)
            }
            [b'/', b'*', ..] => self.block_comment(),
            [b'\'', b'\'', b'\'', ..] if has(TRIPLE_QUOTES) => {
                self.quoted(Kind::Text, 3, b"'''", true)
            }
            [b'"', b'"', b'"', ..] if has(TRIPLE_QUOTES) => {
                self.quoted(Kind::Text, 3, b"\"\"\"", true)
            }
            [b'\'', ..] => self.quoted(Kind::Text, 1, b"'", has(BACKSLASH)),
            [b'e', b'\'', ..] if has(ESCAPE_STRINGS) => self.quoted(Kind::Text, 2, b"'", true),
            [b'n', b'q', b'\'', ..] if has(ORACLE_QUOTES) => self.skip(1),
            [b'n', b'\'', ..] => self.skip(1),
            [b'q', b'\'', open, ..] if has(ORACLE_QUOTES) => {
                let pair = [b"[]", b"{}", b"()", b"<>"].into_iter().find(|[it, _]| it == open);
                self.quoted(Kind::Text, 3, &[*pair.map_or(open, |[_, close]| close), b'\''], false)
            }
            [b'"', ..] => self.quoted(Kind::QuotedName, 1, b"\"", has(BACKSLASH_IN_DOUBLE_QUOTES)),
            [b'`', ..] => {
                self.quoted(Kind::Backticked, 1, b"`", has(TRIPLE_QUOTES) && has(BACKSLASH))
            }
            [b'[', after @ ..] if has(BRACKETS) || is_plain_name(after) => {
                self.quoted(Kind::QuotedName, 1, b"]", false)
            }
            rest @ [b'$', after @ ..] => {
                let tag = after.iter().take_while(|it| is_in_word(**it) && **it != b'$').count();
                match (after.first(), rest.get(..tag + 2)) {
                    (Some(b'0'..=b'9'), _) => self.number(Kind::Parameter),
                    (_, Some(quote @ [.., b'$'])) if has(DOLLAR_QUOTES) => {
                        self.quoted(Kind::Text, quote.len(), quote, false)
                    }
                    _ => self.take(Kind::Parameter, 1 + tag),
                }
            }
            [b'?' | 0, ..] => self.take(Kind::Parameter, 1),
            [b'0'..=b'9', ..] => self.number(Kind::Number),
            // SQL Server takes a no-break space for a space, and editors add a byte order mark.
            [0xc2, 0xa0, ..] => self.skip(2),
            [0xef, 0xbb, 0xbf, ..] => self.skip(3),
            rest @ [first, ..] if is_in_word(*first) || matches!(first, b'#' | b'@') => {
                let sigils = rest.iter().take_while(|it| matches!(it, b'#' | b'@')).count();
                let mut length = sigils;
                while matches!(rest.get(length..), Some(it @ [byte, ..]) if is_in_word(*byte) && !it.starts_with(&[0xc2, 0xa0]))
                {
                    length += 1;
                }
                self.take(if length == sigils { Kind::Mark(*first) } else { Kind::Word }, length)
            }
            [mark, ..] if *mark < b' ' => self.skip(1),
            rest => self.take(Kind::Mark(rest.first().copied().unwrap_or_default()), 1),
        }
    }

    fn skip(&mut self, bytes: usize) -> Lexed {
        self.at += bytes;
        Ok(None)
    }

    fn take(&mut self, kind: Kind, bytes: usize) -> Lexed {
        self.at += bytes;
        Ok(Some((kind, self.at - bytes..self.at)))
    }

    /// It ends at the first letter, because some servers read `1drop` as two tokens.
    fn number(&mut self, kind: Kind) -> Lexed {
        let rest = self.rest();
        let digits = |from: usize, passes: fn(&u8) -> bool| {
            from + rest.iter().skip(from).take_while(|it| passes(it)).count()
        };
        let mut length = digits(1, |it| it.is_ascii_digit() || *it == b'.');
        match rest.get(length..) {
            Some([b'x', ..]) if rest.starts_with(b"0x") => {
                length = digits(2, u8::is_ascii_hexdigit)
            }
            Some([b'e', ..]) => length = digits(length + 1, u8::is_ascii_digit),
            _ => {}
        }
        self.take(kind, length)
    }

    fn line_comment(&mut self) -> Lexed {
        let other = if self.dialect.has(RETURN_ENDS_LINE) { b'\r' } else { b'\n' };
        self.skip(memchr2(b'\n', other, self.rest()).unwrap_or(self.rest().len()))
    }

    fn block_comment(&mut self) -> Lexed {
        let mut depth = 0_usize;
        loop {
            match self.rest() {
                [] => return Err(COMMENT),
                [b'/', b'*', ..] if depth == 0 || self.dialect.has(NESTED_COMMENTS) => depth += 1,
                [b'*', b'/', ..] if depth == 1 => return self.skip(2),
                [b'*', b'/', ..] => depth -= 1,
                _ => {
                    self.at += 1;
                    continue;
                }
            }
            self.at += 2;
        }
    }

    fn quoted(&mut self, kind: Kind, opening: usize, close: &[u8], has_escapes: bool) -> Lexed {
        self.at += opening;
        let start = self.at;
        loop {
            let rest = self.rest();
            let next = match close {
                [first, ..] if has_escapes => memchr2(*first, b'\\', rest),
                [only] => memchr(*only, rest),
                _ => memmem::find(rest, close),
            };
            self.at += next.ok_or(QUOTE)?;
            match self.rest() {
                [b'\\', ..] if has_escapes => self.at += 2,
                [first, second, ..] if close == [*first] && first == second => self.at += 2,
                rest if rest.starts_with(close) => break,
                _ => self.at += 1,
            }
        }
        let end = self.at;
        self.at += close.len();
        Ok(Some((kind, start..end)))
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Whether brackets that begin before this hold nothing that could hide a statement.
fn is_plain_name(after: &[u8]) -> bool {
    after.iter().take(128).find(|it| !is_in_word(**it) && **it != b' ' || **it == b'$')
        == Some(&b']')
}
