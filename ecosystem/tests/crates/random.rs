//! The counter-based generator.

use accrt::random::{Philox, philox};

/// The counter, key and output of each known answer that Random123 publishes for philox4x32 with ten rounds.
const KNOWN: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
    ([u32::MAX; 4], [u32::MAX; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
    (
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
        [0xa4093822, 0x299f31d0],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ),
];

twins! {
    fn walks(seed: u64) -> Vec<f64> {
        let mut ends = vec![0.0; 1000];
        #[acc(parallel loop)]
        for (stream, end) in ends.iter_mut().enumerate() {
            let mut random = Philox::new(seed, stream as u64);
            while *end < 5.0 {
                *end += random.next_f64();
            }
        }
        ends
    }
}

#[test]
#[accrt::offload]
fn a_kernel_gives_the_published_answers() {
    let (known, mut found) = (KNOWN.to_vec(), vec![[0; 4]; 3]);
    #[acc(parallel loop)]
    for i in 0..3 {
        found[i] = philox(known[i].0, known[i].1);
    }
    assert_eq!(found, KNOWN.map(|(.., output)| output));
}

#[test]
fn a_stream_is_the_same_on_every_device() {
    assert_agree!(walks(7));
    assert_ne!(walks(7), walks(8));
    let mut first = Philox::new(0, 0);
    assert_eq!([(); 2].map(|()| first.next_u64()), [0xe169c58d_6627e8d5, 0x9b00dbd8_bc57ac4c]);
    assert_eq!(first.next_u64() as u32, philox([1, 0, 0, 0], [0; 2])[0]);
}
