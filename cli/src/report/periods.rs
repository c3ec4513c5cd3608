//! Counts over time, in periods that grow so that there are never too many to draw.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::Timestamp;

const MAX_PERIODS: i64 = 90;
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// Each is a multiple of the one before, so that periods can be joined. Longer ones double.
const LENGTHS: [i64; 7] = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 12 * HOUR, DAY];

#[derive(Clone, Copy, Default)]
pub struct Period {
    pub total: u64,
    pub stopped: u64,
    /// Went ahead, and would not have with everything enforced.
    pub would_stop: u64,
    pub judged: u64,
    pub no_rule_matched: u64,
}

impl AddAssign for Period {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.stopped += other.stopped;
        self.would_stop += other.would_stop;
        self.judged += other.judged;
        self.no_rule_matched += other.no_rule_matched;
    }
}

pub struct Periods {
    pub seconds: i64,
    /// By the second in which each starts.
    by_start: BTreeMap<i64, Period>,
}

impl Default for Periods {
    fn default() -> Self {
        Self { seconds: MINUTE, by_start: BTreeMap::new() }
    }
}

impl Periods {
    pub fn add(&mut self, time: Timestamp, period: Period) {
        self.add_at(time.as_second(), period);
        while self.span().is_some_and(|(first, last)| last - first >= MAX_PERIODS * self.seconds) {
            let longer = LENGTHS.into_iter().find(|it| *it > self.seconds);
            self.seconds = longer.unwrap_or(self.seconds * 2);
            for (start, period) in std::mem::take(&mut self.by_start) {
                self.add_at(start, period);
            }
        }
    }

    /// Each with its start, from the first to the last, and with the empty ones between.
    pub fn all(&self) -> Vec<(Timestamp, Period)> {
        let (first, last) = self.span().unwrap_or((0, -1));
        let period = |start| {
            let period = self.by_start.get(&start).copied().unwrap_or_default();
            (Timestamp::from_second(start).unwrap_or(Timestamp::MIN), period)
        };
        (first..=last).step_by(self.seconds as usize).map(period).collect()
    }

    fn add_at(&mut self, second: i64, period: Period) {
        *self.by_start.entry(second - second.rem_euclid(self.seconds)).or_default() += period;
    }

    fn span(&self) -> Option<(i64, i64)> {
        Some((*self.by_start.first_key_value()?.0, *self.by_start.last_key_value()?.0))
    }
}
