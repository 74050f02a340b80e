//! A lowering pass. It turns a [`Network`] into C that calls tilewright's microkernels, and asks
//! `tilewright::encoding` for every tile, size and flag.

mod ir;

use std::fmt::Write;

use anyhow::Result;
use tilewright::Operand::{Lhs, Result as Out, Rhs};
use tilewright::Target;
use tilewright::encoding::{Argument, Buffer, Call, Dim, Element::F32, Encoding, Tiles};

pub use ir::{Network, Op};

/// C with two functions, for an input of `m` rows.
///
/// `size_t network_bytes(intptr_t m)` gives the size of a workspace, and
/// `tw_status_t network(intptr_t m, const float *x, float *y, char *workspace)` computes.
pub fn lower(network: &Network, target: Target) -> Result<String> {
    let (constants, body, buffers) = Default::default();
    let mut lowering =
        Lowering { target, constants, body, buffers, last: "x".into(), columns: network.inputs };
    for op in &network.ops {
        match op {
            Op::Linear { outputs, weights } => lowering.linear(*outputs, weights)?,
            Op::Bias(bias) => {
                let bias = lowering.constant(&bytes_of(bias))?;
                lowering.elementwise(&format!("it + {bias}.numbers[i % {}]", lowering.columns))?;
            }
            Op::Relu => lowering.elementwise("it > 0 ? it : 0")?,
        }
    }
    Ok(lowering.finish())
}

/// The C so far.
struct Lowering {
    target: Target,
    constants: String,
    body: String,
    /// The bytes of each buffer in the workspace.
    buffers: Vec<String>,
    /// The name of the matrix that the last op gave, and its width.
    last: String,
    columns: usize,
}

impl Lowering {
    /// Packs the input, multiplies it by weights that are packed now, and unpacks the result.
    fn linear(&mut self, outputs: usize, weights: &[f32]) -> Result<()> {
        let encoding =
            Encoding::new([F32; 3], "mk,nk,mn")?.size(Dim::N, outputs).size(Dim::K, self.columns);
        let matmul = encoding.materialize(self.target, Tiles::Tuned)?;
        let [lhs, rhs, out] = [Lhs, Rhs, Out].map(|operand| matmul.operand(operand));

        let packed_weights = self.constant(&rhs.pack(&bytes_of(weights))?)? + ".numbers";
        let (packed_input, packed_result) = (self.buffer(lhs.bytes())?, self.buffer(out.bytes())?);
        self.columns = outputs;
        let (input, result) = (self.last.clone(), self.matrix()?);
        let name = |buffer| match buffer {
            Buffer::Plain(Out) => &result,
            Buffer::Plain(_) => &input,
            Buffer::Packed(Lhs) => &packed_input,
            Buffer::Packed(Rhs) => &packed_weights,
            Buffer::Packed(Out) => &packed_result,
        };
        for call in [lhs.pack_call()?, matmul.mmt4d_call(false)?, out.unpack_call()?] {
            writeln!(self.body, "  if ((status = {})) return status;", in_c(&call, name))?;
        }
        Ok(())
    }

    /// A new matrix of `formula`, in which `it` is number `i` of the last.
    fn elementwise(&mut self, formula: &str) -> Result<()> {
        let (from, to, columns) = (self.last.clone(), self.matrix()?, self.columns);
        writeln!(self.body, "  for (intptr_t i = 0; i < m * {columns}; i++) {{")?;
        Ok(writeln!(self.body, "    const float it = {from}[i];\n    {to}[i] = {formula};\n  }}")?)
    }

    /// Room for the result of an op.
    fn matrix(&mut self) -> Result<String> {
        self.last = self.buffer(format!("m * {}", self.columns * size_of::<f32>()))?;
        Ok(self.last.clone())
    }

    fn buffer(&mut self, bytes: impl ToString) -> Result<String> {
        let (name, bytes) = (format!("buffer{}", self.buffers.len()), bytes.to_string());
        writeln!(self.body, "  float *{name} = (float *)workspace;\n  workspace += {bytes};")?;
        self.buffers.push(bytes);
        Ok(name)
    }

    fn constant(&mut self, bytes: &[u8]) -> Result<String> {
        let (name, len) = (format!("constant{}", self.constants.lines().count()), bytes.len());
        let members =
            format!("unsigned char bytes[{len}]; float numbers[{}];", len / size_of::<f32>());
        let bytes = Vec::from_iter(bytes.iter().map(u8::to_string)).join(",");
        writeln!(self.constants, "static const union {{ {members} }} {name} = {{{{{bytes}}}}};")?;
        Ok(name)
    }

    fn finish(self) -> String {
        let Self { constants, body, buffers, last, columns, .. } = self;
        format!(
            "#include <tilewright.h>\n\n{constants}\n\
             size_t network_bytes(intptr_t m) {{ return (size_t)({}); }}\n\n\
             tw_status_t network(intptr_t m, const float *x, float *y, char *workspace) {{\n  \
             tw_status_t status = TW_STATUS_OK;\n{body}  \
             for (intptr_t i = 0; i < m * {columns}; i++) y[i] = {last}[i];\n  \
             return status;\n}}\n",
            buffers.join(" + ")
        )
    }
}

/// A call with no batch, as a C expression. A size displays as one, in terms of `m`.
fn in_c<'a>(call: &Call, name: impl Fn(Buffer) -> &'a String) -> String {
    let arguments = call.arguments.iter().map(|argument| match *argument {
        Argument::Buffer(buffer) => name(buffer).clone(),
        Argument::Offset(size) | Argument::Index(size) => size.to_string(),
        Argument::Tile(side) => side.to_string(),
        Argument::Padding(bits) => format!("{bits:#x}"),
        Argument::Flags(bits) => format!("{bits:#x}"),
        Argument::CpuData([first, ..]) => format!("(const uint64_t[8]){{{first:#x}}}"),
    });
    format!("{}({})", call.symbol, Vec::from_iter(arguments).join(", "))
}

/// Every target is little-endian.
fn bytes_of(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}
