//! Python's `$`, which also matches before a final newline.
//!
//! Without look-ahead that can only be had by consuming the newline: `\n?\z`. It is the same thing
//! unless the rest of the pattern needs that newline, and such a pattern is refused.

use crate::finding::Rejected;
use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

/// What remains of the pattern after some point.
#[derive(Clone, Copy)]
struct Rest {
    /// It matches at the very end of any text.
    optional: bool,
    /// It may start by reading, or looking at, a newline.
    sees_newline: bool,
}

const NOTHING: Rest = Rest { optional: true, sees_newline: false };

pub fn resolve(hir: &Hir) -> Result<Hir, Rejected> {
    rewrite(hir, NOTHING)
}

fn rewrite(hir: &Hir, rest: Rest) -> Result<Hir, Rejected> {
    Ok(match hir.kind() {
        HirKind::Look(Look::End) if rest.sees_newline && !rest.optional => {
            return Err(Rejected::new(
                "more of the pattern follows a `$`, and could match the final newline that `$` allows",
                r"write `\n?\Z` at the end instead, or start with `(?m)` to match at each line's end",
            ));
        }
        HirKind::Look(Look::End) => {
            let newline = Repetition {
                min: 0,
                max: Some(1),
                greedy: true,
                sub: Box::new(Hir::literal(*b"\n")),
            };
            Hir::concat(vec![Hir::repetition(newline), Hir::look(Look::End)])
        }
        HirKind::Look(Look::EndCRLF) => Hir::look(Look::End),
        HirKind::Capture(group) => rewrite(&group.sub, rest)?,
        HirKind::Repetition(repetition) => {
            let again = before(&repetition.sub, rest);
            let rest = match (repetition.min, repetition.max) {
                (_, Some(0 | 1)) => rest,
                (min, _) => Rest {
                    optional: if min > 1 { again.optional } else { rest.optional },
                    sees_newline: rest.sees_newline || again.sees_newline,
                },
            };
            Hir::repetition(repetition.with(rewrite(&repetition.sub, rest)?))
        }
        HirKind::Alternation(options) => Hir::alternation(
            options.iter().map(|option| rewrite(option, rest)).collect::<Result<_, _>>()?,
        ),
        HirKind::Concat(parts) => {
            let (mut rest, mut rewritten) = (rest, Vec::with_capacity(parts.len()));
            for part in parts.iter().rev() {
                rewritten.push(rewrite(part, rest)?);
                rest = before(part, rest);
            }
            rewritten.reverse();
            Hir::concat(rewritten)
        }
        _ => hir.clone(),
    })
}

/// `rest`, with `hir` put in front of it.
fn before(hir: &Hir, rest: Rest) -> Rest {
    let needed = |sees_newline| Rest { optional: false, sees_newline };
    match hir.kind() {
        HirKind::Empty | HirKind::Look(Look::End | Look::EndLF) => rest,
        HirKind::Look(_) => needed(true),
        HirKind::Literal(literal) => needed(literal.0.starts_with(b"\n")),
        HirKind::Class(Class::Unicode(class)) => {
            needed(class.iter().any(|r| (r.start()..=r.end()).contains(&'\n')))
        }
        HirKind::Class(Class::Bytes(class)) => {
            needed(class.iter().any(|r| (r.start()..=r.end()).contains(&b'\n')))
        }
        HirKind::Capture(group) => before(&group.sub, rest),
        HirKind::Concat(parts) => parts.iter().rfold(rest, |rest, part| before(part, rest)),
        HirKind::Repetition(repetition) if repetition.min == 0 => {
            either(before(&repetition.sub, rest), rest)
        }
        HirKind::Repetition(repetition) => before(&repetition.sub, rest),
        HirKind::Alternation(options) => {
            options.iter().map(|option| before(option, rest)).fold(needed(false), either)
        }
    }
}

fn either(one: Rest, other: Rest) -> Rest {
    Rest {
        optional: one.optional || other.optional,
        sees_newline: one.sees_newline || other.sees_newline,
    }
}
