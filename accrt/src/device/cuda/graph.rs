//! A sequence of calls that the driver launches as one.

use super::call::Call;
use super::{Cuda, During};
use crate::error::Result;
use cudarc::driver::{result, sys};
use parking_lot::Mutex;
use std::ptr;

/// Held while a stream records, when the driver refuses a wait for the whole device.
pub(super) static RECORDING: Mutex<()> = Mutex::new(());

pub(super) struct Graph {
    /// Updates name its nodes.
    template: sys::CUgraph,
    executable: sys::CUgraphExec,
    /// Each with what it does at present.
    nodes: Vec<(sys::CUgraphNode, Call)>,
}

// SAFETY: the driver's handles may be used from any thread, one at a time.
unsafe impl Send for Graph {}

impl Graph {
    /// Runs nothing. The context must be current.
    pub fn record<'a>(cuda: &Cuda, calls: impl Iterator<Item = &'a Call>) -> Result<Graph> {
        const STEP: &str = "recording a graph";
        let _recording = RECORDING.lock();
        let stream = result::stream::create(result::stream::StreamKind::NonBlocking).during(STEP)?;
        let mut graph = Graph { template: ptr::null_mut(), executable: ptr::null_mut(), nodes: Vec::new() };
        // SAFETY: the stream only records, and the driver fills in each pointer before it is used.
        unsafe {
            let record = |call: &Call| {
                call.launch(cuda, stream)?;
                let (mut status, mut latest, mut count) =
                    (sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE, ptr::null(), 0);
                sys::cuStreamGetCaptureInfo_v2(
                    stream,
                    &mut status,
                    ptr::null_mut(),
                    ptr::null_mut(),
                    &mut latest,
                    &mut count,
                )
                .result()
                .during(STEP)?;
                assert_eq!(count, 1, "a stream's work is a chain");
                Ok((*latest, call.clone()))
            };
            let began = sys::cuStreamBeginCapture_v2(stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
                .result()
                .during(STEP);
            let nodes = began.and_then(|()| calls.map(record).collect());
            let ended = sys::cuStreamEndCapture(stream, &mut graph.template).result();
            result::stream::destroy(stream).and(ended).during(STEP)?;
            graph.nodes = nodes?;
            sys::cuGraphInstantiateWithFlags(&mut graph.executable, graph.template, 0).result().during(STEP)?;
        }
        Ok(graph)
    }

    /// Whether the calls are of the kernels that were recorded.
    pub fn suits<'a>(&self, calls: impl Iterator<Item = &'a Call>) -> bool {
        calls.map(|call| call.handle).eq(self.nodes.iter().map(|(_, call)| call.handle))
    }

    /// # Safety
    ///
    /// The graph suits the calls, and each could be launched now.
    pub unsafe fn launch<'a>(&mut self, cuda: &Cuda, calls: impl Iterator<Item = &'a Call>) -> Result<()> {
        for ((node, present), call) in self.nodes.iter_mut().zip(calls).filter(|((_, present), call)| present != *call)
        {
            // SAFETY: the caller's promise. Launches that are still running keep their parameters.
            unsafe { call.replace(self.executable, *node)? };
            present.clone_from(call);
        }
        // SAFETY: the caller's promise.
        unsafe { sys::cuGraphLaunch(self.executable, cuda.stream) }.result().during("launching a graph")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver frees a graph only when its launches are over, and refuses a null handle.
        unsafe {
            sys::cuGraphExecDestroy(self.executable);
            sys::cuGraphDestroy(self.template);
        }
    }
}
