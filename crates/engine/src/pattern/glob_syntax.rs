//! A glob as tokens, following Python's `fnmatch`.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Star,
    Char(char),
    /// One character out of a set: `?` or `[...]`.
    OneOf(ClassUnicode),
}

pub fn tokens(glob: &str) -> Vec<Token> {
    let chars: Vec<char> = glob.chars().collect();
    let mut rest = chars.as_slice();
    let mut tokens = Vec::new();
    while let [first, after @ ..] = rest {
        rest = after;
        match first {
            '*' if tokens.last() == Some(&Token::Star) => {}
            '*' => tokens.push(Token::Star),
            '?' => tokens
                .push(Token::OneOf(ClassUnicode::new([ClassUnicodeRange::new('\0', char::MAX)]))),
            '[' if let Some((token, after)) = class(after) => {
                tokens.push(token);
                rest = after;
            }
            other => tokens.push(Token::Char(*other)),
        }
    }
    tokens
}

/// Reads what follows a `[`, or nothing if it is never closed.
fn class(chars: &[char]) -> Option<(Token, &[char])> {
    let (negated, chars) = chars.strip_prefix(&['!']).map_or((false, chars), |rest| (true, rest));
    // The first member may itself be a `]`.
    let end = 1 + chars.iter().skip(1).position(|c| *c == ']')?;
    let (mut members, after) = (chars.get(..end)?, chars.get(end + 1..)?);
    let mut ranges = Vec::new();
    while let Some((low, high, rest)) = match members {
        [low, '-', high, rest @ ..] => Some((*low, *high, rest)),
        [only, rest @ ..] => Some((*only, *only, rest)),
        [] => None,
    } {
        ranges.extend((low <= high).then(|| ClassUnicodeRange::new(low, high)));
        members = rest;
    }
    let mut set = ClassUnicode::new(ranges);
    if negated {
        set.negate();
    }
    let token = match set.ranges() {
        [only] if only.start() == only.end() => Token::Char(only.start()),
        _ => Token::OneOf(set),
    };
    Some((token, after))
}

impl Token {
    /// Whether this takes every character that `other` does. Stars are the caller's business.
    fn covers(&self, other: &Self) -> bool {
        let within = |set: &ClassUnicode, low: char, high: char| {
            set.iter().any(|range| range.start() <= low && high <= range.end())
        };
        match (self, other) {
            (Self::Char(this), Self::Char(other)) => this == other,
            (Self::OneOf(set), Self::Char(other)) => within(set, *other, *other),
            (Self::OneOf(set), Self::OneOf(other)) => {
                other.iter().all(|r| within(set, r.start(), r.end()))
            }
            _ => false,
        }
    }
}

/// Matches `outer` against the tokens of `inner` as if they were text, which proves containment.
/// Nothing is proved once `steps` have run out.
pub fn contains(outer: &[Token], inner: &[Token], steps: &mut usize) -> bool {
    let (mut at_outer, mut at_inner) = (0, 0);
    let mut last_star = None;
    while let Some(token) = inner.get(at_inner) {
        let Some(left) = steps.checked_sub(1) else { return false };
        *steps = left;
        match (outer.get(at_outer), last_star) {
            (Some(Token::Star), _) => {
                at_outer += 1;
                last_star = Some((at_outer, at_inner));
            }
            (Some(own), _) if own.covers(token) => {
                (at_outer, at_inner) = (at_outer + 1, at_inner + 1)
            }
            (_, Some((after_star, swallowed))) => {
                (at_outer, at_inner) = (after_star, swallowed + 1);
                last_star = Some((at_outer, at_inner));
            }
            (_, None) => return false,
        }
    }
    outer.iter().skip(at_outer).all(|token| *token == Token::Star)
}
