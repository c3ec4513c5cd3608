//! Text in which ASCII's `\b` finds Unicode's word boundaries.
//!
//! Each run of letters beyond ASCII is put between two underscores, which ASCII does count as part of
//! a word. A byte that UTF-8 never uses tells those from real ones: `café` becomes `caf_\xFFé\xFF_`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

pub const WORD_BYTE: u8 = b'_';
pub const MARKER: u8 = 0xff;
pub const OPEN: [u8; 2] = [WORD_BYTE, MARKER];
pub const CLOSE: [u8; 2] = [MARKER, WORD_BYTE];

/// A shorter text is marked again each time.
const WORTH_KEEPING: usize = 256;
/// ASCII is passed over this many bytes at a time.
const STRIDE: usize = 32;

/// One bit for each of the first 65,536 characters. The library's own table takes a binary search.
static IS_WORD: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let is_word = |code| char::from_u32(code).is_some_and(regex_syntax::is_word_character);
    let bits = |block: u32| (0..64).map(|bit| u64::from(is_word(block * 64 + bit)) << bit).sum();
    (0..1024).map(bits).collect()
});

/// The marked forms of one action's texts, so that each is made once however many patterns read it.
///
/// Texts are known by their address, so every long text that it is given must outlive it.
#[derive(Default)]
pub struct MarkedTexts(RefCell<HashMap<AddressAndLength, Rc<Vec<u8>>>>);

type AddressAndLength = (usize, usize);

impl MarkedTexts {
    pub(super) fn of(&self, text: &str) -> Rc<Vec<u8>> {
        if text.len() < WORTH_KEEPING {
            return Rc::new(mark(text));
        }
        let mut known = self.0.borrow_mut();
        Rc::clone(
            known.entry((text.as_ptr().addr(), text.len())).or_insert_with(|| Rc::new(mark(text))),
        )
    }
}

fn mark(text: &str) -> Vec<u8> {
    let table = &*IS_WORD;
    let is_marked = |c: char| {
        let bits = table.get(c as usize / 64).map(|bits| bits >> (c as u32 % 64) & 1 == 1);
        !c.is_ascii() && bits.unwrap_or_else(|| regex_syntax::is_word_character(c))
    };
    let (mut marked, mut rest) = (Vec::with_capacity(text.len() + text.len() / 8 + 4), text);
    while !rest.is_empty() {
        let strides = rest.as_bytes().chunks_exact(STRIDE).take_while(|it| it.is_ascii()).count();
        let unread = rest.get(strides * STRIDE..).unwrap_or_default();
        let ascii = strides * STRIDE + unread.bytes().take_while(u8::is_ascii).count();
        let (before, after) = rest.split_at(ascii);
        marked.extend_from_slice(before.as_bytes());
        let run = after.find(|c| !is_marked(c)).unwrap_or(after.len());
        let other = after.chars().next().map_or(0, char::len_utf8);
        let taken;
        (taken, rest) = after.split_at(run.max(other));
        if run > 0 {
            marked.extend_from_slice(&OPEN);
        }
        marked.extend_from_slice(taken.as_bytes());
        if run > 0 {
            marked.extend_from_slice(&CLOSE);
        }
    }
    marked
}
