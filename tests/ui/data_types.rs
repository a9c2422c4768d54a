//! Variables of the wrong type for a data directive, and arrays that `default(none)` finds unlisted.

#[accrt::offload]
fn unstructured(a: Vec<f64>, b: &mut [f64]) {
    acc!(enter data copyin(a));
    acc!(exit data copyout(b));
    acc!(declare create(a));
    #[acc(data deviceptr(b))]
    {}
}

#[accrt::offload]
fn queues_and_pointers(rows: Vec<Vec<f64>>, a: &[f64]) {
    acc!(wait(1.5));
    #[acc(host_data use_device(rows))]
    {
        let _ = rows.as_ptr();
    }
    #[acc(host_data use_device(a))]
    {
        let _ = a[0];
    }
}

#[accrt::offload]
fn unlisted(a: &mut [f64], b: &[f64], c: &accrt::Array<f64>, scale: f64) {
    #[acc(parallel loop default(none) copy(a))]
    for i in 0..a.len() {
        a[i] = scale * b[i] + c[i];
    }
}

fn main() {}
