//! What `#[derive(Value)]` calls to describe a struct or an enum.

use super::Capture;
use crate::value::load;
use accrt_kernels::Type;
use accrt_kernels::hardware::ALLOCATION_ALIGNMENT;
use accrt_kernels::layout::{Derives, Enumeration, Layout, Member, Nominal, Variant};
use std::marker::PhantomData;
use std::mem::{MaybeUninit, discriminant};
use std::ops::Deref;
use std::sync::Arc;

/// Asks about a type. The inherent items, where their bounds hold, hide those of [`Opaque`].
pub struct Field<T: ?Sized>(PhantomData<T>);

impl<T: Capture> Field<T> {
    pub const HAS_ARRAY: bool = T::HAS_ARRAY;

    pub fn layout() -> Option<Layout> {
        Some(T::layout())
    }
}

impl<T: PartialEq> Field<T> {
    pub fn equality() -> Option<fn(&T, &T) -> bool> {
        Some(T::eq)
    }
}

/// # Safety
///
/// The standard derives wrote those comparisons of the type.
pub unsafe trait Derived {
    const DERIVES: Derives;
}

impl<T: Derived> Field<T> {
    pub const DERIVES: Derives = T::DERIVES;
}

impl<T: Deref> Field<T> {
    pub const DEREFS: bool = true;
}

pub trait Opaque<T: ?Sized> {
    const DERIVES: Derives = Derives::NOTHING;
    const DEREFS: bool = false;
    /// Another thread may be changing it, so it must not be copied.
    const HAS_ARRAY: bool = true;

    fn layout() -> Option<Layout> {
        None
    }

    fn equality() -> Option<fn(&T, &T) -> bool> {
        None
    }
}

impl<T: ?Sized> Opaque<T> for Field<T> {}

pub fn nominal<T>(derives: Derives, derefs: bool) -> Nominal {
    let name = std::any::type_name::<T>();
    assert!(
        align_of::<T>() <= ALLOCATION_ALIGNMENT,
        "a kernel cannot use `{name}`, which is aligned to more than {ALLOCATION_ALIGNMENT} bytes\nhelp: pad it instead"
    );
    Nominal { name, derives, derefs, needs_drop: std::mem::needs_drop::<T>(), is_partial: false }
}

pub fn record<T>(nominal: Nominal, fields: &[(&str, usize, Option<Layout>)]) -> Layout {
    let member = |(name, offset, layout): &(&str, usize, Option<Layout>)| {
        Some(Member { name: name.to_string(), offset: *offset, layout: layout.clone()? })
    };
    let is_partial = fields.iter().any(|(.., layout)| layout.is_none());
    Layout::record(Nominal { is_partial, ..nominal }, size_of::<T>(), fields.iter().filter_map(member).collect())
}

/// `part` lies in `whole`.
pub fn member<Whole, Part: Capture>(name: &str, whole: &Whole, part: &Part) -> Member {
    let offset = (&raw const *part).addr() - (&raw const *whole).addr();
    Member { name: name.to_string(), offset, layout: Part::layout() }
}

/// A variant, with one of its values.
pub struct Sample<T> {
    pub name: &'static str,
    pub discriminant: i128,
    pub members: Vec<Member>,
    pub value: T,
}

/// `equality` is the type's `==`, if it has one.
pub fn enumeration<T: Copy>(nominal: Nominal, samples: Vec<Sample<T>>, equality: Option<fn(&T, &T) -> bool>) -> Layout {
    let key = find_key(&samples);
    let pairs = || samples.iter().flat_map(|first| samples.iter().map(move |second| (first, second)));
    let compares_plainly = equality.is_some_and(|equal| {
        pairs().all(|(first, second)| equal(&first.value, &second.value) == (first.name == second.name))
    });
    let variant = |sample: &Sample<T>| {
        let is_tagged =
            |(offset, _): &(usize, Type)| sample.members.iter().all(|member| !member.bytes().contains(offset));
        // SAFETY: rustc has written the key of a variant that has one.
        let key = key
            .filter(is_tagged)
            .map(|(offset, ty)| unsafe { load((&raw const sample.value).cast::<u8>().add(offset), ty) });
        let fields = Some(Layout::record("", size_of::<T>(), sample.members.clone()));
        Variant { name: sample.name, discriminant: sample.discriminant, key, fields }
    };
    let variants = samples.iter().map(variant).collect();
    Layout::Enum(Arc::new(Enumeration { nominal, bytes: size_of::<T>(), key, variants, compares_plainly }))
}

/// Stable Rust does not say where an enum's tag is. It is the integer that turns any variant into any other, when it is
/// copied from that one.
fn find_key<T: Copy>(samples: &[Sample<T>]) -> Option<(usize, Type)> {
    if samples.len() == 1 {
        return None;
    }
    let members = || samples.iter().flat_map(|sample| &sample.members);
    if members().all(|member| member.bytes().is_empty()) {
        return Some((0, Type::unsigned_of(size_of::<T>())));
    }
    // A tag of the enum's own differs only in its low byte. One that is shared with a field is tried whole, and first,
    // so that no attempt leaves a tag that is not valid.
    let mut candidates = Vec::new();
    members().for_each(|member| add_keys(&member.layout, member.offset, &mut candidates));
    candidates.extend((0..size_of::<T>()).map(|offset| (offset, Type::U8)));
    let turns = |from: &Sample<T>, to: &Sample<T>, (offset, ty): (usize, Type)| {
        let mut mixed = MaybeUninit::new(from.value);
        // SAFETY: the bytes are inside both values, the tag stays valid, and nothing else of the mixture is read.
        unsafe {
            let source = (&raw const to.value).cast::<u8>().add(offset);
            mixed.as_mut_ptr().cast::<u8>().add(offset).copy_from_nonoverlapping(source, ty.bytes());
            discriminant(std::hint::black_box(&*mixed.as_ptr())) == discriminant(&to.value)
        }
    };
    let key = candidates.into_iter().find(|key| samples[1..].iter().all(|other| turns(&samples[0], other, *key)));
    Some(key.unwrap_or_else(|| {
        panic!(
            "`{}` has too many variants for a kernel\nhelp: with fields, it may have 256",
            std::any::type_name::<T>()
        )
    }))
}

fn add_keys(layout: &Layout, offset: usize, keys: &mut Vec<(usize, Type)>) {
    match layout {
        Layout::Record(record) => {
            record.members.iter().for_each(|member| add_keys(&member.layout, offset + member.offset, keys))
        }
        Layout::Array(element, 1..) => add_keys(element, offset, keys),
        Layout::Enum(inner) => match inner.key {
            Some((at, ty)) => keys.push((offset + at, ty)),
            None => inner
                .variants
                .iter()
                .flat_map(|variant| &variant.fields)
                .for_each(|fields| add_keys(fields, offset, keys)),
        },
        _ => {}
    }
}
