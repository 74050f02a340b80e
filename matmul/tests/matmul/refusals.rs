//! Matmuls that must fail, and the limits on what one may ask for.

use crate::case::Case;
use tilewright_matmul::{
    Caches, Epilogue, Error, Operands, PackedLayout, Plan, Problem, RhsLayout, Strides,
};
use tilewright_spec::{Element, MatmulType, Operand};
use tilewright_testkit::{Edge, Guarded, Rng};
use tilewright_ukernels::Cpu;

fn small() -> Problem {
    Case::row_major(MatmulType::F32F32F32, [1, 4, 5, 6]).problem()
}

pub fn of_problems(cpu: Cpu) {
    let error = |problem| Plan::new(cpu, Caches::COMMON, &problem, 1).unwrap_err();
    let huge = usize::MAX / 8;
    assert_eq!(error(Problem { m: huge, ..small() }), Error::TooLarge(Operand::Lhs, [huge, 6]));
    assert_eq!(
        error(Problem { out: Strides { batch: 0, row: 4, column: 1 }, ..small() }),
        Error::Overlap
    );
    assert_eq!(
        error(Problem { batch: 2, out: Strides { batch: 0, ..small().out }, ..small() }),
        Error::Overlap
    );
    assert_eq!(
        PackedLayout::new(cpu.target(), small().ty, huge, huge),
        Err(Error::TooLarge(Operand::Rhs, [huge; 2]))
    );

    let needed = PackedLayout::new(cpu.target(), small().ty, 6, 5).unwrap();
    let others = [
        (Element::F32, 6, [3, 1]),
        (Element::F32, 7, needed.tile()),
        (Element::F16, 6, needed.tile()),
    ];
    for found in
        others.map(|(element, k, tile)| PackedLayout::with_tile(element, k, 5, tile).unwrap())
    {
        assert_eq!(
            error(Problem { rhs: RhsLayout::Packed(found), ..small() }),
            Error::Packing { needed: needed.tile(), found: found.tile() }
        );
    }
}

pub fn of_operands(cpu: Cpu) {
    let plan = Plan::new(cpu, Caches::COMMON, &small(), 1).unwrap();
    let [mut input, mut output] = [(); 2].map(|()| Guarded::new(256));
    let (input, out) = (&*input.place(&[1; 256], Edge::End), output.place(&[7; 80], Edge::End));
    let mut error = |lhs, bias| {
        let operands = Operands { lhs, rhs: input, out: &mut *out, summary: None };
        let epilogue = Epilogue { bias, ..Epilogue::NONE };
        plan.bind(operands, &epilogue).and_then(|_| plan.rooms([0; 0][..].into())).unwrap_err()
    };
    assert_eq!(error(&input[..95], None), Error::TooShort { buffer: "LHS", needed: 96, found: 95 });
    assert_eq!(error(&input[1..], None), Error::Misaligned("LHS"));
    assert_eq!(
        error(input, Some(&input[..16])),
        Error::TooShort { buffer: "bias", needed: 20, found: 16 }
    );
    assert_eq!(
        error(input, None),
        Error::TooShort { buffer: "workspace", needed: plan.workspace_bytes(), found: 0 }
    );
    assert_eq!(out, [7; 80]);
}

pub fn bounded_workspace(cpu: Cpu) {
    for &ty in MatmulType::ALL {
        for size in [
            [1, 20_000, 20_000, 20_000],
            [1, 1, 1 << 24, 3],
            [1, 1 << 24, 1, 3],
            [1, 1, 1, 1 << 24],
        ] {
            let mut case = Case::row_major(ty, size);
            for _ in 0..2 {
                let bytes =
                    Plan::new(cpu, Caches::COMMON, &case.problem(), 1).unwrap().workspace_bytes();
                assert!(bytes <= 6 * Caches::COMMON.l2, "{bytes} bytes for {:?}", case.problem());
                case.strides[0] = Strides { batch: 0, row: 1, column: size[1] };
            }
        }
    }
}

/// No memory bounds the other sizes of an empty result.
pub fn empty_results(cpu: Cpu) {
    let (max, repeated) = (usize::MAX, Strides { batch: 0, row: 0, column: 0 });
    for &ty in MatmulType::ALL {
        for [batch, m, n, k] in
            [[1, max, 0, 1], [1, 0, max, 1], [0, max, max, max], [max, max, 0, 9]]
        {
            let case = Case {
                size: [batch, m, n, k],
                strides: [repeated; 3],
                ..Case::row_major(ty, [1; 4])
            };
            let plan = Plan::new(cpu, Caches::COMMON, &case.problem(), 4).unwrap();
            let mut room = Guarded::new(8);
            let (input, epilogue) = (&*room.place(&[0; 8], Edge::End), Epilogue::<&[u8]>::NONE);
            let tasks = plan
                .bind(Operands { lhs: input, rhs: input, out: &mut [], summary: None }, &epilogue)
                .unwrap();
            assert_eq!(tasks.count(), 1);
            tasks.run(|bytes, work| work(&mut vec![0; bytes])).unwrap();
        }
    }
}

/// Nor does any bound the strides of inputs with no K.
pub fn empty_inputs(cpu: Cpu) {
    let huge = Strides { batch: usize::MAX, row: usize::MAX, column: usize::MAX };
    for &ty in MatmulType::ALL {
        let mut case = Case::row_major(ty, [2, 20, 20, 0]);
        case.strides[..2].fill(huge);
        case.check(cpu, Caches::COMMON, 1, &mut Rng::with_seed(9));
    }
}
