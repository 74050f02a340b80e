//! Criterion's view of every kernel that this CPU runs.

use criterion::{Criterion, Throughput};
use std::time::Duration;
use tilewright_benches::{Workload, Yardstick, cases};
use tilewright_ukernels::Cpu;

fn main() {
    let time = Duration::from_millis(500);
    let criterion =
        Criterion::default().warm_up_time(time / 5).measurement_time(time).sample_size(10);
    let mut criterion = criterion.configure_from_args();
    let mut group = criterion.benchmark_group("kernels");
    for case in cases(Cpu::detect()) {
        let Workload { amount, mut run } = (case.prepare)().expect("a correct result");
        group.throughput(match case.yardstick {
            Yardstick::Peak => Throughput::Elements(amount as u64),
            Yardstick::Memcpy(_) => Throughput::Bytes(amount as u64),
        });
        group.bench_function(case.name, |bencher| bencher.iter(&mut run));
    }
    group.finish();
    criterion.final_summary();
}
