//! What the `gguf` and `packed` targets require of any file of weights.

use tilewright::weights::{Tensor, WeightFile};
use tilewright::{Cpu, Mat, Matmul, Quantization};

/// Panics unless `bytes` are refused, or can be used and packed again with the same numbers.
pub fn read_weights(bytes: Vec<u8>) {
    let Ok(file) = WeightFile::from_bytes(bytes) else { return };
    file.tensors().for_each(multiply);
    let mut packed = Vec::new();
    if file.pack(&mut packed, Cpu::detect(), |_| None, |_| ()).is_err() {
        return;
    }
    let packed = WeightFile::from_bytes(packed).expect("a file that we wrote can be read");
    assert_eq!(packed.tensors().len(), file.tensors().len());
    for (before, after) in file.tensors().zip(packed.tensors()) {
        assert_eq!((before.name(), before.shape()), (after.name(), after.shape()));
        assert_eq!(numbers(before), numbers(after));
    }
}

/// The bits of each float, except that a NaN has none.
fn numbers(tensor: Tensor) -> Option<Vec<Option<u32>>> {
    let bits = |number: f32| (!number.is_nan()).then(|| number.to_bits());
    Some(tensor.to_f32().ok()?.into_iter().map(bits).collect())
}

fn multiply(tensor: Tensor) {
    for format in [None, Some(Quantization::Q4_0)] {
        let Ok(weights) = tensor.weights_for(Cpu::detect(), format) else { continue };
        let [k, n] = weights.shape();
        let (x, mut y) = (Mat::<f32>::zeros(1, k).unwrap(), Mat::zeros(1, n).unwrap());
        Matmul::new(x.view(), &weights).run(y.view_mut()).expect("weights can be multiplied by");
    }
}
