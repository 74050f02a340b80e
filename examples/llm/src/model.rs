//! The layers of a transformer, and one pass through them.

use anyhow::{Context as _, Result, ensure};
use tilewright::weights::{WeightFile, Weights};
use tilewright::{Cpu, Function, Mat, MatRef, Matmul, Quantization};

use crate::Config;
use crate::attention::{Cache, Rotation, attend};

/// A model's weights. Those of a packed file are borrowed from it.
pub struct Model<'a> {
    config: Config,
    embeddings: Weights<'a>,
    layers: Vec<Layer<'a>>,
    norm: Vec<f32>,
    /// None if the embeddings serve as the last layer too.
    head: Option<Weights<'a>>,
    /// Whether its tensors are named and ordered as llama.cpp has them.
    is_gguf: bool,
}

struct Layer<'a> {
    attention_norm: Vec<f32>,
    query: Weights<'a>,
    key: Weights<'a>,
    value: Weights<'a>,
    output: Weights<'a>,
    mlp_norm: Vec<f32>,
    gate: Weights<'a>,
    up: Weights<'a>,
    down: Weights<'a>,
}

/// What a model remembers of the tokens that it has been given.
#[derive(Clone, Default)]
pub struct Context {
    tokens: usize,
    caches: Vec<Cache>,
}

impl<'a> Model<'a> {
    /// Takes the weights from `file`, and quantizes its floats if a format is given.
    pub fn load(
        config: &Config,
        file: &'a WeightFile,
        format: Option<Quantization>,
    ) -> Result<Self> {
        let tensor = |name: &str, shape: &[usize]| {
            let tensor = file.tensor(&format!("{name}.weight"))?;
            ensure!(tensor.shape() == shape, "{name} is {:?}, and not {shape:?}", tensor.shape());
            Ok(tensor)
        };
        let Config { vocab_size: words, hidden_size: width, intermediate_size: inner, .. } =
            *config;
        let vector = |name: &str| anyhow::Ok(tensor(name, &[width])?.to_f32()?);
        let matrix = |name: &str, outputs, inputs| {
            anyhow::Ok(tensor(name, &[outputs, inputs])?.weights_for(Cpu::detect(), format)?)
        };
        // Each tensor has Hugging Face's name, or llama.cpp's.
        let is_gguf = file.tensor("token_embd.weight").is_ok();
        let either = |names: [&'static str; 2]| names[usize::from(is_gguf)];
        let layer = |index| {
            let name =
                |part| format!("{}.{index}.{}", either(["model.layers", "blk"]), either(part));
            Ok(Layer {
                attention_norm: vector(&name(["input_layernorm", "attn_norm"]))?,
                query: matrix(&name(["self_attn.q_proj", "attn_q"]), width, width)?,
                key: matrix(&name(["self_attn.k_proj", "attn_k"]), config.key_size(), width)?,
                value: matrix(&name(["self_attn.v_proj", "attn_v"]), config.key_size(), width)?,
                output: matrix(&name(["self_attn.o_proj", "attn_output"]), width, width)?,
                mlp_norm: vector(&name(["post_attention_layernorm", "ffn_norm"]))?,
                gate: matrix(&name(["mlp.gate_proj", "ffn_gate"]), inner, width)?,
                up: matrix(&name(["mlp.up_proj", "ffn_up"]), inner, width)?,
                down: matrix(&name(["mlp.down_proj", "ffn_down"]), width, inner)?,
            })
        };
        let has_head = !config.tie_word_embeddings;
        Ok(Self {
            config: config.clone(),
            embeddings: matrix(either(["model.embed_tokens", "token_embd"]), words, width)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            norm: vector(either(["model.norm", "output_norm"]))?,
            head: has_head
                .then(|| matrix(either(["lm_head", "output"]), words, width))
                .transpose()?,
            is_gguf,
        })
    }

    /// Adds `tokens` to the context, and returns the logits of the token that comes next.
    pub fn feed(&self, context: &mut Context, tokens: &[u32]) -> Result<Vec<f32>> {
        let Config { hidden_size: width, max_position_embeddings: most, .. } = self.config;
        let positions = context.tokens..context.tokens + tokens.len();
        ensure!(!tokens.is_empty(), "there is no token to go on from");
        ensure!(positions.end <= most, "the model cannot take more than {most} tokens");

        let mut x = Mat::zeros(tokens.len(), width)?;
        for (row, &token) in x.as_mut_slice().chunks_mut(width).zip(tokens) {
            let embedding = self.embeddings.column(token as usize);
            row.copy_from_slice(&embedding.with_context(|| format!("there is no token {token}"))?);
        }
        context.tokens = positions.end;
        context.caches.resize(self.layers.len(), Cache::default());
        let rotation = Rotation::new(&self.config, positions, self.is_gguf);
        for (layer, cache) in self.layers.iter().zip(&mut context.caches) {
            self.attention(layer, &rotation, cache, &mut x)?;
            self.mlp(layer, &mut x)?;
        }

        let x = self.normalized(&x, &self.norm);
        let last = MatRef::row_major(&x.as_slice()[(tokens.len() - 1) * width..], 1, width)?;
        Ok(linear(last, self.head.as_ref().unwrap_or(&self.embeddings))?.as_slice().to_vec())
    }

    fn attention(
        &self,
        layer: &Layer<'_>,
        rotation: &Rotation,
        cache: &mut Cache,
        x: &mut Mat<f32>,
    ) -> tilewright::Result<()> {
        let input = self.normalized(x, &layer.attention_norm);
        let queries = rotation.apply(linear(input.view(), &layer.query)?);
        let keys = rotation.apply(linear(input.view(), &layer.key)?);
        cache.extend(&keys, &linear(input.view(), &layer.value)?);
        let mixed = attend(&self.config, &queries, cache)?;
        Matmul::new(mixed.view(), &layer.output).accumulate().run(x.view_mut())
    }

    fn mlp(&self, layer: &Layer<'_>, x: &mut Mat<f32>) -> tilewright::Result<()> {
        let input = self.normalized(x, &layer.mlp_norm);
        let up = linear(input.view(), &layer.up)?;
        let mut inner = Mat::zeros(up.shape()[0], up.shape()[1])?;
        Matmul::new(&input, &layer.gate).apply(Function::Silu).times(up.view()).run(&mut inner)?;
        Matmul::new(inner.view(), &layer.down).accumulate().run(x.view_mut())
    }

    /// Each row over its root mean square, times `gains`.
    fn normalized(&self, x: &Mat<f32>, gains: &[f32]) -> Mat<f32> {
        let mut x = x.clone();
        for row in x.as_mut_slice().chunks_mut(gains.len()) {
            let mean = row.iter().map(|number| number * number).sum::<f32>() / gains.len() as f32;
            let scale = (mean + self.config.rms_norm_eps).sqrt().recip();
            row.iter_mut().zip(gains).for_each(|(number, gain)| *number *= scale * gain);
        }
        x
    }
}

fn linear(x: MatRef<'_, f32>, weights: &Weights<'_>) -> tilewright::Result<Mat<f32>> {
    let mut y = Mat::zeros(x.shape()[0], weights.shape()[1])?;
    Matmul::new(x, weights).run(y.view_mut())?;
    Ok(y)
}
