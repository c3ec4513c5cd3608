//! Where the operator keeps secrets.

/// In the operator's namespace: the Secret with the record's key, and the ConfigMap with every public key so far.
pub const RECORD_SECRET: &str = "kuberein-record-key";
pub const RECORD_SECRET_ENTRY: &str = "key.pem";
pub const RECORD_PUBLIC_KEYS: &str = "kuberein-record-keys";

/// The Secret with the admission webhook's secret paths. Each entry is appended to
/// `ADMISSION_PATH`, and `current` is the one registered with the API server.
pub const ADMISSION_SECRET: &str = "kuberein-admission";
pub const ADMISSION_SECRET_ENTRIES: [&str; 3] = ["previous", "current", "next"];
pub const ADMISSION_PATH: &str = "/v1/admission/agents/";

/// The Secret with the key that seals the console's sessions.
pub const SESSION_SECRET: &str = "kuberein-session-key";
pub const SESSION_SECRET_ENTRY: &str = "key";

/// 64 hex digits that nobody can guess.
pub fn random_text() -> String {
    format!("{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())
}
