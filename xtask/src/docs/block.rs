//! The blocks of code in a page.

/// A block between fences.
#[derive(Debug, PartialEq, Eq)]
pub struct Block<'a> {
    /// What stands between the last block and this one.
    pub prose: &'a str,
    /// What follows the opening fence, such as `sh` or `rust,ignore`.
    pub language: &'a str,
    pub code: &'a str,
}

impl<'a> Block<'a> {
    pub fn all(page: &'a str) -> Vec<Self> {
        let parts = Vec::from_iter(page.split("```"));
        let block = |&[prose, fenced]: &[&'a str; 2]| {
            let (language, code) = fenced.split_once('\n').unwrap_or((fenced, ""));
            Self { prose: prose.trim(), language, code }
        };
        parts.as_chunks().0.iter().map(block).collect()
    }

    /// The file that the reader is to save it as, if the prose ends as in "Save this as `a.c`:".
    pub fn file(&self) -> Option<&'a str> {
        let (before, name) = self.prose.strip_suffix("`:")?.rsplit_once('`')?;
        before.trim_end().ends_with(" as").then_some(name)
    }

    /// Whether its lines are all in `text`, however they are indented.
    pub fn is_excerpt_of(&self, text: &str) -> bool {
        self.code.lines().all(|line| text.contains(line.trim()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_a_file_only_if_the_prose_says_so() {
        let blocks =
            Block::all("Save this as\n`a.c`:\n\n```c\nint a;\n```\n\nIn `b.c`:\n```c\nb\n```");
        assert_eq!(Vec::from_iter(blocks.iter().map(Block::file)), [Some("a.c"), None]);
        assert_eq!((blocks[0].language, blocks[0].code), ("c", "int a;\n"));
    }

    #[test]
    fn an_excerpt_may_leave_lines_out_but_not_change_them() {
        let block = &Block::all("```c\nf(1);\n  g(2);\n```")[0];
        assert!(block.is_excerpt_of("  f(1);\n  h();\n  g(2);"));
        assert!(!block.is_excerpt_of("f(1);\ng(3);"));
    }
}
