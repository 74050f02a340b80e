//! The programs of `c/`, each of which says what it checks and exits with 0 if that holds.

use std::process::Command;

use tilewright_ctests::{Installation, Language, run};

fn passes(name: &str, options: &[&str]) {
    run(&mut Command::new(Installation::create().build(name, Language::C99, options)));
}

#[test]
fn every_type_multiplies_through_pack_mmt4d_and_unpack() {
    passes("matmul.c", &[]);
}

#[test]
fn pack_and_unpack_follow_transposes_strides_and_padding() {
    passes("layouts.c", &[]);
}

#[test]
fn a_flag_decides_how_often_a_narrow_result_is_rounded() {
    passes("rounding.c", &[]);
}

#[test]
fn kernels_follow_the_features_in_cpu_data() {
    passes("features.c", &[]);
}

#[test]
fn bad_arguments_get_a_status_and_write_nothing() {
    passes("statuses.c", &[]);
}

#[test]
fn calls_keep_to_the_stack_limits() {
    passes("stack.c", &[]);
}

#[test]
fn a_program_needs_no_c_library() {
    passes("freestanding.c", &["-ffreestanding", "-fno-stack-protector", "-nostdlib", "-static"]);
}

#[test]
fn a_program_keeps_the_fmaf_of_its_c_library() {
    passes("libm.c", &["-lm"]);
}

#[test]
fn the_header_can_follow_those_of_iree_in_c_and_cpp() {
    let installation = Installation::create();
    for language in [Language::C99, Language::Cpp] {
        for headers in ["-DHEADERS=0", "-DHEADERS=1", "-DHEADERS=2"] {
            run(&mut Command::new(installation.build("after_iree.c", language, &[headers])));
        }
    }
}
