//! C as text: identifiers, indentation, templates and the helpers that some code calls.

use std::collections::{HashMap, HashSet};

use super::Lines;

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// A C identifier that looks like `name`, and that starts as none of C's or the library's do.
pub fn identifier(name: &str) -> String {
    let name = name.replace(|c| !is_word(c), "_");
    let first_word = name.split('_').next().unwrap_or_default().to_ascii_lowercase();
    let is_free = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && !["tw", "iree"].contains(&first_word.as_str());
    if is_free { name } else { format!("fn_{name}") }
}

/// Joins lines, each indented by `depth` and by the brackets that are open before it.
pub fn indented(lines: &[String], mut depth: usize) -> String {
    let indent = |line: &String| {
        depth -= usize::from(line.starts_with('}'));
        let margin = if line.is_empty() { 0 } else { 2 * depth };
        depth += usize::from(line.ends_with('{'));
        format!("{:margin$}{line}", "")
    };
    lines.iter().map(indent).collect::<Lines>().join("\n").trim_end().to_owned()
}

/// Puts each value in place of its `${key}`. A line that is left empty by that is dropped.
pub fn fill(template: &str, values: &HashMap<&str, String>) -> String {
    let mut text = String::new();
    for line in template.lines() {
        let start = text.len();
        let mut parts = line.split("${");
        text.extend(parts.next());
        for (key, rest) in parts.filter_map(|part| part.split_once('}')) {
            text.extend([&values[key], rest]);
        }
        if text.len() > start || line.is_empty() && !text.ends_with("\n\n") {
            text.push('\n');
        }
    }
    text
}

/// The helpers that `code` needs, and then the `#include`s that both need.
pub fn with_helpers(code: &str) -> (String, String) {
    let words = |text| str::split(text, |c| !is_word(c));
    let mut mentioned: HashSet<&str> = words(code).chain(["check_buffer"]).collect();
    let mut helpers = Vec::new();
    for helper in include_str!("helpers.c").trim_end().rsplit("\n\n") {
        let signature = helper.lines().find(|line| line.starts_with("static "));
        let name = signature.and_then(|line| words(line.split('(').next()?).next_back());
        if name.is_some_and(|name| mentioned.contains(name)) {
            mentioned.extend(words(helper));
            helpers.insert(0, helper);
        }
    }
    // A target without a C library can still have integer programs and plain matmuls.
    let has_floats = mentioned.contains("float") || mentioned.contains("double");
    (helpers.join("\n\n"), if has_floats { "#include <math.h>".into() } else { String::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_an_identifier_that_is_not_taken() {
        let names = ["main", "a.b */ é", "", "2d", "_Bool", "tw_matmul", "twice"];
        let expected = ["main", "a_b_____", "fn_", "fn_2d", "fn__Bool", "fn_tw_matmul", "twice"];
        assert_eq!(names.map(identifier), expected);
    }

    #[test]
    fn a_value_is_not_read_as_a_template() {
        let values = HashMap::from([("a", "${b}".to_owned()), ("b", String::new())]);
        assert_eq!(fill("${a};\n\n${b}\n\nend\n", &values), "${b};\n\nend\n");
    }
}
