//! Directives on code that cannot take them.

#[accrt::offload]
fn misplaced(a: &mut [f64]) {
    #[acc(parallel loop)]
    while a[0] > 0.0 {}
    #[acc(wait)]
    {}
    acc!(data copy(a));
    #[acc(data copy(a))]
    let _first = a[0];
    #[acc(parallel loop)]
    #[acc(data copy(a))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
    assert!({
        #[acc(parallel loop)]
        for i in 0..a.len() {
            a[i] = 0.0;
        }
        true
    });
    #[acc(parallel loop)]
    for i in 0..a.len() {
        #[acc(parallel loop)]
        for _ in 0..4 {}
        #[cfg(all())]
        let x = 1.0;
        a[i] = x;
    }
}

#[accrt::offload]
async fn suspends(a: &mut [f64]) {
    #[acc(data copy(a))]
    {
        std::future::ready(()).await;
    }
}

fn main() {}
