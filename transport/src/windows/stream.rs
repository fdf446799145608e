//! One stream type for both ends of a named pipe, behaving as a socket does.

use std::{
    io,
    os::windows::io::{AsHandle, BorrowedHandle},
    pin::Pin,
    task::{Context, Poll},
};

use interprocess::os::windows::named_pipe::{pipe_mode::Bytes, tokio::DuplexPipeStream};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::windows::named_pipe::NamedPipeClient,
};

/// One connection. What was written before it is dropped still reaches the peer.
#[derive(Debug)]
pub struct Stream(End);

#[derive(Debug)]
enum End {
    Accepted(DuplexPipeStream<Bytes>),
    Dialled(NamedPipeClient),
}

impl Stream {
    pub(super) fn accepted(pipe: DuplexPipeStream<Bytes>) -> Self {
        Self(End::Accepted(pipe))
    }

    pub(super) fn dialled(pipe: NamedPipeClient) -> Self {
        Self(End::Dialled(pipe))
    }
}

impl AsHandle for Stream {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        match &self.0 {
            End::Accepted(pipe) => pipe.as_handle(),
            End::Dialled(pipe) => pipe.as_handle(),
        }
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        match &mut self.0 {
            End::Accepted(pipe) => Pin::new(pipe).poll_read(context, buffer),
            End::Dialled(pipe) => Pin::new(pipe).poll_read(context, buffer),
        }
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match &mut self.0 {
            End::Accepted(pipe) => Pin::new(pipe).poll_write(context, bytes),
            End::Dialled(pipe) => Pin::new(pipe).poll_write(context, bytes),
        }
    }

    /// Flushing a pipe waits until the peer has read it, which a hostile peer never does.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// A pipe cannot be half closed.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // `interprocess` would park a thread on a flush for each peer that does not read. None is
        // needed: a write in flight keeps the handle open, and closing it, unlike
        // `DisconnectNamedPipe`, leaves buffered data readable.
        if let End::Accepted(pipe) = &self.0 {
            pipe.assume_flushed();
        }
    }
}
