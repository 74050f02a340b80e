//! The kinds of op, and their names. `dialects` says what each looks like and takes.

use super::Op;
use crate::data::ScalarOp;
use crate::error::Error;

/// The attribute that holds the name of an opaque op.
pub(crate) const OPAQUE_NAME: &str = "<name>";

macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum OpKind {
            $($kind,)*
            Scalar(ScalarOp),
            /// An op that is known only by its name. Passes keep it as it is.
            Opaque,
        }

        impl OpKind {
            const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                    Self::Scalar(op) => op.name(),
                    Self::Opaque => "<unknown>",
                }
            }
        }
    };
}

kinds! {
    AffineMin "affine.min",
    Apply "affine.apply",
    Constant "arith.constant",
    Module "builtin.module",
    Assert "cf.assert",
    Region "flow.dispatch.region",
    Load "flow.dispatch.tensor.load",
    Store "flow.dispatch.tensor.store",
    TieShape "flow.dispatch.tie_shape",
    FlowWorkgroupCount "flow.dispatch.workgroup.count",
    FlowWorkgroupId "flow.dispatch.workgroup.id",
    FlowWorkgroupSize "flow.dispatch.workgroup.size",
    CountFromSlice "flow.dispatch.workgroup_count_from_slice",
    Workgroups "flow.dispatch.workgroups",
    Ordinal "flow.dispatch.workload.ordinal",
    Executable "flow.executable",
    Export "flow.executable.export",
    FlowReturn "flow.return",
    Func "func.func",
    Return "func.return",
    BlockDim "gpu.block_dim",
    ThreadId "gpu.thread_id",
    Subspan "hal.interface.binding.subspan",
    ConstantLoad "hal.interface.constant.load",
    HalWorkgroupCount "hal.interface.workgroup.count",
    HalWorkgroupId "hal.interface.workgroup.id",
    HalWorkgroupSize "hal.interface.workgroup.size",
    TensorExport "hal.tensor.export",
    TensorImport "hal.tensor.import",
    QueryTileSizes "iree_codegen.query_tile_sizes",
    Ukernel "iree_codegen.ukernel.generic",
    QueryCall "iree_codegen.ukernel.generic",
    SetEncoding "iree_encoding.set_encoding",
    UnsetEncoding "iree_encoding.unset_encoding",
    UpperBoundTileSize "iree_encoding.upper_bound_tile_size",
    BatchMatmul "linalg.batch_matmul",
    BatchMatmulTransposeA "linalg.batch_matmul_transpose_a",
    BatchMatmulTransposeB "linalg.batch_matmul_transpose_b",
    BatchMatvec "linalg.batch_matvec",
    BatchMmt4d "linalg.batch_mmt4d",
    BatchVecmat "linalg.batch_vecmat",
    Broadcast "linalg.broadcast",
    Contract "linalg.contract",
    Dot "linalg.dot",
    Fill "linalg.fill",
    Generic "linalg.generic",
    Index "linalg.index",
    Map "linalg.map",
    Matmul "linalg.matmul",
    MatmulTransposeA "linalg.matmul_transpose_a",
    MatmulTransposeB "linalg.matmul_transpose_b",
    Matvec "linalg.matvec",
    Mmt4d "linalg.mmt4d",
    Transpose "linalg.transpose",
    Vecmat "linalg.vecmat",
    LinalgYield "linalg.yield",
    SpirvAccessChain "spirv.AccessChain",
    SpirvConstant "spirv.Constant",
    SpirvFunc "spirv.func",
    SpirvIAdd "spirv.IAdd",
    SpirvIMul "spirv.IMul",
    SpirvLoad "spirv.Load",
    SpirvReturn "spirv.Return",
    SpirvReturnValue "spirv.ReturnValue",
    SpirvStore "spirv.Store",
    SpirvVariable "spirv.Variable",
    SizeOf "stream.tensor.sizeof",
    Cast "tensor.cast",
    CollapseShape "tensor.collapse_shape",
    Dim "tensor.dim",
    Empty "tensor.empty",
    ExpandShape "tensor.expand_shape",
    Extract "tensor.extract",
    ExtractSlice "tensor.extract_slice",
    InsertSlice "tensor.insert_slice",
    Pack "tensor.pack",
    Pad "tensor.pad",
    Unpack "tensor.unpack",
    Yield "tensor.yield",
    Planned "tilewright.matmul",
    UtilFunc "util.func",
    UtilReturn "util.return",
}

impl OpKind {
    /// The op of this name, which may leave out `builtin.` or `func.`.
    pub fn named(name: &str) -> Option<Self> {
        let has_name =
            |kind: &Self| matches!(kind.name().strip_suffix(name), Some("" | "builtin." | "func."));
        Self::ALL.iter().copied().find(has_name).or_else(|| ScalarOp::named(name).map(Self::Scalar))
    }

    /// Whether the op's region is a list of functions and the like, with no terminator.
    pub fn holds_symbols(self) -> bool {
        matches!(self, Self::Module | Self::Executable)
    }

    pub fn is_mmt4d(self) -> bool {
        matches!(self, Self::Mmt4d | Self::BatchMmt4d)
    }
}

impl Op {
    pub fn name(&self) -> &str {
        let own = self.attributes.string(OPAQUE_NAME).filter(|_| self.kind == OpKind::Opaque);
        own.unwrap_or(self.kind.name())
    }

    pub fn blame(&self, error: Error) -> Error {
        error.about(self.name(), self.span)
    }
}
