//! Running a compiled MLIR function on this CPU's kernels.

use tilewright_compiler::{
    self as compiler, Error, Module, Scalar, Tensor, TensorType, Transposes,
};
use tilewright_spec::{Element, Rounding, Tile};
use tilewright_ukernels::{Cpu, Kernel, Mmt4d, Packing, Panels, Strided};

/// An MLIR function, lowered to kernel calls for one CPU.
///
/// ```
/// use tilewright::compiler::{ElementType::I8, ElementType::I32, Module, Tensor};
/// use tilewright::{Cpu, Program};
///
/// let text = "func.func @gram(%a: tensor<?x3xi8>, %c: tensor<?x?xi32>) -> tensor<?x?xi32> {
///   %0 = linalg.matmul_transpose_b ins(%a, %a : tensor<?x3xi8>, tensor<?x3xi8>)
///                                  outs(%c : tensor<?x?xi32>) -> tensor<?x?xi32>
///   return %0 : tensor<?x?xi32>
/// }";
/// let program = Program::compile(&Module::parse("gram.mlir", text)?, None, Cpu::detect())?;
/// let arguments = [Tensor::from_bytes(I8, &[1, 3], &[1, 2, 3])?, Tensor::zeros(I32, &[1, 1])?];
/// assert_eq!(program.run(&arguments)?[0].get(0).to_i64(), 14);
/// # Ok::<(), tilewright::compiler::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    lowered: compiler::Program,
    cpu: Cpu,
}

impl Program {
    /// Compiles the function called `name`, or the module's only one.
    pub fn compile(module: &Module, name: Option<&str>, cpu: Cpu) -> Result<Self, Error> {
        Ok(Self { lowered: compiler::Program::compile(module, name, cpu.target())?, cpu })
    }

    /// The types of the arguments.
    pub fn inputs(&self) -> &[TensorType] {
        self.lowered.inputs()
    }

    /// The types of the results.
    pub fn outputs(&self) -> &[TensorType] {
        self.lowered.outputs()
    }

    /// Computes the results. An argument that does not fit is an error that names it.
    pub fn run(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>, Error> {
        self.lowered.run(&Native(self.cpu), arguments)
    }
}

struct Native(Cpu);

impl compiler::Kernels for Native {
    fn pack(
        &self,
        element: Element,
        transposes: Transposes,
        flat: &Tensor,
        packed: &mut Tensor,
        padding: Scalar,
    ) -> Result<(), Error> {
        let packing = packing(element, transposes, flat, packed);
        let to = Strided { strides: strides(packed), data: packed.bytes_mut(), offset: 0 };
        packing.pack(self.0, strided(flat), to, padding.bits()).map_err(Error::new)
    }

    fn unpack(
        &self,
        element: Element,
        transposes: Transposes,
        packed: &Tensor,
        flat: &mut Tensor,
    ) -> Result<(), Error> {
        let packing = packing(element, transposes, flat, packed);
        let to = Strided { strides: strides(flat), data: flat.bytes_mut(), offset: 0 };
        packing.unpack(self.0, strided(packed), to).map_err(Error::new)
    }

    fn mmt4d(
        &self,
        call: compiler::Mmt4d,
        lhs: &Tensor,
        rhs: &Tensor,
        out: &mut Tensor,
    ) -> Result<(), Error> {
        let ([m, k, m0, k0], [n, _, n0, _]) = (sizes(lhs), sizes(rhs));
        let rounding =
            if call.round_each_step { Rounding::EachStep } else { Rounding::Reproducible };
        let kernel =
            Kernel::new(self.0, call.ty, Tile::new(m0, n0, k0), rounding).map_err(Error::new)?;
        let [lhs, rhs] = [lhs, rhs].map(|input| Panels {
            stride: strides(input)[0],
            data: input.bytes(),
            offset: 0,
        });
        let out = Panels { stride: strides(out)[0], data: out.bytes_mut(), offset: 0 };
        kernel
            .run(Mmt4d { m, n, k, accumulate: call.accumulate }, lhs, rhs, out)
            .map_err(Error::new)
    }
}

fn sizes<const RANK: usize>(tensor: &Tensor) -> [usize; RANK] {
    std::array::from_fn(|dimension| tensor.shape()[dimension])
}

/// Those of the first two dimensions.
fn strides(tensor: &Tensor) -> [isize; 2] {
    [1, 2].map(|next| tensor.shape()[next..].iter().product::<usize>().cast_signed())
}

fn strided(tensor: &Tensor) -> Strided<&[u8]> {
    Strided { strides: strides(tensor), data: tensor.bytes(), offset: 0 }
}

fn packing(element: Element, transposes: Transposes, flat: &Tensor, packed: &Tensor) -> Packing {
    let Transposes { outer, inner } = transposes;
    let [a, b, c, d] = sizes(packed);
    Packing {
        element,
        size: sizes(flat),
        tiles: if outer { [b, a] } else { [a, b] },
        tile: if inner { [d, c] } else { [c, d] },
        transpose_inner: inner,
        transpose_outer: outer,
    }
}

#[cfg(test)]
mod tests;
