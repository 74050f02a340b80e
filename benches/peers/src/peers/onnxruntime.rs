//! onnxruntime, running a model of one node on buffers that were bound beforehand.

use std::fmt::Debug;
use std::path::Path;
use std::ptr::null;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use ort::AsPointer;
use ort::editor::{Graph, Model, Node, ONNX_DOMAIN, Opset};
use ort::environment::Environment;
use ort::memory::{Allocator, MemoryInfo};
use ort::operator::Attribute;
use ort::session::Session;
use ort::value::{
    Outlet, PrimitiveTensorElementType, SymbolicDimensions, Tensor, TensorRefMut, ValueType,
};

use crate::product::{Input, Output, Product, Run};
use crate::quantized::{GROUP, Quantized};
use crate::shape::Shape;

const MICROSOFT: &str = "com.microsoft";

/// What B is to the model. onnxruntime packs a constant when it makes the session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weights {
    Input,
    Constant,
}

/// What a tensor can hold.
pub trait Element: Copy + PrimitiveTensorElementType + Debug {}

impl<T: Copy + PrimitiveTensorElementType + Debug> Element for T {}

pub struct Onnxruntime(Environment);

impl Onnxruntime {
    pub fn load(path: &Path) -> Result<Self> {
        Ok(Self(ort::init_from(path)?.with_telemetry(false).build()?))
    }

    pub fn matmul(
        &self,
        operator: &str,
        product: &Rc<Product<impl Input + Element, impl Input + Element, impl Output + Element>>,
        weights: Weights,
    ) -> Result<Run> {
        let (Shape { n, k, .. }, mut graph) = (product.shape, Graph::new()?);
        if weights == Weights::Constant {
            graph.add_initializer("b", tensor(&product.b, [k, n])?, false)?;
        }
        graph.add_node(Node::new(operator, ONNX_DOMAIN, "product", ["a", "b"], ["c"], [])?)?;
        self.bind(graph, product, weights)
    }

    /// MatMulNBits on 4-bit weights, at the level of accuracy that makes the activations int8.
    pub fn matmul_nbits(&self, weights: &Quantized) -> Result<Run> {
        let (Shape { n, k, .. }, mut graph) = (weights.product.shape, Graph::new()?);
        let (codes, scales) = weights.nbits();
        graph.add_initializer("b", tensor(&codes, [n, k / GROUP, GROUP / 2])?, false)?;
        graph.add_initializer("scales", tensor(&scales, [n, k / GROUP])?, false)?;
        let numbers =
            [("K", k), ("N", n), ("bits", 4), ("block_size", GROUP), ("accuracy_level", 4)];
        let attributes =
            numbers.into_iter().map(|(name, value)| Attribute::new(name, value as i64));
        let (inputs, attributes) =
            (["a", "b", "scales"], attributes.collect::<Result<Vec<_>, _>>()?);
        graph.add_node(Node::new(
            "MatMulNBits",
            MICROSOFT,
            "product",
            inputs,
            ["c"],
            attributes,
        )?)?;
        self.bind(graph, &weights.product, Weights::Constant)
    }

    /// Makes a session of `graph`, whose node takes `a` and `b` and gives `c`.
    fn bind<L: Input + Element, R: Input + Element, O: Output + Element>(
        &self,
        mut graph: Graph,
        product: &Rc<Product<L, R, O>>,
        weights: Weights,
    ) -> Result<Run> {
        let (product, Shape { m, n, k, .. }) = (product.clone(), product.shape);
        let mut inputs = vec![outlet::<L>("a", [m, k])];
        inputs.extend((weights == Weights::Input).then(|| outlet::<R>("b", [k, n])));
        graph.set_inputs(inputs)?;
        graph.set_outputs([outlet::<O>("c", [m, n])])?;
        let mut model = Model::new([Opset::new(ONNX_DOMAIN, 21)?, Opset::new(MICROSOFT, 1)?])?;
        model.set_graph(graph)?;
        let options = Session::builder(&self.0)?.with_intra_threads(1);
        let session = model.into_session(&options.map_err(|error| anyhow!("{error}"))?)?;

        let mut binding = session.create_binding()?;
        binding.bind_input("a", &tensor(&product.a, [m, k])?)?;
        if weights == Weights::Input {
            binding.bind_input("b", &tensor(&product.b, [k, n])?)?;
        }
        let (c, sides) = (product.pointers().2.cast(), [m, n].into());
        // SAFETY: C has these sides, and the closure keeps it alive as long as the binding.
        let c = unsafe { TensorRefMut::<O>::from_raw(MemoryInfo::default(), c, sides)? };
        binding.bind_output("c", c)?;

        // `Session::run_binding` would also wrap the outputs anew on each call.
        let run = ort::api().RunWithBinding;
        Ok(Box::new(move || {
            let _alive = &product;
            // SAFETY: the binding is this session's, and null asks for the default options.
            let status = unsafe { run(session.ptr().cast_mut(), null(), binding.ptr()) };
            assert!(status.0.is_null(), "onnxruntime could not run its model");
        }))
    }
}

fn outlet<T: Element>(name: &str, sides: [usize; 2]) -> Outlet {
    let (ty, dimension_symbols) = (T::into_tensor_element_type(), SymbolicDimensions::empty(2));
    Outlet::new(name, ValueType::Tensor { ty, shape: sides.into(), dimension_symbols })
}

/// A copy of `data` from onnxruntime's allocator, which aligns to 64 bytes.
fn tensor<T: Element, const RANK: usize>(data: &[T], sides: [usize; RANK]) -> Result<Tensor<T>> {
    let mut tensor = Tensor::new(&Allocator::default(), sides)?;
    tensor.extract_tensor_mut().1.copy_from_slice(data);
    Ok(tensor)
}
