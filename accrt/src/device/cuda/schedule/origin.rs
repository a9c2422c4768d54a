//! Tells the tools which loops a call stands for.

use super::Pending;
use crate::tools::profile::{Category, Work};
use crate::tools::{INFO, PROFILE, info};
use accrt_kernels::ir::Location;
use accrt_kernels::report::places;

#[derive(Clone, Copy)]
pub(super) enum Rewrite {
    None,
    Fused,
    Blocked,
    /// The call exchanges the borders.
    Swapped,
}

pub(super) struct Origin {
    loops: Vec<Location>,
    /// Present if the call is to be timed.
    pub work: Option<Work>,
}

impl Origin {
    /// `None` unless a tool wants to know.
    #[inline]
    pub fn of(launches: &[Pending], rewrite: Rewrite) -> Option<Box<Origin>> {
        (INFO.is_on() || PROFILE.is_on()).then(|| Origin::describe(launches, rewrite))
    }

    #[cold]
    fn describe(launches: &[Pending], rewrite: Rewrite) -> Box<Origin> {
        let loops = Vec::from_iter(launches.iter().map(|pending| pending.function.kernel.ir.location));
        let (count, places) = (loops.len(), places(loops.iter().copied()).unwrap_or_default());
        let bytes =
            launches.iter().map(|Pending { launch, function, .. }| launch.footprints.traffic(function.kernel)).sum();
        let joined = |how: &str, bytes| Work { category: Category::Loops, name: format!("{places} {how}"), bytes };
        let (work, news) = match rewrite {
            Rewrite::None => (Work::of_loop(&launches[0].function.kernel.ir, bytes), None),
            Rewrite::Fused => (joined("fused", bytes), Some(format!("is fused into one kernel for {places}"))),
            Rewrite::Blocked => (
                joined(&format!("blocked, {count} launches a call"), bytes),
                Some(format!("is blocked in time, with {count} launches of {places} in one pass")),
            ),
            Rewrite::Swapped => (joined("as a swap", 0), Some("is a copy that has become a swap".to_string())),
        };
        let origin = Origin { loops, work: PROFILE.is_on().then_some(work) };
        news.inspect(|news| origin.report(news));
        Box::new(origin)
    }

    pub fn report(&self, news: &str) {
        self.loops.iter().for_each(|location| info::report(*location, || news.to_string()));
    }
}
