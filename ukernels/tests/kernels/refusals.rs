//! Calls that must fail, and write nothing.

use crate::with_guards;
use tilewright_spec::{Element, MatmulType, Rounding, Tile};
use tilewright_testkit::Edge;
use tilewright_ukernels::{Cpu, Error, Kernel, Mmt4d, Packing, Panels, Strided};

/// The error of `call`, which is given an input and an output of 1,024 aligned bytes.
fn refusal(call: impl FnOnce(&[u8], &mut [u8]) -> Result<(), Error>) -> Error {
    with_guards(|[input, output, _]| {
        let output = output.place(&[7; 1024], Edge::End);
        let error = call(input.place(&[1; 1024], Edge::End), output).unwrap_err();
        assert_eq!(output, [7; 1024]);
        error
    })
}

pub fn of_mmt4d(cpu: Cpu) {
    let kernel = |ty, tile| Kernel::new(cpu, ty, tile, Rounding::Reproducible);
    let tile_error = |ty, tile| kernel(ty, tile).unwrap_err();
    assert_eq!(tile_error(MatmulType::F32F32F32, Tile::new(8, 0, 1)), Error::TileSize);
    assert_eq!(tile_error(MatmulType::F32F32F32, Tile::new(1 << 15, 8, 1)), Error::TileSize);
    assert_eq!(tile_error(MatmulType::S8S4S32, Tile::new(8, 8, 3)), Error::OddNibble);

    let error = |[m, n, k]: [usize; 3], offset, stride, skip| {
        refusal(|input, output| {
            let (lhs, rhs) = (
                Panels { data: input, offset: 0, strides: [64] },
                Panels { data: input, offset, strides: [stride] },
            );
            let out = Panels { data: &mut output[skip..], offset: 0, strides: [128] };
            kernel(MatmulType::S8S4S32, Tile::new(8, 8, 8))?.run(
                Mmt4d { m, n, k, accumulate: false },
                lhs,
                rhs,
                out,
            )
        })
    };
    assert_eq!(error([1, 1, 1], 1, 64, 0), Error::OddNibble);
    assert_eq!(error([1, 2, 1], 0, 65, 0), Error::OddNibble);
    assert_eq!(error([1, 2, 1], 0, -64, 0), Error::Negative);
    assert_eq!(error([1, 1, 1 << 31], 0, 64, 0), Error::TooLarge);
    assert_eq!(error([1 << 30, 1 << 30, 1], 0, 64, 0), Error::TooLarge);
    assert_eq!(error([1, 4, 1], 0, isize::MAX - 1, 0), Error::TooLarge);
    assert_eq!(error([3, 1, 1], 0, 64, 0), Error::TooShort { needed: 1280, found: 1024 });
    assert_eq!(error([1, 1, 1], 0, 64, 2), Error::Misaligned);
}

pub fn of_packing(cpu: Cpu) {
    let error = |size, tiles, tile, stride| {
        let packing = Packing {
            element: Element::F32,
            size,
            tiles,
            tile,
            transpose_inner: false,
            transpose_outer: false,
        };
        refusal(|input, output| {
            let flat = Strided { data: input, offset: 0, strides: [stride, 1] };
            packing.pack(cpu, flat, Strided { data: output, offset: 0, strides: [64, 8] }, 0)
        })
    };
    assert_eq!(error([9, 8], [1, 8], [8, 1], 8), Error::Uncovered);
    assert_eq!(error([0, 0], [1, 8], [8, 0], 8), Error::TileSize);
    assert_eq!(error([8, 8], [1, 8], [8, 1], -8), Error::Negative);
    assert_eq!(error([8, 8], [5, 8], [8, 1], 8), Error::TooShort { needed: 1280, found: 1024 });
    assert_eq!(error([8, 8], [usize::MAX / 4; 2], [8, 1], 8), Error::TooLarge);
}
