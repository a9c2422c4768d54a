//! Lets rustc do the type inference, and find each routine.
//!
//! The expansion holds a copy of the body that never runs, in which whatever only rustc knows passes through a slot.
//! The slots have no bytes. Their types are then handed over together, as a balanced tree of pairs.

use crate::capture::Capture;
use crate::{Array, Float, Value};
use accrt_kernels::layout::Layout;
use accrt_kernels::syntax::{self, Function, Inferred};
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::LazyLock;

pub use accrt_kernels::syntax::Routine;

pub trait Slots: Copy {
    /// That of the captured variable, if this is its slot.
    const HAS_ARRAY: bool = true;

    fn describe(slots: &mut Vec<Inferred>);
}

#[inline(always)]
pub fn checked<T: Capture>(_slot: Typed<T>) -> Typed<T::__Checked> {
    Typed::unknown()
}

/// # Safety
///
/// The variable has the layout of `T`, and no thread is changing it.
#[inline(always)]
pub unsafe fn shown<T: Capture, P>(_slot: Typed<T>, variable: *const P) -> T::__Shown {
    // SAFETY: the caller's promise.
    unsafe { T::__show(variable.cast()) }
}

pub(super) fn described<T: Slots>() -> Vec<Inferred> {
    let mut slots = Vec::new();
    T::describe(&mut slots);
    slots
}

impl Slots for () {
    fn describe(_slots: &mut Vec<Inferred>) {}
}

impl<A: Slots, B: Slots> Slots for (A, B) {
    fn describe(slots: &mut Vec<Inferred>) {
        A::describe(slots);
        B::describe(slots);
    }
}

macro_rules! slots {
    ($($(#[$doc:meta])* $name:ident[$($generics:tt)*][$($arguments:tt)*]: $types:ty;)*) => {$(
        $(#[$doc])*
        pub struct $name<$($generics)*>(PhantomData<fn() -> $types>);

        impl<$($generics)*> Clone for $name<$($arguments)*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($generics)*> Copy for $name<$($arguments)*> {}

        impl<$($generics)*> $name<$($arguments)*> {
            #[inline(always)]
            pub fn unknown() -> Self {
                $name(PhantomData)
            }
        }
    )*};
}

slots! {
    /// The type of a value.
    Typed[T: ?Sized][T]: *const T;
    /// A routine, [`Nothing`], or other slots.
    Found[Kind: ?Sized][Kind]: *const Kind;
    /// A named constant, carried by the type of a closure that returns it.
    Constant[T, F][T, F]: (T, F);
    /// The types on either side of an operator.
    Operands[const CODE: usize, Left: ?Sized, Right: ?Sized][CODE, Left, Right]: (*const Left, *const Right);
    /// The type of a place that is overwritten.
    Overwritten[T][T]: T;
    /// Those of a compound assignment, to ask whether both are primitives.
    Primitives[Left, Right][Left, Right]: (Left, Right);
}

/// A method or an operator is the standard library's, or a type has no layout.
#[derive(Clone, Copy)]
pub struct Nothing;

impl Slots for Nothing {
    fn describe(slots: &mut Vec<Inferred>) {
        slots.push(Inferred::Nothing);
    }
}

/// An inherent `resolve`, where its bounds hold, hides this one.
pub trait Unresolved: Sized {
    #[inline(always)]
    fn resolve(self) -> Nothing {
        Nothing
    }
}

impl<T> Unresolved for Typed<T> {}
impl<const CODE: usize, Left: ?Sized, Right> Unresolved for Operands<CODE, Left, Right> {}
impl<Left, Right> Unresolved for Primitives<Left, Right> {}

pub fn never<T>() -> T {
    unreachable!("a probe never runs")
}

impl<T> Typed<T> {
    pub fn tag(self, value: T) -> T {
        value
    }

    pub fn place<'a>(self) -> &'a mut T {
        never()
    }
}

impl<T, const N: usize> Typed<[T; N]> {
    #[inline(always)]
    pub fn length(self) -> Typed<[(); N]> {
        Typed::unknown()
    }
}

impl<T: Value> Typed<T> {
    #[inline(always)]
    pub fn resolve(self) -> Self {
        self
    }

    #[inline(always)]
    pub fn sample(self) -> T {
        T::__sample()
    }

    pub fn tag_ok<E>(self, result: Result<T, E>) -> Result<T, E> {
        result
    }
}

impl<T: Capture> Slots for Typed<T> {
    const HAS_ARRAY: bool = T::HAS_ARRAY;

    fn describe(slots: &mut Vec<Inferred>) {
        slots.push(Inferred::Type(T::layout()));
    }
}

impl<T> Overwritten<T> {
    pub fn through(self, place: &mut T) -> &mut T {
        place
    }
}

/// Only its name can tell, in generic code.
impl<T> Slots for Overwritten<T> {
    fn describe(slots: &mut Vec<Inferred>) {
        let is_pointer = ["&", "alloc::", "accrt::array::", "accrt::view::", "ndarray::"]
            .iter()
            .any(|start| std::any::type_name::<T>().starts_with(start));
        slots.push(if is_pointer { Inferred::Type(<()>::layout()) } else { Inferred::Nothing });
    }
}

/// Calls a closure that captures nothing, given only its type.
fn conjure<T, F: Fn() -> T + Copy>() -> T {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: a value of this type has been made, and it is `Copy` and has no bytes.
    unsafe { std::mem::zeroed::<F>()() }
}

/// What a routine's companion returns, beside the routine's own result.
pub trait Describe {
    fn routine() -> Routine;

    /// Whether the function of this type is the routine. One of accrt's own stands in for another crate's function.
    fn describes<F>() -> bool {
        true
    }
}

/// The description of the function whose type is `F`.
pub struct Of<F, D>(pub F, pub D);

impl<F, D: Describe> Describe for Of<F, D> {
    fn routine() -> Routine {
        D::routine()
    }

    fn describes<G>() -> bool {
        typeid::of::<F>() == typeid::of::<G>()
    }
}

impl<F: Fn() -> Routine + Copy> Describe for F {
    fn routine() -> Routine {
        conjure::<_, F>()
    }
}

pub fn routine<T: Slots>(syntax: &'static [u8], file: &'static str, _slots: T) -> Routine {
    Routine { syntax, file: Some(file), slots: described::<T>() }
}

/// A routine that casts its argument to `T`.
pub(crate) fn conversion<T: Capture>() -> Routine {
    static SYNTAX: LazyLock<Vec<u8>> = LazyLock::new(|| syntax::to_bytes(&Function::conversion()));
    Routine { syntax: &SYNTAX, file: None, slots: described::<Typed<T>>() }
}

/// The description of a routine that only calls a standard method on its parameters.
macro_rules! calling {
    ($method:ident, $($parameter:ident),*) => {{
        use accrt_kernels::syntax::{Function, Routine, to_bytes};
        use std::sync::LazyLock;
        static SYNTAX: LazyLock<Vec<u8>> =
            LazyLock::new(|| to_bytes(&Function::calling(stringify!($method), [$(stringify!($parameter)),*])));
        || Routine { syntax: &SYNTAX, file: None, slots: Vec::new() }
    }};
}

pub(crate) use calling;

/// A method that is a routine.
pub struct Called<D>(PhantomData<D>);

/// The function that a path names, and the description in the companion that the same path leads to.
pub struct Named<F, D>(PhantomData<(F, D)>);

impl<Kind> Found<Kind> {
    pub fn is(self, _kind: Kind) {}

    pub fn open(self) -> Kind {
        never()
    }
}

impl<F, D> Found<Named<F, D>> {
    /// The two results are of calls with the same arguments, so both functions are of one instance.
    /// Only behind `&mut` is the type kept exactly, with the bounds that tell a closure its parameters.
    pub fn call<'a, T>(self, _result: T, _companions: (T, D), _function: &mut F) -> &'a mut F {
        never()
    }

    pub fn function<Parameters>(self, function: F, _companion: impl Companion<F, Parameters, D>) -> F {
        function
    }
}

/// Takes the same parameters as `F`, and gives a description.
pub trait Companion<F, Parameters, D> {}

macro_rules! companions {
    ($(($($parameter:ident)*))*) => {$(
        impl<C, F, T, D, $($parameter),*> Companion<F, ($($parameter,)*), D> for C
        where
            C: Fn($($parameter),*) -> (T, D),
            F: Fn($($parameter),*) -> T,
        {}
    )*};
}

companions!(() (P) (P Q) (P Q R) (P Q R S) (P Q R S U) (P Q R S U V));

impl<T, F: Fn() -> T + Copy> Constant<T, F> {
    pub fn constant(self, value: T, _again: F) -> T
    where
        T: Value,
    {
        value
    }
}

impl<Kind: Slots> Slots for Found<Kind> {
    fn describe(slots: &mut Vec<Inferred>) {
        Kind::describe(slots);
    }
}

impl<D: Describe> Slots for Found<Called<D>> {
    fn describe(slots: &mut Vec<Inferred>) {
        slots.push(Inferred::Routine(D::routine));
    }
}

impl<F, D: Describe> Slots for Found<Named<F, D>> {
    fn describe(slots: &mut Vec<Inferred>) {
        let namesake = Inferred::Namesake(std::any::type_name::<F>());
        slots.push(if D::describes::<F>() { Inferred::Routine(D::routine) } else { namesake });
    }
}

impl<T: Value, F: Fn() -> T + Copy> Slots for Constant<T, F> {
    fn describe(slots: &mut Vec<Inferred>) {
        let layout = T::layout();
        let [bytes, again] = [(); 2].map(|()| {
            let (value, mut bytes) = (conjure::<T, F>(), vec![0; size_of::<T>()]);
            // SAFETY: both are of this layout.
            unsafe { copy_primitives(&layout, (&raw const value).cast(), bytes.as_mut_ptr()) };
            bytes
        });
        slots.push(if bytes == again { Inferred::Constant(layout, Some(bytes)) } else { Inferred::Varying });
    }
}

/// Leaves out the padding, which may be anything.
///
/// # Safety
///
/// `source` holds a value of this layout, and `target` has room for one.
unsafe fn copy_primitives(layout: &Layout, source: *const u8, target: *mut u8) {
    // SAFETY: each part lies inside the value.
    unsafe {
        let copy = |part: &Layout, offset| copy_primitives(part, source.add(offset), target.add(offset));
        match layout {
            Layout::Record(record) => record.members.iter().for_each(|member| copy(&member.layout, member.offset)),
            Layout::Array(element, len) => (0..*len).for_each(|at| copy(element, at * element.bytes())),
            Layout::Enum(enumeration) => {
                enumeration.key.inspect(|(offset, ty)| copy(&Layout::Scalar(*ty), *offset));
                let variant = &enumeration.variants[super::gather::variant(source, enumeration)];
                variant.fields.iter().for_each(|fields| copy(fields, 0));
            }
            _ => target.copy_from_nonoverlapping(source, layout.bytes()),
        }
    }
}

/// A type, other than an iterator, whose methods the prelude defines.
pub trait Standard {}

macro_rules! standard {
    ($([$($generics:tt)*] $($ty:ty),*;)*) => {$(standard!(@each [$($generics)*] $($ty),*);)*};
    (@each $generics:tt $($ty:ty),*) => {$(standard!(@one $generics $ty);)*};
    (@one [$($generics:tt)*] $ty:ty) => { impl<$($generics)*> Standard for $ty {} };
}

standard! {
    [] bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64, std::cmp::Ordering, RangeFull;
    [T] [T], Vec<T>, Option<T>, RangeTo<T>, RangeToInclusive<T>;
    [T: Float] Range<T>, RangeInclusive<T>, RangeFrom<T>;
    [T, E] Result<T, E>;
    [T, const N: usize] [T; N], Array<T, N>;
}
