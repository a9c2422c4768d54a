//! Shapes and elements that an `Array` cannot have.

use accrt::Array;

fn main() {
    let _text = Array::<String>::zeros(4);
    let _signed = Array::<f64>::zeros(4_i32);
    let _flat = Array::<f64, 2>::zeros(4_usize);
}
