//! Serves an adapter as a process, for `cordc test`.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufRead, Write};
use std::process::ExitCode;
use std::sync::mpsc::{self, TryRecvError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use cord_model::{Action, ActionId};

use crate::adapter::events::{EventSender, QueuedEvent};
use crate::adapter::panic_attribution::THREAD_EXIT_TIMEOUT;
use crate::adapter::panic_hook::{Panic, catch_panic, set_panic_listener};
use crate::adapter::process_control::wait_for_runnable_threads;
use crate::adapter::system::{AdapterError, AdapterResult, Answer, Start, System, TestInfo};
use crate::adapter::watchdog::lock;
use crate::model::codec::decode_actions;
use crate::protocol::json::{JsonObject, ObjectWriter, write_line};
use crate::protocol::wire::{
    NumberedHandles, WireValue, read_invocation, write_invocation, write_values,
};

/// Serves requests until standard input ends. `actions` is the output of `encode_actions`.
// With `#[inline]` on these three functions, `cargo test` generates no code for their thread.
#[inline]
pub fn serve(actions: &[u8], start: Start) -> ExitCode {
    match run_server(actions, start) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

#[inline]
fn run_server(actions: &[u8], start: Start) -> Result<(), Box<dyn Error>> {
    let output = Arc::new(Mutex::new(Output {
        file: crate::protocol::stdout::redirect_stdout()?,
        deferred_panic: None,
        is_cleaning_up: false,
    }));
    let panic_output = output.clone();
    set_panic_listener(move |panic, is_catchable| {
        lock(&panic_output).add_panic(panic, is_catchable)
    });
    let mut server = Server {
        actions: decode_actions(actions)?,
        start,
        running: None,
        events: Arc::default(),
        output,
        pending: Vec::new(),
    };
    answer_requests(&mut server)?;
    lock(&server.output).is_cleaning_up = true;
    server.forward_failures();
    let cleaned_up = server.clean_up();
    wait_for_runnable_threads("", THREAD_EXIT_TIMEOUT);
    if let Err(error) = &cleaned_up {
        server.send_unsolicited_error(error.clone());
    }
    server.flush()?;
    cleaned_up.map_err(|error| error.text().into())
}

#[inline]
fn answer_requests(server: &mut Server) -> io::Result<()> {
    if !server.actions.iter().any(|action| action.kind == cord_model::ActionKind::Event) {
        return io::stdin().lock().lines().try_for_each(|line| server.handle_request(&line?));
    }
    // Events must be forwarded between requests, so another thread reads the requests.
    let (sender, requests) = mpsc::channel();
    let events = server.events.clone();
    thread::spawn(move || {
        for line in io::stdin().lock().lines() {
            _ = sender.send(line);
            lock(&events).interrupt_wait();
        }
        drop(sender);
        lock(&events).interrupt_wait();
    });
    loop {
        match requests.try_recv() {
            Ok(line) => server.handle_request(&line?)?,
            Err(TryRecvError::Disconnected) => return Ok(()),
            Err(TryRecvError::Empty) => server.await_events()?,
        }
    }
}

struct Server {
    actions: Vec<Action>,
    start: Start,
    running: Option<(Box<dyn System>, TestInfo)>,
    /// The event queue of the current system.
    events: Arc<Mutex<EventSender>>,
    output: Arc<Mutex<Output>>,
    /// Lines not yet written.
    pending: Vec<u8>,
}

/// The protocol's stream, which the panic hook shares.
struct Output {
    file: File,
    /// A panic on the system's thread. It is a background panic unless it reaches `catch_panic`.
    deferred_panic: Option<Panic>,
    /// Errors belong to the previous test.
    is_cleaning_up: bool,
}

impl Output {
    fn add_panic(&mut self, panic: &Panic, is_catchable: bool) {
        if is_catchable && self.deferred_panic.is_none() {
            self.deferred_panic = Some(panic.clone());
            return;
        }
        // The process may abort as soon as the hook returns.
        self.write_deferred_panic();
        self.write_panic(panic);
    }

    fn write_deferred_panic(&mut self) {
        if let Some(panic) = self.deferred_panic.take() {
            self.write_panic(&panic);
        }
    }

    fn write_panic(&mut self, panic: &Panic) {
        let mut line = Vec::new();
        write_line(&mut line, &|writer| {
            self.write_unsolicited_error(writer, &AdapterError::Failed(panic.to_string()));
            writer.write_field("panic", &true);
        });
        _ = self.file.write_all(&line);
    }

    /// Without `unasked`, the error would be read as the reply to a concurrent request.
    fn write_unsolicited_error(&self, writer: &mut ObjectWriter<'_, '_>, error: &AdapterError) {
        write_error(writer, error);
        writer.write_field("unasked", &true);
        if self.is_cleaning_up {
            writer.write_field("cleanup", &true);
        }
    }
}

impl Server {
    fn handle_request(&mut self, line: &str) -> io::Result<()> {
        if line.trim().is_empty() {
            return Ok(());
        }
        let reply = catch_panic(|| Ok((self.execute_request(line)?, self.get_system()?.settled())));
        self.forward_events();
        if let Err(error) = &reply {
            self.discard_propagated_panic(error);
        }
        write_line(&mut self.pending, &|writer| match &reply {
            Ok((answer, is_settled)) => {
                match answer {
                    Some((id, answer)) => {
                        write_answer(writer, &self.actions[id.0 as usize], answer)
                    }
                    None => writer.write_field("ok", &()),
                }
                if *is_settled {
                    writer.write_field("settled", &true);
                }
            }
            Err(error) => write_error(writer, error),
        });
        self.flush()
    }

    /// Executes the request in `line`, and returns the answer if it is a call.
    fn execute_request(&mut self, line: &str) -> AdapterResult<Option<(ActionId, Answer)>> {
        let request = JsonObject::parse(line).map_err(AdapterError::inconclusive)?;
        match (request.get_string("op").as_deref(), request.get_u64("ms")) {
            (Some("reset"), _) => {
                lock(&self.output).is_cleaning_up = true;
                self.forward_failures();
                if let Err(error) = self.clean_up() {
                    self.send_unsolicited_error(error);
                }
                self.flush()?;
                lock(&self.output).is_cleaning_up = false;
                let info = TestInfo::new("serve");
                let events = lock(&self.events).clone();
                self.running = Some(((self.start)(events, &info)?, info));
            }
            (Some("wait"), Some(time)) => self.get_system()?.wait(Duration::from_millis(time))?,
            (Some("call"), _) => {
                let call = read_invocation("action", &self.actions, &request, &mut NumberedHandles);
                let (id, arguments) = call.map_err(AdapterError::inconclusive)?;
                return Ok(Some((id, self.get_system()?.call(id, &arguments)?)));
            }
            _ => return Err(AdapterError::inconclusive(format_args!("unknown request {line}"))),
        }
        Ok(None)
    }

    fn clean_up(&mut self) -> AdapterResult<()> {
        let running = self.running.take();
        let dropped = catch_panic(|| {
            drop(running);
            Ok(())
        });
        dropped.map_err(|error| format!("the cleanup {}", error.text()).into())
    }

    fn get_system(&mut self) -> AdapterResult<&mut dyn System> {
        match &mut self.running {
            Some((system, _)) => Ok(&mut **system),
            None => Err(AdapterError::inconclusive("a test must begin with `reset`")),
        }
    }

    fn await_events(&mut self) -> io::Result<()> {
        let arrival = lock(&self.events).create_arrival(Duration::from_millis(100));
        match self.get_system() {
            Ok(system) => {
                let idled = catch_panic(|| {
                    system.idle(arrival);
                    Ok(())
                });
                if let Err(error) = idled {
                    _ = self.clean_up();
                    self.send_unsolicited_error(error);
                }
            }
            Err(_) => arrival.block(),
        }
        self.forward_events();
        self.flush()
    }

    fn forward_events(&mut self) {
        let raised = lock(&self.events).take_events();
        for raised in raised {
            let event = match raised {
                QueuedEvent::Event(action, arguments) => Ok((action, arguments)),
                QueuedEvent::Packed(action, packed) => {
                    catch_panic(|| Ok((action, self.get_system()?.unpack(action, packed)?)))
                }
                QueuedEvent::Failure(error) => Err(error),
            };
            match event {
                Ok((id, arguments)) => {
                    write_line(&mut self.pending, &|writer| {
                        write_invocation(
                            writer,
                            "event",
                            &self.actions,
                            id,
                            &arguments,
                            &NumberedHandles,
                        );
                    });
                }
                Err(error) => self.send_unsolicited_error(error),
            }
        }
    }

    /// Closes the event queue of a finished test, and sends only the errors that are left in it.
    fn forward_failures(&mut self) {
        let events = std::mem::take(&mut *lock(&self.events));
        events.close();
        for raised in events.take_events() {
            if let QueuedEvent::Failure(error) = raised {
                self.send_unsolicited_error(error);
            }
        }
    }

    fn send_unsolicited_error(&mut self, error: AdapterError) {
        self.discard_propagated_panic(&error);
        let output = lock(&self.output);
        write_line(&mut self.pending, &|writer| output.write_unsolicited_error(writer, &error));
    }

    fn discard_propagated_panic(&self, error: &AdapterError) {
        lock(&self.output)
            .deferred_panic
            .take_if(|panic| error.text().ends_with(&panic.to_string()));
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut output = lock(&self.output);
        output.write_deferred_panic();
        output.file.write_all(&self.pending)?;
        self.pending.clear();
        Ok(())
    }
}

fn write_answer(writer: &mut ObjectWriter<'_, '_>, action: &Action, answer: &Answer) {
    let handles = &NumberedHandles;
    writer.write_field("ok", &WireValue { value: &answer.result, ty: &action.result, handles });
    if !answer.outputs.is_empty() {
        write_values(writer, "out", &answer.outputs, &mut action.outputs(), handles);
    }
}

fn write_error(writer: &mut ObjectWriter<'_, '_>, error: &AdapterError) {
    match error {
        AdapterError::Failed(message) => writer.write_field("error", &**message),
        AdapterError::Inconclusive(message) => writer.write_field("inconclusive", &**message),
        AdapterError::Refused => writer.write_field("refused", &true),
    }
}
