//! Collects the instructions of one kernel, over as many registers as they ask for.

mod allocate;
mod machine;
mod operand;
mod render;

pub use allocate::OverBudget;
pub use machine::{Machine, Sign};
pub use operand::{Address, Bank, Class, Label, Reg, Stride};

use std::ops::Range;

/// Appends an instruction, written as for `format!`.
macro_rules! emit {
    ($asm:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $asm.instruction(text)
    }};
}

#[derive(Clone)]
enum Line {
    Instruction(String),
    Label(Label),
    Comment(&'static str),
}

/// What a [`Reg`] stands for.
#[derive(Clone)]
enum Value {
    /// A general register that starts as a Rust expression.
    Input {
        name: String,
        expression: String,
    },
    /// The offset of a field in the call.
    Offset(String),
    Temporary(Class),
    /// The registers of a group from `index` on.
    Part {
        group: usize,
        index: usize,
    },
}

/// A kernel under construction.
#[derive(Clone)]
pub struct Asm {
    pub machine: &'static dyn Machine,
    lines: Vec<Line>,
    values: Vec<Value>,
    /// The lines of each loop.
    loops: Vec<Range<usize>>,
    labels: usize,
    constants: Vec<u32>,
    scratch_bytes: usize,
    /// Registers outside the banks that the kernel changes.
    named: Vec<&'static str>,
    /// Vector registers that it changes without naming them.
    lost: Range<usize>,
}

impl Asm {
    pub fn new(machine: &'static dyn Machine) -> Self {
        let (lines, values, loops, constants, named, lost) = Default::default();
        Self { machine, lines, values, loops, labels: 0, constants, scratch_bytes: 0, named, lost }
    }

    pub fn instruction(&mut self, text: String) {
        self.lines.push(Line::Instruction(text));
    }

    pub fn comment(&mut self, text: &'static str) {
        self.lines.push(Line::Comment(text));
    }

    /// How many lines there are so far.
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Spreads the lines from `second` on evenly among those from `first` to `second`. Neither
    /// run may branch, or depend on the other.
    pub fn weave(&mut self, first: usize, second: usize) {
        let (warp, weft) = (second - first, self.len() - second);
        for index in 0..weft {
            self.lines[first + index + index * warp / weft..=second + index].rotate_right(1);
        }
    }

    /// Declares that the kernel changes a register of no bank, under Rust's name for it.
    pub fn changes(&mut self, register: &'static str) {
        self.named.push(register);
    }

    /// Declares that it changes every vector register.
    pub fn changes_all_vectors(&mut self) {
        self.lost = 0..self.machine.registers(Bank::Vector);
    }

    /// A new register, printed as `prefix` and its number.
    pub fn reg(&mut self, class: Class, prefix: &'static str) -> Reg {
        Reg::new(self.add_value(Value::Temporary(class)), prefix)
    }

    /// Makes `part` stand for the registers of `group` from `index` on, wherever it is mentioned.
    pub fn place(&mut self, part: Reg, group: Reg, index: usize) {
        self.values[part.id] = Value::Part { group: group.id, index };
    }

    /// The general register called `name`, which starts as the value of a Rust expression.
    pub fn input(&mut self, name: &str, expression: &str) -> Reg {
        let named =
            |value: &Value| matches!(value, Value::Input { name: known, .. } if known == name);
        let new = || Value::Input { name: name.into(), expression: expression.into() };
        let id = self.values.iter().position(named);
        Reg::new(id.unwrap_or_else(|| self.add_value(new())), "")
    }

    /// The general register that starts as a field of the call.
    pub fn field(&mut self, name: &str) -> Reg {
        self.input(name, &format!("call.{name}"))
    }

    /// The general register that holds the distance to one of a panel's columns.
    pub fn column(&mut self, column: usize) -> Reg {
        self.input(&format!("column{column}"), &format!("call.columns[{column}]"))
    }

    /// An operand that prints as the offset of a field in the call.
    pub fn offset_of(&mut self, field: &str) -> Reg {
        let named = |value: &Value| matches!(value, Value::Offset(known) if known == field);
        let id = self.values.iter().position(named);
        Reg::new(id.unwrap_or_else(|| self.add_value(Value::Offset(field.into()))), "")
    }

    /// The address of constant words, aligned for the vector that they fill.
    pub fn constant(&mut self, words: Vec<u32>) -> Address {
        let known = self.constants.chunks(words.len()).position(|known| known == words);
        let index = known.unwrap_or_else(|| {
            let index = self.constants.len().div_ceil(words.len());
            self.constants.resize(index * words.len(), 0);
            self.constants.extend(&words);
            index
        });
        Address::from(self.input("constants", "&raw const CONSTANTS")) + 4 * index * words.len()
    }

    /// The address of new memory on the stack, aligned to a cache line.
    pub fn scratch(&mut self, bytes: usize) -> Address {
        let at = Address::from(self.input("scratch", "scratch.as_mut_ptr()")) + self.scratch_bytes;
        self.scratch_bytes += bytes.next_multiple_of(64);
        at
    }

    /// Moves a pointer on.
    pub fn add(&mut self, pointer: Reg, stride: Stride) {
        if stride != Stride::Fixed(0) {
            self.machine.add(self, pointer, pointer, stride);
        }
    }

    /// The address `stride` past `at`, which costs a register unless the stride is fixed.
    pub fn past(&mut self, at: Address, stride: Stride) -> Address {
        let Stride::Fixed(bytes) = stride else {
            let base = self.reg(Class::GENERAL, "");
            self.machine.add(self, base, at.base, stride);
            return Address { base, ..at };
        };
        at + bytes
    }

    /// Runs `body` unless `counter` holds less than `amount`, which is taken off it either way.
    pub fn if_at_least(&mut self, counter: Reg, amount: usize, body: impl FnOnce(&mut Self)) {
        let end = self.label();
        self.machine.count_down(self, counter, amount, Sign::Negative, end);
        body(self);
        self.lines.push(Line::Label(end));
    }

    /// Runs `body` once for each `amount` in `counter`, which ends as the remainder less `amount`.
    pub fn repeat(&mut self, counter: Reg, amount: usize, body: impl FnOnce(&mut Self)) {
        self.if_at_least(counter, amount, |asm| asm.repeat_at_least_once(counter, amount, body));
    }

    /// The loop of [`repeat`](Self::repeat), once the first `amount` has been taken off.
    pub fn repeat_at_least_once(
        &mut self,
        counter: Reg,
        amount: usize,
        body: impl FnOnce(&mut Self),
    ) {
        let (top, start) = (self.label(), self.len());
        self.lines.push(Line::Label(top));
        body(self);
        self.machine.count_down(self, counter, amount, Sign::NotNegative, top.backward());
        self.loops.push(start..self.len());
    }

    /// Runs `body` at least once, and until it leaves `pointer` at the call's field `end`.
    pub fn repeat_until(&mut self, pointer: Reg, end: &str, body: impl FnOnce(&mut Self)) {
        let (top, start) = (self.label(), self.len());
        self.lines.push(Line::Label(top));
        body(self);
        let end = self.machine.argument(self, end);
        self.machine.jump_unless_equal(self, [pointer, end], top.backward());
        self.loops.push(start..self.len());
    }

    /// Runs `body` if `value` is not zero.
    pub fn if_set(&mut self, value: Reg, body: impl FnOnce(&mut Self)) {
        let end = self.label();
        self.machine.jump_if_zero(self, value, end);
        body(self);
        self.lines.push(Line::Label(end));
    }

    /// Runs `then` if `value` is not zero, and `otherwise` if it is.
    pub fn if_else(
        &mut self,
        value: Reg,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let (zero, end) = (self.label(), self.label());
        self.machine.jump_if_zero(self, value, zero);
        then(self);
        self.machine.jump(self, end);
        self.lines.push(Line::Label(zero));
        otherwise(self);
        self.lines.push(Line::Label(end));
    }

    /// Gives a new value its id.
    fn add_value(&mut self, value: Value) -> usize {
        self.values.push(value);
        self.values.len() - 1
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label::new(self.labels)
    }
}
