//! Decimal numbers that add up exactly, as money must.

use std::fmt;

use serde::{Deserialize, Serialize};

const DECIMALS: usize = 9;
const ONE: u128 = 10_u128.pow(DECIMALS as u32);

/// Zero or more, in billionths. It is stored as text, since JSON's numbers would round it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Amount(u128);

impl Amount {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(ONE);

    /// For digits with perhaps one point. Further decimals round it up.
    pub fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let is_digits = |it: &str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) {
            return None;
        }
        let kept = fraction.bytes().chain(std::iter::repeat(b'0')).take(DECIMALS);
        let push =
            |sum: u128, digit: u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
        let has_more = fraction.bytes().skip(DECIMALS).any(|it| it != b'0');
        Some(Self(whole.bytes().chain(kept).fold(0, push).saturating_add(has_more.into())))
    }

    /// `None` if it is negative.
    pub fn of(number: &serde_json::Number) -> Option<Self> {
        match number.as_u64() {
            Some(whole) => Some(Self::ONE.times(whole)),
            // The shortest digits that give this float are the ones that were written.
            None => Self::parse(&number.as_f64().filter(|it| *it >= 0.0)?.abs().to_string()),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn minus(self, other: Self) -> Self {
        // A sum that has overflowed is no longer accurate, so nothing may reduce it.
        if self.0 == u128::MAX { self } else { Self(self.0.saturating_sub(other.0)) }
    }

    pub fn times(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }

    pub fn is_whole(self) -> bool {
        self.0.is_multiple_of(ONE)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!(".{:0DECIMALS$}", self.0 % ONE);
        write!(f, "{}{}", self.0 / ONE, fraction.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl TryFrom<String> for Amount {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("must be a decimal number")
    }
}

impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.to_string()
    }
}
