//! Gives each register of a kernel its number, by linear scan. Nothing is ever spilled.

use super::{Asm, Bank, Line, Reg, Value};
use std::fmt;
use std::ops::RangeInclusive;

/// A kernel needs more registers than its architecture has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OverBudget {
    kernel: String,
    bank: Bank,
}

impl fmt::Display for OverBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} needs more {:?} registers than there are", self.kernel, self.bank)
    }
}

impl std::error::Error for OverBudget {}

impl Asm {
    /// The number of each temporary. Inputs that are used get 0, and unused values nothing.
    pub(super) fn allocate(&self, kernel: &str) -> Result<Vec<Option<usize>>, OverBudget> {
        let lives = self.lives();
        let mut numbers: Vec<_> = lives.iter().map(|life| life.as_ref().map(|_| 0)).collect();
        let (mut inputs, mut temporaries) = (0, Vec::new());
        for (id, (value, life)) in self.values.iter().zip(lives).enumerate() {
            match (value, life) {
                (Value::Input { .. }, Some(_)) => inputs += 1,
                (Value::Temporary(class), Some(life)) => temporaries.push((id, *class, life)),
                (Value::Part { .. } | Value::Offset(_), _) | (_, None) => {}
            }
        }
        temporaries.sort_by_key(|(.., life)| *life.start());

        // Registers that some instruction cannot do without are the last to go to the others.
        let scarce = [Bank::General, Bank::Float, Bank::Vector, Bank::Tile].map(|bank| {
            let in_bank = temporaries.iter().filter(|(_, class, _)| class.bank == bank);
            in_bank.filter_map(|(_, class, _)| class.below).min().unwrap_or(0)
        });
        // The line from which each register is free.
        let mut free_from = [[0; 32]; 4];
        for (id, class, life) in &temporaries {
            let count = self.machine.registers(class.bank)
                - if class.bank == Bank::General { inputs } else { 0 };
            let first = if class.below.is_some() { 0 } else { scarce[class.bank as usize] };
            let free_from = &mut free_from[class.bank as usize];
            let number = (first..class.below.unwrap_or(count))
                .chain(0..first)
                .filter(|number| number % class.group == 0)
                .find(|&number| {
                    free_from[number..][..class.group].iter().all(|line| line <= life.start())
                })
                .ok_or_else(|| OverBudget { kernel: kernel.into(), bank: class.bank })?;
            let in_place = class.bank != Bank::Vector || self.machine.writes_in_place();
            let written_only = life.start() == life.end();
            free_from[number..][..class.group]
                .fill(life.end() + usize::from(!in_place || written_only));
            numbers[*id] = Some(number);
        }
        for (id, value) in self.values.iter().enumerate() {
            if let Value::Part { group, index } = *value {
                numbers[id] = numbers[group].map(|first| first + index);
            }
        }
        Ok(numbers)
    }

    /// The lines from each value's first mention to its last. One that a loop uses but does not
    /// make lives to the end of that loop.
    fn lives(&self) -> Vec<Option<RangeInclusive<usize>>> {
        let mut lives: Vec<Option<RangeInclusive<usize>>> = vec![None; self.values.len()];
        for (index, line) in self.lines.iter().enumerate() {
            let Line::Instruction(text) = line else { continue };
            for id in text.chars().filter_map(Reg::id_of) {
                let id = if let Value::Part { group, .. } = self.values[id] { group } else { id };
                let start = lives[id].as_ref().map_or(index, |life| *life.start());
                let entered =
                    self.loops.iter().filter(|body| body.contains(&index) && start < body.start);
                lives[id] = Some(start..=entered.map(|body| body.end).max().unwrap_or(index));
            }
        }
        lives
    }
}
