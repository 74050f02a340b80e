//! What is compared with what.

use std::rc::Rc;

use anyhow::Result;
use clap::ValueEnum;
use tilewright::{Element, Rounding, Supported, bf16, f16};
use tilewright_spec::quantization::GgufType;

use crate::ours;
use crate::peers::{Field, Peers, onnxruntime};
use crate::product::{F32, Input, Plain, Product, Real, Run};
use crate::quantized::Quantized;
use crate::race::{Contestant, Race};
use crate::shape::Shape;

const DEFAULT: Rounding = Rounding::Reproducible;

/// A part of the benchmark that can be run alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Section {
    /// f32 with B as given, against the best peer.
    Given,
    /// f32 with B stored N×K, against the best peer.
    Transposed,
    /// The same with Rounding::Fast.
    Fast,
    /// f32 with B prepacked, against the best peer.
    Prepacked,
    /// Exact int8 with B prepacked, against onnxruntime.
    Int8,
    /// f64 with B as given, against the best peer.
    Double,
    /// The sweep of `random` through our cblas_sgemm and cblas_dgemm, against OpenBLAS's.
    Blas,
    /// u8 × u8, and u8 × s8 with weights within ±64, against the same in onnxruntime.
    Unsigned,
    /// Random shapes, layouts and accumulation, against OpenBLAS. int8 is against onnxruntime.
    Random,
    /// 4³ to 16³: a kept plan against libxsmm, and a plain call against OpenBLAS.
    Tiny,
    /// Prepacked f16 and bf16 weights, against our own f32.
    Half,
    /// Each of GGUF's types, against ggml. Q4_0 is against MatMulNBits too.
    Quantized,
    /// The same for one row times 512 MB of weights. It ignores --seconds.
    Memory,
    /// Two threads against one.
    Threads,
    /// 8192³ against 2048³. It takes as long as it takes, whatever --seconds says.
    Large,
}

/// Races that are reported under one title.
pub struct Series {
    pub section: Section,
    pub title: String,
    pub races: Vec<Race>,
}

/// The sections that race against peers.
pub const AGAINST_PEERS: [Section; 5] =
    [Section::Given, Section::Transposed, Section::Fast, Section::Prepacked, Section::Int8];

impl Section {
    /// Whether each of its series spans all its shapes. The others have a series for each shape.
    pub fn has_mean(self) -> bool {
        matches!(self, Self::Double | Self::Blas | Self::Unsigned | Self::Random | Self::Tiny)
            || AGAINST_PEERS.contains(&self)
    }

    /// Whether its shapes are drawn at random.
    pub fn is_sweep(self) -> bool {
        matches!(self, Self::Random | Self::Blas)
    }

    /// Sets up and checks every contestant. `shapes`, if there are any, replace the section's own.
    pub fn set_up(self, peers: &Peers, shapes: &[Shape], seed: u64) -> Result<Vec<Series>> {
        let or = |own: &[Shape]| if shapes.is_empty() { own } else { shapes }.to_vec();
        let mut all = Vec::new();
        match self {
            Self::Given | Self::Transposed | Self::Fast | Self::Prepacked | Self::Int8 => {
                let laid_out = |shape: Shape| match self {
                    Self::Given => shape,
                    Self::Transposed | Self::Fast => {
                        Shape { transposed: [false, true, false], ..shape }
                    }
                    _ => shape.plain(),
                };
                let shapes = Vec::from_iter(or(&Shape::LISTED).into_iter().map(laid_out));
                all.push(self.against(peers, Field::All, &shapes)?);
            }
            Self::Double => {
                let ours = |product: &Plain<f64>| Ok(ours::as_given(product, DEFAULT));
                all.push(self.floats(
                    "f64, B as given",
                    peers,
                    Field::All,
                    &or(&Shape::LISTED),
                    ours,
                )?);
            }
            Self::Blas => {
                let (shapes, field) = (or(&Shape::sweep(seed)), Field::Openblas);
                all.push(self.floats::<f32>(
                    "Sweep, cblas_sgemm",
                    peers,
                    field,
                    &shapes,
                    |it| peers.our_gemm(it),
                )?);
                all.push(self.floats::<f64>(
                    "Sweep, cblas_dgemm",
                    peers,
                    field,
                    &shapes,
                    |it| peers.our_gemm(it),
                )?);
            }
            Self::Unsigned => {
                let shapes = Vec::from_iter(or(&Shape::LISTED).into_iter().map(Shape::plain));
                let full =
                    shapes.iter().map(|&it| same_types(peers, &Product::<u8, u8, i32>::random(it)));
                let small =
                    shapes.iter().map(|&it| same_types(peers, &Product::with_small_weights(it)));
                for (title, races) in [
                    ("u8 × u8", full.collect::<Result<_>>()?),
                    ("u8 × s8 within ±64", small.collect::<Result<_>>()?),
                ] {
                    all.push(Series {
                        section: self,
                        title: format!("{title}, B prepacked"),
                        races,
                    });
                }
            }
            Self::Random => {
                let shapes = or(&Shape::sweep(seed));
                let plain = Vec::from_iter(shapes.iter().take(40).map(|shape| shape.plain()));
                for (section, title, shapes) in [
                    (Self::Given, "f32", &shapes),
                    (Self::Fast, "f32, Fast", &shapes),
                    (Self::Prepacked, "f32, B prepacked", &shapes),
                    (Self::Int8, "int8, B prepacked", &plain),
                ] {
                    let races = section.against(peers, Field::Openblas, shapes)?.races;
                    all.push(Series { section: self, title: format!("Sweep, {title}"), races });
                }
            }
            Self::Tiny => {
                let shapes = or(&Shape::tiny());
                for (section, field, title) in [
                    (Self::Tiny, Field::Libxsmm, "Tiny, a kept plan over libxsmm"),
                    (Self::Given, Field::Openblas, "Tiny, a plain call over OpenBLAS"),
                ] {
                    let races = section.against(peers, field, &shapes)?.races;
                    all.push(Series { section: self, title: title.into(), races });
                }
            }
            Self::Half => {
                for shape in or(&Shape::LANGUAGE_MODEL) {
                    let (half, brain) = (Product::random(shape), Product::random(shape));
                    let half = Race::new(&half, ours::prepacked::<f32, f16, f32>(&half)?)?;
                    let brain = Race::new(&brain, ours::prepacked::<f32, bf16, f32>(&brain)?)?;
                    for (name, mut race) in [("f16", half), ("bf16", brain)] {
                        let full: F32 = Product::random(shape);
                        race.rivals.push(own("f32", &full, ours::prepacked(&full)?)?);
                        all.push(self.single(&format!("{name} weights over f32"), race));
                    }
                }
            }
            Self::Quantized | Self::Memory => {
                let (own, bytes) = if self == Self::Memory { (1, 512_000_000) } else { (2, 0) };
                for shape in or(&Shape::LANGUAGE_MODEL[..own]).into_iter().map(Shape::plain) {
                    for ty in GgufType::ALL {
                        let weights = Quantized::random(peers, ty, shape, bytes)?;
                        let mut race = Race::new(&weights.product, ours::quantized(&weights)?)?;
                        peers.quantized(&weights, &mut race)?;
                        if self == Self::Memory {
                            race.settle(weights.copies, 5);
                        }
                        let place = if self == Self::Memory { " from memory" } else { "" };
                        all.push(self.single(&format!("{}{place}", ty.name), race));
                    }
                }
            }
            Self::Threads => {
                for shape in or(&[Shape::cube(1024)]) {
                    let product: F32 = Product::random(shape);
                    let mut race = Race::new(&product, ours::on_two_threads(&product)?)?;
                    // A core that has been idle can take longer to wake than one product does.
                    race.ours = repeated("tilewright", &product, ours::on_two_threads(&product)?)?;
                    race.rivals.push(repeated(
                        "one thread",
                        &product,
                        ours::as_given(&product, DEFAULT),
                    )?);
                    all.push(self.single("Two threads over one", race));
                }
            }
            Self::Large => {
                for shape in or(&[Shape::cube(8192)]) {
                    all.push(self.single("A large product over 2048³", large(shape)?));
                }
            }
        }
        Ok(all)
    }

    fn against(self, peers: &Peers, field: Field, shapes: &[Shape]) -> Result<Series> {
        let title = match self {
            Self::Transposed => "f32, B transposed",
            Self::Fast => "The same, Fast",
            Self::Prepacked => "f32, B prepacked",
            Self::Int8 => "int8, B prepacked",
            _ => "f32, B as given",
        };
        let race = |&shape| {
            if self == Self::Int8 {
                let product = Product::<i8, i8, i32>::random(shape);
                let mut race = Race::new(&product, ours::prepacked(&product)?)?;
                peers.int8(&mut race);
                return Ok(race);
            }
            let product = Product::random(shape);
            let ours = match self {
                Self::Prepacked => ours::prepacked(&product)?,
                Self::Tiny => ours::planned(&product)?,
                Self::Fast => ours::as_given(&product, Rounding::Fast),
                _ => ours::as_given(&product, DEFAULT),
            };
            let mut race = Race::new(&product, ours)?;
            let enter = if self == Self::Prepacked { Peers::prepacked } else { Peers::as_given };
            enter(peers, field, &product, &mut race);
            Ok(race)
        };
        let races = shapes.iter().map(race).collect::<Result<_>>()?;
        Ok(Series { section: self, title: title.into(), races })
    }

    /// Races `ours` with those of the field that have both types of floats.
    fn floats<T: Real>(
        self,
        title: &str,
        peers: &Peers,
        field: Field,
        shapes: &[Shape],
        ours: impl Fn(&Plain<T>) -> Result<Run>,
    ) -> Result<Series> {
        let race = |&shape| {
            let product = Product::random(shape);
            let mut race = Race::new(&product, ours(&product)?)?;
            peers.of_any_type(field, &product, &mut race);
            Ok(race)
        };
        Ok(Series {
            section: self,
            title: title.into(),
            races: shapes.iter().map(race).collect::<Result<_>>()?,
        })
    }

    fn single(self, title: &str, race: Race) -> Series {
        let title = format!("{title}, {}", race.shape);
        Series { section: self, title, races: vec![race] }
    }
}

/// Races an integer product against onnxruntime's.
fn same_types<R: Input + Element + onnxruntime::Element>(
    peers: &Peers,
    product: &Rc<Product<u8, R, i32>>,
) -> Result<Race>
where
    (u8, R, i32): Supported,
{
    let mut race = Race::new(product, ours::prepacked(product)?)?;
    peers.integers(product, &mut race);
    Ok(race)
}

/// A rival of our own making, which must be right.
fn own(name: &'static str, product: &F32, run: Run) -> Result<Contestant> {
    Contestant::checked(name, product, 1, run)
}

/// The same, with many products to a run.
fn repeated(name: &'static str, product: &F32, mut once: Run) -> Result<Contestant> {
    const TIMES: u32 = 16;
    Contestant::checked(name, product, TIMES, Box::new(move || (0..TIMES).for_each(|_| once())))
}

/// A run of many seconds cannot slip between interruptions, so its rival is a long run too.
fn large(shape: Shape) -> Result<Race> {
    let (large, small): (F32, F32) = (Product::random(shape), Product::random(Shape::cube(2048)));
    let mut race = Race::new(&large, ours::as_given(&large, DEFAULT))?;
    race.rivals.push(repeated("2048³", &small, ours::as_given(&small, DEFAULT))?);
    Ok(race)
}

impl Series {
    /// The geometric mean of the ratios. There is none if a race has no rival left.
    pub fn mean(&self) -> Option<f64> {
        let logs: Option<f64> = self.races.iter().map(|race| Some(race.ratio()?.ln())).sum();
        Some((logs? / self.races.len() as f64).exp())
    }

    /// How many of the ratios are below `bound`.
    pub fn below(&self, bound: f64) -> usize {
        self.races.iter().filter_map(Race::ratio).filter(|&ratio| ratio < bound).count()
    }

    /// The lowest ratio, and its shape.
    pub fn worst(&self) -> Option<(f64, Shape)> {
        let ratios = self.races.iter().filter_map(|race| Some((race.ratio()?, race.shape)));
        ratios.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}
