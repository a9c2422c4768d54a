//! Fills two matrices in a loop, has cuBLAS multiply them where they are, and checks the product in another loop.

use accrt::Array;
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::CudaContext;
use std::error::Error;

const N: usize = 1500;

#[accrt::offload]
fn main() -> Result<(), Box<dyn Error>> {
    let blas = CudaBlas::new(CudaContext::new(accrt::device_num())?.new_stream()?)?;
    let [mut a, mut b, mut c] = [(); 3].map(|()| Array::<f64, 2>::device_only([N, N]));
    #[acc(parallel loop collapse(2))]
    for j in 0..N {
        for i in 0..N {
            (a[[j, i]], b[[j, i]]) = ((j + i) as f64, i as f64);
        }
    }

    let (n, transa, transb) = (N as i32, CUBLAS_OP_N, CUBLAS_OP_N);
    let config = GemmConfig { transa, transb, m: n, n, k: n, alpha: 1.0, lda: n, ldb: n, beta: 0.0, ldc: n };
    #[acc(host_data use_device(a, b, c))]
    // SAFETY: all three are of that size. cuBLAS is column-major, so it is given the factors in reverse.
    unsafe {
        blas.gemm(config, b, a, c.for_writing())?;
    }

    let mut wrong = 0;
    #[acc(parallel loop collapse(2) reduction(+: wrong))]
    for j in 0..N {
        for i in 0..N {
            wrong += usize::from(c[[j, i]] != (i * (N * j + N * (N - 1) / 2)) as f64);
        }
    }
    let moved = accrt::stats().bytes_to_device + accrt::stats().bytes_to_host;
    println!("{wrong} wrong elements and {moved} bytes moved, on {}", accrt::device_name());
    if (wrong, moved) == (0, 0) { Ok(()) } else { Err("the product is wrong, or was copied".into()) }
}
