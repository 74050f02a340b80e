//! `cargo xtask installs`: gets tilewright as a user would, in a temporary folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, TempDir, cmd};

const README: &str = include_str!("../../README.md");

/// The crates that the library is made of.
const LIBRARY: [&str; 7] = [
    "tilewright",
    "tilewright-compiler",
    "tilewright-encoding",
    "tilewright-generator",
    "tilewright-matmul",
    "tilewright-spec",
    "tilewright-ukernels",
];

/// Installs the program from a git URL, and runs each of its commands.
pub fn program() -> Result<()> {
    let user = User::new()?;
    let (sh, url) = (&user.sh, user.repository()?);
    cmd!(sh, "cargo install --locked --debug --root . --git {url} tilewright-cli").run()?;
    try_commands(sh, &user.checkout)
}

/// Installs the wheel with pip, and compiles a module with it.
pub fn wheel() -> Result<()> {
    let User { sh, checkout, _folder } = User::new()?;
    let wheel = crate::wheel::build(&sh.current_dir(), true)?;
    cmd!(sh, "python3 -m venv --without-pip env").run()?;
    cmd!(sh, "python3 -m pip --python env/bin/python install --quiet --no-deps {wheel}").run()?;
    let compile = cmd!(sh, "sh -c 'env/bin/tilewright iree-compile - -o module.vmfb'");
    let compile = compile.stdin(sh.read_file(checkout.join("examples/matmul.mlir"))?);
    let compile = compile.envs(crate::iree::environment()?).env_remove("TILEWRIGHT_PREFIX");
    let output = compile.ignore_status().output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let has_worked = output.status.success() && said.contains("1 of 1 contractions");
    ensure!(has_worked, "the wheel's program said: {said}");
    Ok(())
}

/// Runs the README's example as a new crate, on the library from a git URL and from its packages.
pub fn crates() -> Result<()> {
    let user = User::new()?;
    // Nothing may need a C compiler. Rust finds its linker without this variable.
    user.sh.set_var("CC", "false");
    user.try_crate("by-git", "", &["--git", &user.repository()?])?;
    user.try_wrong_types("by-git")?;
    // With no generated kernels, which also shows that the portable ones take over.
    let package = concat!("../tilewright-", env!("CARGO_PKG_VERSION"));
    user.try_crate("by-package", &user.packages()?, &["--path", package, "--no-default-features"])
}

/// A shell in an empty folder.
struct User {
    sh: Shell,
    checkout: PathBuf,
    _folder: TempDir,
}

impl User {
    fn new() -> Result<Self> {
        let sh = crate::workspace()?;
        let (checkout, folder) = (sh.current_dir(), sh.create_temp_dir()?);
        sh.set_var("CARGO_TARGET_DIR", crate::target_dir(&sh));
        sh.change_dir(folder.path());
        Ok(Self { sh, checkout, _folder: folder })
    }

    /// Makes a repository of the checkout as it is now, and gives its URL.
    fn repository(&self) -> Result<String> {
        let Self { sh, checkout, .. } = self;
        let repository = sh.current_dir().join("tilewright.git");
        cmd!(sh, "git init --quiet --bare {repository}").quiet().run()?;
        let author = ["-c", "user.name=tilewright", "-c", "user.email="];
        let git =
            || cmd!(sh, "git {author...} --git-dir {repository} --work-tree {checkout}").quiet();
        git().args(["add", "--all"]).run()?;
        git().args(["commit", "--quiet", "--no-gpg-sign", "--message=Everything"]).run()?;
        Ok(format!("file://{}", repository.display()))
    }

    /// Packages the workspace, and gives the table that stands those packages in for the registry's.
    fn packages(&self) -> Result<String> {
        let Self { sh, checkout, .. } = self;
        let private = [
            "--exclude=xtask",
            "--exclude=tilewright-blas",
            "--exclude=tilewright-ctests",
            "--exclude=tilewright-encoder",
            "--exclude=tilewright-llm",
        ];
        cmd!(sh, "cargo package --quiet --workspace {private...} --allow-dirty --no-verify")
            .arg("--manifest-path")
            .arg(checkout.join("Cargo.toml"))
            .run()?;
        let (packages, mut table) =
            (crate::target_dir(sh).join("package"), String::from("[patch.crates-io]\n"));
        for name in LIBRARY {
            let package = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
            // Packages have one fixed date, by which cargo would take an earlier build for theirs.
            cmd!(sh, "tar --touch -xf {packages}/{package}.crate").quiet().run()?;
            table += &format!("{name} = {{ path = \"../{package}\" }}\n");
        }
        Ok(table)
    }

    /// `manifest` goes at the end of the new crate's, and `source` to `cargo add`.
    fn try_crate(&self, name: &str, manifest: &str, source: &[&str]) -> Result<()> {
        let sh = &self.sh;
        let example = README.split("```rust\n").nth(1).and_then(|rest| rest.split("```").next());
        cmd!(sh, "cargo new --quiet --vcs none {name}").run()?;
        let _inside = sh.push_dir(name);
        sh.write_file("src/main.rs", example.context("the README has no Rust")?)?;
        sh.write_file("Cargo.toml", sh.read_file("Cargo.toml")? + manifest)?;
        cmd!(sh, "cargo add --quiet tilewright {source...}").run()?;
        Ok(cmd!(sh, "cargo run --quiet").run()?)
    }

    /// Gives a crate's result the wrong type, and expects the compiler to say so in our words.
    fn try_wrong_types(&self, name: &str) -> Result<()> {
        let sh = &self.sh;
        let _inside = sh.push_dir(name);
        sh.write_file("src/main.rs", sh.read_file("src/main.rs")?.replace("<i32>", "<f32>"))?;
        let errors = cmd!(sh, "cargo build --quiet").ignore_status().read_stderr()?;
        ensure!(errors.contains("no kernel has the (LHS, RHS, result) types `i8`"), "{errors}");
        Ok(())
    }
}

/// No command may need the checkout, except for its input.
fn try_commands(sh: &Shell, checkout: &Path) -> Result<()> {
    let values = ["2x3xf32=1 2 3 4 5 6", "3x2xf32=1 2 3 4 5 6"];
    let product = "2x2xf32=[22 28][49 64]";
    let program = sh.current_dir().join("bin/tilewright");
    let matmul = checkout.join("examples/matmul.mlir");
    let weights = checkout.join("tests/api/weights/version-1.safetensors");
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
        (cmd!(sh, "{program} pack --quiet {weights} -o packed.safetensors"), ""),
        (cmd!(sh, "{program} kernels"), "f32f32f32"),
        (cmd!(sh, "{program} gen mmt4d_f32f32f32_8x8x1_avx2"), "vfmadd231ps"),
        (cmd!(sh, "{program} bench f32f32f32 256x256x32 --seconds 0"), "of the f32 peak"),
    ];
    for (command, expected) in commands {
        let printed = command.read()?;
        ensure!(printed.contains(expected), "`{command}` printed no `{expected}`:\n{printed}");
    }

    let iree = cmd!(sh, "{program} iree-compile {matmul} -o matmul.vmfb");
    let iree = iree.envs(crate::iree::environment()?).env_remove("TILEWRIGHT_PREFIX");
    let advice = iree.ignore_status().read_stderr()?;
    ensure!(
        advice.contains("cargo xtask dist"),
        "iree-compile says no way to the archive: {advice}"
    );
    Ok(())
}
