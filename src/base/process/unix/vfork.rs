//! Starts a program on Linux without copying this process's memory map, as `fork` would.
//!
//! `posix_spawn` is as cheap, but runs no code in the child, which has to register with the watchdog
//! before it can do anything else. So this does what that does inside: the child borrows this
//! process's memory until its `exec`, and this thread waits meanwhile.

// Neither the standard library nor rustix offers `clone`.
#![expect(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int, c_uint, c_void};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::LazyLock;
use std::{iter, ptr};

use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{Pid, PidfdFlags, WaitOptions, chdir, getpid, pidfd_open, waitpid};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::runtime::Handle;

use crate::base::process::{Pipes, ProgramCall};

/// For the child's few calls. It gets as much again as its arguments' pointers take, which `exec`
/// copies to run a script that has no `#!`.
const STACK_BYTES: usize = 64 * 1024;

/// No handler is ever set for a real-time signal.
const STANDARD_SIGNALS: std::ops::Range<c_int> = 1..32;

/// The files that a server keeps open here go from this number on. A child copies only the table
/// below its own few, so the five hundredth costs little more than the first.
const LASTING_FILES_START: RawFd = 1024;

/// Linux has had all that is needed since 5.9.
pub static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
    pidfd_open(getpid(), PidfdFlags::empty()).is_ok() && close_from(RawFd::MAX, 0).is_ok()
});

pub struct VforkedChild {
    pub pid: Pid,

    /// Taken only by the drop.
    pidfd: Option<AsyncFd<OwnedFd>>,

    status: Option<ExitStatus>,
}

/// All that the child needs, made beforehand since it must not allocate.
struct ChildOrders<'a> {
    prepare: &'a dyn Fn() -> io::Result<()>,
    streams: [RawFd; 3],
    kept_file: Option<RawFd>,
    folder: CString,
    arguments: CStringList,
    variables: CStringList,
    signal_mask: libc::sigset_t,

    /// Set by a child that did not get as far as its program.
    error: Option<io::Error>,
}

/// As `exec` takes them.
struct CStringList {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl CStringList {
    fn new(items: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let strings: Vec<CString> = items.map(CString::new).collect::<Result<_, _>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr());

        Ok(Self {
            pointers: pointers.chain([ptr::null()]).collect(),
            _strings: strings,
        })
    }
}

/// `prepare` runs in the child. It may make bare system calls that change no open file, and nothing else.
pub fn spawn(
    call: &ProgramCall<'_>,
    prepare: &dyn Fn() -> io::Result<()>,
) -> io::Result<(VforkedChild, Pipes)> {
    let (childs_stdin, stdin) = io::pipe()?;
    let (stdout, childs_stdout) = io::pipe()?;
    let (stderr, childs_stderr) = io::pipe()?;
    let ours: [OwnedFd; 3] = [stdin.into(), stdout.into(), stderr.into()];
    let pipes = Pipes::from_files(ours.map(move_up).map(File::from))?;

    let words = iter::once(call.program.as_os_str()).chain(call.arguments.iter().map(OsStr::new));
    let assignments = call.variables.iter();
    let assignments =
        assignments.map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat());

    let mut orders = ChildOrders {
        prepare,
        streams: [
            childs_stdin.as_raw_fd(),
            childs_stdout.as_raw_fd(),
            childs_stderr.as_raw_fd(),
        ],
        kept_file: call.kept_file.map(File::as_raw_fd),
        folder: CString::new(call.folder.as_os_str().as_bytes())?,
        arguments: CStringList::new(words.map(|word| word.as_bytes().to_vec()))?,
        variables: CStringList::new(assignments)?,
        // SAFETY: a set of signals is plain bits.
        signal_mask: unsafe { MaybeUninit::zeroed().assume_init() },
        error: None,
    };

    let (pid, pidfd) = clone_child(&mut orders)?;
    if let Some(error) = orders.error {
        let _ = waitpid(Some(pid), WaitOptions::empty());
        return Err(error);
    }

    // SAFETY: an `OwnedFd` stays open, and the same, for as long as it is held.
    let pidfd = unsafe { AsyncFd::register_with_interest(move_up(pidfd), Interest::READABLE) }?;
    let child = VforkedChild {
        pid,
        pidfd: Some(pidfd),
        status: None,
    };
    Ok((child, pipes))
}

/// Under a low limit on open files, it stays where it is.
fn move_up(file: OwnedFd) -> OwnedFd {
    fcntl_dupfd_cloexec(&file, LASTING_FILES_START).unwrap_or(file)
}

fn close_from(first: RawFd, flags: c_uint) -> io::Result<()> {
    // SAFETY: the child calls this on a table of its own, and the probe on a number never in use.
    match unsafe { libc::syscall(libc::SYS_close_range, first, c_uint::MAX, flags) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Returns once the child has become its program, or has exited.
fn clone_child(orders: &mut ChildOrders<'_>) -> io::Result<(Pid, OwnedFd)> {
    // Of 16 bytes each, which is how a stack must be aligned.
    let length = STACK_BYTES / size_of::<u128>() + orders.arguments.pointers.len();
    let mut stack = Box::<[u128]>::new_uninit_slice(length);
    let stack_top = stack.as_mut_ptr_range().end.cast();

    let flags =
        libc::CLONE_VM | libc::CLONE_FILES | libc::CLONE_VFORK | libc::CLONE_PIDFD | libc::SIGCHLD;
    let mut pidfd: c_int = -1;

    // SAFETY: `CLONE_VFORK` holds this thread until the child is done with `stack` and `orders`,
    // which no other thread knows of. With every signal blocked, no handler of ours runs in the
    // child. The kernel has opened `pidfd` if it returns a pid.
    unsafe {
        let mut all = MaybeUninit::uninit();
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), &raw mut orders.signal_mask);

        let pid = libc::clone(
            run_child,
            stack_top,
            flags,
            ptr::from_mut(orders).cast(),
            &raw mut pidfd,
        );
        let error = io::Error::last_os_error();
        libc::pthread_sigmask(
            libc::SIG_SETMASK,
            &raw const orders.signal_mask,
            ptr::null_mut(),
        );

        let pid = Pid::from_raw(pid.max(0)).ok_or(error)?;
        Ok((pid, OwnedFd::from_raw_fd(pidfd)))
    }
}

extern "C" fn run_child(orders: *mut c_void) -> c_int {
    // SAFETY: it is the pointer that `clone_child` has passed, and that thread is waiting.
    let orders = unsafe { &mut *orders.cast::<ChildOrders<'_>>() };

    let Err(error) = become_program(orders);
    orders.error = Some(error);
    1
}

/// It must not allocate, lock or log.
fn become_program(orders: &ChildOrders<'_>) -> io::Result<std::convert::Infallible> {
    (orders.prepare)()?;
    chdir(orders.folder.as_c_str())?;

    // Up to here it has shared the table of open files.
    let highest = orders.streams.into_iter().chain(orders.kept_file).max();
    close_from(highest.unwrap_or_default() + 1, libc::CLOSE_RANGE_UNSHARE)?;

    // SAFETY: these are all async-signal-safe, and change only the child's own descriptors and
    // handlers. The lists end in a null pointer, and the first argument is the program's path.
    unsafe {
        for (standard, stream) in (0..).zip(orders.streams) {
            if libc::dup2(stream, standard) < 0 {
                return Err(io::Error::last_os_error());
            }
        }

        if let Some(file) = orders.kept_file {
            libc::fcntl(file, libc::F_SETFD, 0);
        }

        // What was ignored stays so, except `SIGPIPE`, which Rust ignores for its own sake.
        for signal in STANDARD_SIGNALS {
            if libc::signal(signal, libc::SIG_DFL) == libc::SIG_IGN && signal != libc::SIGPIPE {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
        libc::pthread_sigmask(
            libc::SIG_SETMASK,
            &raw const orders.signal_mask,
            ptr::null_mut(),
        );

        let arguments = orders.arguments.pointers.as_ptr();
        libc::execvpe(*arguments, arguments, orders.variables.pointers.as_ptr());
    }
    Err(io::Error::last_os_error())
}

impl VforkedChild {
    /// Safe to cancel, and to call again.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        if let (None, Some(pidfd)) = (self.status, &self.pidfd) {
            self.status = Some(reap(self.pid, pidfd).await?);
        }
        self.status.ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl Drop for VforkedChild {
    fn drop(&mut self) {
        // Or it would stay a zombie.
        if let (None, Some(pidfd), Ok(runtime)) =
            (self.status, self.pidfd.take(), Handle::try_current())
        {
            let pid = self.pid;
            runtime.spawn(async move { reap(pid, &pidfd).await });
        }
    }
}

async fn reap(pid: Pid, pidfd: &AsyncFd<OwnedFd>) -> io::Result<ExitStatus> {
    loop {
        let mut readiness = pidfd.readable().await?;
        match waitpid(Some(pid), WaitOptions::NOHANG)? {
            Some((_, status)) => return Ok(ExitStatus::from_raw(status.as_raw())),
            None => readiness.clear_ready(),
        }
    }
}
