//! `tilewright matmul`.

use std::process::Command;

use crate::{Expect, Folder, stderr};

fn matmul(folder: &Folder, a: &str, b: &str) -> Command {
    let mut command = folder.tilewright(&["matmul"]);
    command.args([a, b]);
    command
}

#[test]
fn every_pair_of_types_multiplies() {
    let folder = Folder::new();
    let floats =
        [("f32", "f32"), ("f32", "f16"), ("f32", "bf16"), ("f16", "f16"), ("bf16", "bf16")];
    let integers = [("i8", "i8"), ("i8", "i4"), ("i16", "i16"), ("i16", "i8"), ("i16", "ui4")];
    for (pairs, sums) in [(&floats[..], "f32"), (&[("f64", "f64")], "f64"), (&integers, "i32")] {
        for (a, b) in pairs {
            let (a, b) = (format!("2x3x{a}=1 2 3 -4 -5 -6"), format!("3x2x{b}=1 2 3 4 5 6"));
            for options in [&[][..], &["--prepack", "--cpu=none", "--threads=2"]] {
                let printed = matmul(&folder, &a, &b).args(options).succeeds();
                assert_eq!(printed, format!("2x2x{sums}=[22 28][-49 -64]\n"), "{a} by {b}");
            }
        }
    }
}

#[test]
fn zero_points_are_taken_off_bytes() {
    let folder = Folder::new();
    for (b, zero_point, expected) in [
        ("2x2xi8=127 -128 127 -128", "-1", "[65024 -64516][-768 762]"),
        ("2x2xui8=255 0 255 0", "2xui8=0 255", "[129540 -129540][-1530 1530]"),
    ] {
        let mut command = matmul(&folder, "2x2xui8=255 255 0 0", b);
        let printed =
            command.args(["--a-zero-point=2xui8=1 3", "--b-zero-point", zero_point]).succeeds();
        assert_eq!(printed, format!("2x2xi32={expected}\n"));
    }
    for (a, zero_point, cause) in [
        ("2x2xui8=1", "256", "256"),
        ("2x2xui8=1", "-1", "-1"),
        ("2x2xui8=1", "3xui8=1", "expected 1 or 2 of ui8"),
        ("2x2xf32=1", "1", "only i8 and ui8"),
    ] {
        let output = matmul(&folder, a, a).args(["--a-zero-point", zero_point]).output().unwrap();
        assert!(!output.status.success() && stderr(&output).contains(cause), "{}", stderr(&output));
    }
}

#[test]
fn a_fast_sum_of_twenty_million_ones_is_right() {
    let (folder, ones) = (Folder::new(), "20000000xf32=1");
    assert_eq!(matmul(&folder, ones, ones).arg("--fast").succeeds(), "f32=2E+07\n");
}

#[test]
fn a_batch_of_nibbles_may_split_a_byte() {
    let folder = Folder::new();
    for options in [&[][..], &["--prepack"]] {
        let mut command = matmul(&folder, "3xi8=1 10 100", "2x1x3xi4=1 2 3 -4 -5 -6");
        assert_eq!(command.arg("--transpose-b").args(options).succeeds(), "2x1xi32=[321][-654]\n");
    }
}

#[test]
fn repeats_give_one_result_and_a_time() {
    let folder = Folder::new();
    for (a, printed) in [("2xf32=3", "f32=12\n"), ("0x2xf32", "0xf32=\n")] {
        let output = matmul(&folder, a, "2xf32=2").arg("--repeat=3").output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), printed);
        assert!(stderr(&output).starts_with("best: "), "{output:?}");
    }
}

#[test]
fn bad_operands_are_named_and_leave_no_file() {
    let folder = Folder::new();
    for (a, b, cause) in [
        ("2x3xf32", "2x3xf32", "2x3xf32 by 2x3xf32: A has 3 columns, but B has 2 rows"),
        ("2x1x1xi8", "3x1x1xi8", "batches of 2 and 3 cannot be broadcast"),
        ("f32=1", "1xf32", "A has no dimensions"),
        ("1xf32", "f32=1", "B has no dimensions"),
        ("2xf64", "2xf32", "the types must be"),
        ("2xf32", "2xi8", "the types must be"),
        ("2xf32", "@missing.npy", "B: cannot read missing.npy"),
        ("4294967296x0xi8", "0x4294967296xi8", "does not fit in memory"),
        ("4294967296x1x1x0xi8", "4294967296x0x1xi8", "does not fit in memory"),
    ] {
        matmul(&folder, a, b).arg("--output=@c.npy").fails_with(cause);
    }
    assert!(!folder.path("c.npy").exists());
    for threads in ["--threads=0", "--threads=1025"] {
        matmul(&folder, "1xf32", "1xf32").arg(threads).fails_with("--threads");
    }
}
