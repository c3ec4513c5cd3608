//! Forms of a pattern that a DFA can run. It can't run a Unicode `\b` over text that is not ASCII.

use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look,
    Repetition,
};

use super::marked::{CLOSE, MARKER, OPEN, WORD_BYTE};

/// Matches the same ASCII texts. Without Unicode's classes it is also far smaller.
pub fn for_ascii(hir: &Hir) -> Hir {
    map(hir, &|class| Hir::class(Class::Unicode(split(class).0)))
}

/// Matches a text's marked form if `hir` matches the text. `None` if marking would not help.
pub fn for_marked(hir: &Hir) -> Option<Hir> {
    let looks = hir.properties().look_set();
    // Between two marked letters neither side looks like a word, and only these would notice.
    let sees_one_side =
        looks.contains(Look::WordStartHalfUnicode) || looks.contains(Look::WordEndHalfUnicode);
    if !looks.contains_word_unicode() || looks.contains_word_ascii() || sees_one_side {
        return None;
    }
    let body = map(hir, &|class| {
        let (ascii, other) = split(class);
        let has_other = !other.ranges().is_empty();
        let other =
            Hir::concat(vec![optional(&OPEN), Hir::class(Class::Unicode(other)), optional(&CLOSE)]);
        let ascii = (!ascii.ranges().is_empty()).then(|| Hir::class(Class::Unicode(ascii)));
        Hir::alternation(ascii.into_iter().chain(has_other.then_some(other)).collect())
    });
    // A match must not begin or end inside a mark. Most can't, and a guard would cost them their prefilter.
    let guard = |end, look, bytes: &[(u8, u8)]| {
        let bytes =
            ClassBytes::new(bytes.iter().map(|(low, high)| ClassBytesRange::new(*low, *high)));
        let edge = edge(hir, end);
        let guard = Hir::alternation(vec![Hir::look(look), Hir::class(Class::Bytes(bytes))]);
        if edge.may_touch_a_mark || edge.may_be_empty { guard } else { Hir::empty() }
    };
    let before = match hir.properties().look_set_prefix().contains(Look::Start) {
        true => Hir::empty(),
        false => guard(End::First, Look::Start, &[(0, MARKER - 1)]),
    };
    let after = match hir.properties().look_set_suffix().contains(Look::End) {
        true => Hir::empty(),
        false => guard(End::Last, Look::End, &[(0, 0x7f), (0xc0, MARKER - 1)]),
    };
    Some(Hir::concat(vec![before, body, after]))
}

/// Replaces each character that the pattern reads, and makes its word boundaries ASCII ones.
fn map(hir: &Hir, replace: &impl Fn(&ClassUnicode) -> Hir) -> Hir {
    let each = |parts: &[Hir]| parts.iter().map(|part| map(part, replace)).collect();
    match hir.kind() {
        HirKind::Literal(literal) if !literal.0.is_ascii() => {
            let one = |c| replace(&ClassUnicode::new([ClassUnicodeRange::new(c, c)]));
            Hir::concat(String::from_utf8_lossy(&literal.0).chars().map(one).collect())
        }
        HirKind::Class(Class::Unicode(class)) => replace(class),
        HirKind::Look(look) => Hir::look(match look {
            Look::WordUnicode => Look::WordAscii,
            Look::WordUnicodeNegate => Look::WordAsciiNegate,
            Look::WordStartUnicode => Look::WordStartAscii,
            Look::WordEndUnicode => Look::WordEndAscii,
            Look::WordStartHalfUnicode => Look::WordStartHalfAscii,
            Look::WordEndHalfUnicode => Look::WordEndHalfAscii,
            other => *other,
        }),
        HirKind::Repetition(repeated) => {
            Hir::repetition(repeated.with(map(&repeated.sub, replace)))
        }
        HirKind::Capture(group) => map(&group.sub, replace),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(Class::Bytes(_)) => hir.clone(),
    }
}

/// Its ASCII members, and the others.
fn split(class: &ClassUnicode) -> (ClassUnicode, ClassUnicode) {
    let all_ascii = ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]);
    let (mut ascii, mut other) = (class.clone(), class.clone());
    ascii.intersect(&all_ascii);
    other.difference(&all_ascii);
    (ascii, other)
}

fn optional(bytes: &[u8]) -> Hir {
    Hir::repetition(Repetition {
        min: 0,
        max: Some(1),
        greedy: true,
        sub: Box::new(Hir::literal(bytes)),
    })
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    First,
    Last,
}

/// What a match can have at one of its ends.
struct Edge {
    /// A character that a mark has in it, or stands beside.
    may_touch_a_mark: bool,
    may_be_empty: bool,
}

fn edge(hir: &Hir, end: End) -> Edge {
    let reads = |may_touch_a_mark| Edge { may_touch_a_mark, may_be_empty: false };
    let nothing = Edge { may_touch_a_mark: false, may_be_empty: true };
    let touches = |low: u32, high: u32| high > 0x7f || (low..=high).contains(&WORD_BYTE.into());
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => nothing,
        HirKind::Literal(literal) => {
            let byte = if end == End::First { literal.0.first() } else { literal.0.last() };
            reads(byte.is_some_and(|byte| touches((*byte).into(), (*byte).into())))
        }
        HirKind::Class(Class::Unicode(class)) => {
            reads(class.iter().any(|it| touches(it.start().into(), it.end().into())))
        }
        HirKind::Class(Class::Bytes(class)) => {
            reads(class.iter().any(|it| touches(it.start().into(), it.end().into())))
        }
        HirKind::Capture(group) => edge(&group.sub, end),
        HirKind::Repetition(repeated) => {
            let inner = edge(&repeated.sub, end);
            Edge { may_be_empty: inner.may_be_empty || repeated.min == 0, ..inner }
        }
        HirKind::Alternation(parts) => {
            parts.iter().map(|part| edge(part, end)).fold(reads(false), |one, other| Edge {
                may_touch_a_mark: one.may_touch_a_mark || other.may_touch_a_mark,
                may_be_empty: one.may_be_empty || other.may_be_empty,
            })
        }
        HirKind::Concat(parts) => {
            let join = |outer: Edge, part: &Hir| {
                if !outer.may_be_empty {
                    return outer;
                }
                let inner = edge(part, end);
                Edge { may_touch_a_mark: outer.may_touch_a_mark || inner.may_touch_a_mark, ..inner }
            };
            match end {
                End::First => parts.iter().fold(nothing, join),
                End::Last => parts.iter().rfold(nothing, join),
            }
        }
    }
}
