//! What is compared with what.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use tilewright::{Quantization, bf16, f16};

use crate::ours;
use crate::peers::{Field, Peers};
use crate::product::{F32, Product, Run};
use crate::quantized::{GROUP, Quantized};
use crate::race::{Contestant, Race};
use crate::shape::Shape;

/// A part of the benchmark that can be run alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Section {
    /// f32 with B as given, against the best peer.
    Given,
    /// f32 with B prepacked, against the best peer.
    Prepacked,
    /// Exact int8 with B prepacked, against onnxruntime.
    Int8,
    /// Those three on twenty random shapes, against OpenBLAS and onnxruntime.
    Random,
    /// Prepacked f16 and bf16 weights, against our own f32.
    Half,
    /// Q4_0 and Q8_0 weights, against ggml and MatMulNBits.
    Quantized,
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
pub const AGAINST_PEERS: [Section; 3] = [Section::Given, Section::Prepacked, Section::Int8];

impl Section {
    /// Whether each of its series spans all its shapes. The others have a series for each shape.
    pub fn has_mean(self) -> bool {
        self == Self::Random || AGAINST_PEERS.contains(&self)
    }

    /// Sets up and checks every contestant. `shapes`, if there are any, replace the section's own.
    pub fn set_up(self, peers: &Peers, shapes: &[Shape], seed: u64) -> Result<Vec<Series>> {
        let or = |own: &[Shape]| if shapes.is_empty() { own } else { shapes }.to_vec();
        let mut all = Vec::new();
        match self {
            Self::Given | Self::Prepacked | Self::Int8 => {
                all.push(self.against(peers, Field::All, &or(&Shape::LISTED))?);
            }
            Self::Random => {
                let (field, shapes) = (Field::OpenblasAndOnnxruntime, or(&Shape::random(seed)));
                for section in AGAINST_PEERS {
                    let series = section.against(peers, field, &shapes)?;
                    let title = format!("Random shapes, {}", series.title);
                    all.push(Series { section: self, title, ..series });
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
            Self::Quantized => {
                for shape in or(&Shape::LANGUAGE_MODEL) {
                    ensure!(shape.k % GROUP == 0, "the K of {shape} is not a multiple of {GROUP}");
                    let formats = [("Q4_0", Quantization::Q4_0), ("Q8_0", Quantization::Q8_0)];
                    for (name, format) in formats {
                        let weights = Quantized::random(format, shape);
                        let mut race = Race::new(&weights.product, ours::quantized(&weights)?)?;
                        peers.quantized(&weights, &mut race)?;
                        all.push(self.single(&format!("{name} over the best peer"), race));
                    }
                }
            }
            Self::Threads => {
                for shape in or(&[Shape::cube(1024)]) {
                    let product = Product::random(shape);
                    let mut race = Race::new(&product, ours::on_two_threads(&product)?)?;
                    race.rivals.push(own("one thread", &product, ours::as_given(&product))?);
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
            Self::Given => "f32, B as given",
            Self::Prepacked => "f32, B prepacked",
            _ => "int8, B prepacked",
        };
        let race = |&shape| {
            let mut race;
            if self == Self::Int8 {
                let product = Product::<i8, i8, i32>::random(shape);
                race = Race::new(&product, ours::prepacked(&product)?)?;
                peers.int8(&mut race);
            } else if self == Self::Given {
                let product = Product::random(shape);
                race = Race::new(&product, ours::as_given(&product))?;
                peers.as_given(field, &product, &mut race);
            } else {
                let product = Product::random(shape);
                race = Race::new(&product, ours::prepacked(&product)?)?;
                peers.prepacked(field, &product, &mut race);
            }
            Ok(race)
        };
        let races = shapes.iter().map(race).collect::<Result<_>>()?;
        Ok(Series { section: self, title: title.into(), races })
    }

    fn single(self, title: &str, race: Race) -> Series {
        let title = format!("{title}, {}", race.shape);
        Series { section: self, title, races: vec![race] }
    }
}

/// A rival of our own making, which must be right.
fn own(name: &'static str, product: &F32, run: Run) -> Result<Contestant> {
    Contestant::checked(name, product, 1, run)
}

/// A run of many seconds cannot slip between interruptions, so its rival is a long run too.
fn large(shape: Shape) -> Result<Race> {
    const TIMES: u32 = 16;
    let (large, small) = (Product::random(shape), Product::random(Shape::cube(2048)));
    let (mut race, mut once) = (Race::new(&large, ours::as_given(&large))?, ours::as_given(&small));
    let run = Box::new(move || (0..TIMES).for_each(|_| once()));
    race.rivals.push(Contestant::checked("2048³", &small, TIMES, run)?);
    Ok(race)
}

impl Series {
    /// The geometric mean of the ratios. There is none if a race has no rival left.
    pub fn mean(&self) -> Option<f64> {
        let logs: Option<f64> = self.races.iter().map(|race| Some(race.ratio()?.ln())).sum();
        Some((logs? / self.races.len() as f64).exp())
    }

    /// The lowest ratio, and its shape.
    pub fn worst(&self) -> Option<(f64, Shape)> {
        let ratios = self.races.iter().filter_map(|race| Some((race.ratio()?, race.shape)));
        ratios.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}
