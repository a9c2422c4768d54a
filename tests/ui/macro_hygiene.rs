macro_rules! fill {
    (|$parameter:ident| $value:expr) => {
        #[accrt::offload]
        fn fill(out: &mut [usize], $parameter: usize) {
            #[acc(parallel loop)]
            for i in 0..out.len() {
                let scale = 100;
                out[i] = scale * $value;
            }
        }
    };
}

fill!(|scale| scale + 1);

fn main() {}
