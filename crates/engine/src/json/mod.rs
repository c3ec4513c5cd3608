//! Strict JSON: what could be read in two ways is refused, and no error repeats a value.

mod canonical;
mod decode;
mod direct;
mod parse;
mod write;

pub use canonical::{canonical, canonical_without_nulls, digest, sha256_hex};
pub(crate) use decode::type_name;
pub use decode::{DecodeError, Problem, decode};
pub(crate) use direct::decode_directly;
pub(crate) use parse::strict_value;
pub use parse::{ParseError, parse};
pub use write::write;
