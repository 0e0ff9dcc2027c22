//! Shares lint's work among the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// `items.map(work)`, on every core once there is enough to share.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const BATCH: usize = 16;
    if items.len() <= BATCH {
        return items.iter().map(work).collect();
    }
    let batches: Vec<&[T]> = items.chunks(BATCH).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = indexes.map_while(|index| Some((index, batches.get(index)?)));
        Vec::from_iter(taken.map(|(index, batch)| (index, Vec::from_iter(batch.iter().map(&work)))))
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(batches.len());
    let mut done = thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(drain)).collect();
        let mut done = drain();
        done.extend(others.into_iter().flat_map(|it| it.join().expect("lint does not panic")));
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().flat_map(|(_, results)| results).collect()
}
