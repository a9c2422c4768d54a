//! In a function that `macro_rules` has made, each argument stays one operand outside the loops too.

use super::observe::moving;

macro_rules! generate {
    ($sum:expr, $negative:expr, $literal:literal) => {
        #[test]
        #[accrt::offload]
        fn arguments_stay_whole_in_host_code() {
            let tripled = $sum * 3;
            let squared = $negative.pow(2);
            assert_eq!((tripled, squared, [0; $sum * 3].len()), (9, 4, 9));
            assert_eq!($sum * 3, 9);
            assert_eq!($negative.pow(2), 4);
            assert!(matches!(-1, $literal..=0));
            let $literal..=0 = 1 - squared else { panic!("-3 is in the range") };
        }

        #[test]
        #[accrt::offload]
        fn arguments_stay_whole_in_clauses_and_ranges() {
            let mut a = [0_i64; 20];
            moving(12, 9, || {
                #[acc(parallel loop copy(a[..$sum * 4]))]
                for i in 0..$sum * 3 {
                    a[i] += 1;
                }
            });
            assert_eq!(a.iter().sum::<i64>(), 9);
        }
    };
}

generate!(1 + 2, -2_i32, -5);
