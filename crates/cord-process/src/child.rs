//! A child process with line-based I/O and timeouts. Dropping it kills its process group.

use std::io::{self, ErrorKind};
use std::process::{self, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

pub const MAX_LINE_BYTES: usize = 64 << 20;

/// How long `receive` busy-waits before it blocks.
const SPIN_DURATION: Duration = Duration::from_micros(100);

pub struct Child {
    process: process::Child,
    pipes: pipes::Pipes,
    buffer: Vec<u8>,
    /// The offsets of the first unread byte and of the first byte not yet searched for a newline.
    start: usize,
    searched: usize,
}

impl Child {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) =
            process.stdin.take().zip(process.stdout.take()).ok_or(ErrorKind::BrokenPipe)?;
        let pipes = pipes::Pipes::new(input, output)?;
        Ok(Self { process, pipes, buffer: Vec::new(), start: 0, searched: 0 })
    }

    /// Queues `bytes`, which are written when the pipe has capacity.
    pub fn send(&mut self, bytes: &[u8]) {
        self.pipes.send(bytes);
    }

    /// Returns the next complete line in the buffer, without blocking.
    pub fn read_line(&mut self) -> Option<&[u8]> {
        let Some(length) = self.buffer[self.searched..].iter().position(|byte| *byte == b'\n')
        else {
            self.searched = self.buffer.len();
            return None;
        };
        let line = &self.buffer[self.start..self.searched + length];
        self.searched += length + 1;
        self.start = self.searched;
        Some(line)
    }

    /// Returns the bytes received so far of the next line.
    pub fn partial_line(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Waits up to `timeout` for more bytes, and returns whether any arrived. End of file is an
    /// error.
    pub fn receive(&mut self, timeout: Duration) -> io::Result<bool> {
        self.buffer.drain(..self.start);
        (self.searched, self.start) = (self.searched - self.start, 0);
        // A fast adapter responds in less time than a blocked thread takes to wake up.
        let start_time = Instant::now();
        while start_time.elapsed() < timeout.min(SPIN_DURATION) {
            if self.pipes.receive(&mut self.buffer, Duration::ZERO)? {
                return Ok(true);
            }
            thread::yield_now();
        }
        self.pipes.receive(&mut self.buffer, timeout.saturating_sub(start_time.elapsed()))
    }

    /// A launcher that exits with success may have left the real adapter running.
    pub fn has_failed(&mut self) -> bool {
        self.process.try_wait().is_ok_and(|status| status.is_some_and(|status| !status.success()))
    }

    /// Waits up to `timeout` for the process to exit, and returns its status.
    pub fn wait_for_exit(&mut self, timeout: Duration) -> Option<process::ExitStatus> {
        let (deadline, mut poll_interval) = (Instant::now() + timeout, Duration::from_micros(200));
        loop {
            match self.process.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(poll_interval),
                status => return status.ok().flatten(),
            }
            poll_interval = (poll_interval * 2).min(Duration::from_millis(20));
            // A child that is blocked on a full pipe cannot exit.
            _ = self.pipes.receive(&mut self.buffer, Duration::ZERO);
        }
    }

    /// Closes the child's input and waits up to `timeout` for its exit. Its last lines stay readable.
    pub fn close(&mut self, timeout: Duration) -> Option<process::ExitStatus> {
        self.pipes.close_input();
        let status = self.wait_for_exit(timeout)?;
        // A descendant may keep writing to the pipe.
        while self.buffer.len() < MAX_LINE_BYTES
            && self.pipes.receive(&mut self.buffer, Duration::ZERO).unwrap_or(false)
        {}
        Some(status)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Polling on the caller's thread avoids a context switch for every response.
#[cfg(unix)]
mod pipes {
    use std::io::{self, ErrorKind, Write};
    use std::process::{ChildStdin, ChildStdout};
    use std::time::Duration;

    use rustix::buffer::spare_capacity;
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::io::{Errno, ioctl_fionbio, read};

    pub struct Pipes {
        input: Option<ChildStdin>,
        output: ChildStdout,
        unsent: Vec<u8>,
    }

    impl Pipes {
        pub fn new(input: ChildStdin, output: ChildStdout) -> io::Result<Self> {
            ioctl_fionbio(&input, true)?;
            Ok(Self { input: Some(input), output, unsent: Vec::new() })
        }

        pub fn send(&mut self, bytes: &[u8]) {
            self.unsent.extend(bytes);
            match self.input.as_mut().map(|input| input.write(&self.unsent)) {
                Some(Ok(written)) => _ = self.unsent.drain(..written),
                Some(Err(error))
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                // The child has stopped reading. The cause is reported when its output is read.
                _ => self.unsent.clear(),
            }
        }

        pub fn receive(&mut self, buffer: &mut Vec<u8>, timeout: Duration) -> io::Result<bool> {
            let mut poll_fds = vec![PollFd::new(&self.output, PollFlags::IN)];
            let blocked = self.input.as_ref().filter(|_| !self.unsent.is_empty());
            poll_fds.extend(blocked.map(|input| PollFd::new(input, PollFlags::OUT)));
            match poll(&mut poll_fds, Timespec::try_from(timeout).ok().as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            let is_readable = !poll_fds[0].revents().is_empty();
            if !self.unsent.is_empty() {
                self.send(&[]);
            }
            if !is_readable {
                return Ok(false);
            }
            buffer.reserve(1 << 16);
            match read(&self.output, spare_capacity(buffer))? {
                0 => Err(ErrorKind::UnexpectedEof.into()),
                _ => Ok(true),
            }
        }

        pub fn close_input(&mut self) {
            self.input = None;
        }
    }
}

#[cfg(not(unix))]
mod pipes {
    use std::io::{self, ErrorKind, Read, Write};
    use std::process::{ChildStdin, ChildStdout};
    use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
    use std::thread;
    use std::time::Duration;

    pub struct Pipes {
        input: Sender<Vec<u8>>,
        output: Receiver<Vec<u8>>,
    }

    impl Pipes {
        pub fn new(mut input: ChildStdin, mut output: ChildStdout) -> io::Result<Self> {
            let (requests, unsent) = mpsc::channel::<Vec<u8>>();
            let (received, answers) = mpsc::sync_channel(1);
            thread::spawn(move || unsent.iter().try_for_each(|bytes| input.write_all(&bytes)));
            thread::spawn(move || {
                let mut bytes = vec![0; 1 << 16];
                while let Ok(length @ 1..) = output.read(&mut bytes)
                    && received.send(bytes[..length].to_vec()).is_ok()
                {}
            });
            Ok(Self { input: requests, output: answers })
        }

        pub fn send(&mut self, bytes: &[u8]) {
            _ = self.input.send(bytes.to_vec());
        }

        pub fn receive(&mut self, buffer: &mut Vec<u8>, timeout: Duration) -> io::Result<bool> {
            match self.output.recv_timeout(timeout) {
                Ok(bytes) => buffer.extend(bytes),
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                Err(RecvTimeoutError::Disconnected) => return Err(ErrorKind::UnexpectedEof.into()),
            }
            Ok(true)
        }

        pub fn close_input(&mut self) {
            self.input = mpsc::channel().0;
        }
    }
}
