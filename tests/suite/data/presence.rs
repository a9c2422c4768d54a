//! Clauses that do not fit the mapping table are refused on every device, with the table.

use super::loops::present_total;
use super::observe::assert_panics;

#[test]
#[accrt::offload]
fn an_absent_variable_is_named_beside_those_that_are_mapped() {
    let (mapped, absent) = ([1_i64; 4], [1_i64; 4]);
    #[acc(data copyin(mapped))]
    {
        let parts = ["`values` at", "is not present", "`mapped` at", file!(), "structured count 1", "help: map it"];
        assert_panics(&parts, || present_total(&absent));
        assert_eq!(present_total(&mapped), 4);
    }
}

#[test]
#[accrt::offload]
fn a_variable_is_absent_once_its_region_ends() {
    let a = [1_i64; 4];
    #[acc(data copyin(a))]
    {}
    assert_panics(&["is not present", "mapping table is empty"], || present_total(&a));
}

#[test]
#[accrt::offload]
fn a_slice_that_overhangs_a_section_is_partly_present() {
    let a = [1_i64; 10];
    #[acc(data copyin(a[..5]))]
    #[acc(data copyin(a[1..3]))]
    {
        assert_eq!(present_total(&a[2..5]), 3);
        assert_panics(&["only partly present", "`a` at", "structured count 2"], || present_total(&a[4..6]));
        assert_panics(&["is not present"], || present_total(&a[5..]));
    }
}

#[test]
#[accrt::offload]
fn an_inner_clause_may_not_outgrow_an_outer_section() {
    let a = [1_i64; 10];
    assert_panics(&["`a` at", "only partly present", "help: map all of it"], || {
        #[acc(data copyin(a[..5]))]
        #[acc(data copyin(a))]
        {}
    });
}

#[test]
#[accrt::offload]
fn adjoining_sections_make_a_whole() {
    let a = [1_i64; 10];
    #[acc(data copyin(a[..5], a[5..]))]
    {
        assert_eq!(present_total(&a), 10);
    }
}
