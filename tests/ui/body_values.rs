//! Values that a kernel cannot compute.

#[accrt::offload]
fn values(a: &mut [f64], scale: impl Fn(f64) -> f64) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        let _text = "text";
        let _future = async {};
        let _heap = vec![0.0; 3];
        let _raw = &raw const a[i];
        a[i] = unsafe { *a.get_unchecked(i) };
        a[i] = scale(a[i]);
        assert!(a[i] > 0.0, "{:.*}", 3, a[i]);
        let ((x, 0) | (0, x) | (x, _)) = (i, i);
        let mut count = x;
        (move || (count += 1, count))();
    }
}

fn main() {}
