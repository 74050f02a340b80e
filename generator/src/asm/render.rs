//! Prints a finished kernel as a Rust function.

use super::{Asm, Bank, Line, OverBudget, Reg, Value};
use std::collections::BTreeSet;

impl Asm {
    /// The source of a function called `name`, with `doc` as its comment.
    pub fn render(mut self, name: &str, doc: &str) -> Result<String, OverBudget> {
        let also_changed = self.machine.leave(&mut self).chain(self.lost.clone());
        let numbers = self.allocate(name)?;
        let names = self.names(&numbers);
        let mut source =
            format!("/// {doc}\n#[inline(never)]\npub unsafe fn {name}(call: &Call) {{\n");
        source += &self.declarations();
        source += "    // SAFETY: the caller vouches for the CPU and for the operands.\n";
        source += "    unsafe {\n        asm!(\n";
        // One string compiles and lints several times faster than one for each line.
        let text = self.lines.iter().map(|line| match line {
            Line::Instruction(text) => format!("    {}", template(text, &names)),
            Line::Label(label) => format!("{}:", label.number),
            Line::Comment(text) => format!("// {text}"),
        });
        let text = ["\"".into()].into_iter().chain(text).chain(["\",".into()]);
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

    /// What stands for each value in a template of `asm!`. Rust chooses the general registers.
    fn names(&self, numbers: &[Option<usize>]) -> Vec<String> {
        let name = |(value, number): (&Value, &Option<usize>)| match (value, number.unwrap_or(0)) {
            (Value::Input { name, .. }, _) => format!("{{{name}}}"),
            (Value::Offset(field), _) => format!("{{{}}}", field.to_uppercase()),
            (Value::Temporary(class), number) if class.bank == Bank::General => {
                format!("{{t{number}}}")
            }
            (_, number) => number.to_string(),
        };
        self.values.iter().zip(numbers).map(name).collect()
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
            .filter(|(bank, _)| *bank != Bank::Tile)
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

/// An instruction as a template of `asm!`.
fn template(instruction: &str, names: &[String]) -> String {
    let mut template = String::with_capacity(2 * instruction.len());
    for letter in instruction.chars() {
        match (Reg::id_of(letter), letter) {
            (Some(id), _) => template += &names[id],
            (None, '{' | '}') => template.extend([letter; 2]),
            (None, _) => template.push(letter),
        }
    }
    template
}
