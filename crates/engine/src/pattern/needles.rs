//! Literal text that every match of a regex must hold, whatever its case.

use regex_syntax::hir::{Class, Hir, HirKind};

/// The letters that `(?i)` takes for ASCII ones. Needles say nothing about a text that has one.
pub const ASCII_LOOKALIKES: [char; 4] = ['\u{130}', '\u{131}', '\u{17f}', '\u{212a}'];
const SHORTEST: usize = 3;
const LONGEST: usize = 32;

/// In ASCII lower case.
pub type Needle = Vec<u8>;

/// A text that matches holds at least one of these. `None` if there are none worth looking for.
pub fn of(hir: &Hir) -> Option<Vec<Needle>> {
    match hir.kind() {
        HirKind::Capture(group) => of(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => of(&repeated.sub),
        HirKind::Alternation(branches) => {
            Some(branches.iter().map(of).collect::<Option<Vec<_>>>()?.concat())
        }
        HirKind::Concat(parts) => {
            let literals: Vec<_> = parts.iter().map(literal).collect();
            let runs = literals.split(Option::is_none);
            let joined = runs.map(|run| needle(run.iter().flatten().flatten().copied()));
            let shortest = |needles: &Vec<Needle>| needles.iter().map(Vec::len).min();
            joined.chain(parts.iter().map(of)).flatten().max_by_key(shortest)
        }
        _ => needle(literal(hir)?),
    }
}

/// For a text that is wanted as it stands. `None` if it is empty.
pub fn needle_in(text: &str) -> Option<Needle> {
    let needle = text.bytes().take(LONGEST).map(|it| it.to_ascii_lowercase());
    (!text.is_empty()).then(|| needle.collect())
}

fn needle(bytes: impl IntoIterator<Item = u8>) -> Option<Vec<Needle>> {
    let needle: Needle = bytes.into_iter().take(LONGEST).collect();
    (needle.len() >= SHORTEST).then(|| vec![needle])
}

/// The one text that this matches, case aside.
fn literal(hir: &Hir) -> Option<Needle> {
    match hir.kind() {
        HirKind::Literal(text) => Some(text.0.to_ascii_lowercase()),
        HirKind::Class(Class::Unicode(class)) => {
            let members = class.iter().flat_map(|range| range.start()..=range.end());
            let mut lower =
                members.filter(|c| !ASCII_LOOKALIKES.contains(c)).map(|c| c.to_ascii_lowercase());
            let first = lower.next()?;
            lower.all(|other| other == first).then(|| first.to_string().into_bytes())
        }
        _ => None,
    }
}
