//! Reading tokens on demand. MLIR has no one set of them: `2x3xf32` is five in a type.

use std::ops::Range;

use crate::error::{Error, Result, Span, error};

/// The deepest nesting of regions, types, attributes or parentheses.
const MAX_DEPTH: usize = 64;

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    /// The start of the next token.
    position: usize,
    /// The end of the last token.
    end: usize,
    pub(super) depth: usize,
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$.".contains(c)
}

/// The value of a number such as `0x1F` or `-0x10`.
pub(super) fn hexadecimal(text: &str) -> Option<i128> {
    let (sign, digits) = text.split_once("0x")?;
    i128::from_str_radix(&[sign, digits].concat(), 16).ok()
}

impl<'a> Cursor<'a> {
    /// Reads `text[range]`. Spans count from the start of `text`.
    pub fn new(text: &'a str, range: Range<usize>) -> Self {
        let mut cursor = Self { text: &text[..range.end], position: range.start, end: 0, depth: 0 };
        cursor.advance(0);
        cursor
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// A cursor on a part of the text that this one has passed.
    pub fn over(&self, range: Range<usize>) -> Self {
        Self { depth: self.depth, ..Self::new(self.text, range) }
    }

    /// Whether blanks or comments came before the next token.
    pub fn follows_a_gap(&self) -> bool {
        self.position > self.end
    }

    pub fn span_from(&self, start: usize) -> Span {
        Span { start, end: self.end.max(start) }
    }

    /// Takes a token of `length` bytes, and skips the blanks and comments after it.
    pub fn advance(&mut self, length: usize) -> &'a str {
        let (token, mut rest) = self.rest().split_at(length);
        self.end = self.position + length;
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
            if !rest.starts_with("//") {
                break;
            }
            rest = rest.trim_start_matches(|c| !matches!(c, '\n' | '\r'));
        }
        self.position = self.text.len() - rest.len();
        token
    }

    fn run(&self, from: usize, belongs: impl Fn(char) -> bool) -> usize {
        self.rest().len() - self.rest()[from..].trim_start_matches(belongs).len()
    }

    pub fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.run(0, belongs))
    }

    /// Whether the next token is `token`: a whole keyword, or punctuation.
    pub fn at(&self, token: &str) -> bool {
        self.rest().strip_prefix(token).is_some_and(|after| {
            !(token.ends_with(is_word_character) && after.starts_with(is_word_character))
        })
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// An error at the next token.
    pub fn expected(&self, what: &str) -> Error {
        let Some(first) = self.rest().chars().next() else {
            let message = format!("expected {what}, found the end of the input");
            return Error::new(message).at(self.span_from(self.end));
        };
        let length = self.run(0, is_word_character).clamp(first.len_utf8(), 40);
        let found = self.rest()[..length].escape_debug();
        let span = Span { start: self.position, end: self.position + length };
        error!("expected {what}, found `{found}`").at(span)
    }

    /// An error at what has been read since `start`.
    pub fn error_from(&self, start: usize, message: impl std::fmt::Display) -> Error {
        Error::new(message).at(self.span_from(start))
    }

    /// Goes `levels` deeper, if that is within the limit.
    pub fn descend(&mut self, levels: usize) -> Result<()> {
        self.depth += levels;
        if self.depth > MAX_DEPTH {
            let message = format!("nested more than {MAX_DEPTH} levels deep");
            return Err(self.error_from(self.position, message));
        }
        Ok(())
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        if !self.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.expected(what));
        }
        Ok(self.take_while(is_word_character))
    }

    /// A name such as `%0` or `#map`, with its sigil.
    pub fn name(&mut self, sigil: char, what: &str) -> Result<&'a str> {
        let belongs = |c| is_word_character(c) || c == '-';
        if !self.rest().strip_prefix(sigil).is_some_and(|after| after.starts_with(belongs)) {
            return Err(self.expected(what));
        }
        Ok(self.advance(self.run(1, belongs)))
    }

    /// The text of a decimal or hexadecimal number, with its sign.
    pub fn number(&mut self) -> Result<&'a str> {
        let sign = usize::from(self.at("-"));
        let digits = |from| self.run(from, |c| c.is_ascii_digit());
        let mut end = digits(sign);
        if end == sign {
            return Err(self.expected("a number"));
        }
        if self.rest()[sign..].starts_with("0x") {
            end = self.run(sign + 2, |c| c.is_ascii_hexdigit());
        } else if self.rest()[end..].starts_with('.') {
            end = digits(end + 1);
            if let Some(exponent) = self.rest()[end..].strip_prefix(['e', 'E']) {
                end = digits(end + 1 + usize::from(exponent.starts_with(['+', '-'])));
            }
        }
        Ok(self.advance(end))
    }

    /// A decimal integer that is not negative.
    pub fn size(&mut self) -> Result<usize> {
        let start = self.position;
        match self.take_while(|c| c.is_ascii_digit()) {
            "" => Err(self.expected("an integer that is not negative")),
            digits => match digits.parse::<isize>() {
                Ok(size) => Ok(size.unsigned_abs()),
                Err(_) => Err(self.error_from(start, "this integer is too large")),
            },
        }
    }

    pub fn integer(&mut self) -> Result<i64> {
        let start = self.position;
        let text = self.number()?;
        let value = hexadecimal(text).or(text.parse().ok()).and_then(|it| it.try_into().ok());
        value.ok_or_else(|| self.error_from(start, "expected an integer of 64 bits"))
    }

    pub fn string(&mut self) -> Result<String> {
        let Some(mut rest) = self.rest().as_bytes().strip_prefix(b"\"") else {
            return Err(self.expected("a string"));
        };
        let quote = Span { start: self.position, end: self.position + 1 };
        let invalid = |why: &str| error!("this string {why}").at(quote);
        let hex = |digit: &u8| char::from(*digit).to_digit(16);
        let mut bytes = Vec::new();
        loop {
            let (byte, length) = match rest {
                [b'"', ..] => break,
                [] | [b'\n', ..] => return Err(invalid("has no closing quote")),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (*byte, 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', high, low, ..] => match hex(high).zip(hex(low)) {
                    Some((high, low)) => ((high * 16 + low) as u8, 3),
                    None => return Err(invalid("has an unknown escape")),
                },
                [byte, ..] => (*byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        self.advance(self.rest().len() - rest.len() + 1);
        String::from_utf8(bytes).map_err(|_| invalid("is not UTF-8"))
    }

    /// A word, or any name in quotes.
    pub fn key(&mut self) -> Result<String> {
        if self.at("\"") { self.string() } else { self.word("a name").map(Into::into) }
    }

    /// `@name` or `@"any name"`.
    pub fn symbol(&mut self) -> Result<String> {
        if self.eat("@\"") {
            self.position = self.end - 1;
            return self.string();
        }
        Ok(self.name('@', "a symbol such as `@main`")?[1..].to_owned())
    }
}
