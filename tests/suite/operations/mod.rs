//! Every operator and number method, against plain Rust: its values, and the wording of its panics.

#[macro_use]
mod table;

mod conversions;
mod floats;
mod integers;

use accrt_kernels::operations::{Operation, Receiver};
use accrt_kernels::{Type, methods};

#[allow(clippy::bool_comparison)]
mod of_bool {
    ordered! { bool => i8, |a, b, c, n, result|
        result => { bit_and: a & b, bit_or: a | b, bit_xor: a ^ b, bit_not: !a, min(b), max(b), cmp(&b), }
        result.map_or(2, i8::from) => { then(|| b), then_some(b), }
        result.unwrap_or(7) => { into: Some(a.into()), try_into: u8::try_from(a).ok(), }
    }

    #[test]
    fn operations_match_rust() {
        TABLE.check(&[false, true], |_, found, expected| found == expected);
    }
}

#[test]
fn every_method_is_tested_on_every_kind_of_number_that_has_it() {
    let tables = [
        (Type::F64, floats::of_f64::TABLE.rows.to_vec()),
        (Type::I32, integers::of_i32::TABLE.rows.to_vec()),
        (Type::U8, [integers::of_u8::TABLE.rows, integers::of_ascii::TABLE.rows].concat()),
        (Type::Bool, of_bool::TABLE.rows.to_vec()),
    ];
    // The tables that implement these do not tell such types apart, though Rust does.
    let is_lacking = |ty, name| {
        matches!((ty, name), (Type::F64, "cmp") | (Type::U8, "from_bits") | (Type::Bool, "div_euclid" | "rem_euclid"))
    };
    for method in methods::all() {
        for (ty, rows) in &tables {
            let has_it =
                Receiver::all_of(*ty).any(|own| own.name() == method.receiver) && !is_lacking(*ty, method.name);
            assert!(!has_it || rows.contains(&method.name), "`{ty}::{}` has no test", method.name);
        }
    }
    for operation in Operation::all() {
        assert!(tables.iter().any(|(_, rows)| rows.contains(&operation.name())), "`{}` has no test", operation.name());
    }
}
