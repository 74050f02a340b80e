//! The loops of a sum of products.

use super::{ElementType, Role, Subscript};

/// `out += lhs * rhs` over a nest of loops. Those that `out` lacks are summed over, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Contraction {
    /// The loop that runs along each dimension of the LHS, the RHS and the result.
    pub loops: [Vec<usize>; 3],
    /// Whether each input, if signless, is widened as unsigned.
    pub unsigned: [bool; 2],
    /// Whether a 16-bit sum is rounded after every product, or kept in f32 until the end.
    pub round_each_step: bool,
}

impl Contraction {
    pub fn new(loops: [Vec<usize>; 3]) -> Self {
        Self { loops, unsigned: [false; 2], round_each_step: false }
    }

    /// The contraction of three maps that have distinct loops as results, and use all `count`.
    pub fn of_maps(maps: &[Vec<Subscript>], count: usize) -> Option<Self> {
        let loops = |map: &Vec<Subscript>| {
            let first =
                |i: usize| map[i].as_loop().filter(|&it| it < count && !map[..i].contains(&map[i]));
            (0..map.len()).map(first).collect::<Option<_>>()
        };
        let [lhs, rhs, out] = maps else { return None };
        let sum = Self::new([loops(lhs)?, loops(rhs)?, loops(out)?]);
        (0..count).all(|i| sum.loops.iter().any(|loops| loops.contains(&i))).then_some(sum)
    }

    pub fn subscripts(&self) -> [Vec<Subscript>; 3] {
        self.loops.each_ref().map(|loops| loops.iter().copied().map(Subscript::Loop).collect())
    }

    pub fn loop_count(&self) -> usize {
        self.loops.iter().flatten().max().map_or(0, |last| last + 1)
    }

    /// The role of each loop, unless one runs along only one operand.
    pub fn roles(&self) -> Option<Vec<Role>> {
        let role = |index| match self.loops.each_ref().map(|loops| loops.contains(&index)) {
            [true, true, true] => Some(Role::Batch),
            [true, false, true] => Some(Role::M),
            [false, true, true] => Some(Role::N),
            [true, true, false] => Some(Role::K),
            _ => None,
        };
        (0..self.loop_count()).map(role).collect()
    }

    /// The role of each dimension of each operand, if an encoding can describe this contraction:
    /// no two loops share a role, and it has a K, and an M or an N.
    pub fn encodable(&self) -> Option<[Vec<Role>; 3]> {
        let roles = self.roles()?;
        let has = |role| roles.contains(&role);
        let are_distinct = (0..roles.len()).all(|i| !roles[..i].contains(&roles[i]));
        (are_distinct && has(Role::K) && (has(Role::M) || has(Role::N)))
            .then(|| self.loops.each_ref().map(|loops| loops.iter().map(|&i| roles[i]).collect()))
    }

    /// The types of the operands, when each input that is widened as unsigned counts as such.
    pub fn element_types(&self, mut elements: [ElementType; 3]) -> [ElementType; 3] {
        for (element, _) in elements.iter_mut().zip(self.unsigned).filter(|(_, is)| *is) {
            *element = element.to_unsigned();
        }
        elements
    }
}
