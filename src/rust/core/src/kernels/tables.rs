//! Sums of Bernoulli trials: Chinese-restaurant table counts and binomial draws.

use rand::RngExt;
use rand_distr::{Binomial, Exp1, StandardNormal};

use super::elementary::ROUNDER_SINGLE;
use super::lane_stream::uniform;
use super::rising::largest;
use super::{LANES, LaneStream, Lanes, Stream, lanes};

/// Trials made one by one. Past them a count goes by a method that does not visit each.
const MOST_TRIALS: f64 = 2048.0;

/// From this variance on, the later tables are drawn from their first three cumulants. What that
/// leaves out, an excess kurtosis below 1/250, is far under any Monte Carlo error.
const NORMAL_VARIANCE: f64 = 250.0;

/// Weights are held within these, where their fourth powers fit single precision. Beyond them the
/// chance that a copy does the unlikely thing is under 1e-6.
const WEIGHTS: [f32; 2] = [1e-9, 3e9];

/// For each four copies in turn: the number of the last, and the [`symmetric_sums`] of all.
static FOURS: [(f32, [f32; 4]); MOST_TRIALS as usize / 4] = {
    let mut fours = [(0.0, [0.0; 4]); MOST_TRIALS as usize / 4];
    let mut at = 0;
    while at < fours.len() {
        let first = 4.0 * at as f32;
        fours[at] = (first + 3.0, symmetric_sums([first, first + 1.0, first + 2.0, first + 3.0]));
        at += 1;
    }
    fours
};

/// The coefficients of w³, w², w and 1 in (w + a)(w + b)(w + c)(w + d).
#[inline(always)]
const fn symmetric_sums([a, b, c, d]: [f32; 4]) -> [f32; 4] {
    let (sums, products) = ([a + b, c + d], [a * b, c * d]);
    [
        sums[0] + sums[1],
        products[0] + products[1] + sums[0] * sums[1],
        sums[0] * products[1] + sums[1] * products[0],
        products[0] * products[1],
    ]
}

/// Copy j opens a table with chance w / (w + j), so the chance that k of four do is the share of
/// the term in wᵏ in Π (w + j). One uniform draw picks the term.
#[inline(always)]
fn opened_by_four(weight: f32, sums: &[f32; 4], bits: u32) -> i32 {
    let square = weight * weight;
    let four = square * square;
    let three = four + sums[0] * (square * weight);
    let two = three + sums[1] * square;
    let one = two + sums[2] * weight;
    let point = uniform(bits) * (one + sums[3]);
    let reaches = |at_least: f32| i32::from(point <= at_least);
    reaches(one) + reaches(two) + reaches(three) + reaches(four)
}

impl LaneStream {
    /// Draws how many of `copies` gene copies opened a new table in a Chinese restaurant of the
    /// given weight. These are the counts that the parent unit sees.
    #[inline(always)]
    pub fn draw_tables(&mut self, weights: &Lanes, copies: &Lanes) -> Lanes {
        let longest = largest(copies);
        let weight = lanes(
            #[inline(always)]
            |lane| (weights[lane] as f32).clamp(WEIGHTS[0], WEIGHTS[1]),
        );
        let seated = lanes(
            #[inline(always)]
            |lane| if copies[lane] < MOST_TRIALS { copies[lane] } else { MOST_TRIALS } as f32,
        );
        // The last copies make no whole four. The rest of it are copies numbered 0, which are
        // certain to open a table, and are taken off again.
        let mut wide = self.wide;
        let bits = wide.bits();
        let mut opened = lanes(
            #[inline(always)]
            |lane| {
                let first = (seated[lane] - 1.5 + 4.0 * ROUNDER_SINGLE) - 4.0 * ROUNDER_SINGLE;
                let present = |step: f32| first + step < seated[lane];
                let number = |step: f32| if present(step) { first + step } else { 0.0 };
                let sums = symmetric_sums([number(0.0), number(1.0), number(2.0), 0.0]);
                let spare = 4 - i32::from(present(0.0)) - i32::from(present(1.0));
                opened_by_four(weight[lane], &sums, bits[lane]) - spare + i32::from(present(2.0))
            },
        );
        for (last, sums) in &FOURS[..longest.min(MOST_TRIALS) as usize / 4] {
            let bits = wide.bits();
            opened = lanes(
                #[inline(always)]
                |lane| {
                    let more = opened_by_four(weight[lane], sums, bits[lane]);
                    opened[lane] + if *last < seated[lane] { more } else { 0 }
                },
            );
        }
        self.wide = wide;
        let mut tables = lanes(|lane| f64::from(opened[lane]));
        if longest > MOST_TRIALS {
            for lane in (0..LANES).filter(|&lane| copies[lane] > MOST_TRIALS) {
                tables[lane] += draw_late_tables(weights[lane], copies[lane], &mut self.scalar);
            }
        }
        tables
    }

    #[inline(always)]
    pub fn draw_binomials(&mut self, trials: &Lanes, chances: &Lanes) -> Lanes {
        let longest = largest(trials);
        let (chance, limit) =
            (lanes(|lane| chances[lane] as f32), lanes(|lane| trials[lane] as f32));
        let (mut wide, mut hits) = (self.wide, [0f32; LANES]);
        for trial in 0..longest.min(MOST_TRIALS) as i32 {
            let bits = wide.bits();
            hits = lanes(
                #[inline(always)]
                |lane| {
                    let hit =
                        (uniform(bits[lane]) <= chance[lane]) & ((trial as f32) < limit[lane]);
                    if hit { hits[lane] + 1.0 } else { hits[lane] }
                },
            );
        }
        self.wide = wide;
        let mut successes = lanes(|lane| f64::from(hits[lane]));
        if longest > MOST_TRIALS {
            for lane in (0..LANES).filter(|&lane| trials[lane] > MOST_TRIALS) {
                let rest = Binomial::new((trials[lane] - MOST_TRIALS) as u64, chances[lane]);
                successes[lane] += self.scalar.sample(rest.expect("a probability")) as f64;
            }
        }
        successes
    }
}

/// The tables opened by copies `MOST_TRIALS..copies`; copy j opens one with chance w / (w + j).
fn draw_late_tables(weight: f64, copies: f64, rng: &mut Stream) -> f64 {
    // Sums of the chances and of their squares and cubes, by the midpoint rule.
    let trials = copies - MOST_TRIALS;
    let (from, to) = (weight + MOST_TRIALS - 0.5, weight + copies - 0.5);
    let mean = weight * (trials / from).ln_1p();
    let squares = trials * (weight / from) * (weight / to);
    let cubes = squares * (weight / from + weight / to) / 2.0;
    let variance = mean - squares;
    if variance >= NORMAL_VARIANCE {
        let skew = (mean - 3.0 * squares + 2.0 * cubes) / variance;
        let normal: f64 = rng.sample(StandardNormal);
        // Rounding adds 1/12 to the variance, and the skew term adds skew²/18.
        let spread = (variance - 1.0 / 12.0 - skew * skew / 18.0).sqrt();
        let tables = mean + spread * normal + skew * (normal * normal - 1.0) / 6.0;
        return tables.round().clamp(0.0, trials);
    }
    // Few copies do the less likely thing. Skip from one to the next, in ranges that double.
    let (mut tables, mut start) = (0.0, MOST_TRIALS);
    while start < copies {
        let end = copies.min(2.0 * start);
        tables += if start >= weight {
            draw_rare_events(start, end, |copy| weight / (weight + copy), rng)
        } else {
            end - start - draw_rare_events(start, end, |copy| copy / (weight + copy), rng)
        };
        start = end;
    }
    tables
}

/// Counts the events in trials `start..end`, whose chance is monotone, by thinning.
fn draw_rare_events(start: f64, end: f64, chance: impl Fn(f64) -> f64, rng: &mut Stream) -> f64 {
    let bound = chance(start).max(chance(end));
    let rate = -(-bound).ln_1p();
    let (mut events, mut trial) = (0.0, start - 1.0);
    loop {
        trial += (rng.sample::<f64, _>(Exp1) / rate).floor() + 1.0;
        if trial >= end {
            return events;
        }
        events += f64::from(rng.random::<f64>() * bound < chance(trial));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::dispatch::testing::assert_same_everywhere;
    use crate::kernels::{stream, vectorised};

    /// Checks a sample's first three cumulants against those of independent trials.
    fn assert_cumulants(sample: &[f64], chances: impl Iterator<Item = f64>) {
        let [mean, variance, third] = chances.fold([0.0; 3], |[mean, variance, third], p| {
            [mean + p, variance + p * (1.0 - p), third + p * (1.0 - p) * (1.0 - 2.0 * p)]
        });
        let size = sample.len() as f64;
        for (power, expected) in [(1, 0.0), (2, variance), (3, third)] {
            let moment = |power| sample.iter().map(|x| (x - mean).powi(power)).sum::<f64>() / size;
            let error = (moment(2 * power) / size).sqrt();
            assert!((moment(power) - expected).abs() <= 4.5 * error, "{mean} {variance} {power}");
        }
    }

    fn sample(batches: usize, draw: impl Fn(&mut LaneStream) -> Lanes) -> Vec<f64> {
        let mut rng = LaneStream::new(stream(5, &[]));
        (0..batches).flat_map(|_| draw(&mut rng)).collect()
    }

    fn tables(rng: &mut LaneStream, weights: Lanes, copies: Lanes) -> Lanes {
        vectorised(
            #[inline(always)]
            || rng.draw_tables(&weights, &copies),
        )
    }

    #[test]
    fn tables_have_the_cumulants_of_their_trials() {
        let small = [
            (0.5, 0),
            (1e-20, 1),
            (0.7, 2),
            (0.7, 3),
            (0.01, 9),
            (2.0, 4),
            (5.0, 6),
            (3.0, 40),
            (1e4, 300),
        ];
        let large =
            [(2.0, 1_000_000), (900.0, 5000), (3e3, 2500), (1e6, 1_000_000), (1e9, 300_000)];
        for (weight, copies) in small.into_iter().chain(large) {
            let drawn = sample(1500, |rng| tables(rng, [weight; LANES], [copies as f64; LANES]));
            assert_cumulants(&drawn, (0..copies).map(|copy| weight / (weight + copy as f64)));
        }
    }

    #[test]
    fn binomials_have_the_cumulants_of_their_trials() {
        for (trials, chance) in [(7, 0.0), (7, 1.0), (12, 0.3), (5000, 0.9)] {
            let drawn =
                sample(1000, |rng| rng.draw_binomials(&[trials as f64; LANES], &[chance; LANES]));
            assert_cumulants(&drawn, std::iter::repeat_n(chance, trials));
        }
    }

    #[test]
    fn every_instruction_set_gives_the_same_tables() {
        let copies = lanes(|lane| (lane * lane * lane) as f64);
        assert_same_everywhere(|| sample(20, |rng| tables(rng, [4.0; LANES], copies)));
    }
}
