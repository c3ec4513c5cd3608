//! Each caller's verdicts over the last day.

use jiff::Timestamp;
use kuberein_engine::{Caller, History};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const PERIOD_SECONDS: i64 = 600;
const DAY_SECONDS: i64 = 86_400;

pub trait HistoryStore: Send + Sync {
    fn read(&self, caller: &Caller, now: Timestamp) -> History;
    fn count(&self, caller: &Caller, was_blocked: bool, now: Timestamp);
}

/// Ten minutes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Period {
    /// In seconds since 1970.
    pub start: i64,
    /// Verdicts given.
    pub calls: i64,
    /// Those that were BLOCK.
    pub blocks: i64,
}

/// Oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Periods(pub Vec<Period>);

impl Periods {
    pub fn count(&mut self, was_blocked: bool, now: Timestamp) {
        let start = now.as_second() / PERIOD_SECONDS * PERIOD_SECONDS;
        self.add(&[Period { start, calls: 1, blocks: was_blocked.into() }], 1, now);
    }

    /// Adds or takes away `more`, and drops what is old or empty.
    pub fn add(&mut self, more: &[Period], sign: i64, now: Timestamp) {
        let periods = &mut self.0;
        for Period { start, calls, blocks } in more {
            let at = periods.binary_search_by_key(start, |it| it.start).unwrap_or_else(|at| {
                periods.insert(at, Period { start: *start, calls: 0, blocks: 0 });
                at
            });
            if let Some(period) = periods.get_mut(at) {
                period.calls = period.calls.saturating_add(sign * calls);
                period.blocks = period.blocks.saturating_add(sign * blocks);
            }
        }
        periods.retain(|period| period.calls > 0 && is_recent(period, now));
    }

    /// The last day's verdicts, added to `sum`.
    pub fn total(&self, sum: History, now: Timestamp) -> History {
        self.0.iter().filter(|period| is_recent(period, now)).fold(sum, |sum, period| History {
            calls_24h: sum.calls_24h.saturating_add(period.calls.unsigned_abs()),
            blocks_24h: sum.blocks_24h.saturating_add(period.blocks.unsigned_abs()),
        })
    }
}

fn is_recent(period: &Period, now: Timestamp) -> bool {
    period.start > now.as_second() - DAY_SECONDS - PERIOD_SECONDS
}

/// One caller's history, in memory.
#[derive(Default, Serialize, Deserialize)]
pub struct MemoryHistories(Mutex<Periods>);

impl HistoryStore for MemoryHistories {
    fn read(&self, _: &Caller, now: Timestamp) -> History {
        self.0.lock().total(History::default(), now)
    }

    fn count(&self, _: &Caller, was_blocked: bool, now: Timestamp) {
        self.0.lock().count(was_blocked, now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_counts_for_a_day_and_at_most_ten_minutes_more() {
        let (histories, caller) = (MemoryHistories::default(), Caller::default());
        let at = |second| Timestamp::from_second(second).unwrap();
        histories.count(&caller, true, at(599));
        histories.count(&caller, false, at(7200));
        let read = |second| {
            let History { calls_24h, blocks_24h } = histories.read(&caller, at(second));
            (calls_24h, blocks_24h)
        };
        assert_eq!([read(DAY_SECONDS + 599), read(DAY_SECONDS + 600)], [(2, 1), (1, 0)]);
    }
}
