//! Types whose layout a kernel cannot follow.

#[derive(accrt::Value)]
#[repr(C, packed)]
struct Packed(u8, f64);

#[derive(accrt::Value)]
union Either {
    bits: u64,
    number: f64,
}

#[derive(accrt::Value)]
enum Never {}

#[derive(accrt::Value)]
#[repr(u8)]
enum Numbered {
    Some(f64) = 3,
}

#[derive(accrt::Value)]
#[repr(align(8))]
enum Aligned {
    On,
    Off,
}

fn main() {}
