//! No iteration may read what an earlier one would have left in a private variable.

twins! {
    fn scalar(a: &mut [i64], always: bool) {
        let mut t = 7;
        #[acc(parallel loop private(t))]
        for i in 0..a.len() {
            if a[i] % 2 == 0 {
                t = a[i];
            } else if always {
                t = -a[i];
            }
            a[i] = t;
        }
    }

    fn scratch(a: &mut [i64], first: usize, written: usize, read: usize) {
        let mut t = [10, 20, 30, 40];
        #[acc(parallel loop private(t))]
        for i in 0..a.len() {
            for k in first..written {
                t[k] = a[i] * k as i64;
            }
            for k in 0..read {
                a[i] += t[k];
            }
        }
    }

    fn ragged(a: &mut [i64], written: &[usize], read: &[usize]) {
        let mut t = [0; 4];
        #[acc(parallel loop private(t))]
        for i in 0..a.len() {
            for k in 0..written[i] {
                t[k] = a[i];
            }
            a[i] += t[read[i]];
        }
    }

    fn counts(a: &mut [i64], cleared: usize) {
        let mut t = [0; 4];
        #[acc(parallel loop private(t))]
        for i in 0..a.len() {
            for k in 0..cleared {
                t[k] = 0;
            }
            t[a[i] as usize % 4] += 5;
            a[i] = t[0] + t[3];
        }
    }

    fn searched(a: &mut [i64], early: bool) {
        let mut t = 0;
        #[acc(parallel loop private(t))]
        for i in 0..a.len() {
            for k in 0..3 {
                if early {
                    t = k;
                }
                if a[i] % 3 == k {
                    break;
                }
                t = -k;
            }
            a[i] = t;
        }
    }
}

#[test]
fn a_private_must_be_set_on_every_path() {
    assert_accepted!(scalar(9, true));
    assert_refused!("private `t`", scalar(9, false));
}

#[test]
fn an_element_may_be_read_first_only_if_no_iteration_writes_it() {
    assert_accepted!(scratch(9, 0, 3, 3));
    assert_accepted!(scratch(9, 1, 3, 4));
    assert_accepted!(ragged(3, &[1, 2, 2], &[0, 1, 3]));
    assert_refused!("private `t`", ragged(3, &[1, 4, 2], &[0, 1, 3]));
}

#[test]
fn a_subscript_from_written_data_needs_the_whole_array_set() {
    assert_accepted!(counts(9, 4));
    assert_refused!("private `t`", counts(9, 3));
}

#[test]
fn a_break_may_skip_the_only_assignment() {
    assert_accepted!(searched(9, true));
    assert_refused!("private `t`", searched(9, false));
}

#[test]
fn the_check_is_not_repeated() {
    assert_eq!([0; 2].map(|_| accepted!(scratch(11, 0, 4, 4))), [1, 0]);
}
