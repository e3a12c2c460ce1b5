//! Numbers as intervals of doubles, and the simplest number in one.

use batsat::Lit;

use super::logic::{Ladder, Logic};
use crate::json::{MAX_NUMBER, number_text};

/// A number that is known only by the thresholds that it reaches.
#[derive(Default)]
pub struct Number(Ladder<i64>);

impl Number {
    pub fn within(&mut self, low: f64, high: f64, logic: &mut Logic) -> Lit {
        let inputs = vec![self.at_least(low, logic), !self.at_least(high.next_up(), logic)];
        logic.and(inputs)
    }

    pub fn value(&self, logic: &Logic) -> f64 {
        let (reached, missed) = self.0.bounds(logic);
        simplest_between(reached.map(|(at, _)| at), missed.map(|(at, _)| at))
    }

    /// One number from each interval between thresholds that is simpler than `than`, the simplest first.
    pub fn simpler_values(&self, than: f64) -> Vec<f64> {
        let cuts = || self.0.thresholds().map(|at| Some(*at));
        let intervals = [None].into_iter().chain(cuts()).zip(cuts().chain([None]));
        let mut values: Vec<_> =
            intervals.map(|(from, to)| simplest_between(from, to)).map(|n| (complexity(n), n)).collect();
        let limit = complexity(than);
        values.retain(|(rank, _)| *rank < limit);
        values.sort_by_key(|(rank, _)| *rank);
        values.into_iter().map(|(_, number)| number).collect()
    }

    fn at_least(&mut self, threshold: f64, logic: &mut Logic) -> Lit {
        match threshold {
            _ if threshold <= -MAX_NUMBER => logic.truth,
            _ if threshold > MAX_NUMBER => !logic.truth,
            _ => self.0.at_least(rank(threshold), threshold <= 0.0, logic),
        }
    }
}

/// Doubles in order, neighbours one apart, with one zero.
fn rank(number: f64) -> i64 {
    let magnitude = number.abs().to_bits().cast_signed();
    if number < 0.0 { -magnitude } else { magnitude }
}

fn unrank(rank: i64) -> f64 {
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}

fn complexity(number: f64) -> (usize, i64, bool) {
    let digits = if number.fract() == 0.0 { 0 } else { number_text(number.abs()).len() };
    (digits, rank(number.abs()), number < 0.0)
}

fn simplest_between(from: Option<i64>, below: Option<i64>) -> f64 {
    simplest(from.map_or(-MAX_NUMBER, unrank), below.map_or(MAX_NUMBER, |rank| unrank(rank - 1)))
}

/// The number from `low` to `high` with the fewest decimals, and of those the nearest to zero.
fn simplest(low: f64, high: f64) -> f64 {
    if high < 0.0 {
        return -simplest(-high, -low);
    }
    if low.ceil() <= high {
        return low.ceil().max(0.0) + 0.0;
    }
    let rounded_up = |decimals: i32| {
        let scaled = (low * 10_f64.powi(decimals)).floor();
        [scaled, scaled + 1.0].into_iter().filter_map(move |digits| format!("{digits}e-{decimals}").parse().ok())
    };
    let most = if low == high { 0 } else { 308 };
    (1..=most).flat_map(rounded_up).find(|number| (low..=high).contains(number)).unwrap_or(low)
}
