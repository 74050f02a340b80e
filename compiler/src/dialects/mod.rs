//! The ops. Each is one [`Definition`] in its dialect's file, and one line in the list here.

mod affine;
mod arith;
mod contraction;
mod encoding;
mod flow;
mod func;
mod hal;
mod linalg;
mod pack;
mod planned;
mod processor;
mod query;
mod reshape;
mod scalar;
mod shapex;
mod slice;
mod spirv;
mod stream;
mod structured;
mod tensor;
mod ukernel;

use std::fmt;

pub(crate) use flow::{Transfer, Workgroups};
pub(crate) use func::Function;
pub(crate) use planned::Planned;
#[cfg(feature = "spirv")]
pub(crate) use processor::Level;
pub(crate) use processor::{Grid, Processor, Quantity, Workgroup, along_axes};
pub(crate) use query::Query;
pub(crate) use reshape::Reshape;
pub(crate) use slice::Slice;
pub(crate) use structured::Structured;
pub(crate) use tensor::Pad;
pub use ukernel::Mmt4d;
pub(crate) use ukernel::{Call, Linkage, kernel_element, matmul_type};

use crate::{
    data::ScalarOp,
    error::{Error, Result, ensure},
    interp::{Datum, Frame},
    ir::{Draft, Ir, Mixed, Op, Value},
    syntax::{Parser, Printer},
};

macro_rules! ops {
    ($($kind:ident => $definition:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum OpKind {
            $($kind,)*
            Scalar(ScalarOp),
        }

        impl OpKind {
            const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$kind => &$definition,)*
                    Self::Scalar(_) => &scalar::SCALAR,
                }
            }
        }
    };
}

ops! {
    AffineMin => affine::MIN,
    Apply => affine::APPLY,
    Constant => arith::CONSTANT,
    SetEncoding => encoding::SET,
    UnsetEncoding => encoding::UNSET,
    UpperBoundTileSize => encoding::UPPER_BOUND_TILE_SIZE,
    Load => flow::binding::LOAD,
    Ordinal => flow::binding::ORDINAL,
    Store => flow::binding::STORE,
    TieShape => flow::binding::TIE_SHAPE,
    Workgroups => flow::workgroups::WORKGROUPS,
    CountFromSlice => flow::workgroups::COUNT_FROM_SLICE,
    Executable => flow::EXECUTABLE,
    Export => flow::EXPORT,
    Region => flow::REGION,
    FlowReturn => flow::RETURN,
    BlockDim => processor::BLOCK_DIM,
    ThreadId => processor::THREAD_ID,
    FlowWorkgroupCount => processor::FLOW_COUNT,
    FlowWorkgroupId => processor::FLOW_ID,
    FlowWorkgroupSize => processor::FLOW_SIZE,
    HalWorkgroupCount => processor::HAL_COUNT,
    HalWorkgroupId => processor::HAL_ID,
    HalWorkgroupSize => processor::HAL_SIZE,
    DispatchShape => shapex::DISPATCH_SHAPE,
    GetRankedShape => shapex::GET_RANKED_SHAPE,
    RankedDim => shapex::RANKED_DIM,
    Module => func::MODULE,
    Func => func::FUNC,
    Return => func::RETURN,
    UtilFunc => func::UTIL_FUNC,
    UtilReturn => func::UTIL_RETURN,
    ConstantLoad => hal::CONSTANT_LOAD,
    Subspan => hal::SUBSPAN,
    TensorExport => hal::EXPORT,
    TensorImport => hal::IMPORT,
    Broadcast => linalg::BROADCAST,
    Fill => linalg::FILL,
    Generic => linalg::GENERIC,
    Index => linalg::INDEX,
    LinalgYield => linalg::YIELD,
    Map => linalg::MAP,
    Transpose => linalg::TRANSPOSE,
    Contract => contraction::CONTRACT,
    Dot => contraction::DOT,
    Matvec => contraction::MATVEC,
    Vecmat => contraction::VECMAT,
    Matmul => contraction::MATMUL,
    MatmulTransposeA => contraction::MATMUL_A,
    MatmulTransposeB => contraction::MATMUL_B,
    Mmt4d => contraction::MMT4D,
    BatchMatvec => contraction::BATCH_MATVEC,
    BatchVecmat => contraction::BATCH_VECMAT,
    BatchMatmul => contraction::BATCH_MATMUL,
    BatchMatmulTransposeA => contraction::BATCH_MATMUL_A,
    BatchMatmulTransposeB => contraction::BATCH_MATMUL_B,
    BatchMmt4d => contraction::BATCH_MMT4D,
    StablehloDot => contraction::STABLEHLO_DOT,
    SpirvAccessChain => spirv::ACCESS_CHAIN,
    SpirvConstant => spirv::CONSTANT,
    SpirvFunc => spirv::FUNC,
    SpirvIAdd => spirv::I_ADD,
    SpirvIMul => spirv::I_MUL,
    SpirvLoad => spirv::LOAD,
    SpirvReturn => spirv::RETURN,
    SpirvReturnValue => spirv::RETURN_VALUE,
    SpirvStore => spirv::STORE,
    SpirvVariable => spirv::VARIABLE,
    SizeOf => stream::SIZE_OF,
    CollapseShape => reshape::COLLAPSE,
    ExpandShape => reshape::EXPAND,
    Extract => slice::EXTRACT,
    ExtractSlice => slice::EXTRACT_SLICE,
    InsertSlice => slice::INSERT_SLICE,
    Pack => pack::PACK,
    Unpack => pack::UNPACK,
    Cast => tensor::CAST,
    Dim => tensor::DIM,
    Empty => tensor::EMPTY,
    Pad => tensor::PAD,
    Yield => tensor::YIELD,
    Planned => planned::MATMUL,
    Ukernel => ukernel::GENERIC,
    QueryCall => query::CALL,
    QueryTileSizes => query::QUERY,
    Opaque => OPAQUE,
}

impl OpKind {
    /// Whether the op's region is a list of functions and the like, with no terminator.
    pub fn holds_symbols(self) -> bool {
        matches!(self, Self::Module | Self::Executable)
    }

    /// The op of this name, which may leave out `builtin.` or `func.`.
    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            // The spellings of 2020.
            "constant" => "arith.constant",
            "flow.dispatch.input.load" => "flow.dispatch.tensor.load",
            "flow.dispatch.output.store" => "flow.dispatch.tensor.store",
            // Those of 2025.
            "linalg.pack" => "tensor.pack",
            "linalg.unpack" => "tensor.unpack",
            name => name,
        };
        let found = Self::ALL.iter().copied().find(|kind| {
            let prefix = kind.definition().name.strip_suffix(name);
            matches!(prefix, Some("" | "builtin." | "func."))
        });
        found.or_else(|| ScalarOp::named(name).map(Self::Scalar))
    }
}

/// Where an op may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    /// In a module.
    Global,
    /// In a function.
    Local,
    /// Anywhere in the region of an op of one of these kinds.
    Within(&'static [OpKind]),
    /// Last in the region of an op of one of these kinds, where it has to be.
    EndOf(&'static [OpKind]),
}

/// A size that one of an op's operands has or is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub operand: usize,
    /// A dimension of a tensor, or `None` for the value of an integer.
    pub dimension: Option<usize>,
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(dimension) = self.dimension {
            write!(f, "dimension {dimension} of ")?;
        }
        write!(f, "operand #{}", self.operand)
    }
}

/// Everything that the parser, the printer, the verifier and the interpreter know about an op.
pub(crate) struct Definition {
    pub name: &'static str,
    pub position: Position,
    /// The attributes that the op's own syntax shows.
    pub inherent: &'static [&'static str],
    /// The prefix that ops in this op's region print without.
    pub default_dialect: &'static str,
    /// What the generic form has to give, such as `tensor index* {} -> tensor`, where `{}` is a
    /// region. If this is empty, the op is read only in its own syntax.
    pub signature: &'static str,
    /// Makes an op in the generic form, which fits the signature, into what `parse` would give.
    pub adopt: fn(&Ir, Draft) -> Result<Draft>,
    /// Reads what follows the name. Later steps rely on the operands and results it gives.
    pub parse: fn(&mut Parser, Draft) -> Result<Draft>,
    pub print: fn(&mut Printer, &Op),
    /// What MLIR calls the result, if not by a number.
    pub result_name: fn(&Op) -> Option<String>,
    pub verify: fn(&Ir, &Op) -> Result<()>,
    /// The pairs of sizes that must be equal. The verifier checks those that are static, the
    /// interpreter and compiled programs the rest.
    pub equal_sizes: fn(&Ir, &Op) -> Vec<[Extent; 2]>,
    /// The operand whose shape the first result has.
    pub shaped_like: fn(&Op) -> Option<Value>,
    pub evaluate: fn(&Frame, &Op) -> Result<Vec<Datum>>,
}

/// What a definition does not say otherwise.
const USUAL: Definition = Definition {
    name: "",
    position: Position::Local,
    inherent: &[],
    default_dialect: "",
    signature: "",
    adopt: |_, op| Ok(op),
    parse: |_, op| Ok(op),
    print: |_, _| {},
    result_name: |_| None,
    verify: |_, _| Ok(()),
    equal_sizes: |_, _| Vec::new(),
    shaped_like: |_| None,
    evaluate: |_, _| Ok(Vec::new()),
};

/// The attribute that holds the name of an opaque op.
pub(crate) const OPAQUE_NAME: &str = "<name>";

/// An op of which nothing is known. Passes keep it as it is.
static OPAQUE: Definition = Definition {
    name: "<unknown>",
    inherent: &[OPAQUE_NAME],
    evaluate: |_, _| Err(Error::new("is not supported")),
    ..USUAL
};

impl Op {
    pub fn name(&self) -> &'static str {
        match self.kind {
            OpKind::Scalar(op) => op.name(),
            kind => kind.definition().name,
        }
    }

    /// The operand that a dynamic `size` is.
    fn extent(&self, size: Mixed) -> Option<Extent> {
        let operand = self.operands.iter().position(|&value| Some(value) == size.value())?;
        Some(Extent { operand, dimension: None })
    }

    /// Makes `error` a complaint about this op, worded as MLIR's are, unless it is already one
    /// about an op inside it.
    pub fn blame(&self, error: Error) -> Error {
        if error.span().is_some() {
            return error;
        }
        let name = self.attributes.string(OPAQUE_NAME).unwrap_or(self.name());
        Error::new(format!("'{name}' op {}", error.message())).at(self.span)
    }

    /// Checks [`Definition::equal_sizes`] wherever `size` knows both sides.
    pub fn check_sizes(
        &self,
        ir: &Ir,
        size: impl Fn(Value, Option<usize>) -> Option<i64>,
    ) -> Result<()> {
        let size = |extent: Extent| size(self.operands[extent.operand], extent.dimension);
        for [a, b] in (self.kind.definition().equal_sizes)(ir, self) {
            if let (Some(x), Some(y)) = (size(a), size(b)) {
                ensure!(x == y, "needs {a} ({x}) to equal {b} ({y})");
            }
        }
        Ok(())
    }
}

/// Whether `list` names only dimensions below `rank`, each at most once.
fn are_distinct_dimensions(list: &[usize], rank: usize) -> bool {
    list.iter()
        .enumerate()
        .all(|(i, dimension)| *dimension < rank && !list[..i].contains(dimension))
}
