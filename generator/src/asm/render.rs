//! Prints a finished kernel as a Rust function.

use super::{Asm, Bank, Line, OverBudget, Reg, Value};
use std::collections::BTreeSet;

impl Asm {
    /// The source of a function called `name`, with `doc` as its comment.
    pub fn render(mut self, name: &str, doc: &str) -> Result<String, OverBudget> {
        let also_changed = self.machine.leave(&mut self);
        let numbers = self.allocate(name)?;
        let mut source =
            format!("/// {doc}\n#[inline(never)]\npub unsafe fn {name}(call: &Call) {{\n");
        source += &self.declarations();
        source += "    // SAFETY: the caller vouches for the CPU and for the operands.\n";
        source += "    unsafe {\n        asm!(\n";
        let text = self.lines.iter().map(|line| match line {
            Line::Instruction(text) => format!("\"    {}\",", self.substitute(text, &numbers)),
            Line::Label(label) => format!("\"{}:\",", label.number),
            Line::Comment(text) => format!("// {text}"),
        });
        for line in text.chain(self.operands(&numbers, also_changed)) {
            source += &format!("            {line}\n");
        }
        Ok(source + "            options(nostack),\n        );\n    }\n}\n")
    }

    fn declarations(&self) -> String {
        let mut source = String::new();
        if !self.constants.is_empty() {
            let len = self.constants.len();
            source += &format!("    static CONSTANTS: Aligned<[u32; {len}]> = Aligned([\n");
            for words in self.constants.chunks(8) {
                let words: Vec<_> = words.iter().map(|word| format!("{word:#010x},")).collect();
                source += &format!("        {}\n", words.join(" "));
            }
            source += "    ]);\n";
        }
        if self.scratch_bytes > 0 {
            let bytes = self.scratch_bytes;
            source += &format!(
                "    let mut scratch = MaybeUninit::<Aligned<[u8; {bytes}]>>::uninit();\n"
            );
        }
        source
    }

    /// An instruction as a template for `asm!`, in which Rust chooses the general registers.
    fn substitute(&self, text: &str, numbers: &[Option<usize>]) -> String {
        let pieces = text.split(Reg::MARK).enumerate();
        let pieces = pieces.map(|(index, piece)| match piece.parse::<usize>() {
            Ok(id) if index % 2 == 1 => match (&self.values[id], numbers[id].unwrap_or_default()) {
                (Value::Input { name, .. }, _) => format!("{{{name}}}"),
                (Value::Offset(field), _) => format!("{{{}}}", field.to_uppercase()),
                (Value::Temporary(class), number) if class.bank == Bank::General => {
                    format!("{{t{number}}}")
                }
                (_, number) => number.to_string(),
            },
            _ => piece.replace('{', "{{").replace('}', "}}"),
        });
        pieces.collect()
    }

    /// The lines that declare inputs, temporaries and clobbers.
    fn operands(
        &self,
        numbers: &[Option<usize>],
        also_changed: impl Iterator<Item = usize>,
    ) -> Vec<String> {
        let mut lines = Vec::new();
        let mut changed: BTreeSet<_> = also_changed.map(|number| (Bank::Vector, number)).collect();
        for (value, number) in self.values.iter().zip(numbers) {
            match (value, *number) {
                (Value::Input { name, expression }, Some(_)) => {
                    lines.push(format!("{name} = inout(reg) {expression} => _,"));
                }
                (Value::Offset(field), Some(_)) => {
                    lines.push(format!(
                        "{} = const offset_of!(Call, {field}),",
                        field.to_uppercase()
                    ));
                }
                (Value::Temporary(class), Some(first)) => {
                    changed.extend((first..first + class.group).map(|number| (class.bank, number)));
                }
                (Value::Part { .. }, _) | (_, None) => {}
            }
        }
        let changed: Vec<_> = changed
            .into_iter()
            .map(|(bank, number)| match bank {
                Bank::General => format!("t{number} = out(reg) _,"),
                _ => format!("out(\"{}\") _,", self.machine.clobber(bank, number)),
            })
            .chain(self.named.iter().map(|name| format!("out(\"{name}\") _,")))
            .collect();
        lines.extend(changed.chunks(4).map(|line| line.join(" ")));
        lines
    }
}
