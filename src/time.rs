//! Instants and durations, to the millisecond. The clock itself is in `store`.

use std::fmt::{self, Display};
use std::ops::{Add, Sub};
use std::str::FromStr;

use crate::text::{count, serde_as_text};
use crate::{Error, Result};

/// Milliseconds since 1970, written as `2027-01-02T09:30:00.000Z`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

/// Milliseconds, written as `90s`, `15m`, `24h` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(pub i64);

/// How far ahead of ours a signer's clock may run.
pub const CLOCK_SKEW: Duration = Duration::seconds(60);
pub const HOUR: Duration = Duration::seconds(3600);
pub const DAY: Duration = Duration::seconds(86_400);

const UNITS: [(char, &str, i64); 4] =
    [('d', "day", 86_400_000), ('h', "hour", 3_600_000), ('m', "minute", 60_000), ('s', "second", 1000)];

impl Time {
    /// The time in a `strftime` layout, in UTC.
    pub fn formatted(self, layout: &str) -> String {
        self.timestamp().strftime(layout).to_string()
    }

    /// `2027-01-02 09:30:00 UTC`, for people.
    pub fn plain(self) -> String {
        self.formatted("%F %T UTC")
    }

    fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX)
    }
}

impl Duration {
    pub const fn seconds(seconds: u32) -> Self {
        Self(seconds as i64 * 1000)
    }

    /// "15 minutes".
    pub fn in_words(self) -> String {
        let (_, name, size) = self.unit();
        count(self.0 / size, name)
    }

    fn unit(self) -> (char, &'static str, i64) {
        UNITS.into_iter().find(|(_, _, size)| self.0 % size == 0).unwrap_or(UNITS[3])
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.0))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.0))
    }
}

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time: jiff::Timestamp = text.parse().map_err(|_| {
            Error::input(format!("`{text}` is not a time")).with_help("write it as `2027-01-02T09:30:00Z`")
        })?;
        Ok(Self(time.as_millisecond()))
    }
}

impl Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (letter, _, size) = self.unit();
        write!(f, "{}{letter}", self.0 / size)
    }
}

impl FromStr for Duration {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = |(letter, _, size): (char, &str, i64)| {
            let number: u32 = text.strip_suffix(letter)?.parse().ok()?;
            (number > 0).then(|| Self(i64::from(number) * size))
        };
        UNITS.into_iter().find_map(read).ok_or_else(|| {
            Error::input(format!("`{text}` is not a duration"))
                .with_help("write a whole number above zero and a unit, such as `90s`, `15m`, `24h` or `7d`")
        })
    }
}

serde_as_text!(Time);
serde_as_text!(Duration);
