//! The HTTP headers that more than one integration knows.

/// Says who is attending, where the body can't.
pub const HUMAN_HEADER: &str = "x-kuberein-human";
/// Carries the caller's token, where `Authorization` is meant for the upstream.
pub const TOKEN_HEADER: &str = "x-kuberein-token";
/// Some servers let these change a request's method.
pub const METHOD_OVERRIDE_HEADERS: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];
