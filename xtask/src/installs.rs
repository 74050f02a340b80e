//! `cargo xtask installs`: gets tilewright as a Rust user would, in a temporary folder.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

const README: &str = include_str!("../../README.md");

/// Installs the program from a git URL, and runs the README's example on the library from that URL
/// and from its packages.
pub fn run() -> Result<()> {
    let sh = crate::workspace()?;
    let (workspace, scratch) = (sh.current_dir(), sh.create_temp_dir()?);
    // Other crates are then built once for all of this.
    let target = crate::target_dir(&sh);
    sh.set_var("CARGO_TARGET_DIR", &target);

    let private = ["--exclude=xtask", "--exclude=tilewright-ctests", "--exclude=tilewright-llm"];
    cmd!(sh, "cargo package --quiet --workspace {private...} --allow-dirty --no-verify").run()?;
    sh.change_dir(scratch.path());
    let url = commit(&sh, &workspace)?;

    cmd!(sh, "cargo install --debug --locked --root . --git {url} tilewright-cli").run()?;
    try_program(&sh, &workspace.join("examples"))?;
    try_library(&sh, "by-git", &format!("tilewright = {{ git = {url:?} }}"))?;
    // With no generated kernels, which also shows that the portable ones take over.
    let version = env!("CARGO_PKG_VERSION");
    let patches = unpack(&sh, &target.join("package"), version)?;
    let dependency = format!("tilewright = {{ version = {version:?}, default-features = false }}");
    try_library(&sh, "by-package", &format!("{dependency}\n[patch.crates-io]\n{patches}"))
}

/// Makes a repository of the workspace as it is now, and gives its URL.
fn commit(sh: &Shell, workspace: &Path) -> Result<String> {
    let repository = sh.current_dir().join("tilewright.git");
    cmd!(sh, "git init --quiet --bare {repository}").quiet().run()?;
    let author = ["-c", "user.name=tilewright", "-c", "user.email="];
    let git = || cmd!(sh, "git {author...} --git-dir {repository} --work-tree {workspace}").quiet();
    git().args(["add", "--all"]).run()?;
    git().args(["commit", "--quiet", "--no-gpg-sign", "--message=Everything"]).run()?;
    Ok(format!("file://{}", repository.display()))
}

/// Unpacks each package here, and gives the lines that stand them in for the registry's.
fn unpack(sh: &Shell, packages: &Path, version: &str) -> Result<String> {
    let mut patches = String::new();
    for name in ["", "-compiler", "-generator", "-matmul", "-spec", "-ukernels"] {
        let package = format!("tilewright{name}-{version}");
        cmd!(sh, "tar -xf {packages}/{package}.crate").quiet().run()?;
        patches += &format!("tilewright{name} = {{ path = \"../{package}\" }}\n");
    }
    Ok(patches)
}

/// Runs each command, none of which may need the checkout.
fn try_program(sh: &Shell, examples: &Path) -> Result<()> {
    let values = ["2x3xf32=1 2 3 4 5 6", "3x2xf32=1 2 3 4 5 6"];
    let product = "2x2xf32=[22 28][49 64]";
    let (program, matmul) = (sh.current_dir().join("bin/tilewright"), examples.join("matmul.mlir"));
    let weights = examples.with_file_name("tests/api/weights/version-1.safetensors");
    let double = "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
        %y = arith.addf %x, %x : tensor<4xf32>
        return %y : tensor<4xf32>
    }";
    sh.write_file("double.mlir", double)?;
    let commands = [
        (cmd!(sh, "{program} run {matmul} --input {values...}"), product),
        (cmd!(sh, "{program} matmul {values...}"), product),
        (cmd!(sh, "{program} opt {matmul}"), "linalg.matmul"),
        (cmd!(sh, "{program} compile {matmul} --emit mlir"), "tilewright.matmul"),
        (cmd!(sh, "{program} compile {matmul} --emit c -o matmul.c"), ""),
        (cmd!(sh, "{program} compile double.mlir --emit spirv -o double.spv"), ""),
        (cmd!(sh, "{program} pack {weights} -o packed.safetensors"), ""),
        (cmd!(sh, "{program} kernels"), "f32f32f32"),
        (cmd!(sh, "{program} gen mmt4d_f32f32f32_8x8x1_avx2"), "vfmadd231ps"),
    ];
    for (command, expected) in commands {
        let printed = command.read()?;
        ensure!(printed.contains(expected), "`{command}` printed no `{expected}`:\n{printed}");
    }
    Ok(())
}

/// Runs the README's Rust example as a new crate with these dependencies.
fn try_library(sh: &Shell, name: &str, dependencies: &str) -> Result<()> {
    let example = README.split("```rust\n").nth(1).and_then(|rest| rest.split("```").next());
    sh.write_file(format!("{name}/src/main.rs"), example.context("the README has no Rust")?)?;
    let package = format!("[package]\nname = {name:?}\nedition = \"2024\"\n[workspace]");
    sh.write_file(
        format!("{name}/Cargo.toml"),
        format!("{package}\n[dependencies]\n{dependencies}"),
    )?;
    Ok(cmd!(sh, "cargo run --quiet --manifest-path {name}/Cargo.toml").run()?)
}
