//! A position in shell text, with the first error and the limits.

use std::cell::OnceCell;
use std::rc::Rc;

use super::tree::{RawWord, Script};
use crate::limits::{Budget, PastLimit, Result, deeper};

#[derive(Clone, Debug)]
pub struct SyntaxError {
    /// It holds none of the text, which may be secret.
    pub problem: String,
    pub at: usize,
}

#[derive(Debug)]
pub struct Parsed {
    pub script: Script,
    pub error: Option<SyntaxError>,
}

pub struct PendingHeredoc {
    pub delimiter: String,
    /// The body is then plain text.
    pub is_quoted: bool,
    pub strips_tabs: bool,
    pub body: Rc<OnceCell<RawWord>>,
}

pub struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    pub heredocs: Vec<PendingHeredoc>,
    pub is_in_substitution: bool,
    depth: usize,
    budget: &'a mut Budget,
    error: Option<SyntaxError>,
    limit: Option<PastLimit>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, depth: usize, budget: &'a mut Budget) -> Self {
        let heredocs = Vec::new();
        Self {
            text,
            at: 0,
            heredocs,
            is_in_substitution: false,
            depth,
            budget,
            error: None,
            limit: None,
        }
    }

    pub fn finish(self, script: Script) -> Result<Parsed> {
        self.limit.map_or(Ok(Parsed { script, error: self.error }), Err)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.rest().starts_with(text.as_bytes());
        self.at += if is_there { text.len() } else { 0 };
        is_there
    }

    /// `passes` must give one answer for all bytes beyond ASCII.
    pub fn take_while(&mut self, passes: impl Fn(u8) -> bool) -> &'a str {
        self.take(self.rest().iter().take_while(|it| passes(**it)).count())
    }

    pub fn take(&mut self, bytes: usize) -> &'a str {
        let start = self.at;
        self.at = self.text.ceil_char_boundary(start + bytes);
        self.since(start)
    }

    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    pub fn fail(&mut self, at: usize, problem: impl FnOnce() -> String) {
        self.error.get_or_insert_with(|| SyntaxError { problem: problem(), at });
    }

    /// Past a limit it jumps to the end, so that every caller returns.
    fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        if let Err(limit) = result {
            (self.limit, self.at) = (self.limit.or(Some(limit)), self.text.len());
        }
        result.ok()
    }

    pub fn go_back_to(&mut self, at: usize) {
        if self.limit.is_none() {
            self.at = at;
        }
    }

    pub fn spend(&mut self, bytes: usize) {
        let result = self.budget.spend(bytes);
        self.check(result);
    }

    pub fn count_word(&mut self) {
        let result = self.budget.spend_on_word(0);
        self.check(result);
    }

    pub fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let Some(depth) = self.check(deeper(self.depth)) else { return T::default() };
        self.depth = depth;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads another text, which the shell parses only when it gets there. So an error in it is no
    /// error of this text, and is only returned as `true`.
    pub fn within<T: Default>(
        &mut self,
        text: &str,
        read: impl FnOnce(&mut Cursor<'_>) -> T,
    ) -> (T, bool) {
        let mut inner = Cursor::new(text, self.depth, self.budget);
        let result = inner.nested(read);
        let (has_error, limit) = (inner.error.is_some(), inner.limit);
        self.check(limit.map_or(Ok(()), Err));
        (result, has_error)
    }
}
