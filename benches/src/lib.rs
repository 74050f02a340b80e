//! Workloads for every kernel that a CPU runs, called through the C ABI as IREE calls them, and a
//! way to time them that holds up on a shared machine.

mod buffer;
mod convolution;
mod mmt4d;
mod pack;
mod peak;
mod timing;

pub use timing::{Timer, best_times};

use std::time::Duration;
use tilewright_ukernels::Cpu;

/// A piece of work that has been set up and checked.
pub struct Workload {
    /// Operations or bytes in one run.
    pub amount: f64,
    /// Does the work once.
    pub run: Box<dyn FnMut()>,
}

/// What a case's rate is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yardstick {
    /// f32 multiply-adds on registers alone. The amount is operations, two to a multiply-add.
    Peak,
    /// A copy of this many bytes. The amount is bytes.
    Memcpy(usize),
}

impl Yardstick {
    /// The work to compare with.
    pub fn workload(self, cpu: Cpu) -> Workload {
        match self {
            Self::Peak => peak::workload(cpu),
            Self::Memcpy(bytes) => pack::memcpy(bytes),
        }
    }
}

/// A named workload that has not been set up yet.
pub struct Case {
    /// The kernel, and how it is called.
    pub name: String,
    /// What to compare it with.
    pub yardstick: Yardstick,
    /// Sets it up, runs it once, and checks the result against the oracle.
    pub prepare: Box<dyn Fn() -> Result<Workload, String>>,
}

/// The cases of every kernel that `cpu` runs.
pub fn cases(cpu: Cpu) -> Vec<Case> {
    mmt4d::cases(cpu).chain(pack::cases(cpu)).chain([convolution::case(cpu)]).collect()
}

/// What one case achieved.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// Operations or bytes a second.
    pub per_second: f64,
    /// That, over the rate of its yardstick in the same run.
    pub share: f64,
}

/// Times all of `cases` in turns, for about `budget`. Each has its own yardstick right after it,
/// so that both get as many chances, at the same moments.
pub fn measure(cpu: Cpu, cases: &[Case], budget: Duration) -> Result<Vec<Rate>, String> {
    let mut workloads = Vec::new();
    for case in cases {
        workloads.push((case.prepare)().map_err(|why| format!("{}: {why}", case.name))?);
        workloads.push(case.yardstick.workload(cpu));
    }
    let times = best_times(workloads.iter_mut().map(|work| Timer::new(&mut *work.run)), budget);
    let rates: Vec<_> =
        workloads.iter().zip(times).map(|(work, time)| work.amount / time).collect();
    let rate =
        |&[per_second, yardstick]: &[f64; 2]| Rate { per_second, share: per_second / yardstick };
    Ok(rates.as_chunks().0.iter().map(rate).collect())
}

/// IREE's `cpu_data` for `cpu`.
fn cpu_data(cpu: Cpu) -> [u64; tilewright_ffi::CPU_DATA_WORDS] {
    std::array::from_fn(|word| if word == 0 { cpu.features().cpu_data() } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_set_up_and_give_the_right_result() {
        let small =
            |case: &Case| case.name.ends_with("x256x32") || case.name.starts_with("unpack_s8");
        let cases: Vec<_> = cases(Cpu::detect()).into_iter().filter(small).collect();
        assert!(cases.len() >= 4);
        for case in cases {
            assert_eq!((case.prepare)().err(), None, "{}", case.name);
        }
    }
}
