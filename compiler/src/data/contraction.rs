//! Sums of products in plain loops: the definition of every matmul's result.

use super::{ElementType, Role, Scalar, Tensor, walk};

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

    /// The sizes of the result, where each is that of an input.
    pub fn result_shape<T: Copy>(&self, inputs: [&[T]; 2]) -> Vec<T> {
        let sizes = || (0..2).flat_map(|i| self.loops[i].iter().zip(inputs[i]));
        let size = |index| sizes().find(|(other, _)| *other == index).map(|(_, &size)| size);
        self.loops[2].iter().filter_map(size).collect()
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

    /// Adds the products to `out`. Dimensions that share a loop must have the same size.
    pub fn accumulate(&self, inputs: [&Tensor; 2], out: &mut Tensor) {
        let element = out.element();
        let float = |value: f64| Scalar::from_f64(element, value);
        let single = |scalar: Scalar| scalar.to_f64() as f32;
        match element {
            ElementType::F64 => self.sum(inputs, out, Scalar::to_f64, f64::mul_add, float),
            ElementType::F16 | ElementType::BF16 if self.round_each_step => {
                let step = |a: f32, b, sum| single(float(a.mul_add(b, sum).into()));
                self.sum(inputs, out, single, step, |sum| float(sum.into()));
            }
            _ if element.is_float() => {
                self.sum(inputs, out, single, f32::mul_add, |sum| float(sum.into()));
            }
            // linalg multiplies booleans with `and` and adds them with `or`.
            ElementType::I1 => {
                let step = |a, b, sum| a & b | sum;
                self.sum(inputs, out, Scalar::bits, step, |sum| Scalar::from_bits(element, sum));
            }
            _ => {
                let step = |a: u64, b, sum| a.wrapping_mul(b).wrapping_add(sum);
                self.sum(inputs, out, Scalar::bits, step, |sum| Scalar::from_bits(element, sum));
            }
        }
    }

    fn sum<T: Copy>(
        &self,
        inputs: [&Tensor; 2],
        out: &mut Tensor,
        read: impl Fn(Scalar) -> T,
        multiply_add: impl Fn(T, T, T) -> T,
        write: impl Fn(T) -> Scalar,
    ) {
        let (mut sizes, mut strides) =
            (vec![0; self.loop_count()], vec![[0; 3]; self.loop_count()]);
        for (operand, tensor) in [inputs[0], inputs[1], out].into_iter().enumerate() {
            for ((&index, &size), stride) in
                self.loops[operand].iter().zip(tensor.shape()).zip(tensor.strides())
            {
                sizes[index] = size;
                strides[index][operand] += stride;
            }
        }
        let only = |parallel: bool| -> Vec<usize> {
            let size = |i| if self.loops[2].contains(&i) == parallel { sizes[i] } else { 1 };
            (0..sizes.len()).map(size).collect()
        };
        let offsets =
            |index: usize, position: usize| strides[index].map(|stride| position * stride);
        let mut products = Vec::new();
        if !out.is_empty() {
            walk(&only(false), offsets, |[i, j, _]| products.push([i, j]));
        }

        let [lhs, rhs] = [0, 1].map(|i| -> Vec<T> {
            let widen = |value: Scalar| if self.unsigned[i] { value.to_unsigned() } else { value };
            let converted = |at| read(widen(inputs[i].get(at)).cast(out.element()));
            (0..inputs[i].len()).map(converted).collect()
        });
        walk(&only(true), offsets, |[row, column, at]| {
            let step = |sum, &[i, j]: &[usize; 2]| multiply_add(lhs[row + i], rhs[column + j], sum);
            out.set(at, write(products.iter().fold(read(out.get(at)), step)));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::{ElementType::*, *};

    fn dot(types: [ElementType; 3], lhs: &[f64], rhs: &[f64], edit: fn(&mut Contraction)) -> f64 {
        let vector = |element, values: &[f64]| {
            let mut tensor = Tensor::zeros(element, &[values.len()]).unwrap();
            values.iter().enumerate().for_each(|(i, &v)| tensor.set(i, Scalar::from_f64(F64, v)));
            tensor
        };
        let mut dot = Contraction::new([vec![0], vec![0], vec![]]);
        edit(&mut dot);
        let mut out = Tensor::zeros(types[2], &[]).unwrap();
        dot.accumulate([&vector(types[0], lhs), &vector(types[1], rhs)], &mut out);
        out.get(0).to_f64()
    }

    #[test]
    fn products_are_not_rounded_before_they_are_added() {
        let x = 1.0 + 2f64.powi(-13);
        assert_eq!(dot([F32; 3], &[-1.0, x], &[1.0 + 2f64.powi(-12), x], |_| {}), 2f64.powi(-26));
    }

    #[test]
    fn a_half_sum_is_rounded_once_unless_asked_otherwise() {
        let (lhs, rhs) = ([2048.0, 1.0, 1.0], [1.0; 3]);
        assert_eq!(dot([F16; 3], &lhs, &rhs, |_| {}), 2050.0);
        assert_eq!(dot([F16; 3], &lhs, &rhs, |dot| dot.round_each_step = true), 2048.0);
    }

    #[test]
    fn signedness_comes_from_the_type_or_the_cast() {
        let (lhs, rhs) = ([1.0, 10.0], [8.0, 7.0]);
        assert_eq!(dot([I8, I4, I32], &lhs, &rhs, |_| {}), 62.0);
        assert_eq!(dot([I16, U4, I32], &lhs, &rhs, |_| {}), 78.0);
        assert_eq!(dot([I8, I4, I32], &lhs, &rhs, |dot| dot.unsigned[1] = true), 78.0);
    }

    #[test]
    fn integers_wrap_at_the_width_of_the_result() {
        let lowest = [-32768.0; 2];
        assert_eq!(dot([I16, I16, I32], &lowest, &lowest, |_| {}), f64::from(i32::MIN));
    }
}
