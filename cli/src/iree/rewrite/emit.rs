//! Writes the ops that take a contraction's place, and the executables that call our library.

use std::{collections::BTreeMap, fmt::Write, iter};

use tilewright_ffi::Operation;

use super::linalg::Access;
use super::text::{Type, Value};

/// An index. IREE folds the arithmetic on those that are known.
#[derive(Clone)]
pub struct Size {
    pub name: String,
    pub known: Option<usize>,
}

/// All that has been written for one module.
#[derive(Default)]
pub struct Builder {
    /// The ops since the text was last taken.
    pub text: String,
    /// What each of them ends with.
    pub location: String,
    /// What goes at the start of the module, and at its end.
    pub globals: String,
    pub initializers: String,
    /// How many buffers and words each operation in use has.
    operations: BTreeMap<Operation, [usize; 2]>,
    names: usize,
}

/// What a dispatch writes.
pub enum Output<'a> {
    New(&'a [Size], &'a str),
    /// One that it reads too, in place. It must come first.
    Updated(&'a Value),
}

impl Builder {
    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("tilewright_{}", self.names)
    }

    /// Writes an op, and gives its result.
    pub fn op(&mut self, text: impl AsRef<str>) -> String {
        let name = format!("%{}", self.name());
        _ = writeln!(self.text, "{name} = {}{}", text.as_ref(), self.location);
        name
    }

    /// The same for an op whose text ends with the type of its result.
    pub fn value(&mut self, text: impl AsRef<str>, ty: Type) -> Value {
        Value { name: self.op(format!("{} {ty}", text.as_ref())), ty }
    }

    pub fn index(&mut self, number: usize) -> Size {
        Size { name: self.op(format!("arith.constant {number} : index")), known: Some(number) }
    }

    pub fn size(&mut self, (Value { name, ty }, dimension): (&Value, usize)) -> Size {
        let index = self.index(ty.shape[dimension].unwrap_or(dimension));
        match ty.shape[dimension] {
            Some(_) => index,
            None => Size {
                name: self.op(format!("tensor.dim {name}, {} : {ty}", index.name)),
                known: None,
            },
        }
    }

    pub fn sizes(&mut self, value: &Value) -> Vec<Size> {
        (0..value.ty.shape.len()).map(|it| self.size((value, it))).collect()
    }

    pub fn product(&mut self, sizes: &[Size]) -> Size {
        sizes.iter().fold(self.index(1), |all, it| Size {
            name: self.op(format!("arith.muli {}, {} : index", all.name, it.name)),
            known: all.known.zip(it.known).map(|(a, b)| a.saturating_mul(b)),
        })
    }

    /// A tensor with a dimension for each loop. `body` makes `%y` from `%x0` and so on, one for each input.
    pub fn map(&mut self, inputs: &[&Access], sizes: &[Size], element: &str, body: &str) -> Value {
        let ty = Type::new(sizes.iter().map(|it| it.known), element);
        let empty = self.value(format!("tensor.empty({}) :", dynamic(sizes)), ty.clone());
        let out = Access::along(empty, 0..sizes.len());
        let loops = list((0..sizes.len()).map(|it| format!("d{it}")));
        let map = |access: &Access| {
            let term = |&(of, factor): &(usize, usize)| format!(" + d{of} * {factor}");
            let indices = access
                .indices
                .iter()
                .map(|it| format!("0{}", String::from_iter(it.iter().map(term))));
            format!("affine_map<({loops}) -> ({})>", list(indices))
        };
        let all = || inputs.iter().copied().chain([&out]);
        let (maps, kinds) =
            (list(all().map(map)), list(sizes.iter().map(|_| "\"parallel\"".into())));
        let arguments = list(
            all().enumerate().map(|(index, it)| format!("%x{index}: {}", it.value.ty.element)),
        );
        let names = list(inputs.iter().map(|it| it.value.name.clone()));
        let types = list(inputs.iter().map(|it| it.value.ty.to_string()));
        let result = if body.is_empty() { "%x0" } else { "%y" };
        let text = format!(
            "linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
             ins({names} : {types}) outs({} : {ty}) {{
             ^bb0({arguments}):
               {body}
               linalg.yield {result} : {element}
             }} ->",
            out.value.name
        );
        self.value(text, ty)
    }

    /// The same elements in another shape, as large.
    pub fn reshape(&mut self, value: &Value, sizes: &[Size]) -> Value {
        let (old, ty) =
            (self.sizes(value), Type::new(sizes.iter().map(|it| it.known), &value.ty.element));
        let text = format!(
            "flow.tensor.reshape {} : {} -> {}",
            value.name,
            shaped(&value.ty, &old),
            shaped(&ty, sizes)
        );
        Value { name: self.op(text), ty }
    }

    /// The same elements, with one dimension and the next joined.
    pub fn collapse(&mut self, Value { name, ty }: &Value, first: usize) -> Value {
        let mut joined = ty.clone();
        joined.shape[first] =
            joined.shape.remove(first + 1).zip(ty.shape[first]).map(|(a, b)| a * b);
        let groups = (0..joined.shape.len()).map(|it| match it {
            _ if it == first => format!("[{it}, {}]", it + 1),
            _ => format!("[{}]", it + usize::from(it > first)),
        });
        self.value(format!("tensor.collapse_shape {name} [{}] : {ty} into", list(groups)), joined)
    }

    /// The part of these sizes that starts at `origin`.
    pub fn slice(&mut self, Value { name, ty }: &Value, origin: &[usize], sizes: &[Size]) -> Value {
        let lengths =
            list(sizes.iter().map(|it| it.known.map_or(it.name.clone(), |it| it.to_string())));
        let text = format!(
            "tensor.extract_slice {name}{origin:?} [{lengths}] {:?} : {ty} to",
            vec![1; sizes.len()]
        );
        self.value(text, Type::new(sizes.iter().map(|it| it.known), &ty.element))
    }

    /// A tensor with so many of a scalar before and after each dimension.
    pub fn pad(
        &mut self,
        Value { name, ty }: &Value,
        amounts: &[[usize; 2]],
        scalar: &str,
    ) -> Value {
        let [low, high] = [0, 1].map(|end| Vec::from_iter(amounts.iter().map(|it| it[end])));
        let places = list((0..amounts.len()).map(|it| format!("%x{it}: index")));
        let body = format!("^bb0({places}): tensor.yield {scalar} : {}", ty.element);
        let shape = ty.shape.iter().zip(amounts).map(|(size, [a, b])| size.map(|it| it + a + b));
        self.value(
            format!("tensor.pad {name} low{low:?} high{high:?} {{ {body} }} : {ty} to"),
            Type::new(shape, &ty.element),
        )
    }

    /// Has the library do `operation` in so many workgroups, and gives the first of its outputs.
    pub fn dispatch(
        &mut self,
        operation: Operation,
        tasks: usize,
        inputs: &[&Value],
        outputs: &[Output],
        words: &[Size],
    ) -> Value {
        let (mut operands, mut results, mut buffers) =
            (Vec::from_iter(inputs.iter().map(|it| it.name.clone())), Vec::new(), Vec::new());
        buffers.extend(inputs.iter().map(|it| (it.ty.clone(), self.sizes(it))));
        for output in outputs {
            let (tie, ty, sizes) = match *output {
                Output::New(sizes, element) => (
                    String::new(),
                    Type::new(sizes.iter().map(|it| it.known), element),
                    sizes.to_vec(),
                ),
                Output::Updated(value) => {
                    operands.push(value.name.clone());
                    (format!("{} as ", value.name), value.ty.clone(), self.sizes(value))
                }
            };
            results.push(tie + &shaped(&ty, &sizes));
            buffers.push((ty, sizes));
        }
        let mut indices = vec![self.index(tasks)];
        for (ty, sizes) in &buffers {
            let width = self.index(ty.bits() / 8);
            indices.push(self.product(&[&sizes[..], &[width]].concat()));
        }
        indices.extend_from_slice(words);
        self.operations.insert(operation, [buffers.len(), words.len()]);

        let names = list(indices.iter().map(|it| &it.name).chain(&operands).cloned());
        let tensors = buffers[..operands.len()].iter().map(|(ty, sizes)| shaped(ty, sizes));
        let types = list(iter::repeat_n("index".into(), indices.len()).chain(tensors));
        let (name, symbol) = (self.name(), symbol(operation));
        _ = writeln!(
            self.text,
            "%{name}:{} = flow.dispatch @{symbol}::@{symbol}[{}]({names}) : ({types}) -> ({}){}",
            results.len(),
            indices[0].name,
            results.join(", "),
            self.location
        );
        Value { name: format!("%{name}#0"), ty: buffers.swap_remove(inputs.len()).0 }
    }

    /// A constant that `make` computes from the text before it, once. IREE does that while it compiles,
    /// unless the constant comes from a file of parameters.
    pub fn once(&mut self, before: String, make: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = std::mem::replace(&mut self.text, before);
        let (Value { name, ty }, global) = (make(self), self.name());
        let body = std::mem::replace(&mut self.text, outer);
        _ = writeln!(self.globals, "util.global private @{global} : {ty}");
        _ = writeln!(
            self.initializers,
            "util.initializer {{\n{body}
               util.global.store {name}, @{global} : {ty}
               util.return
             }}"
        );
        self.value(format!("util.global.load immutable @{global} :"), ty)
    }

    /// Those that the dispatches name. Each lays out its words for the library.
    pub fn executables(&self) -> String {
        self.operations.iter().map(|(&operation, &counts)| executable(operation, counts)).collect()
    }
}

fn executable(operation: Operation, [buffers, words]: [usize; 2]) -> String {
    const BYTES: &str = "memref<?xi8>";
    let each = |name: &str, count| Vec::from_iter((0..count).map(|it| format!("%{name}{it}")));
    let indices = [vec!["%tasks".into()], each("length", buffers), each("word", words)].concat();
    let bindings = each("binding", buffers).into_iter().map(|it| it + ": !stream.binding");
    let arguments = list(indices.into_iter().map(|it| it + ": index").chain(bindings));
    let addresses = String::from_iter((0..buffers).map(|it| {
        format!(
            "%buffer{it} = stream.binding.subspan %binding{it}[%zero] : !stream.binding -> {BYTES}{{%length{it}}}
             %base{it}, %offset{it}, %size{it}, %stride{it} = iree_codegen.extract_strided_metadata %buffer{it} : {BYTES} -> memref<i8>, index, index, index
             %start{it} = memref.extract_aligned_pointer_as_index %base{it} : memref<i8> -> index
             %address{it} = arith.addi %start{it}, %offset{it} : index\n"
        )
    }));
    let pairs = (0..buffers).flat_map(|it| [format!("%address{it}"), format!("%length{it}")]);
    let all = ["%task", "%tasks", "%operation"]
        .map(String::from)
        .into_iter()
        .chain(pairs)
        .chain(each("word", words));
    let (array, symbol) = (format!("memref<{}xi64>", 3 + 2 * buffers + words), symbol(operation));
    let stores = String::from_iter(all.enumerate().map(|(place, it)| {
        format!(
            "%place{place} = arith.constant {place} : index
             %bits{place} = arith.index_cast {it} : index to i64
             memref.store %bits{place}, %words[%place{place}] : {array}\n"
        )
    }));
    format!(
        "stream.executable private @{symbol} {{
           stream.executable.export public @{symbol} workgroups(%tasks: index) -> (index, index, index) {{
             %one = arith.constant 1 : index
             stream.return %tasks, %one, %one : index, index, index
           }}
           builtin.module {{
             func.func private @tw_iree_dispatch({array}) attributes {{hal.import.static, hal.import.bitcode = true, llvm.bareptr = true}}
             func.func @{symbol}({arguments}) {{
               %zero = arith.constant 0 : index
               %operation = arith.constant {} : index
               %task = stream.dispatch.workgroup.id[0] : index
               %words = memref.alloca() : {array}
               {addresses}{stores}
               func.call @tw_iree_dispatch(%words) : ({array}) -> ()
               return
             }}
           }}
         }}\n",
        operation as usize
    )
}

fn symbol(operation: Operation) -> String {
    format!("tilewright_{operation:?}").to_lowercase()
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn dynamic(sizes: &[Size]) -> String {
    list(sizes.iter().filter(|it| it.known.is_none()).map(|it| it.name.clone()))
}

/// A type as IREE's own ops spell it, with its dynamic sizes.
fn shaped(ty: &Type, sizes: &[Size]) -> String {
    match dynamic(sizes) {
        none if none.is_empty() => ty.to_string(),
        some => format!("{ty}{{{some}}}"),
    }
}
