//! `kernels`, `gen` and `bench`.

use serde_json::Value;

use crate::{Expect, Folder};

#[test]
fn every_pick_is_a_listed_kernel_that_runs_here() {
    let report = Folder::new().tilewright(&["kernels", "--json"]).succeeds();
    let report: Value = serde_json::from_str(&report).unwrap();
    let [picks, kernels] = ["picks", "kernels"].map(|key| report[key].as_array().unwrap());
    assert!(picks.len() >= 10);
    for pick in picks.iter().filter(|pick| pick["kernel"] != "portable") {
        let listed = kernels.iter().find(|kernel| kernel["name"] == pick["kernel"]).unwrap();
        assert_eq!((&listed["runs_here"], &listed["type"]), (&Value::Bool(true), &pick["type"]));
    }
}

#[test]
fn a_listed_kernel_has_source_and_a_misspelled_one_a_suggestion() {
    let (folder, name) = (Folder::new(), "mmt4d_s8s8s32_8x8x2_avx2");
    assert!(folder.tilewright(&["kernels"]).succeeds().contains(name));
    let source = folder.tilewright(&["gen", name]).succeeds();
    assert!(source.contains(&format!("fn {name}(")) && source.contains("vpmaddwd"));
    folder.tilewright(&["gen", "mmt4d_s8s8s32_8x8x2_avx"]).fails_with(name);
}

#[test]
fn bench_reports_the_cases_that_match() {
    let folder = Folder::new();
    let report = folder.tilewright(&["bench", "unpack_s8", "plain", "--seconds", "0"]).succeeds();
    let (head, rows) = report.split_once("\n\n").unwrap();
    assert!(head.starts_with("CPU: ") && head.contains(", built by rustc 1."), "{report}");
    assert!(rows.lines().count() == 1 && rows.ends_with("of memcpy\n"), "{report}");
    folder.tilewright(&["bench", "f64"]).fails_with("no case on this CPU matches `f64`");
}

#[test]
fn bench_reports_in_json() {
    let arguments = ["bench", "unpack_s8", "plain", "--seconds=0", "--json"];
    let report: serde_json::Value =
        Folder::new().tilewright(&arguments).succeeds().parse().unwrap();
    assert!(report["library"]["target"].as_str().unwrap().contains(std::env::consts::ARCH));
    assert_eq!(report["cases"][0]["of"], "memcpy");
    assert!(report["cases"][0]["rate"].as_f64().unwrap() > 0.0);
}
