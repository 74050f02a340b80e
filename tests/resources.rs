//! What a matmul takes from its process. This program has its own allocator and global pool.

use rayon::ThreadPoolBuilder;
use tilewright::{Element, Mat, Matmul, PackedRhs, Supported};

/// The allocations on this thread in a first round of matmuls, and in the later ones.
fn allocations<T: Element, O: Element>([m, n, k]: [usize; 3]) -> [u64; 2]
where
    (T, T, O): Supported,
{
    let (a, b) = (Mat::<T>::zeros(m, k).unwrap(), Mat::<T>::zeros(n, k).unwrap());
    let (b, mut c) = (b.view().transposed(), Mat::<O>::zeros(m, n).unwrap());
    let packed = PackedRhs::new(b).unwrap();
    let matmuls = [Matmul::new(a.view(), b), Matmul::new(a.view(), &packed).relu()];
    [1, 3].map(|rounds| {
        let all = matmuls.iter().cycle().take(rounds * matmuls.len());
        let counted = || all.for_each(|matmul| matmul.run(c.view_mut()).unwrap());
        allocation_counter::measure(counted).count_total
    })
}

#[test]
fn only_the_first_call_allocates() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let [first, later] = allocations::<f32, f32>([150, 170, 190]);
        assert!(first > 0, "the workspace was not counted");
        assert_eq!(later, 0);
        assert_eq!(allocations::<i8, i32>([150, 170, 190])[1], 0);
        assert_eq!(allocations::<f32, f32>([5, 6, 7]), [0, 0]);
    });
}

#[test]
fn neither_a_small_matmul_nor_one_on_one_thread_starts_the_global_pool() {
    assert_eq!(allocations::<f32, f32>([64; 3])[1], 0);
    let (a, mut c) = (Mat::<f32>::zeros(300, 300).unwrap(), Mat::zeros(300, 300).unwrap());
    let large = Matmul::new(&a, &a).threads(1);
    large.run(&mut c).unwrap();
    large.plan(&mut c).unwrap().run(&a, &a, &mut c).unwrap();
    // This fails if the pool has been started.
    ThreadPoolBuilder::new().build_global().unwrap();
}
