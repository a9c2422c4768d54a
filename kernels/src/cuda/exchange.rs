//! The kernel that stands in for a removed copy. `exchange.cuh` is the other half.

use super::{Parameters, Source, Tiling, tiling};
use crate::Type;
use crate::footprint::Brick;

const ENTRY: &str = "exchange_borders";

impl Source {
    pub fn exchange(element_bytes: usize) -> Source {
        let word = Type::unsigned_of(element_bytes);
        let signature = format!("{ENTRY}({word}* first, {word}* second, const acc::Border border)");
        let body = "acc::begin();\n  acc::exchange(first, second, border);";
        let text = format!(
            "#include \"accrt.cuh\"\n#include \"exchange.cuh\"\n\nextern \"C\" __global__ void {signature} {{\n  {body}\n}}\n"
        );
        Source::standalone(ENTRY.to_string(), text, tiling::MAX_THREADS)
    }
}

/// For a border that is not empty, and counts its elements from each address.
pub fn exchange_launch(addresses: [u64; 2], border: &[Brick; 4]) -> (Tiling, Parameters) {
    let (mut tiling, mut parameters) = (Tiling::default(), Parameters::default());
    tiling.threads = tiling::MAX_THREADS;
    tiling.grid = [border.iter().map(Brick::elements).sum::<u64>().div_ceil(tiling.threads.into()) as u32, 1];
    addresses.into_iter().for_each(|address| parameters.push([address]));
    let words = |&Brick { first, row_len, rows, planes }: &Brick| {
        [first, row_len, rows.count, rows.stride, planes.count, planes.stride]
    };
    parameters.push(border.iter().flat_map(words));
    (tiling, parameters)
}
