//! `during`: days of the week and hours of the day, by a zone's own clock.

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::listed;
use crate::vocabulary::words;

words! {
    Day { Mon = "mon", Tue = "tue", Wed = "wed", Thu = "thu", Fri = "fri", Sat = "sat", Sun = "sun" }
}

/// Holds while the decision's clock is in this period.
#[derive(Debug, Serialize, JsonSchema)]
pub struct During {
    /// The days on which the period begins. Absent means every day.
    pub days: Option<Vec<Day>>,
    /// Its first minute, such as "09:00". The default is "00:00".
    #[schemars(with = "String")]
    pub from: TimeOfDay,
    /// The minute at which it is over. One before `from` is on the next day. The default is "24:00".
    #[schemars(with = "String")]
    pub to: TimeOfDay,
    /// A name from the tz database, such as Australia/Sydney or UTC. Required.
    #[schemars(with = "String")]
    pub zone: Zone,
}

/// Minutes since midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TimeOfDay(u16);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(String, TimeZone);

impl During {
    pub fn holds(&self, now: Timestamp) -> bool {
        let local = self.zone.1.to_datetime(now);
        let time = TimeOfDay(
            u16::from(local.hour().unsigned_abs()) * 60 + u16::from(local.minute().unsigned_abs()),
        );
        let begins_on = |weekday: jiff::civil::Weekday| {
            let is_it = |day: &Day| *day as i8 == weekday.to_monday_zero_offset();
            self.days.as_ref().is_none_or(|days| days.iter().any(is_it))
        };
        let has_begun_today = self.from <= time && begins_on(local.weekday());
        if self.from < self.to {
            has_begun_today && time < self.to
        } else {
            has_begun_today || time < self.to && begins_on(local.weekday().previous())
        }
    }

    pub fn describe(&self) -> String {
        let days = self.days.as_ref().map_or("every day".to_owned(), listed);
        let [from, to] = [self.from, self.to].map(String::from);
        format!("during {days}, {from} to {to} in {}", self.zone.0)
    }

    /// Such as `Mon 09:30`.
    pub fn local_time(&self, now: Timestamp) -> String {
        self.zone.1.to_datetime(now).strftime("%a %H:%M").to_string()
    }
}

impl TimeOfDay {
    pub const START: Self = Self(0);
    pub const END: Self = Self(24 * 60);
}

impl TryFrom<String> for TimeOfDay {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let number = |digits: &str| {
            digits.parse::<u8>().ok().filter(|_| !digits.starts_with('+')).map(u16::from)
        };
        let time = text.split_once(':').filter(|(_, minutes)| minutes.len() == 2).and_then(
            |(hours, minutes)| {
                Some(Self(number(hours)? * 60 + number(minutes).filter(|it| *it < 60)?))
            },
        );
        time.filter(|it| *it <= Self::END)
            .ok_or("must be a time from 00:00 to 24:00, such as \"17:30\"")
    }
}

impl From<TimeOfDay> for String {
    fn from(TimeOfDay(minutes): TimeOfDay) -> Self {
        format!("{:02}:{:02}", minutes / 60, minutes % 60)
    }
}

impl TryFrom<String> for Zone {
    type Error = &'static str;

    /// The binary's own database is used, and never the machine's, so that all replicas agree.
    fn try_from(name: String) -> Result<Self, Self::Error> {
        let zone = TimeZoneDatabase::bundled().get(&name).ok().filter(|it| !it.is_unknown());
        Ok(Self(
            name,
            zone.ok_or("must be a name from the tz database, such as Australia/Sydney or UTC")?,
        ))
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.0
    }
}
