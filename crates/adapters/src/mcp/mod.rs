//! MCP's messages, read only as deeply as a decision needs, so that the rest can be passed on as it came.
//!
//! A line or a body is a [`Frame`] of [`Message`]s. What a client's message asks for is a [`Request`].

mod event_stream;
mod headers;
mod message;
mod object;
mod request;
mod rewrite;
pub(crate) mod spelling;

pub use event_stream::{Event, EventStream};
pub use headers::{check_headers, mask_headers};
pub use message::{Frame, Id, MAX_MESSAGE_BYTES, Message, error, ids_answered_by, ids_in, refusal};
pub use object::Object;
pub use request::{Call, Request};
pub use rewrite::rewritten;

/// MCP keeps the range from -32768 to -32000 for itself, so a refusal has a code outside it.
pub const REFUSED: i32 = -31403;
pub const INVALID_REQUEST: i32 = -32600;
pub const HEADER_MISMATCH: i32 = -32020;
pub(crate) const MAX_BATCH: usize = 64;
