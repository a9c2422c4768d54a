//! Copies on the host with stores that go straight to memory, where the processor has them.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_imports))]

use crate::device::{Direction, Transfer};

const CACHE_LINE: usize = 64;
const PREFETCHED_BYTES: usize = 2048;

/// The link is slow to read what is in a core's own cache, and an ordinary store first reads its target from memory.
///
/// # Safety
///
/// As for [`Transfer::run_on_cpu`].
pub(super) unsafe fn copy_past_cache(transfer: &Transfer) {
    #[cfg(target_arch = "x86_64")]
    if transfer.run >= CACHE_LINE {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch, _mm_sfence};
        // The processor does not fetch ahead across gaps by itself.
        let gaps = transfer.repeats.last().filter(|_| transfer.direction == Direction::Up);
        let (run, lead) = (transfer.run, gaps.map(|gaps| gaps.host * (PREFETCHED_BYTES / transfer.run + 1) as isize));
        // SAFETY: the caller's promise, and the stores are aligned.
        return unsafe {
            transfer.for_each_run(|source, target| {
                let start = target.addr().wrapping_neg() % 16;
                let end = run - (run - start) % 16;
                for edge in [0..start, end..run].into_iter().filter(|edge| !edge.is_empty()) {
                    target.add(edge.start).copy_from_nonoverlapping(source.add(edge.start), edge.len());
                }
                for at in (start..end).step_by(16) {
                    if let Some(lead) = lead.filter(|_| at % CACHE_LINE == start) {
                        _mm_prefetch::<_MM_HINT_T1>(source.add(at).wrapping_offset(lead).cast());
                    }
                    // The intrinsics would read padding as a number.
                    std::arch::asm!(
                        "movdqu {bytes}, [{source} + {at}]",
                        "movntdq [{target} + {at}], {bytes}",
                        source = in(reg) source,
                        target = in(reg) target,
                        at = in(reg) at,
                        bytes = out(xmm_reg) _,
                        options(nostack, preserves_flags),
                    );
                }
            });
            _mm_sfence();
        };
    }
    // SAFETY: the caller's promise.
    unsafe { transfer.run_on_cpu() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Repeat;

    #[test]
    fn runs_of_any_length_and_alignment_arrive() {
        let mut host = Vec::from_iter((0..1000).map(|at| (at % 251 + 1) as u8));
        for (run, offset) in (60..100).flat_map(|run| (0..16).map(move |offset| (run, offset))) {
            let [found, expected] = [copy_past_cache, Transfer::run_on_cpu].map(|copy: unsafe fn(&Transfer)| {
                let mut device = vec![0_u8; 400];
                let address = device[offset..].as_mut_ptr().expose_provenance() as u64;
                let dense = Transfer::dense(Direction::Up, host.as_mut_ptr(), address, run);
                // SAFETY: the runs lie in both vectors.
                unsafe {
                    copy(&Transfer { repeats: [Repeat { count: 3, host: 300, device: 101 }][..].into(), ..dense })
                };
                device
            });
            assert_eq!(found, expected, "{run} bytes at {offset}");
        }
    }
}
