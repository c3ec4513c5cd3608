//! Times as distances from now, which read the same in every zone.

use std::time::Duration;

use jiff::Timestamp;
use kuberein_engine::text::counted;

/// Such as `45 s`, `12 min` or `3 h 5 min`.
pub fn length(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    match (hours, minutes) {
        (0, 0) => format!("{seconds} s"),
        (0, _) => format!("{minutes} min"),
        (..48, 0) => format!("{hours} h"),
        (..48, _) => format!("{hours} h {minutes} min"),
        _ => counted((hours / 24) as usize, "day"),
    }
}

/// No finer than a minute, so that a page which updates itself mostly stays as it is.
pub fn distance(time: &Timestamp) -> String {
    match Timestamp::now().duration_until(*time).unsigned_abs() {
        near if near.as_secs() < 60 => "under a minute".to_owned(),
        far => length(far),
    }
}

pub fn ago(time: &Timestamp) -> String {
    format!("{} ago", distance(time))
}
