//! Calls that cannot be marked, and functions that cannot be a `callee`.

#[accrt::offload(callee)]
fn callee(_a: &mut [f64]) {}

#[accrt::offload(callee)]
fn without_slices(_a: &[f64]) {}

#[accrt::offload(callee)]
async fn suspends(_a: &mut [f64]) {}

#[accrt::offload]
fn calls(a: &mut [f64], unmapped: &mut [f64], closure: fn(&mut [f64])) {
    #[acc(data copy(a))]
    {
        #[acc(call)]
        closure(a);
        #[acc(call)]
        let _len = 1 + 1;
        #[acc(call)]
        callee(unmapped);
    }
}

fn main() {}
