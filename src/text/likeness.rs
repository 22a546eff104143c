//! How alike two texts are, by Ratcliff and Obershelp. It chooses the name to suggest for a misspelt one.

use std::collections::HashMap;
use std::ops::Range;

/// From this length on, a character that makes up over 1% of the second text starts no match.
const POPULAR_FROM: usize = 200;

/// From 0 to 1. The cost is the square of the length, so callers bound that.
pub fn ratio(a: &[char], b: &[char]) -> f64 {
    let mut places = HashMap::<char, Vec<usize>>::new();
    b.iter().enumerate().for_each(|(at, c)| places.entry(*c).or_default().push(at));
    places.retain(|_, places| b.len() < POPULAR_FROM || places.len() <= b.len() / 100 + 1);
    let longest = |in_a: &Range<usize>, in_b: &Range<usize>| {
        let ((mut i, mut j, mut size), mut runs) = ((in_a.start, in_b.start, 0), HashMap::new());
        for at in in_a.clone() {
            let ends = places.get(&a[at]).into_iter().flatten().filter(|end| in_b.contains(end));
            let next = Vec::from_iter(ends.map(|end| (*end, runs.get(&end.wrapping_sub(1)).unwrap_or(&0) + 1)));
            for &(end, run) in &next {
                if run > size {
                    (i, j, size) = (at + 1 - run, end + 1 - run, run);
                }
            }
            runs = HashMap::<usize, usize>::from_iter(next);
        }
        while i > in_a.start && j > in_b.start && a[i - 1] == b[j - 1] {
            (i, j, size) = (i - 1, j - 1, size + 1);
        }
        while i + size < in_a.end && j + size < in_b.end && a[i + size] == b[j + size] {
            size += 1;
        }
        (i, j, size)
    };
    let (mut pending, mut matched) = (vec![(0..a.len(), 0..b.len())], 0);
    while let Some((in_a, in_b)) = pending.pop() {
        if let (i, j, size @ 1..) = longest(&in_a, &in_b) {
            matched += size;
            pending.extend([(in_a.start..i, in_b.start..j), (i + size..in_a.end, j + size..in_b.end)]);
        }
    }
    if a.len() + b.len() == 0 { 1.0 } else { 2.0 * matched as f64 / (a.len() + b.len()) as f64 }
}

/// The most alike, if it is at least `least` alike.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>, least: f64) -> Option<&'a str> {
    let word = Vec::from_iter(word.chars());
    let may_do =
        |other: &Vec<char>| 2.0 * other.len().min(word.len()) as f64 >= least * (other.len() + word.len()) as f64;
    let scored =
        known.into_iter().filter_map(|it| Some((ratio(&Some(Vec::from_iter(it.chars())).filter(may_do)?, &word), it)));
    scored
        .filter(|(score, _)| *score >= least)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, it)| it)
}

/// The figures are from Python 3.11's `SequenceMatcher(None, a, b).ratio()`.
#[test]
fn it_agrees_with_python_on_short_and_long_texts() {
    let long = "run the whole test suite before you call a change done, and say which of its parts you could not run; "
        .repeat(3);
    let pairs: [(String, String, f64); 3] = [
        ("abcd".into(), "bcde".into(), 0.75),
        (long.clone(), long.replace("whole", "full"), 0.476190),
        (format!("always {long}"), long.replace(';', "!"), 0.975767),
    ];
    for (a, b, expected) in pairs {
        let found = ratio(&Vec::from_iter(a.chars()), &Vec::from_iter(b.chars()));
        assert!((found - expected).abs() < 1e-6, "{found}, not {expected}");
    }
}
