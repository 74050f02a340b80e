//! Sees a contraction as a batch of matmuls with strides.

use super::emit::{Builder, Size};
use super::linalg::{Access, Contraction};

/// The loops that make up each size of a matmul, the outermost first. Those that run once are in none.
#[derive(Default)]
pub struct Axes {
    pub batch: Vec<usize>,
    pub m: Vec<usize>,
    pub n: Vec<usize>,
    pub k: Vec<usize>,
}

impl Axes {
    /// Those for these factors, if each size is one stride in each tensor.
    pub fn of(contraction: &Contraction, [lhs, rhs]: [&Access; 2]) -> Option<Self> {
        let (out, mut axes) = (&contraction.result, Self::default());
        let loops = |it: &Access| {
            it.long().map(|dimension| it.plain(dimension)).collect::<Option<Vec<_>>>()
        };
        let [in_lhs, in_rhs, in_out] = [loops(lhs)?, loops(rhs)?, loops(out)?];
        let summed = in_lhs.iter().filter(|it| !in_out.contains(it));
        for &it in in_out.iter().chain(summed).filter(|&&it| contraction.count(it) != Some(1)) {
            match [&in_lhs, &in_rhs, &in_out].map(|loops| loops.contains(&it)) {
                [true, true, true] => axes.batch.push(it),
                [true, false, true] => axes.m.push(it),
                [false, true, true] => axes.n.push(it),
                [true, true, false] => axes.k.push(it),
                _ => return None,
            }
        }
        let is_whole = axes.all().concat().len()
            == contraction.loops().filter(|&it| contraction.count(it) != Some(1)).count();
        let suits = |(loops, groups): (&Vec<usize>, [&[usize]; 3])| {
            let is_run = |group: &[usize]| {
                group.is_empty() || loops.windows(group.len()).any(|it| it == group)
            };
            groups.concat().len() == loops.len() && groups.into_iter().all(is_run)
        };
        let is_regular = [&in_lhs, &in_rhs, &in_out].into_iter().zip(axes.operands()).all(suits);
        (is_whole && is_regular).then_some(axes)
    }

    pub fn all(&self) -> [&[usize]; 4] {
        [&self.batch, &self.m, &self.n, &self.k]
    }

    /// The batch, the rows and the columns of the LHS, the RHS and the result.
    pub fn operands(&self) -> [[&[usize]; 3]; 3] {
        let [batch, m, n, k] = self.all();
        [[batch, m, k], [batch, k, n], [batch, m, n]]
    }
}

/// The stride of each group of loops in a dense tensor.
pub fn strides(builder: &mut Builder, access: &Access, groups: [&[usize]; 3]) -> [Size; 3] {
    let sizes = builder.sizes(&access.value);
    groups.map(|group| match group.last().and_then(|&it| access.dimension(it)) {
        Some(dimension) => builder.product(&sizes[dimension + 1..]),
        None => builder.index(0),
    })
}
