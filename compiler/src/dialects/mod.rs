//! The ops. Each is one [`Definition`] in its dialect's file, and one line in the list here.

mod affine;
mod arith;
mod bounds;
mod contraction;
mod definition;
mod encoding;
mod flow;
mod func;
mod hal;
mod linalg;
mod mmt4d;
mod pack;
mod pad;
mod planned;
mod processor;
mod query;
mod reshape;
mod scalar;
mod shapex;
mod sizes;
mod slice;
mod spirv;
mod stablehlo;
mod stream;
mod structured;
mod tensor;
mod ukernel;

pub(crate) use bounds::Bounds;
use definition::USUAL;
pub(crate) use definition::{Definition, Extent, Position};
pub(crate) use flow::{Transfer, Workgroups};
pub(crate) use func::Function;
pub use mmt4d::Mmt4d;
pub(crate) use pad::Pad;
pub(crate) use planned::Planned;
#[cfg(feature = "spirv")]
pub(crate) use processor::Level;
pub(crate) use processor::{Grid, Processor, Quantity, Workgroup, along_axes};
pub(crate) use query::Query;
pub(crate) use reshape::Reshape;
pub(crate) use slice::Slice;
pub(crate) use structured::Structured;
pub(crate) use ukernel::{Call, Linkage};

use crate::{data::ScalarOp, error::Error};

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
    StablehloDot => stablehlo::DOT,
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
    Pad => pad::PAD,
    Yield => pad::YIELD,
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

    pub fn is_mmt4d(self) -> bool {
        matches!(self, Self::Mmt4d | Self::BatchMmt4d)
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

/// The attribute that holds the name of an opaque op.
pub(crate) const OPAQUE_NAME: &str = "<name>";

/// An op of which nothing is known. Passes keep it as it is.
static OPAQUE: Definition = Definition {
    name: "<unknown>",
    inherent: &[OPAQUE_NAME],
    evaluate: |_, _| Err(Error::new("is not supported")),
    ..USUAL
};

/// Whether `list` names only dimensions below `rank`, each at most once.
fn are_distinct_dimensions(list: &[usize], rank: usize) -> bool {
    list.iter()
        .enumerate()
        .all(|(i, dimension)| *dimension < rank && !list[..i].contains(dimension))
}
