//! Finishing a request whose client has hung up.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::future::BoxFuture;
use tokio_util::task::TaskTracker;

/// The server drops a request's future when its connection closes. That could be between using an
/// approval and recording it, so this one then goes on as a task. Only hang-ups pay for the task.
pub struct Unstoppable<T: Send + 'static> {
    /// `None` once it is done.
    work: Option<BoxFuture<'static, T>>,
    abandoned: TaskTracker,
}

impl<T: Send + 'static> Unstoppable<T> {
    pub fn new(work: BoxFuture<'static, T>, abandoned: TaskTracker) -> Self {
        Self { work: Some(work), abandoned }
    }
}

impl<T: Send + 'static> Future for Unstoppable<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let Some(work) = &mut self.work else { return Poll::Pending };
        let output = ready!(work.as_mut().poll(context));
        self.work = None;
        Poll::Ready(output)
    }
}

impl<T: Send + 'static> Drop for Unstoppable<T> {
    fn drop(&mut self) {
        let work = self.work.take().filter(|_| !std::thread::panicking());
        if let Some((work, runtime)) = work.zip(tokio::runtime::Handle::try_current().ok()) {
            self.abandoned.spawn_on(work, &runtime);
        }
    }
}
