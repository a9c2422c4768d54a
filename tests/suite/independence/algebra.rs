//! Affine subscripts, which need no dry run unless they wrap around or go through a float.

twins! {
    fn strided(a: &mut [i64], ny: usize, nx: usize, row_stride: usize, plane_stride: usize) {
        #[acc(parallel loop collapse(3))]
        for k in 0..3 {
            for j in 0..ny {
                for i in 0..nx {
                    let row = k * plane_stride + j * row_stride;
                    let at = row + i;
                    a[at] *= -2;
                }
            }
        }
    }

    fn two_writes(a: &mut [i64], len: usize, stride: usize, gap: usize) {
        #[acc(parallel loop)]
        for i in 0..len {
            a[stride * i] = -1;
            a[stride * i + gap] = -(i as i64);
        }
    }

    fn halo(a: &mut [i64], n: usize, along: usize, across: usize) {
        #[acc(parallel loop collapse(2))]
        for depth in 0..2 {
            for i in 0..n {
                a[i * along + depth * across] = a[i * along + (n - 4 + depth) * across];
                a[i * along + (n - 1 - depth) * across] = -a[i * along + (n - 4 + depth) * across];
            }
        }
    }

    #[allow(clippy::manual_swap)]
    fn reverse(a: &mut [i64], count: usize) {
        #[acc(parallel loop)]
        for i in 0..count {
            let kept = a[i];
            a[i] = a[a.len() - 1 - i];
            a[a.len() - 1 - i] = kept;
        }
    }

    fn sweeps(a: &mut [i64], rows: usize, columns: usize, stride: usize) {
        #[acc(parallel loop)]
        for i in 0..columns {
            for k in 1..rows {
                a[k * stride + i] += a[(k - 1) * stride + i];
            }
            for k in (0..rows - 1).rev() {
                a[k * stride + i] -= a[(k + 1) * stride + i] / 2;
            }
        }
    }

    fn time_planes(a: &mut [i64], n: usize, old: usize, new: usize) {
        #[acc(parallel loop)]
        for i in 1..n - 1 {
            a[(new * n + i + 1) * 2] = a[(old * n + i) * 2];
            a[(new * n + i - 1) * 2 + 1] = a[(old * n + i) * 2 + 1];
        }
    }

    fn behind_guards(a: &mut [i64], n: usize, owner: usize, everyone: bool) {
        #[acc(parallel loop)]
        for i in 0..n {
            if i == owner {
                a[n] = -1;
            }
            if everyone {
                a[n + 1] = -2;
            }
            if a[i] % 3 == 0 {
                a[i] = 0;
            }
        }
    }

    fn red_black(a: &mut [i64], n: usize, colour: usize, stagger: usize) {
        #[acc(parallel loop)]
        for j in 1..n - 1 {
            for i in (1 + (j * stagger + colour) % 2..n - 1).step_by(2) {
                a[j * n + i] = a[j * n + i - 1] + a[j * n + i + 1] - a[(j - 1) * n + i] * a[(j + 1) * n + i];
            }
        }
    }

    fn chessboard(a: &mut [i64], n: usize, colour: usize, reach: usize) {
        #[acc(parallel loop collapse(2))]
        for j in 2..n {
            for i in 2..n {
                if (i + j) % 2 == colour {
                    a[j * n + i] -= a[j * n + i - 1] + a[(j - reach) * n + i];
                }
            }
        }
    }

    fn signed_offset(a: &mut [i64], offset: isize) {
        #[acc(parallel loop)]
        for i in 5..20_usize {
            a[i.wrapping_add(offset as usize)] = -1;
        }
        #[acc(parallel loop)]
        for i in 5..20_usize {
            a[(2 * i).wrapping_add_signed(offset)] *= 3;
        }
    }

    fn float_offset(a: &mut [i64], offset: f64) {
        #[acc(parallel loop)]
        for i in 0..20 {
            a[i + offset as usize] = -1;
        }
    }

    fn narrowed(a: &mut [i64], len: usize) {
        #[acc(parallel loop)]
        for i in 0..len {
            a[i as u8 as usize] += 1;
        }
    }

    fn widened(a: &mut [i64], len: usize) {
        #[acc(parallel loop)]
        for i in 0..len {
            if i.wrapping_sub(1) as i128 >= len as i128 - 2 {
                a[0] = i as i64;
            }
        }
    }

    #[allow(unreachable_code)]
    fn unreachable_writes(a: &mut [i64], len: usize) {
        #[acc(parallel loop)]
        for i in 0..len {
            a[2 * len + i] = 0;
            continue;
            for k in 0..2 {
                a[2 * i + k] = 0;
            }
        }
    }
}

#[test]
fn run_time_strides_must_keep_rows_and_planes_apart() {
    assert_proved!(strided(200, 5, 7, 7, 35));
    assert_proved!(strided(200, 5, 7, 9, 50));
    assert_proved!(strided(200, 5, 7, 21, 7));
    assert_refused!(strided(200, 5, 7, 6, 35));
    assert_refused!(strided(200, 5, 7, 7, 34));
}

#[test]
fn several_writes_may_be_a_plane_apart_or_interleaved() {
    assert_proved!(two_writes(100, 40, 1, 40));
    assert_proved!(two_writes(100, 40, 2, 1));
    assert_proved!(two_writes(100, 40, 2, 0));
    assert_refused!(two_writes(100, 40, 2, 2));
}

#[test]
fn a_refusal_names_two_iterations_that_collide() {
    let message = assert_refused!(two_writes(100, 40, 1, 39));
    assert!(message.contains("(i = 0)") && message.contains("(i = 39)"), "{message}");
}

#[test]
fn a_halo_may_be_copied_within_one_array_on_any_face() {
    assert_proved!(halo(81, 9, 1, 9));
    assert_proved!(halo(81, 9, 9, 1));
    assert_refused!(halo(81, 5, 5, 1));
}

#[test]
fn a_reversal_in_place_must_stop_at_the_middle() {
    assert_proved!(reverse(70, 35));
    assert_proved!(reverse(71, 36));
    assert_refused!(reverse(70, 36));
}

#[test]
fn each_iteration_may_sweep_its_own_column() {
    assert_proved!(sweeps(400, 10, 40, 40));
    assert_refused!(sweeps(400, 10, 40, 39));
}

#[test]
fn time_planes_may_swap_but_not_coincide() {
    assert_proved!(time_planes(160, 40, 0, 1));
    assert_proved!(time_planes(160, 40, 1, 0));
    assert_refused!(time_planes(160, 40, 1, 1));
}

#[test]
fn guards_decide_who_writes() {
    assert_proved!(behind_guards(42, 40, 17, false));
    assert_proved!(behind_guards(42, 40, 99, false));
    assert_proved!(behind_guards(42, 1, 0, true));
    assert_refused!(behind_guards(42, 40, 17, true));
}

#[test]
fn red_black_sweeps_must_stagger_their_rows() {
    for (n, colour) in [(8, 0), (8, 1), (9, 0)] {
        assert_proved!(red_black(n * n, n, colour, 1));
    }
    assert_refused!(red_black(64, 8, 0, 2));
}

#[test]
fn one_colour_of_a_chessboard_may_read_the_other() {
    assert_proved!(chessboard(64, 8, 0, 1));
    assert_proved!(chessboard(81, 9, 1, 1));
    assert_refused!(chessboard(64, 8, 0, 2));
}

#[test]
fn a_negative_offset_may_wrap_into_place() {
    assert_proved!(signed_offset(50, -5));
    assert_proved!(signed_offset(50, 3));
}

#[test]
fn an_offset_that_all_iterations_share_may_come_from_a_float() {
    assert_accepted!(float_offset(30, 3.7));
}

#[test]
fn a_subscript_that_wraps_onto_itself_is_refused() {
    assert_accepted!(narrowed(300, 256));
    assert_refused!(narrowed(300, 257));
}

#[test]
fn a_wrapped_value_stays_large_when_widened() {
    assert_accepted!(widened(1, 1));
    assert_refused!(widened(1, 40));
}

#[test]
fn writes_that_never_run_change_nothing() {
    assert_accepted!(unreachable_writes(120, 40));
}
