//! The calls that `tilewright::encoding` describes compute their matmul, through the C interface.

use std::collections::HashMap;

use tilewright_encoding::{Argument, Buffer, Call, Dim, Encoding, Error, Size, Tiles};
use tilewright_ffi as ffi;
use tilewright_spec::{Element, Operand, Target, flags};
use tilewright_testkit::{Data, Rng};

type Memory = HashMap<Buffer, Vec<u8>>;

/// Makes a call as compiled code would, on a CPU with no features.
fn make(call: &Call, value: impl Fn(Size) -> usize, memory: &mut Memory) {
    for member in 0..value(call.batch) {
        let word = |argument: &Argument| match *argument {
            Argument::Buffer(buffer) => {
                memory.get_mut(&buffer).unwrap().as_mut_ptr().expose_provenance()
            }
            Argument::Offset(size) => member * value(size),
            Argument::Index(size) => value(size),
            Argument::Tile(side) => side as usize,
            Argument::Padding(bits) => bits as usize,
            Argument::Flags(bits) => bits as usize,
            Argument::CpuData(_) => const { &[0u64; 8] }.as_ptr().expose_provenance(),
        };
        let words = Vec::from_iter(call.arguments.iter().map(word));
        macro_rules! call {
            ($function:ident: $($index:literal)*) => {{
                assert_eq!(words.len(), [$($index),*].len());
                ffi::$function($(words[$index] as _),*)
            }};
        }
        // SAFETY: each buffer has the bytes that the layout asks for, which is what this tests.
        let status = unsafe {
            match &*call.symbol {
                "iree_uk_pack" => call!(iree_uk_pack: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16),
                "iree_uk_unpack" => call!(iree_uk_unpack: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
                _ => call!(iree_uk_mmt4d: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16),
            }
        };
        assert_eq!(status, ffi::Status::OK, "{call:?}");
    }
}

#[test]
fn random_matmuls_are_right_with_the_tiles_of_any_target() {
    let targets =
        [("x86_64", "+avx,+avx2,+fma,+f16c"), ("aarch64", "+dotprod,+i8mm"), ("riscv64", "+v")];
    let mut rng = Rng::with_seed(3);
    for _ in 0..300 {
        let (triple, features) = rng.choice(targets).unwrap();
        let (elements, loops) = (
            rng.choice(flags::MMT4D_TYPE.values).unwrap().elements(),
            ["bmnk", "mnk", "bmk", "nk"],
        );
        let loops = rng.choice(loops).unwrap();
        let dims = ["bmk", "bkn", "bmn"].map(|own| {
            let mut letters = Vec::from_iter(own.chars().filter(|&it| loops.contains(it)));
            rng.shuffle(&mut letters);
            String::from_iter(letters)
        });
        let sizes = [3, 20, 20, 12].map(|most| rng.usize(0..=most));
        let size =
            |letter| if loops.contains(letter) { sizes["bmnk".find(letter).unwrap()] } else { 1 };
        let value = |it: Size| it.evaluate(|dim| sizes[dim as usize]).unwrap();
        // 4-bit weights are constants.
        let is_constant = elements[1].bits() == 4 || rng.bool();
        let fixed = Dim::ALL.into_iter().filter(|&dim| is_constant && dim != Dim::M || rng.bool());
        let encoding = Encoding::new(elements, &dims.join(",")).unwrap();
        let encoding =
            fixed.fold(encoding, |encoding, dim| encoding.size(dim, sizes[dim as usize]));
        let matmul =
            encoding.materialize(Target::parse(triple, features).unwrap(), Tiles::Tuned).unwrap();

        let len = |operand: usize| dims[operand].chars().map(size).product();
        let mut small =
            |operand: usize| Data::from_fn(elements[operand], len(operand), |_| rng.u8(..4).into());
        let (inputs, accumulates) = ([0, 1, 2].map(&mut small), rng.bool());
        let mut memory = Memory::new();
        for (operand, plain) in Operand::ALL.into_iter().zip(&inputs) {
            let (layout, packed) = (matmul.operand(operand), Buffer::Packed(operand));
            memory.insert(Buffer::Plain(operand), aligned(&plain.bytes));
            if operand == Operand::Rhs && is_constant {
                memory.insert(packed, aligned(&layout.pack(&plain.bytes).unwrap()));
            } else {
                memory.insert(packed, aligned(&vec![0xFF; value(layout.bytes())]));
                make(&layout.pack_call().unwrap(), value, &mut memory);
            }
        }
        make(&matmul.mmt4d_call(accumulates).unwrap(), value, &mut memory);
        make(&matmul.operand(Operand::Result).unpack_call().unwrap(), value, &mut memory);

        let mut expected =
            Data::from_fn(
                elements[2],
                len(2),
                |i| if accumulates { inputs[2].get(i) } else { 0.0 },
            );
        for point in 0.."bmnk".chars().map(size).product() {
            let index = |letter| {
                let inner: usize =
                    "bmnk".chars().skip_while(|&it| it != letter).skip(1).map(size).product();
                point / inner % size(letter)
            };
            let [a, b, c] =
                dims.each_ref().map(|own| own.chars().fold(0, |at, it| at * size(it) + index(it)));
            expected.set(c, expected.get(c) + inputs[0].get(a) * inputs[1].get(b));
        }
        assert_eq!(memory[&Buffer::Plain(Operand::Result)], expected.bytes, "{matmul:?}");
    }
}

/// A copy that has memory even if it is empty, which the allocator aligns.
fn aligned(bytes: &[u8]) -> Vec<u8> {
    let mut copy = Vec::with_capacity(bytes.len() + 16);
    copy.extend(bytes);
    copy
}

#[test]
fn what_has_no_layout_or_no_call_is_refused() {
    use Element::*;
    for dims in ["", "mk,kn", "mk,kn,nk", "mm,mn,mn", "k,k,", "bmk,kn,bmn", "ik,kj,ij"] {
        assert_eq!(Encoding::new([F32; 3], dims), Err(Error::Dimensions(dims.into())));
    }
    let (target, floats) = (Target::parse("aarch64", "").unwrap(), Encoding::matmul([F32; 3]));
    let tuned = |encoding: Encoding| encoding.materialize(target, Tiles::Tuned);
    assert_eq!(tuned(Encoding::matmul([S32; 3])), Err(Error::Untiled));
    assert_eq!(tuned(floats.clone().round_dims_to([8, 4, 1])), Err(Error::Untiled));
    assert_eq!(
        tuned(floats.clone().size(Dim::M, 1 << 40).size(Dim::K, 1 << 40)),
        Err(Error::TooLarge)
    );

    let nibbles = tuned(Encoding::matmul([S8, S4, S32]).size(Dim::N, 20).size(Dim::K, 3)).unwrap();
    assert_eq!(nibbles.operand(Operand::Rhs).pack_call(), Err(Error::NoPacking(S4)));
    assert_eq!(
        nibbles.operand(Operand::Rhs).pack(&[0; 29]),
        Err(Error::WrongLength { expected: 30, found: 29 })
    );
    assert_eq!(nibbles.operand(Operand::Lhs).pack(&[]), Err(Error::DynamicConstant));
    let mixed = Encoding::matmul([F32, F16, F32]).materialize(target, Tiles::Iree).unwrap();
    assert_eq!(mixed.mmt4d_call(false), Err(Error::NoKernel));
}
