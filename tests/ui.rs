//! What users read when a program is refused at compile time. `TRYBUILD=overwrite` updates the snapshots.

#[test]
fn refusals_match_their_snapshots() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
