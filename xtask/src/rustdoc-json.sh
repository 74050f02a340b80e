#!/bin/sh
# rustdoc, writing JSON. That is unstable, and the switch for it would make Cargo build everything again.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Dwarnings -Zunstable-options --output-format=json --document-hidden-items
