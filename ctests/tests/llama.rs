//! The plug-in for llama.cpp, built as its README says and loaded by ggml alone.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use tilewright_ctests::{Installation, run};
use xtask::llama;

#[test]
fn the_plug_in_multiplies_what_it_takes_and_refuses_another_ggml() {
    let (installation, source, ggml) =
        (Installation::create(), llama::source().unwrap(), llama::ggml().unwrap());
    let (folder, program) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(llama::PLUG_IN),
        installation.path("test"),
    );
    run(Command::new("c++")
        .args(["-std=c++17", "-Wall", "-Wextra", "-Werror", "-isystem"])
        .args([source.join("ggml/include"), folder.join("test.cpp")])
        .args(["libggml.so", "libggml-base.so"].map(|it| ggml.join(it)))
        .arg("-o")
        .arg(&program));
    let load_one_built_for = |source: &Path| {
        let build = tempfile::tempdir().unwrap();
        run(Command::new("cmake")
            .args([
                format!("-DLLAMA_CPP={}", source.display()),
                format!("-DTILEWRIGHT={}", installation.prefix().display()),
            ])
            .arg("-P")
            .arg(folder.join("build.cmake"))
            .env("CXXFLAGS", "-Werror")
            .current_dir(&build));
        let plug_in = build.path().join("ggml-tilewright/libggml-tilewright.so");
        let output = Command::new(&program)
            .env("LD_LIBRARY_PATH", &ggml)
            .env("GGML_BACKEND_PATH", plug_in)
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert!(output.status.success(), "{stdout}{stderr}");
        (stdout, stderr)
    };

    let (taken, said) = load_one_built_for(&source);
    let types = [
        "q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q4_K", "q5_K", "q6_K", "iq4_nl", "iq4_xs", "mxfp4",
    ];
    assert_eq!(taken, types.map(|it| format!("{it} 8\n")).concat() + "q3_K 0\n", "{said}");
    assert_eq!(
        Vec::from_iter(said.lines().filter(|it| it.starts_with("tilewright:"))),
        ["tilewright: took these tensors: 1 q4_0"]
    );

    let other = installation.path("other/ggml");
    fs::create_dir_all(&other).unwrap();
    ["include", "src"]
        .into_iter()
        .for_each(|it| symlink(source.join("ggml").join(it), other.join(it)).unwrap());
    let lists = fs::read_to_string(source.join("ggml/CMakeLists.txt")).unwrap();
    fs::write(
        other.join("CMakeLists.txt"),
        lists.replace("set(GGML_VERSION_PATCH ", "set(GGML_VERSION_PATCH 9"),
    )
    .unwrap();
    let (taken, said) = load_one_built_for(&installation.path("other"));
    assert!(taken == "not loaded\n" && said.contains("it was built for ggml"), "{taken}{said}");
}
