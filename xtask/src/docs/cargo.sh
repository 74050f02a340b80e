# Comes before each of the docs' shell blocks, and decides what their Cargo commands do.
cargo() {
    case "$*" in
    # Benchmarks and fuzzers take minutes, on a quiet machine.
    "bench "* | "fuzz "* | "install --locked cargo-fuzz" | "xtask iree"* | "xtask peers"*) ;;
    "xtask dist "*) command cargo "$@" ;;
    # `cargo xtask test` runs all of these itself, and they may rewrite the checkout.
    "test "*) ;;
    "xtask "*) command cargo "$@" --help > /dev/null ;;
    "install "*) (cd "$CHECKOUT" && command cargo "$@" --root "$OLDPWD") ;;
    *) command cargo "$@" ;;
    esac
}
