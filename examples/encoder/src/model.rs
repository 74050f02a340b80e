//! The layers of the model, and one pass through them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tilewright::weights::WeightFile;
use tilewright::{MatMut, MatRef, Matmul};

use crate::linear::{Linear, Precision, Then};
use crate::rows::{self, Norm};

/// The numbers in an embedding.
pub const WIDTH: usize = 384;
const INNER: usize = 1536;
const HEADS: usize = 12;
const HEAD: usize = WIDTH / HEADS;
const LAYERS: usize = 6;
const WORDS: usize = 30522;
const POSITIONS: usize = 512;

/// The model, with the memory that a pass through it needs.
pub struct Encoder {
    words: Vec<f32>,
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    room: Room,
}

struct Layer {
    /// Gives a token's queries, keys and values side by side.
    heads: Linear,
    output: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    norm: Norm,
}

/// Activations, with a row for each token of each sentence.
#[derive(Default)]
struct Room {
    x: Vec<f32>,
    heads: Vec<f32>,
    scores: Vec<f32>,
    factors: Vec<f32>,
    mixed: Vec<f32>,
    attended: Vec<f32>,
    inner: Vec<f32>,
    bytes: Vec<u8>,
}

impl Encoder {
    /// Reads the `model.safetensors` in `folder`.
    pub fn load(folder: &Path, precision: Precision) -> Result<Self> {
        let file = WeightFile::open(folder)
            .with_context(|| format!("cannot read {}", folder.display()))?;
        let tensor = |name: &str, shape: &[usize]| {
            let tensor = file.tensor(name)?;
            ensure!(tensor.shape() == shape, "{name} is {:?}, and not {shape:?}", tensor.shape());
            Ok(tensor.to_f32()?)
        };
        let norm = |name: &str| {
            let [factors, terms] =
                ["weight", "bias"].map(|it| tensor(&format!("{name}.LayerNorm.{it}"), &[WIDTH]));
            anyhow::Ok(Norm { factors: factors?, terms: terms? })
        };
        let layer = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let linear = |parts: &[&str], outputs, inputs| {
                let (mut weights, mut bias) = (Vec::new(), Vec::new());
                for part in parts {
                    weights.extend(tensor(&(name(part) + ".weight"), &[outputs, inputs])?);
                    bias.extend(tensor(&(name(part) + ".bias"), &[outputs])?);
                }
                anyhow::Ok(Linear::new(&weights, bias, precision)?)
            };
            Ok(Layer {
                heads: linear(
                    &["attention.self.query", "attention.self.key", "attention.self.value"],
                    WIDTH,
                    WIDTH,
                )?,
                output: linear(&["attention.output.dense"], WIDTH, WIDTH)?,
                attention_norm: norm(&name("attention.output"))?,
                up: linear(&["intermediate.dense"], INNER, WIDTH)?,
                down: linear(&["output.dense"], WIDTH, INNER)?,
                norm: norm(&name("output"))?,
            })
        };
        let table =
            |name, rows| tensor(&format!("embeddings.{name}_embeddings.weight"), &[rows, WIDTH]);
        // Every token is of the first type.
        let (mut positions, types) = (table("position", POSITIONS)?, table("token_type", 2)?);
        positions.iter_mut().zip(types[..WIDTH].iter().cycle()).for_each(|(x, term)| *x += term);
        Ok(Self {
            words: table("word", WORDS)?,
            positions,
            norm: norm("embeddings")?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
            room: Room::default(),
        })
    }

    /// The embedding of each sentence of tokens. Its length is 1.
    pub fn embed(&mut self, sentences: &[Vec<u32>]) -> Result<Vec<[f32; WIDTH]>> {
        let Some(tokens) = sentences.iter().map(Vec::len).max() else { return Ok(Vec::new()) };
        let is_valid =
            |it: &Vec<u32>| !it.is_empty() && it.iter().all(|&token| (token as usize) < WORDS);
        ensure!(
            tokens <= POSITIONS && sentences.iter().all(is_valid),
            "a sentence needs 1 to {POSITIONS} known tokens"
        );

        // Shorter sentences are padded with tokens that no other attends to.
        let (room, mut mask) = (&mut self.room, Vec::new());
        room.x.clear();
        for sentence in sentences {
            for (index, position) in self.positions.chunks(WIDTH).take(tokens).enumerate() {
                let word = &self.words[sentence.get(index).map_or(0, |&it| it as usize * WIDTH)..];
                room.x.extend(word.iter().zip(position).map(|(word, position)| word + position));
                mask.push(if index < sentence.len() { 0.0 } else { f32::NEG_INFINITY });
            }
        }
        self.norm.apply(&mut room.x);
        for layer in &self.layers {
            layer.apply(room, &mask, [sentences.len(), tokens])?;
        }
        let each = room.x.chunks(tokens * WIDTH).zip(sentences);
        Ok(each.map(|(rows, sentence)| direction(&rows[..sentence.len() * WIDTH])).collect())
    }
}

impl Layer {
    fn apply(&self, room: &mut Room, mask: &[f32], size: [usize; 2]) -> Result<()> {
        let rows = mask.len();
        self.heads.apply(&room.x, rows, Then::Nothing, &mut room.heads, &mut room.bytes)?;
        attend(room, mask, size)?;
        let Room { x, mixed, attended, inner, bytes, .. } = room;
        self.output.apply(mixed, rows, Then::Add(x), attended, bytes)?;
        self.attention_norm.apply(attended);
        self.up.apply(attended, rows, Then::Gelu, inner, bytes)?;
        self.down.apply(inner, rows, Then::Add(attended), x, bytes)?;
        self.norm.apply(x);
        Ok(())
    }
}

/// Mixes the values of each head of each sentence, by how well their keys match its queries.
fn attend(room: &mut Room, mask: &[f32], [sentences, tokens]: [usize; 2]) -> Result<()> {
    let Room { heads, scores, factors, mixed, .. } = room;
    let (square, rows) = (tokens * tokens, sentences * tokens);
    for (buffer, each) in [(&mut *scores, HEADS * tokens), (factors, HEADS), (mixed, WIDTH)] {
        buffer.resize(rows * each, 0.0);
    }
    let part =
        |index: usize| MatRef::strided(&heads[index * WIDTH..], tokens, HEAD, [3 * WIDTH, 1]);
    let [queries, keys, values] = [part(0)?, part(1)?.transposed(), part(2)?]
        .map(|first| first.batch(HEADS, HEAD)?.batch(sentences, tokens * 3 * WIDTH));

    let mut matmul = Matmul::new(queries?, keys?);
    if mask.contains(&f32::NEG_INFINITY) {
        matmul =
            matmul.plus(MatRef::row_major(mask, 1, tokens)?.batch(1, 0)?.batch(sentences, tokens)?);
    }
    matmul.run(
        MatMut::row_major(scores, tokens, tokens)?
            .batch(HEADS, square)?
            .batch(sentences, HEADS * square)?,
    )?;
    rows::softmax(scores, (HEAD as f32).sqrt().recip(), factors);
    let weights = MatRef::row_major(scores, tokens, tokens)?
        .batch(HEADS, square)?
        .batch(sentences, HEADS * square)?;
    Ok(Matmul::new(weights, values?)
        .times(
            MatRef::row_major(factors, tokens, 1)?
                .batch(HEADS, tokens)?
                .batch(sentences, HEADS * tokens)?,
        )
        .run(
            MatMut::strided(mixed, tokens, HEAD, [WIDTH, 1])?
                .batch(HEADS, HEAD)?
                .batch(sentences, tokens * WIDTH)?,
        )?)
}

/// The sum of some rows, scaled to a length of 1.
fn direction(rows: &[f32]) -> [f32; WIDTH] {
    let mut sum = [0.0; WIDTH];
    for row in rows.chunks(WIDTH) {
        sum.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
    }
    let length = rows::sum(&sum, |x| x * x).sqrt();
    sum.map(|x| x / length)
}
