//! The threads that share the chunks of transfers. Each fills or empties one of its slots while another is on the link.

use super::is_direct;
use super::ring::Ring;
use super::uncached::copy_past_cache;
use crate::device::cuda::event::Event;
use crate::device::cuda::{Cuda, new_stream};
use crate::device::{Direction, Moment, Sequel, Ticket, Transfer, Underway};
use crate::error::{Error, Result};
use once_cell::sync::OnceCell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

const CHUNK_BYTES: usize = 1 << 20;
/// The link is slow to write what is in a core's own cache, so a courier goes round more slots than that holds.
const SLOTS: usize = 4;
const MAX_COURIERS: usize = 12;
/// A thread that sleeps takes about as long to wake as a chunk does to cross.
const LONGEST_SPIN: Duration = Duration::from_millis(1);

/// The standard library's, which wake all their waiters at once.
static JOBS: Mutex<VecDeque<Waiting>> = Mutex::new(VecDeque::new());
static MORE_WORK: Condvar = Condvar::new();

/// The chunks of a job that no courier has taken.
struct Waiting {
    job: Arc<Job>,
    chunks: VecDeque<Transfer>,
    after: Option<Arc<Event>>,
    /// A courier is waiting for that event.
    is_watched: bool,
}

struct Job {
    progress: Mutex<Progress>,
    ended: Condvar,
}

struct Progress {
    chunks_left: usize,
    failure: Option<String>,
    sequel: Option<Sequel>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no courier panics")
}

impl Job {
    fn count(&self, outcome: Result<()>) {
        let progress = &mut *lock(&self.progress);
        progress.failure = progress.failure.take().or(outcome.err().map(|error| error.to_string()));
        progress.chunks_left -= 1;
        if let Some(sequel) = progress.sequel.take_if(|_| progress.chunks_left == 0) {
            sequel(progress.failure.is_none());
            self.ended.notify_all();
        }
    }
}

impl Underway for Job {
    fn wait(&self) -> Result<()> {
        let start = Instant::now();
        while !self.is_over() && start.elapsed() < LONGEST_SPIN {
            thread::yield_now();
        }
        let progress = self.ended.wait_while(lock(&self.progress), |progress| progress.chunks_left > 0);
        progress.expect("no courier panics").failure.clone().map(Error::Device).map_or(Ok(()), Err)
    }

    fn is_over(&self) -> bool {
        lock(&self.progress).chunks_left == 0
    }

    fn hurry(&self) -> Result<()> {
        Ok(())
    }
}

/// # Safety
///
/// As for [`crate::device::Accelerator::start`].
pub(super) unsafe fn start(
    cuda: &'static Cuda,
    transfers: &[Transfer],
    after: Moment,
    sequel: Sequel,
) -> Result<Ticket> {
    let mut chunks = VecDeque::new();
    for transfer in transfers {
        let most = if is_direct(transfer) { transfer.bytes() } else { CHUNK_BYTES };
        transfer.try_each_chunk(most, |chunk| {
            chunks.push_back(chunk);
            Ok(())
        })?;
    }
    let progress = Progress { chunks_left: chunks.len() + 1, failure: None, sequel: Some(sequel) };
    let job = Arc::new(Job { progress: Mutex::new(progress), ended: Condvar::new() });
    if !chunks.is_empty() {
        let (after, count) = (cuda.marks.set(cuda).map(|()| cuda.marks.find(after))?, chunks.len());
        hire(cuda)?;
        lock(&JOBS).push_back(Waiting { job: job.clone(), chunks, after, is_watched: false });
        if count == 1 { MORE_WORK.notify_one() } else { MORE_WORK.notify_all() }
    }
    // The chunk that was counted too many, which ends a job that has none.
    job.count(Ok(()));
    Ok(job)
}

/// One courier is enough, if the system will start no more.
fn hire(cuda: &'static Cuda) -> Result<()> {
    static HIRED: OnceCell<()> = OnceCell::new();
    let one = || thread::Builder::new().name("accrt transfer".to_string()).spawn(move || work(cuda));
    let all = || {
        one().map_err(|error| Error::Device(format!("starting a thread for transfers: {error}")))?;
        let wanted = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_COURIERS));
        (1..wanted).for_each(|_| _ = one());
        Ok(())
    };
    HIRED.get_or_try_init(all).copied()
}

/// The next chunk that may go. Downloads come first, so that a pipeline keeps both directions of the link busy.
fn take(may_wait: bool) -> Option<(Arc<Job>, Transfer)> {
    let mut jobs = lock(&JOBS);
    loop {
        jobs.iter_mut().for_each(|waiting| _ = waiting.after.take_if(|event| event.is_passed()));
        let ready = (0..jobs.len()).filter(|at| jobs[*at].after.is_none());
        if let Some(at) = ready.min_by_key(|at| jobs[*at].chunks[0].direction == Direction::Up) {
            let taken = (jobs[at].job.clone(), jobs[at].chunks.pop_front()?);
            if jobs[at].chunks.is_empty() {
                jobs.remove(at);
            }
            return Some(taken);
        }
        if !may_wait {
            return None;
        }
        jobs = match jobs.front_mut().filter(|first| !first.is_watched) {
            Some(first) => {
                first.is_watched = true;
                let event = first.after.clone();
                drop(jobs);
                // A failure is the context's, and the transfer will meet it.
                let _ = event.map(|event| event.wait());
                MORE_WORK.notify_all();
                lock(&JOBS)
            }
            None => MORE_WORK.wait(jobs).expect("no courier panics"),
        };
    }
}

fn work(cuda: &'static Cuda) -> ! {
    let _ = cuda.bind();
    let (mut ring, mut busy) = (Ring::new(SLOTS, CHUNK_BYTES, copy_past_cache), None::<Arc<Job>>);
    loop {
        // SAFETY: promised to `start`, and a job ends only when its chunks have landed.
        let sent = take(busy.is_none()).map(|(job, chunk)| (unsafe { ring.send(&chunk, new_stream) }, job));
        // SAFETY: as above.
        busy.take().inspect(|job| job.count(unsafe { ring.land(sent.is_some().into()) }));
        match sent {
            Some((Ok(()), job)) => busy = Some(job),
            Some((failure, job)) => job.count(failure),
            None => {}
        }
    }
}
