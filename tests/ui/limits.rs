//! A loop with more parameters than a kernel can take.

macro_rules! reduce_into {
    ($($sum:ident)*) => {
        #[accrt::offload]
        fn many() {
            $(let mut $sum = 0;)*
            #[acc(parallel loop reduction(+: $($sum),*))]
            for i in 0..4 {
                $($sum += i;)*
            }
            $(println!("{}", $sum);)*
        }
    };
}

reduce_into!(a b c d e f g h j k l m n o p q r s t u v w x y z aa bb cc dd ee ff gg hh);

fn main() {}
