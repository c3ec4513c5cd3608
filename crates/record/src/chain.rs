//! The format of a line, and how each is tied to the one before.

use jiff::Timestamp;
use kuberein_signing::PrivateKey;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

pub const FORMAT_PREFIX: &str = "kuberein-record/";
pub const FORMAT: &str = "kuberein-record/1";

/// In hex.
pub type Hash = [u8; 64];
pub const BEFORE_FIRST: Hash = [b'0'; 64];

/// A line as it is read back. Keys that a log store has added are passed over.
#[derive(Deserialize)]
pub struct Line<'a> {
    pub chain: &'a str,
    #[serde(borrow)]
    pub entry: &'a RawValue,
    pub format: &'a str,
    pub seq: u64,
    pub hash: &'a str,
}

pub struct Chain {
    id: String,
    length: u64,
    last: Hash,
    /// The length at the last checkpoint.
    signed: u64,
    pub has_ended: bool,
    pub unwritten: Vec<u8>,
}

impl Line<'_> {
    pub fn is_known(&self) -> bool {
        self.format == FORMAT
    }
}

impl Chain {
    pub fn new(id: String) -> Self {
        Self {
            id,
            length: 0,
            last: BEFORE_FIRST,
            signed: 0,
            has_ended: false,
            unwritten: Vec::new(),
        }
    }

    /// `entry` is a JSON object with its keys sorted.
    pub fn append(&mut self, entry: &[u8]) {
        if !self.has_ended {
            self.last = link(&self.last, &self.id, entry, self.length, &mut self.unwritten);
            for part in [&b",\"hash\":\""[..], &self.last, b"\"}\n"] {
                self.unwritten.extend_from_slice(part);
            }
            self.length += 1;
        }
    }

    /// Signs all that there is so far, unless there is nothing new.
    pub fn checkpoint(&mut self, key: Option<&PrivateKey>, is_end: bool) {
        if is_end || self.signed < self.length {
            let time = Timestamp::now().to_string();
            let message = signed_text(&self.id, self.length, &self.last, &time, is_end);
            let mut entry = json!({"end": is_end, "time": time, "type": "checkpoint"});
            if let Some((key, fields)) = key.zip(entry.as_object_mut()) {
                fields.insert("key".into(), key.public().id().into());
                fields.insert("signature".into(), key.sign(message.as_bytes()).into());
            }
            self.append(entry.to_string().as_bytes());
            self.signed = self.length;
            self.has_ended |= is_end;
        }
    }
}

/// Adds a line to `out`, up to where its hash goes, and returns that hash.
pub fn link(before: &Hash, chain: &str, entry: &[u8], seq: u64, out: &mut Vec<u8>) -> Hash {
    let start = out.len();
    for part in [b"{\"chain\":\"", chain.as_bytes(), b"\",\"entry\":", entry] {
        out.extend_from_slice(part);
    }
    for part in [",\"format\":\"", FORMAT, "\",\"seq\":"] {
        out.extend_from_slice(part.as_bytes());
    }
    let _ = kuberein_engine::json::write(out, &seq);
    let digest = Sha256::new_with_prefix(before)
        .chain_update(out.get(start..).unwrap_or_default())
        .chain_update("}");
    let mut hash = BEFORE_FIRST;
    let _ = hex::encode_to_slice(digest.finalize(), &mut hash);
    hash
}

pub fn signed_text(chain: &str, seq: u64, before: &Hash, time: &str, is_end: bool) -> String {
    format!("{FORMAT} {chain} {seq} {} {time} {is_end}", String::from_utf8_lossy(before))
}
