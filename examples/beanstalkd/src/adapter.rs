//! Connects the tests of `beanstalkd.cord` to a server that each test starts on loopback.

mod server;

use self::server::{Connection, Server};
use crate::generated::*;

const BODY: &str = "hello";

pub struct System {
    connections: [Connection; 2],
    events: Events,
    _server: Server,
}

impl System {
    fn connection(&mut self, client: Client) -> &mut Connection {
        &mut self.connections[client as usize]
    }

    /// Sends a command about a job. Returns false for `NOT_FOUND`.
    fn order(&mut self, client: Client, command: &str, success: &str) -> AdapterResult<bool> {
        match &*self.connection(client).ask(command)? {
            "NOT_FOUND" => Ok(false),
            reply if reply == success => Ok(true),
            reply => Err(format!("unexpected reply `{reply}`").into()),
        }
    }
}

impl Adapter for System {
    fn start(events: Events, _test: &TestInfo) -> AdapterResult<Self> {
        let (server, port) = Server::start()?;
        Ok(Self {
            connections: [Connection::open(port)?, Connection::open(port)?],
            events,
            _server: server,
        })
    }
}

impl Actions for System {
    type Job = u64;

    fn put(&mut self, client: Client, priority: i32, time_to_run: i32) -> AdapterResult<u64> {
        let command = format!("put {priority} 0 {time_to_run} {}\r\n{BODY}", BODY.len());
        number_after("INSERTED", &self.connection(client).ask(&command)?)
    }

    fn try_reserve(&mut self, client: Client) -> AdapterResult<Option<u64>> {
        let connection = self.connection(client);
        match &*connection.ask("reserve-with-timeout 0")? {
            "TIMED_OUT" => Ok(None),
            reply => reserved(connection, reply).map(Some),
        }
    }

    fn reserve(&mut self, client: Client) -> AdapterResult<()> {
        let mut connection = self.connection(client).try_clone()?;
        connection.send("reserve")?;
        let events = self.events.clone();
        std::thread::spawn(move || {
            let reply = connection.line();
            match reply.and_then(|reply| reserved(&mut connection, &reply)) {
                Ok(job) => events.reserved(client, job),
                Err(error) => events.fail(error),
            }
        });
        Ok(())
    }

    fn release(&mut self, client: Client, job: &mut u64, priority: i32) -> AdapterResult<bool> {
        self.order(client, &format!("release {job} {priority} 0"), "RELEASED")
    }

    fn bury(&mut self, client: Client, job: &mut u64, priority: i32) -> AdapterResult<bool> {
        self.order(client, &format!("bury {job} {priority}"), "BURIED")
    }

    fn delete(&mut self, client: Client, job: &mut u64) -> AdapterResult<bool> {
        self.order(client, &format!("delete {job}"), "DELETED")
    }

    fn kick(&mut self, client: Client, bound: i32) -> AdapterResult<i32> {
        let reply = self.connection(client).ask(&format!("kick {bound}"))?;
        Ok(number_after("KICKED", &reply)?.try_into()?)
    }
}

/// Returns the job id in a reply to `reserve`, and reads the job body.
fn reserved(connection: &mut Connection, reply: &str) -> AdapterResult<u64> {
    let job = number_after("RESERVED", reply)?;
    assert_eq!(connection.line()?, BODY);
    Ok(job)
}

fn number_after(word: &str, reply: &str) -> AdapterResult<u64> {
    match reply.split(' ').collect::<Vec<_>>()[..] {
        [first, number, ..] if first == word => Ok(number.parse()?),
        _ => Err(format!("unexpected reply `{reply}`").into()),
    }
}
