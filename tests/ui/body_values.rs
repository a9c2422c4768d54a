//! Values that a kernel cannot compute.

fn helper(x: f64) -> f64 {
    x
}

#[accrt::offload]
fn values(a: &mut [f64], rows: &[Vec<f64>], pair: (f64, f64)) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        let _text = "text";
        let _closure = || 1;
        let _reference = &a[i];
        let _range = 0..i;
        let _several = [1.0, 2.0];
        let _other = async {};
        let (x, y) = pair;
        let copy = pair;
        a[i] = helper(x + y);
        a[i] = copy.0;
        a[i] = rows[i][0];
        (a[i], _) = (1.0, 2.0);
    }
}

fn main() {}
