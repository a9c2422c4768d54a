macro_rules! panic {
    ($message:expr) => {
        -1
    };
}

#[accrt::routine]
fn checked(x: i64) -> i64 {
    if x < 0 { panic!("negative") } else { x }
}

fn main() {}
