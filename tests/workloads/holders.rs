// Like holders.cc, with the locks of Rust's standard library, beside a thread that idles.
// usage: holders KIND SECONDS WAITERS
use std::sync::{Condvar, Mutex, RwLock};
use std::thread::{scope, sleep, Builder};
use std::time::{Duration, Instant};

const HOLD: Duration = Duration::from_millis(30);
static MUTEX: Mutex<u64> = Mutex::new(0);
static SHARED: RwLock<u64> = RwLock::new(0);

fn hold(how: &str, time: Duration) {
    let pause = || {
        if !time.is_zero() {
            sleep(time)
        }
    };
    match how {
        "read" => drop((SHARED.read().unwrap(), pause())),
        "write" => drop((SHARED.write().unwrap(), pause())),
        _ => drop((MUTEX.lock().unwrap(), pause())),
    }
}

fn idle() {
    let (lock, work) = (Mutex::new(()), Condvar::new());
    work.notify_one();
    work.notify_one(); // It now sleeps exactly as a contended mutex does.
    drop(work.wait(lock.lock().unwrap()));
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let (slow, quick) = arguments[1].split_once('_').unwrap_or(("mutex", "mutex"));
    let deadline = Instant::now() + Duration::from_secs_f64(arguments[2].parse().unwrap());
    let named = |name: &str| Builder::new().name(name.to_owned());
    named("idle").spawn(idle).unwrap();
    scope(|threads| {
        for _ in 0..arguments[3].parse().unwrap() {
            let wait = move || {
                let mut waited = Duration::ZERO;
                while Instant::now() < deadline {
                    let start = Instant::now();
                    hold(quick, Duration::ZERO);
                    waited += start.elapsed();
                    sleep(Duration::from_millis(7));
                }
                println!("Wait {}", waited.as_nanos());
            };
            named("waiter").spawn_scoped(threads, wait).unwrap();
        }
        let work = move || {
            while Instant::now() < deadline {
                hold(slow, HOLD);
                sleep(HOLD);
            }
        };
        named("holder").spawn_scoped(threads, work).unwrap();
    });
}
