//! What the CPU's copy of a body calls in place of `array::from_fn`.

/// LLVM seldom unrolls the standard one, and so cannot fold the tables that the subscript looks up.
#[inline(always)]
pub fn written_out<T, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    macro_rules! by_length {
        ([$($made:literal)*]) => { std::array::from_fn(element) };
        ([$($made:literal)*] $next:literal $($rest:literal)*) => {
            if const { N == $next + 1 && !cfg!(debug_assertions) } {
                let elements = std::mem::ManuallyDrop::new([$(element($made),)* element($next)]);
                // SAFETY: it has `N` elements, which are not dropped here.
                unsafe { (&raw const elements).cast::<[T; N]>().read() }
            } else {
                by_length!([$($made)* $next] $($rest)*)
            }
        };
    }
    by_length!([] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26)
}
