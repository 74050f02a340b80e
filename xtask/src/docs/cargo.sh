# Comes before each of the docs' shell blocks, and decides what their Cargo commands do.
# Programs are built without optimization, which would take minutes and show nothing new.
cargo() {
    case "$*" in
    # Benchmarks and fuzzers take minutes, on a quiet machine.
    "bench "* | "fuzz "* | "install --locked cargo-fuzz" | "xtask encoder" | "xtask iree"* | "xtask llama"* | "xtask peers"*) ;;
    "xtask dist "*) command cargo "$@" --debug ;;
    # `cargo xtask test` runs all of these itself, and they may rewrite the checkout.
    "test "*) ;;
    "xtask "*) command cargo "$@" --help > /dev/null ;;
    "install "*) (cd "$CHECKOUT" && command cargo "$@" --debug --root "$OLDPWD") ;;
    "run --release -p tilewright-"*" -- "*) program=${4#tilewright-} && shift 5 && "$CARGO_TARGET_DIR/debug/$program" "$@" ;;
    "run --release "*) shift 2 && command cargo run "$@" ;;
    *) command cargo "$@" ;;
    esac
}
