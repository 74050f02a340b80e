//! Changes MLIR a word or a line at a time, which leaves it valid far more often than a change of
//! bytes does.

use fastrand::Rng;

const NUMBERS: &str = "0 1 2 3 7 16 17 -1 ? 65536 2147483648 4294967296 4611686018427387904 \
    9223372036854775807 -9223372036854775808 18446744073709551615";
const ELEMENTS: &str = "i1 i4 ui4 i8 ui8 i16 i32 i64 ui64 index f16 bf16 f32 f64";

/// `text` with one change, unless it has nothing to change.
pub fn mutate(text: &str, random: &mut Rng) -> Option<String> {
    if random.u8(..5) == 0 {
        return change_a_line(text, random);
    }
    let mut words = words(text);
    let has_meaning = |&i: &usize| words[i].contains(|c: char| c == '?' || c.is_alphanumeric());
    let place = random.choice(Vec::from_iter((0..words.len()).filter(has_meaning)))?;
    let old = words[place];
    let new = if old == "?" || old.parse::<u64>().is_ok() {
        random.choice(Vec::from_iter(NUMBERS.split(' ')))?
    } else if ELEMENTS.split(' ').any(|element| element == old) {
        random.choice(Vec::from_iter(ELEMENTS.split(' ')))?
    } else {
        let is_alike = |word: &&&str| word.chars().next() == old.chars().next();
        random.choice(Vec::from_iter(words.iter().filter(is_alike)))?
    };
    // A size or a type has to change everywhere for the ops to go on agreeing.
    if random.bool() {
        words.iter_mut().filter(|word| **word == old).for_each(|word| *word = new);
    }
    words[place] = new;
    Some(words.concat())
}

fn change_a_line(text: &str, random: &mut Rng) -> Option<String> {
    let mut lines = Vec::from_iter(text.lines());
    let [a, b] = [random.choice(0..lines.len())?, random.usize(..lines.len())];
    match random.u8(..3) {
        0 => lines.swap(a, b),
        1 => lines.insert(a, lines[b]),
        _ => lines[a] = "",
    }
    Some(lines.join("\n"))
}

/// Cuts `text` into names, numbers and single characters. A shape falls apart at each `x`.
pub fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let in_shape = words.last().is_some_and(|last: &&str| {
            first == 'x' && last.starts_with(|c: char| c == '?' || c.is_ascii_digit())
        });
        let is_name = !in_shape && (first.is_ascii_alphabetic() || "%#@^".contains(first));
        let rest = text[first.len_utf8()..].trim_start_matches(|c: char| match is_name {
            true => c.is_ascii_alphanumeric() || "_.".contains(c),
            false => first.is_ascii_digit() && c.is_ascii_digit() || first == ' ' && c == ' ',
        });
        words.push(&text[..text.len() - rest.len()]);
        text = rest;
    }
    words
}
