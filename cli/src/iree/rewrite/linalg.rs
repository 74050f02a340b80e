//! Reads linalg's ops as loops over tensors, whatever their names.

use super::text::{Module, Op, Value};

/// A sum of loops, each with its factor. With none it is zero.
pub type Index = Vec<(usize, usize)>;

/// A tensor, and where some loops read or write it.
#[derive(Clone)]
pub struct Access {
    pub value: Value,
    pub indices: Vec<Index>,
}

impl Access {
    /// The tensor with one of these loops in each dimension.
    pub fn along(value: Value, loops: impl IntoIterator<Item = usize>) -> Self {
        Self { value, indices: loops.into_iter().map(|it| vec![(it, 1)]).collect() }
    }

    /// The loop that is a dimension's whole index.
    pub fn plain(&self, dimension: usize) -> Option<usize> {
        if let [(only, 1)] = self.indices[dimension][..] { Some(only) } else { None }
    }

    /// The dimension whose whole index a loop is.
    pub fn dimension(&self, of: usize) -> Option<usize> {
        (0..self.indices.len()).find(|&it| self.plain(it) == Some(of))
    }

    /// The dimensions that may have more than one element.
    pub fn long(&self) -> impl Iterator<Item = usize> {
        (0..self.indices.len()).filter(|&it| self.value.ty.shape[it] != Some(1))
    }

    /// The same elements before any transposing, broadcasting or widening of floats.
    pub fn origin(&self, module: &Module) -> Self {
        let before = || {
            let op = module.producer(&self.value.name)?;
            let [input, out] = <[_; 2]>::try_from(elementwise(op)?).ok()?;
            let result = module.yielded(op)?;
            let widened = module.producer(result).filter(|it| it.name == "arith.extf");
            (widened.map_or(result, |it| it.operands[0]) == op.arguments[0]).then_some(())?;
            let index = |index: &Index| match index[..] {
                [] => Some(Index::new()),
                [(only, 1)] => Some(self.indices[out.dimension(only)?].clone()),
                _ => None,
            };
            let indices = input.indices.iter().map(index).collect::<Option<_>>()?;
            Some(Self { value: input.value, indices })
        };
        before().map_or_else(|| self.clone(), |it| it.origin(module))
    }
}

/// Those of each operand of `op`.
pub fn accesses(op: &Op) -> Option<Vec<Access>> {
    let rank = op.input(op.operands.len().checked_sub(1)?)?.ty.shape.len();
    let from = |loops: Vec<usize>| {
        Some(vec![Access::along(op.input(0)?, loops), Access::along(op.input(1)?, 0..rank)])
    };
    match op.name {
        "linalg.transpose" => {
            let order = op.array("permutation")?;
            from(
                order
                    .iter()
                    .enumerate()
                    .map(|(it, _)| order.iter().position(|&d| d == it))
                    .collect::<Option<_>>()?,
            )
        }
        "linalg.broadcast" => {
            let added = op.array("dimensions")?;
            from((0..rank).filter(|it| !added.contains(it)).collect())
        }
        _ => {
            let maps = op.attribute("indexing_maps = [", ']')?.split("-> (").skip(1);
            let access = |(operand, map): (usize, &str)| {
                let indices = map.split_once(")>")?.0.split_terminator(", ").map(index);
                Some(Access { value: op.input(operand)?, indices: indices.collect::<Option<_>>()? })
            };
            maps.enumerate()
                .map(access)
                .collect::<Option<Vec<_>>>()
                .filter(|it| it.len() == op.operands.len())
        }
    }
}

/// Reads the likes of `d2 * 2 + d5`.
fn index(text: &str) -> Option<Index> {
    let term = |term: &str| {
        let (name, factor) = term.split_once(" * ").unwrap_or((term, "1"));
        Some((name.strip_prefix('d')?.parse().ok()?, factor.parse().ok()?))
    };
    text.split(" + ").filter(|&it| it != "0").map(term).collect()
}

/// The accesses of an op with one result, if it writes each element of that once.
pub fn elementwise(op: &Op) -> Option<Vec<Access>> {
    let all = accesses(op)?;
    let out = all.last()?;
    let mut loops = all.iter().flat_map(|it| it.indices.concat());
    let is_whole = (0..out.indices.len())
        .all(|it| out.plain(it).is_some_and(|own| out.dimension(own) == Some(it)));
    (is_whole
        && loops.all(|(it, _)| out.dimension(it).is_some())
        && op.types().len() == all.len() + 1)
        .then_some(all)
}

/// `result += lhs × rhs`, over some loops. A convolution is one too.
pub struct Contraction {
    pub factors: [Access; 2],
    /// The op that makes each factor's elements those of the result, if one does.
    pub casts: [Option<String>; 2],
    /// What the sums start from.
    pub result: Access,
    pub starts_from_zero: bool,
}

/// What a dynamic size is taken to be, where only speed depends on it.
pub const LIKELY: usize = 128;

impl Contraction {
    pub fn of(module: &Module, op: &Op) -> Option<Self> {
        let (&[a, b, sum], true) = (&op.arguments[..], op.name.starts_with("linalg.")) else {
            return None;
        };
        let operands = |name, kinds: [&str; 2]| {
            let op = module.producer(name).filter(|it| kinds.contains(&it.name))?;
            Some([[op.operands[0], op.operands[1]], [op.operands[1], op.operands[0]]])
        };
        let terms = operands(module.yielded(op)?, ["arith.addf", "arith.addi"])?;
        let [_, product] = terms.into_iter().find(|it| it[0] == sum)?;
        let cast = |name, argument| match module.producer(name) {
            Some(cast) => (cast.operands == [argument]).then(|| Some(cast.name.to_owned())),
            None => (name == argument).then_some(None),
        };
        let orders = operands(product, ["arith.mulf", "arith.muli"])?;
        let casts = orders.into_iter().find_map(|[x, y]| Some([cast(x, a)?, cast(y, b)?]))?;
        let [lhs, rhs, result] = accesses(op)?.try_into().ok()?;
        let starts_from_zero =
            module.number(&result.value.name).is_some_and(|it| it.to_bits() == 0);
        let is_on_tensors = op.types()[2].starts_with("tensor<") && !op.result.is_empty();
        is_on_tensors.then_some(Self { factors: [lhs, rhs], casts, result, starts_from_zero })
    }

    pub fn loops(&self) -> std::ops::Range<usize> {
        let all = self.factors.iter().chain([&self.result]).flat_map(|it| it.indices.concat());
        0..all.map(|(it, _)| it + 1).max().unwrap_or(0)
    }

    /// A tensor and its dimension that a loop goes along: a static one, if there is such.
    pub fn bound(&self, of: usize) -> (&Value, usize) {
        let all = self.factors.iter().chain([&self.result]);
        let found = all.filter_map(|it| Some((&it.value, it.dimension(of)?)));
        found.max_by_key(|(value, it)| value.ty.shape[*it]).expect("linalg verifies that one is")
    }

    /// How often a loop runs, unless that is dynamic.
    pub fn count(&self, of: usize) -> Option<usize> {
        let (value, dimension) = self.bound(of);
        value.ty.shape[dimension]
    }

    /// How often some loops are likely to run together.
    pub fn likely(&self, loops: impl IntoIterator<Item = usize>) -> usize {
        loops.into_iter().fold(1, |all, it| all.saturating_mul(self.count(it).unwrap_or(LIKELY)))
    }

    pub fn is_convolution(&self) -> bool {
        self.factors
            .iter()
            .flat_map(|it| &it.indices)
            .any(|index| index.len() > 1 || index.iter().any(|it| it.1 > 1))
    }
}
