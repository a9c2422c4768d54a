macro_rules! matches {
    ($value:expr, $other:expr) => {
        $value != $other
    };
}

#[accrt::offload]
fn flag(out: &mut [bool]) {
    #[acc(parallel loop)]
    for i in 0..out.len() {
        out[i] = matches!(i, 1);
    }
}

fn main() {}
