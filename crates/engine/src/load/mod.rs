//! A whole spec to a `Source`: its parts compiled, its imports taken in, and its tests run.

pub mod cases;
pub mod compiler;
mod imports;
pub mod schema;
pub mod testing;
