//! Host code reaches a mapped variable by another name, which would give stale data.

struct Grid {
    now: Vec<f64>,
}

#[accrt::offload]
fn through_the_owner() {
    let mut owner = vec![0.0; 4];
    let a = &mut owner[..];
    #[acc(data copy(a))]
    {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            a[i] = 1.0;
        }
        println!("{}", owner[0]);
    }
}

#[accrt::offload]
fn through_the_struct(mut grid: Grid) {
    let view = &mut grid;
    #[acc(data copy(view.now))]
    {
        grid.now[0] = 1.0;
    }
}

#[accrt::offload]
fn behind_a_shared_slice(mut owner: Vec<f64>) {
    let a = &owner[..];
    #[acc(data copyin(a))]
    {
        owner[0] = 1.0;
    }
}

#[accrt::offload]
fn through_a_closure(mut a: Vec<f64>) {
    let mut clear = || a.fill(0.0);
    #[acc(data copy(a))]
    {
        clear();
    }
}

fn main() {}
