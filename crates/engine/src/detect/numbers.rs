//! Numbers that have a checksum and a usual spacing.

use std::ops::Range;

use super::texts::{ends_with_escape, is_vague, tail};
use super::{Report, Text};

pub const CARD_BRANDS: [&str; 7] =
    ["visa", "mastercard", "amex", "discover", "diners", "jcb", "unionpay"];
/// How far before a number its label may stand.
const LABEL_BYTES: usize = 40;

pub(super) struct Scheme {
    /// How many digits it has when written without spaces, fewest first.
    lengths: &'static [usize],
    /// The lengths of its groups when written with them, longest first.
    spacings: &'static [&'static [usize]],
    labels: &'static [&'static str],
    /// These have other meanings, so they count only as a word of a name, or just before the number.
    short_labels: &'static [&'static str],
    /// Its category, if the digits are valid.
    verify: fn(&[u32], bool) -> Option<&'static str>,
    /// A checksum alone lets about one number in ten through. These are for spaced and unspaced.
    unlabelled_confidence: [f64; 2],
    /// Whether more groups may touch it with no label to vouch for it, as an expiry date does a card.
    may_run_on: bool,
}

pub(super) const CARD: Scheme = Scheme {
    lengths: &[13, 14, 15, 16, 19],
    spacings: &[&[4, 4, 4, 4, 3], &[4, 4, 4, 4], &[4, 4, 4, 3], &[4, 6, 5], &[4, 6, 4]],
    labels: &["card", "visa", "amex", "payment"],
    short_labels: &["cc", "ccn", "ccno", "ccnum", "ccnumber", "pan"],
    verify: |digits, _| card_brand(digits).filter(|_| luhn(digits)),
    unlabelled_confidence: [0.9, 0.7],
    may_run_on: true,
};

pub(super) const TFN: Scheme = Scheme {
    lengths: &[8, 9],
    spacings: &[&[3, 3, 3], &[3, 3, 2], &[2, 3, 3]],
    labels: &["tfn", "tax file", "tax_file", "taxfile", "tax-file"],
    short_labels: &[],
    verify: |digits, is_labelled| {
        // The old form has eight digits, like every date.
        let weights: &[u32] = if digits.len() == 9 {
            &[1, 4, 3, 7, 5, 8, 6, 9, 10]
        } else {
            &[10, 7, 8, 4, 6, 3, 5, 1]
        };
        (weighted(digits, weights).is_multiple_of(11) && (digits.len() == 9 || is_labelled))
            .then_some("tfn")
    },
    unlabelled_confidence: [0.7, 0.4],
    may_run_on: false,
};

pub(super) const ABN: Scheme = Scheme {
    lengths: &[11],
    spacings: &[&[2, 3, 3, 3]],
    labels: &["abn", "business number", "business_number"],
    short_labels: &[],
    verify: |digits, _| {
        // Taking 1 from the first digit takes 10 from the sum.
        let sum = weighted(digits, &[10, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19]);
        (digits.first() != Some(&0) && sum % 89 == 10).then_some("abn")
    },
    unlabelled_confidence: [0.9, 0.7],
    may_run_on: false,
};

pub(super) const MEDICARE: Scheme = Scheme {
    lengths: &[10, 11],
    spacings: &[&[4, 5, 1, 1], &[4, 5, 2], &[4, 5, 1]],
    labels: &["medicare"],
    short_labels: &[],
    verify: |digits, _| {
        let check = weighted(digits, &[1, 3, 7, 9, 1, 3, 7, 9]) % 10;
        (matches!(digits.first(), Some(2..=6)) && digits.get(8) == Some(&check))
            .then_some("medicare")
    },
    unlabelled_confidence: [0.85, 0.4],
    may_run_on: false,
};

impl Scheme {
    pub fn find(&self, text: &Text<'_>, report: &mut impl Report) {
        let fewest = self.lengths.first().copied().unwrap_or_default();
        if !has_digits_close_together(text.text.as_bytes(), fewest) {
            return;
        }
        let (mut groups, mut from) = (Vec::new(), 0);
        while next_run(&text.text, &mut from, &mut groups) {
            if groups.first().is_some_and(|it| from - it.start < fewest) {
                continue;
            }
            let mut first = 0;
            while first < groups.len() {
                first += self.find_at(text, &groups, first, report).unwrap_or(1);
            }
        }
    }

    /// Reports the number that starts at this group of a run, if one does, and says how many groups it took.
    fn find_at(
        &self,
        text: &Text<'_>,
        run: &[Range<usize>],
        first: usize,
        report: &mut impl Report,
    ) -> Option<usize> {
        let rest = run.get(first..)?;
        let fits = |spacing: &&&[usize]| {
            spacing.len() <= rest.len()
                && spacing.iter().zip(rest).all(|(length, group)| group.len() == *length)
        };
        let unspaced = self.lengths.contains(&rest.first()?.len()).then_some(1);
        self.spacings.iter().filter(fits).map(|spacing| spacing.len()).chain(unspaced).find(
            |count| {
                self.judge(
                    text,
                    rest.get(..*count).unwrap_or_default(),
                    *count == run.len(),
                    report,
                )
                .is_some()
            },
        )
    }

    fn judge(
        &self,
        text: &Text<'_>,
        groups: &[Range<usize>],
        is_whole_run: bool,
        report: &mut impl Report,
    ) -> Option<()> {
        let bytes = groups.first()?.start..groups.last()?.end;
        let mut digits = [0; 19];
        let written = text.text.get(bytes.clone())?.chars().filter_map(|c| c.to_digit(10));
        let count = digits.iter_mut().zip(written).map(|(slot, digit)| *slot = digit).count();
        let digits = digits
            .get(..count)
            .filter(|digits| digits.windows(2).any(|pair| pair.first() != pair.last()))?;
        (self.verify)(digits, true)?;

        let (before, after) =
            (tail(text.text.get(..bytes.start)?, LABEL_BYTES), text.text.get(bytes.end..)?);
        let is_labelled = self.is_labelled(before, text);
        let stands_alone = (ends_with_escape(before) || !is_attached(before.chars().rev()))
            && !is_attached(after.chars())
            && !before.ends_with('+');
        let is_spaced = groups.len() > 1;
        let is_plausible = stands_alone && (is_whole_run || self.may_run_on || !is_spaced);
        let category =
            (self.verify)(digits, is_labelled).filter(|_| is_labelled || is_plausible)?;
        let [spaced, unspaced] = self.unlabelled_confidence;
        report(
            bytes,
            category,
            if is_labelled {
                0.95
            } else if is_spaced {
                spaced
            } else {
                unspaced
            },
            is_labelled,
        );
        Some(())
    }

    fn is_labelled(&self, before: &str, text: &Text<'_>) -> bool {
        let names: Vec<_> = [text.key]
            .into_iter()
            .chain(text.other_names())
            .map(|it| tail(it, LABEL_BYTES))
            .collect();
        let (before, names) = (before.to_ascii_lowercase(), names.join(" ").to_ascii_lowercase());
        let divides = |it: char| !it.is_ascii_alphanumeric();
        let last_word = before.rsplit(divides).find(|it| !it.is_empty() && !is_vague(it));
        self.labels.iter().any(|it| before.contains(it) || names.contains(it))
            || names.split(divides).chain(last_word).any(|it| self.short_labels.contains(&it))
    }
}

/// A quick way to rule out most prose and code, whose digits are scattered.
fn has_digits_close_together(bytes: &[u8], fewest: usize) -> bool {
    // No number is longer, with the widest separators. So each lies within two blocks that touch.
    const BLOCK: usize = 32;
    let count = |block: &[u8]| block.iter().map(|it| u8::from(it.is_ascii_digit())).sum::<u8>();
    let (blocks, rest) = bytes.as_chunks::<BLOCK>();
    let mut before = 0;
    let mut counts = blocks.iter().map(|it| count(it)).chain([count(rest)]);
    counts.any(|it| usize::from(std::mem::replace(&mut before, it) + it) >= fewest)
}

/// The next groups of digits with one separator between each two. False at the end of the text.
fn next_run(text: &str, from: &mut usize, groups: &mut Vec<Range<usize>>) -> bool {
    groups.clear();
    let rest = |at: usize| text.as_bytes().get(at..).unwrap_or_default();
    let mut next = first_digit(rest(*from));
    while let Some(gap) = next {
        let start = *from + gap;
        *from = start + rest(start).iter().take_while(|byte| byte.is_ascii_digit()).count();
        groups.push(start..*from);
        next = match rest(*from) {
            [b' ' | b'-', b'0'..=b'9', ..] => Some(1),
            // A no-break space, and the narrow spaces and dashes of typeset text.
            [0xc2, 0xa0, b'0'..=b'9', ..] => Some(2),
            [0xe2, 0x80, 0x89 | 0x90..=0x93 | 0xaf, b'0'..=b'9', ..] => Some(3),
            _ => None,
        };
    }
    !groups.is_empty()
}

/// Passes over whole blocks with no digit, a test that the compiler does in a few instructions.
fn first_digit(bytes: &[u8]) -> Option<usize> {
    const BLOCK: usize = 16;
    let has_digit =
        |block: &[u8; BLOCK]| block.iter().fold(false, |any, it| any | it.is_ascii_digit());
    let skipped = bytes.as_chunks().0.iter().take_while(|block| !has_digit(block)).count() * BLOCK;
    Some(skipped + bytes.get(skipped..)?.iter().position(u8::is_ascii_digit)?)
}

/// Whether a number goes on this way into an identifier, a hash or a decimal.
fn is_attached(mut outwards: impl Iterator<Item = char>) -> bool {
    match outwards.next() {
        Some('.') => outwards.next().is_some_and(|c| c.is_ascii_digit()),
        Some('-' | '_') => outwards.next().is_some_and(|c| c.is_ascii_alphanumeric()),
        other => other.is_some_and(|c| c.is_ascii_alphanumeric()),
    }
}

fn weighted(digits: &[u32], weights: &[u32]) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

fn luhn(digits: &[u32]) -> bool {
    let doubled = |(position, digit): (usize, &u32)| {
        if position % 2 == 1 { digit * 2 % 10 + digit / 5 } else { *digit }
    };
    digits.iter().rev().enumerate().map(doubled).sum::<u32>().is_multiple_of(10)
}

fn card_brand(digits: &[u32]) -> Option<&'static str> {
    match (weighted(digits, &[1000, 100, 10, 1]), digits.len()) {
        (4000..=4999, 13 | 16 | 19) => Some("visa"),
        (5100..=5599 | 2221..=2720, 16) => Some("mastercard"),
        (3400..=3499 | 3700..=3799, 15) => Some("amex"),
        (6011 | 6440..=6599, 16 | 19) => Some("discover"),
        (3000..=3059 | 3600..=3699 | 3800..=3999, 14 | 16) => Some("diners"),
        (3528..=3589, 16 | 19) => Some("jcb"),
        (6200..=6299, 16 | 19) => Some("unionpay"),
        _ => None,
    }
}
