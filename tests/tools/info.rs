use crate::child::Stderr;
use crate::on_emulate;
use accrt::Array;

#[accrt::offload]
fn columns(a: &[f64], out: &mut [f64], n: usize) -> f64 {
    let mut most = 0.0_f64;
    #[acc(parallel loop collapse(2) reduction(max: most) copyin(a))]
    for i in 0..n {
        for j in 0..n {
            out[i * n + j] = a[j * n + i];
            most = most.max(a[j * n + i]);
        }
    }
    most
}

#[accrt::offload]
fn scatter(targets: &[usize], out: &mut Array<u8>) {
    #[acc(parallel loop)]
    for i in 0..targets.len() {
        out[targets[i]] = 1;
    }
}

/// Of the first directive in this file that holds `text`.
pub fn line_of(text: &str) -> usize {
    1 + include_str!("info.rs").lines().position(|line| line.contains(text)).unwrap()
}

/// What is said of that loop.
fn about(stderr: &Stderr, text: &str) -> Vec<String> {
    let prefix = format!("accrt: tests/tools/info.rs:{}: ", line_of(text));
    stderr.0.lines().filter_map(|line| Some(line.strip_prefix(&prefix)?.to_string())).collect()
}

#[test]
fn each_thing_is_said_once() {
    let program = || {
        let mut out = Array::zeros(3);
        for _ in 0..10 {
            columns(&[1.0; 256], &mut [0.0; 256], 16);
            scatter(&[2, 0], &mut out);
        }
    };
    let (_, stderr) = on_emulate(program).env("ACCRT_INFO", "1").succeeds();
    let expected = [
        "is parallel over `i` and `j`, in `columns`",
        "reduces `most` by `max`",
        "is proved independent by algebra",
        "has all its subscripts proved in range",
        "uses `a` on line 11 with a stride of 16 elements in `j`, its innermost loop",
        "downloads `out`, 2.0 KiB, which no clause asked for",
        "downloads `out` again and again",
    ];
    assert_eq!(about(&stderr, "collapse(2)"), expected);
    let expected = [
        "is parallel over `i`, in `scatter`",
        "is proved independent by a dry run on the host, which `out` needed",
        "checks bounds as it runs, at tests/tools/info.rs:22",
        "uploads `targets`, 16 B, which no clause asked for",
        "uploads `targets` again and again",
    ];
    assert_eq!(about(&stderr, "#[acc(parallel loop)]"), expected);
    stderr.assert_mentions(&["\n  help: keep it on the device, in a `data` region or an `accrt::Array`\n"]);
}

#[test]
#[accrt::offload]
fn an_array_that_moves_in_pieces_has_moved_once() {
    let program = || {
        let (rows, mut firsts) = (vec![vec![1; 3]; 8], [0; 8]);
        #[acc(parallel loop)] // over rows
        for j in 0..8 {
            firsts[j] = rows[j][0];
        }
    };
    let (_, stderr) = on_emulate(program).env("ACCRT_INFO", "1").succeeds();
    let said = about(&stderr, "// over rows").join("\n");
    assert!(said.contains("uploads `rows`") && !said.contains("again"), "{said}");
}

#[accrt::offload]
fn shapes(dims: [usize; 2], cells: &mut [[f64; 5]], a: &[f64], c: &mut [f64]) {
    #[acc(parallel loop collapse(2) unsafe(independent(cells)))] // vouched for
    for j in 0..dims[0] {
        for i in (0..dims[1]).rev() {
            cells[j * dims[1] + i] = [1.0; 5];
        }
    }
    let n = dims[0];
    #[acc(kernels loop)] // a product
    for j in 0..n {
        let row = j * n;
        for i in 0..n {
            for k in 0..n {
                c[row + i] += a[row + k] * a[k * n + i];
            }
        }
    }
    #[acc(kernels loop)] // along rows
    for j in 0..n {
        for i in 1..n {
            c[j * n + i] += c[j * n + i - 1];
        }
    }
    #[acc(kernels loop)] // two subscripts
    for j in 0..1 {
        let row = j * n;
        for i in 0..n {
            c[row + i] += c[row + n + i];
        }
    }
}

#[accrt::offload]
fn outer_only(cells: &mut [u8], n: usize) {
    #[acc(parallel loop)] // only the outer
    for j in 0..n {
        for i in 0..n {
            cells[j * n + i] = 1;
        }
    }
}

#[accrt::offload]
fn long_rows(cells: &[u8], sums: &mut [u64]) {
    let n = cells.len() / sums.len();
    #[acc(parallel loop)] // long rows
    for j in 0..sums.len() {
        let mut sum = 0;
        #[acc(loop reduction(+: sum))]
        for i in 0..n {
            sum += u64::from(cells[j * n + i]);
        }
        sums[j] = sum;
    }
}

fn run_shapes() {
    long_rows(&[1; 10_000], &mut [0; 2]);
    outer_only(&mut [0; 25], 5);
    let mut product = [0.0; 9];
    shapes([3, 4], &mut [[0.0; 5]; 12], &[1.0; 9], &mut product);
    assert_eq!(product, [6.0, 12.0, 18.0, 3.0, 6.0, 9.0, 3.0, 6.0, 9.0]);
}

#[test]
fn nothing_is_claimed_or_advised_without_cause() {
    let (_, stderr) = on_emulate(run_shapes).env("ACCRT_INFO", "1").succeeds();
    let said = about(&stderr, "// vouched for");
    assert_eq!(said[..2], ["is parallel over `j` and `i`, in `shapes`", "is not checked for independence in `cells`"]);
    assert!(said.iter().all(|line| !line.contains("proved independent") && !line.contains("stride")), "{said:?}");
    assert_eq!(about(&stderr, "// a product")[0], "is parallel over `j` and `i` if it can be, in `shapes`");
    assert_eq!(about(&stderr, "// along rows")[0], "is parallel over `j` if it can be, in `shapes`");
    assert!(!stderr.0.contains("in order"), "{}", stderr.0);
}

#[cfg(feature = "gpu")]
pub mod with_kernels {
    use super::*;
    use crate::child::Child;

    /// Its subscripts wrap, since a loop that checks for overflow is left alone.
    #[accrt::offload]
    pub fn convey(steps: usize) {
        accrt::__private::optimize_eagerly();
        let [mut now, mut next, mut third] = [(); 3].map(|()| Array::<f32>::zeros(200));
        for _ in 0..steps {
            #[acc(parallel loop)] // shifts
            for i in 1..200_usize {
                next[i] = now[i.wrapping_sub(1)] + 1.0;
            }
            #[acc(parallel loop)] // copies
            for i in 1..200 {
                now[i] = next[i];
            }
            #[acc(parallel loop)] // adds
            for i in 1..200 {
                third[i] += 2.0 * now[i];
            }
        }
        assert_eq!(third[199], (steps * (steps + 1)) as f32);
    }

    #[accrt::offload]
    fn totals(a: &Array<f32, 2>) {
        let ([rows, columns], mut totals) = (a.shape(), vec![0.0; 300]);
        #[acc(parallel loop)] // down columns
        for i in 0..columns {
            let mut sum = 0.0;
            #[acc(loop reduction(+: sum))]
            for j in 0..rows {
                sum += a[[j, i]];
            }
            totals[i] = sum;
        }
        #[acc(parallel loop)] // in order
        for j in 0..rows {
            let mut sum = 0.0;
            for i in 0..columns {
                sum += a[[j, i]];
            }
            totals[j] = sum;
        }
    }

    #[test]
    #[ignore = "needs a GPU or the shim"]
    fn the_kernel_and_each_pass_are_reported() {
        let mut child = Child::on_this_device(|| {
            convey(150);
            run_shapes();
            totals(&Array::zeros([100, 40]));
            totals(&Array::zeros([3, 300]));
            columns(&[1.0; 256], &mut [0.0; 256], 16);
            scatter(&[2, 0], &mut Array::zeros(3));
        });
        for (passes, which, news) in [
            ("0", "collapse(2)", "is the kernel columns_line8: 1 blocks of "),
            ("0", "collapse(2)", " registers and 0 bytes of spills"),
            ("0", "collapse(2)", "is not blocked, because it has a reduction"),
            ("0", "// only the outer", "is parallel over `j` and `i`, in `outer_only`"),
            ("0", "// long rows", "shares each iteration's inner loops among 256 threads"),
            ("0", "// down columns", "shares each iteration's inner loop among up to several blocks"),
            ("0", "// in order", "gives each iteration to one thread, which reads ahead"),
            ("0", "// in order", "has 32 threads work out the terms of each iteration's inner loops"),
            ("0", "// two subscripts", "shares each iteration's inner loops among"),
            ("0", "#[acc(parallel loop)]", "is neither fused nor blocked, because it can panic"),
            ("fusion", "// copies", "because an iteration of one may use what another iteration of the other writes"),
            ("fusion", "// adds", "is fused into one kernel for tests/tools/info.rs:"),
            ("copies", "// copies", "is a copy that has become a swap"),
            ("replay", "// shifts", "is replayed as part of a graph"),
            ("blocking", "// adds", "is blocked in time, with "),
        ] {
            let (_, stderr) = child.env("ACCRT_INFO", "1").env("ACCRT_OPTIMIZE", passes).succeeds();
            assert!(about(&stderr, which).iter().any(|line| line.contains(news)), "{news:?} is not in\n{}", stderr.0);
        }
    }
}

#[test]
fn downloads_for_host_code_are_noticed() {
    #[accrt::offload]
    fn program() {
        let mut lent = vec![0; 10];
        #[acc(data copy(lent))]
        for _ in 0..10 {
            #[acc(parallel loop)]
            for value in lent.iter_mut() {
                *value += 1;
            }
            std::hint::black_box(&lent);
        }
    }
    let (_, stderr) = on_emulate(program).env("ACCRT_INFO", "1").succeeds();
    assert_eq!(about(&stderr, "data copy(lent)"), ["`lent` comes back to the host again and again"]);
}
