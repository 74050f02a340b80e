//! The ops. Each is one [`Definition`] in its dialect's file, and one line in the list here.

mod affine;
mod arith;
mod encoding;
mod flow;
mod func;
mod linalg;
mod pack;
mod processor;
mod shapex;
mod tensor;
mod ukernel;

use std::fmt;

#[allow(unused_imports)]
pub(crate) use flow::{Transfer, Workgroups};
pub(crate) use func::Function;
#[allow(unused_imports)]
pub(crate) use processor::{Grid, Level, Processor, Quantity, Workgroup, along_axes};
pub(crate) use tensor::{Pad, Slice};
pub use ukernel::Mmt4d;
pub(crate) use ukernel::{Call, kernel_element, matmul_type};

use crate::{
    error::{Error, Result, ensure},
    interp::{Datum, Frame},
    ir::{Draft, Ir, Op, Value},
    syntax::{Parser, Printer},
};

macro_rules! ops {
    ($($kind:ident => $definition:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum OpKind {
            $($kind,)*
        }

        impl OpKind {
            const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$kind => &$definition,)*
                }
            }
        }
    };
}

ops! {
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
    Broadcast => linalg::BROADCAST,
    Fill => linalg::FILL,
    Matmul => linalg::MATMUL,
    MatmulTransposeB => linalg::MATMUL_TRANSPOSE_B,
    Mmt4d => linalg::MMT4D,
    Pack => pack::PACK,
    Unpack => pack::UNPACK,
    Cast => tensor::CAST,
    Dim => tensor::DIM,
    Empty => tensor::EMPTY,
    ExtractSlice => tensor::EXTRACT_SLICE,
    Pad => tensor::PAD,
    Yield => tensor::YIELD,
    Ukernel => ukernel::GENERIC,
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
            name => name,
        };
        Self::ALL.iter().copied().find(|kind| {
            let prefix = kind.definition().name.strip_suffix(name);
            matches!(prefix, Some("" | "builtin." | "func."))
        })
    }
}

/// Where an op may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    /// In a module.
    Global,
    /// In a function.
    Local,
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
    parse: |_, op| Ok(op),
    print: |_, _| {},
    result_name: |_| None,
    verify: |_, _| Ok(()),
    equal_sizes: |_, _| Vec::new(),
    shaped_like: |_| None,
    evaluate: |_, _| Ok(Vec::new()),
};

impl Op {
    pub fn name(&self) -> &'static str {
        self.kind.definition().name
    }

    /// Makes `error` a complaint about this op, worded as MLIR's are, unless it is already one
    /// about an op inside it.
    pub fn blame(&self, error: Error) -> Error {
        if error.has_place() {
            return error;
        }
        Error::new(format!("'{}' op {}", self.name(), error.message())).at(self.span)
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
