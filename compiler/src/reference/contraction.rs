//! Sums of products in plain loops: the definition of every matmul's result.

use super::loops::{loop_sizes, offsets};
use crate::data::{Contraction, ElementType, Scalar, Tensor};

impl Contraction {
    /// Adds the products to `out`. Dimensions that share a loop must have the same size.
    pub(super) fn accumulate(&self, inputs: [&Tensor; 2], out: &mut Tensor) {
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
        if out.is_empty() {
            return;
        }
        let (maps, operands) = (self.subscripts(), [inputs[0], inputs[1], out]);
        let sizes = loop_sizes(self.loop_count(), &maps, &operands);
        // Where an operand is at each point of the result's loops, or of the others.
        let places = |operand: usize, parallel: bool| {
            let size = |i| if self.loops[2].contains(&i) == parallel { sizes[i] } else { 1 };
            let (shape, strides) =
                (Vec::from_iter((0..sizes.len()).map(size)), operands[operand].strides());
            let dimension = |index| self.loops[operand].iter().position(|&own| own == index);
            Vec::from_iter(offsets(&shape, |index, i| {
                dimension(index).map_or(0, |own| i * strides[own])
            }))
        };
        let [rows, columns, results] = [0, 1, 2].map(|operand| places(operand, true));
        let products = Vec::from_iter(places(0, false).into_iter().zip(places(1, false)));

        let [lhs, rhs] = [0, 1].map(|i| -> Vec<T> {
            let widen = |value: Scalar| if self.unsigned[i] { value.to_unsigned() } else { value };
            let converted = |at| read(widen(inputs[i].get(at)).cast(out.element()));
            (0..inputs[i].len()).map(converted).collect()
        });
        for ((row, column), at) in rows.into_iter().zip(columns).zip(results) {
            let step =
                |sum, &(i, j): &(usize, usize)| multiply_add(lhs[row + i], rhs[column + j], sum);
            out.set(at, write(products.iter().fold(read(out.get(at)), step)));
        }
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
