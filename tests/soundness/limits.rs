//! A loop that is too large is refused before it takes all the memory.

use crate::oracle::panic_of;

/// Each name is a closure that calls the one before eight times.
macro_rules! with_closures {
    ($($step:ident)*) => {
        #[accrt::offload]
        #[allow(clippy::redundant_closure_call)]
        fn exponential(values: &mut [f64]) {
            #[acc(parallel loop)]
            for i in 0..values.len() {
                let step = |x: f64| x + 1.0;
                $(
                    let $step = |x: f64| step(step(step(step(x))));
                    let step = |x: f64| $step($step(x));
                )*
                values[i] = step(values[i]);
            }
        }
    };
}

with_closures!(a b c d e f g h j k l m);

#[test]
fn inlined_closures_count_towards_the_size_of_a_kernel() {
    assert!(panic_of(|| exponential(&mut [0.0])).contains("more than 2097152 operations"));
}

#[test]
fn an_iterations_large_arrays_count_together() {
    #[accrt::offload]
    fn hoard(values: &mut [f64]) {
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let (mut first, mut second) = ([0.0; 20_000], [0.0; 20_000]);
            (first[i], second[i]) = (1.0, 2.0);
            values[i] = first[0] + second[0];
        }
    }
    assert!(panic_of(|| hoard(&mut [0.0])).contains("may take 262144 bytes, not 320000"));
}
