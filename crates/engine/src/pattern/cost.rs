//! What a regular expression can cost, worked out from its shape and never from a clock.
//!
//! At its slowest the matcher steps every live position of the pattern over every byte. A position
//! stays live only if it accepts the character just read, so the character that most positions
//! accept bounds the work for one byte.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// One bucket for each ASCII character, and as many shared by all the others.
const BUCKETS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The most steps that one byte of text can take.
    pub weight: u64,
    /// The most bytes that are ever read.
    pub reach: u64,
    /// Grows with the memory that the compiled pattern takes.
    pub size: u64,
}

struct PositionCounts {
    accepting: [u64; BUCKETS],
    nodes: u64,
    size: u64,
}

impl Cost {
    pub fn of(hir: &Hir) -> Self {
        let mut counts = PositionCounts { accepting: [0; BUCKETS], nodes: 0, size: 0 };
        counts.add(hir, 1);
        let live = counts.accepting.into_iter().max().unwrap_or(0);
        let anchored = hir.properties().look_set_prefix().contains(Look::Start);
        let reach = hir.properties().maximum_len().filter(|_| anchored);
        Self {
            // Passing through a position that then dies is cheap, but not free.
            weight: live.saturating_add(counts.nodes / 16).max(1),
            reach: reach.map_or(u64::MAX, |bytes| bytes as u64),
            size: counts.size,
        }
    }

    pub fn work(self, bytes: usize) -> u64 {
        self.weight.saturating_mul(self.reach.min(bytes as u64))
    }
}

impl PositionCounts {
    fn add(&mut self, hir: &Hir, copies: u64) {
        match hir.kind() {
            HirKind::Literal(literal) => {
                for c in String::from_utf8_lossy(&literal.0).chars() {
                    self.position([(c, c)].into_iter(), copies);
                }
            }
            HirKind::Class(Class::Unicode(class)) => {
                self.position(class.ranges().iter().map(|r| (r.start(), r.end())), copies)
            }
            HirKind::Repetition(repetition) => {
                let times = repetition.max.unwrap_or(repetition.min).max(1);
                self.add(&repetition.sub, copies.saturating_mul(times.into()));
            }
            other => {
                self.position([].into_iter(), copies);
                other.subs().iter().for_each(|sub| self.add(sub, copies));
            }
        }
    }

    fn position(&mut self, ranges: impl ExactSizeIterator<Item = (char, char)>, copies: u64) {
        self.nodes = self.nodes.saturating_add(copies);
        self.size = self.size.saturating_add(copies.saturating_mul(ranges.len().max(1) as u64));
        let mut accepts = [false; BUCKETS];
        // This many characters, in order, pass through all of ASCII and then fill the shared buckets.
        for c in ranges.flat_map(|(low, high)| low..=high).take(4 * BUCKETS) {
            let bucket = if c.is_ascii() { c as usize } else { 128 + c as usize % 128 };
            if let Some((seen @ false, count)) =
                accepts.get_mut(bucket).zip(self.accepting.get_mut(bucket))
            {
                *seen = true;
                *count = count.saturating_add(copies);
            }
        }
    }
}

/// Finding the other cases of a class that spans Unicode takes milliseconds, and happens while the
/// pattern is read. So it is judged from the text, and counted as if it were size.
pub fn folding_size(pattern: &str) -> u64 {
    let ignores_case = pattern
        .split("(?")
        .skip(1)
        .any(|flags| flags.chars().take_while(char::is_ascii_lowercase).any(|flag| flag == 'i'));
    let spans_unicode = !pattern.is_ascii()
        || [r"\S", r"\W", r"\D", r"\p", r"\P", r"\u", r"\U", r"\x{"]
            .iter()
            .any(|wide| pattern.contains(wide));
    let classes = pattern.matches('[').count()
        + pattern.matches(r"\p").count()
        + pattern.matches(r"\P").count();
    if ignores_case && spans_unicode { 2000 * classes as u64 } else { 0 }
}
