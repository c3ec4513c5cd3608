//! Writing a JSON object straight to bytes, with its keys in order so that a log store which sorts them changes nothing.

use serde::Serialize;

pub struct Object<'a> {
    out: &'a mut Vec<u8>,
    last: &'static str,
}

pub fn object(out: &mut Vec<u8>, fill: impl FnOnce(&mut Object<'_>)) {
    out.push(b'{');
    fill(&mut Object { out, last: "" });
    out.push(b'}');
}

impl Object<'_> {
    /// `value` must hold no struct: its keys would not be sorted.
    pub fn field(&mut self, key: &'static str, value: impl Serialize) {
        let _ = serde_json::to_writer(self.key(key), &value);
    }

    pub fn optional(&mut self, key: &'static str, value: Option<impl Serialize>) {
        if let Some(value) = value {
            self.field(key, value);
        }
    }

    pub fn object(&mut self, key: &'static str, fill: impl FnOnce(&mut Object<'_>)) {
        object(self.key(key), fill);
    }

    pub fn objects<T>(
        &mut self,
        key: &'static str,
        items: &[T],
        mut fill: impl FnMut(&mut Object<'_>, &T),
    ) {
        let out = self.key(key);
        out.push(b'[');
        for (index, item) in items.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            object(out, |fields| fill(fields, item));
        }
        out.push(b']');
    }

    fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        debug_assert!(self.last < key, "{key} is out of order");
        self.out.extend_from_slice(if self.last.is_empty() { b"\"" } else { b",\"" });
        self.out.extend_from_slice(key.as_bytes());
        self.out.extend_from_slice(b"\":");
        self.last = key;
        self.out
    }
}
