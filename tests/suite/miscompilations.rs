//! Loops that NVIDIA's compilers get wrong unless the emitted CUDA steers around them. Only a real GPU can fail these.

twins! {
    fn negations(values: &[i16]) -> Vec<i64> {
        let mut out = vec![0; 4 * values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            out[4 * i] = 0_i16.wrapping_sub(values[i]) as i64;
            out[4 * i + 1] = values[i].wrapping_mul(-1) as i64;
            out[4 * i + 2] = -(values[i] as i32) as i16 as i64;
            out[4 * i + 3] = (values[i] as u16).wrapping_neg() as i16 as i64;
        }
        out
    }

    fn sums_until_wrapping(starts: &[u64], terms: u64) -> Vec<u64> {
        let mut out = vec![0_u64; starts.len()];
        #[acc(parallel loop)]
        for i in 0..starts.len() {
            let start = starts[i];
            for k in 0..terms {
                if start.wrapping_add(k) < start {
                    break;
                }
                out[i] = out[i].wrapping_mul(3).wrapping_add(k);
            }
        }
        out
    }
}

#[test]
fn negating_the_least_i16_wraps_however_it_is_spelt() {
    assert_agree!(negations(&[i16::MIN, -1, 0, i16::MAX]));
}

#[test]
fn a_loop_that_leaves_on_wrapping_runs_until_then() {
    assert_agree!(sums_until_wrapping(&[0, 7, u64::MAX - 4], 9));
}
