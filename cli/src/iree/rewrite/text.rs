//! MLIR as IREE prints it in the generic form: an op to a line, and no name used twice.
//!
//! Nothing is parsed until it is asked for, and what is not replaced is written back as it was. So a
//! module may have ops, types and attributes of any dialect.

use std::{collections::HashMap, fmt, ops::Range};

pub struct Module<'a> {
    pub lines: Vec<&'a str>,
    /// Each op comes before those in its regions.
    pub ops: Vec<Op<'a>>,
    /// The op that has each result or block argument.
    owners: HashMap<&'a str, usize>,
}

pub struct Op<'a> {
    pub name: &'a str,
    /// The name of its results, or nothing.
    pub result: &'a str,
    pub operands: Vec<&'a str>,
    /// Those of its blocks.
    pub arguments: Vec<&'a str>,
    pub parent: Option<usize>,
    /// Its own place in the module's ops, and the places of those inside it.
    pub span: Range<usize>,
    pub lines: Range<usize>,
    /// Its first line has its properties, and its last has its other attributes and its types.
    ends: [&'a str; 2],
}

impl<'a> Module<'a> {
    pub fn new(text: &'a str) -> Self {
        let lines = Vec::from_iter(text.lines());
        let (mut ops, mut owners, mut open) =
            (Vec::<Op>::new(), HashMap::new(), Vec::<usize>::new());
        for (number, &line) in lines.iter().enumerate() {
            let (words, count) = (line.trim_start(), ops.len());
            if let Some(&owner) = open.last().filter(|_| words.starts_with('^')) {
                let names = unquoted(words).flat_map(|(_, it)| it.split([' ', '(', ':']));
                for name in names.filter(|it| it.starts_with('%')) {
                    ops[owner].arguments.push(name);
                    owners.insert(name, owner);
                }
            } else if let Some(closed) = open.pop_if(|_| words.starts_with("})")) {
                let op = &mut ops[closed];
                (op.span.end, op.lines.end, op.ends[1]) = (count, number + 1, line);
            } else if let Some(op) = Op::new(line, open.last().copied(), count, number) {
                owners.insert(op.result, count);
                open.extend(line.ends_with("({").then_some(count));
                ops.push(op);
            }
        }
        Self { lines, ops, owners }
    }

    /// The op that has this result or block argument.
    pub fn owner(&self, name: &str) -> Option<&Op<'a>> {
        self.owners.get(name.split('#').next()?).map(|&index| &self.ops[index])
    }

    /// The op whose only result this is.
    pub fn producer(&self, name: &str) -> Option<&Op<'a>> {
        self.owner(name).filter(|op| op.result == name)
    }

    /// What the region of `op` ends with.
    pub fn yielded(&self, op: &Op) -> Option<&'a str> {
        self.ops[op.span.end - 1].operands.first().copied().filter(|_| op.span.len() > 1)
    }

    /// The number that a scalar constant is, or that fills a tensor.
    pub fn number(&self, name: &str) -> Option<f64> {
        let op = self.producer(name)?;
        match op.name {
            "linalg.fill" => self.number(op.operands[0]),
            "arith.constant" => {
                let text = op.attribute("value = ", ' ')?;
                text.trim_start_matches("dense<").trim_end_matches('>').parse().ok()
            }
            _ => None,
        }
    }
}

impl<'a> Op<'a> {
    fn new(line: &'a str, parent: Option<usize>, place: usize, number: usize) -> Option<Self> {
        let (before, rest) = line.trim_start().split_once('"')?;
        let (name, rest) = rest.split_once('"')?;
        let operands = rest.strip_prefix('(')?.split_once(')')?.0.split_terminator(", ").collect();
        (before.is_empty() || before.starts_with('%')).then(|| Self {
            name,
            result: before.split([' ', ':']).next().unwrap_or_default(),
            operands,
            arguments: Vec::new(),
            parent,
            span: place..place + 1,
            lines: number..number + 1,
            ends: [line; 2],
        })
    }

    /// The text from `start` up to `end`.
    pub fn attribute(&self, start: &str, end: char) -> Option<&'a str> {
        let rest = self.ends.iter().find_map(|line| Some(line.split_once(start)?.1))?;
        Some(rest.split_once(end)?.0)
    }

    /// The numbers of an `array<i64: …>`.
    pub fn array(&self, name: &str) -> Option<Vec<usize>> {
        let list = self.attribute(&format!("{name} = array<i64: "), '>')?;
        list.split(", ").map(|it| it.parse().ok()).collect()
    }

    /// Its last line, cut before its types and before its location.
    fn tail(&self) -> [&'a str; 3] {
        let line = self.ends[1];
        let find = |(start, it): (usize, &str)| Some(start + it.rfind(" : (")?);
        let (before, rest) = line.split_at(unquoted(line).filter_map(find).last().unwrap_or(0));
        let (types, location) = rest.split_at(rest.find(" loc(").unwrap_or(rest.len()));
        [before, types, location]
    }

    /// The types of its operands, and then of its results.
    pub fn types(&self) -> Vec<&'a str> {
        let lists = self.tail()[1].trim_start_matches(" : ").split(" -> ");
        lists.flat_map(|list| list.trim_matches(['(', ')']).split_terminator(", ")).collect()
    }

    /// One of its operands, if that is a scalar or a plain tensor.
    pub fn input(&self, index: usize) -> Option<Value> {
        // The comma of an encoding would shift the other types.
        let types = self.types().into_iter().map(Type::parse).collect::<Option<Vec<_>>>()?;
        Some(Value { name: (*self.operands.get(index)?).into(), ty: types.get(index)?.clone() })
    }

    /// Its `loc(…)`, after a space.
    pub fn location(&self) -> &'a str {
        self.tail()[2]
    }

    /// The file, the line and the column that it comes from.
    pub fn source(&self) -> String {
        let pieces = Vec::from_iter(self.location().split('"'));
        let place = |it: &[&str]| {
            let numbers =
                it[1].split([' ', ')', ',', ']']).next().filter(|it| it.starts_with(':'))?;
            Some(format!("{}{numbers}", it[0]))
        };
        pieces.windows(2).find_map(place).unwrap_or_else(|| self.name.into())
    }

    /// The last line of an op with a region, with one more unit attribute.
    pub fn marked(&self, attribute: &str) -> String {
        let [before, types, location] = self.tail();
        match before.strip_suffix('}') {
            Some(others) => format!("{others}, {attribute}}}{types}{location}"),
            None => format!("{before} {{{attribute}}}{types}{location}"),
        }
    }
}

/// The pieces of a line that lie outside its strings, each with its place. A string never holds a quote.
fn unquoted(line: &str) -> impl Iterator<Item = (usize, &str)> {
    line.split('"').step_by(2).map(move |it| (it.as_ptr().addr() - line.as_ptr().addr(), it))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub name: String,
    pub ty: Type,
}

/// That of a tensor. A scalar has no sizes.
#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    /// A dynamic size is `None`.
    pub shape: Vec<Option<usize>>,
    pub element: String,
}

impl Type {
    pub fn new(shape: impl IntoIterator<Item = Option<usize>>, element: &str) -> Self {
        Self { shape: shape.into_iter().collect(), element: element.into() }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let inner = text.strip_prefix("tensor<").map_or(Some(text), |it| it.strip_suffix('>'))?;
        let (sizes, element) =
            inner.split_at(inner.find(|it: char| it.is_alphabetic() && it != 'x')?);
        let shape = sizes.split_terminator('x').map(|size| size.parse().ok());
        element.chars().all(char::is_alphanumeric).then(|| Self::new(shape, element))
    }

    /// The width of an element.
    pub fn bits(&self) -> usize {
        let digits = self.element.split(char::is_alphabetic).find(|it| !it.is_empty());
        digits.and_then(|it| it.parse().ok()).unwrap_or(64)
    }

    pub fn is_float(&self) -> bool {
        !self.element.starts_with('i')
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |it: &Option<usize>| it.map_or("?x".into(), |it| format!("{it}x"));
        write!(f, "tensor<{}{}>", String::from_iter(self.shape.iter().map(size)), self.element)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_name_is_never_taken_for_ir() {
        let module = Module::new(
            r#""a.b"() ({
^bb0(%x: f32 loc("%y : (":1:1), %z: tensor<2x?xbf16> loc(unknown)):
  %0 = "c.d"(%z) : (tensor<2x?xbf16>) -> tensor<index> loc(callsite("e : ( loc(":3:4 at "f":1:1))
}) {g} : () -> () loc(unknown)"#,
        );
        let [outer, inner] = &module.ops[..] else { panic!("two ops") };
        assert_eq!(outer.arguments, ["%x", "%z"]);
        assert_eq!(outer.marked("h"), "}) {g, h} : () -> () loc(unknown)");
        assert_eq!(inner.input(0).unwrap().ty, Type::new([Some(2), None], "bf16"));
        assert_eq!(inner.source(), "e : ( loc(:3:4");
    }
}
